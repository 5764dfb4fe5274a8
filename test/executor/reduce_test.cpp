#include "test/support/devices.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Reduce);
WEFT_DEVICE_SUITE(Scan);
WEFT_DEVICE_SUITE(Rows);

using weft::keepDims;

/// Four random axes, and two of extent 1 that let three listed axes stand for fewer.
struct Geometry {
  Geometry(Random& random, Index mostElements) : extents(random.extents(4, mostElements)), axes(random.permutation(4)) {
    extents.resize(6, 1);
    axes.resize(3);
    for (Index i = random.between(1, 3); i < 3; ++i) axes[i] = 3 + i;
  }
  Indices extents;
  Indices axes;
};

bool isLess(Value a, Value b) { return a.real() < b.real(); }

template <class T, class Test>
void checkSums(Test& test, int trials, Index mostElements) {
  for (int trial = 0; trial < trials; ++trial) {
    const Geometry geometry(test.random, trial % 8 == 0 ? mostElements : 20000);
    const Naive a = test.random.integers(geometry.extents, -1, 1, weft::detail::Complex<T>);
    const auto x = test.template scattered<T>(a);
    const auto sum = x.template strided<6>().sum(arrayOf<3>(geometry.axes), keepDims);
    ASSERT_TRUE(matches(test.scatteredValueOf(sum), a.sum(geometry.axes))) << testing::PrintToString(geometry.extents);
  }
}

TYPED_TEST(Reduce, FloatSumsOfAnyGeometry) { checkSums<float>(*this, 200, 600000); }
TYPED_TEST(Reduce, HalfSumsOfAnyGeometry) { checkSums<weft::half>(*this, 60, 100000); }
TYPED_TEST(Reduce, ComplexSumsOfAnyGeometry) { checkSums<std::complex<float>>(*this, 40, 100000); }

TYPED_TEST(Reduce, ArgmaxGivesTheFirstOfEquals) {
  for (int trial = 0; trial < 80; ++trial) {
    const Indices extents = this->random.extents(3, trial % 8 == 0 ? 400000 : 20000);
    if (sizeOf(extents) == 0) continue;
    const Index axis = this->random.between(0, 2);
    const Naive a = this->random.integers(extents, -300, 300);
    const auto x = this->template scattered<float>(a);
    const auto first = [](const Row& row) {
      return static_cast<double>(std::max_element(row.begin(), row.end(), isLess) - row.begin());
    };
    ASSERT_TRUE(
        matches(this->scatteredValueOf(x.template strided<3>().argmax(axis, keepDims)), a.reduce({axis}, first)));
    ASSERT_EQ(this->valueOf(x.template strided<3>().argmax()).values, a.reduce({0, 1, 2}, first).values);
  }
}

TYPED_TEST(Reduce, NanWinsWhereverItIs) {
  for (const Index length : {3, 67}) {
    for (Index place = 0; place < length; ++place) {
      const Naive a({length},
                    [&](const Indices& at) { return at[0] == place ? kNan : static_cast<double>(at[0] + 1); });
      const auto x = this->template tensor<float, 1>(a);
      ASSERT_TRUE(matches(this->valueOf(x.maximum()), Naive({}, {kNan})));
      ASSERT_EQ(this->valueOf(x.argmax()).values[0], Value(place));
      ASSERT_EQ(this->valueOf(x.template maximum<weft::PropagateNumbers>()).values[0],
                Value(length - (place + 1 == length)));
    }
  }
  const auto lowest = this->template filled<float, 1>({5}, -kInfinity);
  EXPECT_EQ(this->valueOf(lowest.maximum()).values[0], -kInfinity);
  EXPECT_EQ(this->valueOf(lowest.argmax()).values[0], 0.0);
}

TYPED_TEST(Reduce, NarrowTypesAccumulateWidely) {
  const auto halves = this->template filled<weft::half, 1>({70000}, 1);
  EXPECT_EQ(this->valueOf(halves.slice({0}, {5000}).sum()).values[0], 5000.0);
  EXPECT_EQ(this->valueOf(halves.slice({0}, {5000}).cumsum(0)).values.back(), 5000.0);
  EXPECT_EQ(this->valueOf(halves.mean()).values[0], 1.0);
  for (const Index count : {4, 256})
    EXPECT_EQ(this->valueOf(this->template filled<std::uint8_t, 1>({count}, 200).mean()).values[0], 200.0);
}

