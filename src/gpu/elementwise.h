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
  const Index end = params.space.size();
  WEFT_NO_UNROLL
  for (Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x; index < end;
       index += Index{gridDim.x} * blockDim.x) {
    Chunk<Tree, Params::kLanes, Params::kWidth> chunks[1];
    chunks[0].addresses = params.space.offset(params.origins, index);
    chunks[0].count = params.lanes.countAt(chunks[0].addresses.at[Tree::kOperands]);
    useChunks(chunks, params.lanes, [&](const auto& chunk) { chunk.store(params.tree, params.lanes); });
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
