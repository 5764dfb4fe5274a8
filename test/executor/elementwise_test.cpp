#include "test/support/devices.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Elementwise);

template <class T, class Test>
void checkAnyStrides(Test& test, int trials) {
  for (int trial = 0; trial < trials; ++trial) {
    const Indices extents = test.random.extents(5, 30000);
    const Naive a = test.random.integers(extents, 0, 5, weft::detail::Complex<T>);
    const Naive b = test.random.integers(extents, 0, 5, weft::detail::Complex<T>);
    const auto x = test.template scattered<T>(a);
    const auto y = test.template scattered<T>(b);
    ASSERT_TRUE(matches(test.scatteredValueOf(x.template strided<5>()), a));
    ASSERT_TRUE(matches(test.scatteredValueOf(x.template strided<5>() * y.template strided<5>() + 1),
                        a.zip(b, [](Value p, Value q) { return p * q + 1.0; })));
  }
}

TYPED_TEST(Elementwise, FloatWithAnyStrides) { checkAnyStrides<float>(*this, 120); }
TYPED_TEST(Elementwise, HalfWithAnyStrides) { checkAnyStrides<weft::half>(*this, 40); }
TYPED_TEST(Elementwise, BytesWithAnyStrides) { checkAnyStrides<std::uint8_t>(*this, 30); }
TYPED_TEST(Elementwise, ComplexWithAnyStrides) { checkAnyStrides<std::complex<double>>(*this, 30); }

TYPED_TEST(Elementwise, EveryLengthAndMisalignment) {
  for (Index length = 0; length <= 70; ++length) {
    const Naive a = this->random.integers({length});
    const Buffer<TypeParam, float> x(a, Placement::dense({length}, false, length % 3));
    const Buffer<TypeParam, double> y(a, Placement::dense({length}, false, length % 2));
    y.template map<1>().device(this->device()) -= x.template map<1>().square();
    ASSERT_TRUE(matches(y.fetch(), a.map([](Value v) { return v - v * v; })));
  }
}

