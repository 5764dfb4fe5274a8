#include "support.h"

namespace {

using namespace test;
using weft::ColMajor;
using weft::keepDims;
using weft::RowMajor;

WEFT_DEVICE_SUITE(Layers);

double sumOf(const Row& row, const std::function<double(double)>& f) {
  double sum = 0;
  for (const Value x : row) sum += f(x.real());
  return sum;
}
double meanOf(const Row& row) {
  return sumOf(row, [](double x) { return x; }) / static_cast<double>(row.size());
}
double varianceOf(const Row& row, double ddof = 0) {
  return sumOf(row, [mean = meanOf(row)](double x) { return (x - mean) * (x - mean); }) /
         (static_cast<double>(row.size()) - ddof);
}
double logSumExpOf(const Row& row) {
  return std::log(sumOf(row, [](double x) { return std::exp(x); }));
}

Naive standardised(const Naive& x, const Indices& axes) {
  return x.zip(x.reduce(axes, meanOf), std::minus())
      .zip(x.reduce(axes, [](const Row& row) { return std::sqrt(varianceOf(row) + 1e-5); }), std::divides());
}

TYPED_TEST(Layers, Statistics) {
  for (int trial = 0; trial < 10; ++trial) {
    const Naive x = fractions(this->random, trial == 0 ? Indices{0, 3} : this->random.extents(2, 3000));
    const Index axis = trial % 2;
    const auto data = this->template tensor<float, 2>(x);
    const auto along = [&](const std::function<Value(const Row&)>& f) {
      return x.reduce({axis}, f).reshape({x.extents[1 - axis]}, false);
    };
    const auto shifted = this->template tensor<float, 2>(x.map([](Value v) { return v + 1000.0; }));
    EXPECT_TRUE(matches(this->valueOf(weft::variance(shifted, {axis})),
                        along([](const Row& row) { return varianceOf(row); }), 1e-4));
    if (x.extents[axis] > 1) {
      EXPECT_TRUE(matches(this->valueOf(weft::stddev(data, {axis}, keepDims, {.ddof = 1})),
                          x.reduce({axis}, [](const Row& row) { return std::sqrt(varianceOf(row, 1)); }), 1e-5));
    }
    EXPECT_TRUE(matches(this->valueOf(weft::logSumExp(shifted, {axis})),
                        along([](const Row& row) { return logSumExpOf(row) + 1000; }), 1e-6));
    for (const double order : {1.0, 2.0, 3.5}) {
      EXPECT_TRUE(matches(this->valueOf(weft::norm(data, {axis}, {.order = order})), along([=](const Row& row) {
                            return std::pow(sumOf(row, [=](double v) { return std::pow(std::abs(v), order); }),
                                            1 / order);
                          }),
                          1e-5));
    }
  }
  const auto special =
      this->template tensor<float, 2>({{3, 3}, {-kInfinity, -kInfinity, -kInfinity, kInfinity, 0, 1, -4, 2, 3}});
  EXPECT_TRUE(matches(this->valueOf(weft::logSumExp(special, {1})),
                      vectorOf({-kInfinity, kInfinity, logSumExpOf({-4, 2, 3})}), 1e-6));
  EXPECT_TRUE(
      matches(this->valueOf(weft::norm(special, {1}, {.order = kInfinity})), vectorOf({kInfinity, kInfinity, 4})));
  EXPECT_TRUE(matches(this->valueOf(weft::norm(special, {1}, {.order = -kInfinity})), vectorOf({kInfinity, 0, 2})));
  EXPECT_TRUE(matches(this->valueOf(weft::norm(special, {1}, {.order = 0})), vectorOf({3, 2, 3})));
}

TYPED_TEST(Layers, AllClose) {
  const auto isClose = [&](const std::vector<double>& a, const std::vector<double>& b,
                           const weft::CloseOptions& options = {}) {
    return this->valueOf(weft::allClose(this->template tensor<float, 1>(vectorOf(a)),
                                        this->template tensor<float, 1>(vectorOf(b)), options))
               .values[0] != 0.0;
  };
  EXPECT_TRUE(isClose({}, {}));
  EXPECT_TRUE(isClose({1000, kInfinity}, {1000.005, kInfinity}));
  EXPECT_FALSE(isClose({1000, 0}, {1000.02, 0}));
  EXPECT_FALSE(isClose({1}, {kInfinity}));
  EXPECT_FALSE(isClose({kNan}, {kNan}));
  EXPECT_TRUE(isClose({kNan, 1}, {kNan, 1.25}, {.absolute = 0.5, .equalNan = true}));
}

TYPED_TEST(Layers, Normalisations) {
  for (int trial = 0; trial < 8; ++trial) {
    const Naive x = fractions(this->random, trial == 0 ? Indices{4, 0} : this->random.extents(2, 3000));
    const Index axis = trial % 2;
    const auto data = this->template tensor<float, 2>(x);
    const Naive logs = x.zip(x.reduce({axis}, logSumExpOf), std::minus());
    EXPECT_TRUE(matches(this->valueOf(weft::logSoftmax(data, axis)), logs, 1e-5));
    EXPECT_TRUE(matches(this->valueOf(weft::softmax(data, axis)), logs.map([](Value v) { return std::exp(v); }), 1e-6));

    const Indices along = with({1, 1}, axis, x.extents[axis]);
    const Naive scale = this->random.integers(along, 1, 4);
    const Naive offset = fractions(this->random, along);
    const auto scales = this->template tensor<float, 1>(scale.reshape({x.extents[axis]}, false));
    const auto offsets = this->template tensor<float, 1>(offset.reshape({x.extents[axis]}, false));
    const auto affine = [&](const Naive& y) { return y.zip(scale, std::multiplies()).zip(offset, std::plus()); };
    EXPECT_TRUE(
        matches(this->valueOf(weft::layerNorm(data, scales, offsets, axis)), affine(standardised(x, {axis})), 1e-4));
    EXPECT_TRUE(matches(this->valueOf(weft::batchNorm(data, scales, offsets, axis)),
                        affine(standardised(x, {1 - axis})), 1e-4));
    EXPECT_TRUE(matches(this->valueOf(weft::batchNorm(data, scales, offsets, offsets, scales, axis, {.epsilon = 1})),
                        affine(x.zip(offset, std::minus())
                                   .zip(scale, [](Value v, Value variance) { return v / std::sqrt(variance + 1.0); })),
                        1e-5));
  }
  auto rows = this->template filled<float, 2>({256, 300}, 1);
  const auto vector = this->template filled<float, 1>({256}, 1);
  for (const weft::Plan& plan : {weft::explain(this->device(), rows, weft::softmax(rows, 0)),
                                 weft::explain(this->device(), rows, weft::layerNorm(rows, vector, vector, 0))}) {
    EXPECT_EQ(plan.kernels.size(), 1U) << plan;
    EXPECT_EQ(plan.temporaries, 0) << plan;
  }
  EXPECT_TRUE(fails("layerNorm: there are 256", [&] { weft::layerNorm(rows, vector, vector, 1); }));
}

TYPED_TEST(Layers, DropoutFollowsItsSeed) {
  const auto ones = this->template filled<float, 1>({20000}, 3);
  const Naive dropped = this->valueOf(weft::dropout(ones, 0.25, {.seed = 7}));
  EXPECT_NEAR(std::count(dropped.values.begin(), dropped.values.end(), Value(0)), 5000, 250);
  const weft::Tensor<float, 1> onOneThread = weft::dropout(weft::arange<float>(20000).constant(3), 0.25, {.seed = 7});
  EXPECT_TRUE(
      matches(dropped, {{20000}, [&](const Indices& at) { return onOneThread(at[0]) == 0 ? 0.0 : 4.0; }}, 1e-6));
  EXPECT_FALSE(matches(this->valueOf(weft::dropout(ones, 0.25)), this->valueOf(weft::dropout(ones, 0.25))));
  EXPECT_TRUE(matches(this->valueOf(weft::dropout(ones, 0)), this->valueOf(ones)));
  EXPECT_TRUE(fails<weft::Error>("dropout: the rate 1 must be", [&] { weft::dropout(ones, 1); }));
}

/// A window's geometry along the two axes of an image.
struct Sliding {
  /// The pixels under the window at `at`, each with its place in the window.
  void forEachTap(const Naive& x, const Indices& at,
                  const std::function<void(Index, Index, Index, Index)>& visit) const {
    forEachElement({taps[0], taps[1]}, [&](const Indices& tap) {
      const Index row = at[1] * strides[0] + tap[0] * dilations[0] - before(x, 0);
      const Index column = at[2] * strides[1] + tap[1] * dilations[1] - before(x, 1);
      if (row >= 0 && row < x.extents[1] && column >= 0 && column < x.extents[2]) visit(row, column, tap[0], tap[1]);
    });
  }
  Index span(int i) const { return (taps[i] - 1) * dilations[i] + 1; }
  Index positions(const Naive& x, int i) const {
    return (isSame ? x.extents[i + 1] - 1 : x.extents[i + 1] + pads[2 * i] + pads[2 * i + 1] - span(i)) / strides[i] +
           1;
  }
  Index before(const Naive& x, int i) const {
    return isSame ? std::max<Index>((positions(x, i) - 1) * strides[i] + span(i) - x.extents[i + 1], 0) / 2
                  : pads[2 * i];
  }

