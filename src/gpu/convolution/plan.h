#pragma once

#include <optional>

#include "../common/lanes.h"

namespace weft::detail {

/// A box of results whose inputs, halo included, a GPU block holds in shared memory. Operands are result, input,
/// kernel.
struct ConvolutionTiles {
  static constexpr int kRank = 4;

  struct Edge {
    Index extent = 1;
    int bits = 0;  ///< the box spans 2^bits results
    int taps = 1;
    Index strides[3] = {};

    EIGEN_DEVICE_FUNC int inputs() const { return (1 << bits) + taps - 1; }
  };

  /// None if the taps do not slide along the results, in at most three dimensions.
  static std::optional<ConvolutionTiles> plan(Span<const Access> operands, int boxBits) {
    constexpr Index kMostTaps = 4096;
    Nest nest(operands, ~operands[0].axes(), ColMajor);
    if (nest.folded.count() >= kRank || nest.folded.size() > kMostTaps) return std::nullopt;
    ConvolutionTiles tiles;
    Loops& rest = nest.kept;
    int used = 0;
    for (; used < nest.folded.count(); ++used) {
      int loop = 0;
      while (loop < rest.count() && rest.stride(loop, 1) != nest.folded.stride(used, 1)) ++loop;
      if (loop == rest.count()) return std::nullopt;
      tiles.edges[used] = takeEdge(rest, loop);
      tiles.edges[used].taps = static_cast<int>(nest.folded.extent(used));
      tiles.edges[used].strides[2] = nest.folded.stride(used, 2);
    }
    rest.optimiseFor(1);
    for (; used < kRank && rest.count() > 0; ++used) tiles.edges[used] = takeEdge(rest, 0);
    rest.merge();
    tiles.outer = rest;
    const auto reach = [](const Edge& edge) { return static_cast<std::uint64_t>(std::abs(edge.strides[1])) - 1; };
    std::sort(tiles.edges.begin(), tiles.edges.end(),
              [&](const Edge& a, const Edge& b) { return reach(a) < reach(b); });
    for (int bit = 0; bit < boxBits; ++bit) tiles.grow(bit < kWarpBits);
    return tiles;
  }

  Index inputs() const {
    return productOf([](const Edge& edge) { return Index{edge.inputs()}; });
  }
  Index taps() const {
    return productOf([](const Edge& edge) { return Index{edge.taps}; });
  }
  Index boxes() const {
    return outer.size() * productOf([](const Edge& edge) { return ceilDiv(edge.extent, Index{1} << edge.bits); });
  }

  /// The most bytes between two elements of a box, in the result or in the input.
  Index reach() const {
    Index all = 0;
    for (const Edge& edge : edges)
      all += (edge.inputs() - 1) * std::max(std::abs(edge.strides[0]), std::abs(edge.strides[1]));
    return all;
  }

  std::array<Edge, kRank> edges;
  Loops outer;

 private:
  static Edge takeEdge(Loops& loops, int loop) {
    const Edge edge{loops.extent(loop), 0, 1, {loops.stride(loop, 0), loops.stride(loop, 1), 0}};
    loops.erase(loop);
    return edge;
  }

  template <class Measure>
  Index productOf(const Measure& measure) const {
    Index all = 1;
    for (const Edge& edge : edges) all *= measure(edge);
    return all;
  }

  /// Doubles the fastest edge that can grow, or else the one that loads the fewest inputs for each result it gains.
  void grow(bool takesFastest) {
    Edge* best = nullptr;
    double bestGain = 0;
    for (Edge& edge : edges) {
      const Index span = Index{1} << edge.bits;
      if (span >= edge.extent) continue;
      const double fewerBoxes =
          static_cast<double>(ceilDiv(edge.extent, span)) / static_cast<double>(ceilDiv(edge.extent, 2 * span));
      const double gain = fewerBoxes * edge.inputs() / static_cast<double>(edge.inputs() + span);
      if (best == nullptr || (!takesFastest && gain > bestGain * 1.02))
        std::tie(best, bestGain) = std::pair(&edge, gain);
    }
    if (best != nullptr) ++best->bits;
  }
};

}  // namespace weft::detail
