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
      const bool needsPlainFloats = (std::is_same_v<F, float> || std::is_same_v<F, std::complex<float>>) &&
                                    gpu.device().precision() == Precision::Ieee;
      if (gpu.limits().major == 9 && !needsPlainFloats && gpu.settings(KernelFamily::Contraction).areDefaults() &&
          gpu.attributesOf(reinterpret_cast<const void*>(&tmaKernel<Params, false>)).maxThreadsPerBlock > kWarpSize)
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
      Params& params = paramsFor(gpu, problem, tile, tree, config.splitK ? config.splitK->stride : 0);
      problem.describe(gpu, "tensor-map contraction");
      for (int side = 0; side < 2; ++side)
        appendEncoding(gpu, params.mainloop.maps[side], TensorMapLayout(problem, tile, side));
      launch(gpu, params, tile);
    }
  }

  /// The left factor is the windows of a convolution.
  static void append(Gpu& gpu, const ContractionProblem& problem, const TmaTile& tile, const Tree& tree,
                     const WindowsLayout& windows, Index splitStride = 0) {
    Params& params = paramsFor(gpu, problem, tile, tree, splitStride);
    TmaMainloop& mainloop = params.mainloop;
    const int side = mainloop.windows.side = tile.swapsFactors ? 1 : 0;
    mainloop.factors[side] = windows.address;
    mainloop.windows.lastTap = windows.lastTap;
    const TmaSide& box = tile.leftSide();
    mainloop.windows.firstBox = box.firstBox;
    mainloop.windows.tapStep =
        box.runsAlongK || box.second == TmaSide::kNoLoop
            ? 0
            : static_cast<int>(problem.m.stride(box.second, problem.lhs) >> WindowsLayout::kFirstTapBit);
    for (int i = 0; i < 3; ++i) {
      mainloop.windows.positions[i] = Divisor(windows.positions[i]);
      mainloop.windows.steps[i] = static_cast<int>(windows.steps[1 + i]);
      mainloop.windows.lower[i] = windows.lower[i];
    }
    problem.describe(gpu, "tensor-map convolution");
    appendEncoding(gpu, mainloop.maps[side], windows);
    appendEncoding(gpu, mainloop.maps[1 - side], TensorMapLayout(problem, tile, 1 - side));
    launch(gpu, params, tile);
  }

 private:
  static TmaLayout layoutOf(const TmaTile& tile) {
    return {tile, static_cast<int>(tile.splits > 1 ? sizeof(AccumulatorOf<T>) : sizeof(T))};
  }

  static Params& paramsFor(Gpu& gpu, const ContractionProblem& problem, const TmaTile& tile, const Tree& tree,
                           Index splitStride) {
    return *new (gpu.roomFor<Params>()) Params(tree, problem, tile, layoutOf(tile), {problem, tile}, splitStride);
  }

  static void launch(Gpu& gpu, const Params& params, const TmaTile& tile) {
    constexpr bool kHasSmallBlock = TmaMath::of(kScalarType<F>).usesWarpGroups && Tree::kTreeKind == TreeKind::Load;
    const Index jobs = params.mainloop.jobs;
    const Index resident = residentClusters(tile.clusterBlocks(), gpu.limits()) * tile.clusterBlocks();
    const Index blocks = tile.buffers == 0 ? jobs : std::min(jobs, resident);
    gpu.launch(tile.isSmallBlock ? &tmaKernel<Params, kHasSmallBlock> : &tmaKernel<Params, false>, params,
               gpu.settings(KernelFamily::Contraction), blocks, TmaMath::threads(tile.isSmallBlock),
               layoutOf(tile).bytes(tile), LaunchOrder::Dependent, tile.clusterBlocks());
  }
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
