// Times the likely schedules of each contraction in a table, for refit_costs. usage: time_schedules TABLE SAMPLES
#include <fstream>
#include <set>

#include "../support/gpu.h"
#include "schedule_sample.h"

namespace bench {
namespace {

using namespace weft::detail;

/// The best of each kind by today's estimates, and the few best of all.
std::vector<TmaTile> likelyTiles(const ContractionProblem& problem, const TmaTarget& target) {
  const std::size_t mostTiles = problem.elementSize() == 2 ? 20 : problem.flops() < 1e11 ? 12 : 2;
  std::vector<TimedTile> all;
  TmaSearch(problem, target).forEachTile([&](const TimedTile& timed) {
    if (!timed.tile.storesPartialSums()) all.push_back(timed);
    return true;
  });
  std::ranges::stable_sort(all, {}, &TimedTile::microseconds);
  std::vector<TmaTile> tiles;
  std::set<std::array<int, 4>> kinds;
  for (const auto& [tile, microseconds] : all) {
    const bool isNewShape =
        kinds.insert({tile.capacity[0], tile.capacity[1], tile.swapsFactors, tile.isPaired ? 2 : tile.isCluster})
            .second;
    const bool isNewBox = kinds.insert({-1, tile.sides[0].firstBox, tile.sides[1].firstBox, tile.buffers}).second;
    if (tiles.size() < mostTiles && microseconds < 2 * all[0].microseconds &&
        (isNewShape || (isNewBox && tiles.size() < mostTiles / 2)))
      tiles.push_back(tile);
  }
  return tiles;
}

std::vector<ContractionChoice> likelyChoices(const ContractionProblem& problem, const KernelShapes& kernels) {
  constexpr std::size_t kMostChoices = 5;
  std::map<double, ContractionChoice> byTime;
  for (int i = 0; i < 48; ++i) {
    const ContractionChoice choice{i % 2 == 0, static_cast<ContractionKernel>(i / 12), static_cast<RowOrder>(i / 4 % 3),
                                   i / 2 % 2 == 0};
    const ScheduleSearch search(problem, kernels, choice);
    if (search.isPlausible(search.choice().kernel)) byTime.emplace(search.microseconds(), search.choice());
  }
  std::vector<ContractionChoice> choices;
  for (const auto& [microseconds, choice] : byTime) {
    if (choices.size() < kMostChoices && microseconds < 2 * byTime.begin()->first) choices.push_back(choice);
  }
  return choices;
}

/// Calls follow a busy kernel, so that the host's time does not count.
double microsecondsOf(const weft::GpuDevice& gpu, const std::function<void()>& busy, int calls,
                      const std::function<void()>& work) {
  std::array<cudaEvent_t, 2> events{};
  for (cudaEvent_t& event : events) check(cudaEventCreate(&event));
  busy();
  work();
  check(cudaEventRecord(events[0], gpu.stream()));
  for (int call = 0; call < calls; ++call) work();
  check(cudaEventRecord(events[1], gpu.stream()));
  check(cudaEventSynchronize(events[1]));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, events[0], events[1]));
  for (cudaEvent_t event : events) check(cudaEventDestroy(event));
  return 1e3 * milliseconds / calls;
}

template <class T>
void timeAll(const weft::GpuDevice& gpu, const std::vector<Problem>& problems, std::ostream& file) {
  using Tiled = gpu::TiledKernels<gpu::EpilogueParams<T, Load<T, 1>, 1>>;
  constexpr Index kPoolElements = (Index{4} << 30) / sizeof(T);
  const auto factors = gpuInput<T>(gpu, 2 * kPoolElements, 1);
  weft::GpuTensor<T, 1> out(gpu, kPoolElements);
  const auto busy = [&] { gpu.memset(out.data(), 0, 1 << 29); };
  Gpu query(gpu);
  const std::optional<TmaTarget> target = gpu::TmaKernel<T, T>::targetOn(query);
  if (!target) throw std::runtime_error("it needs a Hopper GPU, and a build for sm_90a");
  ScheduleSample sample{0, kContractionTypes<T>, *target, *Tiled(query).shapes(), {}, {}, 0};

  for (const Problem& problem : problems) {
    const ContractionProblem planned = plannedProblem(problem, sample.types);
    // Each call has other operands, so that none is in the cache.
    const Index step = roundUp<Index>(std::ranges::max(planned.distinctBytes) / sizeof(T), 256);
    const int calls = planned.flops() < 1e9 ? 5 : planned.flops() < 1e10 ? 2 : 1;
    Index turn = 0;
    const auto record = [&](const std::function<void(Gpu&, const ContractionProblem&)>& append) {
      sample.microseconds = microsecondsOf(gpu, busy, calls, [&] {
        const Index offset = ++turn % (kPoolElements / step) * step;
        Gpu program(gpu);
        append(program, plannedProblem(problem, sample.types,
                                       {addressOf(out.data() + offset), addressOf(factors.data() + offset),
                                        addressOf(factors.data() + kPoolElements + offset)}));
        program.tryRun();
      });
      file.write(reinterpret_cast<const char*>(&sample), sizeof(sample));
    };
    const ContractionRoute route(planned);
    const bool isTiled = route.suitsTiles() && step <= kPoolElements &&
                         !route.separatesBatches(ContractionProblem::kOut) && !route.separatesBatches(planned.lhs) &&
                         !route.separatesBatches(planned.rhs);
    for (const TmaTile& tile : isTiled ? likelyTiles(planned, *target) : std::vector<TmaTile>()) {
      sample.tile = tile;
      record([&](Gpu& program, const ContractionProblem& own) {
        ContractionConfig config;
        config.untiled = std::make_unique<ContractionProblem>(own);
        config.tma = tile;
        gpu::TmaKernel<T, T>::append(program, config, {});
      });
    }
    sample.tile.reset();
    for (const ContractionChoice& choice :
         isTiled ? likelyChoices(planned, sample.kernels) : std::vector<ContractionChoice>()) {
      sample.choice = choice;
      record([&](Gpu& program, const ContractionProblem& own) {
        const ContractionConfig config =
            configureContraction(own, {.kernels = sample.kernels, .choice = choice}, program.temporaries());
        Tiled(program).append(config, {});
        if (config.splitK)
          gpu::addSplits<T>(program, config.problem().operands[weft::detail::ContractionProblem::kOut], *config.splitK);
      });
    }
    ++sample.problem;
  }
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  if (count != 3) throw std::invalid_argument("usage: time_schedules TABLE SAMPLES");
  const std::vector<bench::Problem> problems = bench::readProblems(arguments[1]);
  std::ofstream file(arguments[2], std::ios::binary);
  file.exceptions(std::ios::failbit);
  const weft::GpuDevice gpu;
  bench::timeAll<weft::half>(gpu, problems, file);
  bench::timeAll<float>(gpu, problems, file);
  bench::timeAll<double>(gpu, problems, file);
} catch (const std::exception& error) {
  std::fprintf(stderr, "time_schedules: %s\n", error.what());
  return 1;
}
