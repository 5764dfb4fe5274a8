"""Times blocks of networks in weft and in PyTorch, in float on one thread of the CPU, and compares their outputs.

usage: cpu_networks_peer.py LIBRARY

LIBRARY is libcpu_networks_bench.so.
"""
import math
import sys
from functools import partial

import torch
from allocator import keep_freed_pages
from networks_peer import (
    Ratios,
    Weft,
    channels_first,
    channels_last,
    torch_filter,
    training_step,
)
from torch import Tensor
from torch.nn import functional

SHARE = 1e-4


def encoder_blocks(weft: Weft) -> Ratios:
    def block(x: Tensor, weights: list[Tensor], heads: int) -> Tensor:
        q, k, v = functional.linear(x, *weights[0:2]).view(1, len(x), 3, heads, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(x.shape)
        mixed = functional.layer_norm(functional.linear(attended, *weights[2:4]) + x, x.shape[1:])
        hidden = functional.gelu(functional.linear(mixed, *weights[4:6]))
        return functional.layer_norm(functional.linear(hidden, *weights[6:8]) + mixed, x.shape[1:])

    for length, width in (16, 128), (128, 384), (512, 768):
        shapes = [(3 * width, width), (width, width), (4 * width, width), (width, 4 * width)]
        x, weights = torch.randn(length, width), [torch.randn(own) * 0.02 for shape in shapes for own in (shape, shape[:1])]
        yield weft.compare(f"BERT, {length} tokens of {width}", "encoderBlock", [x, *weights], [partial(block, x, weights, width // 64)],
                           width // 64, SHARE)


def mobile_blocks(weft: Weft) -> Ratios:
    def block(x: Tensor, weights: list[Tensor]) -> Tensor:
        h = functional.relu6(functional.conv2d(channels_first(x), *weights[0:2]), inplace=True)
        h = functional.relu6(functional.conv2d(h, weights[2], weights[3], padding=1, groups=h.shape[1]), inplace=True)
        return channels_last(functional.conv2d(h, *weights[4:6])).add_(x)

    for edge, channels in (56, 24), (14, 96), (7, 160):
        shapes = [(1, 1, channels, 6 * channels), (3, 3, 1, 6 * channels), (1, 1, 6 * channels, channels)]
        x, weights = torch.randn(1, edge, edge, channels), [torch.randn(own) * 0.1 for shape in shapes for own in (shape, shape[3:])]
        theirs = [torch_filter(w) if w.dim() == 4 else w for w in weights]
        yield weft.compare(f"MobileNetV2, {edge} x {edge} x {channels}", "mobileBlock", [x, *weights], [partial(block, x, theirs)], share=SHARE)


def unet_steps(weft: Weft) -> Ratios:
    def step(x: Tensor, weights: Tensor) -> Tensor:
        coarse = functional.silu(functional.conv2d(functional.max_pool2d(channels_first(x), 2), weights, padding=1), inplace=True)
        return channels_last(functional.interpolate(coarse, x.shape[1:3], mode="bilinear")).add_(x)

    for edge, channels in (256, 16), (64, 64), (16, 256):
        x, weights = torch.randn(1, edge, edge, channels), torch.randn(3, 3, channels, channels) * 0.05
        yield weft.compare(f"U-Net, {edge} x {edge} x {channels}", "poolAndUpsample", [x, weights], [partial(step, x, torch_filter(weights))], share=SHARE)


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    keep_freed_pages()
    torch.set_num_threads(1)
    torch.manual_seed(1)
    weft = Weft(sys.argv[1])
    with torch.no_grad():
        ratios = [ratio for group in (encoder_blocks, mobile_blocks, unet_steps, training_step) for ratio in group(weft)]
    if any(map(math.isnan, ratios)):
        raise SystemExit("some outputs differ")


if __name__ == "__main__":
    main()
