// Layers that are lazy expressions, so they fuse with the work around them. Half types are computed in float.
#pragma once

#include <optional>

#include "../statistics/moments.h"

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

/// The part of a layer's formula that gives its shape.
template <std::size_t Count>
struct AlongAxes {
  static constexpr bool kIsTotal = false;

  template <std::size_t Rank>
  EIGEN_DEVICE_FUNC Shape<Rank> shape(const std::array<Index, Rank>& in) const {
    checkAxes(name, axes, in);
    return {in};
  }

  const char* name;
  Extents<Count> axes;
};

struct SoftmaxFormula : AlongAxes<1> {
  static constexpr bool kIsSoftmax = true;

  template <Node N>
  auto operator()(const N& input) const {
    const auto x = widened(input);
    const auto powers = (x - x.maximum(axes, keepDims)).exp();
    return (powers * powers.sum(axes, keepDims).inverse()).template cast<typename N::Scalar>();
  }
};

struct LogSoftmaxFormula : AlongAxes<1> {
  template <Node N>
  auto operator()(const N& input) const {
    const auto x = widened(input);
    const auto shifted = x - x.maximum(axes, keepDims);
    const LogOfSum<AccumulatorOf<typename N::Scalar>> logOfSum{};
    return (shifted - reduced<true>(logOfSum, shifted.exp(), axes)).template cast<typename N::Scalar>();
  }
};

template <bool IsFirst>
struct PartOfPair {
  template <class R>
  EIGEN_DEVICE_FUNC R operator()(const Pair<R, R>& pair) const {
    return IsFirst ? pair.first : pair.second;
  }
};

struct ShiftAndScale {
  template <class R>
  EIGEN_DEVICE_FUNC R operator()(R value, const Pair<R, R>& by) const {
    return (value - by.first) * by.second;
  }
};

inline namespace WEFT_ABI {

/// Its result is in the type that the layer computes in.
template <std::size_t Count>
struct StandardiseFormula : AlongAxes<Count> {
  template <Node N>
  auto operator()(const N& input) const {
    using R = AccumulatorOf<typename N::Scalar>;
    constexpr bool kIsGuarded = FillsRange<typename N::Scalar>;
    const auto centred = deviations<kIsGuarded>(widened(input), this->axes);
    const auto both =
        reduceNode<true>(Standardisation<R, kIsGuarded>{{}, static_cast<R>(epsilon)}, nodeOf(centred), this->axes);
    if constexpr (kPacketSize<R> == 1) {
      return wrap(MapNode(ShiftAndScale{}, nodeOf(centred), both));
    } else {
      // Packets need each part as an operand of its own.
      return (centred - wrap(MapNode(PartOfPair<true>{}, both)).eval()) *
             wrap(MapNode(PartOfPair<false>{}, both)).eval();
    }
  }

  double epsilon;
};

}  // namespace WEFT_ABI

struct RmsFormula : AlongAxes<1> {
  template <Node N>
  auto operator()(const N& input) const {
    using R = AccumulatorOf<typename N::Scalar>;
    const auto x = widened(input);
    return x * reduced<true>(InverseRms<R, FillsRange<typename N::Scalar>>{{}, static_cast<R>(epsilon)}, x, axes);
  }

  double epsilon;
};

template <class Formula, Node N>
auto layer(const Formula& formula, N node) {
  static_assert(RealFloat<typename N::Scalar>, "weft: this layer needs floating-point numbers");
  return wrap(namedNode(formula, std::move(node)));
}

template <class T>
struct Dropout {
  static constexpr unsigned kNeeds = kNeedsReplayCount;
  static constexpr bool kIsPure = true;

  void bind(const KernelContext& context) { stream.bind(context); }

  EIGEN_DEVICE_FUNC T operator()(const T& value, Index position) const {
    return stream.bits(position) < threshold ? zero<T>() : convert<T>(convert<AccumulatorOf<T>>(value) * scale);
  }
  RandomStream stream;
  std::uint64_t threshold;
  AccumulatorOf<T> scale;
};

}  // namespace detail

template <TensorLike X>
auto softmax(X&& x, Index axis = -1) {
  axis = detail::axisIn<X>(axis);
  return detail::layer(detail::SoftmaxFormula{{"softmax", {axis}}}, WEFT_NODE(x));
}

template <TensorLike X>
auto logSoftmax(X&& x, Index axis = -1) {
  axis = detail::axisIn<X>(axis);
  return detail::layer(detail::LogSoftmaxFormula{{"logSoftmax", {axis}}}, WEFT_NODE(x));
}

/// Divides each line along the axis by the root of its mean square.
template <TensorLike X>
auto rmsNorm(X&& x, Index axis = -1, NormalizationOptions options = {}) {
  return detail::layer(detail::RmsFormula{{"rmsNorm", {detail::axisIn<X>(axis)}}, options.epsilon}, WEFT_NODE(x))
      .template cast<ScalarOf<X>>();
}

