// Launches the kernels that the planner chooses for a contraction.
#pragma once

#include "mma_sm80.h"
#include "search.h"
#include "wgmma_sm90.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Epilogue>
class Contraction {
  using T = typename Epilogue::Factor;
  /// Fused stores go without, as each would compile one more kernel.
  static constexpr bool kHasSmallTile = kHasTensorCores<T> && std::is_same_v<typename Epilogue::Tree, Load<T, 1>>;

 public:
  Contraction(Gpu& gpu, const ContractionProblem& problem,
              const std::optional<ContractionChoice>& earlier = std::nullopt)
      : gpu_(gpu),
        settings_(gpu.settings(KernelFamily::Contraction)),
        planner_(problem, shapesFor(problem), Number<T>, earlier) {}

  ContractionPlanner& planner() { return planner_; }
  bool packs() const { return planner_.schedule().shape.isWgmma(); }

  /// The number of partial sums that each result is best split into.
  Index splits() const { return Number<T> ? planner_.schedule().splits : 1; }

  /// With several splits, operand 0 takes the partial sums of the first, and the others follow `splitStride` apart.
  /// False if a factor is an expression that cannot be packed.
  [[nodiscard]] bool tryRun(const typename Epilogue::Tree& tree, Index splits = 1, Index splitStride = 0) {
    if constexpr (kHasTensorCores<T>) {
      if (packs()) {
        const bool isWide = planner_.choice().kernel == ContractionKernel::Wgmma128;
        if (isWide ? tryHopper<WgmmaShape<T, true>>(tree, splits, splitStride)
                   : tryHopper<WgmmaShape<T, false>>(tree, splits, splitStride))
          return true;
        planner_.packNothing();
      }
    }
    const ContractionProblem& problem = planner_.problem();
    if (problem.hasExpression()) return false;
    if (problem.report(gpu_, usesTensorCores() ? "tensor-core contraction" : "contraction")) return true;
    const ContractionTiles& tiles = planner_.schedule().tiles;
    const ContractionParams<Epilogue> params{{problem, tiles, splits, precision()},
                                             {tree, problem, tiles, splitStride}};
    using Wide = std::conditional_t<kHasTensorCores<T>, Mma128WideShape<T>, Mma128Shape<T>>;
    using Small = std::conditional_t<kHasSmallTile, Mma32Shape<T>, Mma128Shape<T>>;
    if (planner_.schedule().shape.kernel == ContractionKernel::Mma32) {
      launchGeneric<Small>(params);
    } else {
      tiles.columns == Wide::kColumns ? launchGeneric<Wide>(params) : launchGeneric<Mma128Shape<T>>(params);
    }
    return true;
  }

 private:
  ContractionPlanner::Shapes shapesFor(const ContractionProblem& problem) const {
    const KernelShape narrow = shapeOf<Mma128Shape<T>>(ContractionKernel::Mma128);
    ContractionPlanner::Shapes shapes{narrow, narrow, std::nullopt, std::nullopt};
    const bool choosesThreads = settings_.block == LaunchSettings::kUnset;
    if constexpr (kHasSmallTile) {
      if (choosesThreads) shapes.small = shapeOf<Mma32Shape<T>>(ContractionKernel::Mma32);
    }
    if constexpr (kHasTensorCores<T>) {
      constexpr double kFlopsWorthPacking = 1 << 24;
      const bool hasHopperCode =
          gpu_.attributesOf(reinterpret_cast<const void*>(&wgmmaKernel<WgmmaShape<T, false>, Epilogue>))
              .maxThreadsPerBlock > kWarpSize;
      if (!hasHopperCode && kMmaSharedBytes<Mma128WideShape<T>, Epilogue> <= settings_.sharedBudget())
        shapes.wideGeneric = shapeOf<Mma128WideShape<T>>(ContractionKernel::Mma128);
      const double flops = 2.0 * problem.batch.size() * problem.m.size() * problem.n.size() * problem.k.size();
      if (hasHopperCode && flops >= kFlopsWorthPacking && choosesThreads && usesTensorCores())
        shapes.hopper = std::array{hopperShape<false>(), hopperShape<true>()};
    }
    return shapes;
  }

