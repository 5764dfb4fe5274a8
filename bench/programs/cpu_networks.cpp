// weft's side of cpu_networks_peer.py.
#include "training_step.h"

using weft::Index;
template <int Rank>
using Array = weft::Tensor<float, Rank, weft::RowMajor>;

extern "C" const bench::Device* makeDevice(void* /*stream*/) {
  static const bench::Device device;
  return &device;
}

WEFT_PROGRAM(trainNetwork) { bench::trainingStep(device, in); }

/// A block of BERT, with `option` heads.
WEFT_PROGRAM(encoderBlock) {
  const auto x = in[1].as<float, 2>();
  const Index length = x.dimension(0);
  const auto linear = [&](const auto& h, int first) {
    return weft::einsum<"ti,oi->to">(h, in[first].as<float, 2>()) +
           in[first + 1].as<float, 1>().broadcastTo({length, in[first].extents[0]});
  };
  const Array<2> joined = linear(x, 2);
  const auto qkv = weft::unstack(joined.reshape({length, 3, option, -1}).shuffle({1, 2, 0, 3}));
  const Array<2> attended = weft::attention(qkv[0], qkv[1], qkv[2]).shuffle({1, 0, 2}).reshape(x.dimensions());
  const Array<2> mixed = weft::layerNorm(linear(attended, 4) + x);
  const Array<2> hidden = linear(mixed, 6).gelu();
  in[0].as<float, 2>().device(device) = weft::layerNorm(linear(hidden, 8) + mixed);
}

/// An inverted residual block of MobileNetV2.
WEFT_PROGRAM(mobileBlock) {
  const auto layer = [&](const auto& h, int first, Index groups) {
    const auto sums = weft::conv2d(h, in[first].as<float, 4>(), {.padding = weft::PADDING_SAME, .groups = groups});
    return sums + in[first + 1].as<float, 1>().broadcastTo(sums.dimensions());
  };
  const auto x = in[1].as<float, 4>();
  const Array<4> wide = layer(x, 2, 1).clip(0, 6);
  const Array<4> filtered = layer(wide, 4, wide.dimension(3)).clip(0, 6);
  in[0].as<float, 4>().device(device) = layer(filtered, 6, 1) + x;
}

/// A step of a U-Net, down and up again.
WEFT_PROGRAM(poolAndUpsample) {
  const auto x = in[1].as<float, 4>();
  const Array<4> coarse = weft::conv2d(weft::maxPool(x, {2, 2}), in[2].as<float, 4>(), {.padding = weft::PADDING_SAME});
  in[0].as<float, 4>().device(device) = weft::resize(coarse.silu(), {x.dimension(1), x.dimension(2)}) + x;
}
