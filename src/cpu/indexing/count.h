// Counting: into bins, and of marked elements.
#pragma once

#include "grid.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Counts one share of the elements into a table of its own.
template <class Binner>
struct CountShare {
  void operator()(Index, Index part, Index) const {
    Index* table = tables + part * bins;
    std::fill_n(table, bins, 0);
    for (Index i = part * share, last = std::min(i + share, size); i < last; ++i) {
      const Index bin = binner.binOf(binner.load(i), i);
      if (bin >= 0) ++table[bin];
    }
  }
  void listAddresses(AddressList& list) { list.add(binner, tables); }

  Binner binner;
  Index* tables;
  Index bins;
  Index share;
  Index size;
};

struct AddTables {
  Index operator()(Index, Index bin, Index) const {
    Index total = 0;
    for (Index part = 0; part < parts; ++part) total += tables[part * bins + bin];
    return total;
  }
  void listAddresses(AddressList& list) { list.add(tables); }

  const Index* tables;
  Index bins;
  Index parts;
};

/// `binner.binOf(binner.load(i), i)` is element i's bin, or negative for none.
template <class Binner>
void countInto(Host& host, const char* name, Index* counts, Index bins, Index size, const Binner& binner) {
  const Index parts = std::clamp<Index>(size / bins, 1, host.threadsFor(kCyclesPerVisit * static_cast<double>(size)));
  auto* tables = host.temporaryArray<Index>(parts * bins);
  forEach(host, name, flatGrid(parts), CountShare<Binner>{binner, tables, bins, ceilDiv(size, parts), size},
          kCyclesWorthAThread);
  generate(host, "add tables", counts, flatGrid(bins), AddTables{tables, bins, parts});
}

template <class Test>
struct MarkGroup {
  void operator()(Index, Index group, Index) const {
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
  }
  void listAddresses(AddressList& list) { list.add(test, words, totals); }

  Test test;
  MarkedWord* words;
  Index* totals;
  Index size;
};

/// Fills the words and the total of each group.
template <class Test>
void mark(Host& host, MarkedWord* words, Index* totals, Index size, const Test& test) {
  forEach(host, "mark", flatGrid(ceilDiv(size, MarkedWord::kGroupElements)), MarkGroup<Test>{test, words, totals, size},
          MarkedWord::kGroupElements);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
