// The one decision for a contraction on a GPU. It declares temporaries, and appends no step.
#pragma once

#include "config.h"
#include "matrix_layout.h"
#include "route.h"

namespace weft::detail {

class ContractionPlanner {
 public:
  ContractionPlanner(const ContractionProblem& problem, const ContractionTarget& target, Temporaries& temporaries,
                     ContractionConfig& config)
      : given_(problem),
        route_(problem),
        target_(target),
        temporaries_(temporaries),
        config_(config),
        factors_{problem.factor(0), problem.factor(1)} {}

  ContractionMethod decide() {
    if (target_.choice) {
      auto forced = std::make_unique<ScheduleSearch>(given_, shapes(), target_.choice);
      return tryWholeOrSplit(forced, output()) ? ContractionMethod::Tiles : ContractionMethod::SeparateEpilogue;
    }
    if (const std::optional<ContractionMethod> method = tryTma()) return *method;
    const bool suitsLibrary = target_.prefersLibrary && target_.library != nullptr && route_.isBoundByArithmetic();
    if (target_.hasEpilogue)
      return !suitsLibrary && tryWithEpilogue() ? ContractionMethod::Tiles : ContractionMethod::SeparateEpilogue;
    if (suitsLibrary && tryAsMatrices()) return ContractionMethod::Library;
    if (given_.types.widenFactors()) return ContractionMethod::WideFactors;
    const ScalarType type = given_.types.lhs;
    if (!target_.kernels || !(route_.suitsTiles() || (type.suitsTensorCores() && route_.suitsSmallTiles()))) {
      arrangeForReduction();
      return ContractionMethod::Reduction;
    }
    if (type.kind == ScalarKind::Complex) return ContractionMethod::RealForm;
    return arrangeForTiles() ? chooseKernel(problemFor(config_.staged.value_or(output()))) : chooseKernel(given_);
  }

 private:
  static constexpr int kOut = ContractionProblem::kOut;

  const Access& output() const { return given_.operands[kOut]; }

  /// With the factors as they are by now.
  WEFT_HOST_LIBRARY ContractionProblem problemFor(const Access& sums) const {
    ContractionProblem problem(given_.types, storingSums(sums), factors_);
    problem.copiedBytes = copiedBytes_;
    return problem;
  }

  std::optional<ContractionMethod> tryTma() {
    if (!target_.tma || !route_.suitsTiles() || route_.separatesBatches(kOut)) return {};
    const std::optional<TmaChoice> choice = TmaChoices::of(given_, *target_.tma, [&] {
      const std::optional<TmaChoice> best = chooseTma(given_, *target_.tma);
      return best && best->microseconds < microsecondsWithoutTma() ? best : std::nullopt;
    });
    if (!choice) return {};
    const TmaTile& tile = choice->tile;
    if (tile.storesPartialSums() && target_.hasEpilogue) return ContractionMethod::SeparateEpilogue;

    std::array factors = factors_;
    for (int side = 0; side < 2; ++side) {
      if (!choice->copies[side]) continue;
      Index bytes = 0;
      Access copy = copyLayoutFor(given_, side, choice->copies, bytes);
      if ((copy.address = temporaries_.tryDeclare(bytes)) == 0) return {};
      factors[side] = Factor(copy);
    }
    auto problem = choice->copies == std::array{false, false}
                       ? std::make_unique<ContractionProblem>(given_)
                       : std::make_unique<ContractionProblem>(
                             given_.types, Span(given_.operands).first(given_.epilogueOperands), factors);
    if (tile.storesPartialSums()) {
      const std::optional<Access> partials = tryPartials(output(), tile.splits);
      if (!partials) return {};
      auto split = std::make_unique<ContractionProblem>(given_.types, storingSums(*partials), factors);
      // The tile names loops by their places, and dense sums may let more of them merge.
      if (!split->readsLike(*problem)) return {};
      problem = std::move(split);
      config_.splitK = {tile.splits, partials->distinctBytes(), output()};
    }
    for (int side = 0; side < 2; ++side) {
      if (choice->copies[side]) move(side, factors[side].leaves[0]);
    }
    config_.untiled = std::move(problem);
    config_.tma = tile;
    return ContractionMethod::Tma;
  }

