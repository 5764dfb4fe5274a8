#pragma once

#include <map>

#include "src/contraction/problem.h"
#include "test/support/naive.h"

namespace weft::detail {

/// Dense column-major tensors, named by their indices as "out", "lhs" and "rhs".
inline ContractionProblem planOf(Index elementSize, const std::array<std::string, 3>& tensors,
                                 const std::map<char, Index>& extents) {
  static constexpr std::array<ElementType, 3> kTypes{
      {{2, nullptr, nullptr}, {4, nullptr, nullptr}, {8, nullptr, nullptr}}};
  std::array<Access, 3> operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i].type = &kTypes.at(floorLog2(elementSize) - 1);
    for (const char index : tensors[i])
      operands[i].add(index - 'a', extents.at(index), elementSize * operands[i].distinct());
  }
  const auto factor = [&](int i) { return Factor{operands[i].type, {1, operands[i]}, nullptr}; };
  Program program(nullptr);
  return {storingSums(operands[0]), {factor(1), factor(2)}, program};
}

}  // namespace weft::detail
