// A packet of sums of products, as all the CPU's products keep them in registers.
#pragma once

#include "../common/packets.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class W>
inline constexpr bool kMultipliesPackets = kPacketSize<W> > 1 && Multiply<W>::kHasPacketOp && !HalfFloat<W>;

/// One element in the place of a packet.
template <class W>
struct Single {
  W value;
};

/// The next narrower packet than P, or else a single element.
template <class P, class W>
using Narrower = std::conditional_t<(kLanesOf<HalfPacket<P>> < kLanesOf<P> && kLanesOf<HalfPacket<P>> > 1),
                                    HalfPacket<P>, Single<W>>;

template <class W>
using Widest = std::conditional_t<kMultipliesPackets<W>, Packet<W>, Single<W>>;

template <class P, class W>
struct PacketSum {
  static constexpr Index kLanes = kLanesOf<P>;
  static constexpr int kRegisters = 1;

  WEFT_HOT static P load(const W* values) { return eigen::ploadu<P>(values); }
  WEFT_HOT void add(const P& values, const W& factor) { sum = eigen::pmadd(values, eigen::pset1<P>(factor), sum); }
  WEFT_HOT void addEach(const P& values, const P& factors) { sum = eigen::pmadd(values, factors, sum); }
  WEFT_HOT void addMemory(const W* earlier) { sum = eigen::padd(load(earlier), sum); }
  WEFT_HOT void store(W* out) const { eigen::pstoreu(out, sum); }
  WEFT_HOT W total() const { return eigen::predux(sum); }

  P sum = eigen::pset1<P>(W(0));
};

/// The products with a factor's real and imaginary parts are summed apart, and joined once.
template <class P, Complex Z>
  requires requires(P packet) { packet.v; }
struct PacketSum<P, Z> {
  using V = typename packets::Parts<P>::V;
  static constexpr Index kLanes = kLanesOf<P>;
  static constexpr int kRegisters = 2;

  WEFT_HOT static P load(const Z* values) { return eigen::ploadu<P>(values); }
  WEFT_HOT void add(const P& values, const Z& factor) {
    byReal = eigen::pmadd(values.v, eigen::pset1<V>(factor.real()), byReal);
    byImag = eigen::pmadd(values.v, eigen::pset1<V>(factor.imag()), byImag);
  }
  WEFT_HOT void addEach(const P& values, const P& factors) {
    const packets::Parts<P> parts(factors);
    byReal = eigen::pmadd(values.v, parts.real, byReal);
    byImag = eigen::pmadd(values.v, parts.imag, byImag);
  }
  WEFT_HOT void addMemory(const Z* earlier) { byReal = eigen::padd(load(earlier).v, byReal); }
  WEFT_HOT void store(Z* out) const { eigen::pstoreu(out, joined()); }
  WEFT_HOT Z total() const { return eigen::predux(joined()); }
  WEFT_HOT P joined() const { return eigen::padd(P(byReal), eigen::pcplxflip(eigen::pconj(P(byImag)))); }

  V byReal = eigen::pset1<V>(RealOf<Z>(0));
  V byImag = byReal;
};

template <class W>
struct PacketSum<Single<W>, W> {
  static constexpr Index kLanes = 1;
  static constexpr int kRegisters = Complex<W> ? 2 : 1;

  WEFT_HOT static W load(const W* values) { return *values; }
  WEFT_HOT void add(const W& value, const W& factor) { sum = math::multiplyAdd(value, factor, sum); }
  WEFT_HOT void addEach(const W& value, const W& factor) { add(value, factor); }
  WEFT_HOT void addMemory(const W* earlier) { sum = math::add(*earlier, sum); }
  WEFT_HOT void store(W* out) const { *out = sum; }
  WEFT_HOT W total() const { return sum; }

  W sum = zero<W>();
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
