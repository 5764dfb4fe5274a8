// Tensors as sets of values, by sorting them.
#pragma once

#include "../indexing/gather.h"
#include "../indexing/scatter.h"
#include "../indexing/selection.h"
#include "merging.h"
#include "sorting.h"

namespace weft {

template <class Values, class Indices, class Inverse>
struct Unique {
  Values values;    ///< in rising order, with one NaN at most
  Indices indices;  ///< where each first occurs, counted with the last axis fastest
  Inverse inverse;  ///< for each element, its place in `values`
  Indices counts;
};

namespace detail {

/// A reshape with the last axis fastest on both sides, as in NumPy, whatever the layout.
template <int InRank, int Rank>
struct ReshapeByRows : Reshape<InRank, Rank, RowMajor> {
  using ReshapeByRows::Reshape::Reshape;
  static constexpr bool kKeepsOrder = false;
  static constexpr bool kMayTranspose = true;
};

template <TensorLike X, std::size_t Rank>
auto reshapedByRows(const X& x, const std::array<Index, Rank>& extents) {
  return wrap(ViewNode(ReshapeByRows<X::NumDimensions, Rank>(extents), nodeOf(x)));
}

struct StartsRun {
  static constexpr bool kIsPure = true;
  template <class T>
  EIGEN_DEVICE_FUNC bool operator()(const T& value, const T& before, Index position) const {
    return position == 0 || !(math::equal(value, before) || (isNan(value) && isNan(before)));
  }
};

}  // namespace detail

inline namespace WEFT_PUBLIC_ABI {

template <AnyDevice Device, TensorLike X>
auto unique(const Device& device, const X& x) {
  const auto extents = detail::nodeOf(x).shape().extents;
  const Index size = detail::product(extents);
  const auto flat = weft::evaluate(device, detail::reshapedByRows(x, detail::Extents<1>{size}));
  const auto order = weft::evaluate(device, weft::argsort(flat));
  const auto sorted = weft::evaluate(device, weft::gather(flat, order));
  const auto node = detail::nodeOf(sorted);
  const auto isFirst =
      weft::evaluate(device, detail::wrap(detail::MapNode(detail::StartsRun{}, node, detail::nodeOf(sorted.roll({-1})),
                                                          detail::PositionNode(node))));
  const auto starts = weft::evaluate(device, weft::where(device, isFirst).chip(0, 1));
  const auto places = weft::evaluate(device, weft::scatter(order, order, isFirst.cumsum(0) - 1));
  auto values = weft::evaluate(device, weft::gather(sorted, starts));
  auto indices = weft::evaluate(device, weft::gather(order, starts));
  auto inverse = weft::evaluate(device, detail::reshapedByRows(places, extents));
  const auto next = starts.roll({1});
  return Unique<decltype(values), decltype(indices), decltype(inverse)>{
      std::move(values), std::move(indices), std::move(inverse),
      weft::evaluate(device, (next > starts).select(next, size) - starts)};
}

template <TensorLike X>
auto unique(const X& x) {
  return weft::unique(detail::homeOf(x), x);
}

}  // namespace WEFT_PUBLIC_ABI

/// Whether each element equals one of the set's, which may have any shape. NaN equals nothing.
template <TensorLike X, TensorLike Set>
auto isIn(X&& x, Set&& set) {
  using T = detail::CommonScalarOf<detail::NodeOf<X>, detail::NodeOf<Set>>;
  const auto members = detail::wrap(detail::convertNode<T>(WEFT_NODE(set)));
  const auto sorted = weft::sort(members.reshape({members.size()}));
  const auto values = detail::wrap(detail::convertNode<T>(WEFT_NODE(x)));
  return weft::searchSorted(sorted, values) != weft::searchSorted(sorted, values, {.right = true}) && !(values.isnan)();
}

}  // namespace weft
