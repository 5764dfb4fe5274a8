// How the slices that share an index are combined. It is a value, so one kernel serves all.
#pragma once

#include "../operands.h"

namespace weft::detail {

enum class Combine { Add, Multiply, Min, Max, Mean, SqrtN };

template <class T>
struct Combiner {
  EIGEN_DEVICE_FUNC T start() const {
    if constexpr (!Complex<T>) {
      if (how == Combine::Min) return worstValue<T, false>();
      if (how == Combine::Max) return worstValue<T, true>();
    }
    return convert<T>(how == Combine::Multiply ? 1 : 0);
  }

  EIGEN_DEVICE_FUNC T operator()(const T& a, const T& b) const {
    if constexpr (!Complex<T>) {
      if (how == Combine::Min) return Extremum<T, false, PropagateNaN>{}(a, b);
      if (how == Combine::Max) return Extremum<T, true, PropagateNaN>{}(a, b);
    }
    return how == Combine::Multiply ? math::multiply(a, b) : math::add(a, b);
  }

  /// Calls `use` with the same operation, which for sums is no longer chosen for each element.
  template <class Use>
  EIGEN_DEVICE_FUNC WEFT_INLINE void withOperation(const Use& use) const {
    const bool adds = how == Combine::Add || how == Combine::Mean || how == Combine::SqrtN;
    adds ? use([](const T& a, const T& b) { return math::add(a, b); }) : use(*this);
  }

  EIGEN_DEVICE_FUNC T finish(const T& total, Index count) const {
    if (how != Combine::Mean && how != Combine::SqrtN) return total;
    const auto n = static_cast<RealOf<T>>(count);
    if constexpr (!RealFloat<RealOf<T>>) {
      return total / n;
    } else {
      return math::divide(total, T(how == Combine::Mean ? n : std::sqrt(n)));
    }
  }

  Combine how;
};

template <class T>
void checkCombine(const char* operation, Combine how) {
  if (Complex<T> && (how == Combine::Min || how == Combine::Max))
    fail<Error>(operation, ": complex numbers have no minimum or maximum");
  if (std::is_integral_v<T> && how == Combine::SqrtN)
    fail<Error>(operation, ": SqrtN needs floating-point numbers; cast the tensor first");
  if (std::is_same_v<T, bool> && how == Combine::Mean)
    fail<Error>(operation, ": a mean of bool needs floating-point numbers; cast the tensor first");
}

}  // namespace weft::detail
