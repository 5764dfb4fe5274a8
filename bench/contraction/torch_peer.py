"""Compares contraction_bench with torch.einsum on a seeded sweep.

usage: torch_peer.py BENCH RESULTS [--table FILE] [--seed N]

BENCH is the contraction_bench program. RESULTS takes its JSON lines, with torch's times added. Without a table, the
problems are 100 random ones: ranks 2 to 7, any order of indices, odd extents, batches, and 10^8 to 10^12 flops.
"""
import argparse
import json
import random
import statistics
import subprocess
import tempfile
from typing import Any

import torch
from random_problems import random_problem

TYPES = {"float": torch.float32, "double": torch.float64, "half": torch.float16}


def torch_seconds(case: dict[str, Any]) -> float:
    """torch is row-major, so each tensor's letters are reversed. Its result is checked against double on one slice."""
    inputs, out = case["formula"].split("->")
    terms = [term[::-1] for term in inputs.split(",")]
    formula = f"{','.join(terms)}->{out[::-1]}"
    factors = [torch.rand([case["extents"][letter] for letter in term], device="cuda", dtype=TYPES[case["type"]]) - 0.5 for term in terms]
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    repeats = max(1, min(20, int(1e-3 / case["seconds"]["weft"])))
    for _ in range(4):
        start.record()
        for _ in range(repeats):
            result = torch.einsum(formula, *factors).contiguous()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) / 1e3 / repeats)
    letter = max(out, key=case["extents"].get)
    sliced = [x.narrow(term.index(letter), 0, 1) if letter in term else x for x, term in zip(factors, terms)]
    expected = torch.einsum(formula, *(x.double() for x in sliced))
    error = (result.narrow(out[::-1].index(letter), 0, 1) - expected).abs().max() / expected.abs().max()
    if not error < 1e-2:
        raise SystemExit(f"torch is wrong on {case['formula']}")
    return statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("bench")
    parser.add_argument("results")
    parser.add_argument("--table")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as table:
        table.writelines(random_problem(rng, 10 ** rng.uniform(8, 12)) + "\n" for _ in range(100))
        table.flush()
        subprocess.run([arguments.bench, "--table", arguments.table or table.name, "--json", arguments.results], check=True)
    with open(arguments.results) as results:
        cases = [json.loads(line) for line in results]
    for case in cases:
        case["seconds"]["torch.einsum"] = torch_seconds(case)
    with open(arguments.results, "w") as results:
        results.writelines(json.dumps(case) + "\n" for case in cases)
    for name in TYPES:
        ratios = [case["seconds"]["torch.einsum"] / case["seconds"]["weft"] for case in cases if case["type"] == name]
        print(f"{name} over torch.einsum: geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
