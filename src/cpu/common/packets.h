// What the kernels add to Eigen's packet maths.
#pragma once

#include "../../functor/arithmetic.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

inline constexpr Index kCacheLine = 64;

/// Asks for a line to be brought into the second-level cache.
WEFT_HOT void prefetchLine([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address, 0, 2);
#endif
}

/// Hides a loop's counter, so that the compiler does not vectorise or unroll a loop too short to gain by it.
template <std::integral I>
WEFT_HOT void keepScalar([[maybe_unused]] I& counter) {
#if defined(__GNUC__)
  asm("" : "+r"(counter));
#endif
}

using packets::kLanesOf;

/// The next narrower packet, or the same one.
template <class P>
using HalfPacket = decltype(withoutAttributes(typename eigen::unpacket_traits<P>::half()));

inline constexpr auto kClearThenSet = [] {
  std::array<unsigned char, 2 * kCacheLine> bytes{};
  for (Index i = kCacheLine; i < 2 * kCacheLine; ++i) bytes[i] = 0xFF;
  return bytes;
}();

/// A mask of a packet's last `count` lanes.
template <class P>
WEFT_HOT P lastLanes(Index count) {
  P mask;
  const Index clear = (kLanesOf<P> - count) * Index{sizeof(packets::LaneOf<P>)};
  std::memcpy(static_cast<void*>(&mask), kClearThenSet.data() + kCacheLine - clear, sizeof(P));
  return mask;
}

/// The nearest floating number whose conversion to an integer type is defined, and 0 for NaN.
template <std::integral I, std::floating_point R>
struct ClampTo {
  static constexpr bool kHasPacketOp = true;
  static constexpr bool kIsExact = true;
  static constexpr R kLowest = static_cast<R>(std::numeric_limits<I>::lowest());
  static constexpr R kHighest = pastLargest<I, R>() * (1 - std::numeric_limits<R>::epsilon() / 2);

  R operator()(R value) const { return isNan(value) ? 0 : std::clamp(value, kLowest, kHighest); }
  template <class P>
  WEFT_HOT P packetOp(const P& values) const {
    const P clamped = eigen::pmin(eigen::pmax(values, eigen::pset1<P>(kLowest)), eigen::pset1<P>(kHighest));
    return packets::whereNan(values, eigen::pzero(values), clamped);
  }
};

/// Whether a packet of From turns into one packet of To.
template <class From, class To>
constexpr bool convertsPackets() {
  if constexpr (kPacketSize<From> == 1 || kPacketSize<From> != kPacketSize<To>) {
    return false;
  } else if constexpr ((HalfFloat<From> && std::is_same_v<To, float>) ||
                       (HalfFloat<To> && std::is_same_v<From, float>)) {
    return eigen::type_casting_traits<From, To>::VectorizedCast;
  } else {
    return std::is_same_v<From, To> || (std::is_same_v<From, float> && std::is_same_v<To, int> && !WEFT_FINITE_MATH);
  }
}

template <class To, class From>
WEFT_HOT Packet<To> convertPacket(const Packet<From>& packet) {
  if constexpr (std::is_same_v<From, To>) {
    return packet;
  } else if constexpr (std::is_same_v<To, int>) {
    // No float is the largest int, so the lanes beyond it get their last bits from a mask.
    const auto isBeyond = eigen::pcmp_le(eigen::pset1<Packet<From>>(pastLargest<To, From>()), packet);
    const auto lastBits = eigen::pand(eigen::preinterpret<Packet<To>>(isBeyond), eigen::pset1<Packet<To>>(0x7F));
    return eigen::por(eigen::pcast<Packet<From>, Packet<To>>(ClampTo<To, From>{}.packetOp(packet)), lastBits);
  } else {
    return eigen::pcast<Packet<From>, Packet<To>>(packet);
  }
}

template <class To, class From>
WEFT_HOT Packet<To> loadAs(const From* data) {
  return convertPacket<To, From>(eigen::ploadu<Packet<From>>(data));
}

template <class From, class To>
WEFT_HOT void storeFrom(To* data, const Packet<From>& packet) {
  eigen::pstoreu(data, convertPacket<To, From>(packet));
}

/// A reducer whose totals can take a packet of Values at a time.
template <class Reducer, class Value = typename Reducer::Input>
concept FoldsPackets =
    requires { typename Reducer::Operation; } && Reducer::kMergeable && hasPacketOp<typename Reducer::Operation>() &&
    convertsPackets<Value, typename Reducer::Accumulator>();

/// The lanes in which a comparison holds.
template <template <class> class F, class T, class P>
WEFT_HOT P maskOf(const F<T>&, const P& a, const P& b) {
  if constexpr (std::is_same_v<F<T>, Less<T>>) return eigen::pcmp_lt(a, b);
  if constexpr (std::is_same_v<F<T>, LessEqual<T>>) return eigen::pcmp_le(a, b);
  if constexpr (std::is_same_v<F<T>, Greater<T>>) return eigen::pcmp_lt(b, a);
  if constexpr (std::is_same_v<F<T>, GreaterEqual<T>>) return eigen::pcmp_le(b, a);
  if constexpr (std::is_same_v<F<T>, Equal<T>>) return eigen::pcmp_eq(a, b);
  if constexpr (std::is_same_v<F<T>, NotEqual<T>>) return eigen::pandnot(eigen::ptrue(a), eigen::pcmp_eq(a, b));
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
