// Work whose cost must follow what it reads and writes, and the kernels that see to that.
#include "test/support/devices.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Proportion);

struct Window {
  Indices starts;
  Indices counts;
  Indices steps;
};

/// A few evenly spaced elements along each axis.
Window windowIn(const Indices& extents, Random& random) {
  Window window;
  for (const Index extent : extents) {
    window.steps.push_back(random.between(1, 2));
    window.counts.push_back(random.between(1, std::min<Index>((extent + 1) / 2, 4)));
    window.starts.push_back(random.between(0, extent - 1 - (window.counts.back() - 1) * window.steps.back()));
  }
  return window;
}

/// Checks windows of an expression against the same windows of its values.
template <class Test, class Expression>
void checkWindows(Test& test, const Expression& whole) {
  constexpr int kRank = Expression::NumDimensions;
  const Naive all = test.valueOf(whole);
  for (int round = 0; round < 40; ++round) {
    const auto [starts, counts, steps] = windowIn(all.extents, test.random);
    Indices stops = starts;
    for (int axis = 0; axis < kRank; ++axis) stops[axis] += (counts[axis] - 1) * steps[axis] + 1;
    const auto shown = whole.stridedSlice(arrayOf<kRank>(starts), arrayOf<kRank>(stops), arrayOf<kRank>(steps));
    ASSERT_TRUE(matches(test.valueOf(shown), all.pick(starts, counts, steps))) << round;
  }
}

TYPED_TEST(Proportion, AViewOfAComputedTensorHasItsValues) {
  const auto a = this->template tensor<float, 2>(this->random.integers({9, 11}, 1, 99));
  const auto image = this->template tensor<float, 3>(this->random.integers({2, 9, 8}, 1, 99));
  const auto indices = this->template tensor<int, 2>(this->random.integers({5, 6}, 0, 10));
  checkWindows(*this, a.inflate({2, 3}).pad({{2, 1}, {0, 4}}, 7.F).shuffle({1, 0}) * 2);
  checkWindows(*this, a.concatenate(a.reverse({true, false}), 1).broadcast({2, 1}));
  checkWindows(*this, image.extract_image_patches(3, 2, 2, 1));
  checkWindows(*this, weft::gather(a, indices, 1));
  checkWindows(*this, weft::concatenate(std::vector(5, a), 0).reshape({15, 33}));
}

TYPED_TEST(Proportion, AViewOfAComputedTensorCostsWhatItShows) {
  const weft::TensorMap<weft::Tensor<float, 2>> a = this->template filled<float, 2>({1000, 1000}, 1);
  const auto indices = this->template filled<int, 1>({1000}, 3);
  const auto out = this->template filled<float, 2>({4, 4}, 0);
  const auto bytesOf = [&](const auto& whole) {
    return weft::explain(this->device(), out, whole.slice({1, 1}, {4, 4})).bytes;
  };
  EXPECT_LT(bytesOf(a.pad({{2, 2}, {2, 2}})), 1000);
  EXPECT_LT(bytesOf(a.concatenate(a, 0)), 1000);
  EXPECT_LT(bytesOf(a.reshape({1, 1000, 1000}).extract_image_patches(5, 5).chip(1234, 3).chip(0, 0)), 1000);
  EXPECT_LT(weft::explain(this->device(), out, weft::gather(a, indices, 1).slice({1, 1}, {4, 4})).temporaryBytes, 1000);
}

TYPED_TEST(Proportion, AFewRowsOfAViewAreReadAndWrittenWhereTheyAre) {
  for (const Index count : {1, 5, 20}) {
    const Naive values = this->random.integers({3, 90, 2});
    const Naive picks = this->random.integers({count}, -6, 6);
    const Naive news = this->random.integers({3, count, 2});
    const auto indices = this->template tensor<int, 1>(picks);
    const auto updates = this->template tensor<float, 3>(news);
    for (const auto mode : {weft::ScatterMode::Assign, weft::ScatterMode::Add}) {
      const auto memory = this->template scattered<float>(values);
      auto view = memory.template strided<3>();
      const auto dense = this->template tensor<float, 3>(values);
      ASSERT_TRUE(
          matches(this->valueOf(weft::gather(view, indices, 1)), this->valueOf(weft::gather(dense, indices, 1))));
      const auto updated = weft::scatter(view, indices, updates, 1, {.mode = mode});
      for (const auto& kernel : weft::explain(this->device(), view, updated).kernels) EXPECT_LT(kernel.flops, 3 * 90);
      view.device(this->device()) = updated;
      ASSERT_TRUE(matches(memory.fetch(), this->valueOf(weft::scatter(dense, indices, updates, 1, {.mode = mode}))));
    }
  }
}

