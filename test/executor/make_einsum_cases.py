"""Prints einsum_cases.inc: NumPy's results on the inputs that einsum_test.cpp also makes."""
from collections.abc import Iterable

import numpy as np

CASES: list[tuple[str, *tuple[tuple[int, ...], ...]]] = [
    ("ij,jk->ik", (2, 3), (3, 2)),
    ("bij,bjk->bik", (2, 2, 3), (2, 3, 2)),
    ("bi,bi->b", (2, 3), (2, 3)),
    (" i j , j k -> k i ", (2, 3), (3, 4)),
    ("ba,Cb", (2, 3), (2, 2)),
    ("ii", (3, 3)),
    ("iji->ji", (2, 3, 2)),
    ("ijk->ki", (2, 3, 2)),
    ("i,j", (2,), (3,)),
    ("ij,ij->ij", (2, 3), (2, 3)),
    (",i->i", (), (3,)),
    ("iij,jkl->ik", (2, 2, 3), (3, 2, 2)),
    ("...ij,...jk->...ik", (2, 1, 2, 3), (3, 3, 1)),
    ("i...,i...", (2, 3), (2,)),
    ("a...a->...", (2, 3, 2)),
    ("ij,jk->ik", (2, 0), (0, 2)),
    ("ij,jk,kl->il", (2, 3), (3, 4), (4, 2)),
    ("ij,ik,il,i->jkl", (3, 2), (3, 2), (3, 2), (3,)),
]


def braces(values: Iterable[int]) -> str:
    return "{" + ", ".join(str(int(value)) for value in values) + "}"


print("// Made by make_einsum_cases.py. Each case gives NumPy's result, and then the extents of the operands.")
for text, *shapes in CASES:
    operands = [(np.arange(int(np.prod(shape))) * 5 % 7 - 2).reshape(shape) for shape in shapes]
    result = np.einsum(text, *operands)
    inputs = ", ".join(f"operand<{len(shape)}>(*this, {braces(shape)})" for shape in shapes)
    print(f'check<"{text}">(*this, Naive({braces(result.shape)}, Listed{braces(result.ravel())}), {inputs});')
