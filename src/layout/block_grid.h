// Cuts the operands of some work into blocks, each of which is the same work on smaller operands.
#pragma once

#include "nest.h"
#include "stride_editor.h"

namespace weft::detail {

/// Gives each loop over these axes of reconciled operands an axis of its own, and returns the axes that result.
WEFT_LIBRARY AxisSet separateLoops(Span<Access> operands, AxisSet axes, AxisSet reserved = 0) {
  AxisSet used = axesOf(operands) | reserved;
  axes &= axesOf(operands);
  for (const int axis : axesInLayout(axes, ColMajor)) {
    const Loops loops = loopsOver(operands, axisBit(axis), ColMajor);
    if (loops.count() == 1) continue;
    if (std::popcount(used) + loops.count() > kMaxRank) fail("assign: the work has more than ", kMaxRank, " loops");
    InlineVector<int, kMaxRank> numbers;
    for (int loop = 0; loop < loops.count(); used |= axisBit(numbers[loop++]))
      numbers.push(loop == 0 ? axis : std::countr_one(used));
    for (int i = 0; Access & operand : operands) {
      const auto isOld = [axis](const Mode& mode) { return mode.axis == axis; };
      const Index kept = std::remove_if(operand.modes.begin(), operand.modes.end(), isOld) - operand.modes.begin();
      const bool hasAxis = kept != operand.modes.size();
      operand.modes.shrink(kept);
      for (int loop = 0; hasAxis && loop < loops.count(); ++loop)
        operand.add(numbers[loop], loops.extent(loop), loops.stride(loop, i));
      ++i;
    }
    for (const int number : numbers) axes |= axisBit(number);
  }
  return axes;
}

/// The axes along which an access moves.
inline AxisSet movingAxes(const Access& access) {
  AxisSet axes = 0;
  for (const Mode& mode : access.modes) axes |= mode.stride != 0 ? axisBit(mode.axis) : 0;
  return axes;
}

/// Keeps a range of an axis that has at most one mode.
WEFT_LIBRARY void crop(Access& access, int axis, Index start, Index count) {
  for (Index i = 0; i < access.modes.size(); ++i) {
    if (access.modes[i].axis != axis) continue;
    access.address += start * access.modes[i].stride;
    access.modes[i].extent = count;
    if (count == 1) access.modes.erase(i);
    return;
  }
}

/// Blocks over axes that have one mode each. It starts with one block.
class BlockGrid {
 public:
  WEFT_HOST_LIBRARY BlockGrid(Span<const Access> operands, AxisSet axes) : axes_(axes & axesOf(operands)) {
    whole_.fill(1);
    for (const Access& operand : operands) {
      for (const Mode& mode : operand.modes) whole_[mode.axis] = mode.extent;
    }
    block_ = whole_;
  }

  /// The elements of a whole block, and the blocks, along some axes.
  WEFT_HOST_LIBRARY Index blockSize(AxisSet axes = ~AxisSet{0}) const {
    Index size = 1;
    for (const int axis : axesInLayout(axes & axes_, ColMajor)) size *= block_[axis];
    return size;
  }
  WEFT_HOST_LIBRARY Index count(AxisSet axes = ~AxisSet{0}) const {
    Index blocks = 1;
    for (const int axis : axesInLayout(axes & axes_, ColMajor)) blocks *= ceilDiv(whole_[axis], block_[axis]);
    return blocks;
  }

  /// About halves the blocks along the longest of some axes. Long ones stay whole tiles of any kernel.
  WEFT_HOST_LIBRARY void halve(AxisSet axes) {
    constexpr Index kTile = 128;
    Index* longest = nullptr;
    for (const int axis : axesInLayout(axes & axes_, ColMajor))
      longest = longest == nullptr || block_[axis] >= *longest ? &block_[axis] : longest;
    if (longest != nullptr) *longest = roundUp(ceilDiv<Index>(*longest, 2), *longest > 2 * kTile ? kTile : 1);
  }

  void takeWhole(AxisSet axes) {
    for (const int axis : axesInLayout(axes, ColMajor)) block_[axis] = whole_[axis];
  }

  /// Where a block starts along an axis.
  WEFT_HOST_LIBRARY Index startOf(Index block, int axis) const {
    return block / count(allAxes(axis)) % ceilDiv(whole_[axis], block_[axis]) * block_[axis];
  }

  WEFT_HOST_LIBRARY void cropTo(Index block, Span<Access> operands) const {
    for (const int axis : axesInLayout(axes_, ColMajor)) {
      const Index start = startOf(block, axis);
      for (Access& operand : operands) crop(operand, axis, start, std::min(block_[axis], whole_[axis] - start));
    }
  }

 private:
  AxisSet axes_;
  Extents<kMaxRank> whole_;
  Extents<kMaxRank> block_;
};

}  // namespace weft::detail
