// Nested loops with a stride for every operand: what all kernels iterate over.
#pragma once

#include "../core/support/small_vector.h"
#include "access.h"

namespace weft::detail {

/// Loop 0 is the innermost.
class Loops {
 public:
  Loops() = default;
  /// After the operands come spare columns, in which a kernel can count a loop's iterations.
  explicit Loops(int operands) : width_(1 + operands + kSpareColumns) {}
  static constexpr int kSpareColumns = 2;

  int operands() const { return width_ - 1 - kSpareColumns; }
  int count() const { return count_; }
  Index& extent(int loop) { return row(loop)[0]; }
  Index extent(int loop) const { return row(loop)[0]; }
  Index& stride(int loop, int operand) { return row(loop)[1 + operand]; }
  Index stride(int loop, int operand) const { return row(loop)[1 + operand]; }
  const Index* strides(int loop) const { return row(loop) + 1; }

  Index size() const {
    Index all = 1;
    for (int loop = 0; loop < count_; ++loop) all *= extent(loop);
    return all;
  }

  /// Adds an outermost loop with zero strides, and returns its number.
  WEFT_HOST_LIBRARY int push(Index newExtent) {
    table_.resize(table_.size() + width_, 0);
    extent(count_) = newExtent;
    return count_++;
  }

  /// Moves a loop of `other` here, as the outermost.
  WEFT_HOST_LIBRARY void take(Loops& other, int loop) {
    std::copy_n(other.row(loop), width_, row(push(0)));
    other.erase(loop);
  }

  WEFT_HOST_LIBRARY void erase(int loop) {
    std::copy(row(loop + 1), row(count_), row(loop));
    table_.shrink(table_.size() - width_);
    --count_;
  }

  /// Moves a loop inwards.
  WEFT_HOST_LIBRARY void move(int from, int to) {
    for (; from > to; --from) {
      for (int column = 0; column < width_; ++column) std::swap(row(from)[column], row(from - 1)[column]);
    }
  }

  /// Makes a loop step over `factor` of its iterations at a time.
  WEFT_HOST_LIBRARY void coarsen(int loop, Index factor) {
    extent(loop) = ceilDiv(extent(loop), factor);
    for (int column = 0; column < width_ - 1; ++column) stride(loop, column) *= factor;
  }

  /// How far an operand moves with a loop. One that does not move counts as the farthest.
  std::uint64_t reach(int loop, int operand) const {
    return static_cast<std::uint64_t>(std::abs(stride(loop, operand))) - 1;
  }

  WEFT_HOST_LIBRARY int fastest(int operand) const {
    int best = 0;
    for (int loop = 1; loop < count_; ++loop) best = reach(loop, operand) < reach(best, operand) ? loop : best;
    return best;
  }

  /// Puts the loops in an operand's memory order.
  WEFT_HOST_LIBRARY void sortBy(int operand) {
    for (int loop = 1; loop < count_; ++loop) {
      int place = loop;
      while (place > 0 && reach(loop, operand) < reach(place - 1, operand)) --place;
      move(loop, place);
    }
  }

  /// Joins neighbours that continue each other in every operand. At least one loop remains.
  WEFT_HOST_LIBRARY void merge() {
    for (int loop = count_ - 1; loop > 0; --loop) {
      bool continues = true;
      for (int operand = 0; operand < operands(); ++operand) {
        continues = continues && stride(loop, operand) == stride(loop - 1, operand) * extent(loop - 1);
      }
      if (!continues && extent(loop) != 1) continue;
      extent(loop - 1) *= extent(loop);
      erase(loop);
    }
    if (count_ > 1 && extent(0) == 1) erase(0);
    if (count_ == 0) push(1);
  }

  void optimiseFor(int operand) {
    sortBy(operand);
    merge();
  }

  /// One operand's offset at a flat index.
  Index offsetAt(Index index, int operand) const {
    Index offset = 0;
    for (int loop = 0; loop + 1 < count_; index /= extent(loop++))
      offset += index % extent(loop) * stride(loop, operand);
    return offset + index * stride(count_ - 1, operand);
  }

  /// Adds each operand's offset at a flat index of the loops from `firstLoop` on.
  void addOffsets(Index index, Index* addresses, int firstLoop = 0) const {
    for (int loop = firstLoop; loop < count_ && index != 0; ++loop) {
      const Index outer = index < extent(loop) ? 0 : index / extent(loop);
      const Index coordinate = index - outer * extent(loop);
      for (int operand = 0; operand < operands(); ++operand) addresses[operand] += coordinate * stride(loop, operand);
      index = outer;
    }
  }

 private:
  Index* row(int loop) { return table_.data() + Index{loop} * width_; }
  const Index* row(int loop) const { return table_.data() + Index{loop} * width_; }

  int width_ = 1 + kSpareColumns;
  int count_ = 0;
  SmallVector<Index, 64> table_;
};

/// The operands' addresses at a place in the loops from `firstLoop` on. It moves on without dividing.
class Cursor {
 public:
  WEFT_HOST_LIBRARY Cursor(const Loops& loops, const PerSlot& origins, Index index, int firstLoop)
      : addresses(origins), loops_(loops), coords_(loops.count(), 0), firstLoop_(firstLoop) {
    for (int loop = firstLoop; loop < loops.count() && index != 0; index /= loops.extent(loop++))
      move(loop, index % loops.extent(loop));
  }

  Index coordinate() const { return coords_[firstLoop_]; }
  Index leftInRun() const { return loops_.extent(firstLoop_) - coordinate(); }

  /// No further than `leftInRun()`.
  WEFT_HOST_LIBRARY void advance(Index steps = 1) {
    for (int loop = firstLoop_; loop < loops_.count(); ++loop, steps = 1) {
      if (coords_[loop] + steps < loops_.extent(loop)) return move(loop, steps);
      move(loop, -coords_[loop]);
    }
  }

  PerSlot addresses;

 private:
  void move(int loop, Index steps) {
    coords_[loop] += steps;
    const Index* strides = loops_.strides(loop);
    for (Index& address : addresses) address += steps * *strides++;
  }

  const Loops& loops_;
  PerSlot coords_;
  int firstLoop_;
};

}  // namespace weft::detail
