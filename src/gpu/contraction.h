// The contraction kernel. It gathers strided operands into shared memory through tables of offsets, one step of K ahead
// of the arithmetic.
#pragma once

#include "../plan/contraction_tiles.h"
#include "contraction_math.h"
#include "evaluate_tree.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

/// Marks a table entry beyond an edge: any address that includes it is negative.
inline constexpr Index kBeyondEdge = -(Index{1} << 61);

/// A Tiling as a kernel parameter.
struct TiledGroup {
  static constexpr int kLoops = 24;

  explicit TiledGroup(const Tiling& tiling)
      : firstBits(tiling.firstBits),
        secondBits(tiling.secondBits),
        firstTiles(static_cast<std::uint32_t>(tiling.firstTiles())),
        tiles(static_cast<std::uint32_t>(tiling.tiles())),
        first(tiling.first),
        second(tiling.second) {}

  /// Each operand's address at one entry of a tile.
  __device__ WEFT_INLINE Addresses<3> locate(const Addresses<3>& base, unsigned tile, int entry) const {
    const unsigned secondTile = firstTiles.divide(tile);
    const Index i = (Index{tile - secondTile * firstTiles.value()} << firstBits) + (entry & ((1 << firstBits) - 1));
    const Index j = (Index{secondTile} << secondBits) + (entry >> firstBits);
    Addresses<3> addresses = second.offset(first.offset(base, i), j);
    if (i >= first.size() || j >= second.size()) addresses.at[0] = addresses.at[1] = addresses.at[2] = kBeyondEdge;
    return addresses;
  }

  /// The entries in an order that follows the second index.
  __device__ int entryBySecond(int place) const {
    return ((place & ((1 << secondBits) - 1)) << firstBits) | (place >> secondBits);
  }

  int firstBits;
  int secondBits;
  Divisor firstTiles;
  Divisor tiles;
  Space<3, kLoops> first;
  Space<3, kLoops> second;
};

struct ContractionParams {
  Addresses<3> origins;
  bool lhsRunsAlongK;
  bool rhsRunsAlongK;
  unsigned work;
  Divisor splits;
  unsigned stepsPerSplit;
  Index splitStride;  ///< between the partial sums of two splits, which are stored unrounded
  TiledGroup m;
  TiledGroup n;
  TiledGroup k;
  Space<3> batch;
};

/// A block of eight warps computes Rows x Columns sums.
template <class T, int Rows, int Columns, int WarpsAlongRows, int BlocksPerMultiprocessor>
struct ContractionShape {
  static constexpr int kThreads = 256;
  static constexpr int kRows = Rows;
  static constexpr int kColumns = Columns;
  static constexpr int kDepth = std::clamp<int>(128 >> ceilLog2(sizeof(T)), kMathDepth, 32);
  static constexpr int kWarpRows = Rows / WarpsAlongRows;
  static constexpr int kWarpColumns = Columns / (kThreads / kWarpSize / WarpsAlongRows);
  static constexpr int kWarpsAlongRows = WarpsAlongRows;
  static constexpr int kResidentBlocks = BlocksPerMultiprocessor;
  using Tile = OperandTile<T, kDepth>;

  struct Shared {
    alignas(16) T lhs[2][Tile::offsetOf(Rows)];
    alignas(16) T rhs[2][Tile::offsetOf(Columns)];
    Index lhsRows[Rows];
    Index outRows[Rows];
    Index rhsColumns[Columns];
    Index outColumns[Columns];
    Index lhsDepths[2][kDepth];
    Index rhsDepths[2][kDepth];
  };
};

template <class T>
inline constexpr bool kHasTensorCores = std::is_same_v<T, float> || std::is_same_v<T, double>;
template <class T>
using NarrowShape = std::conditional_t<kHasTensorCores<T>, ContractionShape<T, 128, 32, 8, sizeof(T) == 4 ? 4 : 3>,
                                       ContractionShape<T, 64, 64, 4, 2>>;
template <class T>
using WideShape = ContractionShape<T, 128, sizeof(T) == 4 ? 128 : 64, sizeof(T) == 4 ? 2 : 4, 2>;

