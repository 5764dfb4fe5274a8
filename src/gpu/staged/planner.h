// The shape of the tile for each family of kernels.
#pragma once

#include <optional>

#include "../common/tiling.h"
#include "plan.h"
#include "row_teams.h"

namespace weft::detail {

/// Below this size a problem lives in cache, where more blocks count for more than long runs.
inline constexpr Index kCachedBytes = Index{4} << 20;

class StagedPlanner {
 public:
  StagedPlanner(const Nest& nest, const LaunchSettings& settings, const StagedWork& work)
      : nest_(nest), settings_(settings), work_(work), operands_(nest, work.stagesOutput) {
    // An input that overlaps the output has been copied, unless it is the very same elements.
    work_.mayOverlapTiles =
        work.stagesOutput && std::count(nest.addresses.begin(), nest.addresses.end(), nest.addresses[0]) == 1;
  }

  /// For a reduction or a scan, whose rows may go on in further tiles.
  WEFT_HOST_LIBRARY StagedPlan forFolding() {
    const int threads = usualThreads();
    const Index least = work_.isSerial ? threads : rowsWithin(isCached() ? kSectorBytes : kGoodRunBytes, 2);
    const Index rows = std::min<Index>({least, threads, nest_.kept.size()});
    return finish(shrunkToFit(threads, [&](Index elements) {
      CutLoops second(nest_.folded, elements / rows, 1);
      const Index most = second.tiles() > 1 ? threads : std::max(rows, rowsForParallelism(second));
      return std::pair(CutLoops(nest_.kept, std::min(most, elements / second.size()), 0), std::move(second));
    }));
  }

  /// For sums of products whose first `sharing` kept loops do not move the lead input, so that their rows share its
  /// elements.
  WEFT_HOST_LIBRARY StagedPlan forProducts(Index sharing) {
    constexpr Index kBytesPerThread = 200;
    if (settings_.itemsPerThread != LaunchSettings::kUnset) return forFolding();
    Index rows = nest_.kept.size() <= kMaxBlock
                     ? 2 * nest_.kept.size()
                     : std::clamp<Index>(sharing * rowsWithin(kLineBytes, 2), kDefaultBlock, Index{2} * kDefaultBlock);
    const Index wanted = CutLoops(nest_.kept, rows, 0).size();
    const int threads = settings_.threads(std::max(1 << ceilLog2(wanted), kDefaultBlock));
    if (wanted > threads) rows = threads;
    const Index most = std::min<Index>(settings_.sharedBudget(), threads * kBytesPerThread);
    for (Index terms = most / bytesOfInputs(CutLoops(nest_.kept, rows, 0));;) {
      CutLoops second(nest_.folded, terms, 1);
      const Index filling = second.tiles() > 1 ? 0 : std::min(rows * terms / second.size(), rowsForParallelism(second));
      StagedPlan plan(nest_, operands_, CutLoops(nest_.kept, std::max(rows, filling), 0), std::move(second), threads,
                      work_);
      if (plan.fits(most) || (terms <= 1 && rows == 1)) return finish(std::move(plan));
      terms > 1 ? terms -= ceilDiv(terms, 4) : rows /= 2;
    }
  }

  /// The first group follows the output through memory, and the second an input.
  WEFT_HOST_LIBRARY StagedPlan forTransposing() {
    return finish(shrunkToFit(usualThreads(), [&](Index elements) {
      // Runs of the output that do not fill their sectors had better be long.
      const bool isAligned = nest_.kept.extent(0) * nest_.elementSize(0) % kSectorBytes == 0;
      Index square = Index{1} << ceilDiv(floorLog2(elements) + (isAligned ? 0 : 1), 2);
      if (!isAligned && nest_.kept.extent(0) < square) square *= 2;
      const bool takesAll = !isAligned && nest_.kept.size() <= 4 * square;
      const Index edge = CutLoops(nest_.kept, std::min(elements, takesAll ? 2 * nest_.kept.size() : square), 0).size();
      CutLoops second(nest_.folded, elements / edge, 1);
      return std::pair(CutLoops(nest_.kept, elements / second.size(), 0), std::move(second));
    }));
  }

