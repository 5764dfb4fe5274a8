"""Times attention, nearest neighbours and layers in weft and in PyTorch, on one stream, and compares their outputs.

usage: networks_peer.py LIBRARY [GROUP...]

LIBRARY is libnetworks_bench.so. Where PyTorch has several spellings, the fastest counts. Its short calls are
also replayed as a CUDA graph, so that Python's time does not count against it.
"""
import ctypes
import math
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import torch
from science_peer import Work, agree, report, seconds
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

# The edge of the input, the channels and the stride of each 3 x 3 layer of ResNet-50.
RESNET_LAYERS = [(56, 64, 1), (56, 128, 2), (28, 128, 1), (28, 256, 2), (14, 256, 1), (14, 512, 2), (7, 512, 1)]
RESIZE_MODES = ["bilinear", "nearest-exact", "bicubic", "area"]  # in the order of weft::ResizeMethod
Ratios = Iterator[float]


class Argument(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("extents", ctypes.c_int64 * 4)]


def least_seconds(work: Work) -> float:
    """As it is called, or on a GPU in a graph. The work must not wait for the GPU."""
    calls, eager = 10, seconds(work)
    if eager > 0.01 or torch.get_default_device().type != "cuda":
        return eager
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        for _ in range(calls):
            work()
    return min(eager, seconds(graph.replay) / calls)


class Weft:
    def __init__(self, path: str, stream: int = 0) -> None:
        self.library = ctypes.CDLL(path)
        self.library.makeDevice.restype = ctypes.c_void_p
        self.device = ctypes.c_void_p(self.library.makeDevice(ctypes.c_void_p(stream)))

    def program(self, name: str, tensors: list[Tensor], option: int = 0) -> Work:
        assert all(tensor.is_contiguous() for tensor in tensors)
        arguments = (Argument * len(tensors))(*(Argument(t.data_ptr(), tuple(t.shape)) for t in tensors))
        return partial(getattr(self.library, name), self.device, arguments, option)

    def compare(self, title: str, name: str, inputs: list[Tensor], spellings: list[Callable[[], Tensor]], option: int = 0,
                share: float = 5e-3, timer: Callable[[Work], float] = least_seconds) -> float:
        expected = spellings[0]()
        out = torch.zeros(expected.shape, dtype=expected.dtype)
        ours = self.program(name, [out, *inputs], option)
        ours()
        return report(title, seconds(ours), min(map(timer, spellings)), agree(out.float(), expected.float(), share))


def sdpa(backend: SDPBackend, q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=q.shape[1] != k.shape[1])


FAST_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION]


