// Built with -fno-exceptions: misuse prints its message and aborts.
#include <gtest/gtest.h>

#include <weft/Tensor>

TEST(NoExceptions, MisuseAbortsWithItsMessage) {
  weft::Tensor<float, 1> v(4);
  EXPECT_EQ(v.setConstant(1).sum().item(), 4);
  EXPECT_DEATH(v = v.reshape({5}), "weft: reshape: \\[4\\] has 4 elements, but \\[5\\] has 5");
}
