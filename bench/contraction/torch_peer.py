"""Compares contraction_bench with torch.einsum on a seeded sweep.

usage: torch_peer.py BENCH RESULTS [--table FILE] [--seed N]

BENCH is the contraction_bench program. RESULTS takes its JSON lines, with torch's times added. Without a table, the
problems are 100 random ones: ranks 2 to 7, any order of indices, odd extents, batches, and 10^8 to 10^12 flops.
"""
import argparse
import json
import math
import random
import statistics
import subprocess
import tempfile
from typing import Any

import torch

MOST_ELEMENTS = 1 << 29
TYPES = {"float": torch.float32, "double": torch.float64, "half": torch.float16}


def random_problem(rng: random.Random, flops: float) -> str:
    """A row of a table. A row-major problem is a column-major one with each tensor's letters reversed, so both are drawn."""
    while True:
        counts = [rng.choice((0, 0, 1, 2))] + [rng.randint(1, 3) for _ in range(3)]
        letters = iter("abcdefghijk")
        batch, m, n, k = ([next(letters) for _ in range(count)] for count in counts)
        shares = {letter: rng.expovariate(1) for letter in batch + m + n + k}
        extents = {letter: max(2, round((flops / 2) ** (share / sum(shares.values())))) for letter, share in shares.items()}
        tensors = [rng.sample(group, len(group)) for group in (batch + m + n, batch + m + k, batch + k + n)]
        fits = all(len(t) <= 7 and math.prod(extents[letter] for letter in t) <= MOST_ELEMENTS for t in tensors)
        if fits and 2 * math.prod(extents.values()) < 1.5 * flops:
            return "\t".join(["".join(t) for t in tensors] + [",".join(f"{letter}={e}" for letter, e in extents.items())])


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
