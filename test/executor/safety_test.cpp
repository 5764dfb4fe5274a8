// Errors and aliasing, on every device.
#include "test/support/devices.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Errors);
WEFT_DEVICE_SUITE(Aliasing);

TYPED_TEST(Errors, NameTheOperationAndTheSizes) {
  const auto a = this->template filled<float, 2>({2, 3}, 1);
  const auto b = this->template filled<float, 2>({3, 2}, 1);
  const auto v = this->template filled<float, 1>({4}, 1);
  const auto refuses = [](const char* message, const auto& expression) {
    EXPECT_TRUE(fails(message, [&] { expression.size(); }));
  };
  constexpr Index kHuge = std::numeric_limits<Index>::max();
  refuses("operator+: operands [2, 3] and [3, 2] differ along axis 0", a + b);
  refuses("reshape: [4] has 4 elements, but [2, 3] has 6", v.reshape({2, 3}));
  refuses("reshape: extent -2 of [-2, -2] is negative", v.reshape({-2, -2}));
  refuses("slice: offsets [2] and extents [4] do not fit axis 0 of [4]", v.slice({2}, {4}));
  refuses("do not fit axis 0 of [4]", v.slice({kHuge}, {kHuge}));
  refuses("shuffle: axis 0 of [2, 3] appears twice in [0, 0]", a.shuffle({0, 0}));
  refuses("chip: offset 3 is out of range for axis 1 of [2, 3]", a.chip(3, 1));
  refuses("sum: axis -1 is out of range for [2, 3]", a.sum({-1}));
  refuses("cumsum: axis 2 is out of range", a.cumsum(2));
  refuses("argmax: axis 5 is out of range", a.argmax(5));
  refuses("broadcast: factor -1", a.broadcast({1, -1}));
  refuses("overflows the index", a.broadcast({kHuge, 1}));
  refuses("contract: axis 1 of lhs [2, 3] has extent 3, but axis 1 of rhs [3, 2] has 2", a.contract(b, {{1, 1}}));
  refuses("stride: step 0", v.stride({0}));
  refuses("stridedSlice: step 0", v.stridedSlice({0}, {4}, {0}));
  refuses("pad: padding (-1, 0) for axis 0 of [4] is negative", v.pad({{-1, 0}}));
  refuses("inflate: stride 0", v.inflate({0}));
  refuses("concatenate: [2, 3] and [3, 2] differ along axis 1", a.concatenate(b, 0));
  refuses("convolve: axis 0 of kernel [4] is empty or longer than axis 1 of [2, 3]", a.convolve(v, {1}));
  refuses("trace: axes 0 and 1 of [2, 3] differ", a.trace());
  refuses("extract_patches: a patch that spans 9 does not fit axis 0 of [4]", v.extract_patches({9}));
  refuses("fft: axis 2 is out of range", a.template fft<weft::BothParts, weft::FFT_FORWARD>({2}));
}

TYPED_TEST(Errors, LeaveTheDestinationAsItWas) {
  auto a = this->template filled<float, 2>({2, 3}, 1);
  const auto b = this->template filled<float, 2>({3, 2}, 2);
  EXPECT_TRUE(
      fails("the destination is [2, 3] but the expression is [3, 2]; resize", [&] { a.device(this->device()) = b; }));
  EXPECT_TRUE(fails(
      "slice", [&] { a.device(this->device()) = b.slice({0, 0}, {2, 1}).concatenate(b.slice({2, 0}, {2, 2}), 1); }));
  EXPECT_EQ(this->valueOf(a).values, Row(6, 1.0));
  weft::Tensor<float, 2> empty;
  EXPECT_TRUE(fails("resize the destination", [&] { empty.device(this->device()) = a + a; }));
}

TYPED_TEST(Errors, ADestinationMayNotOverlapItself) {
  const auto memory = this->template filled<float, 1>({32}, 0);
  const auto source = this->template filled<float, 2>({3, 3}, 1);
  const auto write = [&](Index first, Index second) {
    weft::StridedMap<float, 2>(memory.data(), {3, 3}, {first, second}).device(this->device()) = source;
  };
  EXPECT_TRUE(fails("[3, 3] with strides [0, 1] overlaps itself", [&] { write(0, 1); }));
  EXPECT_TRUE(fails("overlaps itself", [&] { write(2, 4); }));
  write(3, 4);
  EXPECT_EQ(this->valueOf(memory).sum({0}).values[0], 9.0);
}

