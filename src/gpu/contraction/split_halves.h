// Float at full accuracy from three FP16 products, which run twice as fast as TF32 ones.
//
// Each row of a factor is scaled by a power of two, so that its largest value lies in [2^14, 2^15). Two halves then
// hold 22 bits of any value from 2^-2 up, and a smaller one to within 2^-25. Packing counts the values of each size,
// and so the GPU can tell whether those errors vanish in every sum. If not, the factors are packed again for TF32.
#pragma once

#include "../../core/config.h"

#if WEFT_HAS_CUDA
#include <cuda_fp16.h>

namespace weft::detail::gpu {

/// The values of one row, or the most of any row of a factor.
struct alignas(8) ValueCounts {
  static constexpr float kLeastExact = 0x1p-2F;
  static constexpr float kLeastLarge = 0x1p8F;

  unsigned inexact;
  unsigned notLarge;
};

struct RowRange {
  /// Of the power of two by which the scaled row must be multiplied again.
  __device__ int exponent() const { return max(static_cast<int>(largest >> 23), 14) - 127 - 14; }
  __device__ float scale() const { return __int_as_float((127 - exponent()) << 23); }

  ValueCounts counts;
  unsigned largest;  ///< the bits of the largest magnitude
};

struct HalvesVerdict {
  /// An inexact value adds at most 2^-10 to a sum's error. Any sum has at least so many terms of two large values, and
  /// each of those allows an error of 2^-24 * 2^16.
  __device__ bool allows(unsigned terms) const {
    const Index largeTerms = Index{terms} - most[0].notLarge - most[1].notLarge;
    return hasNonFinite == 0 && Index{most[0].inexact} + most[1].inexact <= 4 * max(largeTerms, Index{0});
  }

  ValueCounts most[2];
  unsigned hasNonFinite;
};

namespace {

/// Four floats of a row.
struct SplitHalves {
  __device__ WEFT_INLINE SplitHalves(const float4& chunk, float scale) {
    const float values[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
    WEFT_UNROLL
    for (int i = 0; i < 2; ++i) {
      const float2 scaled{values[2 * i] * scale, values[2 * i + 1] * scale};
      high[i] = __float22half2_rn(scaled);
      low[i] = __floats2half2_rn(scaled.x - __low2float(high[i]), scaled.y - __high2float(high[i]));
    }
    WEFT_UNROLL
    for (const float value : values) {
      counts.inexact += value != 0 && fabsf(value) * scale < ValueCounts::kLeastExact ? 1 : 0;
      counts.notLarge += fabsf(value) * scale < ValueCounts::kLeastLarge ? 1 : 0;
    }
  }

  alignas(8) __half2 high[2];
  alignas(8) __half2 low[2];
  ValueCounts counts{};
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
