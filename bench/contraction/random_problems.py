"""Prints a table of seeded random contractions of 10^7 to 10^10.5 flops. Two in three have extents that are multiples of 8.

usage: random_problems.py COUNT SEED
"""
import math
import random
import sys

MOST_ELEMENTS = 1 << 29


def random_problem(rng: random.Random, flops: float, multiple: int = 1) -> str:
    """A row of a table. A row-major problem is a column-major one with each tensor's letters reversed, so both are drawn."""
    while True:
        counts = [rng.choice((0, 0, 1, 2))] + [rng.randint(1, 3) for _ in range(3)]
        letters = iter("abcdefghijk")
        batch, m, n, k = ([next(letters) for _ in range(count)] for count in counts)
        shares = {letter: rng.expovariate(1) for letter in batch + m + n + k}
        extents = {letter: max(2, multiple, multiple * round((flops / 2) ** (share / sum(shares.values())) / multiple)) for letter, share in shares.items()}
        tensors = [rng.sample(group, len(group)) for group in (batch + m + n, batch + m + k, batch + k + n)]
        fits = all(len(t) <= 7 and math.prod(extents[letter] for letter in t) <= MOST_ELEMENTS for t in tensors)
        if fits and 2 * math.prod(extents.values()) < 1.5 * flops:
            return "\t".join(["".join(t) for t in tensors] + [",".join(f"{letter}={e}" for letter, e in extents.items())])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    generator = random.Random(int(sys.argv[2]))
    for row in range(int(sys.argv[1])):
        print(random_problem(generator, 10 ** generator.uniform(7, 10.5), 8 if row % 3 else 1))