TYPED_TEST(Errors, EmptyPartsAreNoError) {
  auto v = this->template tensor<float, 1>(Naive({3}, {1, 2, 3}));
  v.slice({3}, {0}).device(this->device()) = v.slice({0}, {0});
  EXPECT_TRUE(matches(this->valueOf(v.slice({3}, {0}).concatenate(v, 0)), Naive({3}, {1, 2, 3})));
  EXPECT_TRUE(matches(this->valueOf(v.broadcast({0}).pad({{1, 1}}, 7)), Naive({2}, {7, 7})));
}

TYPED_TEST(Aliasing, GivesWhatACopyWould) {
  auto a = this->template tensor<float, 1>(Naive({5}, {1, 2, 3, 4, 5}));
  a.device(this->device()) = a.reverse({true});
  EXPECT_TRUE(matches(this->valueOf(a), Naive({5}, {5, 4, 3, 2, 1})));
  a.slice({1}, {4}).device(this->device()) = a.slice({0}, {4});
  EXPECT_TRUE(matches(this->valueOf(a), Naive({5}, {5, 5, 4, 3, 2})));
  a.slice({3}, {2}).concatenate(a.slice({0}, {3}), 0).device(this->device()) = a;
  EXPECT_TRUE(matches(this->valueOf(a), Naive({5}, {4, 3, 2, 5, 5})));

  auto m = this->template tensor<float, 2>(Naive({2, 2}, {1, 2, 3, 4}));
  m.device(this->device()) = m.contract(m, {{1, 0}});
  EXPECT_TRUE(matches(this->valueOf(m), Naive({2, 2}, {7, 10, 15, 22})));
  m.device(this->device()) = m.shuffle({1, 0});
  EXPECT_TRUE(matches(this->valueOf(m), Naive({2, 2}, {7, 15, 10, 22})));
}

TYPED_TEST(Aliasing, OverlappingMapsOfAnyTypeAreSafe) {
  const Naive values = this->random.integers({5000});
  const auto all = this->template tensor<float, 1>(values);
  using Map = weft::TensorMap<weft::Tensor<float, 1>>;
  Map(all.data() + 1, 4999).device(this->device()) = Map(all.data(), 4999) + 1;
  const Naive shifted = values.pick({0}, {4999}, {1}).map([](Value v) { return v + 1.0; });
  EXPECT_TRUE(matches(this->valueOf(Map(all.data() + 1, 4999)), shifted));

  weft::TensorMap<weft::Tensor<double, 1>> wider(reinterpret_cast<double*>(all.data() + 2), 2000);
  wider.device(this->device()) = Map(all.data() + 2, 2000);
  EXPECT_TRUE(matches(this->valueOf(wider), shifted.pick({1}, {2000}, {1})));
}

TYPED_TEST(Aliasing, CostsNoTemporaryWhereThereIsNoHazard) {
  auto x = this->template filled<float, 3>({4, 50, 6}, 1);
  const weft::Plan inPlace = weft::explain(this->device(), x, x * 2 + x);
  ASSERT_EQ(inPlace.kernels.size(), 1U);
  EXPECT_EQ(inPlace.kernels[0].extents, (std::vector<Indices>{{1200}}));
  EXPECT_EQ(inPlace.bytes, 2 * 1200 * 4);
  EXPECT_EQ(inPlace.temporaries, 0);
  EXPECT_EQ(weft::explain(this->device(), x.chip(0, 0), x.chip(1, 0)).temporaries, 0);
  EXPECT_EQ(weft::explain(this->device(), x, x.reverse({true, false, false})).temporaryBytes, 1200 * 4);
  EXPECT_LE(
      weft::explain(this->device(), x, x * x.sum({1}).eval().reshape({4, 1, 6}).broadcast({1, 50, 1})).temporaryBytes,
      24 * 4);
}

}  // namespace
}  // namespace test
