// The activations of networks. None cancels in the tail towards -inf.
#pragma once

#include <numbers>

#include "real_functions.h"

namespace weft::detail {

/// x / (1 + exp(-x (Linear + Cubic x^2))), where `Gate` has the two coefficients.
template <class T, class Gate>
struct SelfGated {
  static_assert(RealFloat<T>, "weft: an activation needs real floating-point numbers");
  using W = AccumulatorOf<T>;
  static constexpr bool kHasPacketOp = std::is_floating_point_v<T> && Exp<W>::kHasPacketOp;
  static constexpr W kLinear = -Gate::kLinear;
  static constexpr W kCubic = -Gate::kCubic;
  /// Below this the result is zero anyway, and -inf would give NaN.
  static constexpr W kFloor = -0x1p14;

  EIGEN_DEVICE_FUNC T operator()(const T& given) const {
    const W x = convert<W>(given) < kFloor ? kFloor : convert<W>(given);
    const W exponent = kCubic == 0 ? x * kLinear : x * (kLinear + kCubic * x * x);
#if defined(__CUDA_ARCH__)
    if constexpr (HalfFloat<T>) return convert<T>(__fdividef(x, 1 + __expf(exponent)));
#endif
    return convert<T>(x / (1 + std::exp(exponent)));
  }

  template <class P>
  P packetOp(const P& given) const {
    const P floor = eigen::pset1<P>(W{kFloor});
    const P x = eigen::pselect(eigen::pcmp_lt(given, floor), floor, given);
    const P linear = eigen::pset1<P>(W{kLinear});
    const P slope = kCubic == 0 ? linear : eigen::pmadd(eigen::pmul(x, x), eigen::pset1<P>(W{kCubic}), linear);
    return eigen::pdiv(x, eigen::padd(eigen::pset1<P>(1), Exp<W>{}.packetOp(eigen::pmul(x, slope))));
  }
};

struct LogisticGate {
  static constexpr double kLinear = 1;
  static constexpr double kCubic = 0;
};
/// (1 + tanh(u)) / 2 is the logistic function of 2 u.
struct TanhGate {
  static constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double kCubic = 0.044715 * kLinear;
};

template <class T>
struct Silu : SelfGated<T, LogisticGate> {};
template <class T>
struct GeluTanh : SelfGated<T, TanhGate> {};

template <class T>
struct Gelu {
  static_assert(RealFloat<T>, "weft: an activation needs real floating-point numbers");
  using W = AccumulatorOf<T>;
  // Eigen 3.4 has no packets of erfc.
  static constexpr bool kHasPacketOp = std::is_floating_point_v<T> && Erfc<W>::kHasPacketOp;
  static constexpr W kSlope = -std::numbers::sqrt2_v<W> / 2;

  EIGEN_DEVICE_FUNC T operator()(const T& given) const {
    const W x = convert<W>(given);
    const W share = std::erfc(x * kSlope) / 2;
    return convert<T>(share == 0 ? W(-0.0) : x * share);
  }

  template <class P>
  P packetOp(const P& x) const {
    const P share = eigen::pmul(eigen::perfc(eigen::pmul(x, packets::splat<P>(W{kSlope}))), packets::splat<P>(0.5));
    return eigen::pselect(eigen::pcmp_eq(share, eigen::pzero(x)), packets::splat<P>(-0.0), eigen::pmul(x, share));
  }
};

template <class T>
struct Softplus {
  static_assert(RealFloat<T>, "weft: an activation needs real floating-point numbers");
  static constexpr bool kHasPacketOp = LogAddExp<T>::kHasPacketOp;

  EIGEN_DEVICE_FUNC T operator()(const T& x) const { return LogAddExp<T>{}(x, zero<T>()); }
  template <class P>
  P packetOp(const P& x) const {
    return LogAddExp<T>{}.packetOp(x, eigen::pzero(x));
  }
};

template <class T>
struct Prelu {
  static_assert(RealFloat<T>, "weft: an activation needs real floating-point numbers");
  static constexpr const char* kName = "prelu";
  static constexpr bool kHasPacketOp = std::is_floating_point_v<T>;
  static constexpr bool kIsExact = true;

  EIGEN_DEVICE_FUNC T operator()(const T& x, const T& slope) const {
    return convert<AccumulatorOf<T>>(x) < 0 ? math::multiply(x, slope) : x;
  }
  template <class P>
  P packetOp(const P& x, const P& slope) const {
    return packets::whereLess(x, eigen::pzero(x), eigen::pmul(x, slope), x);
  }
};

}  // namespace weft::detail
