// Lists whose entries are each fixed by their type or set at run time.
#pragma once

#include "../core/dimensions.h"

namespace weft {

template <Index N>
struct type2index {
  static constexpr Index value = N;
  EIGEN_DEVICE_FUNC constexpr operator Index() const { return N; }
};

template <Index F, Index S>
struct type2indexpair {
  static constexpr Index first = F;
  static constexpr Index second = S;
  EIGEN_DEVICE_FUNC constexpr operator IndexPair<Index>() const { return {F, S}; }
};

namespace detail {

namespace sealed {

template <class Value, class... Entries>
class MixedList {
 public:
  static constexpr int count = sizeof...(Entries);

  EIGEN_DEVICE_FUNC constexpr MixedList() : values_{valueOf(Entries{})...} {}
  EIGEN_DEVICE_FUNC constexpr MixedList(Entries... entries) : values_{valueOf(entries)...} {}

  EIGEN_DEVICE_FUNC constexpr Value operator[](Index i) const { return values_[i]; }
  EIGEN_DEVICE_FUNC constexpr Value get(Index i) const { return values_[i]; }
  EIGEN_DEVICE_FUNC constexpr std::size_t size() const { return count; }

  EIGEN_DEVICE_FUNC constexpr void set(Index i, Value value) {
    if (i < 0 || i >= count) fail("set: entry ", i, " is out of range for a list of ", count);
    if (value_known_statically(i) && !same(value, values_[i])) fail("set: entry ", i, " is fixed by its type");
    values_[i] = value;
  }

  EIGEN_DEVICE_FUNC constexpr bool value_known_statically(Index i) const {
    constexpr bool kIsFixed[] = {std::is_empty_v<Entries>...};
    return kIsFixed[i];
  }
  EIGEN_DEVICE_FUNC constexpr bool all_values_known_statically() const { return (std::is_empty_v<Entries> && ...); }

 private:
  template <class Entry>
  EIGEN_DEVICE_FUNC static constexpr Value valueOf(const Entry& entry) {
    if constexpr (PairLike<Entry>) {
      return Value(entry.first, entry.second);
    } else {
      return static_cast<Value>(entry);
    }
  }
  EIGEN_DEVICE_FUNC static constexpr bool same(const Value& a, const Value& b) {
    if constexpr (PairLike<Value>) {
      return a.first == b.first && a.second == b.second;
    } else {
      return a == b;
    }
  }

  array<Value, count> values_;
};

}  // namespace sealed

}  // namespace detail

template <detail::IndexLike First, detail::IndexLike... Others>
struct IndexList : detail::sealed::MixedList<Index, First, Others...> {
  using detail::sealed::MixedList<Index, First, Others...>::MixedList;
};

template <detail::PairLike First, detail::PairLike... Others>
struct IndexPairList : detail::sealed::MixedList<IndexPair<Index>, First, Others...> {
  using detail::sealed::MixedList<IndexPair<Index>, First, Others...>::MixedList;
};

template <detail::IndexLike First, detail::IndexLike... Others>
EIGEN_DEVICE_FUNC constexpr IndexList<First, Others...> make_index_list(First first, Others... others) {
  return {first, others...};
}

}  // namespace weft
