// Parts of matrices, and the cross product.
#pragma once

#include "../operands.h"

namespace weft {

struct DiagonalOptions {
  Index offset = 0;  ///< towards higher coordinates of the second axis
};

namespace detail {

/// The square that a diagonal crosses.
template <int Rank>
struct DiagonalRanges {
  EIGEN_DEVICE_FUNC AxisRange along(int axis, const Extents<Rank>& in) const {
    checkAxes("diagonal", axes, in);
    if (axis != axes[0] && axis != axes[1]) return {0, in[axis], 1};
    const Index row = offset < -in[axes[0]] ? in[axes[0]] : std::max(-offset, Index{0});
    const Index column = std::min(std::max(offset, Index{0}), in[axes[1]]);
    return {axis == axes[0] ? row : column, std::min(in[axes[0]] - row, in[axes[1]] - column), 1};
  }
  Extents<2> axes;
  Index offset;
};

template <class T>
struct KeepBand {
  EIGEN_DEVICE_FUNC T operator()(const T& value, Index row, Index column) const {
    return column - row >= lowest && column - row <= highest ? value : zero<T>();
  }
  Index lowest;
  Index highest;
};

inline constexpr Index kNoBound = std::numeric_limits<Index>::max();

template <Node N>
auto bandOf(N node, Index lowest, Index highest) {
  static_assert(N::kRank >= 2, "weft: a band lies in the last two axes, so the rank is at least 2");
  PositionNode<N> row(node, N::kRank - 2);
  PositionNode<N> column(node, N::kRank - 1);
  return wrap(
      MapNode(KeepBand<typename N::Scalar>{lowest, highest}, std::move(node), std::move(row), std::move(column)));
}

template <class T>
struct CrossComponent {
  EIGEN_DEVICE_FUNC T operator()(Index i, Index j, Index k) const {
    const Index next = grid.at(i, j == 2 ? 0 : j + 1, k);
    const Index last = grid.at(i, j == 0 ? 2 : j - 1, k);
    const auto term = [this](Index p, Index q) {
      return math::multiply(convert<AccumulatorOf<T>>(a[p]), convert<AccumulatorOf<T>>(b[q]));
    };
    return convert<T>(math::subtract(term(next, last), term(last, next)));
  }
  void listAddresses(AddressList& list) { list.add(a, b); }
  const T* a;
  const T* b;
  Grid grid;
};

struct Cross {
  static constexpr const char* kName = "cross";

  template <std::size_t Rank, std::size_t OtherRank>
  auto extents(const std::array<Index, Rank>& a, const std::array<Index, OtherRank>& b) const {
    static_assert(Rank == OtherRank, "weft: the operands of cross must have the same rank");
    checkAxis(kName, axis, a);
    if (!equal(a, b) || a[axis] != 3)
      fail(kName, ": operands ", a, " and ", b, " must be equal in shape, with extent 3 along axis ", axis);
    return a;
  }

  template <Node A, Node B>
  void run(auto& context, auto& result, const A& a, const B& b) const {
    const Grid grid = gridAround(result.extents(), A::kLayout, axis);
    const CrossComponent<typename A::Scalar> body{context.read(a, A::kLayout), context.read(b, A::kLayout), grid};
    context.generate(kName, result.open(A::kLayout), grid, body);
  }

  Index axis;
};

}  // namespace detail

/// A writable view in which a diagonal of two axes replaces them, as the last axis.
template <TensorLike X>
auto diagonal(X&& x, Index rowAxis = 0, Index columnAxis = 1, DiagonalOptions options = {}) {
  constexpr int kRank = detail::NodeOf<X>::kRank;
  const detail::Extents<2> axes{detail::axisIn<X>(rowAxis), detail::axisIn<X>(columnAxis)};
  const detail::RangeView<kRank, detail::DiagonalRanges<kRank>> square({axes, options.offset});
  return detail::wrap(detail::ViewNode(detail::Diagonal<kRank, 2>(axes), detail::ViewNode(square, WEFT_NODE(x))));
}

/// Keeps so many diagonals of the last two axes below and above the main one, or all if negative. The rest is zero.
template <TensorLike X>
auto bandPart(X&& x, Index below, Index above) {
  return detail::bandOf(WEFT_NODE(x), below < 0 ? -detail::kNoBound : -below, above < 0 ? detail::kNoBound : above);
}

/// Keeps the diagonal at `offset`, and those above it.
template <TensorLike X>
auto triu(X&& x, Index offset = 0) {
  return detail::bandOf(WEFT_NODE(x), offset, detail::kNoBound);
}

/// Keeps the diagonal at `offset`, and those below it.
template <TensorLike X>
auto tril(X&& x, Index offset = 0) {
  return detail::bandOf(WEFT_NODE(x), -detail::kNoBound, offset);
}

/// The cross products of the 3-vectors along an axis, by default the last.
template <TensorLike A, TensorLike B>
auto cross(A&& a, B&& b, Index axis = -1) {
  axis = detail::axisIn<A>(axis);
  using T = detail::CommonScalarOf<detail::NodeOf<A>, detail::NodeOf<B>>;
  return detail::wrap(detail::operationNode<T>(detail::Cross{axis}, detail::castNode<T>(WEFT_NODE(a)),
                                               detail::castNode<T>(WEFT_NODE(b))));
}

}  // namespace weft
