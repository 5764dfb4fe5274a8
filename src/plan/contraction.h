#pragma once

#include "nest.h"

namespace weft::detail {

/// out[batch, m, n] = sum over k of lhs[batch, m, k] * rhs[batch, k, n], where each index is a group of loops.
struct ContractionPlan {
  enum Operand { kOut, kLhs, kRhs };

  /// The operands share one numbering of axes, and which of them has an axis decides its group.
  WEFT_OUTLINE explicit ContractionPlan(std::span<const Access, 3> operands)
      : addresses{operands[kOut].address, operands[kLhs].address, operands[kRhs].address} {
    const AxisSet out = operands[kOut].axes();
    const AxisSet lhs = operands[kLhs].axes();
    const AxisSet rhs = operands[kRhs].axes();
    batch = loopsOver(operands, out & lhs & rhs, ColMajor);
    m = loopsOver(operands, out & ~rhs, ColMajor);
    n = loopsOver(operands, out & rhs & ~lhs, ColMajor);
    k = loopsOver(operands, ~out, ColMajor);
    for (Loops* group : {&batch, &m, &n}) group->optimiseFor(kOut);
    k.optimiseFor(m.size() >= n.size() ? kLhs : kRhs);
  }

  /// Exchanges the operands, which transposes the product.
  void swapOperands() {
    std::swap(m, n);
    std::swap(addresses[kLhs], addresses[kRhs]);
    for (Loops* group : {&batch, &m, &n, &k}) {
      for (int loop = 0; loop < group->count(); ++loop) std::swap(group->stride(loop, kLhs), group->stride(loop, kRhs));
    }
  }

  /// Whether an operand's neighbours in memory lie along `group` rather than along `other`.
  static bool runsAlong(const Loops& group, const Loops& other, int operand) {
    return group.reach(group.fastest(operand), operand) <= other.reach(other.fastest(operand), operand);
  }

  std::array<Index, 3> addresses;
  Loops batch;
  Loops m;
  Loops n;
  Loops k;
};

}  // namespace weft::detail
