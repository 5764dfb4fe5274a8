// Reducers that keep several sums of one input. Statistics use the later ones only where the first leave the range of
// their type. Such a reducer also has
//   kQuick             how many of the sums ordinary data needs
//   missing(total)     the further sum that this total needs, or 0
//   complete(total)    derives the further sums from the quick ones, so that totals can be merged
#pragma once

#include <tuple>

#include "../core/dimensions.h"
#include "arithmetic.h"

namespace weft::detail {

template <std::floating_point R>
constexpr R powerOfTwo(int exponent) {
  if (exponent == 0) return 1;
  const R root = powerOfTwo<R>(exponent / 2);
  return root * root * (exponent % 2 == 0 ? R(1) : exponent > 0 ? R(2) : R(0.5));
}

/// A value times 2^Exponent, or the square of that.
template <class R, int Exponent, bool IsSquared = false>
struct ScaledTerm {
  static constexpr R kScale = powerOfTwo<R>(Exponent);

  EIGEN_DEVICE_FUNC R operator()(R value) const {
    const R scaled = Exponent == 0 ? value : value * kScale;
    return IsSquared ? scaled * scaled : scaled;
  }
  template <class P>
  P packetOp(const P& values) const {
    const P scaled = Exponent == 0 ? values : eigen::pmul(values, eigen::pset1<P>(kScale));
    return IsSquared ? eigen::pmul(scaled, scaled) : scaled;
  }
};

template <class R, std::size_t Count>
struct Sums {
  R of[Count];
};

template <RealFloat T, std::size_t Quick, class... Terms>
struct SumsOf {
  using Wide = AccumulatorOf<T>;
  using Input = T;
  using Accumulator = Sums<Wide, sizeof...(Terms)>;
  using Output = T;
  using AllTerms = std::tuple<Terms...>;
  static constexpr std::size_t kQuick = Quick;
  static constexpr bool kMergeable = true;
  static constexpr bool kNeedsInput = false;

  EIGEN_DEVICE_FUNC Accumulator start() const { return {}; }
  EIGEN_DEVICE_FUNC void add(Accumulator& total, const T& value) const {
    merge(total, {{Terms{}(convert<Wide>(value))...}});
  }
  EIGEN_DEVICE_FUNC void merge(Accumulator& total, const Accumulator& other) const {
    for (std::size_t i = 0; i < sizeof...(Terms); ++i) total.of[i] += other.of[i];
  }

  EIGEN_DEVICE_FUNC static std::size_t missing(const Accumulator&) { return 0; }
  static void complete(Accumulator&) {}
};

template <class Reducer>
concept KeepsSums = requires { Reducer::kQuick; };

/// Scaled by 2^-kShift, up to 2^40 squares have a finite sum. Scaled by 2^kShift, none of a tiny sum's underflows.
template <class R>
inline constexpr int kShift = std::numeric_limits<R>::max_exponent * 11 / 16;

/// A sum of squares after any `Leading` sums, and the same with its terms scaled down and up.
template <std::floating_point R, class... Leading>
struct GuardedSquares : SumsOf<R, sizeof...(Leading) + 1, Leading..., ScaledTerm<R, 0, true>,
                               ScaledTerm<R, -kShift<R>, true>, ScaledTerm<R, kShift<R>, true>> {
  using Total = Sums<R, sizeof...(Leading) + 3>;
  static constexpr std::size_t kPlain = sizeof...(Leading);
  static constexpr R kUp = powerOfTwo<R>(kShift<R>);
  static constexpr R kDown = 1 / kUp;
  static constexpr R kTiny = powerOfTwo<R>(-std::numeric_limits<R>::max_exponent * 5 / 8);

  EIGEN_DEVICE_FUNC static std::size_t missing(const Total& total) {
    return !isFinite(total.of[kPlain]) ? kPlain + 1 : total.of[kPlain] < kTiny ? kPlain + 2 : 0;
  }
  static void complete(Total& total) {
    total.of[kPlain + 1] = total.of[kPlain] * kDown * kDown;
    total.of[kPlain + 2] = total.of[kPlain] * kUp * kUp;
  }

  /// The sum of the squares of the terms over a unit, and that unit.
  EIGEN_DEVICE_FUNC static Pair<R, R> squaresIn(const Total& total) {
    if (missing(total) == 0) return {total.of[kPlain], 1};
    return missing(total) == kPlain + 1 ? Pair<R, R>{total.of[kPlain + 1], R{kUp}}
                                        : Pair<R, R>{total.of[kPlain + 2], R{kDown}};
  }
};

/// The same for terms whose squares are known to stay in range.
template <std::floating_point R, class... Leading>
struct PlainSquares : SumsOf<R, sizeof...(Leading) + 1, Leading..., ScaledTerm<R, 0, true>> {
  EIGEN_DEVICE_FUNC static Pair<R, R> squaresIn(const Sums<R, sizeof...(Leading) + 1>& total) {
    return {total.of[sizeof...(Leading)], 1};
  }
};

}  // namespace weft::detail
