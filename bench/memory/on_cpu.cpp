// The memory-bound cases and some very small ones on the CPU, as speed over Eigen's Tensor module.
#include <charconv>
#include <cstdio>
#include <cstring>

#include "../support/measure.h"
#include "expected.h"

namespace bench {
namespace {

constexpr const char* kUsage = "usage: cpu_memory_bench ELEMENTS THREADS [PART OF A CASE'S NAME]\n";

template <class T>
weft::Tensor<T, 1> input(Index size, std::uint64_t seed) {
  weft::Tensor<T, 1> values(size);
  values = values.nullaryExpr(Input<T>(seed));
  return values;
}

class Suite {
 public:
  Suite(const Shapes& shapes, std::string filter) : shapes_(shapes), filter_(std::move(filter)) {}

  Buffers buffers() {
    return {shapes_, a_.data(), b_.data(), c_.data(), halfA_.data(), halfB_.data(), halfC_.data(), out_.data()};
  }

  /// The libraries take turns, as a CPU's speed drifts.
  void run(const std::vector<Expected>& cases, const Cases& ours, const Cases& theirs, int repeats = 1) {
    constexpr int kRounds = 9;
    constexpr double kSlowSeconds = 0.06;
    std::vector<double> ratios;
    for (const Expected& expected : cases) {
      if (expected.name.find(filter_) == std::string::npos) continue;
      std::array<std::vector<double>, 2> seconds;
      std::array<bool, 2> matches{};
      for (int round = 0; round == 0 || (round < kRounds && seconds[1][0] < kSlowSeconds); ++round) {
        for (int library = 0; library < 2; ++library) {
          if (round == 0) std::memset(out_.data(), 0xFF, out_.size() * sizeof(float));
          seconds[library].push_back(measureOnHost((library == 0 ? ours : theirs).at(expected.name)) / repeats);
          if (round == 0) matches[library] = isRight(expected);
        }
      }
      ratios.push_back(median(seconds[1]) / median(seconds[0]));
      std::printf("%-20s weft %11.3f us%s  Eigen %11.3f us%s %6.2fx\n", expected.name.c_str(), median(seconds[0]) * 1e6,
                  matches[0] ? "" : " WRONG", median(seconds[1]) * 1e6, matches[1] ? "" : " wrong", ratios.back());
      std::fflush(stdout);
      allRight_ = allRight_ && matches[0];
    }
    if (ratios.size() != cases.size()) return;
    std::printf("geometric mean %.2fx, worst %.2fx\n", geometricMean(ratios),
                *std::min_element(ratios.begin(), ratios.end()));
  }

  bool allRight() const { return allRight_; }

 private:
  bool isRight(const Expected& expected) const {
    const std::vector<Index> places = samplesOf(expected.outputs, expected.samples());
    return std::all_of(places.begin(), places.end(), [&](Index i) {
      const double actual =
          expected.read(out_.data(), i, [](const auto* element) { return static_cast<double>(*element); });
      return std::abs(actual - expected.at(i)) <= expected.tolerance;
    });
  }

  Shapes shapes_;
  std::string filter_;
  weft::Tensor<float, 1> a_ = input<float>(shapes_.elements, 1);
  weft::Tensor<float, 1> b_ = input<float>(shapes_.elements, 2);
  weft::Tensor<float, 1> c_ = input<float>(shapes_.elements, 3);
  weft::Tensor<Eigen::half, 1> halfA_ = input<Eigen::half>(shapes_.elements, 1);
  weft::Tensor<Eigen::half, 1> halfB_ = input<Eigen::half>(shapes_.elements, 2);
  weft::Tensor<Eigen::half, 1> halfC_ = input<Eigen::half>(shapes_.elements, 3);
  weft::Tensor<float, 1> out_{shapes_.elements};
  bool allRight_ = true;
};

Index numberIn(const std::string& text, const char* name, Index least) {
  Index value = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr == end && value >= least) return value;
  throw std::invalid_argument(name + (" '" + text + "' is not an integer of at least ") + std::to_string(least));
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  using namespace bench;
  if (count < 3 || count > 4) throw std::invalid_argument("it takes two or three arguments");
  const Shapes shapes(numberIn(arguments[1], "the number of elements", 2048));
  const auto threads = static_cast<int>(numberIn(arguments[2], "the number of threads", 1));
  Suite suite(shapes, count > 3 ? arguments[3] : "");
  std::printf("%td x %td floats on %d threads, with %s\n", shapes.rows, shapes.columns, threads,
              Eigen::SimdInstructionSetsInUse());
  suite.run(expectedCases(shapes), weftCpuCases(suite.buffers(), threads), eigenCpuCases(suite.buffers(), threads));
  if (threads == 1)
    suite.run(expectedSmallCases(), weftSmallCases(suite.buffers()), eigenSmallCases(suite.buffers()), kSmallRepeats);
  return suite.allRight() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "cpu_memory_bench: %s\n%s", error.what(), bench::kUsage);
  return 2;
}
