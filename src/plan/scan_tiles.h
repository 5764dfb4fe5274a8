#pragma once

#include "../device/launch.h"
#include "lanes.h"

namespace weft::detail {

/// A GPU block scans a tile of `rows` along the axis by `columns` across it. In memory, a tile's elements come as
/// `width` columns, then the rows, then further columns. 2^segmentBits threads share each column.
struct ScanTiles {
  ScanTiles(const Nest& nest, int threads, int itemsPerThread) {
    constexpr Index kLineBytes = 128;
    const Index length = nest.folded.size();
    const Index capacity = Index{threads} * itemsPerThread;
    const Index mostColumns = std::min(Index{4} * threads, nest.kept.size());
    const Index lineWidth = kLineBytes / std::max<Index>(nest.elementSize(nest.lead()), 2);
    const Index run = nest.foldsInnermost() ? 1 : nest.kept.extent(0);

    // As many whole columns as fit, or else part of a cache line's worth of them.
    const int wholeBits = ceilLog2(ceilDiv(length, itemsPerThread));
    const Index fitting = wholeBits == 0 ? std::min(capacity / length, mostColumns) : Index{threads} >> wholeBits;
    const Index leastWidth = std::min({run, std::max<Index>(lineWidth, 1), Index{threads} / 2});
    if (fitting >= leastWidth) {
      segmentBits = wholeBits;
      rows = static_cast<int>(length);
      width = static_cast<int>(std::min(run, fitting));
      columns = static_cast<int>(std::max<Index>(std::min(fitting, mostColumns) / width, 1) * width);
    } else {
      width = columns = static_cast<int>(leastWidth);
      segmentBits = floorLog2(threads / width);
      rows = itemsPerThread << segmentBits;
    }
    rowTiles = ceilDiv(length, rows);
    columnTiles = ceilDiv(nest.kept.size(), columns);
  }

  /// Tiles along the axis pass their totals on through a tree with this many children to a node, as a power of two.
  EIGEN_DEVICE_FUNC int radixBits() const { return segmentBits < 5 ? segmentBits : 5; }
  Index treeNodes() const {
    Index nodes = 0;
    for (Index level = rowTiles; rowTiles > 1 && level > 0; level >>= radixBits()) nodes += level;
    return nodes;
  }

  int width;
  int rows;
  int columns;
  int segmentBits;
  Index rowTiles;
  Index columnTiles;
};

}  // namespace weft::detail
