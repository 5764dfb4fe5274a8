// The main loop of the mma kernel for 16-bit factors that come in aligned 16-byte chunks, from sm_80 on. Asynchronous
// copies fill a ring of stages, three steps of K ahead of the arithmetic.
#pragma once

#include "mainloop_params.h"
#include "mma_math.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class T, class Shape>
class MmaPipeline {
  static constexpr int kStages = 4;
  static constexpr int kEdge = Shape::kRows;
  static constexpr int kDepth = Shape::kDepth;
  static constexpr int kInChunk = 8;
  static constexpr int kTabledSteps = 2 * kStages;
  static_assert(Shape::kColumns == kEdge && kDepth == kWarpSize);

  /// A factor's lines lie as they do in memory. Their chunks are swizzled, which spreads them over the banks.
  template <bool AlongK>
  __device__ WEFT_INLINE static int offsetOf(int line, int element) {
    return AlongK ? 2 * kDepth * line + (2 * element ^ (line & 6) << 3)
                  : 2 * kEdge * line + (2 * element ^ (line & 7) << 4);
  }

 public:
  struct Shared {
    alignas(16) char stages[kStages][2][2 * kEdge * kDepth];
    Index rows[2][kEdge];
    Index depths[kTabledSteps][2][kDepth];
  };

  __device__ WEFT_INLINE MmaPipeline(const MainloopParams& mainloop, const ContractionJob& job)
      : mainloop_(mainloop), firstStep_(job.firstStep), steps_(static_cast<int>(job.lastStep - job.firstStep)) {
    const int row = thread() % kEdge;
    shared().rows[thread() / kEdge][row] = thread() < kEdge ? mainloop.rowAddress(job.batch, job.rowTile, row)
                                                            : mainloop.columnAddress(job.batch, job.columnTile, row);
    locateDepths(0);
    __syncthreads();
  }

  /// For the warp whose sums start at this row and column.
  template <class Sums>
  __device__ WEFT_INLINE void multiply(Sums& sums, int row, int column) const {
    sums.forEach([](float& sum, int, int) { sum = 0; });
    if (mainloop_.lhsRunsAlongK) {
      mainloop_.rhsRunsAlongK ? run<true, true>(sums, row, column) : run<true, false>(sums, row, column);
    } else {
      mainloop_.rhsRunsAlongK ? run<false, true>(sums, row, column) : run<false, false>(sums, row, column);
    }
  }

 private:
  __device__ static Shared& shared() { return *sharedMemory<Shared>(); }
  __device__ static int thread() { return static_cast<int>(threadIdx.x); }

  template <bool LhsAlongK, bool RhsAlongK, class Sums>
  __device__ WEFT_INLINE void run(Sums& sums, int row, int column) const {
    const Copier<LhsAlongK> lhs(0);
    const Copier<RhsAlongK> rhs(1);
    const auto load = [&](int step, int stage) {
      if (step < steps_) {
        lhs.copy(step, stage);
        rhs.copy(step, stage);
      }
      ptx::commitCopies();
    };
    for (int step = 0; step < kStages - 1; ++step) load(step, step);
    WEFT_NO_UNROLL
    for (int step = 0, stage = 0, freed = kStages - 1; step < steps_;
         ++step, freed = std::exchange(stage, stage + 1 < kStages ? stage + 1 : 0)) {
      ptx::awaitCommitted<kStages - 2>();
      __syncthreads();
      WEFT_UNROLL
      for (int k = 0; k < kDepth; k += 16) {
        unsigned right[Sums::kColumnBlocks / 2][4];
        WEFT_UNROLL
        for (int j = 0; j < Sums::kColumnBlocks / 2; ++j) loadBlocks<RhsAlongK>(stage, 1, column + 16 * j, k, right[j]);
        WEFT_UNROLL
        for (int i = 0; i < Sums::kRowBlocks; ++i) {
          unsigned left[4];
          loadBlocks<LhsAlongK>(stage, 0, row + 16 * i, k, left);
          WEFT_UNROLL
          for (int j = 0; j < Sums::kColumnBlocks; ++j)
            ptx::multiplySixteenHalves<T>(sums.blocks[i][j], left, right[j / 2][j % 2 * 2],
                                          right[j / 2][j % 2 * 2 + 1]);
        }
        // The tensor cores have work while the next copies start.
        if (k == 0) load(step + kStages - 1, freed);
      }
      if (step % kStages == 0) locateDepths(step + kStages);
    }
  }

  /// Some warps each take one of the steps from `first` on.
  __device__ WEFT_INLINE void locateDepths(int first) const {
    const int step = first + thread() / kWarpSize;
    if (step >= min(first + kStages, steps_)) return;
    const Addresses<2> depth = mainloop_.k.locate({}, firstStep_ + step, thread() % kWarpSize);
    for (int side = 0; side < 2; ++side)
      shared().depths[step & (kTabledSteps - 1)][side][thread() % kWarpSize] = depth.at[side];
  }

  /// A thread copies the same chunk of two lines in each step.
  template <bool AlongK>
  class Copier {
    static constexpr int kAcross = (AlongK ? kDepth : kEdge) / kInChunk;
    static constexpr int kLinesApart = Shape::kThreads / kAcross;

   public:
    __device__ WEFT_INLINE explicit Copier(int side) : side_(side) {
      for (int i = 0; i < 2; ++i) rows_[i] = shared().rows[side][AlongK ? line(i) : element()];
    }

    __device__ WEFT_INLINE void copy(int step, int stage) const {
      const Index* depths = shared().depths[step & (kTabledSteps - 1)][side_];
      const Index addresses[2] = {rows_[0] + depths[AlongK ? element() : line(0)],
                                  rows_[1] + depths[AlongK ? element() : line(1)]};
      WEFT_UNROLL
      for (int i = 0; i < 2; ++i)
        ptx::copyAsync<16>(shared().stages[stage][side_] + offsetOf<AlongK>(line(i), element()), addresses[i],
                           addresses[i] >= 0);
    }

   private:
    __device__ static int line(int i) { return static_cast<int>(threadIdx.x / kAcross) + i * kLinesApart; }
    __device__ static int element() { return static_cast<int>(threadIdx.x % kAcross) * kInChunk; }

    int side_;
    Index rows_[2];
  };

  /// 16 rows by 16 terms. The left factor's blocks go down the rows first, and the right one's along K.
  template <bool AlongK>
  __device__ WEFT_INLINE static void loadBlocks(int stage, int side, int row, int k, unsigned (&words)[4]) {
    const unsigned lane = threadIdx.x % kWarpSize;
    row += static_cast<int>(side == 0 ? lane / 8 % 2 : lane / 16) * 8;
    k += static_cast<int>(side == 0 ? lane / 16 : lane / 8 % 2) * 8;
    const char* line = shared().stages[stage][side] + offsetOf<AlongK>((AlongK ? row : k) + lane % 8, AlongK ? k : row);
    AlongK ? ptx::loadBlocks(line, words) : ptx::loadTransposedBlocks(line, words);
  }

  const MainloopParams& mainloop_;
  unsigned firstStep_;
  int steps_;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
