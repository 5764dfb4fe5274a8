// What one multiprocessor of a Hopper GPU does in a clock cycle, and how many cycles its waits take. The device gives
// the number of multiprocessors, the clock and the bandwidth of memory.
#pragma once

namespace weft::detail::hopper {

inline constexpr double kHalfFlopsPerClock = 4096;  ///< with wgmma; 8-bit integers have twice as many
inline constexpr double kSplitFlopsPerClock = 560;  ///< for packed floats, as three TF32 products
inline constexpr double kDoubleFlopsPerClock = 256;
inline constexpr double kSharedBytesPerClock = 128;
inline constexpr double kLaunchMicroseconds = 3;    ///< of each further kernel
inline constexpr int kGroupedMultiprocessors = 16;  ///< that can hold a cluster; a few of these groups have fewer

/// The rates that NVIDIA does not publish. scripts/refit measures them.
struct Rates {
  double cacheBytesPerClock = 52;  ///< from the L2 cache, while all multiprocessors read it
  double storedBytesPerClock = 24;
  double copiedLinesPerClock = 0.5;  ///< of a tensor map's box, whatever their length
  double storesPerClock = 3;         ///< by the threads that walk a tile
  double loadClocks = 1000;          ///< from asking for a box to having it
  double stepClocks = 150;           ///< for a stage to pass through its barriers
  double tileClocks = 150;           ///< likewise for a tile
  double clusterClocks = 1200;       ///< for the blocks of a cluster to start together and meet twice
  double newBlockClocks = 1500;      ///< from the end of a block to the first load of the next
  double instructionsOfWord = 6;     ///< to fetch and split a float
  double instructionsOfBlock = 30;   ///< for the three products of 16 x 8 x 16 floats, and their checks
  double readRunBytes = 16;          ///< that starting a run of memory costs a load
  double storedRunBytes = 16;        ///< likewise for a store, or twice as many if it ends within a sector
  double usableBandwidth = 0.85;     ///< the share of the memory's peak that a copy reaches
  double interference = 0.15;        ///< the share of the shorter of two kinds of work that the longer does not hide
};
inline constexpr Rates kRates;

}  // namespace weft::detail::hopper
