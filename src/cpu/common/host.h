#pragma once

#include "../../core/support/small_vector.h"
#include "../../device/thread_pool_device.h"
#include "../../program/program.h"

namespace weft::detail {

/// The threads and the temporaries of one assignment on the CPU.
class Host : public Program {
 public:
  explicit Host(const DefaultDevice&, Plan* report = nullptr) : Program(report) {}
  explicit Host(const ThreadPoolDevice& pool, Plan* report = nullptr) : Program(report), pool_(&pool) {}
  WEFT_OUTLINE ~Host() {
    for (const Block& block : blocks_) {
      if (block.destroy != nullptr) block.destroy(block.data, block.count);
      pool_ != nullptr ? pool_->deallocate(block.data) : freeAligned(block.data);
    }
  }

  int threads() const { return pool_ != nullptr ? pool_->numThreads() : 1; }

  WEFT_OUTLINE void parallelFor(Index count, double cyclesEach, FunctionRef<Index, Index> body) const {
    pool_ != nullptr ? pool_->parallelFor(count, {0, 0, cyclesEach}, body) : body(0, count);
  }

  /// How many threads so much work is worth.
  int threadsFor(double cycles) const {
    return static_cast<int>(std::clamp(cycles / kCyclesWorthAThread, 1.0, static_cast<double>(threads())));
  }

  /// Runs `body` so many times, side by side where the pool has threads free.
  void onThreads(Index count, FunctionRef<> body) const {
    parallelFor(count, kCyclesWorthAThread, [&](Index, Index) { body(); });
  }

  /// Lives until the assignment ends.
  template <class T>
  Index allocateElements(Index count) {
    const std::size_t bytes = bytesFor(count, sizeof(T));
    if (report() != nullptr) return pretendToAllocate(bytes);
    logTemporary(bytes);
    if (std::is_trivially_copyable_v<T> && bytes <= sizeof(arena_) - arenaUsed_)
      return addressOf(arena_ + std::exchange(arenaUsed_, arenaUsed_ + roundUp(bytes, kHostAlignment)));
    blocks_.reserve(blocks_.size() + 1);
    T* data = static_cast<T*>(pool_ != nullptr ? pool_->allocate(bytes) : allocateAligned(bytes));
    blocks_.push({data, count, nullptr});
    if constexpr (!std::is_trivially_copyable_v<T>) {
      std::uninitialized_default_construct_n(data, count);
      blocks_.back().destroy = [](void* block, Index size) { std::destroy_n(static_cast<T*>(block), size); };
    }
    return addressOf(data);
  }

 private:
  struct Block {
    void* data;
    Index count;
    void (*destroy)(void*, Index);
  };

  const ThreadPoolDevice* pool_ = nullptr;
  SmallVector<Block, 4> blocks_;
  std::size_t arenaUsed_ = 0;
  alignas(kHostAlignment) unsigned char arena_[4096];  ///< for small temporaries
};

}  // namespace weft::detail
