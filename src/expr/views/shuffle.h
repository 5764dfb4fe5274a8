#pragma once

#include "../nodes/view.h"

namespace weft::detail {

template <int Rank>
struct Shuffle : ViewTraits<Rank> {
  static constexpr bool kIsInvertible = true;
  static constexpr bool kIsAffine = true;
  static constexpr bool kMayTranspose = Rank > 1;

  EIGEN_DEVICE_FUNC explicit Shuffle(const Extents<Rank>& given) : permutation(toAxes<Rank>(given)) {}

  EIGEN_DEVICE_FUNC Extents<Rank> extents(const Extents<Rank>& in) const {
    checkAxes("shuffle", permutation, in);
    Extents<Rank> out{};
    for (int axis = 0; axis < Rank; ++axis) out[axis] = in[permutation[axis]];
    return out;
  }

  EIGEN_DEVICE_FUNC Coords<Rank> source(const Coords<Rank>& coords, const Extents<Rank>&) const {
    Coords<Rank> from{};
    for (int axis = 0; axis < Rank; ++axis) from[permutation[axis]] = coords[axis];
    return from;
  }

  void apply(auto& strides, const Extents<Rank>& in) const { strides.renumber(source(iota<Rank>(), in)); }
  void invert(auto& strides, const Extents<Rank>&) const { strides.renumber(permutation); }

  WEFT_HOT Strided<Rank> strided(const Strided<Rank>& child, const Extents<Rank>&) const {
    Strided<Rank> out{child.address, {}};
    for (int axis = 0; axis < Rank; ++axis) out.strides[axis] = child.strides[permutation[axis]];
    return out;
  }

  Extents<Rank> permutation;
};

/// The same memory in the other layout, so with its axes in reverse order.
template <int Rank>
struct SwapLayout : Shuffle<Rank> {
  static constexpr bool kMayTranspose = false;
  static constexpr bool kSwapsLayout = true;

  EIGEN_DEVICE_FUNC SwapLayout() : Shuffle<Rank>({}) {
    for (int axis = 0; axis < Rank; ++axis) this->permutation[axis] = Rank - 1 - axis;
  }
};

}  // namespace weft::detail
