// The contractions that are plain matrix products, and which of them cuBLASLt runs faster than weft's own kernels.
#pragma once

#include <optional>

#include "../../contraction/problem.h"
#include "../common/lanes.h"

namespace weft::detail {

/// An operand as a column-major matrix, or the transpose of one.
struct PlainMatrix {
  PlainMatrix(const ContractionLoops& problem, int operand, const Loops& rows, const Loops& columns, Index size)
      : address(problem.addresses[operand]), isTransposed(rows.stride(0, operand) != size) {
    const Loops& inner = isTransposed ? columns : rows;
    const Loops& outer = isTransposed ? rows : columns;
    innerSize = inner.size();
    outerSize = outer.size();
    pitch = outer.stride(0, operand) / size;
    batchStride = problem.batch.stride(0, operand) / size;
    batches = static_cast<std::int32_t>(problem.batch.size());
    const Index offsets =
        problem.addresses[operand] | outer.stride(0, operand) | problem.batch.stride(0, operand) | kPackedBytes;
    alignment = static_cast<std::uint32_t>(offsets & -offsets);
    isUsable = inner.stride(0, operand) == size && pitch >= innerSize && batchStride >= 0;
  }

  void listAddresses(AddressList& list) { list.add(address); }

  Index address;
  bool isTransposed;
  bool isUsable;
  std::uint32_t alignment;  ///< in bytes, up to 16
  std::int32_t batches;
  Index innerSize;
  Index outerSize;
  Index pitch;
  std::int64_t batchStride;
};

/// Batches of an M x K times a K x N matrix, each with a unit stride along one axis.
struct PlainSizes {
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

struct PlainProduct {
  /// None unless the contraction is one, in a type that cuBLASLt has.
  WEFT_HOST_LIBRARY static std::optional<PlainProduct> of(ContractionLoops problem) {
    const auto isPlain = [](const Loops& group, Index least) {
      return group.count() == 1 && group.size() >= least && group.size() <= std::numeric_limits<int>::max();
    };
    if (problem.hasExpression() || !isPlain(problem.batch, 1) || !isPlain(problem.m, 2) || !isPlain(problem.n, 2) ||
        !isPlain(problem.k, 2))
      return std::nullopt;
    const Index outSize = problem.types.result.size;
    if (problem.m.stride(0, ContractionLoops::kOut) != outSize) problem.swapFactors();
    const PlainMatrix lhs(problem, problem.lhs, problem.m, problem.k, problem.elementSize());
    const PlainMatrix rhs(problem, problem.rhs, problem.k, problem.n, problem.elementSize());
    const PlainMatrix out(problem, ContractionLoops::kOut, problem.m, problem.n, outSize);
    // The tensor cores transpose no bytes.
    const bool suitsType = problem.elementSize() > 1 || (lhs.isTransposed && !rhs.isTransposed);
    if (!lhs.isUsable || !rhs.isUsable || !out.isUsable || out.isTransposed || !suitsType) return std::nullopt;
    return PlainProduct{problem.types, lhs, rhs, out, problem.factorBytes()};
  }

  /// Whether the contraction is one that cuBLASLt runs faster than the kernels that gather or pack their factors.
  WEFT_HOST_LIBRARY static bool beatsPackedTiles(const ContractionLoops& problem) {
    const ScalarType type = problem.types.lhs;
    const std::optional<PlainProduct> own =
        type.is16BitFloat() || type.kind == ScalarKind::Double ? of(problem) : std::nullopt;
    return own && PlainSizes{type.size,        problem.batch.size(), own->out.innerSize, own->out.outerSize,
                             problem.k.size(), own->lhs.alignment,   own->rhs.alignment, own->out.alignment}
                      .suitsCublas();
  }

  void listAddresses(AddressList& list) { list.add(lhs, rhs, out, workspace); }

  ContractionTypes types;
  PlainMatrix lhs;
  PlainMatrix rhs;
  PlainMatrix out;
  Index factorBytes;
  std::array<std::uint64_t, 8> algorithm{};  ///< as the library encodes it
  Index workspaceBytes = 0;
  Index workspace = 0;
};

}  // namespace weft::detail
