#pragma once

#include "../contraction_indices.h"
#include "map.h"

namespace weft::detail {

/// A sum of products over numbered indices: what `contract` and `einsum` make. The factors have one scalar type.
template <ContractionIndices IndicesType, Node... Factors>
struct ContractionNode
    : Branch<NodeKind::Computed, typename FirstOf<Factors...>::type::Scalar, IndicesType::kRank, Factors...> {
  using Indices = IndicesType;
  using Scalar = typename FirstOf<Factors...>::type::Scalar;
  static constexpr int kRank = Indices::kRank;
  static constexpr bool kIsContraction = sizeof...(Factors) > 1;
  static constexpr bool kIsTotal = true;

  EIGEN_DEVICE_FUNC explicit ContractionNode(const IndicesType& given, Factors... factors)
      : ContractionNode::Branch(ByMembers<>{}, std::move(factors)...), indices(given) {}

  /// The extent of every index, of a node whose shape has been checked.
  EIGEN_DEVICE_FUNC Extents<Indices::kCount> jointExtents() const { return extentsOfIndices<false>(Numbers{}); }

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const {
    const auto joint = extentsOfIndices<true>(Numbers{});
    Shape<kRank> out;
    for (int axis = 0; axis < kRank; ++axis) out.extents[axis] = joint[axis];
    checkExtents(Indices::kName, out.extents);
    return out;
  }

  EIGEN_DEVICE_FUNC Scalar at(const Coords<kRank>& coords) const {
    constexpr std::size_t kLast = sizeof...(Factors) - 1;
    const auto extents = jointExtents();
    Coords<Indices::kCount> joint{};
    for (int axis = 0; axis < kRank; ++axis) joint[axis] = coords[axis];
    Wide total = zero<Wide>();
    for (bool more = product(extents) != 0; more; more = advance<ColMajor>(joint, extents, ~allAxes(kRank))) {
      if constexpr (kLast == 0) {
        total = math::add(total, factorAt<0>(joint));
      } else {
        total = math::multiplyAdd(productUpTo<kLast - 1>(joint), factorAt<kLast>(joint), total);
      }
    }
    return convert<Scalar>(total);
  }

  template <Node... Others>
  EIGEN_DEVICE_FUNC auto with(Others... others) const {
    return ContractionNode<Indices, Others...>(indices, std::move(others)...);
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    return widenedEach<W>(Numbers{});
  }
  bool hasSameParameters(const ContractionNode& other) const { return isSameState(indices, other.indices); }

  /// The place of a factor's first axis in `indices.ofAxes()`.
  static constexpr int firstAxisOf(std::size_t factor) {
    std::size_t number = 0;
    int axes = 0;
    ((axes += number++ < factor ? Factors::kRank : 0), ...);
    return axes;
  }

  Indices indices;

 private:
  using Numbers = std::index_sequence_for<Factors...>;
  using Wide = AccumulatorOf<Scalar>;

  template <bool Checks, std::size_t... I>
  EIGEN_DEVICE_FUNC Extents<Indices::kCount> extentsOfIndices(std::index_sequence<I...>) const {
    return extentsFrom<Checks>(item<I>(this->children).shape().extents...);
  }

  template <bool Checks>
  EIGEN_DEVICE_FUNC Extents<Indices::kCount> extentsFrom(const Extents<Factors::kRank>&... extents) const {
    if constexpr (Checks) indices.check(extents...);
    return indices.extents(extents...);
  }

  template <std::size_t I>
  EIGEN_DEVICE_FUNC Wide factorAt(const Coords<Indices::kCount>& joint) const {
    const auto& ofAxes = indices.ofAxes();
    auto own = item<I>(this->children).shape().extents;
    for (int axis = firstAxisOf(I); Index & coordinate : own) {
      coordinate = coordinate == 1 ? 0 : joint[ofAxes[axis]];
      ++axis;
    }
    return convert<Wide>(item<I>(this->children).at(own));
  }

  template <std::size_t I>
  EIGEN_DEVICE_FUNC Wide productUpTo(const Coords<Indices::kCount>& joint) const {
    if constexpr (I == 0) {
      return factorAt<0>(joint);
    } else {
      return math::multiply(productUpTo<I - 1>(joint), factorAt<I>(joint));
    }
  }

  template <class W, std::size_t... I>
  EIGEN_DEVICE_FUNC auto widenedEach(std::index_sequence<I...>) const {
    return with(convertNode<W>(item<I>(this->children))...);
  }
};

template <Node Lhs, Node Rhs, int Count>
EIGEN_DEVICE_FUNC auto contractNode(Lhs lhs, Rhs rhs, const IndexPairs<Count>& pairs) {
  using T = CommonScalarOf<Lhs, Rhs>;
  const AxisPairs<Lhs::kRank, Rhs::kRank, Count> indices{
      {toAxes<Lhs::kRank>(pairs.first), toAxes<Rhs::kRank>(pairs.second)}};
  return ContractionNode(indices, castNode<T>(std::move(lhs)), castNode<T>(std::move(rhs)));
}

}  // namespace weft::detail
