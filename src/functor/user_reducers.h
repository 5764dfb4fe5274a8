// Reducers in Eigen's protocol: the named ones, and the adapter that lets kernels run any of them.
#pragma once

#include <new>

#include "../core/sealed.h"
#include "reducers.h"

namespace weft::detail {

namespace sealed {

/// Gives one of weft's reducers Eigen's members, for code that calls them itself or derives from it.
template <class HiddenReducer>
class EigenMembers {
  using Reducer = typename HiddenReducer::type;

 public:
  using T = typename Reducer::Input;

  EIGEN_DEVICE_FUNC T initialize() const { return narrow(Reducer{}.start()); }
  EIGEN_DEVICE_FUNC void reduce(const T& value, T* total) const {
    auto wide = Reducer{}.start();
    Reducer{}.add(wide, *total);
    Reducer{}.add(wide, value);
    *total = narrow(wide);
  }
  EIGEN_DEVICE_FUNC T finalize(const T& total) const { return total; }

 private:
  EIGEN_DEVICE_FUNC static T narrow(const typename Reducer::Accumulator& wide) { return Reducer{}.finish(wide, 1); }
};

}  // namespace sealed

template <class Reducer>
using EigenProtocol = sealed::EigenMembers<typename sealed::Hidden<Reducer>::Tag>;

}  // namespace weft::detail

namespace weft::internal {

template <class T>
struct SumReducer : detail::EigenProtocol<detail::Sum<T>> {};
template <class T>
struct ProdReducer : detail::EigenProtocol<detail::Product<T>> {};
template <class T, int NanMode = PropagateFast>
struct MaxReducer : detail::EigenProtocol<detail::Extreme<T, true, NanMode>> {};
template <class T, int NanMode = PropagateFast>
struct MinReducer : detail::EigenProtocol<detail::Extreme<T, false, NanMode>> {};
struct AndReducer : detail::EigenProtocol<detail::All> {};
struct OrReducer : detail::EigenProtocol<detail::Any> {};
template <class P>
struct ArgMaxPairReducer
    : detail::EigenProtocol<detail::BestPair<typename P::first_type, typename P::second_type, true>> {};
template <class P>
struct ArgMinPairReducer
    : detail::EigenProtocol<detail::BestPair<typename P::first_type, typename P::second_type, false>> {};

template <class T>
struct MeanReducer {
  EIGEN_DEVICE_FUNC T initialize() const { return detail::zero<T>(); }
  EIGEN_DEVICE_FUNC void reduce(const T& value, T* total) {
    *total = detail::math::add(*total, value);
    ++count_;
  }
  EIGEN_DEVICE_FUNC T finalize(const T& total) const { return detail::math::divide(total, detail::convert<T>(count_)); }

 private:
  Index count_ = 0;
};

/// Programs specialise this for their reducers. weft needs nothing from it.
template <class Reducer, class Device>
struct reducer_traits {
  enum { Cost = 1, PacketAccess = false, IsStateful = false, IsExactlyAssociative = true };
};

}  // namespace weft::internal

namespace weft::detail {

/// A user's reducer. Eigen's protocol has no way to join two partial results (`reduce` may square its argument, or
/// count it), so each output is reduced in order with a copy of its own, unless the reducer also has `combine`.
template <class UserReducer, class T>
struct Adapted {
  using Input = T;
  using Total = std::remove_cvref_t<decltype(std::declval<UserReducer&>().initialize())>;
  using Output = std::remove_cvref_t<decltype(std::declval<UserReducer&>().finalize(std::declval<Total>()))>;
  static constexpr const char* kName = "reduce";
  static constexpr bool kMergeable = false;
  static constexpr bool kNeedsInput = false;

  struct Accumulator {
    UserReducer reducer;
    Total total;
  };

