// Chooses a contraction's kernel and its tile, and launches it.
#pragma once

#include "contraction_generic.h"
#include "contraction_hopper.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

template <class Store>
class Contraction {
  using T = typename Store::Product;

 public:
  Contraction(Gpu& gpu, const ContractionPlan& plan)
      : gpu_(gpu), settings_(gpu.settings(KernelFamily::Contraction)), plan_(plan) {
    if constexpr (kHasTensorCores<T>) {
      constexpr double kFlopsWorthPacking = 1 << 24;
      hasHopperCode_ = gpu.attributesOf(reinterpret_cast<const void*>(&hopperKernel<HopperShape<T, false>, Store>))
                           .maxThreadsPerBlock > kWarpSize;
      const double flops = 2.0 * plan.batch.size() * plan.m.size() * plan.n.size() * plan.k.size();
      usesHopper_ = hasHopperCode_ && flops >= kFlopsWorthPacking && settings_.block == LaunchSettings::kUnset &&
                    (sizeof(T) != 4 || precision() != Precision::Ieee);
    }
    // The longer side makes the rows, so that the factor that is packed is the smaller one. Where both are small beside
    // the output, the rows follow that instead.
    constexpr Index kSmall = 8;
    const bool followsOut =
        std::min(plan.m.size(), plan.n.size()) > std::max<Index>(kSmall * kSmall * plan.k.size(), kSmall * kHopperRows);
    if (Number<T> && (followsOut ? !ContractionPlan::runsAlong(plan.m, plan.n, ContractionPlan::kOut)
                                 : plan.m.size() < plan.n.size()))
      plan_.swapFactors();
    if constexpr (kHasTensorCores<T>) {
      // Its temporary is at most twice the operands. Padding the panels of small factors may draw on the output's
      // share.
      constexpr Index kPaddingBytes = 4 << 20;
      const Index unit = Index{sizeof(T)} * plan.batch.size();
      const Index room = 2 * unit * plan.k.size() * (plan.m.size() + plan.n.size()) +
                         std::min(unit * plan.m.size() * plan.n.size(), kPaddingBytes);
      usesHopper_ = usesHopper_ && withHopperShape([&]<class Shape>(Shape) {
                      return stagesOf<Shape>() >= 2 && packingOf<Shape>().bytes() <= room;
                    });
    }
  }

  /// The number of partial sums that each result is best split into.
  Index splits() const {
    const auto splitsOf = [&]<class Shape>(Shape) {
      const ContractionTiles& tiles = tilesOf<Shape>();
      const Index resident = residentBlocks<Shape>();
      return usesHopper_ && tiles.hasShortSums(sizeof(T), resident) ? Index{1} : tiles.splits(resident);
    };
    if constexpr (kHasTensorCores<T>) {
      if (usesHopper_) return withHopperShape(splitsOf);
    }
    return Number<T> ? withGenericShape(splitsOf) : 1;
  }

  /// With several splits, operand 0 takes the partial sums of the first, and the others follow `splitStride` apart.
  /// False if a factor is an expression that cannot be packed.
  [[nodiscard]] bool tryRun(const typename Store::Tree& tree, Index splits = 1, Index splitStride = 0) const {
    if constexpr (kHasTensorCores<T>) {
      if (usesHopper_ &&
          withHopperShape([&]<class Shape>(Shape) { return tryHopper<Shape>(tree, splits, splitStride); }))
        return true;
    }
    if (plan_.hasExpression()) return false;
    const bool usesTensorCores =
        kHasTensorCores<T> && gpu_.limits().major >= 8 && (sizeof(T) != 4 || precision() != Precision::Ieee);
    if (plan_.report(gpu_, usesTensorCores ? "tensor-core contraction" : "contraction")) return true;
    withGenericShape([&]<class Shape>(Shape) {
      const ContractionTiles& tiles = tilesOf<Shape>();
      const ContractionParams<Store> params{{plan_, tiles, splits, precision()}, {tree, plan_, tiles, splitStride}};
      gpu_.launch(&contractionKernel<Shape, Store>, params, settings_, params.space.work, Shape::kThreads,
                  kContractionSharedBytes<Shape, Store>, {true});
    });
    return true;
  }

  bool packs() const { return usesHopper_; }

  /// Whether the smaller factor had better be copied into the other's order of K: both are large, are used only a few
  /// times, and would otherwise be read in short runs.
  bool wantsOneOrderOfK() const {
    return usesHopper_ && sizeof(T) != 4 && !plan_.hasExpression() && plan_.m.size() <= kFewRowTiles * kHopperRows &&
           plan_.hasTwoOrdersOfLongK() && !ContractionPlan::runsAlong(plan_.m, plan_.k, plan_.lhs) &&
           !ContractionPlan::runsAlong(plan_.n, plan_.k, plan_.rhs);
  }

 private:
  /// With no more than this, packing the right factor costs more than it saves.
  static constexpr Index kFewRowTiles = 6;

  /// The Hopper kernel's temporary: the right factor's panels and their bounds, and the left one's panels or its
  /// offsets along K.
  struct Packing {
    Index bytes() const { return rhsBytes + depthBytes + boundBytes + lhsPanels * kHopperRows * Panel::kRowBytes; }
    Index rhsPanels;
    Index rhsBytes;
    Index depthBytes;
    Index boundBytes;
    Index lhsPanels;
  };