template <class T, class Test>
void checkVectorProducts(Test& test) {
  for (const Index rows : {1, 7, 24, 72, 136, 2056}) {
    for (const Index terms : {1, 5, 16, 67, 200, 4104}) {
      if (rows * terms > 500000) continue;
      const Naive matrix = test.random.integers({rows, terms}, -1, 1, weft::detail::Complex<T>);
      const Naive vector = test.random.integers({terms}, -1, 1, weft::detail::Complex<T>);
      const Naive expected = matrix.contract(vector, 1);
      const auto v = test.template tensor<T, 1>(vector);
      for (const Index axis : {0, 1}) {
        const auto m = test.template tensor<T, 2>(axis == 1 ? matrix : matrix.shuffle({1, 0}));
        ASSERT_TRUE(matches(test.valueOf(m.contract(v, {{axis, 0}})), expected)) << rows << " x " << terms;
        ASSERT_TRUE(matches(test.valueOf(v.contract(m, {{0, axis}})), expected)) << rows << " x " << terms;
      }
    }
  }
}

TYPED_TEST(Proportion, ProductsWithAVector) {
  checkVectorProducts<float>(*this);
  checkVectorProducts<weft::half>(*this);
  checkVectorProducts<std::complex<double>>(*this);
}

TYPED_TEST(Proportion, BatchesOfProductsWithAVectorAndTheWorkAroundThem) {
  for (const Indices& order : {Indices{0, 1, 2}, Indices{1, 0, 2}, Indices{2, 1, 0}}) {
    const Naive matrices = this->random.integers({40, 320, 3});
    const Naive vectors = this->random.integers({1, 320, 3});
    const Naive bias = this->random.integers({40, 3});
    const auto m = this->template tensor<float, 3>(matrices.shuffle(order)).shuffle(arrayOf<3>(order));
    const auto v = this->template tensor<float, 2>(vectors.reshape({320, 3}, false));
    const Naive sums = matrices.zip(vectors, std::multiplies()).sum({1}).reshape({40, 3}, false);
    const auto biased = weft::einsum<"ikb,kb->ib">(m, v) + this->template tensor<float, 2>(bias);
    EXPECT_TRUE(matches(this->scatteredValueOf(biased), sums.zip(bias, std::plus())));
    EXPECT_TRUE(matches(this->valueOf(weft::einsum<"ikb,kb->ib">(-m, -v)), sums));
  }
}

TYPED_TEST(Proportion, ThousandsOfPartsAreJoinedAndWritten) {
  for (const Index axis : {0, 1}) {
    const Naive values = this->random.integers(axis == 0 ? Indices{3000, 4} : Indices{4, 3000}, 0, 99);
    auto all = this->template tensor<float, 2>(values);
    std::vector<weft::TensorMap<weft::Tensor<float, 2>>> parts;
    auto room = this->template filled<float, 1>({12000}, 0);
    for (Index start = 0, count = 0; start < 3000; start += count) {
      count = std::min(this->random.between(0, 4), 3000 - start);
      parts.emplace_back(room.data() + 4 * start, axis == 0 ? count : 4, axis == 0 ? 4 : count);
    }
    auto joined = weft::concatenate(parts, axis);
    joined.device(this->device()) = all;
    EXPECT_TRUE(matches(this->valueOf(joined), values));
    // The parts go through a temporary, whose address a recording learns last.
    const auto doubling = weft::record(this->device(), [&] { all.device(this->device()) += joined; });
    doubling.run();
    doubling.run();
    EXPECT_TRUE(matches(this->valueOf(all), values.map([](Value value) { return 3.0 * value; })));
    if (kOnGpu) {
      EXPECT_LE(weft::explain(this->device(), all, joined).kernels.size(), 3U);
      EXPECT_LE(weft::explain(this->device(), joined, all).kernels.size(), 4U);
    }
  }
}

