// A view rearranges its child's elements. The `View` type has
//   kRank                       the rank of the result
//   extents(in)                 the result's extents, after checking the arguments against the child's
//   source(coords, in)          if kHasSource: the child's coordinates of a result's element
//   apply(strides, in)          the same map as edits to strides (see layout/stride_editor.h)
//   invert(strides, in)         if the map is one to one: the edits that undo it
//   strided(child, in)          optional: the same map on a `Strided`, for direct work
//   runAt(axis, coordinate, in) if the map has strides only in pieces: how far the piece reaches along an axis
#pragma once

#include "../../core/arguments.h"
#include "../../core/strided.h"
#include "map.h"

namespace weft::detail {

template <int Rank>
struct ViewTraits {
  static constexpr int kRank = Rank;
  static constexpr bool kWritable = true;
  static constexpr bool kHasSource = true;
  static constexpr bool kIsInvertible = false;
  static constexpr bool kMayTranspose = false;
  static constexpr bool kSwapsLayout = false;
  static constexpr bool kKeepsOrder = false;  ///< of the elements in its layout
  static constexpr bool kIsAffine = false;    ///< `source` is linear, but for an offset
  static constexpr bool kShowsABox = false;   ///< its elements are those of a box of its child, in their order
  static constexpr bool kCrops = false;       ///< it may show only a small part of its child
};

template <class ViewType, Node Child>
struct ViewNode : Branch<NodeKind::View, typename Child::Scalar, ViewType::kRank, Child> {
  using View = ViewType;
  static constexpr int kRank = View::kRank;
  static constexpr int kLayout = View::kSwapsLayout == (Child::kLayout == ColMajor) ? RowMajor : ColMajor;
  static constexpr bool kWritable = View::kWritable && Child::kWritable;
  static constexpr bool kMayTranspose = View::kMayTranspose || Child::kMayTranspose;
  static constexpr bool kHasAt = View::kHasSource && Child::kHasAt;
  static constexpr bool kIsTotal = Child::kIsTotal;
  using Operand = typename Child::Operand;

  WEFT_MAY_CALL_HOST
  EIGEN_DEVICE_FUNC ViewNode(View given, Child child) : ViewNode::Branch(std::move(child)), view(given) {}

  EIGEN_DEVICE_FUNC Extents<Child::kRank> childExtents() const { return this->first().shape().extents; }
  EIGEN_DEVICE_FUNC Shape<kRank> shape() const { return {view.extents(childExtents())}; }

  EIGEN_DEVICE_FUNC auto at(const Coords<kRank>& coords) const {
    return this->first().at(view.source(coords, childExtents()));
  }
  EIGEN_DEVICE_FUNC auto& ref(const Coords<kRank>& coords) const {
    return this->first().ref(view.source(coords, childExtents()));
  }

  template <Node Other>
  auto with(Other other) const {
    return ViewNode<View, Other>(view, std::move(other));
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    auto wide = castNode<W>(this->first());
    return ViewNode<View, decltype(wide)>(view, std::move(wide));
  }

  View view;
};

}  // namespace weft::detail
