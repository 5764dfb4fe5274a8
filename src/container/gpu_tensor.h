#pragma once

#include "../device/gpu_recorder.h"
#include "tensor.h"
#include "tensor_map.h"

#if WEFT_HAS_CUDA
namespace weft {

template <class T, int Rank, int Layout>
struct detail::Traits<GpuTensor<T, Rank, Layout>> : TraitsOf<T, Rank, Layout, Index> {
  static constexpr Holding kHolding = Holding::Heap;
};

/// Owns dense memory on a GPU, in the order of its device's stream. New elements are uninitialised.
template <class T, int Rank, int MemoryLayout>
class GpuTensor : public detail::sealed::OwnerBase<GpuTensor<T, Rank, MemoryLayout>> {
  using Base = detail::sealed::OwnerBase<GpuTensor>;

 public:
  WEFT_TENSOR_TYPES(GpuTensor);
  using Dimensions = DSizes<Index, Rank>;
  static constexpr int NumIndices = Rank;

  explicit GpuTensor(const GpuDevice& device) : GpuTensor(device, Dimensions{}) {}

  GpuTensor(const GpuDevice& device, const detail::PerAxis<Rank>& extents) : device_(device) { resize(extents); }

  template <detail::IndexLike... I>
    requires(sizeof...(I) > 0)
  GpuTensor(const GpuDevice& device, I... extents) : GpuTensor(device, detail::PerAxis<Rank>(extents...)) {}

  /// Uploads a host tensor or expression, or evaluates one that is already on a GPU.
  template <TensorLike Source>
  WEFT_INLINE GpuTensor(const GpuDevice& device, Source&& source) : GpuTensor(device) {
    if constexpr (detail::NodeOf<Source>::kOnGpu) {
      *this = std::forward<Source>(source);
    } else {
      fromHost(source);
    }
  }

  /// Evaluates an expression on the device of its leftmost GpuTensor.
  template <TensorLike Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, GpuTensor> && detail::NodeOf<Source>::kOnGpu)
  WEFT_INLINE GpuTensor(Source&& source) : GpuTensor(GpuDevice(detail::ownerOf(detail::nodeOf(source))), source) {}

  WEFT_INLINE GpuTensor(const GpuTensor& other) : GpuTensor(other.device_, other) {}
  GpuTensor(GpuTensor&& other) noexcept(Rank > 0) : GpuTensor(other.device_) { swap(other); }
  ~GpuTensor() { stream().freeLasting(data_, bytes()); }

  WEFT_INLINE GpuTensor& operator=(const GpuTensor& other) { return assignNode(detail::nodeOf(other)); }
  /// Takes the other's memory, and with it its device.
  GpuTensor& operator=(GpuTensor&& other) noexcept {
    swap(other);
    return *this;
  }
  template <TensorLike Source>
  WEFT_INLINE GpuTensor& operator=(Source&& source) {
    return assignNode(detail::nodeOf(std::forward<Source>(source)));
  }

  /// Takes the shape and the elements of a host tensor or expression, which may change as soon as this returns.
  template <TensorLike Source>
  GpuTensor& fromHost(const Source& source) {
    using N = detail::NodeOf<const Source&>;
    if constexpr (N::kKind == detail::NodeKind::Memory && !N::kOnGpu && detail::isFlat<N, Rank, Layout>() &&
                  std::is_same_v<typename N::Scalar, T>) {
      const N node = detail::nodeOf(source);
      cudaPointerAttributes attributes{};
      if (source.size() != 0) detail::checkCuda(cudaPointerGetAttributes(&attributes, node.data()), "fromHost");
      if (attributes.type == cudaMemoryTypeDevice) {
        detail::fail<DeviceError>("fromHost: the tensor ", node.shape().extents,
                                  " is in GPU memory; assign it with = instead");
      }
      resize(node.shape().extents);
      if (detail::isCapturing(device_.stream())) {
        if (auto* recorder = detail::GpuRecorder::on(stream())) recorder->keep(device_, data_);
        if (bytes() != 0) device_.memcpy(data_, stream().copyForGraph(node.data(), bytes()), bytes());
        return *this;
      }
      device_.memcpyHostToDevice(data_, node.data(), bytes());
      // CUDA stages pageable memory before it returns, but reads pinned memory later.
      if (attributes.type != cudaMemoryTypeUnregistered) device_.synchronize();
      return *this;
    } else {
      return fromHost(Tensor<T, Rank, Layout>(source));
    }
  }

  /// Waits for the device.
  Tensor<T, Rank, Layout> toHost() const {
    stream().refuseCapture("toHost");
    Tensor<T, Rank, Layout> host(dimensions_);
    device_.memcpyDeviceToHost(host.data(), data_, bytes());
    device_.synchronize();
    return host;
  }

  using Base::device;
  const GpuDevice& device() const { return device_; }
  EIGEN_DEVICE_FUNC T* data() { return data_; }
  EIGEN_DEVICE_FUNC const T* data() const { return data_; }
  EIGEN_DEVICE_FUNC const Dimensions& dimensions() const { return dimensions_; }
  constexpr Index rank() const { return Rank; }

  /// The elements survive only if their number stays the same.
  void resize(const detail::PerAxis<Rank>& extents) {
    detail::checkExtents("resize", extents.values);
    const Index count = detail::product(extents.values);
    if (count != (data_ == nullptr ? 0 : dimensions_.TotalSize())) {
      void* fresh = count == 0 ? nullptr : stream().allocateLasting(detail::bytesFor(count, sizeof(T)));
      detail::GpuRecorder::noteMove(fresh, nullptr, this);
      detail::GpuRecorder::noteMove(data_, this, nullptr);
      stream().freeLasting(std::exchange(data_, static_cast<T*>(fresh)), bytes());
    }
    dimensions_ = extents.values;
  }
  template <detail::IndexLike... I>
  void resize(I... extents) {
    resize(detail::PerAxis<Rank>(extents...));
  }

  void swap(GpuTensor& other) noexcept {
    detail::GpuRecorder::noteMove(data_, this, &other);
    detail::GpuRecorder::noteMove(other.data_, &other, this);
    std::swap(device_, other.device_);
    std::swap(data_, other.data_);
    std::swap(dimensions_, other.dimensions_);
  }
  friend void swap(GpuTensor& a, GpuTensor& b) noexcept { a.swap(b); }

 private:
  const detail::GpuStream& stream() const { return detail::GpuAccess::streamOf(device_); }
  std::size_t bytes() const { return sizeof(T) * static_cast<std::size_t>(dimensions_.TotalSize()); }

  template <detail::Node Source>
  WEFT_INLINE GpuTensor& assignNode(Source given) {
    const auto source = detail::storableNode<T, Rank>(std::move(given));
    const auto extents = source.shape().extents;
    if (detail::equal(extents, detail::toIndices(dimensions_))) {
      detail::Assigner<GpuDevice>::store(device_, detail::nodeOf(*this), source);
    } else {
      // The source may read this tensor, so it keeps its old elements and extents until the end.
      GpuTensor fresh(device_, extents);
      detail::Assigner<GpuDevice>::store(device_, detail::nodeOf(fresh), source);
      swap(fresh);
    }
    return *this;
  }

  GpuDevice device_;
  T* data_ = nullptr;
  Dimensions dimensions_;
};

}  // namespace weft
#endif
