// Plans a contraction on the CPU, and shares its tiles among the threads.
#pragma once

#include <atomic>

#include "multiplier.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class T>
class ContractionStep final : public Step {
  using W = AccumulatorOf<T>;
  using Micro = MicroKernel<W>;
  static constexpr RegisterBlock kRegisters{Micro::kLanes, Micro::kRows, Micro::kColumns, sizeof(W)};

 public:
  ContractionStep(Host& host, const ContractionLoops& problem, const ErasedTree& epilogue, int slot)
      : loops_(problem),
        store_{epilogue, 0, slot},
        threads_(host.threadsFor(static_cast<double>(problem.results()) *
                                 (1 + static_cast<double>(problem.k.size()) / (2 * Micro::kLanes)))),
        blocking_(orient(loops_, kRegisters), kRegisters, threads_),
        area_(TileMultiplier<T>::sumsFor(blocking_)),
        parts_(blocking_.splits > 1 ? host.temporaryArray<W>(blocking_.tiles() * blocking_.splits * area_) : nullptr) {}

  void listAddresses(AddressList& list) override { list.add(loops_.addresses, parts_); }

  void run(Program& owner) override {
    const Host& host = static_cast<Host&>(owner);
    const Index splits = blocking_.splits;
    const Index depths = blocking_.k.count();
    forEachTask(host, blocking_.tiles() * splits, [&](TileMultiplier<T>& multiplier, Index task) {
      W* sums = splits > 1 ? parts_ + task * area_ : multiplier.sums();
      multiplier.moveTo(task / splits);
      multiplier.multiply(task % splits * depths / splits, (task % splits + 1) * depths / splits, sums);
      if (splits == 1) multiplier.store(sums);
    });
    if (splits == 1) return;
    forEachTask(host, blocking_.tiles(), [&](TileMultiplier<T>& multiplier, Index tile) {
      W* sums = parts_ + tile * splits * area_;
      multiplier.moveTo(tile);
      for (Index split = 1; split < splits; ++split) multiplier.add(sums, sums + split * area_);
      multiplier.store(sums);
    });
  }

 private:
  /// Threads keep their buffers, and take one task after another.
  void forEachTask(const Host& host, Index tasks, FunctionRef<TileMultiplier<T>&, Index> runTask) const {
    constexpr Index kTurnsPerThread = 16;
    const Index atOnce = std::max<Index>(tasks / (kTurnsPerThread * threads_), 1);
    std::atomic<Index> next = 0;
    host.onThreads(std::min<Index>(threads_, tasks), [&] {
      TileMultiplier<T> multiplier(blocking_, store_);
      for (Index first = next.fetch_add(atOnce); first < tasks; first = next.fetch_add(atOnce)) {
        for (Index task = first; task < std::min(tasks, first + atOnce); ++task) runTask(multiplier, task);
      }
    });
  }

  ContractionLoops loops_;
  BlockWork store_;
  int threads_;
  Blocking blocking_;
  Index area_;  ///< of a tile's sums
  W* parts_;    ///< the sums of each tile and each split of K
};

/// The program holds the epilogue's tree, whose operand `slot` is the sums.
template <class T>
void contract(Host& host, const ContractionProblem& problem, const ErasedTree& epilogue, int slot) {
  problem.describe(host, "contraction");
  host.append(host.arena().make<ContractionStep<T>>(host, problem, epilogue, slot));
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
