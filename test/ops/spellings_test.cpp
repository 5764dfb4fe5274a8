// The short ways to write things, against the long ones.
#include "../support/values.h"
#include "support.h"

namespace test {
namespace {

WEFT_VALUE_SUITE(Spellings);

TYPED_TEST(Spellings, NegativeAxesCountFromTheEnd) {
  const auto x = weft::evaluate(deviceOf<TypeParam>(), (weft::arange(24.F) * 7).floorRemainder(11).reshape({2, -1, 4}));
  const auto picks = weft::arange(2);
  const auto expectAlike = [&](const auto& along) {
    EXPECT_EQ(extentsOf(along(-2)), extentsOf(along(1)));
    EXPECT_EQ(this->values(along(-2)), this->values(along(1)));
    EXPECT_TRUE(fails("-4", [&] { along(-4).size(); }));
  };
  expectAlike([&](int axis) { return x.sum(axis); });
  expectAlike([&](int axis) { return x.argmax(axis); });
  expectAlike([&](int axis) { return x.cumsum(axis); });
  expectAlike([&](int axis) { return x.chip(1, axis); });
  expectAlike([&](int axis) { return x.shuffle({axis, 0, -1}); });
  expectAlike([&](int axis) { return x.concatenate(x, axis); });
  expectAlike([&](int axis) { return x.contract(x, {{axis, axis}}); });
  expectAlike([&](int axis) { return weft::gather(x, picks, axis); });
  expectAlike([&](int axis) { return weft::softmax(x, axis); });
  expectAlike([&](int axis) { return weft::stack(x.chip(0, 0), x.chip(1, 0), axis); });
  expectAlike([&](int axis) { return weft::squeeze(x.slice({0, 1, 0}, {2, 1, 4}), axis); });
  EXPECT_TRUE(fails("no single extent in place of -1 gives [5, -1] the 24 elements", [&] { x.reshape({5, -1}); }));
  EXPECT_TRUE(fails("no single extent", [&] { x.reshape({-1, -1}); }));
  EXPECT_TRUE(fails("axis 0 of [2, 3, 4] does not have extent 1", [&] { weft::squeeze(x, 0).size(); }));
}

TYPED_TEST(Spellings, MakersAndParts) {
  const auto& device = deviceOf<TypeParam>();
  auto x = weft::zeros<int, weft::RowMajor>(device, {2, 3});
  weft::split(x, {1}, -1)[1].device(device) = weft::full<int>(device, {2, 2}, 7);
  weft::unstack(x)[0].device(device) += weft::ones<int>(device, std::array{3});
  EXPECT_EQ(this->values(x), (std::vector{1, 0, 8, 7, 8, 7}));
  EXPECT_EQ(extentsOf(weft::expandDims(weft::split(x, 3, 1)[2], -1)), (Indices{2, 1, 1}));
  EXPECT_TRUE(fails("zeros: extent -1 of [2, -1] is negative", [&] { weft::zeros<int>(device, {2, -1}); }));
  EXPECT_TRUE(fails("does not make 2 equal parts", [&] { weft::split(x, 2, 1); }));
  EXPECT_TRUE(fails("the places must rise", [&] { weft::split(x, {2, 1}, 1); }));
}

TYPED_TEST(Spellings, IntegerDivisionRoundsDown) {
  const auto a = this->vector(std::vector{7, -7, 7, -7, INT32_MIN, 6});
  const auto b = this->vector(std::vector{2, 2, -2, -2, -1, -3});
  EXPECT_EQ(this->values(weft::floorDivide(a, b)), (std::vector{3, -4, -4, 3, INT32_MIN, -2}));
  EXPECT_EQ(this->values(weft::floorRemainder(a, b)), (std::vector{1, 1, -1, -1, 0, 0}));
  EXPECT_TRUE(fails<weft::Error>("divided by zero", [&] { this->values(weft::floorDivide(a, b * 0)); }));
}

TYPED_TEST(Spellings, NextAfterStepsInTheTensorsOwnType) {
  const auto halves = this->template repeated<weft::half>(1, 1);
  EXPECT_EQ(this->template value<float>(weft::nextafter(halves, 1e9)), 1 + 0x1p-10);
  EXPECT_EQ(this->template value<float>(weft::nextafter(2, halves)), 2 - 0x1p-10);
  EXPECT_EQ(this->template value<float>(this->template repeated<weft::bfloat16>(1, 1).nextafter(0.F)), 1 - 0x1p-8);
}

TYPED_TEST(Spellings, SetsAndHashes) {
  const auto x = this->vector(std::vector{3.0, kNan, 1.0, 3.0, kNan, 3.0}).reshape({2, 3});
  const auto [values, indices, inverse, counts] = weft::unique(deviceOf<TypeParam>(), x);
  EXPECT_EQ(this->values(values.slice({0}, {2})), (std::vector{1.0, 3.0}));
  EXPECT_EQ(this->values(indices), (Indices{1, 0, 2}));
  EXPECT_EQ(this->values(inverse), (Indices{1, 2, 0, 1, 2, 1}));
  EXPECT_EQ(this->values(counts), (Indices{1, 3, 2}));
  EXPECT_EQ(this->values(weft::isIn(x, this->vector(std::vector{kNan, 3.0}))),
            (std::vector{true, false, false, true, false, true}));

  const auto m = weft::arange(6).reshape({2, 3});
  const std::uint64_t hash = this->value(weft::tensorHash(m));
  EXPECT_EQ(hash, weft::tensorHash(weft::Tensor<int, 2, weft::RowMajor>(m)).item());
  EXPECT_NE(hash, this->value(weft::tensorHash(m.reverse({true, false}))));
  EXPECT_NE(hash, this->value(weft::tensorHash(m.reshape({3, 2}))));
}

}  // namespace
}  // namespace test
