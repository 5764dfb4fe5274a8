#pragma once

#include "../core/forward.h"
#include "gpu_stream.h"

#if WEFT_HAS_CUDA
namespace weft {
namespace detail {

struct GpuAccess;

namespace gpu {
namespace {

template <class T>
__global__ void fillKernel(T* data, Index count, T value) {
  const Index step = Index{gridDim.x} * blockDim.x;
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) data[i] = value;
}

}  // namespace
}  // namespace gpu
}  // namespace detail

/// Names a stream in Eigen's way, for `GpuDevice(&streamDevice)`. Without one it is the default stream. The
/// handle is read when the device is first used, so the stream may be created after this.
class GpuStreamDevice {
 public:
  GpuStreamDevice() : GpuStreamDevice(nullptr) {}
  GpuStreamDevice(int ordinal) : GpuStreamDevice(nullptr, ordinal) {}
  GpuStreamDevice(const cudaStream_t* stream, int ordinal = -1)
      : stream_(std::make_shared<detail::GpuStream>(ordinal == -1 ? detail::currentGpu() : ordinal,
                                                    stream != nullptr
                                                        ? detail::StreamHandle::Source{.later = stream}
                                                        : detail::StreamHandle::Source{.adopted = cudaStream_t{}})) {}

  const cudaStream_t& stream() const { return stream_->handle(); }

 private:
  friend GpuDevice;
  std::shared_ptr<const detail::GpuStream> stream_;
};
using CudaStreamDevice = GpuStreamDevice;

/// A handle to a stream on one GPU. Copies share the stream.
class GpuDevice {
 public:
  /// The current GPU, with a stream of its own.
  GpuDevice() : GpuDevice(detail::currentGpu(), std::nullopt) {}

  /// Adopts a stream of the current GPU, which must outlive the device and its tensors.
  explicit GpuDevice(cudaStream_t stream) : GpuDevice(detail::currentGpu(), stream) {}

  explicit GpuDevice(const GpuStreamDevice* stream, int maxBlocks = std::numeric_limits<int>::max())
      : maxBlocks_(maxBlocks) {
    if (stream == nullptr) detail::fail<DeviceError>("GpuDevice: the GpuStreamDevice is null");
    if (maxBlocks < 1) detail::fail<DeviceError>("GpuDevice: the number of blocks, ", maxBlocks, ", is not positive");
    stream_ = stream->stream_;
  }

  static GpuDevice onGpu(int ordinal) { return {ordinal, std::nullopt}; }

  GpuDevice(const GpuDevice&) = default;  // No move, which would leave a device without a stream.
  GpuDevice& operator=(const GpuDevice&) = default;

  /// The same stream, with a policy for element-wise work, reductions and scans.
  template <int NT, int VT>
  GpuDevice with(ExecutionPolicy<NT, VT>) const {
    GpuDevice tuned = *this;
    tuned.policyThreads_ = NT;
    tuned.policyItems_ = VT;
    return tuned;
  }

  /// The same stream, with another precision for contractions.
  GpuDevice with(Precision precision) const {
    GpuDevice tuned = *this;
    tuned.precision_ = precision;
    return tuned;
  }
  Precision precision() const { return precision_; }

  LaunchDims launchDims(KernelFamily family) const { return settings(family).dims(); }

  const cudaStream_t& stream() const { return stream_->handle(); }
  int ordinal() const { return stream_->ordinal(); }

  /// Throws the error, such as a bad index, that a kernel has found in this stream's work or in what that work read.
  void synchronize() const { stream_->synchronize(); }
  bool ok() const {
    const detail::GpuScope scope(ordinal());
    const cudaError_t status = cudaStreamQuery(stream());
    return status == cudaSuccess || status == cudaErrorNotReady;
  }

  /// Plain cudaMalloc memory, for any stream.
  void* allocate(std::size_t bytes) const {
    const detail::GpuScope scope(ordinal());
    void* block = nullptr;
    const std::string operation = detail::join({"allocate: ", bytes, " bytes on GPU ", ordinal()});
    detail::checkCuda(cudaMalloc(&block, bytes), operation.c_str());
    stream_->trust(block, bytes);
    return block;
  }
  void deallocate(void* block) const { detail::checkCuda(cudaFree(block), "deallocate"); }

  /// Memory from the pool, in the order of this stream.
  void* allocate_temp(std::size_t bytes) const { return stream_->allocate(bytes); }
  void deallocate_temp(void* block) const { stream_->free(block); }

