// Finds the computed nodes that an expression uses more than once, before any of them runs.
#pragma once

#include "../core/support/small_vector.h"
#include "lower.h"
#include "same_value.h"

namespace weft::detail {

/// How many of a node and those below it are computed, up to 2.
template <Node N>
constexpr int computedCount() {
  if constexpr (!N::kHasComputed) {
    return 0;
  } else if constexpr (N::kChildren == 0) {
    return 2;
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return std::min((int{N::kKind == NodeKind::Computed} + ... + computedCount<ChildOf<N, I>>()), 2);
    }(ChildIndices<N>{});
  }
}

class Repeats {
 public:
  /// `kernel` stands for the kernel that the node would be fused into, if its reductions were.
  template <Node N>
  void note(const N& node, const void* kernel = nullptr) {
    if constexpr (N::kKind == NodeKind::Computed) {
      if (!isFirstUse(KnownNode(node), kernel)) return;
    }
    if constexpr (N::kHasComputed) {
      // Each operand of a computed node has a kernel of its own.
      constexpr bool kSplits = N::kKind == NodeKind::Computed && !kIsReduce<N> && !kIsEval<N>;
      forEachChild(node, [&](const auto& child) { note(child, kSplits ? static_cast<const void*>(&child) : kernel); });
    }
  }

  WEFT_HOST_LIBRARY bool isRepeated(const KnownNode& node) const {
    const Index use = nodes_.find(node);
    return use >= 0 && uses_[use].isRepeated;
  }

  /// Whether fusing the node into one kernel would leave another to compute it again.
  bool spansKernels(const KnownNode& node) const {
    const Index use = nodes_.find(node);
    return use >= 0 && uses_[use].spansKernels;
  }

 private:
  struct Use {
    const void* kernel;
    bool isRepeated;
    bool spansKernels;
  };

  WEFT_HOST_LIBRARY bool isFirstUse(const KnownNode& node, const void* kernel) {
    const Index earlier = nodes_.find(node);
    if (earlier < 0) {
      nodes_.add(node);
      uses_.push({kernel, false, false});
    } else {
      uses_[earlier].isRepeated = true;
      uses_[earlier].spansKernels |= uses_[earlier].kernel != kernel;
    }
    return earlier < 0;
  }

  KnownNodes nodes_;
  SmallVector<Use, 8> uses_;
};

}  // namespace weft::detail
