// Finds the fastest tile of the TMA kernel, for factors as they lie in memory.
#pragma once

#include <optional>

#include "../../../core/support/inline_vector.h"
#include "cost.h"

namespace weft::detail {

struct TimedTile {
  TmaTile tile;
  double microseconds;
};

/// How a tensor map can describe a factor: by the loop whose elements are neighbours, if all else is 16-byte aligned.
struct UnitLoop {
  WEFT_HOST_LIBRARY static std::optional<UnitLoop> of(const ContractionProblem& problem, bool isLeft) {
    constexpr Index kMostSpan = kPackedBytes << 31;
    if (problem.sides[isLeft ? 0 : 1].expression != nullptr) return {};
    const FactorLoops factor(problem, isLeft);
    std::optional<UnitLoop> unit;
    Index offsets = problem.addresses[factor.operand];
    Index span = 0;
    for (const Loops* group : {&problem.k, &factor.loops, &problem.batch}) {
      for (int loop = 0; loop < group->count(); ++loop) {
        const Index extent = group->extent(loop);
        const Index stride = group->stride(loop, factor.operand);
        if (extent == 1) continue;
        if (stride < (group == &problem.batch ? 0 : 1) || extent * problem.elementSize() > INT32_MAX / 2) return {};
        span += (extent - 1) * stride;
        if (!unit && stride == problem.elementSize() && group != &problem.batch) {
          unit = {loop, group == &problem.k};
        } else {
          offsets |= stride;
        }
      }
    }
    // A warp group transposes only 16-bit factors.
    const bool isUsable =
        unit && (unit->isAlongK || problem.elementSize() == 2 || !TmaMath::of(problem.types.lhs).usesWarpGroups);
    return isUsable && offsets % kPackedBytes == 0 && span < kMostSpan ? unit : std::nullopt;
  }

  int loop;
  bool isAlongK;
};

class TmaSearch {
 public:
  TmaSearch(const ContractionProblem& problem, const TmaTarget& target)
      : problem_(problem),
        target_(target),
        math_(TmaMath::of(problem.types.lhs)),
        units_{UnitLoop::of(problem, true), UnitLoop::of(problem, false)},
        outRunsAlongM_(ContractionProblem::runsAlong(problem.m, problem.n, ContractionProblem::kOut)),
        hasVectorStores_(storesVectors(problem, outRunsAlongM_ ? problem.m : problem.n, target.lanes)) {}

  /// Calls `visit(TimedTile)` for each tile worth considering, small ones first, until it returns false.
  template <class Visit>
  void forEachTile(const Visit& visit) const {
    const std::optional<int> depthLoop = chooseDepthLoop();
    if (!depthLoop || problem_.k.count() - 1 > TmaTile::kMostOuterDepthLoops ||
        problem_.batch.count() + problem_.m.count() + problem_.n.count() > TmaTile::kMostGridLoops)
      return;
    TmaTile tile{};
    tile.depthLoop = *depthLoop;
    for (tile.shape = 0; tile.shape < math_.shapeCount; ++tile.shape) {
      const auto [rowBlocks, columnBlocks, needsSmallBlock] = math_.shapes[tile.shape];
      // Its two storing warps could not keep up with an epilogue.
      if (needsSmallBlock && target_.hasEpilogue) continue;
      tile.isSmallBlock = needsSmallBlock;
      // Warp groups never lie side by side. Instead, the second may have no work.
      for (int warps = !math_.usesWarpGroups ? 4 : rowBlocks == 1 ? 2 : 1; warps > 0; warps /= 2) {
        tile.warpsAlongColumns = math_.usesWarpGroups ? 1 : warps;
        tile.capacity = {16 * rowBlocks * TmaMath::kMultiplyingWarps / warps,
                         8 * columnBlocks * tile.warpsAlongColumns};
        tile.depthBytes = TmaTile::depthBytesFor(tile.capacity[0]);
        tile.steps = problem_.k.size() / problem_.k.extent(tile.depthLoop) *
                     ceilDiv<Index>(problem_.k.extent(tile.depthLoop) * problem_.elementSize(), tile.depthBytes);
        for (const bool swaps : {!outRunsAlongM_, outRunsAlongM_}) {
          tile.swapsFactors = swaps;
          tile.outRunsAlongRows = outRunsAlongM_ != swaps;
          if (!forEachBoxPair(tile, visit)) return;
        }
      }
    }
  }

