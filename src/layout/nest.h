// From operands' accesses to the loops that visit them all together.
#pragma once

#include "loops.h"
#include "stride_editor.h"

namespace weft::detail {

using Cuts = InlineVector<Index, kMaxRank>;

/// Adds the coordinates at which an access's modes of `axis` wrap. False, with no change, if they do not nest.
WEFT_LIBRARY bool addCuts(Cuts& cuts, const Access& access, int axis) {
  // Nearly always an axis has one mode at most, and needs no search.
  const Mode* only = nullptr;
  int count = 0;
  for (const Mode& mode : access.modes) {
    only = mode.axis == axis ? &mode : only;
    count += mode.axis == axis ? 1 : 0;
  }
  if (count == 1 && cuts.empty()) cuts.push(only->extent);
  if (count == 0 || (count == 1 && cuts.size() == 1 && cuts[0] == only->extent)) return true;

  Cuts joined = cuts;
  Index cut = 1;
  for (const Mode& mode : access.modes) {
    if (mode.axis != axis) continue;
    cut *= mode.extent;
    const Index* next = std::lower_bound(joined.begin(), joined.end(), cut);
    if (next != joined.end() && *next == cut) continue;
    if ((next != joined.end() && *next % cut != 0) || (next != joined.begin() && cut % next[-1] != 0)) return false;
    joined.insert(static_cast<int>(next - joined.begin()), cut);
  }
  cuts = joined;
  return true;
}

inline AxisSet axesOf(Span<const Access> operands) {
  AxisSet axes = 0;
  for (const Access& operand : operands) axes |= operand.axes();
  return axes;
}

inline bool splitsAnAxis(const Access& access) { return std::popcount(access.axes()) != access.modes.size(); }

/// Flattens the operands that split an axis in a way that clashes with an earlier one's, as (2, 3) does with (3, 2).
WEFT_LIBRARY void reconcile(Span<Access> operands, Program& program) {
  if (std::count_if(operands.begin(), operands.end(), splitsAnAxis) < 2) return;
  for (const int axis : axesInLayout(axesOf(operands), ColMajor)) {
    Cuts cuts;
    for (Access& operand : operands) {
      if (!addCuts(cuts, operand, axis)) StrideEditor({}, program).flatten(operand);
    }
  }
}

/// Nearly always an axis is one loop, and needs no cuts. False, with no change, if it is not.
inline bool tryAddWholeAxis(Loops& loops, Span<const Access> operands, int axis) {
  const int loop = loops.push(1);
  for (int i = 0; i < loops.operands(); ++i) {
    int found = 0;
    for (const Mode& mode : operands[i].modes) {
      if (mode.axis != axis) continue;
      if (++found > 1 || mode.extent < 2 || (loops.extent(loop) != 1 && loops.extent(loop) != mode.extent))
        return loops.erase(loop), false;
      loops.extent(loop) = mode.extent;
      loops.stride(loop, i) = mode.stride;
    }
  }
  return true;
}

/// The loops over some axes of reconciled operands, in layout order. An operand without an axis repeats along it.
WEFT_LIBRARY Loops loopsOver(Span<const Access> operands, AxisSet axes, int layout) {
  Loops loops(static_cast<int>(operands.size()));
  for (const int axis : axesInLayout(axes & axesOf(operands), layout)) {
    if (tryAddWholeAxis(loops, operands, axis)) continue;
    Cuts cuts;
    for (const Access& operand : operands) addCuts(cuts, operand, axis);
    for (Index unit = 1; const Index cut : cuts) {
      const int loop = loops.push(cut / unit);
      for (int i = 0; i < loops.operands(); ++i)
        loops.stride(loop, i) = cut == 0 ? 0 : operands[i].offsetAt(axis, unit);
      unit = cut;
    }
  }
  return loops;
}

/// How a reduction ends if it is a part of a longer one.
struct FoldEnding {
  bool keepsTotals = false;  ///< the destination takes the reducer's accumulators
  Index terms = 0;           ///< of each result in all, or 0 for those that are folded here
};

/// A kernel's operands and loops. Operand 0 is the destination.
struct Nest {
  /// `foldedAxes` are those that the kernel reduces or scans.
  WEFT_HOST_LIBRARY Nest(Span<const Access> accesses, AxisSet foldedAxes, int layout)
      : operands(accesses),
        kept(loopsOver(accesses, ~foldedAxes, layout)),
        folded(loopsOver(accesses, foldedAxes, layout)) {
    for (const Access& access : accesses) addresses.push(access.address);
  }

