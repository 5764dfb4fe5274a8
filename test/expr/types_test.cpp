// Types lose nothing silently.
#include "test/support/values.h"

namespace test {
namespace {

WEFT_VALUE_SUITE(Promotion);
using weft::half;
using Longs = std::vector<std::int64_t>;
using Bools = std::vector<bool>;
constexpr int kIntMin = std::numeric_limits<int>::min();
constexpr int kIntMax = std::numeric_limits<int>::max();

TYPED_TEST(Promotion, TotalsOfNarrowIntegersAreWide) {
  const auto labels = this->vector(std::vector{1, 2, 3, 4});
  const auto hits = labels != 2;
  EXPECT_EQ(this->values(hits.sum()), Longs{3});
  EXPECT_EQ(this->values(hits.mean()), std::vector{0.75});
  EXPECT_EQ(this->values(hits.cumsum(0)), (Longs{1, 1, 2, 3}));
  EXPECT_EQ(this->values(weft::bincount(labels * 0, hits, 1)), Longs{3});
  EXPECT_EQ(this->template value<int>(hits.sum()), 3);
  EXPECT_EQ(this->template value<float>(hits.mean()), 0.75F);

  const auto bytes = this->template vector<std::uint8_t>({51, 128, 255});
  EXPECT_EQ(this->values(bytes.sum()), Longs{434});
  EXPECT_EQ(this->values(bytes.prod()), Longs{1664640});
  EXPECT_EQ(this->template value<std::uint8_t>(bytes.sum()), 178);
  EXPECT_EQ(this->template value<std::int16_t>(bytes), 51);
  EXPECT_EQ(this->value(this->vector(Longs(6, 1'700'000'000'000'000'001)).mean()), 1'700'000'000'000'000'001);
}

TYPED_TEST(Promotion, AFloatingScalarMakesIntegersFloating) {
  EXPECT_EQ(this->values(this->template vector<std::uint8_t>({51, 255}) / 255.F), (std::vector{0.2F, 1.F}));
  EXPECT_EQ(this->values(weft::arange(4) / 4.0), (std::vector{0.0, 0.25, 0.5, 0.75}));
  EXPECT_EQ(this->values(weft::arange(2).cwiseMax(0.5)), (std::vector{0.5, 1.0}));
  auto counts = this->vector(std::vector{3});
  counts.device(this->device()) *= 2.0;
  EXPECT_EQ(this->value(counts), 6);
  EXPECT_TRUE(fails<weft::Error>("cannot hold the scalar 0.5", [&] { counts.device(this->device()) *= 0.5; }));
}

TYPED_TEST(Promotion, AScalarBesideHalvesIsHeldInFloat) {
  EXPECT_EQ(this->value(this->template repeated<half>(1, 1000) / 100000), half(0.01F));
  EXPECT_EQ(this->value(this->template repeated<half>(1, 0.001) * 65536.F), half(float(half(0.001F)) * 65536));
  EXPECT_TRUE(this->value(this->template repeated<half>(1, 2048) < 2049));
}

TYPED_TEST(Promotion, ATotalInAWiderTypeIsUnrounded) {
  const auto forties = this->template repeated<half>(128, 40);
  const auto rows = forties.reshape({2, 64});
  EXPECT_EQ(this->template value<float>(weft::einsum<"qd,kd->qk">(rows, rows)), 102400);
  EXPECT_EQ(this->value(rows.contract(rows, {{1, 1}}).shuffle({1, 0}).template cast<float>()), 102400);
  EXPECT_EQ(this->template value<float>(forties.convolve(forties, {0})), 204800);
  const auto large = this->template repeated<half>(3, 60000);
  EXPECT_EQ(this->template value<float>(large.sum()), 180000);
  EXPECT_EQ(this->template values<float>(large.cumsum(0)).back(), 180000);
  EXPECT_TRUE(isNear(this->template value<float>(weft::norm(large)), 60000 * std::sqrt(3)));
  EXPECT_EQ(this->template value<float>(weft::variance(large * weft::arange<half>(2, -1, -1).sign())), 8e8F);
  const auto tens = this->template repeated<std::int8_t>(128, 10);
  EXPECT_EQ(this->template value<int>(weft::einsum<"qd,kd->qk">(tens.reshape({2, 64}), tens.reshape({2, 64}))), 6400);
  EXPECT_EQ(this->template value<std::int64_t>(this->vector(std::vector{kIntMax, kIntMax}).sum()), 2LL * kIntMax);
}

TYPED_TEST(Promotion, PartialResultsOfAnEinsumStayWide) {
  const auto hundreds = this->template repeated<half>(1000, 100);
  const auto small = this->template repeated<half>(2, 0.001);
  const auto large = this->template repeated<half>(2, 300);
  EXPECT_NEAR(this->value(weft::einsum<"i,j->">(hundreds, small)), 200, 0.2);
  EXPECT_NEAR(this->value(weft::einsum<0>("i,j->", hundreds, small)), 200, 0.2);
  auto out = this->template repeated<half>(2, 0);
  const auto padded = weft::einsum<1>("ik,i->i", small.reshape({2, 1}), large);
  EXPECT_EQ(weft::explain(this->device(), out, padded).temporaries, 0) << "an index of extent 1 needs no wide product";
  EXPECT_NEAR(this->value(weft::einsum<"i,i,i->">(small, large, large)), 180, 0.2);
}

TYPED_TEST(Promotion, SignedAndUnsignedMeetByValue) {
  const auto integers = this->vector(std::vector{-1, 5});
  const auto ones = this->vector(std::vector{1U, 1U});
  EXPECT_EQ(this->values(integers < ones), (Bools{true, false}));
  EXPECT_EQ(this->values(ones > -1), (Bools{true, true}));
  EXPECT_EQ(this->values(integers < ones.template cast<std::uint64_t>()), (Bools{true, false}));
  EXPECT_EQ(this->values(integers - ones), (Longs{-2, 4}));
  EXPECT_EQ(this->values(weft::searchSorted(ones, integers)), (std::vector<Index>{0, 2}));
  EXPECT_EQ(this->values(weft::merge(ones, integers)), (Longs{-1, 1, 1, 5}));
}

TYPED_TEST(Promotion, IntegerEdgesAgreeOnEveryDevice) {
  const auto x = this->vector(std::vector{7, kIntMin});
  const auto divisors = this->vector(std::vector{0, -1});
  EXPECT_TRUE(fails<weft::Error>("divided by zero", [&] { this->values(x / divisors); }));
  EXPECT_TRUE(fails<weft::Error>("divided by zero", [&] { this->values((x % divisors).sum()); }));
  EXPECT_TRUE(fails<weft::Error>("divided by zero", [&] { this->values(x / 0); }));
  EXPECT_TRUE(fails<weft::Error>("divided by zero", [&] { this->values(divisors.inverse()); }));
  EXPECT_EQ(this->values(x / -1), (std::vector{-7, kIntMin}));
  EXPECT_EQ(this->values(x % -1), (std::vector{0, 0}));
  EXPECT_EQ(this->values(x >> 32), (std::vector{0, -1}));
  EXPECT_EQ(this->values(x << 32), (std::vector{0, 0}));
  EXPECT_EQ(this->values(this->template vector<float>({float(kNan), 3e9F, -3e9F}).template cast<int>()),
            (std::vector{0, kIntMax, kIntMin}));
}

TYPED_TEST(Promotion, ARealFactorLeavesAnInfinitePartAlone) {
  using Z = std::complex<float>;
  const auto z = this->vector(std::vector<Z>(19, Z(float(kInfinity), 1)));
  EXPECT_EQ(this->values(z * 2.F), std::vector<Z>(19, Z(float(kInfinity), 2)));
  EXPECT_EQ(this->values(z / z.imag()), this->values(z));
}

}  // namespace
}  // namespace test
