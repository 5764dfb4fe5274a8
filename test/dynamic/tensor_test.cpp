#include <numeric>

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

#include "support.h"

namespace {
using namespace test;

WEFT_DYNAMIC_SUITE(DynamicRank);

TYPED_TEST(DynamicRank, ChainsOfViewsReadAndWriteTheRightElements) {
  Random& random = this->random;
  for (int trial = 0; trial < 60; ++trial) {
    const Index rank = trial % 8;
    const Naive values = random.integers(random.extents(rank, 3000), -99, 99);
    auto x = this->dynamic(values);
    const Indices order = random.permutation(rank);
    const Naive turned = values.shuffle(order);
    Indices starts, counts, steps, stops;
    for (const Index extent : turned.extents) {
      steps.push_back(random.oneIn(3) ? -random.between(1, 2) : random.between(1, 2));
      starts.push_back(extent == 0 ? 0 : random.between(0, extent - 1));
      counts.push_back(extent == 0 ? 0
                                   : random.between(1, (steps.back() > 0 ? extent - 1 - starts.back() : starts.back()) /
                                                               std::abs(steps.back()) +
                                                           1));
      stops.push_back(starts.back() + counts.back() * steps.back());
    }
    SCOPED_TRACE(testing::PrintToString(std::tuple(values.extents, order, starts, counts, steps)));
    auto view = x.shuffle(order).stridedSlice(starts, stops, steps);
    const Naive part = turned.pick(starts, counts, steps);
    EXPECT_TRUE(matches(this->valuesIn(view), part));
    const Indices backwards(counts.rbegin(), counts.rend());
    EXPECT_TRUE(
        matches(this->valuesIn(view.reshape(backwards).reverse(Indices(rank, 0))), part.reshape(backwards, false)));

    view.device(this->device()) += this->dynamic(part);
    EXPECT_TRUE(matches(this->valuesIn(view), part.map([](Value a) { return 2.0 * a; })));
    const auto total = [](const Naive& a) { return std::accumulate(a.values.begin(), a.values.end(), Value()); };
    EXPECT_EQ(total(this->valuesIn(x)), total(values) + total(part));
  }
}

TYPED_TEST(DynamicRank, EachViewHasTheMeaningOfItsFixedTwin) {
  const Naive values = this->random.integers({4, 1, 6, 5}, -99, 99);
  const auto x = this->dynamic(values);
  EXPECT_TRUE(matches(this->valuesIn(x.slice({1, 0, 2, 0}, {2, 1, 3, 5})),
                      values.pick({1, 0, 2, 0}, {2, 1, 3, 5}, {1, 1, 1, 1})));
  EXPECT_TRUE(matches(this->valuesIn(x.stride({3, 2, 1, 2})), values.pick({0, 0, 0, 0}, {2, 1, 6, 3}, {3, 2, 1, 2})));
  EXPECT_TRUE(matches(this->valuesIn(x.reverse({true, true, false, true})),
                      values.pick({3, 0, 0, 4}, values.extents, {-1, 1, 1, -1})));
  EXPECT_TRUE(matches(this->valuesIn(x.chip(3, -2)),
                      {{4, 1, 5}, [&](const Indices& at) { return values({at[0], 0, 3, at[2]}); }}));
  EXPECT_TRUE(matches(this->valuesIn(x.diagonal(2, 0)),
                      {{1, 5, 4}, [&](const Indices& at) { return values({at[2], 0, at[2], at[1]}); }}));
  EXPECT_TRUE(matches(this->valuesIn(x.broadcast({2, 3, 1, 2})), values.wrap({8, 3, 6, 10}, {0, 0, 0, 0})));
  EXPECT_TRUE(matches(this->valuesIn(x.broadcastTo({2, 4, 3, 6, 5})),
                      values.reshape({1, 4, 1, 6, 5}, false).wrap({2, 4, 3, 6, 5}, Indices(5))));
  EXPECT_TRUE(matches(this->valuesIn(x.concatenate(x, 2)), values.concatenate(values, 2)));
}

TYPED_TEST(DynamicRank, ElementwiseWorkIsOneKernel) {
  const Naive a = this->random.integers({3, 4, 5});
  const Naive b = this->random.integers({5, 3, 4});
  auto x = this->dynamic(a);
  const auto y = this->template dynamic<int>(b);
  const auto expression = (x > 0).select(2 * x.square(), -y.shuffle({1, 2, 0}).template cast<float>()).cwiseMax(-1);
  EXPECT_TRUE(matches(this->valuesIn(expression), a.zip(b.shuffle({1, 2, 0}), [](Value p, Value q) {
    return p.real() > 0 ? 2.0 * p * p : std::max(-q.real(), -1.0);
  })));
  EXPECT_EQ(weft::explain(this->device(), x, expression).kernels.size(), 1U);
  EXPECT_TRUE(matches(this->valuesIn(x - x.sum()), a.zip(a.sum({0, 1, 2}), std::minus<>())));
}

TYPED_TEST(DynamicRank, ReductionsAndScansTakeAnyAxes) {
  for (int trial = 0; trial < 40; ++trial) {
    const Index rank = 1 + trial % 7;
    const Naive values = this->random.integers(this->random.extents(rank, 3000));
    const auto x = this->dynamic(values);
    Indices axes = this->random.permutation(rank);
    const Index axis = axes[0];
    axes.resize(this->random.between(0, rank));
    SCOPED_TRACE(testing::PrintToString(std::pair(values.extents, axes)));
    EXPECT_TRUE(matches(this->valuesIn(x.sum(axes, weft::keepDims)), values.sum(axes)));
    EXPECT_EQ(x.sum(axes).rank(), rank - std::ssize(axes));
    EXPECT_TRUE(matches(this->valuesIn(x.cumsum(axis - rank)), values.scan(axis, 0, std::plus<>(), false)));
    if (x.size() == 0) continue;
    const auto placeOfLargest = [](const Row& row) {
      return static_cast<double>(
          std::max_element(row.begin(), row.end(), [](Value p, Value q) { return p.real() < q.real(); }) - row.begin());
    };
    EXPECT_TRUE(matches(this->valuesIn(x.argmax(axis, weft::keepDims)), values.reduce({axis}, placeOfLargest)));
  }
}

TYPED_TEST(DynamicRank, ContractionsReadAndWriteInPlace) {
  const Naive a = this->random.integers({6, 5, 7, 4});
  const Naive b = this->random.integers({4, 9, 5});
  const auto x = this->dynamic(a);
  const auto y = this->dynamic(b);
  const auto product = x.contract(y, {{1, 2}, {-1, 0}});
  EXPECT_TRUE(matches(this->valuesIn(product), a.shuffle({0, 2, 1, 3}).contract(b.shuffle({2, 0, 1}), 2)));
  EXPECT_TRUE(matches(this->valuesIn(y.contract(y, {})), b.contract(b, 0)));

  auto out = this->dynamic(this->random.integers({9, 6, 7}));
  const AsIfLarge planned;
  const weft::Plan fixed = weft::explain(this->device(), out.template as<3>(),
                                         weft::einsum<"abcd,deb->eac">(x.template as<4>(), y.template as<3>()));
  const weft::Plan dynamic = weft::explain(this->device(), out, weft::einsum(x, {0, 1, 2, 3}, y, {3, 4, 1}, {4, 0, 2}));
  EXPECT_EQ(testing::PrintToString(dynamic), testing::PrintToString(fixed));
}

TYPED_TEST(DynamicRank, TensorsHaveValuesAndExpressionsOutliveThem) {
  const Naive values = this->random.integers({2, 3, 4});
  weft::DynamicTensorOn<TypeParam, float> x =
      weft::evaluate(this->device(), this->template tensor<float, 3, weft::RowMajor>(values));
  EXPECT_TRUE(matches(this->valueOf(x.template as<3>()), values));
  const auto copy = x;
  const auto view = x.shuffle({2, 0, 1});
  x *= 2;
  x = x.shuffle({1, 2, 0});
  const Naive doubled = values.map([](Value a) { return 2.0 * a; });
  EXPECT_TRUE(matches(this->valuesIn(copy), values));
  EXPECT_TRUE(matches(this->valuesIn(x), doubled.shuffle({1, 2, 0})));
  EXPECT_TRUE(matches(this->valuesIn(view), doubled.shuffle({2, 0, 1})));

  const Naive square = this->random.integers({7, 7});
  x = this->dynamic(square);
  x = x.shuffle({1, 0});
  EXPECT_TRUE(matches(this->valuesIn(x), square.shuffle({1, 0})));
  EXPECT_EQ(x.chip(2, 0).chip(3, 0).item(), square({3, 2}).real());
}

TYPED_TEST(DynamicRank, TheyArePrintedSavedAndLent) {
  const Naive values({2, 3}, {1, 2, 3, 4, 5, 6});
  auto x = this->dynamic(values);
  EXPECT_EQ(testing::PrintToString(x), "1 2 3\n4 5 6");
  const std::string path = testing::TempDir() + std::to_string(std::random_device()()) + ".npy";
  weft::saveNpy(path, x);
  EXPECT_TRUE(
      matches(this->valuesIn(weft::toDevice(this->device(), weft::loadNpy<float, weft::Dynamic>(path))), values));
  std::remove(path.c_str());
#if defined(DLPACK_MAJOR_VERSION)
#if defined(__CUDACC__)
  auto lent = weft::fromDLPack<float, weft::Dynamic>(this->device(), weft::toDLPack(x));
#else
  auto lent = weft::fromDLPack<float, weft::Dynamic>(weft::toDLPack(x));
#endif
  lent.chip(1, 1) *= 10;
  EXPECT_TRUE(matches(this->valuesIn(x), {{2, 3}, {1, 20, 3, 4, 50, 6}}));
#endif
}

TYPED_TEST(DynamicRank, ARankThatDoesNotFitIsAShapeError) {
  auto x = this->dynamic(this->random.integers({2, 3}));
  const auto y = this->dynamic(this->random.integers({3, 2}));
  EXPECT_TRUE(fails("as: the tensor [2, 3] has rank 2, not 3", [&] { x.template as<3>(); }));
  EXPECT_TRUE(fails("operator+: operands [2, 3] and [3, 2] differ", [&] { x + y; }));
  EXPECT_TRUE(fails("the destination is [2, 3] but the expression is [3, 2]", [&] { x.device(this->device()) = y; }));
  EXPECT_TRUE(fails("shuffle: [0] does not have one value for each axis of [2, 3]", [&] { x.shuffle({0}); }));
  EXPECT_TRUE(fails("sum: axis 2 is out of range for [2, 3]", [&] { x.sum(2); }));
  EXPECT_TRUE(fails("reshape: [2, 3] has 6 elements, but [4] has 4", [&] { x.reshape({4}); }));
  EXPECT_TRUE(fails("contract: axis 0 of [2, 3] and axis 0 of [3, 2] differ", [&] { x.contract(y, {{0, 0}}); }));
  EXPECT_TRUE(fails("broadcastTo: axis 0 of [2, 3] cannot stretch to fit [3]", [&] { x.broadcastTo({3}); }));
  EXPECT_TRUE(fails("at most 64 axes, and not 65", [] { weft::DynamicTensor<float>(Indices(65, 1)); }));
  EXPECT_TRUE(fails("operator(): [2, 0] is outside [2, 3]", [] { weft::DynamicTensor<float>({2, 3})(2, 0); }));
}

}  // namespace
