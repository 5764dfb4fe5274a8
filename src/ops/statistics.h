// Statistics over axes, written as reductions. Integers give doubles, and complex numbers real results.
#pragma once

#include "operands.h"

namespace weft {

struct VarianceOptions {
  detail::ByName byName = detail::ByName();
  Index ddof = 0;  ///< the sum of squares is divided by the count less this
};

struct NormOptions {
  detail::ByName byName = detail::ByName();
  double order = 2;  ///< any real number, or plus or minus infinity; 0 counts the elements that are not zero
};

struct CloseOptions {
  double relative = 1e-5;
  double absolute = 1e-8;
  bool equalNan = false;
};

namespace detail {

template <Node N>
using StatisticOf = RealOf<FractionalOf<typename N::Scalar>>;

/// In the type that statistics are computed in.
template <Node N>
auto widened(N node) {
  return wrap(castNode<AccumulatorOf<FractionalOf<typename N::Scalar>>>(std::move(node)));
}

template <class Expression>
auto squaredMagnitude(const Expression& x) {
  if constexpr (Complex<typename Expression::CoeffReturnType>) {
    return x.real().square() + x.imag().square();
  } else {
    return x.square();
  }
}

template <class T>
struct CorrectedMean : Sum<T> {
  static constexpr const char* kName = "variance";
  EIGEN_DEVICE_FUNC T finish(const T& total, Index count) const {
    return total / static_cast<T>(count > ddof ? count - ddof : 0);
  }
  Index ddof;
};

/// Deviations from the mean are squared, which loses nothing to a large mean.
template <bool KeepsDims, Node N, std::size_t Count>
auto wideVariance(const char* name, N node, const std::array<Index, Count>& axes, Index ddof) {
  checkAxes(name, axes, node.shape().extents);
  const auto x = widened(std::move(node));
  auto squares = nodeOf(squaredMagnitude(x - x.mean(axes, keepDims)));
  return wrap(
      reduceNode<KeepsDims>(CorrectedMean<typename decltype(squares)::Scalar>{{}, ddof}, std::move(squares), axes));
}

template <bool KeepsDims, Node N, std::size_t Count>
auto varianceOf(N node, const std::array<Index, Count>& axes, const VarianceOptions& options = {}) {
  return wideVariance<KeepsDims>("variance", std::move(node), axes, options.ddof).template cast<StatisticOf<N>>();
}

template <bool KeepsDims, Node N, std::size_t Count>
auto stddevOf(N node, const std::array<Index, Count>& axes, const VarianceOptions& options = {}) {
  return wideVariance<KeepsDims>("stddev", std::move(node), axes, options.ddof).sqrt().template cast<StatisticOf<N>>();
}

/// A power of a magnitude, with the common ones kept quick and exact.
template <class T>
struct PowerOfMagnitude {
  static constexpr bool kHasPacketOp = true;

  EIGEN_DEVICE_FUNC T operator()(T x) const {
    if (order == 2) return x * x;
    return order == 1 ? x : order == 0 ? static_cast<T>(x != 0) : std::pow(x, order);
  }

  template <class P>
  P packetOp(const P& x) const {
    if (order == 2) return eigen::pmul(x, x);
    if (order == 1) return x;
    T lanes[sizeof(P) / sizeof(T)];
    eigen::pstoreu(lanes, x);
    for (T& lane : lanes) lane = (*this)(lane);
    return eigen::ploadu<P>(lanes);
  }