  EIGEN_DEVICE_FUNC Accumulator start() const {
    UserReducer copy = prototype;
    const Total total = copy.initialize();
    return {copy, total};
  }
  EIGEN_DEVICE_FUNC void add(Accumulator& state, const T& value) const { state.reducer.reduce(value, &state.total); }
  EIGEN_DEVICE_FUNC Output finish(Accumulator state, Index) const { return state.reducer.finalize(state.total); }

#if WEFT_HAS_CUDA
  __device__ void requireDeviceCode(const T& value) const {
    UserReducer copy = prototype;
    Total total = copy.initialize();
    copy.reduce(value, &total);
    copy.finalize(total);
  }
#endif

  UserReducer prototype;
};

template <class UserReducer>
using UsersTotal = std::remove_cvref_t<decltype(std::declval<UserReducer&>().initialize())>;

template <class UserReducer>
concept Combinable =
    requires(const UserReducer& reducer, UsersTotal<UserReducer> total) { reducer.combine(total, &total); };

template <Combinable UserReducer, class T>
struct Adapted<UserReducer, T> {
  using Input = T;
  using Accumulator = std::remove_cvref_t<decltype(std::declval<UserReducer&>().initialize())>;
  using Output = std::remove_cvref_t<decltype(std::declval<UserReducer&>().finalize(std::declval<Accumulator>()))>;
  static constexpr const char* kName = "reduce";
  static constexpr bool kMergeable = true;
  static constexpr bool kNeedsInput = false;

  EIGEN_DEVICE_FUNC Accumulator start() const { return reducer.initialize(); }
  EIGEN_DEVICE_FUNC void add(Accumulator& total, const T& value) const { reducer.reduce(value, &total); }
  EIGEN_DEVICE_FUNC void merge(Accumulator& total, const Accumulator& other) const { reducer.combine(other, &total); }
  EIGEN_DEVICE_FUNC Output finish(const Accumulator& total, Index) const { return reducer.finalize(total); }

#if WEFT_HAS_CUDA
  __device__ void requireDeviceCode(const T& value) const {
    Accumulator total = reducer.initialize();
    reducer.reduce(value, &total);
    reducer.combine(total, &total);
    reducer.finalize(total);
  }
#endif

  UserReducer reducer;
};

// Exact types only: a class derived from one of these may have changed its members.
template <class UserReducer>
struct BuiltInFor : std::type_identity<void> {};
template <class T>
struct BuiltInFor<internal::SumReducer<T>> : std::type_identity<SumOf<T>> {};
template <class T>
struct BuiltInFor<internal::ProdReducer<T>> : std::type_identity<ProductOf<T>> {};
template <class T>
struct BuiltInFor<internal::MeanReducer<T>> : std::type_identity<MeanOf<T>> {};
template <class T, int NanMode>
struct BuiltInFor<internal::MaxReducer<T, NanMode>> : std::type_identity<Extreme<T, true, NanMode>> {};
template <class T, int NanMode>
struct BuiltInFor<internal::MinReducer<T, NanMode>> : std::type_identity<Extreme<T, false, NanMode>> {};
template <>
struct BuiltInFor<internal::AndReducer> : std::type_identity<All> {};
template <>
struct BuiltInFor<internal::OrReducer> : std::type_identity<Any> {};
template <class I, class T>
struct BuiltInFor<internal::ArgMaxPairReducer<Pair<I, T>>> : std::type_identity<BestPair<I, T, true>> {};
template <class I, class T>
struct BuiltInFor<internal::ArgMinPairReducer<Pair<I, T>>> : std::type_identity<BestPair<I, T, false>> {};

template <class T, class UserReducer>
EIGEN_DEVICE_FUNC auto adaptReducer(const UserReducer& reducer) {
  if constexpr (std::is_void_v<typename BuiltInFor<UserReducer>::type>) {
    return Adapted<UserReducer, T>{reducer};
  } else {
    return typename BuiltInFor<UserReducer>::type{};
  }
}

}  // namespace weft::detail
