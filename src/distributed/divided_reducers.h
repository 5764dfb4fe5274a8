// Reducers whose work is divided among ranks.
#pragma once

#include "../functor/reducers.h"
#include "transport.h"

namespace weft::detail {

/// How a reducer's work divides: each rank folds with `Partial`, and their results combine by `kHow`.
template <class Reducer>
struct Divided;
template <class T>
struct Divided<Sum<T>> {
  using Partial = Sum<AccumulatorOf<T>>;
  static constexpr Reduction kHow = Reduction::Sum;
};
template <class T>
struct Divided<Mean<T>> {
  using Partial = Sum<MeanAccumulator<T>>;
  static constexpr Reduction kHow = Reduction::Sum;
};
template <class Reducer, class T>
struct Divided<Promoted<Reducer, T>> : Divided<Reducer> {};

/// A sum times a power of two that keeps the sum over all ranks finite.
template <class R>
struct ScaledSum : GuardedMean<R> {
  EIGEN_DEVICE_FUNC R finish(const Sums<R, 2>& total, Index) const {
    return ScaledSum::missing(total) == 0 ? total.of[0] * scale : total.of[1] * (scale / ScaledSum::kScale);
  }
  R scale;
};

template <class T>
struct Divided<GuardedMean<T>> {
  using Partial = ScaledSum<AccumulatorOf<T>>;
  static constexpr Reduction kHow = Reduction::Sum;
};
template <class T>
struct Divided<Product<T>> {
  using Partial = Product<AccumulatorOf<T>>;
  static constexpr Reduction kHow = Reduction::Product;
};
template <class T, bool IsMax>
struct Divided<Extreme<T, IsMax, PropagateFast>> {
  using Partial = Extreme<AccumulatorOf<T>, IsMax, PropagateFast>;
  static constexpr Reduction kHow = IsMax ? Reduction::Max : Reduction::Min;
};

template <class Reducer, class Total>
struct FinishTotal {
  EIGEN_DEVICE_FUNC auto operator()(const Total& total) const {
    if constexpr (KeepsSums<Reducer>) {
      return convert<typename Reducer::Output>(total / (static_cast<Total>(count) * partial.scale));
    } else {
      return Reducer().finish(total, count);
    }
  }
  Index count;
  typename Divided<Reducer>::Partial partial;
};

template <Integer T>
struct MeanOfHalves {
  EIGEN_DEVICE_FUNC T operator()(T high, T low) const {
    return static_cast<T>((high * (Int128{1} << 32) + low) / count);
  }
  Index count;
};

}  // namespace weft::detail
