// Estimates the time of the TMA kernel as work over rates: the tensor cores', the cache's, and the memory's.
#pragma once

#include <cmath>

#include "../../tuning/hopper.h"
#include "tile.h"

namespace weft::detail {

inline double microsecondsToMove(double bytes, const GpuLimits& limits) {
  return bytes / (hopper::kUsableBandwidth * limits.bytesPerMicrosecond);
}

/// The clusters of so many blocks that run at once.
inline Index residentClusters(int blocks, const GpuLimits& limits) {
  constexpr int kGroup = hopper::kGroupedMultiprocessors;
  return blocks <= 2 ? limits.multiprocessors / blocks
                     : (limits.multiprocessors - kGroup / 2) / kGroup * (kGroup / blocks);
}

class TmaCost {
 public:
  /// It ignores the tile's splits, stages and buffers.
  WEFT_HOST_LIBRARY TmaCost(const ContractionProblem& problem, const TmaTarget& target, const TmaTile& tile,
                            bool hasVectorStores, const hopper::Rates& rates = hopper::kRates)
      : problem_(problem), target_(target), rates_(rates), lanes_(hasVectorStores ? target.lanes : 1) {
    const double terms = static_cast<double>(problem.k.extent(tile.depthLoop) * problem.elementSize());
    const double unit = TmaMath::of(problem.types.lhs).usesWarpGroups ? 32 : problem.elementSize() == 4 ? 64 : 128;
    const double paddedTerms = std::ceil(terms / tile.depthBytes) * tile.depthBytes;
    const double multiplying = multiplyingClocks(tile) * std::ceil(terms / unit) * unit / paddedTerms;

    double lines = 0;
    double bytes = 0;
    for (int side = 0; side < 2; ++side) {
      const TmaSide& box = tile.sides[side];
      const FactorLoops factor = tile.sideOf(problem, side);
      const Index offsets = offsetsOf(factor.operand);
      const double share = tile.isPaired && side == 1 ? 0.5 : 1;
      lines += share * box.size() * tile.depthBytes / box.lineBytes *
               (offsets % box.lineBytes == 0 ? 1 : rates.unalignedLine);
      bytes += share * box.size() * tile.depthBytes * terms / paddedTerms;
      const Index run = runOf(tile, factor.operand, problem.elementSize());
      memoryBytes_ +=
          static_cast<double>(problem.bytesOf(factor.operand)) * (1 + rates.readRunBytes / static_cast<double>(run));
    }
    stepClocks_ =
        overlapped(multiplying, std::max(bytes / rates_.cacheBytesPerClock, lines / rates_.copiedLinesPerClock));

    const int along = tile.outRunsAlongRows ? 0 : 1;
    gathersSums_ = tile.sides[along].first != 0;
    const Index run = runOf(tile, ContractionProblem::kOut, problem.types.result.size);
    const bool splitsSectors = (run | offsetsOf(ContractionProblem::kOut, run)) % kSectorBytes != 0;
    runsOfSum_ = static_cast<double>(problem.types.result.size) / static_cast<double>(std::min(run, kLineBytes));
    const double outWaste = 1 + (splitsSectors ? rates.splitRunBytes : rates.storedRunBytes) / static_cast<double>(run);
    memoryBytes_ += static_cast<double>(problem.bytesOf(ContractionProblem::kOut)) * outWaste;
  }

  WEFT_HOST_LIBRARY double microseconds(const TmaTile& tile) const {
    const double sums = tile.sides[0].size() * tile.sides[1].size();
    const int sumSize = target_.sumSizeOf(problem_, tile);
    const double sumBytes = sums * sumSize;
    // Where a line of the buffer is a row, the words that a warp puts at once share banks.
    const int conflicts = tile.outRunsAlongRows || sumSize > 8 ? 1 : sumSize / 2;
    const double putting = (1 + conflicts) * sumBytes / hopper::kSharedBytesPerClock + rates_.tileClocks;
    const double storing =
        (tile.isSmallBlock ? rates_.smallBlockStoring : 1) *
            std::max(sumBytes / rates_.storedBytesPerClock + sums * runsOfSum_ * rates_.storedRunClocks,
                     sums / lanes_ / rates_.storesPerClock + (gathersSums_ ? sums / rates_.gatheredSumsPerClock : 0)) +
        rates_.tileClocks;
    const auto steps = static_cast<double>(ceilDiv<Index>(tile.steps, tile.splits));
    // A warp group gives a stage back only when it has the next, so one stage fewer is being filled.
    const int filling = tile.stages - (TmaMath::of(problem_.types.lhs).usesWarpGroups && steps > 1);
    const double stepping = steps * std::max(stepClocks_, (hopper::kLoadClocks + stepClocks_) / filling);
    const auto waves =
        static_cast<double>(tile.isCluster ? ceilDiv(tile.tiles, residentClusters(tile.splits, target_.limits))
                                           : ceilDiv<Index>(tile.jobs(), target_.limits.multiprocessors));
    const double alone = stepping + putting + storing + (tile.isCluster ? rates_.clusterClocks : 0);
    const double following = tile.buffers == 0   ? alone + rates_.newBlockClocks + hopper::kLoadClocks
                             : tile.buffers == 1 ? putting + std::max(stepping, storing)
                                                 : std::max(stepping + putting, storing);
    const double time =
        (rates_.startClocks + (tile.isPaired ? rates_.pairClocks : 0)) / target_.limits.clocksPerMicrosecond +
        overlapped((alone + (waves - 1) * following) / target_.limits.clocksPerMicrosecond,
                   microsecondsToMove(memoryBytes_, target_.limits));
    if (!tile.storesPartialSums()) return time;
    // Their memory costs about a launch, one kernel adds them, and another then runs any epilogue.
    return time + (target_.hasEpilogue ? 3 : 2) * hopper::kLaunchMicroseconds +
           microsecondsToMove(sumBytes * static_cast<double>(tile.tiles * tile.splits), target_.limits);
  }

