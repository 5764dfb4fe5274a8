// Values passed between the threads of a block.
#pragma once

#include "gpu.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

template <class T>
inline constexpr int kWordsIn = (sizeof(T) + sizeof(unsigned) - 1) / sizeof(unsigned);

/// The value of the thread whose number differs in `bit`. All threads call it. Across warps it goes through `scratch`,
/// which has room for a T for each thread.
template <class T>
__device__ WEFT_INLINE T exchange(const T& value, unsigned bit, T* scratch) {
  static_assert(std::is_trivially_destructible_v<T>, "weft: on a GPU, a reducer's accumulator must be plain data");
  T other = value;
  if (bit < kWarpSize) {
    unsigned words[kWordsIn<T>] = {};
    memcpy(words, &value, sizeof(T));
    WEFT_UNROLL
    for (unsigned& word : words) word = __shfl_xor_sync(~0U, word, static_cast<int>(bit));
    memcpy(static_cast<void*>(&other), words, sizeof(T));
  } else {
    __syncthreads();
    scratch[threadIdx.x] = value;
    __syncthreads();
    other = scratch[threadIdx.x ^ bit];
  }
  return other;
}

/// Gives every thread the total over the threads whose numbers differ from its own only in `bits`.
template <class Reducer, class Total>
__device__ WEFT_INLINE void mergeAcross(const Reducer& reducer, Total& total, unsigned bits, Total* scratch) {
  WEFT_UNROLL
  for (unsigned bit = 1; bit < kWarpSize; bit *= 2) {
    if ((bits & bit) != 0) reducer.merge(total, exchange(total, bit, scratch));
  }
  WEFT_NO_UNROLL
  for (bits &= ~(kWarpSize - 1U); bits != 0; bits &= bits - 1)
    reducer.merge(total, exchange(total, bits & -bits, scratch));
}

}  // namespace weft::detail::gpu
#endif
