// Extents, axes and pairs of axes whose number is known only at run time.
#pragma once

#include <vector>

#include "../expr/operand.h"

namespace weft::detail {

using IndexVector = std::vector<Index>;

/// A parameter that takes integers in braces, or in any container.
struct RuntimeIndices {
  RuntimeIndices() = default;
  RuntimeIndices(std::initializer_list<BracedIndex> given) : values(given.begin(), given.end()) {}
  template <IndexArray A>
    requires(!TensorLike<A>)
  RuntimeIndices(const A& array) {
    if constexpr (staticLength<A>() == Dynamic) {
      values.resize(array.size());
    } else {
      values.resize(staticLength<A>());
    }
    for (int i = 0; i < std::ssize(values); ++i) values[i] = indexOf(entryOf(array, i));
  }

  /// Checks that there is one for each axis.
  const IndexVector& forAxesOf(const char* operation, IndexSpan extents) const {
    if (values.size() != extents.size())
      fail(operation, ": ", IndexSpan(values), " does not have one value for each axis of ", extents);
    return values;
  }

  IndexVector values;
};

/// A negative axis counts from the end.
inline Index checkedAxis(const char* operation, Index given, IndexSpan extents) {
  const Index axis = axisFromEnd(given, std::ssize(extents));
  if (axis < 0 || axis >= std::ssize(extents))
    fail(operation, ": axis ", given, " is out of range for ", extents, ", which has rank ", extents.size());
  return axis;
}

/// The same for axes, where one needs no braces.
struct RuntimeAxes : RuntimeIndices {
  using RuntimeIndices::RuntimeIndices;
  RuntimeAxes() = default;
  template <std::integral I>
  RuntimeAxes(I axis) : RuntimeIndices{axis} {}

  /// Checks that they exist and are distinct.
  IndexVector among(const char* operation, IndexSpan extents) const {
    IndexVector axes;
    for (const Index given : values) {
      const Index axis = checkedAxis(operation, given, extents);
      if (std::count(axes.begin(), axes.end(), axis) != 0)
        fail(operation, ": axis ", axis, " of ", extents, " appears twice in ", IndexSpan(values));
      axes.push_back(axis);
    }
    return axes;
  }
};

struct RuntimePairs {
  RuntimePairs() = default;
  RuntimePairs(std::initializer_list<BracedPair> given) { take(given); }
  template <PairArray A>
  RuntimePairs(const A& array) {
    take(array);
  }

  RuntimeAxes first;
  RuntimeAxes second;

 private:
  void take(const auto& pairs) {
    for (const auto& pair : pairs) {
      first.values.push_back(static_cast<Index>(pair.first));
      second.values.push_back(static_cast<Index>(pair.second));
    }
  }
};

/// Checks that a tensor can have these extents, and returns its size.
inline Index checkedSize(const char* operation, IndexSpan extents) {
  if (extents.size() > kMaxRank)
    fail(operation, ": a tensor has at most ", kMaxRank, " axes, and not ", extents.size());
  Index size = 1;
  for (const Index extent : extents) {
    if (extent < 0) fail(operation, ": extent ", extent, " of ", extents, " is negative");
    if (productOverflows(size, extent))
      fail(operation, ": ", extents, " has more elements than the index type can count");
    size *= std::max<Index>(extent, 1);
  }
  return product(extents);
}

/// Some axes, and then all the others in their order.
inline IndexVector axesFirst(IndexVector axes, Index rank) {
  const auto given = std::ssize(axes);
  for (Index axis = 0; axis < rank; ++axis) {
    if (std::count(axes.begin(), axes.begin() + given, axis) == 0) axes.push_back(axis);
  }
  return axes;
}

inline IndexVector picked(IndexSpan values, IndexSpan places) {
  IndexVector some;
  for (const Index place : places) some.push_back(values[place]);
  return some;
}

inline IndexVector joined(std::initializer_list<IndexSpan> lists) {
  IndexVector all;
  for (const IndexSpan& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

}  // namespace weft::detail
