// Finds the product whose store can do the element-wise work around it.
#pragma once

#include "row_fusion.h"

namespace weft::detail {

/// Each operand of a fused factor or store takes a table in a GPU's shared memory.
inline constexpr int kMostFusedOperands = 8;

template <class N>
concept FusesEpilogue = N::kIsContraction && Number<typename N::Scalar>;

template <class N>
inline constexpr bool kIsCastNode = false;
template <class T, class Child>
inline constexpr bool kIsCastNode<MapNode<Cast<T>, Child>> = true;

/// Whether only element-wise work, stored or not, lies between a node and a product.
template <Node N>
constexpr bool mentionsProduct() {
  if constexpr (N::kKind == NodeKind::Map || N::kKind == NodeKind::View || kIsEval<N>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (mentionsProduct<ChildOf<N, I>>() || ...);
    }(ChildIndices<N>{});
  } else {
    return FusesEpilogue<N>;
  }
}

template <Node N>
constexpr bool isSoftmaxOfProduct() {
  if constexpr (requires(N node) {
                  requires decltype(node.formula)::kIsSoftmax;
                  *node.input.shared;
                }) {
    return mentionsProduct<std::remove_cvref_t<decltype(*std::declval<N>().input.shared)>>();
  } else if constexpr (kIsCastNode<N>) {
    return RealFloat<typename N::Scalar> && isSoftmaxOfProduct<ChildOf<N>>();
  } else {
    return false;
  }
}

/// A product whose type allows it to be attention. Its strides decide; see lower/attention_fusion.h.
template <class N>
concept MayBeAttention = N::kChildren == 2 && requires { typename N::Indices; } && RealFloat<typename N::Scalar> &&
                         (isSoftmaxOfProduct<ChildOf<N, 0>>() || isSoftmaxOfProduct<ChildOf<N, 1>>());

/// A product's kernels may compute values that they do not use, at the edges of tiles. Those must raise no error.
template <Node N>
constexpr bool toleratesUnusedValues() {
  if constexpr (N::kKind == NodeKind::Map || N::kKind == NodeKind::View) {
    if constexpr (N::kKind == NodeKind::Map) {
      if ((needsOf<typename N::Functor>() & kNeedsFaultSink) != 0) return false;
    }
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (toleratesUnusedValues<ChildOf<N, I>>() && ...);
    }(ChildIndices<N>{});
  } else {
    return true;
  }
}

/// The first leaf of a node that is a product, or -1.
template <Node N>
constexpr int contractionLeaf() {
  if constexpr (kIsInlined<N, kNoRows>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      int leaf = -1;
      ((leaf = leaf < 0 && contractionLeaf<ChildOf<N, I>>() >= 0
                   ? kLeavesBefore<N, kNoRows, I> + contractionLeaf<ChildOf<N, I>>()
                   : leaf),
       ...);
      return leaf;
    }(ChildIndices<N>{});
  } else {
    return FusesEpilogue<N> ? 0 : -1;
  }
}

/// Whether a node is element-wise work that a product below it can do.
template <Node N>
constexpr bool suitsEpilogue() {
  return contractionLeaf<N>() >= 0 && leafCount<N, kNoRows>() < kMostFusedOperands && toleratesUnusedValues<N>();
}

template <std::size_t I = 0, Node N>
const auto& contractionIn(const N& node) {
  if constexpr (FusesEpilogue<N>) {
    return node;
  } else if constexpr (contractionLeaf<ChildOf<N, I>>() >= 0) {
    return contractionIn(item<I>(node.children));
  } else {
    return contractionIn<I + 1>(node);
  }
}

template <Node N>
using ContractionIn = std::remove_cvref_t<decltype(contractionIn(std::declval<const N&>()))>;

/// Whether a reduction of this node can take the product in it block by block.
template <class Reducer, Node N>
constexpr bool mayReduceInBlocks() {
  if constexpr (suitsEpilogue<N>() && Reducer::kMergeable && !N::kHasState) {
    return std::is_trivially_copyable_v<typename Reducer::Accumulator> &&
           requires { typename ContractionIn<N>::Indices; } && !MayBeAttention<ContractionIn<N>>;
  } else {
    return false;
  }
}

/// A lowering context that gives one product a leaf that numbers its results, in place of memory.
template <class Evaluator, Node Product>
class EpilogueFusion : public ForwardingContext<Evaluator> {
 public:
  EpilogueFusion(Evaluator& evaluator, const Product& product)
      : ForwardingContext<Evaluator>(evaluator), product_(product) {}

  template <Node N>
  Access stored(const N& node) {
    if constexpr (std::is_same_v<N, Product>) {
      if (&node == &product_) {
        Access numbering;
        setPositionAccess(numbering, &kNumberingType, node.shape().extents, ColMajor, -1);
        return numbering;
      }
    }

    return ForwardingContext<Evaluator>::stored(node);
  }

 private:
  const Product& product_;
};

}  // namespace weft::detail