template <class T, class Shape>
class ContractionBlock {
  using enum ContractionPlan::Operand;
  using W = AccumulatorOf<T>;
  using Tile = typename Shape::Tile;
  static constexpr int kDepth = Shape::kDepth;

 public:
  using Sums = WarpSums<W, Shape::kWarpRows / 16, Shape::kWarpColumns / 8>;

  __device__ WEFT_INLINE ContractionBlock(const ContractionParams& params, unsigned work) : params_(params) {
    // Blocks that run together cover a few row tiles by many column tiles, which keeps their operands in cache.
    constexpr unsigned kBand = 8;
    const unsigned rowTiles = params.m.tiles.value();
    const unsigned columnTiles = params.n.tiles.value();
    const unsigned slice = params.m.tiles.divide(params.n.tiles.divide(work));
    const unsigned tile = work - slice * rowTiles * columnTiles;
    const unsigned bandStart = params.n.tiles.divide(tile / kBand) * kBand;
    const unsigned bandRows = min(kBand, rowTiles - bandStart);
    const unsigned inBand = tile - bandStart * columnTiles;
    const unsigned batch = params.splits.divide(slice);
    const unsigned split = slice - batch * params.splits.value();
    firstStep_ = split * params.stepsPerSplit;
    lastStep_ = min(firstStep_ + params.stepsPerSplit, params.k.tiles.value());

    for (int entry = threadIdx.x; entry < Shape::kRows + Shape::kColumns; entry += Shape::kThreads) {
      const Addresses<3> base = params.batch.offset(params.origins, batch);
      if (entry < Shape::kRows) {
        const Addresses<3> row = params.m.locate(base, bandStart + inBand % bandRows, entry);
        shared().lhsRows[entry] = row.at[kLhs];
        shared().outRows[entry] = row.at[kOut] + split * params.splitStride;
      } else {
        Addresses<3> start = base;
        start.at[kOut] = 0;
        const Addresses<3> column = params.n.locate(start, inBand / bandRows, entry - Shape::kRows);
        shared().rhsColumns[entry - Shape::kRows] = column.at[kRhs];
        shared().outColumns[entry - Shape::kRows] = column.at[kOut];
      }
    }
  }

  template <class Math>
  __device__ WEFT_INLINE void multiply(Math& math, Sums& sums) const {
    sums.forEach([](W& sum, int, int) { sum = zero<W>(); });
    locateDepths(firstStep_, 0);
    locateDepths(firstStep_ + 1, 1);
    __syncthreads();
    gather(firstStep_);
    WEFT_NO_UNROLL
    for (unsigned step = firstStep_; step < lastStep_; ++step) {
      ptx::awaitCopies();
      __syncthreads();
      if (step + 1 < lastStep_) gather(step + 1);
      locateDepths(step + 2, step);
      const Tile lhs = Tile{shared().lhs[step % 2]}.from(warpRow(), 0);
      const Tile rhs = Tile{shared().rhs[step % 2]}.from(warpColumn(), 0);
      const Index terms = params_.k.second.size() == 1 && params_.k.secondBits == 0
                              ? params_.k.first.size() - Index{step} * kDepth
                              : kDepth;
      WEFT_UNROLL
      for (int k = 0; k < kDepth; k += kMathDepth) {
        if (k < terms) math.add(sums, lhs.from(0, k), rhs.from(0, k));
      }
    }
  }

  __device__ WEFT_INLINE void store(Sums& sums) const {
    sums.forEach([&](const W& sum, int row, int column) {
      const Index address = shared().outRows[warpRow() + row] + shared().outColumns[warpColumn() + column];
      if (address < 0) return;
      if (!std::is_same_v<T, W> && params_.splitStride != 0) {
        *pointerAt<W>(address) = sum;
      } else {
        *pointerAt<T>(address) = convert<T>(sum);
      }
    });
  }

