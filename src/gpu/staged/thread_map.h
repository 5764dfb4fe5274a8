// How a block's threads share a tile in shared memory. A row is one index of the first group. Its elements are lines
// along one loop of the second group, and a thread walks its share of a line.
#pragma once

#include "../../core/support/divisor.h"
#include "../../device/launch.h"
#include "cut_loops.h"

namespace weft::detail {

/// From the lowest digit up, a thread's number is `lowBits` of its place in a row, the row, and the rest of its place.
struct ThreadMap {
  ThreadMap() = default;

  /// Powers of two, so that the threads of a row can exchange totals within a warp.
  ThreadMap(int givenLowBits, int rowBits, int givenLineBits, int givenWalkerBits, bool linesFirst, int givenSegment)
      : lowBits(givenLowBits),
        lineBits(givenLineBits),
        walkerBits(givenWalkerBits),
        linesComeFirst(linesFirst),
        segment(givenSegment),
        rows(1U << rowBits),
        walkers(1U << walkerBits),
        laneMask((kWarpSize - 1) & ~(((1U << rowBits) - 1) << lowBits)),
        laneBits(std::popcount(laneMask)),
        crews(places() >> laneBits) {}

  /// Any number of rows, which leaves no gaps in the warps. The block's last threads may have no place.
  ThreadMap(Index rowCount, Index walkerCount)
      : rows(static_cast<unsigned>(rowCount)), walkers(static_cast<unsigned>(walkerCount)), crews(places()) {}

  EIGEN_DEVICE_FUNC int rowOf(unsigned thread) const {
    return static_cast<int>((thread >> lowBits) - rows.divide(thread >> lowBits) * rows.value());
  }
  EIGEN_DEVICE_FUNC int placeOf(unsigned thread) const {
    return static_cast<int>((thread & ((1U << lowBits) - 1)) | (rows.divide(thread >> lowBits) << lowBits));
  }
  EIGEN_DEVICE_FUNC int lineOf(int place) const {
    return linesComeFirst ? place & ((1 << lineBits) - 1) : place >> walkerBits;
  }
  EIGEN_DEVICE_FUNC int walkerOf(int place) const {
    return linesComeFirst ? place >> lineBits : place & ((1 << walkerBits) - 1);
  }
  EIGEN_DEVICE_FUNC int places() const { return static_cast<int>(walkers.value()) << lineBits; }
  EIGEN_DEVICE_FUNC int rowsAtOnce() const { return static_cast<int>(rows.value()); }

  int lowBits = 0;
  int lineBits = 0;
  int walkerBits = 0;
  bool linesComeFirst = true;
  int segment = 0;  ///< if not 0, a thread takes this many neighbours of a line; otherwise the threads take turns
  Divisor rows{1};
  Divisor walkers{1};     ///< the threads that share a line
  unsigned laneMask = 0;  ///< the bits of a lane's number that tell the threads of a crew apart
  int laneBits = 0;
  int crews = 1;  ///< of a row. Each merges its totals within a warp, and then meets the others in shared memory.
};

/// What a kernel asks of its threads.
struct StagedWork {
  bool stagesOutput = true;
  bool mergesRows = true;        ///< a row's threads exchange totals
  bool takesSegments = false;    ///< each thread needs neighbours of its line
  bool isSerial = false;         ///< one thread takes a whole row, in order
  bool keepsRows = false;        ///< a thread keeps its row from one tile to the next
  bool mayOverlapTiles = false;  ///< no input is the output, so elements may be computed twice
  Index scratchBytes = 0;        ///< for each thread
};

/// Chooses the sharing with the fewest instructions, bank conflicts counted in.
class ThreadMapPlanner {
 public:
  /// The loops have shared-memory strides. Conflicts are counted for `slots`, whose elements have `sizes`.
  ThreadMapPlanner(const Loops& rows, const Loops& lines, const Loops& line, std::array<int, 2> slots,
                   std::array<Index, 2> sizes)
      : rows_(rows), lines_(lines), line_(line), slots_(slots), sizes_(sizes) {}

