#pragma once

#include "../../contraction/problem.h"
#include "../common/tiling.h"

namespace weft::detail {

/// Whether an operand is so small that the L2 cache makes up for a bad order of access.
inline bool fitsCache(const ContractionProblem& problem, int operand) {
  constexpr Index kForgivenBytes = 16 << 20;
  return problem.bytesOf(operand) < kForgivenBytes;
}

inline bool hasTwoOrdersOfLongK(const ContractionProblem& problem) {
  constexpr Index kLongSum = 1 << 14;
  return problem.k.size() >= kLongSum && problem.k.fastest(problem.lhs) != problem.k.fastest(problem.rhs);
}

/// One of the two operands that have an index group.
struct GroupUser {
  /// The time to move an element that comes in runs of so many.
  double costOf(Index run) const {
    constexpr double kSplitSectorStore = 3;
    // Floats are the one type whose tile can store whole cache lines and still load whole sectors, which pays.
    const double bytesPerRun = isStored && elementSize == 4 ? 256 : 48;
    const Index bytes = run * elementSize;
    return traffic * (1 + bytesPerRun / static_cast<double>(bytes)) *
           (isStored && bytes < kSectorBytes ? kSplitSectorStore : 1);
  }

  int operand;
  bool runsAlong;
  Index elementSize;
  double traffic;  ///< elements for each index of the group
  bool isStored = false;
};

/// Tiles that are ranges of a group's indices, in one operand's order.
WEFT_LIBRARY Tiling flatTiling(const Loops& group, int tileBits, int operand) {
  Tiling flat{group, Loops(group.operands()), tileBits, 0};
  flat.first.optimiseFor(operand);
  flat.second.merge();
  return flat;
}

/// The tiles of one index group. If both operands run along it but through different loops, a tile may take some of
/// each: the first index then follows `a`, and the second `b`. Neighbouring tiles continue the runs of both.
WEFT_LIBRARY Tiling chooseTiling(const Loops& loops, int tileBits, const GroupUser& a, const GroupUser& b) {
  constexpr Index kShortRun = 32;
  constexpr Index kLongRun = 256;
  const bool followsA =
      !b.runsAlong || (a.runsAlong && (a.traffic >= b.traffic || loops.fastest(a.operand) != loops.fastest(b.operand)));
  Tiling flat = flatTiling(loops, tileBits, followsA ? a.operand : b.operand);
  const Loops& group = flat.first;
  // A short stored run is best padded, so that one instruction can also store what follows it.
  const bool pads = a.isStored && a.runsAlong && group.extent(0) < kShortRun &&
                    group.extent(0) * a.elementSize % kLineBytes != 0 && a.traffic > 2 * b.traffic;
  if (group.count() == 1 || !(pads || (a.runsAlong && b.runsAlong && group.fastest(b.operand) != 0))) return flat;

  Tiling split{Loops(group.operands()), group};
  do {
    split.first.take(split.second, 0);
  } while (split.first.size() < (pads ? kShortRun : kLongRun) && split.second.count() > 1 &&
           split.second.fastest(b.operand) != 0 &&
           split.second.stride(0, a.operand) == split.first.size() * a.elementSize);
  split.second.optimiseFor(b.operand);
  const auto costOf = [&](const Tiling& tiling, Index firstRun) {
    const Index secondRun = std::min(split.second.size(), Index{1} << tiling.secondBits);
    // An index that lies beyond an edge moves nothing, but takes its time.
    const double waste = static_cast<double>(tiling.tiles() << tileBits) / static_cast<double>(group.size());
    return (a.costOf(std::min(firstRun, Index{1} << tiling.firstBits)) + b.costOf(secondRun)) * (1 + waste);
  };
  const Index run = split.first.size();
  Tiling best = flat;
  double least = pads ? std::numeric_limits<double>::infinity() : costOf(flat, run);
  for (split.firstBits = pads ? std::min(ceilLog2(run), tileBits) : 0;
       split.firstBits <= std::min(ceilLog2(run), tileBits); ++split.firstBits) {
    split.secondBits = tileBits - split.firstBits;
    if (const double cost = costOf(split, run); cost < least) std::tie(best, least) = std::pair(split, cost);
  }
  return best;
}

/// Whose memory the rows of a tile follow: that of both operands that have them, as far as it can, or of one.
enum class RowOrder : std::uint8_t { Both, Out, Lhs };

/// How a GPU block's tile of the result lies in the index groups. Its columns are a range of N.
struct ContractionTiles {
  WEFT_HOST_LIBRARY ContractionTiles(const ContractionProblem& problem, int rows, int givenColumns, int depth,
                                     bool mayDouble, RowOrder order)
      : lhsRunsAlongK(!ContractionProblem::runsAlong(problem.m, problem.k, problem.lhs)),
        rhsRunsAlongK(!ContractionProblem::runsAlong(problem.n, problem.k, problem.rhs)),
        outRunsAlongM(ContractionProblem::runsAlong(problem.m, problem.n, ContractionProblem::kOut)),
        columns(givenColumns),
        batches(problem.batch.size()),
        n(problem.n) {
    constexpr Index kTilesWorthDoubling = 1024;
    const Index size = problem.elementSize();
    const auto depths = static_cast<double>(problem.k.size());
    const GroupUser out{ContractionProblem::kOut, outRunsAlongM, size,
                        static_cast<double>(std::min<Index>(columns, n.size())), true};
    const GroupUser lhs{problem.lhs, !lhsRunsAlongK, size, depths};
    m = order == RowOrder::Both
            ? chooseTiling(problem.m, floorLog2(rows), out, lhs)
            : flatTiling(problem.m, floorLog2(rows), order == RowOrder::Out ? out.operand : lhs.operand);
    // Where rows must serve two runs, twice as many make both longer.
    if (mayDouble && m.secondBits > 0 && m.firstBits > 0 && !lhsRunsAlongK && m.tiles() >= kTilesWorthDoubling) {
      m = chooseTiling(problem.m, floorLog2(rows) + 1, out, lhs);
      subtileBits = 1;
    }
    // Where a tile reads single sectors, the tiles that read their neighbours had better run at the same time.
    if (m.secondBits > 0 && !lhsRunsAlongK && size << m.secondBits <= kSectorBytes) rasterBits = 3;
    // A factor whose run ends within a sector and goes on along K needs that order too.
    const auto goesOnAlongK = [&](int operand) {
      return problem.k.reach(problem.k.fastest(operand), operand) <= kSectorBytes;
    };
    k = chooseTiling(problem.k, floorLog2(depth),
                     {problem.lhs, lhsRunsAlongK || goesOnAlongK(problem.lhs), size,
                      static_cast<double>(problem.m.size() * columnTiles())},
                     {problem.rhs, rhsRunsAlongK || goesOnAlongK(problem.rhs), size, static_cast<double>(n.size())});
    if (outRunsAlongM && problem.k.size() > problem.m.size() / 8) n.optimiseFor(problem.rhs);
  }