  bool readsFactors() const { return chooseDepthLoop().has_value(); }
  bool hasVectorStores() const { return hasVectorStores_; }

  WEFT_HOST_LIBRARY std::optional<TimedTile> best() const {
    // A shorter kernel would only wait for the host to launch the next.
    const double shortEnough = 0.5 + hopper::kRates.startClocks / target_.limits.clocksPerMicrosecond;
    std::optional<TimedTile> found;
    forEachTile([&](const TimedTile& next) {
      if (!found || next.microseconds < found->microseconds) found = next;
      return found->microseconds > shortEnough;
    });
    return found;
  }

 private:
  using Boxes = InlineVector<TmaSide, 8>;

  /// A factor that runs along K sets the loop. Otherwise it is the one that whole steps pad least.
  std::optional<int> chooseDepthLoop() const {
    if (!units_[0] || !units_[1]) return {};
    if (units_[0]->isAlongK && units_[1]->isAlongK && units_[0]->loop != units_[1]->loop) return {};
    for (const auto& unit : units_) {
      if (unit->isAlongK) return unit->loop;
    }
    const auto depth = static_cast<int>(kLineBytes / problem_.elementSize());
    int best = 0;
    for (int loop = 1; loop < problem_.k.count(); ++loop)
      best = laneUse(problem_.k.extent(loop), depth) > laneUse(problem_.k.extent(best), depth) ? loop : best;
    return best;
  }

  template <class Visit>
  bool forEachBoxPair(TmaTile& tile, const Visit& visit) const {
    const Boxes columns = boxesOf(tile, 1);
    for (const TmaSide& rowBox : boxesOf(tile, 0)) {
      for (const TmaSide& columnBox : columns) {
        tile.sides = {rowBox, columnBox};
        tile.rowTiles = tilesOf(tile.sideOf(problem_, 0).loops, rowBox);
        tile.tiles = problem_.batch.size() * tile.rowTiles * tilesOf(tile.sideOf(problem_, 1).loops, columnBox);
        tile.isPaired = false;
        if (!forEachSchedule(tile, visit)) return false;
        tile.isPaired = math_.usesWarpGroups && tile.rowTiles > 1 && tile.steps > 1;
        if (tile.isPaired && !forEachSchedule(tile, visit)) return false;
      }
    }
    return true;
  }

  template <class Visit>
  bool forEachSchedule(TmaTile& tile, const Visit& visit) const {
    constexpr int kFewestStages = 2;
    // CUDA allows more, but a device's settings do not.
    const Index mostBlocks = target_.limits.residentThreads();
    if (tile.tiles > INT32_MAX / 2 || tile.steps > INT32_MAX / 2) return true;
    const TmaCost cost(problem_, target_, tile, hasVectorStores_);
    const auto consider = [&](Index splits, bool isCluster, int buffers) {
      tile.splits = static_cast<int>(ceilDiv(tile.steps, ceilDiv(tile.steps, splits)));
      tile.isCluster = isCluster;
      tile.buffers = buffers;
      const TmaLayout layout(tile, target_.sumSizeOf(problem_, tile));
      tile.stages = layout.stagesWithin(target_.limits.sharedMemoryPerBlock, buffers);
      if (tile.stages < kFewestStages) return true;
      const double microseconds = cost.microseconds(tile);
      if (buffers == 0)
        tile.stages = static_cast<int>(std::min(Index{tile.stages}, ceilDiv<Index>(tile.steps, tile.splits)));
      return visit(TimedTile{tile, microseconds});
    };
    tile.splits = 1;
    const Index share = target_.limits.multiprocessors / tile.jobs();
    if (share == 0 && !(consider(1, false, 2) && consider(1, false, 1))) return false;
    if (tile.jobs() <= mostBlocks && !consider(1, false, 0)) return false;
    if (share <= 1 || tile.steps == 1 || tile.isPaired) return true;
    int blocks = static_cast<int>(std::min<Index>(share, TmaTile::kMostClusterBlocks));
    while (blocks > 2 && residentClusters(blocks, target_.limits) < tile.tiles) --blocks;
    if (!consider(blocks, true, 0)) return false;
    // Partial sums take no more memory than the factors do.
    const Index partials =
        std::min(share, problem_.factorBytes() / (problem_.results() * problem_.types.accumulator.size));
    return partials <= blocks || consider(partials, false, 0);
  }

