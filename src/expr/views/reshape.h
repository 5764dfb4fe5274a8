#pragma once

#include "../nodes/view.h"

namespace weft::detail {

template <int InRank, int Rank, int Layout>
struct Reshape : ViewTraits<Rank> {
  static constexpr bool kIsInvertible = true;
  static constexpr bool kKeepsOrder = true;

  EIGEN_DEVICE_FUNC explicit Reshape(const Extents<Rank>& given) : target(given) {}

  EIGEN_DEVICE_FUNC Extents<Rank> extents(const Extents<InRank>& in) const {
    checkExtents("reshape", target);
    if (product(in) != product(target)) {
      fail("reshape: ", in, " has ", product(in), " elements, but ", target, " has ", product(target));
    }
    return target;
  }

  EIGEN_DEVICE_FUNC Coords<InRank> source(const Coords<Rank>& coords, const Extents<InRank>& in) const {
    return unflatten<Layout>(flatten<Layout>(coords, target), in);
  }

  void apply(auto& strides, const Extents<InRank>&) const { strides.reshape(target, Layout); }
  void invert(auto& strides, const Extents<InRank>& in) const { strides.reshape(in, Layout); }

  Extents<Rank> target;
};

}  // namespace weft::detail
