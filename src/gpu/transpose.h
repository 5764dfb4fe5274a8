// Element-wise work whose inputs disagree with the destination on the fastest axis.
#pragma once

#include "rows.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

/// False if no input is transposed. It runs as rows that have no reductions.
template <class Tree>
bool tryTranspose(const Gpu& gpu, const Tree& tree, const Nest& nest) {
  int lead = 1;
  while (lead < nest.count() && !isTransposed(nest.kept, lead, nest.elementSize(lead))) ++lead;
  if (lead == nest.count()) return false;

  Tiling tiling = tilingBetween(nest.kept, 0, lead);
  Nest turned = nest;
  turned.kept = std::move(tiling.first);
  turned.folded = std::move(tiling.second);
  if (reportKernel(gpu, "transpose", nest.operands, {&turned.kept, &turned.folded}, Tree::kOperations)) return true;
  const LaunchSettings settings = gpu.settings(KernelFamily::Transpose);
  const TilePlan plan = TileShaper(turned, settings, {.mergesRows = false}).forTransposing();
  const RowsParams<Tree> params(tree, turned, plan);
  gpu.launch(&rowsKernel<Tree>, params, settings, params.tiles, plan.threads, plan.sharedBytes);
  return true;
}

}  // namespace weft::detail::gpu
#endif
