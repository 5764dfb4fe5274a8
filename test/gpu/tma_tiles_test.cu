// The planner takes one tile of the TMA kernel for a product. Here products are made to take one of each kind.
#include <set>

#include "test/support/devices.h"

namespace test {
namespace {

class TmaTiles : public DeviceTest<weft::GpuDevice> {
 protected:
  /// Factors of type F give sums of type T.
  template <class F, class T = F>
  void checkAll() {
    using namespace weft::detail;
    const std::optional<TmaTarget> target = gpu::TmaKernel<F, T>::targetOn(Gpu(device()));
    if (!target) GTEST_SKIP() << "the kernel needs sm_90a";
    // M, N and K as two axes each, and the batch: odd, round, with many tiles, and with a long sum.
    for (const Indices& extents : std::vector<Indices>{{37, 9, 19, 7, 43, 3, 1},
                                                       {32, 16, 24, 12, 16, 5, 1},
                                                       {600, 1, 270, 1, 70, 1, 1},
                                                       {72, 2, 40, 1, 9, 2, 150},
                                                       {40, 1, 24, 1, 700, 5, 1}}) {
      const Index lowest = std::is_unsigned_v<F> ? 0 : -1;
      const Naive a = random.integers(select(extents, kLhsAxes), lowest, 1, Complex<F>);
      const Naive b = random.integers(select(extents, kRhsAxes), lowest, 1, Complex<F>);
      const Naive expected = productOf(a, b, select(extents, kOutAxes));
      for (int layout = 0; layout < 12; ++layout) {
        // Each factor runs along K or along its own axes.
        const Buffer<weft::GpuDevice, F> x(a, aligned<F>(a.extents, layout % 2 == 0 ? 2 : random.between(0, 1)));
        const Buffer<weft::GpuDevice, F> y(b, aligned<F>(b.extents, layout / 2 % 2 == 0 ? 2 : random.between(0, 1)));
        const Placement place = layout < 8 ? aligned<T>(expected.extents, random.between(0, 3))
                                           : Placement::random(expected.extents, random);
        const auto problemFor = [&](const Buffer<weft::GpuDevice, T>& out) {
          return ContractionProblem({kScalarType<F>, kScalarType<F>, kScalarType<AccumulatorOf<T>>, kScalarType<T>},
                                    storingSums(accessOf(out, kOutAxes)),
                                    std::array{Factor(accessOf(x, kLhsAxes)), Factor(accessOf(y, kRhsAxes))});
        };
        for (const TmaTile& tile : newTilesOf(problemFor({expected.extents, place}), *target)) {
          const Buffer<weft::GpuDevice, T> out(expected.extents, place);
          ContractionConfig config;
          config.untiled = std::make_unique<ContractionProblem>(problemFor(out));
          config.tma = tile;
          Gpu program(device());
          gpu::TmaKernel<F, T>::append(program, config, {});
          ASSERT_TRUE(program.tryRun());
          ASSERT_TRUE(matches(out.fetch(), expected))
              << testing::PrintToString(extents) << " with features " << testing::PrintToString(featuresOf(tile));
        }
      }
    }
    std::set<Index> shapes;
    for (const Indices& feature : seen_) shapes.insert(feature[1]);
    EXPECT_EQ(shapes.size(), TmaMath::of(kScalarType<F>).shapeCount);
  }

 private:
  using Axes = std::array<int, 5>;
  static constexpr Axes kLhsAxes{0, 1, 5, 6, 4};
  static constexpr Axes kRhsAxes{2, 3, 5, 6, 4};
  static constexpr Axes kOutAxes{0, 1, 2, 3, 4};

  static Indices select(const Indices& extents, const Axes& axes) {
    const Indices byAxis{extents[0], extents[1], extents[2], extents[3], extents[6], extents[4], extents[5]};
    Indices selected;
    for (const int axis : axes) selected.push_back(byAxis[axis]);
    return selected;
  }

