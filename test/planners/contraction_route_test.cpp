// Whether a GPU contraction runs in tiles, and what it copies first.
#include "src/gpu/contraction/route.h"

#include "support.h"

namespace weft::detail {
namespace {

ContractionProblem batchesOf(Index batches, Index m, Index n, Index k) {
  return problemOf(4, {"mnb", "mkb", "knb"}, {{'b', batches}, {'m', m}, {'n', n}, {'k', k}});
}

TEST(ContractionRoute, ProductsThatReuseLittleAreReductions) {
  EXPECT_TRUE(ContractionRoute(batchesOf(1, 1000, 40, 40)).suitsTiles());
  EXPECT_FALSE(ContractionRoute(batchesOf(1, 1000, 1, 1000)).suitsTiles());
  EXPECT_FALSE(ContractionRoute(batchesOf(1, 12, 12, 100000)).suitsTiles());
  EXPECT_TRUE(ContractionRoute(batchesOf(1, 1000, 5, 4)).suitsTiles());
  EXPECT_FALSE(ContractionRoute(batchesOf(1000, 1000, 5, 4)).suitsTiles()) << "many rows, over all batches";
}

TEST(ContractionRoute, LongSumsOfEnoughResultsTakeSmallTiles) {
  EXPECT_TRUE(ContractionRoute(batchesOf(1, 12, 12, 100000)).suitsSmallTiles());
  EXPECT_FALSE(ContractionRoute(batchesOf(1, 12, 12, 20)).suitsSmallTiles());
  EXPECT_FALSE(ContractionRoute(batchesOf(1, 6, 5, 100000)).suitsSmallTiles());
  EXPECT_TRUE(ContractionRoute(batchesOf(50, 6, 5, 100000)).suitsSmallTiles());
  EXPECT_FALSE(ContractionRoute(batchesOf(50, 600, 1, 100000)).suitsSmallTiles());
}

TEST(ContractionRoute, BatchesThatShareSectorsOfALargeOperandAreSeparated) {
  const auto separatesOut = [](Index a, Index m) {
    const std::map<char, Index> extents{{'a', a}, {'b', 5}, {'m', m}, {'n', 610}, {'k', 12}};
    return ContractionRoute(problemOf(4, {"abmn", "amkb", "knb"}, extents)).separatesBatches(ContractionProblem::kOut);
  };
  EXPECT_TRUE(separatesOut(2, 700));
  EXPECT_FALSE(separatesOut(8, 700)) << "whole sectors";
  EXPECT_FALSE(separatesOut(32, 700)) << "whole lines";
  EXPECT_FALSE(separatesOut(2, 70)) << "the cache holds it";

  const ContractionProblem problem =
      problemOf(4, {"mnb", "kbml", "klnb"}, {{'b', 7}, {'m', 20000}, {'n', 20}, {'k', 3}, {'l', 11}});
  EXPECT_TRUE(ContractionRoute(problem).separatesBatches(problem.lhs));
  EXPECT_FALSE(ContractionRoute(problem).separatesBatches(problem.rhs));
}

TEST(ContractionRoute, AFactorTakesTheOrderOfAMuchLargerOutput) {
  const auto reorders = [](const std::string& lhs, Index side, Index n, Index k) {
    const ContractionProblem problem = problemOf(4, {"abn", lhs, "kn"}, {{'a', side}, {'b', side}, {'n', n}, {'k', k}});
    const ContractionRoute route(problem);
    EXPECT_FALSE(route.reordersForTiles(problem.rhs) || route.reordersForReduction(problem.rhs));
    return route.suitsTiles() ? route.reordersForTiles(problem.lhs) : route.reordersForReduction(problem.lhs);
  };
  EXPECT_TRUE(reorders("bak", 145, 210, 12));
  EXPECT_TRUE(reorders("bak", 1250, 3, 4));
  EXPECT_FALSE(reorders("abk", 145, 210, 12)) << "the orders agree";
  EXPECT_FALSE(reorders("abk", 1250, 3, 4)) << "the orders agree";
  EXPECT_FALSE(reorders("bak", 145, 210, 120)) << "the factor is nearly as large";
  EXPECT_FALSE(reorders("bak", 45, 210, 12)) << "the cache holds the output";
}

TEST(ContractionRoute, InBatchesTheSmallerFactorOfAReductionTakesThatOrderToo) {
  const auto reordersBoth = [](const std::string& lhs) {
    const ContractionProblem problem =
        problemOf(4, {"bmn", lhs, "knb"}, {{'b', 1201}, {'m', 1301}, {'n', 3}, {'k', 4}});
    const ContractionRoute route(problem);
    return !route.suitsTiles() && route.reordersForReduction(problem.lhs) && route.reordersForReduction(problem.rhs);
  };
  EXPECT_TRUE(reordersBoth("mkb"));
  EXPECT_FALSE(reordersBoth("bmk"));
}

}  // namespace
}  // namespace weft::detail
