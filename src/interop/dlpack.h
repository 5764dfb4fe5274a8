// Exchanging tensors with PyTorch, NumPy, JAX and others. Include a dlpack.h too, before or after weft.
#pragma once

#include "../ops/evaluate.h"
#include "dlpack_format.h"
#include "eigen_matrices.h"

namespace weft {

template <class T, int Rank, int Layout = RowMajor, class Device = DefaultDevice>
class DLPackTensor;

namespace detail {

template <class T, int Rank, int Layout, class Device>
struct Traits<DLPackTensor<T, Rank, Layout, Device>> : Traits<StridedMap<T, Rank, Layout>> {};

template <class T, int Rank, int Layout>
inline constexpr bool kIsOnGpu<DLPackTensor<T, Rank, Layout, GpuDevice>> = true;

inline dlpack::Place placeOf(const DefaultDevice&) { return {}; }
inline void finishWork(const DefaultDevice&) {}

#if WEFT_HAS_CUDA
inline dlpack::Place placeOf(const GpuDevice& device) { return {dlpack::kCuda, device.ordinal()}; }
inline void finishWork(const GpuDevice& device) { warnCuda(GpuAccess::streamOf(device).finish(), "DLPack"); }
#endif

inline namespace WEFT_ABI {

template <Node N>
dlpack::Place placeOfMemory([[maybe_unused]] const N& node) {
  if constexpr (N::kOnGpu) return placeOf(node.owner());
#if WEFT_HAS_CUDA
  cudaPointerAttributes attributes{};
  // It fails where there is no GPU, and then all memory is the host's.
  if (cudaPointerGetAttributes(&attributes, node.data()) != cudaSuccess) cudaGetLastError();
  if (attributes.type == cudaMemoryTypeDevice) return {dlpack::kCuda, attributes.device};
  if (attributes.type == cudaMemoryTypeManaged) return {dlpack::kCudaManaged, attributes.device};
#endif
  return {};
}

template <class Managed, bool IsWritable, Node N>
Managed* exported(N node, IndexSpan extents, IndexSpan strides) {
  static_assert(DLManagedLike<Managed>, "weft: toDLPack needs the structs of a dlpack.h; include one");
  static_assert(IsWritable || DLVersioned<Managed>,
                "weft: only toDLPack<DLManagedTensorVersioned> can say that a tensor is read-only");
  static_assert(sizeof(RealOf<typename N::Scalar>) <= sizeof(double), "weft: DLPack has no long double");
  const dlpack::Place place = placeOfMemory(node);
  auto* made = new dlpack::Export<Managed, N>(std::move(node), extents, strides, place);
  if constexpr (!IsWritable) made->managed.flags = dlpack::kReadOnly;
  return &made->managed;
}

}  // namespace WEFT_ABI
}  // namespace detail

/// Another library's tensor, as `fromDLPack` returns it. Copies share the elements, and assignment writes them.
template <class T, int Rank, int FlatLayout, class Device>
class DLPackTensor : public TensorBase<DLPackTensor<T, Rank, FlatLayout, Device>> {
 public:
  WEFT_TENSOR_TYPES(DLPackTensor);
  using Dimensions = DSizes<Index, Rank>;

  /// Borrows a DLTensor, which must outlive the work on it.
  template <detail::DLTensorLike Foreign>
  DLPackTensor(const Device& device, const Foreign& tensor, detail::dlpack::LowerRank lower = {})
      : map_(detail::dlpack::mapOf<T, Rank, FlatLayout>(tensor, detail::placeOf(device), lower)), device_(device) {}

  /// Owns a managed tensor, unless this throws. The last copy waits for the device, and calls the deleter.
  template <detail::DLManagedLike Managed>
  DLPackTensor(const Device& device, Managed* managed, detail::dlpack::LowerRank lower = {})
      : map_(detail::dlpack::mapOf<T, Rank, FlatLayout>(managed, detail::placeOf(device), lower)),
        device_(device),
        owner_(managed, [device](Managed* owned) {
          detail::finishWork(device);
          if (owned->deleter != nullptr) owned->deleter(owned);
        }) {}

  DLPackTensor(const DLPackTensor&) = default;

  WEFT_INLINE DLPackTensor& operator=(const DLPackTensor& other) { return this->store(detail::nodeOf(other)); }
  template <TensorLike Source>
  WEFT_INLINE DLPackTensor& operator=(Source&& source) {
    detail::assign(device_, detail::nodeOf(*this), detail::nodeOf(std::forward<Source>(source)));
    return *this;
  }

  const Device& device() const { return device_; }
  template <class... Args>
    requires(sizeof...(Args) > 0)
  auto device(Args&&... args) const {
    return detail::wrap(detail::nodeOf(*this)).device(std::forward<Args>(args)...);
  }

  EIGEN_DEVICE_FUNC T* data() const { return map_.data(); }
  EIGEN_DEVICE_FUNC const Dimensions& dimensions() const { return map_.dimensions(); }
  EIGEN_DEVICE_FUNC const array<Index, Rank>& strides() const { return map_.strides(); }

  template <class... Args>
    requires detail::ElementName<Args...>
  EIGEN_DEVICE_FUNC T& operator()(const Args&... args) const {
    static_assert(!detail::kIsOnGpu<DLPackTensor>, "weft: the host cannot reach an element on a GPU; use toHost()");
    return map_(args...);
  }

 private:
  friend detail::ForeignOwner;

  StridedMap<T, Rank, FlatLayout> map_;
  Device device_;
  std::shared_ptr<void> owner_;
};

/// A `DLManagedTensor*` or `DLManagedTensorVersioned*` to own, or a `DLTensor` to borrow, in host memory.
template <class T, int Rank, int Layout = RowMajor, class Foreign>
  requires(Rank != Dynamic)
DLPackTensor<T, Rank, Layout> fromDLPack(const Foreign& tensor) {
  return {DefaultDevice(), tensor};
}

#if WEFT_HAS_CUDA
/// The same on a GPU. Plain assignment runs on `device`, whose stream must be ordered after the producer's work.
template <class T, int Rank, int Layout = RowMajor, class Foreign>
  requires(Rank != Dynamic)
DLPackTensor<T, Rank, Layout, GpuDevice> fromDLPack(const GpuDevice& device, const Foreign& tensor) {
  return {device, tensor};
}
#endif

inline namespace WEFT_PUBLIC_ABI {

/// Gives away a temporary tensor, and lends a named one or a map. The consumer calls the deleter.
template <class Managed = DLManagedTensor, detail::Container X>
Managed* toDLPack(X&& tensor) {
  auto node = detail::nodeOf(std::forward<X>(tensor));
  using N = decltype(node);
  const auto extents = node.shape().extents;
  auto strides = detail::denseStrides<N::kLayout>(extents);
  if constexpr (!N::kIsDense) strides = node.strides();
  return detail::exported<Managed, detail::NodeOf<X&>::kWritable>(std::move(node), extents, strides);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
