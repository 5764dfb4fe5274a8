#pragma once

#include "../../core/fault.h"
#include "../../core/support/small_vector.h"
#include "../../device/thread_pool_device.h"
#include "../../program/describe.h"

namespace weft::detail {

/// Either of the CPU's devices, so that they share the code that plans for them.
struct AnyHostDevice {
  AnyHostDevice(const DefaultDevice&) {}
  AnyHostDevice(const ThreadPoolDevice& device) : pool(&device) {}

  const ThreadPoolDevice* pool = nullptr;
};

/// A program for the CPU, with the threads that run it.
class Host : public Program {
 public:
  template <class T>
  static constexpr const Lifecycle* kLifecycleOf = lifecycleOf<T>();

  WEFT_HOST_LIBRARY explicit Host(AnyHostDevice device, Purpose purpose = Purpose::Run)
      : Program(purpose), pool_(device.pool) {}

  WEFT_HOST_LIBRARY ~Host() {
    destroyElements();
    for (void* workspace : workspaces_) pool_ != nullptr ? pool_->deallocate(workspace) : freeAligned(workspace);
  }

  Plan report() { return Program::report(kHostAlignment); }

  /// Runs the steps that have been planned. No plan for the CPU asks for memory that it could do without.
  WEFT_HOST_LIBRARY bool tryRun(Sequel sequel = Sequel::None) {
    runSteps(allocate(link(kHostAlignment, sequel)));
    return true;
  }

  template <class T>
  T* temporaryArray(Index count) {
    return pointerAt<T>(temporaries().declare(count, sizeof(T), kLifecycleOf<T>));
  }

  /// Appends a copy out of the program's memory.
  template <class T>
  void download(const char* /*operation*/, T* to, const T* from, Index count) {
    appendCall(*this, [to, count](const Host&, const T* source) { std::copy_n(source, count, to); }, from);
  }

  /// Where one step reports the errors in its data.
  WEFT_HOST_LIBRARY FaultSink faultSink() {
    if (faults_ == nullptr) faults_ = &arena().make<FaultRecord>();
    return {faults_, FaultSink::nextTicket()};
  }

  WEFT_HOST_LIBRARY void raiseFaults() const {
    if (faults_ != nullptr && faults_->first != 0) faults_->fault.raise();
  }

  int threads() const { return pool_ != nullptr ? pool_->numThreads() : 1; }

  WEFT_HOST_LIBRARY void parallelFor(Index count, double cyclesEach, FunctionRef<Index, Index> body) const {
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

 private:
  Index allocate(std::size_t bytes) {
    if (bytes <= sizeof(inside_) - insideUsed_)
      return addressOf(inside_ + std::exchange(insideUsed_, insideUsed_ + roundUp(bytes, kHostAlignment)));
    workspaces_.reserve(workspaces_.size() + 1);
    workspaces_.push(pool_ != nullptr ? pool_->allocate(bytes) : allocateAligned(bytes));
    return addressOf(workspaces_.back());
  }

  const ThreadPoolDevice* pool_;
  FaultRecord* faults_ = nullptr;
  SmallVector<void*, 4> workspaces_;
  std::size_t insideUsed_ = 0;
  alignas(kHostAlignment) unsigned char inside_[4096];  ///< a small workspace needs no allocation
};

}  // namespace weft::detail
