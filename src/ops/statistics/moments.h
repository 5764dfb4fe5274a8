// Statistics over axes, written as reductions. Integers give doubles, and complex numbers real results.
#pragma once

#include "../../expr/nodes/named.h"
#include "../../functor/running_variance.h"
#include "../../functor/statistics.h"
#include "../operands.h"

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
  return wrap(convertNode<AccumulatorOf<FractionalOf<typename N::Scalar>>>(std::move(node)));
}

template <bool KeepsDims, class Reducer, class Expression, std::size_t Count>
auto reduced(const Reducer& reducer, const Expression& x, const std::array<Index, Count>& axes) {
  return wrap(reduceNode<KeepsDims>(reducer, nodeOf(x), axes));
}

/// The input of `Moments`.
template <bool IsGuarded, class Expression, std::size_t Count>
auto deviations(const Expression& x, const std::array<Index, Count>& axes) {
  using R = typename Expression::CoeffReturnType;
  if constexpr (IsGuarded) {
    constexpr R kShare = Moments<R, true>::kShare;
    return x * kShare - reduced<true>(HalfOfMean<R>{}, x, axes);
  } else {
    return x - reduced<true>(Mean<R>{}, x, axes);
  }
}

/// The part of a statistic's formula that gives its shape.
template <bool KeepsDims, std::size_t Count>
struct OverAxes {
  static constexpr bool kIsTotal = true;

  template <std::size_t Rank>
  EIGEN_DEVICE_FUNC auto shape(const std::array<Index, Rank>& in) const {
    return reducedShape<KeepsDims>(name, in, axes);
  }

  const char* name;
  Extents<Count> axes;
};

template <bool KeepsDims, std::size_t Count, bool TakesRoot>
struct VarianceFormula : OverAxes<KeepsDims, Count> {
  template <Node N>
  auto operator()(const N& input) const {
    using R = AccumulatorOf<StatisticOf<N>>;
    constexpr bool kIsGuarded = FillsRange<typename N::Scalar>;
    const auto x = widened(input);
    const auto of = [this](const auto& part) {
      const Variance<R, kIsGuarded, TakesRoot> reducer{{}, ddof};
      return nodeOf(reduced<KeepsDims>(reducer, deviations<kIsGuarded>(part, this->axes), this->axes));
    };
    if constexpr (Complex<typename N::Scalar>) {
      return wrap(MapNode(std::conditional_t<TakesRoot, Hypot<R>, Add<R>>{}, of(x.real()), of(x.imag())));
    } else {
      return wrap(convertNode<StatisticOf<N>>(of(x)));
    }
  }

  Index ddof;
};

template <bool KeepsDims, bool TakesRoot, Node N, std::size_t Count>
auto spreadOf(N node, const std::array<Index, Count>& axes, Index ddof) {
  using Running = RunningVariance<AccumulatorOf<StatisticOf<N>>, TakesRoot>;
  // Two passes would have to store a product. Kept axes are for stretching over its values, which stores it anyway.
  if constexpr (!KeepsDims && !Complex<typename N::Scalar> && mayReduceInBlocks<Running, N>()) {
    return wrap(convertNode<StatisticOf<N>, RoundTotal>(reduceNode<false>(Running{ddof}, std::move(node), axes)));
  } else {
    return wrap(namedNode(VarianceFormula<KeepsDims, Count, TakesRoot>{{Running::kName, axes}, ddof}, std::move(node)));
  }
}

template <bool KeepsDims, Node N, std::size_t Count>
auto varianceOf(N node, const std::array<Index, Count>& axes, const VarianceOptions& options = {}) {
  return spreadOf<KeepsDims, false>(std::move(node), axes, options.ddof);
}

template <bool KeepsDims, Node N, std::size_t Count>
auto stddevOf(N node, const std::array<Index, Count>& axes, const VarianceOptions& options = {}) {
  return spreadOf<KeepsDims, true>(std::move(node), axes, options.ddof);
}

