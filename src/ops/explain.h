#pragma once

#include "../executor/assign.h"

namespace weft {
inline namespace WEFT_PUBLIC_ABI {

/// What `destination.device(device) = source` would run. Nothing is computed or allocated.
template <class Device, detail::TensorLike Destination, detail::TensorLike Source>
Plan explain(const Device& device, Destination&& destination, Source&& source) {
  const auto to = detail::nodeOf(destination);
  using To = decltype(to);
  const auto from = detail::storableNode<typename To::Scalar, To::kRank>(detail::nodeOf(source));
  detail::checkSameShape(to.shape().extents, from.shape().extents);
  Plan plan;
  detail::withoutRepeatedCalls(from, [&](const auto& once) { detail::Evaluator<Device>(device, &plan).run(to, once); });
  return plan;
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
