// The contraction kernel for any GPU and any scalar type. It gathers strided factors into shared memory through tables
// of offsets, one step of K ahead of the arithmetic, and needs no other memory.
#pragma once

#include "epilogue.h"
#include "mma_pipeline.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// A block computes Rows x Columns sums.
template <class T, int Rows, int Columns, int WarpsAlongRows, int BlocksPerMultiprocessor, int Warps = 8>
struct MmaShape {
  static constexpr int kThreads = Warps * kWarpSize;
  static constexpr int kRows = Rows;
  static constexpr int kColumns = Columns;
  static constexpr int kDepth = std::clamp<int>(128 >> ceilLog2(sizeof(T)), kMathDepth, 32);
  static constexpr bool kMayDouble = false;
  static constexpr int kWarpRows = Rows / WarpsAlongRows;
  static constexpr int kWarpColumns = Columns / (Warps / WarpsAlongRows);
  static constexpr int kWarpsAlongRows = WarpsAlongRows;
  static constexpr int kResidentBlocks = BlocksPerMultiprocessor;
  using Tile = OperandTile<T, kDepth>;

  struct Shared {
    alignas(16) T lhs[2][Tile::offsetOf(Rows)];
    alignas(16) T rhs[2][Tile::offsetOf(Columns)];
    Index lhsRows[Rows];
    Index rhsColumns[Columns];
    Index lhsDepths[2][kDepth];
    Index rhsDepths[2][kDepth];
  };
};

template <class T>
using Mma128Shape =
    std::conditional_t<kHasTensorCores<T>, MmaShape<T, 128, 32, 8, sizeof(T) <= 4 ? 4 : 3>, MmaShape<T, 64, 64, 4, 2>>;
template <class T>
using Mma128WideShape = MmaShape<T, 128, sizeof(T) <= 4 ? 128 : 64, sizeof(T) <= 4 ? 2 : 4, 2>;
template <class T>
using Mma32Shape = MmaShape<T, 32, 32, 2, 8, 4>;

template <class T, class Shape>
class MmaBlock {
  using W = AccumulatorOf<T>;
  using Tile = typename Shape::Tile;
  static constexpr int kDepth = Shape::kDepth;

 public:
  using Sums = WarpSums<W, Shape::kWarpRows / 16, Shape::kWarpColumns / 8>;

  __device__ WEFT_INLINE MmaBlock(const MainloopParams& mainloop, const ContractionJob& job)
      : mainloop_(mainloop), firstStep_(job.firstStep), lastStep_(job.lastStep) {
    for (int entry = threadIdx.x; entry < Shape::kRows + Shape::kColumns; entry += Shape::kThreads) {
      if (entry < Shape::kRows) {
        shared().lhsRows[entry] = mainloop.rowAddress(job.batch, job.rowTile, entry);
      } else {
        shared().rhsColumns[entry - Shape::kRows] =
            mainloop.columnAddress(job.batch, job.columnTile, entry - Shape::kRows);
      }
    }
  }

  template <class Math>
  __device__ WEFT_INLINE void multiply(Math& math, Sums& sums) const {
    sums.forEach([](W& sum, int, int) { sum = zero<W>(); });
    locateDepths(firstStep_, 0);
    locateDepths(firstStep_ + 1, 1);
    __syncthreads();
    if (firstStep_ < lastStep_) gather(firstStep_);
    const bool hasSums = hasAny<Shape::kWarpRows>(shared().lhsRows + warpRow()) &&
                         hasAny<Shape::kWarpColumns>(shared().rhsColumns + warpColumn());
    WEFT_NO_UNROLL
    for (unsigned step = firstStep_; step < lastStep_; ++step) {
      ptx::awaitCopies();
      __syncthreads();
      if (step + 1 < lastStep_) gather(step + 1);
      locateDepths(step + 2, step);
      if (!hasSums) continue;
      const Tile lhs = Tile{shared().lhs[step % 2]}.from(warpRow(), 0);
      const Tile rhs = Tile{shared().rhs[step % 2]}.from(warpColumn(), 0);
      const Index terms = mainloop_.k.second.size() == 1 && mainloop_.k.secondBits == 0
                              ? mainloop_.k.first.size() - Index{step} * kDepth
                              : kDepth;
      WEFT_UNROLL
      for (int k = 0; k < kDepth; k += kMathDepth) {
        if (k < terms) math.add(sums, lhs.from(0, k), rhs.from(0, k));
      }
    }
  }

