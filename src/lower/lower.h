// Lowering turns a node into a tree, whose type holds the arithmetic, and accesses, whose values hold the indexing.
// `RowRank` is the rank of the rows whose reductions are fused into the tree, or kNoRows.
#pragma once

#include "../expr/nodes/eval.h"
#include "../expr/nodes/reduce.h"
#include "../layout/stride_editor.h"
#include "cropping.h"
#include "tree.h"

namespace weft::detail {

inline constexpr int kNoRows = -1;

template <Node N, int RowRank>
constexpr bool isRowReduction() {
  if constexpr (kIsReduce<N>) {
    return N::Reducer::kMergeable && ChildOf<N>::kRank == RowRank && RowRank > 0 &&
           std::is_trivially_copyable_v<typename N::Scalar>;
  } else {
    return false;
  }
}

template <Node N>
using ChildIndices = std::make_index_sequence<N::kChildren>;

template <Node N, int RowRank>
constexpr bool hasRowReduction() {
  if constexpr (RowRank != kNoRows && (N::kKind == NodeKind::Map || N::kKind == NodeKind::View || kIsEval<N>)) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (hasRowReduction<ChildOf<N, I>, RowRank>() || ...);
    }(ChildIndices<N>{});
  } else {
    return isRowReduction<N, RowRank>();
  }
}

/// Whether lowering goes on into the node's children.
template <Node N, int RowRank>
inline constexpr bool kIsInlined =
    N::kKind == NodeKind::Map || N::kKind == NodeKind::View || hasRowReduction<N, RowRank>();

template <Node N, int RowRank>
constexpr int leafCount();

template <Node N, int RowRank, std::size_t... I>
constexpr int leavesOfChildren(std::index_sequence<I...>) {
  return (0 + ... + leafCount<ChildOf<N, I>, RowRank>());
}

/// The number of accesses of a node. A fused reduction has one that numbers its results, then those of its input.
template <Node N, int RowRank>
constexpr int leafCount() {
  if constexpr (kIsInlined<N, RowRank>) {
    return (kIsReduce<N> ? 1 : 0) + leavesOfChildren<N, RowRank>(ChildIndices<N>{});
  } else {
    return N::kKind == NodeKind::Constant ? 0 : 1;
  }
}

template <Node N, int RowRank, std::size_t Child>
inline constexpr int kLeavesBefore = leavesOfChildren<N, RowRank>(std::make_index_sequence<Child>{});

template <int RowRank = kNoRows, int Slot = 1, bool IsUnderView = false, Node N>
WEFT_INLINE auto treeOf(const N& node);

template <int RowRank, int Slot, bool IsUnderView, Node N, std::size_t... I>
WEFT_INLINE auto mapTreeOf(const N& node, std::index_sequence<I...>) {
  return applyTree(bound(node.functor),
                   treeOf<RowRank, Slot + kLeavesBefore<N, RowRank, I>, IsUnderView>(item<I>(node.children))...);
}

template <int RowRank, int Slot, bool IsUnderView, Node N>
WEFT_INLINE auto treeOf(const N& node) {
  if constexpr (N::kKind == NodeKind::Constant) {
    return Constant<typename N::Scalar>{{}, node.value};
  } else if constexpr (N::kKind == NodeKind::Position) {
    return Position<Slot, IsUnderView>{};
  } else if constexpr (!kIsInlined<N, RowRank>) {
    return Load<typename N::Scalar, Slot>{};
  } else if constexpr (N::kKind == NodeKind::Map) {
    return mapTreeOf<RowRank, Slot, IsUnderView>(node, ChildIndices<N>{});
  } else if constexpr (kIsReduce<N>) {
    auto input = treeOf<RowRank, Slot + 1>(node.first());
    return RowReduce<typename N::Reducer, decltype(input), Slot>{{}, node.reducer, input, {}};
  } else {
    return treeOf < RowRank, Slot, IsUnderView || N::kKind == NodeKind::View > (node.first());
  }
}

template <Node N>
void setMemoryAccess(Access& access, const N& node, const ElementType* type) {
  const auto extents = node.shape().extents;
  access.type = type;
  access.address = addressOf(node.data());
  if constexpr (N::kIsDense) {
    setDense(access, extents, N::kLayout);
  } else {
    for (int axis = 0; const Index stride : node.strides()) {
      access.add(axis, extents[axis], stride * type->size);
      ++axis;
    }
  }
}

