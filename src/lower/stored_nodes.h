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
    const Index earlier = nodes_.find(node);
    return earlier < 0 ? nullptr : &accesses_[earlier];
  }

  WEFT_HOST_LIBRARY void add(const KnownNode& node, const Access& access) {
    nodes_.add(node);
    accesses_.push(access);
  }

  /// Whether a computed node may run inside the kernel that is being planned, and not be stored.
  WEFT_HOST_LIBRARY bool mayFuse(const KnownNode& node) const {
    return find(node) == nullptr && !repeats.spansKernels(node);
  }

  /// Keeps those whose steps have just run, or else forgets them.
  WEFT_HOST_LIBRARY void settle(bool haveRun) {
    if (haveRun) computed_ = accesses_.size();
    nodes_.shrink(computed_);
    accesses_.shrink(computed_);
  }

  Repeats repeats;

 private:
  KnownNodes nodes_;
  SmallVector<Access, 2> accesses_;
  Index computed_ = 0;
};

}  // namespace weft::detail
