#include "convolution.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(ConvLayers);

template <class T, class Test, class Device>
void checkConvolution(Test& test, const Device& device, const ConvCase& c) {
  SCOPED_TRACE(c);
  const Naive x = test.random.integers(c.volumes, -2, 2);
  const Naive filter = test.random.integers(c.filter, -1, 1);
  const Naive bias = test.random.integers({1, 1, 1, 1, c.filter[4]});
  const Naive expected = c.convolve(x, filter);
  const auto dense = [&](const Naive& values) { return test.template tensor<T, 5, weft::RowMajor>(values); };
  auto out = dense(expected.map([](Value) { return kNan; }));
  out.device(device) =
      (weft::conv3d(dense(x), dense(filter), c.options) + dense(bias).broadcastTo(out.dimensions())).cwiseMax(T(0));
  EXPECT_TRUE(
      matches(test.valueOf(out), expected.zip(bias, [](Value a, Value b) { return std::max((a + b).real(), 0.0); })));

  const auto [a, b] = std::array{test.template scattered<T>(x), test.template scattered<T>(filter)};
  const auto strided = weft::conv3d(a.template strided<5>(), b.template strided<5>(), c.options);
  out.device(device) = strided;
  EXPECT_TRUE(matches(test.valueOf(out), expected));
  EXPECT_TRUE(matches(test.scatteredValueOf(strided), expected));
}

TYPED_TEST(ConvLayers, AnyWindowsGroupsAndStrides) {
  for (int trial = 0; trial < (kOnGpu ? 60 : 25); ++trial) {
    checkConvolution<float>(*this, this->device(), ConvCase::draw(this->random, kOnGpu && trial % 2 == 0 ? 8 : 1));
#if defined(__CUDACC__)
    checkConvolution<weft::half>(*this, this->device(), ConvCase::draw(this->random, trial % 4 == 0 ? 3 : 40));
    checkConvolution<float>(*this, this->device().with(weft::Precision::Tf32), ConvCase::draw(this->random, 20));
#endif
  }
}

TYPED_TEST(ConvLayers, DepthwiseInBundlesOfEveryWidth) {
  for (const Index channels : {5, 12, 24, 48, 64}) {
    checkConvolution<float>(
        *this, this->device(),
        {{2, 1, 6, 7, channels}, {1, 3, 2, 1, channels}, {.pads = {0, 0, 1, 2, 1, 0}, .groups = channels}});
  }
}

TYPED_TEST(ConvLayers, LargeImagesAreNotCopiedForTheirPadding) {
  const ConvCase c{{1, 1, 230, 240, 3}, {1, 3, 2, 3, 2}, {.pads = {0, 0, 1, 3, 1, 0}}};
  checkConvolution<float>(*this, this->device(), c);

  const auto images = weft::empty<float, weft::RowMajor>(this->device(), {64, 512, 512, 3});
  auto out = weft::empty<float, weft::RowMajor>(this->device(), {64, 512, 512, 3});
  const auto convolved =
      weft::conv2d(images, this->template filled<float, 4>({3, 3, 3, 3}, 0), {.padding = weft::PADDING_SAME});
  EXPECT_LT(weft::explain(this->device(), out, convolved).workspaceBytes, images.size());
}

TYPED_TEST(ConvLayers, InPlaceAndWidened) {
  const ConvCase c{{2, 1, 9, 8, 16}, {1, 3, 3, 16, 16}, {.pads = {0, 0, 1, 1, 1, 1}}};
  const Naive x = this->random.integers(c.volumes, 100, 200);
  const Naive filter = this->random.integers(c.filter, 0, 9);
  auto images = this->template tensor<float, 5, weft::RowMajor>(x);
  images.device(this->device()) =
      weft::conv3d(images, this->template tensor<float, 5, weft::RowMajor>(filter), c.options);
  EXPECT_TRUE(matches(this->valueOf(images), c.convolve(x, filter)));

  images.device(this->device()) = weft::conv3d(this->template tensor<weft::half, 5, weft::RowMajor>(x),
                                               this->template tensor<weft::half, 5, weft::RowMajor>(filter), c.options);
  EXPECT_TRUE(matches(this->valueOf(images), c.convolve(x, filter)));
}

TYPED_TEST(ConvLayers, GroupsMustDivideTheChannels) {
  const auto images = this->template filled<float, 4>({1, 4, 4, 6}, 0);
  EXPECT_TRUE(fails("6 output channels of the filter [1, 4, 4, 6] do not make 4 groups",
                    [&] { weft::conv2d(images, images, {.groups = 4}); }));
  EXPECT_TRUE(fails("have 6 channels, but the filter [1, 4, 4, 6] takes 4 in each of 2 groups",
                    [&] { weft::conv2d(images, images, {.groups = 2}); }));
}

}  // namespace
}  // namespace test
