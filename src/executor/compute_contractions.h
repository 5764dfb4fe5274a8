// The computed nodes that multiply tensors: contractions, einsum and convolutions.
#pragma once

#include <optional>

#include "../contraction/order.h"
#include "../expr/nodes/convolve.h"
#include "../expr/nodes/einsum.h"
#include "../functor/maths.h"
#include "compute_folds.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// Two factors whose axes are numbered alike: the result's first, and then the summed ones. None if a sum is empty.
using Factors = std::optional<std::array<Factor, 2>>;

/// Sums the products of operands 1 and 2 over the axes that operand 0 lacks.
template <class T, class Device>
void sumProducts(Evaluator<Device>& evaluator, Span<const Access> operands) {
  Nest nest(operands, ~operands[0].axes(), ColMajor);
  evaluator.backend().reduce(SumOfTerms<T>{}, productTree<T>(), nest);
}

template <class Backend, bool MayTranspose, class Tree>
class FactorTree final : public Backend::template Packable<Tree> {
 public:
  explicit FactorTree(const Tree& tree) : Backend::template Packable<Tree>(tree) {}

  void store(Program& program, Span<Access> operands) const override {
    reconcile(operands, program);
    static_cast<Backend&>(program).template elementwise<MayTranspose>(this->tree(), operands);
  }
};

inline Factor factorOf(const Access& memory) { return {memory.type, {1, memory}, nullptr}; }

template <class Device, Node N>
Factor factorOf(Evaluator<Device>& evaluator, const N& node) {
  using Tree = typename Lowered<N>::Tree;
  using T = typename N::Scalar;
  if constexpr (Lowered<N>::kIsCopy || Tree::kLoads == 0 || Tree::kOperands > kMostFusedOperands || !Number<T> ||
                Complex<T> || contractionLeaf<N>() >= 0 || hasRowReduction<N, N::kRank>() || N::kHasOpaque ||
                !toleratesUnusedValues<N>()) {
    return factorOf(evaluator.strided(node));
  } else {
    Lowered<N> lowered({}, node, evaluator);
    return {evaluator.template elementType<T>(), decltype(Factor::leaves)(lowered.leaves()),
            std::make_shared<FactorTree<typename Evaluator<Device>::Backend, N::kMayTranspose, Tree>>(lowered.tree)};
  }
}

template <class T, class Device>
void multiply(Evaluator<Device>& evaluator, const Access& target, Factors factors);

/// A complex product is a real one with two more axes. The smaller factor is copied as (-im, re, im), whose overlapping
/// pairs are the rows of the matrix that multiplies by it.
template <class R, class Device>
void multiplyAsReal(Evaluator<Device>& evaluator, Access out, Access lhs, Access rhs) {
  constexpr Index kSize = sizeof(R);
  if (lhs.distinct() < rhs.distinct()) std::swap(lhs, rhs);
  const AxisSet used = out.axes() | lhs.axes() | rhs.axes();
  const int outPart = std::countr_one(used);
  const int lhsPart = std::countr_one(used | axisBit(outPart));
  out.type = lhs.type = rhs.type = evaluator.template elementType<R>();
  Access tripled = evaluator.program().temporaryLike(rhs, layoutOf(rhs), ~AxisSet{0}, 3);
  const Index plane = tripled.distinct() * kSize;
  std::array<Access, 2> negated{tripled, rhs};
  negated[1].address += kSize;
  evaluator.template storeTree<true>(applyTree(Negate<R>{}, Load<R, 1>{}), negated);
  tripled.address += plane;
  tripled.add(outPart, 2, plane);
  rhs.add(outPart, 2, kSize);
  evaluator.program().copy(tripled, rhs);
  tripled.add(lhsPart, 2, -plane);
  lhs.add(lhsPart, 2, kSize);
  out.add(outPart, 2, kSize);
  multiply<R>(evaluator, out, std::array{factorOf(lhs), factorOf(tripled)});
}

inline bool readsFrom(const std::array<Factor, 2>& factors, const Access& target) {
  const auto overlaps = [&](const Access& leaf) { return mayOverlap(target, leaf); };
  return std::any_of(factors.begin(), factors.end(), [&](const Factor& factor) {
    return std::any_of(factor.leaves.begin(), factor.leaves.end(), overlaps);
  });
}

