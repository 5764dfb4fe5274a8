// A contraction as both back ends plan it:
//   out[batch, m, n] = epilogue(sum over k of lhs[batch, m, k] * rhs[batch, k, n], others[batch, m, n])
// where each index is a group of loops. The loops have a stride for each of these operands, in this order:
//   0 ... epilogueOperands - 1   the output, and the epilogue's leaves as its tree numbers them
//   sides[i].firstLeaf ...       the leaves of each factor
//   lhs, rhs                     the leading leaf of each factor again
#pragma once

#include "../program/describe.h"
#include "factor.h"
#include "types.h"

namespace weft::detail {

/// All that a running contraction needs.
struct ContractionLoops {
  static constexpr int kOut = 0;

  struct Side {
    const ElementType* type;
    const FactorExpression* expression;
    int firstLeaf;
    int leaves;
  };

  /// Exchanges the factors, which transposes the product.
  WEFT_HOST_LIBRARY void swapFactors() {
    std::swap(m, n);
    std::swap(types.lhs, types.rhs);
    std::swap(sides[0], sides[1]);
    std::swap(addresses[lhs], addresses[rhs]);
    std::swap(distinctBytes[1], distinctBytes[2]);
    for (Loops* group : {&batch, &m, &n, &k}) {
      for (int loop = 0; loop < group->count(); ++loop) std::swap(group->stride(loop, lhs), group->stride(loop, rhs));
    }
  }

  /// Of an element of the factors, which all but a product with a vector take in one type.
  Index elementSize() const { return types.lhs.size; }
  Index factorBytes() const {
    return batch.size() * k.size() * (m.size() * types.lhs.size + n.size() * types.rhs.size);
  }
  Index results() const { return batch.size() * m.size() * n.size(); }
  double flops() const { return 2 * static_cast<double>(results()) * static_cast<double>(k.size()); }

  /// The bytes that `kOut`, `lhs` or `rhs` has in memory.
  Index bytesOf(int operand) const { return distinctBytes[operand == kOut ? 0 : 1 + operand - lhs]; }

  bool hasExpression() const { return sides[0].expression != nullptr || sides[1].expression != nullptr; }

  /// Whether another problem has the same loops over its factors.
  bool readsLike(const ContractionLoops& other) const {
    for (const auto group :
         {&ContractionLoops::batch, &ContractionLoops::m, &ContractionLoops::n, &ContractionLoops::k}) {
      const Loops& ours = this->*group;
      const Loops& theirs = other.*group;
      if (ours.count() != theirs.count()) return false;
      for (int loop = 0; loop < ours.count(); ++loop) {
        if (ours.extent(loop) != theirs.extent(loop) || ours.stride(loop, lhs) != theirs.stride(loop, other.lhs) ||
            ours.stride(loop, rhs) != theirs.stride(loop, other.rhs))
          return false;
      }
    }
    return true;
  }

  /// Whether an operand's neighbours in memory belong to different products of the batch.
  bool interleavesBatches(int operand) const {
    const auto reach = [operand](const Loops& group) { return group.reach(group.fastest(operand), operand); };
    return reach(batch) < std::min({reach(m), reach(n), reach(k)});
  }

  /// Whether an operand's neighbours in memory lie along `group` rather than along `other`.
  static bool runsAlong(const Loops& group, const Loops& other, int operand) {
    return group.reach(group.fastest(operand), operand) <= other.reach(other.fastest(operand), operand);
  }

