// The shape of the tile for each family of kernels.
#pragma once

#include <optional>

#include "tile_plan.h"
#include "tiling.h"

namespace weft::detail {

inline Index knob(const char* name, Index fallback) {
  const char* v = std::getenv(name);
  return v ? std::atoll(v) : fallback;
}

/// With this much for each thread, several blocks share a multiprocessor, and some load while others compute.
inline const Index kTileBytesPerThread = knob("K_BYTES", 128);
/// Below this size a problem lives in cache, where more blocks count for more than long runs.
inline constexpr Index kCachedBytes = Index{4} << 20;

class TileShaper {
 public:
  TileShaper(const Nest& nest, const LaunchSettings& settings, const TileWork& work)
      : nest_(nest), settings_(settings), work_(work), operands_(nest, work.stagesOutput) {}

  /// For a reduction or a scan, whose rows may go on in further tiles.
  WEFT_OUTLINE TilePlan forFolding() {
    const Index kGoodRunBytes = knob(work_.stagesOutput ? "K_SCANRUN" : "K_RUN", work_.stagesOutput ? 256 : 512);
    const int threads = settings_.threads();
    const Index least = work_.isSerial ? threads : rowsWithin(isCached() ? kSectorBytes : kGoodRunBytes);
    const Index rows = std::min<Index>({least, threads, nest_.kept.size()});
    return finish(shrunkToFit(threads, [&](Index elements) {
      TileGroup second(nest_.folded, elements / rows, 1);
      const Index most = second.tiles() > 1 ? threads : std::max(rows, rowsForParallelism(second));
      return std::pair(TileGroup(nest_.kept, std::min(most, elements / second.size()), 0), std::move(second));
    }));
  }

  /// The first group follows the output through memory, and the second an input.
  WEFT_OUTLINE TilePlan forTransposing() {
    return finish(shrunkToFit(settings_.threads(), [&](Index elements) {
      const Index edge = TileGroup(nest_.kept, Index{1} << ceilDiv(floorLog2(elements), 2), 0).size();
      TileGroup second(nest_.folded, elements / edge, 1);
      return std::pair(TileGroup(nest_.kept, elements / second.size(), 0), std::move(second));
    }));
  }

  /// For fused rows, which must stay on chip: in one block, or else in a team of blocks that run together. None if the
  /// rows are too long for that.
  WEFT_OUTLINE std::optional<TilePlan> forRows() {
    const Index most = settings_.sharedBudget();
    const Index length = nest_.folded.size();
    const Index narrowest = isCached() ? kPackedBytes : knob("K_NARROW", 2 * kSectorBytes);
    for (const Index bytes : {most / 3, most / 2, most}) {
      for (Index run = kLineBytes * 2; run >= (bytes == most / 3 ? kLineBytes : narrowest); run /= 2) {
        const Index rows = rowsWithin(run);
        if (productOverflows(rows * length, operands_.bytesPerElement(), bytes)) continue;
        if (bytes == most && rows > 1 && !isCached() && knob("K_NOBIG", 0)) continue;
        TileGroup second(nest_.folded, 2 * length, 1);
        if (second.tiles() > 1) continue;
        const Index usual = std::min(usualElements(settings_.threads()) / length, rowsForParallelism(second));
        TileGroup first(nest_.kept, std::max(rows, usual), 0);
        const int threads = threadsFor(first.size() * length * operands_.bytesPerElement());
        TilePlan plan(nest_, operands_, std::move(first), std::move(second), threads, work_);
        if (plan.sharedBytes <= bytes - (bytes < most ? kReservedBytes : 0)) return finish(std::move(plan));
      }
    }
    return forTeams();
  }

 private:
  static constexpr Index kSectorBytes = 32;
  static constexpr Index kLineBytes = 128;
  /// What each resident block takes beyond its own shared memory.
  static constexpr Index kReservedBytes = 1024;

