// Forward transforms of one contiguous row, for lines that are too few or too long to share packets.
#pragma once

#include "stockham.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Takes the row as a matrix, whose columns and then rows are many short lines. The length has small factors.
template <class R>
class FourStep {
  using Z = std::complex<R>;

 public:
  explicit FourStep(Index length)
      : across_(factorNearRoot(length)), down_(length / across_.length()), twiddles_(length) {
    const Index width = across_.length();
    HostArray<decltype(rootOfUnity<R>(0, 1))> roots(width + down_.length());
    for (Index i = 0; i < roots.size(); ++i) roots[i] = rootOfUnity<R>(i < width ? i : (i - width) * width, length);
    for (Index k = 0; k < down_.length(); ++k) {
      // j * k, as its remainder and its quotient by the width.
      const Index wholes = k / width;
      const Index rest = k % width;
      for (Index j = 0, fine = 0, coarse = 0; j < width; ++j, fine += rest, coarse += wholes) {
        if (fine >= width) fine -= width, ++coarse;
        twiddles_[j + width * k] = Z(math::multiply(roots[fine], roots[width + coarse]));
      }
    }
  }

  Index length() const { return twiddles_.size(); }

  /// `spare` is as long as the row.
  void run(Z* row, Z* spare) const {
    const Index width = across_.length();
    const Index height = down_.length();
    R* const parts = reinterpret_cast<R*>(row);
    R* const between = reinterpret_cast<R*>(spare);
    down_.run(TransformKind::Forward, {parts, width, height, 2}, {between, width, height, 2}, 0, width);
    for (Index i = 0; i < length(); ++i) spare[i] = math::multiply(spare[i], twiddles_[i]);
    across_.run(TransformKind::Forward, {between, 1, width, 2}, {parts, height, width, 2}, 0, height);
  }

 private:
  static Index factorNearRoot(Index length) {
    auto factor = static_cast<Index>(std::sqrt(static_cast<double>(length)));
    while (length % factor != 0) --factor;
    return factor;
  }

  Stockham<R> across_;
  Stockham<R> down_;
  HostArray<Z> twiddles_;
};

/// Any length. One with a large prime factor becomes a convolution with a chirp (Bluestein's method).
template <class R>
class RowTransform {
  using Z = std::complex<R>;

 public:
  explicit RowTransform(Index length)
      : length_(length), smooth_(hasSmallFactors(length) ? length : smoothFrom(2 * length - 1)) {
    if (room() == length) return;
    chirp_ = HostArray<Z>(length);
    filter_ = HostArray<Z>(room(), Z(0));
    // i^2 is kept modulo 2 * length, where it is exact.
    for (Index i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), ++i) {
      chirp_[i] = Z(rootOfUnity<R>(square, 2 * length));
      filter_[i] = filter_[(room() - i) % room()] = std::conj(chirp_[i]) / static_cast<R>(room());
    }
    smooth_.run(filter_.data(), HostArray<Z>(room()).data());
  }

  Index length() const { return length_; }
  /// The elements that both arguments of `run` must have.
  Index room() const { return smooth_.length(); }

  void run(Z* row, Z* spare) const {
    if (room() == length_) return smooth_.run(row, spare);
    for (Index i = 0; i < length_; ++i) row[i] = math::multiply(row[i], chirp_[i]);
    std::fill(row + length_, row + room(), Z(0));
    smooth_.run(row, spare);
    for (Index i = 0; i < room(); ++i) row[i] = std::conj(math::multiply(row[i], filter_[i]));
    smooth_.run(row, spare);
    for (Index i = 0; i < length_; ++i) row[i] = math::multiply(std::conj(row[i]), chirp_[i]);
  }

 private:
  /// A power of two, or 5/8 or 3/4 of one.
  static Index smoothFrom(Index least) {
    const auto eighth = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(least))) / 8;
    return eighth * (5 * eighth >= least ? 5 : 6 * eighth >= least ? 6 : 8);
  }

  Index length_;
  FourStep<R> smooth_;
  HostArray<Z> chirp_;
  HostArray<Z> filter_;
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