 private:
  /// Two kinds of work that run at once get in each other's way, most of all if they take equally long.
  double overlapped(double one, double other) const {
    const double longer = std::max(one, other);
    return longer + rates_.interference * one * one * other * other / (longer * longer * longer);
  }

  /// The bytes of an operand that a tile has side by side.
  Index runOf(const TmaTile& tile, int operand, Index size) const {
    Index run = size;
    for (Index before = 0; std::exchange(before, run) != run;) {
      for (int side = 0; side < 3; ++side) {
        const Loops& loops = side < 2 ? tile.sideOf(problem_, side).loops : problem_.k;
        for (int loop = 0; loop < loops.count(); ++loop) {
          if (loops.stride(loop, operand) != run) continue;
          const Index taken =
              side < 2 ? std::min<Index>(tile.sides[side].boxOf(loop), loops.extent(loop)) : loops.extent(loop);
          run *= taken;
          if (taken < loops.extent(loop)) return run;
        }
      }
    }
    return run;
  }

  /// Every bit that is set in an operand's strides, beyond those within a run.
  Index offsetsOf(int operand, Index run = kPackedBytes) const {
    Index offsets = 0;
    for (const Loops* loops : {&problem_.m, &problem_.n, &problem_.k}) {
      for (int loop = 0; loop < loops->count(); ++loop)
        offsets |= std::abs(loops->stride(loop, operand)) > run ? loops->stride(loop, operand) : 0;
    }
    return offsets;
  }

  /// For a whole step.
  double multiplyingClocks(const TmaTile& tile) const {
    const ScalarType type = problem_.types.lhs;
    const TmaMath math = TmaMath::of(type);
    const TmaShape shape = math.shapes[tile.shape];
    const double products = static_cast<double>(tile.capacity[0] * tile.capacity[1] * tile.depthBytes) /
                            static_cast<double>(type.size) * (type.kind == ScalarKind::Complex ? 4 : 1);
    if (math.usesWarpGroups) {
      constexpr double kGroupRows = 64;
      const double read = tile.capacity[0] / kGroupRows * (kGroupRows + tile.capacity[1]) * tile.depthBytes;
      const double written = (tile.sides[0].size() + tile.sides[1].size()) * tile.depthBytes;
      return std::max(overlapped(products * static_cast<double>(type.size) / hopper::kHalfFlopsPerClock,
                                 (read + written) / rates_.stageBytesPerClock),
                      rates_.stepClocks);
    }
    const double read =
        TmaMath::kMultiplyingWarps * (16.0 * shape.rowBlocks + 8 * shape.columnBlocks) * tile.depthBytes;
    if (type.size == (type.kind == ScalarKind::Complex ? 16 : 8)) {
      return overlapped(std::max(2 * products / (rates_.usableDoubleArithmetic * hopper::kDoubleFlopsPerClock),
                                 read / hopper::kSharedBytesPerClock),
                        rates_.stepClocks);
    }
    // Floats are bound by instructions, of which four warps issue one each.
    return (read / (4 * kWarpSize) * rates_.instructionsOfWord +
            products / (16 * 8 * 16) * rates_.instructionsOfBlock) /
               4 +
           rates_.stepClocks;
  }

  const ContractionProblem& problem_;
  const TmaTarget& target_;
  const hopper::Rates& rates_;
  int lanes_;
  double stepClocks_;
  bool gathersSums_;
  double runsOfSum_;  ///< of memory, within cache lines
  double memoryBytes_ = 0;
};

}  // namespace weft::detail
