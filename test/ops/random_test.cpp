#include "../support/values.h"
#include "support.h"

namespace test {
namespace {

WEFT_VALUE_SUITE(Distributions);

/// Kolmogorov's distance, at the values that were drawn.
template <class T>
double distanceFrom(std::vector<T> drawn, const std::function<double(double)>& cumulative) {
  std::ranges::sort(drawn);
  double largest = 0;
  for (std::size_t i = 0; i < drawn.size(); i += 50) {
    const auto reached = static_cast<double>(std::ranges::upper_bound(drawn, drawn[i]) - drawn.begin());
    largest = std::max(
        largest, std::abs(reached / static_cast<double>(drawn.size()) - cumulative(static_cast<double>(drawn[i]))));
  }
  return largest;
}

TYPED_TEST(Distributions, FollowTheirLawsOnEveryDevice) {
  namespace random = weft::random;
  constexpr Index kCount = 40000;
  const auto check = [&](const auto& generator, const std::function<double(double)>& cumulative) {
    using T = decltype(generator(0));
    const std::vector<T> drawn = this->values(weft::arange<T>(kCount).random(generator));
    EXPECT_LT(distanceFrom(drawn, cumulative), 2 / std::sqrt(kCount));
    for (Index i = 0; i < 100; ++i) EXPECT_NEAR(drawn[i], generator(i), 1e-5 * std::abs(drawn[i]));
  };
  check(random::Uniform<float>(-2, 6, 1), [](double x) { return (x + 2) / 8; });
  check(random::Normal<double>(3, 2, 2), [](double x) { return std::erfc((3 - x) / 2 / std::numbers::sqrt2) / 2; });
  check(random::Integers<int>(-3, 4, 3), [](double x) { return (x + 4) / 7; });
  for (const double shape : {0.2, 1.0, 7.5})
    check(random::Gamma<double>(shape, 3, 4), [&](double x) { return weft::detail::math::igamma(shape, x / 3); });
  for (const double mean : {0.3, 9.0, 10.0, 5000.0})
    check(random::Poisson<int>(mean, 5), [&](double x) { return weft::detail::math::igammac(x + 1, mean); });
}

TYPED_TEST(Distributions, KeepToTheirRanges) {
  namespace random = weft::random;
  const auto halves =
      this->values(this->template repeated<weft::half>(9999, 0).random(random::Uniform<weft::half>(1, 1.01, 1)));
  EXPECT_LT(*std::ranges::max_element(halves), weft::half(1.01));
  EXPECT_TRUE(fails<weft::Error>("does not fit the type", [] { random::Integers<std::uint8_t>(0, 257); }));
  EXPECT_TRUE(fails<weft::Error>("is empty", [] { random::Uniform<float>(1, 1); }));
  EXPECT_TRUE(fails<weft::Error>("must be positive", [] { random::Gamma<float>(0); }));
  EXPECT_TRUE(fails<weft::Error>("counts must fit", [] { random::Poisson<std::uint8_t>(250); }));

  const Indices order = this->values(random::permutation(300, 7));
  EXPECT_TRUE(std::ranges::is_permutation(order, this->values(weft::arange<Index>(300))));
  EXPECT_EQ(order, this->values(random::permutation(300, 7)));
  EXPECT_NE(order, this->values(random::permutation(300)));
}

}  // namespace
}  // namespace test
