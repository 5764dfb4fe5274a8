#pragma once

#include "contraction.h"
#include "tiling.h"

namespace weft::detail {

/// The tiles of one index group, for the two operands that have it. If both run along the group but through different
/// loops, a tile takes some of each: the first index follows `a`, and the second `b`.
WEFT_OUTLINE inline Tiling tileGroup(Loops group, int tileBits, int a, bool aRunsAlong, int b, bool bRunsAlong,
                                     double aShare) {
  if (aRunsAlong && bRunsAlong && group.fastest(a) != group.fastest(b)) {
    Tiling tiling = tilingBetween(group, a, b);
    shapeTile(tiling, tileBits, tileBits, aShare, 1 - aShare);
    return tiling;
  }
  if (bRunsAlong && (!aRunsAlong || aShare < 0.5)) a = b;
  group.optimiseFor(a);
  Tiling tiling{group, Loops(group.operands()), tileBits, 0};
  tiling.second.merge();
  return tiling;
}

/// How a GPU block's tile of the result lies in the index groups.
struct ContractionTiles {
  using enum ContractionPlan::Operand;

  WEFT_OUTLINE ContractionTiles(const ContractionPlan& plan, int rowBits, int columnBits, int depthBits)
      : lhsRunsAlongK(!ContractionPlan::runsAlong(plan.m, plan.k, kLhs)),
        rhsRunsAlongK(!ContractionPlan::runsAlong(plan.n, plan.k, kRhs)) {
    const bool outRunsAlongM = ContractionPlan::runsAlong(plan.m, plan.n, kOut);
    const auto share = [](const Loops& a, const Loops& b) {
      return static_cast<double>(a.size()) / static_cast<double>(a.size() + b.size());
    };
    m = tileGroup(plan.m, rowBits, kOut, outRunsAlongM, kLhs, !lhsRunsAlongK, 0.5);
    n = tileGroup(plan.n, columnBits, kOut, !outRunsAlongM, kRhs, !rhsRunsAlongK, 0.5);
    k = tileGroup(plan.k, depthBits, kLhs, lhsRunsAlongK, kRhs, rhsRunsAlongK, share(plan.m, plan.n));
  }

  /// The number of blocks that share a tile's K range, so that few tiles still fill the GPU evenly.
  Index splits(Index tiles, Index residentBlocks) const {
    constexpr Index kStepsWorthASplit = 8;
    constexpr Index kWaves = 2;
    if (tiles >= residentBlocks) return 1;
    const Index wanted = std::clamp<Index>(k.tiles() / kStepsWorthASplit, 1, kWaves * residentBlocks / tiles);
    return ceilDiv(k.tiles(), ceilDiv(k.tiles(), wanted));
  }

  bool lhsRunsAlongK;
  bool rhsRunsAlongK;
  Tiling m;
  Tiling n;
  Tiling k;
};

}  // namespace weft::detail
