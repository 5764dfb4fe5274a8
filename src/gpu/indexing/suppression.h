// The serial step of non-maximum suppression, for one block.
#pragma once

#include "grid.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// Row i of `overlaps` has a bit for each later box that box i would suppress. Only words from its own on are set.
struct SuppressionParams {
  static constexpr int kWords = 128;
  static constexpr int kThreads = 1024;

  void listAddresses(AddressList& list) { list.add(overlaps, isKept, keptWords); }

  const std::uint32_t* overlaps;
  bool* isKept;  ///< at first, those that nothing earlier has suppressed
  std::uint32_t* keptWords;
  int count;
};

/// A warp settles 32 boxes in turn, and then all threads strike out what those suppress.
template <class Params>
__global__ void __launch_bounds__(Params::kThreads) suppressionKernel(const Params params) {
  constexpr int kWords = Params::kWords;
  constexpr int kRowsOfThread = kWarpSize * kWords / Params::kThreads;
  __shared__ std::uint32_t alive[kWords];
  const int thread = static_cast<int>(threadIdx.x);
  const int words = ceilDiv(params.count, kWarpSize);
  for (int box = thread; box < kWords * kWarpSize; box += Params::kThreads) {
    const unsigned bits = __ballot_sync(kWholeWarp, box < params.count && params.isKept[box]);
    if (box % kWarpSize == 0) alive[box / kWarpSize] = bits;
  }
  const int column = thread % kWords;
  const int firstRow = thread / kWords * kRowsOfThread;
  struct Rows {
    std::uint32_t later[kRowsOfThread];
    std::uint32_t own;
  };
  const auto load = [&](int word) {
    const auto at = [&](int row, int along) {
      const int box = word * kWarpSize + row;
      return box < params.count && along >= word && along < words ? params.overlaps[box * kWords + along] : 0;
    };
    Rows rows{{}, thread < kWarpSize ? at(thread, word) : 0};
    WEFT_UNROLL
    for (int i = 0; i < kRowsOfThread; ++i) rows.later[i] = at(firstRow + i, column);
    return rows;
  };
  Rows next = load(0);
  for (int word = 0; word < words; ++word) {
    const Rows rows = next;
    next = load(word + 1);
    __syncthreads();
    if (thread < kWarpSize) {
      std::uint32_t bits = alive[word];
      WEFT_UNROLL
      for (int box = 0; box < kWarpSize; ++box) {
        const std::uint32_t struck = __shfl_sync(kWholeWarp, rows.own, box);
        bits &= (bits >> box & 1) != 0 ? ~struck : ~0U;
      }
      __syncwarp();
      if (thread == 0) params.keptWords[word] = alive[word] = bits;
      if (word * kWarpSize + thread < params.count)
        params.isKept[word * kWarpSize + thread] = (bits >> thread & 1) != 0;
    }
    __syncthreads();
    std::uint32_t struck = 0;
    WEFT_UNROLL
    for (int i = 0; i < kRowsOfThread; ++i) struck |= (alive[word] >> (firstRow + i) & 1) != 0 ? rows.later[i] : 0;
    if (column > word && struck != 0) atomicAnd(&alive[column], ~struck);
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
