// How blocks share fused rows that span several tiles.
#pragma once

#include "plan.h"

namespace weft::detail {

/// A team of blocks takes one tile of rows, and each member a stretch of the tiles along them.
struct RowTeam {
  /// A larger team merges its totals in squads of this many, whose first members then stand for them.
  static constexpr int kSquad = 16;

  /// The times that totals go between the members in one merge.
  int rounds() const {
    int count = 0;
    for (Index size = members; size > 1; size = ceilDiv(size, kSquad)) ++count;
    return count;
  }

  /// The totals that the members write for one row in one merge.
  Index messages() const {
    Index count = 0;
    for (Index size = members; size > 1; size = ceilDiv(size, kSquad)) count += size;
    return count;
  }

  Index members;
  Index steps;  ///< the tiles of each member; the last may have fewer
};

/// Whether a team with a block for each tile would be quick to merge, and one of several that take turns with memory.
inline bool suitsOneTeam(const StagedPlan& plan, Index resident) {
  constexpr Index kMostTotals = 6144;
  return plan.groups[1].tiles() <= resident / 3 && plan.groups[1].tiles() * plan.groups[0].size() <= kMostTotals;
}

/// The team that ends soonest, if `resident` blocks run at once. A larger team reads less again, but waits more.
WEFT_LIBRARY RowTeam rowTeamFor(const StagedPlan& plan, Index reductions, Index resident) {
  const Index tiles = plan.groups[1].tiles();
  const auto teamOf = [tiles](Index most) {
    return RowTeam{ceilDiv(tiles, ceilDiv(tiles, most)), ceilDiv(tiles, most)};
  };
  if (suitsOneTeam(plan, resident)) return teamOf(tiles);
  // A pass through a tile, a transfer of one, and a round of a merge each take about as long.
  const auto costOf = [&](const RowTeam& team) {
    const Index passes = team.steps * (reductions + 1);
    const Index transfers = 2 * team.steps + reductions * (team.steps - 1);
    return ceilDiv(plan.groups[0].tiles(), resident / team.members) * (passes + transfers + reductions * team.rounds());
  };
  RowTeam best = teamOf(std::min(tiles, resident));
  for (RowTeam team = best; team.members > 1;) {
    team = teamOf(team.members - 1);
    if (costOf(team) < costOf(best)) best = team;
  }
  return best;
}

/// The clock cycles by which each block starts after the one before. Teams that start together stay in step, and would
/// all load, and then all compute.
inline unsigned staggerFor(const RowTeam& team, Index rowTiles, Index blocks) {
  constexpr Index kCyclesInAll = 44000;
  const Index teams = blocks / team.members;
  return team.steps == 1 && teams >= 5 && rowTiles >= 3 * teams ? static_cast<unsigned>(kCyclesInAll / blocks) : 0;
}

}  // namespace weft::detail
