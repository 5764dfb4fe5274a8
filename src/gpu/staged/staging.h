// Where an operand's tile lies in shared memory. Every stride there equals the one in global memory modulo 16 bytes, so
// the tile moves as aligned 16-byte chunks whatever its element size and its alignment, and stays a strided tensor.
#pragma once

#include "../../core/support/divisor.h"
#include "../../layout/aliasing.h"
#include "cut_loops.h"

namespace weft::detail {

/// A tile's extents along the cut loops of its two groups.
using CutLengths = std::array<int, 2>;

/// A tile as runs, each of which is one range of bytes. A thread keeps one column of chunks and walks along the main
/// loop over the runs, or along a long run. Visitors take `(shared, global, first, last)`: bytes [first, last) from the
/// chunk's start are its run.
struct Staging {
  static constexpr int kChunk = kPackedBytes;

  struct Loop {
    Divisor extent;
    int pitch;
    Index stride;
  };

  /// `sharedBase` is added to the offsets in shared memory.
  template <int Batch = 4, class Visit>
  EIGEN_DEVICE_FUNC WEFT_INLINE void forEachChunk(Index address, CutLengths parts, unsigned thread, const Visit& visit,
                                                  int sharedBase = 0) const {
    const auto line = static_cast<int>(columns.divide(thread));
    const auto column = static_cast<int>(thread - line * columns.value()) * kChunk;
    const int length = lengthOf(parts);
    WEFT_NO_UNROLL
    for (int walk = line < lines ? line : walks; walk < walks; walk += lines) {
      const auto other = static_cast<int>(walkers.divide(walk));
      const int walker = walk - other * static_cast<int>(walkers.value());
      const Run run = locate(address, parts, other, walker);
      Index global = (run.global & -Index{kChunk}) + column;
      int shared = (run.shared & -kChunk) + column + sharedBase;
      int first = (run.shared & (kChunk - 1)) - column;
      int left = walksRun != 0 ? length + first : limitOf(kMain, parts, mainExtent) - walker;
      if (!run.exists || length + first <= 0) continue;
      WEFT_NO_UNROLL
      while (left > 0) {
        WEFT_UNROLL
        for (int i = 0; i < Batch; ++i, left -= turn, first -= walksRun, global += globalStep, shared += sharedStep) {
          if (i == 0 || left > 0) visit(shared, global, first, length + first);
        }
      }
    }
  }

  /// Visits the chunks that a run fills only in part.
  template <class Visit>
  EIGEN_DEVICE_FUNC WEFT_INLINE void forEachEdge(Index address, CutLengths parts, unsigned thread, unsigned threads,
                                                 const Visit& visit) const {
    const int length = lengthOf(parts);
    WEFT_NO_UNROLL
    for (unsigned edge = thread; edge < 2U * others * mainExtent; edge += threads) {
      const auto other = static_cast<int>(byMainExtent.divide(edge / 2));
      const int step = static_cast<int>(edge / 2) - other * mainExtent;
      const Run run = locate(address, parts, other, step);
      const int head = -(run.shared & (kChunk - 1));
      const int at = edge % 2 == 0 ? head : head + ((length - head) & -kChunk);
      const bool isEdge = edge % 2 == 0 ? at < 0 : at >= 0 && at < length;
      if (isEdge && run.exists && step < limitOf(kMain, parts, mainExtent))
        visit(run.shared + at, run.global + at, -at, length - at);
    }
  }

  static constexpr int kMain = -1;
  static constexpr int kNone = -2;

  int slot = 0;
  int origin = 0;
  Index end = 0;    ///< of the whole operand in memory
  Index reach = 0;  ///< no chunk of a tile ends further than this from its corner
  int low = 0;      ///< of a run, from its first element; negative if it runs backwards
  int bytes = 0;    ///< of a run, in a tile that has one step of each cut loop
  int lowPerStep[2] = {};
  int bytesPerStep[2] = {};
  int cuts[2] = {kNone, kNone};  ///< which of the loops over runs are the cut loops
  Divisor columns{1};            ///< threads across a run
  int lines = 1;                 ///< of such threads
  Divisor walkers{1};            ///< walks along the main loop, so many that the runs of each are aligned alike
  int walks = 1;
  int walksRun = 0;  ///< if there is no main loop, the bytes of a step along the run
  int turn = 0;      ///< a step of a walk: in runs, or else in bytes
  int sharedStep = 0;
  Index globalStep = 0;
  int mainExtent = 1;
  int mainPitch = 0;
  Index mainStride = 0;
  Divisor byMainExtent{1};
  int others = 1;
  int loopCount = 0;
  Loop loops[2 * kMaxTileLoops] = {};

