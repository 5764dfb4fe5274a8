#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "gpu_graphs.h"
#include "gpu_home.h"
#include "launch.h"
#include "stream_handle.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

/// A stream on one GPU, and what the copies of a GpuDevice share with it.
class GpuStream {
 public:
  GpuStream(int ordinal, const StreamHandle::Source& source) : ordinal_(ordinal) {
    int count = 0;
    checkCuda(cudaGetDeviceCount(&count), "GpuDevice: no GPU is usable");
    if (ordinal < 0 || ordinal >= count) fail<DeviceError>("GpuDevice: there is no GPU ", ordinal, " among ", count);
    const GpuScope scope(ordinal);
    const RelaxedCaptureScope relaxed;
    home_ = &GpuHome::of(ordinal);
    limits_ = home_->limits();
    for (int family = 0; LaunchSettings & settings : settings_)
      settings = {static_cast<KernelFamily>(family++), limits_};
    handle_.open(source);
    hasGpuDevice = true;
  }
  GpuStream(const GpuStream&) = delete;
  ~GpuStream() {
    const GpuScope scope(ordinal_, std::nothrow);
    const RelaxedCaptureScope relaxed;
    attachments_.clear();
    if (record_ >= 0) home_->faults.release(record_);
    GraphResources::collect();
    if (allocatedBytes_ >= kBytesWorthReturning) returnMemory();
  }

  int ordinal() const { return ordinal_; }
  const cudaStream_t& handle() const { return handle_.get(); }
  FaultLedger& faults() const { return home_->faults; }
  const GpuLimits& limits() const { return limits_; }
  const LaunchSettings& settings(KernelFamily family) const { return settings_[static_cast<int>(family)]; }

  int attribute(cudaDeviceAttr name) const {
    int value = 0;
    checkCuda(cudaDeviceGetAttribute(&value, name, ordinal_), "cudaDeviceGetAttribute");
    return value;
  }

  /// Memory in stream order, or null if there is none. While a graph is captured, it is the graph's.
  void* tryAllocate(std::size_t bytes) const {
    const GpuScope scope(ordinal_);
    if (!isCapturing(handle())) return tryAllocateOn(handle(), bytes);
    if (!home_->hasPool()) return tryAllocateAside(bytes);
    home_->trim();  // A graph takes its memory from elsewhere when it is launched, and would not get what the pool
                    // keeps.
    return home_->tryAllocate(bytes, handle());
  }
  /// Takes the outcome of an allocation into use.
  void* fresh(void* block, std::size_t bytes) const {
    if (block == nullptr) fail<DeviceError>("allocate: GPU ", ordinal_, " is out of memory for ", bytes, " bytes");
    trust(block, bytes);
    return block;
  }

  void* allocate(std::size_t bytes) const { return fresh(tryAllocate(bytes), bytes); }
  void free(void* block) const { release(block, !home_->hasPool()); }

