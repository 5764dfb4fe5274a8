// Reducers as kernels see them:
//   Input, Accumulator, Output
//   start()              the accumulator of nothing
//   add(acc, input)
//   merge(acc, other)    only if kMergeable; otherwise each output is reduced in order by one thread
//   finish(acc, count)
//   For<W>               optional: the same reducer for a wider type, which a cast of its result runs instead
//   as<W>()              with For, if the reducer has members: that reducer, with the same ones
//   Better, replaces(later, best)   optional, on the values of (position, value) pairs whose positions rise
#pragma once

#include "sums.h"

namespace weft::detail {

/// A reduction by an associative and commutative functor. `Self::start()` is its identity.
template <class T, class Wide, class Functor>
struct Fold {
  using Operation = Functor;
  using Input = T;
  using Accumulator = Wide;
  using Output = T;
  static constexpr bool kMergeable = Number<T>;  // Joining strings, say, is not commutative.
  static constexpr bool kNeedsInput = false;

  EIGEN_DEVICE_FUNC void add(Wide& total, const T& value) const { total = Operation{}(total, convert<Wide>(value)); }
  EIGEN_DEVICE_FUNC void merge(Wide& total, const Wide& other) const { total = Operation{}(total, other); }
  EIGEN_DEVICE_FUNC T finish(const Wide& total, Index) const { return convert<T>(total); }
};

template <class T, class Wide = AccumulatorOf<T>>
struct Sum : Fold<T, Wide, Add<Wide>> {
  static constexpr const char* kName = "sum";
  template <class W>
  using For = Sum<TotalOf<W>>;
  EIGEN_DEVICE_FUNC Wide start() const { return zero<Wide>(); }
};

/// Sums terms that are already wide, and rounds to T.
template <class T>
struct RoundedSum : Sum<AccumulatorOf<T>> {
  using Output = T;
  EIGEN_DEVICE_FUNC T finish(const AccumulatorOf<T>& total, Index) const { return convert<T>(total); }
};

template <class T>
using SumOfTerms = std::conditional_t<HalfFloat<T>, RoundedSum<T>, Sum<T>>;

template <class T>
struct Product : Fold<T, AccumulatorOf<T>, Multiply<AccumulatorOf<T>>> {
  static constexpr const char* kName = "prod";
  template <class W>
  using For = Product<TotalOf<W>>;
  EIGEN_DEVICE_FUNC AccumulatorOf<T> start() const { return convert<AccumulatorOf<T>>(1); }
};

/// A total that is wider than its operand, and can still be stored in the operand's type.
template <class Reducer, class T>
struct Promoted : Reducer {};

template <class Reducer>
struct OperandOf : std::type_identity<typename Reducer::Output> {};
template <class Reducer, class T>
struct OperandOf<Promoted<Reducer, T>> : std::type_identity<T> {};

template <class Reducer>
concept Widens = Number<typename Reducer::Output> && requires { typename Reducer::template For<double>; };

template <class T>
using SumOf = std::conditional_t<NarrowInteger<T>, Promoted<Sum<TotalOf<T>>, T>, Sum<T>>;
template <class T>
using ProductOf = std::conditional_t<NarrowInteger<T>, Promoted<Product<TotalOf<T>>, T>, Product<T>>;

/// No sum of integers overflows it.
template <class T>
using MeanAccumulator = std::conditional_t<std::is_integral_v<T>,
                                           std::conditional_t<sizeof(T) < 8, std::int64_t, Int128>, AccumulatorOf<T>>;

template <class T>
struct Mean;
template <class T>
struct GuardedMean;

template <class T>
constexpr auto meanOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return std::type_identity<Promoted<Mean<double>, bool>>{};
  } else if constexpr (RealFloat<T> && !std::is_same_v<T, half>) {
    return std::type_identity<GuardedMean<T>>{};
  } else {
    return std::type_identity<Mean<T>>{};
  }
}

template <class T>
using MeanOf = typename decltype(meanOf<T>())::type;

template <class T>
struct Mean : Sum<T, MeanAccumulator<T>> {
  static constexpr const char* kName = "mean";
  static constexpr bool kNeedsInput = std::is_integral_v<T>;  // Other types have NaN for the mean of nothing.
  template <class W>
  using For = MeanOf<W>;

  EIGEN_DEVICE_FUNC T finish(const MeanAccumulator<T>& total, Index count) const {
    return convert<T>(math::divide(total, convert<MeanAccumulator<T>>(count)));
  }
};

/// A mean whose sum may overflow. A second sum, of scaled terms, stands in when it does.
template <class T>
struct GuardedMean : SumsOf<T, 1, ScaledTerm<AccumulatorOf<T>, 0>, ScaledTerm<AccumulatorOf<T>, -40>> {
  using Wide = AccumulatorOf<T>;
  static constexpr const char* kName = "mean";
  static constexpr Wide kScale = 0x1p-40;
  template <class W>
  using For = MeanOf<W>;

  EIGEN_DEVICE_FUNC static std::size_t missing(const Sums<Wide, 2>& total) { return isFinite(total.of[0]) ? 0 : 1; }
  static void complete(Sums<Wide, 2>& total) { total.of[1] = total.of[0] * kScale; }

  EIGEN_DEVICE_FUNC T finish(const Sums<Wide, 2>& total, Index count) const {
    const bool fits = missing(total) == 0;
    return convert<T>((fits ? total.of[0] : total.of[1]) / (static_cast<Wide>(count) * (fits ? 1 : kScale)));
  }
};

