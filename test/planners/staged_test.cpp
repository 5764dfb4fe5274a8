// The GPU's arithmetic, replayed on the host.
#include "src/gpu/staged/params.h"
#include "src/gpu/staged/planner.h"
#include "src/gpu/staged/row_division.h"
#include "test/support/naive.h"

namespace weft::detail {
namespace {

constexpr GpuLimits kLimits{132, 2048, 227 << 10, 9, 0};

struct Problem {
  Problem(test::Random& random, Index size, test::Indices fourExtents)
      : type{size}, extents(std::move(fourExtents)), folded(random.between(1, 15)) {
    std::replace(extents.begin(), extents.end(), 0, 1);
    for (Access& operand : operands) {
      const test::Placement placement = test::Placement::random(extents, random);
      operand.type = &type;
      operand.address = size * placement.offset;
      for (int axis = 0; axis < 4; ++axis) operand.add(axis, extents[axis], size * placement.strides[axis]);
      places[&operand - operands.data()] = placement.places(extents);
    }
  }

  ElementType type;
  test::Indices extents;
  AxisSet folded;
  std::array<Access, 2> operands;
  std::array<test::Indices, 2> places;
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

TEST(Nest, ResultsThatLieFarApartDoNotShrinkTheTiles) {
  constexpr Index kRows = 50'000'000;
  const ElementType type{8};
  std::array<Access, 2> operands;
  operands[0].type = operands[1].type = &type;
  operands[0].add(0, kRows, 8);
  operands[0].add(1, 9, 8 * kRows);
  operands[1].add(1, 9, 8);
  operands[1].add(2, 3, 8 * 9);
  operands[1].add(0, kRows, 8 * 27);
  Nest nest(operands, axisBit(2), ColMajor);
  nest.optimiseForReading(false);
  const LaunchSettings settings{KernelFamily::Reduce, kLimits};
  Index columns = 0;
  forEachNearSubnest(nest, [&](Nest& part) {
    EXPECT_EQ(part.addresses[0], columns * 8 * kRows);
    EXPECT_EQ(part.addresses[1], columns * 8);
    columns += part.kept.size() / kRows;
    EXPECT_GE(StagedPlanner(part, settings, {.stagesOutput = false}).forFolding().groups[0].size(), 100);
  });
  EXPECT_EQ(columns, 9);
}

TEST(LoopParams, IsExactBeyondThirtyTwoBits) {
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
      ASSERT_EQ(gpu::LoopParams<1>(loops).offset({}, index).at[0], expected);
    }
  }
}

/// Copies operand 1 to operand 0 as a kernel's threads would, with each byte standing for its own address.
void checkCopyThroughTiles(const Problem& problem, const Nest& nest, const StagedPlan& plan) {
  const Index size = problem.type.size;
  const gpu::StagedParams<2> space(nest, plan);
  std::vector<Index> written(size * (1 + *std::max_element(problem.places[0].begin(), problem.places[0].end())), -1);
  const Index inputEnd = size * (1 + *std::max_element(problem.places[1].begin(), problem.places[1].end()));
  for (Index index = 0; index < plan.tiles(); ++index) {
    const gpu::TileView<2> tile(space, index % plan.groups[0].tiles(), index / plan.groups[0].tiles());
    std::vector<Index> shared(plan.sharedBytes, -1);
    for (int thread = 0; thread < plan.threads; ++thread) {
      space.inputs[0].forEachChunk(tile.cornerOf(1), tile.parts(), thread, [&](int to, Index from, int, int last) {
        ASSERT_TRUE(to % 16 == 0 && from % 16 == 0 && from < inputEnd && space.inputs[0].end == inputEnd &&
                    shared.at(to + 15) == -1);
        for (int i = 0; i < 16; ++i) shared.at(to + i) = i < last ? from + i : -2;
      });
    }
    for (int thread = 0; thread < plan.threads; ++thread) {
      const gpu::TileShare<2> share(tile, space.sharing.placeOf(thread));
      for (int row = space.sharing.rowOf(thread); row < tile.rows(); row += space.sharing.rowsAtOnce()) {
        share.forEachLine(share.rowAt(row), [&](gpu::Steps<2> at, int count) {
          for (; count > 0; --count, at = gpu::moved(at, space.step, 1)) {
            for (int i = 0; i < size; ++i) shared.at(at.at[0] + i) = shared.at(at.at[1] + i);
          }
        });
      }
    }
    for (int thread = 0; thread < plan.threads; ++thread) {
      const auto write = [&](int from, Index to, int first, int last) {
        ASSERT_TRUE(to % 16 == 0 && from % 16 == 0);
        if (!tile.ownsChunk()(to, first)) return;
        for (int i = std::max(first, 0); i < std::min(last, 16); ++i)
          ASSERT_EQ(std::exchange(written.at(to + i), shared.at(from + i)), -1);
      };
      space.output.forEachEdge(tile.cornerOf(0), tile.parts(), thread, plan.threads, write);
      space.output.forEachChunk(tile.cornerOf(0), tile.parts(), thread, [&](int from, Index to, int first, int last) {
        if (first <= 0 && last >= 16) write(from, to, first, last);
      });
    }
  }
  std::vector<Index> expected(written.size(), -1);
  for (Index i = 0; i < std::ssize(problem.places[0]) * size; ++i)
    expected[problem.places[0][i / size] * size + i % size] = problem.places[1][i / size] * size + i % size;
  ASSERT_TRUE(written == expected);
}

TEST(Tiles, CarryEachElementToItsPlaceInAlignedChunks) {
  test::Random random(3);
  int overlapping = 0;
  int spanning = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    SCOPED_TRACE(trial);
    Problem problem(random, std::array{1, 2, 4, 8, 24}[trial % 5], random.extents(4, 4000));
    if (random.oneIn(4))
      std::tie(problem.operands[1], problem.places[1]) = std::pair(problem.operands[0], problem.places[0]);
    Nest nest(problem.operands, problem.folded, ColMajor);
    nest.optimiseForReading(false);
    LaunchSettings settings(KernelFamily::Rows, kLimits);
    settings.block = 32 << random.between(0, 3);
    settings.sharedMemory = 2048 << random.between(trial % 3 == 2 ? 0 : 1, trial % 6 == 2 ? 0 : 5);
    settings.itemsPerThread = random.oneIn(2) ? LaunchSettings::kUnset : random.between(1, 9);
    StagedPlanner shaper(nest, settings, {.takesSegments = random.oneIn(2), .scratchBytes = 4});
    const std::optional<StagedPlan> plan = trial % 3 == 0   ? shaper.forFolding()
                                           : trial % 3 == 1 ? shaper.forTransposing()
                                                            : shaper.forRows();
    if (!plan) continue;
    overlapping += plan->groups[0].halo != 0 ? 1 : 0;
    if (trial % 3 == 2 && plan->groups[1].tiles() > 1) {
      ++spanning;
      ASSERT_LE(plan->groups[0].size(), plan->sharing.rowsAtOnce());
    }
    ASSERT_LE(plan->sharedBytes, settings.sharedMemory);
    ASSERT_NO_FATAL_FAILURE(checkCopyThroughTiles(problem, nest, *plan));
  }
  EXPECT_GT(overlapping, 20);
  EXPECT_GT(spanning, 20);
}

