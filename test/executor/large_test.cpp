// More than 2^31 elements. These need about 5 GB of memory.
#include <list>

#include "test/support/devices.h"
#include "test/support/graph.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Large);

struct Pattern {
  EIGEN_DEVICE_FUNC std::uint8_t operator()(Index i) const { return static_cast<std::uint8_t>(i % 251); }
};

TYPED_TEST(Large, MoreElementsThanAnIntCounts) {
  constexpr Index kRows = 46349;
  constexpr Index kColumns = 46351;
  constexpr Index kSize = kRows * kColumns;
  static_assert(kSize > Index{1} << 31);
  auto x = this->template filled<std::uint8_t, 2>({kRows, kColumns}, 0);
  auto y = this->template filled<std::uint8_t, 2>({kColumns, kRows}, 0);
  const auto at = [&](const auto& tensor, Index i, Index j) {
    return this->valueOf(tensor.slice({i, j}, {1, 1})).values[0].real();
  };
  const auto sumOfPattern = [](Index count) {
    return count / 251 * (250 * 251 / 2) + count % 251 * (count % 251 - 1) / 2;
  };

  x.device(this->device()) = x.nullaryExpr(Pattern{});
  EXPECT_EQ(this->valueOf(x.template cast<Index>().sum()).values[0].real(), sumOfPattern(kSize));
  y.device(this->device()) = x.shuffle({1, 0});
  EXPECT_EQ(at(y, kColumns - 1, kRows - 2), (kSize - 2) % 251);
  EXPECT_EQ(this->valueOf(y.template cast<Index>().sum({1})).values.back().real(),
            sumOfPattern(kSize) - sumOfPattern(kSize - kRows));
  const auto lastColumn = weft::gather(x, this->template filled<int, 1>({1}, -1), 1);
  EXPECT_EQ(this->valueOf(lastColumn).values.back().real(), (kSize - 1) % 251);

  // Loops that do not merge, with more than 2^31 steps in all.
  const auto repeated = x.slice({1, 0}, {kRows - 1, kColumns}).broadcast({1, 9});
  const auto firstRow = static_cast<Index>(this->valueOf(x.chip(0, 0).template cast<Index>().sum()).values[0].real());
  EXPECT_EQ(this->valueOf(repeated.template cast<Index>().sum()).values[0].real(),
            9 * (sumOfPattern(kSize) - firstRow));

  y.reshape({kSize}).device(this->device()) = x.reshape({kSize}).cumsum(0);
  EXPECT_EQ(at(y, kColumns - 1, kRows - 1), sumOfPattern(kSize) % 256);
  x.slice({kRows - 3, kColumns - 1}, {1, 1}).device(this->device()) = x.slice({0, 0}, {1, 1}).constant(255);
  EXPECT_EQ(this->valueOf(x.argmax()).values[0].real(), kSize - 3);
}

TYPED_TEST(Large, ResultsThatLieFarApart) {
  constexpr Index kRows = 300;
  constexpr Index kPitch = Index{70} << 20;
  auto out = this->template filled<float, 2>({kPitch, 9}, 0);
  auto corner = out.slice({0, 0}, {kRows, 9});
  const Naive a = this->random.integers({9, kRows, 5});
  const auto x = this->template tensor<float, 3>(a);
  const auto sums = x.sum({2}).shuffle({1, 0});
  corner.device(this->device()) = sums;
  const Naive ones{{5}, [](const Indices&) { return Value(1); }};
  EXPECT_TRUE(matches(this->valueOf(corner), a.contract(ones, 1).shuffle({1, 0})));
}

#if defined(__CUDACC__)
using LargeOnAFullGpu = DeviceTest<weft::GpuDevice>;

TEST_F(LargeOnAFullGpu, AContractionNeedsNoMemoryWhenThereIsNone) {
  using Matrix = weft::GpuTensor<float, 2>;
  Matrix x(device(), 4096, 4096);
  Matrix out(device(), 4096, 4096);
  x.setConstant(1);
  out.setZero();
  EXPECT_LE(weft::explain(device(), out, x.contract(x, {{1, 0}})).temporaryBytes, 2 * 2 * 4 * x.size());
  // What is left is too little for the panels, and enough for the driver to load a kernel.
  Matrix spare(device(), 4096, 4096);
  std::list<Matrix> hoard;
  for (Index columns = 1 << 24; columns >= 4096;) {
    if (fails<weft::DeviceError>("out of memory", [&] { hoard.emplace_back(device(), 4096, columns); })) columns /= 2;
  }
  spare.resize(0, 0);
  out = x.contract(x, {{1, 0}});
  hoard.clear();
  EXPECT_EQ(out.minimum().item(), 4096);

  // The pool now keeps nearly all memory, which a graph's temporaries cannot come from.
  replayTwice(device(), [&] { out = out.shuffle({1, 0}) + x; });
  EXPECT_EQ(out.minimum().item(), 4098);
}
#endif

}  // namespace
}  // namespace test
