// Direct reductions and scans of dense values, along the middle axis of a grid.
#pragma once

#include "../../core/grid.h"
#include "../fold/scan.h"
#include "../fold/sums.h"
#include "direct.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

struct DenseValues {
  Index address;
  Grid grid;
};

/// A tree's values with the folded axes as the grid's length, in their logical order. Memory that has that form is left
/// where it is. Operand 0 is free.
template <int Layout, int Rank, int Count>
WEFT_OUTLINE DenseValues valuesToFold(Direct& direct, const ErasedTree& tree, const Extents<Rank>& extents,
                                      Strided<Rank> (&operands)[Count], AxisSet folded) {
  const Index size = tree.uses[0].size;
  Grid grid;
  bool areNeighbours = true;
  for (int position = 0; position < Rank; ++position) {
    const int axis = axisInLayout(Layout, Rank, position);
    if (contains(folded, axis)) {
      areNeighbours = areNeighbours && (grid.outer == 1 || extents[axis] == 1);
      grid.length *= extents[axis];
    } else if (grid.length == 1) {
      grid.inner *= extents[axis];
    } else {
      grid.outer *= extents[axis];
    }
  }
  if (tree.isLoad && areNeighbours && isDense<Layout>(operands[Count - 1], extents, size))
    return {operands[Count - 1].address, grid};

  operands[0] = denseAt<Layout>(direct.take(grid.size(), size), extents, size);
  if (!areNeighbours) {
    grid = {1, grid.length, grid.inner * grid.outer};
    Index next[] = {grid.length * size, size};
    for (int position = 0; position < Rank; ++position) {
      const int axis = axisInLayout(Layout, Rank, position);
      Index& stride = next[contains(folded, axis) ? 1 : 0];
      operands[0].strides[axis] = std::exchange(stride, stride * extents[axis]);
    }
  }
  direct.store<Layout, Rank>(tree, extents, operands);
  return {operands[0].address, grid};
}

template <class Reducer>
WEFT_HOT auto totalOf(const Reducer& reducer, const typename Reducer::Input* values, Index stride, Index count) {
  const auto chainOf = [&](Index first, Index last) {
    auto chain = reducer.start();
    for (Index i = first; i < last; keepScalar(++i)) reducer.add(chain, values[i * stride]);
    return chain;
  };
  if constexpr (Reducer::kMergeable) {
    auto total = chainOf(0, std::min(count, kChain));
    for (Index i = kChain; i < count; i += kChain) reducer.merge(total, chainOf(i, std::min(count, i + kChain)));
    return total;
  } else {
    return chainOf(0, count);
  }
}

inline constexpr Index kDirectWidth = 128;

/// Sets the totals of up to kDirectWidth lines, whose elements are `step` apart and which start `pitch` apart. One of
/// those two is 1.
template <class Reducer>
WEFT_OUTLINE void foldLines(const Reducer& reducer, typename Reducer::Accumulator* totals, Index width,
                            const typename Reducer::Input* values, Index step, Index pitch, Index count) {
  using Total = typename Reducer::Accumulator;
  if constexpr (KeepsSums<Reducer>) {
    typename Reducer::Wide sums[2][kDirectWidth];
    foldLines(SumAt<Reducer, 0>{}, sums[0], width, values, step, pitch, count);
    if constexpr (Reducer::kQuick == 2) foldLines(SumAt<Reducer, 1>{}, sums[1], width, values, step, pitch, count);
    for (Index i = 0; i < width; keepScalar(++i)) {
      totals[i] = {};
      for (std::size_t sum = 0; sum < Reducer::kQuick; ++sum) totals[i].of[sum] = sums[sum][i];
      if (Reducer::missing(totals[i]) != 0) totals[i] = totalOf(reducer, values + i * pitch, step, count);
    }
  } else {
    constexpr Index kWorthPackets = std::max(kPacketSize<Total>, 8);
    if ((step == 1 ? count : width) < kWorthPackets) {
      for (Index i = 0; i < width; keepScalar(++i)) totals[i] = totalOf(reducer, values + i * pitch, step, count);
      return;
    }
    std::fill_n(totals, width, reducer.start());
    if (step == 1) return Folder<Reducer>::along(reducer, totals, width, {values, pitch, count});
    Folder<Reducer>::add(reducer, totals, width, {values, step, std::min(count, kChain)});
    for (Index line = kChain; line < count; line += kChain) {
      Lanes<Total, kDirectWidth> chains;
      std::fill_n(chains.at, width, reducer.start());
      Folder<Reducer>::add(reducer, chains.at, width, {values + line * step, step, std::min(count - line, kChain)});
      Folder<Reducer>::merge(reducer, totals, chains.at, width);
    }
  }
}

