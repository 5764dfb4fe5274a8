#include "convolution.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Gradients);

double dot(const Naive& a, const Naive& b) {
  return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), Value()).real();
}

/// Compares `backward(x, gradient)` with central differences of `forward(x)`, along a few random directions.
template <int Rank, int Layout = weft::RowMajor, class Test, class Forward, class Backward>
void checkByDifferences(Test& test, const Naive& x, const Forward& forward, const Backward& backward) {
  constexpr double kStep = 0x1p-20;
  const auto input = [&](const Naive& values) { return test.template tensor<double, Rank, Layout>(values); };
  using Result = decltype(forward(input(x)));
  const Naive gradient = fractions(test.random, extentsOf(forward(input(x))));
  const Naive found =
      test.scatteredValueOf(backward(input(x), test.template tensor<double, Result::NumDimensions, Layout>(gradient)));
  ASSERT_EQ(found.extents, x.extents);
  for (int trial = 0; trial < 3; ++trial) {
    const Naive direction = fractions(test.random, x.extents);
    const auto lossAt = [&](double step) {
      return dot(test.valueOf(forward(input(x.zip(direction, [&](Value a, Value b) { return a + step * b; })))),
                 gradient);
    };
    EXPECT_NEAR((lossAt(kStep) - lossAt(-kStep)) / (2 * kStep), dot(found, direction), 1e-5);
  }
}

/// No two are close, so a small step changes no maximum.
Naive distinctValues(Random& random, const Indices& extents) {
  const Indices order = random.permutation(sizeOf(extents));
  std::vector<double> values;
  for (const Index place : order)
    values.push_back(0.5 + static_cast<double>(place) / static_cast<double>(order.size()));
  return {extents, values};
}

template <class T, class Test, class Device>
void checkConvGradients(Test& test, const Device& device, const ConvCase& c) {
  SCOPED_TRACE(c);
  const Naive x = test.random.integers(c.volumes, -1, 1);
  const Naive filter = test.random.integers(c.filter, -1, 1);
  const Naive gradient = test.random.integers(c.resultExtents(), -1, 1);
  Naive byInput = x.map([](Value) { return 0; });
  Naive byFilter = filter.map([](Value) { return 0; });
  c.forEachTerm([&](Index result, Index input, Index weight) {
    byInput.values[input] += gradient.values[result].real() * filter.values[weight].real();
    byFilter.values[weight] += gradient.values[result].real() * x.values[input].real();
  });
  const auto dense = [&](const Naive& values) { return test.template tensor<T, 5, weft::RowMajor>(values); };
  const auto backward = weft::conv3dInputGradient(c.volumes, dense(filter), dense(gradient), c.options);
  EXPECT_TRUE(matches(test.valueOf(weft::evaluate(device, backward)), byInput));
  EXPECT_TRUE(matches(test.scatteredValueOf(backward), byInput));
  EXPECT_TRUE(
      matches(test.valueOf(weft::conv3dFilterGradient(dense(x), c.filter, dense(gradient), c.options)), byFilter));
}

TYPED_TEST(Gradients, OfConvolutions) {
  for (int trial = 0; trial < 40; ++trial) {
    ConvCase c = ConvCase::draw(this->random, kOnGpu ? 8 : 1);
    checkConvGradients<float>(*this, this->device(), c);
#if defined(__CUDACC__)
    c.filter[4] = c.options.groups * 8 * this->random.between(2, 9);
    checkConvGradients<weft::half>(*this, this->device(), c);
    checkConvGradients<float>(*this, this->device().with(weft::Precision::Tf32), c);
#endif
  }
#if defined(__CUDACC__)
  // Many pixels are split among blocks, and many channels are several lines of a tile.
  for (const auto& [edge, channels] : {std::pair<Index, Index>{50, 16}, {30, 64}, {5, 200}})
    checkConvGradients<weft::half>(
        *this, this->device(), {{4, 1, edge, edge, channels}, {1, 3, 3, channels, 24}, {.pads = {0, 0, 1, 1, 1, 1}}});
#endif
  const weft::Conv2dOptions options{.strides = {2, 1}, .padding = weft::PADDING_SAME};
  const Naive x = fractions(this->random, {2, 5, 4, 3});
  const Naive filter = fractions(this->random, {3, 2, 3, 2});
  const auto images = this->template tensor<double, 4, weft::RowMajor>(x);
  const auto weights = this->template tensor<double, 4, weft::RowMajor>(filter);
  checkByDifferences<4>(
      *this, x, [&](auto in) { return weft::conv2d(in, weights, options); },
      [&](auto in, auto by) { return weft::conv2dInputGradient(in.dimensions(), weights, by, options); });
  checkByDifferences<4>(
      *this, filter, [&](auto in) { return weft::conv2d(images, in, options); },
      [&](auto in, auto by) { return weft::conv2dFilterGradient(images, in.dimensions(), by, options); });
  EXPECT_TRUE(fails("the gradient has the extents [2, 5, 4, 3], but the result that it belongs to has [2, 3, 4, 2]",
                    [&] { weft::conv2dInputGradient({2, 5, 4, 3}, weights, images, options).size(); }));
}

