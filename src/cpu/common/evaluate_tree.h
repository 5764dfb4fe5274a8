// The only CPU code that is compiled for each expression: its values along a row, by packets where it can be.
#pragma once

#include "../../lower/tree.h"
#include "packets.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// The result of a fused reduction, or of work on such results, is computed first and then read like any operand.
template <class Tree>
constexpr int slotOf() {
  if constexpr (Tree::kTreeKind == TreeKind::RowValue) {
    return slotOf<decltype(Tree::input)>();
  } else if constexpr (Tree::kTreeKind == TreeKind::Apply) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return std::max({slotOf<ArgumentOf<Tree, I>>()...});
    }(typename Tree::Indices{});
  } else if constexpr (Tree::kTreeKind == TreeKind::Constant) {
    return 0;
  } else {
    return Tree::kSlot;
  }
}

template <class Tree>
inline constexpr bool kIsRead = Tree::kTreeKind == TreeKind::Load || Tree::kTreeKind == TreeKind::RowReduce ||
                                Tree::kTreeKind == TreeKind::RowValue;

/// Whether a tree's values come as packets of its own scalar type.
template <class Tree>
inline constexpr bool kHasPackets = kPacketSize<typename Tree::Scalar> > 1 && Tree::kTreeKind != TreeKind::Position;

template <class, class T>
using PacketFor = Packet<T>;

template <class T, class F, class... Args>
constexpr bool appliesToPackets() {
  if constexpr (((std::is_same_v<T, typename Args::Scalar> && kHasPackets<Args>) && ...) && hasPacketOp<F>()) {
    return requires(F& functor, const PacketFor<Args, T>&... packets) { functor.packetOp(packets...); };
  } else {
    return false;
  }
}

template <class T, class F, class... Args>
inline constexpr bool kHasPackets<Apply<T, F, Args...>> = appliesToPackets<T, F, Args...>();

template <class T, class F, class Arg>
  requires kIsCast<F>
inline constexpr bool kHasPackets<Apply<T, F, Arg>> = kHasPackets<Arg> && convertsPackets<typename Arg::Scalar, T>();

/// Packet operations have no side effects and cannot trap, so both branches may be computed.
template <class T, Comparison Test, class A, class B, class Then, class Otherwise>
inline constexpr bool kHasPackets<Apply<T, Select<T>, Apply<bool, Test, A, B>, Then, Otherwise>> =
    std::is_floating_point_v<T> && std::is_same_v<T, typename A::Scalar> && kHasPackets<A> && kHasPackets<B> &&
    kHasPackets<Then> && kHasPackets<Otherwise>;

/// Where a row of each operand starts, and its stride. In a dense row, only positions use their strides.
template <int Operands>
struct Row {
  Index addresses[Operands];
  Index strides[Operands];
};

template <bool IsDense, class T, int Slot, int Operands>
WEFT_HOT T* elementAt(const Row<Operands>& row, Index i) {
  return IsDense ? pointerAt<T>(row.addresses[Slot]) + i : pointerAt<T>(row.addresses[Slot] + i * row.strides[Slot]);
}

template <bool IsDense, class Tree, int Operands>
WEFT_HOT typename Tree::Scalar scalarAt(Tree& tree, const Row<Operands>& row, Index i);

template <bool IsDense, class Tree, int Operands, std::size_t... I>
WEFT_HOT typename Tree::Scalar applyAt(Tree& tree, const Row<Operands>& row, Index i, std::index_sequence<I...>) {
  if constexpr (kIsSelect<typename Tree::Functor>) {
    return isTrue(scalarAt<IsDense>(item<0>(tree.args), row, i)) ? scalarAt<IsDense>(item<1>(tree.args), row, i)
                                                                 : scalarAt<IsDense>(item<2>(tree.args), row, i);
  } else {
    return callOnElement(tree.functor, scalarAt<IsDense>(item<I>(tree.args), row, i)...);
  }
}

