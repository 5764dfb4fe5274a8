// Errors and aliasing, on every device.
#include "test/support/devices.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Errors);
WEFT_DEVICE_SUITE(Aliasing);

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
  const test::AsIfLarge planned;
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
