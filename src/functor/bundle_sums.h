// Wide sums for the lanes of a bundle. The CPU keeps them as packets, which compilers do not find by themselves.
#pragma once

#include "../core/grid.h"
#include "maths.h"

namespace weft::detail {

/// Whether so many numbers make whole packets. They never do in a file that nvcc compiles.
template <class T, int Lanes>
concept FillsPackets = std::floating_point<T> && kPacketSize<T> > 1 && Lanes % 4 == 0;

/// Sets each packet of `out` to `f` of the packets at the same place in `in`.
template <class T, int Lanes, class F, std::same_as<T>... In>
  requires FillsPackets<T, Lanes>
WEFT_HOT void mapPackets(T (&out)[Lanes], const F& f, const In (&... in)[Lanes]) {
  using P = decltype(withoutAttributes(typename eigen::find_best_packet<T, Lanes>::type()));
  WEFT_UNROLL_HOST
  for (int i = 0; i < Lanes; i += packets::kLanesOf<P>) eigen::pstoreu(out + i, f(eigen::ploadu<P>(in + i)...));
}

template <class T, int Lanes>
struct BundleSums {
  using W = AccumulatorOf<T>;

  /// `Terms` is a bundle, or other sums.
  template <class Terms>
  EIGEN_DEVICE_FUNC WEFT_HOT void add(const Terms& terms, W weight) {
    if constexpr (kTakesPackets<std::remove_extent_t<decltype(Terms::lane)>>) {
      const auto next = [weight]<class P>(P term, P sum) { return eigen::pmadd(term, eigen::pset1<P>(weight), sum); };
      mapPackets(lane, next, terms.lane, lane);
    } else {
      const Terms values = terms;  // One load on a GPU.
      for (int i = 0; i < Lanes; ++i) lane[i] = math::multiplyAdd(convert<W>(values.lane[i]), weight, lane[i]);
    }
  }

  template <class From>
  EIGEN_DEVICE_FUNC WEFT_HOT void addProducts(const Bundle<From, Lanes>& left, const Bundle<From, Lanes>& right) {
    if constexpr (kTakesPackets<From>) {
      mapPackets(lane, [](auto a, auto b, auto sum) { return eigen::pmadd(a, b, sum); }, left.lane, right.lane, lane);
    } else {
      const Bundle<From, Lanes> a = left;
      const Bundle<From, Lanes> b = right;
      for (int i = 0; i < Lanes; ++i)
        lane[i] = math::multiplyAdd(convert<W>(a.lane[i]), convert<W>(b.lane[i]), lane[i]);
    }
  }

  EIGEN_DEVICE_FUNC WEFT_HOT Bundle<T, Lanes> rounded() const {
    Bundle<T, Lanes> out;
    if constexpr (kTakesPackets<T>) {
      mapPackets(out.lane, [](auto sum) { return sum; }, lane);
    } else {
      for (int i = 0; i < Lanes; ++i) out.lane[i] = convert<T>(lane[i]);
    }
    return out;
  }

  W lane[Lanes] = {};

 private:
  template <class From>
  static constexpr bool kTakesPackets = std::is_same_v<From, W> && FillsPackets<W, Lanes>;
};

}  // namespace weft::detail
