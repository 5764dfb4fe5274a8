// A tree's value at one place in a row: an element, or a packet of them.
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

/// Whether a tree's last operation takes packets, whatever its arguments do.
template <class Tree>
inline constexpr bool kTakesPackets = false;

template <class T, class F, class... Args>
  requires(kPacketSize<T> > 1 && (std::is_same_v<T, typename Args::Scalar> && ...) && hasPacketOp<F>())
inline constexpr bool kTakesPackets<Apply<T, F, Args...>> =
    requires(F& functor, const PacketFor<Args, T>&... packets) { functor.packetOp(packets...); };

template <class T, class F, class Arg>
  requires(kIsCast<F> && !hasPacketOp<F>())
inline constexpr bool kTakesPackets<Apply<T, F, Arg>> = convertsPackets<typename Arg::Scalar, T>();

template <class T, class F, class... Args>
inline constexpr bool kHasPackets<Apply<T, F, Args...>> =
    kTakesPackets<Apply<T, F, Args...>> && (kHasPackets<Args> && ...);

/// Floating packet operations have no side effects and cannot trap, so both branches may be computed.
template <class T, Comparison Test, class A, class B, class Then, class Otherwise>
inline constexpr bool kHasPackets<Apply<T, Select<T>, Apply<bool, Test, A, B>, Then, Otherwise>> =
    std::is_floating_point_v<T> && std::is_same_v<T, typename A::Scalar> && kHasPackets<A> && kHasPackets<B> &&
    kHasPackets<Then> && kHasPackets<Otherwise>;

/// Where a row of each operand starts, and its stride.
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

template <class Tree, class... P>
WEFT_HOT auto callOnPackets(Tree& tree, const P&... packets) {
  if constexpr (kIsCast<typename Tree::Functor>) {
    return convertPacket<typename Tree::Scalar, typename ArgumentOf<Tree, 0>::Scalar>(packets...);
  } else {
    return tree.functor.packetOp(packets...);
  }
}

template <class Tree, int Operands, std::size_t... I>
WEFT_HOT auto applyToPackets(Tree& tree, const Row<Operands>& row, Index i, std::index_sequence<I...>) {
  if constexpr (kIsSelect<typename Tree::Functor>) {
    auto& test = item<0>(tree.args);
    return eigen::pselect(
        maskOf(test.functor, packetAt(item<0>(test.args), row, i), packetAt(item<1>(test.args), row, i)),
        packetAt(item<1>(tree.args), row, i), packetAt(item<2>(tree.args), row, i));
  } else {
    return callOnPackets(tree, packetAt(item<I>(tree.args), row, i)...);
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

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
