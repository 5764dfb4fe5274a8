#pragma once

#include "../common/host.h"
#include "sums.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class Reducer>
void reduce(Host& host, const Folding<Reducer>& folding, Nest& nest) {
  using Total = typename Reducer::Accumulator;
  const Reducer& reducer = folding.reducer;
  nest.optimiseForReading(!Reducer::kMergeable);
  const Index rows = nest.folded.size();
  const Strips strips(nest, kWidestStrip<Reducer>, Reducer::kMergeable ? 1 : host.threads());
  const Splits splits(strips, rows, Reducer::kMergeable ? host.threads() : 1);
  Total* partials = nullptr;
  if constexpr (Reducer::kMergeable) {
    if (splits.count > 1)
      partials = pointerAt<Total>(host.allocateElements<Total>(strips.count() * splits.count * strips.width));
  }
  if (reportKernel(host, "reduce", nest.operands, {&nest.kept, &nest.folded}, folding.source.operations + 1)) return;

  const Index stride = nest.kept.stride(0, 0);
  forEachStrip(host, nest, strips, splits, folding.source.cyclesPerElement(),
               [&](const Strip& strip, Index task, Index first, Index last) {
                 Totals<Reducer> totals;
                 foldStrip(reducer, folding.source, strip, first, last, totals);
                 if (partials == nullptr)
                   return finishStrip(reducer, totals.data(), strip.width, rows, strip.addresses[0], stride);
                 if constexpr (Reducer::kMergeable)
                   std::copy_n(totals.data(), strip.width, partials + task * strips.width);
               });
  if constexpr (Reducer::kMergeable) {
    if (partials == nullptr) return;
    forEachStrip(host, nest, strips, Splits(strips, splits.count, 1), 1,
                 [&](const Strip& strip, Index task, Index, Index) {
                   Total* totals = partials + task * splits.count * strips.width;
                   for (Index split = 1; split < splits.count; ++split)
                     Folder<Reducer>::merge(reducer, totals, totals + split * strips.width, strip.width);
                   finishStrip(reducer, totals, strip.width, rows, strip.addresses[0], stride);
                 });
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
