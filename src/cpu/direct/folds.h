// Direct reductions and scans of dense values, along the middle axis of a grid.
#pragma once

#include "../../core/grid.h"
#include "../fold/scan.h"
#include "../fold/sums.h"
#include "direct.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Lines along the grid's middle axis. Their elements are `step` apart, and the rest is dense.
struct Lines {
  Index address;
  Grid grid;
  Index step;
};

/// A tree's values with the folded axes as the grid's length, in their logical order. Memory that has that form is left
/// where it is. Operand 0 is free.
template <int Layout, int Rank, int Count>
WEFT_OUTLINE Lines linesOf(Direct& direct, const ErasedTree& tree, const Extents<Rank>& extents,
                           Strided<Rank> (&operands)[Count], AxisSet folded) {
  const Index size = tree.uses[0].size;
  const Strided<Rank>& last = operands[Count - 1];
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
  if (tree.isLoad && areNeighbours && isDense<Layout>(last, extents, size)) return {last.address, grid, grid.inner};
  if constexpr (Rank == 1) {
    if (tree.isLoad && folded != 0) return {last.address, grid, last.strides[0] >> floorLog2(size)};
  }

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
  return {operands[0].address, grid, grid.inner};
}

/// In one chain, which suits few values, and any number that must be taken in order.
template <class Reducer>
WEFT_HOT auto totalOf(const Reducer& reducer, const typename Reducer::Input* values, Index stride, Index count) {
  auto total = reducer.start();
  for (; count > 0; keepScalar(--count), values += stride) reducer.add(total, *values);
  return total;
}

/// In several chains, which do not wait for each other and gather less error.
template <class Reducer>
WEFT_OUTLINE auto totalOfMany(const Reducer& reducer, const typename Reducer::Input* values, Index stride,
                              Index count) {
  auto total = totalOf(reducer, values + count / 4 * 4 * stride, stride, count % 4);
  for (Index left = count / 4; left > 0; left -= kChain) {
    decltype(total) chains[] = {reducer.start(), reducer.start(), reducer.start(), reducer.start()};
    for (Index i = std::min(left, kChain); i > 0; keepScalar(--i), values += 4 * stride) {
      WEFT_UNROLL_HOST
      for (int j = 0; j < 4; ++j) reducer.add(chains[j], values[j * stride]);
    }
    reducer.merge(chains[0], chains[1]);
    reducer.merge(chains[2], chains[3]);
    reducer.merge(chains[0], chains[2]);
    reducer.merge(total, chains[0]);
  }
  return total;
}

inline constexpr Index kDirectWidth = 128;
inline constexpr Index kShortLine = 16;

