// Where assignment enters the executor, for each kind of device.
#pragma once

#include "../expr/assignment.h"
#include "../expr/nodes/opaque.h"
#include "detached.h"
#include "in_kernel.h"
#include "instantiations.h"

namespace weft::detail {
inline namespace WEFT_ABI {

template <Node Destination, Node Source>
WEFT_OUTLINE void checkOutOfLine(const Destination& destination, const Source& source) {
  checkSameShape(destination.shape().extents, source.shape().extents);
}

/// Only work that is inlined gains from checks that are inlined, and every statement would pay for them in compile
/// time.
template <Node Destination, Node Source>
EIGEN_DEVICE_FUNC WEFT_INLINE void checkAssignment(const Destination& destination, const Source& source) {
#if !defined(__CUDA_ARCH__)
  if constexpr (kTakesDensePath<Destination, Source> && !isFixed<Destination>()) {
    // Passing copies lets the originals stay in registers.
    if (!operandsHave(destination.shape().extents, source)) checkOutOfLine(Destination(destination), Source(source));
  } else if constexpr (!kIsInlinedWork<Destination, Source>) {
    checkOutOfLine(destination, source);
  } else
#endif
  {
    checkSameShape(destination.shape().extents, source.shape().extents);
  }
}

template <class Device>
struct Assigner {
  template <Node Destination, Node Source>
  WEFT_INLINE static void store(const Device& device, const Destination& destination, const Source& source) {
    takePath<kMayRepeatOpaque<Source>>(Running{}, device, destination, source);
  }

  template <Node N>
  static typename N::Scalar item(const Device& device, const N& given) {
    const auto node = calledOnce(given);
    node.shape();
    const PlannedDevice<Device, N>& shared = device;
    Evaluator<PlannedDevice<Device, N>> evaluator(shared);
    evaluator.admit(node);
    evaluator.backend().template provide<decltype(node)::kNeeds>();
    using T = typename N::Scalar;
    T value = zero<T>();
    do {
      evaluator.backend().download("item", &value, pointerAt<const T>(evaluator.strided(node).address), 1);
    } while (!evaluator.tryRun());
    return value;
  }
};

/// The calling thread may also be one of a user's kernel, which goes through the elements by their definition.
template <>
struct Assigner<DefaultDevice> {
  template <Node Destination, Node Source>
  EIGEN_DEVICE_FUNC WEFT_INLINE static void store([[maybe_unused]] const DefaultDevice& device,
                                                  const Destination& destination, const Source& source) {
#if defined(__CUDA_ARCH__)
    if constexpr (Source::kHasAt && Destination::kHasAt) {
      storeInKernel(destination, source);
    } else {
      fail<Error>(
          "this expression needs kernels of its own, as fft, customOp, gather and sort do, so it cannot run inside "
          "one");
    }
#else
    takePath<kMayRepeatOpaque<Source>>(Running{}, device, destination, source);
#endif
  }

  template <Node N>
  EIGEN_DEVICE_FUNC static typename N::Scalar item(const DefaultDevice& device, const N& node) {
    node.shape();
    auto value = zero<typename N::Scalar>();
    store(device, denseNode<ColMajor>(&value, Extents<0>{}), node);
    return value;
  }
};

template <class Device, class Done>
struct Assigner<Asynchronous<Device, Done>> {
  template <Node Destination, Node Source>
  static void store(const Asynchronous<Device, Done>& async, const Destination& destination, const Source& source) {
    static_assert(std::is_base_of_v<ThreadPoolDevice, Device>,
                  "weft: asynchronous assignment needs a ThreadPoolDevice");
    // The pool copies its tasks, and `done` may be move-only.
    Detached aliases;
    const Destination to = aliases.of(destination);
    const Source from = aliases.of(source);
    async.device.enqueue(
        [device = async.device, aliases, to, from, done = std::make_shared<Done>(std::move(async.done))] {
          const auto run = [&] { Assigner<Device>::store(device, to, from); };
          if constexpr (std::is_invocable_v<Done&, std::exception_ptr>) {
            (*done)(caught(run));
          } else {
            run();
            (*done)();
          }
        });
  }
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
