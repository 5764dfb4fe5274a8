// The choices before a GPU contraction, made on the host.
#include "src/plan/contraction_tiles.h"
#include "src/plan/plain_product.h"
#include "test/support/naive.h"

namespace weft::detail {
namespace {

/// The wide tiles of a dense column-major product, whose steps take 128 bytes of K.
ContractionTiles wideTilesOf(Index elementSize, Index m, Index n, Index k) {
  const ElementType type{elementSize, nullptr, nullptr};
  const std::array extents{m, n, k};
  const auto matrix = [&](int rows, int columns) {
    Access access;
    access.type = &type;
    access.add(rows, extents[rows], elementSize);
    access.add(columns, extents[columns], elementSize * extents[rows]);
    return access;
  };
  std::array<Factor, 2> factors{Factor{&type, {}, nullptr}, Factor{&type, {}, nullptr}};
  factors[0].leaves.push(matrix(0, 2));
  factors[1].leaves.push(matrix(2, 1));
  Workspace workspace(nullptr);
  const ContractionPlan plan(storingSums(matrix(0, 1)), factors, workspace);
  return {plan, 128, 128, static_cast<int>(128 / elementSize), false};
}

TEST(ProductPlans, OnlySumsThatOutlastTheLaunchesAreSplit) {
  constexpr Index kResident = 132;
  EXPECT_TRUE(wideTilesOf(2, 900, 450, 3000).hasShortSums(2, kResident));
  EXPECT_TRUE(wideTilesOf(4, 900, 450, 500).hasShortSums(4, kResident));
  EXPECT_TRUE(wideTilesOf(8, 900, 450, 300).hasShortSums(8, kResident));
  EXPECT_FALSE(wideTilesOf(2, 9000, 450, 3000).hasShortSums(2, kResident)) << "several waves";
  for (const auto& [size, k] : {std::pair<Index, Index>{2, 9000}, {4, 3000}, {8, 1000}}) {
    const ContractionTiles tiles = wideTilesOf(size, 900, 450, k);
    EXPECT_FALSE(tiles.hasShortSums(size, kResident)) << size;
    EXPECT_EQ(tiles.splits(kResident), kResident / tiles.tiles()) << size;
  }
}

bool goesToCublas(Index elementSize, Index m, Index n, Index k, Index alignment) {
  return PlainProduct{elementSize, 1, m, n, k, alignment, alignment, alignment}.suitsCublas();
}

TEST(ProductPlans, CublasTakesTheKindsThatItRunsFaster) {
  EXPECT_TRUE(goesToCublas(8, 512, 512, 512, 16));
  EXPECT_FALSE(goesToCublas(8, 512, 128, 512, 16));
  EXPECT_TRUE(goesToCublas(2, 512, 128, 20000, 16));
  EXPECT_TRUE(goesToCublas(2, 501, 101, 701, 2));
  EXPECT_TRUE(goesToCublas(2, 300001, 5, 1001, 2));
  EXPECT_FALSE(goesToCublas(2, 4001, 901, 1001, 2)) << "packing pays";
  EXPECT_FALSE(goesToCublas(2, 64, 64, 64, 16)) << "one launch either way";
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
