#pragma once

#include <cstdint>

#include "../config.h"

namespace weft::detail {

/// Division by a run-time constant as a multiply and a shift. Divisor and dividend are below 2^31.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::uint32_t value) : value_(value), multiplier_(0), shift_(0) {
    while ((std::uint64_t{1} << shift_) < value) ++shift_;
    // The reciprocal, rounded up, needs 33 bits. Its top bit is the `+ n` in divide().
    multiplier_ = static_cast<std::uint32_t>((std::uint64_t{1} << (32 + shift_)) / value + 1);
  }

  EIGEN_DEVICE_FUNC std::uint32_t value() const { return value_; }

  EIGEN_DEVICE_FUNC std::uint32_t divide(std::uint32_t n) const {
#if defined(__CUDA_ARCH__)
    return (__umulhi(n, multiplier_) + n) >> shift_;
#else
    return (static_cast<std::uint32_t>((std::uint64_t{n} * multiplier_) >> 32) + n) >> shift_;
#endif
  }

 private:
  std::uint32_t value_;
  std::uint32_t multiplier_;
  std::uint32_t shift_;
};

/// The same for any dividend below `limit`, which is quick where that fits 31 bits.
class IndexDivisor {
 public:
  IndexDivisor() = default;
  IndexDivisor(Index value, Index limit)
      : value_(value),
        is32Bit_(value <= kMostNarrow && limit <= kMostNarrow),
        narrow_(is32Bit_ && value > 0 ? static_cast<std::uint32_t>(value) : 1) {}

  /// Divides `n` in place, and returns the remainder.
  EIGEN_DEVICE_FUNC Index takeDigit(Index& n) const {
    const Index whole = n;
    if (is32Bit_) {
      const std::uint32_t quotient = narrow_.divide(static_cast<std::uint32_t>(whole));
      n = quotient;
      return static_cast<std::uint32_t>(whole) - quotient * narrow_.value();
    }
    n /= value_;
    return whole - n * value_;
  }

 private:
  static constexpr Index kMostNarrow = INT32_MAX;

  Index value_;
  bool is32Bit_;
  Divisor narrow_;
};

}  // namespace weft::detail