  /// For fused rows, whole if they fit. None if each reduction had better be a kernel of its own.
  WEFT_HOST_LIBRARY std::optional<StagedPlan> forRows() {
    const Index most = settings_.sharedBudget();
    const Index length = nest_.folded.size();
    const Index narrowest = isCached()                                                        ? kPackedBytes
                            : nest_.kept.extent(0) * nest_.elementSize(0) % kSectorBytes == 0 ? 2 * kSectorBytes
                                                                                              : kLineBytes;
    for (const Index bytes : {most / 3, most / 2, most}) {
      for (Index run = kLineBytes * 2; run >= (bytes == most / 3 ? kLineBytes : narrowest); run /= 2) {
        const Index rows = rowsWithin(run, run == 2 * kLineBytes ? 2 : 1);
        if (productOverflows(rows * length, operands_.bytesPerElement(), bytes)) continue;
        CutLoops second(nest_.folded, 2 * length, 1);
        if (second.tiles() > 1) continue;
        const Index usual = std::min(usualElements(usualThreads()) / length, rowsForParallelism(second));
        CutLoops first(nest_.kept, std::max(rows, usual), 0);
        const int threads = threadsFor(first.size() * length * operands_.bytesPerElement());
        StagedPlan plan(nest_, operands_, std::move(first), std::move(second), threads, work_);
        if (plan.fits(bytes - (bytes < most ? kReservedBytes : 0))) return finish(std::move(plan));
      }
    }
    return forLongRows();
  }

 private:
  /// With tiles of this size, several blocks share a multiprocessor, and some load while others compute.
  static constexpr Index kTileBytes = 48 << 10;
  static constexpr Index kGoodRunBytes = 512;
  /// What each resident block takes beyond its own shared memory.
  static constexpr Index kReservedBytes = 1024;

  /// Narrow tiles let a team of blocks hold longer rows. Rows that must be read again do best with long runs.
  std::optional<StagedPlan> forLongRows() {
    constexpr Index kSmallTeam = 48;
    work_.keepsRows = true;
    const Index size = nest_.elementSize(nest_.lead());
    const Index narrow = rowsWithin(2 * kLineBytes, 2);
    const Index whole = rowsWithin(kMaxBlock * size, 2);
    const int threads = threadsToKeep(narrow);
    const int blocks = threads > kDefaultBlock ? 2 : 3;
    auto plan = keepingRows(narrow, threads, blocks);
    // A narrow tile of small elements has many rows, whose totals a large team is slow to merge.
    const bool staysOnChip = plan && suitsOneTeam(*plan, Index{blocks} * settings_.limits.multiprocessors) &&
                             (size >= 4 || whole == narrow || plan->groups[1].tiles() <= kSmallTeam);
    if (!staysOnChip) {
      // With wide elements, separate kernels run at the speed of memory.
      if (size > 4) return std::nullopt;
      const Index rows = whole < kMaxBlock ? whole : kDefaultBlock;
      plan = keepingRows(rows, threadsToKeep(rows), kMaxBlock / threadsToKeep(rows));
    }
    return plan ? std::optional(finish(std::move(*plan))) : std::nullopt;
  }

  /// A block with a thread for each row, or twice that if it leaves far fewer idle and the registers allow.
  int threadsToKeep(Index rows) const {
    const int least = std::clamp(1 << ceilLog2(rows), kDefaultBlock, kMaxBlock);
    const Index idle = least % rows;
    const bool doubles =
        5 * idle > least && 2 * idle >= rows && least < kMaxBlock && nest_.elementSize(nest_.lead()) <= 4;
    return settings_.threads(doubles ? 2 * least : least);
  }

  /// The longest tiles of which a multiprocessor holds this many. Each thread has one row.
  std::optional<StagedPlan> keepingRows(Index rows, int threads, int blocks) const {
    const Index share = (settings_.limits.sharedMemoryPerBlock + kReservedBytes) / blocks - kReservedBytes;
    const Index most = std::min<Index>(settings_.sharedBudget(), share);
    const bool takesAll = rows == nest_.kept.size() && rows <= threads;
    const CutLoops first(nest_.kept, takesAll ? 2 * rows : std::min<Index>(rows, threads), 0);
    const Index unit = nest_.foldsInnermost() ? CutLoops::kAlignedCut : 1;
    // Tiles that overlap may turn out narrower, so the first try is generous.
    for (Index length = most / operands_.bytesPerElement() / first.size() * 9 / 8; length > 0;) {
      StagedPlan plan(nest_, operands_, first, CutLoops(nest_.folded, length, 1, unit), threads, work_);
      if (plan.fits(most)) return plan;
      length = plan.sharedBytes > most ? plan.groups[1].size() * most / plan.sharedBytes : length / 2;
    }
    return std::nullopt;
  }

  /// What the rows of a tile read for one index of the folded loops.
  Index bytesOfInputs(const CutLoops& rows) const {
    Index all = 0;
    for (const int slot : operands_.loaded()) {
      Index bytes = nest_.elementSize(slot);
      for (int loop = 0; loop < rows.inside.count(); ++loop)
        bytes *= rows.inside.stride(loop, slot) != 0 ? rows.inside.extent(loop) : 1;
      all += bytes;
    }
    return std::max<Index>(all, 1);
  }

