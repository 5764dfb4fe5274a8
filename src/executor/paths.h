// The ways that an assignment can go. `=` and `explain` make the same choice among them.
#pragma once

#include "compute_attention.h"
#include "compute_conv_layers.h"
#include "compute_dense.h"
#include "compute_operation.h"
#include "compute_reduced_products.h"
#include "dense_path.h"
#include "direct/path.h"
#include "gpu_backend.h"
#include "gpu_flat_path.h"
#include "multi_output.h"
#include "small_path.h"

namespace weft::detail {
inline namespace WEFT_ABI {

template <Node Destination, Node Source>
inline constexpr bool kIsInlinedWork =
    kTakesDensePath<Destination, Source> || takesFixedPath<Destination, Source>() || MayBeOneRun<Destination, Source>;

/// `Planner` is an `Evaluator`, or the one for flat work on a GPU. `plan` is told whether it is the first try.
template <class Planner, class Device>
WEFT_OUTLINE void planAndRun(const Device& device, FunctionRef<Planner&, bool> plan) {
  Planner planner(device, Purpose::Run);
  for (plan(planner, true); !planner.tryRun();) plan(planner, false);
}

template <class Planner, Node Destination, Node Source>
struct Assignment {
  void operator()(Planner& planner, bool isFirstTry) const {
    if (isFirstTry) {
      planner.admit(source);
      planner.backend().admitOutput(destination);
      planner.backend().template provide<Source::kNeeds>();
    }
    planner.plan(destination, source);
  }

  const Destination& destination;
  const Source& source;
};

/// Does an assignment.
struct Running {
  template <class Planner, class Device, Node Destination, Node Source>
  WEFT_INLINE static void planned(const Device& device, const Destination& destination, const Source& source) {
    using Work = Assignment<Planner, Destination, Source>;
    if constexpr (kIsInlinedWork<Destination, Source>) {
      // Passing copies lets the originals stay in registers.
      planAndRun<Planner>(device, Work{Destination(destination), Source(source)});
    } else {
      planAndRun<Planner>(device, Work{destination, source});
    }
  }

  template <class Device, Node Destination, Node Source>
  WEFT_INLINE static void dense(const Device& device, const Destination& destination, const Source& source) {
    runDensePath(device, destination, source);
  }

  template <Node Destination, Node Source>
  WEFT_INLINE static void fixed(const Destination& destination, const Source& source) {
    runFixedPath(destination, source);
  }

  template <Node Destination, Node Source>
  WEFT_INLINE static bool small(const Destination& destination, const Source& source) {
    if constexpr (direct::mayDeclineLate<Source>()) {
      if (cpu::DirectCost cost; !direct::tryAssign(destination, source, &cost)) return false;
    }
    return direct::tryAssign(destination, source, nullptr);
  }

  template <Node Destination, Node Source>
  WEFT_INLINE static bool oneRun(const Destination& destination, const Source& source) {
    return tryOneRun(destination, source);
  }
};

/// Describes one.
struct Explaining {
  template <class Planner, class Device, Node Destination, Node Source>
  void planned(const Device& device, const Destination& destination, const Source& source) {
    Planner planner(device, Purpose::Explain);
    planner.admit(source);
    planner.backend().admitOutput(destination);
    planner.plan(destination, source);
    plan = planner.backend().report();
  }

  template <class Device, Node Destination, Node Source>
  void dense(const Device&, const Destination& destination, const Source& source) {
    const FlatOperands operands(destination, source);
    inlined("elementwise", operands.count, operands.count * decltype(treeOf(source))::kOperations, destination, source);
    if (!mayOverlapInPart<Destination, Source>() || !operands.hasHazard()) return;
    plan.temporaries = 1;
    plan.temporaryBytes = plan.workspaceBytes = operands.count * operands.row.strides[0];
    addKernel(plan, {"copy", {{operands.count}}, 2 * plan.temporaryBytes, 0, 0, true});
  }

  template <Node Destination, Node Source>
  void fixed(const Destination& destination, const Source& source) {
    if constexpr (kIsReduce<Source>) {
      reduction(destination, source);
    } else {
      constexpr Index kCount = Destination::kFixedSize;
      inlined("elementwise", kCount, kCount * decltype(treeOf(source))::kOperations, destination, source);
    }
  }

  template <Node Destination, Node Source>
  bool small(const Destination& destination, const Source& source) {
    cpu::DirectCost cost;
    if (!direct::tryAssign(destination, source, &cost)) return false;
    addKernel(plan, {"small", {{product(destination.shape().extents)}}, cost.bytes, cost.flops, 0, true});
    return true;
  }

  template <Node Destination, Node Source>
  bool oneRun(const Destination& destination, const Source& source) {
    reduction(destination, source);
    return true;
  }

  Plan plan;

 private:
  template <Node Destination, Node Source>
  void reduction(const Destination& destination, const Source& source) {
    const Index count = product(source.first().shape().extents);
    inlined("reduce", count, count * (1 + decltype(treeOf(source.first()))::kOperations), destination, source);
  }

  template <Node Destination, Node Source>
  void inlined(const char* name, Index count, Index flops, const Destination& destination, const Source& source) {
    if (product(destination.shape().extents) == 0) return;
    std::vector<AddressRange> read;
    Index bytes = destination.range().end - destination.range().begin;
    forEachMemory(source, [&](const auto& memory) {
      const AddressRange range = memory.range();
      const auto isSame = [&](const AddressRange& other) {
        return other.begin == range.begin && other.end == range.end;
      };
      if (std::any_of(read.begin(), read.end(), isSame)) return;
      read.push_back(range);
      bytes += range.end - range.begin;
    });
    addKernel(plan, {name, {{count}}, bytes, flops, 0, true});
  }
};

/// `Mode` is `Running` or `Explaining`.
template <bool MayRepeatCalls, class Mode, class Device, Node Destination, Node Source>
WEFT_INLINE void takePath(Mode&& mode, const Device& device, const Destination& destination, const Source& source) {
  if constexpr (MayRepeatCalls) {
    withoutRepeatedCalls(source, [&](const auto& once) { takePath<false>(mode, device, destination, once); });
  } else if constexpr (BackendOf<Device>::type::kIsGpu) {
    if constexpr (kAreFlat<Destination, Source>) {
      using Flat = FlatPlanner<Device>;
      if (Flat::takes(destination, source)) return mode.template planned<Flat>(device, destination, source);
      if constexpr (Flat::template kMayDecline<Source>)
        mode.template planned<Evaluator<Device>>(device, destination, source);
    } else {
      mode.template planned<Evaluator<Device>>(device, destination, source);
    }
  } else {
    if constexpr (WEFT_HAS_CUDA) {
      refuseGpuMemory(destination);
      refuseGpuMemory(source);
    }
    if constexpr (kTakesDensePath<Destination, Source>) {
      mode.dense(device, destination, source);
    } else if constexpr (takesFixedPath<Destination, Source>()) {
      mode.fixed(destination, source);
    } else {
      if constexpr (MayBeOneRun<Destination, Source>) {
        if (isOneRun(source, device.numThreads()) && mode.oneRun(destination, source)) return;
      } else if constexpr (direct::kMayRun<Destination, Source>) {
        if (mode.small(destination, source)) return;
      }
      const PlannedDevice<Device, Source>& shared = device;
      mode.template planned<Evaluator<PlannedDevice<Device, Source>>>(shared, destination, source);
    }
  }
}

template <class Device, Node Destination, Node Source>
Plan explainAssignment(const Device& device, const Destination& destination, const Source& source) {
  Explaining explaining;
  takePath<kMayRepeatOpaque<Source>>(explaining, device, destination, source);
  return std::move(explaining.plan);
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
