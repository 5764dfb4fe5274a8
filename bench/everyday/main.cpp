// everyday_bench [TEXT [EDGE...]] times the cases whose names hold TEXT in weft and in Eigen, on one thread.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "bench/support/measure.h"
#include "cases.h"

namespace bench::everyday {

Cases& weftCases() {
  static Cases cases;
  return cases;
}

Cases& eigenCases() {
  static Cases cases;
  return cases;
}

namespace {

/// Added to both sides, for the checks that only weft makes.
constexpr double kForgivenSeconds = 20e-9;
/// The libraries take turns, and the best time of each counts, as other work on a machine comes and goes.
constexpr int kTurns = 3;

double secondsFor(const Prepared& statement) {
  return measure([&](int times) {
    const auto start = std::chrono::steady_clock::now();
    statement.run(times);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  });
}

bool agree(const Prepared& ours, const Prepared& theirs, double tolerance) {
  ours.run(1);
  theirs.run(1);
  const auto values = ours.sample();
  const auto expected = theirs.sample();
  if (values[0] != expected[0]) return false;
  double largest = 0;
  for (std::size_t i = 1; i < values.size(); ++i) largest = std::max(largest, std::abs(expected[i]));
  return std::equal(values.begin(), values.end(), expected.begin(),
                    [&](auto value, auto wanted) { return std::abs(value - wanted) <= tolerance * largest; });
}

void summarise(const std::string& title, const std::vector<double>& ratios) {
  const auto level = std::count_if(ratios.begin(), ratios.end(), [](double ratio) { return ratio >= 0.8; });
  std::printf("%s: %zu timings, mean %.2f, median %.2f, %.1f%% at 0.8 or more, worst %.2f\n", title.c_str(),
              ratios.size(), geometricMean(ratios), median(ratios),
              100.0 * static_cast<double>(level) / static_cast<double>(ratios.size()),
              *std::min_element(ratios.begin(), ratios.end()));
}

int run(const std::string& text, const std::vector<std::ptrdiff_t>& edges) {
  std::vector<std::vector<double>> ratios(edges.size());
  int wrong = 0;
  std::printf("%-44s for each edge: ns in weft, ns in Eigen, speed over Eigen\n", "case");
  for (const Case& ours : weftCases()) {
    if (ours.name.find(text) == std::string::npos) continue;
    const Case& theirs = *std::find_if(eigenCases().begin(), eigenCases().end(),
                                       [&](const Case& other) { return other.name == ours.name; });
    std::printf("%-44s", ours.name.c_str());
    for (std::size_t size = 0; size < edges.size(); ++size) {
      const std::ptrdiff_t edge = std::min(edges[size], ours.longestEdge);
      const Prepared inWeft = ours.prepare(edge);
      const Prepared inEigen = theirs.prepare(edge);
      const bool isRight = agree(inWeft, inEigen, ours.tolerance);
      wrong += isRight ? 0 : 1;
      double seconds = HUGE_VAL;
      double peerSeconds = HUGE_VAL;
      for (int turn = 0; turn < kTurns; ++turn) {
        seconds = std::min(seconds, secondsFor(inWeft));
        peerSeconds = std::min(peerSeconds, secondsFor(inEigen));
      }
      ratios[size].push_back((peerSeconds + kForgivenSeconds) / (seconds + kForgivenSeconds));
      std::printf(" | %9.0f %9.0f %6.2f%s", seconds * 1e9, peerSeconds * 1e9, ratios[size].back(),
                  isRight ? "" : " WRONG");
    }
    std::printf("\n");
    std::fflush(stdout);
  }
  if (ratios[0].empty()) return std::fprintf(stderr, "no case has '%s' in its name\n", text.c_str()), 2;
  std::vector<double> all;
  for (std::size_t size = 0; size < edges.size(); ++size) {
    summarise("edge " + std::to_string(edges[size]), ratios[size]);
    all.insert(all.end(), ratios[size].begin(), ratios[size].end());
  }
  summarise("all", all);
  return wrong == 0 ? 0 : 1;
}

}  // namespace
}  // namespace bench::everyday

int main(int argc, char** argv) {
  std::vector<std::ptrdiff_t> edges;
  for (int i = 2; i < argc; ++i) {
    edges.push_back(std::strtol(argv[i], nullptr, 10));
    if (edges.back() < 4) return std::fprintf(stderr, "the edge '%s' is not a number from 4 up\n", argv[i]), 2;
  }
  if (edges.empty()) edges = {4, 60, 2500};
  return bench::everyday::run(argc > 1 ? argv[1] : "", edges);
}
