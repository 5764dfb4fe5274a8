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
    for (auto next = ranges_.upper_bound(range.first); next != ranges_.end() && next->second.first < range.last; ++next)
      all |= next->second.suspicion;
    return all;
  }

  /// With `replaces`, every byte of the range is overwritten.
  void mark(AddressRange range, Suspicion suspicion, bool replaces) {
    if (range.first == range.last) return;
    auto next = ranges_.upper_bound(range.first);
    for (const AddressRange given = range; next != ranges_.end() && next->second.first < given.last;) {
      const bool isErased = replaces && next->second.first >= given.first && next->first <= given.last;
      if (!isErased && suspicion) absorb(range, suspicion, *next);
      next = isErased || suspicion ? ranges_.erase(next) : std::next(next);
    }
    if (!suspicion) return;
    if (ranges_.size() >= kMostRanges) {
      const auto neighbour = next == ranges_.end() ? std::prev(next) : next;
      absorb(range, suspicion, *neighbour);
      ranges_.erase(neighbour);
    }
    ranges_[range.last] = {range.first, suspicion};
  }

  std::size_t size() const { return ranges_.size(); }

 private:
  struct Marked {
    Index first;
    Suspicion suspicion;
  };

  static void absorb(AddressRange& range, Suspicion& suspicion, const std::pair<const Index, Marked>& other) {
    range = {std::min(range.first, other.second.first), std::max(range.last, other.first)};
    suspicion |= other.second.suspicion;
  }

  std::map<Index, Marked> ranges_;  ///< by their ends; no two overlap
};

}  // namespace weft::detail
