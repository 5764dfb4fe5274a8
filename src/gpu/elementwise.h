// The generic kernel: a grid-stride loop over any tree.
#pragma once

#include "evaluate_tree.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

template <class Tree>
struct ElementwiseParams {
  static constexpr int kWidth = Tree::kOperands + 1;
  static constexpr int kLanes = lanesFor(std::max<Index>(Tree::kWidestLoad, sizeof(typename Tree::Scalar)));

  Tree tree;
  Addresses<kWidth> origins;
  Lanes<kWidth> lanes;
  Space<kWidth> space;
};

template <class Tree>
__global__ void __launch_bounds__(kMaxBlock) elementwiseKernel(const __grid_constant__ ElementwiseParams<Tree> params) {
  using Params = ElementwiseParams<Tree>;
  constexpr int kLanes = Params::kLanes;
  const Index end = params.space.size();
  WEFT_NO_UNROLL
  for (Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x; index < end;
       index += Index{gridDim.x} * blockDim.x) {
    const auto addresses = params.space.offset(params.origins, index);
    const int count = params.lanes.countAt(addresses.at[Tree::kOperands]);
    Fetched<Tree, kLanes> fetched;
    const auto store = [&] {
      Vec<typename Tree::Scalar, kLanes> values;
      WEFT_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) values.lane[lane] = valueAt(params.tree, fetched, lane);
      storeLanes(addresses.at[0], params.lanes.strides.at[0], params.lanes.isPacked, count, values);
    };
    if (kLanes > 1 && params.lanes.isPacked && count == kLanes) {
      forEachLeaf(fetched, LaneFetcher<true, Params::kWidth>{addresses, params.lanes.strides, kLanes - 1});
      // Narrow elements that are loaded one by one would wait for each other to be packed, if the two paths met again.
      if constexpr (kLanes == kMaxLanes && Tree::kLoads > 0) {
        store();
        continue;
      }
    } else {
      forEachLeaf(fetched, LaneFetcher<false, Params::kWidth>{addresses, params.lanes.strides, count - 1});
    }
    store();
  }
}

template <class Tree>
void elementwise(const Gpu& gpu, const Tree& tree, Nest& nest) {
  using Params = ElementwiseParams<Tree>;
  constexpr int kWidth = Params::kWidth;
  if (reportKernel(gpu, "elementwise", nest.operands, {&nest.kept}, Tree::kOperations)) return;
  const LaunchSettings settings = gpu.settings(KernelFamily::Elementwise);
  const LanePlan lanes = takeElementwiseLanes(nest, Params::kLanes);
  const Params params{tree, Addresses<kWidth>(nest.addresses), Lanes<kWidth>(lanes), Space<kWidth>(nest.kept)};
  const Index items = settings.itemsPerThread != LaunchSettings::kUnset ? settings.itemsPerThread : Params::kLanes;
  const Index blocks = ceilDiv(nest.kept.size() * Params::kLanes, settings.threads() * items);
  gpu.launch(&elementwiseKernel<Tree>, params, settings, blocks, settings.threads());
}

}  // namespace weft::detail::gpu
#endif