template <bool IsDense, class Tree, int Operands>
WEFT_HOT typename Tree::Scalar scalarAt(Tree& tree, const Row<Operands>& row, Index i) {
  if constexpr (kIsRead<Tree>) {
    return *elementAt<IsDense, const typename Tree::Scalar, slotOf<Tree>()>(row, i);
  } else if constexpr (Tree::kTreeKind == TreeKind::Position) {
    return Tree::valueAt(row.addresses[Tree::kSlot] + i * row.strides[Tree::kSlot]);
  } else if constexpr (Tree::kTreeKind == TreeKind::Constant) {
    return tree.value;
  } else {
    return applyAt<IsDense>(tree, row, i, typename Tree::Indices{});
  }
}

template <class Tree, int Operands>
WEFT_HOT Packet<typename Tree::Scalar> packetAt(Tree& tree, const Row<Operands>& row, Index i);

template <class Tree, int Operands, std::size_t... I>
WEFT_HOT auto applyToPackets(Tree& tree, const Row<Operands>& row, Index i, std::index_sequence<I...>) {
  using T = typename Tree::Scalar;
  if constexpr (kIsSelect<typename Tree::Functor>) {
    auto& test = item<0>(tree.args);
    return eigen::pselect(
        maskOf(test.functor, packetAt(item<0>(test.args), row, i), packetAt(item<1>(test.args), row, i)),
        packetAt(item<1>(tree.args), row, i), packetAt(item<2>(tree.args), row, i));
  } else if constexpr (kIsCast<typename Tree::Functor>) {
    return convertPacket<T, typename ArgumentOf<Tree, 0>::Scalar>(packetAt(item<0>(tree.args), row, i));
  } else {
    return tree.functor.packetOp(packetAt(item<I>(tree.args), row, i)...);
  }
}

template <class Tree, int Operands>
WEFT_HOT Packet<typename Tree::Scalar> packetAt(Tree& tree, const Row<Operands>& row, Index i) {
  using T = typename Tree::Scalar;
  if constexpr (kIsRead<Tree>) {
    return eigen::ploadu<Packet<T>>(elementAt<true, const T, slotOf<Tree>()>(row, i));
  } else if constexpr (Tree::kTreeKind == TreeKind::Constant) {
    return eigen::pset1<Packet<T>>(tree.value);
  } else {
    return applyToPackets(tree, row, i, typename Tree::Indices{});
  }
}

template <bool IsDense, class Tree, int Operands>
WEFT_HOT void storeRow(Tree& tree, const Row<Operands>& row, Index count) {
  using T = typename Tree::Scalar;
  Index i = 0;
  if constexpr (IsDense && kHasPackets<std::remove_const_t<Tree>>) {
    constexpr Index kLanes = kPacketSize<T>;
    T* out = elementAt<true, T, 0>(row, 0);
    if constexpr (WEFT_OPTIMISED && Tree::kOperations <= 2) {  // Light work would feel the loop's own instructions.
      for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
        eigen::pstoreu(out + i, packetAt(tree, row, i));
        eigen::pstoreu(out + i + kLanes, packetAt(tree, row, i + kLanes));
        eigen::pstoreu(out + i + 2 * kLanes, packetAt(tree, row, i + 2 * kLanes));
        eigen::pstoreu(out + i + 3 * kLanes, packetAt(tree, row, i + 3 * kLanes));
      }
      if (i == count) return;
    }
    for (; i + kLanes <= count; i += kLanes) eigen::pstoreu(out + i, packetAt(tree, row, i));
    for (; i < count; keepScalar(++i)) out[i] = scalarAt<true>(tree, row, i);
  } else {
    for (; i < count; ++i) *elementAt<IsDense, T, 0>(row, i) = scalarAt<IsDense>(tree, row, i);
  }
}

/// A copy lets the compiler keep constants in registers. A functor with mutable members must not be copied, or every
/// block would start from the same state.
template <class Tree>
using HeldTree = std::conditional_t<sizeof(Tree) <= 256 && std::is_trivially_copyable_v<Tree> && !Tree::kMayHaveState,
                                    Tree, const Tree&>;

template <class Tree>
void storeDense(const Tree& given, const Row<Tree::kOperands>& start, Index count) {
  HeldTree<Tree> tree = given;
  const Row<Tree::kOperands> row = start;
  storeRow<true>(tree, row, count);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
