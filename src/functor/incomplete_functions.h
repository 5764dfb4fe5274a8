// The regularised incomplete gamma and beta functions, for parameters of any size.
#pragma once

#include "../core/eigen_adapter.h"
#include "../core/scalar.h"

namespace weft::detail::math {

inline constexpr double kTwoPi = 6.283185307179586;

/// ratio - 1 - log(ratio), where `excess` is ratio - 1 without its cancellation.
EIGEN_DEVICE_FUNC inline double excessOverLog(double ratio, double excess) {
  if (std::abs(excess) > 0.1) return excess - std::log(ratio);
  double sum = 0;
  for (int power = 18; power >= 2; --power) sum = 1.0 / power - excess * sum;
  return sum * excess * excess;
}

/// The logarithm of the gamma function over Stirling's formula.
EIGEN_DEVICE_FUNC inline double stirlingError(double z) {
  if (z < 20) return numext::lgamma(z) - (z - 0.5) * std::log(z) + z - std::log(kTwoPi) / 2;
  const double w = 1 / (z * z);
  return (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w / 1680))) / z;
}

/// Temme's uniform expansion of the gamma distribution in powers of 1 / a.
class LargeGamma {
 public:
  /// Below this, Eigen's series converge.
  EIGEN_DEVICE_FUNC static bool covers(double a, double x) { return a >= 1e4 && isFinite(a) && x > 0 && isFinite(x); }

  EIGEN_DEVICE_FUNC LargeGamma(double a, double x)
      : a_(a),
        ratio_(x / a),
        excess_((x - a) / a),
        decay_(excessOverLog(ratio_, excess_)),
        eta_(std::copysign(std::sqrt(2 * decay_), excess_)) {}

  /// The mass above x if `side` is 1, and below it if -1.
  EIGEN_DEVICE_FUNC double tail(double side) const {
    const double e = eta_;
    const double r = 1 / excess_;
    const bool isNear = std::abs(e) < kNear;
    const double first = isNear ? -1.0 / 3 + e * (1.0 / 12 + e * (-2.0 / 135 + e * (1.0 / 864 + e / 2835))) : r - 1 / e;
    const double second =
        isNear ? -1.0 / 540 + e * (-1.0 / 288 + e / 378) : 1 / (e * e * e) - r * (r * (r + 1) + 1.0 / 12);
    return std::erfc(side * e * std::sqrt(a_ / 2)) / 2 + side * bell() * (first + second / a_);
  }

  EIGEN_DEVICE_FUNC double density() const { return bell() / ratio_ * std::exp(-stirlingError(a_)); }

  /// How x moves with a while its quantile stays the same.
  EIGEN_DEVICE_FUNC double quantileSlope() const {
    const double m = excess_;
    if (std::abs(m) < kNear * kNear) return 1 + m * (0.5 - m / 6) + 1 / (6 * a_);
    return ratio_ / m * (m - decay_ + (2 * decay_ * ratio_ / m / m - 1) / (2 * a_));
  }

 private:
  static constexpr double kNear = 0.01;  ///< closer to the mean, the closed forms cancel

  EIGEN_DEVICE_FUNC double bell() const { return std::exp(-a_ * decay_) / std::sqrt(kTwoPi * a_); }

  double a_;
  double ratio_;
  double excess_;
  double decay_;
  double eta_;
};

EIGEN_DEVICE_FUNC inline double igamma(double a, double x) {
  if (a > 0 && isFinite(a) && x > std::numeric_limits<double>::max()) return 1;
  return LargeGamma::covers(a, x) ? LargeGamma(a, x).tail(-1) : numext::igamma(a, x);
}

EIGEN_DEVICE_FUNC inline double igammac(double a, double x) {
  return LargeGamma::covers(a, x) ? LargeGamma(a, x).tail(1) : numext::igammac(a, x);
}

EIGEN_DEVICE_FUNC inline double gamma_sample_der_alpha(double a, double x) {
  return LargeGamma::covers(a, x) ? LargeGamma(a, x).quantileSlope() : numext::gamma_sample_der_alpha(a, x);
}

EIGEN_DEVICE_FUNC inline double igamma_der_a(double a, double x) {
  if (!LargeGamma::covers(a, x)) return numext::igamma_der_a(a, x);
  const LargeGamma gamma(a, x);
  return -gamma.quantileSlope() * gamma.density();
}

/// The mass of the beta distribution below x, which is at most about its mean, by the continued fraction. y is 1 - x.
EIGEN_DEVICE_FUNC inline double lowerBetaTail(double a, double b, double x, double y) {
  constexpr double kTiny = 1e-300;
  const double n = a + b;
  const double distance = x * b - y * a;
  const double scale = std::sqrt(b / n / a / kTwoPi) * std::exp(stirlingError(n) - stirlingError(a) - stirlingError(b) -
                                                                a * excessOverLog(x * n / a, distance / a) -
                                                                b * excessOverLog(y * n / b, -distance / b));
  if (scale == 0) return 0;
  // Lentz's method. The steps grow with about the cube root of the parameters.
  double numerator = 1;
  double denominator = 0;
  double fraction = 1;
  const auto step = [&](double term) {
    const auto nonZero = [](double value) { return std::abs(value) < kTiny ? kTiny : value; };
    denominator = 1 / nonZero(1 + term * denominator);
    numerator = nonZero(1 + term / numerator);
    fraction *= numerator * denominator;
    return std::abs(numerator * denominator - 1);
  };
  for (double m = 0, change = 1; change > 1e-15; ++m) {
    change = step(-(a + m) / (a + 2 * m) * ((n + m) / (a + 2 * m + 1)) * x);
    change += step((m + 1) / (a + 2 * m + 1) * ((b - m - 1) / (a + 2 * m + 2)) * x);
  }
  return scale / fraction;
}

EIGEN_DEVICE_FUNC inline double betainc(double a, double b, double x) {
  constexpr double kLeastLarge = 100;
  constexpr double kLeastNormal = 1e11;
  if (!(a > 0 && b > 0 && x > 0 && x < 1 && a + b >= kLeastLarge && isFinite(a + b))) return numext::betainc(a, b, x);
  if (a > kLeastNormal && b > kLeastNormal) {
    // A normal distribution, corrected for its skewness, is as close as the fraction would come after a long time.
    const double n = a + b;
    const double spread = std::sqrt(a / n * b);
    const double z = (x * b - (1 - x) * a) / spread;
    const double skewed = std::abs(z) < 40 ? z - (b - a) / n / spread * (z * z - 1) / 3 : z;
    return std::erfc(-skewed / std::sqrt(2.0)) / 2;
  }
  return x < (a + 1) / (a + b + 2) ? lowerBetaTail(a, b, x, 1 - x) : 1 - lowerBetaTail(b, a, 1 - x, x);
}

}  // namespace weft::detail::math
