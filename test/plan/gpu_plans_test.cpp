// The GPU's index arithmetic, replayed on the host.
#include "src/gpu/space.h"
#include "src/plan/scan_tiles.h"
#include "src/plan/sweep.h"
#include "src/plan/tiling.h"
#include "test/support/naive.h"

namespace weft::detail {
namespace {

constexpr ElementType kFloat{4, nullptr, nullptr};
constexpr GpuLimits kLimits{132, 2048, 227 << 10, 9, 0};

struct Problem {
  explicit Problem(test::Random& random) : extents(random.extents(4, 20000)), folded(random.between(1, 15)) {
    std::replace(extents.begin(), extents.end(), 0, 1);
    for (Access& operand : operands) {
      const test::Placement placement = test::Placement::random(extents, random);
      operand.type = &kFloat;
      operand.address = 4 * placement.offset;
      for (int axis = 0; axis < 4; ++axis) operand.add(axis, extents[axis], 4 * placement.strides[axis]);
      if (&operand == &operands[1]) places = placement.places(extents);
    }
    std::sort(places.begin(), places.end());
  }

  bool isCoveredBy(test::Indices addresses) const {
    for (Index& address : addresses) address /= 4;
    std::sort(addresses.begin(), addresses.end());
    return addresses == places;
  }

  test::Indices extents;
  AxisSet folded;
  std::array<Access, 2> operands;
  test::Indices places;
};

TEST(Divisor, AgreesWithDivision) {
  test::Random random(1);
  constexpr Index kLargest = std::numeric_limits<int>::max();
  for (int trial = 0; trial < 20000; ++trial) {
    const Index divisor = random.between(1, kLargest >> random.between(0, 30));
    for (const Index n :
         {Index{0}, divisor - 1, divisor, kLargest, kLargest / divisor * divisor - 1, random.between(0, kLargest)}) {
      ASSERT_EQ(Divisor(divisor).divide(n), n / divisor) << n << " / " << divisor;
    }
  }
}

TEST(Space, IsExactBeyondThirtyTwoBits) {
  test::Random random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    Loops loops(1);
    for (const Index extent :
         {random.between(2, Index{1} << random.between(1, 34)), random.between(2, 99), Index{500}}) {
      const int loop = loops.push(extent);
      loops.stride(loop, 0) = random.between(-999, 999);
    }
    const Index edge = random.between(1, 499) * loops.extent(0);
    for (const Index index : {edge, edge - 1, loops.size() - 1, random.between(0, loops.size() - 1)}) {
      Index expected = 0;
      loops.addOffsets(index, &expected);
      ASSERT_EQ(gpu::Space<1>(loops).offset({}, index).at[0], expected);
    }
  }
}

TEST(Sweep, VisitsEachElementOnceWithAlignedVectors) {
  test::Random random(3);
  for (int trial = 0; trial < 300; ++trial) {
    const Problem problem(random);
    Nest nest(problem.operands, problem.folded, ColMajor);
    nest.optimiseForReading(false);
    const SweepPlan plan = planSweep(nest, 4, LaunchSettings(KernelFamily::Reduce, kLimits), trial % 2 == 0);
    ASSERT_LE(1 << (plan.lowBits + plan.keptBits), plan.threads);
    const gpu::Space<4> kept(nest.kept);
    const gpu::Space<4> folded(nest.folded);
    const gpu::Lanes<4> lanes(plan.lanes);
    const gpu::Lanes<4> batch(plan.batch);
    test::Indices visited;
    for (Index index = 0; index < kept.size() * folded.size(); ++index) {
      auto at = folded.offset(kept.offset(gpu::Addresses<4>(nest.addresses), index % kept.size()), index / kept.size());
      for (int left = batch.countAt(at.at[3]); left > 0; --left) {
        ASSERT_TRUE(!lanes.loadsArePacked || lanes.strides.at[1] == 0 || at.at[1] % 16 == 0);
        for (int lane = 0; lane < lanes.countAt(at.at[2]); ++lane)
          visited.push_back(at.at[1] + Index{lane} * lanes.strides.at[1]);
        for (int slot = 0; slot < 3; ++slot) at.at[slot] += batch.strides.at[slot];
      }
    }
    ASSERT_TRUE(problem.isCoveredBy(visited)) << "trial " << trial;
  }
}

TEST(Tiling, CoversEachElementOnce) {
  test::Random random(4);
  for (int trial = 0; trial < 100; ++trial) {
    const Problem problem(random);
    Tiling tiling = tilingBetween(Nest(problem.operands, 0, ColMajor).kept, 0, 1);
    shapeTile(tiling, 12, 8);
    ASSERT_LE(tiling.firstBits + tiling.secondBits, 12);
    test::Indices visited;
    test::forEachElement({tiling.first.size(), tiling.second.size()}, [&](const test::Indices& at) {
      std::array<Index, 2> addresses{0, problem.operands[1].address};
      tiling.first.addOffsets(at[0], addresses.data());
      tiling.second.addOffsets(at[1], addresses.data());
      visited.push_back(addresses[1]);
    });
    ASSERT_TRUE(problem.isCoveredBy(visited));
  }
}

TEST(ScanTiles, FitTheirBlock) {
  test::Random random(5);
  for (int trial = 0; trial < 500; ++trial) {
    const Problem problem(random);
    Nest nest(problem.operands, axisBit(trial % 4), ColMajor);
    nest.optimiseForReading(true);
    const int threads = 32 << random.between(0, 5);
    const auto items = static_cast<int>(random.between(1, 16)) | 1;
    const auto tiles = ScanTiles::plan(nest, threads, items, kLimits);
    ASSERT_TRUE(tiles.has_value());
    ASSERT_LE(tiles->rows * tiles->columns, threads * items);
    ASSERT_LE(tiles->rows, tiles->items << tiles->segmentBits);
    ASSERT_TRUE(tiles->columns > 0 && tiles->columns % tiles->width == 0);
    ASSERT_TRUE(tiles->segmentBits == 0 ? tiles->rowTiles == 1 : tiles->columns << tiles->segmentBits <= threads);
  }
}

}  // namespace
}  // namespace weft::detail
