// Layers that are plain expressions, so they fuse with the work around them. Half types are computed in float.
#pragma once

#include <optional>

#include "statistics.h"

namespace weft {

struct NormalizationOptions {
  double epsilon = 1e-5;  ///< added to the variance
};

struct DropoutOptions {
  std::optional<std::uint64_t> seed = std::nullopt;  ///< the same seed drops the same elements on every device
};

namespace detail {

/// A layer's input, in the type that it computes in.
template <Node N>
auto layerInput(const char* name, N node, Index axis) {
  static_assert(RealFloat<typename N::Scalar>, "weft: this layer needs floating-point numbers");
  checkAxis(name, axis, node.shape().extents);
  return widened(std::move(node));
}

/// A vector of parameters, stretched to fit a layer's input.
template <class Input, Node Vector>
auto parametersFor(const char* name, const char* role, const Input& x, Vector vector, Index axis) {
  using T = typename Input::CoeffReturnType;
  auto stretched = stretchedAlong<Input::NumDimensions>(name, std::move(vector), axis);
  checkAlong(name, role, stretched.first().shape().extents, axis, nodeOf(x).shape().extents);
  return wrap(castNode<T>(std::move(stretched)));
}

template <class Input, std::size_t Count>
auto standardised(const Input& x, const std::array<Index, Count>& axes, double epsilon) {
  const auto centred = x - x.mean(axes, keepDims);
  return centred * (centred.square().mean(axes, keepDims) + epsilon).rsqrt();
}

template <class T>
struct Dropout {
  EIGEN_DEVICE_FUNC T operator()(const T& value, Index position) const {
    return stream.bits(position) < threshold ? zero<T>() : convert<T>(convert<AccumulatorOf<T>>(value) * scale);
  }
  RandomStream stream;
  std::uint64_t threshold;
  AccumulatorOf<T> scale;
};

}  // namespace detail

template <detail::TensorLike X>
auto softmax(X&& x, Index axis = detail::kLastAxis<X>) {
  const auto in = detail::layerInput("softmax", WEFT_NODE(x), axis);
  const auto powers = (in - in.maximum({axis}, keepDims)).exp();
  return (powers * powers.sum({axis}, keepDims).inverse()).template cast<detail::ScalarOf<X>>();
}

template <detail::TensorLike X>
auto logSoftmax(X&& x, Index axis = detail::kLastAxis<X>) {
  const auto in = detail::layerInput("logSoftmax", WEFT_NODE(x), axis);
  const auto shifted = in - in.maximum({axis}, keepDims);
  return (shifted - shifted.exp().sum({axis}, keepDims).log()).template cast<detail::ScalarOf<X>>();
}

/// Gives each line along the axis mean 0 and variance 1.
template <detail::TensorLike X>
auto layerNorm(X&& x, Index axis = detail::kLastAxis<X>, NormalizationOptions options = {}) {
  return detail::standardised(detail::layerInput("layerNorm", WEFT_NODE(x), axis), detail::Extents<1>{axis},
                              options.epsilon)
      .template cast<detail::ScalarOf<X>>();
}

/// The same, times a vector and plus a vector along that axis.
template <detail::TensorLike X, detail::TensorLike Scale, detail::TensorLike Offset>
auto layerNorm(X&& x, Scale&& scale, Offset&& offset, Index axis = detail::kLastAxis<X>,
               NormalizationOptions options = {}) {
  const auto in = detail::layerInput("layerNorm", WEFT_NODE(x), axis);
  return (detail::standardised(in, detail::Extents<1>{axis}, options.epsilon) *
              detail::parametersFor("layerNorm", "scales", in, WEFT_NODE(scale), axis) +
          detail::parametersFor("layerNorm", "offsets", in, WEFT_NODE(offset), axis))
      .template cast<detail::ScalarOf<X>>();
}

/// For training: normalises each channel along the axis by its own mean and variance over all other axes.
template <detail::TensorLike X, detail::TensorLike Scale, detail::TensorLike Offset>
auto batchNorm(X&& x, Scale&& scale, Offset&& offset, Index axis = detail::kLastAxis<X>,
               NormalizationOptions options = {}) {
  const auto in = detail::layerInput("batchNorm", WEFT_NODE(x), axis);
  const auto others = detail::spliced<1>(detail::iota<detail::NodeOf<X>::kRank>(), axis, detail::Extents<0>{});
  return (detail::standardised(in, others, options.epsilon) *
              detail::parametersFor("batchNorm", "scales", in, WEFT_NODE(scale), axis) +
          detail::parametersFor("batchNorm", "offsets", in, WEFT_NODE(offset), axis))
      .template cast<detail::ScalarOf<X>>();
}

/// For inference: by a given mean and variance.
template <detail::TensorLike X, detail::TensorLike Scale, detail::TensorLike Offset, detail::TensorLike Mean,
          detail::TensorLike Variance>
auto batchNorm(X&& x, Scale&& scale, Offset&& offset, Mean&& mean, Variance&& variance,
               Index axis = detail::kLastAxis<X>, NormalizationOptions options = {}) {
  const auto in = detail::layerInput("batchNorm", WEFT_NODE(x), axis);
  const auto along = [&](const char* role, auto vector) {
    return detail::parametersFor("batchNorm", role, in, std::move(vector), axis);
  };
  const auto factor =
      (along("variances", WEFT_NODE(variance)) + options.epsilon).rsqrt() * along("scales", WEFT_NODE(scale));
  return ((in - along("means", WEFT_NODE(mean))) * factor.eval() + along("offsets", WEFT_NODE(offset)))
      .template cast<detail::ScalarOf<X>>();
}

/// Zeroes each element with probability `rate`, and divides the others by 1 - rate.
template <detail::TensorLike X>
auto dropout(X&& x, double rate, DropoutOptions options = {}) {
  using T = detail::ScalarOf<X>;
  static_assert(detail::RealFloat<T>, "weft: this layer needs floating-point numbers");
  if (!(rate >= 0 && rate < 1)) detail::fail<Error>("dropout: the rate ", rate, " must be at least 0 and less than 1");
  const detail::Dropout<T> drop{options.seed ? detail::RandomStream(*options.seed) : detail::RandomStream(),
                                static_cast<std::uint64_t>(rate * 0x1p64),
                                static_cast<detail::AccumulatorOf<T>>(1 / (1 - rate))};
  auto node = WEFT_NODE(x);
  detail::PositionNode<decltype(node)> positions(node);
  return detail::wrap(detail::MapNode(drop, std::move(node), std::move(positions)));
}

}  // namespace weft
