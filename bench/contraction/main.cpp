#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <span>
#include <stdexcept>
#include <utility>

#include "../support/measure.h"
#include "problem.h"

namespace bench {

#if !defined(WEFT_BENCH_GPU)
std::string findGpu() { return ""; }
double gpuCopyBandwidth() { return 0; }
std::vector<Timing> runOnGpu(const Problem&, Type) { throw std::logic_error("this benchmark was built without nvcc"); }
#endif

namespace {

constexpr const char* kUsage =
    R"(usage: contraction_bench [--cpu] [--threads N] [--scale N] [--TYPE]... [--json FILE] [--table FILE | FORMULA EXTENTS]

Without a formula, runs the 24 contractions of bench/contractions.tsv, shrunk if they run on the CPU
(to N times 2 Gflop and 2^23 elements with --scale). --threads compares that many CPU threads with one, and with as many of OpenBLAS.
TYPE is float or double, and on a GPU also half, bfloat16, complex-float, complex-double or int8. The last has sums of int,
and runs the matrix product of the same M, N and K, with K fastest in both factors.
Tensors are column-major. For example:  contraction_bench 'bda,dc->abc' a=384,b=384,c=24,d=384
)";

struct TypeFacts {
  const char* name;
  int factorSize;
  int outSize;
  int flopsOfPair;  ///< for each of a real product's
  double tolerance;
};
constexpr std::array<TypeFacts, 7> kTypes{{{"float", 4, 4, 1, 2e-5},
                                           {"double", 8, 8, 1, 1e-13},
                                           {"half", 2, 2, 1, 2e-3},
                                           {"bfloat16", 2, 2, 1, 1e-2},
                                           {"complex-float", 8, 8, 4, 2e-5},
                                           {"complex-double", 16, 16, 4, 1e-13},
                                           {"int8", 1, 4, 1, 0}}};

struct Options {
  explicit Options(std::span<char*> arguments) {
    std::vector<std::string> words;
    std::string table = WEFT_CONTRACTION_TABLE;
    for (auto next = arguments.begin(); next != arguments.end(); ++next) {
      const std::string argument = *next;
      if (argument == "--cpu") {
        gpu.clear();
      } else if (const auto* type = std::ranges::find_if(
                     kTypes, [&](const TypeFacts& facts) { return argument == std::string("--") + facts.name; });
                 type != kTypes.end()) {
        types.push_back(static_cast<Type>(type - kTypes.begin()));
      } else if (argument == "--threads" || argument == "--scale") {
        int& number = argument == "--threads" ? threads : scale;
        number = ++next == arguments.end() ? 0 : std::atoi(*next);
        if (number < 1) throw std::invalid_argument(argument + " needs a positive integer");
        gpu.clear();
      } else if (argument == "--json") {
        if (++next == arguments.end()) throw std::invalid_argument("--json needs a file");
        json = *next;
      } else if (argument == "--table") {
        if (++next == arguments.end()) throw std::invalid_argument("--table needs a file");
        table = *next;
      } else if (argument.starts_with("--")) {
        throw std::invalid_argument("unknown option " + argument);
      } else {
        words.push_back(argument);
      }
    }
    if (!words.empty() && words.size() != 2) throw std::invalid_argument("give one formula and one list of extents");
    problems = words.empty() ? readProblems(table) : std::vector{Problem::parse(words[0], words[1])};
    if (types.empty())
      types = gpu.empty() ? std::vector{Type::Float, Type::Double} : std::vector{Type::Float, Type::Double, Type::Half};
    if (!words.empty() || !gpu.empty()) return;
    for (Problem& problem : problems) problem = problem.shrunk(2e9 * scale, std::ptrdiff_t{scale} << 23);
  }

  std::string gpu = findGpu();
  int threads = 1;
  int scale = 1;
  std::vector<Type> types;
  std::string json;
  std::vector<Problem> problems;
};

/// Prints one table, and a line of JSON for each case. False if a result of weft's is wrong.
bool runTable(const Options& options, Type type, std::ostream& json) {
  const auto [name, factorSize, outSize, flopsOfPair, tolerance] = kTypes[static_cast<int>(type)];
  std::printf("\n%s on %s\n%-20s %9s %9s %9s %9s %8s %7s %8s  %s\n", name,
              (options.gpu.empty() ? "CPU threads: " + std::to_string(options.threads) : options.gpu).c_str(),
              "contraction", "M", "N", "K", "ms", "TFLOP/s", "GB/s", "error", "speed over each peer (its error)");
  bool isRight = true;
  std::map<std::string, std::vector<double>> ratios;
  for (const Problem& problem : options.problems) {
    const std::vector<Timing> timings =
        options.gpu.empty() ? runOnCpu(problem, type, options.threads) : runOnGpu(problem, type);
    const Timing& ours = timings[0];
    const auto bytes = static_cast<double>(problem.sizeOf(problem.out) * outSize +
                                           (problem.sizeOf(problem.lhs) + problem.sizeOf(problem.rhs)) * factorSize);
    const double flops = problem.flops() * flopsOfPair;
    std::printf("%-20s %9td %9td %9td %9.4f %8.3f %7.0f %8.1e%s", problem.formula().c_str(),
                problem.sizeOf(problem.lhsFree()), problem.sizeOf(problem.rhsFree()),
                problem.sizeOf(problem.contracted()), ours.seconds * 1e3, flops / ours.seconds / 1e12,
                bytes / ours.seconds / 1e9, ours.error, ours.error <= tolerance ? "" : " WRONG");
    isRight = isRight && ours.error <= tolerance;
    for (const Timing& peer : std::span(timings).subspan(1)) {
      ratios[peer.name].push_back(peer.seconds / ours.seconds);
      std::printf("  %s %.2fx (%.0e%s)", peer.name.c_str(), peer.seconds / ours.seconds, peer.error,
                  peer.error <= tolerance ? "" : " wrong");
    }
    json << R"({"type": ")" << name << R"(", "formula": ")" << problem.formula() << R"(", "flops": )" << flops
         << R"(, "bytes": )" << bytes << R"(, "extents": {)";
    for (const char* comma = ""; const auto& [letter, extent] : problem.extents)
      json << std::exchange(comma, ", ") << '"' << letter << "\": " << extent;
    json << R"(}, "seconds": {)";
    for (const char* comma = ""; const Timing& timing : timings)
      json << std::exchange(comma, ", ") << '"' << timing.name << "\": " << timing.seconds;
    json << "}}\n";
    std::printf("\n");
    json.flush();
    std::fflush(stdout);
  }
  for (const auto& [peer, all] : ratios) {
    std::printf("%s over %s: geometric mean %.2fx, worst %.2fx\n", name, peer.c_str(), geometricMean(all),
                *std::min_element(all.begin(), all.end()));
  }
  return isRight;
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  if (count == 2 && std::string(arguments[1]) == "--help") return std::fputs(bench::kUsage, stdout) < 0 ? 1 : 0;
  const bench::Options options({arguments + 1, arguments + count});
  bool isRight = true;
  std::ofstream json;
  if (!options.json.empty()) json.open(options.json);
  if (!json) throw std::invalid_argument("cannot write " + options.json);
  if (!options.gpu.empty()) std::printf("A copy moves %.0f GB/s.\n", bench::gpuCopyBandwidth() / 1e9);
  for (const bench::Type type : options.types) isRight = bench::runTable(options, type, json) && isRight;
  return isRight ? 0 : 1;
} catch (const std::invalid_argument& error) {
  std::fprintf(stderr, "contraction_bench: %s\n\n%s", error.what(), bench::kUsage);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "contraction_bench: %s\n", error.what());
  return 1;
}
