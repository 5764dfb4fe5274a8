// Functors for mathematical functions. Eigen supplies the real ones, scalar and packet.
#pragma once

#include "arithmetic.h"
#include "incomplete_functions.h"

namespace weft::detail {

/// The functors whose packets round as their scalars do.
template <class F>
inline constexpr bool kIsExactInEigen =
    kIsOneOf<F, eigen::scalar_opposite_op, eigen::scalar_abs_op, eigen::scalar_square_op, eigen::scalar_floor_op,
             eigen::scalar_ceil_op, eigen::scalar_conjugate_op>;

/// Eigen's functor, rounding its result to T (narrow integers would otherwise widen to int).
template <class T, class EigenFunctor>
struct FromEigen {
  static constexpr bool kHasPacketOp = eigen::functor_traits<EigenFunctor>::PacketAccess;
  static constexpr bool kIsExact = kIsExactInEigen<EigenFunctor>;

  template <class... Args>
  EIGEN_DEVICE_FUNC T operator()(const Args&... args) const {
    return static_cast<T>(EigenFunctor{}(args...));
  }
  template <class... P>
  auto packetOp(const P&... args) const {
    return EigenFunctor{}.packetOp(args...);
  }
};

/// Eigen clamps the argument of some special functions, which would turn NaN into a number.
template <class T, class EigenFunctor>
struct KeepingNan : FromEigen<T, EigenFunctor> {
  EIGEN_DEVICE_FUNC T operator()(const T& x) const { return isNan(x) ? x : static_cast<T>(EigenFunctor{}(x)); }
  template <class P>
  P packetOp(const P& x) const {
    return eigen::pselect(eigen::pcmp_eq(x, x), EigenFunctor{}.packetOp(x), x);
  }
};

#define WEFT_REAL_FUNCTION(Name, eigenName, Base)                          \
  template <class T>                                                       \
  struct Name : Base<T, eigen::scalar_##eigenName##_op<T>> {               \
    static constexpr const char* kName = #eigenName;                       \
    static_assert(!Complex<T>, "weft: " #eigenName " needs real numbers"); \
  };

#define WEFT_FUNCTION(Name, eigenName, complexName, ...)                                               \
  template <class T>                                                                                   \
  struct Name : FromEigen<T, eigen::scalar_##eigenName##_op<T>> {};                                    \
  template <class R>                                                                                   \
  struct Name<std::complex<R>> {                                                                       \
    EIGEN_DEVICE_FUNC auto operator()(const std::complex<R>& z) const { return math::complexName(z); } \
    __VA_ARGS__                                                                                        \
  };

// The same with packets of complex numbers.
#define WEFT_PACKET_FUNCTION(Name, eigenName, complexName, isExact)                         \
  WEFT_FUNCTION(                                                                            \
      Name, eigenName, complexName, static constexpr bool kHasPacketOp = !WEFT_FINITE_MATH; \
      static constexpr bool kIsExact = isExact;                                             \
      template <class P> WEFT_HOT auto packetOp(const P& z)                                 \
          const->decltype(packets::complexName(z)) { return packets::complexName(z); })

WEFT_PACKET_FUNCTION(Negate, opposite, negate, true)
WEFT_PACKET_FUNCTION(Conjugate, conjugate, conjugate, true)
WEFT_PACKET_FUNCTION(Square, square, square, false)
WEFT_PACKET_FUNCTION(Cube, cube, cube, false)
WEFT_PACKET_FUNCTION(Inverse, inverse, inverse, false)
WEFT_PACKET_FUNCTION(Sqrt, sqrt, sqrt, false)
WEFT_PACKET_FUNCTION(Rsqrt, rsqrt, rsqrt, false)
WEFT_PACKET_FUNCTION(Exp, exp, exp, false)
WEFT_PACKET_FUNCTION(Log, log, log, false)
WEFT_FUNCTION(Abs, abs, abs, )
WEFT_FUNCTION(Sign, sign, sign, )
WEFT_FUNCTION(Expm1, expm1, expm1, )
WEFT_FUNCTION(Log1p, log1p, log1p, )
WEFT_FUNCTION(Log2, log2, log2, )
WEFT_FUNCTION(Tanh, tanh, tanh, )
WEFT_FUNCTION(Sigmoid, logistic, sigmoid, )

template <std::integral T>
struct Inverse<T> : Divide<T> {
  static constexpr bool kHasPacketOp = false;
  EIGEN_DEVICE_FUNC T operator()(T divisor) const { return Divide<T>::operator()(1, divisor); }
};

#if !EIGEN_VERSION_AT_LEAST(3, 4, 90)
/// Eigen 3.4's packets clamp the argument, so that exp(-inf) would not be 0.
template <RealFloat T>
struct Exp<T> : FromEigen<T, eigen::scalar_exp_op<T>> {
  template <class P>
  P packetOp(const P& x) const {
    const P lowest = eigen::pset1<P>(convert<T>(sizeof(T) > 4 ? -709 : -88));
    return eigen::pandnot(eigen::pexp(x), eigen::pcmp_lt(x, lowest));
  }
};

/// They also take subnormal numbers for zero, and give NaN for the root of infinity. Such lanes are done one by one.
template <RealFloat T, class EigenFunctor>
struct ForWholeRange : FromEigen<T, EigenFunctor> {
  template <class P>
  P packetOp(const P& x) const {
    constexpr int kLanes = eigen::unpacket_traits<P>::size;
    const P usual = EigenFunctor{}.packetOp(x);
    T in[kLanes];
    eigen::pstoreu(in, x);
    const auto isUnusual = [](const T& lane) {
      const auto value = convert<AccumulatorOf<T>>(lane);
      using Limits = std::numeric_limits<AccumulatorOf<T>>;
      return int{value > Limits::max()} | (int{value != 0} & int{std::abs(value) < Limits::min()});
    };
    int hasUnusual = 0;
    for (const T& lane : in) hasUnusual |= isUnusual(lane);
    if (hasUnusual == 0) return usual;
    T out[kLanes];
    eigen::pstoreu(out, usual);
    for (int i = 0; i < kLanes; ++i) out[i] = isUnusual(in[i]) != 0 ? (*this)(in[i]) : out[i];
    return eigen::ploadu<P>(out);
  }
};

template <RealFloat T>
struct Sqrt<T> : ForWholeRange<T, eigen::scalar_sqrt_op<T>> {};
template <RealFloat T>
struct Rsqrt<T> : ForWholeRange<T, eigen::scalar_rsqrt_op<T>> {};
template <RealFloat T>
struct Log<T> : ForWholeRange<T, eigen::scalar_log_op<T>> {};
template <RealFloat T>
struct Log2<T> : ForWholeRange<T, eigen::scalar_log2_op<T>> {};
#endif

WEFT_REAL_FUNCTION(Round, round, FromEigen)
WEFT_REAL_FUNCTION(Rint, rint, FromEigen)
WEFT_REAL_FUNCTION(Ceil, ceil, FromEigen)
WEFT_REAL_FUNCTION(Floor, floor, FromEigen)
WEFT_REAL_FUNCTION(Erf, erf, KeepingNan)
WEFT_REAL_FUNCTION(Erfc, erfc, KeepingNan)
WEFT_REAL_FUNCTION(Ndtri, ndtri, KeepingNan)
WEFT_REAL_FUNCTION(Lgamma, lgamma, FromEigen)
WEFT_REAL_FUNCTION(Digamma, digamma, FromEigen)
WEFT_REAL_FUNCTION(Polygamma, polygamma, FromEigen)
WEFT_REAL_FUNCTION(Zeta, zeta, FromEigen)
WEFT_REAL_FUNCTION(BesselI0, bessel_i0, KeepingNan)
WEFT_REAL_FUNCTION(BesselI0e, bessel_i0e, KeepingNan)
WEFT_REAL_FUNCTION(BesselI1, bessel_i1, KeepingNan)
WEFT_REAL_FUNCTION(BesselI1e, bessel_i1e, KeepingNan)
WEFT_REAL_FUNCTION(BesselJ0, bessel_j0, KeepingNan)
WEFT_REAL_FUNCTION(BesselJ1, bessel_j1, KeepingNan)
WEFT_REAL_FUNCTION(BesselY0, bessel_y0, KeepingNan)
WEFT_REAL_FUNCTION(BesselY1, bessel_y1, KeepingNan)
WEFT_REAL_FUNCTION(BesselK0, bessel_k0, KeepingNan)
WEFT_REAL_FUNCTION(BesselK0e, bessel_k0e, KeepingNan)
WEFT_REAL_FUNCTION(BesselK1, bessel_k1, KeepingNan)
WEFT_REAL_FUNCTION(BesselK1e, bessel_k1e, KeepingNan)
#undef WEFT_PACKET_FUNCTION
#undef WEFT_FUNCTION
#undef WEFT_REAL_FUNCTION

// Eigen's versions lose all accuracy for large parameters, and in float they begin to for moderate ones.
#define WEFT_INCOMPLETE_FUNCTION(Name, name)                                          \
  template <class T>                                                                  \
  struct Name {                                                                       \
    static constexpr const char* kName = #name;                                       \
    static_assert(RealFloat<T>, "weft: " #name " needs real floating-point numbers"); \
    template <std::same_as<T>... Args>                                                \
    EIGEN_DEVICE_FUNC T operator()(const Args&... args) const {                       \
      return convert<T>(math::name(convert<double>(args)...));                        \
    }                                                                                 \
  };
WEFT_INCOMPLETE_FUNCTION(Igamma, igamma)
WEFT_INCOMPLETE_FUNCTION(Igammac, igammac)
WEFT_INCOMPLETE_FUNCTION(IgammaDerA, igamma_der_a)
WEFT_INCOMPLETE_FUNCTION(GammaSampleDerAlpha, gamma_sample_der_alpha)
WEFT_INCOMPLETE_FUNCTION(Betainc, betainc)
#undef WEFT_INCOMPLETE_FUNCTION

template <class T>
EIGEN_DEVICE_FUNC RealOf<T> realPart(const T& value) {
  return convert<RealOf<T>>(value);
}

template <class T>
EIGEN_DEVICE_FUNC RealOf<T> imagPart(const T& value) {
  if constexpr (Complex<T>) {
    return value.imag();
  } else {
    return zero<T>();
  }
}

template <class T>
EIGEN_DEVICE_FUNC bool isInfinite(const T& value) {
  if constexpr (Complex<T>) {
    return !isNan(value) && (isInfinite(value.real()) || isInfinite(value.imag()));
  } else if constexpr (RealFloat<T>) {
    return (int{isFinite(value)} | int{isNan(value)}) == 0;
  } else {
    return false;
  }
}

template <class T>
EIGEN_DEVICE_FUNC RealOf<T> phase(const T& value) {
  using Wide = std::conditional_t<std::is_integral_v<T>, double, AccumulatorOf<RealOf<T>>>;
  return convert<RealOf<T>>(math::arg(convert<std::complex<Wide>>(value)));
}

#define WEFT_SCALAR_FUNCTION(Name, expression)                                 \
  template <class T>                                                           \
  struct Name {                                                                \
    EIGEN_DEVICE_FUNC auto operator()(const T& x) const { return expression; } \
  };

WEFT_SCALAR_FUNCTION(Real, realPart(x))
WEFT_SCALAR_FUNCTION(Imag, imagPart(x))
WEFT_SCALAR_FUNCTION(Arg, phase(x))
WEFT_SCALAR_FUNCTION(IsNan, isNan(x))
WEFT_SCALAR_FUNCTION(IsInf, isInfinite(x))
WEFT_SCALAR_FUNCTION(IsFinite, (int{isNan(x)} | int{isInfinite(x)}) == 0)
#undef WEFT_SCALAR_FUNCTION

template <class T>
struct ScalarPower;

template <class T>
struct Power {
  static constexpr const char* kName = "pow";
  using ByScalar = std::conditional_t<std::is_floating_point_v<T>, ScalarPower<T>, void>;
  static constexpr bool kHasPacketOp =
      std::is_floating_point_v<T> && eigen::functor_traits<eigen::scalar_pow_op<T, T>>::PacketAccess;

