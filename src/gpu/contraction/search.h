// Chooses a tiled contraction's schedule: by rule, and for a long one by comparing estimates.
#pragma once

#include <optional>

#include "cost.h"

namespace weft::detail {

struct ContractionChoice {
  bool operator==(const ContractionChoice&) const = default;

  bool swapsFactors = false;
  ContractionKernel kernel = ContractionKernel::Mma128;
  RowOrder order = RowOrder::Both;
  bool packsLhs = false;
};

/// The kernels that a GPU has for one type and one epilogue.
struct KernelShapes {
  KernelShape mma128;
  KernelShape mma128Wide;                           ///< the same as `mma128` where there is no wider one
  std::optional<std::array<KernelShape, 2>> wgmma;  ///< with 32 columns, and with up to 128
  std::optional<KernelShape> mma32;
};

class ScheduleSearch {
 public:
  /// Without an `earlier` choice for a product of the same factors, the rules choose.
  WEFT_HOST_LIBRARY ScheduleSearch(const ContractionProblem& problem, const KernelShapes& shapes,
                                   const std::optional<ContractionChoice>& earlier = std::nullopt)
      : problem_(problem), shapes_(shapes) {
    ContractionChoice choice = earlier.value_or(ContractionChoice{problem.types.areNumbers() && usuallySwaps(problem)});
    if (!earlier && shapes.mma32 && !problem.hasExpression() &&
        std::max(problem.m.size(), problem.n.size()) <= 2 * shapes.mma32->rows) {
      choice.kernel = ContractionKernel::Mma32;
    } else if (!earlier && shapes.wgmma) {
      const bool isWide = (choice.swapsFactors ? problem.m : problem.n).size() > 2 * shapes.wgmma->front().columns;
      choice.kernel = isWide ? ContractionKernel::Wgmma128 : ContractionKernel::Wgmma32;
    }
    take(choice);
    if (!earlier) choice_.packsLhs = schedule_->usuallyPacksLhs(problem_);
    if (!schedule_->fits(problem_, packing())) packNothing();
  }

  const ContractionProblem& problem() const { return problem_; }
  const ContractionChoice& choice() const { return choice_; }
  const ContractionSchedule& schedule() const { return *schedule_; }
  Packing packing() const { return schedule_->packing(problem_, choice_.packsLhs); }
  double microseconds() const { return ContractionCost(problem_, *schedule_).with(packing()); }

  void packNothing() { take({choice_.swapsFactors, ContractionKernel::Mma128, choice_.order, false}); }

  /// Takes the fastest choice, if the product lasts long enough to hide the search, and the gain exceeds the
  /// estimates' usual error.
  WEFT_HOST_LIBRARY void search() {
    constexpr double kMicrosecondsWorthASearch = 80;
    constexpr double kClearGain = 0.9;
    if (!shapes_.wgmma || isSurelyShort()) return;
    const double usual = microseconds();
    if (usual < kMicrosecondsWorthASearch) return;
    Best best{choice_, kClearGain * usual};
    for (int turn = 0; turn < 2; ++turn) {
      for (const auto kernel : {ContractionKernel::Wgmma128, ContractionKernel::Wgmma32, ContractionKernel::Mma128,
                                ContractionKernel::Mma32}) {
        if (isPlausible(kernel)) compareOrders(kernel, best);
      }
      problem_.swapFactors();
      choice_.swapsFactors = !choice_.swapsFactors;
    }
    if (best.choice != choice_) take(best.choice);
  }

  /// Whether the smaller factor had better be copied into the other's order of K: both are large, are used only a few
  /// times, and would otherwise be read in short runs.
  bool wantsOneOrderOfK() const {
    const KernelShape& shape = schedule_->shape;
    return shape.isWgmma() && problem_.types.lhs.kind != ScalarKind::Float && !problem_.hasExpression() &&
           problem_.m.size() <= ContractionSchedule::kFewRowTiles * shape.rows && hasTwoOrdersOfLongK(problem_) &&
           !ContractionProblem::runsAlong(problem_.m, problem_.k, problem_.lhs) &&
           !ContractionProblem::runsAlong(problem_.n, problem_.k, problem_.rhs);
  }

