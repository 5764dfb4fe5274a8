// Packs a factor as panels, each of which is the very image that one step of the Hopper kernel wants in shared memory.
#pragma once

#include "contraction_space.h"
#include "ptx.h"
#include "split_float.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

/// A panel has a row of 128 bytes along K for each row or column of a tile. Its 16-byte chunks are swizzled.
struct Panel {
  static constexpr int kRowBytes = 128;
  EIGEN_DEVICE_FUNC static constexpr int offsetOf(int row, int byte) {
    return row * kRowBytes + (byte ^ (row % 8 * 16));
  }
};

struct PackParams {
  ContractionSpace space;
  bool isLhs;
  bool splits;  ///< floats become a panel of high parts and one of low parts
  int rows;
  unsigned panels;
  Divisor tiles;
  Index packed;
  unsigned* bounds;  ///< the FloatRange::bound of each panel that is split
  Index* lhsDepths;  ///< if not null, takes the offsets of the left factor along K
};

inline constexpr int kPackThreads = 256;

struct PackShared {
  static constexpr int kMostRows = 128;
  alignas(16) char image[kMostRows * Panel::kRowBytes];
  Index rows[kMostRows];
  Index depths[Panel::kRowBytes / 2];
  unsigned bound;
};

template <class Word>
__device__ WEFT_INLINE void gatherPanel(PackShared& shared, int rows, bool runsAlongK) {
  constexpr int kDepth = Panel::kRowBytes / sizeof(Word);
  constexpr int kBatch = 8;
  // Along rows, a warp takes a few depths too, which spreads its writes over the banks.
  constexpr int kAcross = sizeof(Word) == 2 ? 2 : 16 / sizeof(Word);
  const int thread = static_cast<int>(threadIdx.x);
  const int firstRow = runsAlongK ? thread / kDepth : thread / kAcross % (kPackThreads / kDepth * 4);
  WEFT_NO_UNROLL
  for (int pass = 0; pass < (runsAlongK ? 1 : 4); ++pass) {
    const int rowStep = kPackThreads / kDepth * (runsAlongK ? 1 : 4);
    const int k =
        runsAlongK ? thread % kDepth : thread % kAcross + thread / (kAcross * rowStep) * kAcross + pass * kDepth / 4;
    const Index depth = shared.depths[k];
    WEFT_NO_UNROLL
    for (int first = firstRow; first < rows; first += kBatch * rowStep) {
      Word values[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const Index address = first + i * rowStep < rows ? shared.rows[first + i * rowStep] + depth : -1;
        values[i] = address >= 0 ? *pointerAt<const Word>(address) : Word{};
      }
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (first + i * rowStep < rows)
          reinterpret_cast<Word&>(shared.image[Panel::offsetOf(first + i * rowStep, k * sizeof(Word))]) = values[i];
      }
    }
  }
}

/// Values that cannot be split stay whole in the high part, for the plain arithmetic that their bound calls for.
__device__ WEFT_INLINE void storeSplit(const uint4& chunk, uint4* high, uint4* low, FloatRange& range) {
  const unsigned bits[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
  SplitFloats parts(bits, range);
  WEFT_UNROLL
  for (int i = 0; i < 4; ++i) {
    if (fabsf(__uint_as_float(bits[i])) < 0x1p127F) continue;
    parts.high[i] = bits[i];
    parts.low[i] = 0;
  }
  *high = {parts.high[0], parts.high[1], parts.high[2], parts.high[3]};
  *low = {parts.low[0], parts.low[1], parts.low[2], parts.low[3]};
}

template <class Word>
__global__ void __launch_bounds__(kPackThreads) packKernel(const __grid_constant__ PackParams params) {
  if constexpr (ptx::kIsHopper) {
    const ContractionSpace& space = params.space;
    PackShared& shared = *sharedMemory<PackShared>();
    const int thread = static_cast<int>(threadIdx.x);
    const int chunks = params.rows * Panel::kRowBytes / 16;
    ptx::awaitEarlierKernels();
    for (unsigned panel = blockIdx.x; panel < params.panels; panel += gridDim.x) {
      const unsigned strip = space.k.tiles.divide(panel);
      const unsigned batch = params.tiles.divide(strip);
      const unsigned tile = strip - batch * params.tiles.value();
      if (thread < params.rows) {
        shared.rows[thread] = params.isLhs
                                  ? space.rowAddress(batch, tile >> space.partBits,
                                                     (tile & ((1 << space.partBits) - 1)) * params.rows + thread)
                                  : space.columnAddress(batch, tile, thread);
      } else if (const int k = kPackThreads - 1 - thread; k < int{Panel::kRowBytes / sizeof(Word)}) {
        const Addresses<2> depth = space.k.locate({}, panel - strip * space.k.tiles.value(), k);
        shared.depths[k] = params.isLhs ? depth.at[0] : depth.at[1];
        if (strip == 0 && params.lhsDepths != nullptr)
          params.lhsDepths[Index{panel} * (Panel::kRowBytes / sizeof(Word)) + k] = depth.at[0];
      }
      if (thread == 0) shared.bound = 0;
      __syncthreads();
      gatherPanel<Word>(shared, params.rows, params.isLhs ? space.lhsRunsAlongK : space.rhsRunsAlongK);
      __syncthreads();
      const auto* image = reinterpret_cast<const uint4*>(shared.image);
      uint4* out = pointerAt<uint4>(params.packed) + Index{panel} * chunks * (params.splits ? 2 : 1);
      if (sizeof(Word) != 4 || !params.splits) {
        for (int i = thread; i < chunks; i += kPackThreads) out[i] = image[i];
        continue;
      }
      FloatRange range;
      for (int i = thread; i < chunks; i += kPackThreads) storeSplit(image[i], out + i, out + chunks + i, range);
      const unsigned bound = __reduce_max_sync(~0U, range.bound());
      if (thread % kWarpSize == 0) atomicMax(&shared.bound, bound);
      __syncthreads();
      if (thread == 0) params.bounds[panel] = shared.bound;
    }
  }
}

}  // namespace weft::detail::gpu
#endif
