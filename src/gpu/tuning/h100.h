// The constants of the contraction's cost model, in microseconds on an H100. docs/architecture.md says how they were
// fitted; they rank schedules well, and mean little one by one.
#pragma once

namespace weft::detail::h100 {

// One step of K. Multiplying is by `ContractionKernel`, and by elements of 2, 4 and 8 bytes.
inline constexpr double kMultiplying[4][3] = {{3, 4.8, 1.7}, {0.12, 0.89, 0.89}, {0.081, 0.86, 0.69}, {2, 3, 1.5}};
inline constexpr double kMultiplyingHalves = 0.5;
inline constexpr double kCopyingPanels = 0.31;
inline constexpr double kGathering = 1.7;  ///< over the bytes of a vector
inline constexpr double kGatheringShorts = 1.35;
inline constexpr double kGatheredLine = 1.8e-3;
inline constexpr double kLineOfWarp = 3.5e-4;
inline constexpr double kMmaLine = 1.4e-3;

// One tile of the result.
inline constexpr double kStartingTile[4] = {1.2, 0.72, 0.55, 1.2};
inline constexpr double kStoreInstruction = 2.8e-3;
inline constexpr double kStoredLine = 2.6e-3;
inline constexpr double kStoredLineOfWarp = 1.2e-3;
inline constexpr double kUnalignedRun = 8.9e-4;

// The other kernels.
inline constexpr double kStartingPack = 7.4;
inline constexpr double kPanel = 4.8e-3;
inline constexpr double kPanelElement = 7.6e-7;
inline constexpr double kPackedSector = 1.1e-5;
inline constexpr double kSummingSplits = 26;

}  // namespace weft::detail::h100
