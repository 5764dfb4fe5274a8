// A GPU thread finds its addresses once, and then handles several elements along one loop: its lanes.
#pragma once

#include <tuple>

#include "nest.h"

namespace weft::detail {

/// The widest load or store of a GPU thread.
inline constexpr Index kPackedBytes = 16;

inline constexpr int floorLog2(Index n) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max<Index>(n, 1)))) - 1;
}
inline constexpr int ceilLog2(Index n) { return n <= 1 ? 0 : floorLog2(n - 1) + 1; }

/// The loop that the lanes were taken from counts its iterations in a spare column. Iterations before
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
inline double laneUse(Index extent, int lanes) {
  return static_cast<double>(extent) / static_cast<double>(roundUp(std::max<Index>(extent, 1), lanes));
}

/// Whether an operand's lanes along loop 0 of `group` are always an aligned vector.
WEFT_OUTLINE inline bool isPacked(const Nest& nest, const Loops& group, int operand, int lanes) {
  const Index size = nest.elementSize(operand);
  if (size == 0 || (operand != 0 && group.stride(0, operand) == 0)) return true;
  Index bits = nest.addresses[operand];
  for (const Loops* loops : {&nest.kept, &nest.folded}) {
    for (int loop = loops == &group ? 1 : 0; loop < loops->count(); ++loop) bits |= loops->stride(loop, operand);
  }
  return group.stride(0, operand) == size && (bits & (std::min(size * lanes, kPackedBytes) - 1)) == 0;
}

WEFT_OUTLINE inline bool loadsArePacked(const Nest& nest, const Loops& group, int lanes) {
  bool all = group.extent(0) % lanes == 0 || group.extent(0) >= Index{8} * lanes;
  for (int operand = 1; all && operand < nest.count(); ++operand) all = isPacked(nest, group, operand, lanes);
  return all;
}

/// Whether `steps` iterations of a loop move every operand by an offset that fits 32 bits.
WEFT_OUTLINE inline bool isNear(const Loops& group, int loop, Index steps = 1) {
  const auto fits = [steps](Index stride) {
    return !productOverflows(std::abs(stride), steps, std::numeric_limits<int>::max());
  };
  return std::all_of(group.strides(loop), group.strides(loop) + group.operands() + 1, fits);
}

/// Takes lanes that are neighbours in a loop, or only one if they are far apart. `counter` says which spare column
/// counts the loop; lanes move the counters before it too.
WEFT_OUTLINE inline LanePlan takeNeighbours(Loops& group, int loop, int lanes, int counter = 0) {
  const Index extent = group.extent(loop);
  const int column = group.operands() + counter;
  const int count = isNear(group, loop) ? lanes : 1;
  LanePlan plan{
      {group.strides(loop), group.strides(loop) + column}, extent / count, count, static_cast<int>(extent % count)};
  group.coarsen(loop, count);
  group.stride(loop, column) = 1;
  return plan;
}

/// Takes lanes that are a multiple of `granule` apart, which leaves neighbours to neighbouring threads.
WEFT_OUTLINE inline LanePlan takeSpread(Loops& group, int loop, int lanes, int counter = 0, Index granule = 1) {
  const Index extent = group.extent(loop);
  const Index distance = std::min(roundUp(ceilDiv(extent, lanes), granule), extent);
  if (extent == 0 || !isNear(group, loop, distance)) return takeNeighbours(group, loop, lanes, counter);
  const auto count = static_cast<int>(ceilDiv(extent, distance));
  const int column = group.operands() + counter;
  LanePlan plan{{group.strides(loop), group.strides(loop) + column}, extent - (count - 1) * distance, count, count - 1};
  for (Index& stride : plan.strides) stride *= distance;
  group.extent(loop) = distance;
  group.stride(loop, column) = 1;
  return plan;
}

inline LanePlan takePackedLanes(const Nest& nest, Loops& group, int lanes) {
  const bool storeIsPacked = isPacked(nest, group, 0, lanes);
  LanePlan plan = takeNeighbours(group, 0, lanes);
  plan.loadsArePacked = true;
  plan.storeIsPacked = storeIsPacked;
  return plan;
}

/// Takes lanes so that each of a warp's scalar accesses still falls on neighbours in memory.
WEFT_OUTLINE inline LanePlan takeScalarLanes(const Nest& nest, Loops& group, int lanes) {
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
  return inside >= kWarp ? takeNeighbours(group, best, lanes) : takeSpread(group, best, lanes);
}

WEFT_OUTLINE inline LanePlan takeElementwiseLanes(Nest& nest, int lanes) {
  const bool packs = isPacked(nest, nest.kept, 0, lanes) && loadsArePacked(nest, nest.kept, lanes);
  return packs ? takePackedLanes(nest, nest.kept, lanes) : takeScalarLanes(nest, nest.kept, lanes);
}

}  // namespace weft::detail
