// Estimates a contraction's time on Hopper, mostly from the cache lines that its tiles touch.
#pragma once

#include <cmath>

#include "../common/footprint.h"
#include "../tuning/h100.h"
#include "schedule.h"

namespace weft::detail {

class ContractionCost {
 public:
  WEFT_HOST_LIBRARY ContractionCost(const ContractionProblem& problem, const ContractionSchedule& schedule,
                                    const h100::Costs& costs = h100::kCosts)
      : costs_(costs), shape_(schedule.shape), elementSize_(problem.elementSize()), columns_(schedule.tiles.columns) {
    const ContractionTiles& tiles = schedule.tiles;
    const Index splits = schedule.splits;
    const Index jobs = tiles.tiles() * splits << tiles.subtileBits;
    const Index steps = tiles.batches * tiles.k.tiles();
    rhsSteps_ = steps * tiles.columnTiles();
    waves_ = static_cast<double>(ceilDiv(jobs, shape_.residentBlocks()));
    steps_ = static_cast<double>(ceilDiv(tiles.k.tiles(), splits));
    moving_ = costs_.movedByte * static_cast<double>(problem.factorBytes() + problem.bytesOf(ContractionProblem::kOut));
    summing_ = splits > 1 ? costs_.summingSplits : 0;

    Footprint lhs(problem.lhs, elementSize_);
    const double lhsLinesOfWarp = lhs.add(tiles.lhsRunsAlongK ? tiles.k : tiles.m).blocksPerElement(kLineBytes);
    lhs.add(tiles.lhsRunsAlongK ? tiles.m : tiles.k);
    Footprint rhs(problem.rhs, elementSize_);
    rhs.add(tiles.k).add(tiles.n, columns_);
    const auto lhsElements = static_cast<double>(tiles.batches * problem.m.size() * problem.k.size());
    const auto rhsElements = static_cast<double>(tiles.batches * problem.n.size() * problem.k.size());
    lhsSectors_ = lhsElements * lhs.blocksPerElement(kSectorBytes);
    rhsSectors_ = rhsElements * rhs.blocksPerElement(kSectorBytes);

    const double lhsOfStep = shareOf(lhsElements, steps * tiles.m.tiles() << tiles.subtileBits);
    const double perLine = shape_.isWgmma() ? costs_.gatheredLine : costs_.mmaLine;
    gatheringRhs_ = shareOf(rhsElements, rhsSteps_) * rhs.blocksPerElement(kLineBytes) * perLine;
    gatheringLhs_ = lhsOfStep * lhs.blocksPerElement(kLineBytes) * perLine;
    if (shape_.isWgmma()) {
      gatheringLhs_ += lhsOfStep * lhsLinesOfWarp * costs_.lineOfWarp +
                       (schedule.vectorBytes < 4 ? costs_.gatheringShorts
                                                 : costs_.gathering / static_cast<double>(schedule.vectorBytes));
    }
    storing_ = storingOf(problem, tiles, jobs / splits);
  }

  WEFT_HOST_LIBRARY double with(const Packing& packing) const {
    const double loading =
        packing.lhsPanels != 0 ? costs_.copyingPanels : gatheringLhs_ + (packing.rhsPanels == 0 ? gatheringRhs_ : 0);
    const double running =
        waves_ *
        (steps_ * std::hypot(multiplying(costs_, shape_, elementSize_, columns_, packing.rangeBytes != 0), loading) +
         storing_);
    double time = std::hypot(running, moving_) + summing_ + costs_.startingKernel;
    const double passes = packing.rangeBytes != 0 ? 2 : 1;
    if (packing.lhsPanels != 0) time += passes * packingOf(packing.lhsPanels, shape_.rows, lhsSectors_);
    if (shape_.isWgmma())
      time +=
          packing.rhsPanels != 0 ? passes * packingOf(rhsSteps_, columns_, rhsSectors_) : packingOf(rhsSteps_, 0, 0);
    return time;
  }