  static Index tilesOf(const Loops& loops, const TmaSide& box) {
    Index tiles = 1;
    for (int loop = 0; loop < loops.count(); ++loop) tiles *= ceilDiv<Index>(loops.extent(loop), box.boxOf(loop));
    return tiles;
  }

  /// The smallest multiple of `step` that covers an extent in as few boxes as `most` does. 0 if there is none.
  static int evenBox(Index extent, int most, int step) {
    most = std::min(most, TmaSide::kLongestBox) / step * step;
    return most == 0 ? 0 : static_cast<int>(roundUp<Index>(ceilDiv(extent, ceilDiv<Index>(extent, most)), step));
  }

  /// The first loop is the factor's fastest, unless that is in K. The output's fastest is always in the box.
  WEFT_HOST_LIBRARY Boxes boxesOf(const TmaTile& tile, int side) const {
    const FactorLoops factor = tile.sideOf(problem_, side);
    const Loops& loops = factor.loops;
    const UnitLoop unit = *units_[factor.operand == problem_.lhs ? 0 : 1];
    const int capacity = tile.capacity[side];
    const bool holdsOut = (side == 0) == tile.outRunsAlongRows;
    const int first = unit.isAlongK ? 0 : unit.loop;
    int second = loops.count() == 1 ? TmaSide::kNoLoop : first == 0 ? 1 : 0;
    if (unit.isAlongK && loops.fastest(factor.operand) != 0 &&
        problem_.bytesOf(factor.operand) > problem_.bytesOf(ContractionProblem::kOut))
      second = loops.fastest(factor.operand);
    const auto stepOf = [&](int loop) { return holdsOut && loop == 0 && hasVectorStores_ ? target_.lanes : 1; };

    Boxes boxes;
    const auto add = [&](int firstBox, int mostSecond, int lineBytes) {
      const int secondBox = second == TmaSide::kNoLoop ? 1 : evenBox(loops.extent(second), mostSecond, stepOf(second));
      if (firstBox == 0 || secondBox == 0 || firstBox % stepOf(first) != 0 || !isNear(loops, first)) return;
      if (secondBox > 1 && !isNear(loops, second)) return;
      boxes.push({first, secondBox > 1 ? second : TmaSide::kNoLoop, firstBox, secondBox, lineBytes, unit.isAlongK});
    };
    if (unit.isAlongK) {
      int previous = 0;
      for (int most = capacity; most >= 8 && (previous == 0 || second != TmaSide::kNoLoop); most /= 2) {
        const int box = evenBox(loops.extent(first), most, stepOf(first));
        if (box != std::exchange(previous, box)) add(box, capacity / box, tile.depthBytes);
      }
      return boxes;
    }
    // Several lines side by side, where the box has no second loop.
    std::optional<TmaSide> plain;
    for (int lineBytes = kLineBytes; lineBytes >= kSectorBytes; lineBytes /= 2) {
      const int line = lineBytes / static_cast<int>(problem_.elementSize());
      if (line > capacity) continue;
      const TmaSide box{first, TmaSide::kNoLoop, evenBox(loops.extent(first), capacity, line), 1, lineBytes, false};
      const auto covered = [&](const TmaSide& one) { return roundUp<Index>(loops.extent(first), one.firstBox); };
      if (!plain || 4 * covered(box) <= 3 * covered(*plain) || tilesOf(loops, box) < tilesOf(loops, *plain))
        plain = box;
      if (second != TmaSide::kNoLoop && 2 * line <= capacity) add(line, capacity / line, lineBytes);
    }
    if (plain && !(holdsOut && first != 0) && isNear(loops, first)) boxes.push(*plain);
    return boxes;
  }

  const ContractionProblem& problem_;
  const TmaTarget& target_;
  TmaMath math_;
  std::array<std::optional<UnitLoop>, 2> units_;
  bool outRunsAlongM_;
  bool hasVectorStores_;
};

}  // namespace weft::detail
