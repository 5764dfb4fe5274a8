// Cuts loops into rectangles that suit the cache, and stores a tree over them.
#pragma once

#include "../../core/support/function_ref.h"
#include "../../layout/loops.h"
#include "../common/erased_tree.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

class Rectangles {
 public:
  /// Brings the two loops that a tile spans to the front. The others keep their order.
  WEFT_HOST_LIBRARY Rectangles(const ErasedTree& source, Loops& loops) : loops_(loops) {
    constexpr Index kShortRow = 8;
    constexpr Index kBeyondCache = Index{1} << 22;
    if (loops.count() == 1) loops.push(1);
    loops.move(loops.fastest(0), 0);
    int turned = 0;
    for (int slot = source.slots() - 1; slot > 0; --slot) {
      if (source.uses[slot].size != 0 && loops.stride(0, slot) != 0 && loops.fastest(slot) != 0)
        turned = loops.fastest(slot);
    }
    if (turned != 0) loops.move(turned, 1);
    if (loops.extent(0) * loops.extent(1) < kShortRow * kShortRow) {
      for (int loop = 2; loop < loops.count(); ++loop) {
        if (loops.extent(loop) > kShortRow * loops.extent(1)) loops.move(loop, 1);
      }
    }
    // Small tiles share out evenly, but a transposition in main memory wants longer runs.
    const Index edge = turned != 0 && loops.size() >= kBeyondCache ? 256 : 128;
    const Index longest = edge * edge / (turned != 0 ? std::min(loops.extent(1), edge) : 1);
    width_ = std::min(loops.extent(0), longest);
    height_ = std::min(loops.extent(1), edge * edge / width_);
    columns_ = ceilDiv(loops.extent(0), width_);
    rows_ = ceilDiv(loops.extent(1), height_);
    planes_ = loops.size() / (loops.extent(0) * loops.extent(1));
  }

  Index count() const { return columns_ * rows_ * planes_; }

  WEFT_HOST_LIBRARY void forEach(const PerSlot& origins, Index first, Index last,
                                 FunctionRef<const Rectangle&> visit) const {
    const Index* inner = loops_.strides(0);
    const Index* outer = loops_.strides(1);
    Cursor plane(loops_, origins, first / (columns_ * rows_), 2);
    PerSlot corner = origins;
    Index i = first % columns_ * width_;
    Index row = first / columns_ % rows_ * height_;
    for (; first < last; ++first) {
      for (int slot = 0; slot < loops_.operands(); ++slot)
        corner[slot] = plane.addresses[slot] + i * inner[slot] + row * outer[slot];
      visit({{corner[0], inner[0], outer[0]},
             corner.data(),
             inner,
             outer,
             std::min(width_, loops_.extent(0) - i),
             std::min(height_, loops_.extent(1) - row)});
      if ((i += width_) < loops_.extent(0)) continue;
      i = 0;
      if ((row += height_) < loops_.extent(1)) continue;
      row = 0;
      plane.advance();
    }
  }

 private:
  const Loops& loops_;
  Index width_;
  Index height_;
  Index columns_;
  Index rows_;
  Index planes_;
};

inline void storeLoops(const ErasedTree& source, Loops& loops, const PerSlot& origins) {
  const Rectangles tiles(source, loops);
  tiles.forEach(origins, 0, tiles.count(), [&](const Rectangle& tile) { source.store(tile); });
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
