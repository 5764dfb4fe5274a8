// Extents, coordinates and the arithmetic on them.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>

#include "error.h"

namespace weft::detail {

inline constexpr int kMaxRank = 64;

template <int Rank>
using Extents = std::array<Index, Rank>;
template <int Rank>
using Coords = std::array<Index, Rank>;
using IndexSpan = Span<const Index>;

/// Bit i stands for axis i.
using AxisSet = std::uint64_t;
EIGEN_DEVICE_FUNC constexpr AxisSet axisBit(Index axis) { return AxisSet{1} << axis; }
EIGEN_DEVICE_FUNC constexpr bool contains(AxisSet axes, Index axis) { return (axes & axisBit(axis)) != 0; }
EIGEN_DEVICE_FUNC constexpr AxisSet allAxes(int rank) { return rank == kMaxRank ? ~AxisSet{0} : axisBit(rank) - 1; }

template <int Rank>
struct Shape {
  static_assert(Rank <= kMaxRank, "weft: a tensor has at most 64 axes");
  Extents<Rank> extents{};
  AxisSet stretchy = 0;  ///< axes of extent 1, left by `keepDims`, that stretch to fit another operand
};

template <std::integral I>
EIGEN_DEVICE_FUNC constexpr I ceilDiv(I a, std::type_identity_t<I> b) {
  return a / b + (a % b > 0 ? 1 : 0);
}
template <std::integral I>
EIGEN_DEVICE_FUNC constexpr I roundUp(I a, std::type_identity_t<I> multiple) {
  return ceilDiv(a, multiple) * multiple;
}

/// The axis that is `position`-th fastest in memory.
EIGEN_DEVICE_FUNC constexpr int axisInLayout(int layout, int rank, int position) {
  return layout == ColMajor ? position : rank - 1 - position;
}

EIGEN_DEVICE_FUNC constexpr Index product(IndexSpan extents) {
  Index size = 1;
  for (const Index extent : extents) size *= extent;
  return size;
}

template <std::size_t Rank>
EIGEN_DEVICE_FUNC constexpr bool equal(const std::array<Index, Rank>& a, const std::array<Index, Rank>& b) {
  for (int axis = 0; axis < int{Rank}; ++axis) {
    if (a[axis] != b[axis]) return false;
  }
  return true;
}

constexpr int floorLog2(Index n) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max<Index>(n, 1)))) - 1;
}
constexpr int ceilLog2(Index n) { return n <= 1 ? 0 : floorLog2(n - 1) + 1; }

EIGEN_DEVICE_FUNC constexpr bool productOverflows(Index a, Index b, Index limit = std::numeric_limits<Index>::max()) {
  constexpr Index kSafe = Index{1} << (std::numeric_limits<Index>::digits / 2);
  if (a < kSafe && b < kSafe) return a * b > limit;
  return b != 0 && a > limit / b;
}

template <std::size_t Rank>
WEFT_OUTLINE EIGEN_DEVICE_FUNC void checkLargeExtents(const char* operation, std::array<Index, Rank> extents,
                                                      Index limit) {
  Index size = 1;
  for (const Index extent : extents) {
    if (extent < 0) fail(operation, ": extent ", extent, " of ", extents, " is negative");
    if (productOverflows(size, extent, limit)) {
      fail(operation, ": ", extents, " has more elements than the index type can count (", limit, ")");
    }
    if (extent != 0) size *= extent;
  }
}

/// Checks that the extents are not negative and that their product, zeros left out, fits IndexType.
template <class IndexType = Index, std::size_t Rank>
EIGEN_DEVICE_FUNC void checkExtents(const char* operation, const std::array<Index, Rank>& extents) {
  constexpr auto kLimit = static_cast<Index>(std::numeric_limits<IndexType>::max() & std::numeric_limits<Index>::max());
  Index bits = 0;
  for (const Index extent : extents) bits |= extent;
  constexpr int kSafeBits = std::min<int>(std::numeric_limits<IndexType>::digits, 62) / std::max(int{Rank}, 1);
  if (bits >> kSafeBits != 0) checkLargeExtents(operation, extents, kLimit);
}

template <std::size_t Rank>
EIGEN_DEVICE_FUNC void checkAxis(const char* operation, Index axis, const std::array<Index, Rank>& extents) {
  if (axis < 0 || axis >= Index{Rank}) {
    fail(operation, ": axis ", axis, " is out of range for ", extents, ", which has rank ", Rank);
  }
}

/// Checks that the axes exist and are distinct.
template <std::size_t Count, std::size_t Rank>
EIGEN_DEVICE_FUNC AxisSet checkAxes(const char* operation, const std::array<Index, Count>& axes,
                                    const std::array<Index, Rank>& extents) {
  AxisSet seen = 0;
  for (const Index axis : axes) {
    checkAxis(operation, axis, extents);
    if (contains(seen, axis)) fail(operation, ": axis ", axis, " of ", extents, " appears twice in ", axes);
    seen |= axisBit(axis);
  }
  return seen;
}

template <std::size_t Count>
EIGEN_DEVICE_FUNC constexpr AxisSet axisSetOf(const std::array<Index, Count>& axes) {
  AxisSet set = 0;
  for (const Index axis : axes) set |= axisBit(axis);
  return set;
}

template <int Count>
EIGEN_DEVICE_FUNC constexpr Extents<Count> iota() {
  Extents<Count> values{};
  for (int i = 0; i < Count; ++i) values[i] = i;
  return values;
}

template <int Count>
EIGEN_DEVICE_FUNC constexpr Extents<Count> filled(Index value) {
  Extents<Count> values{};
  for (Index& item : values) item = value;
  return values;
}

template <int Layout, std::size_t Rank>
constexpr std::array<Index, Rank> denseStrides(const std::array<Index, Rank>& extents) {
  std::array<Index, Rank> strides{};
  Index stride = 1;
  for (int position = 0; position < int{Rank}; ++position) {
    const int axis = axisInLayout(Layout, Rank, position);
    strides[axis] = stride;
    stride *= extents[axis];
  }
  return strides;
}

template <int Layout, std::size_t Rank>
EIGEN_DEVICE_FUNC constexpr Index flatten(const std::array<Index, Rank>& coords,
                                          const std::array<Index, Rank>& extents) {
  Index index = 0;
  for (int position = int{Rank} - 1; position >= 0; --position) {
    const int axis = axisInLayout(Layout, Rank, position);
    index = index * extents[axis] + coords[axis];
  }
  return index;
}

template <int Layout, std::size_t Rank>
EIGEN_DEVICE_FUNC constexpr std::array<Index, Rank> unflatten(Index index, const std::array<Index, Rank>& extents) {
  std::array<Index, Rank> coords{};
  for (int position = 0; position < int{Rank}; ++position) {
    const int axis = axisInLayout(Layout, Rank, position);
    if (position + 1 == int{Rank}) {
      coords[axis] = index;
    } else {
      coords[axis] = index % extents[axis];
      index /= extents[axis];
    }
  }
  return coords;
}

/// Steps `coords` to the next element in layout order, moving along `axes` only. False after the last one.
template <int Layout, std::size_t Rank>
EIGEN_DEVICE_FUNC constexpr bool advance(std::array<Index, Rank>& coords, const std::array<Index, Rank>& extents,
                                         AxisSet axes = ~AxisSet{0}) {
  for (int position = 0; position < int{Rank}; ++position) {
    const int axis = axisInLayout(Layout, Rank, position);
    if (!contains(axes, axis)) continue;
    if (++coords[axis] < extents[axis]) return true;
    coords[axis] = 0;
  }
  return false;
}

}  // namespace weft::detail
