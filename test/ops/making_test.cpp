#include "support.h"

namespace {

using namespace test;
using weft::ColMajor;
using weft::RowMajor;

WEFT_DEVICE_SUITE(Making);

TYPED_TEST(Making, Ranges) {
  for (int trial = 0; trial < 30; ++trial) {
    const Index start = this->random.between(-20, 20);
    const Index stop = this->random.between(-20, 20);
    const Index step = this->random.between(1, 7) * (trial % 2 == 0 ? 1 : -1);
    std::vector<double> values;
    for (Index i = start; step > 0 ? i < stop : i > stop; i += step) values.push_back(static_cast<double>(i));
    EXPECT_TRUE(matches(this->valueOf(weft::arange(start, stop, step)), vectorOf(values)));
    EXPECT_TRUE(matches(this->valueOf(weft::arange(start / 4.0, stop / 4.0, step / 4.0)),
                        vectorOf(values).map([](Value x) { return x / 4.0; })));
  }
  constexpr Index kHuge = std::numeric_limits<Index>::max();
  EXPECT_EQ(weft::arange(kHuge - 3, kHuge).size(), 3);
  EXPECT_TRUE(matches(this->valueOf(weft::linspace(0.1, 0.7, 2)), vectorOf({0.1, 0.7})));
  EXPECT_TRUE(matches(this->valueOf(weft::linspace(2, 3, 1)), vectorOf({2})));
  EXPECT_TRUE(matches(this->valueOf(weft::linspace(2, 3, 0)), vectorOf({})));
  EXPECT_TRUE(matches(this->valueOf(weft::linspace(0, 1, 4, {.endpoint = false})), vectorOf({0, 0.25, 0.5, 0.75})));
  EXPECT_TRUE(fails("arange: steps of 0 from 1 to 2 cannot be counted", [] { weft::arange(1, 2, 0); }));
  EXPECT_TRUE(fails<weft::Error>("cannot hold the scalar 299", [] { weft::arange<std::int8_t>(300); }));
  EXPECT_TRUE(fails("linspace: extent -1", [] { weft::linspace(0, 1, -1); }));
}

TYPED_TEST(Making, GridsAndMasks) {
  const auto a = this->template tensor<float, 1>(vectorOf({1, 2, 3}));
  const auto [x, y] = weft::meshgrid(a, weft::arange(2));
  EXPECT_TRUE(matches(this->valueOf(x), {{2, 3}, {1, 2, 3, 1, 2, 3}}));
  EXPECT_TRUE(matches(this->valueOf(y), {{2, 3}, {0, 0, 0, 1, 1, 1}}));
  EXPECT_TRUE(matches(this->valueOf(std::get<0>(weft::meshgrid<weft::GridIndexing::Matrix>(a, weft::arange(2)))),
                      {{3, 2}, {1, 1, 2, 2, 3, 3}}));

  for (Index axis = 0; axis < 3; ++axis) {
    const Naive indices = this->random.integers({5, axis * 7}, -1, 6);
    const auto given = this->template tensor<int, 2, RowMajor>(indices);
    Indices extents = indices.extents;
    extents.insert(extents.begin() + axis, 6);
    EXPECT_TRUE(matches(this->valueOf(weft::oneHot(given, 6, axis, {.on = 5, .off = -1})),
                        {extents, [&](Indices at) {
                           const Index position = at[axis];
                           at.erase(at.begin() + axis);
                           return indexOf(indices(at)) == position ? 5.0 : -1.0;
                         }}));
    EXPECT_TRUE(matches(
        this->valueOf(weft::sequenceMask(given, 4)),
        {{5, axis * 7, 4}, [&](const Indices& at) { return at[2] < indexOf(indices({at[0], at[1]})) ? 1.0 : 0.0; }}));
  }
}

TYPED_TEST(Making, BandsAndDiagonals) {
  for (Index offset = -8; offset <= 8; ++offset) {
    const Naive x = this->random.integers({2, this->random.between(0, 6), this->random.between(1, 6)}, 1, 99);
    const Index rows = x.extents[1];
    const Index columns = x.extents[2];
    const auto data = this->template tensor<float, 3>(x);
    const auto band = [&](Index lowest, Index highest) {
      return Naive(x.extents,
                   [&](const Indices& at) { return at[2] - at[1] >= lowest && at[2] - at[1] <= highest ? x(at) : 0; });
    };
    EXPECT_TRUE(matches(this->valueOf(weft::triu(data, offset)), band(offset, 99)));
    EXPECT_TRUE(matches(this->valueOf(weft::tril(data, offset)), band(-99, offset)));
    EXPECT_TRUE(matches(this->valueOf(weft::bandPart(data, offset, 1)), band(offset < 0 ? -99 : -offset, 1)));
    EXPECT_TRUE(matches(this->valueOf(weft::eye(rows, columns, offset)),
                        {{rows, columns}, [&](const Indices& at) { return at[1] - at[0] == offset ? 1.0 : 0.0; }}));
    const Index row = std::max<Index>(-offset, 0);
    const Index length = std::max<Index>(std::min(rows - row, columns - row - offset), 0);
    EXPECT_TRUE(
        matches(this->valueOf(weft::diagonal(data, 1, 2, {.offset = offset})),
                {{2, length}, [&](const Indices& at) { return x({at[0], row + at[1], row + offset + at[1]}); }}));
  }
}

TYPED_TEST(Making, JoiningMany) {
  for (Index axis = 0; axis < 2; ++axis) {
    std::vector<Naive> parts;
    std::vector<weft::TensorMap<weft::Tensor<float, 2>>> maps;
    for (const Index length : {3, 0, 33}) {
      parts.push_back(this->random.integers(with({5, 5}, axis, length), -99, 99));
      maps.push_back(this->template tensor<float, 2>(parts.back()));
    }
    const Naive joined = parts[0].concatenate(parts[2], axis);
    EXPECT_TRUE(matches(this->scatteredValueOf(weft::concatenate(maps, axis)), joined));
    EXPECT_TRUE(matches(this->valueOf(weft::concatenate(maps[0], maps[1], maps[2], axis)), joined));
    EXPECT_EQ(weft::explain(this->device(), this->template tensor<float, 2>(joined),
                            weft::concatenate(maps[0], maps[1], maps[2], axis))
                  .temporaries,
              0);
    EXPECT_TRUE(fails("concatenate: tensor 1 is", [&] { weft::concatenate(maps, 1 - axis).size(); }));
  }
  const auto a = this->template tensor<float, 1>(vectorOf({1, 2}));
  const auto b = this->template tensor<float, 1>(vectorOf({3, 4}));
  EXPECT_TRUE(matches(this->valueOf(weft::stack(a, b, a, 0)), {{3, 2}, {1, 2, 3, 4, 1, 2}}));
  EXPECT_TRUE(matches(this->valueOf(weft::stack(std::vector{a, b, a}, 1)), {{2, 3}, {1, 3, 1, 2, 4, 2}}));
  auto both = this->template tensor<float, 1>(vectorOf({1, 2, 3, 4}));
  both.device(this->device()) = weft::concatenate(std::vector{both.slice({2}, {2}), both.slice({0}, {2})});
  EXPECT_TRUE(matches(this->valueOf(both), vectorOf({3, 4, 1, 2})));
  EXPECT_TRUE(fails("stack: the list of tensors is empty", [] { weft::stack(std::vector<weft::Tensor<float, 1>>()); }));
}

TYPED_TEST(Making, MirrorPadReflectsAsOftenAsItMust) {
  for (int trial = 0; trial < 20; ++trial) {
    const Naive x = this->random.integers({this->random.between(1, 5), this->random.between(1, 5)}, -99, 99);
    const Indices pads{this->random.between(0, 9), this->random.between(0, 9), this->random.between(0, 2),
                       this->random.between(0, 2)};
    const Index repeated = trial % 2;
    const Naive expected({x.extents[0] + pads[0] + pads[1], x.extents[1] + pads[2] + pads[3]}, [&](Indices at) {
      for (Index axis = 0; axis < 2; ++axis) {
        const Index last = x.extents[axis] - 1;
        Index& i = at[axis] = last == 0 ? 0 : at[axis] - pads[2 * axis];
        while (i < 0 || i > last) i = i < 0 ? -i - repeated : 2 * last + repeated - i;
      }
      return x(at);
    });
    EXPECT_TRUE(
        matches(this->valueOf(weft::mirrorPad(this->template tensor<float, 2, RowMajor>(x),
                                              {{pads[0], pads[1]}, {pads[2], pads[3]}}, {.symmetric = repeated != 0})),
                expected));
  }
  EXPECT_TRUE(fails("has no elements to mirror", [] { weft::mirrorPad(weft::arange(0), {{1, 0}}).size(); }));
}

template <int Layout, class Test>
void checkBlocks(Test& test) {
  for (const Index block : {1, 2, 3}) {
    const Naive x = test.random.integers({2, 2 * block, 3 * block, 5}, -99, 99);
    const Naive deep({2, 2, 3, 5 * block * block}, [&](const Indices& at) {
      return x({at[0], at[1] * block + at[3] / 5 / block, at[2] * block + at[3] / 5 % block, at[3] % 5});
    });
    EXPECT_TRUE(matches(test.valueOf(weft::spaceToDepth(test.template tensor<float, 4, Layout>(x), block)), deep));
    EXPECT_TRUE(
        matches(test.scatteredValueOf(weft::depthToSpace(test.template tensor<float, 4, Layout>(deep), block)), x));
    EXPECT_TRUE(fails("do not divide the rows and columns",
                      [&] { weft::spaceToDepth(test.template tensor<float, 4, Layout>(x), 7).size(); }));
  }
}

TYPED_TEST(Making, SpaceAndDepth) {
  checkBlocks<RowMajor>(*this);
  checkBlocks<ColMajor>(*this);
}

TYPED_TEST(Making, Cross) {
  for (const Index count : {0, 40}) {
    const Naive a = this->random.integers({2, 3, count});
    const Naive b = this->random.integers({2, 3, count});
    const auto term = [&](const Indices& at, Index p, Index q) {
      return a(with(at, 1, (at[1] + p) % 3)) * b(with(at, 1, (at[1] + q) % 3));
    };
    const auto lhs = this->template tensor<float, 3>(a);
    EXPECT_TRUE(matches(this->valueOf(weft::cross(lhs, this->template tensor<float, 3, RowMajor>(b), 1)),
                        {a.extents, [&](const Indices& at) { return term(at, 1, 2) - term(at, 2, 1); }}));
    EXPECT_TRUE(fails("with extent 3 along axis 2", [&] { weft::cross(lhs, lhs).size(); }));
  }
}

TYPED_TEST(Making, ATieStoresSeveralOutputsWithOneKernel) {
  for (int trial = 0; trial < 20; ++trial) {
    const Naive x = this->random.integers(this->random.extents(2, 40000));
    const auto in = this->template tensor<float, 2>(x);
    const auto placement = [&] {
      return trial % 2 == 0 ? Placement::dense(x.extents, false) : Placement::random(x.extents, this->random);
    };
    const Buffer<TypeParam, float> twice(x.extents, placement());
    const Buffer<TypeParam, bool> signs(x.extents, placement());
    const auto outputs = weft::tie(twice.template strided<2>(), signs.template strided<2>());
    const weft::Plan plan = weft::explain(this->device(), outputs, weft::tuple(in * 2, in < 0));
    EXPECT_EQ(plan.kernels.size(), x.values.empty() ? 0U : 1U);
    EXPECT_EQ(plan.temporaries, 0);
    outputs.device(this->device()) = weft::tuple(in * 2, in < 0);
    EXPECT_TRUE(matches(twice.fetch(), x.map([](Value v) { return v * 2.0; })));
    EXPECT_TRUE(matches(signs.fetch(), x.map([](Value v) { return v.real() < 0 ? 1.0 : 0.0; })));
  }
}

TYPED_TEST(Making, ATieReadsEverythingBeforeItWrites) {
  const Naive x = this->random.integers({150, 150}, -99, 99);
  const Naive y = this->random.integers({150, 150}, -99, 99);
  auto a = this->template tensor<float, 2>(x);
  auto b = this->template tensor<float, 2>(y);
  weft::tie(a, b).device(this->device()) = weft::tuple(b, a);
  weft::tie(a, b).device(this->device()) = weft::tuple(b.shuffle({1, 0}), a);
  EXPECT_TRUE(matches(this->valueOf(a), x.shuffle({1, 0})));
  EXPECT_TRUE(matches(this->valueOf(b), y));
  weft::tie(a, a).device(this->device()) = weft::tuple(a, b);
  EXPECT_TRUE(matches(this->valueOf(a), y));

  const auto band = [](auto& matrix, Index first) { return matrix.slice({first, 0}, {50, 150}); };
  const auto temporaries = [&](Index second) {
    return weft::explain(this->device(), weft::tie(band(a, 0), band(a, second)), weft::tuple(band(b, 0), band(b, 1)))
        .temporaries;
  };
  EXPECT_EQ(temporaries(50), 0);
  EXPECT_EQ(temporaries(49), 2);
  EXPECT_TRUE(fails("[50, 150]", [&] { weft::tie(a, b).device(this->device()) = weft::tuple(b, band(a, 0)); }));
}

}  // namespace
