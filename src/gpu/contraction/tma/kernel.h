// The contraction kernel for factors that tensor maps describe, on sm_90a. A block's warps have roles. Eight multiply,
// one for each factor has its boxes copied into a ring of stages, and six, or two in a small block, store the
// previous tile meanwhile.
#pragma once

#include "group_math.h"
#include "store.h"
#include "warp_math.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Params, bool IsSmall>
class TmaBlock {
  using F = typename Params::Factor;
  using T = typename Params::Sum;
  static constexpr TmaMath kMath = TmaMath::of(kScalarType<F>);

 public:
  static constexpr int kMultiplierRegisters = kMath.usesWarpGroups ? 168 : 192;

  /// The lanes of a warp would initialise barriers one after another, so the warps share them out.
  __device__ WEFT_INLINE TmaBlock(const Params& params, int warp)
      : params_(params), mainloop_(params.mainloop), barriers_(TmaBarriers::of(mainloop_)) {
    if (ptx::isElected()) {
      for (int task = warp; task < TmaTile::kMostStages + 4; task += TmaMath::threads(IsSmall) / kWarpSize) {
        if (task < TmaTile::kMostStages) {
          barriers_.loaded[task].initialise(TmaMath::kLoadingWarps);
          barriers_.consumed[task].initialise((isPaired() ? 2 : 1) * TmaMath::kMultiplyingWarps);
          ptx::fenceProxyAsync();
        } else if (task < TmaTile::kMostStages + 2) {
          // Each thread arrives at these, as racecheck does not see that one lane can stand for its warp.
          barriers_.summed[task % 2].initialise(TmaMath::kMultiplyingWarps * kWarpSize);
          barriers_.stored[task % 2].initialise(TmaMath::storingWarps(IsSmall) * kWarpSize);
        } else {
          ptx::prefetchTensorMap(&mainloop_.maps[task % 2]);
        }
      }
    }
    isPaired() ? ptx::shareBarriers() : __syncthreads();
  }

  /// A block's shared memory must outlast the other's use of it.
  __device__ WEFT_INLINE void awaitPair() const {
    if (isPaired()) ptx::syncClusterLoosely();
  }

  __device__ WEFT_INLINE void load(int side) const {
    if (side == mainloop_.windows.side) {
      if constexpr (HalfFloat<F> && Params::Tree::kTreeKind == TreeKind::Load) {
        if (!mainloop_.sides[side].runsAlongK) return loadTransposedWindows(side);
      }
      return loadWindows(side);
    }
    const TmaMainloop::Side own = mainloop_.sides[side];
    const int depthStep = own.runsAlongK ? mainloop_.depthBytes : mainloop_.depthBytes / int{sizeof(F)};
    const int bytes = own.size * mainloop_.depthBytes;
    const void* map = &mainloop_.maps[side];
    ptx::Ring ring;
    const auto locate = [&](const TmaJob& job) {
      const typename Params::Place place = params_.placeOf(job.tile);
      const auto at = [&](int left, int right) {
        return side == 0 ? place.at[Params::kWidth + left] : place.at[Params::kWidth + right];
      };
      constexpr int kFirst = TmaGrid::kFirstCoordinate;
      return int3{static_cast<int>(at(kFirst, kFirst + 2)) * (own.runsAlongK ? 1 : int{sizeof(F)}),
                  static_cast<int>(at(kFirst + 1, kFirst + 3)), static_cast<int>(at(0, 1) >> 4)};
    };
    forEachJob(locate, [&](const TmaJob& job, const int3& held, int lane) {
      const int3 start{__shfl_sync(~0U, held.x, lane), __shfl_sync(~0U, held.y, lane), __shfl_sync(~0U, held.z, lane)};
      unsigned run = mainloop_.stepsOfRun.divide(job.firstStep);
      WEFT_NO_UNROLL
      for (unsigned step = job.firstStep; step < job.lastStep; ++run) {
        const Addresses<2> outer = mainloop_.outerDepth.offset({}, run);
        const int depth = static_cast<int>(step - run * mainloop_.stepsOfRun.value()) * depthStep;
        int coordinates[4] = {own.runsAlongK ? depth : start.x, own.runsAlongK ? start.x : depth, start.y,
                              start.z + static_cast<int>((side == 0 ? outer.at[0] : outer.at[1]) >> 4)};
        WEFT_NO_UNROLL
        for (const unsigned end = min((run + 1) * mainloop_.stepsOfRun.value(), job.lastStep); step < end; ++step) {
          fillStage(side, ring, step, bytes, [&](ptx::Barrier& loaded, char* to, bool isForPair) {
            loaded.copyBox(to, map, coordinates, isForPair);
            WEFT_NO_UNROLL
            for (int piece = 1; piece < own.pieces; ++piece)
              loaded.copyBox(to + piece * own.pieceBytes, map,
                             {coordinates[0] + piece * own.lineBytes, coordinates[1], coordinates[2], coordinates[3]},
                             isForPair);
          });
          coordinates[0] += own.runsAlongK ? depthStep : 0;
          coordinates[1] += own.runsAlongK ? 0 : depthStep;
          ring.advance(mainloop_.stages);
        }
      }
    });
    attendCluster();
  }

