// Padding and inflation: the child placed on a regular grid inside a larger tensor of one value.
#pragma once

#include "../views/patches.h"
#include "../views/slice.h"

namespace weft {

enum PaddingType { PADDING_VALID = 1, PADDING_SAME = 2 };

namespace detail {

template <int Rank>
struct FixedPlacement {
  EIGEN_DEVICE_FUNC AxisPlacement along(int axis, const Extents<Rank>&) const {
    return {padding.first[axis], padding.second[axis], steps[axis]};
  }
  IndexPairs<Rank> padding;
  Extents<Rank> steps = filled<Rank>(1);
};

/// `Placement::along(axis, in)` says where the child goes along that axis.
template <class Placement, Node Child>
struct EmbedNode : Branch<NodeKind::Computed, typename Child::Scalar, Child::kRank, Child> {
  using Scalar = typename Child::Scalar;
  static constexpr int kRank = Child::kRank;
  static constexpr bool kCanBeCropped = true;

  EIGEN_DEVICE_FUNC EmbedNode(const char* givenName, const Placement& given, Child child, Scalar value)
      : EmbedNode::Branch(std::move(child)), name(givenName), placement(given), filler(std::move(value)) {}

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const {
    constexpr Index kLimit = std::numeric_limits<Index>::max();
    const Extents<kRank> in = this->first().shape().extents;
    Shape<kRank> out;
    for (int axis = 0; axis < kRank; ++axis) {
      const AxisPlacement place = placement.along(axis, in);
      if (place.before < 0 || place.after < 0) {
        fail(name, ": padding (", place.before, ", ", place.after, ") for axis ", axis, " of ", in, " is negative");
      }
      if (place.step < 1) fail(name, ": stride ", place.step, " for axis ", axis, " of ", in, " is not positive");
      if (productOverflows(in[axis], place.step) || place.before > kLimit - place.span(in[axis]) - place.after) {
        fail(name, ": padding (", place.before, ", ", place.after, ") and stride ", place.step, " for axis ", axis,
             " of ", in, " overflow the index");
      }
      out.extents[axis] = place.before + place.span(in[axis]) + place.after;
    }
    checkExtents(name, out.extents);
    return out;
  }

  EIGEN_DEVICE_FUNC Scalar at(Coords<kRank> coords) const {
    const Extents<kRank> in = this->first().shape().extents;
    for (int axis = 0; axis < kRank; ++axis) {
      const AxisPlacement place = placement.along(axis, in);
      const Index inside = coords[axis] - place.before;
      if (inside < 0 || inside >= place.span(in[axis]) || inside % place.step != 0) return filler;
      coords[axis] = inside / place.step;
    }
    return this->first().at(coords);
  }

  /// The child's elements that lie in a box.
  struct Inside {
    Box<kRank> ofChild;
    Coords<kRank> offset;  ///< of the first of them in the box
    Extents<kRank> steps;
  };
  WEFT_HOT Inside inside(const Box<kRank>& box) const {
    const Extents<kRank> in = this->first().shape().extents;
    Inside part{};
    for (int axis = 0; axis < kRank; ++axis) {
      const AxisPlacement place = placement.along(axis, in);
      const auto countBefore = [&](Index coordinate) {
        const Index distance = std::max<Index>(coordinate - place.before, 0);
        return std::min(place.step == 1 ? distance : ceilDiv(distance, place.step), in[axis]);
      };
      part.ofChild.start[axis] = countBefore(box.start[axis]);
      part.ofChild.extents[axis] = countBefore(box.start[axis] + box.extents[axis]) - part.ofChild.start[axis];
      part.offset[axis] = place.before + part.ofChild.start[axis] * place.step - box.start[axis];
      part.steps[axis] = part.ofChild.extents[axis] > 1 ? place.step : 1;
    }
    return part;
  }

  auto cropped(const Box<kRank>& box) const {
    const Inside part = inside(box);
    FixedPlacement<kRank> margins{{}, part.steps};
    for (int axis = 0; axis < kRank; ++axis) {
      const Index span = AxisPlacement{0, 0, part.steps[axis]}.span(part.ofChild.extents[axis]);
      margins.padding.first[axis] = span == 0 ? 0 : part.offset[axis];
      margins.padding.second[axis] = box.extents[axis] - margins.padding.first[axis] - span;
    }
    auto child = sliceNode(this->first(), part.ofChild);
    return EmbedNode<FixedPlacement<kRank>, decltype(child)>(name, margins, std::move(child), filler);
  }

  template <Node Other>
  auto with(Other other) const {
    return EmbedNode<Placement, Other>(name, placement, std::move(other), filler);
  }

  const char* name;
  Placement placement;
  Scalar filler;
};

/// The padding under image or volume patches, whose Count spatial axes follow the channels in memory.
template <int Rank, int Layout, int Count>
struct PatchPlacement {
  EIGEN_DEVICE_FUNC AxisPlacement along(int axis, const Extents<Rank>& in) const {
    const int i = axisInLayout(Layout, Rank, axis) - 1;
    if (i < 0 || i >= Count) return {};
    if (padding == PADDING_VALID) return given[i];
    if (padding != PADDING_SAME) fail(name, ": padding type ", int{padding}, " is neither PADDING_VALID nor _SAME");
    windows[i].check(name, axis, in);
    return windows[i].samePadding(in[axis]);
  }

  const char* name;
  std::array<Window, Count> windows;
  PaddingType padding;
  std::array<AxisPlacement, Count> given;
};

template <int Count, Node N>
EIGEN_DEVICE_FUNC auto spatialPatches(N node, const std::array<Window, Count>& windows, PaddingType padding,
                                      const std::array<AxisPlacement, Count>& given, typename N::Scalar value) {
  const char* name = Count == 2 ? "extract_image_patches" : "extract_volume_patches";
  const PatchPlacement<N::kRank, N::kLayout, Count> placement{name, windows, padding, given};
  // Where strides leave elements unused, Eigen centres volume patches but not image patches.
  const bool isCentred = Count == 3 && padding == PADDING_SAME;
  return ViewNode(Patches<N::kRank, N::kLayout, 1, Count>(name, windows, isCentred),
                  EmbedNode(name, placement, std::move(node), std::move(value)));
}

template <Node N>
EIGEN_DEVICE_FUNC auto densePatches(N node, const Extents<N::kRank>& extents) {
  std::array<Window, N::kRank> windows{};
  for (int i = 0; i < N::kRank; ++i) windows[i].taps = extents[axisInLayout(N::kLayout, N::kRank, i)];
  return ViewNode(Patches<N::kRank, N::kLayout, 0, N::kRank>("extract_patches", windows), std::move(node));
}

}  // namespace detail
}  // namespace weft
