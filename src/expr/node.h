// What every node of an expression has. A node is plain data and knows no device:
//   shape()       its extents, computed and checked each time, as a tensor may be resized after the node is built
//   at(coords)    one element, by the definition of the operation; used inside users' kernels and by TensorRef
//   ref(coords)   the same as an lvalue, if kWritable
#pragma once

#include "../core/forward.h"
#include "../core/pack.h"
#include "../core/scalar.h"
#include "../core/shape.h"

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

/// A node with children. It has the layout and index type of the leftmost tensor.
template <NodeKind Kind, class T, int Rank, class... Children>
struct Branch
    : Leaf<Kind, T, Rank, LeftmostTensor<Children...>::kLayout, typename LeftmostTensor<Children...>::IndexType> {
  static constexpr int kChildren = sizeof...(Children);
  static constexpr bool kOnGpu = (Children::kOnGpu || ...);
  static constexpr bool kHidesMemory = (Children::kHidesMemory || ...);
  static constexpr bool kHasAt = (Children::kHasAt && ...);

  EIGEN_DEVICE_FUNC explicit Branch(Children... given) : children{{std::move(given)}...} {}

  EIGEN_DEVICE_FUNC const auto& first() const { return item<0>(children); }
  EIGEN_DEVICE_FUNC const auto& second() const { return item<1>(children); }

  Pack<Children...> children;
};

template <class N>
concept Node = requires { N::kKind; };

template <Node N, std::size_t I = 0>
using ChildOf = std::remove_cvref_t<decltype(item<I>(std::declval<N>().children))>;

template <Node N, class Visit>
void forEachChild(const N& node, Visit&& visit) {
  if constexpr (requires { node.parts; }) {
    for (const auto& part : *node.parts) visit(part);
  } else if constexpr (N::kChildren > 0) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (visit(item<I>(node.children)), ...);
    }(std::make_index_sequence<N::kChildren>{});
  }
}

/// Visits the nodes whose memory an evaluation touches.
template <Node N, class Visit>
void forEachMemory(const N& node, Visit&& visit) {
  if constexpr (N::kKind == NodeKind::Memory) {
    visit(node);
  } else if constexpr (N::kKind != NodeKind::Position && N::kKind != NodeKind::Constant) {
    forEachChild(node, [&visit](const auto& child) { forEachMemory(child, visit); });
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