/// The same, times a vector along that axis.
template <TensorLike X, TensorLike Scale>
auto rmsNorm(X&& x, Scale&& scale, Index axis = -1, NormalizationOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  const auto in = detail::layer(detail::RmsFormula{{"rmsNorm", {axis}}, options.epsilon}, WEFT_NODE(x));
  return (in * detail::parametersFor("rmsNorm", "scales", in, WEFT_NODE(scale), axis)).template cast<ScalarOf<X>>();
}

/// Multiplies the negative elements by the slope of their channel along the axis.
template <TensorLike X, TensorLike Slopes>
auto prelu(X&& x, Slopes&& slopes, Index axis = -1) {
  const auto in = detail::wrap(WEFT_NODE(x));
  auto stretched =
      detail::nodeOf(detail::parametersFor("prelu", "slopes", in, WEFT_NODE(slopes), detail::axisIn<X>(axis)));
  return detail::wrap(detail::MapNode(detail::Prelu<ScalarOf<X>>{}, detail::nodeOf(in), std::move(stretched)));
}

inline namespace WEFT_PUBLIC_ABI {

/// Gives each line along the axis mean 0 and variance 1.
template <TensorLike X>
auto layerNorm(X&& x, Index axis = -1, NormalizationOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  return detail::layer(detail::StandardiseFormula<1>{{"layerNorm", {axis}}, options.epsilon}, WEFT_NODE(x))
      .template cast<ScalarOf<X>>();
}

/// The same, times a vector and plus a vector along that axis.
template <TensorLike X, TensorLike Scale, TensorLike Offset>
auto layerNorm(X&& x, Scale&& scale, Offset&& offset, Index axis = -1, NormalizationOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  const auto in = detail::layer(detail::StandardiseFormula<1>{{"layerNorm", {axis}}, options.epsilon}, WEFT_NODE(x));
  return (in * detail::parametersFor("layerNorm", "scales", in, WEFT_NODE(scale), axis) +
          detail::parametersFor("layerNorm", "offsets", in, WEFT_NODE(offset), axis))
      .template cast<ScalarOf<X>>();
}

/// For training: normalises each channel along the axis by its own mean and variance over all other axes.
template <TensorLike X, TensorLike Scale, TensorLike Offset>
auto batchNorm(X&& x, Scale&& scale, Offset&& offset, Index axis = -1, NormalizationOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  auto node = WEFT_NODE(x);
  constexpr int kRank = decltype(node)::kRank;
  detail::checkAxis("batchNorm", axis, node.shape().extents);
  const auto others = detail::spliced<1>(detail::iota<kRank>(), axis, detail::Extents<0>{});
  const auto in =
      detail::layer(detail::StandardiseFormula<kRank - 1>{{"batchNorm", others}, options.epsilon}, std::move(node));
  return (in * detail::parametersFor("batchNorm", "scales", in, WEFT_NODE(scale), axis) +
          detail::parametersFor("batchNorm", "offsets", in, WEFT_NODE(offset), axis))
      .template cast<ScalarOf<X>>();
}

/// For inference: by a given mean and variance.
template <TensorLike X, TensorLike Scale, TensorLike Offset, TensorLike Mean, TensorLike Variance>
auto batchNorm(X&& x, Scale&& scale, Offset&& offset, Mean&& mean, Variance&& variance, Index axis = -1,
               NormalizationOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  const auto in = detail::layerInput("batchNorm", WEFT_NODE(x), axis);
  const auto along = [&](const char* role, auto vector) {
    return detail::parametersFor("batchNorm", role, in, std::move(vector), axis);
  };
  const auto factor =
      (along("variances", WEFT_NODE(variance)) + options.epsilon).rsqrt() * along("scales", WEFT_NODE(scale));
  return ((in - along("means", WEFT_NODE(mean))) * factor.eval() + along("offsets", WEFT_NODE(offset)))
      .template cast<ScalarOf<X>>();
}

}  // namespace WEFT_PUBLIC_ABI

/// Zeroes each element with probability `rate`, and divides the others by 1 - rate.
template <TensorLike X>
auto dropout(X&& x, double rate, DropoutOptions options = {}) {
  using T = ScalarOf<X>;
  static_assert(detail::RealFloat<T>, "weft: this layer needs floating-point numbers");
  if (!(rate >= 0 && rate < 1)) detail::fail<Error>("dropout: the rate ", rate, " must be at least 0 and less than 1");
  // A branch of its own keeps the mask independent of data that was drawn with the same seed.
  constexpr std::uint64_t kBranch = 1;
  const detail::Dropout<T> drop{
      options.seed ? detail::RandomStream(*options.seed).branch(kBranch) : detail::RandomStream(),
      static_cast<std::uint64_t>(rate * 0x1p64), static_cast<detail::AccumulatorOf<T>>(1 / (1 - rate))};
  auto node = WEFT_NODE(x);
  detail::PositionNode<decltype(node)> positions(node);
  return detail::wrap(detail::MapNode(drop, std::move(node), std::move(positions)));
}

}  // namespace weft
