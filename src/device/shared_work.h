#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>

#include "../core/function_ref.h"
#include "../core/shape.h"

namespace weft::detail {

inline constexpr double kCyclesWorthAThread = 50000;

/// Runs `task`, and returns what it threw.
inline std::exception_ptr caught(FunctionRef<> task) {
#if defined(__cpp_exceptions)
  try {
    task();
  } catch (...) {
    return std::current_exception();
  }
#else
  task();
#endif
  return nullptr;
}

/// A range that threads take blocks from. Its owner works too and waits only for blocks that have been started, so
/// it finishes even if every thread of the pool is busy or is itself such an owner.
class SharedWork {
 public:
  SharedWork(Index count, Index blockSize, FunctionRef<Index, Index> body)
      : count_(count), blockSize_(blockSize), blocks_(ceilDiv(count, blockSize)), body_(body) {}

  Index blocks() const { return blocks_; }

  void work() {
    for (Index block = next_++; block < blocks_; block = next_++) {
      const Index first = block * blockSize_;
      std::exception_ptr error;
      if (!hasFailed_) error = caught([&] { body_(first, first + std::min(blockSize_, count_ - first)); });
      const std::lock_guard lock(mutex_);
      if (error && !hasFailed_.exchange(true)) error_ = error;
      error = nullptr;
      if (++finished_ == blocks_) allFinished_.notify_one();
    }
  }

  /// Waits for the other threads, and rethrows the first exception.
  void finish() {
    std::unique_lock lock(mutex_);
    allFinished_.wait(lock, [this] { return finished_ == blocks_; });
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  const Index count_;
  const Index blockSize_;
  const Index blocks_;
  const FunctionRef<Index, Index> body_;
  std::atomic<Index> next_ = 0;
  std::atomic<bool> hasFailed_ = false;
  std::mutex mutex_;
  std::condition_variable allFinished_;
  Index finished_ = 0;
  std::exception_ptr error_;
};

}  // namespace weft::detail
