// Reductions of any geometry. A long fold is split among blocks, whose partial totals a second pass merges in a fixed
// order, so results repeat to the bit.
#pragma once

#include "../functor/reducers.h"
#include "sweep.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

template <class Reducer, class Tree>
struct ReduceParams {
  static constexpr int kWidth = Tree::kOperands + 2;
  static constexpr int kLanes = Reducer::kMergeable ? lanesFor(Tree::kLoads > 0 ? Tree::kWidestLoad : 4) : 1;

  Reducer reducer;
  Tree tree;
  Index splits;
  Index splitLength;
  Index splitStride;  ///< between the partial totals of two splits
  Divisor tilesPerSplit;
  Sweep<kWidth> sweep;
};

template <class Reducer, class Tree>
__global__ void __launch_bounds__(kMaxBlock) reduceKernel(const __grid_constant__ ReduceParams<Reducer, Tree> params) {
  constexpr int kLanes = ReduceParams<Reducer, Tree>::kLanes;
  const auto& sweep = params.sweep;
  for (Index work = blockIdx.x; work < sweep.tiles * params.splits; work += gridDim.x) {
    const Index split = params.splits == 1 ? 0 : params.tilesPerSplit.divide(static_cast<std::uint32_t>(work));
    const Index first = split * params.splitLength;
    const SweepThread<kLanes, ReduceParams<Reducer, Tree>::kWidth> thread(
        sweep, work - split * sweep.tiles, first, min(first + params.splitLength, sweep.folded.size()));
    const auto totals = thread.reduce(params.reducer, params.tree);

    const int count = thread.resultCount();
    if (count == 0) continue;
    const Index address = thread.base().at[0] + split * params.splitStride;
    if constexpr (Reducer::kMergeable) {
      if (params.splits > 1) {
        storeLanes(address, sweep.lanes.strides.at[0], false, count, totals);
        continue;
      }
    }
    Vec<typename Reducer::Output, kLanes> results{};
    WEFT_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lane < count) results.lane[lane] = params.reducer.finish(totals.lane[lane], sweep.count);
    }
    storeLanes(address, sweep.lanes.strides.at[0], sweep.lanes.storeIsPacked, count, results);
  }
}

/// The reducer of a reducer's partial totals. Where it is the same one, the second pass needs no kernel of its own.
template <class Reducer>
auto mergerOf(const Reducer& reducer) {
  if constexpr (requires { typename Reducer::Operation; } &&
                std::is_same_v<typename Reducer::Input, typename Reducer::Accumulator>) {
    return reducer;
  } else {
    return MergeOf<Reducer>{reducer};
  }
}
template <class Reducer>
auto mergerOf(const MergeOf<Reducer>& merger) {
  return merger;
}

/// The operands of a pass that merges dense partial totals into a nest's destination. Loop i becomes axis i.
inline std::array<Access, 2> mergeOperands(const Nest& nest, const ElementType* totalType, Index splits) {
  std::array<Access, 2> operands;
  operands[0].address = nest.addresses[0];
  operands[0].type = nest.operands[0].type;
  operands[1].type = totalType;
  Index stride = totalType->size;
  for (int loop = 0; loop < nest.kept.count(); stride *= nest.kept.extent(loop++)) {
    operands[0].add(loop, nest.kept.extent(loop), nest.kept.stride(loop, 0));
    operands[1].add(loop, nest.kept.extent(loop), stride);
  }
  operands[1].add(nest.kept.count(), splits, stride);
  return operands;
}

/// `count` is the number of the user's elements that go into each result.
template <class Reducer, class Tree>
void reduce(Gpu& gpu, const Reducer& reducer, const Tree& tree, Nest& nest, Index count) {
  using Params = ReduceParams<Reducer, Tree>;
  using Total = typename Reducer::Accumulator;
  const LaunchSettings settings = gpu.settings(KernelFamily::Reduce);
  Nest lanes = nest;
  SweepPlan plan =
      Reducer::kMergeable ? planSweep(lanes, Params::kLanes, settings, false) : planSerialSweep(lanes, settings);
  const Index wanted = Reducer::kMergeable ? splitsFor(lanes, plan, settings, Params::kLanes) : 1;
  const Index splitLength = std::max<Index>(roundUp(ceilDiv(lanes.folded.size(), wanted), plan.foldedThreads()), 1);
  const Index splits = std::max<Index>(ceilDiv(lanes.folded.size(), splitLength), 1);

  const auto launch = [&](Index splitStride) {
    if (reportKernel(gpu, "reduce", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations + 1)) return;
    const Divisor tiles(splits > 1 ? static_cast<std::uint32_t>(plan.tiles(lanes)) : 1);
    const Params params{reducer, tree, splits, splitLength, splitStride, tiles, {lanes, plan, count}};
    const Index shared = Reducer::kMergeable ? plan.scratchTotals(Params::kLanes) * Index{sizeof(Total)} : 0;
    gpu.launch(&reduceKernel<Reducer, Tree>, params, settings, plan.tiles(lanes) * splits, plan.threads, shared);
  };
  if (splits == 1) return launch(0);

  if constexpr (Reducer::kMergeable) {
    static constexpr ElementType kTotalType{sizeof(Total), nullptr, nullptr};
    std::array<Access, 2> operands = mergeOperands(nest, &kTotalType, splits);
    operands[1].address = gpu.allocateElements<Total>(nest.kept.size() * splits);
    lanes = nest;
    lanes.addresses[0] = operands[1].address;
    for (int loop = 0; loop < nest.kept.count(); ++loop) lanes.kept.stride(loop, 0) = operands[1].offsetAt(loop, 1);
    plan = planSweep(lanes, Params::kLanes, settings, false);
    launch(operands[1].offsetAt(nest.kept.count(), 1));

    Nest merge(operands, axisBit(nest.kept.count()), ColMajor);
    merge.optimiseForReading(false);
    reduce(gpu, mergerOf(reducer), Load<Total, 1>{}, merge, count);
  }
}

}  // namespace weft::detail::gpu
#endif
