// A reduction of so few values that packets would not repay their set-up. It is the loops that one would write by hand.
#pragma once

#include "direct.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

inline constexpr Index kMostNestedValues = 32;

/// Of `Rank` nested loops, the first `Folded` are the inner ones, and are reduced.
template <class Reducer, class Tree, int Rank, int Folded>
struct NestedFold {
  using Total = typename Reducer::Accumulator;
  using Output = typename Reducer::Output;
  static constexpr int kOperands = Tree::kOperands;

  /// The results are dense, in the order of the outer loops.
  WEFT_OUTLINE void store(Output* out, Index terms) const { storeFrom<Rank>(out, first, terms); }

  const Reducer& reducer;
  const Tree& tree;
  Row<kOperands> first;
  struct {
    Index extent;
    Index strides[kOperands];
  } loops[Rank];

 private:
  template <int Loop>
  WEFT_HOT void step(Row<kOperands>& row) const {
    for (int slot = 1; slot < kOperands; ++slot) row.addresses[slot] += loops[Loop].strides[slot];
  }

  template <int Loops>
  WEFT_HOT void add(Total& total, Row<kOperands> row) const {
    if constexpr (Loops == 0) {
      reducer.add(total, scalarAt<true>(tree, row, 0));
    } else {
      Index left = loops[Loops - 1].extent;
      do {
        add<Loops - 1>(total, row);
        step<Loops - 1>(row);
        keepScalar(--left);
      } while (left > 0);
    }
  }

  template <int Loops>
  WEFT_HOT void storeFrom(Output*& out, Row<kOperands> row, Index terms) const {
    if constexpr (Loops == Folded) {
      Total total = reducer.start();
      add<Folded>(total, row);
      *out++ = reducer.finish(total, terms);
    } else {
      Index left = loops[Loops - 1].extent;
      do {
        storeFrom<Loops - 1>(out, row, terms);
        step<Loops - 1>(row);
        keepScalar(--left);
      } while (left > 0);
    }
  }
};

/// The axes of each kind are taken in the order of the layout. Operand 0 is not used.
template <int Layout, int Folded, class Reducer, class Tree, std::size_t Rank, int Count>
WEFT_HOT void foldNested(Direct& direct, const Reducer& reducer, const Tree& tree, typename Reducer::Output* out,
                         const std::array<Index, Rank>& extents, const Strided<int{Rank}> (&operands)[Count],
                         AxisSet folded) {
  const Index count = product(extents);
  if (!direct.runs(Direct::isSmall(count), count, Tree::kLoads * Tree::kWidestLoad, 1 + Tree::kOperations)) return;
  NestedFold<Reducer, Tree, Rank, Folded> fold{reducer, tree, {}, {}};
  for (int slot = 1; slot < Count; ++slot) fold.first.addresses[slot] = operands[slot].address;
  Index terms = 1;
  for (int position = 0, inner = 0, outer = Folded; position < int{Rank}; ++position) {
    const int axis = axisInLayout(Layout, Rank, position);
    const bool isFolded = outer == int{Rank} || (inner < Folded && contains(folded, axis));
    auto& loop = fold.loops[isFolded ? inner++ : outer++];
    loop.extent = extents[axis];
    for (int slot = 1; slot < Count; ++slot) loop.strides[slot] = operands[slot].strides[axis];
    terms *= isFolded ? extents[axis] : 1;
  }
  fold.store(out, terms);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
