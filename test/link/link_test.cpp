#include <gtest/gtest.h>

#define PROBE lanesInHostFile
#include "probe.inc"

TEST(Link, EachCompilersFilesKeepTheirOwnKernels) {
  EXPECT_EQ(lanesInHostFile(), Eigen::internal::packet_traits<float>::size);
  EXPECT_EQ(lanesInCudaFile(), 1);
}
