#pragma once

#include "../plan/nest.h"
#include "host.h"
#include "tiles.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

WEFT_OUTLINE inline void elementwise(const Host& host, const Source& source, Span<const Access> operands) {
  Nest nest(operands, 0, ColMajor);
  nest.kept.optimiseFor(0);
  if (reportKernel(host, "elementwise", operands, {&nest.kept}, source.operations)) return;
  const Tiles tiles(source, nest.kept);
  const double cycles =
      source.cyclesPerElement() * static_cast<double>(nest.kept.size()) / static_cast<double>(tiles.count());
  host.parallelFor(tiles.count(), cycles, [&](Index first, Index last) { tiles.store(nest.addresses, first, last); });
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
