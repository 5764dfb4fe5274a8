// The plan of a GPU kernel that stages its operands' tiles in shared memory: reductions, scans, fused rows, transposes.
#pragma once

#include "staging.h"
#include "thread_map.h"

namespace weft::detail {

/// Which operands have a tile, and which of them share one.
class StagedOperands {
 public:
  static constexpr int kDirect = -1;

  WEFT_HOST_LIBRARY StagedOperands(const Nest& nest, bool stagesOutput) : owners_(nest.count(), kDirect) {
    const Index elements = nest.kept.size() * nest.folded.size();
    for (int slot = stagesOutput ? 0 : 1; slot < nest.count(); ++slot) {
      if (nest.elementSize(slot) == 0) continue;
      int owner = 1;
      while (owner < slot && !(nest.addresses[owner] == nest.addresses[slot] && movesAlike(nest, owner, slot))) ++owner;
      // A thread writes a result where it read that element, so one input can lie in the output's tile.
      const bool fitsOutput = stagesOutput && slot > 0 && !outputIsShared_ && movesAlike(nest, 0, slot) &&
                              (nest.addresses[0] - nest.addresses[slot]) % kPackedBytes == 0;
      owners_[slot] = owner < slot ? owners_[owner] : fitsOutput ? 0 : slot;
      if (owner >= slot && slot > 0) loaded_.push_back(slot);
      outputIsShared_ = outputIsShared_ || fitsOutput;
      if (owners_[slot] == slot && nest.operands[slot].distinct() > elements / 8)
        bytesPerElement_ += nest.elementSize(slot);
    }
  }

  /// The slot whose tile an operand lies in.
  int ownerOf(int slot) const { return owners_[slot]; }
  const std::vector<int>& loaded() const { return loaded_; }
  Index bytesPerElement() const { return std::max<Index>(bytesPerElement_, 1); }

 private:
  static bool movesAlike(const Nest& nest, int a, int b) {
    bool all = nest.elementSize(a) == nest.elementSize(b);
    for (const Loops* loops : {&nest.kept, &nest.folded}) {
      for (int loop = 0; loop < loops->count(); ++loop) all = all && loops->stride(loop, a) == loops->stride(loop, b);
    }
    return all;
  }

  std::vector<int> owners_;
  std::vector<int> loaded_;
  Index bytesPerElement_ = 0;
  bool outputIsShared_ = false;
};

/// The first group is the nest's kept loops, and the second its folded ones.
struct StagedPlan {
  WEFT_HOST_LIBRARY StagedPlan(const Nest& nest, const StagedOperands& operands, CutLoops first, CutLoops second,
                               int blockThreads, const StagedWork& work)
      : groups{std::move(first), std::move(second)},
        local{groups[0].inside, groups[1].inside},
        origins(nest.count(), StagedOperands::kDirect),
        threads(blockThreads),
        sharedBytes(roundUp(work.scratchBytes * blockThreads, kPackedBytes)) {
    if (work.mayOverlapTiles) overlapTiles(nest, work.keepsRows);
    std::vector<Staging> stagings(nest.count());
    for (int slot = 0; slot < nest.count(); ++slot) {
      const int owner = operands.ownerOf(slot);
      if (owner == StagedOperands::kDirect) continue;
      stagings[slot] = owner == slot ? StagingPlanner(nest, groups, slot, slot == 0).place(sharedBytes, local, threads)
                                     : stagings[owner];
      stagings[slot].slot = slot;
      stagings[slot].end = rangeOf(nest.operands[slot]).end;
      origins[slot] = stagings[slot].origin;
      for (Loops& loops : local) {
        for (int loop = 0; loop < loops.count(); ++loop) loops.stride(loop, slot) = loops.stride(loop, owner);
      }
    }
    output = stagings[0];
    for (const int slot : operands.loaded()) inputs.push_back(stagings[slot]);
  }

  /// Takes the line out of the second group's local loops, and deals the tile out to the threads.
  WEFT_HOST_LIBRARY void share(const Nest& nest, const StagedWork& work) {
    int longest = 0;
    for (int loop = 1; loop < local[1].count() && !work.isSerial; ++loop)
      longest = local[1].extent(loop) > local[1].extent(longest) ? loop : longest;
    lineIsCut = longest == groups[1].cutLoop();
    line = Loops(nest.count());
    line.take(local[1], longest);
    if (local[1].count() == 0) local[1].push(1);
    const std::array<int, 2> slots{nest.lead(), work.stagesOutput ? 0 : nest.lead()};
    sharing =
        ThreadMapPlanner(local[0], local[1], line, slots, {nest.elementSize(slots[0]), nest.elementSize(slots[1])})
            .choose(threads, work);
  }

  /// Takes the strides of an output that is not staged from a nest that is otherwise the same.
  WEFT_HOST_LIBRARY void redirectOutput(const Nest& nest) {
    const int cut = groups[0].cutLoop();
    for (int loop = 0; loop < nest.kept.count(); ++loop) {
      const Index stride = nest.kept.stride(loop, 0);
      if (loop <= cut) local[0].stride(loop, 0) = stride;
      if (loop >= cut) groups[0].across.stride(loop - cut, 0) = loop == cut ? stride * groups[0].cutLength() : stride;
    }
  }

  /// Whether the tile fits this much shared memory, and the offsets within it 32 bits.
  WEFT_HOST_LIBRARY bool fits(Index bytes) const {
    bool all = sharedBytes <= bytes;
    for (int slot = 0; slot < local[0].operands(); ++slot) {
      Index reach = 0;
      for (const Loops& loops : local) {
        for (int loop = 0; loop < loops.count(); ++loop)
          reach += (loops.extent(loop) - 1) * std::abs(loops.stride(loop, slot));
      }
      all = all && reach <= std::numeric_limits<int>::max();
    }
    return all;
  }

  Index tiles() const { return groups[0].tiles() * groups[1].tiles(); }

  std::array<CutLoops, 2> groups;
  std::array<Loops, 2> local;  ///< a tile's rows and lines, with shared-memory strides for the staged operands
  Loops line;
  bool lineIsCut = false;
  std::vector<Index> origins;
  std::vector<Staging> inputs;
  Staging output{};
  ThreadMap sharing{};
  int threads;
  Index sharedBytes;

 private:
  /// Two blocks that each write a part of one sector are slow. Where cuts of the first group split sectors of the
  /// output, tiles overlap, and the one in which a sector starts writes all of it.
  WEFT_HOST_LIBRARY void overlapTiles(const Nest& nest, bool evensOut) {
    CutLoops& group = groups[0];
    if (group.across.extent(0) == 1) return;
    StagingPlanner planner(nest, groups, 0, true);
    Index end = 0;
    std::array<Loops, 2> unused = local;
    const Staging trial = planner.place(end, unused, threads);
    const Index stride = trial.bytesPerStep[0];
    if (stride == 0 || trial.lowPerStep[0] != 0 || planner.alignment() >= kSectorBytes) return;
    const Index steps = ceilDiv(kSectorBytes - std::min(planner.alignment(), stride & -stride), stride);
    if (3 * steps > group.cutLength()) return;
    Index advance = group.cutLength() - steps;
    if (evensOut) {
      // A block that stays with its rows would idle in a short last tile.
      const Index longest = (group.cutLength() << ceilLog2(group.size())) / group.size();
      advance = ceilDiv(group.cutExtent - steps, ceilDiv(group.cutExtent - steps, longest - steps));
    }
    group.overlap(steps, advance);
    local[0] = group.inside;
  }
};

}  // namespace weft::detail
