#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "cost.h"
#include "default_device.h"
#include "shared_work.h"

namespace weft {

using Eigen::Barrier;
using Eigen::Notification;
using Eigen::ThreadPool;
using Eigen::ThreadPoolInterface;
using Eigen::ThreadPoolTempl;

/// Where a ThreadPoolDevice takes its temporaries from.
class Allocator {
 public:
  virtual ~Allocator() = default;
  virtual void* allocate(std::size_t bytes) const = 0;
  virtual void deallocate(void* block) const = 0;
};

/// The calling thread and those of a pool, `threads` at a time. The pool must outlive the device.
class ThreadPoolDevice : public detail::sealed::HostDevice {
 public:
  ThreadPoolDevice(ThreadPoolInterface* pool, int threads, Allocator* allocator = nullptr)
      : pool_(pool), threads_(threads), allocator_(allocator) {
    if (pool == nullptr) detail::fail<DeviceError>("ThreadPoolDevice: the pool is null");
    if (threads < 1)
      detail::fail<DeviceError>("ThreadPoolDevice: the number of threads, ", threads, ", is not positive");
  }

  void* allocate(std::size_t bytes) const {
    if (allocator_ == nullptr) return detail::allocateAligned(bytes);
    void* block = allocator_->allocate(bytes);
    if (block == nullptr && bytes != 0) detail::fail<DeviceError>("allocate: the allocator has no ", bytes, " bytes");
    return block;
  }
  void deallocate(void* block) const {
    allocator_ != nullptr ? allocator_->deallocate(block) : detail::freeAligned(block);
  }
  void* allocate_temp(std::size_t bytes) const { return allocate(bytes); }
  void deallocate_temp(void* block) const { deallocate(block); }

  int numThreads() const { return threads_; }
  int numThreadsInPool() const { return pool_->NumThreads(); }
  int currentThreadId() const { return pool_->CurrentThreadId(); }
  ThreadPoolInterface* getPool() const { return pool_; }
  Allocator* allocator() const { return allocator_; }

  template <class Function, class... Args>
  void enqueue(Function&& function, Args&&... args) const {
    pool_->Schedule([function = std::forward<Function>(function), ... args = std::forward<Args>(args)]() mutable {
      std::invoke(function, args...);
    });
  }
  template <class Function, class... Args>
  void enqueueNoNotification(Function&& function, Args&&... args) const {
    enqueue(std::forward<Function>(function), std::forward<Args>(args)...);
  }
  template <class Function, class... Args>
  void enqueue_with_barrier(Barrier* barrier, Function&& function, Args&&... args) const {
    enqueue([barrier, function = std::forward<Function>(function), ... args = std::forward<Args>(args)]() mutable {
      std::invoke(function, args...);
      barrier->Notify();
    });
  }

  /// Calls `body(first, last)` on blocks that cover [0, count). `alignBlock` may round a block's size up.
  void parallelFor(Index count, const TensorOpCost& cost, const std::function<Index(Index)>& alignBlock,
                   const std::function<void(Index, Index)>& body) const {
    constexpr double kCyclesPerByte = 0.125;
    constexpr double kBlocksPerThread = 4;
    if (count < 0) detail::fail("parallelFor: the count, ", count, ", is negative");
    if (count == 0) return;
    const double cycles = static_cast<double>(count) * cost.total_cost(kCyclesPerByte, kCyclesPerByte, 1);
    const double blocks = std::min(cycles / detail::kCyclesWorthAThread, kBlocksPerThread * threads_);
    if (threads_ == 1 || count == 1 || !(blocks >= 2)) return body(0, count);

    Index blockSize = detail::ceilDiv(count, static_cast<Index>(blocks));
    if (alignBlock) blockSize = std::max(blockSize, alignBlock(blockSize));
    const auto work = std::make_shared<detail::SharedWork>(*pool_, threads_, count, blockSize, body);
    work->work();
    work->finish();
  }
  void parallelFor(Index count, const TensorOpCost& cost, const std::function<void(Index, Index)>& body) const {
    parallelFor(count, cost, nullptr, body);
  }

  void parallelForAsync(Index count, const TensorOpCost& cost, std::function<Index(Index)> alignBlock,
                        std::function<void(Index, Index)> body, std::function<void()> done) const {
    enqueue([self = *this, count, cost, alignBlock = std::move(alignBlock), body = std::move(body),
             done = std::move(done)] {
      self.parallelFor(count, cost, alignBlock, body);
      done();
    });
  }
  void parallelForAsync(Index count, const TensorOpCost& cost, std::function<void(Index, Index)> body,
                        std::function<void()> done) const {
    parallelForAsync(count, cost, nullptr, std::move(body), std::move(done));
  }

 private:
  ThreadPoolInterface* pool_;
  int threads_;
  Allocator* allocator_;
};

}  // namespace weft
