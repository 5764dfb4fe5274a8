// A tensor of any rank by plain loops: the reference that kernels are compared with.
#pragma once

#include <gtest/gtest.h>

#include <complex>
#include <functional>
#include <random>
#include <vector>

namespace test {

using Index = std::ptrdiff_t;
using Indices = std::vector<Index>;
using Value = std::complex<double>;
using Row = std::vector<Value>;

Index sizeOf(const Indices& extents);
void forEachElement(const Indices& extents, const std::function<void(const Indices&)>& visit);

struct Naive {
  Naive() = default;
  Naive(Indices givenExtents, const std::function<Value(const Indices&)>& element);
  /// Values are listed with the last axis fastest, as they are written.
  Naive(const Indices& givenExtents, const std::vector<double>& listed);

  Value operator()(const Indices& coords) const;
  Naive map(const std::function<Value(Value)>& f) const;
  /// Axes of extent 1 stretch.
  Naive zip(const Naive& other, const std::function<Value(Value, Value)>& f) const;
  Naive shuffle(const Indices& order) const;
  Naive reshape(const Indices& target, bool isRowMajor) const;
  Naive pick(const Indices& starts, const Indices& counts, const Indices& steps) const;
  /// Element i is element (i + shift) modulo the extent, which covers broadcasting and rolling.
  Naive wrap(const Indices& target, const Indices& shifts) const;
  Naive pad(const Indices& before, const Indices& after, Value filler) const;
  Naive concatenate(const Naive& other, Index axis) const;
  /// Keeps the axes. A row has the first axis fastest.
  Naive reduce(const Indices& axes, const std::function<Value(const Row&)>& f) const;
  Naive sum(const Indices& axes) const;
  Naive scan(Index axis, Value start, const std::function<Value(Value, Value)>& f, bool isExclusive) const;
  /// Contracts this tensor's last `count` axes with the other's first.
  Naive contract(const Naive& other, Index count) const;
  Naive convolve(const Naive& kernel, const Indices& axes) const;

  Indices extents;
  Row values;  ///< first axis fastest
};

/// Elements may differ by `tolerance` times one more than their size. NaN matches NaN.
testing::AssertionResult matches(const Naive& actual, const Naive& expected, double tolerance = 0);

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  Index between(Index lowest, Index highest) { return lowest + static_cast<Index>(engine_() % (highest - lowest + 1)); }
  bool oneIn(Index n) { return between(1, n) == 1; }
  Indices permutation(Index count);
  /// Mostly primes and neighbours of tile sizes, with some axes of extent 1 and now and then an empty one.
  Indices extents(Index rank, Index mostElements);
  /// Small integers, which every scalar type holds and sums exactly.
  Naive integers(const Indices& shape, Index lowest = -3, Index highest = 3, bool isComplex = false);

 private:
  std::mt19937_64 engine_;
};

/// Where a tensor's elements lie in a buffer, with unused elements around them.
struct Placement {
  static Placement dense(const Indices& extents, bool isRowMajor, Index misalignment = 0);
  /// Any order of axes, and sometimes gaps, reversed axes or misalignment.
  static Placement random(const Indices& extents, Random& random);

  /// In the order of Naive::values.
  Indices places(const Indices& extents) const;

  Index offset = 0;
  Index capacity = 0;
  Indices strides;
};

}  // namespace test
