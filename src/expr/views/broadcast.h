#pragma once

#include "../nodes/view.h"

namespace weft::detail {

/// Repeats the child a number of times along each axis.
template <int Rank>
struct Broadcast : ViewTraits<Rank> {
  static constexpr bool kWritable = false;

  EIGEN_DEVICE_FUNC explicit Broadcast(const Extents<Rank>& given) : copies(given) {}

  EIGEN_DEVICE_FUNC Extents<Rank> extents(const Extents<Rank>& in) const {
    Extents<Rank> out{};
    for (int axis = 0; axis < Rank; ++axis) {
      if (copies[axis] < 0) fail("broadcast: factor ", copies[axis], " of ", copies, " for ", in, " is negative");
      if (productOverflows(in[axis], copies[axis])) fail("broadcast: ", in, " times ", copies, " overflows the index");
      out[axis] = in[axis] * copies[axis];
    }
    checkExtents("broadcast", out);
    return out;
  }

  EIGEN_DEVICE_FUNC Coords<Rank> source(Coords<Rank> coords, const Extents<Rank>& in) const {
    for (int axis = 0; axis < Rank; ++axis) {
      if (coords[axis] >= in[axis]) coords[axis] %= in[axis];
    }
    return coords;
  }

  void apply(auto& strides, const Extents<Rank>&) const {
    for (int axis = 0; axis < Rank; ++axis) strides.repeat(axis, copies[axis]);
  }

  WEFT_HOT Strided<Rank> strided(Strided<Rank> child, const Extents<Rank>& in) const {
    for (int axis = 0; axis < Rank; ++axis) child.strides[axis] = in[axis] == 1 ? 0 : child.strides[axis];
    return child;
  }
  WEFT_HOT Index runAt(int axis, Index coordinate, const Extents<Rank>& in) const {
    return in[axis] == 1 ? copies[axis] : in[axis] - (coordinate < in[axis] ? coordinate : coordinate % in[axis]);
  }

  Extents<Rank> copies;
};

/// NumPy's rule: the last axes line up, and those of extent 1 stretch.
template <int InRank, int Rank>
struct BroadcastTo : ViewTraits<Rank> {
  static_assert(InRank <= Rank, "weft: broadcastTo cannot lower the rank");
  static constexpr bool kWritable = false;
  static constexpr int kAdded = Rank - InRank;
  static constexpr bool kIsAffine = true;

  EIGEN_DEVICE_FUNC explicit BroadcastTo(const Extents<Rank>& given) : target(given) {}

  EIGEN_DEVICE_FUNC Extents<Rank> extents(const Extents<InRank>& in) const {
    checkExtents("broadcastTo", target);
    for (int axis = 0; axis < InRank; ++axis) {
      if (in[axis] != 1 && in[axis] != target[kAdded + axis]) {
        fail("broadcastTo: axis ", axis, " of ", in, " cannot stretch to axis ", kAdded + axis, " of ", target);
      }
    }
    return target;
  }

  EIGEN_DEVICE_FUNC Coords<InRank> source(const Coords<Rank>& coords, const Extents<InRank>& in) const {
    Coords<InRank> from{};
    for (int axis = 0; axis < InRank; ++axis) from[axis] = in[axis] == 1 ? 0 : coords[kAdded + axis];
    return from;
  }

  void apply(auto& strides, const Extents<InRank>& in) const {
    strides.renumber(source(iota<Rank>(), filled<InRank>(0)));
    for (int axis = 0; axis < Rank; ++axis) {
      if (axis < kAdded || in[axis - kAdded] == 1) strides.repeat(axis, target[axis]);
    }
  }

  Extents<Rank> target;
};

}  // namespace weft::detail
