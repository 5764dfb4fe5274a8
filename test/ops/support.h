#pragma once

#include <algorithm>

#include "../support/devices.h"

namespace test {

inline Index indexOf(Value value) { return static_cast<Index>(value.real()); }

inline Indices with(Indices values, Index axis, Index value) {
  values[axis] = value;
  return values;
}

inline Naive vectorOf(const std::vector<double>& values) { return {{std::ssize(values)}, values}; }

inline Value& elementOf(Naive& tensor, const Indices& coords) {
  Index flat = 0;
  for (Index axis = std::ssize(coords) - 1; axis >= 0; --axis) flat = flat * tensor.extents[axis] + coords[axis];
  return tensor.values[flat];
}

inline Naive gathered(const Naive& x, const Indices& picks, Index axis) {
  return {with(x.extents, axis, std::ssize(picks)),
          [&](const Indices& at) { return x(with(at, axis, picks[at[axis]])); }};
}

/// Replaces each line along an axis with `f(line)`, which has `length` elements.
inline Naive mapLines(const Naive& x, Index axis, Index length,
                      const std::function<std::vector<double>(std::vector<double>)>& f) {
  Naive out(with(x.extents, axis, length), [](const Indices&) { return Value(); });
  forEachElement(with(x.extents, axis, 1), [&](const Indices& at) {
    std::vector<double> line(x.extents[axis]);
    for (Index j = 0; j < x.extents[axis]; ++j) line[j] = x(with(at, axis, j)).real();
    line = f(line);
    for (Index j = 0; j < length; ++j) elementOf(out, with(at, axis, j)) = line[j];
  });
  return out;
}

/// Counts that take each width of a bundle of channels.
inline constexpr std::array<Index, 7> kChannelCounts{2, 64, 1, 24, 3, 12, 16};
inline Index channelsOfTrial(int trial) { return kChannelCounts[trial % kChannelCounts.size()]; }

/// Sixteenths from -2 to 2.
inline Naive fractions(Random& random, const Indices& extents) {
  return random.integers(extents, -32, 32).map([](Value x) { return x / 16.0; });
}

}  // namespace test
