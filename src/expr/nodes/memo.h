// For going through a node's elements by their definition. Neighbours often need the same result of a reduction, so
// each reduction under maps and views remembers its last one.
#pragma once

#include "eval.h"

namespace weft::detail {

template <class N>
inline constexpr bool kIsReduce = requires { N::kKeepsDims; };

template <Node N>
struct Memo {
  EIGEN_DEVICE_FUNC WEFT_INLINE auto at(const N& node, const Coords<N::kRank>& coords) { return node.at(coords); }
};

template <Node N>
  requires(kIsReduce<N> && std::is_trivially_copyable_v<typename N::Scalar> &&
           std::is_default_constructible_v<typename N::Scalar>)
struct Memo<N> {
  EIGEN_DEVICE_FUNC auto at(const N& node, Coords<N::kRank> coords) {
    if constexpr (N::kKeepsDims) {
      for (const Index axis : node.axes) coords[axis] = 0;
    }
    if (!isKnown || !equal(coords, last)) value = node.at(coords);
    isKnown = true;
    last = coords;
    return value;
  }

  bool isKnown = false;
  Coords<N::kRank> last{};
  typename N::Scalar value{};
};

template <Node N>
  requires(N::kHasComputed && (N::kKind == NodeKind::View || kIsEval<N>))
struct Memo<N> {
  EIGEN_DEVICE_FUNC auto at(const N& node, const Coords<N::kRank>& coords) {
    if constexpr (kIsEval<N>) {
      return child.at(node.first(), coords);
    } else {
      return child.at(node.first(), node.view.source(coords, node.childExtents()));
    }
  }

  Memo<ChildOf<N>> child;
};

template <Node N, std::size_t... I>
Pack<Memo<ChildOf<N, I>>...> memosOfChildren(std::index_sequence<I...>);

template <Node N>
  requires(N::kHasComputed && N::kKind == NodeKind::Map)
struct Memo<N> {
  EIGEN_DEVICE_FUNC auto at(const N& node, const Coords<N::kRank>& coords) { return node.valueAt(coords, *this); }

  template <std::size_t I, Node Child>
  EIGEN_DEVICE_FUNC auto childAt(const Child& child, const Coords<Child::kRank>& coords) {
    return item<I>(children).at(child, coords);
  }

  decltype(memosOfChildren<N>(std::make_index_sequence<N::kChildren>{})) children;
};

}  // namespace weft::detail
