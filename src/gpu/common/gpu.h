#pragma once

#include <map>

#include "../../device/nvtx.h"
#include "../../program/describe.h"
#include "dependencies.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

enum class LaunchOrder {
  Serial,
  Dependent,    ///< programmatic dependent launch: it calls ptx::awaitEarlierKernels, so it may start while they finish
  Cooperative,  ///< its blocks may wait for each other, so they must all be resident
};

/// A program for a GPU, with the stream that runs it.
class Gpu : public Program {
 public:
  template <class T>
  static constexpr const Lifecycle* kLifecycleOf = nullptr;

  WEFT_HOST_LIBRARY explicit Gpu(const GpuDevice& device, Purpose purpose = Purpose::Run)
      : Program(purpose), device_(device), scope_(device.ordinal()), dependencies_(stream()) {}

  WEFT_HOST_LIBRARY ~Gpu() {
    GpuRecorder* recorder = dependencies_.recorder();
    for (void* workspace : workspaces_)
      recorder != nullptr ? recorder->releaseWorkspace(workspace) : stream().free(workspace);
  }

  const GpuDevice& device() const { return device_; }
  const GpuStream& stream() const { return GpuAccess::streamOf(device_); }
  const GpuLimits& limits() const { return stream().limits(); }
  WEFT_HOST_LIBRARY LaunchSettings settings(KernelFamily family) const {
    return GpuAccess::settingsOf(device_, family);
  }
  Dependencies& dependencies() { return dependencies_; }
  FaultSink faultSink() { return dependencies_.faultSink(); }

  Plan report() { return Program::report(kAlignment); }

  /// Runs the steps that have been planned. False if memory is short and they must be planned again, with less.
  WEFT_HOST_LIBRARY bool tryRun(Sequel sequel = Sequel::None) {
    const auto bytes = static_cast<std::size_t>(link(kAlignment, sequel));
    void* workspace = nullptr;
    if (bytes != 0) {
      workspaces_.reserve(workspaces_.size() + 1);
      GpuRecorder* recorder = dependencies_.recorder();
      workspace = recorder != nullptr ? recorder->tryTakeWorkspace(bytes) : stream().tryAllocate(bytes);
      if (workspace == nullptr && tryEconomise()) return false;
      workspaces_.push(stream().fresh(workspace, bytes));
    }
    dependencies_.begin();
    runSteps(addressOf(workspace));
    return true;
  }

  template <class T>
  T* temporaryArray(Index count) {
    return pointerAt<T>(temporaries().declare(count, sizeof(T)));
  }

  /// Large parameters are best made here, as `launch` then need not copy them.
  template <class Params>
  void* roomFor() {
    return arena().take(sizeof(Params), alignof(Params));
  }

  /// Appends a launch. `kernel` takes one parameter, and its blocks loop over `work` pieces of work.
  template <ListsAddresses Params>
  void launch(void (*kernel)(Params), const Params& params, const LaunchSettings& settings, Index work, int threads,
              Index sharedBytes = 0, LaunchOrder order = LaunchOrder::Serial, int clusterBlocks = 1) {
    appendLaunch(reinterpret_cast<const void*>(kernel), {&params, sizeof(Params), alignof(Params), &listOf<Params>},
                 settings, work, threads, sharedBytes, order, clusterBlocks);
  }

  /// Appends the zeroing of some counters, as a part of the kernel that was described last.
  WEFT_HOST_LIBRARY void clear(void* counters, Index bytes) {
    if (Plan::Kernel* kernel = lastDescription()) kernel->clearedBytes += bytes;
    appendCall(*this, [bytes](const Gpu& gpu, void* data) { gpu.device().memset(data, 0, bytes); }, counters);
  }

  /// Appends a copy of bytes within the GPU.
  WEFT_HOST_LIBRARY void copyBytes(void* to, const void* from, Index bytes) {
    if (wantsDescriptions()) describe({"copy", {{bytes}}, 2 * bytes, 0});
    const auto copy = [bytes](const Gpu& gpu, void* target, const void* source) {
      gpu.device().memcpy(target, source, bytes);
    };
    appendCall(*this, copy, to, from);
  }

  /// Appends a copy to the host, which waits for it.
  template <class T>
  void download(const char* operation, T* to, const T* from, Index count) {
    downloadBytes(operation, to, from, count * Index{sizeof(T)});
  }

