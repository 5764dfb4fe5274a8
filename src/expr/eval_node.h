#pragma once

#include "node.h"

namespace weft::detail {

/// The child's value as if it had been stored. `IsSerial` asks for one CPU thread that goes through it in order.
template <Node Child, bool IsSerial = false>
struct EvalNode : Branch<NodeKind::Computed, typename Child::Scalar, Child::kRank, Child> {
  static constexpr bool kMayStretch = Child::kMayStretch;

  EIGEN_DEVICE_FUNC explicit EvalNode(Child child) : EvalNode::Branch(std::move(child)) {}
  EIGEN_DEVICE_FUNC Shape<Child::kRank> shape() const { return this->first().shape(); }
  EIGEN_DEVICE_FUNC auto at(const Coords<Child::kRank>& coords) const { return this->first().at(coords); }
};

template <class N>
inline constexpr bool kIsEval = false;
template <class Child>
inline constexpr bool kIsEval<EvalNode<Child, false>> = true;

}  // namespace weft::detail
