// The loop that is compiled for each expression: its values along a row, by packets or blocks where the row is dense.
#pragma once

#include "blocks.h"
#include "rewrites.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// A copy lets the compiler keep constants in registers. A functor with mutable members must not be copied, or every
/// block would start from the same state.
template <class Tree>
using HeldTree = std::conditional_t<sizeof(Tree) <= 256 && std::is_trivially_copyable_v<Tree> && !Tree::kMayHaveState,
                                    Tree, const Tree&>;

/// Whether one element costs as much as a packet, because it must round as it would in one.
template <class Tree>
inline constexpr bool kCostsAPacket = false;
template <class T, class F, class... Args>
inline constexpr bool kCostsAPacket<Apply<T, F, Args...>> =
    roundsDifferentlyInPackets<F, typename Args::Scalar...>() || (kCostsAPacket<Args> || ...);

/// Of the elements that staging can move as bytes.
inline constexpr Index kWidestPlainElement = 16;

/// Such a tree has no loop over single elements, so it takes only dense rows.
template <class Tree>
inline constexpr bool kIsNeverScalar =
    kCostsAPacket<Tree> && Tree::kOperands <= kMostStagedOperands && kWidest<Tree> <= kWidestPlainElement &&
    (kHasPackets<Tree> || (kHasBlocks<Tree> && kIsHarmless<Tree>));

/// Room for an operand's packet or block.
template <Index Lanes, class Tree>
struct alignas(kCacheLine) Room {
  unsigned char bytes[Lanes * kWidest<Tree>];
};

/// Points each input at a copy of its few elements, which the first of them fills up to so many lanes.
template <Index Lanes, std::size_t I = 0, class Tree, int Operands, class Room>
WEFT_HOT void padInputs(const Tree& tree, const Row<Operands>& row, Index count, Row<Operands>& padded, Room* rooms) {
  using T = typename Tree::Scalar;
  if constexpr (kIsRead<Tree>) {
    constexpr int kSlot = slotOf<Tree>();
    const T* values = elementAt<true, const T, kSlot>(row, 0);
    padded.addresses[kSlot] = addressOf(&rooms[kSlot]);
    T* copy = pointerAt<T>(padded.addresses[kSlot]);
    std::uninitialized_fill_n(copy, Lanes, T(*values));
    std::memcpy(static_cast<void*>(copy), values, count * sizeof(T));
  } else if constexpr (Tree::kTreeKind == TreeKind::Apply) {
    padInputs<Lanes>(item<I>(tree.args), row, count, padded, rooms);
    if constexpr (I + 1 < Tree::Indices::size()) padInputs<Lanes, I + 1>(tree, row, count, padded, rooms);
  }
}

/// A row's tail is one more packet or block, which overlaps the others or is padded. It is computed first, as the row
/// may be stored in place, and goes round the same loop, so that the tree is compiled once.
template <class Tree, int Operands>
WEFT_HOT void storeNeverScalar(Tree& tree, const Row<Operands>& given, Index count) {
  using T = typename Tree::Scalar;
  using Plain = std::remove_const_t<Tree>;
  constexpr Index kLanes = kHasPackets<Plain> ? kPacketSize<T> : kShortBlock<Plain>;
  Room<kLanes, Plain> rooms[Operands];
  Row<Operands> row = given;
  T* const out = elementAt<true, T, 0>(given, 0);
  T* const tail = pointerAt<T>(addressOf(rooms));
  if (count < kLanes) padInputs<kLanes>(tree, given, count, row, rooms);
  bool isTail = count % kLanes != 0;
  for (Index i = isTail ? std::max<Index>(count - kLanes, 0) : 0;; i = 0) {
    T* to = isTail ? tail : out;
    for (const Index last = isTail ? i : count - kLanes; i <= last; i += kLanes, to += kLanes) {
      if constexpr (kHasPackets<Plain>) {
        eigen::pstoreu(to, packetAt(tree, row, i));
      } else {
        storeBlock<kLanes>(tree, row, i, to);
      }
    }
    if (!std::exchange(isTail, false)) break;
  }
  if (count < kLanes) {
    std::memcpy(static_cast<void*>(out), tail, count * sizeof(T));
  } else if (count % kLanes != 0) {
    moveByPackets<kLanes * sizeof(T), kLanes*(kHasPackets<Plain> ? sizeof(T) : kNarrowest<Plain>)>(out + count - kLanes,
                                                                                                   tail);
  }
}