TYPED_TEST(Proportion, WhatManyPartsShareIsComputedOnce) {
  const Naive values = this->random.integers({7, 200});
  const auto sums = this->template tensor<float, 2>(values).cumsum(0);
  std::vector<decltype(sums.chip(0, 1).sum())> parts;
  for (Index i = 0; i < 200; ++i) parts.push_back(sums.chip(i, 1).sum());
  const Naive expected = values.scan(0, 0, std::plus(), false).sum({0}).reshape({200}, false);
  EXPECT_TRUE(matches(this->valueOf(weft::stack(parts, 0)), expected));
  const weft::Plan plan =
      weft::explain(this->device(), this->template filled<float, 1>({200}, 0), weft::stack(parts, 0));
  EXPECT_LT(plan.flops, 10 * 7 * 200);
}

TYPED_TEST(Proportion, LargeWindowsArePooledByReductions) {
  const Naive image = this->random.integers({1, 130, 90, 2});
  const auto x = this->template tensor<float, 4, weft::RowMajor>(image);
  const auto pooled = weft::avgPool(x, {60, 80}, {.strides = {30, 50}, .padding = weft::PADDING_SAME});
  const Naive expected({1, 5, 2, 2}, [&](const Indices& at) {
    const Indices starts{0, std::max<Index>(at[1] * 30 - 25, 0), std::max<Index>(at[2] * 50 - 20, 0), at[3]};
    const Indices counts{1, std::min<Index>(at[1] * 30 + 35, 130) - starts[1],
                         std::min<Index>(at[2] * 50 + 60, 90) - starts[2], 1};
    return image.pick(starts, counts, {1, 1, 1, 1}).sum({1, 2}).values[0] / static_cast<double>(sizeOf(counts));
  });
  EXPECT_TRUE(matches(this->valueOf(pooled), expected, 1e-6));
  const auto out = this->template tensor<float, 4, weft::RowMajor>(expected);
  EXPECT_EQ(weft::explain(this->device(), out, pooled).kernels[0].name, "reduce");
}

TYPED_TEST(Proportion, AHistogramOfManyBinsCountsCommonAndRareValues) {
  constexpr Index kBins = 100000;
  const Naive values({60000}, [&](const Indices& at) {
    return static_cast<double>(at[0] % 2 != 0 ? 77 : this->random.between(0, kBins - 1));
  });
  Naive expected({kBins}, [](const Indices&) { return 0; });
  for (const Value value : values.values) expected.values[static_cast<Index>(value.real())] += 1;
  EXPECT_TRUE(matches(this->valueOf(weft::histogram(this->template tensor<float, 1>(values) + 0.5F, kBins, 0, kBins)),
                      expected));
}

TYPED_TEST(Proportion, RowsOfEveryLengthAreSortedAndSelectedFrom) {
  for (const Index length : {65, 100, 144, 145, 4097, 8192}) {
    const Naive values = this->random.integers({length, 19}, -40, 40);
    Naive order({length, 19}, [](const Indices& at) { return static_cast<double>(at[0]); });
    for (Index row = 0; row < 19; ++row) {
      const auto keyOf = [&](Value place) {
        return values.values[row * length + static_cast<Index>(place.real())].real();
      };
      std::stable_sort(order.values.begin() + row * length, order.values.begin() + (row + 1) * length,
                       [&](Value a, Value b) { return keyOf(a) < keyOf(b); });
    }
    const auto x = this->template tensor<float, 2>(values);
    ASSERT_TRUE(matches(this->valueOf(weft::argsort(x, 0)), order)) << length;
    const auto least = weft::topK(this->device(), x, 4, 0, {.largest = false});
    EXPECT_TRUE(matches(this->valueOf(least.indices), order.pick({0, 0}, {4, 19}, {1, 1})));
    const Naive nth({19},
                    [&](const Indices& at) { return values({static_cast<Index>(order({40, at[0]}).real()), at[0]}); });
    EXPECT_TRUE(matches(this->valueOf(weft::nthElement(x, 40, 0)), nth));
  }
}

}  // namespace
}  // namespace test
