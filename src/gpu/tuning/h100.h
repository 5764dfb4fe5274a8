// What the kernels that gather or pack their factors spend on each piece of work, in microseconds on an H100.
// scripts/refit fits them all at once, so they rank schedules well, and mean little one by one.
#pragma once

namespace weft::detail::h100 {

struct Costs {
  // One step of K. Multiplying is by `ContractionKernel`, and by elements of 2, 4 and 8 bytes.
  double multiplying[4][3] = {{3, 4.8, 1.7}, {0.12, 0.89, 0.89}, {0.081, 0.86, 0.69}, {2, 3, 1.5}};
  double multiplyingHalves = 0.5;
  double copyingPanels = 0.31;
  double gathering = 1.7;  ///< over the bytes of a vector
  double gatheringShorts = 1.35;
  double gatheredLine = 1.8e-3;
  double lineOfWarp = 3.5e-4;
  double mmaLine = 1.4e-3;

  // One tile of the result.
  double startingTile[4] = {1.2, 0.72, 0.55, 1.2};
  double storeInstruction = 2.8e-3;
  double storedLine = 2.6e-3;
  double storedLineOfWarp = 1.2e-3;
  double unalignedRun = 8.9e-4;

  // The other kernels.
  double startingPack = 7.4;
  double panel = 4.8e-3;
  double panelElement = 7.6e-7;
  double packedSector = 1.1e-5;
  double summingSplits = 26;
};
inline constexpr Costs kCosts;

}  // namespace weft::detail::h100
