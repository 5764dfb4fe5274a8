// Expressions that reduce rows and stretch the results back over them, such as softmax. A block makes one pass over its
// rows for each distinct reduction and one to store. Only the first pass reads memory; the others find the rows in
// cache.
#pragma once

#include "sweep.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

/// Visits the reductions of a tree, each after those inside it.
template <class Tree, class Visit>
EIGEN_DEVICE_FUNC WEFT_INLINE void forEachRowReduce(Tree& tree, const Visit& visit);

template <class Args, class Visit, std::size_t... I>
EIGEN_DEVICE_FUNC WEFT_INLINE void forEachRowReduceOfArgs(Args& args, const Visit& visit, std::index_sequence<I...>) {
  (forEachRowReduce(item<I>(args), visit), ...);
}

template <class Tree, class Visit>
EIGEN_DEVICE_FUNC WEFT_INLINE void forEachRowReduce(Tree& tree, const Visit& visit) {
  if constexpr (Tree::kTreeKind == TreeKind::Apply) {
    forEachRowReduceOfArgs(tree.args, visit, typename Tree::Indices{});
  } else if constexpr (Tree::kTreeKind == TreeKind::RowReduce) {
    forEachRowReduce(tree.input, visit);
    visit(tree);
  }
}

template <class Tree>
struct RowsParams {
  static constexpr int kWidth = Tree::kOperands + 2;
  static constexpr int kLanes = lanesFor(std::max<Index>(Tree::kWidestLoad, sizeof(typename Tree::Scalar)));

  Tree tree;
  int originals[kWidth];  ///< for a reduction's slot, the slot of the first one with the same value
  Sweep<kWidth> sweep;
};

template <class Tree>
__global__ void __launch_bounds__(kMaxBlock) rowsKernel(const __grid_constant__ RowsParams<Tree> params) {
  constexpr int kLanes = RowsParams<Tree>::kLanes;
  const auto& sweep = params.sweep;
  for (Index tile = blockIdx.x; tile < sweep.tiles; tile += gridDim.x) {
    const SweepThread<kLanes, RowsParams<Tree>::kWidth> thread(sweep, tile, 0, sweep.folded.size());
    Tree tree = params.tree;
    forEachRowReduce(tree, [&]<class Reduction>(Reduction& reduction) {
      const int original = params.originals[Reduction::kSlot];
      if (original == Reduction::kSlot) {
        const auto totals = thread.reduce(reduction.reducer, reduction.input);
        WEFT_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          const bool isRepeat = lane > 0 && sweep.lanesAreFolded;
          reduction.results[lane] =
              isRepeat ? reduction.results[0] : reduction.reducer.finish(totals.lane[lane], sweep.count);
        }
      }
      forEachRowReduce(tree, [&]<class Other>(const Other& other) {
        if constexpr (Other::kSlot < Reduction::kSlot &&
                      std::is_same_v<typename Other::Reducer, typename Reduction::Reducer>) {
          WEFT_UNROLL
          for (int lane = 0; lane < kLanes; ++lane) {
            if (original == Other::kSlot) reduction.results[lane] = other.results[lane];
          }
        }
      });
    });
    thread.template forEachChunk<Tree>([&](const auto& chunk) { chunk.store(tree, sweep.lanes); });
  }
}

template <class Tree>
bool suitsRows(const Gpu& gpu, Nest nest) {
  nest.optimiseForReading(false);
  if (std::max(nest.kept.count(), nest.folded.count()) > kMaxLoops) return false;
  const SweepPlan plan = planSweep(nest, RowsParams<Tree>::kLanes, gpu.settings(KernelFamily::Rows), true);
  return detail::suitsRows(nest, plan, gpu.limits());
}

template <class Tree>
void rows(const Gpu& gpu, const Tree& tree, Nest& nest, std::span<const int> originals) {
  nest.optimiseForReading(false);
  if (reportKernel(gpu, "rows", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations)) return;
  const LaunchSettings settings = gpu.settings(KernelFamily::Rows);
  const Index count = nest.folded.size();
  const SweepPlan plan = planSweep(nest, RowsParams<Tree>::kLanes, settings, true);
  RowsParams<Tree> params{tree, {}, {nest, plan, count}};
  std::copy(originals.begin(), originals.end(), params.originals);
  Index widestTotal = 0;
  forEachRowReduce(tree, [&]<class Reduction>(const Reduction&) {
    widestTotal = std::max<Index>(widestTotal, sizeof(typename Reduction::Reducer::Accumulator));
  });
  gpu.launch(&rowsKernel<Tree>, params, settings, plan.tiles(nest), plan.threads,
             plan.scratchTotals(RowsParams<Tree>::kLanes) * widestTotal);
}

}  // namespace weft::detail::gpu
#endif
