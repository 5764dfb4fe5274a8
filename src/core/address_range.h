#pragma once

#include "config.h"

namespace weft::detail {

/// The bytes from `first` up to `last`.
struct AddressRange {
  EIGEN_DEVICE_FUNC static AddressRange of(const void* data, std::size_t bytes) {
    const auto first = reinterpret_cast<Index>(data);
    return {first, first + static_cast<Index>(bytes)};
  }
  EIGEN_DEVICE_FUNC bool overlaps(const AddressRange& other) const { return first < other.last && other.first < last; }

  Index first;
  Index last;
};

}  // namespace weft::detail
