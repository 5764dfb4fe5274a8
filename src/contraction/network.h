// Brings the factors of an einsum down to two.
#pragma once

#include "factor.h"
#include "order.h"

namespace weft::detail {

using Factors = SmallVector<Factor, 4>;

/// Adds a factor, with the diagonals of its repeated indices taken, and its axes numbered by their indices.
WEFT_LIBRARY void addFactor(Program& program, Factors& factors, const Factor& factor, IndexSpan indices) {
  factors.append({&factor, 1});
  StrideEditor strides(factors.back().leaves, program);
  for (int axis = 1; axis < std::ssize(indices); ++axis) {
    const auto first = static_cast<int>(std::find(indices.begin(), indices.end(), indices[axis]) - indices.begin());
    if (first < axis) strides.diagonal(first, axis);
  }
  strides.renumber(indices);
}

/// A dense temporary with some axes of two factors, which keeps the order that they have in memory there.
WEFT_LIBRARY Access temporaryFrom(Program& program, const Factor& left, const Factor& right, AxisSet axes) {
  const Access& first = left.lead();
  const Access& second = right.lead();
  Access result;
  result.type = left.type;
  const bool firstLeads = first.distinct() >= second.distinct();
  for (const Access* factor : {firstLeads ? &first : &second, firstLeads ? &second : &first}) {
    for (const Mode& mode : sortedByStride(factor->modes)) {
      if (!contains(axes & ~result.axes(), mode.axis)) continue;
      if (productOverflows(result.distinctBytes(), factor->extent(mode.axis)))
        fail("einsum: a partial product overflows the index");
      result.add(mode.axis, factor->extent(mode.axis), result.distinctBytes());
    }
  }
  result.address = program.temporaries().declare(result.type, result.distinct());
  return result;
}

/// Sums the indices that only one factor has, and multiplies factors in the cheapest order, until two are left.
WEFT_LIBRARY void reduceToPair(Program& program, Factors& factors, AxisSet output, IndexSpan extents,
                               FunctionRef<const Access&, const Access&> sumInto,
                               FunctionRef<const Access&, FactorPair> multiplyInto) {
  SmallVector<AxisSet, 8> axes;
  for (Factor& factor : factors) {
    AxisSet needed = output;
    for (const Factor& other : factors) needed |= &other != &factor ? other.leaves[0].axes() : 0;
    if ((factor.leaves[0].axes() & ~needed) != 0) {
      const Access sums = temporaryFrom(program, factor, factor, needed);
      sumInto(sums, factor.store(program));
      factor = Factor(sums);
    }
    axes.push(factor.leaves[0].axes());
  }
  const auto steps = contractionOrder(axes, output, extents);
  for (const PairwiseStep& step : Span(steps).first(steps.size() - 1)) {
    std::array pair{factors[step.first], factors[step.second]};
    const Access partial = temporaryFrom(program, pair[0], pair[1], step.kept);
    multiplyInto(partial, pair);
    factors[step.first] = Factor(partial);
  }
  const std::array last{factors[steps.back().first], factors[steps.back().second]};
  factors.shrink(0);
  factors.append(last);
}

}  // namespace weft::detail
