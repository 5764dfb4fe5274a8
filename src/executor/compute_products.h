// The computed nodes that multiply tensors: contractions, einsum and convolutions.
#pragma once

#include <optional>

#include "../expr/convolve_node.h"
#include "../expr/einsum_node.h"
#include "../functor/maths.h"
#include "../plan/product_order.h"
#include "compute_folds.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// Two factors whose axes are numbered alike: the result's first, and then the summed ones. None if a sum is empty.
using Factors = std::optional<std::array<Access, 2>>;

/// Sums the products of operands 1 and 2 over the axes that operand 0 lacks.
template <class T, class Device>
void sumProducts(Evaluator<Device>& evaluator, std::span<const Access, 3> operands) {
  Nest nest(operands, ~operands[0].axes(), ColMajor);
  evaluator.backend().reduce(SumOfTerms<T>{}, productTree<T>(), nest);
}

template <class T, class Device>
void multiply(Evaluator<Device>& evaluator, const Access& target, const Factors& factors);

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
  Access tripled = evaluator.workspace().temporaryLike(rhs, layoutOf(rhs), ~AxisSet{0}, 3);
  const Index plane = tripled.distinct() * kSize;
  std::array<Access, 2> negated{tripled, rhs};
  negated[1].address += kSize;
  evaluator.template storeTree<true>(applyTree(Negate<R>{}, Load<R, 1>{}), negated);
  tripled.address += plane;
  tripled.add(outPart, 2, plane);
  rhs.add(outPart, 2, kSize);
  evaluator.workspace().copy(tripled, rhs);
  tripled.add(lhsPart, 2, -plane);
  lhs.add(lhsPart, 2, kSize);
  out.add(outPart, 2, kSize);
  multiply<R>(evaluator, out, std::array{lhs, tripled});
}

template <class T, class Device>
void multiply(Evaluator<Device>& evaluator, const Access& target, const Factors& factors) {
  if (!factors) return fill(evaluator, target, zero<T>());
  std::array<Access, 3> operands{target, (*factors)[0], (*factors)[1]};
  runGuarded(evaluator.workspace(), operands, false, [&] {
    std::array<Access, 4> withSums{operands[0], {}, operands[1], operands[2]};
    withSums[1].type = &kUnreadType;
    ContractionPlan plan(withSums);
    if (!evaluator.backend().suitsTiles(plan)) return sumProducts<T>(evaluator, operands);
    if constexpr (Complex<T>) {
      multiplyAsReal<RealOf<T>>(evaluator, operands[0], operands[1], operands[2]);
    } else {
      evaluator.backend().template contract<T>(plan, withSums);
    }
  });
}

/// Stores a tree whose operand `Slot` is a product, and whose operands follow that product's axes. The last two are
/// spare.
template <class T, int Slot, bool MayTranspose, class Device, class Tree>
void multiplyInto(Evaluator<Device>& evaluator, const Tree& tree, std::span<Access> operands, const Factors& factors) {
  const std::span<Access> own = operands.first(operands.size() - 2);
  if (factors) {
    std::copy(factors->begin(), factors->end(), operands.end() - 2);
    reconcile(operands, evaluator.workspace());
    if (!hasHazard(own, true) && !mayOverlap(own[0], operands.end()[-2]) && !mayOverlap(own[0], operands.back())) {
      ContractionPlan plan(operands);
      if (evaluator.backend().suitsTiles(plan) &&
          evaluator.backend().template tryContract<T, Slot>(tree, plan, operands))
        return;
    }
  }
  Access sums = own[0];
  sums.type = evaluator.template elementType<T>();
  own[Slot] = evaluator.workspace().temporaryLike(sums, layoutOf(sums));
  multiply<T>(evaluator, own[Slot], factors);
  evaluator.template storeTree<MayTranspose>(tree, own);
}

template <class Device, Node Lhs, Node Rhs, int Count>
Factors factorsOf(Evaluator<Device>& evaluator, const ContractNode<Lhs, Rhs, Count>& node) {
  static_assert(Lhs::kRank + Rhs::kRank - Count <= kMaxRank, "weft: a contraction has at most 64 distinct axes");
  if (product(node.first().shape().extents) == 0) return std::nullopt;
  std::array<Access, 2> factors{evaluator.strided(node.first()), evaluator.strided(node.second())};
  Strides({&factors[0], 1}, evaluator.workspace()).renumber(node.lhsJointAxes());
  Strides({&factors[1], 1}, evaluator.workspace()).renumber(node.rhsJointAxes());
  return factors;
}

