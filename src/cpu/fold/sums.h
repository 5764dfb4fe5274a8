// A reducer with several sums is folded as that many plain sums, by packets. Only those that the data needs are taken.
#pragma once

#include "fold.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class T, class TermType>
struct TermSum : Sum<T> {
  using Term = TermType;
  void add(AccumulatorOf<T>& total, const T& value) const { total += Term{}(convert<AccumulatorOf<T>>(value)); }
};

template <KeepsSums Reducer, std::size_t I, class Term = std::tuple_element_t<I, typename Reducer::AllTerms>>
using SumAt = std::conditional_t<std::is_same_v<Term, ScaledTerm<typename Reducer::Wide, 0>>,
                                 Sum<typename Reducer::Input>, TermSum<typename Reducer::Input, Term>>;

/// Folds the strip again for each further sum that one of its totals needs.
template <KeepsSums Reducer, std::size_t I = Reducer::kQuick>
WEFT_OUTLINE void foldMissing(const ErasedTree& source, const Strip& strip, Index first, Index last,
                              Totals<Reducer>& totals) {
  if constexpr (I < std::tuple_size_v<typename Reducer::AllTerms>) {
    int isMissed = 0;
    for (const auto& total : totals) isMissed |= int{Reducer::missing(total) == I};
    if (isMissed != 0) {
      Totals<SumAt<Reducer, I>> sums;
      foldStrip(SumAt<Reducer, I>{}, source, strip, first, last, sums);
      for (Index i = 0; i < strip.width; ++i) totals[i].of[I] = sums[i];
    }
    foldMissing<Reducer, I + 1>(source, strip, first, last, totals);
  }
}

template <KeepsSums Reducer>
WEFT_OUTLINE void foldQuick(const ErasedTree& source, const Strip& strip, Index first, Index last,
                            Totals<Reducer>& totals) {
  const SumAt<Reducer, 0> reducer{};
  Totals<SumAt<Reducer, 0>> sums;
  if constexpr (Reducer::kQuick == 1) {
    foldStrip(reducer, source, strip, first, last, sums);
  } else {
    static_assert(Reducer::kQuick == 2);
    const SumAt<Reducer, 1> second{};
    Totals<SumAt<Reducer, 1>> seconds;
    StripFold fold(reducer, strip, last - first, sums);
    StripFold secondFold(second, strip, last - first, seconds);
    for (ReaderOf<typename Reducer::Input> reader(source, strip, first, last); reader.hasMore();) {
      const auto block = reader.read(fold.longestBlock());
      fold.add(block, reader.hasMore());
      secondFold.add(block, reader.hasMore());
    }
    fold.finish();
    secondFold.finish();
    for (Index i = 0; i < strip.width; ++i) totals[i].of[1] = seconds[i];
  }
  for (Index i = 0; i < strip.width; ++i) totals[i].of[0] = sums[i];
}

template <KeepsSums Reducer>
void foldStrip(const Reducer& reducer, const ErasedTree& source, const Strip& strip, Index first, Index last,
               Totals<Reducer>& totals) {
  totals.shrink(0);
  totals.resize(strip.width, reducer.start());
  foldQuick<Reducer>(source, strip, first, last, totals);
  if (last - first != strip.nest.terms()) std::for_each(totals.begin(), totals.end(), Reducer::complete);
  foldMissing<Reducer>(source, strip, first, last, totals);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
