#pragma once

#include "../container/gpu_tensor.h"
#include "../container/tensor.h"

namespace weft {

/// A `DefaultDevice`, a `ThreadPoolDevice` or, under nvcc, a `GpuDevice`.
template <class D>
concept AnyDevice = std::derived_from<D, DefaultDevice> || std::derived_from<D, ThreadPoolDevice>
#if WEFT_HAS_CUDA
                    || std::derived_from<D, GpuDevice>
#endif
    ;

namespace detail {

/// An uninitialised tensor in a device's memory.
template <class T, int Layout, class IndexType = Index, AnyDevice Device, std::size_t Rank>
auto tensorOn(const Device& device, const std::array<Index, Rank>& extents) {
  if constexpr (BackendOf<Device>::type::kIsGpu) {
    return GpuTensor<T, Rank, Layout>(device, extents);
  } else {
    return Tensor<T, Rank, Layout, IndexType>(extents);
  }
}

}  // namespace detail
inline namespace WEFT_PUBLIC_ABI {

/// Computes an expression now, into a new GpuTensor on a GpuDevice and a new Tensor on any other.
template <AnyDevice Device, TensorLike Source>
auto evaluate(const Device& device, Source&& source) {
  auto node = detail::nodeOf(std::forward<Source>(source));
  using N = decltype(node);
  auto result = detail::tensorOn<typename N::Scalar, N::kLayout, typename N::IndexType>(device, node.shape().extents);
  detail::assign(device, detail::nodeOf(result), std::move(node));
  return result;
}

/// The same on the device of the expression's leftmost GpuTensor, or else on the calling thread.
template <TensorLike Source>
auto evaluate(Source&& source) {
  auto node = detail::nodeOf(std::forward<Source>(source));
  const auto device = detail::homeDevice(node);
  return weft::evaluate(device, detail::wrap(std::move(node)));
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