  ContractionTypes types{};
  int epilogueOperands = 0;
  std::array<Side, 2> sides{};
  int lhs = 0;
  int rhs = 0;
  std::array<Index, 3> distinctBytes{};
  Index copiedBytes = 0;  ///< that putting the factors into another order has taken
  PerSlot addresses;
  Loops batch;
  Loops m;
  Loops n;
  Loops k;
};

/// The loops with the accesses that they come from, which planning may still want to copy.
struct ContractionProblem : ContractionLoops {
  /// The operands are reconciled. All share one numbering of axes, and which of them has an axis decides its group.
  WEFT_HOST_LIBRARY ContractionProblem(const ContractionTypes& given, Span<const Access> stored,
                                       Span<const Factor> factors)
      : operands(stored) {
    types = given;
    epilogueOperands = static_cast<int>(stored.size());
    for (int i = 0; i < 2; ++i) {
      sides[i] = {factors[i].type, factors[i].expression, static_cast<int>(operands.size()),
                  static_cast<int>(factors[i].leaves.size())};
      operands.append(factors[i].leaves);
    }
    lhs = static_cast<int>(operands.size());
    rhs = lhs + 1;
    for (const Factor& factor : factors) operands.push(factor.lead());
    for (const Access& operand : operands) addresses.push(operand.address);
    distinctBytes = {operands[kOut].distinctBytes(), operands[lhs].distinctBytes(), operands[rhs].distinctBytes()};

    const AxisSet kept = operands[kOut].axes();
    const AxisSet left = operands[lhs].axes();
    const AxisSet right = operands[rhs].axes();
    batch = loopsOver(operands, kept & left & right, ColMajor);
    m = loopsOver(operands, kept & ~right, ColMajor);
    n = loopsOver(operands, kept & right & ~left, ColMajor);
    k = loopsOver(operands, ~kept, ColMajor);
    for (Loops* group : {&batch, &m, &n}) group->optimiseFor(kOut);
    k.optimiseFor(m.size() >= n.size() ? lhs : rhs);
  }
  ContractionProblem(const ContractionProblem&) = default;
  ContractionProblem& operator=(const ContractionProblem&) = default;
  WEFT_HOST_LIBRARY ~ContractionProblem() {}  // NOLINT(modernize-use-equals-default): out of line

  Span<const Access> leavesOf(int side) const {
    return Span(operands).subspan(sides[side].firstLeaf, sides[side].leaves);
  }
  Factor factor(int side) const { return {sides[side].type, leavesOf(side), sides[side].expression}; }

  /// The output and both factors, which are memory.
  std::array<Access, 3> termOperands() const { return {operands[kOut], operands[lhs], operands[rhs]}; }

  /// `operands[lhs]` and `operands[rhs]` follow.
  void swapFactors() {
    ContractionLoops::swapFactors();
    std::swap(operands[lhs], operands[rhs]);
  }

  void describe(Program& program, const char* name) const {
    detail::describe(program, name, Span(operands).first(lhs), {&batch, &m, &n, &k}, 2);
  }

  SmallVector<Access, 8> operands;
};

/// The operands of an epilogue that only copies the sums, as its operand 1.
WEFT_LIBRARY std::array<Access, 2> storingSums(const Access& target) {
  std::array<Access, 2> operands{target, {}};
  operands[1].type = &kUnreadType;
  return operands;
}

/// Renumbers the operands of an expression by the axes of a product inside it, so that it can be that product's
/// epilogue. Operand `slot` holds the product's column-major index. False unless the expression uses each result
/// exactly once.
WEFT_LIBRARY bool followContraction(Span<Access> operands, int slot, IndexSpan extents) {
  Loops loops = loopsOver(operands, ~AxisSet{0}, ColMajor);
  loops.sortBy(slot);
  Index expected = 1;
  for (int loop = 0; loop < loops.count(); expected *= loops.extent(loop++)) {
    if (loops.stride(loop, slot) != expected) return false;
  }
  if (expected != product(extents) || operands[slot].address != 0) return false;
  for (int i = 0; i < loops.operands(); ++i) {
    operands[i].modes.shrink(0);
    for (int loop = 0; loop < loops.count(); ++loop) operands[i].add(0, loops.extent(loop), loops.stride(loop, i));
    if (!StrideEditor::tryReshape(operands[i], extents, ColMajor)) return false;
  }
  // The sums reach the epilogue by another way, so their strides must not keep loops from merging.
  for (Mode& mode : operands[slot].modes) mode.stride = 0;
  return true;
}

}  // namespace weft::detail
