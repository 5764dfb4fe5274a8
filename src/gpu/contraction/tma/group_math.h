// The sums of a warp group, for 16-bit floats, TF32 and bytes. The tensor cores read both factors from shared memory.
#pragma once

#include "../../common/ptx_wgmma.h"
#include "ring.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// The two groups take turns at the tile's blocks of 64 rows.
template <class F, int RowBlocks, int ColumnBlocks>
class GroupSums {
  using W = std::conditional_t<std::is_integral_v<F>, int, float>;
  static constexpr int kBlockRows = 64;
  static constexpr int kPartBytes = 32;  // of K, in one instruction

 public:
  __device__ WEFT_INLINE GroupSums(const TmaMainloop& mainloop, int warp) : mainloop_(mainloop), warp_(warp) {}

  __device__ WEFT_INLINE void multiply(const TmaJob& job, ptx::Ring& ring) {
    TmaBarriers& barriers = TmaBarriers::of(mainloop_);
    if (warp_ / 4 * kBlockRows >= mainloop_.sides[0].size) {
      return forEachStep(mainloop_, job, [&](int) {
        barriers.loaded[ring.stage].wait(ring.parity);
        giveBack(barriers.consumed[ring.stage]);
        ring.advance(mainloop_.stages);
      });
    }
    if constexpr (HalfFloat<F>) {
      const bool rows = !mainloop_.sides[0].runsAlongK;
      const bool columns = !mainloop_.sides[1].runsAlongK;
      if (rows) return columns ? addSteps<true, true>(job, ring) : addSteps<true, false>(job, ring);
      if (columns) return addSteps<false, true>(job, ring);
    }
    addSteps<false, false>(job, ring);
  }

  template <class T>
  __device__ WEFT_INLINE void put(char* buffer) const {
    const auto& [rows, columns] = mainloop_.sides;
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    WEFT_UNROLL
    for (int i = 0; i < RowBlocks; ++i) {
      const int row = 2 * i * kBlockRows + 16 * warp_;
      if (row >= rows.size) break;
      if constexpr (sizeof(T) == 2) {
        // A lane names one line of one of four blocks of 8 x 8.
        const bool transposes = rows.sumStride == 2;
        char* line = buffer + (row + lane / 8 % 2 * 8 + (transposes ? 0 : lane % 8)) * rows.sumStride +
                     (lane / 16 * 8 + (transposes ? lane % 8 : 0)) * columns.sumStride;
        WEFT_UNROLL
        for (int j = 0; j < ColumnBlocks; j += 2) {
          if (8 * j >= columns.size) break;
          unsigned pairs[4];
          WEFT_UNROLL
          for (int n = 0; n < 4; ++n)
            pairs[n] = ptx::roundPair<T>(sums_[i][4 * j + 2 * n], sums_[i][4 * j + 2 * n + 1]);
          ptx::storeBlocks(line + 8 * j * columns.sumStride, pairs, transposes);
        }
      } else {
        char* first = buffer + (row + lane / 4) * rows.sumStride + lane % 4 * 2 * columns.sumStride;
        WEFT_UNROLL
        for (int j = 0; j < ColumnBlocks; ++j, first += 8 * columns.sumStride) {
          if (8 * j >= columns.size) break;
          WEFT_UNROLL
          for (int n = 0; n < 4; ++n)
            reinterpret_cast<W&>(first[n / 2 * 8 * rows.sumStride + n % 2 * columns.sumStride]) = sums_[i][4 * j + n];
        }
      }
    }
  }

 private:
  /// Either block of a pair may fill the stage next.
  __device__ WEFT_INLINE void giveBack(ptx::Barrier& consumed) const {
    if (!mainloop_.isPaired) return arriveAsWarp(consumed);
    __syncwarp();
    if (threadIdx.x % kWarpSize < 2) consumed.arriveInBlock(threadIdx.x % 2);
  }

  /// A step's products run while the warps wait for the next, so its stage is given back one step late.
  template <bool TransposesRows, bool TransposesColumns>
  __device__ WEFT_INLINE void addSteps(const TmaJob& job, ptx::Ring& ring) {
    TmaBarriers& barriers = TmaBarriers::of(mainloop_);
    const auto& [rows, columns] = mainloop_.sides;
    constexpr int kParts = TmaTile::depthBytesFor(2 * kBlockRows * RowBlocks) / kPartBytes;
    constexpr int kBlockBytes = kBlockRows * kParts * kPartBytes;
    const auto describe = [&](const TmaMainloop::Side& side, int offset) {
      return ptx::MatrixDescriptor(sharedMemory(side.stageOffset + offset), side.lineBytes,
                                   mainloop_.depthBytes / int{sizeof(F)} * side.lineBytes);
    };
    const ptx::MatrixDescriptor firstLeft = describe(rows, warp_ / 4 * kBlockBytes);
    const ptx::MatrixDescriptor firstRight = describe(columns, 0);
    const int leftPart = TransposesRows ? kPartBytes / 2 * rows.lineBytes : kPartBytes;
    const int rightPart = TransposesColumns ? kPartBytes / 2 * columns.lineBytes : kPartBytes;
    int previous = -1;
    for (auto& block : sums_) ptx::pin(block);
    forEachStep(mainloop_, job, [&](int bytes) {
      const ptx::MatrixDescriptor left = firstLeft + ring.stage * mainloop_.stageBytes;
      const ptx::MatrixDescriptor right = firstRight + ring.stage * mainloop_.stageBytes;
      barriers.loaded[ring.stage].wait(ring.parity);
      const auto addPart = [&](int part) {
        WEFT_UNROLL
        for (int i = 0; i < RowBlocks; ++i) {
          ptx::multiplyShared<std::conditional_t<std::is_same_v<F, Tf32>, float, F>, TransposesRows, TransposesColumns>(
              sums_[i], left + (part * leftPart + i * 2 * kBlockBytes), right + part * rightPart, true);
        }
      };
      if (bytes > (kParts - 1) * kPartBytes) {
        ptx::beginProducts();
        WEFT_UNROLL
        for (int part = 0; part < kParts; ++part) addPart(part);
        ptx::commitProducts();
      } else {
        WEFT_NO_UNROLL
        for (int part = 0; part * kPartBytes < bytes; ++part) {
          ptx::beginProducts();
          addPart(part);
          ptx::commitProducts();
        }
      }
      ptx::awaitProducts<1>();
      if (previous >= 0) giveBack(barriers.consumed[previous]);
      previous = ring.stage;
      ring.advance(mainloop_.stages);
    });
    ptx::awaitProducts();
    for (auto& block : sums_) ptx::pin(block);
    giveBack(barriers.consumed[previous]);
  }

  const TmaMainloop& mainloop_;
  int warp_;
  W sums_[RowBlocks][4 * ColumnBlocks] = {};
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
