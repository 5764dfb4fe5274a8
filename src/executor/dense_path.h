// Element-wise work on dense tensors of one layout needs no plan, which is what small expressions would feel.
#pragma once

#include "../cpu/evaluate_tree.h"
#include "../device/thread_pool_device.h"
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
  } else {
    return N::kKind == NodeKind::Constant;
  }
}

template <Node Destination, Node Source>
inline constexpr bool kAreFlat = isFlat<Destination, Destination::kRank, Destination::kLayout>() &&
                                 isFlat<Source, Destination::kRank, Destination::kLayout>();

template <Node Destination, Node Source>
inline constexpr bool kTakesDensePath = kAreFlat<Destination, Source> && !Destination::kOnGpu && !Source::kOnGpu;

/// The operands of an assignment between flat nodes.
template <Node Destination, Node Source>
struct FlatOperands {
  WEFT_INLINE FlatOperands(const Destination& destination, const Source& source)
      : count(product(destination.shape().extents)),
        row{{addressOf(destination.data())}, {sizeof(typename Destination::Scalar)}} {
    const Index target = row.addresses[0];
    int slot = 1;
    forEachMemory(source, [&]<class Memory>(const Memory& memory) {
      constexpr Index kSize = sizeof(typename Memory::Scalar);
      const Index input = addressOf(memory.data());
      const bool overlaps = input < target + count * row.strides[0] && target < input + count * kSize;
      hasHazard = hasHazard || (overlaps && (input != target || kSize != row.strides[0]));
      row.addresses[slot] = input;
      row.strides[slot++] = kSize;
    });
  }

  Index count;
  cpu::Row<1 + leafCount<Source, kNoRows>()> row;
  bool hasHazard = false;
};

template <class Tree>
WEFT_INLINE void storeFlat(const DefaultDevice&, const Tree& tree, const cpu::Row<Tree::kOperands>& row, Index count) {
  cpu::storeDense(tree, row, count);
}

template <class Tree>
void storeFlat(const ThreadPoolDevice& pool, const Tree& tree, const cpu::Row<Tree::kOperands>& row, Index count) {
  constexpr Index kBlock = 1024;
  if (count <= kBlock) return cpu::storeDense(tree, row, count);
  const auto storeBlocks = [&](Index first, Index last) {
    cpu::Row<Tree::kOperands> part = row;
    for (int slot = 0; slot < Tree::kOperands; ++slot) part.addresses[slot] += first * kBlock * row.strides[slot];
    cpu::storeDense(tree, part, std::min(count, last * kBlock) - first * kBlock);
  };
  pool.parallelFor(ceilDiv(count, kBlock), {0, 0, cpu::Source::cyclesFor(Tree::kOperations) * kBlock},
                   FunctionRef<Index, Index>(storeBlocks));
}

template <class Device, Node Destination, Node Source>
WEFT_INLINE void runDensePath(const Device& device, const Destination& destination, const Source& source) {
  using T = typename Destination::Scalar;
  const auto tree = treeOf(source);
  auto [count, row, hasHazard] = FlatOperands(destination, source);
  if (!hasHazard) return storeFlat(device, tree, row, count);
  const HostArray<T> temporary(count);
  row.addresses[0] = addressOf(temporary.data());
  storeFlat(device, tree, row, count);
  std::move(temporary.data(), temporary.data() + count, destination.data());
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
