// Seeded memory-bound problems, and their results by plain loops.
#pragma once

#include <numeric>
#include <random>

#include "../support/inputs.h"

namespace bench {

/// Axes are listed fastest first, whatever the layout that it runs in.
struct SweepProblem {
  enum Kind { kShuffle, kSum, kArgmax, kSoftmax, kLayerNorm, kCumsum, kKinds };
  static constexpr const char* kNames[] = {"shuffle", "sum", "argmax", "softmax", "layer norm", "cumsum"};
  static constexpr Index kMostBytes = Index{512} << 20;

  /// Sizes from 64 to 512 MB, and rows (all that is folded into one result) from 3 to 10^6, are log-uniform.
  SweepProblem(int number, std::mt19937_64& random)
      : kind(static_cast<Kind>(number % kKinds)), elementSize(2 << (number / kKinds % 3)) {
    const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
    const auto logUniform = [&](double low, double high) { return low * std::pow(high / low, uniform()); };
    const int rank = 2 + static_cast<int>(random() % 5);
    isRowMajor = random() % 2 == 0;
    order.resize(rank);
    std::iota(order.begin(), order.end(), 0);
    do {
      for (int i = rank - 1; i > 0; --i) std::swap(order[i], order[random() % (i + 1)]);
    } while (kind == kShuffle && std::is_sorted(order.begin(), order.end()));
    foldedCount = kind == kArgmax || kind == kCumsum ? 1 : 1 + static_cast<int>(random() % (rank - 1));

    const double size = logUniform(64 << 20, kMostBytes) / elementSize;
    const double row = logUniform(3, 1e6);
    extents.resize(rank);
    // Splits a size among axes order[first..last) at random points of its logarithm.
    const auto split = [&](int first, int last, double rest) {
      for (int i = first; i < last; ++i) {
        const double extent =
            i + 1 == last ? std::ceil(rest) : std::pow(rest, 1 - std::pow(uniform(), 1.0 / (last - i - 1)));
        extents[order[i]] = std::max<Index>(std::llround(extent), i == 0 ? 3 : 2);
        rest /= static_cast<double>(extents[order[i]]);
      }
    };
    split(0, foldedCount, row);
    split(foldedCount, rank, size / static_cast<double>(rowSize()));
  }

  Index size() const { return std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies()); }
  Index strideOf(int axis) const {
    return std::accumulate(extents.begin(), extents.begin() + axis, Index{1}, std::multiplies());
  }
  bool isFolded(int axis) const { return std::find(order.begin(), order.end(), axis) < order.begin() + foldedCount; }
  bool isReduction() const { return kind == kSum || kind == kArgmax; }
  Index outputs() const { return isReduction() ? size() / rowSize() : size(); }

  Index rowSize() const {
    Index row = 1;
    for (int i = 0; i < foldedCount; ++i) row *= extents[order[i]];
    return row;
  }

  /// A row that does not fit in a multiprocessor's shared memory is read twice.
  double leastBytes() const {
    constexpr Index kOnChipBytes = Index{227} << 10;
    const bool readsTwice = (kind == kSoftmax || kind == kLayerNorm) && rowSize() * elementSize > kOnChipBytes;
    return static_cast<double>(size() * elementSize * (readsTwice ? 2 : 1) +
                               outputs() * (kind == kArgmax ? 8 : elementSize));
  }

  std::string describe() const {
    std::string text;
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
      text.append(axis == 0 ? "" : "x")
          .append(std::to_string(extents[axis]))
          .append(kind != kShuffle && isFolded(axis) ? "*" : "");
    }
    for (int i = 0; kind == kShuffle && i < std::ssize(order); ++i)
      text.append(i == 0 ? " by " : ",").append(std::to_string(order[i]));
    return text;
  }

  template <class T>
  double expected(const Input<T>& input, Index output) const {
    Index start = 0;
    Index along = 0;
    for (Index axis = 0, rest = output; axis < std::ssize(extents); ++axis) {
      const int source = kind == kShuffle ? order[axis] : static_cast<int>(axis);
      if (isReduction() && isFolded(source)) continue;
      const Index coordinate = rest % extents[source];
      rest /= extents[source];
      kind != kShuffle&& isFolded(source) ? along = coordinate : start += coordinate * strideOf(source);
    }
    if (kind == kShuffle) return input.at(start);

    std::vector<Index> places{start};
    for (int i = 0; i < foldedCount; ++i) {
      const Index count = std::ssize(places);
      const Index stride = strideOf(order[i]);
      for (Index j = count; j < count * extents[order[i]]; ++j) places.push_back(places[j - count] + stride);
    }
    std::vector<double> row;
    for (const Index place : places) row.push_back(input.at(place));
    const auto mean = [&](auto f) {
      return std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(), f) / static_cast<double>(row.size());
    };
    if (kind == kArgmax) return static_cast<double>(std::max_element(row.begin(), row.end()) - row.begin());
    if (kind == kSum || kind == kCumsum)
      return std::accumulate(row.begin(), kind == kSum ? row.end() : row.begin() + along + 1, 0.0);
    if (kind == kSoftmax)
      return std::exp(input.at(output)) / mean([](double x) { return std::exp(x); }) / static_cast<double>(row.size());
    const double centre = mean([](double x) { return x; });
    return (input.at(output) - centre) / std::sqrt(mean([=](double x) { return (x - centre) * (x - centre); }) + 1e-3);
  }

  Kind kind;
  int elementSize;
  bool isRowMajor;
  std::vector<Index> extents;
  std::vector<int> order;  ///< a shuffle's permutation; otherwise its first `foldedCount` are the folded axes
  int foldedCount;
};

}  // namespace bench