WEFT_LIBRARY void setPositionAccess(Access& access, const ElementType* type, IndexSpan extents, int layout,
                                    Index axis) {
  access.type = type;
  setDense(access, extents, layout);
  for (Mode& mode : access.modes) mode.stride = axis < 0 ? mode.stride : Index{mode.axis == axis};
}

/// A computed node that can give a box of itself as another node.
template <class N>
concept Croppable = N::kKind == NodeKind::Computed && N::kCanBeCropped && !N::kHasOpaque && !N::kHasState;

/// Whether only maps and views lie between a node and one that is croppable.
template <Node N>
constexpr bool reachesCroppable() {
  if constexpr (N::kKind == NodeKind::Map || N::kKind == NodeKind::View) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (reachesCroppable<ChildOf<N, I>>() || ...);
    }(ChildIndices<N>{});
  } else {
    return Croppable<N>;
  }
}

/// What stands above a node in its kernel.
enum class Above { Maps, Views, CroppingViews };

/// Fills `leaves` with the accesses of a node that is not empty. `Context` has `workspace()`, `elementType<T>()`,
/// `positionType()`, `stored(node)` and `cropped(node, views)` for computed nodes and, with rows, `fuse(reduction,
/// access)`.
template <int RowRank, Above Over, Node N, class Context>
void collectLeaves(const N& node, Access* leaves, Context& context, const ViewChain* views = nullptr);

template <int RowRank, Above Over, std::size_t I, Node N, class Context>
void collectOperand(const N& node, Access* leaves, Context& context, [[maybe_unused]] const ViewChain* views) {
  using Child = ChildOf<N, I>;
  constexpr std::size_t kCount = leafCount<Child, RowRank>();
  if constexpr (kCount > 0) {
    Access* own = leaves + kLeavesBefore<N, RowRank, I>;
    constexpr bool kStretches = Child::kMayStretch || Child::kRank < N::kRank;
    constexpr bool kEndsChain = Over == Above::CroppingViews && (kStretches || !reachesCroppable<Child>());
    collectLeaves<RowRank, kEndsChain ? Above::Views : Over>(item<I>(node.children), own, context,
                                                             kEndsChain ? nullptr : views);
    if constexpr (kStretches) {
      AxisSet stretched = ~AxisSet{0};
      if constexpr (Child::kRank == N::kRank) stretched = item<I>(node.children).shape().stretchy;
      StrideEditor({own, kCount}, context.program()).stretch(stretched, node.shape().extents);
    }
  }
}

template <int RowRank, Above Over, Node N, class Context>
void collectLeaves(const N& node, Access* leaves, Context& context, [[maybe_unused]] const ViewChain* views) {
  constexpr std::size_t kCount = leafCount<N, RowRank>();
  if constexpr (kCount == 0) {
    return;
  } else if constexpr (N::kKind == NodeKind::Memory) {
    setMemoryAccess(*leaves, node, context.template elementType<typename N::Scalar>());
  } else if constexpr (N::kKind == NodeKind::Position) {
    const ElementType* type = &kUnreadType;
    if constexpr (Over != Above::Maps) type = context.positionType();
    setPositionAccess(*leaves, type, node.shape().extents, N::kLayout, node.axis);
  } else if constexpr (Over == Above::CroppingViews && Croppable<N>) {
    *leaves = context.cropped(node, *views);
  } else if constexpr (!kIsInlined<N, RowRank>) {
    *leaves = context.stored(node);
  } else if constexpr (N::kKind == NodeKind::Map) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (collectOperand<RowRank, Over, I>(node, leaves, context, views), ...);
    }(ChildIndices<N>{});
  } else if constexpr (N::kKind == NodeKind::View) {
    const auto apply = [&](StrideEditor& strides) { node.view.apply(strides, node.childExtents()); };
    if constexpr ((Over == Above::CroppingViews || N::View::kCrops) && reachesCroppable<N>()) {
      const ViewChain chain{apply, views};
      collectLeaves<RowRank, Above::CroppingViews>(node.first(), leaves, context, &chain);
    } else {
      collectLeaves<RowRank, Above::Views>(node.first(), leaves, context);
    }
    StrideEditor strides({leaves, kCount}, context.program());
    apply(strides);
  } else if constexpr (kIsReduce<N>) {
    collectLeaves<RowRank, Above::Maps>(node.first(), leaves + 1, context);
    for (std::size_t i = 1; i < kCount; ++i) leaves[i].isPinned = true;
    context.fuse(node, *leaves);
  } else {
    collectLeaves<RowRank, Over == Above::Maps ? Over : Above::Views>(node.first(), leaves, context);
  }
}

}  // namespace weft::detail
