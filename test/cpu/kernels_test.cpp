// What only the CPU's kernels do: packets, staging buffers, row fusion and work split between threads.
#include "test/support/devices.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Cpu);

using weft::keepDims;

template <class T, class Test>
void checkTransposes(Test& test) {
  for (const Index rows : {2, 3, 4, 7, 8, 15, 17, 33, 130, 600}) {
    for (const Index columns : {3, 5, 8, 16, 31, 129, 300}) {
      const Naive a = test.random.integers({rows, columns}, 0, 50);
      const Naive b = test.random.integers({columns, rows}, 0, 50);
      const auto turned = test.template tensor<T, 2>(a).shuffle({1, 0});
      ASSERT_TRUE(matches(test.valueOf(turned), a.shuffle({1, 0})));
      ASSERT_TRUE(matches(test.valueOf(turned + test.template tensor<T, 2>(b)), b.zip(a.shuffle({1, 0}), std::plus())));
    }
  }
}

TYPED_TEST(Cpu, TransposesEveryWidthAtRaggedEdges) {
  checkTransposes<std::uint8_t>(*this);
  checkTransposes<weft::half>(*this);
  checkTransposes<float>(*this);
  checkTransposes<double>(*this);
}

TYPED_TEST(Cpu, TransposesBeyondTheCache) {
  for (const auto& [rows, columns] : {std::pair<Index, Index>{2053, 2051}, {37, 113417}}) {
    weft::Tensor<int, 2> a(rows, columns);
    std::iota(a.data(), a.data() + a.size(), 0);
    weft::Tensor<int, 2> turned(columns, rows);
    turned.device(this->device()) = a.shuffle({1, 0});
    const int* values = turned.data();
    Index wrong = 0;
    for (Index i = 0; i < a.size(); ++i) wrong += values[i] == i % columns * rows + i / columns ? 0 : 1;
    EXPECT_EQ(wrong, 0);
  }
}

TYPED_TEST(Cpu, RepeatedOperandsStayRightFromPieceToPiece) {
  for (const Indices& extents : {Indices{3, 9000}, Indices{5000, 7}, Indices{100, 130}, Indices{4099, 3}}) {
    const Naive a = this->random.integers(extents);
    const Naive row = this->random.integers({1, extents[1]});
    const Naive column = this->random.integers({extents[0], 1});
    const auto sum =
        this->template tensor<float, 2>(a) * this->template tensor<float, 2>(row).broadcast({extents[0], 1}) +
        this->template tensor<float, 2>(column).reverse({true, false}).broadcast({1, extents[1]});
    const Naive reversed = column.pick({extents[0] - 1, 0}, {extents[0], 1}, {-1, 1});
    EXPECT_TRUE(matches(this->valueOf(sum), a.zip(row, std::multiplies()).zip(reversed, std::plus())));
  }
}

TYPED_TEST(Cpu, SelectByPacketsTreatsNanAsScalarsDo) {
  const Naive a({70}, [](const Indices& at) { return at[0] % 5 == 0 ? kNan : static_cast<double>(at[0] % 3); });
  const auto x = this->template tensor<float, 1>(a);
  const auto check = [&](const auto& condition, auto compare) {
    EXPECT_TRUE(matches(this->valueOf(condition.select(x + 10, -1.F)),
                        a.map([&](Value v) { return compare(v.real(), 1.0) ? v.real() + 10 : -1; })));
  };
  check(x < 1, std::less());
  check(x <= 1, std::less_equal());
  check(x > 1, std::greater());
  check(x >= 1, std::greater_equal());
  check(x == 1, std::equal_to());
  check(x != 1, std::not_equal_to());
}

