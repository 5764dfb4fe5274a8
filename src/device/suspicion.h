// Which steps a piece of GPU memory depends on, of those that can find an error in their data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "../core/address_range.h"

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

  /// With `replaces`, every byte of the range is overwritten.
  void mark(AddressRange range, Suspicion suspicion, bool replaces) {
    if (range.begin == range.end) return;
    auto next = ranges_.upper_bound(range.begin);
    for (const AddressRange given = range; next != ranges_.end() && next->second.begin < given.end;) {
      const bool isErased = replaces && next->second.begin >= given.begin && next->first <= given.end;
      if (!isErased && suspicion) absorb(range, suspicion, *next);
      next = isErased || suspicion ? ranges_.erase(next) : std::next(next);
    }
    if (!suspicion) return;
    if (ranges_.size() >= kMostRanges) {
      const auto neighbour = next == ranges_.end() ? std::prev(next) : next;
      absorb(range, suspicion, *neighbour);
      ranges_.erase(neighbour);
    }
    ranges_[range.end] = {range.begin, suspicion};
  }

  std::size_t size() const { return ranges_.size(); }

 private:
  struct Marked {
    Index begin;
    Suspicion suspicion;
  };

  static void absorb(AddressRange& range, Suspicion& suspicion, const std::pair<const Index, Marked>& other) {
    range = {std::min(range.begin, other.second.begin), std::max(range.end, other.first)};
    suspicion |= other.second.suspicion;
  }

  std::map<Index, Marked> ranges_;  ///< by their ends; no two overlap
};

}  // namespace weft::detail
