// A GPU thread finds its addresses once, and then handles several elements along one loop: its lanes.
#pragma once

#include <tuple>

#include "nest.h"

namespace weft::detail {

/// The widest load or store of a GPU thread.
inline constexpr Index kPackedBytes = 16;

inline constexpr int floorLog2(Index n) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max<Index>(n, 1)))) - 1; }
inline constexpr int ceilLog2(Index n) { return n <= 1 ? 0 : floorLog2(n - 1) + 1; }

/// The loop that the lanes were taken from counts its iterations in the nest's spare column. Iterations before
/// `threshold` have `fullCount` lanes, and the others `lastCount`.
struct LanePlan {
  std::vector<Index> strides;
  Index threshold = 0;
  int fullCount = 0;
  int lastCount = 0;
  bool loadsArePacked = false;  ///< every input's lanes are one aligned vector, or one element
  bool storeIsPacked = false;
};

/// The share of lanes that have an element.
inline double laneUse(Index extent, int lanes) { return static_cast<double>(extent) / static_cast<double>(roundUp(extent, lanes)); }

/// Whether an operand's lanes along loop 0 of `group` are always an aligned vector.
inline bool isPacked(const Nest& nest, const Loops& group, int operand, int lanes) {
  const Index size = nest.elementSize(operand);
  if (size == 0 || (operand != 0 && group.stride(0, operand) == 0)) return true;
  Index bits = nest.addresses[operand];
  for (const Loops* loops : {&nest.kept, &nest.folded}) {
    for (int loop = loops == &group ? 1 : 0; loop < loops->count(); ++loop) bits |= loops->stride(loop, operand);
  }
  return group.stride(0, operand) == size && (bits & (std::min(size * lanes, kPackedBytes) - 1)) == 0;
}

inline bool loadsArePacked(const Nest& nest, const Loops& group, int lanes) {
  bool all = group.extent(0) % lanes == 0 || group.extent(0) >= Index{8} * lanes;
  for (int operand = 1; all && operand < nest.count(); ++operand) all = isPacked(nest, group, operand, lanes);
  return all;
}

/// Takes lanes from a loop: either neighbours, or spread evenly, which leaves the neighbours to neighbouring threads.
inline LanePlan takeLanes(Loops& group, int loop, int lanes, bool areNeighbours) {
  const Index extent = group.extent(loop);
  const Index chunks = ceilDiv(extent, lanes);
  LanePlan plan;
  plan.strides.assign(group.strides(loop), group.strides(loop) + group.operands());
  if (areNeighbours || extent == 0) {
    group.coarsen(loop, lanes);
    plan.threshold = extent / lanes;
    plan.fullCount = lanes;
    plan.lastCount = static_cast<int>(extent % lanes);
  } else {
    group.extent(loop) = chunks;
    for (Index& stride : plan.strides) stride *= chunks;
    plan.fullCount = static_cast<int>(ceilDiv(extent, chunks));
    plan.lastCount = plan.fullCount - 1;
    plan.threshold = extent - plan.lastCount * chunks;
  }
  group.stride(loop, group.operands()) = 1;
  return plan;
}

inline LanePlan takePackedLanes(const Nest& nest, Loops& group, int lanes) {
  const bool storeIsPacked = isPacked(nest, group, 0, lanes);
  LanePlan plan = takeLanes(group, 0, lanes, true);
  plan.loadsArePacked = true;
  plan.storeIsPacked = storeIsPacked;
  return plan;
}

/// Takes lanes so that each of a warp's scalar accesses still falls on neighbours in memory.
inline LanePlan takeScalarLanes(const Nest& nest, Loops& group, int lanes) {
  constexpr double kGoodUse = 0.85;
  constexpr Index kWarp = 32;
  // The input's next fastest loop comes first, as lanes along it share cache lines.
  const int lead = nest.lead();
  int best = group.count() - 1;
  const auto rank = [&](int loop) {
    const bool breaksRuns = loop == 0 && group.extent(0) < kWarp * lanes && group.count() > 1;
    const double use = std::min(laneUse(group.extent(loop), lanes), kGoodUse) * (breaksRuns ? 0.5 : 1);
    return std::tuple(-use, loop == 0, group.reach(loop, lead));
  };
  for (int loop = 0; loop < group.count(); ++loop) best = rank(loop) < rank(best) ? loop : best;
  Index inside = 1;
  for (int loop = 0; loop < best; ++loop) inside *= group.extent(loop);
  return takeLanes(group, best, lanes, inside >= kWarp);
}

inline LanePlan takeElementwiseLanes(Nest& nest, int lanes) {
  const bool packs = isPacked(nest, nest.kept, 0, lanes) && loadsArePacked(nest, nest.kept, lanes);
  return packs ? takePackedLanes(nest, nest.kept, lanes) : takeScalarLanes(nest, nest.kept, lanes);
}

}  // namespace weft::detail