  EIGEN_DEVICE_FUNC T operator()(const T& base, const T& exponent) const {
    if constexpr (Complex<T>) {
      return math::pow(base, exponent);
    } else if constexpr (std::is_integral_v<T>) {
      if (exponent > 0 || exponent == 0) return math::powerBySquaring(base, exponent);
      return base == 1 || base == T(-1) ? math::powerBySquaring(base, exponent & 1) : T(0);
    } else {
      using std::pow;
      return convert<T>(pow(convert<AccumulatorOf<T>>(base), convert<AccumulatorOf<T>>(exponent)));
    }
  }
  template <class P>
  P packetOp(const P& base, const P& exponent) const {
    return eigen::scalar_pow_op<T, T>{}.packetOp(base, exponent);
  }
};

/// x to an integer power. Small powers are a few products; larger ones would gather too much rounding error that way.
template <class T>
struct IntegerPower {
  static constexpr bool kIsPure = true;
  static constexpr bool kHasPacketOp = std::is_floating_point_v<T>;

  EIGEN_DEVICE_FUNC T operator()(const T& base) const {
    if (exponent >= 0 && exponent <= packets::kLargestPlainPower) return math::powerBySquaring(base, exponent);
    return Power<T>{}(base, convert<T>(exponent));
  }
  template <class P>
  WEFT_HOT P packetOp(const P& base) const {
    if (exponent >= -packets::kLargestWholePower && exponent <= packets::kLargestWholePower)
      return packets::wholePower(base, static_cast<int>(exponent));
    return packets::withScalarLanes(base, packets::splat<P>(1), *this, base);
  }

  std::int64_t exponent;
};

/// x to a floating power that is the same for all elements, and is often whole.
template <class T>
struct ScalarPower {
  static constexpr bool kIsPure = true;
  static constexpr bool kHasPacketOp = true;

  EIGEN_DEVICE_FUNC T operator()(const T& base) const { return Power<T>{}(base, exponent); }
  template <class P>
  WEFT_HOT P packetOp(const P& base) const {
    const int whole = std::abs(exponent) <= packets::kLargestWholePower ? static_cast<int>(exponent) : 0;
    return static_cast<T>(whole) == exponent ? packets::wholePower(base, whole) : anyPower(base);
  }

  T exponent;

 private:
  template <class P>
  WEFT_OUTLINE P anyPower(P base) const {
    if constexpr (Power<T>::kHasPacketOp) {
      // Eigen's error grows with the exponent.
      if (std::abs(exponent) <= packets::kLargestWholePower)
        return Power<T>{}.packetOp(base, packets::splat<P>(exponent));
    }
    return packets::withScalarLanes(base, packets::splat<P>(1), *this, base);
  }
};

}  // namespace weft::detail
