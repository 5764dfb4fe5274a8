// Functors of real numbers that Eigen's tensors lack, with NumPy's meaning. 16-bit floats are computed in float.
#pragma once

#include "../core/promotion.h"
#include "maths.h"

namespace weft::detail {
namespace math {

template <class R>
EIGEN_DEVICE_FUNC R logAddExp(R a, R b) {
  const R distance = a == b ? 0 : std::abs(a - b);  // Two equal infinities have no difference.
  return (a > b ? a : b) + std::log1p(std::exp(-distance));
}

/// It has the divisor's sign.
template <class R>
EIGEN_DEVICE_FUNC R floorRemainder(R a, R b) {
  const R rest = std::fmod(a, b);
  return rest == 0 ? std::copysign(R(0), b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/// The quotient that goes with that remainder, which the floor of a rounded quotient need not be.
template <class R>
EIGEN_DEVICE_FUNC R floorDivide(R a, R b) {
  if (b == 0) return a / b;
  const R rest = std::fmod(a, b);
  const R whole = std::rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  return whole == 0 ? std::copysign(R(0), a / b) : whole;
}

template <class T>
EIGEN_DEVICE_FUNC T nextAfter(T from, T towards) {
  if constexpr (HalfFloat<T>) {
    const auto a = convert<float>(from);
    const auto b = convert<float>(towards);
    if (isNan(a) || isNan(b)) return convert<T>(a + b);
    if (a == b) return towards;
    const auto bits = Eigen::numext::bit_cast<std::uint16_t>(a == 0 ? convert<T>(std::copysign(0.F, b)) : from);
    return Eigen::numext::bit_cast<T>(static_cast<std::uint16_t>(a == 0 || (a < b) == (a > 0) ? bits + 1 : bits - 1));
  } else {
    return std::nextafter(from, towards);
  }
}

}  // namespace math

#define WEFT_FLOAT_PAIR_FUNCTION(Name, name, expression)                                             \
  template <class T>                                                                                 \
  struct Name {                                                                                      \
    static constexpr const char* kName = #name;                                                      \
    static_assert(RealFloat<T>, "weft: " #name " needs real floating-point numbers; use cast<T>()"); \
    EIGEN_DEVICE_FUNC T operator()(const T& first, const T& second) const {                          \
      [[maybe_unused]] const auto a = convert<AccumulatorOf<T>>(first);                              \
      [[maybe_unused]] const auto b = convert<AccumulatorOf<T>>(second);                             \
      return convert<T>(expression);                                                                 \
    }                                                                                                \
  };
WEFT_FLOAT_PAIR_FUNCTION(ScalarAtan2, atan2, std::atan2(a, b))
WEFT_FLOAT_PAIR_FUNCTION(Hypot, hypot, std::hypot(a, b))
WEFT_FLOAT_PAIR_FUNCTION(CopySign, copysign, std::copysign(a, b))
WEFT_FLOAT_PAIR_FUNCTION(ScalarLogAddExp, logaddexp, math::logAddExp(a, b))
WEFT_FLOAT_PAIR_FUNCTION(NextAfter, nextafter, math::nextAfter(first, second))
WEFT_FLOAT_PAIR_FUNCTION(FloorDivide, floorDivide, math::floorDivide(a, b))
WEFT_FLOAT_PAIR_FUNCTION(FloorRemainder, floorRemainder, math::floorRemainder(a, b))
#undef WEFT_FLOAT_PAIR_FUNCTION

template <class T>
struct Atan2 : ScalarAtan2<T> {
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  static constexpr bool kHasPacketOp =
      std::is_floating_point_v<T> && eigen::functor_traits<eigen::scalar_atan2_op<T, T>>::PacketAccess;

  template <class P>
  P packetOp(const P& y, const P& x) const {
    return eigen::scalar_atan2_op<T, T>{}.packetOp(y, x);
  }
#endif
};

template <class T>
struct LogAddExp : ScalarLogAddExp<T> {
  static constexpr bool kHasPacketOp = std::is_floating_point_v<T> && Exp<T>::kHasPacketOp && Log<T>::kHasPacketOp;

  template <class P>
  P packetOp(const P& a, const P& b) const {
    const P exponent = eigen::pandnot(eigen::pnegate(eigen::pabs(eigen::psub(a, b))), eigen::pcmp_eq(a, b));
    const P smaller = Exp<T>{}.packetOp(exponent);
    // Eigen has no packets of log1p in double. This is the logarithm of the rounded sum, and what the rounding lost.
    const P one = packets::splat<P>(1);
    const P sum = eigen::padd(one, smaller);
    const P lost = eigen::psub(smaller, eigen::psub(sum, one));
    return eigen::padd(eigen::pmax(a, b), eigen::padd(eigen::plog(sum), eigen::pdiv(lost, sum)));
  }
};

/// Division of integers that rounds down. `MayBeZero`: the divisor is not checked yet.
template <std::integral T, bool GivesRemainder, bool MayBeZero = true>
struct FlooredDivision : IntegerDivision<T, false, MayBeZero> {
  static constexpr const char* kName = GivesRemainder ? "floorRemainder" : "floorDivide";
  using ByNonZero = FlooredDivision<T, GivesRemainder, false>;

  EIGEN_DEVICE_FUNC T operator()(T a, T b) const {
    if (MayBeZero && b == 0) return reportDivisionByZero(this->faults, kName), T(0);
    const T quotient = IntegerDivision<T, false, MayBeZero>::operator()(a, b);
    const T rest = math::subtract(a, math::multiply(quotient, b));
    const bool wasRoundedUp = rest != 0 && (rest > 0) != (b > 0);
    if (!wasRoundedUp) return GivesRemainder ? rest : quotient;
    return static_cast<T>(GivesRemainder ? rest + b : quotient - 1);
  }
};
template <std::integral T>
struct FloorDivide<T> : FlooredDivision<T, false> {};
template <std::integral T>
struct FloorRemainder<T> : FlooredDivision<T, true> {};

template <class T>
struct Trunc {
  static_assert(!Complex<T>, "weft: trunc needs real numbers");
  EIGEN_DEVICE_FUNC T operator()(const T& x) const {
    if constexpr (RealFloat<T>) {
      return convert<T>(std::trunc(convert<AccumulatorOf<T>>(x)));
    } else {
      return x;
    }
  }
};

template <class T>
struct SignBit {
  static_assert(!Complex<T>, "weft: signbit needs real numbers");
  EIGEN_DEVICE_FUNC bool operator()(const T& x) const {
    return std::signbit(convert<AccumulatorOf<FractionalOf<T>>>(x));
  }
};

}  // namespace weft::detail
