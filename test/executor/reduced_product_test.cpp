#include "../ops/support.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(ReducedProducts);

/// The same reduction of the stored values is the reference.
template <class Test, class Values, class Reduce>
void checkReduced(Test& test, const Values& values, const Reduce& reduce, double tolerance = 0) {
  EXPECT_TRUE(
      matches(test.valueOf(reduce(values)), test.valueOf(reduce(weft::evaluate(test.device(), values))), tolerance));
}

TYPED_TEST(ReducedProducts, EveryKindOfReducer) {
  const Index rows = kOnGpu ? 19000 : 1300;
  const Index columns = kOnGpu ? 20011 : 3301;
  const auto x = this->template tensor<float, 2, weft::RowMajor>(this->random.integers({rows, 3}, -40, 40));
  const auto y = this->template tensor<float, 2, weft::RowMajor>(this->random.integers({columns, 3}, -40, 40));
  const auto lengths = weft::evaluate(this->device(), y.square().sum({1}).reshape({1, columns}));
  const auto distances = lengths.broadcast({rows, 1}) - 2 * weft::einsum<"id,jd->ij">(x, y);
  for (const Index axis : {0, 1})
    checkReduced(*this, distances, [&](const auto& values) { return values.argmin(axis); });
  checkReduced(*this, lengths.reverse({false, true}).broadcast({rows, 1}) - 2 * weft::einsum<"id,jd->ij">(x, y),
               [](const auto& values) { return values.argmin(1); });
  checkReduced(*this, distances, [](const auto& values) { return values.mean({1}); }, 1e-5);
  checkReduced(*this, distances, [](const auto& values) { return weft::logSumExp(values, {1}); }, 1e-6);
  checkReduced(*this, distances, [](const auto& values) { return weft::variance(values, 1, {.ddof = 1}); }, 1e-5);
  if constexpr (kOnGpu) checkReduced(*this, distances, [](const auto& values) { return values.sum(); }, 1e-5);
}

TYPED_TEST(ReducedProducts, BatchesLongRowsAndLongSums) {
  // With so long a row, the parts have parts.
  for (const Indices& sizes : {Indices{5, 700, 1300, 2}, Indices{1, 40, kOnGpu ? 200000 : 450000, 1},
                               Indices{kOnGpu ? 40 : 2, 1500, 1500, kOnGpu ? 300 : 3}}) {
    const auto x = this->template tensor<float, 3>(this->random.integers({sizes[0], sizes[1], sizes[3]}));
    const auto y = this->template tensor<float, 3>(this->random.integers({sizes[0], sizes[2], sizes[3]}, -99, 99));
    for (const auto& axes : {std::array<Index, 2>{0, 2}, {1, 2}, {0, 1}})
      checkReduced(*this, weft::einsum<"bid,bjd->bij">(x, y), [&](const auto& values) { return values.maximum(axes); });
  }
}

TYPED_TEST(ReducedProducts, ASpreadNeitherCancelsNorLeavesItsRange) {
  const auto spreadOf = [&](const Naive& values, double factor) {
    const auto product = weft::einsum<"i,j->ij">(this->template tensor<double, 1>(values),
                                                 this->template filled<double, 1>({2}, factor));
    return this->valueOf(weft::stddev(product, 0)).values[1].real();
  };
  const auto alternating = [](double offset) {
    return Naive({100000}, [=](const Indices& at) { return offset + (at[0] % 2 == 0 ? 1 : -1); });
  };
  for (const double factor : {0x1p-900, 1.0, 0x1p900})
    EXPECT_NEAR(spreadOf(alternating(1e15), factor) / factor, 1, 1e-13);
  EXPECT_NEAR(spreadOf(alternating(0), 1.7e308) / 1.7e308, 1, 1e-13);
  EXPECT_NEAR(spreadOf({{10001}, [](const Indices& at) { return at[0] == 0 ? 10001 : 0; }}, 1), 100, 1e-10);
  const auto floats = this->template tensor<float, 1>(vectorOf({0, 1, 1}));
  const auto wide = weft::variance(weft::einsum<"i,j->ij">(floats, floats), 0, {.ddof = 1}).template cast<double>();
  EXPECT_TRUE(matches(this->valueOf(wide), vectorOf({0, 1.0 / 3, 1.0 / 3}), 1e-15));
  EXPECT_EQ(spreadOf(vectorOf({0.1, 0.1, 0.1}), 3), 0);
  for (const Naive& values : {vectorOf({}), vectorOf({kInfinity}), vectorOf({1, kInfinity}), vectorOf({1, kNan, 2})})
    EXPECT_TRUE(std::isnan(spreadOf(values, 1)));
}

TYPED_TEST(ReducedProducts, AMillionByAMillionPointsFit) {
  const auto memory = this->template filled<float, 1>({4}, 0);
  const weft::TensorMap<weft::Tensor<float, 2, weft::RowMajor>> points(memory.data(), 1000000, 128);
  const weft::TensorMap<weft::Tensor<float, 1, weft::RowMajor>> out(memory.data(), 1000000);
  const weft::Plan plan = weft::explain(this->device(), out, weft::einsum<"id,jd->ij">(points, points).maximum({1}));
  EXPECT_LT(plan.workspaceBytes, 200 << 20);
  EXPECT_LT(
      weft::explain(this->device(), out, weft::variance(weft::einsum<"id,jd->ij">(points, points), 1, {.ddof = 1}))
          .workspaceBytes,
      200 << 20);
  EXPECT_GE(plan.flops, Index{256} * 1000000 * 1000000);
}

}  // namespace
}  // namespace test
