// Memory-bound expressions as a share of cudaMemcpy's bandwidth. An argument picks the cases whose names contain it.
#include <chrono>

#include "../support/gpu.h"
#include "expected.h"

namespace bench {
namespace {

constexpr Index kElements = Index{1} << 27;
const Shapes kShapes(kElements);

class Suite {
 public:
  explicit Suite(std::string filter) : filter_(std::move(filter)) {
    const Buffers buffers{kShapes,       a_.data(),     b_.data(),     c_.data(),
                          halfA_.data(), halfB_.data(), halfC_.data(), out_.data()};
    libraries_ = {{"weft", weftCases(buffers, gpu_.stream())}, {"CUB", cubCases(buffers, gpu_.stream())}};
#if defined(WEFT_BENCH_EIGEN)
    libraries_.emplace_back("Eigen", eigenCases(buffers, gpu_.stream()));
#endif
    std::printf("%s: cudaMemcpy moves %.0f GB/s\n", gpuName().c_str(), bandwidth_ / 1e9);
  }

  void run(const std::vector<Expected>& cases) {
    std::map<std::string, std::vector<double>> shares;
    for (const Expected& expected : cases) {
      if (expected.name.find(filter_) == std::string::npos) continue;
      std::printf("%-20s", expected.name.c_str());
      const Samples samples = samplesFor(expected);
      for (const auto& [library, work] : libraries_) {
        if (!work.contains(expected.name)) continue;
        poison(gpu_, out_.data(), kElements * sizeof(float));
        const double seconds = measureOnGpu(gpu_, work.at(expected.name));
        shares[library].push_back(100 * expected.leastBytes / seconds / bandwidth_);
        std::printf("  %s %8.3f ms %5.1f%%%s", library.c_str(), seconds * 1e3, shares[library].back(),
                    verdict(library, expected, samples));
      }
      std::printf("\n");
    }
    for (const auto& [library, all] : shares) {
      if (all.size() == cases.size()) std::printf("%s: geometric mean %.1f%%\n", library.c_str(), geometricMean(all));
    }
  }

  /// The host's time for a small assignment, in batches too short to fill the launch queue.
  void runTiny() {
    const Expected expected{"a+b of 1024", kTiny, 0, 1e-6, [](Index i) { return kA.at(i) + kB.at(i); }};
    if (expected.name.find(filter_) == std::string::npos) return;
    std::printf("%-20s", expected.name.c_str());
    weft::GpuTensor<float, 1> a(gpu_, a_.slice({0}, {kTiny}));
    weft::GpuTensor<float, 1> b(gpu_, b_.slice({0}, {kTiny}));
    weft::GpuTensor<float, 1> sum(gpu_, kTiny);
    // Maps have their pointers checked, which tensors need not.
    libraries_.emplace_back("weft's GpuTensor", Cases{{expected.name, [&] { sum = a + b; }}});
    // The libraries take turns, as the driver's speed drifts.
    std::map<std::string, std::vector<double>> seconds;
    for (int round = 0, rounds = 9; round < rounds; ++round) {
      for (const auto& [library, work] : libraries_) {
        if (!work.contains(expected.name)) continue;
        poison(gpu_, out_.data(), kTiny * sizeof(float));
        seconds[library].push_back(measure([&, assign = work.at(expected.name)](int times) {
          gpu_.synchronize();
          const auto start = std::chrono::steady_clock::now();
          for (int i = 0; i < times; ++i) assign();
          return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        }));
        if (round + 1 < rounds) continue;
        if (library == libraries_.back().first) out_.slice({0}, {kTiny}) = sum;
        std::printf("  %s %.2f us on the host%s", library.c_str(), median(seconds[library]) * 1e6,
                    verdict(library, expected, samplesFor(expected)));
      }
    }
    libraries_.pop_back();
    std::printf("\n");
  }

  bool isRight() const { return isRight_; }

 private:
  using Samples = std::vector<std::pair<Index, double>>;

  static Samples samplesFor(const Expected& expected) {
    Samples samples;
    for (const Index i : samplesOf(expected.outputs, expected.samples())) samples.emplace_back(i, expected.at(i));
    return samples;
  }

  const char* verdict(const std::string& library, const Expected& expected, const Samples& samples) {
    const bool matches = std::all_of(samples.begin(), samples.end(), [&](const auto& sample) {
      const auto [i, value] = sample;
      const double actual = expected.read(out_.data(), i, [&](const auto* element) { return download(gpu_, element); });
      return std::abs(actual - value) <= expected.tolerance;
    });
    isRight_ = isRight_ && (matches || !library.starts_with("weft"));
    return matches ? "" : " WRONG";
  }

  std::string filter_;
  weft::GpuDevice gpu_;
  weft::GpuTensor<float, 1> a_ = gpuInput<float>(gpu_, kElements, 1);
  weft::GpuTensor<float, 1> b_ = gpuInput<float>(gpu_, kElements, 2);
  weft::GpuTensor<float, 1> c_ = gpuInput<float>(gpu_, kElements, 3);
  weft::GpuTensor<Eigen::half, 1> halfA_ = gpuInput<Eigen::half>(gpu_, kElements, 1);
  weft::GpuTensor<Eigen::half, 1> halfB_ = gpuInput<Eigen::half>(gpu_, kElements, 2);
  weft::GpuTensor<Eigen::half, 1> halfC_ = gpuInput<Eigen::half>(gpu_, kElements, 3);
  weft::GpuTensor<float, 1> out_{gpu_, kElements};
  double bandwidth_ = copyBandwidth(gpu_, out_.data(), a_.data(), kElements * sizeof(float));
  std::vector<std::pair<std::string, Cases>> libraries_;
  bool isRight_ = true;
};

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  bench::Suite suite(count > 1 ? arguments[1] : "");
  suite.run(bench::expectedCases(bench::kShapes));
  suite.run(bench::expectedConvolutions(bench::kShapes));
  suite.runTiny();
  return suite.isRight() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "memory_bench: %s\n", error.what());
  return 1;
}
