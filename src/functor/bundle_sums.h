// Wide sums for the lanes of a bundle. The CPU keeps them as packets, which compilers do not find by themselves.
#pragma once

#include "../core/grid.h"
#include "maths.h"

namespace weft::detail {

template <class T, int Lanes>
struct BundleSums {
  using W = AccumulatorOf<T>;

  template <class From>
  EIGEN_DEVICE_FUNC WEFT_HOT void add(const Bundle<From, Lanes>& given, W weight) {
    if constexpr (kTakesPackets<From>) {
      update([&]<class P>(P sum, int i) {
        return eigen::pmadd(eigen::ploadu<P>(given.lane + i), eigen::pset1<P>(weight), sum);
      });
    } else {
      const Bundle<From, Lanes> values = given;  // One load on a GPU.
      for (int i = 0; i < Lanes; ++i) lane[i] = math::multiplyAdd(convert<W>(values.lane[i]), weight, lane[i]);
    }
  }

  template <class From>
  EIGEN_DEVICE_FUNC WEFT_HOT void add(const Bundle<From, Lanes>& given, const Bundle<From, Lanes>& factors) {
    if constexpr (kTakesPackets<From>) {
      update([&]<class P>(P sum, int i) {
        return eigen::pmadd(eigen::ploadu<P>(given.lane + i), eigen::ploadu<P>(factors.lane + i), sum);
      });
    } else {
      const Bundle<From, Lanes> values = given;
      const Bundle<From, Lanes> weights = factors;
      for (int i = 0; i < Lanes; ++i)
        lane[i] = math::multiplyAdd(convert<W>(values.lane[i]), convert<W>(weights.lane[i]), lane[i]);
    }
  }

  EIGEN_DEVICE_FUNC WEFT_HOT void add(const BundleSums& other, W weight) {
    if constexpr (kTakesPackets<W>) {
      update([&]<class P>(P sum, int i) {
        return eigen::pmadd(eigen::ploadu<P>(other.lane + i), eigen::pset1<P>(weight), sum);
      });
    } else {
      for (int i = 0; i < Lanes; ++i) lane[i] += other.lane[i] * weight;
    }
  }

  EIGEN_DEVICE_FUNC WEFT_HOT Bundle<T, Lanes> rounded() const {
    Bundle<T, Lanes> out;
    if constexpr (kTakesPackets<T>) {
      forEachPacket([&]<class P>(P sum, int i) { eigen::pstoreu(out.lane + i, sum); });
    } else {
      for (int i = 0; i < Lanes; ++i) out.lane[i] = convert<T>(lane[i]);
    }
    return out;
  }

  W lane[Lanes] = {};

 private:
  template <class From>
  static constexpr bool kTakesPackets =
      std::is_floating_point_v<From> && std::is_same_v<From, W> && kPacketSize<W> > 1 && Lanes % 4 == 0;

  template <class Visit>
  WEFT_HOT void forEachPacket(const Visit& visit) const {
    using P = decltype(withoutAttributes(typename eigen::find_best_packet<W, Lanes>::type()));
    WEFT_UNROLL_HOST
    for (int i = 0; i < Lanes; i += packets::kLanesOf<P>) visit(eigen::ploadu<P>(lane + i), i);
  }

  template <class Next>
  WEFT_HOT void update(const Next& next) {
    forEachPacket([&](auto sum, int i) { eigen::pstoreu(lane + i, next(sum, i)); });
  }
};

}  // namespace weft::detail
