// What the kernels that gather or pack their factors spend on each piece of work, in microseconds on an H100.
// scripts/refit fits them all at once, so they rank schedules well, and mean little one by one.
#pragma once

namespace weft::detail::h100 {

struct Costs {
  // One step of K. Multiplying is by `ContractionKernel`, and by elements of 2, 4 and 8 bytes.
  double multiplying[4][3] = {{2.64, 4.22, 1.34}, {0.234, 0.816, 0.68}, {0.431, 1.07, 0.789}, {1.83, 1.67, 0.667}};
  double multiplyingHalves = 0.5;
  double copyingPanels = 0.18;
  double gathering = 3.22;  ///< over the bytes of a vector
  double gatheringShorts = 1.69;
  double gatheredLine = 0.000578;
  double lineOfWarp = 0.000247;
  double mmaLine = 0.00159;

  // One tile of the result.
  double startingTile[4] = {2.14, 0.66, 0.605, 1.98};
  double storeInstruction = 0.000993;
  double storedLine = 0.00101;
  double storedLineOfWarp = 0.00105;
  double unalignedRun = 0.000211;

  // The whole kernel.
  double startingKernel = 2.5;
  double movedByte = 3.08e-07;

  // The other kernels.
  double startingPack = 4.93;
  double panel = 0.00364;
  double panelElement = 6.08e-07;
  double packedSector = 1e-05;
  double summingSplits = 8.4;
};
inline constexpr Costs kCosts;

}  // namespace weft::detail::h100