  Index columnTiles() const { return ceilDiv(n.size(), columns); }
  Index tiles() const { return batches * m.tiles() * columnTiles(); }

  /// The number of blocks that share a tile's K range, so that few tiles still fill the GPU evenly.
  WEFT_HOST_LIBRARY Index splits(Index residentBlocks, Index most) const {
    // In steps of K: what storing and summing a tile costs, and what the second kernel does.
    constexpr Index kPerTile = 4;
    constexpr Index kSecondKernel = 6;
    const Index steps = k.tiles();
    const Index all = tiles();
    const auto cost = [&](Index count) {
      return ceilDiv(all * count, residentBlocks) * (ceilDiv(steps, count) + kPerTile) +
             (count > 1 ? kSecondKernel : 0);
    };
    Index best = 1;
    for (Index waves = 1; waves <= 4; ++waves) {
      const Index count = std::clamp<Index>(std::min(waves * residentBlocks / all, most), 1, steps);
      if (count != best && cost(count) * 10 < cost(best) * 9) best = count;
    }
    return ceilDiv(steps, ceilDiv(steps, best));
  }

  /// Whether the Hopper kernel ends a sum, in one wave of blocks, sooner than the host could launch it in parts.
  bool hasShortSums(Index elementSize, Index residentBlocks) const {
    // A step of 16-bit factors takes less than half the time of the others.
    return tiles() <= residentBlocks && k.tiles() <= (elementSize == 2 ? 56 : elementSize == 4 ? 22 : 28);
  }

