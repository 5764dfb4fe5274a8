#include "test/support/devices.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Contract);
WEFT_DEVICE_SUITE(Convolve);

Indices joined(Indices first, const Indices& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

template <class T, class Test>
void checkContractions(Test& test, int trials, Index lowest = -2) {
  for (int trial = 0; trial < trials; ++trial) {
    const bool isDeep = trial % 6 == 0;
    const Indices m = test.random.extents(2, isDeep ? 40 : 300);
    const Indices n = test.random.extents(2, isDeep ? 40 : 300);
    const Indices k = test.random.extents(2, isDeep ? 5000 : 130);
    const Naive a = test.random.integers(joined(m, k), lowest, 2, weft::detail::Complex<T>);
    const Naive b = test.random.integers(joined(k, n), lowest, 2, weft::detail::Complex<T>);
    const auto x = test.template scattered<T>(a);
    const auto y = test.template scattered<T>(b);
    const Naive expected = a.contract(b, 2).map([](Value v) { return toValue(fromValue<T>(v)); });
    ASSERT_TRUE(matches(
        test.scatteredValueOf(x.template strided<4>().contract(y.template strided<4>(), {{2, 0}, {3, 1}})), expected))
        << "k is " << testing::PrintToString(k);
  }
}

TYPED_TEST(Contract, FloatWithAnyStrides) { checkContractions<float>(*this, 120); }
TYPED_TEST(Contract, DoubleWithAnyStrides) { checkContractions<double>(*this, 80); }
TYPED_TEST(Contract, HalfWithAnyStrides) { checkContractions<weft::half>(*this, 24); }
TYPED_TEST(Contract, IntegersWithAnyStrides) { checkContractions<int>(*this, 24); }
TYPED_TEST(Contract, ComplexWithAnyStrides) { checkContractions<std::complex<double>>(*this, 24); }

/// Products that are large enough to be packed: narrow, wide, deep and flat ones, with round and with odd extents.
template <class T, class Test>
void checkLargeContractions(Test& test) {
  const std::vector<std::array<Indices, 3>> shapes{{{{48, 200}, {4, 6}, {4, 10}}}, {{{24, 20}, {12, 12}, {12, 12}}},
                                                   {{{7, 37}, {3, 47}, {5, 53}}},  {{{16, 12}, {5, 8}, {60, 64}}},
                                                   {{{24, 50}, {24, 48}, {2, 4}}}, {{{336, 400}, {2, 4}, {2, 4}}}};
  for (const auto& [m, n, k] : std::span(shapes).first(kOnGpu ? shapes.size() : 1)) {
    const Naive a = test.random.integers(joined(m, k), -1, 1);
    const Naive b = test.random.integers(joined(k, n), -1, 1);
    const Naive expected = a.contract(b, 2).map([](Value v) { return toValue(fromValue<T>(v)); });
    for (int trial = 0; trial < (kOnGpu ? 8 : 1); ++trial) {
      const auto x = test.template scattered<T>(a);
      const auto y = test.template scattered<T>(b);
      ASSERT_TRUE(matches(
          test.scatteredValueOf(x.template strided<4>().contract(y.template strided<4>(), {{2, 0}, {3, 1}})), expected))
          << testing::PrintToString(m);
    }
  }
}

TYPED_TEST(Contract, LargeFloatProducts) { checkLargeContractions<float>(*this); }
TYPED_TEST(Contract, LargeDoubleProducts) { checkLargeContractions<double>(*this); }
TYPED_TEST(Contract, LargeHalfProducts) { checkLargeContractions<weft::half>(*this); }
TYPED_TEST(Contract, LargeBfloatProducts) { checkLargeContractions<weft::bfloat16>(*this); }

/// Sums of 1 + `fraction` that a narrower accumulator, or narrower factors, would get wrong.
template <class T, class Test>
void checkAccumulation(Test& test, double fraction) {
  for (const auto& [m, n, k] :
       {std::array<Index, 3>{1, 1, 6000}, {3, 5, 70}, {40, 30, 6000}, {300, 200, kOnGpu ? 6000 : 600}}) {
    const auto x = test.template filled<T, 2>({m, k}, 1 + fraction);
    const auto y = test.template filled<T, 2>({k, n}, 1);
    const Value sum = toValue(fromValue<T>(static_cast<double>(k) * (1 + fraction)));
    EXPECT_TRUE(matches(test.valueOf(x.contract(y, {{1, 0}})), Naive({m, n}, [&](const Indices&) { return sum; })))
        << m;
  }
}

TYPED_TEST(Contract, HalvesAccumulateInFloat) { checkAccumulation<weft::half>(*this, 0x1p-7); }
TYPED_TEST(Contract, BfloatsAccumulateInFloat) { checkAccumulation<weft::bfloat16>(*this, 0x1p-7); }
TYPED_TEST(Contract, DoublesStayDoubles) { checkAccumulation<double>(*this, 0x1p-35); }

TYPED_TEST(Contract, LongSumsWhoseFactorsDisagreeOnTheirOrder) {
  for (const Index side : {2, kOnGpu ? 70 : 3}) {
    const Naive a = this->random.integers({side + 2, 128, 136}, -1, 1);
    const Naive b = this->random.integers({128, 136, side}, -1, 1);
    const Naive expected = a.contract(b, 2);
    const auto check = [&]<class T>(T) {
      const auto x = this->template tensor<T, 3>(a.shuffle({1, 0, 2}));
      const auto y = this->template tensor<T, 3>(b.shuffle({1, 0, 2}));
      EXPECT_TRUE(matches(this->valueOf(x.contract(y, {{0, 1}, {2, 0}})), expected));
    };
    check(0.0);
    check(weft::half());
  }
}

TYPED_TEST(Contract, ManyRowsTimesATinyMatrix) {
  const Naive a = this->random.integers({65539, 3});
  const Naive b = this->random.integers({3, 2});
  const auto product = this->template tensor<float, 2>(a).contract(this->template tensor<float, 2>(b), {{1, 0}});
  EXPECT_TRUE(matches(this->valueOf(product), a.contract(b, 1)));
}

TYPED_TEST(Contract, NarrowProductsInAnyOrder) {
  for (int trial = 0; trial < 30; ++trial) {
    const Indices m{this->random.between(2, 9), this->random.between(9, trial % 2 == 0 ? 20 : 400)};
    const Indices n{1, this->random.between(2, trial % 2 == 0 ? 9 : 3)};
    const Indices k{this->random.between(1, 7), this->random.between(1, trial % 2 == 0 ? 400 : 20)};
    const Naive a = this->random.integers(joined(m, k));
    const Naive b = this->random.integers(joined(k, n));
    const auto x = this->template scattered<float>(a);
    const auto y = this->template scattered<float>(b);
    ASSERT_TRUE(
        matches(this->scatteredValueOf(x.template strided<4>().contract(y.template strided<4>(), {{2, 0}, {3, 1}})),
                a.contract(b, 2)))
        << "trial " << trial;
  }
}

TYPED_TEST(Contract, FewRowsAndColumnsWithLongSums) {
  for (int trial = 0; trial < (kOnGpu ? 24 : 2); ++trial) {
    const Indices k{this->random.between(1, 9), this->random.between(256, 900)};
    const Naive a = this->random.integers(joined({this->random.between(2, 8), this->random.between(3, 8)}, k), -1, 1);
    const Naive b = this->random.integers(joined(k, {this->random.between(2, 8), this->random.between(3, 8)}), -1, 1);
    const Naive expected = a.contract(b, 2);
    const auto check = [&]<class T>(T) {
      const auto x = this->template scattered<T>(a);
      const auto y = this->template scattered<T>(b);
      const auto product = x.template strided<4>().contract(y.template strided<4>(), {{2, 0}, {3, 1}});
      EXPECT_TRUE(matches(this->scatteredValueOf(product), expected)) << "trial " << trial;
    };
    check(0.F);
    check(0.0);
    check(weft::half());
  }
}

TYPED_TEST(Contract, WorkOnFactorsAndResultIsFused) {
  const test::AsIfLarge planned;
  for (const Indices& sizes : {Indices{20, 31, 7}, Indices{516, 260, 65}, Indices{30, 20, 9000}}) {
    const Naive a = this->random.integers({sizes[0], sizes[2]});
    const Naive b = this->random.integers({sizes[2], sizes[1]});
    const Naive c = this->random.integers({sizes[1], sizes[0]});
    const Naive bias = this->random.integers({sizes[1], 1});
    const auto x = this->template tensor<float, 2>(a);
    const auto y = this->template tensor<float, 2, weft::RowMajor>(b);
    auto out = this->template tensor<float, 2>(c);
    // These functions are not zero at zero, which padding must not show.
    const auto product = (x * x + 1).contract(y - 1, {{1, 0}}).shuffle({1, 0});
    const auto layer = (product + this->template tensor<float, 2>(bias).broadcast({1, sizes[0]})).cwiseMax(0.F);
    const weft::Plan plan = weft::explain(this->device(), out, out + layer);
    const auto isUnfused = [](const weft::Plan::Kernel& kernel) {
      return kernel.name != "pack" && !kernel.name.ends_with("contraction");
    };
    const bool splitsSums = !kOnGpu && sizes[2] > 1000 && this->device().numThreads() > 1;
    // A GPU fuses only what it packs, which a plain product of this size shows.
    if (!kOnGpu ||
        (sizes[0] > 500 && weft::explain(this->device(), out, y.contract(x, {{0, 1}})).kernels[0].name == "pack")) {
      EXPECT_TRUE(std::none_of(plan.kernels.begin(), plan.kernels.end(), isUnfused) &&
                  (plan.temporaries == int{kOnGpu} || splitsSums))
          << plan;
    }
    out.device(this->device()) += layer;
    const Naive sums =
        a.map([](Value v) { return v * v + 1.0; }).contract(b.map([](Value v) { return v - 1.0; }), 1).shuffle({1, 0});
    EXPECT_TRUE(
        matches(this->valueOf(out),
                sums.zip(bias, [](Value s, Value v) { return std::max((s + v).real(), 0.0); }).zip(c, std::plus())));
  }
}

TYPED_TEST(Contract, FusionKeepsToWhatACopyWouldGive) {
  const Naive a = this->random.integers({40, 40});
  const Naive square = a.contract(a, 1);
  const auto x = this->template tensor<float, 2>(a);
  const auto plus = [&](const auto& left, const auto& right, const Indices& order, auto out) {
    out.device(this->device()) = left.contract(right, {{1, 0}}) + out.shuffle(arrayOf<2>(order));
    return this->valueOf(out);
  };
  EXPECT_TRUE(
      matches(plus(x, x, {1, 0}, this->template tensor<float, 2>(a)), square.zip(a.shuffle({1, 0}), std::plus())));
  const auto part = x.contract(x, {{1, 0}}).slice({0, 0}, {40, 20}).broadcast({1, 2}) + x;
  EXPECT_TRUE(
      matches(this->valueOf(part), square.pick({0, 0}, {40, 20}, {1, 1}).wrap({40, 40}, {0, 0}).zip(a, std::plus())));
  EXPECT_TRUE(matches(plus(x, x, {0, 1}, x), square.zip(a, std::plus())));
}

TYPED_TEST(Contract, OperandsAndResultsMayBeExpressions) {
  const Naive a = this->random.integers({5, 7, 3});
  const Naive b = this->random.integers({3, 9});
  const auto x = this->template tensor<float, 3, weft::RowMajor>(a);
  const auto y = this->template tensor<float, 2>(b);
  const Naive expected = a.map([](Value v) { return v + 1.0; }).contract(b.wrap({3, 18}, {0, 0}), 1);
  const auto product = (x + 1).contract(y.broadcast({1, 2}), {{2, 0}});
  EXPECT_TRUE(matches(this->valueOf(product.shuffle({2, 0, 1})), expected.shuffle({2, 0, 1})));
  EXPECT_TRUE(matches(this->valueOf(product + 1), expected.map([](Value v) { return v + 1.0; })));
  EXPECT_TRUE(matches(this->valueOf(y.contract(y, weft::array<weft::IndexPair<int>, 0>{})), b.contract(b, 0)));
  EXPECT_TRUE(matches(this->valueOf(y.contract(y, {{0, 0}, {1, 1}})), b.contract(b, 2)));
}

TYPED_TEST(Contract, ViewsOnBothSidesAreNotCopied) {
  const auto x = this->template filled<float, 3>({40, 50, 60}, 1);
  const auto out = this->template filled<float, 4>({50, 30, 50, 40}, 0);
  const auto product = x.shuffle({1, 0, 2}).contract(x.slice({0, 0, 0}, {30, 50, 60}), {{2, 2}});
  const weft::Plan plan = weft::explain(this->device(), out, product.shuffle({0, 2, 3, 1}));
  // A GPU may pack the smaller factor first.
  const int packs = plan.kernels[0].name == "pack" ? 1 : 0;
  ASSERT_EQ(std::ssize(plan.kernels), 1 + packs) << plan;
  EXPECT_EQ(plan.kernels.back().name, packs == 1 ? "Hopper contraction"
                                      : kOnGpu   ? "tensor-core contraction"
                                                 : "contraction");
  EXPECT_EQ(plan.temporaries, packs);
  EXPECT_EQ(plan.flops, Index{2} * 50 * 40 * 30 * 50 * 60);
}

/// The largest error of a float product, as a share of each output's sum of magnitudes. Inf and NaN must match.
template <class Test>
double floatErrorOf(Test& test, const Naive& givenLhs, const Naive& givenRhs) {
  const auto round = [](Value v) { return toValue(fromValue<float>(v)); };
  const Naive a = givenLhs.map(round);
  const Naive b = givenRhs.map(round);
  const Naive actual =
      test.valueOf(test.template tensor<float, 2>(a).contract(test.template tensor<float, 2>(b), {{1, 0}}));
  double worst = 0;
  forEachElement(actual.extents, [&](const Indices& at) {
    double sum = 0;
    double magnitude = 1e-37;
    for (Index k = 0; k < a.extents[1]; ++k) {
      const double term = a.values[at[0] + k * a.extents[0]].real() * b.values[k + at[1] * b.extents[0]].real();
      sum += term;
      magnitude += std::abs(term);
    }
    const double value = actual(at).real();
    const bool isSame = value == sum || (std::isnan(value) && std::isnan(sum));
    worst = std::max(worst, isSame ? 0 : std::isfinite(value - sum) ? std::abs(value - sum) / magnitude : kInfinity);
  });
  return worst;
}

TYPED_TEST(Contract, FloatKeepsItsAccuracyAndItsWholeRange) {
  const auto fractions = [&](const Indices& extents, double scale) {
    return this->random.integers(extents, 1, 1 << 24).map([=](Value v) { return v * (scale / (1 << 24)); });
  };
  for (const Index side : {20, kOnGpu ? 260 : 70}) {
    const Naive b = fractions({200, side}, 1);
    EXPECT_LT(floatErrorOf(*this, fractions({side, 200}, 1), b), 1e-6);
    EXPECT_LT(floatErrorOf(*this, fractions({side, 200}, 1e-39), fractions({200, side}, 1e30)), 1e-6)
        << "subnormal inputs";
    EXPECT_LT(floatErrorOf(*this, fractions({side, 200}, 1e-21), fractions({200, side}, 1e-19)), 1e-5)
        << "subnormal products";

    Naive a = fractions({side, 200}, 1);
    for (Index i = 0; i < side * 200; ++i) a.values[i] *= std::pow(10.0, i % side % 31 - 15);
    EXPECT_LT(floatErrorOf(*this, a, b), 1e-6) << "rows of very different sizes";
    a.values[3] = std::numeric_limits<float>::max();
    EXPECT_LT(floatErrorOf(*this, a, b), 1e-6) << "the largest float";
    a.values[5] = kInfinity;
    a.values[6] = kNan;
    EXPECT_LT(floatErrorOf(*this, a, b), 1e-6) << "Inf and NaN";
  }
}

struct AddCoordinates {
  template <class IndexType>
  EIGEN_DEVICE_FUNC void operator()(const weft::internal::blas_data_mapper<float, IndexType, weft::ColMajor>& block,
                                    const weft::TensorContractionParams& params, IndexType row, IndexType column,
                                    IndexType rows, IndexType columns) const {
    for (IndexType j = 0; j < columns; ++j) {
      for (IndexType i = 0; i < rows; ++i) {
        block(i, j) +=
            static_cast<float>(params.swapped_arguments ? 100 * (column + j) + row + i : 100 * (row + i) + column + j);
      }
    }
  }
};

TYPED_TEST(Contract, AnOutputKernelSeesEachResultOnce) {
  const Naive a = this->random.integers({6, 4});
  const Naive b = this->random.integers({4, 9});
  const Naive product = a.contract(b, 1);
  const Naive expected({6, 9},
                       [&](const Indices& at) { return product(at) + static_cast<double>(100 * at[0] + at[1]); });
  const auto y = this->template tensor<float, 2>(b);
  EXPECT_TRUE(
      matches(this->valueOf(this->template tensor<float, 2>(a).contract(y, {{1, 0}}, AddCoordinates{})), expected));
  EXPECT_TRUE(
      matches(this->valueOf(this->template tensor<float, 2, weft::RowMajor>(a).contract(y, {{1, 0}}, AddCoordinates{})),
              expected));
}

TYPED_TEST(Convolve, UpToFourDimensionsWithAnyStrides) {
  for (int trial = 0; trial < 60; ++trial) {
    const Indices extents = this->random.extents(5, 12000);
    if (sizeOf(extents) == 0) continue;
    Indices axes = this->random.permutation(5);
    axes.resize(4);
    Indices taps;
    for (const Index axis : axes) taps.push_back(this->random.between(1, std::min<Index>(extents[axis], 4)));
    const Naive a = this->random.integers(extents);
    const Naive kernel = this->random.integers(taps);
    const auto x = this->template scattered<float>(a);
    const auto w = this->template scattered<float>(kernel);
    ASSERT_TRUE(
        matches(this->scatteredValueOf(x.template strided<5>().convolve(w.template strided<4>(), arrayOf<4>(axes))),
                a.convolve(kernel, axes)));
  }
}

}  // namespace
}  // namespace test
