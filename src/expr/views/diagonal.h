#pragma once

#include "../nodes/view.h"

namespace weft::detail {

/// Replaces some axes of equal extent with their diagonal, as the last axis.
template <int InRank, int Count>
struct Diagonal : ViewTraits<(Count <= InRank ? InRank - Count + 1 : 1)> {
  static_assert(Count <= InRank, "weft: more axes are given than the tensor has");
  using Diagonal::ViewTraits::kRank;
  static constexpr bool kIsAffine = true;

  EIGEN_DEVICE_FUNC explicit Diagonal(const Extents<Count>& given) : axes(given) {}

  EIGEN_DEVICE_FUNC Extents<kRank> extents(const Extents<InRank>& in) const {
    checkAxes("trace", axes, in);
    for (const Index axis : axes) {
      if (in[axis] != in[axes[0]]) fail("trace: axes ", axes[0], " and ", axis, " of ", in, " differ in extent");
    }
    const Coords<InRank> target = source(iota<kRank>(), in);
    Extents<kRank> out = filled<kRank>(1);
    for (int axis = 0; axis < InRank; ++axis) out[target[axis]] = in[axis];
    return out;
  }

  EIGEN_DEVICE_FUNC Coords<InRank> source(const Coords<kRank>& coords, const Extents<InRank>&) const {
    Coords<InRank> from{};
    for (int axis = 0, kept = 0; axis < InRank; ++axis) {
      from[axis] = contains(axisSetOf(axes), axis) ? coords[kRank - 1] : coords[kept++];
    }
    return from;
  }

  void apply(auto& strides, const Extents<InRank>& in) const {
    for (int i = 1; i < Count; ++i) strides.diagonal(static_cast<int>(axes[0]), static_cast<int>(axes[i]));
    strides.renumber(source(iota<kRank>(), in));
  }

  Extents<Count> axes;
};

}  // namespace weft::detail
