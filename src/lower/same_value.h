// Recognises a subexpression that is written twice, such as the maximum in a softmax.
#pragma once

#include <cstring>

#include "../core/shape.h"
#include "../expr/nodes/eval.h"

namespace weft::detail {

template <Node N>
bool isSameValue(const N& a, const N& b);

template <std::size_t I = 0, Node N>
bool haveSameChildren(const N& a, const N& b) {
  if constexpr (I == N::kChildren) {
    return true;
  } else {
    return isSameValue(item<I>(a.children), item<I>(b.children)) && haveSameChildren<I + 1>(a, b);
  }
}

/// True only if two nodes of one type have the same elements.
template <Node N>
bool isSameValue(const N& a, const N& b) {
  if constexpr (requires { a.identity == b.identity; }) {
    if (a.identity == b.identity) return true;
  }
  if constexpr (requires { N::kIsOpaque; }) {
    return false;
  } else if constexpr (SharesNode<N>) {
    return isSameValue(*a.shared, *b.shared);
  } else if constexpr (ExpandsFormula<N>) {
    return isSameState(a.formula, b.formula) && isSameValue(a.input, b.input);
  } else if constexpr (N::kKind == NodeKind::Memory) {
    if constexpr (!N::kIsDense) {
      if (!equal(a.strides(), b.strides())) return false;
    }
    return a.data() == b.data() && equal(a.shape().extents, b.shape().extents);
  } else if constexpr (N::kKind == NodeKind::Constant) {
    return isSameState(a.value, b.value) && isSameState(a.shape(), b.shape());
  } else if constexpr (N::kKind == NodeKind::Position) {
    return a.axis == b.axis && isSameState(a.shape(), b.shape());
  } else if constexpr (N::kKind == NodeKind::Map) {
    return isSameState(a.functor, b.functor) && haveSameChildren(a, b);
  } else if constexpr (N::kKind == NodeKind::View) {
    return isSameState(a.view, b.view) && haveSameChildren(a, b);
  } else if constexpr (ComparesParameters<N>) {
    return a.hasSameParameters(b) && haveSameChildren(a, b);
  } else {
    return false;
  }
}

/// A node that was met before, without its type.
class KnownNode {
 public:
  template <Node N>
  explicit KnownNode(const N& node) : type_(&typeTag<N>), node_(&node), isSame_(&areSame<N>) {}

  bool matches(const KnownNode& other) const {
    return type_ == other.type_ && (node_ == other.node_ || isSame_(node_, other.node_));
  }
  template <Node N>
  bool matches(const N& node) const {
    return matches(KnownNode(node));
  }

 private:
  template <class>
  static inline char typeTag = 0;  // Not const, so that no linker folds two of them.

  template <Node N>
  static bool areSame(const void* a, const void* b) {
    return isSameValue(*static_cast<const N*>(a), *static_cast<const N*>(b));
  }

  const char* type_;
  const void* node_;
  bool (*isSame_)(const void*, const void*);
};

}  // namespace weft::detail
