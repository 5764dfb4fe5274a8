// A scan with one thread for each row, for a reducer that cannot merge.
#pragma once

#include "../common/evaluate_tree.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Reducer, class Tree>
struct SerialScanParams {
  void listAddresses(AddressList& list) { list.add(origins); }

  Reducer reducer;
  Tree tree;
  bool isExclusive;
  Index length;
  Addresses<Tree::kOperands> origins;
  Addresses<Tree::kOperands> along;
  LoopParams<Tree::kOperands> rows;
};

template <class Reducer, class Tree>
__global__ void __launch_bounds__(kMaxBlock)
    serialScanKernel(const __grid_constant__ SerialScanParams<Reducer, Tree> params) {
  const Reducer& reducer = params.reducer;
  for (Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x; row < params.rows.size();
       row += Index{gridDim.x} * blockDim.x) {
    auto next = params.rows.offset(params.origins, row);
    auto total = reducer.start();
    for (Index i = 0; i < params.length; ++i, next = moved(next, params.along, 1)) {
      Fetched<Tree, 1> fetched;
      forEachLeaf(fetched, LaneFetcher<false, Tree::kOperands>{next, {}, 0});
      const typename Reducer::Input value = valueAt(params.tree, fetched, 0);
      requireDeviceCode(reducer, value);
      auto& result = *pointerAt<typename Reducer::Output>(next.at[0]);
      if (params.isExclusive) result = reducer.finish(total, i);
      reducer.add(total, value);
      if (!params.isExclusive) result = reducer.finish(total, i + 1);
    }
  }
}

template <class Reducer, class Tree>
void scanSerially(Gpu& gpu, const Reducer& reducer, const Tree& tree, const Nest& nest, bool isExclusive) {
  constexpr int kWidth = Tree::kOperands;
  const LaunchSettings settings = gpu.settings(KernelFamily::Scan);
  const SerialScanParams<Reducer, Tree> params{reducer,
                                               tree,
                                               isExclusive,
                                               nest.folded.size(),
                                               Addresses<kWidth>(nest.addresses),
                                               Addresses<kWidth>({nest.folded.strides(0), std::size_t{kWidth}}),
                                               LoopParams<kWidth>(nest.kept)};
  gpu.launch(&serialScanKernel<Reducer, Tree>, params, settings, ceilDiv(nest.kept.size(), settings.threads()),
             settings.threads());
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
