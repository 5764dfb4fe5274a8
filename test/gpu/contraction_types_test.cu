// Products whose factors are narrower than their sums, complex ones, and the ways in which small ones run.
#include "test/support/devices.h"

namespace test {
namespace {

class ContractionTypes : public DeviceTest<weft::GpuDevice> {
 protected:
  using Names = std::vector<std::string>;

  /// Checks a matrix, and on sm_90a its kernels too.
  template <class Expression>
  void check(const Expression& expression, const Naive& expected, const Names& hopperKernels) {
    EXPECT_TRUE(matches(valueOf(expression), expected));
    if (!weft::detail::gpu::TmaKernel<weft::half, weft::half>::targetOn(weft::detail::Gpu(device()))) return;
    const weft::Plan plan =
        weft::explain(device(), filled<typename Expression::CoeffReturnType, 2>(expected.extents, 0), expression);
    Names names;
    for (const auto& kernel : plan.kernels) names.push_back(kernel.name);
    EXPECT_EQ(names, hopperKernels) << plan;
  }

  template <class F, class T>
  void checkWidened(Index lowest, Index highest) {
    const Naive a = random.integers({208, 144}, lowest, highest);
    const Naive b = random.integers({144, 80}, lowest, highest);
    const auto rows = tensor<F, 2>(a.shuffle({1, 0})).template cast<T>();
    const auto columns = tensor<F, 2>(b).template cast<T>();
    check(rows.contract(columns, {{0, 0}}), a.contract(b, 1), {kTma});
    // An odd pitch, and a slower K, need a copy.
    const Naive odd = random.integers({67, 144}, lowest, highest);
    EXPECT_TRUE(matches(valueOf(tensor<F, 2>(odd).template cast<T>().contract(columns, {{1, 0}})), odd.contract(b, 1)));
  }

  template <class F, class T>
  void checkNarrowMatrix() {
    const Naive a = random.integers({208, 144}, -100, 100);
    const Naive v = random.integers({144, 1});
    const auto vector = tensor<T, 2>(v);
    check(tensor<F, 2>(a).template cast<T>().contract(vector, {{1, 0}}), a.contract(v, 1), {"vector product"});
    check(vector.contract(tensor<F, 2>(a.shuffle({1, 0})).template cast<T>(), {{0, 0}}),
          a.contract(v, 1).shuffle({1, 0}), {"vector product"});
  }

  static constexpr const char* kTma = "tensor-map contraction";
};

TEST_F(ContractionTypes, SumsOfHalvesStayFloats) { checkWidened<weft::half, float>(-200, 200); }
TEST_F(ContractionTypes, SumsOfBfloatsStayFloats) { checkWidened<weft::bfloat16, float>(-200, 200); }
TEST_F(ContractionTypes, SumsOfBytesAreInts) {
  checkWidened<std::int8_t, int>(-128, 127);
  checkWidened<std::uint8_t, int>(0, 255);
}

TEST_F(ContractionTypes, FactorsOfTwoNarrowTypesKeepTheirOwnValues) {
  const Naive a = random.integers({144, 208}, -100, 100);
  const Naive b = random.integers({144, 80}, -100, 100);
  const auto product =
      tensor<weft::half, 2>(a).cast<float>().contract(tensor<weft::bfloat16, 2>(b).cast<float>(), {{0, 0}});
  EXPECT_TRUE(matches(valueOf(product), a.shuffle({1, 0}).contract(b, 1)));
}

TEST_F(ContractionTypes, ANarrowMatrixMeetsAWideVector) {
  checkNarrowMatrix<weft::half, float>();
  checkNarrowMatrix<std::int8_t, float>();
  checkNarrowMatrix<std::int8_t, int>();
}

TEST_F(ContractionTypes, AComplexProductAndItsEpilogueAreOneKernel) {
  using C = std::complex<double>;
  const Naive a = random.integers({203, 45}, -3, 3, true);
  const Naive b = random.integers({45, 77}, -3, 3, true);
  const Naive c = random.integers({203, 77}, -3, 3, true);
  check(tensor<C, 2>(a).contract(tensor<C, 2>(b), {{1, 0}}) * tensor<C, 2>(c),
        a.contract(b, 1).zip(c, std::multiplies{}), {kTma});
}

TEST_F(ContractionTypes, ALongSumIsSharedWithinOneKernel) {
  const Naive a = random.integers({64, 4096}, -1, 1);
  const Naive b = random.integers({4096, 64}, -1, 1);
  const Naive bias = random.integers({64, 1});
  using weft::half;
  check(tensor<half, 2>(a).contract(tensor<half, 2>(b), {{1, 0}}) + tensor<half, 2>(bias).broadcast({1, 64}),
        a.contract(b, 1).zip(bias, std::plus{}), {kTma});
}

TEST_F(ContractionTypes, PartsOfAVeryLongSumStayWide) {
  constexpr Index kDepth = 1 << 20;
  auto x = filled<weft::half, 2>({32, kDepth}, 1);
  x.slice({0, 0}, {32, kDepth / 2 - 5}).device(device()) = -x.slice({0, 0}, {32, kDepth / 2 - 5});
  const auto product = x.contract(filled<weft::half, 2>({kDepth, 32}, 64), {{1, 0}});
  EXPECT_TRUE(matches(valueOf(product), Naive({32, 32}, [](const Indices&) { return 640; })));
}

}  // namespace
}  // namespace test
