// What weft knows about element types: their kinds, and conversion between them.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "error.h"

#if !defined(__GNUC__)
#include <ranges>
#endif

namespace weft::detail {

/// For a value inside a small struct. Where a complex float straddles two registers, GCC prints a note on its own ABI.
template <class T>
inline constexpr std::size_t kMemberAlignment = std::is_same_v<T, std::complex<float>> ? sizeof(T) : alignof(T);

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

#if defined(__GNUC__)
__extension__ using Int128 = __int128;
#else
/// The standard library must have a wider type in which to count all 64-bit integers.
using Int128 = std::ranges::range_difference_t<std::ranges::iota_view<std::int64_t, std::int64_t>>;
#endif

#if WEFT_FINITE_MATH
/// -1, 0 or 1 for a finite number, an infinity or NaN. It reads bits, as -ffast-math folds every other test away.
template <std::floating_point T>
EIGEN_DEVICE_FUNC int compareWithInfinity(T value) {
  using Plain = std::conditional_t<sizeof(T) == 4, float, double>;
  const auto magnitudeOf = [](Plain number) {
    const volatile Plain hidden = number;
    const Plain copy = hidden;
    std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t> bits = 0;
    memcpy(&bits, &copy, sizeof(copy));
    return bits << 1;
  };
  const auto own = magnitudeOf(static_cast<Plain>(value));
  const auto infinite = magnitudeOf(std::numeric_limits<Plain>::infinity());
  return own < infinite ? -1 : own == infinite ? 0 : 1;
}
#endif

template <class T>
EIGEN_DEVICE_FUNC bool isNan(const T& value) {
  if constexpr (Complex<T>) {
    return isNan(value.real()) || isNan(value.imag());
  } else if constexpr (RealFloat<T>) {
#if WEFT_FINITE_MATH
    return compareWithInfinity(static_cast<AccumulatorOf<T>>(value)) > 0;
#else
    return std::isnan(static_cast<AccumulatorOf<T>>(value));
#endif
  } else {
    return false;
  }
}

template <Number T>
EIGEN_DEVICE_FUNC bool isFinite(const T& value) {
  if constexpr (Complex<T>) {
    return isFinite(value.real()) && isFinite(value.imag());
  } else if constexpr (RealFloat<T>) {
#if WEFT_FINITE_MATH
    return compareWithInfinity(static_cast<AccumulatorOf<T>>(value)) < 0;
#else
    return std::isfinite(static_cast<AccumulatorOf<T>>(value));
#endif
  } else {
    return true;
  }
}

/// The power of two just above the largest value of an integer type.
template <std::integral I, std::floating_point R>
EIGEN_DEVICE_FUNC constexpr R pastLargest() {
  return R(2) * static_cast<R>(std::uint64_t{1} << (std::numeric_limits<I>::digits - 1));
}

/// Rounds towards zero, stays within the integer's range, and gives 0 for NaN.
template <std::integral To, std::floating_point From>
EIGEN_DEVICE_FUNC To saturate(From value) {
  constexpr To kLowest = std::numeric_limits<To>::lowest();
  constexpr To kLargest = std::numeric_limits<To>::max();
  if (isNan(value)) return 0;
  if (value >= pastLargest<To, From>()) return kLargest;
  return value <= static_cast<From>(kLowest) ? kLowest : static_cast<To>(value);
}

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
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    return saturate<To>(value);
  } else if constexpr (std::is_same_v<From, bool> && std::is_floating_point_v<To>) {
    return value ? To(1) : To(0);  // which GCC vectorises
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

template <std::integral To, class From>
EIGEN_DEVICE_FUNC bool holdsExactly(From value) {
  if constexpr (std::is_integral_v<From>) {
    const auto converted = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8_t is a number
    return static_cast<From>(converted) == value && (converted > To(0)) == (value > From(0));
  } else {
    return value >= static_cast<From>(std::numeric_limits<To>::lowest()) && value < pastLargest<To, From>() &&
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
