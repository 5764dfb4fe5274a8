// How the CPU cuts a contraction into tiles of the result, and each tile's sum into parts for different threads.
#pragma once

#include "cache_blocks.h"

namespace weft::detail {

/// A product with a vector reuses nothing, so it is a reduction. So are many tiny ones.
WEFT_LIBRARY bool suitsBlocking(const ContractionLoops& problem) {
  constexpr Index kTermsWorthATile = 512;
  const Index results = problem.m.size() * problem.n.size();
  return std::min(problem.m.size(), problem.n.size()) > 1 &&
         (problem.batch.size() == 1 || results >= ceilDiv(kTermsWorthATile, problem.k.size()));
}

/// The sizes of the micro-kernel, and of the numbers that it takes.
struct RegisterBlock {
  Index lanes;
  Index rows;
  Index columns;
  Index elementSize;
};

/// Chooses the factor whose free indices fill the packets, and orders each group for the operand that moves most.
WEFT_LIBRARY const ContractionLoops& orient(ContractionLoops& problem, const RegisterBlock& registers) {
  const auto runsAlong = ContractionLoops::runsAlong;
  const auto costOf = [&](const Loops& rows, const Loops& columns) {
    constexpr Index kTermsWorthATransposition = 4;
    const Index terms =
        problem.k.size() + (runsAlong(rows, columns, ContractionLoops::kOut) ? 0 : kTermsWorthATransposition);
    return static_cast<double>(roundUp(rows.size(), registers.lanes) * roundUp(columns.size(), registers.columns)) *
           static_cast<double>(terms);
  };
  if (problem.types.areNumbers() && costOf(problem.n, problem.m) < costOf(problem.m, problem.n)) problem.swapFactors();
  if (runsAlong(problem.m, problem.k, problem.lhs) && problem.k.size() > problem.n.size())
    problem.m.optimiseFor(problem.lhs);
  if (runsAlong(problem.n, problem.k, problem.rhs) &&
      (problem.k.size() > problem.m.size() || runsAlong(problem.m, problem.n, ContractionLoops::kOut)))
    problem.n.optimiseFor(problem.rhs);
  return problem;
}

/// A block of M and one of N, in one product of the batch.
struct ResultTile {
  Index index = 0;
  PerSlot origins;
  std::array<Loops, 2> blocks;
  std::array<Index, 2> names{};  ///< equal for tiles that have the same part of a factor
};

class Blocking {
 public:
  Blocking(const ContractionLoops& given, const RegisterBlock& registers, int threads)
      : Blocking(given, registers, threads, budgetsFor(given, registers, threads)) {}

  Index tiles() const { return problem.batch.size() * m.count() * n.count(); }

  /// The blocks of the smaller factor come round first, so that each of the larger one is packed once.
  WEFT_HOST_LIBRARY ResultTile tileAt(Index index) const {
    const int inner = problem.m.size() < problem.n.size() ? 0 : 1;
    const std::array groups{&m, &n};
    ResultTile tile{index, problem.addresses, {}, {}};
    const Index batch = index / (m.count() * n.count());
    problem.batch.addOffsets(batch, tile.origins.data());
    for (const int side : {inner, 1 - inner}) {
      const Index count = groups[side]->count();
      tile.blocks[side] = groups[side]->at(index % count, tile.origins);
      tile.names[side] = batch * count + index % count;
      index /= count;
    }
    return tile;
  }

  const ContractionLoops& problem;
  CacheBlocks m;
  CacheBlocks n;
  CacheBlocks k;
  Index splits = 1;

 private:
  static constexpr Index kTasksPerThread = 4;

  struct Budgets {
    Index rows;
    Index columns;
    Index depth;
  };

  static Index mostSplits(const ContractionLoops& problem) {
    constexpr Index kTermsWorthASplit = 1024;
    return std::max<Index>(problem.k.size() / kTermsWorthASplit, 1);
  }

  /// The packed factors stay in the second-level cache, and so do the sums of a short product.
  WEFT_HOST_LIBRARY static Budgets budgetsFor(const ContractionLoops& problem, const RegisterBlock& registers,
                                              int threads) {
    constexpr Index kBlockBytes = 131072;
    constexpr Index kDeepest = 144;
    constexpr Index kShallowest = 32;
    constexpr Index kWidest = 256;
    constexpr Index kNarrowest = 96;
    // Beside a thin factor, a shallow block leaves more room for the runs of a large one that lies along M.
    const bool liesAlongM = ContractionLoops::runsAlong(problem.m, problem.k, problem.lhs);
    const Index depth =
        std::min({problem.k.size(), kDeepest, liesAlongM ? std::max(2 * problem.n.size(), kShallowest) : kDeepest});
    const bool isShort = problem.k.size() <= kDeepest / 2;
    Index columns = std::min(problem.n.size(), isShort ? kWidest / 2 : kWidest);
    Index rows = std::max(kBlockBytes / registers.elementSize / std::max(depth, columns),
                          isShort ? registers.rows : 2 * columns);
    rows = std::min(rows, problem.m.size());
    const auto tasks = [&] {
      return problem.batch.size() * ceilDiv(problem.m.size(), rows) * ceilDiv(problem.n.size(), columns) *
             mostSplits(problem);
    };
    while (threads > 1 && tasks() < kTasksPerThread * threads && std::max(rows, columns) > kNarrowest) {
      Index& longer = rows > columns ? rows : columns;
      longer = longer * 3 / 4;
    }
    return {rows, columns, depth};
  }

  WEFT_HOST_LIBRARY Blocking(const ContractionLoops& given, const RegisterBlock& registers, int threads,
                             const Budgets& most)
      : problem(given),
        m(problem.m, most.rows, registers.rows),
        n(problem.n, most.columns, registers.columns),
        k(problem.k, most.depth, 1) {
    if (m.count() * n.count() * k.count() == 1) return;
    const auto traffic = [](const Loops& a, const Loops& b, Index times) {
      return static_cast<double>(a.size() * b.size()) * static_cast<double>(times);
    };
    const std::array users{
        BlockedOperand(ContractionLoops::kOut, traffic(problem.m, problem.n, 2), m, n),
        BlockedOperand(problem.lhs, traffic(problem.m, problem.k, ceilDiv(problem.n.size(), most.columns)), m, k),
        BlockedOperand(problem.rhs, traffic(problem.n, problem.k, ceilDiv(problem.m.size(), most.rows)), n, k)};
    BlockedOperand::shape(users);
    for (CacheBlocks* blocks : {&m, &n, &k}) blocks->balance();
    if (threads > 1)
      splits = std::clamp<Index>(kTasksPerThread * threads / tiles(), 1, std::min(mostSplits(problem), k.count()));
  }
};

}  // namespace weft::detail