  void listAddresses(AddressList& list) { list.add(end); }

 private:
  struct Run {
    Index global;
    int shared;
    bool exists;
  };

  EIGEN_DEVICE_FUNC int lengthOf(CutLengths parts) const {
    return bytes + (parts[0] - 1) * bytesPerStep[0] + (parts[1] - 1) * bytesPerStep[1];
  }
  EIGEN_DEVICE_FUNC int limitOf(int loop, CutLengths parts, int whole) const {
    return loop == cuts[0] ? parts[0] : loop == cuts[1] ? parts[1] : whole;
  }

  EIGEN_DEVICE_FUNC WEFT_INLINE Run locate(Index address, CutLengths parts, int other, int step) const {
    const int start = low + (parts[0] - 1) * lowPerStep[0] + (parts[1] - 1) * lowPerStep[1];
    Run run{address + start + step * mainStride,
            origin + static_cast<int>(address & (kChunk - 1)) + start + step * mainPitch, true};
    WEFT_NO_UNROLL
    for (int loop = 0; loop < loopCount; ++loop) {
      const auto outer = static_cast<int>(loops[loop].extent.divide(other));
      const int coordinate = other - outer * static_cast<int>(loops[loop].extent.value());
      run = {run.global + coordinate * loops[loop].stride, run.shared + coordinate * loops[loop].pitch,
             run.exists && coordinate < limitOf(loop, parts, others)};
      other = outer;
    }
    return run;
  }
};

/// Lays out one operand's tile.
class StagingPlanner {
 public:
  /// The gaps of an input may be copied with its elements, but those of an output belong to others.
  StagingPlanner(const Nest& nest, const std::array<CutLoops, 2>& groups, int slot, bool isOutput)
      : groups_(groups),
        slot_(slot),
        isOutput_(isOutput),
        end_(rangeOf(nest.operands[slot]).end),
        span_(nest.elementSize(slot)) {
    Index bits = nest.addresses[slot] | kSectorBytes;
    for (int group = 0; group < 2; ++group) {
      const CutLoops& tiles = groups[group];
      for (int loop = 0; loop < tiles.across.count(); ++loop)
        bits |= tiles.across.extent(loop) > 1 ? tiles.across.stride(loop, slot) : 0;
      for (int loop = 0; loop < tiles.inside.count(); ++loop) {
        const Step step{group, loop, tiles.inside.extent(loop), tiles.inside.stride(loop, slot)};
        if (step.extent == 1 || step.stride == 0) continue;
        const auto isSlower = [&](const Step& other) { return std::abs(other.stride) > std::abs(step.stride); };
        steps_.insert(static_cast<int>(std::find_if(steps_.begin(), steps_.end(), isSlower) - steps_.begin()), step);
      }
    }
    alignmentBits_ = bits;
  }

  /// Places the tile at `end`, which it moves on, and writes its strides into `local`.
  WEFT_HOST_LIBRARY Staging place(Index& end, std::array<Loops, 2>& local, int threads) {
    Staging staging{.slot = slot_, .end = end_, .bytes = static_cast<int>(span_)};
    staging.reach = span_ + kPackedBytes;
    for (const Step& step : steps_) staging.reach += (step.extent - 1) * std::max<Index>(step.stride, 0);
    Index before = 0;
    const Step* step = steps_.begin();
    for (; step != steps_.end() && extendsRun(step); ++step) {
      const auto backwards = static_cast<int>(std::min<Index>(step->stride, 0));
      const auto length = static_cast<int>(std::abs(step->stride));
      if (isCut(*step)) {
        staging.lowPerStep[step->group] = backwards;
        staging.bytesPerStep[step->group] = length;
      } else {
        staging.low += static_cast<int>(step->extent - 1) * backwards;
        staging.bytes += static_cast<int>(step->extent - 1) * length;
      }
      before -= (step->extent - 1) * backwards;
      span_ += (step->extent - 1) * length;
      alignmentBits_ |= backwards;
    }
    for (const Step* outer = step; outer != steps_.end(); ++outer) alignmentBits_ |= outer->stride;
    const auto chunks = static_cast<int>(ceilDiv(span_ + slack(), kPackedBytes));
    const auto walkOf = [](const Step& along) {
      return std::pair(ceilDiv(along.extent, periodOf(along.stride)), along.extent);
    };
    const auto isShorter = [&](const Step& a, const Step& b) { return walkOf(a) < walkOf(b); };
    const Step* main = chunks > std::min(threads, kLongRunChunks)
                           ? steps_.end()
                           : std::max_element(step, std::as_const(steps_).end(), isShorter);
    for (; step != steps_.end(); ++step) {
      const auto pitch = static_cast<int>(pitchFor(step->stride));
      const auto extent = static_cast<int>(step->extent);
      local[step->group].stride(step->loop, slot_) = pitch;
      span_ += Index{extent - 1} * pitch;
      if (isCut(*step)) staging.cuts[step->group] = step == main ? Staging::kMain : staging.loopCount;
      if (step == main) {
        std::tie(staging.mainExtent, staging.mainPitch, staging.mainStride) = std::tuple(extent, pitch, step->stride);
      } else {
        staging.loops[staging.loopCount++] = {Divisor(extent), pitch, step->stride};
        staging.others *= extent;
      }
    }
    dealOut(staging, chunks, threads, main != steps_.end());
    staging.origin = static_cast<int>(end + roundUp(before, kPackedBytes));
    end = staging.origin + roundUp(span_ - before, kPackedBytes) + kPackedBytes;
    return staging;
  }