  double microsecondsWithoutTma() const {
    const GpuLimits& limits = target_.tma->limits;
    if (given_.types.lhs.kind == ScalarKind::Complex) {
      // The real form copies a factor in two kernels, and then packs it.
      const double rate = given_.elementSize() == 8
                              ? hopper::kSplitFlopsPerClock
                              : hopper::kRates.usableDoubleArithmetic * hopper::kDoubleFlopsPerClock;
      const double multiplying = 4 * given_.flops() / (rate * limits.multiprocessors * limits.clocksPerMicrosecond);
      return 3 * hopper::kLaunchMicroseconds + multiplying +
             microsecondsToMove(static_cast<double>(2 * given_.factorBytes() + given_.bytesOf(kOut)), limits);
    }
    if (!target_.kernels || !given_.types.lhs.suitsTensorCores()) return std::numeric_limits<double>::infinity();
    ScheduleSearch search(given_, shapes());
    search.search();
    // The estimates are for three products.
    const bool isOneProduct = given_.types.lhs.kind == ScalarKind::Float && target_.tma->precision == Precision::Tf32;
    return search.microseconds() / (isOneProduct ? 2 : 1);
  }

  /// Copies as few operands as make the contraction one of the library's products.
  bool tryAsMatrices() {
    for (const MatrixCopies copies : matrixCopiesBySize(given_)) {
      MatrixLayouts layouts(given_, copies);
      if (!layouts.isPlainProduct()) continue;
      if (!layouts.tryDeclare(temporaries_) || !tryLibrary(layouts.problem())) return false;
      for (int side = 0; side < 2; ++side) {
        if (copies[1 + side]) move(side, layouts.operands[1 + side]);
      }
      if (copies[kOut]) config_.staged = layouts.operands[kOut];
      return true;
    }
    return false;
  }

  /// An epilogue runs only in a product that is one kernel and its packing.
  bool tryWithEpilogue() {
    if (!target_.kernels || !route_.suitsTiles() || route_.separatesBatches(kOut) ||
        route_.separatesBatches(given_.lhs) || route_.separatesBatches(given_.rhs))
      return false;
    auto search = std::make_unique<ScheduleSearch>(given_, shapes());
    search->search();
    return splitsOf(*search) == 1 && tryTiles(search);
  }

  /// Long factors that are each read several times had better agree on their order.
  void arrangeForReduction() {
    constexpr Index kResultsWorthACopy = 4;
    for (int side = 0; side < 2; ++side) {
      if (route_.reordersForReduction(given_.lhs + side)) tryReorder(side, output(), ~output().axes());
    }
    storeFactors();
    if (hasTwoOrdersOfLongK(given_) && given_.m.size() * given_.n.size() >= kResultsWorthACopy &&
        !given_.interleavesBatches(given_.lhs) && !given_.interleavesBatches(given_.rhs))
      tryOneOrderOfK(given_);
    config_.untiled = std::make_unique<ContractionProblem>(config_.copies.empty() ? given_ : problemFor(output()));
  }

  /// True if an operand has moved.
  bool arrangeForTiles() {
    const AxisSet batchAxes = output().axes() & given_.operands[given_.lhs].axes() & given_.operands[given_.rhs].axes();
    for (int side = 0; side < 2; ++side) {
      if (route_.reordersForTiles(given_.lhs + side)) {
        tryReorder(side, output(), batchAxes | ~output().axes());
      } else if (route_.separatesBatches(given_.lhs + side)) {
        tryReorder(side, store(side), batchAxes);
      }
    }
    if (route_.separatesBatches(kOut)) config_.staged = tryTemporary(output(), output().type, batchAxes);
    return !config_.copies.empty() || config_.staged;
  }

  WEFT_HOST_LIBRARY ContractionMethod chooseKernel(const ContractionProblem& problem) {
    if (target_.library != nullptr && PlainProduct::beatsPackedTiles(problem) && tryLibrary(problem))
      return ContractionMethod::Library;
    const Access& sums = problem.operands[kOut];
    auto search = std::make_unique<ScheduleSearch>(problem, shapes());
    if (search->wantsOneOrderOfK() && tryOneOrderOfK(problem))
      search = std::make_unique<ScheduleSearch>(problemFor(sums), shapes());
    search->search();
    if ((search->schedule().shape.isWgmma() || !problem.hasExpression()) && tryWholeOrSplit(search, sums))
      return ContractionMethod::Tiles;
    // Only packing can evaluate an expression.
    storeFactors();
    return chooseKernel(problemFor(sums));
  }

  bool tryLibrary(const ContractionProblem& problem) {
    std::optional<PlainProduct> product = PlainProduct::of(problem);
    if (!product || !target_.library->chooseAlgorithm(*product)) return false;
    if (product->workspaceBytes != 0 && (product->workspace = temporaries_.tryDeclare(product->workspaceBytes)) == 0)
      return false;
    config_.untiled = std::make_unique<ContractionProblem>(problem);
    config_.product = product;
    return true;
  }

