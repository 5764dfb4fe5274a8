#pragma once

#include "../common/lanes.h"

namespace weft::detail {

inline constexpr int kMaxTileLoops = 6;

/// A group of loops, cut into tiles. A tile has some loops whole and a part of the next, the cut loop. Only that loop
/// can be ragged, so the elements of any tile are a prefix of its flat index.
struct CutLoops {
  static constexpr Index kAlignedCut = 16;

  CutLoops() = default;

  /// Tiles of at most `most` elements. Spare column `counter` of `across` gives a tile's start along the cut loop.
  /// A long part is a multiple of `unit`, so that aligned runs stay aligned.
  WEFT_HOST_LIBRARY CutLoops(const Loops& loops, Index most, int counter, Index unit = kAlignedCut)
      : inside(loops.operands()), across(loops) {
    most = std::max<Index>(most, 1);
    while (across.count() > 1 && inside.count() + 1 < kMaxTileLoops && across.extent(0) > 0 &&
           most >= 2 * across.extent(0)) {
      most /= across.extent(0);
      inside.take(across, 0);
    }
    cutExtent = across.extent(0);
    Index even = cutExtent == 0 ? 1 : ceilDiv(cutExtent, ceilDiv(cutExtent, most));
    if (even < cutExtent && even >= 2 * unit) even = std::min(roundUp(even, unit), most / unit * unit);
    const int cut = inside.push(even);
    std::copy_n(across.strides(0), loops.operands(), &inside.stride(cut, 0));
    across.coarsen(0, even);
    across.stride(0, loops.operands() + counter) = even;
  }

  /// Makes neighbouring tiles share `steps` of the cut loop, and start `advance` apart.
  WEFT_HOST_LIBRARY void overlap(Index steps, Index advance) {
    for (int column = 0; column < across.operands() + Loops::kSpareColumns; ++column)
      across.stride(0, column) = across.stride(0, column) / cutLength() * advance;
    across.extent(0) = ceilDiv(cutExtent - steps, advance);
    inside.extent(cutLoop()) = advance + steps;
    halo = steps;
  }

  int cutLoop() const { return inside.count() - 1; }
  Index cutLength() const { return inside.extent(cutLoop()); }
  Index size() const { return inside.size(); }
  Index tiles() const { return across.size(); }

  Loops inside;
  Loops across;
  Index cutExtent = 0;
  Index halo = 0;
};

}  // namespace weft::detail
