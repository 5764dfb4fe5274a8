// How a GPU block covers kept and folded loops, for reductions and fused rows. From the lowest bit up, a thread's
// number is `lowBits` of folded index, `keptBits` of kept index, and more folded index. One scheme thus gives coalesced
// reads whether the folded axes are inner, outer or interleaved.
#pragma once

#include "../device/launch.h"
#include "lanes.h"

namespace weft::detail {

struct SweepPlan {
  int foldedThreads() const { return threads >> keptBits; }
  Index tiles(const Nest& nest) const { return ceilDiv(nest.kept.size(), Index{1} << keptBits); }
  /// The totals that a block passes through shared memory.
  Index scratchTotals(int laneCount) const { return Index{threads} * (lanesAreFolded ? 1 : laneCount); }
  Index stepsPerThread(const Nest& nest) const { return ceilDiv(nest.folded.size(), foldedThreads()); }

  LanePlan lanes;
  LanePlan batch;  ///< further lanes along a folded loop, which keep more loads in flight
  bool lanesAreFolded = false;
  int threads = 0;
  int lowBits = 0;
  int keptBits = 0;
};

/// Whether lanes should come from the folded loops rather than the kept ones.
inline bool foldsLanes(const Nest& nest, int lanes) {
  const bool isInner = nest.foldsInnermost();
  if (loadsArePacked(nest, isInner ? nest.folded : nest.kept, lanes)) return isInner;
  const Index kept = nest.kept.size();
  const Index folded = nest.folded.size();
  return isInner ? folded >= std::min<Index>(kept, kWarpSize) * lanes
                 : kept < std::min<Index>(folded, kWarpSize * lanes);
}

inline constexpr int kSweepBatch = 4;

inline LanePlan takeBatch(Nest& nest, const SweepPlan& plan, Index most) {
  Loops& folded = nest.folded;
  const auto size = static_cast<int>(std::clamp<Index>(plan.stepsPerThread(nest), 1, most));
  int best = folded.count() - 1;
  for (int loop = best - 1; loop >= 0; --loop) {
    if (laneUse(folded.extent(loop), size) > laneUse(folded.extent(best), size) + 0.1) best = loop;
  }
  return takeSpread(folded, best, size, 1, folded.count() == 1 ? std::min(plan.foldedThreads(), kWarpSize) : 1);
}

/// Takes the lanes out of the nest's loops, and shapes the block. With `holdsRows`, a block must fold whole rows.
WEFT_OUTLINE inline SweepPlan planSweep(Nest& nest, int lanes, const LaunchSettings& settings, bool holdsRows) {
  constexpr Index kLineBytes = 128;
  const bool isInner = nest.foldsInnermost();
  const Index size = std::max<Index>(nest.elementSize(nest.lead()), 1);
  SweepPlan plan;
  // A warp's loads of narrow elements that are neighbours bring too few bytes each, so there a thread takes neighbours
  // even if they are not aligned. Stores that way would be slow.
  const Loops& fastest = isInner ? nest.folded : nest.kept;
  const bool takesRuns = size <= 2 && !holdsRows && nest.folded.size() >= 2 * lanes &&
                         laneUse(fastest.extent(0), lanes) > 0.7 && fastest.stride(0, nest.lead()) == size;
  plan.lanesAreFolded = takesRuns ? isInner : foldsLanes(nest, lanes);
  Loops& laneGroup = plan.lanesAreFolded ? nest.folded : nest.kept;
  const bool packs = plan.lanesAreFolded == isInner && loadsArePacked(nest, laneGroup, lanes);
  plan.lanes = packs       ? takePackedLanes(nest, laneGroup, lanes)
               : takesRuns ? takeNeighbours(laneGroup, 0, lanes)
                           : takeScalarLanes(nest, laneGroup, lanes);

  const Index kept = nest.kept.size();
  const Index folded = nest.folded.size();
  const Index accessBytes = packs || takesRuns ? size * lanes : size;
  // Merging across threads costs as much as many steps, so a thread takes as many as leave enough threads. A fused row
  // must stay in the first-level cache.
  const Index plentiful = kept * folded / (4 * settings.limits.residentThreads());
  const Index steps = settings.itemsPerThread != LaunchSettings::kUnset
                          ? ceilDiv(settings.itemsPerThread, lanes)
                          : std::clamp<Index>(plentiful, kSweepBatch, holdsRows ? 2 * kSweepBatch : 8 * kSweepBatch);
  const int foldedBits = ceilLog2(ceilDiv(folded, steps));
  const int lineBits = std::min(floorLog2(kLineBytes / accessBytes), floorLog2(kWarpSize));

  int leastKeptBits = 0;
  if (isInner) {
    // Neighbouring threads take neighbours of a run, at least a sector's worth of them.
    const Index run = nest.folded.extent(0);
    const int runBits = nest.folded.count() == 1 ? ceilLog2(run) : floorLog2(run);
    plan.lowBits =
        std::min(runBits, std::max({foldedBits, std::min(lineBits, ceilLog2(ceilDiv<Index>(folded, kSweepBatch))),
                                    std::min(lineBits - 2, floorLog2(folded) - 1)}));
    if (run * accessBytes < kLineBytes) leastKeptBits = std::max(lineBits - plan.lowBits, 0);
  } else {
    // Where the kept run is short, a warp goes on into the folded loop that follows it in memory.
    plan.lowBits = std::clamp(lineBits - ceilLog2(nest.kept.extent(0)), 0, foldedBits);
    leastKeptBits = holdsRows ? lineBits : floorLog2(kWarpSize);
  }
  leastKeptBits = std::min(leastKeptBits, ceilLog2(kept));

  // Small blocks overlap each other's passes, so blocks grow only to keep their rows within the second-level cache.
  const int wantedBits = std::clamp(foldedBits + leastKeptBits - 1, floorLog2(kDefaultBlock), floorLog2(kMaxBlock));
  plan.threads = settings.threads(holdsRows ? 1 << wantedBits : kDefaultBlock);
  const int blockBits = floorLog2(plan.threads);
  plan.lowBits = std::min(plan.lowBits, blockBits);
  const bool hasWorkForAll = !holdsRows && (kept << plan.lowBits) >= 4 * settings.limits.residentThreads();
  const int keptBits = hasWorkForAll ? blockBits : std::max(blockBits - foldedBits, leastKeptBits);
  plan.keptBits = std::min({keptBits, blockBits - plan.lowBits, ceilLog2(kept)});
  plan.batch = takeBatch(nest, plan, std::min<Index>(steps, kSweepBatch));
  return plan;
}

/// One thread for each result, for a reducer that cannot merge.
inline SweepPlan planSerialSweep(Nest& nest, const LaunchSettings& settings) {
  return {takeNeighbours(nest.kept, 0, 1), takeSpread(nest.folded, 0, 1, 1), false, settings.threads(), 0,
          floorLog2(settings.threads())};
}

/// The number of blocks that share a tile's folded range: enough to fill the GPU, and to keep each thread's sum short.
WEFT_OUTLINE inline Index splitsFor(const Nest& nest, const SweepPlan& plan, const LaunchSettings& settings,
                                    int lanes) {
  constexpr Index kLongestChain = 512;
  constexpr Index kStepsWorthABlock = 4;
  constexpr Index kWaves = 4;
  const Index steps = plan.stepsPerThread(nest);
  const Index blocksWanted = kWaves * settings.limits.residentThreads() / plan.threads;
  const Index forSpeed = settings.itemsPerThread != LaunchSettings::kUnset
                             ? steps / std::max(ceilDiv(settings.itemsPerThread, lanes * kSweepBatch), 2)
                             : std::min(blocksWanted / plan.tiles(nest), steps / kStepsWorthABlock);
  return std::max({forSpeed, ceilDiv(steps, kLongestChain), Index{1}});
}

/// Fused rows cannot be split, so they suit a problem whose rows are short or are enough to fill the GPU.
inline bool suitsRows(const Nest& nest, const SweepPlan& plan, const GpuLimits& limits) {
  constexpr Index kShortRowSteps = 4;
  constexpr Index kLongestChain = 1024;
  const Index steps = plan.stepsPerThread(nest);
  return steps <= kShortRowSteps ||
         (steps <= kLongestChain && plan.tiles(nest) * plan.threads >= 2 * limits.residentThreads());
}

}  // namespace weft::detail
