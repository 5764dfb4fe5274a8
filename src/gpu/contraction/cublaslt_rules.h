// Which plain matrix products cuBLASLt runs faster than weft's own kernels.
#pragma once

#include "../common/lanes.h"

namespace weft::detail {

/// Batches of an M x K times a K x N matrix, each with a unit stride along one axis.
struct PlainProduct {
  bool suitsCublas() const {
    constexpr Index kLeastEdge = 256;
    const bool isAligned = std::min({lhsAlignment, rhsAlignment, outAlignment}) >= kPackedBytes;
    if (isAligned && std::min({m, n, k}) >= kLeastEdge) return true;
    if (elementSize != 2) return false;

    // For longer sums of unaligned factors, cuBLASLt may choose a kernel that is 50 times slower than weft's.
    constexpr Index kLongestSumOfManyTiles = 2048;
    constexpr Index kLongestSumOfFewTiles = 1024;

    // weft's kernel would first copy a tall factor with an odd pitch, which takes longer than the product.
    constexpr Index kNarrow = 64;
    constexpr Index kManyRows = 1 << 14;
    const bool streamsOddRows =
        std::min(m, n) <= kNarrow && std::max(m, n) >= kManyRows && (m >= n ? lhsAlignment : rhsAlignment) < 4;
    if (streamsOddRows && k >= kLeastEdge && k <= kLongestSumOfManyTiles) return true;

    // It takes two to four launches where cuBLASLt takes one. The smallest products are not packed, and take one too.
    constexpr double kFewestFlops = 5e7;
    constexpr double kFlopsThatHideLaunches = 1e9;
    constexpr Index kShortestEdge = 8;
    const double flops = 2.0 * static_cast<double>(m * n) * static_cast<double>(k);
    if (batches > 1 || flops < kFewestFlops || std::min({m, n, k}) < kShortestEdge) return false;
    return isAligned || (flops <= kFlopsThatHideLaunches && k <= kLongestSumOfFewTiles);
  }

  Index elementSize;
  Index batches;
  Index m;
  Index n;
  Index k;
  Index lhsAlignment;  ///< in bytes, of every row or column
  Index rhsAlignment;
  Index outAlignment;
};

}  // namespace weft::detail
