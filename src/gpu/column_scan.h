// A scan with one thread for each column: for many columns that are neighbours in memory, and for a reducer that cannot
// merge.
#pragma once

#include "evaluate_tree.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

template <class Reducer, class Tree>
struct ScanProblem {
  static constexpr int kWidth = Tree::kOperands;

  ScanProblem(const Reducer& givenReducer, const Tree& givenTree, const Nest& nest, bool exclusive)
      : reducer(givenReducer),
        tree(givenTree),
        isExclusive(exclusive),
        length(nest.folded.size()),
        origins(nest.addresses),
        along({nest.folded.strides(0), std::size_t{kWidth}}),
        columns(nest.kept) {}

  __device__ WEFT_INLINE static Fetched<Tree, 1> fetch(const Addresses<kWidth>& addresses) {
    Fetched<Tree, 1> fetched;
    forEachLeaf(fetched, LaneFetcher<false, kWidth>{addresses, {}, 0});
    return fetched;
  }

  __device__ WEFT_INLINE typename Reducer::Input inputOf(const Fetched<Tree, 1>& fetched) const {
    const typename Reducer::Input value = valueAt(tree, fetched, 0);
    requireDeviceCode(reducer, value);
    return value;
  }

  __device__ WEFT_INLINE typename Reducer::Output resultOf(const typename Reducer::Accumulator& total,
                                                           Index row) const {
    return reducer.finish(total, isExclusive ? row : row + 1);
  }

  Reducer reducer;
  Tree tree;
  bool isExclusive;
  Index length;
  Addresses<kWidth> origins;
  Addresses<kWidth> along;
  Space<kWidth> columns;
};

template <class Reducer, class Tree>
__global__ void __launch_bounds__(kMaxBlock) columnScanKernel(const __grid_constant__ ScanProblem<Reducer, Tree> scan) {
  constexpr int kBatch = !Reducer::kMergeable ? 1 : Tree::kLoads <= 1 ? 8 : 2;
  constexpr Index kChain = 1024;
  const Reducer& reducer = scan.reducer;
  const Index step = Index{gridDim.x} * blockDim.x;
  for (Index column = Index{blockIdx.x} * blockDim.x + threadIdx.x; column < scan.columns.size(); column += step) {
    auto next = scan.columns.offset(scan.origins, column);
    Index out = next.at[0];
    // Recent terms are summed apart from the older ones, so that long scans stay accurate.
    auto recent = reducer.start();
    [[maybe_unused]] auto older = reducer.start();
    for (Index first = 0; first < scan.length; first += kBatch) {
      const int count = static_cast<int>(min(scan.length - first, Index{kBatch}));
      Fetched<Tree, 1> fetched[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        fetched[i] = scan.fetch(next);
        if (i + 1 < count || i + 1 == kBatch) next = moved(next, scan.along, 1);
      }
      WEFT_UNROLL
      for (int i = 0; i < kBatch && i < count; ++i, out += scan.along.at[0]) {
        const auto before = recent;
        reducer.add(recent, scan.inputOf(fetched[i]));
        auto all = scan.isExclusive ? before : recent;
        if constexpr (Reducer::kMergeable) reducer.merge(all, older);
        *pointerAt<typename Reducer::Output>(out) = scan.resultOf(all, first + i);
      }
      if constexpr (Reducer::kMergeable) {
        if ((first & (kChain - 1)) == kChain - kBatch) reducer.merge(older, std::exchange(recent, reducer.start()));
      }
    }
  }
}

}  // namespace weft::detail::gpu
#endif
