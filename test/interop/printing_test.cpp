#include <weft/Tensor>

#include "test/compat/results.h"

namespace tx = weft;
#include "test/compat/printouts.inc"

namespace {

template <class Printable>
std::string textOf(const Printable& printable) {
  std::ostringstream out;
  out << printable;
  return out.str();
}

TEST(Printing, MatchesEigen) {
  const std::vector<std::string> expected = test::eigenPrintouts();
  if (expected.empty()) GTEST_SKIP() << "Eigen 3.4 has no formats";
  const std::vector<std::string> actual = printouts();
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_EQ(actual[i], expected[i]);
}

TEST(Printing, TakesExpressionsComplexNumbersAndNothing) {
  weft::Tensor<std::complex<float>, 1> z(2);
  z.setValues({{1, -2}, {3, 4}});
  EXPECT_EQ(textOf(z.conjugate().format(weft::TensorIOFormat::Numpy())), "[1+2j 3-4j]");
  EXPECT_EQ(textOf(z.format(weft::TensorIOFormat::Native())), "{{1, -2},  {3, 4}}");
  EXPECT_EQ(textOf(z.real().format(weft::TensorIOFormat::Legacy())), "1\n3");
  EXPECT_EQ(textOf(weft::Tensor<float, 1>().format(weft::TensorIOFormat::Numpy())), "[]");
}

}  // namespace
