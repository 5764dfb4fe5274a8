#pragma once

#include <algorithm>

#include "../functor/ordering.h"
#include "indexing/grid.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class Key>
struct SortEntry {
  bool operator<(const SortEntry& other) const { return key != other.key ? key < other.key : from < other.from; }

  Key key;
  Index from;
};

/// One stable pass by the byte at `shift`. False, with nothing moved, if all keys agree in it. Threads take equal
/// shares.
template <class Key>
bool distributeByByte(const Host& host, Index parts, const SortEntry<Key>* from, SortEntry<Key>* to, Index count,
                      int shift) {
  constexpr Index kDigits = 256;
  SmallVector<Index, kDigits> places(parts * kDigits, 0);
  const auto forEachEntry = [&](const auto& visit) {
    host.parallelFor(parts, kCyclesWorthAThread, [&, share = ceilDiv(count, parts)](Index first, Index last) {
      for (Index part = first; part < last; ++part) {
        Index* own = places.data() + part * kDigits;
        for (Index i = part * share, end = std::min(count, i + share); i < end; ++i)
          visit(own[from[i].key >> shift & (kDigits - 1)], from[i]);
      }
    });
  };
  forEachEntry([](Index& place, const SortEntry<Key>&) { ++place; });
  for (Index digit = 0, next = 0; digit < kDigits; ++digit) {
    const Index first = next;
    for (Index part = 0; part < parts; ++part) next += std::exchange(places[part * kDigits + digit], next);
    if (next - first == count) return false;
  }
  forEachEntry([to](Index& place, const SortEntry<Key>& entry) { to[place++] = entry; });
  return true;
}

/// Orders the entries, and returns where they are. Room for as many entries again follows them.
template <class Key>
const SortEntry<Key>* sortEntries(const Host& host, bool isShared, SortEntry<Key>* entries, Index count, int bits) {
  if (count <= 2 * bits) {
    std::sort(entries, entries + count);
  } else {
    const Index parts = isShared ? host.threadsFor(static_cast<double>(count)) : 1;
    SortEntry<Key>* spare = entries + count;
    for (int shift = 0; shift < bits; shift += 8) {
      if (distributeByByte(host, parts, entries, spare, count, shift)) std::swap(entries, spare);
    }
  }
  return entries;
}

/// Gathers the entries of a row that may be among its first `job.keep`, in room for twice as many. Whenever that is
/// full, the later half is dropped. Returns how many there are.
template <class T>
Index gatherCandidates(const RowSort<T>& job, Index row, SortEntry<OrderKey<T>>* entries, Index room) {
  Index count = 0;
  for (; count < room; ++count) entries[count] = {job.keyAt(row, count), count};
  for (Index j = room; j < job.length;) {
    std::nth_element(entries, entries + job.keep - 1, entries + count);
    const OrderKey<T> bound = entries[job.keep - 1].key;
    for (count = job.keep; j < job.length && count < room; ++j) {
      if (const OrderKey<T> key = job.keyAt(row, j); key < bound) entries[count++] = {key, j};
    }
  }
  return count;
}

template <class T>
void runRowSort(const Host& host, const RowSort<T>& job) {
  constexpr double kCyclesPerElement = 30;
  const bool keepsFew = job.keep > 0 && job.keep <= job.length / 16;
  const Index room = 2 * job.keep;

  host.parallelFor(job.rows, kCyclesPerElement * static_cast<double>(job.length), [&](Index first, Index last) {
    const HostArray<SortEntry<OrderKey<T>>> entries(keepsFew ? room : 2 * job.length);
    for (Index row = first; row < last; ++row) {
      const auto* sorted = entries.data();
      if (keepsFew) {
        const Index count = gatherCandidates(job, row, entries.data(), room);
        std::nth_element(entries.data(), entries.data() + job.keep - 1, entries.data() + count);
        std::sort(entries.data(), entries.data() + job.keep);
      } else {
        for (Index j = 0; j < job.length; ++j) entries[j] = {job.keyAt(row, j), j};
        sorted = sortEntries(host, job.rows < host.threads(), entries.data(), job.length, job.kBits);
      }
      for (Index rank = 0; rank < job.keep; ++rank) job.place(row, rank, sorted[rank].from);
    }
  });
}

template <class T>
void sortRows(Host& host, const RowSort<T>& job) {
  if (job.length * job.rows == 0) return;
  describe(host, "sort", Grid{job.length, job.rows, 1});
  appendCall(host, &runRowSort<T>, job);
}

/// Writes three elements of each row to `job.values`, in linear time: that of rank `job.keep - 1`, the next one if
/// there is one, and the last.
template <class T>
void selectFromRows(Host& host, const RowSort<T>& given) {
  constexpr double kCyclesPerElement = 15;
  describe(host, "select", Grid{given.length, given.rows, 1});
  const auto select = [](const Host& threads, const RowSort<T>& job) {
    threads.parallelFor(job.rows, kCyclesPerElement * static_cast<double>(job.length), [&](Index first, Index last) {
      Scratch<OrderKey<T>> keys(job.length);
      for (Index row = first; row < last; ++row) {
        for (Index j = 0; j < job.length; ++j) keys[j] = job.keyAt(row, j);
        auto* const nth = keys.begin() + job.keep - 1;
        std::nth_element(keys.begin(), nth, keys.end());
        const OrderKey<T> wanted[] = {*nth, *std::min_element(std::min(nth + 1, keys.end() - 1), keys.end()),
                                      *std::max_element(nth, keys.end())};
        // Zeros of both signs have one key, and keep their order.
        Index earlier = std::count(keys.begin(), nth, *nth);
        for (Index j = 0; j < job.length; ++j) {
          const OrderKey<T> key = job.keyAt(row, j);
          const T value = job.in[row * job.length + j];
          if (key == wanted[0] && earlier-- == 0) job.values[3 * row] = value;
          if (key == wanted[1]) job.values[3 * row + 1] = value;
          if (key == wanted[2]) job.values[3 * row + 2] = value;
        }
      }
    });
  };
  appendCall(host, select, given);
}

/// Sorts by the lowest `bits` bits, and may overwrite the keys.
template <class Key>
SortedKeys<Key> sortKeys(Host& host, Key* given, Index count, int bits) {
  auto* positions = host.temporaryArray<Index>(count);
  if (count == 0) return {given, positions};
  describe(host, "sort", flatGrid(count));
  const auto sort = [count, bits](const Host& threads, Key* keys, Index* order, SortEntry<Key>* entries) {
    for (Index i = 0; i < count; ++i) entries[i] = {keys[i], i};
    const SortEntry<Key>* sorted = sortEntries(threads, true, entries, count, bits);
    for (Index i = 0; i < count; ++i) {
      keys[i] = sorted[i].key;
      order[i] = sorted[i].from;
    }
  };
  appendCall(host, sort, given, positions, host.temporaryArray<SortEntry<Key>>(2 * count));
  return {given, positions};
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
