// Float at full accuracy from three TF32 products: x = high + low, and low * low is below the rounding error. Tensor
// cores truncate as they add, so long sums are kept outside them.
#pragma once

#include "../../core/config.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// The least and the greatest magnitude among some floats, which tell whether splitting them was safe.
class FloatRange {
 public:
  __device__ WEFT_INLINE void add(unsigned bits) {
    smallest_ = min(smallest_, 2 * bits - 1);
    largest_ = max(largest_, 2 * bits);
  }

  /// Whether a value is so small that its low part would lose bits.
  __device__ bool hasTinyValue() const {
    constexpr unsigned kSmallestSplittable = 24U << 23;  // 2^-103
    return smallest_ < 2 * kSmallestSplittable - 1;
  }

  /// The bits of a float that no magnitude exceeds, at least 1. It is NaN if a value is NaN or tiny.
  __device__ unsigned bound() const { return hasTinyValue() ? 0x7FFFFFFFU : max(largest_ / 2, __float_as_uint(1)); }

  /// Whether products of values within two bounds, and short sums of them, stay finite.
  __device__ static bool canMultiply(unsigned lhs, unsigned rhs) {
    return __uint_as_float(lhs) * __uint_as_float(rhs) < 0x1p120F;
  }

 private:
  unsigned smallest_ = ~0U;  ///< twice the bits, less one, which makes zero the greatest
  unsigned largest_ = 0;     ///< twice the bits
};

struct SplitFloats {
  SplitFloats() = default;
  __device__ WEFT_INLINE SplitFloats(const unsigned (&bits)[4], FloatRange& range) {
    WEFT_UNROLL
    for (int i = 0; i < 4; ++i) {
      high[i] = (bits[i] + 0x1000U) & ~0x1FFFU;
      low[i] = __float_as_uint(__uint_as_float(bits[i]) - __uint_as_float(high[i]));
      range.add(bits[i]);
    }
  }

  unsigned high[4];
  unsigned low[4];
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
