// Fits the constants of both cost models to timed schedules, and prints them. usage: refit_costs TABLE SAMPLES
#include <cstdio>
#include <fstream>

#include "schedule_sample.h"

namespace bench {
namespace {

using namespace weft::detail;

struct Constants {
  hopper::Rates rates;
  h100::Costs costs;
};
using Values = std::array<double, sizeof(Constants) / sizeof(double)>;

/// The samples of one contraction in one type.
class Case {
 public:
  Case(const Problem& problem, const ScheduleSample& first)
      : planned_(plannedProblem(problem, first.types)),
        hasVectorStores_(TmaSearch(planned_, first.target).hasVectorStores()) {}

  void add(const ScheduleSample& sample) {
    samples_.push_back(sample);
    searches_.push_back(sample.tile ? nullptr
                                    : std::make_shared<ScheduleSearch>(planned_, sample.kernels, sample.choice));
  }

  struct Logs {
    double squaredError;  ///< of the estimates, in the mean
    double softLoss;      ///< from picking by estimates that are blurred by a few percent
    double loss;          ///< from picking the least estimate
  };

  Logs logsWith(const Constants& constants) const {
    constexpr double kSharpness = 25;
    const double fastest = std::ranges::min(samples_, {}, &ScheduleSample::microseconds).microseconds;
    Logs logs{};
    double weights = 0;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      const double estimate = estimateOf(i, constants);
      const double loss = std::log(samples_[i].microseconds / fastest);
      const double weight = std::pow(fastest / estimate, kSharpness);
      logs.squaredError +=
          std::pow(std::log(estimate / samples_[i].microseconds), 2) / static_cast<double>(samples_.size());
      logs.softLoss += weight * loss;
      weights += weight;
      if (estimate < least) std::tie(least, logs.loss) = std::pair(estimate, loss);
    }
    logs.softLoss /= weights;
    return logs;
  }

 private:
  double estimateOf(std::size_t i, const Constants& constants) const {
    const ScheduleSample& sample = samples_[i];
    if (sample.tile)
      return TmaCost(planned_, sample.target, *sample.tile, hasVectorStores_, constants.rates)
          .microseconds(*sample.tile);
    return ContractionCost(searches_[i]->problem(), searches_[i]->schedule(), constants.costs)
        .with(searches_[i]->packing());
  }

  ContractionProblem planned_;
  bool hasVectorStores_;
  std::vector<ScheduleSample> samples_;
  std::vector<std::shared_ptr<ScheduleSearch>> searches_;
};

/// Every fourth contraction is left out of the fit, and only checks it.
std::array<std::vector<Case>, 2> readCases(const char* table, const char* samples) {
  const std::vector<Problem> problems = readProblems(table);
  std::ifstream file(samples, std::ios::binary);
  std::array<std::vector<Case>, 2> cases;
  int previous = -1;
  for (ScheduleSample sample{}; file.read(reinterpret_cast<char*>(&sample), sizeof(sample));
       previous = sample.problem) {
    std::vector<Case>& part = cases[sample.problem % 4 == 3 ? 1 : 0];
    if (sample.problem != previous) part.emplace_back(problems.at(sample.problem), sample);
    part.back().add(sample);
  }
  if (cases[1].empty()) throw std::invalid_argument(std::string("there are too few samples in ") + samples);
  return cases;
}

Case::Logs meanLogs(const std::vector<Case>& cases, const Values& values) {
  Case::Logs mean{};
  for (const auto count = static_cast<double>(cases.size()); const Case& one : cases) {
    const Case::Logs logs = one.logsWith(std::bit_cast<Constants>(values));
    mean = {mean.squaredError + logs.squaredError / count, mean.softLoss + logs.softLoss / count,
            mean.loss + logs.loss / count};
  }
  return mean;
}

/// Scales one constant at a time, in ever smaller steps, while that clearly helps.
Values fit(const std::vector<Case>& cases, Values values) {
  constexpr double kClearGain = 2e-5;
  const auto objective = [&](const Values& tried) {
    const Case::Logs logs = meanLogs(cases, tried);
    return logs.squaredError + logs.softLoss;
  };
  double least = objective(values);
  for (const double step : {1.5, 1.5, 1.5, 1.25, 1.25, 1.25, 1.25, 1.25, 1.1, 1.1, 1.1, 1.1, 1.1, 1.04, 1.04}) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (const double factor : {step, 1 / step}) {
        Values tried = values;
        tried[i] *= factor;
        if (const double value = objective(tried); value < least - kClearGain)
          std::tie(least, values) = std::pair(value, tried);
      }
    }
  }
  return values;
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  if (count != 3) throw std::invalid_argument("usage: refit_costs TABLE SAMPLES");
  const auto [fitted, leftOut] = bench::readCases(arguments[1], arguments[2]);
  const auto before = std::bit_cast<bench::Values>(bench::Constants{});
  const bench::Values after = bench::fit(fitted, before);
  for (const auto& [name, values] : {std::pair("before", before), std::pair("after", after)}) {
    const bench::Case::Logs logs = bench::meanLogs(leftOut, values);
    std::fprintf(stderr, "%s, on %zu cases that were left out: estimates are off by %.0f%%, and picks lose %.1f%%\n",
                 name, leftOut.size(), 100 * std::expm1(std::sqrt(logs.squaredError)), 100 * std::expm1(logs.loss));
  }
  for (const double value : after) std::printf("%.3g\n", value);
} catch (const std::exception& error) {
  std::fprintf(stderr, "refit_costs: %s\n", error.what());
  return 1;
}
