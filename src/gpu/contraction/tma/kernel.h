// The contraction kernel for factors that tensor maps describe, on sm_90a. A block's warps have roles. Eight multiply,
// one has boxes of both factors copied into a ring of stages, and seven store the previous tile meanwhile.
#pragma once

#include "group_math.h"
#include "store.h"
#include "warp_math.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

inline constexpr int kTmaThreads = (TmaMath::kMultiplyingWarps + 1 + TmaMath::kStoringWarps) * kWarpSize;

template <class Params>
class TmaBlock {
  using F = typename Params::Factor;
  using T = typename Params::Sum;
  static constexpr TmaMath kMath = TmaMath::of(kScalarType<F>);

 public:
  static constexpr int kMultiplierRegisters = kMath.usesWarpGroups ? 168 : 192;

  __device__ WEFT_INLINE explicit TmaBlock(const Params& params)
      : params_(params), mainloop_(params.mainloop), barriers_(TmaBarriers::of(mainloop_)) {
    const auto thread = static_cast<int>(threadIdx.x);
    if (thread < mainloop_.stages) {
      barriers_.loaded[thread].initialise(1);
      barriers_.consumed[thread].initialise(TmaMath::kMultiplyingWarps);
    }
    if (thread < 2) {
      barriers_.summed[thread].initialise(TmaMath::kMultiplyingWarps);
      barriers_.stored[thread].initialise(TmaMath::kStoringWarps);
    }
    if (thread < kWarpSize) ptx::fenceProxyAsync();
    if (thread == kWarpSize || thread == 2 * kWarpSize)
      ptx::prefetchTensorMap(&mainloop_.maps[thread / (2 * kWarpSize)]);
    __syncthreads();
  }

  __device__ WEFT_INLINE void load() const {
    constexpr int kWidth = Params::kWidth;
    ptx::Ring ring;
    const int bytes = (mainloop_.sides[0].size + mainloop_.sides[1].size) * mainloop_.depthBytes;
    for (unsigned index = blockIdx.x; index < mainloop_.jobs; index += gridDim.x) {
      const TmaJob job = mainloop_.jobAt(index);
      const typename Params::Place place = params_.placeOf(job.tile);
      unsigned run = mainloop_.stepsOfRun.divide(job.firstStep);
      unsigned inRun = job.firstStep - run * mainloop_.stepsOfRun.value();
      Addresses<2> outer = mainloop_.outerDepth.offset({}, run);
      if (index == blockIdx.x) ptx::awaitEarlierKernels();
      WEFT_NO_UNROLL
      for (unsigned left = job.lastStep - job.firstStep; left > 0; --left, ring.advance(mainloop_.stages)) {
        ptx::Barrier& loaded = barriers_.loaded[ring.stage];
        barriers_.consumed[ring.stage].wait(ring.parity ^ 1);
        loaded.arriveExpecting(bytes);
        const int depth = static_cast<int>(inRun) * mainloop_.depthBytes;
        WEFT_UNROLL
        for (int side = 0; side < 2; ++side) {
          const TmaMainloop::Side& own = mainloop_.sides[side];
          const auto first = static_cast<int>(place.at[kWidth + TmaGrid::kFirstCoordinate + 2 * side]);
          int coordinates[4] = {own.runsAlongK ? depth : first * int{sizeof(F)},
                                own.runsAlongK ? first : depth / int{sizeof(F)},
                                static_cast<int>(place.at[kWidth + TmaGrid::kFirstCoordinate + 2 * side + 1]),
                                static_cast<int>((place.at[kWidth + side] + outer.at[side]) >> 4)};
          char* to = sharedMemory(ring.stage * mainloop_.stageBytes + own.stageOffset);
          WEFT_NO_UNROLL
          for (int piece = 0; piece < own.pieces; ++piece, to += own.pieceBytes, coordinates[0] += own.lineBytes)
            loaded.copyBox(to, &mainloop_.maps[side], coordinates);
        }
        if (++inRun == mainloop_.stepsOfRun.value()) {
          inRun = 0;
          outer = mainloop_.outerDepth.offset({}, ++run);
        }
      }
    }
  }