  /// Makes a CUDA call that may load a kernel, and that does nothing if it fails. The driver needs memory for the code,
  /// and cannot take what the pool keeps.
  template <std::invocable Call>
  void loadingKernel(const char* operation, const Call& call) const {
    cudaError_t status = call();
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      if (!isCapturing(handle())) checkCuda(cudaStreamSynchronize(handle()), operation);
      home_->trim();
      status = call();
    }
    checkCuda(status, operation);
  }

  /// Memory for a tensor. No graph allocates or frees it, so a graph can be launched any number of times.
  void* allocateLasting(std::size_t bytes) const {
    const GpuScope scope(ordinal_);
    if (isCapturing(handle())) return fresh(tryAllocateAside(bytes), bytes);
    GraphResources::collect();
    return fresh(tryAllocateOn(handle(), bytes), bytes);
  }
  void freeLasting(void* block, std::size_t bytes) const {
    if (block == nullptr) return;
    trust(block, bytes);
    if (auto shared = home_->unshare(block)) return releaseShared(std::move(shared));
    if (release(block, true) && allocatedBytes_ >= kBytesWorthReturning && !handle_.isOwner()) noteFree();
  }

  /// A share in a block of `allocateLasting`, which then outlasts its freeing.
  std::shared_ptr<void> share(const void* block) const { return home_->share(const_cast<void*>(block)); }

  /// Memory that lasts as long as the graph that is being captured, or null if there is none.
  void* tryAllocateForGraph(std::size_t bytes) const {
    const GpuScope scope(ordinal_);
    const RelaxedCaptureScope relaxed;
    void* block = tryAllocateAside(bytes);
    if (block != nullptr) GraphResources::keep(handle(), home_->own(block));
    return block;
  }

  /// A copy of host memory in such a block.
  void* copyForGraph(const void* data, std::size_t bytes) const {
    const GpuScope scope(ordinal_);
    const RelaxedCaptureScope relaxed;
    void* block = fresh(tryAllocateForGraph(bytes), bytes);
    checkCuda(cudaMemcpyAsync(block, data, bytes, cudaMemcpyHostToDevice, home_->sideStream()), "memcpy");
    checkCuda(cudaStreamSynchronize(home_->sideStream()), "memcpy");
    return block;
  }

  /// Makes later work on this stream wait for what `other` holds now.
  void waitFor(const GpuStream& other) const {
    if (other.handle() == handle() && other.ordinal_ == ordinal_) return;
    const GpuScope otherScope(other.ordinal_);
    // A graph cannot wait for work outside it, so that work is finished now. Its replays are the user's to order.
    if (const bool capturesHere = isCapturing(handle()); capturesHere != isCapturing(other.handle())) {
      const RelaxedCaptureScope relaxed;
      if (capturesHere) checkCuda(cudaStreamSynchronize(other.handle()), "cudaStreamSynchronize");
      return;
    }
    cudaEvent_t event = nullptr;
    checkCuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
    const std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> owner(event, &cudaEventDestroy);
    checkCuda(cudaEventRecord(event, other.handle()), "cudaEventRecord");
    const GpuScope scope(ordinal_);
    checkCuda(cudaStreamWaitEvent(handle(), event), "cudaStreamWaitEvent");
  }

  /// The number of the record that this stream's kernels report to.
  int faultRecord(FaultLedger::Drain drain) const {
    const std::lock_guard lock(stateMutex_);
    if (record_ < 0) record_ = faults().claim(drain);
    return record_;
  }

  /// Notes that these bytes hold nothing that an earlier step has computed.
  void trust(const void* data, std::size_t bytes) const { faults().mark(AddressRange::of(data, bytes), {}, true); }

  /// Notes that the calling thread has put work on the stream that depends on these steps.
  void suspect(const Suspicion& steps) const {
    constexpr std::size_t kMostThreads = 1024;
    if (!steps) return;
    const std::lock_guard lock(stateMutex_);
    if (pending_.size() == kMostThreads) pending_.erase(pending_.begin());
    pending_[threadNumber()] |= steps;
    suspected_ |= steps;
  }

  void refuseCapture(const char* operation) const {
    if (isCapturing(handle()))
      fail<DeviceError>(operation,
                        ": the host cannot wait for a result while a graph is captured; do it after the launch");
  }

  /// Waits for the stream, from a destructor on any thread.
  cudaError_t finish() const {
    const GpuScope scope(ordinal_, std::nothrow);
    return handle_.isForeign() ? cudaDeviceSynchronize() : cudaStreamSynchronize(handle());
  }

  void synchronize() const {
    const GpuScope scope(ordinal_);
    refuseCapture("synchronize");
    checkCuda(cudaStreamSynchronize(handle()), "synchronize");
    GraphResources::collect();
    std::unique_lock lock(stateMutex_);
    const auto own = pending_.extract(threadNumber());
    const Suspicion any = suspected_;
    lock.unlock();
    if (any) faults().raise(own ? own.mapped() : Suspicion{}, any);
  }

  /// Calls `use` with the stream's one T, such as a cache of library plans, while no other thread does.
  template <class T, class Use>
  auto withAttachment(const Use& use) const {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& attachment = attachments_[&attachmentKey<T>];
    if (!attachment) attachment = std::make_shared<T>();
    return use(*static_cast<T*>(attachment.get()));
  }

 private:
  template <class>
  static inline char attachmentKey = 0;

  static constexpr std::size_t kBytesWorthReturning = std::size_t{32} << 20;  ///< the pool grows by this much

  void* tryAllocateOn(cudaStream_t stream, std::size_t bytes) const {
    allocatedBytes_.fetch_add(bytes, std::memory_order_relaxed);
    if (void* block = home_->tryAllocate(bytes, stream)) return block;
    checkCuda(cudaStreamSynchronize(stream), "allocate");  // Blocks that were freed may still be waiting for it.
    home_->trim();
    return home_->tryAllocate(bytes, stream);
  }

  /// Memory that is ready now, for any stream or graph.
  void* tryAllocateAside(std::size_t bytes) const {
    const RelaxedCaptureScope relaxed;
    void* block = tryAllocateOn(home_->sideStream(), bytes);
    checkCuda(cudaStreamSynchronize(home_->sideStream()), "allocate");
    return block;
  }

  /// Whether the block was freed in the stream's order.
  bool release(void* block, bool outlastsCapture) const {
    if (block == nullptr) return false;
    const GpuScope scope(ordinal_, std::nothrow);
    if (handle_.isForeign()) {
      warnCuda(cudaDeviceSynchronize(), "deallocate");
      home_->own(block).reset();
    } else if (outlastsCapture && isCapturing(handle())) {
      GraphResources::keep(handle(), home_->own(block));
    } else {
      home_->free(block, handle());
      return true;
    }
    return false;
  }

  void releaseShared(std::shared_ptr<void> block) const {
    const GpuScope scope(ordinal_, std::nothrow);
    if (handle_.isForeign()) return warnCuda(cudaDeviceSynchronize(), "deallocate");
    isCapturing(handle()) ? GraphResources::keep(handle(), std::move(block))
                          : GraphResources::keepUntilDone(handle(), std::move(block));
  }

  /// An adopted stream may be gone before this object, so an event stands for its last freeing.
  void noteFree() const {
    const GpuScope scope(ordinal_, std::nothrow);
    const std::lock_guard lock(stateMutex_);
    if (lastFree_ == nullptr) warnCuda(cudaEventCreateWithFlags(&lastFree_, cudaEventDisableTiming), "cudaEventCreate");
    warnCuda(cudaEventRecord(lastFree_, handle()), "cudaEventRecord");
  }

  /// A short-lived device on an adopted stream, with no tensors, leaves its temporaries' memory for the next one.
  void returnMemory() const {
    if (lastFree_ != nullptr) {
      warnCuda(cudaEventSynchronize(lastFree_), "cudaEventSynchronize");
      warnCuda(cudaEventDestroy(lastFree_), "cudaEventDestroy");
    } else if (handle_.isOwner() && !isCapturing(handle())) {
      warnCuda(cudaStreamSynchronize(handle()), "cudaStreamSynchronize");
    } else {
      return;
    }
    home_->trim();
  }

  int ordinal_;
  GpuHome* home_ = nullptr;
  StreamHandle handle_;
  GpuLimits limits_;
  std::array<LaunchSettings, kFamilyNames.size()> settings_;
  mutable std::atomic<std::size_t> allocatedBytes_ = 0;

  mutable std::mutex stateMutex_;
  mutable cudaEvent_t lastFree_ = nullptr;
  mutable int record_ = -1;
  mutable Suspicion suspected_;                         ///< by all work so far
  mutable std::map<std::uint64_t, Suspicion> pending_;  ///< by each thread's, since it last synchronised

  mutable std::mutex mutex_;
  mutable std::map<const char*, std::shared_ptr<void>> attachments_;
};

}  // namespace weft::detail
#endif