  T order;
};

template <class T>
struct RootOfSum : Sum<T> {
  static constexpr const char* kName = "norm";
  EIGEN_DEVICE_FUNC T finish(const T& total, Index) const {
    return order == 2 ? std::sqrt(total) : order == 1 || order == 0 ? total : std::pow(total, 1 / order);
  }
  T order;
};

/// The largest of magnitudes, or the negative of the largest of their negatives.
template <class T>
struct ExtremeMagnitude : Extreme<T, true, PropagateNaN> {
  static constexpr const char* kName = "norm";
  EIGEN_DEVICE_FUNC T finish(const T& best, Index count) const { return count == 0 && sign > 0 ? 0 : best * sign; }
  T sign;
};

template <bool KeepsDims, Node N, std::size_t Count>
auto normOf(N node, const std::array<Index, Count>& axes, const NormOptions& options = {}) {
  using T = AccumulatorOf<StatisticOf<N>>;
  if (std::isnan(options.order)) fail<Error>("norm: the order is NaN");
  const auto order = static_cast<T>(options.order);
  const T sign = order > 0 ? 1 : -1;
  const auto magnitudes = widened(std::move(node)).abs();
  EitherNode either(
      std::isfinite(order),
      reduceNode<KeepsDims>(RootOfSum<T>{{}, order}, nodeOf(magnitudes.unaryExpr(PowerOfMagnitude<T>{order})), axes),
      reduceNode<KeepsDims>(ExtremeMagnitude<T>{{}, sign}, nodeOf(magnitudes * sign), axes));
  return wrap(castNode<StatisticOf<N>>(std::move(either)));
}

/// A shift that is safe to subtract: the maximum, or zero if that is not finite.
template <class T>
struct FiniteMaximum : Extreme<T, true, PropagateNaN> {
  static constexpr const char* kName = "logSumExp";
  EIGEN_DEVICE_FUNC T finish(const T& best, Index) const { return std::isfinite(best) ? best : 0; }
};

template <bool KeepsDims, Node N, std::size_t Count>
auto logSumExpOf(N node, const std::array<Index, Count>& axes) {
  static_assert(!Complex<typename N::Scalar>, "weft: logSumExp needs real numbers");
  const auto x = widened(std::move(node));
  const auto shift = wrap(reduceNode<true>(FiniteMaximum<AccumulatorOf<StatisticOf<N>>>{}, nodeOf(x), axes));
  auto kept = castNode<StatisticOf<N>>(nodeOf((x - shift).exp().sum(axes, keepDims).log() + shift));
  if constexpr (KeepsDims) {
    return wrap(std::move(kept));
  } else {
    return wrap(ViewNode(DropAxes<N::kRank, Count>(axes), std::move(kept)));
  }
}

template <class T>
struct IsClose {
  static constexpr const char* kName = "allClose";

  EIGEN_DEVICE_FUNC bool operator()(const T& a, const T& b) const {
    if (isNan(a) || isNan(b)) return options.equalNan && isNan(a) && isNan(b);
    const double size = Abs<T>{}(b);
    return math::equal(a, b) ||
           (std::isfinite(size) && Abs<T>{}(math::subtract(a, b)) <= options.absolute + options.relative * size);
  }
  CloseOptions options;
};

}  // namespace detail

// Each takes (x), (x, axes) or (x, axes, keepDims), and then any options. Axes are braced or an array.
#define WEFT_OVER_AXES(name, Parameter, Axes, ...)                                               \
  template <detail::TensorLike X, Parameter>                                                     \
  auto name(X&& x, Axes __VA_OPT__(, const __VA_ARGS__& options = {})) {                         \
    return detail::name##Of<false>(WEFT_NODE(x), detail::toIndices(axes) __VA_OPT__(, options)); \
  }                                                                                              \
  template <detail::TensorLike X, Parameter, std::same_as<KeepDims> Keep>                        \
  auto name(X&& x, Axes, Keep __VA_OPT__(, const __VA_ARGS__& options = {})) {                   \
    return detail::name##Of<true>(WEFT_NODE(x), detail::toIndices(axes) __VA_OPT__(, options));  \
  }
#define WEFT_STATISTIC(name, ...)                                                                                 \
  template <detail::TensorLike X>                                                                                 \
  auto name(X&& x __VA_OPT__(, const __VA_ARGS__& options = {})) {                                                \
    return detail::name##Of<false>(WEFT_NODE(x), detail::iota<detail::NodeOf<X>::kRank>() __VA_OPT__(, options)); \
  }                                                                                                               \
  WEFT_OVER_AXES(name, detail::IndexArray Axes, const Axes& axes, __VA_ARGS__)                                    \
  WEFT_OVER_AXES(name, std::size_t N, const detail::BracedIndex(&axes)[N], __VA_ARGS__)

WEFT_STATISTIC(variance, VarianceOptions)
WEFT_STATISTIC(stddev, VarianceOptions)
WEFT_STATISTIC(norm, NormOptions)
WEFT_STATISTIC(logSumExp, )
#undef WEFT_STATISTIC
#undef WEFT_OVER_AXES

/// A bool of rank 0: whether |a - b| <= absolute + relative |b| everywhere. Equal infinities are close.
template <detail::TensorLike A, detail::TensorLike B>
auto allClose(A&& a, B&& b, const CloseOptions& options = {}) {
  using T = detail::AccumulatorOf<detail::FractionalOf<detail::CommonScalarOf<detail::NodeOf<A>, detail::NodeOf<B>>>>;
  return detail::wrap(detail::MapNode(detail::IsClose<T>{options}, detail::castNode<T>(WEFT_NODE(a)),
                                      detail::castNode<T>(WEFT_NODE(b))))
      .all();
}

}  // namespace weft
