#pragma once

#include "../core/grid.h"
#include "program.h"

namespace weft::detail {

/// Writes a kernel over a grid into the workspace's report. True if it must not run.
WEFT_OUTLINE inline bool skipsGrid(const Program& program, const char* name, const Grid& grid) {
  if (grid.size() == 0) return true;
  return program.isWatched() && program.announce({name, {{grid.inner, grid.length, grid.outer}}, 0, grid.size()});
}

}  // namespace weft::detail
