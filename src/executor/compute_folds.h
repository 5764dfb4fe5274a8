// The computed nodes that fold axes: reductions, scans, contractions and convolutions.
#pragma once

#include "../expr/convolve_node.h"
#include "../expr/scan_node.h"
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

template <class Device, class T>
void fill(Evaluator<Device>& evaluator, const Access& target, const T& value) {
  evaluator.backend().template elementwise<false>(Constant<T>{{}, value}, {&target, 1});
}

template <class Device, class Reducer, Node Child, int Count, bool KeepsDims>
void compute(Evaluator<Device>& evaluator, const Access& target,
             const ReduceNode<Reducer, Child, Count, KeepsDims>& node) {
  const auto in = node.first().shape().extents;
  const bool isEmpty = product(in) == 0;
  const auto& input = foldable(evaluator, node.first());
  Lowered lowered(input);
  Access& out = lowered.operands[0] = target;
  Strides({&out, 1}, evaluator.workspace()).renumber(node.keptAxes());
  for (Access& leaf : lowered.leaves()) leaf.type = &kUnreadType;
  if (!isEmpty) collectLeaves<kNoRows, false>(input, lowered.operands.data() + 1, evaluator);

  runGuarded(evaluator.workspace(), lowered.operands, false, [&] {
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
  const auto straighten = [&](Strides& strides) { strides.straighten(static_cast<int>(node.axis)); };
  writeThroughView(evaluator.workspace(), target, straighten, [&](const Access& straight) {
    const auto& input = foldable(evaluator, node.first());
    Lowered lowered(straight, input, evaluator);
    Strides leaves(lowered.leaves(), evaluator.workspace());
    straighten(leaves);
    runGuarded(evaluator.workspace(), lowered.operands, true, [&] {
      Nest nest(lowered.operands, axisBit(node.axis), Child::kLayout);
      evaluator.backend().scan(node.reducer, lowered.tree, nest, node.isExclusive);
    });
  });
}

/// Sums the products of operands 1 and 2 over the axes that operand 0 lacks.
template <class T, class Device>
void sumProducts(Evaluator<Device>& evaluator, std::span<const Access, 3> operands) {
  Nest nest(operands, ~operands[0].axes(), ColMajor);
  evaluator.backend().reduce(SumOfTerms<T>{}, productTree<T>(), nest);
}

/// The operands' axes are numbered alike, and none is empty.
template <class T, class Device>
void contractOperands(Evaluator<Device>& evaluator, std::span<Access, 3> operands) {
  runGuarded(evaluator.workspace(), operands, false, [&] {
    ContractionPlan plan(operands);
    // A product with a vector reuses nothing, so it is a reduction.
    const bool isReduction = std::min(plan.m.size(), plan.n.size()) == 1;
    isReduction ? sumProducts<T>(evaluator, operands) : evaluator.backend().template contract<T>(plan, operands);
  });
}

template <class Device, Node Lhs, Node Rhs, int Count>
void compute(Evaluator<Device>& evaluator, const Access& target, const ContractNode<Lhs, Rhs, Count>& node) {
  using T = typename Lhs::Scalar;
  static_assert(Lhs::kRank + Rhs::kRank - Count <= kMaxRank, "weft: a contraction has at most 64 distinct axes");
  if (product(node.first().shape().extents) == 0) return fill(evaluator, target, zero<T>());
  std::array<Access, 3> operands{target, evaluator.strided(node.first()), evaluator.strided(node.second())};
  Strides({&operands[1], 1}, evaluator.workspace()).renumber(node.lhsJointAxes());
  Strides({&operands[2], 1}, evaluator.workspace()).renumber(node.rhsJointAxes());
  contractOperands<T>(evaluator, operands);
}

template <class Device, Node Input, Node Kernel>
void compute(Evaluator<Device>& evaluator, const Access& target, const ConvolveNode<Input, Kernel>& node) {
  using T = typename Input::Scalar;
  static_assert(Input::kRank + Kernel::kRank <= kMaxRank, "weft: a convolution has at most 64 axes in all");
  std::array<Access, 3> operands{target, evaluator.strided(node.first()), evaluator.strided(node.second())};
  // The kernel's axes follow the result's, and the input moves with both.
  Strides input({&operands[1], 1}, evaluator.workspace());
  for (int i = 0; i < Kernel::kRank; ++i) {
    const int axis = static_cast<int>(node.axes[i]);
    input.slide(axis, 0, target.extent(axis), 1, Input::kRank + i, operands[2].extent(i), 1);
  }
  for (Mode& mode : operands[2].modes) mode.axis += Input::kRank;
  runGuarded(evaluator.workspace(), operands, false, [&] {
    if (!evaluator.backend().template tryConvolve<T>(operands)) sumProducts<T>(evaluator, operands);
  });
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
