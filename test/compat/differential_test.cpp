#include "results.h"
#include "test/support/devices.h"

namespace tx = weft;

namespace {

#if defined(__CUDACC__)
using Device = weft::GpuDevice;
#else
using Device = weft::ThreadPoolDevice;
#endif

struct Runner : test::RunnerBase {
  using RunnerBase::RunnerBase;

  template <class T, int Layout, int Rank>
  tx::TensorMap<tx::Tensor<T, Rank, Layout>> input(const tx::DSizes<test::Index, Rank>& shape, double low,
                                                   double high) {
    const test::Naive values = draw<T>({shape.begin(), shape.end()}, low, high);
    const auto buffer = std::make_shared<test::Buffer<Device, T>>(
        values, test::Placement::dense(values.extents, Layout == tx::RowMajor));
    buffers.push_back(buffer);
    return buffer->template map<Rank, Layout>();
  }

  template <class Expression>
  void record(const char* name, const Expression& expression) {
    using Traits = tx::internal::traits<Expression>;
    add<typename Traits::Scalar>(name, Traits::Layout, test::DeviceTest<Device>::valueOf(expression));
  }

  std::vector<std::shared_ptr<void>> buffers;
};

}  // namespace

#include "cases.inc"

TEST(Differential, OneSourceGivesEigensResults) {
  if (!test::hasDevice()) GTEST_SKIP() << "there is no GPU";
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const test::Results expected = test::eigenResults(seed);
    const test::Results actual = runCases(seed);
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].type, expected[i].type) << actual[i].expression;
      EXPECT_TRUE(test::matches(actual[i].value, expected[i].value, 1e-10))
          << actual[i].expression << ", " << actual[i].type << ", seed " << seed;
    }
    if (HasFailure()) return;
  }
}
