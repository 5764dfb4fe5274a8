// Counting: into bins, and of marked elements.
#pragma once

#include "grid.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// `binner.binOf(binner.load(i), i)` is element i's bin, or negative for none.
template <class Binner>
void countInto(Host& host, const char* name, Index* counts, Index bins, Index size, const Binner& binner) {
  const Index parts = std::clamp<Index>(size / bins, 1, host.threadsFor(kCyclesPerVisit * static_cast<double>(size)));
  auto* tables = pointerAt<Index>(host.allocateElements<Index>(parts * bins));
  const Index share = ceilDiv(size, parts);
  const auto countPart = [&](Index, Index part, Index) {
    Index* table = tables + part * bins;
    std::fill_n(table, bins, 0);
    for (Index i = part * share, last = std::min(i + share, size); i < last; ++i) {
      const Index bin = binner.binOf(binner.load(i), i);
      if (bin >= 0) ++table[bin];
    }
  };
  forEach(host, name, flatGrid(parts), countPart, kCyclesWorthAThread);
  generate(host, "add tables", counts, flatGrid(bins), [&](Index, Index bin, Index) {
    Index total = 0;
    for (Index part = 0; part < parts; ++part) total += tables[part * bins + bin];
    return total;
  });
}

/// Fills the words and the total of each group.
template <class Test>
void mark(const Host& host, MarkedWord* words, Index* totals, Index size, const Test& test) {
  const auto markGroup = [&](Index, Index group, Index) {
    std::uint32_t total = 0;
    for (Index word = group * MarkedWord::kPerGroup; word < (group + 1) * MarkedWord::kPerGroup; ++word) {
      const Index first = word * MarkedWord::kBits;
      const Index count = std::min<Index>(MarkedWord::kBits, size - first);
      std::uint32_t bits = 0;
      for (Index bit = 0; bit < count; ++bit) bits |= std::uint32_t{test(first + bit)} << bit;
      words[word] = {bits, total};
      total += std::popcount(bits);
    }
    totals[group] = total;
  };
  forEach(host, "mark", flatGrid(ceilDiv(size, MarkedWord::kGroupElements)), markGroup, MarkedWord::kGroupElements);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
