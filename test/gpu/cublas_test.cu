// Built with weft::cublas, and not for sm_90a.
#include "test/support/devices.h"

namespace test {
namespace {

using Cublas = DeviceTest<weft::GpuDevice>;

TEST_F(Cublas, TakesSmallProductsInEveryOrientationOnlyIfTheyArePlain) {
  const Naive a = random.integers({256, 264}, -1, 1);
  const Naive b = random.integers({264, 272}, -1, 1);
  const Naive expected = a.contract(b, 1);
  const auto check = [&](const auto& x, const auto& y, bool isPlain) {
    const auto product = x.contract(y, {{1, 0}});
    const weft::Plan plan = weft::explain(device(), filled<weft::half, 2>({256, 272}, 0), product);
    EXPECT_EQ(plan.kernels.back().name == "cuBLASLt contraction", isPlain) << plan;
    EXPECT_TRUE(matches(valueOf(product), expected));
  };
  check(tensor<weft::half, 2>(a), tensor<weft::half, 2>(b), true);
  check(tensor<weft::half, 2, weft::RowMajor>(a), tensor<weft::half, 2>(b), true);
  check(tensor<weft::half, 2>(a), tensor<weft::half, 2, weft::RowMajor>(b), true);
  check(tensor<weft::half, 2>(a).reverse({false, true}), tensor<weft::half, 2>(b).reverse({true, false}), false);
}

TEST_F(Cublas, TakesNarrowProductsOnlyIfTheirRowsAreNotAligned) {
  const Naive b = random.integers({264, 5}, -1, 1);
  for (const Index rows : {16385, 16392}) {
    const Naive a = random.integers({rows, 264}, -1, 1);
    const auto x = tensor<weft::half, 2>(a);
    const auto y = tensor<weft::half, 2>(b);
    const weft::Plan plan = weft::explain(device(), filled<weft::half, 2>({rows, 5}, 0), x.contract(y, {{1, 0}}));
    EXPECT_EQ(plan.kernels.back().name == "cuBLASLt contraction", rows % 2 == 1) << plan;
    EXPECT_TRUE(matches(valueOf(x.contract(y, {{1, 0}})), a.contract(b, 1)));
  }
}

TEST_F(Cublas, TakesSmallUnalignedProductsOnlyIfTheirSumsAreShort) {
  for (const Index depth : {1001, 3289}) {
    const Naive a = random.integers({459, depth}, -1, 1);
    const Naive b = random.integers({depth, 61}, -1, 1);
    const auto product = tensor<weft::half, 2>(a).contract(tensor<weft::half, 2>(b), {{1, 0}});
    const weft::Plan plan = weft::explain(device(), filled<weft::half, 2>({459, 61}, 0), product);
    EXPECT_EQ(plan.kernels.back().name == "cuBLASLt contraction", depth < 2000) << plan;
    EXPECT_TRUE(matches(valueOf(product), a.contract(b, 1)));
  }
}

TEST_F(Cublas, TakesAnyContractionThatIsBoundByArithmetic) {
  const Naive a = random.integers({20, 17, 12, 27}, -1, 1);
  const Naive b = random.integers({12, 27, 21, 16}, -1, 1);
  const Naive expected = a.contract(b, 2).shuffle({2, 0, 3, 1});
  const auto check = [&]<class F, class T>() {
    const auto x = tensor<F, 4>(a.shuffle({2, 0, 3, 1})).template cast<T>();
    const auto y = tensor<F, 4>(b.shuffle({3, 1, 0, 2})).template cast<T>();
    const auto product = weft::einsum<"kalb,dlkc->cadb">(x, y);
    const weft::Plan plan = weft::explain(device(), filled<T, 4>(expected.extents, 0), product);
    EXPECT_EQ(std::ranges::count(plan.kernels, "cuBLASLt contraction", &weft::Plan::Kernel::name), 1) << plan;
    EXPECT_TRUE(matches(valueOf(product), expected));
  };
  check.operator()<weft::half, weft::half>();
  check.operator()<weft::half, float>();
  check.operator()<std::int8_t, int>();
  check.operator()<std::complex<float>, std::complex<float>>();
}

TEST_F(Cublas, LeavesSmallProductsToThePipelineInEveryOrientation) {
  const Naive a = random.integers({264, 200}, -1, 1);
  const Naive b = random.integers({200, 136}, -1, 1);
  const Naive expected = a.contract(b, 1);
  const auto check = [&](const auto& x, const auto& y) {
    const weft::Plan plan = weft::explain(device(), filled<weft::half, 2>({264, 136}, 0), x.contract(y, {{1, 0}}));
    EXPECT_EQ(plan.kernels.back().name, "tensor-core contraction");
    EXPECT_TRUE(matches(valueOf(x.contract(y, {{1, 0}})), expected));
  };
  check(tensor<weft::half, 2>(a), tensor<weft::half, 2>(b));
  check(tensor<weft::half, 2, weft::RowMajor>(a), tensor<weft::half, 2>(b));
  check(tensor<weft::half, 2>(a), tensor<weft::half, 2, weft::RowMajor>(b));
  check(tensor<weft::half, 2, weft::RowMajor>(a), tensor<weft::half, 2, weft::RowMajor>(b));
}

TEST_F(Cublas, PartsOfALongSumStayInDouble) {
  constexpr Index kDepth = 40000;
  const auto x = filled<double, 2>({256, kDepth}, 1 + 0x1p-30);
  const auto y = filled<double, 2>({kDepth, 258}, 3);
  const weft::Plan plan = weft::explain(device(), filled<double, 2>({256, 258}, 0), x.contract(y, {{1, 0}}));
  EXPECT_EQ(plan.kernels.back().name, "cuBLASLt contraction");
  const Naive expected({256, 258}, [](const Indices&) { return 3 * kDepth * (1 + 0x1p-30); });
  EXPECT_TRUE(matches(valueOf(x.contract(y, {{1, 0}})), expected));
}

}  // namespace
}  // namespace test