  template <class Shape>
  Packing packingOf() const {
    const ContractionTiles& tiles = tilesOf<Shape>();
    const Index steps = tiles.batches * tiles.k.tiles();
    // A gather that is repeated for many tiles must keep up with the tensor cores.
    const Index vectorBytes = tiles.lhsVectorBytes(plan_);
    const Index repeatsWorthPacking = sizeof(T) == 2 ? vectorBytes / 2 : vectorBytes < kPackedBytes ? 16 : 1024;
    const bool packsLhs =
        plan_.sides[0].expression != nullptr || vectorBytes < 4 || tiles.columnTiles() > repeatsWorthPacking;
    const bool gathersRhs = Shape::kMayGatherRhs && !packsLhs && vectorBytes == kPackedBytes &&
                            plan_.sides[1].expression == nullptr && tiles.m.tiles() <= kFewRowTiles &&
                            tiles.hasRhsVectors(plan_);
    const Index rhsPanels = gathersRhs ? 0 : steps * tiles.columnTiles();
    return {rhsPanels, rhsPanels * Shape::kRhsBytes,
            packsLhs ? 0 : 2 * tiles.k.tiles() * Shape::kDepth * Index{sizeof(Index)},
            sizeof(T) == 4 ? roundUp<Index>(rhsPanels * 4, Panel::kRowBytes) : 0,
            packsLhs ? steps * tiles.m.tiles() << tiles.partBits : 0};
  }

  template <class Shape>
  int stagesOf() const {
    constexpr int kReservedBytes = 1024;
    const Index budget =
        std::min(settings_.sharedBudget(),
                 (gpu_.limits().sharedMemoryPerBlock + kReservedBytes) / Shape::kResidentBlocks - kReservedBytes);
    return static_cast<int>(std::min<Index>(
        (budget - HopperBlock<Shape, Store>::sharedBytes(0, tilesOf<Shape>().partBits)) / Shape::kStageBytes,
        Shape::kMostStages));
  }

  /// False if memory is short.
  template <class Shape>
  bool tryHopper(const typename Store::Tree& tree, Index splits, Index splitStride) const {
    const Packing packing = packingOf<Shape>();
    const Index packed = gpu_.tryAllocateBytes(packing.bytes());
    if (packed == 0) return false;
    const ContractionTiles& tiles = tilesOf<Shape>();
    auto* bounds = pointerAt<unsigned>(packed + packing.rhsBytes);
    const Index rest = packed + packing.rhsBytes + packing.boundBytes;
    const Index packedLhs = packing.lhsPanels != 0 ? rest : 0;
    Index* depths = packedLhs != 0 ? nullptr : pointerAt<Index>(rest);
    const bool packsRhs = packing.rhsPanels != 0;
    const HopperParams<Store> params{{{plan_, tiles, splits, precision()}, {tree, plan_, tiles, splitStride}},
                                     {packedLhs, packsRhs ? packed : 0, bounds, depths,
                                      static_cast<int>(tiles.lhsVectorBytes(plan_)), stagesOf<Shape>()}};
    pack(tiles, {false, packsRhs ? Shape::kColumns : 0, workCount(packsRhs ? packing.rhsPanels : tiles.k.tiles()),
                 packed, sizeof(T) == 4 ? bounds : nullptr, depths});
    if (packedLhs != 0) pack(tiles, {true, Shape::kRows, workCount(packing.lhsPanels), packedLhs, nullptr, nullptr});
    if (plan_.report(gpu_, "Hopper contraction")) return true;
    gpu_.launch(&hopperKernel<Shape, Store>, params, settings_,
                std::min<Index>(params.space.work, residentBlocks<Shape>()), Shape::kThreads,
                HopperBlock<Shape, Store>::sharedBytes(params.factors.stages, tiles.partBits), {true});
    return true;
  }

  void pack(const ContractionTiles& tiles, const PackTarget& target) const {
    const auto* expression = static_cast<const PackableExpression*>(plan_.sides[target.isLhs ? 0 : 1].expression);
    expression != nullptr ? expression->pack(gpu_, plan_, tiles, target)
                          : detail::gpu::pack(gpu_, Load<Word<sizeof(T)>, 1>{}, plan_, tiles, target);
  }

  template <class Use>
  auto withHopperShape(const Use& use) const {
    return plan_.n.size() > 2 * HopperShape<T, false>::kColumns ? use(HopperShape<T, true>{})
                                                                : use(HopperShape<T, false>{});
  }

  template <class Use>
  auto withGenericShape(const Use& use) const {
    if constexpr (kHasTensorCores<T>) {
      const bool fits = kContractionSharedBytes<WideShape<T>, Store> <= settings_.sharedBudget();
      if (!hasHopperCode_ && fits && 2 * plan_.n.size() > WideShape<T>::kColumns) return use(WideShape<T>{});
    }
    return use(NarrowShape<T>{});
  }

  template <class Shape>
  const ContractionTiles& tilesOf() const {
    constexpr std::array kShape{Shape::kRows, Shape::kColumns, Shape::kDepth, int{Shape::kMayDouble}};
    if (std::exchange(tiledShape_, kShape) != kShape)
      tiles_.emplace(plan_, Shape::kRows, Shape::kColumns, Shape::kDepth, Shape::kMayDouble);
    return *tiles_;
  }
  template <class Shape>
  Index residentBlocks() const {
    return Index{gpu_.limits().multiprocessors} * Shape::kResidentBlocks;
  }

  Precision precision() const { return gpu_.device().precision(); }

  Gpu& gpu_;
  LaunchSettings settings_;
  ContractionPlan plan_;
  mutable std::array<int, 4> tiledShape_{};
  mutable std::optional<ContractionTiles> tiles_;
  bool hasHopperCode_ = false;
  bool usesHopper_ = false;
};

}  // namespace weft::detail::gpu
#endif
