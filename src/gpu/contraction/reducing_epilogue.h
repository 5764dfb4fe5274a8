// An epilogue that reduces each row of a tile, and stores only its total.
#pragma once

#include "../../contraction/reduced_product.h"
#include "steps.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// It takes the place of an epilogue's tree. The destination holds the totals of the first tile of columns.
template <class Reducer, class Tree>
struct RowTotals : Tree {
  Reducer reducer;
  Index tileStride;  ///< between the totals of neighbouring tiles
  Steps<Tree::kOperands> columnStrides;
};

/// A thread takes a row. The columns are one loop.
template <class T, class Reducer, class Tree, int Slot, int Rows, int Columns, int Threads>
class TileEpilogue<EpilogueParams<T, RowTotals<Reducer, Tree>, Slot>, Rows, Columns, Threads> {
  using Params = ContractionParams<EpilogueParams<T, RowTotals<Reducer, Tree>, Slot>>;
  using Total = typename Reducer::Accumulator;
  static constexpr int kWidth = Tree::kOperands;
  static constexpr int kLanes = Tree::kWidestLoad * Tree::kLoads <= 16 ? 8 : 4;
  static_assert(Threads >= Rows);

 public:
  using Tile = SumsTile<AccumulatorOf<T>, Rows, Columns>;
  struct Table {
    char touched[Columns];
  };

  __device__ WEFT_INLINE TileEpilogue(const Params& params, const ContractionJob& job, int part, Tile& tile,
                                      Table& table, int thread)
      : work_(params.epilogue.tree), sums_(tile.entryOf(params.mainloop, thread % Rows)) {
    const auto& store = params.epilogue;
    const Index first = Index{job.columnTile} * params.mainloop.columns;
    row_ = store.m.locate(store.batch.offset(store.origins, job.batch), job.rowTile, part * Rows + thread % Rows);
    const bool exists = thread < Rows && row_.at[0] > kBeyondEdge / 2;
    columns_ = exists ? static_cast<int>(min(store.n.size() - first, Index{params.mainloop.columns})) : 0;
    row_ = moved(row_, work_.columnStrides, first);
    row_.at[0] += job.columnTile * work_.tileStride;
    // What all rows read comes into the L1 cache at once, and not one sector after another. A prefetch does not do it.
    char touched = 0;
    forEachInput([&]<class Leaf>() {
      constexpr Index kSize = sizeof(typename Leaf::Scalar);
      const Index address = row_.at[Leaf::kSlot];
      const Index stride = work_.columnStrides.at[Leaf::kSlot];
      if (thread < columns_) touched ^= __ldca(pointerAt<const char>(address + thread * stride));
      isPacked_ &= stride == 0 || (stride == kSize && address % std::min(kSize * kLanes, +kPackedBytes) == 0);
    });
    if (thread < columns_) table.touched[thread] = touched;
  }

  __device__ WEFT_INLINE void run() const {
    if (columns_ == 0) return;
    Total total = work_.reducer.start();
    int first = 0;
    if (isPacked_) {
      WEFT_NO_UNROLL
      for (; first + kLanes <= columns_; first += kLanes) add<kLanes, true>(total, first);
    } else {
      WEFT_NO_UNROLL
      for (; first + kLanes <= columns_; first += kLanes) add<kLanes, false>(total, first);
    }
    WEFT_NO_UNROLL
    for (; first < columns_; ++first) add<1, false>(total, first);
    *pointerAt<Total>(row_.at[0]) = total;
  }

 private:
  /// Calls `visit<Leaf>()` for each leaf that is read from memory.
  template <class Visit>
  __device__ WEFT_INLINE static void forEachInput(const Visit& visit) {
    Fetched<Tree, 1> leaves;
    forEachLeaf(leaves, [&]<class Leaf>(Fetched<Leaf, 1>&) {
      if constexpr (Leaf::kTreeKind == TreeKind::Load && Leaf::kSlot != Slot) visit.template operator()<Leaf>();
    });
  }

