// Transforms of contiguous rows on Eigen's FFT, which takes quadratic time in a length's large prime factors. Such
// lengths are turned into a convolution of a power-of-two length first (Bluestein's method).
#pragma once

#include <atomic>
#include <bit>
#include <complex>
#include <memory>
#include <unsupported/Eigen/FFT>

#include "common/host.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class R>
class RowTransform {
  using Z = std::complex<R>;

 public:
  /// Neither direction is scaled.
  RowTransform(Index length, bool isInverse)
      : length_(length),
        padded_(isSmooth(length) ? length
                                 : static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(2 * length - 1)))),
        isInverse_(isInverse),
        signal_(padded_),
        spectrum_(padded_) {
    fft_.SetFlag(Eigen::FFT<R>::Unscaled);
    if (padded_ == length) return;
    chirp_ = HostArray<Z>(length);
    filter_ = HostArray<Z>(padded_);
    std::fill_n(signal_.data(), padded_, Z(0));
    // i^2 is kept modulo 2 * length, where it is exact.
    for (Index i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), ++i) {
      const double angle = static_cast<double>(EIGEN_PI) * static_cast<double>(square) / static_cast<double>(length);
      chirp_[i] = Z(std::polar(1.0, isInverse ? angle : -angle));
      signal_[i] = signal_[(padded_ - i) % padded_] = std::conj(chirp_[i]) / static_cast<R>(padded_);
    }
    fft_.fwd(filter_.data(), signal_.data(), padded_);
  }

  /// The elements are `stride` apart.
  void run(Z* row, Index stride = 1) {
    Z* const result = stride == 1 && padded_ == length_ ? row : spectrum_.data();
    if (padded_ == length_) {
      for (Index i = 0; i < length_; ++i) signal_[i] = row[i * stride];
      isInverse_ ? fft_.inv(result, signal_.data(), length_) : fft_.fwd(result, signal_.data(), length_);
      for (Index i = 0; i < length_ && stride != 1; ++i) row[i * stride] = result[i];
      return;
    }
    for (Index i = 0; i < padded_; ++i) signal_[i] = i < length_ ? row[i * stride] * chirp_[i] : Z(0);
    fft_.fwd(spectrum_.data(), signal_.data(), padded_);
    for (Index i = 0; i < padded_; ++i) spectrum_[i] *= filter_[i];
    fft_.inv(signal_.data(), spectrum_.data(), padded_);
    for (Index i = 0; i < length_; ++i) row[i * stride] = signal_[i] * chirp_[i];
  }

  /// Calls `use` with a transform. Short ones are kept for the next call, as they take longer to prepare than to run.
  static void with(Index length, bool isInverse, FunctionRef<RowTransform&> use) {
    constexpr Index kLongestKept = 4096;
    constexpr Index kPlaces = 31;
    static std::atomic<RowTransform*> kept[kPlaces][2];
    std::atomic<RowTransform*>& place = kept[length % kPlaces][int{isInverse}];
    std::unique_ptr<RowTransform> transform(place.exchange(nullptr));
    if (!transform || transform->length_ != length) transform = std::make_unique<RowTransform>(length, isInverse);
    use(*transform);
    if (length <= kLongestKept) transform.reset(place.exchange(transform.release()));
  }

 private:
  static bool isSmooth(Index length) {
    for (const Index prime : {2, 3, 5, 7, 11, 13}) {
      while (length % prime == 0) length /= prime;
    }
    return length == 1;
  }

  Index length_;
  Index padded_;
  bool isInverse_;
  Eigen::FFT<R> fft_;
  HostArray<Z> signal_;
  HostArray<Z> spectrum_;
  HostArray<Z> chirp_;
  HostArray<Z> filter_;
};

/// Transforms a grid along its middle axis, on this thread. The inverse is scaled.
template <class R>
WEFT_OUTLINE void transformLines(std::complex<R>* data, const Grid& grid, bool isInverse) {
  if (grid.length == 1) return;
  RowTransform<R>::with(grid.length, isInverse, [&](RowTransform<R>& transform) {
    for (Index k = 0; k < grid.outer; ++k) {
      for (Index i = 0; i < grid.inner; ++i) transform.run(data + grid.at(i, 0, k), grid.inner);
    }
  });
  for (Index i = 0; isInverse && i < grid.size(); ++i) data[i] /= static_cast<R>(grid.length);
}

template <class R>
void fft(Host& host, std::complex<R>* data, Index length, Index rows, bool isInverse) {
  constexpr Index kLongest = Index{1} << 29;  // Eigen's FFT counts in int.
  if (length > kLongest) fail("fft: an axis of extent ", length, " is longer than the CPU's limit, ", kLongest);
  const auto transformRows = [=](const Host& threads, std::complex<R>* values) {
    threads.parallelFor(rows, 50 * static_cast<double>(length), [&](Index first, Index last) {
      RowTransform<R>::with(length, isInverse, [&](RowTransform<R>& transform) {
        for (Index row = first; row < last; ++row) transform.run(values + row * length);
      });
    });
  };
  appendCall(host, transformRows, data);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
