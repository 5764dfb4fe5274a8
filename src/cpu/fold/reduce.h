#pragma once

#include "../common/host.h"
#include "sums.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class Reducer>
class ReduceStep final : public StripStep {
  using Total = typename Reducer::Accumulator;

 public:
  ReduceStep(Host& host, const Folding<Reducer>& folding, const Nest& nest)
      : StripStep(nest, folding.source, kWidestStrip<Reducer>, Reducer::kMergeable ? 1 : host.threads()),
        reducer_(folding.reducer) {
    if constexpr (Reducer::kMergeable) split(host, host.threads(), sizeof(Total), lifecycleOf<Total>());
  }

  void run(Program& owner) override {
    const Host& host = static_cast<Host&>(owner);
    auto* partials = static_cast<Total*>(partials_);
    const auto finish = [&](const Strip& strip, const Total* totals) {
      if constexpr (Reducer::kMergeable && std::is_trivially_copyable_v<Total>) {
        for (Index i = 0; nest.ending.keepsTotals && i < strip.width; ++i)
          *pointerAt<Total>(strip.addresses[0] + i * nest.kept.stride(0, 0)) = totals[i];
        if (nest.ending.keepsTotals) return;
      }
      finishStrip(reducer_, totals, strip.width, nest.terms(), strip.addresses[0], nest.kept.stride(0, 0));
    };
    forEachStrip(host, nest, strips_, splits_, source_.cyclesPerElement(),
                 [&](const Strip& strip, Index task, Index first, Index last) {
                   Totals<Reducer> totals;
                   foldStrip(reducer_, source_, strip, first, last, totals);
                   if (partials == nullptr) return finish(strip, totals.data());
                   if constexpr (Reducer::kMergeable)
                     std::copy_n(totals.data(), strip.width, partials + task * strips_.width);
                 });
    if constexpr (Reducer::kMergeable) {
      if (partials == nullptr) return;
      forEachStrip(host, nest, strips_, Splits(strips_, splits_.count, 1), 1,
                   [&](const Strip& strip, Index task, Index, Index) {
                     Total* totals = partials + task * splits_.count * strips_.width;
                     for (Index split = 1; split < splits_.count; ++split)
                       Folder<Reducer>::merge(reducer_, totals, totals + split * strips_.width, strip.width);
                     finish(strip, totals);
                   });
    }
  }

 private:
  Reducer reducer_;
};

/// The program holds the folding's tree.
template <class Reducer>
void reduce(Host& host, const Folding<Reducer>& folding, Nest& nest) {
  nest.optimiseForReading(!Reducer::kMergeable);
  host.arena().make<ReduceStep<Reducer>>(host, folding, nest).appendTo(host, "reduce", 1);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
