// Reductions of any geometry. A long fold is split among blocks, whose partial totals a second pass merges in a fixed
// order, so results repeat to the bit.
#pragma once

#include "../../functor/reducers.h"
#include "../small/teams.h"
#include "planner.h"
#include "tile.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Reducer, class Tree>
struct ReduceParams {
  void listAddresses(AddressList& list) { list.add(space); }

  Reducer reducer;
  Tree tree;
  unsigned work;
  Divisor rowTiles;
  Index count;
  Index steps;  ///< the tiles along a row
  Index stepsPerSplit;
  Index splitStride;  ///< between the partial totals of two splits, or 0 for finished results
  StagedParams<Tree::kOperands> space;
};

template <class Reducer, class Tree>
__global__ void __launch_bounds__(kMaxBlock) reduceKernel(const __grid_constant__ ReduceParams<Reducer, Tree> params) {
  using Total = typename Reducer::Accumulator;
  const Reducer& reducer = params.reducer;
  for (unsigned work = blockIdx.x; work < params.work; work += gridDim.x) {
    const unsigned split = params.rowTiles.divide(work);
    const Index firstStep = split * params.stepsPerSplit;
    const Index lastStep = min(firstStep + params.stepsPerSplit, params.steps) - 1;
    // Rows that span several tiles come one to a thread, which keeps their totals from step to step.
    Total total = reducer.start();
    WEFT_NO_UNROLL
    for (Index step = firstStep; step <= lastStep; ++step) {
      const StagedTile<Tree::kOperands> tile(params.space, work - split * params.rowTiles.value(), step);
      const bool isFirst = step == firstStep;
      const bool isLast = step == lastStep;
      tile.template load<Tree>();
      tile.forEachRow([&](const TileRow<Tree::kOperands>& row) {
        // A user's accumulator may have no assignment operator.
        if constexpr (Reducer::kMergeable) {
          Total part = reducer.start();
          row.addTo(part, reducer, params.tree);
          if (!isFirst) reducer.merge(part, total);
          total = part;
          if (isLast) row.threads.merge(reducer, total);
        } else {
          if (isFirst) new (&total) Total(reducer.start());
          row.addTo(total, reducer, params.tree);
        }
        if (!isLast || !row.exists || row.threads.place != 0) return;
        const Index address = tile.cornerOf(0) + row.start.at[0];
        if (params.splitStride != 0) {
          new (pointerAt<Total>(address + split * params.splitStride)) Total(total);
        } else {
          *pointerAt<typename Reducer::Output>(address) = reducer.finish(total, params.count);
        }
      });
    }
  }
}

/// The reducer of a reducer's partial totals. Where it is the same one, the second pass needs no kernel of its own.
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

}  // namespace

inline namespace WEFT_ENTRY_ABI {

/// `count` is the number of the user's elements that go into each result.
template <class Reducer, class Tree>
void reduceSubnest(Gpu& gpu, const Reducer& reducer, const Tree& tree, Nest& nest, Index count) {
  using Total = typename Reducer::Accumulator;
  const LaunchSettings settings = gpu.settings(KernelFamily::Reduce);
  const StagedWork work{
      .stagesOutput = false, .isSerial = !Reducer::kMergeable, .scratchBytes = Reducer::kMergeable ? sizeof(Total) : 0};
  const Index sharing = Reducer::kMergeable ? nest.shareLead() : 1;
  StagedPlan plan = planFolding(nest, settings, work, sharing);
  const Index splits = Reducer::kMergeable ? splitsFor(plan, gpu.limits()) : 1;

  const auto launch = [&](const Nest& loops, Index splitStride) {
    describe(gpu, "reduce", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations + 1);
    const Index rowTiles = plan.groups[0].tiles();
    const Index steps = std::max<Index>(plan.groups[1].tiles(), 1);
    const ReduceParams<Reducer, Tree> params{
        reducer,      tree,  workCount(rowTiles * splits), Divisor(workCount(rowTiles)),
        count,        steps, ceilDiv(steps, splits),       splitStride,
        {loops, plan}};
    gpu.launch(&reduceKernel<Reducer, Tree>, params, settings, params.work, plan.threads, plan.sharedBytes,
               LaunchOrder::Dependent);
  };
  if (splits == 1) return launch(nest, nest.ending.keepsTotals ? 1 : 0);

  if constexpr (Reducer::kMergeable) {
    static constexpr ElementType kTotalType{sizeof(Total)};
    std::array<Access, 2> operands = mergeOperands(nest, &kTotalType, splits);
    operands[1].address = gpu.temporaries().declare(&kTotalType, nest.kept.size() * splits);
    Nest partial = nest;
    partial.addresses[0] = operands[1].address;
    for (int loop = 0; loop < nest.kept.count(); ++loop) partial.kept.stride(loop, 0) = operands[1].offsetAt(loop, 1);
    plan.redirectOutput(partial);
    launch(partial, operands[1].offsetAt(nest.kept.count(), 1));

    Nest merge(operands, axisBit(nest.kept.count()), ColMajor);
    merge.ending = nest.ending;
    merge.optimiseForReading(false);
    reduceSubnest(gpu, mergerOf(reducer), Load<Total, 1>{}, merge, count);
  }
}

template <class Reducer, class Tree>
void reduce(Gpu& gpu, const Reducer& reducer, const Tree& tree, Nest& nest) {
  nest.optimiseForReading(!Reducer::kMergeable);
  if (nest.ending.terms == 0 && trySmallReduce(gpu, reducer, tree, nest)) return;
  forEachNearSubnest(nest, [&](Nest& near) {
    forEachSubnest(near, [&](Nest& part) { reduceSubnest(gpu, reducer, tree, part, part.terms()); });
  });
}

/// Sums the products of operands 1 and 2 over the axes that operand 0 lacks.
template <class T>
void sumTerms(Gpu& gpu, Span<const Access> operands) {
  Nest nest(operands, ~operands[0].axes(), ColMajor);
  reduce(gpu, SumOfTerms<T>{}, productTree<T>(), nest);
}

}  // namespace WEFT_ENTRY_ABI
}  // namespace weft::detail::gpu
#endif
