// A variance in one pass, for values that are not stored.
#pragma once

#include "reducers.h"

namespace weft::detail {

/// It sums deviations from a pivot, which is the first value until a merge moves it to the mean. They are halved, as a
/// difference may overflow, and scaled, so that their squares stay in range.
template <std::floating_point T, bool TakesRoot>
struct RunningVariance {
  using R = std::conditional_t<std::is_same_v<T, float>, double, T>;  // A first value far from the mean costs digits.
  using Input = T;
  using Output = T;
  struct Accumulator {
    R count;
    R pivot;
    R scale;
    R sum;
    R squares;
  };
  static constexpr const char* kName = TakesRoot ? "stddev" : "variance";
  static constexpr bool kMergeable = true;
  static constexpr bool kNeedsInput = false;
  template <class W>
  using For = RunningVariance<RealOf<W>, TakesRoot>;

  template <class W>
  EIGEN_DEVICE_FUNC For<W> as() const {
    return {ddof};
  }

  EIGEN_DEVICE_FUNC Accumulator start() const { return {0, 0, 1 / std::numeric_limits<R>::min(), 0, 0}; }

  EIGEN_DEVICE_FUNC void add(Accumulator& total, T value) const {
    const R halved = R{value} / 2;
    if (total.count == 0) total.pivot = halved;
    const R term = scaled(total, halved - total.pivot);
    total.count += 1;
    total.sum += term;
    total.squares += term * term;
  }

  EIGEN_DEVICE_FUNC void merge(Accumulator& total, Accumulator other) const {
    if (total.count == 0) return void(total = other);
    if (other.count == 0) return;
    if (other.scale < total.scale) rescale(total, other.scale);
    const R apart = scaled(total, other.pivot - total.pivot);
    rescale(other, total.scale);

    const R count = total.count + other.count;
    const R gap = apart + (other.sum / other.count - total.sum / total.count);
    const R shift = gap * other.count / count;
    const R mean = total.sum / total.count + shift;
    const R pivot = total.pivot + mean / total.scale;
    const R rest = mean - (pivot - total.pivot) * total.scale;
    const R squares = centralOf(total) + centralOf(other) + gap * shift * total.count;
    total = {count, pivot, total.scale, rest * count, squares + rest * rest * count};
  }

  EIGEN_DEVICE_FUNC T finish(const Accumulator& total, Index count) const {
    const R variance = centralOf(total) / static_cast<R>(count > ddof ? count - ddof : 0);
    return static_cast<T>(TakesRoot ? std::sqrt(variance) / total.scale * 2 : variance / total.scale / total.scale * 4);
  }

  Index ddof;

 private:
  /// A deviation in the total's scale, which makes room for it first.
  EIGEN_DEVICE_FUNC static R scaled(Accumulator& total, R deviation) {
    constexpr R kLargestTerm = 0x1p20;
    if (std::abs(deviation) * total.scale > kLargestTerm) rescale(total, 1 / std::abs(deviation));
    return deviation * total.scale;
  }

  EIGEN_DEVICE_FUNC static void rescale(Accumulator& total, R scale) {
    const R ratio = scale / total.scale;
    total = {total.count, total.pivot, scale, total.sum * ratio, total.squares * ratio * ratio};
  }

  /// The sum of the squares of the distances from the mean.
  EIGEN_DEVICE_FUNC static R centralOf(const Accumulator& total) {
    const R central = total.squares - total.sum / total.count * total.sum;
    return central < 0 ? 0 : central;
  }
};

}  // namespace weft::detail
