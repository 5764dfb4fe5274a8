"""The cases of memory_bench in PyTorch, eager and compiled, as a share of a device-to-device copy.

Tensors are row-major here, so every shape and every axis is mirrored.
"""
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

ROWS, COLUMNS, EDGE = 4096, 32768, 512


def seconds(work: Callable[[], object]) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(6):
        start.record()
        for _ in range(10):
            work()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) / 1e4)
    return statistics.median(times[1:])


def stencil(x: torch.Tensor) -> torch.Tensor:
    inner = slice(1, -1)
    sides = (slice(0, -2), slice(2, None))
    return sum(x[s, inner, inner] + x[inner, s, inner] + x[inner, inner, s] for s in sides) - 6 * x[inner, inner, inner]


def cases() -> dict[str, tuple[Any, ...]]:
    """Each case is a function, and then its inputs."""
    a, b, c = (torch.rand(COLUMNS, ROWS, device="cuda") - 0.5 for _ in range(3))
    cube = a.view(EDGE, EDGE, EDGE)
    return {
        "a*b+c": (lambda x, y, z: x * y + z, a, b, c),
        "a*b+c, half": (lambda x, y, z: x * y + z, a.half(), b.half(), c.half()),
        "tanh-GELU": (lambda x: F.gelu(x, approximate="tanh"), a),
        "bias by broadcast": (lambda x, y: x + y, a, b[0]),
        "transpose": (lambda x: x.t().contiguous(), a),
        "shuffle {2,0,1,3}": (lambda x: x.permute(0, 2, 3, 1).contiguous(), a.view(128, 256, 64, 64)),
        "7-point stencil": (stencil, cube),
        "sum of all": (lambda x: x.sum(), a),
        "sum, inner axis": (lambda x: x.sum(1), a),
        "sum, outer axis": (lambda x: x.sum(0), a),
        "sum, middle axis": (lambda x: x.sum(1), cube),
        "sum to 8 values": (lambda x: x.sum(0), a.view(-1, 8)),
        "argmax": (lambda x: x.argmax(1), a),
        "softmax": (lambda x: x.softmax(1), a),
        "layer norm": (lambda x: F.layer_norm(x, (ROWS,)), a),
        "cumsum": (lambda x: x.cumsum(1), a),
        "flat cumsum": (lambda x: x.cumsum(0), a.view(-1)[: 1 << 24]),
    }


def main() -> None:
    source = torch.rand(ROWS * COLUMNS, device="cuda")
    target = torch.empty_like(source)
    bandwidth = 2 * source.nbytes / seconds(lambda: target.copy_(source))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}: a copy moves {bandwidth / 1e9:.0f} GB/s")
    shares: dict[str, list[float]] = {"eager": [], "compiled": []}
    for name, (function, *inputs) in cases().items():
        expected = function(*(x.double() for x in inputs))
        print(f"{name:20}", end="")
        for mode, run in (("eager", function), ("compiled", torch.compile(function, dynamic=False))):
            result = run(*inputs)
            is_right = (result - expected).abs().max() <= 2e-3 * expected.abs().max()
            least_bytes = result.nbytes + sum(x.nbytes for x in inputs)
            shares[mode].append(100 * least_bytes / seconds(partial(run, *inputs)) / bandwidth)
            print(f"  {mode} {shares[mode][-1]:5.1f}%{'' if is_right else ' WRONG'}", end="")
        print(flush=True)
    for mode, values in shares.items():
        print(f"{mode}: geometric mean {statistics.geometric_mean(values):.1f}%")


if __name__ == "__main__":
    main()
