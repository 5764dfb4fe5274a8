// The tensor-map kernel's tiles, on the host.
#include "src/gpu/contraction/tma/choice.h"
#include "src/gpu/contraction/tma/grid.h"
#include "support.h"

namespace weft::detail {
namespace {

TmaTarget tmaTargetFor(const ContractionProblem& problem) {
  GpuLimits limits{};
  limits.multiprocessors = 132;
  limits.threadsPerMultiprocessor = 2048;
  limits.sharedMemoryPerBlock = 227 << 10;
  limits.clocksPerMicrosecond = 1980;
  limits.bytesPerMicrosecond = 3.35e6;
  return {limits, static_cast<int>(problem.elementSize()), static_cast<int>(kPackedBytes / problem.elementSize())};
}

TEST(TmaTiles, EveryTileFitsAndItsMapsAreLegal) {
  test::Random random(11);
  int tiles = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::map<char, Index> extents;
    for (const char index : std::string("abcde"))
      extents[index] = 8 * random.between(1, Index{1} << random.between(0, 5));
    std::array<std::string, 3> tensors{"abcd", "abe", "cde"};
    for (std::string& tensor : tensors) std::swap(tensor[0], tensor[random.between(0, 2)]);
    const ContractionProblem problem = problemOf(Index{1} << random.between(1, 3), tensors, extents);
    const TmaTarget target = tmaTargetFor(problem);
    TmaSearch(problem, target).forEachTile([&](const TimedTile& next) {
      const TmaTile& tile = next.tile;
      ++tiles;
      EXPECT_LE(TmaLayout(tile, target.sumSizeOf(problem, tile)).bytes(tile), target.limits.sharedMemoryPerBlock);
      EXPECT_EQ(TmaGrid(problem, tile).loops.size(), tile.tiles);
      EXPECT_EQ(TmaGrid(problem, tile).tiles[0], tile.rowTiles);
      EXPECT_EQ(tile.jobs() % tile.clusterBlocks(), 0);
      EXPECT_GE(tile.tiles * tile.sides[0].size() * tile.sides[1].size(), problem.results());
      EXPECT_LT((tile.splits - 1) * ceilDiv<Index>(tile.steps, tile.splits), tile.steps) << "a split has no work";
      for (int side = 0; side < 2; ++side) {
        const TensorMapLayout map(problem, tile, side);
        EXPECT_LE(tile.sides[side].size(), tile.capacity[side]);
        EXPECT_LE(std::ranges::max(map.box), 256U);
        for (const std::uint64_t stride : map.strides) EXPECT_EQ(stride % kPackedBytes, 0U);
      }
      return !testing::Test::HasFailure();
    });
  }
  EXPECT_GT(tiles, 1000);
}

TEST(TmaTiles, ALongSumWithAnEpilogueIsSharedWithinACluster) {
  const ContractionProblem problem = problemOf(2, {"mn", "mk", "kn"}, {{'m', 64}, {'n', 64}, {'k', 4096}});
  TmaTarget target = tmaTargetFor(problem);
  target.hasEpilogue = true;
  const std::optional<TmaChoice> choice = chooseTma(problem, target);
  EXPECT_TRUE(choice && choice->tile.isCluster);
}

TEST(TmaTiles, OnlyAProductWithNoEpilogueTakesTheSmallBlock) {
  const ContractionProblem problem = problemOf(2, {"mn", "mk", "kn"}, {{'m', 9000}, {'n', 9000}, {'k', 9000}});
  TmaTarget target = tmaTargetFor(problem);
  for (const bool hasEpilogue : {false, true}) {
    target.hasEpilogue = hasEpilogue;
    const std::optional<TmaChoice> choice = chooseTma(problem, target);
    EXPECT_TRUE(choice && choice->tile.isPaired && choice->tile.isSmallBlock != hasEpilogue);
  }
}

TEST(TmaTiles, WideSumsLeaveRoomToLoadAhead) {
  const ContractionProblem problem = problemOf(2, {"mn", "km", "kn"}, {{'m', 4096}, {'n', 4096}, {'k', 4096}});
  TmaTarget target = tmaTargetFor(problem);
  target.sumSize = sizeof(float);
  const std::optional<TmaChoice> choice = chooseTma(problem, target);
  EXPECT_TRUE(choice && choice->tile.stages > 2);
}

TEST(TmaTiles, AProgramsShapesAreSearchedOnce) {
  int searches = 0;
  for (int round = 0; round < 3; ++round) {
    for (Index rows = 8; rows <= 8 * 40; rows += 8) {
      const ContractionProblem problem = problemOf(2, {"mn", "mk", "kn"}, {{'m', rows}, {'n', 24}, {'k', 40}});
      const std::optional<TmaChoice> choice = TmaChoices::of(problem, tmaTargetFor(problem), [&] {
        ++searches;
        return std::optional(TmaChoice{{}, {}, static_cast<double>(rows)});
      });
      ASSERT_TRUE(choice && choice->microseconds == static_cast<double>(rows));
    }
  }
  EXPECT_EQ(searches, 40);
}

}  // namespace
}  // namespace weft::detail