template <bool KeepsDims, Node N, std::size_t Count>
auto normOf(N node, const std::array<Index, Count>& axes) {
  const RootOfSquares<AccumulatorOf<StatisticOf<N>>, FillsRange<typename N::Scalar>> reducer{};
  if constexpr (Complex<typename N::Scalar>) {
    return reduced<KeepsDims>(reducer, wrap(std::move(node)).abs(), axes);
  } else {
    return wrap(convertNode<StatisticOf<N>, RoundTotal>(reduceNode<KeepsDims>(reducer, std::move(node), axes)));
  }
}

/// The terms of the norms of order 0 and 1.
template <class R>
struct CountOrMagnitude {
  static constexpr bool kHasPacketOp = true;
  static constexpr bool kIsExact = true;
  static constexpr bool kIsPure = true;

  EIGEN_DEVICE_FUNC R operator()(R magnitude) const { return counts ? static_cast<R>(magnitude != 0) : magnitude; }
  template <class P>
  P packetOp(const P& magnitudes) const {
    return counts ? eigen::pandnot(eigen::pset1<P>(1), eigen::pcmp_eq(magnitudes, eigen::pzero(magnitudes)))
                  : magnitudes;
  }

  bool counts;
};

template <bool KeepsDims, std::size_t Count>
struct NormFormula : OverAxes<KeepsDims, Count> {
  template <Node N>
  auto operator()(const N& input) const {
    using R = AccumulatorOf<StatisticOf<N>>;
    const auto x = widened(input);
    const R sign = order > 0 ? 1 : -1;
    const auto over = [this](const auto& reducer, const auto& terms) {
      return nodeOf(reduced<KeepsDims>(reducer, terms, this->axes));
    };
    EitherNode unusual(FixedChoice{isFinite(static_cast<R>(order))},
                       over(RootOfPowers<R>{static_cast<R>(order)}, x.abs()),
                       over(ExtremeMagnitude<R>{{}, sign}, x.abs() * sign));
    EitherNode others(FixedChoice{order == 0 || order == 1},
                      over(Sum<R>{}, wrap(MapNode(CountOrMagnitude<R>{order == 0}, nodeOf(x.abs())))),
                      std::move(unusual));
    return wrap(convertNode<StatisticOf<N>>(
        EitherNode(FixedChoice{order == 2}, nodeOf(normOf<KeepsDims>(nodeOf(x), this->axes)), std::move(others))));
  }

  double order;
};

template <bool KeepsDims, Node N, std::size_t Count>
auto normOf(N node, const std::array<Index, Count>& axes, const NormOptions& options) {
  if (isNan(options.order)) fail<Error>("norm: the order is NaN");
  return wrap(namedNode(NormFormula<KeepsDims, Count>{{"norm", axes}, options.order}, std::move(node)));
}

template <bool KeepsDims, std::size_t Count>
struct LogSumExpFormula : OverAxes<KeepsDims, Count> {
  template <Node N>
  auto operator()(const N& input) const {
    using R = AccumulatorOf<StatisticOf<N>>;
    const auto x = widened(input);
    const auto shift = reduced<true>(FiniteMaximum<R>{}, x, this->axes);
    auto kept =
        convertNode<StatisticOf<N>>(nodeOf(reduced<true>(LogOfSum<R>{}, (x - shift).exp(), this->axes) + shift));
    if constexpr (KeepsDims) {
      return wrap(std::move(kept));
    } else {
      return wrap(ViewNode(DropAxes<N::kRank, Count>(this->axes), std::move(kept)));
    }
  }
};

