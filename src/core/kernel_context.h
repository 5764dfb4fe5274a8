// What a few functors need from the GPU assignment that runs them. Such a functor has `kNeeds`, and a member `bind`
// that lowering calls on the kernel's copy of it.
#pragma once

#include "fault.h"

namespace weft::detail {

/// The bits of `kNeeds`.
inline constexpr unsigned kNeedsFaultSink = 1;
inline constexpr unsigned kNeedsReplayCount = 2;
/// Not for a functor, but for an operation, which takes its own sinks.
inline constexpr unsigned kNeedsFaultRecord = 4;
/// For a user's operation, which is given the device as the user's type.
inline constexpr unsigned kNeedsDeviceType = 8;

struct KernelContext {
  FaultSink faults;
  const std::uint64_t* replays = nullptr;  ///< in a captured graph: how often it has been launched
};

/// That of the assignment that this thread is planning.
inline constinit thread_local KernelContext kernelContext;

template <class F>
constexpr unsigned needsOf() {
  if constexpr (requires { F::kNeeds; }) {
    return F::kNeeds;
  } else {
    return 0;
  }
}

template <class F>
WEFT_INLINE decltype(auto) bound(const F& functor) {
  if constexpr (WEFT_HAS_CUDA && needsOf<F>() != 0) {
    F copy = functor;
    copy.bind(kernelContext);
    return copy;
  } else {
    return (functor);
  }
}

}  // namespace weft::detail
