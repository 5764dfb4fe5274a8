// A function such as softmax is a formula that uses its input several times. Its node holds that input once, and is
// evaluated as the formula's expansion. A `Formula` has
//   operator()(input)   the expansion, as an expression
//   shape(extents)      its shape, from the input's extents, after checking the arguments
//   kIsTotal            whether a wider input gives the same result, unrounded
#pragma once

#include <memory>

#include "../operand.h"
#include "opaque.h"

namespace weft::detail {

/// A node that all copies of this one refer to, and that is stored once.
template <Node N>
struct SharedNode : Leaf<NodeKind::Computed, typename N::Scalar, N::kRank, N::kLayout, typename N::IndexType> {
  static constexpr bool kMayStretch = N::kMayStretch;
  static constexpr bool kOnGpu = N::kOnGpu;
  static constexpr bool kHidesMemory = N::kHidesMemory;
  static constexpr bool kHasAt = false;
  static constexpr bool kHasOpaque = N::kHasOpaque;
  static constexpr bool kHasState = N::kHasState;
  static constexpr unsigned kNeeds = N::kNeeds;

  explicit SharedNode(N node) : shared(std::make_shared<const N>(std::move(node))) {}

  Shape<N::kRank> shape() const { return shared->shape(); }
  const auto& owner() const { return ownerOf(*shared); }

  std::shared_ptr<const N> shared;
  Identity identity;
};

template <Node N>
constexpr int leavesIn() {
  if constexpr (N::kKind == NodeKind::Map || N::kKind == NodeKind::View) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (leavesIn<ChildOf<N, I>>() + ...);
    }(std::make_index_sequence<N::kChildren>{});
  } else {
    return N::kKind == NodeKind::Constant ? 0 : 1;
  }
}

/// Plain element-wise work on a few tensors is cheaper to repeat than to store.
template <Node N>
auto heldOnce(N node) {
  constexpr int kMostRepeatedLeaves = 4;
  if constexpr (SharesNode<N> || (!N::kHasComputed && !N::kHasOpaque && leavesIn<N>() <= kMostRepeatedLeaves)) {
    return node;
  } else {
    return SharedNode(storingOpaque(node));
  }
}

template <class Formula, Node Input>
using Expansion = NodeOf<std::invoke_result_t<const Formula&, const Input&>>;

template <class Formula, Node Input>
auto namedNode(const Formula& formula, Input input);

template <class Formula, Node Input>
struct NamedNode : Expansion<Formula, Input> {
  using Expanded = Expansion<Formula, Input>;
  static constexpr bool kIsTotal = Formula::kIsTotal;

  NamedNode(const Formula& given, const Input& operand)
      : Expanded(nodeOf(given(operand))), formula(given), input(operand) {}

  EIGEN_DEVICE_FUNC Shape<Expanded::kRank> shape() const { return formula.shape(input.shape().extents); }

  template <class W>
  auto widened() const {
    using Wide = std::conditional_t<Complex<typename Input::Scalar>, std::complex<RealOf<W>>, RealOf<W>>;
    return convertNode<W>(namedNode(formula, convertNode<Wide>(input)));
  }

  Formula formula;
  Input input;
  Identity identity;
};

template <class Formula, Node Input>
auto namedNode(const Formula& formula, Input input) {
  formula.shape(input.shape().extents);
  return NamedNode(formula, heldOnce(std::move(input)));
}

}  // namespace weft::detail
