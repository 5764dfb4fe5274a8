// A product, element-wise work on it, and a reduction of that. The product is only ever held one block at a time.
#pragma once

#include <optional>

#include "../layout/block_grid.h"
#include "problem.h"

namespace weft::detail {

/// Its operands are those of an epilogue, but the destination repeats along the axes that are reduced. All of the
/// product's axes have one mode.
class ReducedProduct {
 public:
  /// The axes of the operands follow the product's.
  WEFT_HOST_LIBRARY ReducedProduct(Span<const Access> stored, FactorPair factors)
      : all_(stored), stored_(static_cast<int>(stored.size())) {
    for (int side = 0; side < 2; ++side) {
      sides_[side] = {factors[side].type, factors[side].expression, static_cast<int>(all_.size()),
                      static_cast<int>(factors[side].leaves.size())};
      all_.append(factors[side].leaves);
    }
    separateLoops(all_, stored[0].axes());
    ending.terms = size() / destination().distinct();
  }

  Access& destination() { return all_[0]; }
  const Access& destination() const { return all_[0]; }
  Span<Access> operands() { return Span(all_).first(stored_); }
  Span<const Access> everyAccess() const { return all_; }
  std::array<Factor, 2> factors() const { return {factor(0), factor(1)}; }

  Index size() const { return whole().blockSize(); }
  AxisSet keptAxes() const { return movingAxes(destination()); }
  AxisSet reducedAxes() const { return destination().axes() & ~keptAxes(); }
  AxisSet unusedAxes() const { return ~axesOf(all_); }

  /// The factor whose own axes are all reduced, if there is one.
  std::optional<int> reducedSide() const {
    for (const int side : {1, 0}) {
      if (ownAxes(side) != 0 && (ownAxes(side) & keptAxes()) == 0) return side;
    }
    return {};
  }

  /// The terms of each of the product's sums.
  Index depth() const { return BlockGrid(all_, ~destination().axes()).blockSize(); }

  /// Blocks of at most so many elements. They are about square, so that each factor is read few times.
  WEFT_HOST_LIBRARY BlockGrid blocksOf(Index size) const {
    BlockGrid grid = whole();
    const AxisSet batch = ~(ownAxes(0) | ownAxes(1));
    while (grid.blockSize() > size) {
      const int longer = grid.blockSize(ownAxes(0)) > grid.blockSize(ownAxes(1)) ? 0 : 1;
      grid.halve(grid.blockSize(batch) > 1 ? batch : ownAxes(longer));
    }
    return grid;
  }

  ReducedProduct part(const BlockGrid& grid, Index block) const {
    ReducedProduct cropped = *this;
    grid.cropTo(block, cropped.all_);
    return cropped;
  }

  /// Room for the elements, with the reduced axes fastest.
  WEFT_HOST_LIBRARY Access declareSums(Temporaries& temporaries, const ElementType* type) const {
    Access sums;
    sums.type = type;
    for (const bool isReduced : {true, false}) {
      for (const Mode& mode : sortedByStride(destination().modes)) {
        if ((mode.stride == 0) == isReduced) sums.add(mode.axis, mode.extent, sums.distinctBytes());
      }
    }
    sums.address = temporaries.declare(type, sums.distinct());
    return sums;
  }

  void listAddresses(AddressList& list) {
    for (Access& access : all_) list.add(access.address);
  }

  FoldEnding ending;

 private:
  BlockGrid whole() const { return {all_, destination().axes()}; }

  Span<const Access> leavesOf(int side) const {
    return Span(all_).subspan(sides_[side].firstLeaf, sides_[side].leaves);
  }
  Factor factor(int side) const { return {sides_[side].type, leavesOf(side), sides_[side].expression}; }
  AxisSet ownAxes(int side) const {
    return destination().axes() & axesOf(leavesOf(side)) & ~axesOf(leavesOf(1 - side));
  }

  SmallVector<Access, 8> all_;
  int stored_;
  std::array<ContractionLoops::Side, 2> sides_{};
};

/// Dense room for totals along some axes of a destination, and for `parts` of them along one more. Like the
/// destination, it repeats along the others.
WEFT_LIBRARY Access declareTotals(Temporaries& temporaries, const ElementType* type, const Access& destination,
                                  AxisSet axes, int partAxis, Index parts) {
  Access totals = destination;
  totals.type = type;
  Index bytes = type->size;
  for (Mode& mode : totals.modes) {
    mode.stride = contains(axes, mode.axis) ? bytes : 0;
    bytes *= contains(axes, mode.axis) ? mode.extent : 1;
  }
  totals.add(partAxis, parts, bytes);
  totals.address = temporaries.declare(type, totals.distinct());
  return totals;
}

WEFT_LIBRARY Access withoutRepeats(Access access) {
  const auto repeats = [](const Mode& mode) { return mode.stride == 0; };
  access.modes.shrink(std::remove_if(access.modes.begin(), access.modes.end(), repeats) - access.modes.begin());
  return access;
}

}  // namespace weft::detail
