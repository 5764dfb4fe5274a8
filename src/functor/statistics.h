// The reducers of variances, norms and logarithms of sums. None cancels, or leaves the range of a result that fits.
#pragma once

#include "maths.h"
#include "reducers.h"

namespace weft::detail {

/// Whether sums of these, or of their squares, can leave the range of the type that statistics are computed in.
template <class T>
concept FillsRange = RealFloat<RealOf<T>> && !std::is_same_v<T, half>;

template <class R, bool IsGuarded, class... Leading>
using Squares = std::conditional_t<IsGuarded, GuardedSquares<R, Leading...>, PlainSquares<R, Leading...>>;

template <class R>
struct HalfOfMean : GuardedMean<R> {
  EIGEN_DEVICE_FUNC R finish(const Sums<R, 2>& total, Index count) const {
    return GuardedMean<R>::finish(total, count) / 2;
  }
};

/// Folds the deviations from a first estimate of the mean, and corrects for that estimate's rounding. Where they are
/// guarded they come halved, as the difference of two finite numbers may overflow.
template <class R, bool IsGuarded>
struct Moments : Squares<R, IsGuarded, ScaledTerm<R, 0>> {
  using Total = typename Squares<R, IsGuarded, ScaledTerm<R, 0>>::Accumulator;
  static constexpr R kShare = IsGuarded ? 0.5 : 1;  ///< of a deviation that an input is

  struct Spread {
    R mean;
    R squares;  ///< of the distances from the mean, over the unit
    R unit;
  };

  /// Where the plain sums are in range.
  EIGEN_DEVICE_FUNC static Spread plainSpreadOf(const Total& total, Index count) {
    const R mean = total.of[0] / static_cast<R>(count);
    const R central = std::fma(-mean, total.of[0], total.of[1]);
    return {mean, central < 0 ? 0 : central, 1};
  }

  EIGEN_DEVICE_FUNC static Spread spreadOf(const Total& total, Index count) {
    if (Moments::missing(total) == 0) return plainSpreadOf(total, count);
    const auto [squares, unit] = Moments::squaresIn(total);
    const R perUnit = unit > 1 ? GuardedSquares<R>::kDown : GuardedSquares<R>::kUp;
    // Beside terms so large that their sum overflows, the correction is nothing.
    const Spread scaled = plainSpreadOf({{isFinite(total.of[0]) ? total.of[0] * perUnit : 0, squares}}, count);
    return {scaled.mean * unit, scaled.squares, unit};
  }
};

template <class R, bool IsGuarded, bool TakesRoot>
struct Variance : Moments<R, IsGuarded> {
  static constexpr const char* kName = TakesRoot ? "stddev" : "variance";

  EIGEN_DEVICE_FUNC R finish(const typename Variance::Total& total, Index count) const {
    const auto spread = Variance::spreadOf(total, count);
    const R variance = spread.squares / static_cast<R>(count > ddof ? count - ddof : 0);
    const R unit = spread.unit / Variance::kShare;
    return TakesRoot ? std::sqrt(variance) * unit : variance * unit * unit;
  }

  Index ddof;
};

/// What to subtract from each input, and then to multiply it by, for mean 0 and variance 1.
template <class R, bool IsGuarded>
struct Standardisation : Moments<R, IsGuarded> {
  using Output = Pair<R, R>;
  static constexpr const char* kName = "variance";

  EIGEN_DEVICE_FUNC Output finish(const typename Standardisation::Total& total, Index count) const {
    const auto spread = Standardisation::spreadOf(total, count);
    const R variance = spread.squares * (1 / static_cast<R>(count));
    const R floor = epsilon * (Standardisation::kShare * Standardisation::kShare);
    // Beside a floor of ordinary size, a tiny variance needs no scaling, and the floor could not take any.
    if (spread.unit == 1 || (spread.unit < 1 && floor > kOrdinary))
      return {spread.mean, Rsqrt<R>{}(variance * spread.unit * spread.unit + floor)};
    const R perUnit = spread.unit > 1 ? GuardedSquares<R>::kDown : GuardedSquares<R>::kUp;
    return {spread.mean, Rsqrt<R>{}(variance + floor * perUnit * perUnit) * perUnit};
  }

  static constexpr R kOrdinary = GuardedSquares<R>::kTiny;
  R epsilon;
};

template <class R, bool IsGuarded>
struct RootOfSquares : Squares<R, IsGuarded> {
  static constexpr const char* kName = "norm";
  template <class W>
  using For = RootOfSquares<RealOf<W>, IsGuarded>;

