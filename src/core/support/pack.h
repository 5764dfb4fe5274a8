#pragma once

#include <cstddef>
#include <utility>

#include "../config.h"

namespace weft::detail {

template <std::size_t I, class T>
struct PackItem {
  T value;
};

template <class Sequence, class... Ts>
struct IndexedPack;
template <std::size_t... I, class... Ts>
struct IndexedPack<std::index_sequence<I...>, Ts...> : PackItem<I, Ts>... {};

/// A tuple that is an aggregate: trivially copyable into a kernel, and quick to compile.
template <class... Ts>
using Pack = IndexedPack<std::index_sequence_for<Ts...>, Ts...>;

template <std::size_t I, class T>
EIGEN_DEVICE_FUNC WEFT_INLINE constexpr const T& item(const PackItem<I, T>& pack) {
  return pack.value;
}
template <std::size_t I, class T>
EIGEN_DEVICE_FUNC WEFT_INLINE constexpr T& item(PackItem<I, T>& pack) {
  return pack.value;
}

template <std::size_t... I, class... Ts, class F>
WEFT_INLINE decltype(auto) unpack(const IndexedPack<std::index_sequence<I...>, Ts...>& pack, const F& f) {
  return f(item<I>(pack)...);
}

template <class First, class...>
struct FirstOf : std::type_identity<First> {};

}  // namespace weft::detail
