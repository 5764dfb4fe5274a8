// The TMA kernel for one epilogue: what it offers the planner, and the steps of its configuration.
#pragma once

#include "../config.h"
#include "kernel.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// Factors of type F give sums of type T, which are operand `Slot` of the tree.
template <class F, class T, class Tree = Load<T, 1>, int Slot = 1>
struct TmaKernel {
  using Params = TmaParams<F, T, Tree, Slot>;
  static constexpr bool kExists = TmaMath::of(kScalarType<F>).shapeCount > 0 && sizeof(T) > 1;

  /// None if the GPU, the build or the device's settings rule the kernel out.
  static std::optional<TmaTarget> targetOn([[maybe_unused]] const Gpu& gpu) {
    if constexpr (kExists) {
      const bool needsPlainFloats = std::is_same_v<RealOf<F>, float> && gpu.device().precision() == Precision::Ieee;
      if (gpu.limits().major == 9 && !needsPlainFloats && gpu.settings(KernelFamily::Contraction).areDefaults() &&
          gpu.attributesOf(reinterpret_cast<const void*>(&tmaKernel<Params>)).maxThreadsPerBlock > kWarpSize)
        return TmaTarget{gpu.limits(), sizeof(T), Params::kLanes, Tree::kTreeKind != TreeKind::Load,
                         gpu.device().precision()};
    }
    return {};
  }

  static void append([[maybe_unused]] Gpu& gpu, [[maybe_unused]] const ContractionConfig& config,
                     [[maybe_unused]] const Tree& tree) {
    if constexpr (kExists) {
      const ContractionProblem& problem = config.problem();
      const TmaTile& tile = *config.tma;
      const TmaLayout layout(tile, tile.splits > 1 ? sizeof(AccumulatorOf<T>) : sizeof(T));
      auto& params = *new (gpu.roomFor<Params>()) Params(tree, problem, tile, layout, {problem, tile},
                                                         config.splitK ? config.splitK->stride : 0);
      // A copy has no address until the program is linked.
      const auto encode = [maps = +params.mainloop.maps](const Gpu&, const TensorMapLayout& rows,
                                                         const TensorMapLayout& columns) {
        encodeTensorMap(maps[0], rows);
        encodeTensorMap(maps[1], columns);
      };
      problem.describe(gpu, "tensor-map contraction");
      appendCall(gpu, encode, TensorMapLayout(problem, tile, 0), TensorMapLayout(problem, tile, 1));
      const Index jobs = params.mainloop.jobs;
      gpu.launch(&tmaKernel<Params>, params, gpu.settings(KernelFamily::Contraction),
                 tile.buffers == 0 ? jobs : std::min<Index>(jobs, gpu.limits().multiprocessors), kTmaThreads,
                 layout.bytes(tile), LaunchOrder::Dependent, tile.isCluster ? tile.splits : 1);
    }
  }
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
