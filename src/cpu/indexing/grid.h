// Loops over a grid, for operations whose addresses depend on data.
#pragma once

#include "../common/host.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

inline constexpr double kCyclesPerVisit = 4;

/// Calls `visit(first, last, j, k)` for runs of i.
template <class Visit>
void forEachRun(const Host& host, const Grid& grid, double cycles, const Visit& visit) {
  host.parallelFor(grid.size(), cycles, [&visit, grid](Index first, Index last) {
    Index i = first % grid.inner;
    Index j = first / grid.inner % grid.length;
    Index k = first / grid.inner / grid.length;
    for (Index left = last - first; left > 0; i = 0) {
      const Index end = std::min(grid.inner, i + left);
      visit(i, end, j, k);
      left -= end - i;
      if (++j < grid.length) continue;
      j = 0;
      ++k;
    }
  });
}

template <class Body>
void visitGrid(const Host& host, const Grid& grid, const Body& body, double cycles) {
  forEachRun(host, grid, cycles, [&body](Index first, Index last, Index j, Index k) {
    const auto row = rowOf(body, j, k);
    for (Index i = first; i < last; ++i) row(i);
  });
  host.raiseFaults();
}

template <ListsAddresses Body>
void forEach(Host& host, const char* name, const Grid& grid, const Body& body, double cycles = kCyclesPerVisit) {
  if (grid.size() == 0) return;
  describe(host, name, grid);
  appendCall(
      host, [grid, cycles](const Host& threads, const Body& own) { visitGrid(threads, grid, own, cycles); }, body);
}

template <class T, ListsAddresses Body>
void generate(Host& host, const char* name, T* out, const Grid& grid, const Body& body) {
  if (grid.size() == 0) return;
  describe(host, name, grid);
  const auto fill = [grid](const Host& threads, T* values, const Body& own) {
    forEachRun(threads, grid, kCyclesPerVisit, [&own, values, grid](Index first, Index last, Index j, Index k) {
      const auto row = rowOf(own, j, k);
      T* __restrict to = values + grid.at(0, j, k);
      for (Index i = first; i < last; ++i) to[i] = row(i);
    });
    threads.raiseFaults();
  };
  appendCall(host, fill, out, body);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