  /// The widest aligned vector, up to 16 bytes, in which a tile of the left factor can be read.
  WEFT_HOST_LIBRARY Index lhsVectorBytes(const ContractionProblem& problem) const {
    const Loops& fastest = lhsRunsAlongK ? k.first : m.secondBits > 0 ? m.second : m.first;
    const int bits = lhsRunsAlongK ? k.firstBits : m.secondBits > 0 ? m.secondBits : m.firstBits;
    if (fastest.stride(0, problem.lhs) != problem.elementSize()) return problem.elementSize();
    const Index all = otherOffsets(problem, fastest, problem.lhs) | kPackedBytes |
                      (fastest.extent(0) | Index{1} << bits) * problem.elementSize();
    return all & -all;
  }

  /// Whether the right factor comes in aligned 16-byte vectors along K.
  WEFT_HOST_LIBRARY bool hasRhsVectors(const ContractionProblem& problem) const {
    return k.secondBits == 0 && k.first.stride(0, problem.rhs) == problem.elementSize() &&
           (otherOffsets(problem, k.first, problem.rhs) | k.first.extent(0) * problem.elementSize()) % kPackedBytes ==
               0;
  }

  /// Whether both factors come in aligned 16-byte vectors, in whichever direction each runs.
  WEFT_HOST_LIBRARY bool comesInChunks(const ContractionProblem& problem) const {
    if (lhsVectorBytes(problem) != kPackedBytes) return false;
    if (rhsRunsAlongK) return hasRhsVectors(problem);
    return n.stride(0, problem.rhs) == problem.elementSize() &&
           (otherOffsets(problem, n, problem.rhs) | n.extent(0) * problem.elementSize()) % kPackedBytes == 0;
  }

  const Loops& outFastest() const { return outRunsAlongM ? m.first : n; }

  /// The lanes of a vector in a store whose widest element has this many bytes.
  static constexpr int storedLanes(Index bytes) { return std::min(lanesFor(bytes), 4); }

  /// Whether `lanes` neighbours along the output are an aligned vector, or one element, in every operand of the store.
  WEFT_HOST_LIBRARY bool storesVectors(const ContractionProblem& problem, int lanes) const {
    const Loops& fastest = outFastest();
    bool all = fastest.extent(0) % lanes == 0 && (!outRunsAlongM || (1 << m.firstBits) >= lanes) && isNear(fastest, 0);
    for (int operand = 0; operand < problem.epilogueOperands; ++operand) {
      const Index size = problem.operands[operand].type->size;
      if (size == 0 || fastest.stride(0, operand) == 0) continue;
      all = all && fastest.stride(0, operand) == size && otherOffsets(problem, fastest, operand) % (size * lanes) == 0;
    }
    return all;
  }

  /// Where the output's runs are shorter than a cache line and the tile's next lines continue them, a warp should store
  /// 2^this many lines at once.
  WEFT_HOST_LIBRARY int storedLineBits(Index elementSize, int lanes) const {
    const auto continued = [](Index run, const Loops& loops) {
      for (int loop = 0; loop < loops.count() && loops.stride(loop, 0) == run; ++loop) run *= loops.extent(loop);
      return run;
    };
    const Index run = continued(elementSize, outFastest());
    if (run >= kLineBytes) return 0;
    return std::min(std::max(kWarpBits - ceilLog2(ceilDiv(run, elementSize * lanes)), 0),
                    ceilLog2(continued(run, outRunsAlongM ? n : m.first) / run));
  }

  /// Every bit that is set in an operand's address, or in a stride other than that of the fastest loop.
  WEFT_HOST_LIBRARY Index otherOffsets(const ContractionProblem& problem, const Loops& fastest, int operand) const {
    Index all = problem.addresses[operand];
    for (const Loops* loops : {&problem.batch, &m.first, &m.second, &n, &k.first, &k.second}) {
      for (int loop = loops == &fastest ? 1 : 0; loop < loops->count(); ++loop) all |= loops->stride(loop, operand);
    }
    return all;
  }

  bool lhsRunsAlongK;
  bool rhsRunsAlongK;
  bool outRunsAlongM;
  int columns;
  int subtileBits = 0;  ///< a tile is multiplied in 2^subtileBits parts of the usual rows
  int rasterBits = 0;   ///< row tiles run in bands of 2^rasterBits along the second index of M
  Index batches;
  Tiling m;
  Loops n;
  Tiling k;
};

}  // namespace weft::detail
