// How the ranks share an einsum. Each takes a range of one index, the lead. Operands that have that index are split
// along it, and the parts of the others visit every rank in turn.
#pragma once

#include "split.h"

namespace weft::detail {

struct SplitOperand {
  /// The axis that runs along an index, or `replicated`. One that stretches does not count.
  Index axisOf(Index index, IndexSpan joint) const {
    if (!split.isReplicated() && runsAlong(split.axis, index, joint)) return split.axis;
    for (Index axis = 0; axis < std::ssize(extents); ++axis) {
      if (runsAlong(axis, index, joint)) return axis;
    }
    return replicated;
  }

  bool runsAlong(Index axis, Index index, IndexSpan joint) const {
    return indices[axis] == index && extents[axis] == joint[index];
  }

  IndexSpan extents;
  const std::uint8_t* indices;
  Split split;
};

struct EinsumSplit {
  /// Of the indices that some operand is split along, the one that moves the fewest elements leads.
  WEFT_OUTLINE EinsumSplit(Span<const SplitOperand> operands, IndexSpan joint, int resultRank, int ranks) {
    const IndexSpan extents = joint.first(resultRank);
    double least = std::numeric_limits<double>::infinity();
    for (const SplitOperand& operand : operands) {
      if (operand.split.isReplicated()) continue;
      const Split candidate{operand.indices[operand.split.axis], operand.split.bounds};
      if (!operand.runsAlong(operand.split.axis, candidate.axis, joint)) continue;
      const double moved = elementsReceived(operands, joint, candidate, resultRank, ranks);
      if (moved < least) lead = candidate;
      least = std::min(least, moved);
    }
    sumsLead = lead.axis >= resultRank;
    if (!sumsLead) {
      result = lead;
    } else if (resultRank > 0) {
      result = Split::of("einsum", extents, std::max_element(extents.begin(), extents.end()) - extents.begin(), ranks);
    }
  }

  /// How an operand must be split to stay where it is, or nothing if its parts must visit.
  static std::optional<Split> restingSplit(const SplitOperand& operand, IndexSpan joint, const Split& lead) {
    if (operand.split.isReplicated()) return Split{};
    const Index axis = lead.isReplicated() ? replicated : operand.axisOf(lead.axis, joint);
    return axis == replicated ? std::nullopt : std::optional(Split{axis, lead.bounds});
  }

  Split lead;  ///< of the indices
  Split result;
  bool sumsLead = false;  ///< the ranks' sums are added up, one part of the result at a time

 private:
  static double elementsReceived(Span<const SplitOperand> operands, IndexSpan joint, const Split& lead, int resultRank,
                                 int ranks) {
    const bool isSummed = lead.axis >= resultRank;
    double moved = isSummed ? static_cast<double>(product(joint.first(resultRank))) : 0;
    double visits = isSummed && resultRank > 0 ? ranks : 1;
    for (const SplitOperand& operand : operands) {
      const auto size = static_cast<double>(product(operand.extents));
      const std::optional<Split> resting = restingSplit(operand, joint, lead);
      if (!resting) {
        moved += size * std::exchange(visits, visits * ranks);
      } else if (*resting != operand.split) {
        moved += size / ranks;
      }
    }
    return moved;
  }
};

}  // namespace weft::detail
