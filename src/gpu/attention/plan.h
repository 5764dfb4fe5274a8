// The tiles of Hopper's attention kernel, and how its blocks share them.
#pragma once

#include "../../contraction/attention.h"
#include "../common/lanes.h"

namespace weft::detail {

/// In shared memory a tile is planes of 16-bit floats. A plane is pieces of 64 features, and a piece is swizzled lines.
struct AttentionTile {
  static constexpr int kRows = 128;
  static constexpr int kPieceFeatures = kLineBytes / 2;
  static constexpr int kMostStages = 4;
  static constexpr int kBarrierBytes = 256;
  static constexpr int kSharedBytes = 227 * 1024;

  /// A float is the sum of three bfloat16 planes.
  static constexpr int planesOf(Index elementSize) { return elementSize == 4 ? 3 : 1; }
  static constexpr int mostFeatures(int planes) { return planes > 1 ? 128 : 256; }

  constexpr int keys() const { return planes > 1 || features > 128 ? 64 : 128; }
  constexpr int planeBytes(int lines) const { return lines * features * 2; }
  constexpr int queryBytes() const { return planes * planeBytes(kRows); }
  /// Of the keys of one step, and of as many values.
  constexpr int keyBytes() const { return planes * planeBytes(keys()); }
  constexpr int stages() const {
    return std::min((kSharedBytes - kBarrierBytes - queryBytes()) / (2 * keyBytes()), +kMostStages);
  }
  constexpr int barriersOffset() const { return queryBytes() + 2 * stages() * keyBytes(); }

  int planes;
  int features;  ///< 64, 128 or 256, for both products
};

struct AttentionSchedule {
  AttentionSchedule(const AttentionProblem& problem, const AttentionTile& tile, int multiprocessors)
      : rowTiles(ceilDiv<Index>(problem.rows(), AttentionTile::kRows)) {
    constexpr Index kFewestSteps = 4;
    const Index tiles = rowTiles * problem.batches();
    const Index steps = ceilDiv<Index>(problem.keys(), tile.keys());
    splits = std::max<Index>(std::min(multiprocessors / tiles, steps / kFewestSteps), 1);
    pairsTiles = problem.causalShift && tiles > multiprocessors;
    jobs = problem.batches() * jobsOfBatch() * splits;
  }

  Index jobsOfBatch() const { return pairsTiles ? ceilDiv<Index>(rowTiles, 2) : rowTiles; }

  Index rowTiles;
  Index splits;     ///< the blocks that share a tile's keys, where tiles are few
  bool pairsTiles;  ///< a job is a late tile and an early one, so that causal jobs are equally long
  Index jobs;
};

/// Whether a tensor map can describe a factor of 16-bit floats whose lines lie along this axis.
WEFT_LIBRARY bool suitsTensorMap(const Access& factor, int lineAxis) {
  constexpr Index kMostSpan = kPackedBytes << 31;
  Index offsets = factor.address;
  Index span = 0;
  for (const Mode& mode : factor.modes) {
    if (mode.axis == lineAxis ? mode.stride != 2 : mode.stride <= 0) return false;
    offsets |= mode.axis == lineAxis ? 0 : mode.stride;
    span += mode.extent * mode.stride;
  }
  return offsets % kPackedBytes == 0 && span < kMostSpan;
}

/// Room for a copy of a factor that is such, in so many planes. Sets the bytes of one.
WEFT_LIBRARY Access declareLines(Temporaries& temporaries, const Access& factor, int lineAxis, const ElementType* type,
                                 int planes, Index& planeBytes) {
  Access copy;
  copy.type = type;
  copy.add(lineAxis, factor.extent(lineAxis), type->size);
  planeBytes = roundUp(copy.distinctBytes(), kPackedBytes);
  for (const int axis : axesInLayout(factor.axes() & ~axisBit(lineAxis), ColMajor)) {
    copy.add(axis, factor.extent(axis), planeBytes);
    planeBytes *= factor.extent(axis);
  }
  copy.address = temporaries.declare(planes, planeBytes);
  return copy;
}

/// The only operand of the scores that follows the keys, if it is dense and the same for all rows; or else 0.
inline int slotOfKeys(const AttentionProblem& problem, int slotOfSums) {
  int found = 0;
  for (int slot = 1; slot < std::ssize(problem.scoring()); ++slot) {
    const Access& operand = problem.scoring()[slot];
    const Index stride = operand.offsetAt(AttentionProblem::kKey, 1);
    if (slot == slotOfSums || stride == 0) continue;
    const bool isDense = operand.type->size == 0 || stride == operand.type->size;
    if (found != 0 || !isDense || operand.offsetAt(AttentionProblem::kRow, 1) != 0) return 0;
    found = slot;
  }
  return found;
}

}  // namespace weft::detail
