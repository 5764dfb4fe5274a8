// What every node of an expression has. A node is plain data, and knows no device.
#pragma once

#include "../core/forward.h"
#include "../core/scalar.h"
#include "../core/shape.h"
#include "../core/support/pack.h"
#include "identity.h"

namespace weft::detail {

/// How lowering treats a node.
enum class NodeKind {
  Memory,    ///< becomes a strided leaf
  Position,  ///< becomes a strided leaf without memory, whose value is its offset
  Constant,  ///< becomes a value inside the kernel
  Map,       ///< becomes a functor over its lowered children
  View,      ///< changes the strides of the leaves below it
  Computed,  ///< runs kernels of its own, into the destination or a temporary
};

/// A node without children.
template <NodeKind Kind, class T, int Rank, int Layout, class IndexT>
struct Leaf {
  using Scalar = T;
  using IndexType = IndexT;
  static constexpr NodeKind kKind = Kind;
  static constexpr int kRank = Rank;
  static constexpr int kLayout = Layout;
  static constexpr int kChildren = 0;
  static constexpr bool kWritable = false;
  static constexpr bool kIsBareScalar = false;  ///< a number that the user wrote, not a tensor
  static constexpr bool kMayStretch = false;
  static constexpr bool kMayTranspose = false;  ///< its leaves' fastest axes may not be its layout's
  static constexpr bool kOnGpu = false;         ///< it mentions a GpuTensor
  static constexpr bool kHidesMemory = false;   ///< it reads memory that forEachMemory does not visit
  static constexpr bool kHasAt = true;
  static constexpr bool kIsTotal = false;
  static constexpr bool kCanBeCropped = false;
  static constexpr bool kHasComputed = Kind == NodeKind::Computed;  ///< it, or a node below it, is computed
  static constexpr bool kHasOpaque = false;  ///< it calls a user's functor, which may answer differently each time
  static constexpr bool kHasState = false;   ///< it calls a functor that is known to
  static constexpr unsigned kNeeds = 0;      ///< see core/kernel_context.h
  using Operand = T;                         ///< of a total that is promoted, the type that it is a total of
};

template <class First, class... Others>
constexpr auto leftmostTensor() {
  if constexpr (First::kIsBareScalar && sizeof...(Others) > 0) {
    return leftmostTensor<Others...>();
  } else {
    return std::type_identity<First>{};
  }
}

template <class... Nodes>
using LeftmostTensor = typename decltype(leftmostTensor<Nodes...>())::type;

template <class Base>
struct Identified : Base {
  Identified() = default;
  EIGEN_DEVICE_FUNC explicit Identified(bool needsOne) : identity(needsOne ? Identity() : Identity(Identity::None{})) {}
  Identity identity;
};

/// Says whether `isSameValue` can compare a computed node's own members.
template <bool AreComparable = true>
struct ByMembers {};

template <class Base>
using IdentifiedIfComputed = std::conditional_t<Base::kKind == NodeKind::Computed, Identified<Base>, Base>;

/// A node with children. It has the layout and index type of the leftmost tensor.
template <NodeKind Kind, class T, int Rank, class... Children>
struct Branch
    : IdentifiedIfComputed<
          Leaf<Kind, T, Rank, LeftmostTensor<Children...>::kLayout, typename LeftmostTensor<Children...>::IndexType>> {
  static constexpr int kChildren = sizeof...(Children);
  static constexpr bool kOnGpu = (Children::kOnGpu || ...);
  static constexpr bool kHidesMemory = (Children::kHidesMemory || ...);
  static constexpr bool kHasAt = (Children::kHasAt && ...);
  static constexpr bool kReadsChildren = Kind != NodeKind::Position && Kind != NodeKind::Constant;
  static constexpr bool kHasComputed =
      Kind == NodeKind::Computed || (kReadsChildren && (Children::kHasComputed || ...));
  static constexpr bool kHasOpaque = kReadsChildren && (Children::kHasOpaque || ...);
  static constexpr bool kHasState = kReadsChildren && (Children::kHasState || ...);
  static constexpr unsigned kNeeds = kReadsChildren ? (Children::kNeeds | ...) : 0;

  EIGEN_DEVICE_FUNC explicit Branch(Children... given) : children{{std::move(given)}...} {}
  template <bool AreComparable>
  EIGEN_DEVICE_FUNC Branch(ByMembers<AreComparable>, Children... given)
      : Branch::Identified(!AreComparable || ((Children::kKind != NodeKind::Memory) || ...)),
        children{{std::move(given)}...} {}

  EIGEN_DEVICE_FUNC const auto& first() const { return item<0>(children); }
  EIGEN_DEVICE_FUNC const auto& second() const { return item<1>(children); }

  Pack<Children...> children;
};

/// `Leaf` explains the constants. Beyond these, a node has
///   at(coords)    if kHasAt: one element, by the definition of the operation; for users' kernels and TensorRef
///   ref(coords)   if kWritable: the same as an lvalue
///   with(c...)    if it has children: the same operation on others
///   cropped(box)  if kCanBeCropped: a computed node of the same layout, which is only that part of this one
///   widened<W>()  if kIsTotal: the same reduction, scan or contraction, computed in the wider type W
template <class N>
concept Node = requires(const N& node) {
  typename N::Scalar;
  typename N::IndexType;
  NodeKind{N::kKind};
  int{N::kRank};
  int{N::kLayout};
  int{N::kChildren};
  // Computed and checked each time, as a tensor may be resized after the node is built.
  node.shape();
};

/// A computed node that can tell whether another of its type does the same to its children.
template <class N>
concept ComparesParameters = requires(const N& node) { bool{node.hasSameParameters(node)}; };

/// It reads any number of nodes of one type, and has no children.
template <class N>
concept JoinsParts = requires(const N& node) { node.parts->front(); };

/// It stands for one node that all its copies refer to, and has no children.
template <class N>
concept SharesNode = requires(const N& node) { *node.shared; };

/// Its children are the expansion of a formula, which may use its one input many times.
template <class N>
concept ExpandsFormula = requires(const N& node) {
  node.formula;
  node.input;
};

template <Node N, std::size_t I = 0>
using ChildOf = std::remove_cvref_t<decltype(item<I>(std::declval<N>().children))>;

template <Node N, class Visit>
void forEachChild(const N& node, Visit&& visit) {
  if constexpr (JoinsParts<N>) {
    for (const auto& part : *node.parts) visit(part);
  } else if constexpr (SharesNode<N>) {
    visit(*node.shared);
  } else if constexpr (N::kChildren > 0) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (visit(item<I>(node.children)), ...);
    }(std::make_index_sequence<N::kChildren>{});
  }
}

/// Visits what a node reads. A named node gives its input once, however often its formula uses it.
template <Node N, class Visit>
void forEachOperand(const N& node, Visit&& visit) {
  if constexpr (ExpandsFormula<N>) {
    visit(node.input);
  } else if constexpr (N::kKind != NodeKind::Position && N::kKind != NodeKind::Constant) {
    forEachChild(node, visit);
  }
}

/// Visits the nodes whose memory an evaluation touches.
template <Node N, class Visit>
void forEachMemory(const N& node, Visit&& visit) {
  if constexpr (N::kKind == NodeKind::Memory) {
    visit(node);
  } else {
    forEachOperand(node, [&visit](const auto& operand) { forEachMemory(operand, visit); });
  }
}

/// The device of the leftmost GpuTensor.
template <std::size_t I = 0, Node N>
  requires N::kOnGpu
const auto& ownerOf(const N& node) {
  if constexpr (N::kChildren == 0) {
    return node.owner();
  } else if constexpr (ChildOf<N, I>::kOnGpu) {
    return ownerOf(item<I>(node.children));
  } else {
    return ownerOf<I + 1>(node);
  }
}

}  // namespace weft::detail
