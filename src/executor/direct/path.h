// Which assignments may run directly on the CPU, and how one starts.
#pragma once

#include "../../core/trace.h"
#include "../../lower/repeats.h"
#include "computing.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace direct {

template <class T>
inline constexpr bool kIsPlain = cpu::useOf<T>().isPlain;

/// A computed node may be declined after its operands have been computed, so they must call no user's functor.
template <Node N>
constexpr bool mayRunDirectly() {
  if constexpr (N::kKind == NodeKind::Memory) {
    return kIsPlain<typename N::Scalar> && !N::kOnGpu;
  } else if constexpr (N::kKind == NodeKind::Constant || N::kKind == NodeKind::Position) {
    return true;
  } else if constexpr (N::kKind == NodeKind::Computed &&
                       (N::kHasOpaque || !kIsPlain<typename N::Scalar> || !requires { sizeof(ComputingOf<N>); })) {
    return false;
  } else if constexpr (N::kKind == NodeKind::View) {
    return HasStrides<typename N::View> && mayRunDirectly<ChildOf<N>>();
  } else if constexpr (JoinsParts<N>) {
    return mayRunDirectly<typename N::Part>();
  } else if constexpr (SharesNode<N>) {
    return mayRunDirectly<std::remove_cvref_t<decltype(*std::declval<N>().shared)>>();
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return ((mayRunDirectly<ChildOf<N, I>>() &&
               (N::kKind != NodeKind::Computed || kIsPlain<typename ChildOf<N, I>::Scalar>)) &&
              ...);
    }(ChildIndices<N>{});
  }
}

template <Node Destination, Node Source>
inline constexpr bool kMayRun =
    !Destination::kHasComputed && !Source::kOnGpu && mayRunDirectly<Destination>() && mayRunDirectly<Source>();

/// Whether a node is written in steps, of which a later one could be declined. Such work is tried without running
/// first.
template <Node N>
constexpr bool mayDeclineLate() {
  if constexpr (kIsEval<N> || BoxOfComputed<N>) {
    return mayDeclineLate<ChildOf<N>>();
  } else if constexpr (JoinsParts<N> || SharesNode<N>) {
    return true;
  } else if constexpr (N::kKind != NodeKind::Computed || !gainsByCropping<N>()) {
    return false;
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (Index{1} << std::min(N::kRank, 8)) > kMostPieces || !(hasOnlyViews<ChildOf<N, I>, true>() && ...);
    }(ChildIndices<N>{});
  }
}

template <Node N>
WEFT_HOT const auto& memoryUnder(const N& node) {
  if constexpr (N::kKind == NodeKind::Memory) {
    return node;
  } else {
    return memoryUnder(node.first());
  }
}

template <std::size_t I = 0, Node Memory, Node N>
WEFT_HOT bool mayRead(const Memory& memory, const N& node) {
  if constexpr (N::kKind == NodeKind::Memory) {
    if constexpr (N::kIsOwner && Memory::kIsOwner) {
      return addressOf(memory.data()) == addressOf(node.data());
    } else {
      return memory.range().overlaps(node.range());
    }
  } else if constexpr (ExpandsFormula<N>) {
    return mayRead(memory, node.input);
  } else if constexpr (JoinsParts<N>) {
    return std::any_of(node.parts->begin(), node.parts->end(), [&](const auto& part) { return mayRead(memory, part); });
  } else if constexpr (SharesNode<N>) {
    return mayRead(memory, *node.shared);
  } else if constexpr (I == N::kChildren || N::kKind == NodeKind::Constant || N::kKind == NodeKind::Position) {
    return false;
  } else {
    return mayRead(memory, item<I>(node.children)) || mayRead<I + 1>(memory, node);
  }
}

/// Whether each axis steps over all of those with shorter strides. If not, the planner looks more closely.
template <std::size_t Rank>
bool hasDistinctElements(const std::array<Index, Rank>& extents, const std::array<Index, Rank>& strides) {
  for (int axis = 0; axis < int{Rank}; ++axis) {
    Index reach = 0;
    for (int other = 0; other < int{Rank}; ++other) {
      if (other != axis && std::abs(strides[other]) <= std::abs(strides[axis]))
        reach += (extents[other] - 1) * std::abs(strides[other]);
    }
    if (extents[axis] > 1 && std::abs(strides[axis]) <= reach) return false;
  }
  return true;
}

/// False if the work is not small. With a cost to add to, nothing runs.
template <Node Destination, Node Source>
WEFT_OUTLINE bool tryAssign(const Destination& destination, const Source& source, cpu::DirectCost* cost) {
  std::conditional_t<(computedCount<Source>() > 1), SharingDirect, Direct> direct(cost);
  const auto& memory = memoryUnder(destination);
  Strided<Destination::kRank> target{};
  const auto extents = lower(direct, destination, &target);
  if constexpr (!std::remove_cvref_t<decltype(memory)>::kIsDense) {
    if (!hasDistinctElements(memory.shape().extents, memory.strides())) return false;
  }
  if (direct.hasTemporaries() || product(extents) == 0) return false;
  store<Destination::kLayout>(direct, target, extents, source, mayRead(memory, source));
  if (listeners.wantLog && cost == nullptr && !direct.hasDeclined()) logDirectPath("small", product(extents));
  return !direct.hasDeclined();
}

}  // namespace direct
}  // namespace WEFT_ABI
}  // namespace weft::detail
