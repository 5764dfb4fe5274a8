// Launches the kernels that the planner chooses for a contraction.
#pragma once

#include "mma_sm80.h"
#include "search.h"
#include "wgmma_sm90.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Store>
class Contraction {
  using T = typename Store::Product;
  /// Fused stores go without, as each would compile one more kernel.
  static constexpr bool kHasSmallTile = kHasTensorCores<T> && std::is_same_v<typename Store::Tree, Load<T, 1>>;

 public:
  Contraction(Gpu& gpu, const ContractionPlan& plan, const std::optional<ContractionChoice>& earlier = std::nullopt)
      : gpu_(gpu),
        settings_(gpu.settings(KernelFamily::Contraction)),
        planner_(plan, shapesFor(plan), Number<T>, earlier) {}

  ContractionPlanner& planner() { return planner_; }
  bool packs() const { return planner_.schedule().shape.isHopper(); }

  /// The number of partial sums that each result is best split into.
  Index splits() const { return Number<T> ? planner_.schedule().splits : 1; }

  /// With several splits, operand 0 takes the partial sums of the first, and the others follow `splitStride` apart.
  /// False if a factor is an expression that cannot be packed.
  [[nodiscard]] bool tryRun(const typename Store::Tree& tree, Index splits = 1, Index splitStride = 0) {
    if constexpr (kHasTensorCores<T>) {
      if (packs()) {
        const bool isWide = planner_.choice().kernel == ContractionKernel::Wide;
        if (isWide ? tryHopper<HopperShape<T, true>>(tree, splits, splitStride)
                   : tryHopper<HopperShape<T, false>>(tree, splits, splitStride))
          return true;
        planner_.packNothing();
      }
    }
    const ContractionPlan& plan = planner_.plan();
    if (plan.hasExpression()) return false;
    if (plan.report(gpu_, usesTensorCores() ? "tensor-core contraction" : "contraction")) return true;
    const ContractionTiles& tiles = planner_.schedule().tiles;
    const ContractionParams<Store> params{{plan, tiles, splits, precision()}, {tree, plan, tiles, splitStride}};
    using Wide = std::conditional_t<kHasTensorCores<T>, WideShape<T>, NarrowShape<T>>;
    using Small = std::conditional_t<kHasSmallTile, SmallShape<T>, NarrowShape<T>>;
    if (planner_.schedule().shape.kernel == ContractionKernel::Small) {
      launchGeneric<Small>(params);
    } else {
      tiles.columns == Wide::kColumns ? launchGeneric<Wide>(params) : launchGeneric<NarrowShape<T>>(params);
    }
    return true;
  }

 private:
  ContractionPlanner::Shapes shapesFor(const ContractionPlan& plan) const {
    const KernelShape narrow = shapeOf<NarrowShape<T>>(ContractionKernel::Generic);
    ContractionPlanner::Shapes shapes{narrow, narrow, std::nullopt, std::nullopt};
    const bool choosesThreads = settings_.block == LaunchSettings::kUnset;
    if constexpr (kHasSmallTile) {
      if (choosesThreads) shapes.small = shapeOf<SmallShape<T>>(ContractionKernel::Small);
    }
    if constexpr (kHasTensorCores<T>) {
      constexpr double kFlopsWorthPacking = 1 << 24;
      const bool hasHopperCode =
          gpu_.attributesOf(reinterpret_cast<const void*>(&hopperKernel<HopperShape<T, false>, Store>))
              .maxThreadsPerBlock > kWarpSize;
      if (!hasHopperCode && kContractionSharedBytes<WideShape<T>, Store> <= settings_.sharedBudget())
        shapes.wideGeneric = shapeOf<WideShape<T>>(ContractionKernel::Generic);
      const double flops = 2.0 * plan.batch.size() * plan.m.size() * plan.n.size() * plan.k.size();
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
    using Shape = HopperShape<T, IsWide>;
    constexpr int kReservedBytes = 1024;
    KernelShape shape = shapeOf<Shape>(IsWide ? ContractionKernel::Wide : ContractionKernel::Narrow);
    shape.mayDouble = Shape::kMayDouble;
    shape.mayGatherRhs = Shape::kMayGatherRhs;
    shape.leastVectorBytes = Shape::kLeastVectorBytes;
    shape.rhsColumnBytes = Shape::kRhsBytes / Shape::kColumns;
    const Index budget =
        std::min(settings_.sharedBudget(),
                 (gpu_.limits().sharedMemoryPerBlock + kReservedBytes) / Shape::kResidentBlocks - kReservedBytes);
    for (int partBits = 0; int& stages : shape.stages) {
      stages = static_cast<int>(std::min<Index>(
          (budget - HopperBlock<Shape, Store>::sharedBytes(0, partBits++)) / Shape::kStageBytes, Shape::kMostStages));
    }
    return shape;
  }

  template <class Shape>
  void launchGeneric(const ContractionParams<Store>& params) const {
    gpu_.launch(&contractionKernel<Shape, Store>, params, settings_, params.space.work, Shape::kThreads,
                kContractionSharedBytes<Shape, Store>, {true});
  }

  /// False if memory is short.
  template <class Shape>
  bool tryHopper(const typename Store::Tree& tree, Index splits, Index splitStride) const {
    const Packing packing = planner_.packing();
    const Index packed = gpu_.tryAllocateBytes(packing.bytes());
    if (packed == 0) return false;
    const ContractionPlan& plan = planner_.plan();
    const ContractionSchedule& schedule = planner_.schedule();
    const ContractionTiles& tiles = schedule.tiles;
    auto* bounds = pointerAt<unsigned>(packed + packing.rhsBytes);
    const Index rest = packed + packing.rhsBytes + packing.boundBytes;
    const Index packedLhs = packing.lhsPanels != 0 ? rest : 0;
    Index* depths = packedLhs != 0 ? nullptr : pointerAt<Index>(rest);
    const bool packsRhs = packing.rhsPanels != 0;
    const HopperParams<Store> params{
        {{plan, tiles, splits, precision()}, {tree, plan, tiles, splitStride}},
        {packedLhs, packsRhs ? packed : 0, bounds, depths, static_cast<int>(schedule.vectorBytes), schedule.stages()}};
    pack({false, packsRhs ? tiles.columns : 0, workCount(packsRhs ? packing.rhsPanels : tiles.k.tiles()), packed,
          sizeof(T) == 4 ? bounds : nullptr, depths});
    if (packedLhs != 0) pack({true, Shape::kRows, workCount(packing.lhsPanels), packedLhs, nullptr, nullptr});
    if (plan.report(gpu_, "Hopper contraction")) return true;
    gpu_.launch(&hopperKernel<Shape, Store>, params, settings_,
                std::min<Index>(params.space.work, schedule.shape.residentBlocks()), Shape::kThreads,
                HopperBlock<Shape, Store>::sharedBytes(params.factors.stages, tiles.partBits), {true});
    return true;
  }

  void pack(const PackTarget& target) const {
    const ContractionPlan& plan = planner_.plan();
    const ContractionTiles& tiles = planner_.schedule().tiles;
    const auto* expression = static_cast<const PackableExpression*>(plan.sides[target.isLhs ? 0 : 1].expression);
    expression != nullptr ? expression->pack(gpu_, plan, tiles, target)
                          : detail::gpu::pack(gpu_, Load<Word<sizeof(T)>, 1>{}, plan, tiles, target);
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
