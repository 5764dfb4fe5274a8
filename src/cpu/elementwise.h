#pragma once

#include "../plan/nest.h"
#include "evaluate_tree.h"
#include "host.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Brings the two loops that a tile spans to the front, and returns the tile's extents.
inline std::array<Index, 2> chooseTile(Nest& nest) {
  constexpr Index kTileElements = 16384;
  constexpr Index kShortRow = 8;
  constexpr Index kTransposedEdge = 32;
  Loops& loops = nest.kept;
  if (loops.count() == 1) loops.push(1);
  for (int operand = 1; operand < nest.count(); ++operand) {
    const int fastest = loops.fastest(operand);
    if (nest.elementSize(operand) == 0 || fastest == 0 || loops.stride(0, operand) == 0) continue;
    loops.move(fastest, 1);
    if (loops.extent(0) >= kShortRow) return {2 * kTransposedEdge, kTransposedEdge};
    break;
  }
  if (loops.extent(0) < kShortRow && loops.extent(1) > loops.extent(0)) {
    loops.move(1, 0);
    return {kTileElements / 32, kShortRow};
  }
  const Index length = std::min(loops.extent(0), kTileElements);
  return {length, kTileElements / length};
}

inline void elementwise(const Host& host, const Source& source, Nest& nest) {
  nest.kept.optimiseFor(0);
  if (reportKernel(host, "elementwise", nest.operands, {&nest.kept}, source.operations)) return;
  const std::array<Index, 2> tile = chooseTile(nest);
  const Loops& loops = nest.kept;
  Loops tiles = loops;
  tiles.coarsen(0, tile[0]);
  tiles.coarsen(1, tile[1]);
  const bool isDense = isDenseAlong(nest.operands, loops.strides(0));
  const double cycles =
      source.cyclesPerElement() * static_cast<double>(loops.size()) / static_cast<double>(tiles.size());
  host.parallelFor(tiles.size(), cycles, [&](Index first, Index last) {
    std::vector<Index> addresses;
    for (Index index = first; index < last; ++index) {
      addresses = nest.addresses;
      tiles.addOffsets(index, addresses.data());
      const Index count = std::min(tile[0], loops.extent(0) - index % tiles.extent(0) * tile[0]);
      const Index rows = std::min(tile[1], loops.extent(1) - index / tiles.extent(0) % tiles.extent(1) * tile[1]);
      source.store({addresses.data(), loops.strides(0), loops.strides(1), count, rows, isDense});
    }
  });
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
