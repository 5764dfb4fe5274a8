#include "probe.h"
#include "test/support/devices.h"

TEST(Link, EachArchitecturesFilesKeepTheirOwnKernels) {
  if (!test::hasDevice() || weft::GpuDevice().majorDeviceVersion() != 9) GTEST_SKIP() << "there is no Hopper GPU";
  EXPECT_EQ(productForAnyGpu(), 12 * 1024);
  EXPECT_EQ(productForHopper(), 12 * 1024);
}
