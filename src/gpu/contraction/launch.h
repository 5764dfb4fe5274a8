// The tiled kernels for one epilogue: what they offer the planner, and the steps of its configuration.
#pragma once

#include "config.h"
#include "mma_sm80.h"
#include "wgmma_sm90.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Epilogue>
class TiledKernels {
  using T = typename Epilogue::Factor;
  using Tree = typename Epilogue::Tree;
  /// Fused epilogues go without, as each would compile one more kernel.
  static constexpr bool kHasMma32 = kHasTensorCores<T> && std::is_same_v<Tree, Load<T, 1>>;

 public:
  explicit TiledKernels(Gpu& gpu) : gpu_(gpu), settings_(gpu.settings(KernelFamily::Contraction)) {}

  /// None if a tile of this type is more than the GPU's shared memory holds.
  std::optional<KernelShapes> shapes() const {
    if (kMmaSharedBytes<Mma128Shape<T>, Epilogue> > gpu_.limits().sharedMemoryPerBlock) return std::nullopt;
    const KernelShape mma128 = shapeOf<Mma128Shape<T>>(ContractionKernel::Mma128);
    KernelShapes shapes{mma128, mma128, std::nullopt, std::nullopt};
    const bool choosesThreads = settings_.block == LaunchSettings::kUnset;
    if constexpr (kHasMma32) {
      if (choosesThreads) shapes.mma32 = shapeOf<Mma32Shape<T>>(ContractionKernel::Mma32);
    }
    if constexpr (kHasTensorCores<T>) {
      const bool hasWgmma =
          gpu_.attributesOf(reinterpret_cast<const void*>(&wgmmaKernel<WgmmaShape<T, false>, Epilogue>))
              .maxThreadsPerBlock > kWarpSize;
      if (!hasWgmma && kMmaSharedBytes<Mma128WideShape<T>, Epilogue> <= settings_.sharedBudget())
        shapes.mma128Wide = shapeOf<Mma128WideShape<T>>(ContractionKernel::Mma128);
      if (hasWgmma && choosesThreads && usesTensorCores())
        shapes.wgmma = std::array{wgmmaShape<false>(), wgmmaShape<true>()};
    }
    return shapes;
  }

  /// Appends the packing and the product.
  void append(const ContractionConfig& config, const Tree& tree) const {
    const ContractionProblem& problem = config.problem();
    const ContractionSchedule& schedule = config.tiled->schedule();
    const Index splits = config.splitK ? config.splitK->count : 1;
    const Index splitStride = config.splitK ? config.splitK->stride : 0;
    if constexpr (kHasTensorCores<T>) {
      if (schedule.shape.isWgmma()) {
        const WgmmaFactors factors = packFactors<sizeof(T)>(gpu_, config);
        const auto& packed = *new (gpu_.roomFor<WgmmaParams<Epilogue>>()) WgmmaParams<Epilogue>{
            {{problem, schedule.tiles, splits, precision()}, {tree, problem, schedule.tiles, splitStride}}, factors};
        problem.describe(gpu_, "Hopper contraction");
        return schedule.shape.kernel == ContractionKernel::Wgmma128
                   ? launchWgmma<WgmmaShape<T, true>>(packed, schedule)
                   : launchWgmma<WgmmaShape<T, false>>(packed, schedule);
      }
    }
    const auto& params = *new (gpu_.roomFor<ContractionParams<Epilogue>>()) ContractionParams<Epilogue>{
        {problem, schedule.tiles, splits, precision()}, {tree, problem, schedule.tiles, splitStride}};
    problem.describe(gpu_, usesTensorCores() ? "tensor-core contraction" : "contraction");
    using Wide = std::conditional_t<kHasTensorCores<T>, Mma128WideShape<T>, Mma128Shape<T>>;
    if (schedule.shape.kernel == ContractionKernel::Mma32) {
      launchMma<std::conditional_t<kHasMma32, Mma32Shape<T>, Mma128Shape<T>>>(params);
    } else {
      schedule.tiles.columns == Wide::kColumns ? launchMma<Wide>(params) : launchMma<Mma128Shape<T>>(params);
    }
  }

 private:
  template <class Shape>
  KernelShape shapeOf(ContractionKernel kernel) const {
    return {
        kernel, Shape::kRows, Shape::kColumns, Shape::kDepth, gpu_.limits().multiprocessors, Shape::kResidentBlocks};
  }

  template <bool IsWide>
  KernelShape wgmmaShape() const {
    using Shape = WgmmaShape<T, IsWide>;
    constexpr int kReservedBytes = 1024;
    KernelShape shape = shapeOf<Shape>(IsWide ? ContractionKernel::Wgmma128 : ContractionKernel::Wgmma32);
    shape.mayDouble = Shape::kMayDouble;
    shape.mayGatherRhs = Shape::kMayGatherRhs;
    shape.maySplitIntoHalves = Shape::kMayTakeHalves && precision() == Precision::Full;
    shape.leastVectorBytes = Shape::kLeastVectorBytes;
    shape.rhsColumnBytes = Shape::kRhsBytes / Shape::kColumns;
    const Index budget =
        std::min(settings_.sharedBudget(),
                 (gpu_.limits().sharedMemoryPerBlock + kReservedBytes) / Shape::kResidentBlocks - kReservedBytes);
    for (int subtileBits = 0; int& stages : shape.stages) {
      stages = static_cast<int>(
          std::min<Index>((budget - WgmmaBlock<Shape, Epilogue>::sharedBytes(0, subtileBits++)) / Shape::kStageBytes,
                          Shape::kMostStages));
    }
    return shape;
  }

  template <class Shape>
  void launchMma(const ContractionParams<Epilogue>& params) const {
    gpu_.launch(&mmaKernel<Shape, Epilogue>, params, settings_, params.mainloop.work, Shape::kThreads,
                kMmaSharedBytes<Shape, Epilogue>, LaunchOrder::Dependent);
  }

  template <class Shape>
  void launchWgmma(const WgmmaParams<Epilogue>& params, const ContractionSchedule& schedule) const {
    gpu_.launch(&wgmmaKernel<Shape, Epilogue>, params, settings_,
                std::min<Index>(params.mainloop.work, schedule.shape.residentBlocks()), Shape::kThreads,
                WgmmaBlock<Shape, Epilogue>::sharedBytes(params.factors.stages, schedule.tiles.subtileBits),
                LaunchOrder::Dependent);
  }

  bool usesTensorCores() const {
    return kHasTensorCores<T> && gpu_.limits().major >= 8 && (sizeof(T) != 4 || precision() != Precision::Ieee);
  }
  Precision precision() const { return gpu_.device().precision(); }

  Gpu& gpu_;
  LaunchSettings settings_;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
