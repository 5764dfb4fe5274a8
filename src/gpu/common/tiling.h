// Tiles for operands that disagree on which loop is fastest.
#pragma once

#include "lanes.h"

namespace weft::detail {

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
WEFT_LIBRARY Tiling tilingBetween(Loops loops, int firstOperand, int secondOperand) {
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