  bool tryWholeOrSplit(std::unique_ptr<ScheduleSearch>& search, const Access& sums) {
    const Index splits = splitsOf(*search);
    const auto partials = splits > 1 ? tryPartials(sums, splits) : std::nullopt;
    if (!partials) return tryTiles(search);
    auto split = std::make_unique<ScheduleSearch>(problemFor(*partials), shapes(), search->choice());
    if (!tryTiles(split)) return false;
    config_.splitK = {splits, partials->distinctBytes(), sums};
    return true;
  }

  std::optional<Access> tryPartials(const Access& sums, Index splits) {
    static constexpr std::array<ElementType, 5> kTypesByLog2{{{1}, {2}, {4}, {8}, {16}}};
    return tryTemporary(sums, &kTypesByLog2.at(floorLog2(given_.types.accumulator.size)), 0, splits);
  }

  /// Takes the search, unless a factor is an expression that cannot be packed.
  WEFT_HOST_LIBRARY bool tryTiles(std::unique_ptr<ScheduleSearch>& search) {
    Index panels = 0;
    if (search->schedule().shape.isWgmma() && (panels = temporaries_.tryDeclare(search->packing().bytes())) == 0)
      search->packNothing();
    if (panels == 0 && search->problem().hasExpression()) return false;
    config_.tiled = std::move(search);
    config_.panels = panels;
    return true;
  }

  KernelShapes shapes() const {
    constexpr double kFlopsWorthPacking = 1 << 24;
    KernelShapes all = *target_.kernels;
    if (given_.flops() < kFlopsWorthPacking) all.wgmma.reset();
    return all;
  }

  Index splitsOf(const ScheduleSearch& search) const {
    return given_.types.areNumbers() ? search.schedule().splits : 1;
  }

  /// Turns an expression into memory.
  WEFT_HOST_LIBRARY const Access& store(int side) {
    if (factors_[side].expression != nullptr) move(side, factors_[side].storageIn(temporaries_));
    return factors_[side].leaves[0];
  }

  void storeFactors() {
    store(0);
    store(1);
  }

  WEFT_HOST_LIBRARY void move(int side, const Access& to) {
    config_.copies.push_back({factors_[side], to});
    factors_[side] = Factor(to);
  }

  /// Dense memory with the axes of `model` in their order there, but for `slowest`. None if memory is short.
  WEFT_HOST_LIBRARY std::optional<Access> tryTemporary(const Access& model, const ElementType* type, AxisSet slowest,
                                                       Index copies = 1) {
    Modes modes = model.modes;
    std::sort(modes.begin(), modes.end(), [&](const Mode& a, const Mode& b) {
      return std::pair(contains(slowest, a.axis), std::abs(a.stride)) <
             std::pair(contains(slowest, b.axis), std::abs(b.stride));
    });
    Access dense;
    dense.type = type;
    for (const Mode& mode : modes) {
      if (!contains(dense.axes(), mode.axis)) dense.add(mode.axis, model.extent(mode.axis), dense.distinctBytes());
    }
    dense.address = temporaries_.tryDeclare(static_cast<Index>(bytesFor(dense.distinct() * copies, type->size)));
    return dense.address != 0 ? std::optional(dense) : std::nullopt;
  }

  /// Copies a factor so that the axes it shares with `model` are in their order there. False if memory is short.
  WEFT_HOST_LIBRARY bool tryReorder(int side, const Access& model, AxisSet slowest) {
    Access wanted = store(side);
    for (Mode& mode : wanted.modes) {
      if (contains(model.axes(), mode.axis)) mode.stride = model.offsetAt(mode.axis, 1);
    }
    const auto ordered = tryTemporary(wanted, factors_[side].type, slowest);
    if (!ordered) return false;
    move(side, *ordered);
    copiedBytes_ += ordered->distinctBytes();
    return true;
  }

  /// Copies the smaller factor into the other's order of K.
  bool tryOneOrderOfK(const ContractionProblem& problem) {
    const int smaller = problem.m.size() < problem.n.size() ? 0 : 1;
    return tryReorder(smaller, factors_[1 - smaller].leaves[0], output().axes());
  }

  const ContractionProblem& given_;
  ContractionRoute route_;
  const ContractionTarget& target_;
  Temporaries& temporaries_;
  ContractionConfig& config_;
  std::array<Factor, 2> factors_;
  Index copiedBytes_ = 0;
};

WEFT_LIBRARY ContractionConfig configureContraction(const ContractionProblem& problem, const ContractionTarget& target,
                                                    Temporaries& temporaries) {
  ContractionConfig config;
  config.method = ContractionPlanner(problem, target, temporaries, config).decide();
  return config;
}

}  // namespace weft::detail
