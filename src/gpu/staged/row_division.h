// Division by a value that is the same for a whole row. The GPU's own has a branch, and finds the reciprocal anew for
// each element.
#pragma once

#include <cmath>
#include <limits>

#include "../../lower/tree.h"

namespace weft::detail::gpu {
namespace {

/// A divisor and a dividend are both multiplied by `scale`, which keeps the reciprocal and the remainder in range.
template <class W>
struct PreparedDivisor {
  W scale;
  W value;
  W reciprocal;
};

template <RealFloat T>
struct PrepareDivisor {
  using W = AccumulatorOf<T>;

  EIGEN_DEVICE_FUNC PreparedDivisor<W> operator()(const T& divisor) const {
    constexpr W kSmallestNormal = std::numeric_limits<W>::min();
    const W size = std::abs(convert<W>(divisor));
    const W scale = size < kSmallestNormal * W(0x1p66) ? W(0x1p60) : size > 1 / kSmallestNormal ? W(0.25) : W(1);
    const W value = convert<W>(divisor) * scale;
    return {scale, value, 1 / value};
  }
};

/// A product with the reciprocal, corrected by its remainder. It is within one unit in the last place.
template <RealFloat T>
struct DivideByPrepared {
  using W = AccumulatorOf<T>;

  EIGEN_DEVICE_FUNC T operator()(const T& dividend, const PreparedDivisor<W>& divisor) const {
    const W scaled = convert<W>(dividend) * divisor.scale;
    const W guess = scaled * divisor.reciprocal;
    const W better = std::fma(std::fma(-guess, divisor.value, scaled), divisor.reciprocal, guess);
    // The correction would turn an infinity into NaN, and lose the sign of a zero.
    return convert<T>(std::abs(better) > 0 ? better : guess);
  }
};

template <class Tree>
constexpr bool dividesByRowResult() {
  if constexpr (RealFloat<typename Tree::Scalar> &&
                std::is_same_v<typename Tree::Functor, Divide<typename Tree::Scalar>>) {
    return Tree::kVaries && !ArgumentOf<Tree, 1>::kVaries && ArgumentOf<Tree, 1>::kWidestTotal != 0;
  } else {
    return false;
  }
}

/// Splits such divisions into a part that `hoisted` takes out of the row, and the rest.
template <class Tree>
auto withRowDivisions(const Tree& tree) {
  if constexpr (Tree::kTreeKind == TreeKind::RowReduce) {
    return tree.withInput(withRowDivisions(tree.input));
  } else if constexpr (Tree::kTreeKind != TreeKind::Apply || Tree::kWidestTotal == 0) {
    return tree;
  } else if constexpr (kIsSelect<typename Tree::Functor>) {
    return tree;
  } else if constexpr (dividesByRowResult<Tree>()) {
    using T = typename Tree::Scalar;
    return applyTree(DivideByPrepared<T>{}, withRowDivisions(item<0>(tree.args)),
                     applyTree(PrepareDivisor<T>{}, withRowDivisions(item<1>(tree.args))));
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return applyTree(tree.functor, withRowDivisions(item<I>(tree.args))...);
    }(typename Tree::Indices{});
  }
}

}  // namespace
}  // namespace weft::detail::gpu
