// Recognises a subexpression that is written twice, such as the maximum in a softmax.
#pragma once

#include <cstring>
#include <memory>
#include <unordered_map>

#include "../core/support/small_vector.h"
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
  explicit KnownNode(const N& node) : type_(&typeTag<N>), node_(&node), isSame_(&areSame<N>), key_(keyOf(node)) {}

  /// A node and its copies have the same.
  std::uint64_t key() const { return key_; }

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

  template <Node N>
  static std::uint64_t keyOf(const N& node) {
    std::uint64_t key = 0;
    if constexpr (requires { node.identity; }) key = node.identity.number();
    if constexpr (N::kChildren > 0) {
      if (key == 0) key = addressesIn(node, std::make_index_sequence<N::kChildren>{});
    }
    return key;
  }

  /// A node without an identity reads only memory.
  template <Node N, std::size_t... I>
  static std::uint64_t addressesIn([[maybe_unused]] const N& node, std::index_sequence<I...>) {
    if constexpr (((ChildOf<N, I>::kKind == NodeKind::Memory) && ...)) {
      return ((reinterpret_cast<std::uintptr_t>(item<I>(node.children).data()) * (2 * I + 1)) + ...);
    } else {
      return 0;
    }
  }

  const char* type_;
  const void* node_;
  bool (*isSame_)(const void*, const void*);
  std::uint64_t key_;
};

/// Numbers nodes as they come, and finds them again in constant time. Among very many, an old node is recognised only
/// in its copies, and not where it is written a second time.
class KnownNodes {
 public:
  WEFT_HOST_LIBRARY KnownNodes() {}   // NOLINT(modernize-use-equals-default): out of line
  WEFT_HOST_LIBRARY ~KnownNodes() {}  // NOLINT(modernize-use-equals-default): out of line

  /// -1 if no equal node is known.
  WEFT_HOST_LIBRARY Index find(const KnownNode& node) const {
    const Index firstRecent = std::max<Index>(nodes_.size() - kRecent, 0);
    for (Index i = firstRecent; i < nodes_.size(); ++i) {
      if (nodes_[i].matches(node)) return i;
    }
    if (firstRecent == 0) return -1;
    const auto found = byKey_->find(node.key());
    return found != byKey_->end() && found->second < nodes_.size() && nodes_[found->second].matches(node)
               ? found->second
               : -1;
  }

  WEFT_HOST_LIBRARY void add(const KnownNode& node) {
    nodes_.push(node);
    const Index aged = nodes_.size() - 1 - kRecent;
    if (aged < 0) return;
    if (!byKey_) byKey_ = std::make_unique<std::unordered_map<std::uint64_t, Index>>();
    (*byKey_)[nodes_[aged].key()] = aged;
  }

  void shrink(Index count) { nodes_.shrink(count); }

 private:
  static constexpr Index kRecent = 32;

  SmallVector<KnownNode, 8> nodes_;
  std::unique_ptr<std::unordered_map<std::uint64_t, Index>> byKey_;
};

}  // namespace weft::detail