TYPED_TEST(Gradients, OfPoolsAndResizing) {
  for (int trial = 0; trial < 16; ++trial) {
    const auto upTo = [&](Index most) { return this->random.between(1, most); };
    const Naive x = distinctValues(this->random, {upTo(2), 2 + upTo(7), 2 + upTo(7), channelsOfTrial(trial)});
    const std::array window{upTo(3), upTo(3)};
    const weft::PoolOptions pool{.strides = {upTo(4), upTo(3)},
                                 .pads = {upTo(window[0]) - 1, upTo(window[0]) - 1, upTo(window[1]) - 1, 0}};
    checkByDifferences<4>(
        *this, x, [&](auto in) { return weft::maxPool(in, window, pool); },
        [&](auto in, auto by) { return weft::maxPoolGradient(in, by, window, pool); });
    checkByDifferences<4>(
        *this, x, [&](auto in) { return weft::avgPool(in, window, pool); },
        [&](auto in, auto by) { return weft::avgPoolGradient(in.dimensions(), by, window, pool); });
    const weft::ResizeOptions options{weft::ResizeMethod{trial % 4}, trial % 8 < 3};
    const std::array size{upTo(3), upTo(40)};
    checkByDifferences<4>(
        *this, x, [&](auto in) { return weft::resize(in, size, options); },
        [&](auto in, auto by) { return weft::resizeGradient(in.dimensions(), by, options); });
  }
}

TYPED_TEST(Gradients, OfSegments) {
  using enum weft::SegmentReduction;
  Naive x = distinctValues(this->random, {3, 9});
  const auto ids = this->template tensor<int, 1>(vectorOf({2, 0, -1, 2, 3, 0, 2, 3, 3}));
  for (const auto reduction : {Sum, Min, Max, Mean, SqrtN, Product}) {
    for (const Index zero : reduction == Product ? Indices{0, 1, 9} : Indices{}) x.values[zero] = 0;
    // An empty segment's extreme is too large to take differences of.
    checkByDifferences<2>(
        *this, x, [&](auto in) { return weft::segmentReduce(in, ids, 4, 1, {reduction}).clip(-9, 9); },
        [&](auto in, auto by) { return weft::segmentReduceGradient(in, ids, by, -1, {reduction}); });
  }
  const auto ones = this->template filled<double, 1>({9}, 1);
  EXPECT_TRUE(matches(this->valueOf(weft::segmentReduceGradient(ones, ids, ones * 6, 0, {Max})),
                      vectorOf({2, 3, 0, 2, 2, 3, 2, 2, 2})));
}

TYPED_TEST(Gradients, OfPatches) {
  for (const auto padding : {weft::PADDING_VALID, weft::PADDING_SAME}) {
    checkByDifferences<4>(
        *this, fractions(this->random, {2, 7, 8, 3}),
        [&](auto in) { return in.extract_image_patches(2, 3, 3, 2, 2, 1, padding); },
        [&](auto in, auto by) { return weft::col2im(in.dimensions(), by, {{3, 2}, {2, 1}, padding}); });
    checkByDifferences<4, weft::ColMajor>(
        *this, fractions(this->random, {2, 8, 5, 4}),
        [&](auto in) { return in.extract_volume_patches(1, 3, 2, 4, 2, 1, padding); },
        [&](auto in, auto by) {
          return weft::col2vol(in.dimensions(), by, {.strides = {4, 2, 1}, .padding = padding});
        });
  }
}

}  // namespace
}  // namespace test
