#pragma once

#include "nest.h"

namespace weft::detail {

/// out[batch, m, n] = f(sum over k of lhs[batch, m, k] * rhs[batch, k, n], others[batch, m, n]), where each index is a
/// group of loops. The operands are the output and the leaves of f, as its tree numbers them, and then the two factors.
struct ContractionPlan {
  static constexpr int kOut = 0;

  /// The operands share one numbering of axes, and which of them has an axis decides its group.
  WEFT_OUTLINE explicit ContractionPlan(std::span<const Access> operands)
      : lhs(static_cast<int>(operands.size()) - 2), rhs(lhs + 1), elementSize(operands[lhs].type->size) {
    for (const Access& operand : operands) addresses.push_back(operand.address);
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

  /// Exchanges the factors, which transposes the product.
  void swapFactors() {
    std::swap(m, n);
    std::swap(addresses[lhs], addresses[rhs]);
    for (Loops* group : {&batch, &m, &n, &k}) {
      for (int loop = 0; loop < group->count(); ++loop) std::swap(group->stride(loop, lhs), group->stride(loop, rhs));
    }
  }

  /// Whether an operand's neighbours in memory lie along `group` rather than along `other`.
  static bool runsAlong(const Loops& group, const Loops& other, int operand) {
    return group.reach(group.fastest(operand), operand) <= other.reach(other.fastest(operand), operand);
  }

  int lhs;
  int rhs;
  Index elementSize;
  std::vector<Index> addresses;
  Loops batch;
  Loops m;
  Loops n;
  Loops k;
};

/// Renumbers the operands of an expression by the axes of a product inside it, so that it can run in that product's
/// store. Operand `slot` holds the product's column-major index. False unless the expression uses each result exactly
/// once.
WEFT_OUTLINE inline bool followProduct(std::span<Access> operands, int slot, IndexSpan extents) {
  Loops loops = loopsOver(operands, ~AxisSet{0}, ColMajor);
  loops.sortBy(slot);
  Index expected = 1;
  for (int loop = 0; loop < loops.count(); expected *= loops.extent(loop++)) {
    if (loops.stride(loop, slot) != expected) return false;
  }
  if (expected != product(extents) || operands[slot].address != 0) return false;
  for (int i = 0; i < loops.operands(); ++i) {
    operands[i].modes = {};
    for (int loop = 0; loop < loops.count(); ++loop) operands[i].add(0, loops.extent(loop), loops.stride(loop, i));
    if (!Strides::tryReshape(operands[i], extents, ColMajor)) return false;
  }
  // The sums reach the store by another way, so their strides must not keep loops from merging.
  for (Mode& mode : operands[slot].modes) mode.stride = 0;
  return true;
}

}  // namespace weft::detail
