// The planner's rules for whether tiles suit a contraction, and what to copy first.
#pragma once

#include "../common/footprint.h"
#include "tiles.h"

namespace weft::detail {

class ContractionRoute {
 public:
  explicit ContractionRoute(const ContractionProblem& problem)
      : problem_(problem),
        shorter_(std::min(problem.m.size(), problem.n.size())),
        longer_(std::max(problem.m.size(), problem.n.size())),
        larger_(problem.m.size() >= problem.n.size() ? problem.lhs : problem.rhs) {}

  /// A product that reuses little, or that would leave most of a tile empty, is a reduction.
  WEFT_HOST_LIBRARY bool suitsTiles() const {
    constexpr Index kTiny = 16;
    constexpr Index kNarrow = 9;
    constexpr Index kFewResults = 512;
    constexpr Index kManyRows = 1 << 16;
    constexpr Index kFewNumbers = 48;
    constexpr Index kFewestColumns = 4;
    if (shorter_ <= 1 || longer_ <= kTiny) return false;
    const bool hasManyRows = longer_ * problem_.batch.size() >= kManyRows;
    if (shorter_ > kNarrow) return !hasManyRows || shorter_ * problem_.k.size() > kTiny;
    if (shorter_ * longer_ <= kFewResults || (hasManyRows && shorter_ * problem_.k.size() <= kFewNumbers)) return false;
    return shorter_ >= kFewestColumns || streamsInVectors();
  }

  /// Whether each element of the operands is used so often that copying them all takes less time than multiplying.
  bool isBoundByArithmetic() const {
    constexpr double kLeastUses = 64;
    constexpr double kFlopsThatHideLaunches = 1 << 26;
    const auto inverse = [](const Loops& group) { return 1 / static_cast<double>(group.size()); };
    return problem_.flops() >= kFlopsThatHideLaunches &&
           kLeastUses * (inverse(problem_.m) + inverse(problem_.n) + inverse(problem_.k)) <= 1;
  }

  /// Whether a product that is too small for the usual tiles is faster in the smallest than as a reduction.
  WEFT_HOST_LIBRARY bool suitsSmallTiles() const {
    constexpr Index kFewestColumns = 6;
    constexpr Index kFewestResults = 100;
    constexpr Index kLongSum = 256;
    const Index results = shorter_ * longer_;
    if (shorter_ >= kFewestColumns && results >= kFewestResults && problem_.k.size() >= kLongSum) return true;
    if (shorter_ <= 1 || problem_.batch.size() == 1) return false;

    constexpr Index kFewestResultsInBatches = 24;
    constexpr Index kLongSumInBatches = 1024;
    constexpr Index kTileEdge = 32;
    if (shorter_ > 2 && results >= kTileEdge && problem_.k.size() >= kTileEdge && reductionRereads()) return true;
    return results >= kFewestResultsInBatches && problem_.k.size() >= kLongSumInBatches &&
           !problem_.interleavesBatches(problem_.lhs) && !problem_.interleavesBatches(problem_.rhs);
  }

  /// A tile holds one product of a batch. An operand whose products share sectors of memory had better go through a
  /// copy where they do not: a sector that is written in parts is read back from DRAM for each.
  WEFT_HOST_LIBRARY bool separatesBatches(int operand) const {
    constexpr Index kFewBatches = 4;
    constexpr Index kRunBytesByTerms = 1 << 15;
    if (problem_.batch.size() == 1) return false;
    if (problem_.interleavesBatches(operand)) return true;
    if (fitsCache(problem_, operand)) return false;
    const Index run = std::abs(problem_.batch.stride(problem_.batch.fastest(operand), operand));
    if (operand != kOut) return run != 0 && 2 * run <= kSectorBytes && problem_.batch.size() > kFewBatches;
    return run < kLineBytes && run % kSectorBytes != 0 && run * problem_.k.size() <= kRunBytesByTerms;
  }

  /// Whether a factor had better be copied into the order of a much larger output. A tile's rows would otherwise have
  /// to serve a run of each.
  WEFT_HOST_LIBRARY bool reordersForTiles(int operand) const {
    constexpr Index kColumnsPerTerm = 4;
    return operand == larger_ && shorter_ >= kColumnsPerTerm * problem_.k.size() && rows().fastest(larger_) != 0 &&
           !fitsCache(problem_, kOut) && !problem_.hasExpression() &&
           ContractionProblem::runsAlong(rows(), problem_.k, larger_) &&
           ContractionProblem::runsAlong(rows(), larger_ == problem_.lhs ? problem_.n : problem_.m, kOut);
  }

  /// The same before a reduction, which follows the larger factor through memory and would scatter its many results.
  /// A much smaller factor goes with it, so that both agree on the order of the batches.
  WEFT_HOST_LIBRARY bool reordersForReduction(int operand) const {
    constexpr Index kMuchLonger = 8;
    if (operand != larger_ && (problem_.batch.size() == 1 || longer_ < kMuchLonger * shorter_)) return false;
    if (problem_.k.size() > 2 * shorter_ || fitsCache(problem_, kOut)) return false;
    const std::array pair{problem_.operands[kOut], problem_.operands[larger_]};
    Loops shared = loopsOver(pair, pair[0].axes() & pair[1].axes(), ColMajor);
    shared.optimiseFor(0);
    return isTransposed(shared, 1, problem_.elementSize());
  }

 private:
  static constexpr int kOut = ContractionProblem::kOut;

  /// Those of the larger factor.
  const Loops& rows() const { return larger_ == problem_.lhs ? problem_.m : problem_.n; }

  /// A reduction's block takes the next rows in the larger factor's memory. Where those belong to many products, it
  /// reads more of the smaller factor than of the larger.
  bool reductionRereads() const {
    constexpr Index kResultsOfBlock = 256;
    const AxisSet kept = problem_.operands[kOut].axes();
    const AxisSet other = problem_.operands[larger_ == problem_.lhs ? problem_.rhs : problem_.lhs].axes();
    Index rowsLeft = ceilDiv(kResultsOfBlock, shorter_);
    Index rowsOfProduct = 1;
    for (const Mode& mode : sortedByStride(problem_.operands[larger_].modes)) {
      if (!contains(kept, mode.axis)) continue;
      const Index taken = std::min(mode.extent, rowsLeft);
      if (!contains(other, mode.axis)) rowsOfProduct *= taken;
      rowsLeft /= taken;
    }
    return 3 * rowsOfProduct <= 2 * shorter_;
  }

  /// Whether tiles would read the larger factor at the speed of memory.
  bool streamsInVectors() const {
    constexpr Index kLongSum = 128;
    constexpr Index kLongRun = 16;
    const Loops& along = ContractionProblem::runsAlong(rows(), problem_.k, larger_) ? rows() : problem_.k;
    const Index run = along.extent(along.fastest(larger_));
    return problem_.k.size() >= kLongSum && run >= kLongRun && run % 2 == 0 && !problem_.interleavesBatches(larger_);
  }

  const ContractionProblem& problem_;
  Index shorter_;
  Index longer_;
  int larger_;
};

}  // namespace weft::detail
