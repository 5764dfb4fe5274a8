// Built with -ffast-math, which folds away every plain test for NaN or infinity.
#include <gtest/gtest.h>

#include <weft/Tensor>

TEST(FastMath, InfiniteOrdersAndNanModesStillWork) {
  weft::Tensor<float, 1> x(2);
  x.setValues({3, -4});
  EXPECT_EQ(weft::norm(x, weft::NormOptions{.order = std::strtod("inf", nullptr)}).item(), 4);
  x = weft::arange(100.F);
  EXPECT_EQ(x.maximum<weft::PropagateNumbers>().item(), 99);
  x(50) = std::strtof("nan", nullptr);
  EXPECT_EQ(x.maximum<weft::PropagateNumbers>().item(), 99);
}
