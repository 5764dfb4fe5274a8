#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "../core/eigen_adapter.h"
#include "../core/shape.h"
#include "../core/support/function_ref.h"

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
class SharedWork : public std::enable_shared_from_this<SharedWork> {
 public:
  SharedWork(Eigen::ThreadPoolInterface& pool, int threads, Index count, Index blockSize,
             FunctionRef<Index, Index> body)
      : pool_(pool),
        count_(count),
        blockSize_(blockSize),
        blocks_(ceilDiv(count, blockSize)),
        body_(body),
        unwoken_(std::min<Index>(threads, blocks_) - 1) {}

  void work() {
    bool isFirst = true;
    for (Index block = next_++; block < blocks_; block = next_++) {
      const Index first = block * blockSize_;
      const auto run = [&] {
        if (std::exchange(isFirst, false)) wakeHelpers();
        body_(first, first + std::min(blockSize_, count_ - first));
      };
      std::exception_ptr error = hasFailed_ ? nullptr : caught(run);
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
  /// Waking a thread takes a system call, so each wakes only a few. The caller holds a block, which keeps the owner and
  /// its pool there.
  void wakeHelpers() {
    constexpr int kHelpersEach = 3;
    for (int helper = 0; helper < kHelpersEach && next_ < blocks_ && unwoken_-- > 0; ++helper)
      pool_.Schedule([self = shared_from_this()] { self->work(); });
  }

  Eigen::ThreadPoolInterface& pool_;
  const Index count_;
  const Index blockSize_;
  const Index blocks_;
  const FunctionRef<Index, Index> body_;
  std::atomic<Index> unwoken_;
  std::atomic<Index> next_ = 0;
  std::atomic<bool> hasFailed_ = false;
  std::mutex mutex_;
  std::condition_variable allFinished_;
  Index finished_ = 0;
  std::exception_ptr error_;
};

}  // namespace weft::detail
