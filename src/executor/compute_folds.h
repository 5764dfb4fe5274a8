// The computed nodes that fold axes: reductions and scans.
#pragma once

#include "../expr/nodes/scan.h"
#include "../layout/folds.h"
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
  if constexpr (mayReduceInBlocks<Reducer, Child>()) {
    if (tryReduceProduct(evaluator, target, node)) return;
  }
  const auto in = node.first().shape().extents;
  const auto& input = foldable(evaluator, node.first());
  Lowered lowered(input);
  lowered.operands[0] = target;
  if (product(in) != 0) collectLeaves<kNoRows, Above::Maps>(input, lowered.operands.data() + 1, evaluator);
  planReduction(evaluator.program(), lowered.operands, in, node.axes, node.keptAxes(), Child::kLayout,
                [&](Nest& nest) { evaluator.backend().reduce(node.reducer, lowered.tree, nest); });
}

template <class Device, class Reducer, Node Child>
void compute(Evaluator<Device>& evaluator, const Access& target, const ScanNode<Reducer, Child>& node) {
  const auto& input = foldable(evaluator, node.first());
  Lowered lowered(target, input, evaluator);
  planScan(evaluator.program(), lowered.operands, static_cast<int>(node.axis), Child::kLayout,
           [&](Nest& nest) { evaluator.backend().scan(node.reducer, lowered.tree, nest, node.isExclusive); });
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