template <bool KeepsDims, Node N, std::size_t Count>
auto logSumExpOf(N node, const std::array<Index, Count>& axes) {
  static_assert(!Complex<typename N::Scalar>, "weft: logSumExp needs real numbers");
  if constexpr (contractionLeaf<N>() >= 0) {
    // Two passes would have to store the product.
    const RunningLogSumExp<AccumulatorOf<StatisticOf<N>>> reducer{};
    return wrap(convertNode<StatisticOf<N>, RoundTotal>(reduceNode<KeepsDims>(reducer, std::move(node), axes)));
  } else {
    return wrap(namedNode(LogSumExpFormula<KeepsDims, Count>{{"logSumExp", axes}}, std::move(node)));
  }
}

template <class T>
struct IsClose {
  static constexpr const char* kName = "allClose";
  static constexpr bool kIsPure = true;

  EIGEN_DEVICE_FUNC bool operator()(const T& a, const T& b) const {
    if (isNan(a) || isNan(b)) return options.equalNan && isNan(a) && isNan(b);
    const double size = Abs<T>{}(b);
    return math::equal(a, b) ||
           (isFinite(size) && Abs<T>{}(math::subtract(a, b)) <= options.absolute + options.relative * size);
  }
  CloseOptions options;
};

}  // namespace detail

// Each takes (x), (x, axes) or (x, axes, keepDims), and then any options. Axes are one number, braced, or an array.
#define WEFT_OVER_AXES(name, Parameter, Axes, ...)                                                                     \
  template <TensorLike X, Parameter>                                                                                   \
  auto name(X&& x, Axes __VA_OPT__(, const __VA_ARGS__& options)) {                                                    \
    return detail::name##Of<false>(WEFT_NODE(x),                                                                       \
                                   detail::toAxes<detail::NodeOf<X>::kRank>(axes) __VA_OPT__(, options));              \
  }                                                                                                                    \
  template <TensorLike X, Parameter, std::same_as<KeepDims> Keep>                                                      \
  auto name(X&& x, Axes, Keep __VA_OPT__(, const __VA_ARGS__& options)) {                                              \
    return detail::name##Of<true>(WEFT_NODE(x), detail::toAxes<detail::NodeOf<X>::kRank>(axes) __VA_OPT__(, options)); \
  }
#define WEFT_STATISTIC(name, ...)                                                                                 \
  template <TensorLike X>                                                                                         \
  auto name(X&& x __VA_OPT__(, const __VA_ARGS__& options)) {                                                     \
    return detail::name##Of<false>(WEFT_NODE(x), detail::iota<detail::NodeOf<X>::kRank>() __VA_OPT__(, options)); \
  }                                                                                                               \
  WEFT_OVER_AXES(name, detail::AxisList Axes, const Axes& axes, __VA_ARGS__)                                      \
  WEFT_OVER_AXES(name, std::size_t N, const detail::BracedIndex(&axes)[N], __VA_ARGS__)

WEFT_STATISTIC(variance, )
WEFT_STATISTIC(variance, VarianceOptions)
WEFT_STATISTIC(stddev, )
WEFT_STATISTIC(stddev, VarianceOptions)
WEFT_STATISTIC(norm, )
WEFT_STATISTIC(norm, NormOptions)
WEFT_STATISTIC(logSumExp, )
#undef WEFT_STATISTIC
#undef WEFT_OVER_AXES

/// A bool of rank 0: whether |a - b| <= absolute + relative |b| everywhere. Equal infinities are close.
template <TensorLike A, TensorLike B>
auto allClose(A&& a, B&& b, const CloseOptions& options = {}) {
  using T =
      std::conditional_t<detail::MixedSigns<ScalarOf<A>, ScalarOf<B>>, double,
                         detail::AccumulatorOf<detail::FractionalOf<detail::CommonScalar<ScalarOf<A>, ScalarOf<B>>>>>;
  return detail::wrap(detail::MapNode(detail::IsClose<T>{options}, detail::convertNode<T>(WEFT_NODE(a)),
                                      detail::convertNode<T>(WEFT_NODE(b))))
      .all();
}

}  // namespace weft
