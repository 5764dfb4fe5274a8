// Estimates a contraction's time on Hopper, mostly from the cache lines that its tiles touch. The constants are in
// microseconds. docs/architecture.md says how they were fitted; they rank schedules well, and mean little one by one.
#pragma once

#include <cmath>

#include "../common/footprint.h"
#include "schedule.h"

namespace weft::detail {

class ContractionCost {
 public:
  WEFT_HOST_LIBRARY ContractionCost(const ContractionProblem& problem, const ContractionSchedule& schedule)
      : shape_(schedule.shape), elementSize_(problem.elementSize()), columns_(schedule.tiles.columns) {
    const ContractionTiles& tiles = schedule.tiles;
    const Index splits = schedule.splits;
    const Index jobs = tiles.tiles() * splits << tiles.subtileBits;
    const Index steps = tiles.batches * tiles.k.tiles();
    rhsSteps_ = steps * tiles.columnTiles();
    waves_ = static_cast<double>(ceilDiv(jobs, shape_.residentBlocks()));
    steps_ = static_cast<double>(ceilDiv(tiles.k.tiles(), splits));
    summing_ = splits > 1 ? kSummingSplits : 0;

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
    const double perLine = shape_.isWgmma() ? kGatheredLine : kGenericLine;
    gatheringRhs_ = shareOf(rhsElements, rhsSteps_) * rhs.blocksPerElement(kLineBytes) * perLine;
    gatheringLhs_ = lhsOfStep * lhs.blocksPerElement(kLineBytes) * perLine;
    if (shape_.isWgmma()) {
      gatheringLhs_ +=
          lhsOfStep * lhsLinesOfWarp * kLineOfWarp +
          (schedule.vectorBytes < 4 ? kGatheringShorts : kGathering / static_cast<double>(schedule.vectorBytes));
    }
    storing_ = storingOf(problem, tiles, jobs / splits);
  }

  WEFT_HOST_LIBRARY double with(const Packing& packing) const {
    const double loading =
        packing.lhsPanels != 0 ? kCopyingPanels : gatheringLhs_ + (packing.rhsPanels == 0 ? gatheringRhs_ : 0);
    double time =
        waves_ * (steps_ * std::hypot(multiplying(shape_, elementSize_, columns_), loading) + storing_) + summing_;
    if (packing.lhsPanels != 0) time += packingOf(packing.lhsPanels, shape_.rows, lhsSectors_);
    if (shape_.isWgmma())
      time += packing.rhsPanels != 0 ? packingOf(rhsSteps_, columns_, rhsSectors_) : packingOf(rhsSteps_, 0, 0);
    return time;
  }

  /// No schedule with this kernel takes less.
  static double floorOf(const ContractionProblem& problem, const KernelShape& shape) {
    const Index tiles =
        problem.batch.size() * ceilDiv(problem.m.size(), shape.rows) * ceilDiv(problem.n.size(), shape.columns);
    const auto steps = static_cast<double>(ceilDiv(problem.k.size(), shape.depth));
    const double step = std::hypot(multiplying(shape, problem.elementSize(), shape.columnsFor(problem.n.size())),
                                   shape.isWgmma() ? kCopyingPanels : 0);
    return static_cast<double>(tiles) / static_cast<double>(shape.residentBlocks()) * steps * step;
  }

 private:
  // One step of K. Multiplying is by kernel, and by elements of 2, 4 and 8 bytes.
  static constexpr double kMultiplying[4][3] = {{3, 4.8, 1.7}, {0.12, 0.89, 0.89}, {0.081, 0.86, 0.69}, {2, 3, 1.5}};
  static constexpr double kCopyingPanels = 0.31;
  static constexpr double kGathering = 1.7;  ///< over the bytes of a vector
  static constexpr double kGatheringShorts = 1.35;
  static constexpr double kGatheredLine = 1.8e-3;
  static constexpr double kLineOfWarp = 3.5e-4;
  static constexpr double kGenericLine = 1.4e-3;

  // One tile of the result.
  static constexpr double kStartingTile[4] = {1.2, 0.72, 0.55, 1.2};
  static constexpr double kStoreInstruction = 2.8e-3;
  static constexpr double kStoredLine = 2.6e-3;
  static constexpr double kStoredLineOfWarp = 1.2e-3;
  static constexpr double kUnalignedRun = 8.9e-4;

  // The other kernels.
  static constexpr double kStartingPack = 7.4;
  static constexpr double kPanel = 4.8e-3;
  static constexpr double kPanelElement = 7.6e-7;
  static constexpr double kPackedSector = 1.1e-5;
  static constexpr double kSummingSplits = 26;

  static double multiplying(const KernelShape& shape, Index elementSize, int columns) {
    const int fewer = shape.columns - KernelShape::kColumnStep;
    const bool skipsColumns = elementSize == 8 && shape.isWgmma() && columns <= fewer;
    return kMultiplying[static_cast<int>(shape.kernel)][floorLog2(elementSize) - 1] *
           (skipsColumns ? static_cast<double>(fewer) / shape.columns : 1);
  }

  /// A multiprocessor's elements, when each of its blocks has one of so many parts.
  double shareOf(double elements, Index parts) const {
    return elements * shape_.blocksPerMultiprocessor / static_cast<double>(parts);
  }

  double packingOf(Index panels, int rows, double sectors) const {
    return kStartingPack + static_cast<double>(panels) * (kPanel + kPanelElement * rows * shape_.depth) +
           kPackedSector * sectors;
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
    const double perElement =
        kStoredLineOfWarp * warp.blocksPerElement(kLineBytes) + kStoredLine * tile.blocksPerElement(kLineBytes) +
        (starts % kSectorBytes != 0 ? kUnalignedRun * static_cast<double>(runs) / static_cast<double>(tile.elements())
                                    : 0);
    const Index columns = tiles.outRunsAlongM ? std::min<Index>(shape_.columns, problem.n.size()) : shape_.columns;
    return kStartingTile[static_cast<int>(shape_.kernel)] +
           (shape_.isWgmma() ? kStoreInstruction * static_cast<double>(columns) / lanes : 0) +
           shareOf(static_cast<double>(problem.results()), parts) * perElement;
  }

  KernelShape shape_;
  Index elementSize_;
  int columns_;
  Index rhsSteps_;
  double waves_;
  double steps_;
  double summing_;
  double lhsSectors_;
  double rhsSectors_;
  double gatheringLhs_;
  double gatheringRhs_;
  double storing_;
};

}  // namespace weft::detail
