// Counter-based random numbers: element i depends on the seed and on i alone, so every device gives the same ones.
#pragma once

#include <atomic>
#include <random>

#include "../core/kernel_context.h"
#include "../core/scalar.h"

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace weft::detail {

/// The SplitMix64 output function, a bijection in which every input bit reaches every output bit.
EIGEN_DEVICE_FUNC constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31);
}

inline std::uint64_t freshHostSeed() {
  static constexpr auto kEntropy = [] {
    std::random_device entropy;
    return (std::uint64_t{entropy()} << 32) | entropy();
  };
  static std::atomic<std::uint64_t> next = [] {
#if !defined(_WIN32)
    pthread_atfork(nullptr, nullptr, [] { next = kEntropy(); });  // Forked workers would all go on from one count.
#endif
    return kEntropy();
  }();
  return next.fetch_add(1, std::memory_order_relaxed);
}

class RandomStream {
 public:
  EIGEN_DEVICE_FUNC RandomStream() : key_(scramble(freshSeed() + kIncrement)), isSeeded_(false) {}
  EIGEN_DEVICE_FUNC explicit RandomStream(std::uint64_t seed) : key_(scramble(seed + kIncrement)), isSeeded_(true) {}

  /// A stream that is independent of this one, and of its other branches.
  RandomStream branch(std::uint64_t number) const {
    RandomStream other = *this;
    other.key_ = scramble(key_ ^ scramble(number));
    return other;
  }

  /// Without a seed, each launch of a graph draws other numbers.
  void bind(const KernelContext& context) { replays_ = isSeeded_ ? nullptr : context.replays; }

  EIGEN_DEVICE_FUNC std::uint64_t bits(std::uint64_t counter) const {
    std::uint64_t key = key_;
#if defined(__CUDA_ARCH__)
    if (replays_ != nullptr) key = scramble(key + *replays_);
#endif
    return scramble(key + counter * kIncrement);
  }

  /// A multiple of 2^-Digits in [0, 1). A type with that many significant bits holds it exactly.
  template <class R, int Digits = std::numeric_limits<R>::digits>
  EIGEN_DEVICE_FUNC R unit(std::uint64_t counter) const {
    constexpr int kDigits = Digits < 63 ? Digits : 63;
    return static_cast<R>(bits(counter) >> (64 - kDigits)) / static_cast<R>(std::uint64_t{1} << kDigits);
  }

 private:
  static constexpr std::uint64_t kIncrement = 0x9E3779B97F4A7C15ULL;

  EIGEN_DEVICE_FUNC static std::uint64_t freshSeed() {
#if defined(__CUDA_ARCH__)
    std::uint64_t nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    const std::uint64_t block = (std::uint64_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const std::uint64_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    return scramble(scramble(nanoseconds) + clock64()) + block * 1024 + thread;
#else
    return freshHostSeed();
#endif
  }

  std::uint64_t key_;
  const std::uint64_t* replays_ = nullptr;
  std::uint64_t isSeeded_;  ///< as wide as the rest, so that equal streams have equal bytes
};

namespace sealed {

/// The base of the generators whose values depend on the index alone.
class CounterBased {
 public:
  static constexpr unsigned kNeeds = kNeedsReplayCount;
  static constexpr bool kIsPure = true;

  CounterBased() = default;
  EIGEN_DEVICE_FUNC CounterBased(std::uint64_t seed) : stream_(seed) {}
  void bind(const KernelContext& context) { stream_.bind(context); }

 protected:
  RandomStream stream_;
};

}  // namespace sealed

}  // namespace weft::detail

namespace weft::internal {

/// Floating types in [0, 1), both parts of a complex number likewise, integers over their whole range.
template <class T>
class UniformRandomGenerator : public detail::sealed::CounterBased {
 public:
  UniformRandomGenerator() = default;
  EIGEN_DEVICE_FUNC UniformRandomGenerator(std::uint64_t seed) : CounterBased(seed) {}

  EIGEN_DEVICE_FUNC T operator()(Index index) const {
    const auto counter = static_cast<std::uint64_t>(index);
    if constexpr (std::is_same_v<T, bool>) {
      return (stream_.bits(counter) >> 63) != 0;
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(stream_.bits(counter));
    } else if constexpr (detail::Complex<T>) {
      return T(stream_.unit<detail::RealOf<T>>(2 * counter), stream_.unit<detail::RealOf<T>>(2 * counter + 1));
    } else if constexpr (detail::HalfFloat<T>) {
      return T(stream_.unit<float, std::is_same_v<T, half> ? 11 : 8>(counter));
    } else {
      return T(stream_.unit<std::conditional_t<std::is_floating_point_v<T>, T, double>>(counter));
    }
  }
};

/// Mean 0 and variance 1; each part of a complex number is such a value.
template <class T>
class NormalRandomGenerator : public detail::sealed::CounterBased {
 public:
  NormalRandomGenerator() = default;
  EIGEN_DEVICE_FUNC NormalRandomGenerator(std::uint64_t seed) : CounterBased(seed) {}

  EIGEN_DEVICE_FUNC T operator()(Index index) const {
    using R = std::conditional_t<sizeof(detail::RealOf<T>) <= 4, float, double>;
    const auto counter = 2 * static_cast<std::uint64_t>(index);
    // Box-Muller. The logarithm's argument is in (0, 1], and fine near 0, which the tails come from.
    const R radius = std::sqrt(-2 * std::log(stream_.unit<R, 63>(counter) + R(0x1p-64)));
    const R angle = R(2 * EIGEN_PI) * stream_.unit<R>(counter + 1);
    if constexpr (detail::Complex<T>) {
      return T(radius * std::cos(angle), radius * std::sin(angle));
    } else {
      return detail::convert<T>(radius * std::cos(angle));
    }
  }
};

}  // namespace weft::internal
