// The computed nodes that multiply tensors: contractions and convolutions.
#pragma once

#include "../contraction/network.h"
#include "../expr/nodes/convolve.h"
#include "../functor/maths.h"
#include "compute_folds.h"

namespace weft::detail {
inline namespace WEFT_ABI {

template <Backend B, bool MayTranspose, class Tree>
class FactorTree final : public B::template Packable<Tree> {
 public:
  explicit FactorTree(const Tree& tree) : B::template Packable<Tree>(tree) {}

  void store(Program& program, Span<Access> operands) const override {
    reconcile(operands, program);
    static_cast<B&>(program).template elementwise<MayTranspose>(this->tree(), operands);
  }
};

template <class Device, Node N>
Factor factorOf(Evaluator<Device>& evaluator, const N& node) {
  using Tree = typename Lowered<N>::Tree;
  using T = typename N::Scalar;
  if constexpr (Lowered<N>::kIsCopy || Tree::kLoads == 0 || Tree::kOperands > kMostFusedOperands || !Number<T> ||
                Complex<T> || contractionLeaf<N>() >= 0 || hasRowReduction<N, N::kRank>() || N::kHasOpaque ||
                !toleratesUnusedValues<N>()) {
    return Factor(evaluator.strided(node));
  } else {
    using Expression = FactorTree<typename Evaluator<Device>::Backend, N::kMayTranspose, Tree>;
    Lowered<N> lowered({}, node, evaluator);
    return {evaluator.template elementType<T>(), lowered.leaves(),
            &evaluator.program().arena().template make<Expression>(lowered.tree)};
  }
}

/// Memory of type F as a factor of type T.
template <class T, class F, class Device>
Factor widenedFactor(Evaluator<Device>& evaluator, const Access& memory) {
  if constexpr (std::is_same_v<T, F>) {
    return Factor(memory);
  } else {
    const auto tree = applyTree(Cast<T>{}, Load<F, 1>{});
    using Expression = FactorTree<typename Evaluator<Device>::Backend, true, std::remove_const_t<decltype(tree)>>;
    return {evaluator.template elementType<T>(),
            {&memory, 1},
            &evaluator.program().arena().template make<Expression>(tree)};
  }
}

/// With no factors, the sums are empty.
template <class T, Backend B>
void multiply(B& backend, const Access& target, FactorPair factors);

/// A complex product is a real one with two more axes. The smaller factor is copied as (-im, re, im), whose overlapping
/// pairs are the rows of the matrix that multiplies by it.
template <class R, Backend B>
void multiplyAsReal(B& backend, Access out, Access lhs, Access rhs) {
  constexpr Index kSize = sizeof(R);
  if (lhs.distinct() < rhs.distinct()) std::swap(lhs, rhs);
  const AxisSet used = out.axes() | lhs.axes() | rhs.axes();
  const int outPart = std::countr_one(used);
  const int lhsPart = std::countr_one(used | axisBit(outPart));
  out.type = lhs.type = rhs.type = &kElementType<B, R>;

  Access tripled = backend.temporaries().like(rhs, layoutOf(rhs), ~AxisSet{0}, 3);
  const Index plane = tripled.distinct() * kSize;
  std::array<Access, 2> negated{tripled, rhs};
  negated[1].address += kSize;
  backend.template elementwise<true>(applyTree(Negate<R>{}, Load<R, 1>{}), negated);
  tripled.address += plane;
  tripled.add(outPart, 2, plane);
  rhs.add(outPart, 2, kSize);
  backend.copy(tripled, rhs);

  tripled.add(lhsPart, 2, -plane);
  lhs.add(lhsPart, 2, kSize);
  out.add(outPart, 2, kSize);
  std::array factors{Factor(lhs), Factor(tripled)};
  multiply<R>(backend, out, factors);
}

template <class T, Backend B>
void multiply(B& backend, const Access& target, FactorPair factors) {
  if (factors.empty()) return fill(backend, target, zero<T>());
  const bool overlaps = readsFrom(factors, target);
  Access sums = overlaps ? backend.temporaries().like(target, layoutOf(target)) : target;
  reconcile({&sums, 1}, factors, backend);
  [[maybe_unused]] const bool isDone = backend.template tryContract<T>(sums, factors);
  if constexpr (Complex<T>) {
    if (!isDone) multiplyAsReal<RealOf<T>>(backend, sums, factors[0].leaves[0], factors[1].leaves[0]);
  }
  if (overlaps) backend.copy(target, sums);
}

/// Stores a tree after `write` has stored its operand `Slot` in a temporary.
template <class T, int Slot, bool MayTranspose, class Device, class Tree>
void storeApart(Evaluator<Device>& evaluator, const Tree& tree, Span<Access> operands, int layout,
                FunctionRef<const Access&> write) {
  Access sums = operands[0];
  sums.type = evaluator.template elementType<T>();
  operands[Slot] = evaluator.program().temporaries().like(sums, layout);
  write(operands[Slot]);
  evaluator.template storeTree<MayTranspose>(tree, operands);
}

/// Stores a tree whose operand `Slot` is a contraction, and whose operands follow that contraction's axes.
template <class T, int Slot, bool MayTranspose, class Device, class Tree>
void multiplyInto(Evaluator<Device>& evaluator, const Tree& tree, Span<Access> operands, FactorPair factors) {
  if (!factors.empty() && !hasHazard(operands, true) && !readsFrom(factors, operands[0])) {
    reconcile(operands, factors, evaluator.program());
    if (evaluator.backend().template tryContract<T, Slot>(tree, operands, factors)) return;
  }
  storeApart<T, Slot, MayTranspose>(evaluator, tree, operands, layoutOf(operands[0]),
                                    [&](const Access& sums) { multiply<T>(evaluator.backend(), sums, factors); });
}

/// Sums a factor over the axes that the target lacks.
template <class T, class Device>
void sumInto(Evaluator<Device>& evaluator, const Access& target, const Access& factor) {
  std::array<Access, 2> operands{target, factor};
  if ((factor.axes() & ~target.axes()) == 0) return evaluator.template storeTree<true>(Load<T, 1>{}, operands);
  planGuarded(evaluator.program(), operands, false, [&] {
    Nest nest(operands, ~target.axes(), ColMajor);
    evaluator.backend().reduce(Sum<T>{}, Load<T, 1>{}, nest);
  });
}

/// The last two factors, or the only one. None if a sum is empty.
template <class Device, class Indices, Node... Children>
Factors factorsOf(Evaluator<Device>& evaluator, const ContractionNode<Indices, Children...>& node) {
  static_assert(Indices::kCount <= kMaxRank, "weft: a contraction has at most 64 distinct axes");
  using T = typename ContractionNode<Indices, Children...>::Scalar;
  const auto extents = node.jointExtents();
  Factors factors;
  if (std::count(extents.begin(), extents.end(), 0) != 0) return factors;
  Extents<(Children::kRank + ...)> indices{};
  std::copy_n(node.indices.ofAxes().begin(), indices.size(), indices.begin());
  forEachChild(node, [&]<class Child>(const Child& child) {
    const auto own = IndexSpan(indices).subspan(node.firstAxisOf(factors.size()), Child::kRank);
    addFactor(evaluator.program(), factors, factorOf(evaluator, child), own);
  });
  if constexpr (!Indices::kIsPairwise && sizeof...(Children) > 1) {
    reduceToPair(
        evaluator.program(), factors, allAxes(Indices::kRank), extents,
        [&](const Access& sums, const Access& factor) { sumInto<T>(evaluator, sums, factor); },
        [&](const Access& partial, FactorPair pair) { multiply<T>(evaluator.backend(), partial, pair); });
  }
  return factors;
}

template <class Device, class Indices, Node... Children>
void compute(Evaluator<Device>& evaluator, const Access& target, const ContractionNode<Indices, Children...>& node) {
  using T = typename ContractionNode<Indices, Children...>::Scalar;
  if constexpr (MayBeAttention<ContractionNode<Indices, Children...>>) {
    if (tryAsAttention(evaluator, target, node)) return;
  }
  Factors factors = factorsOf(evaluator, node);
  if constexpr (sizeof...(Children) > 1) {
    multiply<T>(evaluator.backend(), target, factors);
  } else {
    factors.empty() ? fill(evaluator.backend(), target, zero<T>())
                    : sumInto<T>(evaluator, target, factors[0].store(evaluator.program()));
  }
}

/// Stores a tree whose operand `Slot` is this node, and whose operands follow its axes.
template <int Slot, bool MayTranspose, class Device, class Tree, class Indices, Node... Children>
void storeProduct(Evaluator<Device>& evaluator, const Tree& tree, Span<Access> operands,
                  const ContractionNode<Indices, Children...>& node) {
  using T = typename ContractionNode<Indices, Children...>::Scalar;
  if constexpr (MayBeAttention<ContractionNode<Indices, Children...>>) {
    storeApart<T, Slot, MayTranspose>(evaluator, tree, operands, layoutOf(operands[0]),
                                      [&](const Access& sums) { compute(evaluator, sums, node); });
  } else {
    Factors factors = factorsOf(evaluator, node);
    multiplyInto<T, Slot, MayTranspose>(evaluator, tree, operands, factors);
  }
}

template <class Device, Node Input, Node Kernel>
void compute(Evaluator<Device>& evaluator, const Access& target, const ConvolveNode<Input, Kernel>& node) {
  using T = typename Input::Scalar;
  static_assert(Input::kRank + Kernel::kRank <= kMaxRank, "weft: a convolution has at most 64 axes in all");
  std::array<Access, 3> operands{target, evaluator.strided(node.first()), evaluator.strided(node.second())};
  // The kernel's axes follow the result's, and the input moves with both.
  StrideEditor input({&operands[1], 1}, evaluator.program());
  for (int i = 0; i < Kernel::kRank; ++i) {
    const int axis = static_cast<int>(node.axes[i]);
    input.slide(axis, 0, target.extent(axis), 1, Input::kRank + i, operands[2].extent(i), 1);
  }
  for (Mode& mode : operands[2].modes) mode.axis += Input::kRank;
  planGuarded(evaluator.program(), operands, false, [&] { evaluator.backend().template convolve<T>(operands); });
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
