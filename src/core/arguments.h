// Transposes what users pass as axes and extents (braces, or anything like an array) into std::array<Index, N>.
#pragma once

#include <span>
#include <type_traits>
#include <utility>

#include "eigen_adapter.h"
#include "shape.h"

namespace weft::detail {

template <class T>
concept IndexLike = std::is_convertible_v<T, Index>;

/// Ported programs hold extents in floating-point numbers. A fraction is dropped, as it is there.
template <IndexLike I>
EIGEN_DEVICE_FUNC constexpr Index indexOf(const I& given) {
  if constexpr (std::is_floating_point_v<I>) {
    if (!(given > I(-0x1p62) && given < I(0x1p62)))
      fail("an extent or an index of ", static_cast<double>(given), " is out of range");
  }
  return static_cast<Index>(given);
}

template <class T>
concept PairLike = requires(const T& pair) {
  { pair.first } -> IndexLike;
  { pair.second } -> IndexLike;
};

/// A std::map from axes to values is such a list too.
template <class A>
concept IndexMap = IndexLike<typename A::key_type> && IndexLike<typename A::mapped_type>;

template <class A>
concept IndexArray = IndexMap<A> || requires(const A& array) {
  { array[0] } -> IndexLike;
};

template <class A>
EIGEN_DEVICE_FUNC constexpr auto entryOf(const A& array, int axis) {
  if constexpr (IndexMap<A>) {
    const auto entry = array.find(axis);
    if (entry == array.end()) fail("a map of indices has no entry for axis ", axis);
    return entry->second;
  } else {
    return array[axis];
  }
}

template <class A>
concept PairArray = requires(const A& array) {
  { array[0] } -> PairLike;
};

template <class T, std::size_t N>
std::integral_constant<int, N> stdArrayLength(const std::array<T, N>&);
template <template <class, std::size_t> class Array, class T, std::size_t N>
std::integral_constant<int, N == std::dynamic_extent ? Dynamic : static_cast<int>(N)> arrayLength(const Array<T, N>&);

/// The length of an array-like, or Dynamic if its type does not tell.
template <class A>
constexpr int staticLength() {
  if constexpr (IndexMap<A>) {
    return Dynamic;
  } else if constexpr (std::is_array_v<A>) {
    return std::extent_v<A>;
  } else if constexpr (requires { std::integral_constant<int, A::count>{}; }) {
    return A::count;
  } else if constexpr (requires(A a) { detail::stdArrayLength(a); }) {
    return decltype(detail::stdArrayLength(std::declval<A>()))::value;
  } else if constexpr (requires(A a) { detail::arrayLength(a); }) {
    return decltype(detail::arrayLength(std::declval<A>()))::value;
  } else {
    return static_cast<int>(eigen::array_size<A>::value);
  }
}

template <int Count, class A>
EIGEN_DEVICE_FUNC constexpr void checkLength(const A& array) {
  if constexpr (staticLength<A>() == Dynamic) {
    if (static_cast<Index>(array.size()) != Count) {
      fail("a list of ", array.size(), " values was given for a tensor of rank ", Count);
    }
  } else {
    static_assert(staticLength<A>() == Count, "weft: this argument needs exactly one value for each axis");
  }
}

template <class A>
constexpr int requiredLength() {
  static_assert(staticLength<A>() != Dynamic,
                "weft: this list decides the rank of the result, so its length must be known at compile time");
  return staticLength<A>() == Dynamic ? 0 : staticLength<A>();
}

/// An element of a braced list: any integer type converts without a narrowing error.
struct BracedIndex {
  template <IndexLike I>
  EIGEN_DEVICE_FUNC constexpr BracedIndex(I given) : value(indexOf(given)) {}
  EIGEN_DEVICE_FUNC constexpr operator Index() const { return value; }
  Index value;
};

struct BracedPair {
  template <IndexLike A, IndexLike B>
  EIGEN_DEVICE_FUNC constexpr BracedPair(A a, B b) : first(static_cast<Index>(a)), second(static_cast<Index>(b)) {}
  template <PairLike P>
  EIGEN_DEVICE_FUNC constexpr BracedPair(const P& pair) : BracedPair(pair.first, pair.second) {}
  Index first;
  Index second;
};

template <int Count, class A>
EIGEN_DEVICE_FUNC constexpr Extents<Count> toIndices(const A& array) {
  checkLength<Count>(array);
  Extents<Count> values{};
  for (int i = 0; i < Count; ++i) values[i] = indexOf(entryOf(array, i));
  return values;
}

template <class A>
EIGEN_DEVICE_FUNC constexpr auto toIndices(const A& array) {
  return toIndices<requiredLength<A>()>(array);
}

/// A negative axis counts from the end. One that is out of range stays as it was given, for the message.
EIGEN_DEVICE_FUNC constexpr Index axisFromEnd(Index axis, Index rank) {
  return axis < 0 && axis >= -rank ? axis + rank : axis;
}

/// Several axes, or one.
template <class A>
concept AxisList = IndexArray<A> || std::integral<A>;

template <int Rank, AxisList A>
EIGEN_DEVICE_FUNC constexpr auto toAxes(const A& given) {
  if constexpr (std::integral<A>) {
    return Extents<1>{axisFromEnd(static_cast<Index>(given), Rank)};
  } else {
    auto axes = toIndices(given);
    for (Index& axis : axes) axis = axisFromEnd(axis, Rank);
    return axes;
  }
}

/// A parameter that takes one integer for each of Rank axes.
template <int Rank>
struct PerAxis {
  template <IndexLike... I>
  EIGEN_DEVICE_FUNC constexpr PerAxis(I... given) : values(toIndices<Rank>(Extents<sizeof...(I)>{indexOf(given)...})) {}
  template <IndexArray A>
  EIGEN_DEVICE_FUNC constexpr PerAxis(const A& array) : values(toIndices<Rank>(array)) {}
  template <std::size_t N>
    requires(N > 1)
  EIGEN_DEVICE_FUNC constexpr PerAxis(const BracedIndex (&array)[N]) : values(toIndices<Rank>(array)) {}

  Extents<Rank> values;
};

template <int Count>
struct IndexPairs {
  Extents<Count> first{};
  Extents<Count> second{};
};

template <int Count, class A>
EIGEN_DEVICE_FUNC constexpr IndexPairs<Count> toPairs(const A& array) {
  checkLength<Count>(array);
  IndexPairs<Count> pairs;
  for (int i = 0; i < Count; ++i) {
    pairs.first[i] = static_cast<Index>(array[i].first);
    pairs.second[i] = static_cast<Index>(array[i].second);
  }
  return pairs;
}

template <class A>
EIGEN_DEVICE_FUNC constexpr auto toPairs(const A& array) {
  return toPairs<requiredLength<A>()>(array);
}

}  // namespace weft::detail
