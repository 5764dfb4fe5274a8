#pragma once

#include "../executor/assign.h"

namespace weft {
inline namespace WEFT_PUBLIC_ABI {

/// What `destination.device(device) = source` would run. Nothing is computed or allocated.
template <class Device, TensorLike Destination, TensorLike Source>
Plan explain(const Device& device, Destination&& destination, Source&& source) {
  const auto to = detail::nodeOf(destination);
  using To = decltype(to);
  const auto from = detail::storableNode<typename To::Scalar, To::kRank>(detail::nodeOf(source));
  detail::checkSameShape(to.shape().extents, from.shape().extents);
  return detail::explainAssignment(device, to, from);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
