#pragma once

#include "map.h"

namespace weft::detail {

/// The child's value as if it had been stored. `IsSerial` asks for one CPU thread that goes through it in order.
template <Node Child, bool IsSerial = false>
struct EvalNode : Branch<NodeKind::Computed, typename Child::Scalar, Child::kRank, Child> {
  static constexpr bool kMayStretch = Child::kMayStretch;
  static constexpr bool kIsTotal = Child::kIsTotal;
  static constexpr bool kHasState = IsSerial || Child::kHasState;
  using Operand = typename Child::Operand;

  EIGEN_DEVICE_FUNC explicit EvalNode(Child child) : EvalNode::Branch(std::move(child)) {}
  EIGEN_DEVICE_FUNC Shape<Child::kRank> shape() const { return this->first().shape(); }
  EIGEN_DEVICE_FUNC auto at(const Coords<Child::kRank>& coords) const { return this->first().at(coords); }

  template <Node Other>
  auto with(Other other) const {
    return EvalNode<Other, IsSerial>(std::move(other));
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    auto wide = castNode<W>(this->first());
    return EvalNode<decltype(wide)>(std::move(wide));
  }
  bool hasSameParameters(const EvalNode&) const { return !IsSerial; }
};

template <class N>
inline constexpr bool kIsEval = false;
template <class Child>
inline constexpr bool kIsEval<EvalNode<Child, false>> = true;

}  // namespace weft::detail
