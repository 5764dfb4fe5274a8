// Activations, pools and response normalisation over the whole range of a type.
#include "../support/values.h"
#include "support.h"

namespace test {
namespace {

WEFT_VALUE_SUITE(Activations);

/// `error(x)` is the relative error that is allowed, in units of T's epsilon. Subnormal results may be 0.
template <class T, class Test, class Apply, class Reference, class Error>
void checkActivation(const Test& test, const Apply& apply, const Reference& reference, const Error& error) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> points{0, Limits::min(), Limits::max(), Limits::lowest(), Limits::infinity(), Limits::quiet_NaN()};
  for (int step = -1200; step <= 1200; ++step) points.push_back(static_cast<T>(step * std::abs(step)) / 2000);
  const std::vector<T> found = test.values(apply(test.vector(points)));
  for (std::size_t i = 0; const T x : points) {
    const auto expected = static_cast<T>(reference(static_cast<long double>(x)));
    const T actual = found[i++];
    if (std::isnan(expected)) {
      EXPECT_TRUE(std::isnan(actual)) << "at " << x;
    } else if (std::abs(expected) < 1024 * Limits::min()) {
      EXPECT_LE(std::abs(actual), 1024 * Limits::min()) << "at " << x;
    } else {
      EXPECT_TRUE(isNear(actual, expected, error(std::clamp<double>(x, -800, 0)) * Limits::epsilon())) << "at " << x;
    }
  }
  EXPECT_EQ(test.value(apply(test.template repeated<T>(40, -kInfinity))), 0);
}

template <class T, class Test>
void checkActivations(const Test& test) {
  // The rounding of an exponent's argument grows with that argument.
  checkActivation<T>(
      test, [](const auto& x) { return x.gelu(); }, [](auto x) { return x * (std::erfc(-x / std::sqrt(2.L)) / 2); },
      [](double x) { return 8 + 2 * x * x; });
  checkActivation<T>(
      test, [](const auto& x) { return x.silu(); }, [](auto x) { return x / (1 + std::exp(-x)); },
      [](double) { return 6; });
  checkActivation<T>(
      test, [](const auto& x) { return x.softplus(); }, [](auto x) { return x > 50 ? x : std::log1p(std::exp(x)); },
      [](double) { return 6; });
}

TYPED_TEST(Activations, KeepTheirDigitsInTheTail) {
  checkActivations<float>(*this);
  checkActivations<double>(*this);
}

TYPED_TEST(Activations, PoolsKeepNanAndDoNotOverflow) {
  for (const Index channels : kChannelCounts) {
    const auto pixels = this->vector(std::vector{3e38F, 2e38F, 1.F, NAN, 2.F, 4.F}).reshape({1, 1, 6, 1});
    const auto images = pixels.broadcast({1, 1, 1, channels});
    const auto expectPools = [](const std::vector<float>& found, float first, float last) {
      for (std::size_t i = 0; i < found.size(); i += 3) {
        EXPECT_TRUE(isNear(found[i], first));
        EXPECT_TRUE(std::isnan(found[i + 1]));
        EXPECT_EQ(found[i + 2], last);
      }
    };
    expectPools(this->values(weft::avgPool(images, {1, 2})), 2.5e38F, 3);
    expectPools(this->values(weft::maxPool(images, {1, 2})), 3e38F, 4);
  }
}

TYPED_TEST(Activations, ResponseNormNeitherOverflowsNorUnderflows) {
  for (const double size : {1e-30, 1.0, 1e30, 3e38}) {
    const auto x = this->template repeated<float>(4, size);
    EXPECT_TRUE(isNear(this->value(weft::localResponseNorm(x, 0, {.bias = 0})), 0.5)) << size;
    EXPECT_TRUE(isNear(this->value(weft::localResponseNorm(x, 0, {.bias = 4, .alpha = 0})), size / 2)) << size;
    EXPECT_TRUE(isNear(this->value(weft::localResponseNorm(x, 0, {.alpha = 4, .beta = 0.75})),
                       size * std::pow(1 + 16 * size * size, -0.75)))
        << size;
  }
}

}  // namespace
}  // namespace test