  /// No schedule with this kernel takes less.
  static double floorOf(const ContractionProblem& problem, const KernelShape& shape) {
    const Index tiles =
        problem.batch.size() * ceilDiv(problem.m.size(), shape.rows) * ceilDiv(problem.n.size(), shape.columns);
    const auto steps = static_cast<double>(ceilDiv(problem.k.size(), shape.depth));
    const double step = std::hypot(multiplying(h100::kCosts, shape, problem.elementSize(),
                                               shape.columnsFor(problem.n.size()), shape.triesHalves(problem)),
                                   shape.isWgmma() ? h100::kCosts.copyingPanels : 0);
    return static_cast<double>(tiles) / static_cast<double>(shape.residentBlocks()) * steps * step;
  }

 private:
  static double multiplying(const h100::Costs& costs, const KernelShape& shape, Index elementSize, int columns,
                            bool takesHalves) {
    if (takesHalves) return costs.multiplyingHalves;
    const int fewer = shape.columns - KernelShape::kColumnStep;
    const bool skipsColumns = elementSize == 8 && shape.isWgmma() && columns <= fewer;
    return costs.multiplying[static_cast<int>(shape.kernel)][floorLog2(elementSize) - 1] *
           (skipsColumns ? static_cast<double>(fewer) / shape.columns : 1);
  }

  /// A multiprocessor's elements, when each of its blocks has one of so many parts.
  double shareOf(double elements, Index parts) const {
    return elements * shape_.blocksPerMultiprocessor / static_cast<double>(parts);
  }

  double packingOf(Index panels, int rows, double sectors) const {
    return costs_.startingPack +
           static_cast<double>(panels) * (costs_.panel + costs_.panelElement * rows * shape_.depth) +
           costs_.packedSector * sectors;
  }

  double storingOf(const ContractionProblem& problem, const ContractionTiles& tiles, Index parts) const {
    constexpr Index kMostLines = 8;
    const int packedLanes = ContractionTiles::storedLanes(elementSize_);
    const int lanes = tiles.storesVectors(problem, packedLanes) ? packedLanes : 1;
    const Index lines = std::min(Index{1} << tiles.storedLineBits(elementSize_, lanes), kMostLines);
    Footprint warp(ContractionProblem::kOut, elementSize_);
    tiles.outRunsAlongM
        ? warp.add(tiles.m, Index{kWarpSize} * lanes).add(tiles.n, lines)
        : warp.add(tiles.n, std::min<Index>(Index{kWarpSize} * lanes, shape_.columns)).add(tiles.m, lines);
    Footprint tile(ContractionProblem::kOut, elementSize_);
    const auto [runs, runBytes] = tile.add(tiles.m).add(tiles.n, columns_).runs(1);
    Index starts = runBytes;
    for (const Loops* loops : {&tiles.m.first, &tiles.m.second, &tiles.n}) {
      for (int loop = 0; loop < loops->count(); ++loop)
        starts |= std::abs(loops->stride(loop, 0)) >= runBytes ? loops->stride(loop, 0) : 0;
    }
    const double perElement = costs_.storedLineOfWarp * warp.blocksPerElement(kLineBytes) +
                              costs_.storedLine * tile.blocksPerElement(kLineBytes) +
                              (starts % kSectorBytes != 0 ? costs_.unalignedRun * static_cast<double>(runs) /
                                                                static_cast<double>(tile.elements())
                                                          : 0);
    const Index columns = tiles.outRunsAlongM ? std::min<Index>(shape_.columns, problem.n.size()) : shape_.columns;
    return costs_.startingTile[static_cast<int>(shape_.kernel)] +
           (shape_.isWgmma() ? costs_.storeInstruction * static_cast<double>(columns) / lanes : 0) +
           shareOf(static_cast<double>(problem.results()), parts) * perElement;
  }

  const h100::Costs& costs_;
  KernelShape shape_;
  Index elementSize_;
  int columns_;
  Index rhsSteps_;
  double waves_;
  double steps_;
  double summing_;
  double moving_;
  double lhsSectors_;
  double rhsSectors_;
  double gatheringLhs_;
  double gatheringRhs_;
  double storing_;
};

}  // namespace weft::detail
