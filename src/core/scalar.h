// What weft knows about element types: their kinds, promotion and conversion.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "error.h"

namespace weft::detail {

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<std::complex<T>> = true;

template <class T>
concept Complex = kIsComplex<T>;
template <class T>
concept HalfFloat = std::is_same_v<T, half> || std::is_same_v<T, bfloat16>;
template <class T>
concept RealFloat = std::is_floating_point_v<T> || HalfFloat<T>;
template <class T>
concept Number = std::is_arithmetic_v<T> || HalfFloat<T> || Complex<T>;

template <class T>
struct RealTypeOf : std::type_identity<T> {};
template <class T>
struct RealTypeOf<std::complex<T>> : std::type_identity<T> {};
template <class T>
using RealOf = typename RealTypeOf<T>::type;

/// The type that sums and products of T are kept in.
template <class T>
using AccumulatorOf = std::conditional_t<HalfFloat<T>, float, T>;

template <class A, class B>
constexpr auto commonScalar() {
  if constexpr (std::is_same_v<A, B>) {
    return std::type_identity<A>{};
  } else if constexpr (Complex<A> || Complex<B>) {
    return std::type_identity<std::complex<typename decltype(commonScalar<RealOf<A>, RealOf<B>>())::type>>{};
  } else if constexpr ((HalfFloat<A> && std::is_same_v<B, bool>) || (HalfFloat<B> && std::is_same_v<A, bool>)) {
    return std::type_identity<std::conditional_t<HalfFloat<A>, A, B>>{};
  } else if constexpr (requires { typename std::common_type_t<AccumulatorOf<A>, AccumulatorOf<B>>; }) {
    return std::type_identity<std::common_type_t<AccumulatorOf<A>, AccumulatorOf<B>>>{};
  } else {
    return std::type_identity<void>{};
  }
}

/// The type of an operation on an A and a B, or void if there is none.
template <class A, class B>
using CommonScalar = typename decltype(commonScalar<A, B>())::type;

template <class To, class From>
EIGEN_DEVICE_FUNC To convert(const From& value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (HalfFloat<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (Complex<From> && Complex<To>) {
    return To(convert<RealOf<To>>(value.real()), convert<RealOf<To>>(value.imag()));
  } else if constexpr (Complex<From> && std::is_same_v<To, bool>) {
    return value.real() != 0 || value.imag() != 0;
  } else if constexpr (Complex<From> && Number<To>) {
    return convert<To>(value.real());
  } else if constexpr (Complex<To> && Number<From>) {
    return To(convert<RealOf<To>>(value), RealOf<To>(0));
  } else if constexpr (HalfFloat<To> && Number<From>) {
    return To(static_cast<float>(value));
  } else {
    return static_cast<To>(value);
  }
}

/// Zero for a number, and the default value for any other type.
template <class T>
EIGEN_DEVICE_FUNC T zero() {
  if constexpr (Number<T> || (std::is_constructible_v<T, int> && !std::is_constructible_v<T, const char*>)) {
    return convert<T>(0);
  } else {
    return T();
  }
}

template <class T>
EIGEN_DEVICE_FUNC bool isNan(const T& value) {
  if constexpr (Complex<T>) {
    return isNan(value.real()) || isNan(value.imag());
  } else if constexpr (RealFloat<T>) {
    return std::isnan(static_cast<AccumulatorOf<T>>(value));
  } else {
    return false;
  }
}

template <std::integral To, class From>
EIGEN_DEVICE_FUNC bool holdsExactly(From value) {
  if constexpr (std::is_integral_v<From>) {
    const auto converted = static_cast<To>(value);
    return static_cast<From>(converted) == value && (converted > To(0)) == (value > From(0));
  } else {
    const From pastMax = From(2) * static_cast<From>(std::uint64_t{1} << (std::numeric_limits<To>::digits - 1));
    return value >= static_cast<From>(std::numeric_limits<To>::lowest()) && value < pastMax &&
           static_cast<From>(static_cast<To>(value)) == value;
  }
}

/// A user's scalar as an element of a tensor of T. An integer tensor takes only the values that it can hold.
template <class T, class S>
EIGEN_DEVICE_FUNC T scalarAs(const char* operation, const S& value) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, S> && (std::is_arithmetic_v<S> || HalfFloat<S>)) {
    const auto wide = static_cast<AccumulatorOf<S>>(value);
    if (!holdsExactly<T>(wide)) {
      fail<Error>(operation, ": the tensor's integer type cannot hold the scalar ",
                  std::conditional_t<RealFloat<S>, double, S>(wide), "; cast the tensor first");
    }
  }
  static_assert(!Complex<S> || !Number<T> || Complex<T>, "weft: a real tensor cannot hold a complex scalar");
  return convert<T>(value);
}

}  // namespace weft::detail
