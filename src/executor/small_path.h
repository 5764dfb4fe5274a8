// Work that is compiled into its statement: on tensors of fixed size, and whole reductions of flat expressions.
// Results gather on the stack, so aliasing is safe.
#pragma once

#include "../core/trace.h"
#include "../cpu/fold/sums.h"
#include "dense_path.h"

namespace weft::detail {
inline namespace WEFT_ABI {

inline constexpr Index kMostSmallElements = 256;

template <class T>
concept SmallScalar = Number<T> && sizeof(T) <= 2 * sizeof(double);

/// Whether a node is only views and element-wise work over small tensors whose types give their extents.
template <Node N>
constexpr bool isFixed() {
  if constexpr (N::kKind == NodeKind::Memory) {
    return N::kFixedSize >= 0 && N::kFixedSize <= kMostSmallElements && !N::kOnGpu;
  } else if constexpr (N::kKind == NodeKind::Computed || N::kChildren == 0) {
    return N::kKind == NodeKind::Constant;
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (isFixed<ChildOf<N, I>>() && ...);
    }(ChildIndices<N>{});
  }
}

template <Node Destination, Node Source>
constexpr bool takesFixedPath() {
  if constexpr (Destination::kKind != NodeKind::Memory || !SmallScalar<typename Source::Scalar> || !Source::kHasAt) {
    return false;
  } else if constexpr (kIsReduce<Source>) {
    return isFixed<Destination>() && isFixed<ChildOf<Source>>();
  } else {
    return isFixed<Destination>() && isFixed<Source>();
  }
}

/// Goes by the definition of each element. With all of it inlined, the extents are constants and the checks fold away.
template <Node Destination, Node Source>
WEFT_ATTRIBUTE(flatten)
inline void runFixedPath(const Destination& destination, const Source& source) {
  const auto extents = destination.shape().extents;
  cpu::Lanes<typename Source::Scalar, kMostSmallElements> results;
  Coords<Destination::kRank> coords{};
  for (Index i = 0; i < Destination::kFixedSize; ++i, advance<Destination::kLayout>(coords, extents))
    results.at[i] = source.at(coords);
  std::copy_n(results.at, Destination::kFixedSize, destination.data());
}

template <class N>
concept DenseOnHost = N::kKind == NodeKind::Memory && N::kIsDense && !N::kOnGpu;

/// The reducer that ordinary data needs.
template <class Reducer>
struct QuickReducer : std::type_identity<Reducer> {};
template <KeepsSums Reducer>
  requires(Reducer::kQuick == 1)
struct QuickReducer<Reducer> : std::type_identity<cpu::SumAt<Reducer, 0>> {};

/// Memory, or light work on it that fuses with the reduction's loop.
template <Node N>
constexpr bool isOneRow() {
  constexpr int kMostOperations = 4;
  if constexpr (N::kKind == NodeKind::Memory || !isFlat<N, N::kRank, N::kLayout>() || N::kOnGpu || N::kHasOpaque) {
    return DenseOnHost<N>;
  } else {
    using Tree = decltype(treeOf(std::declval<const N&>()));
    return cpu::kHasPackets<Tree> && !cpu::kCostsAPacket<Tree> && Tree::kOperations <= kMostOperations;
  }
}

template <class Destination, class Source>
concept MayBeOneRun =
    kIsReduce<Source> && Source::kRank == 0 && DenseOnHost<Destination> &&
    cpu::FoldsPackets<typename QuickReducer<typename Source::Reducer>::type> && isOneRow<ChildOf<Source>>();

template <Node N>
WEFT_HOT auto runOf(const N& node) {
  if constexpr (N::kKind == NodeKind::Memory) {
    return cpu::RunInMemory<typename N::Scalar>{node.data()};
  } else {
    cpu::RunOfTree<decltype(treeOf(node))> run{treeOf(node), {}};
    locateFlat<1>(node, run.row);
    return run;
  }
}

template <Node Source>
using QuickFolder = cpu::Folder<typename QuickReducer<typename Source::Reducer>::type>;

/// Whether a reduction of all of a flat expression is too short for so many threads.
template <Node Source>
WEFT_HOT bool isOneRun(const Source& source, int threads) {
  constexpr auto kWorthSharing = static_cast<Index>(2 * kCyclesWorthAThread / cpu::ErasedTree::cyclesFor(0));
  const Index count = product(source.first().shape().extents);
  return count <= cpu::kChain * QuickFolder<Source>::kLongestRun && (threads <= 1 || count <= kWorthSharing);
}

/// False, with nothing written, if the values leave the range of a plain sum.
template <Node Destination, Node Source>
WEFT_HOT bool tryOneRun(const Destination& destination, const Source& source) {
  using Reducer = typename Source::Reducer;
  using Folder = QuickFolder<Source>;
  const Index count = product(source.first().shape().extents);
  auto total = source.reducer.start();
  auto run = runOf(source.first());
  for (Index left = count;; left -= Folder::kLongestRun, run.skip(Folder::kLongestRun)) {
    if constexpr (KeepsSums<Reducer>) {
      Folder::addRun({}, total.of[0], run, std::min(left, Folder::kLongestRun));
    } else {
      Folder::addRun(source.reducer, total, run, std::min(left, Folder::kLongestRun));
    }
    if (left <= Folder::kLongestRun) break;
  }
  if constexpr (KeepsSums<Reducer>) {
    if (Reducer::missing(total) != 0) return false;
  }
  if (listeners.wantLog) logDirectPath("reduce", count);
  *destination.data() = source.reducer.finish(total, count);
  return true;
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
