// Cuts a contraction's index groups into blocks, shaped so that every operand is moved in long runs.
#pragma once

#include <numeric>

#include "../../contraction/problem.h"

namespace weft::detail {

/// An index group, and the part of each of its loops that one block spans.
class CacheBlocks {
 public:
  /// A block has about `budget` indices at most, and if it can a multiple of `granule`.
  CacheBlocks(const Loops& loops, Index budget, Index granule)
      : loops_(loops), parts_(loops.count(), 1), budget_(budget), granule_(granule) {
    for (int loop = 0; loop < loops.count() && loops.size() <= budget; ++loop) parts_[loop] = loops.extent(loop);
  }

  const Loops& loops() const { return loops_; }
  Index part(int loop) const { return parts_[loop]; }
  Index largest() const { return product(parts_); }
  Index count() const {
    Index all = 1;
    for (int loop = 0; loop < loops_.count(); ++loop) all *= ceilDiv(loops_.extent(loop), parts_[loop]);
    return all;
  }

  /// The loops of one block. Its offsets are added to the addresses.
  WEFT_HOST_LIBRARY Loops at(Index index, PerSlot& addresses) const {
    Loops block = loops_;
    for (int loop = 0; loop < block.count(); ++loop) {
      if (parts_[loop] == block.extent(loop)) continue;
      const Index blocks = ceilDiv(block.extent(loop), parts_[loop]);
      const Index first = index % blocks * parts_[loop];
      index /= blocks;
      block.extent(loop) = std::min(parts_[loop], block.extent(loop) - first);
      for (int slot = 0; slot < block.operands(); ++slot) addresses[slot] += first * block.stride(loop, slot);
    }
    return block;
  }

  bool canGrow(int loop) const { return grown(loop) > parts_[loop]; }
  void grow(int loop) { parts_[loop] = grown(loop); }

  /// Makes the blocks along each loop about equal.
  WEFT_HOST_LIBRARY void balance() {
    for (int loop = 0; loop < loops_.count(); ++loop) {
      const Index extent = loops_.extent(loop);
      Index& part = parts_[loop];
      part = ceilDiv(extent, ceilDiv(extent, part));
      const Index unit = granule_ / std::gcd(granule_, largest() / part);
      if (part >= 2 * unit) part = std::min(roundUp(part, unit), extent);
    }
  }

 private:
  Index grown(int loop) const {
    return std::min({2 * parts_[loop], loops_.extent(loop), budget_ * parts_[loop] / largest()});
  }

  const Loops& loops_;
  PerSlot parts_;
  Index budget_;
  Index granule_;
};

/// An operand of a contraction, as it sees the blocks of its two groups.
class BlockedOperand {
 public:
  WEFT_HOST_LIBRARY BlockedOperand(int slot, double traffic, CacheBlocks& first, CacheBlocks& second)
      : traffic_(traffic) {
    for (CacheBlocks* blocks : {&first, &second}) {
      for (int loop = 0; loop < blocks->loops().count(); ++loop) {
        const Link link{blocks, loop, blocks->loops().reach(loop, slot)};
        int place = chain_.size();
        while (place > 0 && link.reach < chain_[place - 1].reach) --place;
        chain_.insert(place, link);
      }
    }
  }

  /// Lengthens the runs of whichever operand loses most by their ends, until no block can grow.
  WEFT_HOST_LIBRARY static void shape(Span<const BlockedOperand> users) {
    for (;;) {
      Wish best;
      for (const BlockedOperand& user : users) {
        const Wish wish = user.wish();
        if (wish.gain > best.gain) best = wish;
      }
      if (best.link == nullptr) return;
      best.link->blocks->grow(best.link->loop);
    }
  }

 private:
  struct Link {
    CacheBlocks* blocks;
    int loop;
    std::uint64_t reach;
  };
  struct Wish {
    const Link* link = nullptr;
    double gain = 0;
  };

  Wish wish() const {
    constexpr double kWorthAfterAGap = 1.0 / 8;
    double gain = traffic_;
    for (const Link& link : chain_) {
      gain /= static_cast<double>(link.blocks->part(link.loop));
      if (link.blocks->canGrow(link.loop)) return {&link, gain};
      if (link.blocks->part(link.loop) < link.blocks->loops().extent(link.loop)) gain *= kWorthAfterAGap;
    }
    return {};
  }

  double traffic_;
  InlineVector<Link, 2 * kMaxRank> chain_;  ///< its loops, fastest first
};

}  // namespace weft::detail
