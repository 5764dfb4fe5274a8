// Element-wise work through tiles, which runs as rows that have no reductions.
#pragma once

#include "../common/footprint.h"
#include "rows.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Tree>
void storeByTiles(Gpu& gpu, const Tree& tree, const Nest& nest, const StagedPlan& plan,
                  const LaunchSettings& settings) {
  const RowsParams<Tree> params(tree, nest, plan, plan.groups[1].tiles());
  gpu.launch(&rowsKernel<Tree>, params, settings, params.work, plan.threads, plan.sharedBytes, LaunchOrder::Dependent);
}

/// False unless an input disagrees with the destination on the fastest axis.
template <class Tree>
bool tryTranspose(Gpu& gpu, const Tree& tree, const Nest& nest) {
  int lead = 1;
  while (lead < nest.count() && !isTransposed(nest.kept, lead, nest.elementSize(lead))) ++lead;
  if (lead == nest.count()) return false;

  Tiling tiling = tilingBetween(nest.kept, 0, lead);
  Nest turned = nest;
  turned.kept = std::move(tiling.first);
  turned.folded = std::move(tiling.second);
  describe(gpu, "transpose", nest.operands, {&turned.kept, &turned.folded}, Tree::kOperations);
  const LaunchSettings settings = gpu.settings(KernelFamily::Transpose);
  storeByTiles(gpu, tree, turned, planTransposing(turned, settings), settings);
  return true;
}

/// Narrow elements that are loaded one by one keep too few bytes in flight.
template <class Tree>
inline constexpr bool kMayRealign = Tree::kLoads > 0 && Tree::kLoads <= 4 && Tree::kOperands <= kMostStagedOperands &&
                                    (sizeof(typename Tree::Scalar) == 2 ||
                                     (sizeof(typename Tree::Scalar) == 1 && Tree::kWidestLoad == 1));

/// False unless the work is large and contiguous, and yet has no aligned vectors.
template <class Tree>
bool tryRealign(Gpu& gpu, const Tree& tree, const Nest& nest, int lanes) {
  const Index size = nest.elementSize(0);
  if (nest.kept.size() * size < kCachedBytes || arePacked(nest, lanes)) return false;
  if (Footprint(0, size).add(nest.kept, nest.kept.size()).runs(1).bytes < 16 * kSectorBytes) return false;
  describe(gpu, "transpose", nest.operands, {&nest.kept}, Tree::kOperations);
  Nest flat = nest;
  flat.folded.merge();
  std::swap(flat.kept, flat.folded);
  const LaunchSettings settings = gpu.settings(KernelFamily::Transpose);
  storeByTiles(gpu, tree, flat, planFolding(flat, settings, {.mergesRows = false}), settings);
  return true;
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
