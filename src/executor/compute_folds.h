// The computed nodes that fold axes: reductions and scans.
#pragma once

#include "../expr/nodes/scan.h"
#include "evaluator.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// The input of a reduction or a scan. One with very many leaves is stored first.
template <class Device, Node N>
decltype(auto) foldable(Evaluator<Device>& evaluator, const N& node) {
  if constexpr (leafCount<N, kNoRows>() < kMostStagedOperands) {
    return (node);
  } else {
    const auto extents = node.shape().extents;
    return denseNode<N::kLayout>(
        pointerAt<const typename N::Scalar>(product(extents) == 0 ? 0 : evaluator.stored(node).address), extents);
  }
}

template <Backend B, class T>
void fill(B& backend, const Access& target, const T& value) {
  backend.template elementwise<false>(Constant<T>{{}, value}, {&target, 1});
}

template <class Device, class Reducer, Node Child, int Count, bool KeepsDims>
void compute(Evaluator<Device>& evaluator, const Access& target,
             const ReduceNode<Reducer, Child, Count, KeepsDims>& node) {
  const auto in = node.first().shape().extents;
  const bool isEmpty = product(in) == 0;
  const auto& input = foldable(evaluator, node.first());
  Lowered lowered(input);
  Access& out = lowered.operands[0] = target;
  StrideEditor({&out, 1}, evaluator.program()).renumber(node.keptAxes());
  for (Access& leaf : lowered.leaves()) leaf.type = &kUnreadType;
  if (!isEmpty) collectLeaves<kNoRows, false>(input, lowered.operands.data() + 1, evaluator);

  planGuarded(evaluator.program(), lowered.operands, false, [&] {
    // The result repeats along the folded axes, so that they have loops even if no input is in memory.
    for (const Index axis : node.axes) {
      if (!isEmpty || axis == node.axes[0]) out.add(static_cast<int>(axis), isEmpty ? 0 : in[axis], 0);
    }
    Nest nest(lowered.operands, axisSetOf(node.axes), Child::kLayout);
    evaluator.backend().reduce(node.reducer, lowered.tree, nest);
  });
}

template <class Device, class Reducer, Node Child>
void compute(Evaluator<Device>& evaluator, const Access& target, const ScanNode<Reducer, Child>& node) {
  const auto straighten = [&](StrideEditor& strides) { strides.straighten(static_cast<int>(node.axis)); };
  writeThroughView(evaluator.program(), target, straighten, [&](const Access& straight) {
    const auto& input = foldable(evaluator, node.first());
    Lowered lowered(straight, input, evaluator);
    StrideEditor leaves(lowered.leaves(), evaluator.program());
    straighten(leaves);
    planGuarded(evaluator.program(), lowered.operands, true, [&] {
      Nest nest(lowered.operands, axisBit(node.axis), Child::kLayout);
      evaluator.backend().scan(node.reducer, lowered.tree, nest, node.isExclusive);
    });
  });
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
