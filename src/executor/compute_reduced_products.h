// A reduction of a large product, which is never stored whole.
#pragma once

#include "../contraction/reduced_product.h"
#include "blocks.h"
#include "compute_contractions.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// The product's sums, of type T, are operand `Slot` of the tree.
template <class T, int Slot, class Reducer, class Tree>
class ProductReduction {
  using Total = typename Reducer::Accumulator;
  static constexpr ElementType kTotalType{sizeof(Total)};

 public:
  ProductReduction(const Reducer& reducer, const Tree& tree) : reducer_(reducer), tree_(tree) {}

  template <class Device>
  void plan(Evaluator<Device>& evaluator, ReducedProduct product) const {
    using Backend = typename Evaluator<Device>::Backend;
    constexpr Index kStoredSize = Backend::kBlockBytes / sizeof(T);
    Index most = kStoredSize;
    if constexpr (Backend::kIsGpu) {
      const Index fusedSize = Backend::template mostReducedInEpilogue<T>(product);
      if (product.size() > fusedSize) {
        most = std::max(most, fusedSize);
      } else if (const auto totals = evaluator.backend().template tryContractAndReduce<T, Slot>(reducer_, tree_,
                                                                                                product, &kTotalType)) {
        return merge(evaluator.backend(), product, *totals);
      }
    }
    if (product.size() <= kStoredSize) return storeAndReduce(evaluator, product);

    BlockGrid grid = product.blocksOf(most);
    if (grid.count(product.keptAxes()) == 1) return reduceInParts(evaluator, product, most);
    grid.takeWhole(product.reducedAxes());
    forEachBlock(evaluator, grid.count(), product,
                 [*this, grid](auto& inner, const ReducedProduct& whole, Index block) {
                   this->plan(inner, whole.part(grid, block));
                 });
  }

 private:
  template <class Device>
  void storeAndReduce(Evaluator<Device>& evaluator, ReducedProduct& product) const {
    std::array factors = product.factors();
    Access& sums = product.operands()[Slot];
    sums = product.declareSums(evaluator.program().temporaries(), evaluator.template elementType<T>());
    multiply<T>(evaluator.backend(), sums, factors);
    Nest nest(product.operands(), product.reducedAxes(), ColMajor);
    nest.ending = product.ending;
    evaluator.backend().reduce(reducer_, tree_, nest);
  }

  /// Parts have totals of their own. With a limit on their number, memory and rounding grow only with the logarithm
  /// of the length.
  template <class Device>
  void reduceInParts(Evaluator<Device>& evaluator, const ReducedProduct& product, Index size) const {
    constexpr Index kMostParts = 64;
    BlockGrid grid = product.blocksOf(size);
    while (grid.count() > kMostParts) grid = product.blocksOf(size *= 2);
    grid.takeWhole(product.keptAxes());

    const int partAxis = std::countr_zero(product.unusedAxes());
    const Access totals = declareTotals(evaluator.program().temporaries(), &kTotalType, product.destination(),
                                        product.keptAxes(), partAxis, grid.count());
    ReducedProduct first = product;
    first.ending.keepsTotals = true;
    first.destination() = totals;
    crop(first.destination(), partAxis, 0, 1);
    const Index stride = totals.offsetAt(partAxis, 1);
    forEachBlock(evaluator, grid.count(), first,
                 [*this, grid, stride](auto& inner, const ReducedProduct& whole, Index block) {
                   ReducedProduct part = whole.part(grid, block);
                   part.destination().address += block * stride;
                   this->plan(inner, part);
                 });
    merge(evaluator.backend(), product, totals);
  }

  template <Backend B>
  void merge(B& backend, const ReducedProduct& product, const Access& totals) const {
    const std::array operands{withoutRepeats(product.destination()), withoutRepeats(totals)};
    Nest nest(operands, ~product.keptAxes(), ColMajor);
    nest.ending = product.ending;
    backend.reduce(mergerOf(reducer_), Load<Total, 1>{}, nest);
  }

  Reducer reducer_;
  Tree tree_;
};

template <class Device, class Reducer, Node Child, int Count, bool KeepsDims>
bool tryReduceProduct(Evaluator<Device>& evaluator, const Access& target,
                      const ReduceNode<Reducer, Child, Count, KeepsDims>& node) {
  constexpr int kSlot = 1 + contractionLeaf<Child>();
  const auto& inner = contractionIn(node.first());
  using T = typename std::remove_cvref_t<decltype(inner)>::Scalar;
  const auto in = node.first().shape().extents;
  const auto sums = inner.jointExtents();
  constexpr Index kMostStoredBytes = Index{1} << 24;
  if (product(in) <= kMostStoredBytes / Index{sizeof(T)} || product(in) == product(node.shape().extents) ||
      std::ranges::count(sums, 0) != 0 || !evaluator.mayRunInside(KnownNode(inner)))
    return false;

  // Blocks write their results while others still read, and only a dense result shows by its strides what is reduced.
  const Access result = evaluator.temporaryFor(node);
  Access repeated = result;
  StrideEditor strides({&repeated, 1}, evaluator.program());
  strides.renumber(node.keptAxes());
  strides.stretch(axisSetOf(node.axes), in);
  EpilogueFusion fusion(evaluator, inner);
  Lowered<Child> lowered(repeated, node.first(), fusion);
  reconcile(lowered.operands, evaluator.program());
  if (!followContraction(lowered.operands, kSlot, inner.shape().extents)) return false;

  Factors factors = factorsOf(evaluator, inner);
  reconcile(lowered.operands, factors, evaluator.program());
  const ProductReduction<T, kSlot, Reducer, typename Lowered<Child>::Tree> reduction(node.reducer, lowered.tree);
  reduction.plan(evaluator, ReducedProduct(lowered.operands, factors));
  evaluator.program().copy(target, result);
  return true;
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
