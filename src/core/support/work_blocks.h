// Memory for vectors that outgrow their own. Kernels' buffers are too large for a small stack, and are made too often
// for malloc, so each thread keeps a few blocks of their size.
#pragma once

#include "host_array.h"

namespace weft::detail {

class SpareBlocks {
 public:
  static constexpr std::size_t kBytes = 16384;

  static bool serve(std::size_t bytes) { return bytes > kMostQuickBytes && bytes <= kBytes; }

  void* take() { return count_ > 0 ? blocks_[--count_] : allocateAligned(kBytes); }

  void keep(void* block) {
    if (count_ == 0 && room_ != 0) {
      static thread_local const Closer closer{*this};
    }
    count_ < room_ ? void(blocks_[count_++] = block) : freeAligned(block);
  }

 private:
  static constexpr std::size_t kMostQuickBytes = 1024;
  static constexpr int kMostKept = 16;

  /// Later destructors may still assign, so the blocks' own record has none.
  struct Closer {
    ~Closer() {
      for (spare.room_ = 0; spare.count_ > 0;) freeAligned(spare.take());
    }
    SpareBlocks& spare;
  };

  void* blocks_[kMostKept]{};
  int count_ = 0;
  int room_ = kMostKept;
};

inline constinit thread_local SpareBlocks spareBlocks;

WEFT_LIBRARY void* takeWorkBlock(std::size_t bytes) {
  return SpareBlocks::serve(bytes) ? spareBlocks.take() : allocateAligned(bytes);
}

WEFT_LIBRARY void releaseWorkBlock(void* block, std::size_t bytes) {
  SpareBlocks::serve(bytes) ? spareBlocks.keep(block) : freeAligned(block);
}

}  // namespace weft::detail
