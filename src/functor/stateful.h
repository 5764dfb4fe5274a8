#pragma once

#include "../core/eigen_adapter.h"
#include "../core/kernel_context.h"

namespace weft::detail {

/// Whether a call of a const F leaves it as it was. Any class but a lambda's may have mutable members.
template <class F>
constexpr bool isPure() {
  if constexpr (requires { F::kIsPure; }) {
    return F::kIsPure;
  } else {
    return !std::is_class_v<F> || std::is_empty_v<F> || !std::is_copy_assignable_v<F>;
  }
}

/// A user's functor that may change itself as it is called. The CPU calls one copy of it, from one thread. A GPU's
/// threads would each change a copy of their own, so there a change is an error.
template <class F>
struct Stateful {
  static constexpr unsigned kNeeds = std::is_empty_v<F> ? 0 : kNeedsFaultSink;
  static constexpr bool kIsPure = false;

  void bind(const KernelContext& context) { faults = context.faults; }

  template <class... Args>
  EIGEN_DEVICE_FUNC auto operator()(const Args&... args) const
      -> std::remove_cvref_t<std::invoke_result_t<F&, const Args&...>> {
#if defined(__CUDA_ARCH__)
    if constexpr (!std::is_empty_v<F>) {
      if (faults.record != nullptr) return callCopy(args...);
    }
#endif
    return functor(args...);
  }

#if WEFT_HAS_CUDA
  template <class... Args>
  __device__ void requireDeviceCode(const Args&... args) {
    if constexpr (requires { functor.requireDeviceCode(args...); }) functor.requireDeviceCode(args...);
  }

  template <class... Args>
  __device__ auto callCopy(const Args&... args) const {
    alignas(F) unsigned char copy[sizeof(F)];
    memcpy(copy, &functor, sizeof(F));
    const auto result = (*reinterpret_cast<F*>(copy))(args...);
    bool hasChanged = false;
    for (std::size_t i = 0; i < sizeof(F); ++i)
      hasChanged |= copy[i] != reinterpret_cast<const unsigned char*>(&functor)[i];
    if (hasChanged) faults.report(0, [](Fault& fault) { fault.kind = Fault::Kind::ChangedState; });
    return result;
  }
#endif

  mutable F functor;
  FaultSink faults{};
};

}  // namespace weft::detail
