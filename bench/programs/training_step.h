#pragma once

#include "arguments.h"

namespace bench {

/// One step of SGD. The arguments are the weights and the bias of three layers, and then images and their labels.
inline void trainingStep(const Device& device, const Argument* in) {
  using weft::Index;
  using Images = weft::TensorOn<Device, float, 4, weft::RowMajor>;
  using Matrix = weft::TensorOn<Device, float, 2, weft::RowMajor>;
  constexpr float kRate = 0.05F;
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

}  // namespace bench
