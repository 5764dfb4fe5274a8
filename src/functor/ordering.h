// The one order of sorting, selecting and searching: NaN is above every number, and -0 equals +0.
#pragma once

#include "../core/address_list.h"
#include "../core/scalar.h"

namespace weft::detail {

template <class T>
concept Ordered = (std::is_arithmetic_v<T> || HalfFloat<T>) && sizeof(T) <= 8;

template <Ordered T>
using OrderKey = std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>;

/// An unsigned number of 8 * sizeof(T) bits that rises with the value, or falls with it.
template <Ordered T>
EIGEN_DEVICE_FUNC OrderKey<T> orderKey(T value, bool isDescending = false) {
  using Key = OrderKey<T>;
  constexpr Key kSign = Key{1} << (8 * sizeof(T) - 1);
  constexpr Key kAll = kSign | (kSign - 1);
  Key key = 0;
  if constexpr (RealFloat<T>) {
    std::conditional_t<sizeof(T) == 2, std::uint16_t, Key> bits;
    memcpy(&bits, &value, sizeof(T));
    const Key magnitude = bits & (kSign - 1);
    key = isNan(value) ? kAll : (bits & kSign) != 0 ? kSign - magnitude : kSign + magnitude;
  } else {
    key = (static_cast<Key>(value) ^ (std::is_signed_v<T> ? kSign : 0)) & kAll;
  }
  return isDescending ? key ^ kAll : key;
}

/// The first index below `count` for which `isBefore` fails, given that it then fails for all later ones.
template <class IsBefore>
EIGEN_DEVICE_FUNC Index partitionPoint(Index count, const IsBefore& isBefore) {
  if (count <= 0) return 0;
  // The steps do not depend on the data, so the CPU has no branch to mispredict.
  Index first = 0;
  for (; count > 1; count -= count / 2) first += isBefore(first + count / 2) ? count / 2 : 0;
  return first + (isBefore(first) ? 1 : 0);
}

/// A stable sort of contiguous rows, of which the first `keep` elements are wanted.
template <Ordered T>
struct RowSort {
  static constexpr int kBits = 8 * sizeof(T);

  EIGEN_DEVICE_FUNC OrderKey<T> keyAt(Index row, Index j) const { return orderKey(in[row * length + j], isDescending); }

  /// Element `from` of a row has this rank.
  EIGEN_DEVICE_FUNC void place(Index row, Index rank, Index from) const {
    from += row * length;
    if (values != nullptr) values[row * keep + rank] = in[from];
    if (order != nullptr) order[row * keep + rank] = origins != nullptr ? origins[from] : from - row * length;
  }

  void listAddresses(AddressList& list) { list.add(in, values, order, origins); }

  const T* in;
  Index length;
  Index rows;
  Index keep;
  bool isDescending;
  T* values;                       ///< may be null
  Index* order;                    ///< may be null
  const Index* origins = nullptr;  ///< if `in` is a selection: where each element was in its row
};

/// Some elements of each row, in sorted order. A wanted one is at `place`, and the last of the row is the last of them.
template <class T>
struct RankedRows {
  EIGEN_DEVICE_FUNC const T* of(Index row) const { return values + row * length; }
  void listAddresses(AddressList& list) { list.add(values); }

  const T* values;
  Index length;
  Index place;
};

/// Keys in stable order, and where each came from.
template <class Key>
struct SortedKeys {
  const Key* keys;
  const Index* order;
};

}  // namespace weft::detail
