// Chooses how many neighbouring elements a body over a grid takes at once.
#pragma once

#include "../functor/bundle_sums.h"
#include "access.h"

namespace weft::detail {

/// Calls `use(lanes, grid)` with the rows of the grid in bundles of the first of `Lanes` that divides them, if the
/// addresses are aligned. Otherwise a bundle is one element.
template <int... Lanes, class Use>
void withLanes(const Grid& grid, std::initializer_list<const void*> addresses, const Use& use) {
  const auto isAligned = [](const void* address) { return addressOf(address) % kPackedBytes == 0; };
  [[maybe_unused]] const bool areAligned = std::all_of(addresses.begin(), addresses.end(), isAligned);
  const auto take = [&](auto lanes) {
    use(lanes, Grid{grid.inner / lanes, grid.length, grid.outer});
    return true;
  };
  if (!((areAligned && grid.inner % Lanes == 0 && take(std::integral_constant<int, Lanes>{})) || ...))
    take(std::integral_constant<int, 1>{});
}

/// Bundles of 16 bytes.
template <class T, class Use>
void withBundles(const Grid& grid, std::initializer_list<const void*> addresses, const Use& use) {
  if constexpr (Number<T> && sizeof(T) < kPackedBytes) {
    withLanes<kPackedBytes / sizeof(T)>(grid, addresses, use);
  } else {
    withLanes<>(grid, addresses, use);
  }
}

/// For a body that walks a window for each bundle of channels. Where there are packets, many share that walk.
template <class T, class Use>
void withChannelBundles(const Grid& grid, std::initializer_list<const void*> addresses, const Use& use) {
  if constexpr (FillsPackets<T, 4>) {
    withLanes<32, 16, 8, 4>(grid, addresses, use);
  } else {
    withBundles<T>(grid, addresses, use);
  }
}

template <int Lanes, class T>
auto* bundlesAt(T* data) {
  using Bundled = Bundle<std::remove_const_t<T>, Lanes>;
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Bundled, Bundled>*>(data);
}

}  // namespace weft::detail
