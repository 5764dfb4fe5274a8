#pragma once

#include "config.h"

namespace weft::detail {

/// The bytes from `begin` up to `end`.
struct AddressRange {
  EIGEN_DEVICE_FUNC static AddressRange of(const void* data, std::size_t bytes) {
    const auto begin = reinterpret_cast<Index>(data);
    return {begin, begin + static_cast<Index>(bytes)};
  }
  EIGEN_DEVICE_FUNC bool overlaps(const AddressRange& other) const { return begin < other.end && other.begin < end; }

  Index begin;
  Index end;
};

}  // namespace weft::detail
