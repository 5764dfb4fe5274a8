// Where elements are, for work whose rank is in its type. An `Access` says the same of any rank and any view.
#pragma once

#include <algorithm>
#include <utility>

#include "shape.h"

namespace weft::detail {

/// An address, and for each axis a stride in bytes.
template <int Rank>
struct Strided {
  WEFT_HOT Index at(const Coords<Rank>& coords) const {
    Index place = address;
    for (int axis = 0; axis < Rank; ++axis) place += coords[axis] * strides[axis];
    return place;
  }

  Index address;
  Extents<Rank> strides;
};

template <int Layout, std::size_t Rank>
WEFT_HOT Strided<Rank> denseAt(Index address, const std::array<Index, Rank>& extents, Index elementSize) {
  Strided<Rank> dense{address, {}};
  for (int position = 0; position < int{Rank}; ++position) {
    const int axis = axisInLayout(Layout, Rank, position);
    dense.strides[axis] = std::exchange(elementSize, elementSize * extents[axis]);
  }
  return dense;
}

template <int Layout, std::size_t Rank>
WEFT_HOT bool isDense(const Strided<int{Rank}>& elements, const std::array<Index, Rank>& extents, Index elementSize) {
  bool all = true;
  for (int position = 0; position < int{Rank}; ++position) {
    const int axis = axisInLayout(Layout, Rank, position);
    all = all && (extents[axis] == 1 || elements.strides[axis] == elementSize);
    elementSize *= extents[axis];
  }
  return all;
}

/// A range of coordinates along each axis.
template <int Rank>
struct Box {
  Coords<Rank> last() const {
    Coords<Rank> corner{};
    for (int axis = 0; axis < Rank; ++axis) corner[axis] = start[axis] + extents[axis] - 1;
    return corner;
  }

  /// Of a place inside, from the start.
  Coords<Rank> offsetOf(Coords<Rank> coords) const {
    for (int axis = 0; axis < Rank; ++axis) coords[axis] -= start[axis];
    return coords;
  }

  /// The part that lies in `count` coordinates from `first` on along one axis, counted from `first`.
  Box within(Index axis, Index first, Index count) const {
    Box part = *this;
    part.start[axis] = std::clamp<Index>(start[axis] - first, 0, count);
    part.extents[axis] = std::clamp<Index>(start[axis] + extents[axis] - first, 0, count) - part.start[axis];
    return part;
  }

  Coords<Rank> start;
  Extents<Rank> extents;
};

}  // namespace weft::detail
