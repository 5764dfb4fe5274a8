#pragma once

#include "../nodes/view.h"

namespace weft::detail {

EIGEN_DEVICE_FUNC inline bool hasOpenExtent(IndexSpan extents) {
  bool isOpen = false;
  for (const Index extent : extents) isOpen = isOpen || extent == -1;
  return isOpen;
}

/// Replaces an extent of -1 with the one that gives the target as many elements as `in` has.
template <class Target, class In>
EIGEN_DEVICE_FUNC WEFT_OUTLINE void inferExtent(Target& target, const In& in) {
  Index* open = nullptr;
  Index rest = product(in);
  for (Index& extent : target) {
    const bool isOpen = extent == -1 && open == nullptr;
    if (!isOpen && (extent <= 0 || rest % extent != 0))
      fail("reshape: no single extent in place of -1 gives ", IndexSpan(target), " the ", product(in), " elements of ",
           IndexSpan(in));
    isOpen ? void(open = &extent) : void(rest /= extent);
  }
  if (open != nullptr) *open = rest;
}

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
