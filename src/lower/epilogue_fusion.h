// Finds the product whose store can do the element-wise work around it.
#pragma once

#include "row_fusion.h"

namespace weft::detail {

/// Each operand of a fused factor or store takes a table in a GPU's shared memory.
inline constexpr int kMostFusedOperands = 8;

template <class N>
concept FusesEpilogue = N::kIsContraction && Number<typename N::Scalar>;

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
