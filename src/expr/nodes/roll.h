#pragma once

#include "../node.h"

namespace weft::detail {

template <int Rank>
struct FixedShifts {
  EIGEN_DEVICE_FUNC Index along(int axis, Index extent) const {
    return values[axis] > -extent && values[axis] < extent ? values[axis] : values[axis] % extent;
  }
  EIGEN_DEVICE_FUNC void check(const Extents<Rank>&) const {}
  Extents<Rank> values;
};

/// Element i is the child's element (i + shift) modulo the extent. A shift is less than the extent in magnitude.
template <Node Child, class Shifts>
struct RollNode : Branch<NodeKind::Computed, typename Child::Scalar, Child::kRank, Child> {
  static constexpr int kRank = Child::kRank;
  static constexpr bool kWritable = Child::kWritable;

  EIGEN_DEVICE_FUNC RollNode(Child child, const Shifts& given) : RollNode::Branch(std::move(child)), shifts(given) {}

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const {
    const auto in = this->first().shape().extents;
    shifts.check(in);
    return {in};
  }

  /// The child's coordinates of an element.
  EIGEN_DEVICE_FUNC Coords<kRank> source(Coords<kRank> coords) const { return source(coords, shape().extents); }
  EIGEN_DEVICE_FUNC Coords<kRank> source(Coords<kRank> coords, const Extents<kRank>& in) const {
    for (int axis = 0; axis < kRank; ++axis) coords[axis] = sourceAlong(axis, coords[axis], in[axis]);
    return coords;
  }

  /// As for a view that has strides in pieces.
  Index runAt(int axis, Index coordinate, const Extents<kRank>& in) const {
    return in[axis] - sourceAlong(axis, coordinate, in[axis]);
  }

  EIGEN_DEVICE_FUNC auto at(const Coords<kRank>& coords) const { return this->first().at(source(coords)); }
  EIGEN_DEVICE_FUNC auto& ref(const Coords<kRank>& coords) const { return this->first().ref(source(coords)); }

  template <Node Other>
  auto with(Other other) const {
    return RollNode<Other, Shifts>(std::move(other), shifts);
  }

  Shifts shifts;

 private:
  EIGEN_DEVICE_FUNC Index sourceAlong(int axis, Index coordinate, Index extent) const {
    const Index moved = coordinate + shifts.along(axis, extent);
    return moved < 0 ? moved + extent : moved < extent ? moved : moved - extent;
  }
};

}  // namespace weft::detail