/// The value that loses to every other: -inf for a maximum, where the type has one.
template <class T, bool IsMax>
EIGEN_DEVICE_FUNC T worstValue() {
  if constexpr (RealFloat<T>) {
    constexpr auto kInfinity = std::numeric_limits<AccumulatorOf<T>>::infinity();
    return convert<T>(IsMax ? -kInfinity : kInfinity);
  } else if constexpr (std::is_integral_v<T>) {
    return IsMax ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
  } else {
    return IsMax ? NumTraits<T>::lowest() : NumTraits<T>::highest();
  }
}

template <class T, bool IsMax, int NanMode>
struct Extreme : Fold<T, AccumulatorOf<T>, Extremum<AccumulatorOf<T>, IsMax, NanMode>> {
  static constexpr const char* kName = IsMax ? "maximum" : "minimum";
  using Wide = AccumulatorOf<T>;
  static constexpr bool kStartsAtNan = RealFloat<T> && NanMode == PropagateNumbers;

  EIGEN_DEVICE_FUNC Wide start() const {
    if constexpr (kStartsAtNan) {
      return std::numeric_limits<Wide>::quiet_NaN();
    } else {
      return worstValue<Wide, IsMax>();
    }
  }
  EIGEN_DEVICE_FUNC T finish(const Wide& best, Index count) const {
    return convert<T>(kStartsAtNan && count == 0 ? worstValue<Wide, IsMax>() : best);
  }
};

struct All : Fold<bool, bool, LogicalAnd<bool>> {
  static constexpr const char* kName = "all";
  EIGEN_DEVICE_FUNC bool start() const { return true; }
};

struct Any : Fold<bool, bool, LogicalOr<bool>> {
  static constexpr const char* kName = "any";
  EIGEN_DEVICE_FUNC bool start() const { return false; }
};

template <class IndexType>
struct MakePair {
  template <class T>
  EIGEN_DEVICE_FUNC Pair<IndexType, T> operator()(Index index, const T& value) const {
    return {static_cast<IndexType>(index), value};
  }
};

/// The (index, value) pair of the first NaN, or else of the first of the best values.
template <class IndexType, class T, bool IsMax>
struct BestPair {
  using Input = Pair<IndexType, T>;
  using Accumulator = Pair<IndexType, AccumulatorOf<T>>;
  using Output = Input;
  static constexpr const char* kName = IsMax ? "argmax" : "argmin";
  static constexpr bool kMergeable = true;
  static constexpr bool kNeedsInput = true;

  EIGEN_DEVICE_FUNC Accumulator start() const {
    return {std::numeric_limits<IndexType>::max(), worstValue<AccumulatorOf<T>, IsMax>()};
  }
  EIGEN_DEVICE_FUNC void add(Accumulator& best, const Input& pair) const {
    merge(best, {pair.first, convert<AccumulatorOf<T>>(pair.second)});
  }
  EIGEN_DEVICE_FUNC void merge(Accumulator& best, const Accumulator& other) const {
    // Bitwise logic keeps this free of branches.
    const int isNotWorse =
        int{isNan(other.second)} | (IsMax ? best.second <= other.second : other.second <= best.second);
    const int isNotBetter =
        int{isNan(best.second)} | (IsMax ? other.second <= best.second : best.second <= other.second);
    const bool wins = (isNotWorse & (int{other.first < best.first} | (isNotBetter ^ 1))) != 0;
    best.first = wins ? other.first : best.first;
    best.second = wins ? other.second : best.second;
  }
  EIGEN_DEVICE_FUNC Output finish(const Accumulator& best, Index) const {
    return {best.first, convert<T>(best.second)};
  }
};

template <class IndexType, class T, bool IsMax>
struct BestIndex : BestPair<IndexType, T, IsMax> {
  using Output = IndexType;
  using Better = Extremum<AccumulatorOf<T>, IsMax, PropagateNaN>;

  EIGEN_DEVICE_FUNC bool replaces(const AccumulatorOf<T>& later, const AccumulatorOf<T>& best) const {
    return (int{!(IsMax ? later <= best : best <= later)} & int{!isNan(best)}) != 0;
  }
  EIGEN_DEVICE_FUNC IndexType finish(const Pair<IndexType, AccumulatorOf<T>>& best, Index) const { return best.first; }
};

/// Reduces the partial results of a reduction that was split.
template <class Reducer>
struct MergeOf {
  using Input = typename Reducer::Accumulator;
  using Accumulator = Input;
  using Output = typename Reducer::Output;
  static constexpr bool kMergeable = true;

  EIGEN_DEVICE_FUNC Accumulator start() const { return reducer.start(); }
  EIGEN_DEVICE_FUNC void add(Accumulator& total, const Input& other) const { reducer.merge(total, other); }
  EIGEN_DEVICE_FUNC void merge(Accumulator& total, const Input& other) const { reducer.merge(total, other); }
  EIGEN_DEVICE_FUNC Output finish(const Accumulator& total, Index count) const { return reducer.finish(total, count); }

  Reducer reducer;
};

/// A plain fold merges its totals itself.
template <class Reducer>
auto mergerOf(const Reducer& reducer) {
  if constexpr (requires { typename Reducer::Operation; } &&
                std::is_same_v<typename Reducer::Input, typename Reducer::Accumulator>) {
    return reducer;
  } else {
    return MergeOf<Reducer>{reducer};
  }
}
template <class Reducer>
auto mergerOf(const MergeOf<Reducer>& merger) {
  return merger;
}

}  // namespace weft::detail
