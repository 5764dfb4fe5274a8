// A tile of the contraction kernel whose factors the tensor memory accelerator (TMA) loads, as plain data.
//
// Each side of the tile, its rows or its columns, is a box over one or two of the problem's loops. A step of K covers
// `depthBytes` of one loop. In shared memory a box is swizzled lines, which lie along K or along the box's first loop.
#pragma once

#include "../../../contraction/problem.h"
#include "../../../device/launch.h"
#include "../../common/lanes.h"

namespace weft::detail {

/// The sums of one warp in blocks of 16 x 8, or of one warp group in blocks of 64 x 8.
struct TmaShape {
  int rowBlocks = 0;
  int columnBlocks = 0;
  /// One instruction for 256 columns needs more registers than a thread of a larger block starts with.
  bool needsSmallBlock = false;
};

/// The kernel's arithmetic for one type of factor.
struct TmaMath {
  static constexpr int kMultiplyingWarps = 8;
  static constexpr int kLoadingWarps = 2;
  static constexpr int kMostShapes = 6;

  static constexpr int storingWarps(bool isSmallBlock) { return isSmallBlock ? 2 : 6; }
  static constexpr int threads(bool isSmallBlock) {
    return (kMultiplyingWarps + kLoadingWarps + storingWarps(isSmallBlock)) * kWarpSize;
  }

  /// Smallest first. A type with no shapes has no such kernel.
  static constexpr TmaMath of(ScalarType type) {
    if (type.is16BitFloat()) return {true, 6, {{{1, 4}, {1, 8}, {1, 16}, {4, 4}, {1, 24}, {1, 32, true}}}};
    if (type.kind == ScalarKind::Tf32) return {true, 4, {{{1, 8}, {1, 16}, {1, 24}, {1, 32, true}}}};
    if (type.kind == ScalarKind::Integer && type.size == 1)
      return {true, 4, {{{1, 4}, {1, 16}, {1, 24}, {1, 32, true}}}};
    if (type.kind == ScalarKind::Float) return {false, 4, {{{1, 1}, {1, 4}, {2, 3}, {2, 6}}}};
    if (type.kind == ScalarKind::Double) return {false, 6, {{{1, 1}, {1, 4}, {2, 3}, {2, 4}, {2, 6}, {2, 8}}}};
    if (type.kind == ScalarKind::Complex && type.size == 8) return {false, 2, {{{1, 1}, {2, 3}}}};
    if (type.kind == ScalarKind::Complex && type.size == 16) return {false, 3, {{{1, 1}, {1, 3}, {2, 3}}}};
    return {};
  }

  bool usesWarpGroups = false;
  int shapeCount = 0;
  std::array<TmaShape, kMostShapes> shapes{};
};

struct TmaSide {
  static constexpr int kNoLoop = -1;
  static constexpr int kLongestBox = 256;

  int size() const { return firstBox * secondBox; }
  /// The box's extent along one of its group's loops.
  int boxOf(int loop) const { return loop == first ? firstBox : loop == second ? secondBox : 1; }

  int first;
  int second;
  int firstBox;
  int secondBox;
  int lineBytes;
  bool runsAlongK;
};

/// One side of a problem: a factor, and the loops that only it and the output have.
struct FactorLoops {
  FactorLoops(const ContractionLoops& problem, bool isLeft)
      : operand(isLeft ? problem.lhs : problem.rhs), loops(isLeft ? problem.m : problem.n) {}

  int operand;
  const Loops& loops;
};

struct TmaTile {
  static constexpr int kMostStages = 12;
  static constexpr int kMostClusterBlocks = 8;
  static constexpr int kMostGridLoops = 10;
  static constexpr int kMostOuterDepthLoops = 4;

  /// Tall tiles take shorter steps, so that enough stages fit.
  static constexpr int depthBytesFor(int rows) {
    return static_cast<int>(rows > TmaSide::kLongestBox ? kLineBytes / 2 : kLineBytes);
  }

  /// The rows for 0, and the columns for 1.
  FactorLoops sideOf(const ContractionLoops& problem, int side) const { return {problem, (side == 0) != swapsFactors}; }
  const TmaSide& leftSide() const { return sides[swapsFactors ? 1 : 0]; }
  bool storesPartialSums() const { return splits > 1 && !isCluster; }
  /// A pair's second block may have no tile of its own. It then repeats the first's, and stores nothing.
  Index jobs() const { return (isPaired ? tiles / rowTiles * roundUp<Index>(rowTiles, 2) : tiles) * splits; }
  int clusterBlocks() const { return isPaired ? 2 : isCluster ? splits : 1; }

