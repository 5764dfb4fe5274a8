// One way for a GPU to run a contraction: its kernel, its tiles, what is packed first, and how its sums are split.
#pragma once

#include "tiles.h"

namespace weft::detail {

/// The generic kernel, the Hopper kernel's two widths, and the generic one with a small tile.
enum class ContractionKernel : std::uint8_t { Generic, Narrow, Wide, Small };

/// What planning must know about a kernel on one GPU.
struct KernelShape {
  static constexpr int kPanelRowBytes = 128;
  static constexpr int kColumnStep = 32;

  bool isHopper() const { return kernel == ContractionKernel::Narrow || kernel == ContractionKernel::Wide; }
  Index residentBlocks() const { return Index{multiprocessors} * blocksPerMultiprocessor; }

  /// Hopper's tiles are the narrowest that cover N in as few as the widest do, so that little padding is packed.
  int columnsFor(Index n) const {
    constexpr Index kSwizzledColumns = 8;
    if (!isHopper()) return columns;
    return static_cast<int>(n > columns ? roundUp<Index>(ceilDiv(n, ceilDiv(n, columns)), kColumnStep)
                                        : roundUp(n, kSwizzledColumns));
  }

  ContractionKernel kernel;
  int rows;
  int columns;
  int depth;
  int multiprocessors;
  int blocksPerMultiprocessor;
  bool mayDouble = false;
  bool mayGatherRhs = false;
  int leastVectorBytes = 0;     ///< in which it can gather the left factor
  int rhsColumnBytes = 0;       ///< in a panel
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
        tiles(plan, shape.rows, shape.columnsFor(plan.n.size()), shape.depth, shape.mayDouble, order),
        vectorBytes(tiles.lhsVectorBytes(plan)),
        splits(splitsFor(plan)) {}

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
            rhsPanels * tiles.columns * shape.rhsColumnBytes,
            packsLhs ? 0 : 2 * tiles.k.tiles() * shape.depth * Index{sizeof(Index)},
            plan.elementSize == 4 ? roundUp<Index>(rhsPanels * 4, KernelShape::kPanelRowBytes) : 0,
            lhsPanels,
            lhsPanels * shape.rows * KernelShape::kPanelRowBytes};
  }

  /// The temporary, the partial sums and the factors' copies are at most twice the operands. Copies, and padding the
  /// panels of small factors, may draw on half of the output's share.
  WEFT_OUTLINE bool fits(const ContractionPlan& plan, const Packing& temporary) const {
    constexpr Index kPaddingBytes = 4 << 20;
    const Index room =
        2 * plan.factorBytes() + std::min(plan.elementSize * plan.results(), kPaddingBytes + plan.copiedBytes);
    const Index partialBytes = splits > 1 ? splits * sumBytes(plan) : 0;
    return !shape.isHopper() || (stages() >= 2 && plan.copiedBytes + partialBytes + temporary.bytes() <= room);
  }

  int stages() const { return shape.stages[tiles.partBits]; }

  KernelShape shape;
  ContractionTiles tiles;
  Index vectorBytes;  ///< in which the left factor can be gathered
  Index splits;       ///< the partial sums of each result

 private:
  /// Sums of 16-bit factors are floats.
  static Index sumBytes(const ContractionPlan& plan) { return plan.results() * std::max<Index>(plan.elementSize, 4); }

  /// Partial sums take no more memory than the factors do.
  Index splitsFor(const ContractionPlan& plan) const {
    const Index resident = shape.residentBlocks();
    if (shape.isHopper() && tiles.hasShortSums(plan.elementSize, resident)) return 1;
    return tiles.splits(resident, plan.factorBytes() / sumBytes(plan));
  }
};

}  // namespace weft::detail
