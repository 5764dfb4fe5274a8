// The only CPU code that is compiled for each expression: its values over a rectangle, by packets where it can be.
#pragma once

#include "../lower/tree.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class T, class Tree>
inline constexpr bool kHasPackets = false;
template <class T, int Slot>
inline constexpr bool kHasPackets<T, Load<T, Slot>> = true;
template <class T>
inline constexpr bool kHasPackets<T, Constant<T>> = true;

template <class, class T>
using PacketFor = Packet<T>;

template <class T, class F, class... Args>
  requires(kPacketSize<T> > 1 && (kHasPackets<T, Args> && ...) && hasPacketOp<F>())
inline constexpr bool kHasPackets<T, Apply<T, F, Args...>> =
    requires(F& functor, const PacketFor<Args, T>&... packets) { functor.packetOp(packets...); };

/// Where a row of each operand starts, and its stride. A dense row's strides are the element sizes.
template <int Operands>
struct Row {
  Index addresses[Operands];
  Index strides[Operands];
};

template <bool IsDense, class T, int Slot, int Operands>
WEFT_INLINE T* elementAt(const Row<Operands>& row, Index i) {
  return IsDense ? pointerAt<T>(row.addresses[Slot]) + i : pointerAt<T>(row.addresses[Slot] + i * row.strides[Slot]);
}

template <bool IsDense, class Tree, int Operands>
WEFT_INLINE typename Tree::Scalar scalarAt(Tree& tree, const Row<Operands>& row, Index i);

template <bool IsDense, class Tree, int Operands, std::size_t... I>
WEFT_INLINE typename Tree::Scalar applyAt(Tree& tree, const Row<Operands>& row, Index i, std::index_sequence<I...>) {
  if constexpr (kIsSelect<typename Tree::Functor>) {
    return isTrue(scalarAt<IsDense>(item<0>(tree.args), row, i)) ? scalarAt<IsDense>(item<1>(tree.args), row, i)
                                                                 : scalarAt<IsDense>(item<2>(tree.args), row, i);
  } else {
    return tree.functor(scalarAt<IsDense>(item<I>(tree.args), row, i)...);
  }
}

template <bool IsDense, class Tree, int Operands>
WEFT_INLINE typename Tree::Scalar scalarAt(Tree& tree, const Row<Operands>& row, Index i) {
  if constexpr (Tree::kTreeKind == TreeKind::Load) {
    return *elementAt<IsDense, const typename Tree::Scalar, Tree::kSlot>(row, i);
  } else if constexpr (Tree::kTreeKind == TreeKind::Position) {
    return Tree::valueAt(row.addresses[Tree::kSlot] + i * row.strides[Tree::kSlot]);
  } else if constexpr (Tree::kTreeKind == TreeKind::Constant) {
    return tree.value;
  } else {
    return applyAt<IsDense>(tree, row, i, typename Tree::Indices{});
  }
}

template <class T>
WEFT_INLINE Packet<T> loadPacket(const T* data, Index stride) {
  constexpr Index kSize = sizeof(T);
  if (stride == kSize) return eigen::ploadu<Packet<T>>(data);
  if (stride == 0) return eigen::pset1<Packet<T>>(*data);
  if (stride == -kSize) return eigen::preverse(eigen::ploadu<Packet<T>>(data - (kPacketSize<T> - 1)));
  T lanes[kPacketSize<T>];
  for (int lane = 0; lane < kPacketSize<T>; ++lane) lanes[lane] = *pointerAt<const T>(addressOf(data) + lane * stride);
  return eigen::ploadu<Packet<T>>(lanes);
}

template <bool IsDense, class Tree, int Operands>
WEFT_INLINE Packet<typename Tree::Scalar> packetAt(Tree& tree, const Row<Operands>& row, Index i);

template <bool IsDense, class Tree, int Operands, std::size_t... I>
WEFT_INLINE auto applyToPackets(Tree& tree, const Row<Operands>& row, Index i, std::index_sequence<I...>) {
  return tree.functor.packetOp(packetAt<IsDense>(item<I>(tree.args), row, i)...);
}

