"""Times weft's free functions against PyTorch in one process, on the same tensors, and compares their results.

usage: torch_peer.py LIBRARY

LIBRARY is libops_bench.so. Where PyTorch has several spellings of an operation, the fastest counts.
"""
import ctypes
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch

Work = Callable[[], Any]
Times = tuple[float, float]


class Argument(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("rows", ctypes.c_int64), ("columns", ctypes.c_int64)]


def bound(name: str, tensors: Sequence[torch.Tensor | None], number: int = 0) -> Work:
    """A call into the library. A tensor of None asks for no copy of the result."""
    arguments = [Argument() if t is None else Argument(t.data_ptr(), len(t), t[0].numel()) for t in tensors]
    function, packed, wide = getattr(LIBRARY, name), (Argument * len(arguments))(*arguments), ctypes.c_int64(number)
    return lambda: function(packed, wide)


def seconds(work: Work) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(6):
        start.record()
        for _ in range(5):
            work()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) / 5e3)
    return statistics.median(times[1:])


def compare(name: str, inputs: Sequence[torch.Tensor], number: int, peers: Sequence[Work], makes_result: bool = False,
            tolerance: float = 0.0) -> Times:
    """The first peer gives the expected result. Returns the seconds of weft and of the fastest peer."""
    expected = peers[0]()
    expected = torch.cat(expected) if isinstance(expected, (list, tuple)) else expected.clone()
    out = torch.zeros(expected.shape, dtype=expected.dtype)
    bound(name, [out, *inputs], number)()
    if not (out - expected).abs().max() <= tolerance * expected.abs().max():
        raise SystemExit(f"{name} is wrong")
    return seconds(bound(name, [None if makes_result else out, *inputs], number)), min(seconds(peer) for peer in peers)


def gather(rows: int, columns: int, picks: int) -> Times:
    x, indices = torch.rand(rows, columns), torch.randint(rows, (picks,))
    return compare("gather", [x, indices], 0, [lambda: x.index_select(0, indices), lambda: x[indices]])


def scatter_add(rows: int, columns: int, picks: int, atomics: bool = True) -> Times:
    x, indices, updates = torch.zeros(rows, columns), torch.randint(rows, (picks,)), torch.rand(picks, columns)
    peers = [lambda: x.index_put_((indices,), updates, accumulate=True)]
    if atomics:
        peers += [lambda: x.index_add_(0, indices, updates), lambda: x.scatter_add_(0, indices[:, None].expand(-1, columns), updates)]
    return compare("scatterAdd", [indices, updates], atomics, peers, tolerance=1e-5)


def repeatable_scatter_add(rows: int, columns: int, picks: int) -> Times:
    return scatter_add(rows, columns, picks, atomics=False)


def where(rows: int, columns: int, share: float) -> Times:
    mask = torch.rand(rows, columns) < share
    return compare("where", [mask], 0, [mask.nonzero], makes_result=True)


def partition(rows: int, columns: int, count: int) -> Times:
    x, parts = torch.rand(rows, columns), torch.randint(count, (rows,), dtype=torch.int32)
    peers = [lambda: x.index_select(0, parts.argsort(stable=True)).split(parts.bincount(minlength=count).tolist()),
             lambda: [x[parts == part] for part in range(count)]]
    return compare("partition", [x, parts], count, peers, makes_result=True)


def argsort(rows: int, length: int) -> Times:
    x = torch.randn(rows, length)
    return compare("argsort", [x], 0, [lambda: x.argsort(stable=True)])


def top_k(rows: int, length: int, k: int) -> Times:
    x = torch.randn(rows, length)
    return compare("topK", [x], k, [lambda: x.topk(k).values], makes_result=True)


def segment_sum(rows: int, columns: int, segments: int, is_sorted: bool) -> Times:
    x, ids = torch.rand(rows, columns), torch.randint(segments, (rows,))
    peers = [lambda: torch.zeros(segments, columns).index_add_(0, ids, x)]
    if is_sorted:
        ids, bounds = ids.sort().values, torch.arange(segments + 1)
        peers.append(lambda: torch.segment_reduce(x.squeeze(1), "sum", offsets=torch.searchsorted(ids, bounds), unsafe=True))
    return compare("segmentSum", [x, ids], is_sorted, peers, tolerance=1e-4)


def histogram(size: int, bins: int) -> Times:
    x = (torch.randint(bins, (size,)) + 0.5) / bins  # The libraries round differently at an edge.
    return compare("histogram", [x], 0, [lambda: x.histc(bins, 0, 1).long(), lambda: x.histc(bins, 0, 1)])


def lstm_cell(batch: int, inputs: int, cells: int) -> Times:
    x, h, c = (torch.randn(batch, size) for size in (inputs, cells, cells))
    cell = torch.nn.LSTMCell(inputs, cells)
    gates = torch.arange(4 * cells).view(4, cells)[[0, 2, 1, 3]].flatten()
    weights = torch.cat([cell.weight_ih, cell.weight_hh], 1)[gates].t().contiguous()
    parameters = (cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh)
    return compare("lstmCell", [x, h, c, weights, (cell.bias_ih + cell.bias_hh)[gates]], 0,
                   [lambda: torch.lstm_cell(x, (h, c), *parameters)[0]], makes_result=True, tolerance=1e-5)


SLICES = [(1_000_000, 1, 16_000_000), (500_000, 37, 1_000_000), (50_000, 1024, 65_536)]
CASES: dict[Callable[..., Times], Sequence[tuple[float, ...]]] = {
    gather: SLICES,
    scatter_add: SLICES,
    repeatable_scatter_add: SLICES,
    where: [(1000, 1000, 0.5), (8192, 8192, 0.01), (3001, 10_007, 0.5)],
    partition: [(16_000_000, 1, 2), (4_000_000, 3, 10), (200_000, 256, 32)],
    argsort: [(1, 16_000_000), (8192, 1000), (64, 50_257)],
    top_k: [(1, 16_000_000, 1000), (1024, 50_257, 50), (65_536, 256, 8)],
    segment_sum: [(16_000_000, 1, 10_000, True), (500_000, 128, 20_000, True), (1_000_000, 37, 50_000, False)],
    histogram: [(64_000_000, 256), (16_000_000, 10_000), (1_000_000, 16)],
    lstm_cell: [(64, 512, 512), (512, 1024, 1024), (4096, 1000, 1500)],
}


def main() -> None:
    torch.manual_seed(1)
    torch.set_default_device("cuda")
    torch.set_grad_enabled(False)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    ratios = []
    for case, shapes in CASES.items():
        for shape in shapes:
            ours, theirs = case(*shape)
            ratios.append(theirs / ours)
            print(f"{case.__name__} {shape}: {ours * 1e3:.4f} ms, PyTorch {theirs * 1e3:.4f} ms, {ratios[-1]:.2f}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    LIBRARY = ctypes.CDLL(sys.argv[1])
    main()
