#pragma once

#include <map>
#include <memory>

#include "gpu_faults.h"
#include "launch.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

/// What all the devices on one GPU share. It lasts as long as the process. Its members need that GPU to be current.
class GpuHome {
 public:
  static GpuHome& of(int ordinal) {
    static std::mutex mutex;
    static auto* const homes = new std::map<int, GpuHome>;
    const std::lock_guard lock(mutex);
    return homes->try_emplace(ordinal, ordinal).first->second;
  }

  /// CUDA's default pool gives its memory back at every synchronisation; this one keeps it.
  explicit GpuHome(int ordinal) : ordinal_(ordinal) {
    checkCuda(cudaStreamCreateWithFlags(&side_, cudaStreamNonBlocking), "cudaStreamCreate");
    const auto attribute = [ordinal](cudaDeviceAttr name) {
      int value = 0;
      checkCuda(cudaDeviceGetAttribute(&value, name, ordinal), "cudaDeviceGetAttribute");
      return value;
    };
    // Clock rates come in kilohertz, and memory moves its bus's width twice in a cycle.
    limits_ = {attribute(cudaDevAttrMultiProcessorCount),
               attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
               attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
               attribute(cudaDevAttrComputeCapabilityMajor),
               attribute(cudaDevAttrComputeCapabilityMinor),
               attribute(cudaDevAttrClockRate) / 1e3,
               attribute(cudaDevAttrMemoryClockRate) / 1e3 * 2 * attribute(cudaDevAttrGlobalMemoryBusWidth) / 8};
    if (attribute(cudaDevAttrMemoryPoolsSupported) == 0 || std::getenv("WEFT_NO_MEMORY_POOL") != nullptr) return;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal};
    checkCuda(cudaMemPoolCreate(&pool_, &properties), "cudaMemPoolCreate");
    std::uint64_t threshold = std::numeric_limits<std::uint64_t>::max();
    checkCuda(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &threshold), "cudaMemPoolSetAttribute");
  }

  const GpuLimits& limits() const { return limits_; }
  bool hasPool() const { return pool_ != nullptr; }
  cudaStream_t sideStream() const { return side_; }

  /// Null if memory is short.
  void* tryAllocate(std::size_t bytes, cudaStream_t stream) const {
    void* block = nullptr;
    bytes = std::max<std::size_t>(bytes, 1);
    const cudaError_t status =
        hasPool() ? cudaMallocFromPoolAsync(&block, bytes, pool_, stream) : cudaMalloc(&block, bytes);
    if (status != cudaErrorMemoryAllocation) checkCuda(status, "allocate");
    if (status != cudaSuccess) cudaGetLastError();
    return status == cudaSuccess ? block : nullptr;
  }

  void free(void* block, cudaStream_t stream) const {
    warnCuda(hasPool() ? cudaFreeAsync(block, stream) : cudaFree(block), "deallocate");
  }

  /// Frees the block when the last copy of the result is destroyed, by which time no work may use it.
  std::shared_ptr<void> own(void* block) const {
    return {block, [this](void* unused) {
              const GpuScope scope(ordinal_, std::nothrow);
              free(unused, side_);
              warnCuda(cudaStreamSynchronize(side_), "deallocate");
            }};
  }

  /// The same for a block whose first owner knows nothing of it. That one calls `unshare` in the place of `free`.
  std::shared_ptr<void> share(void* block) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& shared = shared_[block];
    if (!shared) shared = own(block);
    hasShared_ = true;
    return shared;
  }

  /// The first owner's share, or null if the block has no other.
  std::shared_ptr<void> unshare(void* block) {
    if (!hasShared_) return nullptr;
    const std::lock_guard lock(mutex_);
    auto found = shared_.extract(block);
    return found ? std::move(found.mapped()) : nullptr;
  }

  /// Gives back to the driver all memory whose freeing has finished.
  void trim() const {
    const RelaxedCaptureScope relaxed;
    if (hasPool()) warnCuda(cudaMemPoolTrimTo(pool_, 0), "cudaMemPoolTrimTo");
  }

 private:
  int ordinal_;
  GpuLimits limits_;
  cudaStream_t side_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
  std::mutex mutex_;
  std::map<void*, std::shared_ptr<void>> shared_;
  std::atomic<bool> hasShared_ = false;

 public:
  FaultLedger faults{side_};
};

}  // namespace weft::detail
#endif
