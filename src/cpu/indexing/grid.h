// Loops over a grid, for operations whose addresses depend on data.
#pragma once

#include "../../program/grid_report.h"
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
void forEach(const Host& host, const char* name, const Grid& grid, const Body& body, double cycles = kCyclesPerVisit) {
  if (skipsGrid(host, name, grid)) return;
  forEachRun(host, grid, cycles, [&body](Index first, Index last, Index j, Index k) {
    const auto row = rowOf(body, j, k);
    for (Index i = first; i < last; ++i) row(i);
  });
}

template <class T, class Body>
void generate(const Host& host, const char* name, T* out, const Grid& grid, const Body& body) {
  if (skipsGrid(host, name, grid)) return;
  forEachRun(host, grid, kCyclesPerVisit, [&body, out, grid](Index first, Index last, Index j, Index k) {
    const auto row = rowOf(body, j, k);
    T* __restrict to = out + grid.at(0, j, k);
    for (Index i = first; i < last; ++i) to[i] = row(i);
  });
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
