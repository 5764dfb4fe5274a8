#pragma once

#include "../nodes/view.h"

namespace weft::detail {

template <int InRank>
struct Chip : ViewTraits<(InRank > 0 ? InRank - 1 : 0)> {
  static_assert(InRank > 0, "weft: a tensor of rank 0 has no axis to chip");
  using Chip::ViewTraits::kRank;
  static constexpr bool kCrops = true;
  static constexpr bool kIsAffine = true;
  static constexpr bool kShowsABox = true;

  EIGEN_DEVICE_FUNC Chip(Index givenOffset, Index givenAxis)
      : offset(givenOffset), axis(axisFromEnd(givenAxis, InRank)) {}

  EIGEN_DEVICE_FUNC Extents<kRank> extents(const Extents<InRank>& in) const {
    checkAxis("chip", axis, in);
    if (offset < 0 || offset >= in[axis]) fail("chip: offset ", offset, " is out of range for axis ", axis, " of ", in);
    Extents<kRank> out{};
    for (int i = 0; i < kRank; ++i) out[i] = in[i < axis ? i : i + 1];
    return out;
  }

  EIGEN_DEVICE_FUNC Coords<InRank> source(const Coords<kRank>& coords, const Extents<InRank>&) const {
    Coords<InRank> from = filled<InRank>(offset);
    for (int i = 0; i < kRank; ++i) from[i < axis ? i : i + 1] = coords[i];
    return from;
  }

  void apply(auto& strides, const Extents<InRank>& in) const {
    strides.slice(static_cast<int>(axis), offset, 1, 1);
    strides.renumber(source(iota<kRank>(), in));
  }

  WEFT_HOT Strided<kRank> strided(const Strided<InRank>& child, const Extents<InRank>&) const {
    Strided<kRank> out{child.address + offset * child.strides[axis], {}};
    for (int i = 0; i < kRank; ++i) out.strides[i] = i < axis ? child.strides[i] : child.strides[i + 1];
    return out;
  }

  Index offset;
  Index axis;
};

}  // namespace weft::detail