  WEFT_HOST_LIBRARY ThreadMap choose(int threads, const StagedWork& work) const {
    const int blockBits = floorLog2(threads);
    const int mostPlaceBits = work.isSerial ? 0 : work.keepsRows ? blockBits - ceilLog2(rows_.size()) : blockBits;
    const bool linesComeFirst = lines_.size() > 1 && lines_.reach(0, slots_[0]) < line_.reach(0, slots_[0]);
    ThreadMap best;
    Index least = std::numeric_limits<Index>::max();
    const auto offer = [&](const ThreadMap& trial) {
      if (costOf(trial, threads, work, 2) >= least) return;
      const Index cost = costOf(trial, threads, work, conflicts(trial, 0) + conflicts(trial, 1));
      if (cost < least) std::tie(best, least) = std::pair(trial, cost);
    };
    for (int lineBits = 0; lineBits <= std::min(ceilLog2(lines_.size()), mostPlaceBits); ++lineBits) {
      for (int walkerBits = std::min(ceilLog2(line_.size()), mostPlaceBits - lineBits), bits = 0; bits <= walkerBits;
           ++bits) {
        const int segment = work.takesSegments ? segmentFor(bits) : 0;
        for (int tried = -1; const int lowBits : {0, linesComeFirst ? lineBits : bits, lineBits + bits}) {
          if (std::exchange(tried, lowBits) != lowBits)
            offer({lowBits, blockBits - lineBits - bits, lineBits, bits, linesComeFirst, segment});
        }
      }
    }
    const Index rows = rows_.size();
    if (!work.isSerial && !work.takesSegments && (rows & (rows - 1)) != 0 && 2 * rows <= threads)
      offer({rows, threads / rows});
    return best;
  }

 private:
  /// An odd number of words keeps neighbouring segments in different banks.
  int segmentFor(int walkerBits) const {
    const Index perWord = std::max<Index>(4 / std::max<Index>(sizes_[0], 1), 1);
    const Index even = ceilDiv(line_.size(), Index{1} << walkerBits);
    return static_cast<int>(walkerBits == 0 || even < 2 * perWord ? even : (ceilDiv(even, perWord) | 1) * perWord);
  }

  /// `passes` is the number of passes through the banks that two accesses of a warp take.
  Index costOf(const ThreadMap& threads, int blockThreads, const StagedWork& work, Index passes) const {
    constexpr Index kPerElement = 6;
    constexpr Index kPerLine = 14;
    constexpr Index kPerRow = 20;
    constexpr Index kPerMerge = 4;
    constexpr Index kAcrossWarps = 70;
    const auto turns = [](const Loops& loops, Index atOnce) { return ceilDiv(loops.size(), atOnce); };
    const Index items = threads.segment != 0 ? threads.segment : turns(line_, threads.walkers.value());
    const Index merges = std::has_single_bit(threads.rows.value()) ? ceilLog2(threads.places()) : threads.crews / 2;
    Index merge = merges * kPerMerge + (threads.crews > 1 ? kAcrossWarps : 0);
    if (work.takesSegments && threads.places() > 1) merge += items * kPerElement / 2;
    const Index perLine = items * std::max(kPerElement + passes, 2 * passes) + kPerLine;
    // A warp that has no places leaves its turns to the others, which makes up for part of their extra work.
    const Index busyWarps = ceilDiv(threads.rowsAtOnce() * threads.places(), kWarpSize);
    return turns(rows_, threads.rowsAtOnce()) *
           (turns(lines_, 1 << threads.lineBits) * perLine + kPerRow + (work.mergesRows ? merge : 0)) *
           (3 * busyWarps + blockThreads / kWarpSize);
  }

  /// The most distinct words that the first warp reads from one bank, leaving out what wide elements need anyway.
  WEFT_HOST_LIBRARY Index conflicts(const ThreadMap& threads, int which) const {
    constexpr int kBanks = 32;
    const int slot = slots_[which];
    std::array<Index, kBanks> lastWords;
    lastWords.fill(std::numeric_limits<Index>::max());
    std::array<int, kBanks> hits{};
    const auto together = static_cast<unsigned>(kWarpSize * 4 / std::clamp<Index>(sizes_[which], 4, kPackedBytes));
    for (unsigned thread = 0; thread < together; ++thread) {
      const int place = threads.placeOf(thread);
      const Index word = (rows_.offsetAt(threads.rowOf(thread), slot) + lines_.offsetAt(threads.lineOf(place), slot) +
                          threads.walkerOf(place) * std::max(threads.segment, 1) * line_.stride(0, slot)) >>
                         2;
      if (std::exchange(lastWords[word & (kBanks - 1)], word) != word) ++hits[word & (kBanks - 1)];
    }
    return *std::max_element(hits.begin(), hits.end());
  }

  const Loops& rows_;
  const Loops& lines_;
  const Loops& line_;
  std::array<int, 2> slots_;
  std::array<Index, 2> sizes_;
};

}  // namespace weft::detail