/// Sets the totals of up to kDirectWidth lines, whose elements are `step` apart and which start `pitch` apart.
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
      if (Reducer::missing(totals[i]) != 0) totals[i] = totalOfMany(reducer, values + i * pitch, step, count);
    }
  } else {
    constexpr Index kWorthPackets = std::max(kPacketSize<Total>, 8);
    if ((step == 1 ? count : pitch == 1 ? width : 0) < kWorthPackets) {
      for (Index i = 0; i < width; keepScalar(++i)) {
        totals[i] = count < kShortLine ? totalOf(reducer, values + i * pitch, step, count)
                                       : totalOfMany(reducer, values + i * pitch, step, count);
      }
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

/// Calls `visit(results, width, values, pitch)` for each strip of up to kDirectWidth results.
template <class Input, class Output, class Visit>
WEFT_HOT void forEachStrip(const Lines& in, Output* out, const Visit& visit) {
  const Grid grid = in.grid;
  const bool isAlong = grid.inner == 1;
  const Index lines = isAlong ? grid.outer : grid.inner;
  const Index pitch = isAlong ? grid.length : 1;
  for (Index plane = 0; plane < (isAlong ? 1 : grid.outer); ++plane) {
    for (Index line = 0; line < lines; line += kDirectWidth) {
      visit(out + plane * lines + line, std::min(lines - line, kDirectWidth),
            pointerAt<const Input>(in.address) + grid.at(0, 0, plane) + line * pitch, pitch);
    }
  }
}

/// Stores `resultOf(first value)` for each line.
template <class Input, class Output, class ResultOf>
WEFT_HOT void forEachLine(const Lines& in, Output* out, const ResultOf& resultOf) {
  const Grid grid = in.grid;
  const Input* values = pointerAt<const Input>(in.address);
  for (Index plane = grid.outer; plane > 0; keepScalar(--plane), values += grid.inner * grid.length) {
    for (Index i = 0; i < grid.inner; keepScalar(++i)) *out++ = resultOf(values + i);
  }
}

/// Neither the lines nor their neighbours fill packets.
inline bool isTiny(const Grid& grid) { return grid.length < kShortLine && grid.inner < kShortLine / 2; }

template <class Reducer>
WEFT_OUTLINE void reduceByStrips(const Reducer& reducer, const Lines& in, typename Reducer::Output* out) {
  using Input = typename Reducer::Input;
  forEachStrip<Input>(in, out, [&](auto* results, Index width, const Input* values, Index pitch) {
    Lanes<typename Reducer::Accumulator, kDirectWidth> totals;
    foldLines(reducer, totals.at, width, values, in.step, pitch, in.grid.length);
    for (Index i = 0; i < width; ++i) results[i] = reducer.finish(totals.at[i], in.grid.length);
  });
}

template <class Reducer>
WEFT_OUTLINE void reduceDirectly(Direct& direct, const Reducer& reducer, const Lines& in,
                                 typename Reducer::Output* out) {
  using Input = typename Reducer::Input;
  using Total = typename Reducer::Accumulator;
  if (!direct.runs(Direct::isSmall(in.grid.size()), in.grid.size(), sizeof(Input), 1)) return;
  if constexpr (Reducer::kMergeable && std::is_trivially_copyable_v<Total> && sizeof(Total) <= 4 * sizeof(double)) {
    if (!isTiny(in.grid)) return reduceByStrips(reducer, in, out);
  }
  forEachLine<Input>(in, out, [&, step = in.step, count = in.grid.length](const Input* values) {
    return reducer.finish(totalOf(reducer, values, step, count), count);
  });
}

/// Finds the best values by packets, and then their places.
template <class IndexType, class T, bool IsMax>
WEFT_OUTLINE void findBestDirectly(Direct& direct, const BestIndex<IndexType, T, IsMax>& reducer, const Lines& in,
                                   IndexType* out) {
  if (!direct.runs(Direct::isSmall(in.grid.size()), in.grid.size(), sizeof(T), 1)) return;
  const Index step = in.step;
  const Index count = in.grid.length;
  if (count < 2 * kShortLine && in.grid.inner < kShortLine / 2) {
    return forEachLine<T>(in, out, [&](const T* values) {
      Index place = 0;
      T best = *values;
      for (Index i = 1; i < count; keepScalar(++i)) {
        if (reducer.replaces(values[i * step], best)) std::tie(place, best) = std::pair(i, values[i * step]);
      }
      return static_cast<IndexType>(place);
    });
  }
  forEachStrip<T>(in, out, [&](IndexType* results, Index width, const T* values, Index pitch) {
    T best[kDirectWidth];
    foldLines(Extreme<T, IsMax, PropagateFast>{}, best, width, values, step, pitch, count);
    for (Index i = 0; i < width; ++i)
      results[i] = static_cast<IndexType>(placeOf(best[i], values + i * pitch, step, count));
  });
}

/// `out` does not overlap the values.
template <class Reducer>
WEFT_OUTLINE void scanDirectly(Direct& direct, const Reducer& reducer, const Lines& in, typename Reducer::Output* out,
                               bool isExclusive) {
  using Input = typename Reducer::Input;
  using Total = typename Reducer::Accumulator;
  const Grid grid = in.grid;
  const bool fits = Direct::isSmall(grid.size()) && grid.length <= Scanner<Reducer>::kRecent;
  if (!direct.runs(fits, grid.size(), sizeof(Input) + sizeof(*out), 1)) return;
  const Input* values = pointerAt<const Input>(in.address);
  const Index plane = grid.inner * grid.length;
  const Index step = in.step;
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
    for (Index i = start; i < start + grid.inner; keepScalar(++i)) {
      auto total = reducer.start();
      const Input* from = values + i;
      auto* to = out + i;
      if (isExclusive) *std::exchange(to, to + grid.inner) = reducer.finish(total, 0);
      for (Index j = 1; j <= grid.length - Index{isExclusive}; keepScalar(++j), from += step, to += grid.inner) {
        reducer.add(total, *from);
        *to = reducer.finish(total, j);
      }
    }
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