  /// After placing: a power of two, up to a sector, that divides the start of every run.
  Index alignment() const { return alignmentBits_ & -alignmentBits_; }

 private:
  static constexpr int kLongRunChunks = 72;

  static void dealOut(Staging& staging, int chunks, int threads, bool hasMainLoop) {
    const int columns =
        hasMainLoop ? chunks : std::max(threads >> ceilLog2(staging.others), std::min(threads, kWarpSize));
    const int lines = threads / columns;
    const int walkers = walkersFor(staging, lines);
    staging.columns = Divisor(columns);
    staging.lines = lines;
    staging.walkers = Divisor(walkers);
    staging.walks = staging.others * walkers;
    staging.walksRun = hasMainLoop ? 0 : columns * Staging::kChunk;
    staging.turn = hasMainLoop ? walkers : staging.walksRun;
    staging.sharedStep = walkers * staging.mainPitch + staging.walksRun;
    staging.globalStep = walkers * staging.mainStride + staging.walksRun;
    staging.byMainExtent = Divisor(staging.mainExtent);
  }

  /// The steps after which runs are aligned as before.
  static int periodOf(Index stride) {
    return Staging::kChunk >> std::countr_zero(static_cast<unsigned>(stride | Staging::kChunk));
  }

  /// A walk has to find its start, so few long ones are best if the lines of threads share them evenly.
  static int walkersFor(const Staging& staging, int lines) {
    constexpr int kStepsToStart = 4;
    constexpr int kMostTurns = 4;
    const int period = periodOf(staging.mainStride);
    const auto costOf = [&](int walkers) {
      return ceilDiv(staging.others * walkers, lines) * (kStepsToStart + ceilDiv(staging.mainExtent, walkers));
    };
    int best = std::min(period, staging.mainExtent);
    for (int turns = 1; turns <= kMostTurns; ++turns) {
      const int walkers = std::min(std::max(turns * lines / staging.others / period, 1) * period, staging.mainExtent);
      best = costOf(walkers) < costOf(best) ? walkers : best;
    }
    return best;
  }

  /// The most bytes that a run's first chunk has before the run.
  Index slack() const { return std::max<Index>(kPackedBytes - alignment(), 0); }

  struct Step {
    int group;
    int loop;
    Index extent;
    Index stride;
  };

  bool isCut(const Step& step) const { return step.loop == groups_[step.group].cutLoop(); }

  bool extendsRun(const Step* step) const {
    constexpr Index kConflictingBytes = 64;
    constexpr Index kLongRow = 1024;
    if (step != steps_.begin()) {
      const Step& last = step[-1];
      if (isOutput_ && isCut(last) && last.extent < groups_[last.group].cutExtent) return false;
      // Short rows of a round length would all start in the same banks.
      if (last.group > step->group && span_ % kConflictingBytes == 0 && span_ <= kLongRow) return false;
    }
    return isOutput_ ? std::abs(step->stride) == span_ : std::abs(step->stride) <= span_ + kPackedBytes;
  }

  /// The least distance at which two runs share no chunk, and start in different banks.
  Index pitchFor(Index stride) const {
    const Index least = span_ + slack();
    const Index pitch = least + ((stride - least) & (kPackedBytes - 1));
    return pitch % (2 * kPackedBytes) == 0 ? pitch + kPackedBytes : pitch;
  }

  const std::array<CutLoops, 2>& groups_;
  int slot_;
  bool isOutput_;
  Index end_;
  Index span_;
  Index alignmentBits_;
  InlineVector<Step, 2 * kMaxTileLoops> steps_;
};

}  // namespace weft::detail
