"""Compares weft's transforms with SciPy's on one thread, and its einsum orders with opt_einsum's.

usage: cpu_science_peer.py LIBRARY [transforms] [orders]

LIBRARY is libcpu_science_bench.so, or libfftw_science_bench.so. It needs SciPy, opt_einsum and NetworkX.
"""
import ctypes
import itertools
import random
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import networkx
import numpy as np
import opt_einsum
import scipy.fft
from allocator import keep_freed_pages


def seconds(*works: Callable[[], object]) -> list[float]:
    """The works take seven turns of about 30 ms each, and the best turn of each counts."""
    calls = max(1, round(0.03 / min(timeit.repeat(works[0], number=1, repeat=2))))
    turns = [[timeit.timeit(work, number=calls) / calls for work in works] for _ in range(7)]
    return [min(times) for times in zip(*turns, strict=True)]


def integers(values: list[int]) -> ctypes.Array[ctypes.c_int]:
    return (ctypes.c_int * len(values))(*values)


def transforms(library: ctypes.CDLL) -> None:
    keep_freed_pages()
    shapes = [(1, 256, 256), (1, 368, 368), (128, 128, 128), (1, 509, 509), (1, 1000, 1000), (1, 1, 1 << 20), (1, 1, 100003)]
    for shape, is_double in itertools.product(shapes, (False, True)):
        is_real = shape[0] > 1
        parts = np.random.default_rng(1).normal(size=(2, *shape)).astype(np.float64 if is_double else np.float32)
        x = parts[0] if is_real else parts[0] + 1j * parts[1]
        peer = partial(scipy.fft.rfftn if is_real else scipy.fft.fftn, x.squeeze())
        expected = peer()
        out = np.zeros_like(expected)
        work = partial(library.transform, ctypes.c_void_p(x.ctypes.data), ctypes.c_void_p(out.ctypes.data), is_real,
                       is_double, integers(list(shape)))
        ours, theirs = seconds(work, peer)
        if not abs(out - expected).max() < 20 * np.finfo(x.dtype).eps * abs(expected).max():
            raise SystemExit(f"the transform of {shape} is wrong")
        print(f"{x.dtype} {x.squeeze().shape}: {ours * 1e3:.3f} ms, SciPy {theirs * 1e3:.3f} ms, {theirs / ours:.2f}")


def graphs() -> Iterator[tuple[str, networkx.Graph]]:
    for tensors, degree, seed in itertools.product((50, 100, 150, 200), (3, 4, 5), range(2)):
        yield f"{tensors} tensors of rank {degree}", networkx.random_regular_graph(degree, tensors, seed)
    for side in range(8, 15):
        yield f"{side} x {side} lattice", networkx.convert_node_labels_to_integers(networkx.grid_2d_graph(side, side))


def orders(library: ctypes.CDLL) -> None:
    """opt_einsum counts the flops of both orders. Bonds have extent 2, and then random ones from 2 to 6."""
    random.seed(1)
    ratios, slowest = [], 0.0
    for (name, graph), widest in itertools.product(graphs(), (2, 6)):
        edges, tensors = list(graph.edges), len(graph)
        extents = [random.randint(2, widest) for _ in edges]
        labels = [[label for label, edge in enumerate(edges) if tensor in edge] for tensor in range(tensors)]
        formula = ",".join("".join(map(opt_einsum.get_symbol, own)) for own in labels) + "->"
        shapes = [tuple(extents[label] for label in own) for own in labels]
        steps = integers([0] * (2 * tensors - 2))
        start = time.perf_counter()
        library.findOrder(tensors, len(edges), integers([end for edge in edges for end in edge]), integers(extents), steps)
        slowest = max(slowest, time.perf_counter() - start)

        places, path = list(range(tensors)), []
        for first, second in zip(steps[::2], steps[1::2], strict=True):
            path.append((places.index(first), places.index(second)))
            places = [place for place in places if place not in (first, second)] + [first]
        ours, theirs = (float(opt_einsum.contract_path(formula, *shapes, shapes=True, optimize=how)[1].opt_cost)
                        for how in (path, "random-greedy"))
        ratios.append(ours / theirs)
        print(f"{name}, bonds up to {widest}: {ours:.2e} flops, opt_einsum {theirs:.2e}, {ratios[-1]:.2g}", flush=True)
    print(f"flops over random-greedy's: mean {statistics.geometric_mean(ratios):.2g}, median {statistics.median(ratios):.2g},",
          f"worst {max(ratios):.2g}; the longest search took {slowest:.2f} s")


def main() -> None:
    parts = {part.__name__: part for part in (transforms, orders)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        raise SystemExit(__doc__)
    for name in sys.argv[2:] or parts:
        parts[name](ctypes.CDLL(sys.argv[1]))


if __name__ == "__main__":
    main()
