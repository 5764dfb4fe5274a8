"""Compiles the device code of each CUDA file that a build has no object for.  usage: device_code.py FOLDER

nvcc reads all of a file for that, host code too, in a third of the time that its object would take.
"""
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def compiles(entry: dict[str, str]) -> bool:
    *command, _, target = shlex.split(entry["command"])
    if Path(entry["directory"], target).exists():
        return True
    command[command.index("-c")] = "-fatbin"
    print(f"Compiling the device code of {entry['file']}\n", end="", flush=True)
    # Unoptimised code keeps calls whose depth ptxas cannot bound.
    command += ["--Ofast-compile=max", "-Xptxas=-suppress-stack-size-warning", "-o", f"{target.replace('/', '_')}.fatbin"]
    result = subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True, check=False)
    # Warnings are errors, so all else is ptxas's remarks on the speed of unoptimised code.
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    entries = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(compiles, (entry for entry in entries if entry["file"].endswith(".cu"))))
    if not results:
        raise SystemExit("the build has no CUDA file; is nvcc on the path?")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
