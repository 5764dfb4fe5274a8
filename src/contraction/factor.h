// The two sides of a contraction, before their axes are sorted into groups.
#pragma once

#include "../layout/aliasing.h"

namespace weft::detail {

/// Element-wise work on a factor, without its type. Each back end derives a class that can do it while packing.
class FactorExpression {
 public:
  /// Stores it whole. The operands are the destination and the leaves.
  virtual void store(Program& program, Span<Access> operands) const = 0;

 protected:
  ~FactorExpression() = default;
};

/// Strided memory, or an expression over several such leaves.
struct Factor {
  WEFT_HOST_LIBRARY Factor(const ElementType* givenType, Span<const Access> givenLeaves, const FactorExpression* work)
      : type(givenType), leaves(givenLeaves), expression(work) {}
  WEFT_HOST_LIBRARY explicit Factor(const Access& memory) : Factor(memory.type, {&memory, 1}, nullptr) {}

  /// The leaf that most bytes come from.
  WEFT_HOST_LIBRARY const Access& lead() const {
    return *std::max_element(leaves.begin(), leaves.end(),
                             [](const Access& a, const Access& b) { return a.distinctBytes() < b.distinctBytes(); });
  }

  /// Room for its values, in about the order of its leaves.
  WEFT_HOST_LIBRARY Access storageIn(Temporaries& temporaries) const {
    Access model = lead();
    model.type = type;
    return temporaries.like(model, layoutOf(model));
  }

  /// Appends the steps that write its values.
  WEFT_HOST_LIBRARY void storeInto(Program& program, const Access& target) const {
    if (expression == nullptr) return program.copy(target, leaves[0]);
    SmallVector<Access, 4> operands(1, target);
    operands.append(leaves);
    expression->store(program, operands);
  }

  /// Turns an expression into memory.
  WEFT_HOST_LIBRARY const Access& store(Program& program) {
    if (expression == nullptr) return leaves[0];
    const Access storage = storageIn(program.temporaries());
    storeInto(program, storage);
    *this = Factor(storage);
    return leaves[0];
  }

  const ElementType* type;
  SmallVector<Access, 1> leaves;
  const FactorExpression* expression;  ///< which the program holds
};

/// Two factors whose axes are numbered alike: the result's first, and then the summed ones.
using FactorPair = Span<Factor>;

WEFT_LIBRARY bool readsFrom(FactorPair factors, const Access& target) {
  for (const Factor& factor : factors) {
    for (const Access& leaf : factor.leaves) {
      if (mayOverlap(target, leaf)) return true;
    }
  }
  return false;
}

/// Reconciles the operands of an epilogue and the factors' leaves with each other.
WEFT_LIBRARY void reconcile(Span<Access> stored, FactorPair factors, Program& program) {
  const std::array<Span<Access>, 3> groups{stored, factors[0].leaves, factors[1].leaves};
  Index splitting = 0;
  for (const Span<Access>& group : groups) splitting += std::count_if(group.begin(), group.end(), splitsAnAxis);
  if (splitting < 2) return;
  SmallVector<Access, 8> all;
  for (const Span<Access>& group : groups) all.append(group);

  reconcile(all, program);

  for (const Access* next = all.begin(); const Span<Access>& group : groups) {
    for (Access& operand : group) operand = *next++;
  }
}

}  // namespace weft::detail
