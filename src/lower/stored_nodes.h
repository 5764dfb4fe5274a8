// The nodes that one assignment stores in temporaries, so that equal ones share theirs.
#pragma once

#include "repeats.h"

namespace weft::detail {

class StoredNodes {
 public:
  WEFT_HOST_LIBRARY StoredNodes() {}   // NOLINT(modernize-use-equals-default): out of line
  WEFT_HOST_LIBRARY ~StoredNodes() {}  // NOLINT(modernize-use-equals-default): out of line

  /// Null if no equal node is stored.
  WEFT_HOST_LIBRARY const Access* find(const KnownNode& node) const {
    for (const Entry& earlier : entries_) {
      if (earlier.node.matches(node)) return &earlier.access;
    }
    return nullptr;
  }

  WEFT_HOST_LIBRARY void add(const KnownNode& node, const Access& access) { entries_.push({node, access}); }

  /// Whether a computed node may run inside the kernel that is being planned, and not be stored.
  WEFT_HOST_LIBRARY bool mayFuse(const KnownNode& node) const {
    return find(node) == nullptr && !repeats.spansKernels(node);
  }

  /// Keeps those whose steps have just run, or else forgets them.
  WEFT_HOST_LIBRARY void settle(bool haveRun) {
    haveRun ? void(computed_ = entries_.size()) : entries_.shrink(computed_);
  }

  Repeats repeats;

 private:
  struct Entry {
    KnownNode node;
    Access access;
  };

  SmallVector<Entry, 2> entries_;
  Index computed_ = 0;
};

}  // namespace weft::detail
