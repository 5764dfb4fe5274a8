// A function such as softmax is a formula that uses its input several times. Its node holds that input once, and is
// evaluated as the formula's expansion. A `Formula` has
//   operator()(operands...)   the expansion, as an expression
//   shape(shapes...)          its shape, from those of the operands
//   kIsTotal                  whether a wider input gives the same result, unrounded
#pragma once

#include <memory>

#include "opaque_node.h"
#include "operand.h"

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
  if constexpr (requires { node.shared; } ||
                (!N::kHasComputed && !N::kHasOpaque && leavesIn<N>() <= kMostRepeatedLeaves)) {
    return node;
  } else {
    return SharedNode(storingOpaque(node));
  }
}

template <class Formula, Node... Operands>
using Expansion = NodeOf<std::invoke_result_t<const Formula&, const Operands&...>>;

template <class Formula, Node First, Node... Others>
auto namedNode(const Formula& formula, First first, Others... others);

template <class Formula, Node First, Node... Others>
struct NamedNode : Expansion<Formula, First, Others...> {
  using Expanded = Expansion<Formula, First, Others...>;
  static constexpr bool kIsTotal = Formula::kIsTotal;

  NamedNode(const Formula& given, const First& input, const Others&... others)
      : Expanded(nodeOf(given(input, others...))), formula(given), operands{{input}, {others}...} {}

  EIGEN_DEVICE_FUNC Shape<Expanded::kRank> shape() const { return shapeOf(std::index_sequence_for<First, Others...>{}); }

  template <class W>
  auto widened() const {
    using Wide = std::conditional_t<Complex<typename First::Scalar>, std::complex<RealOf<W>>, RealOf<W>>;
    return convertNode<W>(namedNode(formula, convertNode<Wide>(item<0>(operands))));
  }

  Formula formula;
  Pack<First, Others...> operands;
  Identity identity;

 private:
  template <std::size_t... I>
  EIGEN_DEVICE_FUNC auto shapeOf(std::index_sequence<I...>) const {
    return formula.shape(item<I>(operands).shape()...);
  }
};

template <class Formula, Node First, Node... Others>
auto namedNode(const Formula& formula, First first, Others... others) {
  formula.shape(first.shape(), others.shape()...);
  return NamedNode<Formula, decltype(heldOnce(first)), decltype(heldOnce(others))...>(
      formula, heldOnce(std::move(first)), heldOnce(std::move(others))...);
}

}  // namespace weft::detail