  std::array<Index, 2> taps;
  std::array<Index, 2> strides;
  bool isSame;
  std::array<Index, 2> dilations{1, 1};
  std::array<Index, 4> pads{};
};

template <int Layout, class Test>
void checkImages(Test& test) {
  const auto upTo = [&](Index most) { return test.random.between(1, most); };
  for (int trial = 0; trial < 10; ++trial) {
    const Naive x = test.random.integers({trial == 0 ? 0 : upTo(2), 4 + upTo(6), 4 + upTo(6), channelsOfTrial(trial)});
    Sliding s{{upTo(3), upTo(3)}, {upTo(3), upTo(3)}, trial % 2 == 0};
    const weft::PaddingType padding = s.isSame ? weft::PADDING_SAME : weft::PADDING_VALID;
    const auto images = test.template tensor<float, 4, Layout>(x);
    const auto pooled = [&](const std::function<double(const Row&)>& f) {
      return Naive({x.extents[0], s.positions(x, 0), s.positions(x, 1), x.extents[3]}, [&](const Indices& at) {
        Row under;
        s.forEachTap(x, at,
                     [&](Index row, Index column, Index, Index) { under.push_back(x({at[0], row, column, at[3]})); });
        return f(under);
      });
    };
    EXPECT_TRUE(matches(test.valueOf(weft::avgPool(images, s.taps, {.strides = s.strides, .padding = padding})),
                        pooled(meanOf), 1e-6));
    EXPECT_TRUE(matches(test.valueOf(weft::maxPool(images, s.taps, {.strides = s.strides, .padding = padding})),
                        pooled([](const Row& under) {
                          return std::max_element(under.begin(), under.end(),
                                                  [](Value a, Value b) { return a.real() < b.real(); })
                              ->real();
                        })));

    s.dilations = {upTo(2), upTo(2)};
    if (trial % 4 == 1) s.pads = {upTo(2), 0, upTo(2), upTo(2)};
    const Naive filter = test.random.integers({s.taps[0], s.taps[1], x.extents[3], upTo(9)});
    const Naive expected({x.extents[0], s.positions(x, 0), s.positions(x, 1), filter.extents[3]},
                         [&](const Indices& at) {
                           Value sum = 0;
                           s.forEachTap(x, at, [&](Index row, Index column, Index i, Index j) {
                             for (Index c = 0; c < x.extents[3]; ++c)
                               sum += x({at[0], row, column, c}) * filter({i, j, c, at[3]});
                           });
                           return sum;
                         });
    EXPECT_TRUE(matches(test.valueOf(weft::conv2d(
                            images, test.template tensor<float, 4, Layout>(filter),
                            {.strides = s.strides, .dilations = s.dilations, .padding = padding, .pads = s.pads})),
                        expected));
  }
}

TYPED_TEST(Layers, PoolingAndConvolution) {
  checkImages<RowMajor>(*this);
  checkImages<ColMajor>(*this);
  const auto images = this->template filled<float, 4>({1, 4, 4, 3}, 0);
  EXPECT_TRUE(fails("have 3 channels, but the filter [1, 4, 4, 3] takes 4 in each of 1 group",
                    [&] { weft::conv2d(images, images); }));
  EXPECT_TRUE(
      fails("maxPool: a window that spans 6 does not fit axis 1", [&] { weft::maxPool(images, {6, 1}).size(); }));
}

TYPED_TEST(Layers, HsvAdjustmentActsOnLumaAndChroma) {
  const Naive toYiq({3, 3}, {0.299, 0.596, 0.211, 0.587, -0.274, -0.523, 0.114, -0.322, 0.312});
  for (const Index count : {0, 50}) {
    const Naive x = fractions(this->random, {count, 3});
    const Naive yiq = x.contract(toYiq, 1);
    const Naive expected(x.extents, [&](const Indices& at) {
      const Value chroma = Value(yiq({at[0], 1}).real(), yiq({at[0], 2}).real()) * std::polar(0.5, 0.7);
      return 2 * std::array{yiq(at).real(), chroma.real(), chroma.imag()}[at[1]];
    });
    const auto adjusted =
        weft::adjustHsvInYiq(this->template tensor<float, 2>(x), {.hue = 0.7, .saturation = 0.5, .value = 2});
    EXPECT_TRUE(matches(this->valueOf(adjusted).contract(toYiq, 1), expected, 1e-5));
  }
}

/// Input, hidden state, cell state, weights, bias and peepholes.
using LstmArguments = std::array<Naive, 6>;

std::array<Naive, 2> plainLstm(const LstmArguments& arguments, const weft::LstmOptions& options) {
  const auto& [x, h, c, w, b, p] = arguments;
  const Naive sums = x.concatenate(h, 1).contract(w, 1);
  std::array<Naive, 2> next{h, c};
  forEachElement(h.extents, [&](const Indices& at) {
    const auto& [input, hidden, cell, weights, bias, peepholes] = arguments;
    const auto sum = [&, &bias = bias, cells = hidden.extents[1]](Index gate) {
      return (sums({at[0], gate * cells + at[1]}) + bias({gate * cells + at[1]})).real();
    };
    const auto gate = [&, &peepholes = peepholes](double total, Index row, double state) {
      return 1 / (1 + std::exp(-total - peepholes({row, at[1]}).real() * state));
    };
    const double before = cell(at).real();
    double after = gate(sum(0), 0, before) * std::tanh(sum(1)) + gate(sum(2) + options.forgetBias, 1, before) * before;
    if (options.cellClip > 0) after = std::clamp(after, -options.cellClip, options.cellClip);
    elementOf(next[0], at) = gate(sum(3), 2, after) * std::tanh(after);
    elementOf(next[1], at) = after;
  });
  return next;
}

template <bool HasPeepholes, class Test>
void checkLstm(Test& test, Index batch, const weft::LstmOptions& options) {
  const auto draw = [&](const Indices& extents) {
    return fractions(test.random, extents).map([](Value v) { return v / 2.0; });
  };
  LstmArguments given{draw({batch, 3}), draw({batch, 4}), draw({batch, 4}), draw({7, 16}), draw({16}), draw({3, 4})};
  if (!HasPeepholes) given[5] = Naive({3, 4}, std::vector<double>(12));
  const std::array<Naive, 2> upstream{draw({batch, 4}), draw({batch, 4})};
  const auto matrix = [&](const Naive& values) { return test.template tensor<float, 2, RowMajor>(values); };
  const auto forwardAndBack = [&](const auto&... peepholes) {
    const auto step = weft::lstmCell(test.device(), matrix(given[0]), matrix(given[1]), matrix(given[2]),
                                     matrix(given[3]), test.template tensor<float, 1>(given[4]), peepholes..., options);
    EXPECT_TRUE(matches(test.valueOf(step.hidden), plainLstm(given, options)[0], 1e-5));
    EXPECT_TRUE(matches(test.valueOf(step.cell), plainLstm(given, options)[1], 1e-5));
    const auto by =
        weft::lstmCellGradient(test.device(), matrix(given[0]), matrix(given[1]), matrix(given[2]), matrix(given[3]),
                               peepholes..., step, matrix(upstream[0]), matrix(upstream[1]), options);
    return LstmArguments{test.valueOf(by.input),   test.valueOf(by.hidden), test.valueOf(by.cell),
                         test.valueOf(by.weights), test.valueOf(by.bias),   test.valueOf(by.peepholes)};
  };
  LstmArguments gradients;
  if constexpr (HasPeepholes) {
    gradients = forwardAndBack(matrix(given[5]));
  } else {
    gradients = forwardAndBack();
  }
  for (int which = 0; which < (HasPeepholes ? 6 : 5); ++which) {
    const Naive differences(given[which].extents, [&](const Indices& at) {
      const auto loss = [&](double shift) {
        LstmArguments moved = given;
        elementOf(moved[which], at) += shift;
        const auto next = plainLstm(moved, options);
        return next[0]
            .zip(upstream[0], std::multiplies())
            .zip(next[1].zip(upstream[1], std::multiplies()), std::plus())
            .sum({0, 1})
            .values[0];
      };
      return (loss(1e-6) - loss(-1e-6)) / 2e-6;
    });
    EXPECT_TRUE(matches(gradients[which], differences, 1e-5)) << "argument " << which;
  }
}

TYPED_TEST(Layers, LstmMatchesPlainLoopsAndFiniteDifferences) {
  checkLstm<false>(*this, 3, {});
  checkLstm<false>(*this, 0, {});
  checkLstm<true>(*this, 2, {.forgetBias = 0});
  checkLstm<true>(*this, 5, {.forgetBias = 0.5, .cellClip = 0.4});
  const auto m = this->template tensor<float, 2, RowMajor>(fractions(this->random, {2, 3}));
  EXPECT_TRUE(fails("lstmCell: a batch of 2 with 3 inputs and 3 cells needs [6, 12] for the weights, not [2, 3]",
                    [&] { weft::lstmCell(this->device(), m, m, m, m, this->template filled<float, 1>({12}, 0)); }));
}

}  // namespace
