// Work so small that a plan would cost more than the arithmetic runs as it is met, with its temporaries on the stack.
// Whatever turns out too large is declined, and planned instead. Until then only temporaries have been written.
#pragma once

#include "../../core/address_range.h"
#include "../../core/strided.h"
#include "../common/erased_tree.h"

namespace weft::detail {

/// A direct loop has at most this many elements. Tests lower it to reach the planner with small tensors.
inline constinit Index mostDirectElements = 8192;

inline namespace WEFT_ABI {
namespace cpu {

/// What direct work would move and compute.
struct DirectCost {
  Index bytes = 0;
  Index flops = 0;
};

class Direct {
 public:
  /// With a cost to add to, nothing runs.
  explicit Direct(DirectCost* cost) : cost_(cost) {}
  Direct(const Direct&) = delete;

  bool hasDeclined() const { return hasDeclined_; }
  void decline() { hasDeclined_ = true; }
  bool hasTemporaries() const { return used_ != 0; }

  /// Calls `work`, whose temporaries end with it.
  template <class Work>
  void forgetting(const Work& work) {
    const Index before = used_;
    work();
    used_ = before;
  }

  /// Room for a temporary.
  WEFT_HOT Index take(Index count, Index elementSize) {
    if (count > kRoomBytes || count * elementSize > kRoomBytes - used_) {
      decline();
      return addressOf(room_);
    }
    return addressOf(room_) + std::exchange(used_, used_ + ((count * elementSize + kCacheLine - 1) & -kCacheLine));
  }
  template <class T>
  WEFT_HOT T* take(Index count) {
    return pointerAt<T>(take(count, sizeof(T)));
  }

  /// Whether a loop is to run now. `fits`: it is not empty, and small enough.
  WEFT_HOT bool runs(bool fits, Index count, Index bytesEach, Index flopsEach) {
    if (!fits) decline();
    if (cost_ == nullptr || hasDeclined_) return !hasDeclined_;
    cost_->bytes += count * bytesEach;
    cost_->flops += count * flopsEach;
    return false;
  }

  static bool isSmall(Index count) { return count > 0 && count <= mostDirectElements; }

  /// Stores a tree in operand 0, whose fastest axis is that of the layout.
  template <int Layout, int Rank, int Count>
  WEFT_OUTLINE void store(const ErasedTree& tree, const Extents<Rank>& extents,
                          const Strided<Rank> (&operands)[Count]) {
    Index bytes = 0;
    for (int slot = 0; cost_ != nullptr && slot < Count; ++slot) bytes += tree.uses[slot].size;
    if (!runs(isSmall(product(extents)), product(extents), bytes, tree.operations)) return;

    Loop<Count> loops[std::max(Rank, 2)];
    int count = 0;
    for (int position = 0; position < Rank; ++position) {
      const int axis = axisInLayout(Layout, Rank, position);
      if (extents[axis] == 1) continue;
      bool continues = count > 0;
      for (int slot = 0; continues && slot < Count; ++slot)
        continues = operands[slot].strides[axis] == loops[count - 1].strides[slot] * loops[count - 1].extent;
      if (continues) {
        loops[count - 1].extent *= extents[axis];
        continue;
      }
      loops[count].extent = extents[axis];
      for (int slot = 0; slot < Count; ++slot) loops[count].strides[slot] = operands[slot].strides[axis];
      ++count;
    }
    for (; count < 2; ++count) {
      loops[count].extent = 1;
      for (int slot = 0; slot < Count; ++slot) loops[count].strides[slot] = tree.uses[slot].size;
    }
    Index addresses[Count];
    for (int slot = 0; slot < Count; ++slot) addresses[slot] = operands[slot].address;
    if constexpr (Rank > 2) {
      if (count > 2) return storePlanes(tree, loops, count, addresses);
    }
    storePlane(tree, loops, addresses);
  }

  /// Copies the elements of one slot of a tree, whose use says how.
  template <int Layout, int Rank>
  void copy(const SlotUse& use, const Extents<Rank>& extents, const Strided<Rank>& to, const Strided<Rank>& from) {
    const SlotUse uses[] = {use, use};
    use.copy == nullptr ? decline() : store<Layout, Rank>(ErasedTree::copying(uses), extents, {to, from});
  }

 private:
  static constexpr Index kRoomBytes = 32768;

  template <int Count>
  struct Loop {
    Index extent;
    Index strides[Count];
  };

  template <int Count>
  WEFT_HOT static void storePlane(const ErasedTree& tree, const Loop<Count>* loops, const Index* addresses) {
    const Plane out{addresses[0], loops[0].strides[0], loops[1].strides[0]};
    const Rectangle area{out, addresses, loops[0].strides, loops[1].strides, loops[0].extent, loops[1].extent};
    Count == 1 ? tree.evaluate(area) : tree.store(area);
  }

  /// The longest of the outer loops gives the rows.
  template <int Count>
  WEFT_OUTLINE static void storePlanes(const ErasedTree& tree, Loop<Count>* loops, int count, Index* addresses) {
    Index coords[kMaxRank];
    for (int loop = 2; loop < count; keepScalar(++loop)) {
      if (loops[loop].extent > loops[1].extent) std::swap(loops[loop], loops[1]);
      coords[loop] = 0;
    }
    for (int loop = 2; loop < count;) {
      storePlane(tree, loops, addresses);
      for (loop = 2; loop < count; ++loop) {
        const Index steps = ++coords[loop] < loops[loop].extent ? 1 : 1 - std::exchange(coords[loop], 0);
        for (int slot = 0; slot < Count; ++slot) addresses[slot] += steps * loops[loop].strides[slot];
        if (steps == 1) break;
      }
    }
  }

  DirectCost* cost_;
  Index used_ = 0;
  bool hasDeclined_ = false;
  alignas(kCacheLine) unsigned char room_[kRoomBytes];
};

template <class T>
WEFT_HOT void fillDense(T* out, Index count, const T& value) {
  constexpr Index kSize = sizeof(T);
  if (std::memcmp(&value, kClearThenSet.data(), kSize) == 0)  // NOLINT(bugprone-suspicious-memory-comparison)
    return void(std::memset(static_cast<void*>(out), 0, count * kSize));
  copyPlane<kSize>({addressOf(out), kSize, 0}, {addressOf(&value), 0, 0}, count, 1);
}

template <int Rank>
WEFT_HOT AddressRange rangeOf(const Strided<Rank>& elements, const Extents<Rank>& extents, Index elementSize) {
  AddressRange range{elements.address, elements.address + elementSize};
  for (int axis = 0; axis < Rank; ++axis) {
    const Index reach = (extents[axis] - 1) * elements.strides[axis];
    range.begin += std::min<Index>(reach, 0);
    range.end += std::max<Index>(reach, 0);
  }
  return range;
}

/// The same as `Direct::store`, for inputs that may overlap the destination.
template <int Layout, int Rank, int Count>
WEFT_OUTLINE void storeGuarded(Direct& direct, const ErasedTree& tree, const Extents<Rank>& extents,
                               Strided<Rank> (&operands)[Count]) {
  const Strided<Rank> target = operands[0];
  const Index size = tree.uses[0].size;
  bool hasHazard = false;
  for (int slot = 1; slot < Count; ++slot) {
    const Index own = tree.uses[slot].size;
    const bool isInPlace =
        own == size && operands[slot].address == target.address && equal(operands[slot].strides, target.strides);
    if (own != 0 && !isInPlace)
      hasHazard =
          hasHazard || rangeOf<Rank>(target, extents, size).overlaps(rangeOf<Rank>(operands[slot], extents, own));
  }
  if (hasHazard) operands[0] = denseAt<Layout>(direct.take(product(extents), size), extents, size);
  direct.store<Layout, Rank>(tree, extents, operands);
  if (hasHazard) direct.copy<Layout, Rank>(tree.uses[0], extents, target, operands[0]);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
