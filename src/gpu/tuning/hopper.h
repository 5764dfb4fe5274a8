// What one multiprocessor of a Hopper GPU does in a clock cycle, and how many cycles its waits take. The device gives
// the number of multiprocessors, the clock and the bandwidth of memory.
#pragma once

namespace weft::detail::hopper {

inline constexpr double kHalfFlopsPerClock = 4096;  ///< with wgmma; 8-bit integers have twice as many
inline constexpr double kSplitFlopsPerClock = 560;  ///< for packed floats, as three TF32 products
inline constexpr double kDoubleFlopsPerClock = 256;
inline constexpr double kSharedBytesPerClock = 128;
inline constexpr double kCacheBytesPerClock = 52;  ///< from the L2 cache, while all multiprocessors read it
inline constexpr double kStoredBytesPerClock = 24;
inline constexpr double kCopiedLinesPerClock = 0.5;  ///< of a tensor map's box, whatever their length
inline constexpr double kStoresPerClock = 3;         ///< by the threads that walk a tile

inline constexpr double kLoadClocks = 1000;       ///< from asking for a box to having it
inline constexpr double kHandOverClocks = 150;    ///< for a stage or a tile to pass through its barrier
inline constexpr double kClusterClocks = 1200;    ///< for the blocks of a cluster to start together and meet twice
inline constexpr double kNewBlockClocks = 1500;   ///< from the end of a block to the first load of the next
inline constexpr double kLaunchMicroseconds = 3;  ///< of each further kernel

inline constexpr double kUsableBandwidth = 0.85;    ///< the share of the memory's peak that a copy reaches
inline constexpr int kGroupedMultiprocessors = 16;  ///< that can hold a cluster; a few of these groups have fewer

}  // namespace weft::detail::hopper
