// The choices before a GPU contraction, made on the host.
#include "kernel_shapes.h"
#include "src/gpu/contraction/plain_product.h"
#include "src/gpu/contraction/search.h"
#include "support.h"

namespace weft::detail {
namespace {

/// The wide tiles of a matrix product, whose steps take 128 bytes of K.
ContractionTiles wideTilesOf(Index elementSize, Index m, Index n, Index k) {
  return {problemOf(elementSize, {"mn", "mk", "kn"}, {{'m', m}, {'n', n}, {'k', k}}),
          128,
          128,
          static_cast<int>(128 / elementSize),
          false,
          RowOrder::Both};
}

ScheduleSearch plannerOnH100(const ContractionProblem& problem) {
  return {problem, test::kernelsOfH100(problem.elementSize())};
}

ContractionChoice searched(const ContractionProblem& problem) {
  ScheduleSearch planner = plannerOnH100(problem);
  planner.search();
  return planner.choice();
}

TEST(Footprint, CountsTheLinesThatATileTouches) {
  const ContractionProblem problem = problemOf(4, {"mn", "amk", "akn"}, {{'a', 3}, {'m', 1000}, {'n', 50}, {'k', 70}});
  EXPECT_EQ(Footprint(0, 4).add(problem.m, 128).add(problem.n, 32).runs(1).count, 32);
  EXPECT_EQ(Footprint(0, 4).add(problem.m, 1000).add(problem.n, 32).runs(1).bytes, 4 * 1000 * 32);
  EXPECT_EQ(Footprint(problem.lhs, 4).add(problem.m, 128).runs(1).count, 128);
  EXPECT_DOUBLE_EQ(Footprint(problem.lhs, 4).add(problem.m, 128).blocksPerElement(128), (1 + 127 * 12 / 128.0) / 128);
  EXPECT_DOUBLE_EQ(Footprint(0, 4).add(problem.n, 32).blocksPerElement(128), 1);
}

TEST(ProductPlans, RowsFollowTheOperandWithFarMoreTraffic) {
  EXPECT_EQ(
      searched(problemOf(2, {"bank", "abz", "znk"}, {{'a', 6}, {'b', 2000}, {'n', 20}, {'k', 10}, {'z', 30000}})).order,
      RowOrder::Lhs);
  EXPECT_EQ(searched(problemOf(2, {"bna", "azb", "zn"}, {{'a', 300}, {'b', 182}, {'n', 9000}, {'z', 700}})).packsLhs,
            true);
}

TEST(ProductPlans, AShortSumOfOddHalvesIsGatheredByTheHopperKernel) {
  const ContractionProblem problem = problemOf(2, {"mn", "km", "kn"}, {{'m', 2'000'001}, {'n', 250}, {'k', 3}});
  EXPECT_EQ(plannerOnH100(problem).choice().kernel, ContractionKernel::Mma128) << "its panels would be too large";
  EXPECT_EQ(searched(problem).kernel, ContractionKernel::Wgmma128);
  EXPECT_FALSE(searched(problem).packsLhs);
}

TEST(ProductPlans, FewRowsAndColumnsTakeTheSmallTile) {
  const auto kernelFor = [](Index m, Index n) {
    return plannerOnH100(problemOf(2, {"mn", "mk", "kn"}, {{'m', m}, {'n', n}, {'k', 1'000'000}})).choice().kernel;
  };
  EXPECT_EQ(kernelFor(21, 30), ContractionKernel::Mma32);
  EXPECT_EQ(kernelFor(64, 64), ContractionKernel::Mma32);
  EXPECT_EQ(kernelFor(640, 64), ContractionKernel::Wgmma32);
}

TEST(ProductPlans, PanelsAreNoWiderThanTheFewestTilesNeed) {
  for (const int widest : {32, 96, 128}) {
    const KernelShape shape{
        widest == 32 ? ContractionKernel::Wgmma32 : ContractionKernel::Wgmma128, 128, widest, 32, 132, 1};
    for (Index n = 1; n < 1000; ++n) {
      const Index columns = shape.columnsFor(n);
      const Index step = n > widest ? KernelShape::kColumnStep : 8;
      ASSERT_EQ(columns % step, 0) << n;
      ASSERT_LE(columns, widest) << n;
      ASSERT_EQ(ceilDiv(n, columns), ceilDiv<Index>(n, widest)) << n;
      ASSERT_LT((columns - step) * ceilDiv(n, columns), n);
    }
  }
}

TEST(ProductPlans, ASearchKeepsToTheRoom) {
  test::Random random(9);
  int changed = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::map<char, Index> extents;
    for (const char index : std::string("abcdef")) extents[index] = random.between(2, Index{1} << random.between(2, 9));
    std::array<std::string, 3> tensors{"abcd", "abef", "cdef"};
    for (std::string& tensor : tensors) {
      for (int i = 1; i < 4; ++i) std::swap(tensor[i], tensor[random.between(0, i)]);
    }
    const ContractionProblem problem = problemOf(Index{1} << random.between(1, 3), tensors, extents);
    const ScheduleSearch usual = plannerOnH100(problem);
    ScheduleSearch best = usual;
    best.search();
    changed += best.choice() != usual.choice() ? 1 : 0;

    ASSERT_GE(best.microseconds(), ContractionCost::floorOf(best.problem(), best.schedule().shape));
    ASSERT_EQ(best.problem().m.size(), (best.choice().swapsFactors ? problem.n : problem.m).size());
    ASSERT_LE(best.packing().bytes(),
              2 * problem.elementSize() * problem.k.size() * (problem.m.size() + problem.n.size()) + (4 << 20));
    const Index splits = best.schedule().splits;
    const Index partialBytes = splits > 1 ? splits * problem.results() * std::max<Index>(problem.elementSize(), 4) : 0;
    ASSERT_LE(best.packing().bytes() + partialBytes,
              2 * problem.factorBytes() + problem.results() * problem.elementSize());
  }
  EXPECT_GT(changed, 10);
}

TEST(ProductPlans, AWarpStoresSeveralLinesWhereTheyContinueShortRuns) {
  const auto lineBits = [](const std::string& out, Index a) {
    const ContractionProblem problem = problemOf(4, {out, "abk", "kn"}, {{'a', a}, {'b', 500}, {'n', 300}, {'k', 8}});
    return ContractionTiles(problem, 128, 128, 32, false, RowOrder::Out).storedLineBits(4, 1);
  };
  EXPECT_EQ(lineBits("anb", 2), 4);
  EXPECT_EQ(lineBits("anb", 3), 3);
  EXPECT_EQ(lineBits("anb", 8), 2);
  EXPECT_EQ(lineBits("anb", 32), 0);
  EXPECT_EQ(lineBits("abn", 2), 0);
}

TEST(ProductPlans, OnlySumsThatOutlastTheLaunchesAreSplit) {
  constexpr Index kResident = 132;
  EXPECT_TRUE(wideTilesOf(2, 900, 450, 3000).hasShortSums(2, kResident));
  EXPECT_TRUE(wideTilesOf(4, 900, 450, 500).hasShortSums(4, kResident));
  EXPECT_TRUE(wideTilesOf(8, 900, 450, 300).hasShortSums(8, kResident));
  EXPECT_FALSE(wideTilesOf(2, 9000, 450, 3000).hasShortSums(2, kResident)) << "multiOutput waves";
  for (const auto& [size, k] : {std::pair<Index, Index>{2, 9000}, {4, 3000}, {8, 1000}}) {
    const ContractionTiles tiles = wideTilesOf(size, 900, 450, k);
    EXPECT_FALSE(tiles.hasShortSums(size, kResident)) << size;
    EXPECT_EQ(tiles.splits(kResident, k), kResident / tiles.tiles()) << size;
    EXPECT_EQ(tiles.splits(kResident, 2), 2) << size;
  }
}

bool goesToCublas(Index elementSize, Index m, Index n, Index k, Index alignment) {
  return PlainSizes{elementSize, 1, m, n, k, alignment, alignment, alignment}.suitsCublas();
}

TEST(ProductPlans, CublasGetsNoLongSumOfUnalignedFactors) {
  test::Random random(6);
  for (int trial = 0; trial < 2000; ++trial) {
    const Index m = random.between(2, Index{1} << random.between(2, 20));
    const Index n = random.between(2, Index{1} << random.between(2, 20));
    const Index k = random.between(2049, 50000);
    ASSERT_FALSE(goesToCublas(2, m, n, k, Index{1} << random.between(1, 3))) << m << " x " << n << " x " << k;
  }
}

}  // namespace
}  // namespace weft::detail
