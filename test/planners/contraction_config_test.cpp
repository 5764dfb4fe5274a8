// The one decision for a GPU contraction, as a whole.
#include "kernel_shapes.h"
#include "src/gpu/contraction/planner.h"
#include "support.h"

namespace weft::detail {
namespace {

ContractionConfig configOnH100(const ContractionProblem& problem, Temporaries& temporaries, bool hasEpilogue = false) {
  return configureContraction(problem, {test::kernelsOfH100(problem.elementSize()), nullptr, hasEpilogue}, temporaries);
}

ContractionProblem matrices(Index m, Index n, Index k) {
  return problemOf(4, {"mn", "mk", "kn"}, {{'m', m}, {'n', n}, {'k', k}});
}

TEST(ContractionConfig, ALargeProductIsOnePackedKernel) {
  Temporaries temporaries;
  const ContractionConfig config = configOnH100(matrices(4096, 4096, 4096), temporaries);
  ASSERT_EQ(config.method, ContractionMethod::Tiles);
  EXPECT_EQ(config.tiled->schedule().shape.kernel, ContractionKernel::Wgmma128);
  EXPECT_TRUE(config.copies.empty() && !config.splitK && !config.staged);
  ASSERT_EQ(temporaries.pending().size(), 1U);
  EXPECT_EQ(temporaries.pending()[0].bytes, config.tiled->packing().bytes());
}

TEST(ContractionConfig, AProductWithAVectorIsAReduction) {
  Temporaries temporaries;
  EXPECT_EQ(configOnH100(matrices(4096, 1, 4096), temporaries).method, ContractionMethod::Reduction);
  EXPECT_EQ(configOnH100(matrices(4096, 1, 4096), temporaries, true).method, ContractionMethod::SeparateEpilogue);
  EXPECT_TRUE(temporaries.isEmpty());
}

TEST(ContractionConfig, SplitKWritesSumsOfTheAccumulatorsType) {
  Temporaries temporaries;
  const ContractionProblem problem = problemOf(2, {"mn", "mk", "kn"}, {{'m', 256}, {'n', 256}, {'k', 1 << 20}});
  const ContractionConfig config = configOnH100(problem, temporaries);
  ASSERT_TRUE(config.splitK);
  EXPECT_GT(config.splitK->count, 1);
  EXPECT_EQ(config.splitK->stride, 256 * 256 * Index{sizeof(float)});
  EXPECT_EQ(configOnH100(problem, temporaries, true).method, ContractionMethod::SeparateEpilogue);
}

TEST(ContractionConfig, InterleavedBatchesGoThroughCopies) {
  Temporaries temporaries;
  const ContractionConfig config =
      configOnH100(problemOf(4, {"bmn", "bmk", "bkn"}, {{'b', 8}, {'m', 512}, {'n', 512}, {'k', 512}}), temporaries);
  ASSERT_EQ(config.method, ContractionMethod::Tiles);
  ASSERT_EQ(config.copies.size(), 2U);
  ASSERT_TRUE(config.staged);
  for (const int operand : {ContractionProblem::kOut, config.problem().lhs, config.problem().rhs})
    EXPECT_FALSE(config.problem().interleavesBatches(operand));
}

TEST(ContractionConfig, ShortMemoryLeadsToAKernelThatNeedsNone) {
  const ContractionProblem problem =
      problemOf(4, {"bmn", "bmk", "bkn"}, {{'b', 2}, {'m', 256}, {'n', 256}, {'k', 1 << 16}});
  Temporaries temporaries;
  ContractionConfig config;
  int tries = 0;
  do {
    ASSERT_LT(++tries, 20);
    config = configOnH100(problem, temporaries);
    for (Temporaries::Buffer& buffer : temporaries.pending()) buffer.first = 0;
  } while (temporaries.tryEconomise());
  EXPECT_GT(tries, 1);
  ASSERT_EQ(config.method, ContractionMethod::Tiles);
  EXPECT_FALSE(config.tiled->schedule().shape.isWgmma());
  EXPECT_TRUE(temporaries.isEmpty());
}

}  // namespace
}  // namespace weft::detail
