#pragma once

#include <map>

#include "src/contraction/problem.h"
#include "src/gpu/common/lanes.h"
#include "test/support/naive.h"

namespace weft::detail {

/// Dense column-major tensors, named by their indices as "out", "lhs" and "rhs".
inline ContractionProblem problemOf(Index elementSize, const std::array<std::string, 3>& tensors,
                                    const std::map<char, Index>& extents) {
  static constexpr std::array<ElementType, 3> kTypes{{{2}, {4}, {8}}};
  constexpr std::array kAllTypes{kContractionTypes<half>, kContractionTypes<float>, kContractionTypes<double>};
  std::array<Access, 3> operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i].type = &kTypes.at(floorLog2(elementSize) - 1);
    for (const char index : tensors[i])
      operands[i].add(index - 'a', extents.at(index), elementSize * operands[i].distinct());
  }
  return {kAllTypes.at(floorLog2(elementSize) - 1), storingSums(operands[0]),
          std::array{Factor(operands[1]), Factor(operands[2])}};
}

}  // namespace weft::detail
