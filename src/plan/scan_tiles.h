#pragma once

#include <optional>

#include "../device/launch.h"
#include "lanes.h"

namespace weft::detail {

/// A GPU block scans a tile of `rows` along the axis by `columns` across it, in shared memory. 2^segmentBits threads
/// share each column, and take an odd number of rows each, which keeps them in different banks.
struct ScanTiles {
  /// None if a thread for each column does better, or the strides are too large.
  WEFT_OUTLINE static std::optional<ScanTiles> plan(const Nest& nest, int threads, int mostItems,
                                                    const GpuLimits& limits) {
    constexpr Index kLineBytes = 128;
    const Index length = nest.folded.size();
    const Index size = std::max<Index>(nest.elementSize(nest.lead()), 2);
    const Index run = nest.foldsInnermost() ? 1 : nest.kept.extent(0);
    const Index lineWidth = std::min<Index>(kLineBytes / size, threads / 2);
    if (run >= lineWidth && nest.kept.size() >= limits.residentThreads() / 2) return std::nullopt;

    ScanTiles tiles;
    const int wholeBits = ceilLog2(ceilDiv(length, mostItems));
    tiles.isFlat = run < lineWidth && (run > 1 || wholeBits < floorLog2(kWarpSize)) && isContiguous(nest, run);
    tiles.width = static_cast<int>(tiles.isFlat ? run : Index{1} << std::min(ceilLog2(run), floorLog2(lineWidth)));
    tiles.segmentBits = std::min(wholeBits, floorLog2(threads / tiles.width));
    tiles.items = static_cast<int>(std::min<Index>(ceilDiv(length, Index{1} << tiles.segmentBits) | 1, mostItems));
    tiles.rows = static_cast<int>(std::min(length, Index{tiles.items} << tiles.segmentBits));
    tiles.rowTiles = ceilDiv(length, tiles.rows);

    // Very short columns come several to a thread.
    const int sharers = tiles.isFlat && tiles.segmentBits == 0 ? mostItems / tiles.rows : 1;
    const int slabs = tiles.isFlat && tiles.rowTiles > 1 ? 1 : (threads >> tiles.segmentBits) * sharers / tiles.width;
    tiles.columns = slabs * tiles.width;
    tiles.columnTiles = ceilDiv(nest.kept.size(), tiles.columns);
    if (run > 1 && !tiles.isFlat) tiles.width = tiles.columns;

    for (int operand = 0; operand < nest.count(); ++operand) {
      const Index unit = run > 1 && tiles.isFlat ? nest.kept.stride(0, operand) : nest.folded.stride(0, operand);
      tiles.flatStrides.push_back(unit);
      tiles.itemStrides.push_back(unit * (tiles.isFlat ? threads : 1 << tiles.segmentBits));
      if (std::abs(tiles.itemStrides.back()) > std::numeric_limits<int>::max()) return std::nullopt;
    }
    return tiles;
  }

  /// Tiles along the axis pass their totals on through a tree with this many children to a node, as a power of two.
  int radixBits() const { return std::min(segmentBits, floorLog2(kWarpSize)); }
  Index treeNodes() const {
    Index nodes = 0;
    for (Index level = rowTiles; rowTiles > 1 && level > 0; level >>= radixBits()) nodes += level;
    return nodes;
  }

  /// In memory, a tile's elements come as `width` columns, then the rows, then further columns. In a flat tile they are
  /// evenly spaced, and threads load them in that order; otherwise each thread loads from one column.
  bool isFlat = false;
  int width = 0;
  int rows = 0;
  int columns = 0;
  int segmentBits = 0;
  int items = 0;
  Index rowTiles = 0;
  Index columnTiles = 0;
  std::vector<Index> flatStrides;
  std::vector<Index> itemStrides;  ///< between the elements that one thread loads

 private:
  static bool isContiguous(const Nest& nest, Index run) {
    const int slabLoop = run > 1 ? 1 : 0;
    bool all = nest.kept.count() <= slabLoop + 1;
    for (int operand = 0; operand < nest.count(); ++operand) {
      const Index along = nest.folded.stride(0, operand);
      all = all && (run == 1 || along == run * nest.kept.stride(0, operand)) &&
            (nest.kept.size() == run || nest.kept.stride(slabLoop, operand) == along * nest.folded.size());
    }
    return all;
  }
};

}  // namespace weft::detail
