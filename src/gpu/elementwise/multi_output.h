// The element-wise kernel with several outputs. A thread loads for all of them before it stores any.
#pragma once

#include "../common/evaluate_tree.h"
#include "../common/ptx.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Tree>
struct MultiOutputParams;

/// The first output is operand 0, and the others follow the inputs.
template <class T, class F, class... Outputs>
struct MultiOutputParams<Apply<T, F, Outputs...>> {
  using Tree = Apply<T, F, Outputs...>;
  static constexpr int kOperands = Tree::kOperands + sizeof...(Outputs) - 1;
  static constexpr int kWidth = kOperands + 1;
  static constexpr int kLanes =
      lanesFor(std::max({Index{Tree::kWidestLoad}, Index{sizeof(typename Outputs::Scalar)}...}));

  template <std::size_t I>
  __device__ WEFT_INLINE void store(const Fetched<Tree, kLanes>& fetched, const Addresses<kWidth>& addresses,
                                    int count) const {
    constexpr int kSlot = I == 0 ? 0 : Tree::kOperands + I - 1;
    Vec<typename ArgumentOf<Tree, I>::Scalar, kLanes> values;
    WEFT_UNROLL
    for (int lane = 0; lane < kLanes; ++lane)
      values.lane[lane] = valueAt(item<I>(tree.args), item<I>(fetched.args), lane);
    storeLanes(addresses.at[kSlot], lanes.strides.at[kSlot], lanes.isPacked, count, values);
    if constexpr (I + 1 < sizeof...(Outputs)) store<I + 1>(fetched, addresses, count);
  }

  void listAddresses(AddressList& list) { list.add(origins); }

  Tree tree;
  Addresses<kWidth> origins;
  Lanes<kWidth> lanes;
  LoopParams<kWidth> space;
};

template <class Tree>
__global__ void __launch_bounds__(kDefaultBlock)
    multiOutputKernel(const __grid_constant__ MultiOutputParams<Tree> params) {
  using Params = MultiOutputParams<Tree>;
  constexpr int kLanes = Params::kLanes;
  ptx::awaitEarlierKernels();
  WEFT_NO_UNROLL
  for (Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x; index < params.space.size();
       index += Index{gridDim.x} * blockDim.x) {
    const auto addresses = params.space.offset(params.origins, index);
    const int count = params.lanes.countAt(addresses.at[Params::kOperands]);
    Fetched<Tree, kLanes> fetched;
    if (kLanes > 1 && params.lanes.isPacked && count == kLanes) {
      forEachLeaf(fetched, LaneFetcher<true, Params::kWidth>{addresses, params.lanes.strides, kLanes - 1});
    } else {
      forEachLeaf(fetched, LaneFetcher<false, Params::kWidth>{addresses, params.lanes.strides, count - 1});
    }
    params.template store<0>(fetched, addresses, count);
  }
}

template <class Tree>
void multiOutput(Gpu& gpu, const Tree& tree, Nest& nest) {
  constexpr int kWidth = MultiOutputParams<Tree>::kWidth;
  describe(gpu, "elementwise", nest.operands, {&nest.kept}, Tree::kOperations - 1);
  const LanePlan lanes = takeElementwiseLanes(nest, MultiOutputParams<Tree>::kLanes);
  const LaunchSettings settings = gpu.settings(KernelFamily::Elementwise);
  const int threads = std::min(settings.threads(), kDefaultBlock);  // Many operands need many registers.
  gpu.launch(&multiOutputKernel<Tree>,
             {tree, Addresses<kWidth>(nest.addresses), Lanes<kWidth>(lanes), LoopParams<kWidth>(nest.kept)}, settings,
             ceilDiv(nest.kept.size(), threads), threads, 0, LaunchOrder::Dependent);
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
