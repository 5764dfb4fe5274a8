// Circular and hyperbolic functions and their inverses. Complex ones have C's branch cuts, by Kahan's formulas.
#pragma once

#include <numbers>

#include "../core/dimensions.h"
#include "maths.h"

namespace weft::detail {
namespace math {

template <class R>
EIGEN_DEVICE_FUNC std::complex<R> timesI(const std::complex<R>& z) {
  return {-z.imag(), z.real()};
}
template <class R>
EIGEN_DEVICE_FUNC std::complex<R> overI(const std::complex<R>& z) {
  return {z.imag(), -z.real()};
}

/// A zero keeps its product with an infinity from being NaN.
template <class R>
EIGEN_DEVICE_FUNC R timesGrowing(R factor, R growing) {
  return factor == 0 ? factor * std::copysign(R(1), growing) : factor * growing;
}

template <class R>
EIGEN_DEVICE_FUNC std::complex<R> sinh(const std::complex<R>& z) {
  return {std::sinh(z.real()) * std::cos(z.imag()), timesGrowing(std::sin(z.imag()), std::cosh(z.real()))};
}
template <class R>
EIGEN_DEVICE_FUNC std::complex<R> cosh(const std::complex<R>& z) {
  return {std::cosh(z.real()) * std::cos(z.imag()), timesGrowing(std::sin(z.imag()), std::sinh(z.real()))};
}

/// The roots of 1 - z and 1 + z.
template <class R>
EIGEN_DEVICE_FUNC Pair<std::complex<R>, std::complex<R>> rootsBesideOne(const std::complex<R>& z) {
  return {math::sqrt(std::complex<R>(1 - z.real(), -z.imag())), math::sqrt(std::complex<R>(1 + z.real(), z.imag()))};
}
template <class R>
EIGEN_DEVICE_FUNC std::complex<R> asin(const std::complex<R>& z) {
  const auto [a, b] = rootsBesideOne(z);
  return {std::atan2(z.real(), a.real() * b.real() - a.imag() * b.imag()),
          std::asinh(a.real() * b.imag() - a.imag() * b.real())};
}
template <class R>
EIGEN_DEVICE_FUNC std::complex<R> acos(const std::complex<R>& z) {
  const auto [a, b] = rootsBesideOne(z);
  return {2 * std::atan2(a.real(), b.real()), std::asinh(b.real() * a.imag() - b.imag() * a.real())};
}
template <class R>
EIGEN_DEVICE_FUNC std::complex<R> acosh(const std::complex<R>& z) {
  const std::complex<R> angle = math::acos(z);
  return {std::abs(angle.imag()), std::copysign(angle.real(), z.imag())};
}
template <class R>
EIGEN_DEVICE_FUNC std::complex<R> atanh(const std::complex<R>& z) {
  const R x = std::abs(z.real());
  const R y = z.imag();
  const R distance = std::hypot(1 - x, y);
  const R ratio = 4 * (x / distance) / distance;
  const R real = isFinite(ratio) ? std::log1p(ratio) / 4 : (std::log(std::hypot(1 + x, y)) - std::log(distance)) / 2;
  return {std::copysign(real, z.real()), (std::atan2(y, 1 + x) + std::atan2(y, 1 - x)) / 2};
}

}  // namespace math

#define WEFT_CIRCULAR_FUNCTION(Name, name, ofComplex, ...)                                                \
  template <class T>                                                                                      \
  struct Name : __VA_ARGS__ {                                                                             \
    static_assert(!std::is_integral_v<T>, "weft: " #name " needs floating-point numbers; use cast<T>()"); \
  };                                                                                                      \
  template <class R>                                                                                      \
  struct Name<std::complex<R>> {                                                                          \
    EIGEN_DEVICE_FUNC std::complex<R> operator()(const std::complex<R>& z) const { return ofComplex; }    \
  };
// From the C library, as Eigen 3.4 lacks some of them and loses digits in others.
#define WEFT_LIBRARY_FUNCTION(Name, name, ofComplex)                                                                 \
  template <class T>                                                                                                 \
  struct Real##Name {                                                                                                \
    EIGEN_DEVICE_FUNC T operator()(const T& x) const { return convert<T>(std::name(convert<AccumulatorOf<T>>(x))); } \
  };                                                                                                                 \
  WEFT_CIRCULAR_FUNCTION(Name, name, ofComplex, Real##Name<T>)

WEFT_CIRCULAR_FUNCTION(Sin, sin, math::overI(math::sinh(math::timesI(z))), FromEigen<T, eigen::scalar_sin_op<T>>)
WEFT_CIRCULAR_FUNCTION(Cos, cos, math::cosh(math::timesI(z)), FromEigen<T, eigen::scalar_cos_op<T>>)
WEFT_CIRCULAR_FUNCTION(Tan, tan, math::overI(math::tanh(math::timesI(z))), FromEigen<T, eigen::scalar_tan_op<T>>)
WEFT_CIRCULAR_FUNCTION(Asin, asin, math::asin(z), FromEigen<T, eigen::scalar_asin_op<T>>)
WEFT_CIRCULAR_FUNCTION(Acos, acos, math::acos(z), FromEigen<T, eigen::scalar_acos_op<T>>)
WEFT_CIRCULAR_FUNCTION(Atan, atan, math::overI(math::atanh(math::timesI(z))), FromEigen<T, eigen::scalar_atan_op<T>>)
WEFT_LIBRARY_FUNCTION(Sinh, sinh, math::sinh(z))
WEFT_LIBRARY_FUNCTION(Cosh, cosh, math::cosh(z))
WEFT_LIBRARY_FUNCTION(Asinh, asinh, math::overI(math::asin(math::timesI(z))))
WEFT_LIBRARY_FUNCTION(Acosh, acosh, math::acosh(z))
WEFT_LIBRARY_FUNCTION(Atanh, atanh, math::atanh(z))
WEFT_LIBRARY_FUNCTION(Log10, log10,
                      (OnParts<Multiply, std::complex<R>>{}(math::log(z),
                                                            {std::numbers::log10e_v<R>, std::numbers::log10e_v<R>})))

#undef WEFT_LIBRARY_FUNCTION
#undef WEFT_CIRCULAR_FUNCTION

}  // namespace weft::detail
