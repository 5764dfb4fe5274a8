// One way for a GPU to run a contraction: its kernel, its tiles, what is packed first, and how its sums are split.
#pragma once

#include "contraction_tiles.h"

namespace weft::detail {

/// The generic kernel, and the Hopper kernel's two widths.
enum class ContractionKernel : std::uint8_t { Generic, Narrow, Wide };

/// What planning must know about a kernel on one GPU.
struct KernelShape {
  static constexpr int kPanelRowBytes = 128;

  bool isHopper() const { return kernel != ContractionKernel::Generic; }
  Index residentBlocks() const { return Index{multiprocessors} * blocksPerMultiprocessor; }

  ContractionKernel kernel;
  int rows;
  int columns;
  int depth;
  int multiprocessors;
  int blocksPerMultiprocessor;
  bool mayDouble = false;
  bool mayGatherRhs = false;
  int leastVectorBytes = 0;  ///< in which it can gather the left factor
  int rhsPanelBytes = 0;
  std::array<int, 2> stages{};  ///< that fit in shared memory beside a tile of one part, and of two
};

/// The Hopper kernel's temporary: the right factor's panels and their bounds, and the left one's panels or its offsets
/// along K.
struct Packing {
  Index bytes() const { return rhsBytes + depthBytes + boundBytes + lhsBytes; }

  Index rhsPanels = 0;
  Index rhsBytes = 0;
  Index depthBytes = 0;
  Index boundBytes = 0;
  Index lhsPanels = 0;
  Index lhsBytes = 0;
};

struct ContractionSchedule {
  /// With no more than this, packing the right factor costs more than it saves.
  static constexpr Index kFewRowTiles = 6;

  WEFT_OUTLINE ContractionSchedule(const ContractionPlan& plan, const KernelShape& givenShape, RowOrder order)
      : shape(givenShape),
        tiles(plan, shape.rows, shape.columns, shape.depth, shape.mayDouble, order),
        vectorBytes(tiles.lhsVectorBytes(plan)) {}

  /// A gather that is repeated for many tiles must keep up with the tensor cores.
  bool usuallyPacksLhs(const ContractionPlan& plan) const {
    const Index repeatsWorthPacking = plan.elementSize == 2 ? vectorBytes / 2 : vectorBytes < kPackedBytes ? 16 : 1024;
    return vectorBytes < 4 || tiles.columnTiles() > repeatsWorthPacking;
  }

  /// The left factor is also packed if it cannot be gathered.
  WEFT_OUTLINE Packing packing(const ContractionPlan& plan, bool packsLhs) const {
    if (!shape.isHopper()) return {};
    packsLhs = packsLhs || plan.sides[0].expression != nullptr || vectorBytes < shape.leastVectorBytes;
    const bool gathersRhs = shape.mayGatherRhs && !packsLhs && vectorBytes == kPackedBytes &&
                            plan.sides[1].expression == nullptr && tiles.m.tiles() <= kFewRowTiles &&
                            tiles.hasRhsVectors(plan);
    const Index steps = tiles.batches * tiles.k.tiles();
    const Index rhsPanels = gathersRhs ? 0 : steps * tiles.columnTiles();
    const Index lhsPanels = packsLhs ? steps * tiles.m.tiles() << tiles.partBits : 0;
    return {rhsPanels,
            rhsPanels * shape.rhsPanelBytes,
            packsLhs ? 0 : 2 * tiles.k.tiles() * shape.depth * Index{sizeof(Index)},
            plan.elementSize == 4 ? roundUp<Index>(rhsPanels * 4, KernelShape::kPanelRowBytes) : 0,
            lhsPanels,
            lhsPanels * shape.rows * KernelShape::kPanelRowBytes};
  }

  /// A temporary is at most twice the operands. Padding the panels of small factors may draw on the output's share.
  WEFT_OUTLINE bool fits(const ContractionPlan& plan, const Packing& temporary) const {
    constexpr Index kPaddingBytes = 4 << 20;
    const Index unit = plan.elementSize * plan.batch.size();
    const Index room = 2 * unit * plan.k.size() * (plan.m.size() + plan.n.size()) +
                       std::min(unit * plan.m.size() * plan.n.size(), kPaddingBytes);
    return !shape.isHopper() || (stages() >= 2 && temporary.bytes() <= room);
  }

  int stages() const { return shape.stages[tiles.partBits]; }

  /// The number of partial sums that each result is best split into.
  Index splits(Index elementSize) const {
    const Index resident = shape.residentBlocks();
    return shape.isHopper() && tiles.hasShortSums(elementSize, resident) ? 1 : tiles.splits(resident);
  }

  KernelShape shape;
  ContractionTiles tiles;
  Index vectorBytes;  ///< in which the left factor can be gathered
};

}  // namespace weft::detail
