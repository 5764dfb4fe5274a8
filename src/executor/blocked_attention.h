// Attention on any device and in any type: two products and a softmax, for a block of rows at a time.
#pragma once

#include "../contraction/attention.h"
#include "../functor/statistics.h"
#include "blocks.h"
#include "compute_contractions.h"
#include "operation_context.h"

namespace weft::detail {

/// Sets the scores of later keys to -inf. The first key that any row may lose is `firstKey`.
template <class W>
struct HideLaterKeys {
  EIGEN_DEVICE_FUNC void operator()(Index i, Index row, Index batch) const {
    if (firstKey + i > row + shift) scores[grid.at(firstKey + i, row, batch)] = worstValue<W, true>();
  }
  void listAddresses(AddressList& list) { list.add(scores); }

  W* scores;
  Grid grid;
  Index shift;
  Index firstKey;
};

/// A scale over a softmax's sum, which is 0 only where all of a row is masked.
template <class W>
struct InverseOfSum : Sum<W> {
  EIGEN_DEVICE_FUNC W finish(const W& total, Index) const { return total == 0 ? ofMaskedRow : scale / total; }
  W ofMaskedRow;
  W scale;
};

/// Room for a block's scores: the keys are fastest, and then come the rows.
WEFT_LIBRARY Access declareScores(Temporaries& temporaries, const ElementType* type, const AttentionProblem& block) {
  Access scores;
  scores.type = type;
  scores.add(AttentionProblem::kKey, block.keys(), type->size);
  for (const int axis : axesInLayout(block.out().axes() & ~axisBit(AttentionProblem::kValue), ColMajor))
    scores.add(axis, block.out().extent(axis), scores.distinctBytes());
  scores.address = temporaries.declare(type, scores.distinct());
  return scores;
}

/// A block has whole rows of scores, and enough of them to be worth reading the keys for.
WEFT_LIBRARY BlockGrid attentionBlocks(const AttentionProblem& problem, Index mostScores) {
  constexpr Index kFewestRows = 64;
  constexpr AxisSet kRows = axisBit(AttentionProblem::kRow);
  BlockGrid grid(problem.all, kRows | AttentionProblem::kBatch);
  while (grid.blockSize() > std::max(mostScores / problem.keys(), Index{1})) {
    if (grid.blockSize(AttentionProblem::kBatch) == 1 && grid.blockSize() <= kFewestRows) break;
    grid.halve(grid.blockSize(AttentionProblem::kBatch) > 1 ? AttentionProblem::kBatch : kRows);
  }
  return grid;
}

WEFT_LIBRARY AttentionProblem attentionBlock(AttentionProblem problem, const BlockGrid& grid, Index block) {
  grid.cropTo(block, problem.all);
  if (!problem.causalShift) return problem;
  *problem.causalShift += grid.startOf(block, AttentionProblem::kRow);
  const Index seen = std::clamp<Index>(problem.rows() + *problem.causalShift, 1, problem.keys());
  for (Access& access : problem.all) crop(access, AttentionProblem::kKey, 0, seen);
  return problem;
}

inline namespace WEFT_ABI {

/// Turns the dense scores of one block into its results.
template <class F, class Device>
void weighValues(Evaluator<Device>& evaluator, const AttentionProblem& block, const Access& scores) {
  using W = AccumulatorOf<F>;
  const Grid grid{block.keys(), block.rows(), block.batches()};
  if (block.causalShift) {
    const Index first = std::clamp<Index>(*block.causalShift + 1, 0, grid.inner);
    onAnyDevice::forEach(evaluator.backend(), "causal mask", {grid.inner - first, grid.length, grid.outer},
                         HideLaterKeys<W>{pointerAt<W>(scores.address), grid, *block.causalShift, first}, 1);
  }

  Access weights = scores;
  if constexpr (!std::is_same_v<F, W>) {
    weights.type = evaluator.template elementType<F>();
    weights.address = evaluator.program().temporaries().declare(weights.type, grid.size());
    for (Mode& mode : weights.modes) mode.stride = mode.stride / Index{sizeof(W)} * Index{sizeof(F)};
  }
  const Extents<2> extents{grid.inner, grid.length * grid.outer};
  const auto x = denseNode<ColMajor>(pointerAt<const W>(scores.address), extents);
  const auto powers = mapNode<Exp>(MapNode(Subtract<W>{}, x, reduceNode<true>(FiniteMaximum<W>{}, x, Extents<1>{0})));
  // Equal weights of more keys than this would be subnormal halves, so they are stored as multiples.
  constexpr Index kMostKeys = Index{1} << 14;
  const W scale = std::is_same_v<F, half> && block.keys() > kMostKeys ? 2 * kMostKeys : 1;
  const InverseOfSum<W> inverse{{}, block.zeroesMaskedRows ? 0 : std::numeric_limits<W>::quiet_NaN(), scale};
  const auto softmax = convertNode<F>(MapNode(Multiply<W>{}, powers, reduceNode<true>(inverse, powers, Extents<1>{0})));
  // Nodes are compared with those stored before them, so this one must last.
  evaluator.plan(denseNode<ColMajor>(pointerAt<F>(weights.address), extents),
                 evaluator.program().arena().template make<std::remove_const_t<decltype(softmax)>>(softmax));

  if constexpr (std::is_same_v<F, half>) {
    if (scale != 1) {
      std::array wide{widenedFactor<W, F>(evaluator, weights), widenedFactor<W, F>(evaluator, block.value())};
      std::array operands = storingSums(block.out());
      const auto unscaled = applyTree(Cast<F>{}, applyTree(Multiply<W>{}, Load<W, 1>{}, Constant<W>{{}, 1 / scale}));
      return storeApart<W, 1, false>(evaluator, unscaled, operands, layoutOf(block.out()),
                                     [&](const Access& sums) { multiply<W>(evaluator.backend(), sums, wide); });
    }
  }
  std::array factors{Factor(weights), Factor(block.value())};
  multiply<F>(evaluator.backend(), block.out(), factors);
}

/// The factors have type F. Their sums, as `Sum`, are operand `Slot` of the tree that gives the scores.
template <class F, class Sum, int Slot, class Device, class Tree>
void attendToBlock(Evaluator<Device>& evaluator, const Tree& tree, const AttentionProblem& block) {
  using W = AccumulatorOf<F>;
  Temporaries& temporaries = evaluator.program().temporaries();
  SmallVector<Access, 6> operands(block.scoring());
  operands[0] = declareScores(temporaries, evaluator.template elementType<W>(), block);
  operands[Slot] =
      std::is_same_v<Sum, W> ? operands[0] : declareScores(temporaries, evaluator.template elementType<Sum>(), block);
  std::array factors{widenedFactor<Sum, F>(evaluator, block.query()), widenedFactor<Sum, F>(evaluator, block.key())};
  multiply<Sum>(evaluator.backend(), operands[Slot], factors);
  if constexpr (std::is_same_v<typename Tree::Scalar, W>) {
    evaluator.backend().template elementwise<false>(tree, operands);
  } else {
    evaluator.backend().template elementwise<false>(applyTree(Cast<W>{}, tree), operands);
  }
  weighValues<F>(evaluator, block, operands[0]);
}

template <class F, class Sum, int Slot, class Device, class Tree>
void attendInBlocks(Evaluator<Device>& evaluator, const Tree& tree, const AttentionProblem& problem) {
  const BlockGrid grid =
      attentionBlocks(problem, Evaluator<Device>::Backend::kBlockBytes / Index{sizeof(AccumulatorOf<F>)});
  forEachBlock(evaluator, grid.count(), problem, [tree, grid](auto& inner, const AttentionProblem& whole, Index block) {
    attendToBlock<F, Sum, Slot>(inner, tree, attentionBlock(whole, grid, block));
  });
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
