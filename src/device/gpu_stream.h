#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "gpu_faults.h"
#include "launch.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

/// weft's pool on a GPU. CUDA's default pool gives its memory back at every synchronisation; this one keeps it.
inline cudaMemPool_t memoryPoolOf(int ordinal) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::lock_guard lock(mutex);
  cudaMemPool_t& pool = pools[ordinal];
  if (pool != nullptr) return pool;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, ordinal};
  checkCuda(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::uint64_t threshold = std::numeric_limits<std::uint64_t>::max();
  checkCuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold), "cudaMemPoolSetAttribute");
  return pool;
}

/// A stream on one GPU, and what the copies of a GpuDevice share with it.
class GpuStream {
 public:
  /// Without a stream to adopt, makes one that is ordered with the default stream, as plain cudaMemcpy calls expect.
  GpuStream(int ordinal, std::optional<cudaStream_t> adopted) : ordinal_(ordinal), ownsStream_(!adopted) {
    int count = 0;
    checkCuda(cudaGetDeviceCount(&count), "GpuDevice: no GPU is usable");
    if (ordinal < 0 || ordinal >= count) fail<DeviceError>("GpuDevice: there is no GPU ", ordinal, " among ", count);
    const GpuScope scope(ordinal);
    const RelaxedCaptureScope relaxed;
    limits_ = {attribute(cudaDevAttrMultiProcessorCount), attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
               attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), attribute(cudaDevAttrComputeCapabilityMajor),
               attribute(cudaDevAttrComputeCapabilityMinor)};
    for (int family = 0; LaunchSettings & settings : settings_)
      settings = {static_cast<KernelFamily>(family++), limits_};
    pool_ = memoryPoolOf(ordinal);
    handle_ = adopted.value_or(nullptr);
    if (ownsStream_) checkCuda(cudaStreamCreate(&handle_), "cudaStreamCreate");
  }
  GpuStream(const GpuStream&) = delete;
  ~GpuStream() {
    attachments_.clear();
    if (ownsStream_) warnCuda(cudaStreamDestroy(handle_), "cudaStreamDestroy");
  }

  int ordinal() const { return ordinal_; }
  const cudaStream_t& handle() const { return handle_; }
  const GpuLimits& limits() const { return limits_; }
  const LaunchSettings& settings(KernelFamily family) const { return settings_[static_cast<int>(family)]; }

  int attribute(cudaDeviceAttr name) const {
    int value = 0;
    checkCuda(cudaDeviceGetAttribute(&value, name, ordinal_), "cudaDeviceGetAttribute");
    return value;
  }

  /// Memory in stream order, or null if there is none.
  void* tryAllocate(std::size_t bytes) const {
    const GpuScope scope(ordinal_);
    const bool captures = isCapturing(handle_);
    if (captures) {
      // A graph takes its memory from elsewhere when it is launched, and would not get what the pool keeps.
      const RelaxedCaptureScope relaxed;
      checkCuda(cudaMemPoolTrimTo(pool_, 0), "allocate");
    }
    void* block = nullptr;
    cudaError_t status = cudaMallocFromPoolAsync(&block, std::max<std::size_t>(bytes, 1), pool_, handle_);
    if (status == cudaErrorMemoryAllocation && !captures) {
      // Blocks that were freed may still be waiting for the stream.
      cudaGetLastError();
      checkCuda(cudaStreamSynchronize(handle_), "allocate");
      checkCuda(cudaMemPoolTrimTo(pool_, 0), "allocate");
      status = cudaMallocFromPoolAsync(&block, bytes, pool_, handle_);
    }
    if (status != cudaErrorMemoryAllocation) checkCuda(status, "allocate");
    if (status != cudaSuccess) cudaGetLastError();
    return status == cudaSuccess ? block : nullptr;
  }

  void* allocate(std::size_t bytes) const {
    void* block = tryAllocate(bytes);
    if (block == nullptr) fail<DeviceError>("allocate: GPU ", ordinal_, " is out of memory for ", bytes, " bytes");
    return block;
  }

  void free(void* block) const {
    if (block != nullptr) warnCuda(cudaFreeAsync(block, handle_), "cudaFreeAsync");
  }

  /// Makes later work on this stream wait for what `other` holds now.
  void waitFor(const GpuStream& other) const {
    if (other.handle_ == handle_ && other.ordinal_ == ordinal_) return;
    const GpuScope otherScope(other.ordinal_);
    // A graph cannot wait for work outside it, so that work is finished now. Its replays are the user's to order.
    if (const bool capturesHere = isCapturing(handle_); capturesHere != isCapturing(other.handle_)) {
      const RelaxedCaptureScope relaxed;
      if (capturesHere) checkCuda(cudaStreamSynchronize(other.handle_), "cudaStreamSynchronize");
      return;
    }
    cudaEvent_t event = nullptr;
    checkCuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
    const std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> owner(event, &cudaEventDestroy);
    checkCuda(cudaEventRecord(event, other.handle_), "cudaEventRecord");
    const GpuScope scope(ordinal_);
    checkCuda(cudaStreamWaitEvent(handle_, event), "cudaStreamWaitEvent");
  }

  /// Where this stream's kernels report bad indices.
  std::shared_ptr<const GpuFaults> faults() const {
    const std::lock_guard lock(mutex_);
    if (!faults_) watched_.insert(faults_ = std::make_shared<GpuFaults>());
    return faults_;
  }

  /// Also raises the faults of a stream that works on this one's tensors.
  void watch(const GpuStream& other) const {
    const auto faults = other.faults();
    const std::lock_guard lock(mutex_);
    watched_.insert(faults);
  }

  void synchronize() const {
    const GpuScope scope(ordinal_);
    const auto watched = [this] {
      const std::lock_guard lock(mutex_);
      return watched_;
    }();
    checkCuda(cudaStreamSynchronize(handle_), "synchronize");
    for (const auto& faults : watched) faults->raise(handle_);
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

  int ordinal_;
  bool ownsStream_;
  cudaStream_t handle_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
  GpuLimits limits_;
  std::array<LaunchSettings, kFamilyNames.size()> settings_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const GpuFaults> faults_;
  mutable std::set<std::shared_ptr<const GpuFaults>> watched_;
  mutable std::map<const char*, std::shared_ptr<void>> attachments_;
};

}  // namespace weft::detail
#endif
