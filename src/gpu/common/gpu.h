#pragma once

#include "../../device/gpu_device.h"
#include "../../device/nvtx.h"
#include "../../layout/nest.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

struct LaunchOrder {
  bool awaitsEarlierKernels = false;  ///< it calls ptx::awaitEarlierKernels, so it may start while they finish
  bool runsTogether = false;          ///< its blocks may wait for each other, so they must all be resident
};

/// The stream and the temporaries of one assignment on a GPU.
class Gpu : public Program {
 public:
  WEFT_OUTLINE explicit Gpu(const GpuDevice& device, Plan* report = nullptr)
      : Program(report), device_(device), scope_(device.ordinal()) {}
  WEFT_OUTLINE ~Gpu() {
    for (void* block : blocks_) stream().free(block);
  }

  const GpuDevice& device() const { return device_; }
  const GpuStream& stream() const { return GpuAccess::streamOf(device_); }
  const GpuLimits& limits() const { return stream().limits(); }
  LaunchSettings settings(KernelFamily family) const { return GpuAccess::settingsOf(device_, family); }

  /// Lives until the assignment ends.
  template <class T>
  Index allocateElements(Index count) {
    return allocateBytes(bytesFor(count, sizeof(T)));
  }

  /// `kernel` takes one parameter, and its blocks loop over `work` pieces of work.
  template <class Params>
  void launch(void (*kernel)(Params), const Params& params, const LaunchSettings& settings, Index work, int threads,
              Index sharedBytes = 0, LaunchOrder order = {}) const {
    launchErased(reinterpret_cast<const void*>(kernel), &params, settings, work, threads, sharedBytes, order);
  }

  /// The most blocks of such a launch that run at once.
  template <class Params>
  Index residentBlocks(void (*kernel)(Params), const LaunchSettings& settings, int threads, Index sharedBytes) const {
    int each = 0;
    const int shared = allowShared(reinterpret_cast<const void*>(kernel), settings, sharedBytes);
    checkCuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, shared), "kernel launch");
    return std::clamp(each * limits().multiprocessors, 1, settings.maxBlocks(threads));
  }

  /// What the code that was loaded for a kernel is like. It may have been written for an older architecture than the
  /// GPU's.
  WEFT_OUTLINE cudaFuncAttributes attributesOf(const void* kernel) const {
    using Known = std::map<const void*, cudaFuncAttributes>;
    return stream().withAttachment<Known>([kernel](Known& known) {
      if (const auto found = known.find(kernel); found != known.end()) return found->second;
      cudaFuncAttributes attributes{};
      checkCuda(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
      return known[kernel] = attributes;
    });
  }

  /// Lives until the assignment ends. 0 if memory is short.
  WEFT_OUTLINE Index tryAllocateBytes(std::size_t bytes) {
    if (report() != nullptr) return pretendToAllocate(bytes);
    logTemporary(bytes);
    blocks_.push_back(nullptr);
    blocks_.back() = stream().tryAllocate(bytes);
    return addressOf(blocks_.back());
  }

 private:
  WEFT_OUTLINE Index allocateBytes(std::size_t bytes) {
    if (report() != nullptr) return pretendToAllocate(bytes);
    logTemporary(bytes);
    blocks_.push_back(nullptr);
    blocks_.back() = stream().allocate(bytes);
    return addressOf(blocks_.back());
  }

  /// Returns the dynamic shared memory to launch with.
  WEFT_OUTLINE int allowShared(const void* kernel, const LaunchSettings& settings, Index sharedBytes) const {
    constexpr int kSharedWithoutAsking = 48 * 1024;
    const int shared = settings.sharedBytes(sharedBytes);
    if (shared > kSharedWithoutAsking) {
      // Always the same value, so that threads launching one kernel cannot undo each other.
      checkCuda(
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limits().sharedMemoryPerBlock),
          "cudaFuncSetAttribute");
    }
    return shared;
  }

  WEFT_OUTLINE void launchErased(const void* kernel, const void* params, const LaunchSettings& settings, Index work,
                                 int threads, Index sharedBytes, LaunchOrder order) const {
    const int shared = allowShared(kernel, settings, sharedBytes);
    const auto blocks = static_cast<unsigned>(std::min<Index>(work, settings.maxBlocks(threads)));
    void* arguments[] = {const_cast<void*>(params)};
    cudaLaunchAttribute attribute{};
    cudaLaunchConfig_t config{blocks, threads, static_cast<std::size_t>(shared), stream().handle(), &attribute, 0};
    if (order.runsTogether) {
      attribute.id = cudaLaunchAttributeCooperative;
      attribute.val.cooperative = config.numAttrs = 1;
    } else if (order.awaitsEarlierKernels && attributesOf(kernel).ptxVersion >= 90) {
      attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attribute.val.programmaticStreamSerializationAllowed = config.numAttrs = 1;
    }
    checkCuda(cudaLaunchKernelExC(&config, kernel, arguments), "kernel launch");
  }

  const GpuDevice& device_;
  GpuScope scope_;
  std::vector<void*> blocks_;
};

// CUDA allows no such variable in an unnamed namespace.
extern __shared__ __align__(1024) char weftSharedMemory[];

namespace gpu {
namespace {

/// The block's dynamic shared memory.
template <class T = char>
__device__ WEFT_INLINE T* sharedMemory(int byteOffset = 0) {
  return reinterpret_cast<T*>(weftSharedMemory + byteOffset);
}

}  // namespace
}  // namespace gpu
}  // namespace weft::detail
#endif
