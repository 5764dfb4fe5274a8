#pragma once

#include "../container/gpu_tensor.h"
#include "../container/tensor.h"

namespace weft {
inline namespace WEFT_ABI {

/// Computes an expression now, into a new GpuTensor on a GpuDevice and a new Tensor on any other.
template <class Device, detail::TensorLike Source>
auto evaluate(const Device& device, Source&& source) {
  auto node = detail::nodeOf(std::forward<Source>(source));
  using N = decltype(node);
  auto result = [&] {
    if constexpr (detail::BackendOf<Device>::type::kIsGpu) {
      return GpuTensor<typename N::Scalar, N::kRank, N::kLayout>(device, node.shape().extents);
    } else {
      return Tensor<typename N::Scalar, N::kRank, N::kLayout, typename N::IndexType>(node.shape().extents);
    }
  }();
  detail::assign(device, detail::nodeOf(result), std::move(node));
  return result;
}

/// The same on the device of the expression's leftmost GpuTensor, or else on the calling thread.
template <detail::TensorLike Source>
auto evaluate(Source&& source) {
  auto node = detail::nodeOf(std::forward<Source>(source));
  const auto device = detail::homeDevice(node);
  return weft::evaluate(device, detail::wrap(std::move(node)));
}

}  // namespace WEFT_ABI
}  // namespace weft