TYPED_TEST(Reduce, LongSumsStayAccurateAlongEveryAxis) {
  const auto ones = this->template filled<float, 2>({2, 20'000'000}, 1);
  EXPECT_EQ(this->valueOf(ones.mean({1})).values, Row(2, 1.0));
  EXPECT_EQ(this->valueOf(ones.reshape({20'000'000, 2}).mean({0})).values, Row(2, 1.0));
}

TYPED_TEST(Reduce, NothingHasAnIdentityOrAnError) {
  const auto floats = this->template filled<float, 2>({2, 0}, 0);
  EXPECT_TRUE(matches(this->valueOf(floats.mean({1})), Naive({2}, {kNan, kNan})));
  EXPECT_TRUE(matches(this->valueOf(floats.maximum()), Naive({}, {-kInfinity})));
  EXPECT_TRUE(fails("argmax: axes [1] of [2, 0] hold no elements", [&] { floats.argmax(1).size(); }));
  EXPECT_TRUE(
      fails("mean: axes [0] of [0] hold no elements", [&] { this->template filled<int, 1>({0}, 0).mean().size(); }));
}

TYPED_TEST(Reduce, ResultsRepeatToTheBit) {
  auto x = this->template filled<float, 2>({3, 400000}, 0);
  x.device(this->device()) = x.random(weft::internal::NormalRandomGenerator<float>(1));
  const Naive sums = this->valueOf(x.sum({1}));
  const Naive running = this->valueOf(x.cumsum(1));
  for (int run = 0; run < 3; ++run) {
    ASSERT_TRUE(matches(this->valueOf(x.sum({1})), sums));
    ASSERT_TRUE(matches(this->valueOf(x.cumsum(1)), running));
  }
}

/// Depends on the order of its inputs, and has state.
struct Checksum {
  EIGEN_DEVICE_FUNC int initialize() const { return 1; }
  EIGEN_DEVICE_FUNC void reduce(int value, int* total) { *total = (*total * factor + value + ++count % 2) % 1009; }
  EIGEN_DEVICE_FUNC int finalize(int total) const { return total; }
  const int factor;
  int count = 0;
};

Value checksumOf(const Row& row) {
  Checksum checksum{31};
  int total = checksum.initialize();
  for (const Value value : row) checksum.reduce(static_cast<int>(value.real()), &total);
  return total;
}

struct SumOfSquares {
  EIGEN_DEVICE_FUNC int initialize() const { return 0; }
  EIGEN_DEVICE_FUNC void reduce(int value, int* total) const { *total += value * value; }
  EIGEN_DEVICE_FUNC void combine(int other, int* total) const { *total += other; }
  EIGEN_DEVICE_FUNC int finalize(int total) const { return -total; }
};

TYPED_TEST(Reduce, UsersReducersMeetTheirInputsInOrder) {
  for (int trial = 0; trial < 30; ++trial) {
    const Geometry geometry(this->random, trial % 8 == 0 ? 300000 : 5000);
    const Naive a = this->random.integers(geometry.extents, 0, 9);
    const auto buffer = this->template scattered<int>(a);
    const auto x = buffer.template strided<6>();
    const auto axes = arrayOf<3>(geometry.axes);
    ASSERT_TRUE(matches(this->valueOf(x.reduce(axes, Checksum{31}, keepDims)), a.reduce(geometry.axes, checksumOf)));
    ASSERT_TRUE(matches(this->valueOf(x.reduce(axes, SumOfSquares{}, keepDims)),
                        a.map([](Value v) { return -v * v; }).sum(geometry.axes)));
  }
}

TYPED_TEST(Scan, UsersReducersMeetTheirInputsInOrder) {
  const Naive a = this->random.integers({3, 40}, 0, 9);
  const Naive expected(a.extents,
                       [&](const Indices& at) { return checksumOf(a.pick({at[0], 0}, {1, at[1]}, {1, 1}).values); });
  EXPECT_TRUE(matches(this->valueOf(this->template tensor<int, 2>(a).scan(1, Checksum{31}, true)), expected));
}

