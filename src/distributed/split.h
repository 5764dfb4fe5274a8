// Which rank holds which elements.
#pragma once

#include <numeric>
#include <optional>
#include <vector>

#include "../container/strided_map.h"
#include "agreement.h"

namespace weft {

/// In place of an axis: every rank has all elements.
inline constexpr Index replicated = -1;

namespace detail {

/// A box of a tensor's elements.
template <int Rank>
struct Region {
  Index size() const { return product(extents); }

  Region operator&(const Region& other) const {
    Region common;
    for (int axis = 0; axis < Rank; ++axis) {
      common.origin[axis] = std::max(origin[axis], other.origin[axis]);
      const Index end = std::min(origin[axis] + extents[axis], other.origin[axis] + other.extents[axis]);
      common.extents[axis] = std::max<Index>(end - common.origin[axis], 0);
    }
    return common;
  }

  /// Two regions that follow each other in dense memory, of which the first is no smaller.
  std::array<Region, 2> halves(int layout) const {
    for (int position = Rank - 1; position >= 0; --position) {
      const int axis = axisInLayout(layout, Rank, position);
      if (extents[axis] == 1 && position > 0) continue;
      std::array<Region, 2> both{*this, *this};
      both[1].extents[axis] /= 2;
      both[0].extents[axis] -= both[1].extents[axis];
      both[1].origin[axis] += both[0].extents[axis];
      return both;
    }
    return {};
  }

  Coords<Rank> origin{};
  Extents<Rank> extents{};
};

struct Split {
  /// Without counts, the first ranks take what does not divide.
  WEFT_OUTLINE static Split of(const char* operation, IndexSpan extents, Index axis, int ranks,
                               std::vector<Index> counts = {}) {
    if (axis == replicated && counts.empty()) return {};
    if (axis < 0 || axis >= std::ssize(extents))
      fail(operation, ": axis ", axis, " is out of range for ", extents, ", which has rank ", extents.size());
    const Index extent = extents[axis];
    if (counts.empty()) {
      for (int rank = 0; rank < ranks; ++rank) counts.push_back(extent / ranks + (rank < extent % ranks ? 1 : 0));
    }
    if (std::ssize(counts) != ranks)
      fail(operation, ": the counts ", IndexSpan(counts), " are not one for each of ", ranks, " ranks");
    Split split{axis, {0}};
    for (const Index count : counts) {
      if (count >= 0 && count <= extent - split.bounds.back()) split.bounds.push_back(split.bounds.back() + count);
    }
    if (std::ssize(split.bounds) != ranks + 1 || split.bounds.back() != extent)
      fail(operation, ": the counts ", IndexSpan(counts), " do not divide up axis ", axis, " of ", extents);
    return split;
  }

  bool isReplicated() const { return axis == replicated; }
  Index countOf(int rank) const { return bounds[rank + 1] - bounds[rank]; }

  template <std::size_t Rank>
  Region<Rank> regionOf(int rank, const std::array<Index, Rank>& extents) const {
    Region<Rank> region{{}, extents};
    for (int along = 0; along < int{Rank}; ++along) {
      if (along != axis) continue;
      region.origin[along] = bounds[rank];
      region.extents[along] = countOf(rank);
    }
    return region;
  }

  /// Whether the ranks' parts are equal, and follow each other in the memory of the whole.
  bool isEvenAndInOrder(IndexSpan extents, int layout) const {
    if (isReplicated() || product(extents) == 0) return false;
    for (int rank = 1; rank + 1 < std::ssize(bounds); ++rank) {
      if (countOf(rank) != countOf(0)) return false;
    }
    return product(layout == ColMajor ? extents.subspan(axis + 1) : extents.first(axis)) == 1;
  }

  friend bool operator==(const Split&, const Split&) = default;

  Index axis = replicated;
  std::vector<Index> bounds;  ///< where each rank's part begins, and the last one ends
};

template <Number T, int Layout>
void describe(Statement& statement, IndexSpan extents, const Split& split = {}) {
  statement.add(" ", NumberFormat::of<T>().name().c_str(), " ", extents);
  if (extents.size() > 1 && Layout == RowMajor) statement.add(" row-major");
  if (!split.isReplicated()) statement.add(" cut along axis ", split.axis, " at ", IndexSpan(split.bounds));
}

/// Dense memory that holds one region of a tensor.
template <class T, int Rank, int Layout>
struct Piece {
  /// A region within it.
  StridedMap<T, Rank, Layout> view(const Region<Rank>& wanted) const {
    const auto strides = denseStrides<Layout>(held.extents);
    Index offset = 0;
    for (int axis = 0; axis < Rank; ++axis) offset += (wanted.origin[axis] - held.origin[axis]) * strides[axis];
    return {wanted.size() == 0 ? data : data + offset, wanted.extents, strides};
  }

  /// Whether such a region is one run of memory.
  bool isContiguous(const Region<Rank>& wanted) const {
    bool hasGap = false;
    for (int position = 0; position < Rank; ++position) {
      const int axis = axisInLayout(Layout, Rank, position);
      if (hasGap && wanted.extents[axis] > 1) return wanted.size() == 0;
      hasGap = hasGap || wanted.extents[axis] != held.extents[axis];
    }
    return true;
  }

  T* data;
  Region<Rank> held;
};

}  // namespace detail
}  // namespace weft
