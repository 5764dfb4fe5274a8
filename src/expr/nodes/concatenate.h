#pragma once

#include "../views/slice.h"

namespace weft::detail {

template <Node Lhs, Node Rhs>
struct ConcatenateNode : Branch<NodeKind::Computed, typename Lhs::Scalar, Lhs::kRank, Lhs, Rhs> {
  static_assert(Lhs::kRank == Rhs::kRank, "weft: the operands of concatenate must have the same rank");
  static constexpr int kRank = Lhs::kRank;
  static constexpr bool kCanBeCropped = true;
  static constexpr bool kWritable = Lhs::kWritable && Rhs::kWritable;

  EIGEN_DEVICE_FUNC ConcatenateNode(Lhs lhs, Rhs rhs, Index given)
      : ConcatenateNode::Branch(std::move(lhs), std::move(rhs)), axis(axisFromEnd(given, kRank)) {}

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const {
    const Extents<kRank> lhs = this->first().shape().extents;
    const Extents<kRank> rhs = this->second().shape().extents;
    checkAxis("concatenate", axis, lhs);
    Extents<kRank> out = lhs;
    for (int i = 0; i < kRank; ++i) {
      if (i != axis && lhs[i] != rhs[i]) {
        fail("concatenate: ", lhs, " and ", rhs, " differ along axis ", i, ", but are joined along axis ", axis);
      }
      if (i != axis) continue;
      if (lhs[i] > std::numeric_limits<Index>::max() - rhs[i]) {
        fail("concatenate: ", lhs, " and ", rhs, " together overflow the index");
      }
      out[i] += rhs[i];
    }
    checkExtents("concatenate", out);
    return {out};
  }

  /// Where the right operand starts.
  EIGEN_DEVICE_FUNC Index seam() const { return this->first().shape().extents[axis]; }

  EIGEN_DEVICE_FUNC auto at(Coords<kRank> coords) const {
    return moveIntoRhs(coords) ? this->second().at(coords) : this->first().at(coords);
  }
  EIGEN_DEVICE_FUNC auto& ref(Coords<kRank> coords) const {
    return moveIntoRhs(coords) ? this->second().ref(coords) : this->first().ref(coords);
  }

  Box<kRank> inLhs(const Box<kRank>& box) const { return box.within(axis, 0, seam()); }
  Box<kRank> inRhs(const Box<kRank>& box) const { return box.within(axis, seam(), std::numeric_limits<Index>::max()); }

  auto cropped(const Box<kRank>& box) const {
    return with(sliceNode(this->first(), inLhs(box)), sliceNode(this->second(), inRhs(box)));
  }

  template <Node A, Node B>
  auto with(A a, B b) const {
    return ConcatenateNode<A, B>(std::move(a), std::move(b), axis);
  }

  Index axis;

 private:
  EIGEN_DEVICE_FUNC bool moveIntoRhs(Coords<kRank>& coords) const {
    if (coords[axis] < seam()) return false;
    coords[axis] -= seam();
    return true;
  }
};

template <Node Lhs, Node Rhs>
EIGEN_DEVICE_FUNC auto concatenateNode(Lhs lhs, Rhs rhs, Index axis) {
  using T = CommonScalarOf<Lhs, Rhs>;
  return ConcatenateNode(castNode<T>(std::move(lhs)), castNode<T>(std::move(rhs)), axis);
}

}  // namespace weft::detail