def heads(length: int, features: int, dtype: torch.dtype, tokens: int = 16384) -> list[Tensor]:
    return [torch.randn(tokens // length, 2048 // features, length, features, dtype=dtype) for _ in range(3)]


def attention_half(weft: Weft) -> Ratios:
    for features, length, causal in product((64, 128), (1000, 4096, 16000), (False, True)):
        q, k, v = heads(length, features, torch.half)
        yield weft.compare(f"{features} features, {length} positions{', causal' * causal}", "attendInHalf", [q, k, v],
                           [partial(sdpa, backend, q, k, v, causal) for backend in FAST_BACKENDS], causal)


def attention_float(weft: Weft) -> Ratios:
    for features, length, causal in product((64, 128), (1000, 4096), (False, True)):
        q, k, v = heads(length, features, torch.float, 8192)
        yield weft.compare(f"{features} features, {length} positions{', causal' * causal}", "attendInFloat", [q, k, v],
                           [partial(sdpa, SDPBackend.EFFICIENT_ATTENTION, q, k, v, causal)], causal, 2e-5)


def attention_one_query(weft: Weft) -> Ratios:
    for batch, key_heads, length in (1, 32, 32768), (1, 8, 32768), (16, 8, 4096):
        q = torch.randn(batch, 32, 1, 128).half()
        k, v = (torch.randn(batch, key_heads, length, 128).half() for _ in range(2))
        yield weft.compare(f"batch {batch}, {key_heads} key heads, {length} positions", "attendInHalf", [q, k, v],
                           [partial(sdpa, SDPBackend.FLASH_ATTENTION, q, k, v, False)])


def attention_formulas(weft: Weft) -> Ratios:
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    length, cap = 4096, 20
    flex = torch.compile(flex_attention, dynamic=False)
    causal = create_block_mask(lambda batch, head, row, key: row >= key, None, None, length, length)
    for features in 64, 128:
        q, k, v = heads(length, features, torch.half)
        slopes = torch.exp2(-8 * torch.arange(1, q.shape[1] + 1) / q.shape[1])

        def alibi(score: Tensor, batch: Tensor, head: Tensor, row: Tensor, key: Tensor, slopes: Tensor = slopes) -> Tensor:
            return score + slopes[head] * (key - row)

        yield weft.compare(f"ALiBi, {features} features, causal", "attendWithAlibi", [q, k, v, slopes],
                           [partial(flex, q, k, v, alibi, causal)], True, timer=seconds)
        yield weft.compare(f"soft cap, {features} features", "attendWithSoftCap", [q, k, v],
                           [partial(flex, q, k, v, lambda score, batch, head, row, key: cap * torch.tanh(score / cap))], cap, timer=seconds)


def transformer_block(weft: Weft) -> Ratios:
    batch, length, width, count = 8, 1024, 768, 12
    shapes = [(width,), (3 * width, width), (width, width), (width,), (4 * width, width), (width, 4 * width)]
    weights = [(torch.randn(own) * 0.02 + (len(shape) == 1)).half() for shape in shapes for own in (shape, shape[:1])]
    x = torch.randn(batch, length, width).half()

    def block(backend: SDPBackend) -> Tensor:
        h = functional.linear(functional.layer_norm(x, [width], weights[0], weights[1]), weights[2], weights[3])
        q, k, v = h.view(batch, length, 3, count, -1).permute(2, 0, 3, 1, 4)
        mixed = x + functional.linear(sdpa(backend, q, k, v, True).transpose(1, 2).reshape(x.shape), weights[4], weights[5])
        h = functional.linear(functional.layer_norm(mixed, [width], weights[6], weights[7]), weights[8], weights[9])
        return mixed + functional.linear(functional.gelu(h, approximate="tanh"), weights[10], weights[11])

    yield weft.compare("GPT-2 small, 8 x 1024 tokens", "transformerBlock", [x, *weights], [partial(block, b) for b in FAST_BACKENDS], count)


def nearest_neighbours(weft: Weft) -> Ratios:
    def nearest(x: Tensor, y: Tensor, chunk: int) -> Tensor:
        return torch.cat([torch.cdist(part, y).argmin(1) for part in x.split(chunk)])

    for dimensions in 3, 128:
        x, y = (torch.randn(100_000, dimensions) for _ in range(2))
        found = torch.zeros(len(x), dtype=torch.int64)
        ours = weft.program("findNearest", [found, x, y])
        ours()
        # Points that nearly tie may rank differently, so their distances are compared.
        distances = [(x - y[picked]).square().sum(1) for picked in (found, nearest(x, y, 4096))]
        theirs = min(seconds(partial(nearest, x, y, chunk)) for chunk in (1024, 8192))
        yield report(f"{dimensions} dimensions", seconds(ours), theirs, agree(distances[0], distances[1], 2e-5))


def channels_first(images: Tensor) -> Tensor:
    """A view, so that the channels stay fastest in memory."""
    return images.permute(0, 3, 1, 2)


def channels_last(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1)


def torch_filter(weights: Tensor) -> Tensor:
    return weights.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)


def convolutions(name: str, dtype: torch.dtype, is_depthwise: bool, weft: Weft) -> Ratios:
    def apart(x: Tensor, weights: Tensor, bias: Tensor, stride: int, groups: int) -> Tensor:
        return channels_last(functional.conv2d(x, weights, bias, stride, 1, 1, groups).relu_())

    def fused(x: Tensor, weights: Tensor, bias: Tensor, stride: int, groups: int) -> Tensor:
        return channels_last(torch.cudnn_convolution_relu(x, weights, bias, [stride] * 2, [1, 1], [1, 1], groups))

    for edge, channels, stride in RESNET_LAYERS:
        groups = channels if is_depthwise else 1
        x, bias = torch.randn(64, edge, edge, channels, dtype=dtype), torch.randn(channels, dtype=dtype)
        weights = torch.randn(3, 3, channels // groups, channels, dtype=dtype) / 16
        spellings: list[Callable[[], Tensor]] = [partial(f, channels_first(x), torch_filter(weights), bias, stride, groups) for f in (apart, fused)]
        yield weft.compare(f"{edge} x {edge} x {channels}, stride {stride}", name, [x, weights, bias], spellings, stride)


def backward_steps(weft: Weft) -> Ratios:
    """PyTorch's kernels are called directly, as its autograd engine would add to their time."""
    aten = torch.ops.aten

    def convolution(x: Tensor, weights: Tensor, dy: Tensor, stride: int, wanted: int) -> Tensor:
        found = aten.convolution_backward(channels_first(dy), channels_first(x), weights, None, [stride] * 2, [1, 1], [1, 1], False, [0, 0], 1,
                                          [wanted == 0, wanted == 1, False])[wanted]
        return channels_last(found) if wanted == 0 else found.permute(2, 3, 1, 0)

    for edge, channels, stride in RESNET_LAYERS:
        x, dy = (torch.randn(64, side, side, channels).half() for side in (edge, edge // stride))
        weights = torch.randn(3, 3, channels, channels).half() / 16
        for wanted, (what, name, operand) in enumerate([("input", "convolveBackByInput", weights), ("filter", "convolveBackByFilter", x)]):
            yield weft.compare(f"by {what}, {edge} x {edge} x {channels}, stride {stride}", name, [operand, dy],
                               [partial(convolution, x, torch_filter(weights), dy, stride, wanted)], stride)

    x, dy = torch.randn(64, 112, 112, 64).half(), torch.randn(64, 56, 56, 64).half()
    images, gradient, window = channels_first(x), channels_first(dy), ([3, 3], [2, 2], [1, 1])
    places = aten.max_pool2d_with_indices(images, *window)[1]
    yield weft.compare("maximum pool", "poolBack", [x, dy], [lambda: channels_last(aten.max_pool2d_with_indices_backward(gradient, images, *window, [1, 1], False, places))], 1)
    # With channels last, PyTorch 2.11 ignores the padding in this step, so its other layout gives the expected values.
    yield weft.compare("average pool", "poolBack", [x, dy], [partial(on_channels_last, aten.avg_pool2d_backward, *layout, *window, False, False, None)
                                                             for layout in [(gradient.contiguous(), images.contiguous()), (gradient, images)]])
    for method, step in (0, aten.upsample_bilinear2d_backward), (1, aten._upsample_nearest_exact2d_backward), (2, aten.upsample_bicubic2d_backward):
        arguments = [images, [112, 112], gradient.shape] + [False] * (method != 1)
        yield weft.compare(f"{RESIZE_MODES[method]} upsampling", "resizeBack", [x], [partial(on_channels_last, step, *arguments)], method, 2e-2)

    rows, ids = torch.randn(1 << 20, 64), torch.randint(1 << 16, (1 << 20,))
    sums = torch.randn(1 << 16, 64)
    yield weft.compare("segment sums", "segmentsBack", [rows, ids, sums], [lambda: sums.index_select(0, ids)])
    yield weft.compare("segment means", "segmentsBack", [rows, ids, sums],
                       [lambda: (sums / torch.zeros(len(sums)).index_add_(0, ids, torch.ones(len(ids)))[:, None]).index_select(0, ids)], 1)

    patches = torch.randn(16, 56 * 56, 9, 64)
    columns = patches.permute(0, 3, 2, 1).reshape(16, 64 * 9, -1)
    yield weft.compare("col2im", "addPatches", [patches], [lambda: channels_last(functional.fold(columns, (56, 56), 3, padding=1))])


def on_channels_last(function: Callable[..., Tensor], *arguments: object, **options: object) -> Tensor:
    return channels_last(function(*arguments, **options))


def resizing(weft: Weft) -> Ratios:
    for (method, mode), (shape, size) in product(enumerate(RESIZE_MODES), [((32, 56, 56, 64), 112), ((16, 896, 896, 3), 224)]):
        x = torch.randn(shape)
        spellings: list[Callable[[], Tensor]] = [partial(on_channels_last, functional.interpolate, images, (size, size), mode=mode)
                                                 for images in (channels_first(x), channels_first(x).contiguous())]
        yield weft.compare(f"{mode}, {shape} to {size}", "resizeImages", [x], spellings, method, 1e-4)


def suppression(weft: Weft) -> Ratios:
    from torchvision.ops import nms

    for count in 1000, 5000, 20000:
        corners, scores = 800 * torch.rand(count, 2), torch.randperm(count).float()
        boxes = torch.cat([corners, corners + 20 + 100 * torch.rand(count, 2)], 1)
        yield weft.compare(f"{count} boxes", "suppressBoxes", [boxes, scores], [partial(nms, boxes, scores, 0.5)], share=0, timer=seconds)


def training_step(weft: Weft) -> Ratios:
    """Two convolutions, each with ReLU and pooling, a linear layer, cross-entropy and SGD. On a GPU, convolutions use TF32."""
    x, labels, rate = torch.randn(128, 32, 32, 3), torch.randint(10, (128,)), 0.05
    ours = [torch.randn(shape) * 0.05 for shape in [(3, 3, 3, 32), (32,), (3, 3, 32, 64), (64,), (8 * 8 * 64, 10), (10,)]]
    before = [w.clone() for w in ours]
    theirs = [(torch_filter(w) if w.dim() == 4 else w.clone()).requires_grad_() for w in ours]
    optimiser = torch.optim.SGD(theirs, rate, fused=True)

    def step() -> None:
        with torch.enable_grad():
            h = channels_first(x)
            for weights, bias in theirs[0:2], theirs[2:4]:
                h = functional.max_pool2d(functional.conv2d(h, weights, bias, padding=1).relu_(), 2)
            optimiser.zero_grad()
            functional.cross_entropy(torch.addmm(theirs[5], channels_last(h).flatten(1), theirs[4]), labels).backward()
        optimiser.step()

    train = weft.program("trainNetwork", [*ours, x, labels])
    train()
    step()
    is_right = all(agree(new - old, (peer.permute(2, 3, 1, 0) if peer.dim() == 4 else peer) - old, 0.05) for new, peer, old in zip(ours, theirs, before))
    yield report("a small CNN, batch 128", seconds(train), least_seconds(step), is_right)


GROUPS: dict[str, Callable[[Weft], Ratios]] = {
    "attention-half": attention_half,
    "attention-float": attention_float,
    "attention-one-query": attention_one_query,
    "attention-formulas": attention_formulas,
    "transformer-block": transformer_block,
    "nearest-neighbours": nearest_neighbours,
    "convolution-half": partial(convolutions, "convolveInHalf", torch.half, False),
    "convolution-tf32": partial(convolutions, "convolveInTf32", torch.float, False),
    "convolution-depthwise": partial(convolutions, "convolveInHalf", torch.half, True),
    "backward-steps": backward_steps,
    "resizing": resizing,
    "suppression": suppression,
    "training-step": training_step,
}


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(GROUPS):
        raise SystemExit(f"{__doc__}The groups are {', '.join(GROUPS)}.")
    torch.set_default_device("cuda")
    torch.manual_seed(1)
    torch.backends.cudnn.benchmark = True
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    with torch.cuda.stream(torch.cuda.Stream()), torch.no_grad():
        weft = Weft(sys.argv[1], torch.cuda.current_stream().cuda_stream)
        means = []
        for group in sys.argv[2:] or GROUPS:
            print(f"# {group}")
            means.append(math.exp(statistics.fmean(map(math.log, GROUPS[group](weft)))))
            print(f"geometric mean: {means[-1]:.2f}")
        weft.library.freeDevice(weft.device)
    if any(map(math.isnan, means)):
        raise SystemExit("some outputs differ")


if __name__ == "__main__":
    main()