template <bool IsDense, class Tree, int Operands>
WEFT_INLINE Packet<typename Tree::Scalar> packetAt(Tree& tree, const Row<Operands>& row, Index i) {
  using T = typename Tree::Scalar;
  if constexpr (Tree::kTreeKind == TreeKind::Load) {
    return loadPacket(elementAt<IsDense, const T, Tree::kSlot>(row, i), IsDense ? sizeof(T) : row.strides[Tree::kSlot]);
  } else if constexpr (Tree::kTreeKind == TreeKind::Constant) {
    return eigen::pset1<Packet<T>>(tree.value);
  } else {
    return applyToPackets<IsDense>(tree, row, i, typename Tree::Indices{});
  }
}

template <bool IsDense, class Tree, int Operands>
WEFT_INLINE void storeRow(Tree& tree, const Row<Operands>& row, Index count) {
  using T = typename Tree::Scalar;
  Index i = 0;
  if constexpr (kPacketSize<T> > 1 && kHasPackets<T, std::remove_const_t<Tree>>) {
    const Index packed = IsDense || row.strides[0] == sizeof(T) ? count - count % kPacketSize<T> : 0;
    for (; i < packed; i += kPacketSize<T>) {
      eigen::pstoreu(elementAt<true, T, 0>(row, i), packetAt<IsDense>(tree, row, i));
    }
  }
  for (; i < count; ++i) *elementAt<IsDense, T, 0>(row, i) = scalarAt<IsDense>(tree, row, i);
}

/// A copy lets the compiler keep constants in registers, and gives a functor that changes its state a private one.
template <class Tree>
using HeldTree =
    std::conditional_t<Tree::kIsConstCallable && (sizeof(Tree) > 256 || !std::is_trivially_copyable_v<Tree>),
                       const Tree&, Tree>;

struct Rectangle {
  const Index* addresses;
  const Index* innerStrides;
  const Index* outerStrides;
  Index count;
  Index rows;
  bool isDense;
};

template <class Tree>
void storeDense(const Tree& given, const Row<Tree::kOperands>& start, Index count) {
  HeldTree<Tree> tree = given;
  const Row<Tree::kOperands> row = start;
  storeRow<true>(tree, row, count);
}

template <class Tree>
void storeRectangle(const void* given, const Rectangle& area) {
  HeldTree<Tree> tree = *static_cast<const Tree*>(given);
  Row<Tree::kOperands> row;
  for (int slot = 0; slot < Tree::kOperands; ++slot) {
    row.addresses[slot] = area.addresses[slot];
    row.strides[slot] = area.innerStrides[slot];
  }
  for (Index left = area.rows; left > 0; --left) {
    area.isDense ? storeDense<Tree>(tree, Row(row), area.count) : storeRow<false>(tree, row, area.count);
    for (int slot = 0; slot < Tree::kOperands; ++slot) row.addresses[slot] += area.outerStrides[slot];
  }
}

/// A tree without its type, so that the drivers are compiled once.
class Source {
 public:
  template <class Tree>
  explicit Source(const Tree& tree)
      : operations(Tree::kOperations),
        isLoad(Tree::kTreeKind == TreeKind::Load),
        tree_(&tree),
        store_(&storeRectangle<Tree>) {}

  void store(const Rectangle& area) const { store_(tree_, area); }
  static constexpr double cyclesFor(int functorCalls) { return 0.5 * (1 + functorCalls); }
  double cyclesPerElement() const { return cyclesFor(operations); }

  int operations;
  bool isLoad;

 private:
  const void* tree_;
  void (*store_)(const void*, const Rectangle&);
};

/// Whether every operand from `first` on that is in memory is contiguous along these strides.
inline bool isDenseAlong(std::span<const Access> operands, const Index* strides, std::size_t first = 0) {
  for (std::size_t i = first; i < operands.size(); ++i) {
    if (operands[i].type->size != 0 && strides[i] != operands[i].type->size) return false;
  }
  return true;
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