template <class T, class Device>
void multiply(Evaluator<Device>& evaluator, const Access& target, Factors factors) {
  if (!factors) return fill(evaluator, target, zero<T>());
  Program& program = evaluator.program();
  if (readsFrom(*factors, target)) {
    const Access temporary = program.temporaryLike(target, layoutOf(target));
    multiply<T>(evaluator, temporary, std::move(factors));
    return program.copy(target, temporary);
  }
  const ContractionProblem problem(storingSums(target), *factors, program);
  bool suitsTiles = evaluator.backend().suitsTiles(problem);
  if constexpr (Evaluator<Device>::Backend::kIsGpu) {
    suitsTiles = (suitsTiles || evaluator.backend().template suitsSmallTiles<T>(problem)) &&
                 evaluator.backend().template holdsTiles<RealOf<T>>();
  }
  if constexpr (!Complex<T>) {
    if (suitsTiles) return evaluator.backend().template contract<T>(problem, *factors);
  }
  if constexpr (Evaluator<Device>::Backend::kIsGpu) {
    if (!suitsTiles) evaluator.backend().prepareToReduce(problem, *factors);
  }
  std::array<Access, 3> operands{target, (*factors)[0].store(program), (*factors)[1].store(program)};
  reconcile(operands, program);
  if constexpr (Complex<T>) {
    if (suitsTiles) return multiplyAsReal<RealOf<T>>(evaluator, operands[0], operands[1], operands[2]);
  }
  sumProducts<T>(evaluator, operands);
}

/// Stores a tree whose operand `Slot` is a product, and whose operands follow that product's axes.
template <class T, int Slot, bool MayTranspose, class Device, class Tree>
void multiplyInto(Evaluator<Device>& evaluator, const Tree& tree, Span<Access> operands, Factors factors) {
  if (factors && !hasHazard(operands, true) && !readsFrom(*factors, operands[0])) {
    const ContractionProblem problem(operands, *factors, evaluator.program());
    if (evaluator.backend().suitsTiles(problem) && evaluator.backend().template tryContract<T, Slot>(tree, problem))
      return;
  }
  Access sums = operands[0];
  sums.type = evaluator.template elementType<T>();
  operands[Slot] = evaluator.program().temporaryLike(sums, layoutOf(sums));
  multiply<T>(evaluator, operands[Slot], std::move(factors));
  evaluator.template storeTree<MayTranspose>(tree, operands);
}

template <class Device, Node Lhs, Node Rhs, int Count>
Factors factorsOf(Evaluator<Device>& evaluator, const ContractNode<Lhs, Rhs, Count>& node) {
  static_assert(Lhs::kRank + Rhs::kRank - Count <= kMaxRank, "weft: a contraction has at most 64 distinct axes");
  if (product(node.first().shape().extents) == 0) return std::nullopt;
  std::array factors{factorOf(evaluator, node.first()), factorOf(evaluator, node.second())};
  StrideEditor(factors[0].leaves, evaluator.program()).renumber(node.lhsJointAxes());
  StrideEditor(factors[1].leaves, evaluator.program()).renumber(node.rhsJointAxes());
  return factors;
}

template <class Device, Node Lhs, Node Rhs, int Count>
void compute(Evaluator<Device>& evaluator, const Access& target, const ContractNode<Lhs, Rhs, Count>& node) {
  multiply<typename Lhs::Scalar>(evaluator, target, factorsOf(evaluator, node));
}

/// Takes the diagonals of a factor's repeated indices, and numbers its axes by their indices.
WEFT_OUTLINE inline Factor byIndices(Program& program, Factor factor, Span<const std::uint8_t> indices) {
  StrideEditor strides(factor.leaves, program);
  for (int axis = 1; axis < std::ssize(indices); ++axis) {
    const auto first = static_cast<int>(std::find(indices.begin(), indices.end(), indices[axis]) - indices.begin());
    if (first < axis) strides.diagonal(first, axis);
  }
  PerSlot numbers;
  for (const Index index : indices) numbers.push(index);
  strides.renumber(numbers);
  return factor;
}

