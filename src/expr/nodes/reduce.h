#pragma once

#include "../../functor/reducers.h"
#include "memo.h"

namespace weft::detail {

template <bool KeepsDims, class Reducer, Node N, std::size_t Count>
EIGEN_DEVICE_FUNC auto reduceNode(Reducer reducer, N node, const std::array<Index, Count>& axes);

/// The shape of a reduction that is never an error for want of elements.
template <bool KeepsDims, std::size_t Rank, std::size_t Count>
EIGEN_DEVICE_FUNC auto reducedShape(const char* name, const std::array<Index, Rank>& in,
                                    const std::array<Index, Count>& axes) {
  constexpr int kRank = KeepsDims ? int{Rank} : std::max(int{Rank} - int{Count}, 0);
  const AxisSet reduced = checkAxes(name, axes, in);
  Shape<kRank> out{filled<kRank>(1), KeepsDims ? reduced : 0};
  for (int axis = 0, next = 0; axis < int{Rank}; ++axis) {
    if (!contains(reduced, axis)) out.extents[KeepsDims ? axis : next++] = in[axis];
  }
  return out;
}

template <class ReducerType, Node Child, int Count, bool KeepsDims>
struct ReduceNode : Branch<NodeKind::Computed, typename ReducerType::Output,
                           (KeepsDims ? Child::kRank : std::max(Child::kRank - Count, 0)), Child> {
  static_assert(Count <= Child::kRank, "weft: more axes are given than the tensor has");
  using Reducer = ReducerType;
  using ReduceNode::Branch::kRank;
  static constexpr bool kKeepsDims = KeepsDims;
  static constexpr bool kMayStretch = KeepsDims;
  static constexpr bool kIsTotal = Widens<Reducer>;
  using Operand = typename OperandOf<Reducer>::type;

  EIGEN_DEVICE_FUNC ReduceNode(Reducer given, Child child, const Extents<Count>& givenAxes)
      : ReduceNode::Branch(ByMembers<std::is_empty_v<Reducer>>{}, std::move(child)),
        reducer(std::move(given)),
        axes(givenAxes) {}

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const {
    const auto in = this->first().shape().extents;
    const Shape<kRank> out = reducedShape<KeepsDims>(Reducer::kName, in, axes);
    if (Reducer::kNeedsInput && product(in) == 0 && product(out.extents) != 0) {
      fail(Reducer::kName, ": axes ", axes, " of ", in, " hold no elements, so there is no result");
    }
    return out;
  }

  /// The child's axis for each of the result's.
  EIGEN_DEVICE_FUNC Extents<kRank> keptAxes() const {
    Extents<kRank> kept{};
    for (int axis = 0, next = 0; axis < Child::kRank; ++axis) {
      if (KeepsDims || !contains(axisSetOf(axes), axis)) kept[next++] = axis;
    }
    return kept;
  }

  EIGEN_DEVICE_FUNC typename Reducer::Output at(const Coords<kRank>& coords) const {
    const auto in = this->first().shape().extents;
    const Extents<kRank> kept = keptAxes();
    Coords<Child::kRank> from{};
    for (int axis = 0; axis < kRank; ++axis) from[kept[axis]] = coords[axis];
    for (const Index axis : axes) from[axis] = 0;

    auto total = reducer.start();
    auto block = reducer.start();
    Memo<Child> memo;
    Index count = 0;
    for (bool more = product(in) != 0; more;) {
      reducer.add(Reducer::kMergeable ? block : total, memo.at(this->first(), from));
      more = advance<Child::kLayout>(from, in, axisSetOf(axes));
      ++count;
      if constexpr (Reducer::kMergeable) {
        if (count % kBlock == 0 || !more) {
          reducer.merge(total, block);
          block = reducer.start();
        }
      }
    }
    return reducer.finish(total, count);
  }

  template <Node Other>
  auto with(Other other) const {
    return reduceNode<KeepsDims>(reducer, std::move(other), axes);
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    if constexpr (requires { reducer.template as<W>(); }) {
      return reduceNode<KeepsDims>(reducer.template as<W>(), this->first(), axes);
    } else {
      return reduceNode<KeepsDims>(typename Reducer::template For<W>{}, this->first(), axes);
    }
  }

  bool hasSameParameters(const ReduceNode& other) const {
    return isSameState(reducer, other.reducer) && equal(axes, other.axes);
  }

  Reducer reducer;
  Extents<Count> axes;

 private:
  static constexpr Index kBlock = 1024;
};

template <class N>
inline constexpr bool kIsHalfAsFloat = false;
template <class Child>
inline constexpr bool kIsHalfAsFloat<MapNode<Cast<float>, Child>> = std::is_same_v<typename Child::Scalar, half>;

template <bool KeepsDims, class Reducer, Node N, std::size_t Count>
EIGEN_DEVICE_FUNC auto reduceNode(Reducer reducer, N node, const std::array<Index, Count>& axes) {
  if constexpr (std::is_same_v<Reducer, GuardedMean<float>> && kIsHalfAsFloat<N>) {
    return reduceNode<KeepsDims>(Mean<float>{}, std::move(node), axes);  // No sum of them overflows.
  } else {
    auto input = convertNode<typename Reducer::Input>(std::move(node));
    return ReduceNode<Reducer, decltype(input), Count, KeepsDims>(std::move(reducer), std::move(input), axes);
  }
}

/// Pairs each element with its coordinate along `axis`, or with its flat index.
template <Node N>
EIGEN_DEVICE_FUNC auto indexPairs(N node, Index axis = PositionNode<N>::kFlat) {
  PositionNode<N> position(node, axis);
  return MapNode(MakePair<typename N::IndexType>{}, std::move(position), std::move(node));
}

template <bool IsMax, Node N>
EIGEN_DEVICE_FUNC auto bestIndexNode(N node) {
  using Reducer = BestIndex<typename N::IndexType, AccumulatorOf<typename N::Scalar>, IsMax>;
  return reduceNode<false>(Reducer{}, indexPairs(convertNode<AccumulatorOf<typename N::Scalar>>(std::move(node))),
                           iota<N::kRank>());
}

template <bool IsMax, bool KeepsDims, Node N>
EIGEN_DEVICE_FUNC auto bestIndexNode(N node, Index axis) {
  axis = axisFromEnd(axis, N::kRank);
  using Reducer = BestIndex<typename N::IndexType, AccumulatorOf<typename N::Scalar>, IsMax>;
  return reduceNode<KeepsDims>(
      Reducer{}, indexPairs(convertNode<AccumulatorOf<typename N::Scalar>>(std::move(node)), axis), Extents<1>{axis});
}

}  // namespace weft::detail
