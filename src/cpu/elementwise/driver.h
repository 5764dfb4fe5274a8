#pragma once

#include "../../layout/nest.h"
#include "../common/host.h"
#include "rectangles.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Stores each source in turn while a tile is in cache: the first in operand 0, and any others in the last operands.
WEFT_OUTLINE inline void elementwise(const Host& host, Span<const ErasedTree> sources, Span<const Access> operands) {
  Nest nest(operands, 0, ColMajor);
  nest.kept.optimiseFor(0);
  int operations = 0;
  for (const ErasedTree& source : sources) operations += source.operations;
  if (reportKernel(host, "elementwise", operands, {&nest.kept}, operations)) return;
  const Rectangles tiles(sources[0], nest.kept);
  const double cycles =
      ErasedTree::cyclesFor(operations) * static_cast<double>(nest.kept.size()) / static_cast<double>(tiles.count());
  const auto store = [&](const Rectangle& tile) {
    Rectangle area = tile;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (i > 0) area.out = tile.operand(static_cast<int>(operands.size() - sources.size() + i));
      sources[i].store(area);
    }
  };
  host.parallelFor(tiles.count(), cycles,
                   [&](Index first, Index last) { tiles.forEach(nest.addresses, first, last, store); });
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
