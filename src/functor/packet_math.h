// The packet functions that Eigen lacks, or has only for a part of the range. A complex packet keeps its parts in `v`.
#pragma once

#include "../core/eigen_adapter.h"
#include "complex_math.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace packets {

template <class P>
using LaneOf = typename eigen::unpacket_traits<P>::type;

template <class P>
inline constexpr int kLanesOf = eigen::unpacket_traits<P>::size;

template <class P>
WEFT_HOT P splat(LaneOf<P> value) {
  return eigen::pset1<P>(value);
}

/// Where the packet is a vector of the compiler's own, its mask stays in a register for masks.
template <class V>
WEFT_HOT V whereLess(const V& a, const V& b, const V& then, const V& otherwise) {
  if constexpr (requires { a[0], a < b ? then : otherwise; }) {
    return a < b ? then : otherwise;
  } else {
    return eigen::pselect(eigen::pcmp_lt(a, b), then, otherwise);
  }
}

template <class V>
WEFT_HOT V whereNan(const V& a, const V& then, const V& otherwise) {
  if constexpr (requires { a[0], a < then ? then : otherwise; }) {
    return a != a ? then : otherwise;  // NOLINT(misc-redundant-expression): the test for NaN
  } else {
    return eigen::pselect(eigen::pcmp_eq(a, a), otherwise, then);
  }
}

/// The lanes that are over a limit, or no numbers.
template <class V>
WEFT_HOT V exceeds(const V& a, LaneOf<V> limit) {
  return eigen::pcmp_lt_or_nan(splat<V>(limit), a);
}

/// `scalar` of the arguments in each lane that has a bit set in `marks`, and elsewhere `usual`.
template <class P, class Scalar, std::same_as<P>... Args>
WEFT_OUTLINE P withScalarLanes(P usual, P marks, Scalar scalar, Args... args) {
  using Lanes = std::array<LaneOf<P>, kLanesOf<P>>;
  const auto lanesOf = [](const P& packet) {
    Lanes lanes;
    eigen::pstoreu(lanes.data(), packet);
    return lanes;
  };
  Lanes values = lanesOf(usual);
  const Lanes marked = lanesOf(marks);
  for (int i = 0; i < kLanesOf<P>; ++i) {
    if (marked[i] != LaneOf<P>(0)) values[i] = scalar(lanesOf(args)[i]...);
  }
  return eigen::ploadu<P>(values.data());
}

/// A quick complex formula, mended where a part is marked as beyond its range.
template <class P, class V, class Scalar, std::same_as<P>... Args>
WEFT_HOT P mended(const P& usual, const V& marks, Scalar scalar, const Args&... args) {
  return eigen::predux_any(marks) ? withScalarLanes(usual, P(marks), scalar, args...) : usual;
}

/// Each complex number's real part in both places, and likewise its imaginary part.
template <class P>
struct Parts {
  using V = decltype(withoutAttributes(std::declval<P>().v));

  WEFT_HOT explicit Parts(const P& z)
      : real(inBothPlaces(eigen::pand(z.v, eigen::peven_mask(z.v)))),
        imag(eigen::pxor(real, eigen::pxor(z.v, eigen::pcplxflip(z).v))) {}

  WEFT_HOT static V inBothPlaces(const V& even) { return eigen::por(even, eigen::pcplxflip(P(even)).v); }

  V real;
  V imag;
};

/// By the method of `math::divide`.
template <class P>
WEFT_HOT P divide(const P& a, const P& b) {
  using Z = LaneOf<P>;
  constexpr auto kHuge = std::numeric_limits<RealOf<Z>>::max() / 4;
  // Each lane compares its own part of the divisor with the other one.
  const auto other = eigen::pcplxflip(b).v;
  const auto own = eigen::pabs(b.v);
  const auto others = eigen::pabs(other);
  const auto larger = whereLess(own, others, other, b.v);
  const auto smaller = whereLess(own, others, b.v, other);
  const auto ratio = eigen::pdiv(smaller, larger);
  const Parts<P> parts(a);
  const auto plain = eigen::pconj(P(parts.real)).v;
  const auto numerator =
      eigen::pmadd(whereLess(own, others, plain, parts.imag), ratio, whereLess(own, others, parts.imag, plain));
  const P quotient(eigen::pdiv(numerator, eigen::pmadd(smaller, ratio, larger)));
  const auto size = eigen::padd(eigen::padd(eigen::pabs(a.v), own), ratio);
  return mended(quotient, exceeds(size, kHuge), &math::divide<Z>, a, b);
}

template <class P>
WEFT_HOT P inverse(const P& z) {
  return divide(splat<P>(1), z);
}

template <class P>
WEFT_HOT P negate(const P& z) {
  return eigen::pnegate(z);
}

template <class P>
WEFT_HOT P conjugate(const P& z) {
  return eigen::pconj(z);
}

template <class P>
WEFT_HOT P square(const P& z) {
  return eigen::pmul(z, z);
}

template <class P>
WEFT_HOT P cube(const P& z) {
  return eigen::pmul(z, square(z));
}

template <class P>
WEFT_HOT auto squaredLength(const P& z) {
  const P squares(eigen::pmul(z.v, z.v));
  return eigen::padd(squares.v, eigen::pcplxflip(squares).v);
}

