// weft's side of the backward steps in networks_peer.py.
#include "arguments.h"

using Half = weft::half;
using weft::Index;

WEFT_PROGRAM(convolveBackByInput) {
  auto out = in[0].as<Half, 4>();
  out.device(gpu) = weft::conv2dInputGradient(out.dimensions(), in[1].as<Half, 4>(), in[2].as<Half, 4>(),
                                              {.strides = {option, option}, .pads = {1, 1, 1, 1}});
}

WEFT_PROGRAM(convolveBackByFilter) {
  auto out = in[0].as<Half, 4>();
  out.device(gpu) = weft::conv2dFilterGradient(in[1].as<Half, 4>(), out.dimensions(), in[2].as<Half, 4>(),
                                               {.strides = {option, option}, .pads = {1, 1, 1, 1}});
}

WEFT_PROGRAM(poolBack) {
  auto out = in[0].as<Half, 4>();
  const weft::PoolOptions options{.strides = {2, 2}, .pads = {1, 1, 1, 1}};
  if (option == 0) {
    out.device(gpu) = weft::avgPoolGradient(out.dimensions(), in[2].as<Half, 4>(), {3, 3}, options);
  } else {
    out.device(gpu) = weft::maxPoolGradient(in[1].as<Half, 4>(), in[2].as<Half, 4>(), {3, 3}, options);
  }
}

WEFT_PROGRAM(resizeBack) {
  auto out = in[0].as<Half, 4>();
  out.device(gpu) = weft::resizeGradient(out.dimensions(), in[1].as<Half, 4>(), {.method = weft::ResizeMethod{option}});
}

WEFT_PROGRAM(segmentsBack) {
  const auto reduction = option == 0 ? weft::SegmentReduction::Sum : weft::SegmentReduction::Mean;
  in[0].as<float, 2>().device(gpu) = weft::segmentReduceGradient(in[1].as<float, 2>(), in[2].as<Index, 1>(),
                                                                 in[3].as<float, 2>(), 0, {.reduction = reduction});
}

WEFT_PROGRAM(addPatches) {
  auto out = in[0].as<float, 4>();
  const auto patches = in[1].as<float, 4>();
  out.device(gpu) = weft::col2im(out.dimensions(), patches.reshape({patches.dimension(0), -1, 3, 3, out.dimension(3)}),
                                 {.padding = weft::PADDING_SAME});
}

/// One step of SGD. The arguments are the weights and the bias of three layers, and then images and their labels.
WEFT_PROGRAM(trainNetwork) {
  using Images = weft::GpuTensor<float, 4, weft::RowMajor>;
  using Matrix = weft::GpuTensor<float, 2, weft::RowMajor>;
  constexpr float kRate = 0.05F;
  const weft::GpuDevice device = gpu.with(weft::Precision::Tf32);
  const weft::Conv2dOptions same{.padding = weft::PADDING_SAME};
  const auto activations = [&](const auto& x, int layer) -> Images {
    const auto sums = weft::conv2d(x, in[layer].as<float, 4>(), same);
    return weft::evaluate(device, (sums + in[layer + 1].as<float, 1>().broadcastTo(sums.dimensions())).cwiseMax(0.F));
  };
  const auto beforeRelu = [&](const Images& h, const auto& pooledGradient) -> Images {
    return weft::evaluate(device, weft::where(h > 0, weft::maxPoolGradient(h, pooledGradient, {2, 2}), 0.F));
  };
  const auto update = [&](const auto& x, const Images& gradient, int layer) {
    auto filter = in[layer].as<float, 4>();
    filter.device(device) -= kRate * weft::conv2dFilterGradient(x, filter.dimensions(), gradient, same);
    in[layer + 1].as<float, 1>().device(device) -= kRate * gradient.sum({0, 1, 2});
  };

  const auto x = in[6].as<float, 4>();
  const Index batch = x.dimension(0);
  auto weights = in[4].as<float, 2>();
  auto bias = in[5].as<float, 1>();
  const Images first = activations(x, 0);
  const Images firstPooled = weft::maxPool(first, {2, 2});
  const Images second = activations(firstPooled, 2);
  const Images secondPooled = weft::maxPool(second, {2, 2});
  const auto features = secondPooled.reshape({batch, -1});
  const Matrix logits = weft::einsum<"bi,io->bo">(features, weights) + bias.broadcastTo({batch, bias.size()});

  const Matrix byLogits = (weft::softmax(logits) - weft::oneHot(in[7].as<Index, 1>(), bias.size())) / batch;
  const Images bySecond =
      beforeRelu(second, weft::einsum<"bo,io->bi">(byLogits, weights).reshape(secondPooled.dimensions()));
  const Images byFirst =
      beforeRelu(first, weft::conv2dInputGradient(firstPooled.dimensions(), in[2].as<float, 4>(), bySecond, same));
  weights.device(device) -= kRate * weft::einsum<"bi,bo->io">(features, byLogits);
  bias.device(device) -= kRate * byLogits.sum(0);
  update(firstPooled, bySecond, 2);
  update(x, byFirst, 0);
}
