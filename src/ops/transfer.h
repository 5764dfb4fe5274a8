// Moving tensors between the host and a device.
#pragma once

#include "evaluate.h"

namespace weft {

/// The tensor that owns memory on this kind of device: a GpuTensor or a Tensor.
template <AnyDevice Device, class T, int Rank, int Layout = ColMajor>
using TensorOn =
    std::conditional_t<detail::BackendOf<Device>::type::kIsGpu, GpuTensor<T, Rank, Layout>, Tensor<T, Rank, Layout>>;

inline namespace WEFT_PUBLIC_ABI {

/// A copy of a host tensor or expression in a device's memory.
template <AnyDevice Device, TensorLike Source>
auto toDevice(const Device& device, const Source& source) {
  using N = detail::NodeOf<const Source&>;
  using Result = TensorOn<Device, typename N::Scalar, N::kRank, N::kLayout>;
  if constexpr (detail::BackendOf<Device>::type::kIsGpu) {
    return Result(device, source);
  } else {
    Result result(source.dimensions());
    result.device(device) = source;
    return result;
  }
}

/// Computes an expression on a device, waits for it, and returns a Tensor.
template <AnyDevice Device, TensorLike Source>
auto toHost(const Device& device, const Source& source) {
  if constexpr (!detail::BackendOf<Device>::type::kIsGpu) {
    return weft::evaluate(device, source);
  } else if constexpr (detail::kIsGpuTensor<Source>) {
    return source.toHost();
  } else {
    return weft::evaluate(device, source).toHost();
  }
}

#if WEFT_HAS_CUDA
/// Copies between dense tensors in the order of the device's stream. It does not wait if the host's side is pinned.
template <TensorLike Destination, TensorLike Source>
void copyAsync(const GpuDevice& device, Destination&& destination, const Source& source) {
  const auto to = detail::nodeOf(destination);
  const auto from = detail::nodeOf(source);
  using To = decltype(to);
  using From = decltype(from);
  static_assert(To::kWritable, "weft: this tensor or view is read-only");
  static_assert(From::kKind == detail::NodeKind::Memory && detail::kAreFlat<To, From> &&
                    std::is_same_v<typename To::Scalar, typename From::Scalar>,
                "weft: copyAsync needs dense tensors of one type, rank and layout");
  if (!detail::equal(to.shape().extents, from.shape().extents))
    detail::fail("copyAsync: the destination is ", to.shape().extents, " but the source is ", from.shape().extents);
  const detail::FlatOperands operands(to, from);
  if (operands.hasHazard()) detail::fail<Error>("copyAsync: the tensors overlap; assign one to the other instead");
  if (operands.count == 0 || to.data() == from.data()) return;

  detail::GpuBackend ordering(device);
  if constexpr (To::kOnGpu) ordering.admit(to);
  if constexpr (From::kOnGpu) ordering.admit(from);
  const std::size_t bytes = operands.count * sizeof(typename To::Scalar);
  ordering.dependencies().begin();
  detail::GpuAccess::copy(device, to.data(), from.data(), bytes);
}
#endif

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