  template <class Shape>
  KernelShape shapeOf(ContractionKernel kernel) const {
    return {
        kernel, Shape::kRows, Shape::kColumns, Shape::kDepth, gpu_.limits().multiprocessors, Shape::kResidentBlocks};
  }

  template <bool IsWide>
  KernelShape hopperShape() const {
    using Shape = WgmmaShape<T, IsWide>;
    constexpr int kReservedBytes = 1024;
    KernelShape shape = shapeOf<Shape>(IsWide ? ContractionKernel::Wgmma128 : ContractionKernel::Wgmma32);
    shape.mayDouble = Shape::kMayDouble;
    shape.mayGatherRhs = Shape::kMayGatherRhs;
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
  void launchGeneric(const ContractionParams<Epilogue>& params) const {
    gpu_.launch(&mmaKernel<Shape, Epilogue>, params, settings_, params.mainloop.work, Shape::kThreads,
                kMmaSharedBytes<Shape, Epilogue>, {true});
  }

  /// False if memory is short.
  template <class Shape>
  bool tryHopper(const typename Epilogue::Tree& tree, Index splits, Index splitStride) const {
    const Packing packing = planner_.packing();
    const Index packed = gpu_.tryAllocateBytes(packing.bytes());
    if (packed == 0) return false;
    const ContractionProblem& problem = planner_.problem();
    const ContractionSchedule& schedule = planner_.schedule();
    const ContractionTiles& tiles = schedule.tiles;
    auto* bounds = pointerAt<unsigned>(packed + packing.rhsBytes);
    const Index rest = packed + packing.rhsBytes + packing.boundBytes;
    const Index packedLhs = packing.lhsPanels != 0 ? rest : 0;
    Index* depths = packedLhs != 0 ? nullptr : pointerAt<Index>(rest);
    const bool packsRhs = packing.rhsPanels != 0;
    const WgmmaParams<Epilogue> params{
        {{problem, tiles, splits, precision()}, {tree, problem, tiles, splitStride}},
        {packedLhs, packsRhs ? packed : 0, bounds, depths, static_cast<int>(schedule.vectorBytes), schedule.stages()}};
    pack({false, packsRhs ? tiles.columns : 0, workCount(packsRhs ? packing.rhsPanels : tiles.k.tiles()), packed,
          sizeof(T) == 4 ? bounds : nullptr, depths});
    if (packedLhs != 0) pack({true, Shape::kRows, workCount(packing.lhsPanels), packedLhs, nullptr, nullptr});
    if (problem.report(gpu_, "Hopper contraction")) return true;
    gpu_.launch(&wgmmaKernel<Shape, Epilogue>, params, settings_,
                std::min<Index>(params.mainloop.work, schedule.shape.residentBlocks()), Shape::kThreads,
                WgmmaBlock<Shape, Epilogue>::sharedBytes(params.factors.stages, tiles.subtileBits), {true});
    return true;
  }

  void pack(const PackTarget& target) const {
    const ContractionProblem& problem = planner_.problem();
    const ContractionTiles& tiles = planner_.schedule().tiles;
    const auto* expression = static_cast<const PackableExpression*>(problem.sides[target.isLhs ? 0 : 1].expression);
    expression != nullptr ? expression->pack(gpu_, problem, tiles, target)
                          : detail::gpu::pack(gpu_, Load<Word<sizeof(T)>, 1>{}, problem, tiles, target);
  }

  bool usesTensorCores() const {
    return kHasTensorCores<T> && gpu_.limits().major >= 8 && (sizeof(T) != 4 || precision() != Precision::Ieee);
  }
  Precision precision() const { return gpu_.device().precision(); }

  Gpu& gpu_;
  LaunchSettings settings_;
  ContractionPlanner planner_;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
