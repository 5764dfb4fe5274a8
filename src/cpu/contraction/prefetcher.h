#pragma once

#include "../../layout/loops.h"
#include "../common/packets.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Cache lines that will be wanted soon. Arithmetic asks for a few at a time, and so hides the wait for them.
class Prefetcher {
 public:
  void clear() {
    lines_.shrink(0);
    next_ = 0;
  }

  /// Adds what an operand has in two blocks, in the order of its memory.
  WEFT_HOST_LIBRARY void add(const Loops& first, const Loops& second, int slot, Index address) {
    constexpr Index kMostLines = 8192;
    Loops loops(1);
    for (const Loops* block : {&first, &second}) {
      for (int loop = 0; loop < block->count(); ++loop) {
        const Index stride = block->stride(loop, slot);
        if (stride == 0 || block->extent(loop) == 1) continue;
        loops.stride(loops.push(block->extent(loop)), 0) = std::abs(stride);
        address += std::min<Index>(stride, 0) * (block->extent(loop) - 1);
      }
    }
    loops.optimiseFor(0);
    const Index bytes = (loops.extent(0) - 1) * loops.stride(0, 0);
    Index count = ceilDiv(bytes, kCacheLine) + 1;
    const Index all = count * (loops.size() / loops.extent(0));
    if (loops.stride(0, 0) > kCacheLine || all > kMostLines) return;
    Index* lines = lines_.extend(all);
    for (Index i = 0; i < count; ++i) lines[i] = address + std::min(i * kCacheLine, bytes);
    for (int loop = 1; loop < loops.count(); count *= loops.extent(loop++)) {
      for (Index step = 1; step < loops.extent(loop); ++step) {
        const Index offset = step * loops.stride(loop, 0);
        for (Index i = 0; i < count; ++i) lines[step * count + i] = lines[i] + offset;
      }
    }
  }

  void spreadOver(Index turns) { each_ = ceilDiv(lines_.size(), turns); }

  WEFT_HOT void takeTurn() {
    const Index end = std::min(next_ + each_, lines_.size());
    for (Index i = std::exchange(next_, end); i < end; ++i) prefetchLine(pointerAt<const void>(lines_[i]));
  }

 private:
  PerSlot lines_;
  Index next_ = 0;
  Index each_ = 0;
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