  __device__ WEFT_INLINE void loadWindows(int side) const {
    const TmaMainloop::Side own = mainloop_.sides[side];
    const TmaMainloop::Windows& windows = mainloop_.windows;
    const int depthStep = mainloop_.depthBytes / (std::is_same_v<F, Tf32> ? int{sizeof(F)} : 1);
    ptx::Ring ring;
    const auto locate = [&](const TmaJob& job) {
      const typename Params::Place place = params_.placeOf(job.tile);
      const auto at = [&](int left, int right) {
        return side == 0 ? place.at[Params::kWidth + left] : place.at[Params::kWidth + right];
      };
      constexpr int kFirst = TmaGrid::kFirstCoordinate;
      return static_cast<unsigned>(at(kFirst, kFirst + 2) + at(kFirst + 1, kFirst + 3) * windows.firstBox +
                                   at(0, 1) / WindowsLayout::kPixelStride);
    };
    forEachJob(locate, [&](const TmaJob& job, unsigned held, int lane) {
      int coordinates[5];
      windows.locate(__shfl_sync(~0U, held, lane), coordinates);
      unsigned run = mainloop_.stepsOfRun.divide(job.firstStep);
      WEFT_NO_UNROLL
      for (unsigned step = job.firstStep; step < job.lastStep; ++run) {
        const Addresses<2> outer = mainloop_.outerDepth.offset({}, run);
        const auto forwards =
            static_cast<unsigned>((side == 0 ? outer.at[0] : outer.at[1]) >> WindowsLayout::kFirstTapBit);
        const unsigned fields = windows.lastTap != 0 ? windows.lastTap - forwards : forwards;
        coordinates[0] = static_cast<int>(step - run * mainloop_.stepsOfRun.value()) * depthStep;
        WEFT_NO_UNROLL
        for (const unsigned end = min((run + 1) * mainloop_.stepsOfRun.value(), job.lastStep); step < end; ++step) {
          fillStage(
              side, ring, step, own.size * mainloop_.depthBytes, [&](ptx::Barrier& loaded, char* to, bool isForPair) {
                loaded.copyWindows(to, &mainloop_.maps[side], coordinates, WindowsLayout::tapOf(fields), isForPair);
              });
          coordinates[0] += depthStep;
          ring.advance(mainloop_.stages);
        }
      }
    });
    attendCluster();
  }

  /// For the gradient of a filter, where the pixels are K. A box's lines differ in their channels or in their tap.
  __device__ WEFT_INLINE void loadTransposedWindows(int side) const {
    const TmaMainloop::Side own = mainloop_.sides[side];
    const TmaMainloop::Windows& windows = mainloop_.windows;
    const int pixels = mainloop_.depthBytes / int{sizeof(F)};
    const int bytes = own.size * mainloop_.depthBytes;
    ptx::Ring ring;
    const auto locate = [&](const TmaJob& job) {
      const typename Params::Place place = params_.placeOf(job.tile);
      const auto at = [&](int left, int right) {
        return side == 0 ? place.at[Params::kWidth + left] : place.at[Params::kWidth + right];
      };
      constexpr int kFirst = TmaGrid::kFirstCoordinate;
      return int2{
          static_cast<int>(at(kFirst, kFirst + 2)) * int{sizeof(F)},
          static_cast<int>((at(0, 1) >> WindowsLayout::kFirstTapBit) + at(kFirst + 1, kFirst + 3) * windows.tapStep)};
    };
    forEachJob(locate, [&](const TmaJob& job, const int2& held, int lane) {
      const int2 start{__shfl_sync(~0U, held.x, lane), __shfl_sync(~0U, held.y, lane)};
      WEFT_NO_UNROLL
      for (unsigned step = job.firstStep; step < job.lastStep; ++step, ring.advance(mainloop_.stages)) {
        int coordinates[5]{start.x};
        windows.locate(step * pixels, coordinates);
        fillStage(side, ring, step, bytes, [&](ptx::Barrier& loaded, char* to, bool isForPair) {
          WEFT_NO_UNROLL
          for (int done = 0, fields = start.y; done < bytes;
               done += pixels * own.lineBytes, fields += windows.tapStep) {
            loaded.copyWindows(to + done, &mainloop_.maps[side], coordinates, WindowsLayout::tapOf(fields), isForPair);
            coordinates[0] += windows.tapStep == 0 ? own.lineBytes : 0;
          }
        });
      }
    });
    attendCluster();
  }

