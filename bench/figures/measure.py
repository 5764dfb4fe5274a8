"""Runs the GPU's benchmarks, and puts their times in docs/figures.json. A wrong output stops it.

usage: measure.py FOLDER [PART...]

FOLDER holds the built benchmarks. Parts that are not named keep their earlier times.
"""
import json
import pathlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

import results
import torch
from results import Case

BENCH = results.ROOT / "bench"
Cases = Iterator[Case]


def lines(*command: object) -> Iterator[str]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            yield line
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed")


def against_torch(script: str, library: str, group: str, folder: pathlib.Path) -> Cases:
    for line in lines(sys.executable, "-B", "-u", BENCH / script, folder / library):
        group = line[2:].strip() if line.startswith("# ") else group
        if found := re.match(r"(.*): (\S+) ms, PyTorch (\S+) ms", line):
            yield Case(group=group, name=found[1], seconds={"weft": float(found[2]) / 1e3, "PyTorch": float(found[3]) / 1e3})


def contraction_cases(prefix: str, *command: object) -> Cases:
    """The command's last argument is to be the file for its results."""
    with tempfile.NamedTemporaryFile("r") as file:
        list(lines(*command, file.name))
        for case in map(json.loads, file):
            yield Case(group=f"{prefix} {case['type']}", name=case["formula"], seconds=case["seconds"], flops=case["flops"], bytes=case["bytes"])


def contractions(folder: pathlib.Path) -> Cases:
    bench, table = folder / "contraction_bench", BENCH / "contractions.tsv"
    yield from contraction_cases("tccg", sys.executable, "-B", BENCH / "contraction/torch_peer.py", "--table", table, bench)
    yield from contraction_cases("tccg", bench, "--table", table, "--bfloat16", "--complex-double", "--json")
    yield from contraction_cases("small", bench, "--table", BENCH / "small_products.tsv", "--json")
    yield from contraction_cases("cube", bench, "ac,cb->ab", "a=4096,b=4096,c=4096", "--int8", "--json")


def random_contractions(folder: pathlib.Path) -> Cases:
    yield from contraction_cases("random", sys.executable, "-B", BENCH / "contraction/torch_peer.py", folder / "contraction_bench")


def memory(folder: pathlib.Path) -> Cases:
    for line in lines(folder / "memory_bench"):
        found = re.findall(r"  (\w+) +(\S+) ms +(\S+)%", line[20:])
        if found and not line.startswith("conv"):
            seconds = {library: float(time) / 1e3 for library, time, _ in found}
            yield Case(group="memory", name=line[:20].strip(), seconds=seconds | {"copy": seconds["weft"] * float(found[0][2]) / 100})
    for line in lines(folder / "sweep_bench"):
        if share := re.match(r" *\d+ +(\S+)% (.*)", line):
            # It prints only shares, so these times are in units of weft's.
            yield Case(group="random memory", name=" ".join(share[2].split()), seconds={"weft": 1, "copy": float(share[1]) / 100})


PARTS: dict[str, Callable[[pathlib.Path], Cases]] = {
    "decoding": partial(against_torch, "programs/torch_peer.py", "libprograms_bench.so", "decoding"),
    "networks": partial(against_torch, "programs/networks_peer.py", "libnetworks_bench.so", ""),
    "science": partial(against_torch, "programs/science_peer.py", "libscience_bench.so", ""),
    "indexing": partial(against_torch, "ops/torch_peer.py", "libops_bench.so", "indexing"),
    "contractions": contractions,
    "memory": memory,
    "random-contractions": random_contractions,
}


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        raise SystemExit(f"{__doc__}The parts are {', '.join(PARTS)}.")
    machine = f"{torch.cuda.get_device_name()}, with CUDA {torch.version.cuda} and PyTorch {torch.__version__.partition('+')[0]}"
    for name in sys.argv[2:] or PARTS:
        cases = list(PARTS[name](pathlib.Path(sys.argv[1]).resolve()))
        results.save(results.load() | {name: results.Part(machine=machine, cases=cases)})


if __name__ == "__main__":
    main()
