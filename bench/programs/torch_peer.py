"""Times whole programs in weft and in PyTorch, in one process and on one stream, and compares their outputs.

usage: torch_peer.py LIBRARY

LIBRARY is libprograms_bench.so. Where PyTorch has several spellings, the fastest counts.
"""
import ctypes
import statistics
import sys
from collections.abc import Callable
from functools import partial

import torch
from torch.nn import functional

LAYERS, HEADS, WIDTH, CONTEXT, VOCABULARY = 12, 12, 768, 1024, 50257
FIRST_TOKEN, FIRST_POSITION, STEPS = 11, 512, 32
Work = Callable[[], object]


class Argument(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("extents", ctypes.c_int64 * 3)]


def seconds(restart: Work, step: Work) -> float:
    """The time of a step: after a warm-up, the median of five runs of many."""
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(6):
        restart()
        start.record()
        for _ in range(STEPS):
            step()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) / 1e3 / STEPS)
    return statistics.median(times[1:])


def normal(*extents: int, spread: float = 0.02, mean: float = 0.0) -> torch.Tensor:
    return (torch.randn(extents) * spread + mean).half()


class Gpt2:
    """GPT-2 small with seeded weights, and a cache that is full of earlier keys and values."""

    def __init__(self) -> None:
        def norm() -> list[torch.Tensor]:
            return [normal(WIDTH, mean=1), normal(WIDTH)]

        def linear(outputs: int, inputs: int) -> list[torch.Tensor]:
            return [normal(outputs, inputs), normal(outputs)]

        def block() -> list[torch.Tensor]:
            attention = norm() + linear(3 * WIDTH, WIDTH) + linear(WIDTH, WIDTH)
            cache = [normal(HEADS, CONTEXT, WIDTH // HEADS, spread=1) for _ in range(2)]
            return attention + norm() + linear(4 * WIDTH, WIDTH) + linear(WIDTH, 4 * WIDTH) + cache

        self.tokens, self.positions, self.last = normal(VOCABULARY, WIDTH), normal(CONTEXT, WIDTH), norm()
        self.blocks = [block() for _ in range(LAYERS)]
        self.token, self.position = torch.zeros(1, dtype=torch.int64), torch.zeros(1, dtype=torch.int64)
        self.places, self.logits = torch.arange(CONTEXT), torch.zeros(1, VOCABULARY, dtype=torch.half)

    def restart(self, token: int = FIRST_TOKEN, position: int = FIRST_POSITION) -> None:
        self.token.fill_(token)
        self.position.fill_(position)

    def step(self, fuses_attention: bool) -> None:
        x = self.tokens[self.token] + self.positions[self.position]
        mask = torch.where(self.places <= self.position, 0.0, -torch.inf).half().view(1, 1, 1, CONTEXT)
        for block in self.blocks:
            keys, values = block[12:]
            h = functional.layer_norm(x, [WIDTH], block[0], block[1])
            q, k, v = functional.linear(h, block[2], block[3]).view(3, HEADS, 1, -1)
            keys.index_copy_(1, self.position, k)
            values.index_copy_(1, self.position, v)
            if fuses_attention:
                h = functional.scaled_dot_product_attention(q[None], keys[None], values[None], mask)
            else:
                h = torch.baddbmm(mask[0], q, keys.mT, alpha=(WIDTH // HEADS) ** -0.5).softmax(-1) @ values
            x = x + functional.linear(h.reshape(1, WIDTH), block[4], block[5])
            h = functional.linear(functional.layer_norm(x, [WIDTH], block[6], block[7]), block[8], block[9])
            x = x + functional.linear(functional.gelu(h, approximate="tanh"), block[10], block[11])
        torch.mm(functional.layer_norm(x, [WIDTH], *self.last), self.tokens.T, out=self.logits)
        torch.argmax(self.logits, 1, out=self.token)
        self.position += 1

    def graph(self, fuses_attention: bool) -> Work:
        self.restart()
        self.step(fuses_attention)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            self.step(fuses_attention)
        return graph.replay


def decode(library: ctypes.CDLL) -> None:
    model = Gpt2()
    counters = [torch.zeros(1, dtype=torch.int32) for _ in range(2)]
    tensors = [model.tokens, model.positions, *model.last, *counters, *(t for block in model.blocks for t in block)]
    arguments = (Argument * len(tensors))(*(Argument(t.data_ptr(), tuple(t.shape)) for t in tensors))
    library.makeGpt2.restype = ctypes.c_void_p
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    ours = ctypes.c_void_p(library.makeGpt2(stream, arguments, LAYERS))

    # Each step starts from weft's last token, as logits that nearly tie may rank differently.
    logits, token = torch.zeros(VOCABULARY, dtype=torch.half), FIRST_TOKEN
    library.restartGpt2(ours, token, FIRST_POSITION)
    for position in range(FIRST_POSITION, FIRST_POSITION + 4):
        model.restart(token, position)
        model.step(True)
        library.stepGpt2(ours, True)
        reached = library.readGpt2(ours, ctypes.c_void_p(logits.data_ptr()))
        if reached != position + 1 or not (logits - model.logits).abs().max() <= 0.01 * model.logits.abs().max():
            raise SystemExit(f"GPT-2's step at position {position} is wrong")
        token = int(logits.argmax())

    def restart() -> None:
        library.restartGpt2(ours, FIRST_TOKEN, FIRST_POSITION)

    for name, is_recorded in ("recorded", True), ("statement by statement", False):
        spellings = [model.graph(fuses) if is_recorded else partial(model.step, fuses) for fuses in (True, False)]
        theirs = min(seconds(model.restart, spelling) for spelling in spellings)
        time = seconds(restart, partial(library.stepGpt2, ours, is_recorded))
        print(f"GPT-2 small, one token, {name}: {time * 1e3:.4f} ms, PyTorch {theirs * 1e3:.4f} ms, {theirs / time:.2f}")
    library.freeGpt2(ours)


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    torch.set_default_device("cuda")
    torch.manual_seed(1)
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    with torch.cuda.stream(torch.cuda.Stream()), torch.inference_mode():
        decode(ctypes.CDLL(sys.argv[1]))


if __name__ == "__main__":
    main()