  /// The other choices waste most of a tile or suit the kernel badly. They were not timed, so estimates do not cover
  /// them.
  bool isPlausible(ContractionKernel kernel) const {
    constexpr Index kFewRows = 32;
    constexpr Index kFewColumns = 16;
    constexpr Index kShortSum = 64;
    constexpr Index kLong = 256;
    const Index m = problem_.m.size();
    const Index n = problem_.n.size();
    const Index k = problem_.k.size();
    if (kernel == ContractionKernel::Mma32)
      return shapes_.mma32 && !problem_.hasExpression() &&
             (std::max(m, n) <= kLong || std::min(m, n) <= 2 * shapes_.mma32->rows);
    if (m < kFewRows && n > 4 * m) return false;
    if (kernel == ContractionKernel::Wgmma128) return n > kFewColumns;
    if (kernel == ContractionKernel::Wgmma32) return std::min(n, k) <= kLong;
    return !problem_.hasExpression() && (std::min(m, n) <= kLong || k <= kShortSum);
  }

 private:
  struct Best {
    ContractionChoice choice;
    double microseconds;
  };

  /// The longer side makes the rows, so that the factor that is packed is the smaller one. Where both are small beside
  /// the output, the rows follow that instead.
  static bool usuallySwaps(const ContractionProblem& problem) {
    constexpr Index kColumnsPerTerm = 64;
    constexpr Index kManyColumns = 1024;
    const bool followsOut =
        std::min(problem.m.size(), problem.n.size()) > std::max(kColumnsPerTerm * problem.k.size(), kManyColumns);
    return followsOut ? !ContractionProblem::runsAlong(problem.m, problem.n, ContractionProblem::kOut)
                      : problem.m.size() < problem.n.size();
  }

  const KernelShape& shapeOf(ContractionKernel kernel) const {
    if (kernel == ContractionKernel::Mma32 && shapes_.mma32) return *shapes_.mma32;
    if ((kernel == ContractionKernel::Wgmma32 || kernel == ContractionKernel::Wgmma128) && shapes_.wgmma)
      return kernel == ContractionKernel::Wgmma32 ? shapes_.wgmma->front() : shapes_.wgmma->back();
    return 2 * problem_.n.size() > shapes_.mma128Wide.columns ? shapes_.mma128Wide : shapes_.mma128;
  }

  WEFT_HOST_LIBRARY void take(const ContractionChoice& choice) {
    if (choice.swapsFactors != choice_.swapsFactors) problem_.swapFactors();
    choice_ = choice;
    schedule_.emplace(problem_, shapeOf(choice.kernel), choice.order);
  }

  /// Spares a product whose time is the host's even one estimate.
  bool isSurelyShort() const {
    constexpr Index kFewSteps = 2048;
    constexpr Index kFewStepsInTurn = 16;
    const ContractionTiles& tiles = schedule_->tiles;
    return tiles.tiles() * tiles.k.tiles() < kFewSteps && fitsCache(problem_, ContractionProblem::kOut) &&
           tiles.k.tiles() < kFewStepsInTurn * schedule_->splits;
  }

  WEFT_HOST_LIBRARY void compareOrders(ContractionKernel kernel, Best& best) const {
    if (ContractionCost::floorOf(problem_, shapeOf(kernel)) >= best.microseconds) return;
    for (const RowOrder order : {RowOrder::Both, RowOrder::Out, RowOrder::Lhs}) {
      if (order != RowOrder::Both && problem_.m.count() == 1) return;
      const ContractionSchedule schedule(problem_, shapeOf(kernel), order);
      const ContractionCost cost(problem_, schedule);
      for (const bool packsLhs : {false, true}) {
        const Packing packing = schedule.packing(problem_, packsLhs);
        const double time = cost.with(packing);
        if (time < best.microseconds && schedule.fits(problem_, packing))
          best = {{choice_.swapsFactors, kernel, order, packsLhs}, time};
      }
    }
  }

  ContractionProblem problem_;
  KernelShapes shapes_;
  ContractionChoice choice_;
  std::optional<ContractionSchedule> schedule_;
};

}  // namespace weft::detail