  template <int Shape = IsSmall ? kMath.shapeCount - 1 : 0>
  __device__ WEFT_INLINE void multiply(int warp) const {
    if constexpr (Shape + 1 < kMath.shapeCount) {
      if constexpr (!kMath.shapes[Shape + 1].needsSmallBlock) {
        if (mainloop_.shape != Shape) return multiply<Shape + 1>(warp);
      }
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
      barriers_.summed[buffers.stage].arrive();
    }
  }

  __device__ WEFT_INLINE void mergeCluster() const {
    if (!mainloop_.isCluster) return;
    ptx::syncCluster();
    addClusterSums<RealOf<AccumulatorOf<T>>, TmaMath::kMultiplyingWarps * kWarpSize>(mainloop_);
    ptx::syncCluster();
  }

  __device__ WEFT_INLINE void store(int thread) const {
    using Walk = typename TmaStore<Params>::Walk;
    const TmaStore<Params> storer(params_, thread);
    ptx::Ring buffers;
    forEachJob([&](const TmaJob& job) { return storer.walkOf(job); },
               [&](const TmaJob&, const Walk& held, int lane) {
                 const Walk walk =
                     storer.share(held, lane, mainloop_.sumsOffset + buffers.stage * mainloop_.bufferBytes);
                 mainloop_.isCluster ? attendCluster() : barriers_.summed[buffers.stage].wait(buffers.parity);
                 storer.run(walk);
                 barriers_.stored[buffers.stage].arrive();
                 buffers.advance(mainloop_.buffers);
               });
  }

 private:
  __device__ bool isPaired() const { return kMath.usesWarpGroups && mainloop_.isPaired; }

  /// Waits until a stage is free, and has one thread `copy` a side's box into it. A pair takes turns at its columns.
  template <class Copy>
  __device__ WEFT_INLINE void fillStage(int side, const ptx::Ring& ring, unsigned step, int bytes,
                                        const Copy& copy) const {
    barriers_.consumed[ring.stage].wait(ring.parity ^ 1);
    if (!ptx::isElected()) return;
    barriers_.loaded[ring.stage].arriveExpecting(bytes);
    const bool isForPair = isPaired() && side == 1;
    if (isForPair && (step + blockIdx.x) % 2 != 0) return;
    copy(barriers_.loaded[ring.stage],
         sharedMemory(ring.stage * mainloop_.stageBytes + mainloop_.sides[side].stageOffset), isForPair);
  }

  /// Locating a tile takes long, so each lane of a warp locates one of the next 32. `visit` is told which.
  template <class Locate, class Visit>
  __device__ WEFT_INLINE void forEachJob(const Locate& locate, const Visit& visit) const {
    WEFT_NO_UNROLL
    for (unsigned index = blockIdx.x; index < mainloop_.jobs;) {
      const auto held = locate(mainloop_.jobAt(min(index + threadIdx.x % kWarpSize * gridDim.x, mainloop_.jobs - 1)));
      if (index == blockIdx.x) ptx::awaitEarlierKernels();
      WEFT_NO_UNROLL
      for (int lane = 0; lane < kWarpSize && index < mainloop_.jobs; ++lane, index += gridDim.x)
        visit(mainloop_.jobAt(index), held, lane);
    }
  }

  /// A cluster meets once its sums are put, and again when they are added.
  __device__ WEFT_INLINE void attendCluster() const {
    if (!mainloop_.isCluster) return;
    ptx::syncCluster();
    ptx::syncCluster();
  }

  __device__ char* bufferOf(const ptx::Ring& ring) const {
    return sharedMemory(mainloop_.sumsOffset + ring.stage * mainloop_.bufferBytes);
  }

  const Params& params_;
  const TmaMainloop& mainloop_;
  TmaBarriers& barriers_;
};

/// Code for other targets is empty, and tells the host so by its limit on threads.
template <class Params, bool IsSmall>
__global__ void __launch_bounds__(ptx::kIsHopper ? TmaMath::threads(IsSmall) : kWarpSize, 1)
    tmaKernel(const __grid_constant__ Params params) {
  if constexpr (ptx::kIsHopper) {
    using Block = TmaBlock<Params, IsSmall>;
    constexpr int kFirstStoringWarp = TmaMath::kMultiplyingWarps + TmaMath::kLoadingWarps;
    const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / kWarpSize), 0);
    const Block block(params, warp);
    if (warp < TmaMath::kMultiplyingWarps) {
      if constexpr (!IsSmall) ptx::growRegisters<Block::kMultiplierRegisters>();
      block.multiply(warp);
      block.mergeCluster();
      block.awaitPair();
    } else {
      if constexpr (!IsSmall) ptx::shrinkRegisters<256 - Block::kMultiplierRegisters>();
      warp < kFirstStoringWarp ? block.load(warp % 2)
                               : block.store(static_cast<int>(threadIdx.x) - kFirstStoringWarp * kWarpSize);
      block.awaitPair();
    }
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
