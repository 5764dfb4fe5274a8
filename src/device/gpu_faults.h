// The errors that a GPU's kernels have found. They belong to the GPU, so they outlive devices and reach any reader.
#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "../core/fault.h"
#include "cuda.h"
#include "suspicion.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

/// Unlike a std::thread::id, it is never given to another thread.
inline std::uint64_t threadNumber() {
  static std::atomic<std::uint64_t> next = 0;
  static thread_local const std::uint64_t own = next++;
  return own;
}

namespace gpu {
namespace {

/// Moves a record's fault to the host, while other kernels may be reporting to it.
template <class Record>
__global__ void drainKernel(Record* record, Record* copy) {
  record->withLock([] { return true; },
                   [&] {
                     *copy = *record;
                     record->first = record->last = 0;
                     *record->alarm = 0;
                   });
}

}  // namespace
}  // namespace gpu

/// Its members need its GPU to be the current one.
class FaultLedger {
 public:
  using Drain = void (*)(FaultRecord*, FaultRecord*);

  /// `side` is a stream that no other waits for, and that is never captured.
  explicit FaultLedger(const cudaStream_t& side) : side_(side) {}

  /// The number of a record for one stream. Streams share one only when there are more of them than records.
  int claim(Drain drain) {
    const std::lock_guard lock(mutex_);
    if (!isOpen_) open(drain);
    // The one that has rested longest, among those with the fewest streams.
    const auto least = std::min_element(claims_.begin(), claims_.end());
    ++least->first;
    return static_cast<int>(least - claims_.begin());
  }
  void release(int record) {
    const std::lock_guard lock(mutex_);
    claims_[record] = {claims_[record].first - 1, ++releases_};
  }
  FaultRecord* recordAt(int record) const { return records_ + record; }

  Suspicion suspicionOf(AddressRange range) const {
    if (!isOpen_) return {};
    const std::lock_guard lock(mutex_);
    return memory_.of(range);
  }
  Suspicion suspicionOfAll(Span<const AddressRange> sorted) const {
    if (!isOpen_) return {};
    const std::lock_guard lock(mutex_);
    return memory_.ofAll(sorted);
  }
  void mark(AddressRange range, const Suspicion& suspicion, bool replaces) {
    if (!isOpen_ || (!suspicion && !replaces)) return;
    const std::lock_guard lock(mutex_);
    memory_.mark(range, suspicion, replaces);
  }

  /// Throws an error of finished work: one in `own` that this thread has not had, or one in `any` that none has had.
  void raise(const Suspicion& own, const Suspicion& any) {
    if (!isOpen_) return;
    const std::lock_guard lock(mutex_);
    for (int record = 0; record < kRecords; ++record) {
      if (((own.records | any.records) >> record & 1) != 0 && mapped_->alarms[record] != 0) drain(record);
    }
    for (Found& found : found_) {
      const bool isKnown = std::count(found.threads.begin(), found.threads.end(), threadNumber()) != 0;
      if (isKnown || !(found.steps.meets(own) || (found.threads.empty() && found.steps.meets(any)))) continue;
      found.threads.push_back(threadNumber());
      found.fault.raise();
    }
  }

 private:
  static constexpr int kRecords = 64;
  static constexpr std::size_t kMostFound = 1024;

  struct Mapped {
    volatile int alarms[kRecords];
    FaultRecord copy;
  };

  struct Found {
    Fault fault;
    Suspicion steps;
    std::vector<std::uint64_t> threads;  ///< that it has been thrown in
  };

  WEFT_HOST_LIBRARY_COLD void open(Drain drain) {
    const RelaxedCaptureScope relaxed;
    checkCuda(cudaMalloc(&records_, kRecords * sizeof(FaultRecord)), "cudaMalloc");
    checkCuda(cudaHostAlloc(&mapped_, sizeof(Mapped), cudaHostAllocMapped | cudaHostAllocPortable), "cudaHostAlloc");
    std::vector<FaultRecord> clean(kRecords);
    for (int record = 0; record < kRecords; ++record) {
      mapped_->alarms[record] = 0;
      clean[record].alarm = &mapped_->alarms[record];
    }
    checkCuda(cudaMemcpyAsync(records_, clean.data(), kRecords * sizeof(FaultRecord), cudaMemcpyHostToDevice, side_),
              "memcpy");
    checkCuda(cudaStreamSynchronize(side_), "synchronize");
    drain_ = drain;
    isOpen_ = true;
  }

  WEFT_HOST_LIBRARY_COLD void drain(int record) {
    const RelaxedCaptureScope relaxed;
    FaultRecord* from = recordAt(record);
    FaultRecord* copy = &mapped_->copy;
    void* arguments[] = {&from, &copy};
    checkCuda(cudaLaunchKernel(reinterpret_cast<const void*>(drain_), 1, 1, arguments, 0, side_), "synchronize");
    checkCuda(cudaStreamSynchronize(side_), "synchronize");
    if (copy->first == 0) return;
    if (found_.size() == kMostFound) {
      const auto thrown =
          std::find_if(found_.begin(), found_.end(), [](const Found& old) { return !old.threads.empty(); });
      found_.erase(thrown != found_.end() ? thrown : found_.begin());
    }
    found_.push_back({copy->fault, {copy->first, copy->last, std::uint64_t{1} << record}, {}});
  }

  const cudaStream_t& side_;
  mutable std::mutex mutex_;
  std::atomic<bool> isOpen_ = false;
  FaultRecord* records_ = nullptr;
  Mapped* mapped_ = nullptr;
  Drain drain_ = nullptr;
  std::array<std::pair<int, std::uint64_t>, kRecords> claims_{};  ///< streams, and when the last one left
  std::uint64_t releases_ = 0;
  SuspectMemory memory_;
  std::deque<Found> found_;
};

}  // namespace weft::detail
#endif