  bool swapsFactors;
  bool outRunsAlongRows;
  int shape;
  bool isSmallBlock;  ///< as that shape needs
  int warpsAlongColumns;
  std::array<int, 2> capacity;  ///< the rows and columns that are multiplied, of which the boxes may fill fewer
  std::array<TmaSide, 2> sides;
  int depthLoop;
  int depthBytes;
  Index tiles;
  Index rowTiles;  ///< of those, side by side along the rows
  bool isPaired;   ///< two blocks with neighbouring rows take turns at loading their columns for both
  Index steps;     ///< of K, for a whole tile
  int splits;      ///< the blocks that share those
  bool isCluster;  ///< they add their sums through each other's shared memory
  int stages;
  int buffers;  ///< for finished sums. With none, a block has one job, and its sums take the place of the stages.
};

/// Where things lie in a block's shared memory.
struct TmaLayout {
  static constexpr int kBarrierBytes = 256;

  /// `sumSize` is that of a sum as it waits to be stored.
  TmaLayout(const TmaTile& tile, int sumSize) {
    constexpr int kSwizzleBytes = 1024;
    const auto bytesOf = [&](int lines) { return roundUp(lines * tile.depthBytes, kSwizzleBytes); };
    rowBytes = bytesOf(tile.sides[0].size());
    stageBytes = rowBytes + bytesOf(tile.sides[1].size());
    lastStageBytes = std::max(bytesOf(tile.capacity[0]), rowBytes + bytesOf(roundUp(tile.capacity[1], 16)));
    // Sums are put in whole blocks. An odd number of 16-byte chunks in a line spreads them over the banks.
    const std::array padded{roundUp(tile.sides[0].size(), 16), roundUp(tile.sides[1].size(), sumSize == 2 ? 16 : 8)};
    const int pitch = padded[tile.outRunsAlongRows ? 0 : 1] * sumSize + 16;
    sumStrides = {tile.outRunsAlongRows ? sumSize : pitch, tile.outRunsAlongRows ? pitch : sumSize};
    bufferBytes = padded[tile.outRunsAlongRows ? 1 : 0] * pitch;
  }

  int endOfStages(const TmaTile& tile) const { return (tile.stages - 1) * stageBytes + lastStageBytes; }
  int sumsOffset(const TmaTile& tile) const { return tile.buffers == 0 ? 0 : endOfStages(tile); }
  int barriersOffset(const TmaTile& tile) const {
    return std::max(sumsOffset(tile) + std::max(tile.buffers, 1) * bufferBytes, endOfStages(tile));
  }
  int bytes(const TmaTile& tile) const { return barriersOffset(tile) + kBarrierBytes; }

  /// The most that fit beside so many buffers.
  int stagesWithin(int budget, int buffers) const {
    budget -= kBarrierBytes;
    const int spare = budget - buffers * bufferBytes - lastStageBytes;
    return spare < 0 || bufferBytes > budget ? 0 : std::min(spare / stageBytes + 1, TmaTile::kMostStages);
  }

  int rowBytes;  ///< of a stage, after which come the columns
  int stageBytes;
  int lastStageBytes;  ///< that the warps read, as they multiply whole blocks
  std::array<int, 2> sumStrides{};
  int bufferBytes;
};

/// What the kernel offers for one type and one epilogue.
struct TmaTarget {
  /// Sums that are still to be added are wide.
  int sumSizeOf(const ContractionLoops& problem, const TmaTile& tile) const {
    return tile.splits > 1 ? static_cast<int>(problem.types.accumulator.size) : sumSize;
  }

  GpuLimits limits;
  int sumSize;  ///< of a sum as the epilogue takes it
  int lanes;    ///< the neighbours that a thread can store at once
  bool hasEpilogue = false;
  Precision precision = Precision::Full;
};

/// Whether neighbours along the first loop of `group` are aligned vectors, or one element, in all that is stored.
WEFT_LIBRARY bool storesVectors(const ContractionProblem& problem, const Loops& group, int lanes) {
  bool all = group.extent(0) % lanes == 0;
  for (int operand = 0; all && operand < problem.epilogueOperands; ++operand) {
    const Index size = problem.operands[operand].type->size;
    if (size == 0 || (operand != ContractionProblem::kOut && group.stride(0, operand) == 0)) continue;
    Index offsets = problem.addresses[operand];
    for (const Loops* loops : {&problem.batch, &problem.m, &problem.n}) {
      for (int loop = loops == &group ? 1 : 0; loop < loops->count(); ++loop) offsets |= loops->stride(loop, operand);
    }
    all = group.stride(0, operand) == size && offsets % (size * lanes) == 0;
  }
  return all;
}

}  // namespace weft::detail
