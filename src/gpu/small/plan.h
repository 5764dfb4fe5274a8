// Work that the cache holds is bound by latency, on the host and on the GPU. It is read where it lies, by teams of
// threads that need no tiles.
#pragma once

#include <optional>

#include "../common/lanes.h"

namespace weft::detail {

/// Work is small up to this many elements. Tests lower it to reach the staged engine with small tensors.
inline constinit Index mostSmallGpuElements = Index{1} << 18;

inline constexpr int kSmallLoops = 3;
inline constexpr int kSmallLanes = 4;

/// Whether work is small. Neighbouring threads that read far apart fetch a sector for each element. Launch settings
/// are about tiles, so any that is given asks for those.
inline bool isSmallOnGpu(Index elements, bool isCoalesced, const LaunchSettings& settings) {
  return elements > 0 && elements <= mostSmallGpuElements / (isCoalesced ? 1 : 4) && settings.areDefaults();
}

/// Each row has a team of neighbouring threads, a power of two.
struct TeamPlan {
  int teamBits;
  int threads;  ///< in a block
  Index blocks;
};

/// None unless the nest, which is ordered for reading, is small and has few loops.
WEFT_LIBRARY std::optional<TeamPlan> planTeams(const Nest& nest, const LaunchSettings& settings) {
  constexpr Index kLongestRow = 16384;
  constexpr int kFewestThreads = 128;
  const Index rows = nest.kept.size();
  const Index length = nest.folded.size();
  if (nest.folded.count() > 1 || nest.kept.count() > kSmallLoops || length > kLongestRow ||
      rows > mostSmallGpuElements || !isSmallOnGpu(rows * length, nest.foldsInnermost(), settings))
    return std::nullopt;
  const int teamBits = std::min(ceilLog2(ceilDiv(length, kSmallLanes)), floorLog2(kMaxBlock));
  if (!isNear(nest.folded, 0, Index{1} << teamBits)) return std::nullopt;
  const int threads = std::max(1 << teamBits, kFewestThreads);
  return TeamPlan{teamBits, threads, ceilDiv(rows, threads >> teamBits)};
}

}  // namespace weft::detail
