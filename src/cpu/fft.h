// Transforms of contiguous rows on Eigen's FFT, which takes quadratic time in a length's large prime factors. Such
// lengths are turned into a convolution of a power-of-two length first (Bluestein's method).
#pragma once

#include <bit>
#include <complex>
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

  void run(Z* row) {
    if (padded_ == length_) {
      std::copy_n(row, length_, signal_.data());
      return isInverse_ ? fft_.inv(row, signal_.data(), length_) : fft_.fwd(row, signal_.data(), length_);
    }
    for (Index i = 0; i < padded_; ++i) signal_[i] = i < length_ ? row[i] * chirp_[i] : Z(0);
    fft_.fwd(spectrum_.data(), signal_.data(), padded_);
    for (Index i = 0; i < padded_; ++i) spectrum_[i] *= filter_[i];
    fft_.inv(signal_.data(), spectrum_.data(), padded_);
    for (Index i = 0; i < length_; ++i) row[i] = signal_[i] * chirp_[i];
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

template <class R>
void fft(Host& host, std::complex<R>* data, Index length, Index rows, bool isInverse) {
  constexpr Index kLongest = Index{1} << 29;  // Eigen's FFT counts in int.
  if (length > kLongest) fail("fft: an axis of extent ", length, " is longer than the CPU's limit, ", kLongest);
  const auto transformRows = [=](const Host& threads, std::complex<R>* values) {
    threads.parallelFor(rows, 50 * static_cast<double>(length), [&](Index first, Index last) {
      RowTransform<R> transform(length, isInverse);
      for (Index row = first; row < last; ++row) transform.run(values + row * length);
    });
  };
  appendCall(host, transformRows, data);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
