// One way for a GPU to run a contraction: its kernel, its tiles, what is packed first, and how its sums are split.
#pragma once

#include "tiles.h"

namespace weft::detail {

/// Named by their instruction and their tile: `mma.sync` with 128 or 32 rows, and `wgmma` with 32 or 128 columns.
enum class ContractionKernel : std::uint8_t { Mma128, Wgmma32, Wgmma128, Mma32 };

/// What planning must know about a kernel on one GPU.
struct KernelShape {
  static constexpr int kPanelRowBytes = 128;
  static constexpr int kColumnStep = 32;

  bool isWgmma() const { return kernel == ContractionKernel::Wgmma32 || kernel == ContractionKernel::Wgmma128; }
  Index residentBlocks() const { return Index{multiprocessors} * blocksPerMultiprocessor; }

  /// Halves save a third of the multiplying, and cost two more passes over both factors and five launches.
  bool triesHalves(const ContractionLoops& problem) const {
    constexpr double kLeastUses = 600;
    constexpr double kLeastFlops = 1.5e10;
    constexpr Index kShortestSum = 256;
    const auto m = static_cast<double>(problem.m.size());
    const auto n = static_cast<double>(problem.n.size());
    return maySplitIntoHalves && m * n >= kLeastUses * (m + n) && problem.flops() >= kLeastFlops &&
           problem.k.size() >= kShortestSum && problem.k.size() <= INT32_MAX / 2;
  }

  /// Hopper's tiles are the narrowest that cover N in as few as the widest do, so that little padding is packed.
  int columnsFor(Index n) const {
    constexpr Index kSwizzledColumns = 8;
    if (!isWgmma()) return columns;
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
  bool maySplitIntoHalves = false;
  int leastVectorBytes = 0;     ///< in which it can gather the left factor
  int rhsColumnBytes = 0;       ///< in a panel
  std::array<int, 2> stages{};  ///< that fit in shared memory beside a tile of one part, and of two
};

/// The Hopper kernel's temporary: the right factor's panels, the ranges of floats that may become halves, and the left
/// factor's panels or its offsets along K.
struct Packing {
  static constexpr Index kVerdictBytes = 32;
  static constexpr Index kRowRangeBytes = 16;

  Index bytes() const { return rhsBytes + depthBytes + rangeBytes + lhsBytes; }

  Index rhsPanels = 0;
  Index rhsBytes = 0;
  Index depthBytes = 0;
  Index rangeBytes = 0;
  Index lhsPanels = 0;
  Index lhsBytes = 0;
};

struct ContractionSchedule {
  /// With no more than this, packing the right factor costs more than it saves.
  static constexpr Index kFewRowTiles = 6;

  WEFT_HOST_LIBRARY ContractionSchedule(const ContractionProblem& problem, const KernelShape& givenShape,
                                        RowOrder order)
      : shape(givenShape),
        tiles(problem, shape.rows, shape.columnsFor(problem.n.size()), shape.depth, shape.mayDouble, order),
        vectorBytes(tiles.lhsVectorBytes(problem)),
        splits(splitsFor(problem)) {}

  /// A gather that is repeated for many tiles must keep up with the tensor cores.
  bool usuallyPacksLhs(const ContractionProblem& problem) const {
    const Index repeatsWorthPacking = problem.types.lhs.is16BitFloat() ? vectorBytes / 2
                                      : vectorBytes < kPackedBytes     ? 16
                                                                       : 1024;
    return vectorBytes < 4 || tiles.columnTiles() > repeatsWorthPacking;
  }

  /// The left factor is also packed if it cannot be gathered.
  WEFT_HOST_LIBRARY Packing packing(const ContractionProblem& problem, bool packsLhs) const {
    if (!shape.isWgmma()) return {};
    const bool triesHalves = shape.triesHalves(problem);
    packsLhs =
        packsLhs || triesHalves || problem.sides[0].expression != nullptr || vectorBytes < shape.leastVectorBytes;
    const bool gathersRhs = shape.mayGatherRhs && !packsLhs && vectorBytes == kPackedBytes &&
                            problem.sides[1].expression == nullptr && tiles.m.tiles() <= kFewRowTiles &&
                            tiles.hasRhsVectors(problem);
    const Index steps = tiles.batches * tiles.k.tiles();
    const Index rhsPanels = gathersRhs ? 0 : steps * tiles.columnTiles();
    const Index lhsPanels = packsLhs ? steps * tiles.m.tiles() << tiles.subtileBits : 0;
    const Index lines = tiles.batches * (tiles.m.tiles() * shape.rows + tiles.columnTiles() * tiles.columns);
    return {rhsPanels,
            rhsPanels * tiles.columns * shape.rhsColumnBytes,
            packsLhs ? 0 : 2 * tiles.k.tiles() * shape.depth * Index{sizeof(Index)},
            triesHalves
                ? roundUp<Index>(Packing::kVerdictBytes + lines * Packing::kRowRangeBytes, KernelShape::kPanelRowBytes)
                : 0,
            lhsPanels,
            lhsPanels * shape.rows * KernelShape::kPanelRowBytes};
  }

  /// The temporary, the partial sums and the factors' copies are at most twice the operands. Copies, and padding the
  /// panels of small factors, may draw on half of the output's share.
  WEFT_HOST_LIBRARY bool fits(const ContractionProblem& problem, const Packing& temporary) const {
    constexpr Index kPaddingBytes = 4 << 20;
    const Index room = 2 * problem.factorBytes() +
                       std::min(problem.elementSize() * problem.results(), kPaddingBytes + problem.copiedBytes);
    const Index partialBytes = splits > 1 ? splits * sumBytes(problem) : 0;
    return !shape.isWgmma() || (stages() >= 2 && problem.copiedBytes + partialBytes + temporary.bytes() <= room);
  }

  int stages() const { return shape.stages[tiles.subtileBits]; }

  KernelShape shape;
  ContractionTiles tiles;
  Index vectorBytes;  ///< in which the left factor can be gathered
  Index splits;       ///< the partial sums of each result

 private:
  static Index sumBytes(const ContractionProblem& problem) {
    return problem.results() * std::max<Index>(problem.types.accumulator.size, 4);
  }

  /// Partial sums take no more memory than the factors do.
  Index splitsFor(const ContractionProblem& problem) const {
    const Index resident = shape.residentBlocks();
    if (shape.isWgmma() && tiles.hasShortSums(problem.elementSize(), resident)) return 1;
    return tiles.splits(resident, problem.factorBytes() / sumBytes(problem));
  }
};

}  // namespace weft::detail
