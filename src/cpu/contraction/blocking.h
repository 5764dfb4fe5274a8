// How the CPU cuts a contraction into tiles of the result, and each tile's sum into parts for different threads.
#pragma once

#include "cache_blocks.h"

namespace weft::detail {

/// The sizes of the micro-kernel, and of the numbers that it takes.
struct RegisterBlock {
  Index lanes;
  Index rows;
  Index columns;
  Index elementSize;
};

/// Chooses the factor whose free indices fill the packets, and orders each group for the operand that moves most.
WEFT_OUTLINE inline void orient(ContractionPlan& plan, const RegisterBlock& block, bool commutes) {
  const auto runsAlong = ContractionPlan::runsAlong;
  const auto costOf = [&](const Loops& rows, const Loops& columns) {
    constexpr Index kTermsWorthATransposition = 4;
    const Index terms =
        plan.k.size() + (runsAlong(rows, columns, ContractionPlan::kOut) ? 0 : kTermsWorthATransposition);
    return static_cast<double>(roundUp(rows.size(), block.lanes) * roundUp(columns.size(), block.columns)) *
           static_cast<double>(terms);
  };
  if (commutes && costOf(plan.n, plan.m) < costOf(plan.m, plan.n)) plan.swapFactors();
  if (runsAlong(plan.m, plan.k, plan.lhs) && plan.k.size() > plan.n.size()) plan.m.optimiseFor(plan.lhs);
  if (runsAlong(plan.n, plan.k, plan.rhs) &&
      (plan.k.size() > plan.m.size() || runsAlong(plan.m, plan.n, ContractionPlan::kOut)))
    plan.n.optimiseFor(plan.rhs);
}

/// A box of M and one of N, in one product of the batch.
struct ProductTile {
  Index index = 0;
  PerSlot origins;
  std::array<Loops, 2> boxes;
  std::array<Index, 2> names{};  ///< equal for tiles that have the same part of a factor
};

class Blocking {
 public:
  Blocking(const ContractionPlan& given, const RegisterBlock& block, int threads)
      : Blocking(given, block, threads, budgetsFor(given, block, threads)) {}

  Index tiles() const { return plan.batch.size() * m.count() * n.count(); }

  /// The boxes of the smaller factor come round first, so that each of the larger one is packed once.
  WEFT_OUTLINE ProductTile tileAt(Index index) const {
    const int inner = plan.m.size() < plan.n.size() ? 0 : 1;
    const std::array groups{&m, &n};
    ProductTile tile{index, plan.addresses, {}, {}};
    const Index batch = index / (m.count() * n.count());
    plan.batch.addOffsets(batch, tile.origins.data());
    for (const int side : {inner, 1 - inner}) {
      const Index count = groups[side]->count();
      tile.boxes[side] = groups[side]->at(index % count, tile.origins);
      tile.names[side] = batch * count + index % count;
      index /= count;
    }
    return tile;
  }

  const ContractionPlan& plan;
  Boxes m;
  Boxes n;
  Boxes k;
  Index splits = 1;

 private:
  static constexpr Index kTasksPerThread = 4;

  struct Budgets {
    Index rows;
    Index columns;
    Index depth;
  };

  static Index mostSplits(const ContractionPlan& plan) {
    constexpr Index kTermsWorthASplit = 1024;
    return std::max<Index>(plan.k.size() / kTermsWorthASplit, 1);
  }

  /// The packed factors stay in the second-level cache, and so do the sums of a short product.
  WEFT_OUTLINE static Budgets budgetsFor(const ContractionPlan& plan, const RegisterBlock& block, int threads) {
    constexpr Index kBlockBytes = 131072;
    constexpr Index kDeepest = 144;
    constexpr Index kShallowest = 32;
    constexpr Index kWidest = 256;
    constexpr Index kNarrowest = 96;
    // Beside a thin factor, a shallow box leaves more room for the runs of a large one that lies along M.
    const bool liesAlongM = ContractionPlan::runsAlong(plan.m, plan.k, plan.lhs);
    const Index depth =
        std::min({plan.k.size(), kDeepest, liesAlongM ? std::max(2 * plan.n.size(), kShallowest) : kDeepest});
    const bool isShort = plan.k.size() <= kDeepest / 2;
    Index columns = std::min(plan.n.size(), isShort ? kWidest / 2 : kWidest);
    Index rows =
        std::max(kBlockBytes / block.elementSize / std::max(depth, columns), isShort ? block.rows : 2 * columns);
    rows = std::min(rows, plan.m.size());
    const auto tasks = [&] {
      return plan.batch.size() * ceilDiv(plan.m.size(), rows) * ceilDiv(plan.n.size(), columns) * mostSplits(plan);
    };
    while (threads > 1 && tasks() < kTasksPerThread * threads && std::max(rows, columns) > kNarrowest) {
      Index& longer = rows > columns ? rows : columns;
      longer = longer * 3 / 4;
    }
    return {rows, columns, depth};
  }

  WEFT_OUTLINE Blocking(const ContractionPlan& given, const RegisterBlock& block, int threads, const Budgets& most)
      : plan(given),
        m(plan.m, most.rows, block.rows),
        n(plan.n, most.columns, block.columns),
        k(plan.k, most.depth, 1) {
    if (m.count() * n.count() * k.count() == 1) return;
    const auto traffic = [](const Loops& a, const Loops& b, Index times) {
      return static_cast<double>(a.size() * b.size()) * static_cast<double>(times);
    };
    const std::array users{BoxUser(ContractionPlan::kOut, traffic(plan.m, plan.n, 2), m, n),
                           BoxUser(plan.lhs, traffic(plan.m, plan.k, ceilDiv(plan.n.size(), most.columns)), m, k),
                           BoxUser(plan.rhs, traffic(plan.n, plan.k, ceilDiv(plan.m.size(), most.rows)), n, k)};
    BoxUser::shape(users);
    for (Boxes* boxes : {&m, &n, &k}) boxes->balance();
    if (threads > 1)
      splits = std::clamp<Index>(kTasksPerThread * threads / tiles(), 1, std::min(mostSplits(plan), k.count()));
  }
};

}  // namespace weft::detail