/// Calls `visit(first result, width, first value, step, pitch)` for each strip of up to kDirectWidth results.
template <class Visit>
WEFT_HOT void forEachStrip(const Grid& grid, const Visit& visit) {
  const bool isAlong = grid.inner == 1;
  const Index lines = isAlong ? grid.outer : grid.inner;
  for (Index plane = 0; plane < (isAlong ? 1 : grid.outer); ++plane) {
    for (Index line = 0; line < lines; line += kDirectWidth) {
      const Index pitch = isAlong ? grid.length : 1;
      visit(plane * lines + line, std::min(lines - line, kDirectWidth), grid.at(0, 0, plane) + line * pitch, grid.inner,
            pitch);
    }
  }
}

template <class Reducer>
WEFT_OUTLINE void reduceDirectly(Direct& direct, const Reducer& reducer, const DenseValues& in,
                                 typename Reducer::Output* out) {
  using Input = typename Reducer::Input;
  using Total = typename Reducer::Accumulator;
  const Index count = in.grid.length;
  if (!direct.runs(Direct::isSmall(in.grid.size()), in.grid.size(), sizeof(Input), 1)) return;
  forEachStrip(in.grid, [&](Index first, Index width, Index start, Index step, Index pitch) {
    const Input* values = pointerAt<const Input>(in.address) + start;
    if constexpr (Reducer::kMergeable && std::is_trivially_copyable_v<Total> && sizeof(Total) <= 4 * sizeof(double)) {
      Lanes<Total, kDirectWidth> totals;
      foldLines(reducer, totals.at, width, values, step, pitch, count);
      for (Index i = 0; i < width; keepScalar(++i)) out[first + i] = reducer.finish(totals.at[i], count);
    } else {
      for (Index i = 0; i < width; ++i)
        out[first + i] = reducer.finish(totalOf(reducer, values + i * pitch, step, count), count);
    }
  });
}

/// Finds the best values by packets, and then their places.
template <bool IsMax, class T, class IndexType>
WEFT_OUTLINE void findBestDirectly(Direct& direct, const DenseValues& in, IndexType* out) {
  if (!direct.runs(Direct::isSmall(in.grid.size()), in.grid.size(), sizeof(T), 1)) return;
  forEachStrip(in.grid, [&](Index first, Index width, Index start, Index step, Index pitch) {
    const T* values = pointerAt<const T>(in.address) + start;
    T best[kDirectWidth];
    foldLines(Extreme<T, IsMax, PropagateFast>{}, best, width, values, step, pitch, in.grid.length);
    for (Index i = 0; i < width; ++i)
      out[first + i] = static_cast<IndexType>(placeOf(best[i], values + i * pitch, step, in.grid.length));
  });
}

/// `out` does not overlap the values.
template <class Reducer>
WEFT_OUTLINE void scanDirectly(Direct& direct, const Reducer& reducer, const DenseValues& in,
                               typename Reducer::Output* out, bool isExclusive) {
  using Input = typename Reducer::Input;
  using Total = typename Reducer::Accumulator;
  const Grid grid = in.grid;
  const bool fits = Direct::isSmall(grid.size()) && grid.length <= Scanner<Reducer>::kRecent;
  if (!direct.runs(fits, grid.size(), sizeof(Input) + sizeof(*out), 1)) return;
  const Input* values = pointerAt<const Input>(in.address);
  const Index plane = grid.inner * grid.length;
  for (Index start = 0; start < grid.size(); start += plane) {
    if constexpr (Scanner<Reducer>::kHasPackets) {
      constexpr Index kLanes = kPacketSize<Total>;
      if (grid.inner >= kLanes) {
        // The last packet overlaps the one before it.
        for (Index i = 0; i < grid.inner; i += kLanes) {
          auto total = eigen::pset1<Packet<Total>>(reducer.start());
          for (Index at = start + std::min(i, grid.inner - kLanes); at < start + plane; at += grid.inner) {
            const auto before = total;
            total = typename Reducer::Operation{}.packetOp(total, loadAs<Total>(values + at));
            storeFrom<Total>(out + at, isExclusive ? before : total);
          }
        }
        continue;
      }
    }
    for (Index i = start; i < start + grid.inner; ++i) {
      auto total = reducer.start();
      for (Index j = 0, at = i; j < grid.length; keepScalar(++j), at += grid.inner) {
        if (isExclusive) out[at] = reducer.finish(total, j);
        reducer.add(total, values[at]);
        if (!isExclusive) out[at] = reducer.finish(total, j + 1);
      }
    }
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
