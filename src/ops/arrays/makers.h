// New tensors in a device's memory: GpuTensors on a GpuDevice, and Tensors on any other.
#pragma once

#include "../operands.h"

namespace weft {
namespace detail {
inline namespace WEFT_ABI {

/// A new tensor, filled with the value if there is one.
template <class T, int Layout, AnyDevice Device, std::size_t Rank>
auto madeBy(const char* name, const Device& device, const std::array<Index, Rank>& extents,
            const std::same_as<T> auto&... value) {
  checkExtents(name, extents);
  auto tensor = tensorOn<T, Layout>(device, extents);
  ((tensor.device(device) = tensor.constant(value)), ...);
  return tensor;
}

}  // namespace WEFT_ABI
}  // namespace detail
inline namespace WEFT_PUBLIC_ABI {

/// Its elements are not initialised.
template <class T, int Layout = ColMajor, AnyDevice Device, detail::IndexArray Extents>
auto empty(const Device& device, const Extents& extents) {
  return detail::madeBy<T, Layout>("empty", device, detail::toIndices(extents));
}

template <class T, int Layout = ColMajor, AnyDevice Device, detail::IndexArray Extents, detail::ScalarFor<T> Value>
auto full(const Device& device, const Extents& extents, const Value& value) {
  return detail::madeBy<T, Layout>("full", device, detail::toIndices(extents), detail::scalarAs<T>("full", value));
}

template <class T, int Layout = ColMajor, AnyDevice Device, detail::IndexArray Extents>
auto zeros(const Device& device, const Extents& extents) {
  return detail::madeBy<T, Layout>("zeros", device, detail::toIndices(extents), detail::zero<T>());
}

template <class T, int Layout = ColMajor, AnyDevice Device, detail::IndexArray Extents>
auto ones(const Device& device, const Extents& extents) {
  return detail::madeBy<T, Layout>("ones", device, detail::toIndices(extents), detail::convert<T>(1));
}

#define WEFT_WITH_BRACES(name)                                                                     \
  template <class T, int Layout = ColMajor, AnyDevice Device, std::size_t N, class... Value>       \
  auto name(const Device& device, const detail::BracedIndex(&extents)[N], const Value&... value) { \
    return weft::name<T, Layout>(device, detail::toIndices(extents), value...);                    \
  }
WEFT_WITH_BRACES(empty)
WEFT_WITH_BRACES(full)
WEFT_WITH_BRACES(zeros)
WEFT_WITH_BRACES(ones)
#undef WEFT_WITH_BRACES

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
