// Where an operand's tile lies in shared memory. Every stride there equals the one in global memory modulo 16 bytes, so
// the tile moves as aligned 16-byte chunks whatever its element size and its alignment, and stays a strided tensor.
#pragma once

#include "../core/divisor.h"
#include "tile_group.h"

namespace weft::detail {

/// A tile's extents along the cut loops of its two groups.
using TileParts = std::array<int, 2>;

/// A tile as runs, each of which is one range of bytes.
struct Staging {
  struct Loop {
    Divisor extent;
    int pitch;
    Index stride;
  };

  /// Calls `visit(shared, global, first, last)` for a thread's chunks. Bytes [first, last) of a chunk are in its run;
  /// that range may reach past both of its ends.
  template <class Visit>
  EIGEN_DEVICE_FUNC WEFT_INLINE void forEachChunk(Index address, TileParts parts, unsigned thread, unsigned threads,
                                                  const Visit& visit) const {
    constexpr int kChunk = kPackedBytes;
    const int start = low + (parts[0] - 1) * lowPerStep[0] + (parts[1] - 1) * lowPerStep[1];
    const int length = bytes + (parts[0] - 1) * bytesPerStep[0] + (parts[1] - 1) * bytesPerStep[1];
    const auto limitOf = [&](int loop) { return loop == cuts[0] ? parts[0] : loop == cuts[1] ? parts[1] : runs; };
    const int first = static_cast<int>(thread & ((1U << threadBits) - 1)) * kChunk;
    const int end = innerRuns * std::min(limitOf(innerLoops), outermostExtent);
    WEFT_NO_UNROLL
    for (int run = static_cast<int>(thread >> threadBits); run < end; run += static_cast<int>(threads >> threadBits)) {
      Index global = address + start;
      int shared = originAt(address) + start;
      int rest = run;
      bool exists = true;
      WEFT_NO_UNROLL
      for (int loop = 0; loop < innerLoops; ++loop) {
        const auto outer = static_cast<int>(loops[loop].extent.divide(rest));
        const int coordinate = rest - outer * static_cast<int>(loops[loop].extent.value());
        global += coordinate * loops[loop].stride;
        shared += coordinate * loops[loop].pitch;
        exists = exists && coordinate < limitOf(loop);
        rest = outer;
      }
      global += rest * outermostStride;
      shared += rest * outermostPitch;
      WEFT_NO_UNROLL
      for (int at = first - (shared & (kChunk - 1)); exists && at < length; at += kChunk << threadBits) {
        visit(shared + at, global + at, -at, length - at);
      }
    }
  }

  EIGEN_DEVICE_FUNC int originAt(Index address) const {
    return origin + static_cast<int>(address & (kPackedBytes - 1));
  }

  int slot = 0;
  int origin = 0;
  int low = 0;    ///< of a run, from its first element; negative if it runs backwards
  int bytes = 0;  ///< of a run, in a tile that has one step of each cut loop
  int lowPerStep[2] = {};
  int bytesPerStep[2] = {};
  int threadBits = 0;  ///< 2^threadBits threads share a run
  int runs = 1;
  int innerRuns = 1;
  int innerLoops = 0;
  int cuts[2] = {-1, -1};  ///< which of the loops over runs are the cut loops
  int outermostExtent = 1;
  int outermostPitch = 0;
  Index outermostStride = 0;
  Loop loops[2 * kMaxTileLoops - 1] = {};
};

/// Lays out one operand's tile.
class StagingPlanner {
 public:
  /// The gaps of an input may be copied with its elements, but those of an output belong to others.
  StagingPlanner(const Nest& nest, const std::array<TileGroup, 2>& groups, int slot, bool isOutput)
      : groups_(groups), slot_(slot), isOutput_(isOutput), span_(nest.elementSize(slot)) {
    Index bits = nest.addresses[slot] | kPackedBytes;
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
    Staging staging{.slot = slot_, .bytes = static_cast<int>(span_)};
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
    const Index chunks = ceilDiv(span_, kPackedBytes);
    for (const Step* outer = step; outer != steps_.end(); ++outer) alignmentBits_ |= outer->stride;
    for (int loop = 0; step != steps_.end(); ++step, ++loop) {
      const Index pitch = pitchFor(step->stride);
      local[step->group].stride(step->loop, slot_) = pitch;
      span_ += (step->extent - 1) * pitch;
      if (isCut(*step)) staging.cuts[step->group] = loop;
      staging.innerLoops = loop;
      staging.innerRuns = std::exchange(staging.runs, staging.runs * static_cast<int>(step->extent));
      staging.outermostExtent = static_cast<int>(step->extent);
      staging.outermostPitch = static_cast<int>(pitch);
      staging.outermostStride = step->stride;
      if (step + 1 != steps_.end())
        staging.loops[loop] = {Divisor(staging.outermostExtent), staging.outermostPitch, step->stride};
    }
    staging.threadBits = std::min(
        std::max(std::min(floorLog2(chunks), floorLog2(32)), floorLog2(threads / staging.runs)), floorLog2(threads));
    staging.origin = static_cast<int>(end + roundUp(before, kPackedBytes));
    end = staging.origin + roundUp(span_ - before, kPackedBytes) + kPackedBytes;
    return staging;
  }

 private:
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
    const Index least = span_ + kPackedBytes - (alignmentBits_ & -alignmentBits_);
    const Index pitch = least + ((stride - least) & (kPackedBytes - 1));
    return pitch % (2 * kPackedBytes) == 0 ? pitch + kPackedBytes : pitch;
  }

  const std::array<TileGroup, 2>& groups_;
  int slot_;
  bool isOutput_;
  Index span_;
  Index alignmentBits_;  ///< its lowest bit divides the start of every run
  InlineVector<Step, 2 * kMaxTileLoops> steps_;
};

}  // namespace weft::detail