  std::optional<TilePlan> forTeams() {
    // Every member reads the totals of all the others, so small teams come first.
    const Index largest =
        std::min<Index>({settings_.limits.multiprocessors, settings_.maxBlocks(kMaxBlock), knob("K_TEAM", 1000)});
    const Index most = settings_.sharedBudget();
    for (const auto& [run, bytes, members] :
         {std::array{2 * kLineBytes, most / 7, largest / 8}, std::array{kLineBytes, most / 7, largest / 4},
          std::array{kLineBytes, most / 5, largest}, std::array{kLineBytes / 2, most / 3, largest}}) {
      TileGroup first(nest_.kept, rowsWithin(run), 0);
      TileGroup second(nest_.folded, bytes / operands_.bytesPerElement() / first.size(), 1);
      if (second.tiles() > members) continue;
      TilePlan plan(nest_, operands_, std::move(first), std::move(second), threadsFor(bytes), work_);
      if (plan.sharedBytes <= most) return finish(std::move(plan));
    }
    return std::nullopt;
  }

  bool isCached() const { return nest_.kept.size() * nest_.folded.size() < kCachedBytes / operands_.bytesPerElement(); }

  Index usualElements(int threads) const {
    const bool hasPolicy = settings_.itemsPerThread != LaunchSettings::kUnset;
    return Index{threads} *
           std::max<Index>(hasPolicy ? settings_.itemsPerThread : kTileBytesPerThread / operands_.bytesPerElement(), 1);
  }

  int threadsFor(Index tileBytes) const {
    return settings_.threads(std::clamp(1 << floorLog2(tileBytes / kTileBytesPerThread), kDefaultBlock, kMaxBlock));
  }

  /// The most rows in a tile that leave each multiprocessor a few tiles, or each thread one element.
  Index rowsForParallelism(const TileGroup& second) const {
    return std::max(nest_.kept.size() / (Index{4} * settings_.limits.multiprocessors),
                    settings_.threads() / second.size());
  }

  /// The rows that a tile needs for runs of this many bytes in the lead input, and in a staged output.
  Index rowsWithin(Index bytes) const {
    Index most = 1;
    for (const int slot : {nest_.lead(), work_.stagesOutput ? 0 : nest_.lead()}) {
      Index rows = 1;
      for (int loop = 0; loop < nest_.kept.count(); ++loop) {
        const Index stride = std::abs(nest_.kept.stride(loop, slot));
        if (stride == 0 || stride >= bytes) break;
        rows *= std::min(nest_.kept.extent(loop), ceilDiv(bytes, stride));
      }
      most = std::max(most, rows);
    }
    return most;
  }

  /// Short runs take more shared memory than their elements do.
  template <class Shape>
  TilePlan shrunkToFit(int threads, const Shape& shape) const {
    Index elements = std::min<Index>(usualElements(threads), settings_.limits.sharedMemoryPerBlock);
    const Index most =
        std::min<Index>(settings_.sharedBudget(),
                        2 * (elements * operands_.bytesPerElement() + work_.scratchBytes * threads) + kReservedBytes);
    for (;; elements /= 2) {
      auto [first, second] = shape(elements);
      TilePlan plan(nest_, operands_, std::move(first), std::move(second), threads, work_);
      if (plan.sharedBytes <= most || elements == 1) return plan;
    }
  }

  TilePlan finish(TilePlan plan) {
    work_.keepsRows = !work_.stagesOutput && plan.groups[1].tiles() > 1;
    plan.share(nest_, work_);
    return plan;
  }

  const Nest& nest_;
  const LaunchSettings& settings_;
  TileWork work_;
  TileOperands operands_;
};

/// The number of blocks that share the tiles of a reduction's rows: enough to fill the GPU, and to keep each sum short.
WEFT_OUTLINE inline Index splitsFor(const TilePlan& plan, const GpuLimits& limits) {
  constexpr Index kLongestChain = 512;
  const Index kBlocksPerMultiprocessor = knob("K_BLOCKS", 20);
  const Index steps = plan.groups[1].tiles();
  const Index blocks = plan.groups[0].tiles();
  // A second kernel costs as much as a few steps.
  if (steps <= (blocks >= Index{3} * limits.multiprocessors ? 8 : 4)) return 1;
  const Index forSpeed = std::min(ceilDiv(kBlocksPerMultiprocessor * limits.multiprocessors, blocks), steps);
  return ceilDiv(steps, ceilDiv(steps, std::max(forSpeed, ceilDiv(steps, kLongestChain))));
}

}  // namespace weft::detail
