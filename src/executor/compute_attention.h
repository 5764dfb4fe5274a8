// Attention, by its name or as a product with a softmax. Its scores are never stored whole.
#pragma once

#include "../expr/nodes/attention.h"
#include "../lower/attention_fusion.h"
#include "blocked_attention.h"

namespace weft::detail {

/// The query, the key and the value in the axes of the result, but with the keys' positions along axis `rank` and the
/// features along the next.
WEFT_LIBRARY void numberForAttention(Program& program, std::array<Access, 3>& factors, IndexSpan extents) {
  const int rank = static_cast<int>(extents.size());
  for (int which = 0; Access & factor : factors) {
    Extents<kMaxRank> numbers = iota<kMaxRank>();
    if (which != 0) numbers[rank - 2] = rank;
    if (which++ != 2) numbers[rank - 1] = rank + 1;
    StrideEditor({&factor, 1}, program).renumber(numbers);
    const int heads = rank - 3;
    if (heads >= 0 && factor.extent(heads) != extents[heads])
      factor.modes.insert(0, {extents[heads] / factor.extent(heads), 0, heads});
  }
}

/// Whether the axes of a product's factor have indices of their own, and do not stretch.
WEFT_LIBRARY bool hasPlainIndices(IndexSpan indices, IndexSpan extents, IndexSpan joint) {
  AxisSet used = 0;
  for (std::size_t axis = 0; axis < indices.size(); used |= axisBit(indices[axis++])) {
    if (contains(used, indices[axis]) || extents[axis] != joint[indices[axis]]) return false;
  }
  return true;
}

inline namespace WEFT_ABI {

/// Operand 0 of `scoring` is the destination. For the other arguments, see AttentionProblem and attendToBlock.
template <class F, class Sum, int Slot, class Device, class Tree>
void attend(Evaluator<Device>& evaluator, const Tree& tree, Span<Access> scoring, const std::array<Access, 3>& factors,
            const Extents<4>& roles, std::optional<Index> causalShift, bool zeroesMaskedRows) {
  const Access target = scoring[0];
  const auto overlaps = [&](const Access& factor) { return mayOverlap(target, factor); };
  const bool isDirect = !splitsAnAxis(target) && !hasHazard(scoring, false) && std::ranges::none_of(factors, overlaps);
  if (!isDirect) scoring[0] = evaluator.program().temporaries().like(target, layoutOf(target));
  AttentionProblem problem(evaluator.program(), scoring, factors, roles);
  problem.causalShift = causalShift;
  problem.zeroesMaskedRows = zeroesMaskedRows;
  problem.fillRows();

  bool isDone = false;
  if constexpr (Evaluator<Device>::Backend::kIsGpu)
    isDone = evaluator.backend().template tryAttend<F, Sum, Slot>(tree, problem);
  if (!isDone) attendInBlocks<F, Sum, Slot>(evaluator, tree, problem);
  if (!isDirect) evaluator.program().copy(target, scoring[0]);
}

template <class Device, Node Query, Node Key, Node Value, Node... Mask>
void compute(Evaluator<Device>& evaluator, const Access& target,
             const AttentionNode<Query, Key, Value, Mask...>& node) {
  using F = typename Query::Scalar;
  using W = AccumulatorOf<F>;
  constexpr int kRank = Query::kRank;
  const auto queries = node.first().shape().extents;
  const Index keys = node.second().shape().extents[kRank - 2];
  if (keys == 0) return fill(evaluator.backend(), target, zero<F>());

  std::array factors{evaluator.strided(node.first()), evaluator.strided(node.second()),
                     evaluator.strided(item<2>(node.children))};
  numberForAttention(evaluator.program(), factors, queries);
  const auto scale = static_cast<W>(node.scale.value_or(1 / std::sqrt(static_cast<double>(queries[kRank - 1]))));
  const auto scaled = applyTree(Multiply<W>{}, Load<W, 1>{}, Constant<W>{{}, scale});
  const auto run = [&](const auto& tree, Span<Access> scoring) {
    std::ranges::copy(storingSums(target), scoring.begin());
    attend<F, W, 1>(evaluator, tree, scoring, factors, {kRank - 2, kRank, kRank + 1, kRank - 1},
                    node.isCausal ? std::optional(keys - queries[kRank - 2]) : std::nullopt, true);
  };

  if constexpr (sizeof...(Mask) == 0) {
    std::array<Access, 2> scoring;
    run(scaled, scoring);
  } else {
    const auto fusible = [](const auto& given) {
      using Given = std::remove_cvref_t<decltype(given)>;
      if constexpr (leafCount<Given, kNoRows>() + 1 < kMostFusedOperands && toleratesUnusedValues<Given>()) {
        return forEachScore(given);
      } else {
        return EvalNode(given);
      }
    };
    // Nodes are compared with those stored before them, so this one must last.
    using M = decltype(fusible(item<3>(node.children)));
    const M& mask = evaluator.program().arena().template make<M>(fusible(item<3>(node.children)));
    std::array<Access, 2 + leafCount<M, kNoRows>()> scoring;
    collectLeaves<kNoRows, Above::Views>(mask, scoring.data() + 2, evaluator);
    Extents<M::kRank> numbers{};
    for (int axis = 0; axis < M::kRank; ++axis) numbers[axis] = axis + 1 == M::kRank ? kRank : axis + kRank - M::kRank;
    StrideEditor(Span(scoring).subspan(2), evaluator.program()).renumber(numbers);
    const auto values = treeOf<kNoRows, 2, true>(mask);
    if constexpr (std::is_same_v<typename M::Scalar, bool>) {
      run(applyTree(Select<W>{}, values, scaled, Constant<W>{{}, worstValue<W, true>()}), scoring);
    } else {
      run(applyTree(Add<W>{}, scaled, applyTree(Cast<W>{}, values)), scoring);
    }
  }
}

/// `scores` is what the softmax, child `Side` of the product, is taken of.
template <std::size_t Side, class Device, Node Outer, Node Scores>
bool tryAttendTo(Evaluator<Device>& evaluator, const Access& target, const Outer& node, const Scores& scores,
                 Index axis) {
  using F = typename Outer::Scalar;
  using Inner = ContractionIn<Scores>;
  constexpr int kSlot = 1 + contractionLeaf<Scores>();
  constexpr int kOuterIndices = Outer::Indices::kCount;
  const Inner& inner = contractionIn(scores);
  const auto joint = node.jointExtents();
  const auto innerJoint = inner.jointExtents();
  Extents<ChildOf<Outer, 0>::kRank + ChildOf<Outer, 1>::kRank> indices{};
  std::copy_n(node.indices.ofAxes().begin(), indices.size(), indices.begin());
  const auto ofWeights = IndexSpan(indices).subspan(Outer::firstAxisOf(Side), Scores::kRank);
  if (std::ranges::count(joint, 0) + std::ranges::count(innerJoint, 0) != 0 ||
      !hasPlainIndices(ofWeights, scores.shape().extents, joint) || !evaluator.mayRunInside(KnownNode(inner)))
    return false;

  EpilogueFusion fusion(evaluator, inner);
  Lowered<Scores> lowered(target, scores, fusion);
  StrideEditor(lowered.leaves(), evaluator.program()).renumber(ofWeights);
  Access& sums = lowered.operands[kSlot];
  Extents<Inner::Indices::kCount> ofInner{};
  std::iota(ofInner.begin(), ofInner.end(), kOuterIndices - Inner::kRank);
  if (!findPermutation(sums, inner.shape().extents, ofInner)) return false;
  const AxisSet weights = sums.axes();
  sums = storingSums(target)[1];

  Factors factors;
  forEachChild(inner, [&]<class Child>(const Child& child) {
    Extents<Child::kRank> own{};
    for (int i = Inner::firstAxisOf(factors.size()); Index & index : own) index = ofInner[inner.indices.ofAxes()[i++]];
    addFactor(evaluator.program(), factors, Factor(evaluator.strided(asNarrowAs<F>(child))), own);
  });
  addFactor(evaluator.program(), factors, Factor(evaluator.strided(item<1 - Side>(node.children))),
            IndexSpan(indices).subspan(Outer::firstAxisOf(1 - Side), ChildOf<Outer, 1 - Side>::kRank));
  std::array accesses{factors[0].leaves[0], factors[1].leaves[0], factors[2].leaves[0]};
  const auto roles = findAttentionAxes(target, accesses, weights, static_cast<int>(ofWeights[axis]));
  if (roles)
    attend<F, typename Inner::Scalar, kSlot>(evaluator, lowered.tree, lowered.operands, accesses, *roles, std::nullopt,
                                             false);
  return roles.has_value();
}

/// Whether the kernels for factors of type F can take the product in these scores.
template <class F, Node Scores, int OuterIndices>
constexpr bool suitsAttention() {
  if constexpr (suitsEpilogue<Scores>() && !Scores::kHasState) {
    using Inner = ContractionIn<Scores>;
    if constexpr (Inner::kChildren == 2 && requires { typename Inner::Indices; }) {
      using Left = std::remove_cvref_t<decltype(asNarrowAs<F>(std::declval<Inner>().first()))>;
      using Right = std::remove_cvref_t<decltype(asNarrowAs<F>(std::declval<Inner>().second()))>;
      constexpr int kSpareAxes = 4;
      return std::is_same_v<typename Left::Scalar, F> && std::is_same_v<typename Right::Scalar, F> &&
             std::is_same_v<AccumulatorOf<typename Scores::Scalar>, AccumulatorOf<F>> &&
             OuterIndices + Inner::Indices::kCount + kSpareAxes <= kMaxRank;
    }
  }
  return false;
}

template <class Device, MayBeAttention N>
bool tryAsAttention(Evaluator<Device>& evaluator, const Access& target, const N& node) {
  constexpr std::size_t kSide = isSoftmaxOfProduct<ChildOf<N, 0>>() ? 0 : 1;
  const auto& softmax = underCasts(item<kSide>(node.children));
  using Scores = decltype(forEachScore(*softmax.input.shared));
  if constexpr (suitsAttention<typename N::Scalar, Scores, N::Indices::kCount>()) {
    // Nodes are compared with those stored before them, so this one must last.
    return evaluator.mayFuse(KnownNode(softmax.input)) &&
           tryAttendTo<kSide>(evaluator, target, node,
                              evaluator.program().arena().template make<Scores>(forEachScore(*softmax.input.shared)),
                              softmax.formula.axes[0]);
  } else {
    return false;
  }
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
