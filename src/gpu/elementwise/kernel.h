// The generic kernel: a grid-stride loop over any tree.
#pragma once

#include "../common/evaluate_tree.h"
#include "../common/ptx.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Tree, int MaxLoops = kMaxLoops>
struct ElementwiseParams {
  static constexpr int kWidth = Tree::kOperands + 1;
  static constexpr int kLanes = lanesFor(std::max<Index>(Tree::kWidestLoad, sizeof(typename Tree::Scalar)));

  void listAddresses(AddressList& list) { list.add(origins); }

  Tree tree;
  Addresses<kWidth> origins;
  Lanes<kWidth> lanes;
  LoopParams<kWidth, MaxLoops> space;
};

template <class Tree, int MaxLoops>
__global__ void __launch_bounds__(kMaxBlock)
    elementwiseKernel(const __grid_constant__ ElementwiseParams<Tree, MaxLoops> params) {
  using Params = ElementwiseParams<Tree>;
  constexpr int kLanes = Params::kLanes;
  const Index end = params.space.size();
  ptx::awaitEarlierKernels();
  WEFT_NO_UNROLL
  for (Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x; index < end;
       index += Index{gridDim.x} * blockDim.x) {
    const auto addresses = params.space.offset(params.origins, index);
    const int count = params.lanes.countAt(addresses.at[Tree::kOperands]);
    Fetched<Tree, kLanes> fetched;
    const auto store = [&] {
      Vec<typename Tree::Scalar, kLanes> values;
      WEFT_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        if (!Tree::kMayHaveState || lane < count) values.lane[lane] = valueAt(params.tree, fetched, lane);
      }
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

template <class Tree, int MaxLoops>
void launchElementwise(Gpu& gpu, const ElementwiseParams<Tree, MaxLoops>& params) {
  constexpr int kLanes = ElementwiseParams<Tree>::kLanes;
  const LaunchSettings settings = gpu.settings(KernelFamily::Elementwise);
  const Index items = settings.itemsPerThread != LaunchSettings::kUnset ? settings.itemsPerThread : kLanes;
  gpu.launch(&elementwiseKernel<Tree, MaxLoops>, params, settings,
             ceilDiv(params.space.size() * kLanes, settings.threads() * items), settings.threads(), 0,
             LaunchOrder::Dependent);
}

template <class Tree>
void storeStrided(Gpu& gpu, const Tree& tree, Nest& nest) {
  constexpr int kWidth = ElementwiseParams<Tree>::kWidth;
  describe(gpu, "elementwise", nest.operands, {&nest.kept}, Tree::kOperations);
  const LanePlan lanes = takeElementwiseLanes(nest, ElementwiseParams<Tree>::kLanes);
  launchElementwise<Tree, kMaxLoops>(
      gpu, {tree, Addresses<kWidth>(nest.addresses), Lanes<kWidth>(lanes), LoopParams<kWidth>(nest.kept)});
}

inline bool areAligned(IndexSpan addresses) {
  return std::all_of(addresses.begin(), addresses.end(), [](Index address) { return address % kPackedBytes == 0; });
}

/// The same for dense operands, with no planning and few parameters, both of which small assignments would feel.
template <class Tree>
void storeDense(Gpu& gpu, const Tree& tree, IndexSpan addresses, IndexSpan sizes, Index count) {
  constexpr int kWidth = ElementwiseParams<Tree>::kWidth;
  constexpr int kLanes = ElementwiseParams<Tree>::kLanes;
  constexpr Index kMostAtOnce = Index{1} << 30 >> ceilLog2(sizeof(typename Tree::Scalar) + Tree::kWidestLoad)
                                                      << ceilLog2(kLanes);
  const bool isPacked = areAligned(addresses);
  for (Index first = 0; first < count; first += kMostAtOnce) {
    const Index part = std::min(count - first, kMostAtOnce);
    const Index threads = ceilDiv(part, kLanes);
    Steps<kWidth> steps(sizes);
    Lanes<kWidth> lanes(steps, part, kLanes, isPacked);
    for (int& step : steps.at) step *= isPacked ? kLanes : 1;
    steps.at[Tree::kOperands] = 1;
    launchElementwise<Tree, 1>(
        gpu, {tree, moved(Addresses<kWidth>(addresses), Addresses<kWidth>(sizes), first), lanes, {threads, steps}});
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