/// Stores as much of a dense row as fills blocks, or else all of it. Returns how much that is.
template <bool IsWhole, class Tree, int Operands>
WEFT_AS_WIDE_AS_PACKETS Index storeBlocks(const Tree& given, const Row<Operands>& start, Index count) {
  HeldTree<Tree> tree = given;
  Row<Operands> row = start;
  constexpr int kLanes = kBlockLanes<Tree>;
  constexpr int kFew = kShortBlock<Tree>;
  auto* out = elementAt<true, typename Tree::Scalar, 0>(row, 0);
  Index i = 0;
  if constexpr (kLanes > kFew) {
    for (; i + kLanes <= count; i += kLanes) storeBlock<kLanes>(tree, row, i, out + i);
  }
  if constexpr (IsWhole) {
    for (int slot = 0; slot < Operands; ++slot) row.addresses[slot] += i * row.strides[slot];
    if (i < count) storeNeverScalar(tree, row, count - i);
    return count;
  } else {
    for (; i + kFew <= count; keepScalar(i += kFew)) storeBlock<kFew>(tree, row, i, out + i);
    return i;
  }
}

/// Stores as much of a dense row as fills packets or blocks, and returns how much that is.
template <class Tree, int Operands>
WEFT_HOT Index storeVectorised(Tree& tree, const Row<Operands>& row, Index count) {
  using T = typename Tree::Scalar;
  using Plain = std::remove_const_t<Tree>;
  T* out = elementAt<true, T, 0>(row, 0);
  Index i = 0;
  if constexpr (kGainsByRewriting<Plain> && kHasBlocks<Plain> && !Tree::kMayHaveState) {
    const auto wide = rewritten(tree);
    return storeVectorised(wide, row, count);
  } else if constexpr (kHasPackets<Plain>) {
    constexpr Index kLanes = kPacketSize<T>;
    if (count < kLanes) return 0;
    // The last packet overlaps the one before it. It comes first, as the row may be stored in place.
    const auto last = packetAt(tree, row, count - kLanes);
    if constexpr (WEFT_OPTIMISED && Tree::kOperations <= 2) {  // Light work would feel the loop's own instructions.
      for (; i + 4 * kLanes < count; i += 4 * kLanes) {
        WEFT_UNROLL_HOST
        for (int j = 0; j < 4; ++j) eigen::pstoreu(out + i + j * kLanes, packetAt(tree, row, i + j * kLanes));
      }
    }
    for (; i + kLanes < count; keepScalar(i += kLanes)) eigen::pstoreu(out + i, packetAt(tree, row, i));
    eigen::pstoreu(out + count - kLanes, last);
    return count;
  } else if constexpr (kHasBlocks<Plain>) {
    if (count >= kShortBlock<Plain>) return storeBlocks<false>(tree, row, count);
  } else if constexpr (WEFT_OPTIMISED) {
    for (; i < count; ++i) out[i] = scalarAt<true>(tree, row, i);
  }
  return i;
}

template <class Tree, int Operands>
WEFT_HOT void storeWhole(Tree& tree, const Row<Operands>& row, Index count) {
  if (count == 0) return;
  if constexpr (kHasPackets<std::remove_const_t<Tree>>) {
    storeNeverScalar(tree, row, count);
  } else {
    storeBlocks<true>(tree, row, count);
  }
}

template <class Tree, int Operands>
WEFT_HOT void storeRow(Tree& tree, const Row<Operands>& row, Index count, bool isDense) {
  using Plain = std::remove_const_t<Tree>;
  if constexpr (kIsNeverScalar<Plain> && kGainsByRewriting<Plain> && !Tree::kMayHaveState) {
    const auto wide = rewritten(tree);
    storeWhole(wide, row, count);
  } else if constexpr (kIsNeverScalar<Plain>) {
    storeWhole(tree, row, count);
  } else {
    for (Index i = isDense ? storeVectorised(tree, row, count) : 0; i < count; keepScalar(++i))
      *elementAt<false, typename Tree::Scalar, 0>(row, i) = scalarAt<false>(tree, row, i);
  }
}

template <class Tree>
void storeDense(const Tree& given, const Row<Tree::kOperands>& start, Index count) {
  HeldTree<Tree> tree = given;
  const Row<Tree::kOperands> row = start;
  storeRow(tree, row, count, true);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
