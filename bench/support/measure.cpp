#include "measure.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>

namespace bench {
namespace {

class Collector : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration) seconds.push_back(run.real_accumulated_time);
    }
  }

  std::vector<double> seconds;
};

}  // namespace

double measure(const Stopwatch& stopwatch) {
  constexpr double kBatchSeconds = 0.003;
  constexpr double kSlowSeconds = 0.2;
  const double first = stopwatch(1);
  const int times = first > kSlowSeconds ? 1 : static_cast<int>(std::clamp(kBatchSeconds / stopwatch(1), 1.0, 500.0));
  const auto batch = [&](benchmark::State& state) {
    while (state.KeepRunning()) state.SetIterationTime(stopwatch(times) / times);
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
  benchmark::RegisterBenchmark("batch", batch)
      ->UseManualTime()
      ->Iterations(1)
      ->Repetitions(first > kSlowSeconds ? 1 : 5);
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, "batch");
  benchmark::ClearRegisteredBenchmarks();
  return median(collector.seconds);
}

double measureOnHost(const std::function<void()>& work) {
  return measure([&](int times) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < times; ++i) work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  });
}

double geometricMean(const std::vector<double>& values) {
  double logs = 0;
  for (const double value : values) logs += std::log(value);
  return std::exp(logs / static_cast<double>(values.size()));
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values.at(values.size() / 2) + values.at((values.size() - 1) / 2)) / 2;
}

}  // namespace bench