  void memcpy(void* to, const void* from, std::size_t bytes) const { copy(to, from, bytes, cudaMemcpyDeviceToDevice); }
  void memcpyHostToDevice(void* to, const void* from, std::size_t bytes) const {
    copy(to, from, bytes, cudaMemcpyHostToDevice);
  }
  void memcpyDeviceToHost(void* to, const void* from, std::size_t bytes) const {
    copy(to, from, bytes, cudaMemcpyDeviceToHost);
  }
  void memset(void* to, int byte, std::size_t bytes) const {
    const detail::GpuScope scope(ordinal());
    if (bytes != 0) detail::checkCuda(cudaMemsetAsync(to, byte, bytes, stream()), "memset");
    stream_->trust(to, bytes);
  }
  template <class T>
  WEFT_INLINE void fill(T* begin, T* end, std::type_identity_t<T> value) const {
    Index count = end - begin;
    if (count < 0) detail::fail("fill: the range ends ", -count, " elements before it begins");
    if (count == 0) return;
    const detail::GpuScope scope(ordinal());
    const LaunchDims dims = launchDims(KernelFamily::Elementwise);
    const auto blocks = static_cast<unsigned>(std::min<Index>(detail::ceilDiv(count, dims.block), dims.grid));
    void* arguments[] = {&begin, &count, &value};
    const auto* kernel = reinterpret_cast<const void*>(&detail::gpu::fillKernel<T>);
    stream_->loadingKernel("fill",
                           [&] { return cudaLaunchKernel(kernel, blocks, dims.block, arguments, 0, stream()); });
    stream_->trust(begin, count * sizeof(T));
  }
  template <class T>
  T get(T data) const {
    return data;
  }

  std::size_t numThreads() const { return detail::kWarpSize; }
  std::size_t firstLevelCacheSize() const { return static_cast<std::size_t>(sharedMemPerBlock()); }
  std::size_t lastLevelCacheSize() const {
    return static_cast<std::size_t>(stream_->attribute(cudaDevAttrL2CacheSize));
  }
  int getNumGpuMultiProcessors() const { return stream_->limits().multiprocessors; }
  int maxGpuThreadsPerBlock() const { return stream_->attribute(cudaDevAttrMaxThreadsPerBlock); }
  int maxGpuThreadsPerMultiProcessor() const { return stream_->limits().threadsPerMultiprocessor; }
  int sharedMemPerBlock() const { return stream_->attribute(cudaDevAttrMaxSharedMemoryPerBlock); }
  int majorDeviceVersion() const { return stream_->limits().major; }
  int minorDeviceVersion() const { return stream_->limits().minor; }
  int maxBlocks() const { return maxBlocks_; }

 private:
  friend detail::GpuAccess;

  GpuDevice(int ordinal, std::optional<cudaStream_t> adopted)
      : stream_(std::make_shared<detail::GpuStream>(ordinal, detail::StreamHandle::Source{adopted})) {}

  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
    const detail::GpuScope scope(ordinal());
    if (bytes == 0) return;
    detail::checkCuda(cudaMemcpyAsync(to, from, bytes, kind, stream()), "memcpy");
    const detail::Suspicion suspicion = stream_->faults().suspicionOf(detail::AddressRange::of(from, bytes));
    if (kind != cudaMemcpyDeviceToHost) stream_->faults().mark(detail::AddressRange::of(to, bytes), suspicion, true);
    stream_->suspect(suspicion);
  }

  detail::LaunchSettings settings(KernelFamily family) const {
    constexpr int kUnset = detail::LaunchSettings::kUnset;
    detail::LaunchSettings all = stream_->settings(family);
    if (family != KernelFamily::Convolution && family != KernelFamily::Contraction) {
      if (all.block == kUnset) all.block = policyThreads_;
      all.itemsPerThread = policyItems_;
    }
    if (all.grid == kUnset && maxBlocks_ != std::numeric_limits<int>::max()) all.grid = maxBlocks_;
    return all;
  }

  std::shared_ptr<const detail::GpuStream> stream_;
  int maxBlocks_ = std::numeric_limits<int>::max();
  Precision precision_ = Precision::Full;
  int policyThreads_ = detail::LaunchSettings::kUnset;
  int policyItems_ = detail::LaunchSettings::kUnset;
};

/// The launch dimensions of a new device on the current GPU.
inline LaunchDims launchDims(KernelFamily family) { return GpuDevice(cudaStream_t{}).launchDims(family); }

struct detail::GpuAccess {
  static const GpuStream& streamOf(const GpuDevice& device) { return *device.stream_; }
  static LaunchSettings settingsOf(const GpuDevice& device, KernelFamily family) { return device.settings(family); }
  static void copy(const GpuDevice& device, void* to, const void* from, std::size_t bytes) {
    device.copy(to, from, bytes, cudaMemcpyDefault);
  }
};

}  // namespace weft
#endif