 private:
  __device__ static typename Shape::Shared& shared() { return *sharedMemory<typename Shape::Shared>(); }
  __device__ static int warpRow() {
    return static_cast<int>(threadIdx.x / kWarpSize % Shape::kWarpsAlongRows) * Shape::kWarpRows;
  }
  __device__ static int warpColumn() {
    return static_cast<int>(threadIdx.x / kWarpSize / Shape::kWarpsAlongRows) * Shape::kWarpColumns;
  }

  /// The warps take turns at this.
  __device__ WEFT_INLINE void locateDepths(unsigned step, unsigned turn) const {
    const unsigned entry = threadIdx.x - turn * kWarpSize % Shape::kThreads;
    if (entry >= kDepth || step >= lastStep_) return;
    const Addresses<3> depth = params_.k.locate({}, step, static_cast<int>(entry));
    shared().lhsDepths[step % 2][entry] = depth.at[kLhs];
    shared().rhsDepths[step % 2][entry] = depth.at[kRhs];
  }

  __device__ WEFT_INLINE void gather(unsigned step) const {
    auto& all = shared();
    gatherOperand<Shape::kRows>({all.lhs[step % 2]}, all.lhsRows, all.lhsDepths[step % 2], params_.m,
                                params_.lhsRunsAlongK);
    gatherOperand<Shape::kColumns>({all.rhs[step % 2]}, all.rhsColumns, all.rhsDepths[step % 2], params_.n,
                                   params_.rhsRunsAlongK);
  }

  template <int Rows>
  __device__ WEFT_INLINE static void gatherOperand(Tile tile, const Index* rows, const Index* depths,
                                                   const TiledGroup& group, bool runsAlongK) {
    const int thread = static_cast<int>(threadIdx.x);
    if (runsAlongK) {
      constexpr int kStep = Shape::kThreads / kDepth;
      const int k = thread % kDepth;
      const Index depth = depths[k];
      WEFT_UNROLL
      for (int row = 0; row < Rows; row += kStep)
        copy(tile.from(row, 0)(thread / kDepth, k), rows[row + thread / kDepth] + depth);
    } else {
      // A warp takes 8 rows by 4 depths, which is whole sectors of memory and distinct banks.
      constexpr int kRowStep = Rows < 64 ? Rows : 64;
      constexpr int kDepthStep = Shape::kThreads / kRowStep;
      const int firstDepth = thread % 4 + thread / (4 * kRowStep) * 4;
      Index offsets[kDepth / kDepthStep];
      WEFT_UNROLL
      for (int i = 0; i < kDepth / kDepthStep; ++i) offsets[i] = depths[firstDepth + i * kDepthStep];
      WEFT_UNROLL
      for (int place = 0; place < Rows; place += kRowStep) {
        const int row = group.entryBySecond(place + thread / 4 % kRowStep);
        const Index address = rows[row];
        WEFT_UNROLL
        for (int i = 0; i < kDepth / kDepthStep; ++i)
          copy(tile(row, firstDepth + i * kDepthStep), address + offsets[i]);
      }
    }
  }

  __device__ WEFT_INLINE static void copy(T& to, Index address) {
    if constexpr (ptx::kArchitecture >= 800 && std::is_arithmetic_v<T> && sizeof(T) >= 4) {
      ptx::copyAsync<sizeof(T)>(&to, address, address >= 0);
    } else {
      to = address >= 0 ? *pointerAt<const T>(address) : zero<T>();
    }
  }

  const ContractionParams& params_;
  unsigned firstStep_;
  unsigned lastStep_;
};

/// Out of line, so that the rare path takes no registers from the usual one.
template <class T, class Shape>
__device__ __noinline__ void redoPlainly(const ContractionParams& params, unsigned work) {
  const ContractionBlock<T, Shape> block(params, work);
  typename ContractionBlock<T, Shape>::Sums sums;
  PlainMath math;
  block.multiply(math, sums);
  block.store(sums);
}