  /// The tile of sums takes the place of the factors.
  __device__ WEFT_INLINE static void put(const MainloopParams& mainloop, Sums& sums) {
    __syncthreads();
    auto& tile = *sharedMemory<SumsTile<W, Shape::kRows, Shape::kColumns>>();
    sums.forEach(
        [&](const W& sum, int row, int column) { tile.rowOf(mainloop, warpRow() + row)[warpColumn() + column] = sum; });
  }

  __device__ static int warpRow() {
    return static_cast<int>(threadIdx.x / kWarpSize % Shape::kWarpsAlongRows) * Shape::kWarpRows;
  }
  __device__ static int warpColumn() {
    return static_cast<int>(threadIdx.x / kWarpSize / Shape::kWarpsAlongRows) * Shape::kWarpColumns;
  }

 private:
  __device__ static typename Shape::Shared& shared() { return *sharedMemory<typename Shape::Shared>(); }

  /// Whether any of a warp's rows or columns lies within the edge.
  template <int Count>
  __device__ WEFT_INLINE static bool hasAny(const Index* addresses) {
    return Count > kWarpSize || __any_sync(~0U, addresses[threadIdx.x % Count] >= 0) != 0;
  }

  /// The warps take turns at this.
  __device__ WEFT_INLINE void locateDepths(unsigned step, unsigned turn) const {
    const unsigned entry = threadIdx.x - turn * kWarpSize % Shape::kThreads;
    if (entry >= kDepth || step >= lastStep_) return;
    const Addresses<2> depth = mainloop_.k.locate({}, step, static_cast<int>(entry));
    shared().lhsDepths[step % 2][entry] = depth.at[0];
    shared().rhsDepths[step % 2][entry] = depth.at[1];
  }

  __device__ WEFT_INLINE void gather(unsigned step) const {
    auto& all = shared();
    gatherOperand<Shape::kRows>({all.lhs[step % 2]}, all.lhsRows, all.lhsDepths[step % 2], mainloop_.lhsRunsAlongK);
    gatherOperand<Shape::kColumns>({all.rhs[step % 2]}, all.rhsColumns, all.rhsDepths[step % 2],
                                   mainloop_.rhsRunsAlongK);
  }

  template <int Rows>
  __device__ WEFT_INLINE static void gatherOperand(Tile tile, const Index* rows, const Index* depths, bool runsAlongK) {
    constexpr int kCount = Rows * kDepth / Shape::kThreads;
    const int thread = static_cast<int>(threadIdx.x);
    if (runsAlongK) {
      constexpr int kStep = Shape::kThreads / kDepth;
      const int k = thread % kDepth;
      const Index depth = depths[k];
      copy<kCount>([&](int i) { return &tile.from(i * kStep, 0)(thread / kDepth, k); },
                   [&](int i) { return rows[i * kStep + thread / kDepth] + depth; });
    } else {
      // A warp takes a few depths of some rows, which is whole sectors of memory and distinct banks.
      constexpr int kAcross = sizeof(T) == 2 ? 2 : 4;
      constexpr int kRowStep = Rows < 64 ? Rows : 64;
      constexpr int kDepthStep = Shape::kThreads / kRowStep;
      const int firstDepth = thread % kAcross + thread / (kAcross * kRowStep) * kAcross;
      WEFT_UNROLL
      for (int place = 0; place < Rows; place += kRowStep) {
        const int row = place + thread / kAcross % kRowStep;
        const Index address = rows[row];
        copy<kDepth / kDepthStep>([&](int i) { return &tile(row, firstDepth + i * kDepthStep); },
                                  [&](int i) { return address + depths[firstDepth + i * kDepthStep]; });
      }
    }
  }

  /// Elements that pass through registers are loaded several at once, as each store would hold up the next load.
  template <int Count, class Place, class Source>
  __device__ WEFT_INLINE static void copy(const Place& placeOf, const Source& sourceOf) {
    constexpr int kBatch = std::min(Count, sizeof(T) == 2 ? 16 : sizeof(T) <= 8 ? 8 : 1);
    WEFT_UNROLL
    for (int first = 0; first < Count; first += kBatch) {
      if constexpr (ptx::kArchitecture >= 800 && std::is_arithmetic_v<T> && sizeof(T) >= 4) {
        Index addresses[kBatch];
        WEFT_UNROLL
        for (int i = 0; i < kBatch; ++i) addresses[i] = sourceOf(first + i);
        WEFT_UNROLL
        for (int i = 0; i < kBatch; ++i) ptx::copyAsync<sizeof(T)>(placeOf(first + i), addresses[i], addresses[i] >= 0);
      } else {
        T values[kBatch];
        WEFT_UNROLL
        for (int i = 0; i < kBatch; ++i) values[i] = loadOrZero(sourceOf(first + i));
        WEFT_UNROLL
        for (int i = 0; i < kBatch; ++i) *placeOf(first + i) = values[i];
      }
    }
  }

