// Estimates the time of the TMA kernel as work over rates: the tensor cores', the cache's, and the memory's.
#pragma once

#include <cmath>

#include "../../tuning/hopper.h"
#include "tile.h"

namespace weft::detail {

inline double microsecondsToMove(double bytes, const GpuLimits& limits, const hopper::Rates& rates = hopper::kRates) {
  return bytes / (rates.usableBandwidth * limits.bytesPerMicrosecond);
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
      lines += static_cast<double>(box.size()) * tile.depthBytes / box.lineBytes;
      bytes += box.size() * tile.depthBytes * terms / paddedTerms;
      const FactorLoops factor = tile.sideOf(problem, side);
      memoryBytes_ +=
          static_cast<double>(problem.bytesOf(factor.operand)) *
          (box.runsAlongK ? 1
                          : wasteOf(factor.loops, box.first, box.firstBox, problem.elementSize(), rates.readRunBytes));
    }
    stepClocks_ =
        overlapped(multiplying, std::max(bytes / rates_.cacheBytesPerClock, lines / rates_.copiedLinesPerClock));

    const int along = tile.outRunsAlongRows ? 0 : 1;
    outWaste_ = wasteOf(tile.sideOf(problem, along).loops, 0, tile.sides[along].boxOf(0), problem.types.result.size,
                        rates.storedRunBytes);
    memoryBytes_ += static_cast<double>(problem.bytesOf(ContractionProblem::kOut)) * outWaste_;
  }

  WEFT_HOST_LIBRARY double microseconds(const TmaTile& tile) const {
    const double sums = tile.sides[0].size() * tile.sides[1].size();
    const double sumBytes = sums * target_.sumSizeOf(problem_, tile);
    const double putting = 2 * sumBytes / hopper::kSharedBytesPerClock + rates_.tileClocks;
    const double storing =
        std::max(sumBytes * outWaste_ / rates_.storedBytesPerClock, sums / lanes_ / rates_.storesPerClock) +
        rates_.tileClocks;
    const double stepping = static_cast<double>(ceilDiv<Index>(tile.steps, tile.splits)) *
                            std::max(stepClocks_, (rates_.loadClocks + stepClocks_) / tile.stages);
    const auto waves =
        static_cast<double>(tile.isCluster ? ceilDiv(tile.tiles, residentClusters(tile.splits, target_.limits))
                                           : ceilDiv<Index>(tile.tiles * tile.splits, target_.limits.multiprocessors));
    const double alone = stepping + putting + storing + (tile.isCluster ? rates_.clusterClocks : 0);
    const double following = tile.buffers == 0   ? alone + rates_.newBlockClocks + rates_.loadClocks
                             : tile.buffers == 1 ? putting + std::max(stepping, storing)
                                                 : std::max(stepping + putting, storing);
    const double time = overlapped((alone + (waves - 1) * following) / target_.limits.clocksPerMicrosecond,
                                   microsecondsToMove(memoryBytes_, target_.limits, rates_));
    if (!tile.storesPartialSums()) return time;
    return time + hopper::kLaunchMicroseconds +
           microsecondsToMove(sumBytes * static_cast<double>(tile.tiles * tile.splits), target_.limits, rates_);
  }

 private:
  /// Two kinds of work that run at once still get in each other's way.
  double overlapped(double one, double other) const {
    return std::max(one, other) + rates_.interference * std::min(one, other);
  }

  /// The factor by which short runs of memory slow a transfer.
  static double wasteOf(const Loops& loops, int loop, int box, Index size, double runBytes) {
    if (box >= loops.extent(loop)) return 1;
    const Index run = box * size;
    return 1 + (run % kSectorBytes == 0 ? 1 : 2) * runBytes / static_cast<double>(run);
  }

  /// For a whole step.
  double multiplyingClocks(const TmaTile& tile) const {
    const ScalarType type = problem_.types.lhs;
    const TmaMath math = TmaMath::of(type);
    const auto [rowBlocks, columnBlocks] = math.shapes[tile.shape];
    const double products = static_cast<double>(tile.capacity[0] * tile.capacity[1] * tile.depthBytes) /
                            static_cast<double>(type.size) * (type.kind == ScalarKind::Complex ? 4 : 1);
    if (math.usesWarpGroups) {
      constexpr double kGroupRows = 64;
      const double read = tile.capacity[0] / kGroupRows * (kGroupRows + tile.capacity[1]) * tile.depthBytes;
      return std::max({products * static_cast<double>(type.size) / hopper::kHalfFlopsPerClock,
                       read / hopper::kSharedBytesPerClock, rates_.stepClocks});
    }
    const double read = TmaMath::kMultiplyingWarps * (16.0 * rowBlocks + 8 * columnBlocks) * tile.depthBytes;
    if (type.size == (type.kind == ScalarKind::Complex ? 16 : 8)) {
      return overlapped(std::max(2 * products / hopper::kDoubleFlopsPerClock, read / hopper::kSharedBytesPerClock),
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
  double outWaste_;
  double memoryBytes_ = 0;
};

}  // namespace weft::detail
