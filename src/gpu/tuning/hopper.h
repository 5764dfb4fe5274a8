// What one multiprocessor of a Hopper GPU does in a clock cycle, and how many cycles its waits take. The device gives
// the number of multiprocessors, the clock and the bandwidth of memory.
#pragma once

namespace weft::detail::hopper {

inline constexpr double kHalfFlopsPerClock = 4096;  ///< with wgmma; 8-bit integers have twice as many
inline constexpr double kSplitFlopsPerClock = 560;  ///< for packed floats, as three TF32 products
inline constexpr double kDoubleFlopsPerClock = 256;
inline constexpr double kSharedBytesPerClock = 128;
inline constexpr double kLoadClocks = 1200;         ///< from asking memory for a box to having it
inline constexpr double kUsableBandwidth = 0.9;     ///< the share of the memory's peak that a copy reaches
inline constexpr double kLaunchMicroseconds = 3;    ///< of each further kernel
inline constexpr int kGroupedMultiprocessors = 16;  ///< that can hold a cluster; a few of these groups have fewer

/// The rates that NVIDIA does not publish. scripts/refit measures them.
struct Rates {
  double startClocks = 5820;              ///< of a kernel that follows another, with its first load and its last store
  double usableDoubleArithmetic = 0.832;  ///< the share of the tensor cores' peak that lasts
  double stageBytesPerClock = 128;        ///< that copies write to the stages, and warp groups read from them
  double cacheBytesPerClock = 47.6;       ///< from the L2 cache, while all multiprocessors read it
  double storedBytesPerClock = 29.5;
  double storedRunClocks = 0.546;      ///< for each cache line that a store touches
  double copiedLinesPerClock = 0.403;  ///< of a tensor map's box, whatever their length
  double unalignedLine = 1.54;         ///< as so many aligned ones
  double storesPerClock = 3.32;        ///< by the threads that walk a tile
  double gatheredSumsPerClock = 30;    ///< where neighbours in the output are not neighbours in a tile
  double stepClocks = 338;             ///< for a stage to pass through its barriers
  double tileClocks = 1080;            ///< likewise for a tile
  double clusterClocks = 3400;         ///< for the blocks of a cluster to start together and meet twice
  double pairClocks = 3000;            ///< likewise for a pair that shares its loads
  double smallBlockStoring = 2.13;     ///< how many times longer two warps take to store a tile than six
  double newBlockClocks = 1500;        ///< from the end of a block to the first load of the next
  double instructionsOfWord = 11.9;    ///< to fetch and split a float
  double instructionsOfBlock = 54;     ///< for the four products of 16 x 8 x 16 floats, and their checks
  double readRunBytes = 5.69;          ///< that starting a run of memory costs a load
  double storedRunBytes = 22;          ///< likewise for a store
  double splitRunBytes = 90.8;         ///< and for one that starts or ends within a sector
  double interference = 0.255;         ///< by which two equal kinds of work that run at once take longer than one
};
inline constexpr Rates kRates;

}  // namespace weft::detail::hopper
