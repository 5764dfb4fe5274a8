// Element-wise work on dense tensors of one layout needs no plan, which is what small expressions would feel.
#pragma once

#include "../core/trace.h"
#include "../cpu/common/erased_tree.h"
#include "../device/cuda.h"
#include "../device/thread_pool_device.h"
#include "../expr/nodes/opaque.h"
#include "../lower/lower.h"

namespace weft::detail {
inline namespace WEFT_ABI {

template <Node N, int Rank, int Layout>
constexpr bool isFlat() {
  if constexpr (N::kKind == NodeKind::Memory) {
    return N::kIsDense && N::kRank == Rank && (N::kLayout == Layout || Rank <= 1);
  } else if constexpr (N::kKind == NodeKind::Map) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (isFlat<ChildOf<N, I>, Rank, Layout>() && ...);
    }(ChildIndices<N>{});
  } else if constexpr (N::kKind == NodeKind::View) {
    using Child = ChildOf<N>;
    return (N::View::kKeepsOrder || N::View::kSwapsLayout) && N::kRank == Rank && (N::kLayout == Layout || Rank <= 1) &&
           !Child::kMayStretch && isFlat<Child, Child::kRank, Child::kLayout>();
  } else {
    return N::kKind == NodeKind::Constant;
  }
}

template <Node Destination, Node Source>
inline constexpr bool kAreFlat =
    Destination::kKind == NodeKind::Memory && isFlat<Destination, Destination::kRank, Destination::kLayout>() &&
    isFlat<Source, Destination::kRank, Destination::kLayout>();

template <Node Destination, Node Source>
inline constexpr bool kTakesDensePath = kAreFlat<Destination, Source> && !Destination::kOnGpu && !Source::kOnGpu;

/// Whether each tensor in a flat node has these extents. The node then has them too, and no error to report.
template <std::size_t Child = 0, std::size_t Rank, Node N>
WEFT_HOT bool operandsHave(const std::array<Index, Rank>& extents, const N& node) {
  if constexpr (N::kKind == NodeKind::Map && Child + 1 < N::kChildren) {
    return operandsHave(extents, item<Child>(node.children)) && operandsHave<Child + 1>(extents, node);
  } else if constexpr (N::kKind == NodeKind::Map) {
    return operandsHave(extents, item<Child>(node.children));
  } else if constexpr (N::kRank == int{Rank}) {
    const auto shape = node.shape();
    return shape.stretchy == 0 && equal(shape.extents, extents);
  } else {
    return N::kIsBareScalar;
  }
}

template <Node Destination, Node Source>
constexpr bool mayOverlapInPart() {
  if constexpr (Source::kKind == NodeKind::Map || Source::kKind == NodeKind::View) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (mayOverlapInPart<Destination, ChildOf<Source, I>>() || ...);
    }(ChildIndices<Source>{});
  } else if constexpr (Source::kKind == NodeKind::Memory) {
    return !Destination::kIsOwner || !Source::kIsOwner;
  } else {
    return false;
  }
}

#if WEFT_HAS_CUDA
WEFT_HOST_LIBRARY void checkHostReaches(const void* data, IndexSpan extents) {
  cudaPointerAttributes attributes{};
  warnCuda(cudaPointerGetAttributes(&attributes, data), "cudaPointerGetAttributes");
  if (attributes.type != cudaMemoryTypeDevice || product(extents) == 0) return;
  fail<DeviceError>("assign: the CPU cannot reach the tensor ", extents,
                    ", which is in GPU memory; assign with .device(gpu)");
}
#endif

/// A map of GPU memory looks like any other, but the CPU would crash on it.
template <Node N>
WEFT_INLINE void refuseGpuMemory([[maybe_unused]] const N& node) {
#if WEFT_HAS_CUDA
  forEachMemory(node, []<class Memory>(const Memory& memory) {
    if constexpr (!Memory::kIsOwner && !Memory::kOnGpu) {
      if (hasGpuDevice) checkHostReaches(memory.data(), memory.shape().extents);
    }
  });
#endif
}

template <int Slot, Node N, int Operands>
WEFT_HOT void locateFlat(const N& node, cpu::Row<Operands>& row);

template <int Slot, Node N, int Operands, std::size_t... I>
WEFT_HOT void locateFlat(const N& node, cpu::Row<Operands>& row, std::index_sequence<I...>) {
  (locateFlat<Slot + kLeavesBefore<N, kNoRows, I>>(item<I>(node.children), row), ...);
}

template <int Slot, Node N, int Operands>
WEFT_HOT void locateFlat([[maybe_unused]] const N& node, [[maybe_unused]] cpu::Row<Operands>& row) {
  if constexpr (N::kKind == NodeKind::Memory) {
    row.addresses[Slot] = addressOf(node.data());
    row.strides[Slot] = sizeof(typename N::Scalar);
  } else if constexpr (N::kKind == NodeKind::Map || N::kKind == NodeKind::View) {
    locateFlat<Slot>(node, row, ChildIndices<N>{});
  }
}