  /// Each thread works out its place in a tile, which a kernel that only reads feels most.
  int usualThreads() const { return settings_.threads(work_.stagesOutput ? kDefaultBlock : kDefaultBlock / 2); }

  bool isCached() const { return nest_.kept.size() * nest_.folded.size() < kCachedBytes / operands_.bytesPerElement(); }

  Index usualElements(int threads) const {
    if (settings_.itemsPerThread != LaunchSettings::kUnset) return Index{threads} * settings_.itemsPerThread;
    return std::max<Index>((work_.stagesOutput ? kTileBytes : kTileBytes * 3 / 4) / operands_.bytesPerElement(), 1);
  }

  int threadsFor(Index tileBytes) const {
    constexpr Index kBytesPerThread = 160;
    return settings_.threads(std::clamp(1 << floorLog2(tileBytes / kBytesPerThread), usualThreads(), kMaxBlock));
  }

  /// The most rows in a tile that leave each multiprocessor a few tiles, or each thread one element.
  Index rowsForParallelism(const CutLoops& second) const {
    return std::max(nest_.kept.size() / (Index{4} * settings_.limits.multiprocessors), usualThreads() / second.size());
  }

  /// The rows that a tile needs for runs of this many bytes in the lead input, and in a staged output.
  Index rowsWithin(Index bytes, Index slack = 1) const {
    Index most = 1;
    for (const int slot : {nest_.lead(), work_.stagesOutput ? 0 : nest_.lead()}) {
      Index rows = 1;
      for (int loop = 0; loop < nest_.kept.count(); ++loop) {
        const Index stride = std::abs(nest_.kept.stride(loop, slot));
        if (stride == 0 && rows == 1) continue;
        if (stride == 0 || stride >= bytes) break;
        // A loop that is not much longer is taken whole, which joins its runs to the next ones.
        const Index wanted = ceilDiv(bytes, stride);
        rows *= nest_.kept.extent(loop) <= slack * wanted ? nest_.kept.extent(loop) : wanted;
      }
      most = std::max(most, rows);
    }
    return most;
  }

  /// Short runs take more shared memory than their elements do.
  template <class Shape>
  StagedPlan shrunkToFit(int threads, const Shape& shape) const {
    Index elements = std::min<Index>(usualElements(threads), settings_.limits.sharedMemoryPerBlock);
    const Index most =
        std::min<Index>(settings_.sharedBudget(),
                        2 * (elements * operands_.bytesPerElement() + work_.scratchBytes * threads) + kReservedBytes);
    for (;; elements /= 2) {
      auto [first, second] = shape(elements);
      StagedPlan plan(nest_, operands_, std::move(first), std::move(second), threads, work_);
      if (plan.fits(most) || elements == 1) return plan;
    }
  }

  StagedPlan finish(StagedPlan plan) {
    work_.keepsRows = (work_.keepsRows || !work_.stagesOutput) && plan.groups[1].tiles() > 1;
    plan.share(nest_, work_);
    return plan;
  }

  const Nest& nest_;
  const LaunchSettings& settings_;
  StagedWork work_;
  StagedOperands operands_;
};

/// See `StagedPlanner::forFolding`, and `forProducts` if rows share the lead input.
WEFT_LIBRARY StagedPlan planFolding(const Nest& nest, const LaunchSettings& settings, const StagedWork& work,
                                    Index sharing = 1) {
  StagedPlanner planner(nest, settings, work);
  return sharing > 1 ? planner.forProducts(sharing) : planner.forFolding();
}

WEFT_LIBRARY StagedPlan planTransposing(const Nest& nest, const LaunchSettings& settings) {
  return StagedPlanner(nest, settings, {.mergesRows = false}).forTransposing();
}

WEFT_LIBRARY std::optional<StagedPlan> planFusedRows(const Nest& nest, const LaunchSettings& settings,
                                                     Index totalBytes) {
  return StagedPlanner(nest, settings, {.scratchBytes = totalBytes}).forRows();
}

/// The number of blocks that share the tiles of a reduction's rows: enough to fill the GPU, and to keep each sum short.
WEFT_LIBRARY Index splitsFor(const StagedPlan& plan, const GpuLimits& limits) {
  constexpr Index kLongestChain = 512;
  constexpr Index kBlocksPerMultiprocessor = 16;
  const Index steps = plan.groups[1].tiles();
  const Index blocks = plan.groups[0].tiles();
  // A second kernel costs as much as a few steps.
  if (steps <= (blocks >= Index{3} * limits.multiprocessors ? 8 : 4)) return 1;
  const Index forSpeed = std::min(ceilDiv(kBlocksPerMultiprocessor * limits.multiprocessors, blocks), steps);
  return ceilDiv(steps, ceilDiv(steps, std::max(forSpeed, ceilDiv(steps, kLongestChain))));
}

}  // namespace weft::detail
