// The views that add and drop axes of extent 1.
#pragma once

#include "../nodes/view.h"

namespace weft::detail {

template <int InRank>
struct NewAxis : ViewTraits<InRank + 1> {
  static constexpr bool kIsAffine = true;

  EIGEN_DEVICE_FUNC NewAxis(const char* givenName, Index givenAxis)
      : name(givenName), axis(axisFromEnd(givenAxis, InRank + 1)) {}

  EIGEN_DEVICE_FUNC Extents<InRank + 1> extents(const Extents<InRank>& in) const {
    if (axis < 0 || axis > InRank)
      fail(name, ": a new axis of ", in, " is numbered from 0 to ", InRank, ", not ", axis);
    Extents<InRank + 1> out = filled<InRank + 1>(1);
    for (int i = 0; i < InRank; ++i) out[i < axis ? i : i + 1] = in[i];
    return out;
  }

  EIGEN_DEVICE_FUNC Coords<InRank> source(const Coords<InRank + 1>& coords, const Extents<InRank>&) const {
    Coords<InRank> from{};
    for (int i = 0; i < InRank; ++i) from[i] = coords[i < axis ? i : i + 1];
    return from;
  }

  void apply(auto& strides, const Extents<InRank>& in) const { strides.renumber(source(iota<InRank + 1>(), in)); }
  EIGEN_DEVICE_FUNC AxisSet added() const { return axisBit(axis); }

  const char* name;
  Index axis;
};

/// A vector laid along one of Rank axes.
template <int Rank>
struct AlongAxis : ViewTraits<Rank> {
  static constexpr bool kIsAffine = true;

  EIGEN_DEVICE_FUNC AlongAxis(const char* givenName, Index givenAxis) : name(givenName), axis(givenAxis) {}

  EIGEN_DEVICE_FUNC Extents<Rank> extents(const Extents<1>& in) const {
    if (axis < 0 || axis >= Rank) fail(name, ": axis ", axis, " is out of range for rank ", Rank);
    Extents<Rank> out = filled<Rank>(1);
    out[axis] = in[0];
    return out;
  }

  EIGEN_DEVICE_FUNC Coords<1> source(const Coords<Rank>& coords, const Extents<1>&) const { return {coords[axis]}; }
  void apply(auto& strides, const Extents<1>&) const { strides.renumber(Extents<1>{axis}); }
  EIGEN_DEVICE_FUNC AxisSet added() const { return allAxes(Rank) & ~axisBit(axis); }

  const char* name;
  Index axis;
};

/// One of those two views, whose added axes stretch to fit another operand.
template <class View, Node Child>
struct StretchyNode : ViewNode<View, Child> {
  static constexpr bool kMayStretch = true;
  static constexpr bool kWritable = false;
  static constexpr bool kIsTotal = false;

  EIGEN_DEVICE_FUNC StretchyNode(View given, Child child) : StretchyNode::ViewNode(given, std::move(child)) {}
  EIGEN_DEVICE_FUNC Shape<View::kRank> shape() const {
    return {this->view.extents(this->childExtents()), this->view.added()};
  }
  template <Node Other>
  auto with(Other other) const {
    return StretchyNode<View, Other>(this->view, std::move(other));
  }
};

template <int Rank, Node Vector>
auto stretchedAlong(const char* name, Vector vector, Index axis) {
  static_assert(Vector::kRank == 1, "weft: this operand must have rank 1");
  return StretchyNode(AlongAxis<Rank>(name, axis), std::move(vector));
}

/// Drops axes that a reduction has checked and kept.
template <int InRank, int Count>
struct DropAxes : ViewTraits<InRank - Count> {
  static constexpr int kRank = InRank - Count;
  static constexpr bool kIsAffine = true;

  EIGEN_DEVICE_FUNC explicit DropAxes(const Extents<Count>& given) : axes(given) {}

  EIGEN_DEVICE_FUNC Extents<kRank> extents(const Extents<InRank>& in) const {
    Extents<kRank> out{};
    const Coords<InRank> place = source(iota<kRank>(), in);
    for (int axis = 0; axis < InRank; ++axis) {
      if (!contains(axisSetOf(axes), axis)) out[place[axis]] = in[axis];
    }
    return out;
  }

  EIGEN_DEVICE_FUNC Coords<InRank> source(const Coords<kRank>& coords, const Extents<InRank>&) const {
    Coords<InRank> from{};
    for (int axis = 0, kept = 0; axis < InRank; ++axis)
      from[axis] = contains(axisSetOf(axes), axis) ? 0 : coords[kept++];
    return from;
  }

  void apply(auto& strides, const Extents<InRank>& in) const { strides.renumber(source(iota<kRank>(), in)); }

  Extents<Count> axes;
};

}  // namespace weft::detail
