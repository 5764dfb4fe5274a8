// One timed way to run a contraction, as time_schedules writes it for refit_costs.
#pragma once

#include "problem.h"
#include "src/gpu/contraction/config.h"

namespace bench {

struct ScheduleSample {
  int problem;  ///< its row in the table
  weft::detail::ContractionTypes types;
  weft::detail::TmaTarget target;
  weft::detail::KernelShapes kernels;
  std::optional<weft::detail::TmaTile> tile;  ///< none for a kernel that gathers or packs
  weft::detail::ContractionChoice choice;
  double microseconds;
};
static_assert(std::is_trivially_copyable_v<ScheduleSample>);

/// The addresses are the output's and the factors'.
inline weft::detail::ContractionProblem plannedProblem(const Problem& problem,
                                                       const weft::detail::ContractionTypes& types,
                                                       const std::array<weft::Index, 3>& addresses = {}) {
  using namespace weft::detail;
  static constexpr std::array<ElementType, 5> kTypesByLog2{{{1}, {2}, {4}, {8}, {16}}};
  const std::string letters = problem.out + problem.contracted();
  std::array<Access, 3> operands;
  for (int i = 0; const std::string& tensor : {problem.out, problem.lhs, problem.rhs}) {
    Access& operand = operands[i];
    operand.type = &kTypesByLog2.at(floorLog2(types.lhs.size));
    operand.address = addresses[i++];
    for (const char letter : tensor)
      operand.add(static_cast<int>(letters.find(letter)), problem.extents.at(letter),
                  problem.strideOf(tensor, letter) * types.lhs.size);
  }
  return {types, storingSums(operands[0]), std::array{Factor(operands[1]), Factor(operands[2])}};
}

}  // namespace bench
