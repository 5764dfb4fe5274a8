// An asynchronous assignment follows the elements of its tensors, not the objects, which may be moved while it runs.
#pragma once

#include <map>

#include "../expr/nodes/named.h"

namespace weft::detail {

/// Stand-ins for tensors, which point at the same elements and own none.
class Detached {
 public:
  /// A copy of the node that refers to stand-ins, and must not outlive this.
  template <Node N>
  N of(N node) {
    repoint(node);
    return node;
  }

 private:
  template <Node N>
  void repoint(N& node) {
    if constexpr (N::kKind == NodeKind::Memory) {
      if constexpr (std::is_pointer_v<decltype(node.holder)> && requires { NodeAccess::borrow(*node.holder); })
        node.holder = once(node.holder, [&] { return NodeAccess::borrow(*node.holder); }).get();
    } else if constexpr (SharesNode<N>) {
      using Shared = std::remove_cvref_t<decltype(*node.shared)>;
      node.shared = once(node.shared.get(), [&] { return std::make_shared<Shared>(of(*node.shared)); });
    } else if constexpr (JoinsParts<N>) {
      auto parts = std::make_shared<std::remove_cvref_t<decltype(*node.parts)>>(*node.parts);
      for (auto& part : *parts) repoint(part);
      node.parts = std::move(parts);
    } else if constexpr (requires { node.elements; }) {
      if (node.elements) node.elements = node.elements->detached(*this);
    } else if constexpr (N::kChildren > 0) {
      repointEach(node.children);
      if constexpr (ExpandsFormula<N>) repoint(node.input);
    }
  }

  template <std::size_t... I, class... Nodes>
  void repointEach(IndexedPack<std::index_sequence<I...>, Nodes...>& nodes) {
    (repoint(item<I>(nodes)), ...);
  }

  template <class Make>
  auto once(const void* original, const Make& make) -> decltype(make()) {
    std::shared_ptr<void>& copy = copies_[original];
    if (!copy) copy = make();
    return std::static_pointer_cast<typename decltype(make())::element_type>(copy);
  }

  std::map<const void*, std::shared_ptr<void>> copies_;
};

}  // namespace weft::detail
