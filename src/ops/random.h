// Generators for `x.random(g)`. An element depends only on the seed and on its index, so all devices agree.
#pragma once

#include <optional>
#include <utility>

#include "ordering/sorting.h"

namespace weft {
namespace detail {

/// Without a seed, each generator is another one.
using Seed = std::optional<std::uint64_t>;

/// As many numbers as one element needs.
class Draws {
 public:
  EIGEN_DEVICE_FUNC Draws(const RandomStream& stream, Index element) : own_(stream.bits(element)) {}

  EIGEN_DEVICE_FUNC std::uint64_t bits() { return own_.bits(next_++); }
  /// Strictly between 0 and 1.
  EIGEN_DEVICE_FUNC double unit() { return own_.unit<double, 52>(next_++) + 0x1p-53; }
  EIGEN_DEVICE_FUNC double normal() {
    const double radius = std::sqrt(-2 * std::log(unit()));
    return radius * std::cos(2 * std::numbers::pi * unit());
  }

 private:
  RandomStream own_;
  std::uint64_t next_ = 0;
};

namespace sealed {
template <class Base = CounterBased>
class Seeded : public Base {
 protected:
  explicit Seeded(Seed seed) : Base(seed ? Base(*seed) : Base()) {}
};
}  // namespace sealed

}  // namespace detail

namespace random {

/// From `low` up to, but without, `high`.
template <detail::RealFloat T>
class Uniform : public detail::sealed::Seeded<> {
  using W = detail::AccumulatorOf<T>;

 public:
  explicit Uniform(double low = 0, double high = 1, detail::Seed seed = {})
      : Seeded(seed),
        low_(detail::convert<T>(low)),
        last_(detail::math::nextAfter(detail::convert<T>(high), low_)),
        high_(static_cast<W>(high)) {
    if (!detail::isFinite(low_) || !detail::isFinite(detail::convert<T>(high)) || !(low_ < detail::convert<T>(high)))
      detail::fail<Error>("Uniform: the range from ", low, " to ", high, " is empty or not finite in this type");
  }

  EIGEN_DEVICE_FUNC T operator()(Index index) const {
    const W share = stream_.unit<W>(index);
    const auto low = detail::convert<W>(low_);
    const W value = std::fma(share, high_, std::fma(-share, low, low));
    const auto last = detail::convert<W>(last_);
    return detail::convert<T>(value < low ? low : value > last ? last : value);
  }

 private:
  T low_;
  T last_;
  W high_;
};

template <detail::RealFloat T>
class Normal : public detail::sealed::Seeded<internal::NormalRandomGenerator<detail::AccumulatorOf<T>>> {
  using W = detail::AccumulatorOf<T>;

 public:
  explicit Normal(double mean = 0, double deviation = 1, detail::Seed seed = {})
      : Normal::Seeded(seed), mean_(static_cast<W>(mean)), deviation_(static_cast<W>(deviation)) {
    if (!detail::isFinite(mean_) || !detail::isFinite(deviation_) || deviation < 0)
      detail::fail<Error>("Normal: the mean ", mean, " and the deviation ", deviation,
                          " must be finite, and the deviation not negative");
  }

  EIGEN_DEVICE_FUNC T operator()(Index index) const {
    return detail::convert<T>(std::fma(internal::NormalRandomGenerator<W>::operator()(index), deviation_, mean_));
  }

 private:
  W mean_;
  W deviation_;
};

/// From `low` up to, but without, `high`. All are equally likely.
template <detail::Integer T>
class Integers : public detail::sealed::Seeded<> {
 public:
  template <std::integral Low, std::integral High>
  Integers(Low low, High high, detail::Seed seed = {})
      : Seeded(seed), low_(static_cast<std::uint64_t>(low)), count_(static_cast<std::uint64_t>(high) - low_) {
    if (!std::cmp_less(low, high) || !std::in_range<T>(low) || !std::in_range<T>(high - 1))
      detail::fail<Error>("Integers: the range from ", low, " to ", high, " is empty, or does not fit the type");
    mask_ = count_ == 1 ? 0 : ~std::uint64_t{0} >> std::countl_zero(count_ - 1);
  }

