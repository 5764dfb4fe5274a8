// Writable views that drop an axis, add one, or cut one into parts.
#pragma once

#include <vector>

#include "../operands.h"

namespace weft {
namespace detail {

template <int InRank, int Count>
struct Squeeze : DropAxes<InRank, Count> {
  static_assert(Count <= InRank, "weft: more axes are given than the tensor has");
  using DropAxes<InRank, Count>::DropAxes;

  EIGEN_DEVICE_FUNC Extents<InRank - Count> extents(const Extents<InRank>& in) const {
    checkAxes("squeeze", this->axes, in);
    for (const Index axis : this->axes) {
      if (in[axis] != 1) fail("squeeze: axis ", axis, " of ", in, " does not have extent 1");
    }
    return DropAxes<InRank, Count>::extents(in);
  }
};

/// `startOf(i, extent)` is where part i begins.
template <Node N, class StartOf>
auto partsOf(const N& node, Index axis, Index count, const StartOf& startOf) {
  Box<N::kRank> box{{}, node.shape().extents};
  checkAxis("split", axis, box.extents);
  const Index extent = box.extents[axis];
  std::vector<decltype(wrap(sliceNode(node, box)))> parts;
  for (Index i = 0; i < count; ++i) {
    const Index end = i + 1 == count ? extent : startOf(i + 1, extent);
    if (end < box.start[axis] || end > extent)
      fail("split: the places must rise from 0 to the extent of axis ", axis, " of ", node.shape().extents,
           ", but one is ", end);
    box.extents[axis] = end - box.start[axis];
    parts.push_back(wrap(sliceNode(node, box)));
    box.start[axis] = end;
  }
  return parts;
}

}  // namespace detail

/// Drops some axes of extent 1.
template <TensorLike X, detail::AxisList Axes>
auto squeeze(X&& x, const Axes& axes) {
  constexpr int kRank = detail::NodeOf<X>::kRank;
  const auto dropped = detail::toAxes<kRank>(axes);
  return detail::wrap(detail::ViewNode(detail::Squeeze<kRank, dropped.size()>(dropped), WEFT_NODE(x)));
}

template <TensorLike X, std::size_t N>
auto squeeze(X&& x, const detail::BracedIndex (&axes)[N]) {
  return weft::squeeze(std::forward<X>(x), detail::toIndices(axes));
}

/// Adds an axis of extent 1, which has this number in the result.
template <TensorLike X>
auto expandDims(X&& x, Index axis) {
  return detail::wrap(detail::ViewNode(detail::NewAxis<detail::NodeOf<X>::kRank>("expandDims", axis), WEFT_NODE(x)));
}

/// A std::vector of so many equal parts.
template <TensorLike X>
auto split(X&& x, std::integral auto count, Index axis = 0) {
  const auto node = WEFT_NODE(x);
  const auto in = node.shape().extents;
  axis = detail::axisIn<X>(axis);
  detail::checkAxis("split", axis, in);
  if (count < 1 || in[axis] % static_cast<Index>(count) != 0)
    detail::fail("split: axis ", axis, " of ", in, " does not make ", count, " equal parts");
  return detail::partsOf(node, axis, count,
                         [count](Index i, Index extent) { return extent / static_cast<Index>(count) * i; });
}

/// A std::vector of the parts between these places.
template <TensorLike X>
auto split(X&& x, const std::vector<Index>& places, Index axis = 0) {
  return detail::partsOf(WEFT_NODE(x), detail::axisIn<X>(axis), std::ssize(places) + 1,
                         [&](Index i, Index) { return places[i - 1]; });
}

/// A std::vector of the chips along an axis.
template <TensorLike X>
auto unstack(X&& x, Index axis = 0) {
  const auto whole = detail::wrap(WEFT_NODE(x));
  detail::checkAxis("unstack", detail::axisIn<X>(axis), detail::nodeOf(whole).shape().extents);
  std::vector<decltype(whole.chip(0, axis))> chips;
  for (Index i = 0; i < whole.dimension(axis); ++i) chips.push_back(whole.chip(i, axis));
  return chips;
}

}  // namespace weft
