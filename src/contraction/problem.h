#pragma once

#include <memory>

#include "../layout/nest.h"

namespace weft::detail {

/// Element-wise work on a factor, without its type. Each back end derives a class that can do it while packing.
class FactorExpression {
 public:
  virtual ~FactorExpression() = default;
  /// Stores it whole. The operands are the destination and the leaves.
  virtual void store(Program& program, Span<Access> operands) const = 0;
};

/// Strided memory, or an expression over several such leaves.
struct Factor {
  const Access& lead() const {
    return *std::max_element(leaves.begin(), leaves.end(),
                             [](const Access& a, const Access& b) { return a.distinctBytes() < b.distinctBytes(); });
  }

  /// Transposes an expression into memory.
  WEFT_OUTLINE const Access& store(Program& program) {
    if (expression == nullptr) return leaves[0];
    Access like = lead();
    like.type = type;
    leaves.push(program.temporaryLike(like, layoutOf(like)));
    for (Index i = leaves.size() - 1; i > 0; --i) std::swap(leaves[i], leaves[i - 1]);
    std::exchange(expression, nullptr)->store(program, leaves);
    leaves.shrink(1);
    return leaves[0];
  }

  const ElementType* type;
  SmallVector<Access, 1> leaves;
  std::shared_ptr<const FactorExpression> expression;
  Index copiedBytes = 0;  ///< that changing its order has taken
};

/// out[batch, m, n] = f(sum over k of lhs[batch, m, k] * rhs[batch, k, n], others[batch, m, n]), where each index is a
/// group of loops. The operands are the output and the leaves of f, as its tree numbers them; then the leaves of each
/// factor; and then the leading leaf of each again, as `lhs` and `rhs`.
struct ContractionProblem {
  static constexpr int kOut = 0;

  struct Side {
    const FactorExpression* expression;
    int firstLeaf;
    int leaves;
  };

  /// All share one numbering of axes, and which of them has an axis decides its group.
  WEFT_OUTLINE ContractionProblem(Span<const Access> stored, const std::array<Factor, 2>& factors, Program& program)
      : operands(stored),
        storeOperands(static_cast<int>(stored.size())),
        elementSize(factors[0].type->size),
        copiedBytes(factors[0].copiedBytes + factors[1].copiedBytes) {
    std::array<Index, 2> leads{};
    for (int i = 0; i < 2; ++i) {
      sides[i] = {factors[i].expression.get(), static_cast<int>(operands.size()),
                  static_cast<int>(factors[i].leaves.size())};
      leads[i] = operands.size() + (&factors[i].lead() - factors[i].leaves.data());
      operands.append(factors[i].leaves);
    }
    reconcile(operands, program);
    lhs = static_cast<int>(operands.size());
    rhs = lhs + 1;
    for (const Index lead : leads) operands.push(operands[lead]);
    for (const Access& operand : operands) addresses.push(operand.address);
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
    std::swap(sides[0], sides[1]);
    std::swap(operands[lhs], operands[rhs]);
    std::swap(addresses[lhs], addresses[rhs]);
    for (Loops* group : {&batch, &m, &n, &k}) {
      for (int loop = 0; loop < group->count(); ++loop) std::swap(group->stride(loop, lhs), group->stride(loop, rhs));
    }
  }

  Index factorBytes() const { return elementSize * batch.size() * k.size() * (m.size() + n.size()); }
  Index results() const { return batch.size() * m.size() * n.size(); }

  /// Whether an operand is so small that the L2 cache makes up for a bad order of access.
  bool isCached(int operand) const {
    constexpr Index kCachedBytes = 16 << 20;
    return operands[operand].distinctBytes() < kCachedBytes;
  }

  bool hasExpression() const { return sides[0].expression != nullptr || sides[1].expression != nullptr; }

  /// Whether an operand's neighbours in memory belong to different products of the batch.
  bool interleavesBatches(int operand) const {
    const auto reach = [operand](const Loops& group) { return group.reach(group.fastest(operand), operand); };
    return reach(batch) < std::min({reach(m), reach(n), reach(k)});
  }

  bool hasTwoOrdersOfLongK() const {
    constexpr Index kLongSum = 1 << 14;
    return k.size() >= kLongSum && k.fastest(lhs) != k.fastest(rhs);
  }

  bool report(const Program& program, const char* name) const {
    return reportKernel(program, name, Span(operands).first(lhs), {&batch, &m, &n, &k}, 2);
  }

  /// Whether an operand's neighbours in memory lie along `group` rather than along `other`.
  static bool runsAlong(const Loops& group, const Loops& other, int operand) {
    return group.reach(group.fastest(operand), operand) <= other.reach(other.fastest(operand), operand);
  }

  SmallVector<Access, 8> operands;
  int storeOperands;
  Index elementSize;
  Index copiedBytes;
  std::array<Side, 2> sides{};
  int lhs = 0;
  int rhs = 0;
  PerSlot addresses;
  Loops batch;
  Loops m;
  Loops n;
  Loops k;
};

/// The operands of a store that only copies the sums, as its operand 1.
inline std::array<Access, 2> storingSums(const Access& target) {
  std::array<Access, 2> operands{target, {}};
  operands[1].type = &kUnreadType;
  return operands;
}

/// Renumbers the operands of an expression by the axes of a product inside it, so that it can run in that product's
/// store. Operand `slot` holds the product's column-major index. False unless the expression uses each result exactly
/// once.
WEFT_OUTLINE inline bool followContraction(Span<Access> operands, int slot, IndexSpan extents) {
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
    if (!StrideEditor::tryReshape(operands[i], extents, ColMajor)) return false;
  }
  // The sums reach the store by another way, so their strides must not keep loops from merging.
  for (Mode& mode : operands[slot].modes) mode.stride = 0;
  return true;
}

}  // namespace weft::detail
