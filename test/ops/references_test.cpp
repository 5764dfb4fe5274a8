// Compares with other libraries' results, which make_references.py has stored.
#include <weft/IO>

#include "support.h"

namespace test {
namespace {

template <class Device>
class References : public DeviceTest<Device> {
 protected:
  template <int Rank, class T = double>
  auto stored(const std::string& name) const {
    return file_.get<T, Rank>(this->device(), name, {.convert = true});
  }

  template <class Expression>
  void expect(const std::string& name, const Expression& actual, double tolerance = 1e-13) {
    const Naive expected = this->valueOf(stored<Expression::NumDimensions, typename Expression::CoeffReturnType>(name));
    EXPECT_TRUE(matches(this->valueOf(actual), expected, tolerance)) << name;
  }

 private:
  const weft::TensorFile file_ = weft::loadNpz(WEFT_TEST_DATA "/references.npz");
};
TYPED_TEST_SUITE(References, Devices, );

TYPED_TEST(References, ElementwiseFunctions) {
  const auto x = this->template stored<1>("x");
  const auto y = this->template stored<1>("y");
  const auto z = this->template stored<1, std::complex<double>>("z");
  const auto finite = this->template stored<1>("finite");
#define WEFT_EXPECT(name, ...) this->expect(#name, weft::name(__VA_ARGS__))
#define WEFT_EXPECT_COMPLEX_TOO(name) (WEFT_EXPECT(name, x), this->expect("complex " #name, z.name()))
  WEFT_EXPECT_COMPLEX_TOO(sin);
  WEFT_EXPECT_COMPLEX_TOO(cos);
  WEFT_EXPECT_COMPLEX_TOO(tan);
  WEFT_EXPECT_COMPLEX_TOO(asin);
  WEFT_EXPECT_COMPLEX_TOO(acos);
  WEFT_EXPECT_COMPLEX_TOO(atan);
  WEFT_EXPECT_COMPLEX_TOO(sinh);
  WEFT_EXPECT_COMPLEX_TOO(cosh);
  WEFT_EXPECT_COMPLEX_TOO(asinh);
  WEFT_EXPECT_COMPLEX_TOO(acosh);
  WEFT_EXPECT_COMPLEX_TOO(atanh);
  WEFT_EXPECT_COMPLEX_TOO(log10);
  WEFT_EXPECT(trunc, x);
  WEFT_EXPECT(signbit, x);
  WEFT_EXPECT(atan2, x, y);
  WEFT_EXPECT(hypot, x, y);
  WEFT_EXPECT(copysign, x, y);
  WEFT_EXPECT(logaddexp, x, y);
  WEFT_EXPECT(floorDivide, x, y);
  WEFT_EXPECT(floorRemainder, x, y);
  WEFT_EXPECT(gelu, finite);
  WEFT_EXPECT(geluTanh, finite);
  WEFT_EXPECT(silu, finite);
  WEFT_EXPECT(softplus, finite);
#undef WEFT_EXPECT_COMPLEX_TOO
#undef WEFT_EXPECT
  this->expect("nextafter", x.nextafter(y), 0);
}

TYPED_TEST(References, LayersAndImages) {
  using enum weft::ResizeMethod;
  const auto images = this->template stored<4>("images");
  this->expect("prelu", weft::prelu(images, weft::arange(4.0)));
  this->expect("rmsNorm", weft::rmsNorm(images, weft::arange(4.0), -1, {.epsilon = 0.01}));
  this->expect("localResponseNorm",
               weft::localResponseNorm(images, -1, {.radius = 1, .bias = 2, .alpha = 0.2, .beta = 0.75}));
  this->expect("maxPool", weft::maxPool(images, {3, 3}, {.strides = {2, 2}, .pads = {1, 1, 1, 1}}));
  this->expect("avgPool", weft::avgPool(images, {3, 3}, {.strides = {2, 2}, .pads = {1, 1, 1, 1}}));
  this->expect("area", weft::resize(images, {4, 7}, {.method = Area}));
  this->expect("nearest", weft::resize(images, {4, 11}, {.method = Nearest}));
  for (const bool aligns : {false, true}) {
    const std::string suffix = aligns ? " aligned" : "";
    this->expect("bilinear" + suffix, weft::resize(images, {4, 11}, {Bilinear, aligns}));
    this->expect("bicubic" + suffix, weft::resize(images, {4, 11}, {Bicubic, aligns}));
  }
  this->expect(
      "dilation2d",
      weft::dilation2d(images, this->template stored<3>("filter"), {.padding = weft::PADDING_SAME}).chip(0, 3));
  const auto crops = this->template stored<2>("crops");
  this->expect("cropAndResize",
               weft::cropAndResize(images, crops, 1 - weft::arange(2), {3, 4}, {.outside = 9}).chip(0, 3));
}

TYPED_TEST(References, Suppression) {
  const auto boxes = this->template stored<2, float>("boxes");
  const auto scores = this->template stored<1, float>("scores");
  const auto all = weft::nonMaxSuppression(this->device(), boxes, scores, {.overlap = 0.37});
  this->expect("nonMaxSuppression", all, 0);
  const auto expectFirst = [&](const weft::SuppressionOptions& options, Index count) {
    EXPECT_TRUE(matches(this->valueOf(weft::nonMaxSuppression(this->device(), boxes, scores, options)),
                        this->valueOf(all.slice({0}, {count}))));
  };
  expectFirst({.overlap = 0.37, .maxCount = 7}, 7);
  expectFirst({.overlap = 0.37, .leastScore = 4498}, 2);
  expectFirst({.leastScore = 5000}, 0);
}

}  // namespace
}  // namespace test
