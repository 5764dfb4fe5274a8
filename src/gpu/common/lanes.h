// A GPU thread finds its addresses once, and then handles several elements along one loop: its lanes.
#pragma once

#include <tuple>

#include "../../core/grid.h"
#include "../../device/launch.h"
#include "../../layout/nest.h"

namespace weft::detail {

/// The unit in which a GPU moves memory.
inline constexpr Index kSectorBytes = 32;
/// A GPU's cache line.
inline constexpr Index kLineBytes = 128;

inline constexpr int kWarpBits = floorLog2(kWarpSize);
inline constexpr int kMaxLanes = 8;

/// The lanes of a thread whose widest element has this many bytes.
constexpr int lanesFor(Index bytes) {
  return 1 << floorLog2(std::min<Index>(kPackedBytes / std::max<Index>(bytes, 1), kMaxLanes));
}

/// The loop that the lanes were taken from counts its iterations in a spare column. Iterations before
/// `threshold` have `fullCount` lanes, and the others `lastCount`.
struct LanePlan {
  std::vector<Index> strides;
  Index threshold = 0;
  int fullCount = 0;
  int lastCount = 0;
  bool isPacked = false;  ///< every operand's lanes are one aligned vector, or one element
};

/// The share of lanes that have an element.
inline double laneUse(Index extent, int lanes) {
  return static_cast<double>(extent) / static_cast<double>(roundUp(std::max<Index>(extent, 1), lanes));
}

/// Whether every operand's lanes along loop 0 are always an aligned vector, or one element.
WEFT_LIBRARY bool arePacked(const Nest& nest, int lanes) {
  const Loops& loops = nest.kept;
  bool all = loops.extent(0) % lanes == 0 || loops.extent(0) >= Index{8} * lanes;
  for (int operand = 0; all && operand < nest.count(); ++operand) {
    const Index size = nest.elementSize(operand);
    if (size == 0 || (operand != 0 && loops.stride(0, operand) == 0)) continue;
    Index bits = nest.addresses[operand];
    for (int loop = 1; loop < loops.count(); ++loop) bits |= loops.stride(loop, operand);
    all = loops.stride(0, operand) == size && (bits & (std::min(size * lanes, kPackedBytes) - 1)) == 0;
  }
  return all;
}

/// Whether `steps` iterations of a loop move every operand by an offset that fits 32 bits.
WEFT_LIBRARY bool isNear(const Loops& group, int loop, Index steps = 1) {
  Index farthest = 0;
  for (int column = 0; column <= group.operands(); ++column)
    farthest = std::max(farthest, std::abs(group.stride(loop, column)));
  return !productOverflows(farthest, steps, std::numeric_limits<int>::max());
}

/// Takes lanes that are neighbours in a loop, or only one if they are far apart.
WEFT_LIBRARY LanePlan takeNeighbours(Loops& group, int loop, int lanes) {
  const Index extent = group.extent(loop);
  const int column = group.operands();
  const int count = isNear(group, loop) ? lanes : 1;
  LanePlan plan{
      {group.strides(loop), group.strides(loop) + column}, extent / count, count, static_cast<int>(extent % count)};
  group.coarsen(loop, count);
  group.stride(loop, column) = 1;
  return plan;
}

/// Takes lanes that are far apart, which leaves neighbours to neighbouring threads.
WEFT_LIBRARY LanePlan takeSpread(Loops& group, int loop, int lanes) {
  const Index extent = group.extent(loop);
  const Index distance = ceilDiv(extent, lanes);
  if (!isNear(group, loop, distance)) return takeNeighbours(group, loop, lanes);
  const auto count = static_cast<int>(ceilDiv(extent, distance));
  const int column = group.operands();
  LanePlan plan{{group.strides(loop), group.strides(loop) + column}, extent - (count - 1) * distance, count, count - 1};
  for (Index& stride : plan.strides) stride *= distance;
  group.extent(loop) = distance;
  group.stride(loop, column) = 1;
  return plan;
}

/// Takes lanes so that each of a warp's scalar accesses still falls on neighbours in memory.
WEFT_LIBRARY LanePlan takeScalarLanes(const Nest& nest, Loops& group, int lanes) {
  constexpr double kGoodUse = 0.85;
  // The input's next fastest loop comes first, as lanes along it share cache lines.
  const int lead = nest.lead();
  int best = group.count() - 1;
  const auto rank = [&](int loop) {
    const bool breaksRuns = loop == 0 && group.extent(0) < Index{kWarpSize} * lanes && group.count() > 1;
    const double use = std::min(laneUse(group.extent(loop), lanes), kGoodUse) * (breaksRuns ? 0.5 : 1);
    return std::tuple(-use, loop == 0, group.reach(loop, lead));
  };
  for (int loop = 0; loop < group.count(); ++loop) best = rank(loop) < rank(best) ? loop : best;
  Index inside = 1;
  for (int loop = 0; loop < best; ++loop) inside *= group.extent(loop);
  return inside >= kWarpSize ? takeNeighbours(group, best, lanes) : takeSpread(group, best, lanes);
}

WEFT_LIBRARY LanePlan takeElementwiseLanes(Nest& nest, int lanes) {
  if (!arePacked(nest, lanes)) return takeScalarLanes(nest, nest.kept, lanes);
  LanePlan plan = takeNeighbours(nest.kept, 0, lanes);
  plan.isPacked = true;
  return plan;
}

}  // namespace weft::detail