  EIGEN_DEVICE_FUNC T operator()(Index index) const {
    for (detail::Draws draws(stream_, index);;) {
      if (const std::uint64_t offset = draws.bits() & mask_; offset < count_) return static_cast<T>(low_ + offset);
    }
  }

 private:
  std::uint64_t low_;
  std::uint64_t count_;
  std::uint64_t mask_;
};

/// With mean shape * scale, by Marsaglia and Tsang's method.
template <detail::RealFloat T>
class Gamma : public detail::sealed::Seeded<> {
 public:
  explicit Gamma(double shape, double scale = 1, detail::Seed seed = {}) : Seeded(seed), shape_(shape), scale_(scale) {
    if (!(shape > 0 && scale > 0) || !detail::isFinite(shape) || !detail::isFinite(scale))
      detail::fail<Error>("Gamma: the shape ", shape, " and the scale ", scale, " must be positive and finite");
  }

  EIGEN_DEVICE_FUNC T operator()(Index index) const {
    detail::Draws draws(stream_, index);
    const double boost = shape_ < 1 ? std::pow(draws.unit(), 1 / shape_) : 1;
    const double mode = (shape_ < 1 ? shape_ + 1 : shape_) - 1.0 / 3;
    for (;;) {
      const double x = draws.normal();
      const double step = x / std::sqrt(9 * mode);
      const double growth = step * (3 + step * (3 + step));
      if (step > -1 && std::log(draws.unit()) < x * x / 2 + mode * (3 * std::log1p(step) - growth))
        return detail::convert<T>(mode * (1 + growth) * boost * scale_);
    }
  }

 private:
  double shape_;
  double scale_;
};

/// By inversion for a small mean, and otherwise by Hörmann's transformed rejection.
template <class T>
  requires detail::Integer<T> || detail::RealFloat<T>
class Poisson : public detail::sealed::Seeded<> {
 public:
  explicit Poisson(double mean, detail::Seed seed = {}) : Seeded(seed), mean_(mean) {
    constexpr double kLargestMean = 1e12;  // Beyond this, the test of acceptance has too few digits.
    const double farthest = mean + 10 * std::sqrt(mean);
    if (!(mean >= 0 && mean <= kLargestMean) || farthest > detail::convert<double>(std::numeric_limits<T>::max()))
      detail::fail<Error>("Poisson: the mean ", mean, " must be from 0 to 1e12, and its counts must fit the type");
  }

  EIGEN_DEVICE_FUNC T operator()(Index index) const {
    constexpr double kSmallMean = 10;
    detail::Draws draws(stream_, index);
    return detail::convert<T>(mean_ < kSmallMean ? invert(draws.unit()) : reject(draws));
  }

 private:
  EIGEN_DEVICE_FUNC double invert(double share) const {
    double count = 0;
    for (double mass = std::exp(-mean_); share > mass && mass > 0x1p-60; mass *= mean_ / ++count) share -= mass;
    return count;
  }

  EIGEN_DEVICE_FUNC double reject(detail::Draws& draws) const {
    const double b = 0.931 + 2.53 * std::sqrt(mean_);
    const double a = -0.059 + 0.02483 * b;
    for (;;) {
      const double u = draws.unit() - 0.5;
      const double v = draws.unit();
      const double margin = 0.5 - std::abs(u);
      const double count = std::floor((2 * a / margin + b) * u + mean_ + 0.43);
      if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return count;
      const double hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
      if (count >= 0 && std::log(hat) <= count * std::log(mean_) - mean_ - Eigen::numext::lgamma(count + 1))
        return count;
    }
  }

  double mean_;
};

/// The numbers below `count` in a random order.
inline auto permutation(std::integral auto count, detail::Seed seed = {}) {
  using Keys = internal::UniformRandomGenerator<std::uint64_t>;
  const auto shape =
      detail::shapeNode<std::uint64_t, ColMajor>("permutation", detail::Extents<1>{static_cast<Index>(count)});
  return weft::argsort(detail::wrap(detail::nullaryNode<true>(shape, seed ? Keys(*seed) : Keys())));
}

}  // namespace random
}  // namespace weft