TEST(Tiles, ThreadsShareAnyNumberOfLongRows) {
  test::Random random(6);
  int notPowersOfTwo = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const Problem problem(random, 2, {random.between(3, 12), random.between(2000, 4000), 1, 1});
    Nest nest(problem.operands, axisBit(1), ColMajor);
    nest.optimiseForReading(false);
    LaunchSettings settings(KernelFamily::Rows, kLimits);
    settings.block = 64 << random.between(0, 1);
    const StagedPlan plan = StagedPlanner(nest, settings, {.scratchBytes = 4}).forFolding();
    notPowersOfTwo += std::has_single_bit(plan.sharing.rows.value()) ? 0 : 1;
    ASSERT_NO_FATAL_FAILURE(checkCopyThroughTiles(problem, nest, plan)) << trial;
  }
  EXPECT_GT(notPowersOfTwo, 10);
}

TEST(Tiles, TeamsCoverTheirRowsAndFitTheGpu) {
  test::Random random(4);
  const ElementType type{2};
  for (int trial = 0; trial < 300; ++trial) {
    std::array<Access, 2> operands;
    const Index rows = random.between(1, 1 << random.between(1, 14));
    for (const Index length = random.between(1 << 17, 1 << 22); Access & operand : operands) {
      operand.type = &type;
      operand.add(0, rows, type.size);
      operand.add(1, length, rows * type.size);
    }
    Nest nest(operands, axisBit(1), ColMajor);
    nest.optimiseForReading(false);
    const LaunchSettings settings(KernelFamily::Rows, kLimits);
    const std::optional<StagedPlan> plan = StagedPlanner(nest, settings, {.scratchBytes = 4}).forRows();
    if (!plan) FAIL() << rows;
    const Index resident = random.between(1, 528);
    const RowTeam team = rowTeamFor(*plan, random.between(1, 3), resident);
    ASSERT_LE(team.members, resident);
    ASSERT_EQ(ceilDiv(plan->groups[1].tiles(), team.steps), team.members);
  }
}