  template <int Lanes, bool IsPacked>
  __device__ WEFT_INLINE void add(Total& total, int first) const {
    const Reducer& reducer = work_.reducer;
    const Addresses<kWidth> addresses = moved(row_, work_.columnStrides, first);
    Fetched<Tree, Lanes> fetched;
    forEachLeaf(fetched, [&]<class Leaf>(Fetched<Leaf, Lanes>& leaf) {
      if constexpr (Leaf::kSlot == Slot) {
        WEFT_UNROLL
        for (int lane = 0; lane < Lanes; ++lane) leaf.lane[lane] = convert<T>(sums_[first + lane]);
      } else {
        LaneFetcher<IsPacked, kWidth>{addresses, work_.columnStrides, Lanes - 1}(leaf);
      }
    });
    const auto valueOf = [&](int lane) { return valueAt(static_cast<const Tree&>(work_), fetched, lane); };
    if constexpr (requires { typename Reducer::Better; }) {
      auto best = valueOf(0);
      WEFT_UNROLL
      for (int lane = 1; lane < Lanes; ++lane) {
        const auto next = valueOf(lane);
        const bool wins = reducer.replaces(next.second, best.second);
        best = {wins ? next.first : best.first, wins ? next.second : best.second};
      }
      reducer.add(total, best);
    } else {
      Total part = reducer.start();
      WEFT_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) reducer.add(part, valueOf(lane));
      reducer.merge(total, part);
    }
  }

  const RowTotals<Reducer, Tree>& work_;
  typename Tile::Row sums_;
  Addresses<kWidth> row_;
  int columns_;
  bool isPacked_ = true;  ///< each input's lanes are aligned vectors, or one element
};

/// Appends a product whose epilogue reduces one factor's axes, tile by tile. Returns the totals that are still to be
/// merged, or none if no such kernel suits the product.
template <class T, int Slot, class Reducer, class Tree>
std::optional<Access> tryContractAndReduce(Gpu& gpu, const Reducer& reducer, const Tree& tree, ReducedProduct product,
                                           const ElementType* totalType) {
  constexpr Index kFewestLines = 64;
  using Tiled = TiledKernels<EpilogueParams<T, RowTotals<Reducer, Tree>, Slot>>;
  std::array factors = product.factors();
  if (*product.reducedSide() == 0) std::swap(factors[0], factors[1]);
  const AxisSet rows = axesOf(factors[0].leaves) | ~axesOf(factors[1].leaves);
  const int tileAxis = std::countr_zero(product.unusedAxes());
  const Access destination = product.destination();
  const auto problemWith = [&](Index tiles) {
    const Access totals = declareTotals(gpu.temporaries(), totalType, destination, rows, tileAxis, tiles);
    product.destination() = totals;
    crop(product.destination(), tileAxis, 0, 1);
    return std::pair(ContractionProblem(kContractionTypes<T>, product.operands(), factors), totals);
  };

  const std::optional<KernelShapes> shapes = Tiled(gpu).shapes();
  const ContractionProblem sized = problemWith(1).first;
  if (!shapes || sized.n.count() > 1 || !isNear(sized.n, 0) || std::min(sized.m.size(), sized.n.size()) < kFewestLines)
    return {};
  const ContractionChoice choice{false, ContractionKernel::Wgmma128};
  const Index tiles = ScheduleSearch(sized, *shapes, choice).schedule().tiles.columnTiles();
  const auto [problem, totals] = problemWith(tiles);
  const ContractionConfig config = configureContraction(problem, {shapes, nullptr, true, choice}, gpu.temporaries());
  if (config.method != ContractionMethod::Tiles || config.splitK ||
      config.tiled->schedule().tiles.columnTiles() != tiles)
    return {};
  const Steps<Tree::kOperands> columnStrides({problem.n.strides(0), std::size_t{Tree::kOperands}});
  Tiled(gpu).append(config, {tree, reducer, totals.offsetAt(tileAxis, 1), columnStrides});
  if (Plan::Kernel* kernel = gpu.lastDescription()) kernel->name += " and reduction";
  return totals;
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
