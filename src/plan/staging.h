// Where an operand's tile lies in shared memory. Every stride there equals the one in global memory modulo 16 bytes, so
// the tile moves as aligned 16-byte chunks whatever its element size and its alignment, and stays a strided tensor.
#pragma once

#include "../core/divisor.h"
#include "aliasing.h"
#include "tile_group.h"

namespace weft::detail {

/// A tile's extents along the cut loops of its two groups.
using TileParts = std::array<int, 2>;

/// A tile as runs, each of which is one range of bytes. A thread keeps one column of chunks and steps along the main
/// loop over the runs, or along a long run. Visitors take `(shared, global, first, last)`: bytes [first, last) from the
/// chunk's start are its run.
struct Staging {
  static constexpr int kChunk = kPackedBytes;

  struct Loop {
    Divisor extent;
    int pitch;
    Index stride;
  };

  template <class Visit>
  EIGEN_DEVICE_FUNC WEFT_INLINE void forEachChunk(Index address, TileParts parts, unsigned thread,
                                                  const Visit& visit) const {
    const unsigned line = columns.divide(thread);
    const auto group = static_cast<int>(walkers.divide(line));
    const auto walker = static_cast<int>(line - group * walkers.value());
    const auto column = static_cast<int>(thread - line * columns.value()) * kChunk;
    const int length = lengthOf(parts);
    const int end = walksRun != 0 ? length + kChunk : limitOf(kMain, parts, mainExtent);
    const int turn = walksRun != 0 ? walksRun : static_cast<int>(walkers.value());
    const Index globalStep = static_cast<int>(walkers.value()) * mainStride;
    const int sharedStep = static_cast<int>(walkers.value()) * mainPitch;
    const int runStep = walksRun;
    WEFT_NO_UNROLL
    for (int other = group < groups ? group : others; other < others; other += groups) {
      Run run = locate(address, parts, other, walker);
      int done = column;
      WEFT_NO_UNROLL
      for (int step = run.exists ? walker : end; step < end;
           step += turn, done += runStep, run.global += globalStep, run.shared += sharedStep) {
        const int at = done - (run.shared & (kChunk - 1));
        if (at < length) visit(run.shared + at, run.global + at, -at, length - at);
      }
    }
  }

  /// Visits the chunks that a run fills only in part.
  template <class Visit>
  EIGEN_DEVICE_FUNC WEFT_INLINE void forEachEdge(Index address, TileParts parts, unsigned thread, unsigned threads,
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
  Index end = 0;  ///< of the whole operand in memory
  int low = 0;    ///< of a run, from its first element; negative if it runs backwards
  int bytes = 0;  ///< of a run, in a tile that has one step of each cut loop
  int lowPerStep[2] = {};
  int bytesPerStep[2] = {};
  int cuts[2] = {kNone, kNone};  ///< which of the loops over runs are the cut loops
  Divisor columns{1};            ///< threads across a run
  Divisor walkers{1};            ///< threads along the main loop
  int groups = 1;                ///< threads along the other loops
  int walksRun = 0;              ///< if there is no main loop, the bytes of a step along the run
  int mainExtent = 1;
  int mainPitch = 0;
  Index mainStride = 0;
  Divisor byMainExtent{1};
  int others = 1;
  int loopCount = 0;
  Loop loops[2 * kMaxTileLoops] = {};

 private:
  struct Run {
    Index global;
    int shared;
    bool exists;
  };

  EIGEN_DEVICE_FUNC int lengthOf(TileParts parts) const {
    return bytes + (parts[0] - 1) * bytesPerStep[0] + (parts[1] - 1) * bytesPerStep[1];
  }
  EIGEN_DEVICE_FUNC int limitOf(int loop, TileParts parts, int whole) const {
    return loop == cuts[0] ? parts[0] : loop == cuts[1] ? parts[1] : whole;
  }

  EIGEN_DEVICE_FUNC WEFT_INLINE Run locate(Index address, TileParts parts, int other, int step) const {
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
  StagingPlanner(const Nest& nest, const std::array<TileGroup, 2>& groups, int slot, bool isOutput)
      : groups_(groups),
        slot_(slot),
        isOutput_(isOutput),
        end_(rangeOf(nest.operands[slot]).end),
        span_(nest.elementSize(slot)) {
    Index bits = nest.addresses[slot] | kSectorBytes;
    for (int group = 0; group < 2; ++group) {
      const TileGroup& tiles = groups[group];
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
  WEFT_OUTLINE Staging place(Index& end, std::array<Loops, 2>& local, int threads) {
    Staging staging{.slot = slot_, .end = end_, .bytes = static_cast<int>(span_)};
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
    const auto isShorter = [](const Step& a, const Step& b) { return a.extent < b.extent; };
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
    const int columns = hasMainLoop ? chunks : std::max(threads >> ceilLog2(staging.others), std::min(threads, 32));
    // Each group finds its place once for all its steps along the main loop, so many groups are best if they share
    // evenly.
    const int lines = threads / columns;
    const auto turns = [&](int groups) {
      return ceilDiv(staging.others, groups) * (2 + ceilDiv(staging.mainExtent, lines / groups));
    };
    for (int groups = 2; groups <= std::min(lines, staging.others); ++groups)
      staging.groups = turns(groups) < turns(staging.groups) ? groups : staging.groups;
    staging.columns = Divisor(columns);
    staging.walkers = Divisor(hasMainLoop ? threads / columns / staging.groups : 1);
    staging.walksRun = hasMainLoop ? 0 : columns * Staging::kChunk;
    staging.byMainExtent = Divisor(staging.mainExtent);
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

  const std::array<TileGroup, 2>& groups_;
  int slot_;
  bool isOutput_;
  Index end_;
  Index span_;
  Index alignmentBits_;
  InlineVector<Step, 2 * kMaxTileLoops> steps_;
};

}  // namespace weft::detail