/// A dense temporary with some axes of two factors, which keeps the order that they have in memory there.
WEFT_OUTLINE inline Access temporaryFrom(Program& program, const Factor& left, const Factor& right, AxisSet axes) {
  const Access& first = left.lead();
  const Access& second = right.lead();
  Access result;
  result.type = left.type;
  const bool firstLeads = first.distinct() >= second.distinct();
  for (const Access* factor : {firstLeads ? &first : &second, firstLeads ? &second : &first}) {
    for (const Mode& mode : sortedByStride(factor->modes)) {
      if (!contains(axes & ~result.axes(), mode.axis)) continue;
      if (productOverflows(result.distinctBytes(), factor->extent(mode.axis)))
        fail("einsum: a partial product overflows the index");
      result.add(mode.axis, factor->extent(mode.axis), result.distinctBytes());
    }
  }
  result.address = program.allocate(result.type, result.distinct());
  return result;
}

/// Sums a factor over the axes that the target lacks.
template <class T, class Device>
void sumInto(Evaluator<Device>& evaluator, const Access& target, const Access& factor) {
  std::array<Access, 2> operands{target, factor};
  if ((factor.axes() & ~target.axes()) == 0) return evaluator.template storeTree<true>(Load<T, 1>{}, operands);
  runGuarded(evaluator.program(), operands, false, [&] {
    Nest nest(operands, ~target.axes(), ColMajor);
    evaluator.backend().reduce(Sum<T>{}, Load<T, 1>{}, nest);
  });
}

/// Multiplies factors in the cheapest order, up to the last two.
template <class T, class Device>
Factors lastFactors(Evaluator<Device>& evaluator, Span<Factor> factors, AxisSet output, IndexSpan extents) {
  Program& program = evaluator.program();
  SmallVector<AxisSet, 8> axes;
  for (Factor& factor : factors) {
    AxisSet needed = output;
    for (const Factor& other : factors) needed |= &other != &factor ? other.leaves[0].axes() : 0;
    if ((factor.leaves[0].axes() & ~needed) != 0) {
      const Access sums = temporaryFrom(program, factor, factor, needed);
      sumInto<T>(evaluator, sums, factor.store(program));
      factor = factorOf(sums);
    }
    axes.push(factor.leaves[0].axes());
  }
  const auto steps = ContractionOrder(axes, output, extents).steps();
  for (const PairwiseStep& step : Span(steps).first(steps.size() - 1)) {
    const Access partial = temporaryFrom(program, factors[step.first], factors[step.second], step.kept);
    multiply<T>(evaluator, partial, std::array{factors[step.first], factors[step.second]});
    factors[step.first] = factorOf(partial);
  }
  return std::array{factors[steps.back().first], factors[steps.back().second]};
}

/// Empty if a sum is.
template <class Device, int Rank, Node... Children>
SmallVector<Factor, 4> allFactorsOf(Evaluator<Device>& evaluator, const EinsumNode<Rank, Children...>& node) {
  const auto extents = node.jointExtents();
  SmallVector<Factor, 4> factors;
  if (std::count(extents.begin(), extents.end(), 0) != 0) return factors;
  node.forEachFactor([&]<class Child>(const Child& child, int, const std::uint8_t* indices) {
    factors.push(byIndices(evaluator.program(), factorOf(evaluator, child), {indices, std::size_t{Child::kRank}}));
  });
  return factors;
}

template <class Device, int Rank, Node... Children>
Factors factorsOf(Evaluator<Device>& evaluator, const EinsumNode<Rank, Children...>& node) {
  auto factors = allFactorsOf(evaluator, node);
  if (factors.empty()) return std::nullopt;
  return lastFactors<typename EinsumNode<Rank, Children...>::Scalar>(evaluator, factors, allAxes(Rank),
                                                                     node.jointExtents());
}

template <class Device, int Rank, Node... Children>
void compute(Evaluator<Device>& evaluator, const Access& target, const EinsumNode<Rank, Children...>& node) {
  using T = typename EinsumNode<Rank, Children...>::Scalar;
  if constexpr (sizeof...(Children) > 1) {
    multiply<T>(evaluator, target, factorsOf(evaluator, node));
  } else {
    auto factors = allFactorsOf(evaluator, node);
    factors.empty() ? fill(evaluator, target, zero<T>())
                    : sumInto<T>(evaluator, target, factors[0].store(evaluator.program()));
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
  runGuarded(evaluator.program(), operands, false, [&] {
    if (!evaluator.backend().template tryConvolve<T>(operands)) sumProducts<T>(evaluator, operands);
  });
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
