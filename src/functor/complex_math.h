// Arithmetic that is right for std::complex in device code too. nvcc accepts the standard library's complex operators
// and functions there, then drops the work without a diagnostic, so shared code calls these instead.
#pragma once

#include "../core/scalar.h"

namespace weft::detail::math {

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T add(const T& a, const T& b) {
  if constexpr (Complex<T>) {
    return T(a.real() + b.real(), a.imag() + b.imag());
  } else {
    return static_cast<T>(a + b);
  }
}

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T subtract(const T& a, const T& b) {
  if constexpr (Complex<T>) {
    return T(a.real() - b.real(), a.imag() - b.imag());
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
  } else if constexpr (std::is_same_v<T, std::uint16_t>) {
    return static_cast<T>(unsigned{a} * b);  // As int, the product could overflow.
  } else {
    return static_cast<T>(a * b);
  }
}

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T multiplyAdd(const T& a, const T& b, const T& sum) {
  return add(sum, multiply(a, b));
}

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T divide(const T& a, const T& b) {
  if constexpr (Complex<T>) {
    if (b.imag() == 0) return T(a.real() / b.real(), a.imag() / b.real());
    // Dividing through by the larger part keeps |b|^2 from overflowing.
    const bool realIsLarger = numext::abs(b.real()) >= numext::abs(b.imag());
    const auto ratio = realIsLarger ? b.imag() / b.real() : b.real() / b.imag();
    const auto scale = realIsLarger ? b.real() + b.imag() * ratio : b.real() * ratio + b.imag();
    return realIsLarger ? T((a.real() + a.imag() * ratio) / scale, (a.imag() - a.real() * ratio) / scale)
                        : T((a.real() * ratio + a.imag()) / scale, (a.imag() * ratio - a.real()) / scale);
  } else {
    return static_cast<T>(a / b);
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

template <Complex Z>
EIGEN_DEVICE_FUNC Z sign(const Z& z) {
  const auto length = math::abs(z);
  return length == 0 ? Z(0) : Z(z.real() / length, z.imag() / length);
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z sqrt(const Z& z) {
  using R = RealOf<Z>;
  if ((numext::isinf)(z.imag())) return Z(std::numeric_limits<R>::infinity(), z.imag());
  const R larger = std::sqrt(numext::abs(z.real()) / 2 + math::abs(z) / 2);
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
  return z.imag() == 0 ? Z(length, z.imag()) : Z(length * std::cos(z.imag()), length * std::sin(z.imag()));
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z expm1(const Z& z) {
  const auto halfSine = std::sin(z.imag() / 2);
  return Z(std::expm1(z.real()) * std::cos(z.imag()) - 2 * halfSine * halfSine, math::exp(z).imag());
}

template <Complex Z>
EIGEN_DEVICE_FUNC Z log(const Z& z) {
  return Z(std::log(math::abs(z)), math::arg(z));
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

template <Complex Z>
EIGEN_DEVICE_FUNC Z pow(const Z& base, const Z& exponent) {
  if (equal(exponent, Z(0))) return Z(1);
  if (equal(base, Z(0)) && exponent.real() > 0) return Z(0);
  return math::exp(multiply(exponent, math::log(base)));
}

}  // namespace weft::detail::math