TYPED_TEST(Elementwise, RanksBeyondOneKernelsLoops) {
  constexpr int kRank = 18;
  const Naive a = this->random.integers(Indices(kRank, 2));
  Indices reversed(kRank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const auto x = this->template tensor<float, kRank>(a);
  EXPECT_TRUE(matches(this->valueOf(x.shuffle(arrayOf<kRank>(reversed))), a.shuffle(reversed)));
}

TYPED_TEST(Elementwise, MixedLayoutsMeetByCoordinates) {
  const Naive m({2, 2}, {1, 2, 3, 4});
  const auto sum = this->template tensor<float, 2>(m) + this->template tensor<float, 2, weft::RowMajor>(m);
  EXPECT_TRUE(matches(this->valueOf(sum), Naive({2, 2}, {2, 4, 6, 8})));
  EXPECT_TRUE(matches(this->valueOf(sum.reshape({4})), Naive({4}, {2, 6, 4, 8})));
}

TYPED_TEST(Elementwise, MixedScalarsTakeTheirCommonType) {
  const Naive a({3}, {1, 2, 3});
  const auto halves = this->template tensor<weft::half, 1>(a);
  const auto sum = halves + this->template tensor<weft::bfloat16, 1>(a);
  static_assert(std::is_same_v<typename decltype(sum)::Scalar, float>);
  static_assert(std::is_same_v<typename decltype(halves * 0.5)::Scalar, weft::half>);
  EXPECT_TRUE(matches(this->valueOf(sum * std::complex<float>(0, 1)), a.map([](Value v) { return v * Value(0, 2); })));
}

TYPED_TEST(Elementwise, SelectComputesOnlyTheChosenBranch) {
  const auto x = this->template tensor<int, 1>(Naive({3}, {2, 0, -3}));
  EXPECT_TRUE(matches(this->valueOf((x != 0).select(6 / x, 9)), Naive({3}, {3, 9, -2})));
}

TYPED_TEST(Elementwise, ComplexFunctionsMatchTheStandardLibrary) {
  const Naive a = this->random.integers({50}, -9, 9, true).map([](Value v) { return v / 4.0 + Value(0.1, 0.1); });
  const auto z = this->template tensor<std::complex<double>, 1>(a);
  const auto all = z.sqrt() + z.exp() * z.log() - z.tanh() / z.conjugate() + z.pow(z) + z.log1p() * z.expm1() +
                   z.sigmoid() + z.abs();
  EXPECT_TRUE(matches(this->valueOf(all), a.map([](Value v) {
    return std::sqrt(v) + std::exp(v) * std::log(v) - std::tanh(v) / std::conj(v) + std::pow(v, v) +
           std::log(1.0 + v) * (std::exp(v) - 1.0) + 1.0 / (1.0 + std::exp(-v)) + std::abs(v);
  }),
                      1e-12));
}

TYPED_TEST(Elementwise, BroadcastToFollowsNumPy) {
  const Naive a = this->random.integers({3, 1});
  const auto x = this->template tensor<float, 2>(a);
  EXPECT_TRUE(matches(this->valueOf(x.broadcastTo({2, 3, 4})),
                      Naive({2, 3, 4}, [&](const Indices& at) { return a({at[1], 0}); })));
  EXPECT_TRUE(
      fails("axis 0 of [3, 1] cannot stretch to axis 1 of [2, 4, 4]", [&] { x.broadcastTo({2, 4, 4}).size(); }));
}

TYPED_TEST(Elementwise, OneSeedGivesTheSameNumbersEverywhere) {
  using Uniform = weft::internal::UniformRandomGenerator<float>;
  using Normal = weft::internal::NormalRandomGenerator<float>;
  constexpr Index kSide = 1024;
  const auto x = this->template filled<float, 2>({kSide, kSide}, 0);
  for (const std::uint64_t seed : {0, 42}) {
    const Naive expected({kSide, kSide}, [&](const Indices& at) { return Uniform(seed)(at[0] + kSide * at[1]); });
    EXPECT_TRUE(matches(this->valueOf(x.random(Uniform(seed))), expected));
  }
  const Naive normals = this->valueOf(x.random(Normal(7)));
  EXPECT_TRUE(matches(normals,
                      Naive({kSide, kSide}, [](const Indices& at) { return Normal(7)(at[0] + kSide * at[1]); }), 1e-5));
  EXPECT_NEAR(normals.sum({0, 1}).values[0].real() / (kSide * kSide), 0, 0.005);
  EXPECT_NEAR(normals.zip(normals, std::multiplies()).sum({0, 1}).values[0].real() / (kSide * kSide), 1, 0.005);
  EXPECT_FALSE(matches(this->valueOf(x.random()), this->valueOf(x.random())));
}

TYPED_TEST(Elementwise, GeneratorsSeeLogicalPositionsUnderAnyView) {
  const weft::internal::UniformRandomGenerator<float> uniform(5);
  const auto values = this->template filled<float, 2>({5, 7}, 0).random(uniform);
  const Naive expected({5, 7}, [&](const Indices& at) { return uniform(at[0] + 5 * at[1]); });
  EXPECT_TRUE(matches(this->valueOf(values.shuffle({1, 0}).reshape({5, 7}).slice({1, 2}, {3, 4})),
                      expected.shuffle({1, 0}).reshape({5, 7}, false).pick({1, 2}, {3, 4}, {1, 1})));
}

TYPED_TEST(Elementwise, FftOfAnyLengthMatchesItsDefinition) {
  for (const Indices& extents : {Indices{8, 3, 5}, Indices{1, 2, 97}, Indices{34, 1, 1}, Indices{4, 0, 2}}) {
    const Naive a = this->random.integers(extents, -3, 3, true);
    const Naive expected(extents, [&](const Indices& k) {
      Value sum;
      forEachElement({extents[0], extents[2]}, [&](const Indices& j) {
        const double turns = double(j[0] * k[0]) / double(extents[0]) + double(j[1] * k[2]) / double(extents[2]);
        sum += a({j[0], k[1], j[1]}) * std::polar(1.0, -2 * std::numbers::pi * turns);
      });
      return sum;
    });
    const auto spectrum =
        this->template tensor<std::complex<double>, 3>(a).template fft<weft::BothParts, weft::FFT_FORWARD>({2, 0});
    EXPECT_TRUE(matches(this->valueOf(spectrum), expected, 1e-11));
    EXPECT_TRUE(matches(this->valueOf(spectrum.template fft<weft::BothParts, weft::FFT_REVERSE>({0, 2})), a, 1e-12));
  }
}

}  // namespace
}  // namespace test
