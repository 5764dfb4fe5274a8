// The rules that choose types, so that nothing is lost silently: of an operation, a scalar, a total and a store.
#pragma once

#include "scalar.h"

namespace weft::detail {

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <class A, class B>
concept MixedSigns = Integer<A> && Integer<B> && std::is_signed_v<A> != std::is_signed_v<B>;

/// Whether every value of From is one of To.
template <class To, class From>
constexpr bool holdsAll() {
  if constexpr (std::is_same_v<To, From>) {
    return true;
  } else if constexpr (!Number<To> || !Number<From> || (Complex<From> && !Complex<To>)) {
    return false;
  } else if constexpr (Complex<To>) {
    return holdsAll<RealOf<To>, RealOf<From>>();
  } else {
    using Wide = std::numeric_limits<To>;
    using Narrow = std::numeric_limits<From>;
    return Wide::digits >= Narrow::digits && Wide::max_exponent >= Narrow::max_exponent &&
           (Wide::is_signed || !Narrow::is_signed);
  }
}

template <class A, class B>
constexpr auto commonScalar() {
  if constexpr (std::is_same_v<A, B>) {
    return std::type_identity<A>{};
  } else if constexpr (Complex<A> || Complex<B>) {
    return std::type_identity<std::complex<typename decltype(commonScalar<RealOf<A>, RealOf<B>>())::type>>{};
  } else if constexpr ((HalfFloat<A> && std::is_same_v<B, bool>) || (HalfFloat<B> && std::is_same_v<A, bool>)) {
    return std::type_identity<std::conditional_t<HalfFloat<A>, A, B>>{};
  } else if constexpr (MixedSigns<A, B>) {
    using Usual = std::common_type_t<A, B>;
    using Signed = std::conditional_t<std::is_signed_v<Usual>, Usual, std::int64_t>;
    return std::type_identity<std::conditional_t<holdsAll<Signed, A>() && holdsAll<Signed, B>(), Signed, void>>{};
  } else if constexpr (requires { typename std::common_type_t<AccumulatorOf<A>, AccumulatorOf<B>>; }) {
    return std::type_identity<std::common_type_t<AccumulatorOf<A>, AccumulatorOf<B>>>{};
  } else {
    return std::type_identity<void>{};
  }
}

/// The type of an operation on an A and a B, or void if there is none.
template <class A, class B>
using CommonScalar = typename decltype(commonScalar<A, B>())::type;

/// Whether a tensor of To takes values of From without a cast.
template <class To, class From>
concept Stores = holdsAll<To, From>() || std::is_same_v<CommonScalar<To, From>, To>;

template <class S, class T>
constexpr auto heldScalar() {
  if constexpr (!Number<S> || !Number<T> || std::is_same_v<S, T>) {
    return std::type_identity<T>{};
  } else if constexpr (std::is_integral_v<T>) {
    return std::type_identity<std::conditional_t<std::is_integral_v<S>, T, S>>{};
  } else if constexpr (Complex<S> && !Complex<T>) {
    return std::type_identity<std::complex<AccumulatorOf<T>>>{};
  } else {
    return std::type_identity<AccumulatorOf<std::conditional_t<Complex<S>, T, RealOf<T>>>>{};
  }
}

/// The type that a scalar S is held in beside a tensor of T. A real one stays real.
template <class S, class T>
using HeldScalar = typename decltype(heldScalar<S, T>())::type;

/// Sums and products of these would soon overflow their own type.
template <class T>
concept NarrowInteger = std::is_integral_v<T> && sizeof(T) < 4;

/// The type of a sum, a product or a scan of T.
template <class T>
using TotalOf = std::conditional_t<NarrowInteger<T>, std::int64_t, T>;

/// Whether a total of Operand, whose own type is wider, can be stored in To. Eigen's programs store it so.
template <class To, class Operand>
concept StoresTotalOf = Stores<To, Operand> || (std::is_same_v<Operand, bool> && Number<To>);

/// The type of a result with a fraction.
template <class T>
using FractionalOf = std::conditional_t<std::is_integral_v<T>, double, T>;

template <class From, class To>
constexpr auto unroundedScalar() {
  if constexpr (!Number<From> || !Number<To> || std::is_same_v<To, bool>) {
    return std::type_identity<From>{};
  } else if constexpr (Complex<To> && !Complex<From>) {
    return unroundedScalar<From, RealOf<To>>();
  } else if constexpr (holdsAll<To, From>()) {
    return std::type_identity<To>{};
  } else if constexpr (std::is_integral_v<From> && RealFloat<To> && sizeof(From) < 8) {
    return std::type_identity<double>{};
  } else {
    return std::type_identity<AccumulatorOf<From>>{};
  }
}

/// The type in which a reduction, a scan or a contraction of From runs when its result is converted to To.
template <class From, class To>
using UnroundedScalar = typename decltype(unroundedScalar<From, To>())::type;

}  // namespace weft::detail
