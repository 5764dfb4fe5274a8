// The first few of a row in sorted order, without sorting it. A block holds a piece of the row in registers, and finds
// the last key that is wanted bit by bit.
#pragma once

#include "../../functor/ordering.h"
#include "../indexing/grid.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

inline constexpr int kSelectedItems = 16;
inline constexpr int kWarpPiece = kSelectedItems * kWarpSize;
inline constexpr Index kLongestPiece = kSelectedItems * kMaxBlock;

__device__ WEFT_INLINE unsigned warpSum(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kWholeWarp, value);
#else
  for (int distance = 1; distance < kWarpSize; distance *= 2) value += __shfl_xor_sync(kWholeWarp, value, distance);
  return value;
#endif
}

template <class T>
struct SelectParams {
  void listAddresses(AddressList& list) { list.add(job); }

  RowSort<T> job;  ///< its `keep` is the length of a row of results
  int wanted;      ///< of each piece
  Index pieces;    ///< of each row
};

/// Equal elements keep their order, which is all that a later stable sort needs.
template <class T>
__global__ void __launch_bounds__(kMaxBlock) selectKernel(const __grid_constant__ SelectParams<T> params) {
  using Key = OrderKey<T>;
  __shared__ unsigned sums[2][kWarpSize];
  const RowSort<T>& job = params.job;
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  int turn = 0;
  // Gives each lane the sum of the warp with its number.
  const auto sumOfEachWarp = [&](unsigned value) {
    turn ^= 1;
    value = warpSum(value);
    if (lane == 0) sums[turn][warp] = value;
    __syncthreads();
    return lane * kWarpSize < blockDim.x ? sums[turn][lane] : 0;
  };

  for (Index work = blockIdx.x; work < job.rows * params.pieces; work += gridDim.x) {
    const Index row = work / params.pieces;
    const Index piece = work - row * params.pieces;
    const Index first = piece * blockDim.x * kSelectedItems;
    const int size = static_cast<int>(min(job.length - first, kLongestPiece));
    const unsigned wanted = min(params.wanted, size);
    const int own = warp * kWarpPiece + lane;
    Key keys[kSelectedItems];
    WEFT_UNROLL
    for (int n = 0; n < kSelectedItems; ++n) {
      const Key key = job.keyAt(row, first + min(own + n * kWarpSize, size - 1));
      keys[n] = own + n * kWarpSize < size ? key : ~Key{0};
    }

    Key bound = 0;
    unsigned below = 0;
    WEFT_NO_UNROLL
    for (int bit = job.kBits - 1; bit >= 0 && below != wanted; --bit) {
      const Key tried = bound | Key{1} << bit;
      unsigned count = 0;
      WEFT_UNROLL
      for (const Key key : keys) count += key < tried;
      count = warpSum(sumOfEachWarp(count));
      if (count > wanted) continue;
      bound = tried;
      below = count;
    }

    constexpr unsigned kOneEqual = 1 << 16;
    unsigned counts = 0;
    WEFT_UNROLL
    for (const Key key : keys) counts += key < bound ? 1 : key == bound ? kOneEqual : 0;
    counts = sumOfEachWarp(counts);
    counts = warpSum(lane < warp ? counts : 0);
    unsigned nextBelow = counts % kOneEqual;
    unsigned nextEqual = below + counts / kOneEqual;
    WEFT_UNROLL
    for (int n = 0; n < kSelectedItems; ++n) {
      const unsigned areBelow = __ballot_sync(kWholeWarp, keys[n] < bound);
      const unsigned areEqual = __ballot_sync(kWholeWarp, keys[n] == bound);
      if ((areBelow | areEqual) == 0) continue;
      const unsigned earlier = (1U << lane) - 1;
      const unsigned rank =
          keys[n] < bound ? nextBelow + __popc(areBelow & earlier) : nextEqual + __popc(areEqual & earlier);
      if (keys[n] <= bound && rank < wanted) job.place(row, piece * params.wanted + rank, first + own + n * kWarpSize);
      nextBelow += __popc(areBelow);
      nextEqual += __popc(areEqual);
    }
  }
}

template <class T>
bool gainsBySelecting(const RowSort<T>& job) {
  return job.keep <= std::min(job.length / 2, kLongestPiece / 4);
}

/// The same job on shorter rows.
template <class T>
RowSort<T> selectCandidates(Gpu& gpu, RowSort<T> job) {
  const Index longest = std::clamp(16 * job.keep, kLongestPiece / 4, kLongestPiece);
  const Index piece = roundUp(ceilDiv(job.length, ceilDiv(job.length, longest)), kWarpPiece);
  const Index pieces = ceilDiv(job.length, piece);
  RowSort<T> selection = job;
  selection.keep = (pieces - 1) * job.keep + std::min(job.keep, job.length - (pieces - 1) * piece);
  selection.values = gpu.temporaryArray<T>(selection.keep * job.rows);
  selection.order = job.order != nullptr ? gpu.temporaryArray<Index>(selection.keep * job.rows) : nullptr;
  describe(gpu, "select", Grid{job.length, job.rows, 1});
  gpu.launch(&selectKernel<T>, {selection, static_cast<int>(job.keep), pieces}, gridSettings(gpu), job.rows * pieces,
             static_cast<int>(piece / kSelectedItems));
  job.in = selection.values;
  job.origins = selection.order;
  job.length = selection.keep;
  return job;
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