/// Marks the squared lengths that have overflowed, or lost digits to underflow.
template <class V>
WEFT_HOT V leavesRange(const V& squared) {
  using Limits = std::numeric_limits<LaneOf<V>>;
  return eigen::por(exceeds(squared, Limits::max()),
                    eigen::pcmp_lt(squared, splat<V>(Limits::min() / Limits::epsilon())));
}

template <class P>
WEFT_HOT P sqrt(const P& z) {
  using V = typename Parts<P>::V;
  const Parts<P> parts(z);
  const V squared = squaredLength(z);
  const V larger =
      eigen::psqrt(eigen::pmul(eigen::padd(eigen::pabs(parts.real), eigen::psqrt(squared)), splat<V>(0.5)));
  const V smaller = eigen::pdiv(eigen::pabs(parts.imag), eigen::padd(larger, larger));
  const V isReal = eigen::peven_mask(z.v);
  const V takesLarger = eigen::pxor(eigen::pcmp_lt(parts.real, eigen::pzero(z.v)), isReal);
  const V sign = eigen::pandnot(eigen::pxor(z.v, eigen::pabs(z.v)), isReal);
  const P root(eigen::por(eigen::pselect(takesLarger, larger, smaller), sign));
  return mended(root, leavesRange(squared), &math::sqrt<LaneOf<P>>, z);
}

template <class P>
WEFT_HOT P rsqrt(const P& z) {
  return inverse(packets::sqrt(z));
}

template <class P>
  requires(eigen::packet_traits<LaneOf<P>>::HasExp != 0)
WEFT_HOT P exp(const P& z) {
  constexpr int kSafeExponent = 80;
  constexpr int kSafeAngle = 8192;
  const auto limits = splat<P>({kSafeExponent, kSafeAngle}).v;
  return mended(eigen::pexp(z), eigen::pcmp_lt_or_nan(limits, eigen::pabs(z.v)), &math::exp<LaneOf<P>>, z);
}

template <class P>
  requires(eigen::packet_traits<LaneOf<P>>::HasLog != 0)
WEFT_HOT P log(const P& z) {
  return mended(eigen::plog(z), leavesRange(squaredLength(z)), &math::log<LaneOf<P>>, z);
}

/// a * b - product, exactly, where `product` is the rounded a * b.
template <class P>
WEFT_HOT P errorOfProduct(const P& a, const P& b, const P& product) {
#if defined(EIGEN_VECTORIZE_FMA) || defined(__ARM_FEATURE_FMA)
  return eigen::pmadd(a, b, eigen::pnegate(product));
#else
  const P splitter = splat<P>((1 << (std::numeric_limits<LaneOf<P>>::digits + 1) / 2) + 1);
  const auto upperHalf = [&](const P& x) {
    const P scaled = eigen::pmul(x, splitter);
    return eigen::psub(scaled, eigen::psub(scaled, x));
  };
  const P upperA = upperHalf(a);
  const P upperB = upperHalf(b);
  const P lowerA = eigen::psub(a, upperA);
  const P lowerB = eigen::psub(b, upperB);
  const P leading = eigen::pmadd(upperA, lowerB, eigen::psub(eigen::pmul(upperA, upperB), product));
  return eigen::pmadd(lowerA, lowerB, eigen::pmadd(lowerA, upperB, leading));
#endif
}

/// Up to this exponent, the errors of a power's errors stay under its last place.
inline constexpr int kLargestWholePower = 1024;

/// Up to this exponent, plain products err by at most three times epsilon, which is as good as CUDA's `powf`.
inline constexpr int kLargestPlainPower = 7;

/// By squaring. Beyond the plain powers the rounding errors are carried along, and added at the end.
template <class P>
WEFT_HOT P wholePower(const P& x, int exponent) {
  const P one = splat<P>(1);
  if (exponent >= 0 && exponent <= kLargestPlainPower) {
    const P squared = eigen::pmul(x, x);
    const P odd = (exponent & 1) != 0 ? x : one;
    const P low = (exponent & 2) != 0 ? eigen::pmul(odd, squared) : odd;
    return exponent >= 4 ? eigen::pmul(low, eigen::pmul(squared, squared)) : low;
  }
  P base = x;
  P baseError = eigen::pzero(x);
  if (exponent < 0) {
    base = eigen::pdiv(one, x);
    baseError = eigen::pnegate(eigen::pmul(errorOfProduct(base, x, one), base));
  }
  P power = base;
  P error = baseError;
  const auto bits = static_cast<unsigned>(std::abs(exponent));
  for (unsigned bit = std::bit_floor(bits) >> 1; bit != 0; bit >>= 1) {
    const P squared = eigen::pmul(power, power);
    error = eigen::pmadd(eigen::padd(power, power), error, errorOfProduct(power, power, squared));
    power = squared;
    if ((bits & bit) == 0) continue;
    power = eigen::pmul(squared, base);
    error = eigen::pmadd(error, base, eigen::pmadd(squared, baseError, errorOfProduct(squared, base, power)));
  }
  // Zeros keep their signs, and infinities have no error.
  return whereLess(eigen::pabs(error), eigen::pabs(power), eigen::padd(power, error), power);
}

}  // namespace packets
}  // namespace WEFT_ABI
}  // namespace weft::detail
