#pragma once

#include "tiling.h"

namespace weft::detail {

/// Where the elements of a tile lie in one operand's memory.
class Footprint {
 public:
  /// Stretches of memory, each of this many bytes from its first element to the end of its last.
  struct Runs {
    Index count;
    Index bytes;
  };

  Footprint(int operand, Index elementSize) : operand_(operand), elementSize_(elementSize) {}

  /// Extends the tile along the first `indices` of some loops.
  WEFT_HOST_LIBRARY Footprint& add(const Loops& loops, Index indices) {
    for (int loop = 0; loop < loops.count() && indices > 1; ++loop) {
      const Edge edge{std::abs(loops.stride(loop, operand_)), std::min(loops.extent(loop), indices)};
      if (edge.extent <= 1) continue;
      edges_.insert(static_cast<int>(std::upper_bound(edges_.begin(), edges_.end(), edge) - edges_.begin()), edge);
      indices /= edge.extent;
      elements_ *= edge.extent;
    }
    return *this;
  }

  /// The same for the first `most` entries of a tile.
  Footprint& add(const Tiling& tiling, Index most = std::numeric_limits<Index>::max()) {
    const Index before = elements_;
    add(tiling.first, std::min(Index{1} << tiling.firstBits, most));
    return add(tiling.second, std::min(Index{1} << tiling.secondBits, most / (elements_ / before)));
  }

  /// Elements with fewer than `gap` bytes between them are in one piece.
  WEFT_HOST_LIBRARY Runs runs(Index gap) const {
    Runs all{1, elementSize_};
    for (const auto& [stride, extent] : edges_) {
      if (all.count == 1 && stride < all.bytes + gap) {
        all.bytes += (extent - 1) * stride;
      } else {
        all.count *= extent;
      }
    }
    return all;
  }

  /// How many aligned blocks of this size the tile touches for each of its elements, on average over its alignments.
  WEFT_HOST_LIBRARY double blocksPerElement(Index blockBytes) const {
    const auto [count, bytes] = runs(blockBytes);
    return std::min(
        static_cast<double>(count * (blockBytes + bytes - elementSize_)) / static_cast<double>(blockBytes * elements_),
        1.0);
  }

  Index elements() const { return elements_; }

 private:
  struct Edge {
    bool operator<(const Edge& other) const { return stride < other.stride; }
    Index stride;
    Index extent;
  };

  int operand_;
  Index elementSize_;
  Index elements_ = 1;
  InlineVector<Edge, kMaxRank> edges_;
};

/// Whether an operand, visited in the order of `loops`, leaves a sector of memory early and does not soon come back.
WEFT_LIBRARY bool isTransposed(const Loops& loops, int operand, Index elementSize) {
  constexpr Index kSoon = 256;
  Index run = elementSize;
  for (int loop = 0; elementSize != 0 && loop < loops.count() && run <= kSectorBytes; run *= loops.extent(loop++)) {
    for (int later = loop + 1; loops.stride(loop, operand) != 0 && later < loops.count(); ++later) {
      if (loops.reach(later, operand) < loops.reach(loop, operand))
        return Footprint(operand, elementSize).add(loops, kSoon).runs(1).bytes < kLineBytes;
    }
  }
  return false;
}

}  // namespace weft::detail
