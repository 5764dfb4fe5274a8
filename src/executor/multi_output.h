// Stores a tuple of expressions into a tie of destinations, with one kernel.
#pragma once

#include "../expr/nodes/tie.h"
#include "evaluator.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// Plans `kernel` after replacing each output that it cannot safely write with a temporary, and then copies those in
/// order. The outputs are operand 0 and those from `firstOther` on.
WEFT_HOST_LIBRARY void planMultiOutputGuarded(Program& program, Span<Access> operands, std::size_t firstOther,
                                              bool loadsFirst, FunctionRef<> kernel) {
  const std::vector<Access> given(operands.begin(), operands.end());
  reconcile(operands, program);
  const auto isOutput = [firstOther](std::size_t slot) { return slot == 0 || slot >= firstOther; };
  for (std::size_t slot = 0; slot < given.size(); ++slot) {
    const bool mayWriteInPlace = loadsFirst || slot == (firstOther == given.size() ? 0 : given.size() - 1);
    bool isSafe = true;
    for (std::size_t other = 0; isOutput(slot) && other < given.size(); ++other) {
      if (other == slot || !mayOverlap(given[slot], given[other])) continue;
      isSafe = isSafe && !isOutput(other) && mayWriteInPlace && isSameMapping(given[slot], given[other]);
    }
    if (!isSafe) operands[slot] = program.temporaries().like(given[slot], layoutOf(given[slot]));
  }
  kernel();
  for (std::size_t slot = 0; slot < given.size(); ++slot) {
    if (isOutput(slot) && operands[slot].address != given[slot].address) program.copy(given[slot], operands[slot]);
  }
}

template <std::size_t I = 0, class Device, Node Tie>
void withTargets(Evaluator<Device>& evaluator, const Tie& tie, Access* targets, FunctionRef<> write) {
  if constexpr (I == Tie::kChildren) {
    write();
  } else {
    evaluator.withTarget(item<I>(tie.children), [&](const Access& target) {
      targets[I] = target;
      withTargets<I + 1>(evaluator, tie, targets, write);
    });
  }
}

template <class Device, Node Tie, Node Tuple>
void storeMultiOutput(Evaluator<Device>& evaluator, const Tie& tie, const Tuple& tuple) {
  std::array<Access, Tie::kChildren> targets;
  withTargets(evaluator, tie, targets.data(), [&] {
    const Lowered<Tuple> lowered(targets[0], tuple, evaluator);
    std::vector<Access> operands(lowered.operands.begin(), lowered.operands.end());
    operands.insert(operands.end(), targets.begin() + 1, targets.end());
    planMultiOutputGuarded(evaluator.program(), operands, lowered.operands.size(), Evaluator<Device>::Backend::kIsGpu,
                           [&] { evaluator.backend().multiOutput(lowered.tree, operands); });
  });
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