  /// The most blocks of such a launch that run at once.
  template <class Params>
  Index residentBlocks(void (*kernel)(Params), const LaunchSettings& settings, int threads, Index sharedBytes) const {
    int each = 0;
    const int shared = settings.sharedBytes(sharedBytes);
    allowShared(reinterpret_cast<const void*>(kernel), shared);
    stream().loadingKernel(
        "kernel launch", [&] { return cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, shared); });
    return std::clamp(each * limits().multiprocessors, 1, settings.maxBlocks(threads));
  }

  /// What the code that was loaded for a kernel is like. It may have been written for an older architecture than the
  /// GPU's.
  WEFT_HOST_LIBRARY cudaFuncAttributes attributesOf(const void* kernel) const {
    using Known = std::map<const void*, cudaFuncAttributes>;
    return stream().withAttachment<Known>([this, kernel](Known& known) {
      if (const auto found = known.find(kernel); found != known.end()) return found->second;
      cudaFuncAttributes attributes{};
      stream().loadingKernel("cudaFuncGetAttributes", [&] { return cudaFuncGetAttributes(&attributes, kernel); });
      return known[kernel] = attributes;
    });
  }

 private:
  static constexpr Index kAlignment = Temporaries::kWidestAlignment;

  /// A kernel's parameter, without its type.
  struct ErasedParams {
    const void* bytes;
    std::size_t size;
    std::size_t alignment;
    void (*list)(void* params, AddressList&);
  };

  template <class Params>
  static void listOf(void* params, AddressList& list) {
    static_cast<Params*>(params)->listAddresses(list);
  }

  struct Launch {
    void listAddresses(AddressList& addresses) const { list(params, addresses); }

    const void* kernel;
    void* params;
    void (*list)(void*, AddressList&);
    unsigned blocks;
    unsigned threads;
    int sharedBytes;
    LaunchOrder order;
    unsigned clusterBlocks;
  };

  WEFT_HOST_LIBRARY void appendLaunch(const void* kernel, const ErasedParams& params, const LaunchSettings& settings,
                                      Index work, int threads, Index sharedBytes, LaunchOrder order,
                                      int clusterBlocks) {
    void* held = const_cast<void*>(holdBytes(params.bytes, params.size, params.alignment));
    const auto blocks = static_cast<unsigned>(std::min<Index>(work, settings.maxBlocks(threads)));
    const Launch launch{kernel,
                        held,
                        params.list,
                        blocks,
                        static_cast<unsigned>(threads),
                        settings.sharedBytes(sharedBytes),
                        order,
                        static_cast<unsigned>(clusterBlocks)};
    appendCall(*this, [](const Gpu& gpu, const Launch& own) { gpu.start(own); }, launch);
  }

  WEFT_HOST_LIBRARY void downloadBytes(const char* operation, void* to, const void* from, Index bytes) {
    stream().refuseCapture(operation);
    const auto copy = [to, bytes](Gpu& gpu, const void* source) {
      gpu.dependencies().suspect();
      gpu.device().memcpyDeviceToHost(to, source, bytes);
      gpu.device().synchronize();
    };
    appendCall(*this, copy, from);
  }

  WEFT_HOST_LIBRARY void allowShared(const void* kernel, int bytes) const {
    constexpr int kSharedWithoutAsking = 48 * 1024;
    if (bytes <= kSharedWithoutAsking) return;
    // Always the same value, so that threads launching one kernel cannot undo each other.
    stream().loadingKernel("cudaFuncSetAttribute", [&] {
      return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limits().sharedMemoryPerBlock);
    });
  }

  void start(const Launch& launch) const {
    allowShared(launch.kernel, launch.sharedBytes);
    void* arguments[] = {launch.params};
    std::array<cudaLaunchAttribute, 2> attributes{};
    cudaLaunchAttribute& attribute = attributes[0];
    cudaLaunchConfig_t config{launch.blocks,     launch.threads,    static_cast<std::size_t>(launch.sharedBytes),
                              stream().handle(), attributes.data(), 0};
    if (launch.order == LaunchOrder::Cooperative) {
      attribute.id = cudaLaunchAttributeCooperative;
      attribute.val.cooperative = config.numAttrs = 1;
    } else if (launch.order == LaunchOrder::Dependent && attributesOf(launch.kernel).ptxVersion >= 90) {
      attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attribute.val.programmaticStreamSerializationAllowed = config.numAttrs = 1;
    }
    if (launch.clusterBlocks > 1) {
      cudaLaunchAttribute& cluster = attributes[config.numAttrs++];
      cluster.id = cudaLaunchAttributeClusterDimension;
      cluster.val.clusterDim = {launch.clusterBlocks, 1, 1};
    }
    stream().loadingKernel("kernel launch", [&] { return cudaLaunchKernelExC(&config, launch.kernel, arguments); });
  }

  const GpuDevice& device_;
  GpuScope scope_;
  Dependencies dependencies_;
  SmallVector<void*, 2> workspaces_;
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
