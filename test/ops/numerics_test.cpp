// A result that fits its type does not overflow or cancel on the way.
#include "test/support/values.h"

namespace test {
namespace {

WEFT_VALUE_SUITE(Numerics);
using FloatList = std::vector<float>;

TYPED_TEST(Numerics, VariancesDoNotCancel) {
  EXPECT_EQ(this->values(weft::layerNorm(this->template repeated<float>(768, 54321.7))), FloatList(768, 0));
  EXPECT_TRUE(isNear(this->value(weft::variance(this->vector(FloatList{1e7F, 1e7F + 1, 1e7F + 1}))), 2.0 / 9));
  EXPECT_TRUE(isNear(this->value(weft::variance(this->vector(std::vector{1e15, 1e15 + 1, 1e15 + 1}))), 2.0 / 9, 1e-14));
}

/// Long and short, along and across the fast axis, so that every way of folding meets it.
TYPED_TEST(Numerics, StatisticsKeepToTheWholeRange) {
  for (const float size : {3e38F, 2e19F, 1.F, 3e-24F, 1e-37F}) {
    for (const auto& [length, lines] : {std::pair<Index, Index>{2, 1}, {2, 70}, {300, 70}, {200000, 1}}) {
      SCOPED_TRACE(testing::Message() << size << " in " << length << " x " << lines);
      for (const Index axis : {0, 1}) {
        const Indices extents = axis == 0 ? Indices{length, lines} : Indices{lines, length};
        const auto x = this->template tensor<float, 2>(
            Naive(extents, [&](const Indices& at) { return at[axis] % 2 == 0 ? size : -size; }));
        EXPECT_TRUE(isNear(this->values(x.abs().mean({axis})).back(), size, 1e-5));
        EXPECT_TRUE(isNear(this->values(weft::stddev(x, {axis})).back(), size, 1e-5));
        EXPECT_TRUE(isNear(this->values(weft::norm(x, {axis})).back(), float(size * std::sqrt(length)), 1e-5));
        EXPECT_TRUE(isNear(this->values(weft::layerNorm(x, axis, {.epsilon = 0})).back(), -1, 1e-5));
      }
    }
  }
}

TYPED_TEST(Numerics, ASegmentsMeanFitsWhereItsSumDoesNot) {
  const auto ids = this->vector(std::vector{1, 0, 1});
  const auto x = this->vector(FloatList{3e38F, 2, 3e38F});
  EXPECT_EQ(this->values(weft::segmentReduce(x, ids, 2, 0, {.reduction = weft::SegmentReduction::Mean})),
            (FloatList{2, 3e38F}));
}

TYPED_TEST(Numerics, NormsOfAnyOrder) {
  const auto x = this->vector(FloatList{200, -100, 50, 0});
  const auto normOf = [&](const auto& in, double order) {
    return this->value(weft::norm(in, weft::NormOptions{.order = order}));
  };
  EXPECT_TRUE(isNear(normOf(x, 20), 200));
  EXPECT_TRUE(isNear(normOf(this->vector(FloatList{3e19F, 4e19F}), 2), 5e19));
  EXPECT_TRUE(isNear(normOf(this->vector(FloatList{200, 100, 50}), -30), 50));
  EXPECT_EQ(normOf(x, -2), 0);
  EXPECT_EQ(normOf(x, 0), 3);
  EXPECT_EQ(normOf(x, kInfinity), 200);
}

TYPED_TEST(Numerics, SmallTermsSurviveALogarithm) {
  const auto x = this->vector(FloatList{0, -20});
  EXPECT_TRUE(isNear(this->value(weft::logSumExp(x)), std::exp(-20)));
  EXPECT_TRUE(isNear(this->value(weft::logSoftmax(x)), -std::exp(-20)));
}

TYPED_TEST(Numerics, RangesEndWhereTheyWereMeantTo) {
  EXPECT_EQ(weft::arange(0.F, 1.F, 0.01F).size(), 100);
  EXPECT_EQ(weft::arange(0.F, 0.3F, 0.1F).size(), 3);
  EXPECT_EQ(weft::arange(1.0, 1.3, 0.1).size(), 3);
  EXPECT_EQ(weft::arange(0.F, 1.001F, 0.01F).size(), 101);
  constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
  EXPECT_EQ(this->values(weft::linspace<std::int64_t>(0, kLargest, 3)),
            (std::vector<std::int64_t>{0, kLargest / 2, kLargest}));
  EXPECT_EQ(this->values(weft::linspace(-1.7e308, 1.7e308, 3)), (std::vector{-1.7e308, 0.0, 1.7e308}));
  EXPECT_TRUE(fails<weft::Error>("cannot hold 300", [] { weft::linspace<std::uint8_t>(0, 300, 3); }));
}

TYPED_TEST(Numerics, APercentileThatFallsOnAnElementIsThatElement) {
  for (int percent = 0; percent <= 100; ++percent) {
    for (const auto method : {weft::Interpolation::Lower, weft::Interpolation::Higher})
      ASSERT_EQ(this->value(weft::percentile(weft::arange(101.F), percent, 0, {method})), percent);
  }
}

TYPED_TEST(Numerics, ComplexFunctions) {
  using Z = std::complex<float>;
  EXPECT_EQ(this->values(this->template vector<Z>({{0, 1}, {1, 1}, {-2, 0}}).pow(10)),
            (std::vector<Z>{{-1, 0}, {0, 32}, {1024, 0}}));
  const auto huge = this->vector(std::vector<Z>(19, Z(3e38F, 3e38F)));
  for (const Z root : this->values(huge.sqrt())) EXPECT_TRUE(isNear(root, std::sqrt(Value(3e38, 3e38))));
  for (const Z logarithm : this->values(huge.log())) EXPECT_TRUE(isNear(logarithm, std::log(Value(3e38, 3e38))));
  for (const Z power : this->values(this->vector(std::vector<Z>(19, Z(89, 0.78F))).exp()))
    EXPECT_TRUE(isNear(power, std::exp(Value(89, 0.78F))));
}

TYPED_TEST(Numerics, IncompleteFunctionsOfLargeArguments) {
  const auto floats = this->vector(FloatList{3e6F});
  const auto doubles = this->vector(std::vector{1e8});
  // Near its mean, the gamma distribution's function is 1/2 + 1 / (3 sqrt(2 pi a)).
  EXPECT_TRUE(isNear(this->value(floats.igamma(floats)), 0.5 + 1 / (3 * std::sqrt(2 * std::numbers::pi * 3e6))));
  EXPECT_TRUE(
      isNear(this->value(doubles.igammac(doubles)), 0.5 - 1 / (3 * std::sqrt(2 * std::numbers::pi * 1e8)), 1e-11));
  EXPECT_TRUE(isNear(this->value(weft::betainc(floats / 30, floats / 30, floats.constant(0.5))), 0.5));
}

TYPED_TEST(Numerics, RootsAndLogarithmsOfSubnormals) {
  const float tiny = 1e-42F;
  const auto x = this->vector(FloatList(19, tiny));
  for (const float root : this->values(x.sqrt())) EXPECT_TRUE(isNear(root, std::sqrt(double{tiny})));
  for (const float logarithm : this->values(x.log())) EXPECT_TRUE(isNear(logarithm, std::log(double{tiny})));
}

}  // namespace
}  // namespace test