  EIGEN_DEVICE_FUNC R finish(const typename Squares<R, IsGuarded>::Accumulator& total, Index) const {
    const auto [squares, unit] = RootOfSquares::squaresIn(total);
    return std::sqrt(squares) * unit;
  }
};

/// One over the root of the mean square and epsilon.
template <class R, bool IsGuarded>
struct InverseRms : Squares<R, IsGuarded> {
  static constexpr const char* kName = "rmsNorm";
  EIGEN_DEVICE_FUNC R finish(const typename Squares<R, IsGuarded>::Accumulator& total, Index count) const {
    const auto [squares, unit] = InverseRms::squaresIn(total);
    const R mean = squares / static_cast<R>(count);
    return unit == 1 ? Rsqrt<R>{}(mean + epsilon) : 1 / std::hypot(std::sqrt(mean) * unit, std::sqrt(epsilon));
  }
  R epsilon;
};

/// A norm of any finite order but 0. Its powers are relative to the magnitude that counts most, so none exceeds 1.
template <class R>
struct RootOfPowers {
  using Input = R;
  using Output = R;
  struct Accumulator {
    R scale;
    R powers;  ///< 0 only before the first term
  };
  static constexpr const char* kName = "norm";
  static constexpr bool kMergeable = true;
  static constexpr bool kNeedsInput = false;

  EIGEN_DEVICE_FUNC Accumulator start() const { return {0, 0}; }
  EIGEN_DEVICE_FUNC void add(Accumulator& total, R magnitude) const { merge(total, {magnitude, 1}); }
  EIGEN_DEVICE_FUNC void merge(Accumulator& total, Accumulator other) const {
    if (other.powers == 0) return;
    if (total.powers == 0 || (order > 0 ? other.scale > total.scale : other.scale < total.scale)) {
      const Accumulator lesser = total;
      total = other;
      other = lesser;
    }
    if (other.powers != 0)
      total.powers += other.powers * (other.scale == total.scale ? 1 : std::pow(other.scale / total.scale, order));
  }
  EIGEN_DEVICE_FUNC R finish(const Accumulator& total, Index) const {
    const R root = std::pow(total.powers, 1 / order);
    return total.powers == 0 ? root : total.scale == 0 && !isNan(root) ? 0 : total.scale * root;
  }

  R order;
};

/// The largest of magnitudes, or the negative of the largest of their negatives.
template <class R>
struct ExtremeMagnitude : Extreme<R, true, PropagateNaN> {
  static constexpr const char* kName = "norm";
  EIGEN_DEVICE_FUNC R finish(const R& best, Index count) const { return count == 0 && sign > 0 ? 0 : best * sign; }
  R sign;
};

/// A shift that is safe to subtract: the maximum, or zero if that is not finite.
template <class R>
struct FiniteMaximum : Extreme<R, true, PropagateNaN> {
  static constexpr const char* kName = "logSumExp";
  EIGEN_DEVICE_FUNC R finish(const R& best, Index) const { return isFinite(best) ? best : 0; }
};

/// logSumExp in one pass: the largest value so far, and the sum of the others' powers relative to it.
template <class R>
struct RunningLogSumExp {
  using Input = R;
  using Output = R;
  struct Accumulator {
    R largest;
    R others;
  };
  static constexpr const char* kName = "logSumExp";
  static constexpr bool kMergeable = true;
  static constexpr bool kNeedsInput = false;
  template <class W>
  using For = RunningLogSumExp<RealOf<W>>;

  EIGEN_DEVICE_FUNC Accumulator start() const { return {worstValue<R, true>(), 0}; }
  EIGEN_DEVICE_FUNC void add(Accumulator& total, R value) const { merge(total, {value, 0}); }
  EIGEN_DEVICE_FUNC void merge(Accumulator& total, const Accumulator& other) const {
    const bool overtakes = other.largest > total.largest;
    const Accumulator upper = overtakes ? other : total;
    const Accumulator lower = overtakes ? total : other;
    // Two equal infinities have no difference.
    const R power = lower.largest == upper.largest ? 1 : std::exp(lower.largest - upper.largest);
    total = {upper.largest, upper.others + (1 + lower.others) * power};
  }
  EIGEN_DEVICE_FUNC R finish(const Accumulator& total, Index) const { return total.largest + std::log1p(total.others); }
};

/// A value if it is on the chosen side of 1, or else 0. NaN counts as below.
template <class R, bool IsBelow>
struct TermBesideOne {
  EIGEN_DEVICE_FUNC R operator()(R value) const { return (value >= 1) != IsBelow ? value : 0; }
  template <class P>
  P packetOp(const P& values) const {
    const P reachesOne = eigen::pcmp_le(eigen::pset1<P>(1), values);
    return IsBelow ? eigen::pandnot(values, reachesOne) : eigen::pand(values, reachesOne);
  }
};

/// The logarithm of a sum whose largest terms are 1. The others are kept apart, so that it does not round them away.
template <class R>
struct LogOfSum : SumsOf<R, 2, TermBesideOne<R, false>, TermBesideOne<R, true>> {
  static constexpr const char* kName = "logSumExp";
  EIGEN_DEVICE_FUNC R finish(const Sums<R, 2>& total, Index) const { return std::log1p(total.of[0] - 1 + total.of[1]); }
};

}  // namespace weft::detail