TYPED_TEST(Cpu, ArgmaxFindsTheFirstNanAcrossBlocks) {
  const Naive a({700, 40}, [](const Indices& at) {
    return at[0] >= 17 * at[1] && at[0] % 2 == 0 ? kNan : static_cast<double>(at[0]);
  });
  const Naive first({40}, [](const Indices& at) { return static_cast<double>(17 * at[0] + at[0] % 2); });
  EXPECT_TRUE(matches(this->valueOf(this->template tensor<float, 2>(a).argmax(0)), first));
  EXPECT_TRUE(matches(this->valueOf(this->template tensor<double, 2, weft::RowMajor>(a).argmin(0)), first));
}

TYPED_TEST(Cpu, ScansOfEveryLengthInPlace) {
  for (const Indices& extents :
       {Indices{45, 70}, Indices{63, 1}, Indices{257, 9}, Indices{1100, 3}, Indices{140000, 1}}) {
    for (const bool isExclusive : {false, true}) {
      const Naive a = this->random.integers(extents);
      auto x = this->template tensor<float, 2>(a);
      x.device(this->device()) = x.cumsum(0, isExclusive);
      ASSERT_TRUE(matches(this->valueOf(x), a.scan(0, 0, std::plus(), isExclusive)));
    }
  }
}

TYPED_TEST(Cpu, SoftmaxAndLayerNormAreOnePassOverMemory) {
  auto x = this->template filled<float, 2>({300, 500}, 1);
  for (const Index axis : {0, 1}) {
    const auto powers = (x - x.maximum({axis}, keepDims)).exp();
    const auto centred = x - x.mean({axis}, keepDims);
    for (const weft::Plan& plan :
         {weft::explain(this->device(), x, powers / powers.sum({axis}, keepDims)),
          weft::explain(this->device(), x, centred * (centred.square().mean({axis}, keepDims) + 1).rsqrt())}) {
      EXPECT_TRUE(plan.kernels.size() == 1 && plan.kernels[0].name == "rows" && plan.temporaries == 0) << plan;
    }
  }
}

TYPED_TEST(Cpu, ConvolutionByPatchesIsOneContraction) {
  const test::AsIfLarge planned;
  const Naive a = this->random.integers({3, 12, 11, 2});
  const Naive b = this->random.integers({5, 3, 3, 2});
  const auto patches = this->template tensor<float, 4>(a).extract_image_patches(3, 2, 1, 1, 1, 1, weft::PADDING_VALID);
  const auto product =
      this->template tensor<float, 4>(b).reshape({5, 18}).contract(patches.reshape({18, 200}), {{1, 0}});
  const weft::Plan plan = weft::explain(this->device(), this->template filled<float, 2>({5, 200}, 0), product);
  EXPECT_TRUE(plan.kernels.size() == 1 && plan.kernels[0].name == "contraction" && plan.temporaries == 0) << plan;
  EXPECT_TRUE(matches(this->valueOf(product),
                      b.reshape({5, 18}, false).contract(this->valueOf(patches).reshape({18, 200}, false), 1)));
}

TYPED_TEST(Cpu, SmallProductsOfAnyLayoutMayOverwriteAFactor) {
  for (int trial = 0; trial < 60; ++trial) {
    const Index n = this->random.between(1, 5);
    const Index m = this->random.between(1, 9);
    const Naive a = this->random.integers({m, n, n});
    const Naive b = this->random.integers({n, n});
    auto x = this->template tensor<float, 3>(a);
    const auto y = this->template tensor<float, 2, weft::RowMajor>(b);
    ASSERT_TRUE(matches(this->valueOf(x.contract(y, {{1, 0}, {2, 1}})), a.contract(b, 2)));
    ASSERT_TRUE(matches(this->valueOf(y.contract(x, {{1, 1}})), b.contract(a.shuffle({1, 0, 2}), 1)));
    ASSERT_TRUE(matches(this->valueOf(weft::einsum<"kl,ijk->ijl">(y, x)), a.contract(b, 1)));
    x.device(this->device()) = x.contract(y, {{2, 0}});
    ASSERT_TRUE(matches(this->valueOf(x), a.contract(b, 1)));
  }
}

}  // namespace
}  // namespace test
