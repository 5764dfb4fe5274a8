// Finds attention in a product whose one factor is a softmax of element-wise work on another product.
#pragma once

#include <optional>

#include "../expr/nodes/opaque.h"
#include "epilogue_fusion.h"

namespace weft::detail {

/// The same value, in the form that a kernel evaluates best for each of many scores. Work on a vector that a view
/// stretches, such as a range, is stored. A user's functor on the scores is not, as it is called once for each.
template <bool IsStretched = false, Node N>
auto forEachScore(const N& node) {
  constexpr bool kIsElementwise = N::kKind == NodeKind::Map || N::kKind == NodeKind::View;
  if constexpr (kIsEval<N> && mentionsProduct<N>()) {
    if constexpr (Opaque<ChildOf<N>>) {
      return forEachScore(node.first());
    } else {
      return node;
    }
  } else if constexpr (IsStretched && N::kRank == 1 && N::kKind == NodeKind::Map && !N::kHasComputed) {
    return EvalNode(node);
  } else if constexpr (kIsElementwise && !ExpandsFormula<N> && N::kRank > 1) {
    return unpack(node.children, [&](const auto&... child) {
      return node.with(forEachScore < N::kKind == NodeKind::View > (child)...);
    });
  } else {
    return node;
  }
}

template <Node N>
const auto& underCasts(const N& node) {
  if constexpr (kIsCastNode<N>) {
    return underCasts(node.first());
  } else {
    return node;
  }
}

/// A node of type T, from under any cast that only widens it.
template <class T, Node N>
const auto& asNarrowAs(const N& node) {
  if constexpr (kIsCastNode<N> && std::is_same_v<typename N::Scalar, AccumulatorOf<T>> &&
                !std::is_same_v<typename N::Scalar, T>) {
    return node.first();
  } else {
    return node;
  }
}

/// Finds the axis of an expression for each axis of a product in it, from the leaf that numbers that product's
/// results. False unless the views between them only permute the axes.
WEFT_LIBRARY bool findPermutation(const Access& numbering, IndexSpan extents, Span<Index> axes) {
  Index stride = 1;
  Index found = 0;
  for (std::size_t axis = 0; axis < extents.size(); stride *= extents[axis++]) {
    if (extents[axis] == 1) continue;
    const auto isIt = [&](const Mode& mode) { return mode.stride == stride && mode.extent == extents[axis]; };
    const Mode* mode = std::find_if(numbering.modes.begin(), numbering.modes.end(), isIt);
    if (mode == numbering.modes.end()) return false;
    axes[axis] = mode->axis;
    ++found;
  }
  return numbering.address == 0 && found == numbering.modes.size() && !splitsAnAxis(numbering);
}

/// Tells the query from the key, and names the axes of rows, keys, features and values. None if this is no attention.
/// `weights` are the axes of the softmax.
WEFT_LIBRARY std::optional<Extents<4>> findAttentionAxes(const Access& out, std::array<Access, 3>& factors,
                                                         AxisSet weights, int keyAxis) {
  auto& [query, key, value] = factors;
  if (contains(query.axes(), keyAxis)) std::swap(query, key);
  const AxisSet features = (query.axes() | key.axes()) & ~weights;
  const AxisSet values = value.axes() & ~weights;
  if (contains(query.axes() | out.axes(), keyAxis) || !contains(key.axes() & value.axes(), keyAxis) ||
      out.axes() != ((weights | values) & ~axisBit(keyAxis)) || std::popcount(features) > 1 ||
      std::popcount(values) > 1 || (features & ~(query.axes() & key.axes())) != 0)
    return {};
  AxisSet used = weights | features | values;
  const auto firstOf = [&](AxisSet axes) {
    const int axis = axes != 0 ? std::countr_zero(axes) : std::countr_one(used);
    used |= axisBit(axis);
    return axis;
  };
  int rows = firstOf(0);
  for (const int axis : axesInLayout(weights & ~key.axes() & ~value.axes(), ColMajor))
    rows = out.extent(axis) > out.extent(rows) ? axis : rows;
  return Extents<4>{rows, keyAxis, firstOf(features), firstOf(values)};
}

}  // namespace weft::detail