template <class T, class Test>
void checkScans(Test& test, int trials) {
  for (int trial = 0; trial < trials; ++trial) {
    const Indices extents = test.random.extents(3, trial % 6 == 0 ? 600000 : 20000);
    const Index axis =
        trial % 2 == 0 ? std::max_element(extents.begin(), extents.end()) - extents.begin() : test.random.between(0, 2);
    const bool isExclusive = test.random.oneIn(2);
    const Naive a = test.random.integers(extents, -1, 1);
    const auto x = test.template scattered<T>(a);
    ASSERT_TRUE(matches(test.scatteredValueOf(x.template strided<3>().cumsum(axis, isExclusive)),
                        a.scan(axis, 0, std::plus(), isExclusive)))
        << "axis " << axis;
  }
}

TYPED_TEST(Scan, FloatAlongAnyAxis) { checkScans<float>(*this, 150); }
TYPED_TEST(Scan, HalfAlongAnyAxis) { checkScans<weft::half>(*this, 40); }
TYPED_TEST(Scan, DoubleAlongAnyAxis) { checkScans<double>(*this, 40); }

TYPED_TEST(Scan, ManyColumnsAndARunningMean) {
  for (const Indices& extents : {Indices{140000, 11}, Indices{3, 1500}, Indices{70, 300}}) {
    const Naive a = this->random.integers(extents);
    const Naive counts = a.map([](Value) { return 1.0; }).scan(1, 0, std::plus(), false);
    EXPECT_TRUE(matches(this->valueOf(this->template tensor<float, 2>(a).scan(1, weft::internal::MeanReducer<float>())),
                        a.scan(1, 0, std::plus(), false).zip(counts, std::divides()), 1e-6));
  }
}