  static Naive productOf(const Naive& a, const Naive& b, const Indices& extents) {
    const Index m = extents[0] * extents[1];
    const Index n = extents[2] * extents[3];
    const Index k = a.extents[2] * a.extents[3];
    return {extents, [&](const Indices& at) {
              Value sum = 0;
              for (Index term = at[4] * k; term < (at[4] + 1) * k; ++term)
                sum +=
                    a.values[at[0] + at[1] * extents[0] + term * m] * b.values[at[2] + at[3] * extents[2] + term * n];
              return sum;
            }};
  }

  /// One axis is fastest, and the others have aligned strides in any order.
  template <class T>
  Placement aligned(const Indices& extents, Index fastest) {
    Placement placement{0, weft::detail::roundUp<Index>(extents[fastest], 16 / sizeof(T)), Indices(extents.size(), 1)};
    for (const Index axis : random.permutation(std::ssize(extents))) {
      if (axis != fastest)
        placement.strides[axis] = std::exchange(placement.capacity, placement.capacity * extents[axis]);
    }
    return placement;
  }

  template <class T>
  static weft::detail::Access accessOf(const Buffer<weft::GpuDevice, T>& buffer, const Axes& axes) {
    static constexpr weft::detail::ElementType kType{sizeof(T)};
    const auto map = buffer.template strided<5>();
    weft::detail::Access access;
    access.type = &kType;
    access.address = weft::detail::addressOf(buffer.data());
    for (int i = 0; i < 5; ++i) access.add(axes[i], map.dimension(i), map.strides()[i] * kType.size);
    return access;
  }

  /// The things that the kernel does in different ways, each with the shape of its sums.
  static std::vector<Indices> featuresOf(const weft::detail::TmaTile& tile) {
    const auto boxOf = [&](int side) {
      const weft::detail::TmaSide& box = tile.sides[side];
      return Indices{side,          tile.shape,        box.runsAlongK,
                     box.lineBytes, box.secondBox > 1, tile.sides[1 - side].runsAlongK};
    };
    return {boxOf(0),
            boxOf(1),
            {2, tile.shape, tile.buffers, tile.isCluster, tile.outRunsAlongRows},
            {3, tile.shape, tile.capacity[0], tile.swapsFactors},
            {4, tile.shape, tile.isPaired, tile.buffers, tile.rowTiles % 2, tile.jobs() > 200}};
  }

  std::vector<weft::detail::TmaTile> newTilesOf(const weft::detail::ContractionProblem& problem,
                                                const weft::detail::TmaTarget& target) {
    std::vector<weft::detail::TmaTile> tiles;
    weft::detail::TmaSearch(problem, target).forEachTile([&](const weft::detail::TimedTile& timed) {
      if (timed.tile.storesPartialSums()) return true;
      const std::size_t before = seen_.size();
      for (const Indices& feature : featuresOf(timed.tile)) seen_.insert(feature);
      if (seen_.size() > before || random.oneIn(200)) tiles.push_back(timed.tile);
      return true;
    });
    return tiles;
  }

  std::set<Indices> seen_;
};

TEST_F(TmaTiles, AllAgreeInHalf) { checkAll<weft::half>(); }
TEST_F(TmaTiles, AllAgreeInFloat) { checkAll<float>(); }
TEST_F(TmaTiles, AllAgreeInDouble) { checkAll<double>(); }
TEST_F(TmaTiles, AllAgreeInComplexFloat) { checkAll<std::complex<float>>(); }
TEST_F(TmaTiles, AllAgreeInComplexDouble) { checkAll<std::complex<double>>(); }
TEST_F(TmaTiles, AllAgreeFromHalfIntoFloat) { checkAll<weft::half, float>(); }
TEST_F(TmaTiles, AllAgreeFromBytesIntoInt) { checkAll<std::int8_t, int>(); }

}  // namespace
}  // namespace test