  __device__ WEFT_INLINE static T loadOrZero(Index address) {
    if constexpr (HalfFloat<T>) {
      return Eigen::numext::bit_cast<T>(ptx::loadShortOrZero(address));
    } else {
      return address >= 0 ? *pointerAt<const T>(address) : zero<T>();
    }
  }

  const MainloopParams& mainloop_;
  unsigned firstStep_;
  unsigned lastStep_;
};

/// Out of line, so that the rare path takes no registers from the usual one.
template <class T, class Shape>
__device__ __noinline__ void multiplyPlainly(const MainloopParams& mainloop, unsigned work) {
  const MmaBlock<T, Shape> block(mainloop, mainloop.jobAt(work));
  typename MmaBlock<T, Shape>::Sums sums;
  PlainMath math;
  block.multiply(math, sums);
  block.put(mainloop, sums);
}

template <class T, class Shape>
__device__ WEFT_INLINE void multiplyTile(const MainloopParams& mainloop, unsigned work) {
  if constexpr (HalfFloat<T> && Shape::kColumns == Shape::kRows && Shape::kRows > 64 && ptx::kArchitecture >= 800) {
    using Block = MmaBlock<T, Shape>;
    static_assert(sizeof(typename MmaPipeline<T, Shape>::Shared) <=
                  sizeof(SumsTile<float, Shape::kRows, Shape::kColumns>));
    if (mainloop.hasChunks) {
      typename Block::Sums sums;
      MmaPipeline<T, Shape>(mainloop, mainloop.jobAt(work)).multiply(sums, Block::warpRow(), Block::warpColumn());
      return Block::put(mainloop, sums);
    }
  }
  constexpr bool kSplits = std::is_same_v<FastMath<T>, SplitFloatMath>;
  if (!kSplits || mainloop.precision != Precision::Ieee) {
    const MmaBlock<T, Shape> block(mainloop, mainloop.jobAt(work));
    typename MmaBlock<T, Shape>::Sums sums;
    FastMath<T> math;
    if constexpr (kSplits) math.addsLowParts = mainloop.precision == Precision::Full;
    block.multiply(math, sums);
    bool hasFailed = false;
    if constexpr (kSplits) hasFailed = __syncthreads_or(math.hasFailed(sums)) != 0;
    if (!hasFailed) return block.put(mainloop, sums);
  }
  if constexpr (kSplits) multiplyPlainly<T, Shape>(mainloop, work);
}

template <class Shape, class Epilogue>
using EpilogueOf = TileEpilogue<Epilogue, Shape::kRows, Shape::kColumns, Shape::kThreads>;

template <class Shape, class Epilogue>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kResidentBlocks)
    mmaKernel(const __grid_constant__ ContractionParams<Epilogue> params) {
  // Hopper has a kernel of its own for large products, so this one would only add to the time to compile.
  if constexpr (!ptx::kIsHopper || Shape::kColumns < 64 || !kHasTensorCores<typename Epilogue::Factor>) {
    ptx::awaitEarlierKernels();
    for (unsigned work = blockIdx.x; work < params.mainloop.work; work += gridDim.x) {
      multiplyTile<typename Epilogue::Factor, Shape>(params.mainloop, work);
      using Storer = EpilogueOf<Shape, Epilogue>;
      auto& table = *sharedMemory<typename Storer::Table>(sizeof(typename Storer::Tile));
      const Storer store(params, params.mainloop.jobAt(work), 0, *sharedMemory<typename Storer::Tile>(), table,
                         static_cast<int>(threadIdx.x));
      __syncthreads();
      store.run();
      __syncthreads();
    }
  }
}

template <class Shape, class Epilogue>
inline constexpr Index kMmaSharedBytes =
    std::max(sizeof(typename Shape::Shared),
             sizeof(typename EpilogueOf<Shape, Epilogue>::Tile) + sizeof(typename EpilogueOf<Shape, Epilogue>::Table));

}  // namespace
}  // namespace weft::detail::gpu
#endif
