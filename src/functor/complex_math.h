// Arithmetic that is the same on every device. Integers wrap, and complex functions keep the whole range of their
// parts.
#pragma once

#include "../core/scalar.h"

namespace weft::detail::math {

/// The type in which an integer's arithmetic wraps, where a signed one's overflow would be undefined.
template <std::integral T>
using Wrapping = std::make_unsigned_t<std::common_type_t<T, int>>;

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T add(const T& a, const T& b) {
  if constexpr (Complex<T>) {
    return T(a.real() + b.real(), a.imag() + b.imag());
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  } else {
    return static_cast<T>(a + b);
  }
}

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T subtract(const T& a, const T& b) {
  if constexpr (Complex<T>) {
    return T(a.real() - b.real(), a.imag() - b.imag());
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
  } else {
    return static_cast<T>(a - b);
  }
}

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T multiply(const T& a, const T& b) {
  if constexpr (Complex<T>) {
    return T(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
  } else if constexpr (std::is_same_v<T, bool>) {
    return a && b;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  } else {
    return static_cast<T>(a * b);
  }
}

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T multiplyAdd(const T& a, const T& b, const T& sum) {
  return add(sum, multiply(a, b));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z scaled(const Z& z, RealOf<Z> factor) {
  return Z(z.real() * factor, z.imag() * factor);
}

/// Whether the sum of the parts could overflow.
template <Complex Z>
EIGEN_DEVICE_FUNC bool isHuge(const Z& z) {
  constexpr auto kQuarter = std::numeric_limits<RealOf<Z>>::max() / 4;
  return numext::abs(z.real()) > kQuarter || numext::abs(z.imag()) > kQuarter;
}

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T divide(const T& dividend, const T& divisor) {
  if constexpr (Complex<T>) {
    if (divisor.imag() == 0) return T(dividend.real() / divisor.real(), dividend.imag() / divisor.real());
    const RealOf<T> shrink = isHuge(dividend) || isHuge(divisor) ? 0.25 : 1;
    const T a = scaled(dividend, shrink);
    const T b = scaled(divisor, shrink);
    // Dividing through by the larger part keeps |b|^2 from overflowing.
    const bool realIsLarger = numext::abs(b.real()) >= numext::abs(b.imag());
    const auto ratio = realIsLarger ? b.imag() / b.real() : b.real() / b.imag();
    const auto scale = realIsLarger ? b.real() + b.imag() * ratio : b.real() * ratio + b.imag();
    return realIsLarger ? T((a.real() + a.imag() * ratio) / scale, (a.imag() - a.real() * ratio) / scale)
                        : T((a.real() * ratio + a.imag()) / scale, (a.imag() * ratio - a.real()) / scale);
  } else {
    return static_cast<T>(dividend / divisor);
  }
}

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE bool equal(const T& a, const T& b) {
  if constexpr (Complex<T>) {
    return a.real() == b.real() && a.imag() == b.imag();
  } else {
    return a == b;
  }
}

template <Complex Z>
EIGEN_DEVICE_FUNC RealOf<Z> abs(const Z& z) {
  return std::hypot(z.real(), z.imag());
}

template <Complex Z>
EIGEN_DEVICE_FUNC RealOf<Z> arg(const Z& z) {
  return std::atan2(z.imag(), z.real());
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z negate(const Z& z) {
  return Z(-z.real(), -z.imag());
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z conjugate(const Z& z) {
  return Z(z.real(), -z.imag());
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z square(const Z& z) {
  return multiply(z, z);
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z cube(const Z& z) {
  return multiply(z, square(z));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z inverse(const Z& z) {
  return divide(Z(1), z);
}

/// The power of two whose square brings |z| into the range of normal numbers.
template <Complex Z>
EIGEN_DEVICE_FUNC RealOf<Z> rootOfSafeScale(const Z& z) {
  constexpr auto kLeastNormal = std::numeric_limits<RealOf<Z>>::min();
  if (numext::abs(z.real()) < kLeastNormal && numext::abs(z.imag()) < kLeastNormal) return 0x1p32;
  return isHuge(z) ? 0.5 : 1;
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z sign(const Z& given) {
  const auto root = rootOfSafeScale(given);
  const Z z = scaled(given, root * root);
  const auto length = math::abs(z);
  return length == 0 ? Z(0) : Z(z.real() / length, z.imag() / length);
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z sqrt(const Z& z) {
  using R = RealOf<Z>;
  if ((numext::isinf)(z.imag())) return Z(std::numeric_limits<R>::infinity(), z.imag());
  const R root = rootOfSafeScale(z);
  const Z safe = scaled(z, root * root);
  const R larger = std::sqrt(numext::abs(safe.real()) / 2 + math::abs(safe) / 2) / root;
  if (larger == 0) return Z(0, z.imag());
  const R smaller = z.imag() / (2 * larger);
  return z.real() >= 0 ? Z(larger, smaller) : Z(numext::abs(smaller), std::copysign(larger, z.imag()));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z rsqrt(const Z& z) {
  return inverse(math::sqrt(z));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z exp(const Z& z) {
  const auto length = std::exp(z.real());
  if (z.imag() == 0) return Z(length, z.imag());
  const Z direction(std::cos(z.imag()), std::sin(z.imag()));
  if (isFinite(length)) return scaled(direction, length);
  const auto root = std::exp(z.real() / 2);
  return scaled(scaled(direction, root), root);
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z expm1(const Z& z) {
  if (z.real() > 1) return subtract(math::exp(z), Z(1));
  const auto halfSine = std::sin(z.imag() / 2);
  return Z(std::expm1(z.real()) * std::cos(z.imag()) - 2 * halfSine * halfSine, math::exp(z).imag());
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z log(const Z& z) {
  const auto root = rootOfSafeScale(z);
  const auto logarithm = std::log(math::abs(scaled(z, root * root)));
  return Z(root == 1 ? logarithm : logarithm - 2 * std::log(root), math::arg(z));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z log1p(const Z& z) {
  const Z shifted(1 + z.real(), z.imag());
  if (2 * math::abs(z) > 1) return math::log(shifted);
  return Z(std::log1p(z.real() * (2 + z.real()) + z.imag() * z.imag()) / 2, math::arg(shifted));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z log2(const Z& z) {
  return divide(math::log(z), Z(static_cast<RealOf<Z>>(EIGEN_LN2)));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z timesI(const Z& z) {
  return Z(-z.imag(), z.real());
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z overI(const Z& z) {
  return Z(z.imag(), -z.real());
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z sinh(const Z& z) {
  return Z(std::sinh(z.real()) * std::cos(z.imag()), std::cosh(z.real()) * std::sin(z.imag()));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z cosh(const Z& z) {
  return Z(std::cosh(z.real()) * std::cos(z.imag()), std::sinh(z.real()) * std::sin(z.imag()));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z tanh(const Z& z) {
  // tanh(x + iy) = (tanh x + i tan y) / (1 + i tanh x tan y), which cannot overflow.
  const auto hyperbolic = std::tanh(z.real());
  const auto circular = std::tan(z.imag());
  return divide(Z(hyperbolic, circular), Z(1, hyperbolic * circular));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z sigmoid(const Z& z) {
  if (z.real() >= 0) return inverse(add(Z(1), math::exp(negate(z))));
  const Z power = math::exp(z);
  return divide(power, add(Z(1), power));
}

template <class T>
EIGEN_DEVICE_FUNC T powerBySquaring(T base, std::uint64_t exponent) {
  T result = convert<T>(1);
  for (; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result = multiply(result, base);
    if (exponent > 1) base = multiply(base, base);
  }
  return result;
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z pow(const Z& base, const Z& exponent) {
  if (equal(exponent, Z(0))) return Z(1);
  if (equal(base, Z(0)) && exponent.real() > 0) return Z(0);
  // Products are exact where the result is, and gather less error than a logarithm's does.
  if (exponent.imag() == 0 && holdsExactly<std::int32_t>(exponent.real())) {
    const Z power = powerBySquaring(base, static_cast<std::uint64_t>(numext::abs(exponent.real())));
    if (isFinite(power) && !equal(power, Z(0))) return exponent.real() > 0 ? power : inverse(power);
  }
  return math::exp(multiply(exponent, math::log(base)));
}

}  // namespace weft::detail::math
