#pragma once

#include "../../functor/reducers.h"
#include "map.h"

namespace weft::detail {

template <class Reducer, Node N>
EIGEN_DEVICE_FUNC auto scanNode(const char* name, Reducer reducer, N node, Index axis, bool exclusive);

template <class Reducer, Node Child>
struct ScanNode : Branch<NodeKind::Computed, typename Reducer::Output, Child::kRank, Child> {
  static_assert(Child::kRank > 0, "weft: a tensor of rank 0 has no axis to scan");
  static constexpr bool kIsTotal = Widens<Reducer>;
  using Operand = typename OperandOf<Reducer>::type;

  EIGEN_DEVICE_FUNC ScanNode(const char* givenName, Reducer given, Child child, Index givenAxis, bool exclusive)
      : ScanNode::Branch(std::move(child)),
        name(givenName),
        reducer(std::move(given)),
        axis(givenAxis),
        isExclusive(exclusive) {}

  EIGEN_DEVICE_FUNC Shape<Child::kRank> shape() const {
    const auto in = this->first().shape().extents;
    checkAxis(name, axis, in);
    if (Reducer::kNeedsInput && isExclusive)
      fail(name, ": this reducer has no value for the start of an exclusive scan");
    return {in};
  }

  EIGEN_DEVICE_FUNC typename Reducer::Output at(Coords<Child::kRank> coords) const {
    const Index count = coords[axis] + (isExclusive ? 0 : 1);
    auto total = reducer.start();
    for (coords[axis] = 0; coords[axis] < count; ++coords[axis]) reducer.add(total, this->first().at(coords));
    return reducer.finish(total, count);
  }

  template <Node Other>
  auto with(Other other) const {
    return scanNode(name, reducer, std::move(other), axis, isExclusive);
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    return scanNode(name, typename Reducer::template For<W>{}, this->first(), axis, isExclusive);
  }

  const char* name;
  Reducer reducer;
  Index axis;
  bool isExclusive;
};

template <class Reducer, Node N>
EIGEN_DEVICE_FUNC auto scanNode(const char* name, Reducer reducer, N node, Index axis, bool exclusive) {
  return ScanNode(name, std::move(reducer), convertNode<typename Reducer::Input>(std::move(node)),
                  axisFromEnd(axis, N::kRank), exclusive);
}

}  // namespace weft::detail
