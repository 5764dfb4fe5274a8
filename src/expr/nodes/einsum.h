#pragma once

#include "../subscripts.h"
#include "map.h"

namespace weft::detail {

/// A sum of products over numbered indices, of which the first Rank are the result's. The factors have one scalar type.
template <int Rank, Node... Factors>
struct EinsumNode : Branch<NodeKind::Computed, typename LeftmostTensor<Factors...>::Scalar, Rank, Factors...> {
  using Scalar = typename LeftmostTensor<Factors...>::Scalar;
  static constexpr int kAxes = (Factors::kRank + ...);
  static constexpr int kIndices = std::max(std::min(kAxes, kMaxRank), Rank);
  static constexpr bool kIsContraction = sizeof...(Factors) > 1;
  static constexpr bool kIsTotal = true;

  EIGEN_DEVICE_FUNC EinsumNode(const Subscripts<kAxes>& subscripts, Factors... factors)
      : EinsumNode::Branch(ByMembers<>{}, std::move(factors)...), indices(subscripts.indices) {
    for (int index = 0; index < kIndices; ++index) names[index] = subscripts.names[index];
  }

  EIGEN_DEVICE_FUNC EinsumNode(const std::array<std::uint8_t, kAxes>& givenIndices,
                               const std::array<char, kIndices>& givenNames, Factors... factors)
      : EinsumNode::Branch(ByMembers<>{}, std::move(factors)...), indices(givenIndices), names(givenNames) {}

  /// The extent of every index. Only under an ellipsis does an extent of 1 stretch.
  EIGEN_DEVICE_FUNC Extents<kIndices> jointExtents() const {
    Extents<kIndices> joint = filled<kIndices>(-1);
    forEachFactor([&](const auto& factor, int operand, const std::uint8_t* own) {
      const auto extents = factor.shape().extents;
      for (int axis = 0; axis < static_cast<int>(extents.size()); ++axis) {
        Index& known = joint[own[axis]];
        const bool stretches = names[own[axis]] == Subscripts<kAxes>::kUnnamed;
        if (known < 0 || (stretches && known == 1)) known = extents[axis];
        if (known == extents[axis] || (stretches && extents[axis] == 1)) continue;
        const char name[] = {names[own[axis]], '\0'};
        fail("einsum: index '", stretches ? "..." : name, "' has extent ", extents[axis], " on axis ", axis,
             " of operand ", operand, " ", extents, ", but ", known, " before that");
      }
    });
    for (Index& extent : joint) extent = extent < 0 ? 1 : extent;
    return joint;
  }

  EIGEN_DEVICE_FUNC Shape<Rank> shape() const {
    const Extents<kIndices> joint = jointExtents();
    Shape<Rank> out;
    for (int axis = 0; axis < Rank; ++axis) out.extents[axis] = joint[axis];
    checkExtents("einsum", out.extents);
    return out;
  }

  EIGEN_DEVICE_FUNC Scalar at(const Coords<Rank>& coords) const {
    using Wide = AccumulatorOf<Scalar>;
    const Extents<kIndices> extents = jointExtents();
    Coords<kIndices> joint{};
    for (int axis = 0; axis < Rank; ++axis) joint[axis] = coords[axis];
    Wide total = zero<Wide>();
    for (bool more = product(extents) != 0; more; more = advance<ColMajor>(joint, extents, ~allAxes(Rank))) {
      Wide term = convert<Wide>(1);
      forEachFactor([&](const auto& factor, int, const std::uint8_t* own) {
        auto at = factor.shape().extents;
        for (Index& coordinate : at) coordinate = joint[*own++] % coordinate;
        term = math::multiply(term, convert<Wide>(factor.at(at)));
      });
      total = math::add(total, term);
    }
    return convert<Scalar>(total);
  }

  /// Calls `visit(factor, its number, the indices of its axes)`.
  template <std::size_t I = 0, class Visit>
  EIGEN_DEVICE_FUNC void forEachFactor(const Visit& visit, int firstAxis = 0) const {
    if constexpr (I < sizeof...(Factors)) {
      visit(item<I>(this->children), int{I}, indices.data() + firstAxis);
      forEachFactor<I + 1>(visit, firstAxis + ChildOf<EinsumNode, I>::kRank);
    }
  }

  template <Node... Others>
  EIGEN_DEVICE_FUNC auto with(Others... others) const {
    return EinsumNode<Rank, Others...>(indices, names, std::move(others)...);
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    return widenedEach<W>(std::index_sequence_for<Factors...>{});
  }

  std::array<std::uint8_t, kAxes> indices;
  std::array<char, kIndices> names{};

 private:
  template <class W, std::size_t... I>
  EIGEN_DEVICE_FUNC auto widenedEach(std::index_sequence<I...>) const {
    return with(convertNode<W>(item<I>(this->children))...);
  }
};

}  // namespace weft::detail