TYPED_TEST(Scan, LongScansStayAccurateAndWorkInPlace) {
  auto ones = this->template filled<float, 1>({20'000'000}, 1);
  ones.device(this->device()) = ones.cumsum(0);
  EXPECT_TRUE(matches(this->valueOf(ones.slice({999'999}, {19'000'001}).stride({1'000'000})),
                      Naive({20}, [](const Indices& at) { return 1e6 * static_cast<double>(at[0] + 1); })));
}

TYPED_TEST(Rows, SoftmaxOfAnyGeometry) {
  for (int trial = 0; trial < 100; ++trial) {
    const Geometry geometry(this->random, trial % 10 == 0 ? 300000 : 10000);
    const Naive a = this->random.integers(geometry.extents);
    const auto buffer = this->template scattered<float>(a);
    auto x = buffer.template strided<6>();
    const auto powers = (x - x.maximum(arrayOf<3>(geometry.axes), keepDims)).exp();
    const auto softmax = powers / powers.sum(arrayOf<3>(geometry.axes), keepDims) * 1000;
    const Naive exponentials = a.map([](Value v) { return std::exp(v); });
    const Naive expected =
        exponentials.zip(exponentials.sum(geometry.axes), [](Value e, Value sum) { return 1000.0 * e / sum; });
    ASSERT_TRUE(matches(this->scatteredValueOf(softmax), expected, 1e-5));
    x.device(this->device()) = softmax;
    ASSERT_TRUE(matches(buffer.fetch(), expected, 1e-5));
  }
}

TYPED_TEST(Rows, LongAndStridedRowsOfNarrowElements) {
  // On a GPU: overlapping tiles, one large block, small and large teams of blocks, and rows that are read again.
  for (const Indices& extents : {Indices{9001, 151}, Indices{1, 90001}, Indices{1203, 2001}, Indices{131, 7001},
                                 Indices{1, 400001}, Indices{67, 40001}}) {
    const Naive a = this->random.integers(extents, -1, 1);
    auto x = this->template tensor<weft::half, 2>(a);
    const auto wide = x.template cast<float>();
    const auto centred = (wide - (wide.sum({1}, keepDims) / 4).floor()).template cast<weft::half>();
    const Naive expected = a.zip(a.sum({1}), [](Value v, Value sum) { return v - std::floor(sum.real() / 4); });
    ASSERT_TRUE(matches(this->valueOf(centred), expected)) << extents[1];
    x.device(this->device()) = centred;
    ASSERT_TRUE(matches(this->valueOf(x), expected)) << extents[1];
  }
}

TYPED_TEST(Rows, DivisionByARowsResultKeepsSpecialValues) {
  constexpr double kTiny = 0x1p-140;
  constexpr double kHuge = 0x1p127;
  const Naive a({6, 3}, {0, -1, -2, kInfinity, 1, -kInfinity, 3 * kTiny, 0, -6 * kTiny, kHuge, kHuge / 2, -4, 49, -49,
                         -98, kNan, 1, 2});
  const auto x = this->template tensor<float, 2>(a);
  const Naive expected(
      {6, 3}, {kNan, -kInfinity, -kInfinity, kNan, 0, kNan, 1, 0, -2, 1, 0.5, -4 / kHuge, 1, -1, -2, kNan, kNan, kNan});
  EXPECT_TRUE(matches(this->valueOf(x / x.maximum({1}, keepDims)), expected));
}

TYPED_TEST(Rows, StretchingAlongTheWrongAxisIsNotFused) {
  const Naive a = this->random.integers({33, 33});
  const auto x = this->template tensor<float, 2>(a);
  for (const Index reduced : {0, 1}) {
    for (const Indices& shape : {Indices{1, 33}, Indices{33, 1}}) {
      const auto stretched = x.sum({reduced}).eval().reshape(arrayOf<2>(shape)).broadcast({shape[1], shape[0]});
      EXPECT_TRUE(matches(this->valueOf(x - stretched), a.zip(a.sum({reduced}).reshape(shape, false), std::minus())));
    }
  }
}

TYPED_TEST(Rows, ReductionsOfOneTypeAreToldApart) {
  const Naive a = this->random.integers({20, 20});
  const Naive b = this->random.integers({20, 20});
  const auto x = this->template tensor<float, 2>(a);
  const auto y = this->template tensor<float, 2>(b);
  const auto both = [&](const auto& other, float factor, Index axis) {
    return this->valueOf(x + (x * 2.F).sum({0}, keepDims) + (other * factor).sum({axis}, keepDims));
  };
  const auto expected = [&](const Naive& other, double factor, Index axis) {
    return a.zip(a.sum({0}), [](Value v, Value s) { return v + 2.0 * s; })
        .zip(other.sum({axis}), [=](Value v, Value s) { return v + factor * s; });
  };
  EXPECT_TRUE(matches(both(x, 2, 0), expected(a, 2, 0)));
  EXPECT_TRUE(matches(both(y, 2, 0), expected(b, 2, 0)));
  EXPECT_TRUE(matches(both(x, 3, 0), expected(a, 3, 0)));
  EXPECT_TRUE(matches(both(x, 2, 1), expected(a, 2, 1)));
}

TYPED_TEST(Rows, OnlyKeptAxesAndRankZeroStretch) {
  const Naive a({2, 2}, {1, 3, 5, 7});
  const auto x = this->template tensor<float, 2>(a);
  EXPECT_TRUE(matches(this->valueOf(x / x.sum()), a.map([](Value v) { return v / 16.0; })));
  EXPECT_TRUE(fails("operands [2, 2] and [1, 2] differ along axis 0",
                    [&] { (x + x.sum({0}, keepDims).reverse({0, 1})).size(); }));
}

TYPED_TEST(Rows, AReductionUnderABroadcastIsComputedOnce) {
  const auto x = this->template filled<float, 2>({512, 512}, 1);
  const auto lazy = weft::explain(this->device(), x, x - x.sum({1}).reshape({512, 1}).broadcast({1, 512}));
  const auto forced = weft::explain(this->device(), x, x - x.sum({1}).eval().reshape({512, 1}).broadcast({1, 512}));
  EXPECT_EQ(lazy.flops, 2 * 512 * 512);
  EXPECT_EQ(lazy.flops, forced.flops);
  EXPECT_LT(forced.temporaryBytes, 512 * 512 / 8);
}

}  // namespace
}  // namespace test