  template <int Shape = 0>
  __device__ WEFT_INLINE void multiply(int warp) const {
    if constexpr (Shape + 1 < kMath.shapeCount) {
      if (mainloop_.shape != Shape) return multiply<Shape + 1>(warp);
    }
    constexpr TmaShape kShape = kMath.shapes[Shape];
    using Sums = std::conditional_t<kMath.usesWarpGroups, GroupSums<F, kShape.rowBlocks, kShape.columnBlocks>,
                                    WarpSumsOfStages<F, kShape.rowBlocks, kShape.columnBlocks>>;
    ptx::Ring stages;
    ptx::Ring buffers;
    WEFT_NO_UNROLL
    for (unsigned index = blockIdx.x; index < mainloop_.jobs; index += gridDim.x, buffers.advance(mainloop_.buffers)) {
      Sums sums(mainloop_, warp);
      sums.multiply(mainloop_.jobAt(index), stages);
      mainloop_.buffers == 0 ? ptx::syncWarps<TmaMath::kMultiplyingWarps>()
                             : barriers_.stored[buffers.stage].wait(buffers.parity ^ 1);
      if (std::is_same_v<T, AccumulatorOf<T>> || mainloop_.isCluster) {
        sums.template put<AccumulatorOf<T>>(bufferOf(buffers));
      } else {
        sums.template put<T>(bufferOf(buffers));
      }
      arriveAsWarp(barriers_.summed[buffers.stage]);
    }
    attendCluster();
  }

  __device__ WEFT_INLINE void store(int thread) const {
    ptx::Ring buffers;
    ptx::awaitEarlierKernels();
    WEFT_NO_UNROLL
    for (unsigned index = blockIdx.x; index < mainloop_.jobs; index += gridDim.x, buffers.advance(mainloop_.buffers)) {
      const TmaStore<Params> tile(params_, mainloop_.jobAt(index));
      mainloop_.isCluster ? ptx::syncCluster() : barriers_.summed[buffers.stage].wait(buffers.parity);
      tile.run(bufferOf(buffers), thread);
      mainloop_.isCluster ? ptx::syncCluster() : arriveAsWarp(barriers_.stored[buffers.stage]);
    }
  }

  /// A cluster meets once its sums are put, and again when all have read them.
  __device__ WEFT_INLINE void attendCluster() const {
    if (!mainloop_.isCluster) return;
    ptx::syncCluster();
    ptx::syncCluster();
  }

 private:
  __device__ char* bufferOf(const ptx::Ring& ring) const {
    return sharedMemory(mainloop_.sumsOffset + ring.stage * mainloop_.bufferBytes);
  }

  const Params& params_;
  const TmaMainloop& mainloop_;
  TmaBarriers& barriers_;
};

/// Code for other targets is empty, and tells the host so by its limit on threads.
template <class Params>
__global__ void __launch_bounds__(ptx::kIsHopper ? kTmaThreads : kWarpSize, 1)
    tmaKernel(const __grid_constant__ Params params) {
  if constexpr (ptx::kIsHopper) {
    const TmaBlock<Params> block(params);
    const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / kWarpSize), 0);
    if (warp < TmaMath::kMultiplyingWarps) {
      ptx::growRegisters<TmaBlock<Params>::kMultiplierRegisters>();
      block.multiply(warp);
    } else {
      ptx::shrinkRegisters<256 - TmaBlock<Params>::kMultiplierRegisters>();
      if (warp > TmaMath::kMultiplyingWarps) {
        block.store(static_cast<int>(threadIdx.x) - (TmaMath::kMultiplyingWarps + 1) * kWarpSize);
      } else {
        if (ptx::isElected()) block.load();
        __syncwarp();
        block.attendCluster();
      }
    }
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
