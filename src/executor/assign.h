// Where assignment enters the executor, for each kind of device.
#pragma once

#include "../expr/assignment.h"
#include "../expr/nodes/opaque.h"
#include "compute_dense.h"
#include "compute_operation.h"
#include "dense_path.h"
#include "detached.h"
#include "gpu_backend.h"
#include "in_kernel.h"
#include "multi_output.h"
#include "small_path.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// Keeps the planner out of a caller that may need none. The nodes are copies, so the caller's stay in registers.
template <class Device, Node Destination, Node Source>
WEFT_OUTLINE void runPlanned(const Device& device, Destination destination, Source source) {
  Evaluator<Device>(device).run(destination, source);
}

template <class Device, Node Destination, Node Source>
WEFT_INLINE void runOnHost(const Device& device, const Destination& destination, const Source& source) {
  refuseGpuMemory(destination);
  refuseGpuMemory(source);
  if constexpr (kTakesDensePath<Destination, Source>) {
    runDensePath(device, destination, source);
  } else if constexpr (takesFixedPath<Destination, Source>()) {
    runFixedPath(destination, source);
  } else if constexpr (MayBeSmallProduct<Destination, Source>) {
    if (!trySmallProduct(destination, source)) runPlanned(device, destination, source);
  } else {
    if constexpr (MayBeOneRun<Destination, Source>) {
      constexpr auto kWorthSharing = static_cast<Index>(2 * kCyclesWorthAThread / cpu::ErasedTree::cyclesFor(0));
      if (tryOneRun(destination, source, device.numThreads() > 1 ? kWorthSharing : std::numeric_limits<Index>::max()))
        return;
    }
    Evaluator<Device>(device).run(destination, source);
  }
}

template <class Device, Node Destination, Node Source>
WEFT_INLINE void runOn(const Device& device, const Destination& destination, const Source& source) {
  using Backend = typename BackendOf<Device>::type;
  if constexpr (!Backend::kIsGpu) {
    runOnHost(device, destination, source);
  } else if constexpr (kAreFlat<Destination, Source>) {
    if (Backend(device).tryFlat(destination, source)) return;
    if constexpr (Backend::template kMayDeclineFlat<decltype(treeOf(source))>)
      Evaluator<Device>(device).run(destination, source);
  } else {
    Evaluator<Device>(device).run(destination, source);
  }
}

template <class Device, Node Destination, Node Source>
WEFT_INLINE void runAssignment(const Device& device, const Destination& destination, const Source& source) {
  if constexpr (kMayRepeatOpaque<Source>) {
    withoutRepeatedCalls(source, [&](const auto& once) { runOn(device, destination, once); });
  } else {
    runOn(device, destination, source);
  }
}

template <class Device>
struct Assigner {
  template <Node Destination, Node Source>
  WEFT_INLINE static void store(const Device& device, const Destination& destination, const Source& source) {
    runAssignment(device, destination, source);
  }

  template <Node N>
  static typename N::Scalar item(const Device& device, const N& given) {
    const auto node = calledOnce(given);
    node.shape();
    Evaluator<Device> evaluator(device);
    evaluator.backend().admit(node);
    evaluator.noteRepeats(node);
    return evaluator.backend().template download<typename N::Scalar>(evaluator.strided(node).address);
  }
};

/// The calling thread may also be one of a user's kernel, which goes through the elements by their definition.
template <>
struct Assigner<DefaultDevice> {
  template <Node Destination, Node Source>
  EIGEN_DEVICE_FUNC WEFT_INLINE static void store([[maybe_unused]] const DefaultDevice& device,
                                                  const Destination& destination, const Source& source) {
#if defined(__CUDA_ARCH__)
    if constexpr (Source::kHasAt) {
      storeInKernel(destination, source);
    } else {
      fail<Error>(
          "this expression needs kernels of its own, as fft, customOp, gather and sort do, so it cannot run inside "
          "one");
    }
#else
    runAssignment(device, destination, source);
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
