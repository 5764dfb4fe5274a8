// Which steps a piece of GPU memory depends on, of those that can find an error in their data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "../core/address_range.h"
#include "../core/support/span.h"

namespace weft::detail {

/// The steps with tickets from `first` to `last` that report to one of `records`. It may take in others, never fewer.
struct Suspicion {
  explicit operator bool() const { return records != 0; }
  Suspicion& operator|=(const Suspicion& other) {
    *this = {std::min(first, other.first), std::max(last, other.last), records | other.records};
    return *this;
  }
  bool meets(const Suspicion& other) const {
    return (records & other.records) != 0 && first <= other.last && other.first <= last;
  }

  unsigned long long first = ~0ULL;
  unsigned long long last = 0;
  std::uint64_t records = 0;  ///< a bit for each
};

class SuspectMemory {
 public:
  static constexpr std::size_t kMostRanges = 1024;

  Suspicion of(AddressRange range) const {
    Suspicion all;
    for (auto next = ranges_.upper_bound(range.begin); next != ranges_.end() && next->second.begin < range.end; ++next)
      all |= next->second.suspicion;
    return all;
  }

  /// The same for ranges that are sorted and apart, in a time that follows the shorter of the two lists.
  Suspicion ofAll(Span<const AddressRange> sorted) const {
    Suspicion all;
    for (const AddressRange* range = sorted.begin(); range != sorted.end();) {
      const auto next = ranges_.upper_bound(range->begin);
      if (next == ranges_.end()) break;
      all |= of(*range);
      range = std::partition_point(range + 1, sorted.end(),
                                   [&](const AddressRange& later) { return later.end <= next->second.begin; });
    }
    return all;
  }

  /// With `replaces`, every byte of the range is overwritten.
  void mark(AddressRange range, Suspicion suspicion, bool replaces) {
    if (range.begin == range.end) return;
    if (!replaces) {
      if (!suspicion) return;
      suspicion |= of(range);
    }
    clear(range);
    if (suspicion) ranges_[range.end] = {range.begin, suspicion};
    while (ranges_.size() > kMostRanges) joinNeighbours(range.end);
  }

  std::size_t size() const { return ranges_.size(); }

 private:
  struct Marked {
    Index begin;
    Suspicion suspicion;
  };

  void clear(AddressRange range) {
    for (auto next = ranges_.upper_bound(range.begin); next != ranges_.end() && next->second.begin < range.end;) {
      if (next->second.begin < range.begin) ranges_[range.begin] = next->second;
      next->second.begin = range.end;
      next = next->first > range.end ? std::next(next) : ranges_.erase(next);
    }
  }

  void joinNeighbours(Index near) {
    auto upper = ranges_.lower_bound(near);
    if (upper == ranges_.end()) --upper;
    if (upper == ranges_.begin()) ++upper;
    const auto lower = std::prev(upper);
    upper->second = {lower->second.begin, lower->second.suspicion |= upper->second.suspicion};
    ranges_.erase(lower);
  }

  std::map<Index, Marked> ranges_;  ///< by their ends; no two overlap
};

}  // namespace weft::detail
