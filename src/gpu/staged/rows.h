// Expressions that reduce rows and stretch the results back over them, such as softmax. The rows stay in shared memory
// for one pass for each distinct reduction, and one for the result.
#pragma once

#include "planner.h"
#include "row_results.h"
#include "tile.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Tree>
struct RowsParams {
  RowsParams(const Tree& givenTree, const Nest& nest, const StagedPlan& plan, Index blocksAlongRows,
             Span<const int> givenOriginals = {})
      : tree(givenTree),
        work(workCount(plan.groups[0].tiles() * blocksAlongRows)),
        members(workCount(blocksAlongRows)),
        length(nest.folded.size()),
        space(nest, plan) {
    std::copy(givenOriginals.begin(), givenOriginals.end(), originals);
  }

  void listAddresses(AddressList& list) { list.add(space); }

  Tree tree;
  unsigned work;
  Divisor members;  ///< the blocks that share a tile of rows
  Index length;
  int originals[Tree::kOperands]{};  ///< for a reduction's slot, the slot of the first one with the same value
  StagedParams<Tree::kOperands> space;
};

template <class Tree>
__global__ void __launch_bounds__(kMaxBlock) rowsKernel(const __grid_constant__ RowsParams<Tree> params) {
  using T = typename Tree::Scalar;
  for (unsigned work = blockIdx.x; work < params.work; work += gridDim.x) {
    const unsigned rowTile = params.members.divide(work);
    const StagedTile<Tree::kOperands> tile(params.space, rowTile, work - rowTile * params.members.value());
    tile.template load<Tree>();
    tile.forEachRow([&](const TileRow<Tree::kOperands>& row) {
      std::conditional_t<Tree::kWidestTotal != 0, Tree, const Tree&> tree = params.tree;
      computeRowResults(tree, params.originals, row.exists, [&](const auto& reduction) {
        auto total = reduction.reducer.start();
        row.addTo(total, reduction.reducer, reduction.input);
        row.threads.merge(reduction.reducer, total);
        return reduction.reducer.finish(total, params.length);
      });
      row.forEach(tree, [](const T& value, int output) { *sharedMemory<T>(output) = value; });
    });
    tile.template store<T>();
  }
}

/// None if no tile fits. The nest is ordered for reading.
template <class Tree>
std::optional<StagedPlan> planRows(Gpu& gpu, Nest& nest) {
  if (std::max(nest.kept.count(), nest.folded.count()) > kMaxLoops) return std::nullopt;
  return planFusedRows(nest, gpu.settings(KernelFamily::Rows), Tree::kWidestTotal);
}

/// For a plan whose tiles hold whole rows.
template <class Tree>
void rows(Gpu& gpu, const Tree& tree, const Nest& nest, const StagedPlan& plan, Span<const int> originals) {
  describe(gpu, "rows", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations);
  const RowsParams<Tree> params(tree, nest, plan, 1, originals);
  gpu.launch(&rowsKernel<Tree>, params, gpu.settings(KernelFamily::Rows), params.work, plan.threads, plan.sharedBytes,
             LaunchOrder::Dependent);
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
