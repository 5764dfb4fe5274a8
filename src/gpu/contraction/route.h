// What a GPU decides about a contraction before it chooses a kernel: whether tiles suit it, and what to copy first.
#pragma once

#include "../../contraction/problem.h"
#include "../common/footprint.h"

namespace weft::detail {

class ContractionRoute {
 public:
  explicit ContractionRoute(const ContractionPlan& plan)
      : plan_(plan),
        shorter_(std::min(plan.m.size(), plan.n.size())),
        longer_(std::max(plan.m.size(), plan.n.size())),
        larger_(plan.m.size() >= plan.n.size() ? plan.lhs : plan.rhs) {}

  /// A product that reuses little, or that would leave most of a tile empty, is a reduction.
  WEFT_OUTLINE bool suitsTiles() const {
    constexpr Index kTiny = 16;
    constexpr Index kNarrow = 9;
    constexpr Index kFewResults = 512;
    constexpr Index kManyRows = 1 << 16;
    constexpr Index kFewNumbers = 48;
    constexpr Index kFewestColumns = 4;
    if (shorter_ <= 1 || longer_ <= kTiny) return false;
    const bool hasManyRows = longer_ * plan_.batch.size() >= kManyRows;
    if (shorter_ > kNarrow) return !hasManyRows || shorter_ * plan_.k.size() > kTiny;
    if (shorter_ * longer_ <= kFewResults || (hasManyRows && shorter_ * plan_.k.size() <= kFewNumbers)) return false;
    return shorter_ >= kFewestColumns || streamsInVectors();
  }

  /// Whether a product that is too small for the usual tiles is faster in the smallest than as a reduction.
  WEFT_OUTLINE bool suitsSmallTiles() const {
    constexpr Index kFewestColumns = 6;
    constexpr Index kFewestResults = 100;
    constexpr Index kLongSum = 256;
    const Index results = shorter_ * longer_;
    if (shorter_ >= kFewestColumns && results >= kFewestResults && plan_.k.size() >= kLongSum) return true;
    if (shorter_ <= 1 || plan_.batch.size() == 1) return false;

    constexpr Index kFewestResultsInBatches = 24;
    constexpr Index kLongSumInBatches = 1024;
    constexpr Index kTileEdge = 32;
    if (shorter_ > 2 && results >= kTileEdge && plan_.k.size() >= kTileEdge && reductionRereads()) return true;
    return results >= kFewestResultsInBatches && plan_.k.size() >= kLongSumInBatches &&
           !plan_.interleavesBatches(plan_.lhs) && !plan_.interleavesBatches(plan_.rhs);
  }

  /// A tile holds one product of a batch. An operand whose products share sectors of memory had better go through a
  /// copy where they do not: a sector that is written in parts is read back from DRAM for each.
  WEFT_OUTLINE bool separatesBatches(int operand) const {
    constexpr Index kFewBatches = 4;
    constexpr Index kRunBytesByTerms = 1 << 15;
    if (plan_.batch.size() == 1) return false;
    if (plan_.interleavesBatches(operand)) return true;
    if (plan_.isCached(operand)) return false;
    const Index run = std::abs(plan_.batch.stride(plan_.batch.fastest(operand), operand));
    if (operand != kOut) return run != 0 && 2 * run <= kSectorBytes && plan_.batch.size() > kFewBatches;
    return run < kLineBytes && run % kSectorBytes != 0 && run * plan_.k.size() <= kRunBytesByTerms;
  }

  /// Whether a factor had better be copied into the order of a much larger output. A tile's rows would otherwise have
  /// to serve a run of each.
  WEFT_OUTLINE bool reordersForTiles(int operand) const {
    constexpr Index kColumnsPerTerm = 4;
    return operand == larger_ && shorter_ >= kColumnsPerTerm * plan_.k.size() && rows().fastest(larger_) != 0 &&
           !plan_.isCached(kOut) && !plan_.hasExpression() && ContractionPlan::runsAlong(rows(), plan_.k, larger_) &&
           ContractionPlan::runsAlong(rows(), larger_ == plan_.lhs ? plan_.n : plan_.m, kOut);
  }

  /// The same before a reduction, which follows the larger factor through memory and would scatter its many results.
  /// A much smaller factor goes with it, so that both agree on the order of the batches.
  WEFT_OUTLINE bool reordersForReduction(int operand) const {
    constexpr Index kMuchLonger = 8;
    if (operand != larger_ && (plan_.batch.size() == 1 || longer_ < kMuchLonger * shorter_)) return false;
    if (plan_.k.size() > 2 * shorter_ || plan_.isCached(kOut)) return false;
    const std::array pair{plan_.operands[kOut], plan_.operands[larger_]};
    Loops shared = loopsOver(pair, pair[0].axes() & pair[1].axes(), ColMajor);
    shared.optimiseFor(0);
    return isTransposed(shared, 1, plan_.elementSize);
  }

 private:
  static constexpr int kOut = ContractionPlan::kOut;

  /// Those of the larger factor.
  const Loops& rows() const { return larger_ == plan_.lhs ? plan_.m : plan_.n; }

  /// A reduction's block takes the next rows in the larger factor's memory. Where those belong to many products, it
  /// reads more of the smaller factor than of the larger.
  bool reductionRereads() const {
    constexpr Index kResultsOfBlock = 256;
    const AxisSet kept = plan_.operands[kOut].axes();
    const AxisSet other = plan_.operands[larger_ == plan_.lhs ? plan_.rhs : plan_.lhs].axes();
    Index rowsLeft = ceilDiv(kResultsOfBlock, shorter_);
    Index rowsOfProduct = 1;
    for (const Mode& mode : sortedByStride(plan_.operands[larger_].modes)) {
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
    const Loops& along = ContractionPlan::runsAlong(rows(), plan_.k, larger_) ? rows() : plan_.k;
    const Index run = along.extent(along.fastest(larger_));
    return plan_.k.size() >= kLongSum && run >= kLongRun && run % 2 == 0 && !plan_.interleavesBatches(larger_);
  }

  const ContractionPlan& plan_;
  Index shorter_;
  Index longer_;
  int larger_;
};

}  // namespace weft::detail
