// Work in many blocks, each of which is planned when its turn comes. A program thus stays short however many there
// are, and has the temporaries of only one at a time.
#pragma once

#include "compute_folds.h"
#include "gpu_backend.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// `plan(evaluator, state, block)` appends the steps of one block. Blocks may run at the same time.
template <class Device, ListsAddresses State, class PlanBlock>
void forEachBlock(Evaluator<Device>& evaluator, Index count, const State& state, const PlanBlock& plan) {
  using Backend = typename Evaluator<Device>::Backend;
  const auto planFirst = [&] { plan(evaluator, state, 0); };
  if (count == 1) return planFirst();
  if (evaluator.program().tryExplainBlocks(count, planFirst)) return;

  const auto runAll = [count, plan, &device = evaluator.device()]([[maybe_unused]] const Backend& backend,
                                                                  const State& own) {
    const auto run = [&]<class Inner>(const Inner& on, Index first, Index last) {
      for (Index block = first; block < last; ++block) {
        Evaluator<Inner> inner(on);
        do {
          plan(inner, own, block);
        } while (!inner.tryRun());
      }
    };
    if constexpr (Backend::kIsGpu) {
      run(device, 0, count);
    } else if (count < backend.threads()) {
      run(AnyHostDevice(device), 0, count);
    } else {
      backend.parallelFor(count, kCyclesWorthAThread,
                          [&](Index first, Index last) { run(AnyHostDevice(DefaultDevice()), first, last); });
    }
  };
  appendCall(evaluator.backend(), runAll, state);
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