template <class Device, Node Lhs, Node Rhs, int Count>
void compute(Evaluator<Device>& evaluator, const Access& target, const ContractNode<Lhs, Rhs, Count>& node) {
  multiply<typename Lhs::Scalar>(evaluator, target, factorsOf(evaluator, node));
}

/// Takes the diagonals of a factor's repeated indices, and numbers its axes by their indices.
WEFT_OUTLINE inline Access byIndices(Workspace& workspace, Access factor, std::span<const std::uint8_t> indices) {
  Strides strides({&factor, 1}, workspace);
  for (int axis = 1; axis < std::ssize(indices); ++axis) {
    const auto first = static_cast<int>(std::find(indices.begin(), indices.end(), indices[axis]) - indices.begin());
    if (first < axis) strides.tie(first, axis);
  }
  strides.renumber(std::vector<Index>(indices.begin(), indices.end()));
  return factor;
}

/// A dense temporary with some axes of two factors, which keeps the order that they have in memory there.
WEFT_OUTLINE inline Access temporaryFrom(Workspace& workspace, const Access& first, const Access& second,
                                         AxisSet axes) {
  Access result;
  result.type = first.type;
  const bool firstLeads = first.distinct() >= second.distinct();
  for (const Access* factor : {firstLeads ? &first : &second, firstLeads ? &second : &first}) {
    Modes modes = factor->modes;
    std::sort(modes.begin(), modes.end(),
              [](const Mode& a, const Mode& b) { return std::abs(a.stride) < std::abs(b.stride); });
    for (const Mode& mode : modes) {
      if (!contains(axes & ~result.axes(), mode.axis)) continue;
      if (productOverflows(result.distinct() * result.type->size, factor->extent(mode.axis)))
        fail("einsum: a partial product overflows the index");
      result.add(mode.axis, factor->extent(mode.axis), result.distinct() * result.type->size);
    }
  }
  result.address = workspace.allocate(result.type, result.distinct());
  return result;
}

/// Sums a factor over the axes that the target lacks.
template <class T, class Device>
void sumInto(Evaluator<Device>& evaluator, const Access& target, const Access& factor) {
  std::array<Access, 2> operands{target, factor};
  if ((factor.axes() & ~target.axes()) == 0) return evaluator.template storeTree<true>(Load<T, 1>{}, operands);
  runGuarded(evaluator.workspace(), operands, false, [&] {
    Nest nest(operands, ~target.axes(), ColMajor);
    evaluator.backend().reduce(Sum<T>{}, Load<T, 1>{}, nest);
  });
}

/// Multiplies factors in the cheapest order, up to the last two.
template <class T, class Device>
Factors lastFactors(Evaluator<Device>& evaluator, std::span<Access> factors, AxisSet output, IndexSpan extents) {
  std::vector<AxisSet> axes;
  for (Access& factor : factors) {
    AxisSet needed = output;
    for (const Access& other : factors) needed |= &other != &factor ? other.axes() : 0;
    if ((factor.axes() & ~needed) != 0) {
      const Access whole = std::exchange(factor, temporaryFrom(evaluator.workspace(), factor, factor, needed));
      sumInto<T>(evaluator, factor, whole);
    }
    axes.push_back(factor.axes());
  }
  const std::vector<ProductStep> steps = ProductOrder(std::move(axes), output, extents).steps();
  for (const ProductStep& step : std::span(steps).first(steps.size() - 1)) {
    const std::array pair{factors[step.first], factors[step.second]};
    factors[step.first] = temporaryFrom(evaluator.workspace(), pair[0], pair[1], step.kept);
    multiply<T>(evaluator, factors[step.first], pair);
  }
  return std::array{factors[steps.back().first], factors[steps.back().second]};
}

/// Empty if a sum is.
template <class Device, int Rank, Node... Children>
std::vector<Access> allFactorsOf(Evaluator<Device>& evaluator, const EinsumNode<Rank, Children...>& node) {
  const auto extents = node.jointExtents();
  std::vector<Access> factors;
  if (std::count(extents.begin(), extents.end(), 0) != 0) return factors;
  node.forEachFactor([&]<class Factor>(const Factor& factor, int, const std::uint8_t* indices) {
    factors.push_back(
        byIndices(evaluator.workspace(), evaluator.strided(factor), {indices, std::size_t{Factor::kRank}}));
  });
  return factors;
}

template <class Device, int Rank, Node... Children>
Factors factorsOf(Evaluator<Device>& evaluator, const EinsumNode<Rank, Children...>& node) {
  std::vector<Access> factors = allFactorsOf(evaluator, node);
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
    const std::vector<Access> factors = allFactorsOf(evaluator, node);
    factors.empty() ? fill(evaluator, target, zero<T>()) : sumInto<T>(evaluator, target, factors[0]);
  }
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