template <class T, class Shape>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kResidentBlocks)
    contractionKernel(const __grid_constant__ ContractionParams params) {
  for (unsigned work = blockIdx.x; work < params.work; work += gridDim.x) {
    const ContractionBlock<T, Shape> block(params, work);
    typename ContractionBlock<T, Shape>::Sums sums;
    FastMath<T> math;
    block.multiply(math, sums);
    block.store(sums);
    if constexpr (std::is_same_v<FastMath<T>, SplitFloatMath>) {
      if (__syncthreads_or(math.hasFailed(sums))) redoPlainly<T, Shape>(params, work);
    }
    if (work + gridDim.x < params.work) __syncthreads();
  }
}

/// A contraction with its tile shape chosen.
template <class T>
class Contraction {
 public:
  Contraction(const Gpu& gpu, ContractionPlan plan)
      : gpu_(gpu), settings_(gpu.settings(KernelFamily::Contraction)), plan_(std::move(plan)) {
    constexpr Index kNarrow = NarrowShape<T>::kColumns;
    const Index least = std::min(plan_.m.size(), plan_.n.size());
    if constexpr (kHasTensorCores<T>) {
      isWide_ = least > 2 * kNarrow - Index{sizeof(T) == 8} * kNarrow &&
                sizeof(typename WideShape<T>::Shared) <= std::size_t(settings_.sharedBudget());
    }
    // Stores are widest along rows, but a narrow tile needs the short side as its columns.
    const bool swaps = least <= kNarrow ? plan_.m.size() < plan_.n.size()
                                        : !ContractionPlan::runsAlong(plan_.m, plan_.n, ContractionPlan::kOut);
    if (Number<T> && swaps) plan_.swapOperands();
  }

  /// The number of partial sums that each result is best split into.
  Index splits() const {
    return withShape([&]<class Shape>(Shape) {
      const ContractionTiles tiles = tilesOf<Shape>();
      return tiles.splits(plan_.batch.size() * tiles.m.tiles() * tiles.n.tiles(),
                          Index{gpu_.limits().multiprocessors} * Shape::kResidentBlocks);
    });
  }

  void run(std::span<const Access> operands, Index splits = 1, Index splitStride = 0) const {
    const char* name = kHasTensorCores<T> && gpu_.limits().major >= 8 ? "tensor-core contraction" : "contraction";
    if (reportKernel(gpu_, name, operands, {&plan_.batch, &plan_.m, &plan_.n, &plan_.k}, 2)) return;
    withShape([&]<class Shape>(Shape) {
      const ContractionTiles tiles = tilesOf<Shape>();
      const Index work = plan_.batch.size() * splits * tiles.m.tiles() * tiles.n.tiles();
      if (std::max(work, tiles.k.tiles()) > std::numeric_limits<int>::max()) {
        fail("contract: ", plan_.m.size(), " x ", plan_.n.size(), " x ", plan_.k.size(),
             " is too large for one GPU kernel");
      }
      const ContractionParams params{Addresses<3>(plan_.addresses),
                                     tiles.lhsRunsAlongK,
                                     tiles.rhsRunsAlongK,
                                     static_cast<unsigned>(work),
                                     Divisor(static_cast<std::uint32_t>(splits)),
                                     static_cast<unsigned>(ceilDiv(tiles.k.tiles(), splits)),
                                     splitStride,
                                     TiledGroup(tiles.m),
                                     TiledGroup(tiles.n),
                                     TiledGroup(tiles.k),
                                     Space<3>(plan_.batch)};
      gpu_.launch(&contractionKernel<T, Shape>, params, settings_, work, Shape::kThreads,
                  sizeof(typename Shape::Shared));
    });
  }

 private:
  template <class Use>
  auto withShape(const Use& use) const {
    if constexpr (kHasTensorCores<T>) {
      if (isWide_) return use(WideShape<T>{});
    }
    return use(NarrowShape<T>{});
  }

  template <class Shape>
  ContractionTiles tilesOf() const {
    return {plan_, floorLog2(Shape::kRows), floorLog2(Shape::kColumns), floorLog2(Shape::kDepth)};
  }

  const Gpu& gpu_;
  LaunchSettings settings_;
  ContractionPlan plan_;
  bool isWide_ = false;
};

}  // namespace weft::detail::gpu
#endif