  int count() const { return static_cast<int>(operands.size()); }
  Index elementSize(int operand) const { return operands[operand].type->size; }

  /// The input that most bytes come from, or the destination if no input is in memory.
  WEFT_HOST_LIBRARY int lead() const {
    int best = 0;
    Index most = 0;
    for (int operand = 1; operand < count(); ++operand) {
      const Index bytes = operands[operand].distinct() * elementSize(operand);
      if (bytes > most) best = operand;
      most = std::max(most, bytes);
    }
    return best;
  }

  /// Orders both groups for reading. A reducer that cannot merge must meet its inputs in their logical order.
  WEFT_HOST_LIBRARY void optimiseForReading(bool keepsOrder) {
    kept.optimiseFor(lead());
    keepsOrder ? folded.merge() : folded.optimiseFor(lead());
  }

  /// Moves inwards some kept loops along which the lead input repeats, and returns their size.
  WEFT_HOST_LIBRARY Index shareLead() {
    constexpr Index kMostSharing = 64;
    Index sharing = 1;
    for (int loop = 0, moved = 0, slot = lead(); slot != 0 && loop < kept.count(); ++loop) {
      if (kept.stride(loop, slot) != 0 || sharing * kept.extent(loop) > kMostSharing) continue;
      sharing *= kept.extent(loop);
      kept.move(loop, moved++);
    }
    return sharing;
  }

  Index terms() const { return ending.terms != 0 ? ending.terms : folded.size(); }

  /// Whether neighbours in the lead's memory go into one result.
  bool foldsInnermost() const { return folded.reach(0, lead()) < kept.reach(0, lead()) || kept.size() == 1; }

  Span<const Access> operands;  ///< only while it is planned: a step that holds a nest outlives them
  PerSlot addresses;
  Loops kept;
  Loops folded;
  FoldEnding ending;
};

/// Calls `launch` on parts of a nest whose results each lie within 2^31 bytes, as a tile's must for it to be large.
WEFT_LIBRARY void forEachNearSubnest(Nest& nest, FunctionRef<Nest&> launch) {
  Index span = 0;
  int widest = 0;
  Index widestStride = 0;
  for (int loop = 0; loop < nest.kept.count(); ++loop) {
    const Index stride = nest.kept.extent(loop) > 1 ? std::abs(nest.kept.stride(loop, 0)) : 0;
    span += (nest.kept.extent(loop) - 1) * stride;
    if (stride > widestStride) std::tie(widest, widestStride) = std::pair(loop, stride);
  }
  if (span <= std::numeric_limits<int>::max()) return launch(nest);
  const Index extent = nest.kept.extent(widest);
  for (const auto& [start, end] : {std::pair<Index, Index>(0, extent / 2), std::pair(extent / 2, extent)}) {
    Nest part = nest;
    for (int slot = 0; slot < nest.count(); ++slot) part.addresses[slot] += start * nest.kept.stride(widest, slot);
    part.kept.extent(widest) = end - start;
    forEachNearSubnest(part, launch);
  }
}

/// Whether an access has each mode along which another one moves.
inline bool hasStepsOf(const Access& access, const Access& other) {
  return std::all_of(other.modes.begin(), other.modes.end(), [&](const Mode& step) {
    return step.stride == 0 || std::any_of(access.modes.begin(), access.modes.end(), [&](const Mode& own) {
             return own.axis == step.axis && own.extent == step.extent && own.stride == step.stride;
           });
  });
}

/// Whether two accesses give the same address for all coordinates.
WEFT_LIBRARY bool isSameMapping(const Access& a, const Access& b) {
  if (a.address != b.address || a.type->size != b.type->size) return false;
  if (!splitsAnAxis(a) && !splitsAnAxis(b) && hasStepsOf(a, b) && hasStepsOf(b, a)) return true;
  for (const int axis : axesInLayout(a.axes() | b.axes(), ColMajor)) {
    Cuts cuts;
    if (!addCuts(cuts, a, axis) || !addCuts(cuts, b, axis)) return false;
    for (Index unit = 1; const Index cut : cuts) {
      if (a.offsetAt(axis, unit) != b.offsetAt(axis, unit)) return false;
      unit = cut;
    }
  }
  return true;
}

}  // namespace weft::detail