/// The operands of an assignment between flat nodes.
template <int Count>
struct FlatOperands {
  template <Node Destination, Node Source>
  WEFT_HOT FlatOperands(const Destination& destination, const Source& source)
      : count(product(destination.shape().extents)) {
    locateFlat<0>(destination, row);
    locateFlat<1>(source, row);
  }

  /// Whether writing the destination could change an input before it is read.
  WEFT_HOT bool hasHazard() const {
    bool any = false;
    for (int slot = 1; slot < Count; ++slot) {
      const Index offset = row.addresses[slot] - row.addresses[0];
      const bool overlaps = offset < count * row.strides[0] && -offset < count * row.strides[slot];
      any = any || (overlaps && (offset != 0 || row.strides[slot] != row.strides[0]));
    }
    return any;
  }

  Index count;
  cpu::Row<Count> row;
};

template <Node Destination, Node Source>
FlatOperands(const Destination&, const Source&) -> FlatOperands<1 + leafCount<Source, kNoRows>()>;

inline constexpr Index kFlatBlock = 1024;

template <class Tree>
WEFT_HOT void storeFlat(const DefaultDevice&, const Tree& given, const cpu::Row<Tree::kOperands>& row, Index count) {
  cpu::HeldTree<Tree> tree = given;
  cpu::storeRow(tree, row, count, true);
}

template <class Tree>
void storeFlat(const ThreadPoolDevice& pool, const Tree& tree, const cpu::Row<Tree::kOperands>& row, Index count) {
  if (count <= kFlatBlock) return cpu::storeDense(tree, row, count);
  const auto storeBlocks = [&](Index first, Index last) {
    cpu::Row<Tree::kOperands> part = row;
    for (int slot = 0; slot < Tree::kOperands; ++slot) part.addresses[slot] += first * kFlatBlock * row.strides[slot];
    cpu::storeDense(tree, part, std::min(count, last * kFlatBlock) - first * kFlatBlock);
  };
  pool.parallelFor(ceilDiv(count, kFlatBlock), {0, 0, cpu::ErasedTree::cyclesFor(Tree::kOperations) * kFlatBlock},
                   FunctionRef<Index, Index>(storeBlocks));
}

/// Stands in for a destination that overlaps an input.
template <class T>
class Detour {
 public:
  WEFT_COLD Index begin(Index count) {
    values_ = HostArray<T>(count);
    return addressOf(values_.data());
  }
  WEFT_COLD void end(T* destination) {
    if (listeners.wantLog) logDirectPath("copy", values_.size());
    std::move(values_.data(), values_.data() + values_.size(), destination);
  }

 private:
  HostArray<T> values_;
};

/// For operands that may overlap in part. Statements with equal trees share it.
template <class Device, class Tree>
WEFT_OUTLINE void storeFlatGuarded(const Device& device, const Tree& tree,
                                   const FlatOperands<Tree::kOperands>& operands) {
  const bool hasHazard = operands.hasHazard();
  // A copy stays in registers.
  cpu::Row<Tree::kOperands> row = operands.row;
  Detour<typename Tree::Scalar> detour;
  if (hasHazard) row.addresses[0] = detour.begin(operands.count);
  storeFlat(device, tree, row, operands.count);
  if (hasHazard) detour.end(pointerAt<typename Tree::Scalar>(operands.row.addresses[0]));
}

template <class Device, Node Destination, Node Source>
WEFT_HOT void runDensePath(const Device& device, const Destination& destination, const Source& source) {
  FlatOperands operands(destination, source);
  if constexpr (Destination::kFixedSize < 0) {
    if (listeners.wantLog) logDirectPath("elementwise", operands.count);
  }
  if constexpr (mayOverlapInPart<Destination, Source>()) {
    storeFlatGuarded(device, treeOf(source), operands);
  } else if constexpr (Destination::kFixedSize >= 0 && Destination::kFixedSize <= kFlatBlock) {
    storeFlat(DefaultDevice(), treeOf(source), operands.row, operands.count);
  } else {
    storeFlat(device, treeOf(source), operands.row, operands.count);
  }
}

/// The common case, with no call to log, fail or resize: small tensors would feel the registers that a call saves.
template <Node Destination, Node Source>
  requires kTakesDensePath<Destination, Source>
WEFT_HOT bool trySameShape(const Destination& destination, const Source& source) {
  if (kMayRepeatOpaque<Source> || listeners.wantLog || !operandsHave(destination.shape().extents, source)) return false;
  refuseGpuMemory(source);
  runDensePath(DefaultDevice(), destination, source);
  return true;
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