template <class T, class Bits>
void checkRowDivisions() {
  using Limits = std::numeric_limits<T>;
  const auto divide = [](T a, T b) { return gpu::DivideByPrepared<T>{}(a, gpu::PrepareDivisor<T>{}(b)); };
  std::vector<T> values;
  for (const T size :
       {T(0), Limits::denorm_min(), Limits::min(), T(1), T(3), Limits::max(), Limits::infinity(), Limits::quiet_NaN()})
    values.insert(values.end(), {size, -size});
  std::mt19937_64 random(5);
  std::generate_n(std::back_inserter(values), 700, [&] { return std::bit_cast<T>(static_cast<Bits>(random())); });
  for (const T a : values) {
    for (const T b : values) {
      const T exact = a / b;
      const T actual = divide(a, b);
      ASSERT_EQ(std::isnan(actual), std::isnan(exact)) << a << " / " << b;
      if (std::isnan(exact)) continue;
      const bool mustBeExact = a == b || a == 0 || b == 0 || std::isinf(a) || std::isinf(b);
      ASSERT_TRUE(actual == exact || (!mustBeExact && std::nextafter(actual, exact) == exact)) << a << " / " << b;
      ASSERT_EQ(std::signbit(actual), std::signbit(exact)) << a << " / " << b;
    }
  }
  for (int quotient = 1; quotient < 300; ++quotient) {
    for (int divisor = 1; divisor < 300; ++divisor)
      ASSERT_EQ(divide(T(quotient) * T(divisor), T(divisor)), T(quotient));
  }
}

TEST(Tiles, OfTheExampleInTheArchitecturePage) {
  const ElementType type{4};
  std::array<Access, 3> operands;
  for (Index address = 0; Access & operand : operands)
    std::tie(operand.type, operand.address) = std::pair(&type, address += 1 << 30);
  for (int slot = 0;
       const auto& [alongRows, alongColumns] : {std::pair(4, 4000), std::pair(16384, 4), std::pair(4, 0)}) {
    operands[slot].add(0, 1000, alongRows);
    operands[slot++].add(1, 4096, alongColumns);
  }
  Nest nest(operands, 0, ColMajor);
  const Tiling tiling = tilingBetween(nest.kept, 0, 1);
  std::tie(nest.kept, nest.folded) = std::pair(tiling.first, tiling.second);
  const StagedPlan plan = planTransposing(nest, {KernelFamily::Transpose, kLimits});
  EXPECT_EQ(std::tuple(plan.groups[0].size(), plan.groups[1].size(), plan.tiles(), plan.threads, plan.sharedBytes),
            std::tuple(64, 96, 688, 256, 51984));
}

TEST(RowDivision, IsWithinTheLastPlaceOverTheWholeRange) {
  checkRowDivisions<float, std::uint32_t>();
  checkRowDivisions<double, std::uint64_t>();
}

}  // namespace
}  // namespace weft::detail
