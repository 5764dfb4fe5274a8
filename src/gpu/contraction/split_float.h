// Float at full accuracy from three TF32 products: x = high + low, and low * low is below the rounding error. Tensor
// cores truncate as they add, so long sums are kept outside them.
#pragma once

#include "../../core/config.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

inline constexpr unsigned kInfinityBits = 0x7F800000;

/// Four floats, scaled so that TF32 holds the last bit of the smallest subnormal. A product that this makes overflow is
/// Inf or NaN, as is one that meets either, and the kernel must then do it again in another way.
struct SplitFloats {
  static constexpr float kScale = 0x1p13F;
  static constexpr float kUnscale = 1 / (kScale * kScale);  ///< for products

  SplitFloats() = default;
  __device__ WEFT_INLINE explicit SplitFloats(const unsigned (&bits)[4]) {
    WEFT_UNROLL
    for (int i = 0; i < 4; ++i) set(i, __uint_as_float(bits[i]));
  }

  __device__ WEFT_INLINE void set(int i, float value) {
    high[i] = (__float_as_uint(__fmul_rn(value, kScale)) + 0x1000U) & ~0x1FFFU;
    low[i] = __float_as_uint(__fmaf_rn(value, kScale, -__uint_as_float(high[i])));
  }

  unsigned high[4];
  unsigned low[4];
};

/// Tells whether some floats are all finite, at one instruction for each.
class FiniteCheck {
 public:
  __device__ WEFT_INLINE void add(float value) { zeroIfFinite_ = __fmaf_rn(value, 0, zeroIfFinite_); }
  __device__ bool hasFailed() const { return (__float_as_uint(zeroIfFinite_) << 1) != 0; }

 private:
  float zeroIfFinite_ = 0;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
