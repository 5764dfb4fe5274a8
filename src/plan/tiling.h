// Tiles for operands that disagree on which loop is fastest.
#pragma once

#include "lanes.h"

namespace weft::detail {

/// The bytes that an operand has in a row among the first `elements` indices of the loops.
WEFT_OUTLINE inline Index runWithin(Loops loops, int operand, Index elementSize, Index elements) {
  for (int loop = 0; loop < loops.count(); elements /= loops.extent(loop++))
    loops.extent(loop) = std::min(loops.extent(loop), elements);
  loops.sortBy(operand);
  Index run = elementSize;
  for (int loop = 0; loop < loops.count() && std::abs(loops.stride(loop, operand)) <= run; ++loop) {
    run += (loops.extent(loop) - 1) * std::abs(loops.stride(loop, operand));
  }
  return run;
}

/// Whether an operand, visited in the order of `loops`, leaves a sector of memory early and does not soon come back.
WEFT_OUTLINE inline bool isTransposed(const Loops& loops, int operand, Index elementSize) {
  constexpr Index kSoon = 256;
  Index run = elementSize;
  for (int loop = 0; elementSize != 0 && loop < loops.count() && run <= kSectorBytes; run *= loops.extent(loop++)) {
    for (int later = loop + 1; loops.stride(loop, operand) != 0 && later < loops.count(); ++later) {
      if (loops.reach(later, operand) < loops.reach(loop, operand))
        return runWithin(loops, operand, elementSize, kSoon) < 4 * kSectorBytes;
    }
  }
  return false;
}

/// Two flat indices that together cover a group of loops, and a tile of 2^firstBits x 2^secondBits of them.
struct Tiling {
  Index firstTiles() const { return ceilDiv(first.size(), Index{1} << firstBits); }
  Index secondTiles() const { return ceilDiv(second.size(), Index{1} << secondBits); }
  Index tiles() const { return firstTiles() * secondTiles(); }

  Loops first;
  Loops second;
  int firstBits = 0;
  int secondBits = 0;
};

/// Deals loops out so that the first index runs through one operand's neighbours, and the second through another's.
WEFT_OUTLINE inline Tiling tilingBetween(Loops loops, int firstOperand, int secondOperand) {
  Tiling tiling{Loops(loops.operands()), Loops(loops.operands())};
  while (loops.count() > 0) {
    const bool goesFirst = tiling.first.size() <= tiling.second.size();
    (goesFirst ? tiling.first : tiling.second).take(loops, loops.fastest(goesFirst ? firstOperand : secondOperand));
  }
  tiling.first.merge();
  tiling.second.merge();
  return tiling;
}

}  // namespace weft::detail
