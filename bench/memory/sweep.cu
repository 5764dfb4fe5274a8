// Seeded memory-bound problems as a share of cudaMemcpy's bandwidth.  usage: sweep_bench [SEED [NUMBER]]
#include "../support/gpu.h"
#include "sweep_problem.h"

namespace bench {
namespace {

// Axes of extent 1 bring every problem to one rank and one number of folded axes.
constexpr int kRank = 10;
constexpr int kFolded = 5;

template <class T, int Layout>
std::function<void()> expressionOf(const weft::GpuDevice& gpu, const SweepProblem& problem, const T* input,
                                   void* output) {
  using Wide = std::conditional_t<sizeof(T) == 2, float, T>;
  const int rank = static_cast<int>(problem.extents.size());
  const auto axisOf = [&](int place) { return Layout == weft::RowMajor && place < rank ? rank - 1 - place : place; };
  weft::array<Index, kRank> extents;
  weft::array<int, kRank> order;
  weft::array<int, kFolded> axes;
  for (int i = 0; i < kRank; ++i) {
    extents[axisOf(i)] = i < rank ? problem.extents[i] : 1;
    order[axisOf(i)] = i < rank ? axisOf(problem.order[i]) : i;
  }
  for (int i = 0; i < kFolded; ++i) axes[i] = i < problem.foldedCount ? axisOf(problem.order[i]) : kRank - i;

  const weft::TensorMap<const weft::Tensor<T, kRank, Layout>> x(input, extents);
  const auto into = [&]<class Source>(const Source& source) -> std::function<void()> {
    using Scalar = typename Source::Scalar;
    weft::TensorMap<weft::Tensor<Scalar, kRank, Layout>> out(static_cast<Scalar*>(output), source.dimensions());
    return [&gpu, out, source]() mutable { out.device(gpu) = source; };
  };
  // A half cannot hold the sum of a long row, so these two work in float between the load and the store.
  const auto wide = x.template cast<Wide>();
  const auto powers = (wide - wide.maximum(axes, weft::keepDims)).exp();
  const auto centred = wide - wide.mean(axes, weft::keepDims);
  switch (problem.kind) {
    case SweepProblem::kShuffle:
      return into(x.shuffle(order));
    case SweepProblem::kSum:
      return into(x.sum(axes, weft::keepDims));
    case SweepProblem::kArgmax:
      return into(x.argmax(axes[0], weft::keepDims));
    case SweepProblem::kSoftmax:
      return into((powers / powers.sum(axes, weft::keepDims)).template cast<T>());
    case SweepProblem::kLayerNorm:
      return into((centred * (centred.square().mean(axes, weft::keepDims) + 1e-3).rsqrt()).template cast<T>());
    default:
      return into(x.cumsum(axes[0]));
  }
}

struct Outcome {
  double seconds;
  bool isRight;
};

template <class T>
Outcome run(const weft::GpuDevice& gpu, const SweepProblem& problem, void* output) {
  const auto input = gpuInput<T>(gpu, problem.size(), 1);
  const bool givesIndices = problem.kind == SweepProblem::kArgmax;
  poison(gpu, output, problem.outputs() * (givesIndices ? sizeof(Index) : sizeof(T)));
  const double seconds =
      measureOnGpu(gpu, problem.isRowMajor ? expressionOf<T, weft::RowMajor>(gpu, problem, input.data(), output)
                                           : expressionOf<T, weft::ColMajor>(gpu, problem, input.data(), output));
  const double relative = givesIndices ? 0 : sizeof(T) == 2 ? 2e-3 : sizeof(T) == 4 ? 1e-5 : 1e-12;
  const double scale = problem.kind == SweepProblem::kSoftmax ? 0 : std::sqrt(static_cast<double>(problem.rowSize()));
  const double smallest = sizeof(T) == 2 ? 6e-8 : 0;
  bool isRight = true;
  for (const Index i : samplesOf(problem.outputs(), problem.rowSize() > 10000 ? 3 : 32)) {
    const double expected = problem.expected(Input<T>(1), i);
    const double actual =
        givesIndices ? download(gpu, static_cast<Index*>(output) + i) : download(gpu, static_cast<T*>(output) + i);
    isRight = isRight && std::abs(actual - expected) <=
                             relative * std::abs(expected) + std::min(relative, 1e-5) * scale + smallest;
  }
  return {seconds, isRight};
}

bool runAll(std::uint64_t seed, int only) {
  constexpr int kProblems = 216;
  const weft::GpuDevice gpu;
  auto output = gpuInput<float>(gpu, SweepProblem::kMostBytes, 1);
  const double bandwidth =
      copyBandwidth(gpu, output.data(), output.data() + output.size() / 2, SweepProblem::kMostBytes);
  std::printf("%s: cudaMemcpy moves %.0f GB/s. Extents are listed fastest first; * marks a folded axis.\n",
              gpuName().c_str(), bandwidth / 1e9);

  std::mt19937_64 random(seed);
  std::map<std::string, std::vector<double>> shares;
  bool isRight = true;
  for (int number = 0; number < kProblems; ++number) {
    const SweepProblem problem(number, random);
    if (only >= 0 && number != only) continue;
    const auto [type, runner] = problem.elementSize == 2   ? std::pair("half", &run<weft::half>)
                                : problem.elementSize == 4 ? std::pair("float", &run<float>)
                                                           : std::pair("double", &run<double>);
    const Outcome outcome = runner(gpu, problem, output.data());
    const double share = 100 * problem.leastBytes() / outcome.seconds / bandwidth;
    for (const char* group : {"all", type, SweepProblem::kNames[problem.kind]}) shares[group].push_back(share);
    std::printf("%3d %5.1f%% %-10s %-6s %s%s\n", number, share, SweepProblem::kNames[problem.kind], type,
                problem.describe().c_str(), outcome.isRight ? "" : " WRONG");
    isRight = isRight && outcome.isRight;
  }
  for (const auto& [group, all] : shares) {
    std::printf("%-10s median %5.1f%%, worst %5.1f%%\n", group.c_str(), median(all),
                *std::min_element(all.begin(), all.end()));
  }
  return isRight;
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  return bench::runAll(count > 1 ? std::stoull(arguments[1]) : 1, count > 2 ? std::stoi(arguments[2]) : -1) ? 0 : 1;
} catch (const std::invalid_argument&) {
  std::fprintf(stderr, "usage: sweep_bench [SEED [NUMBER]], both integers\n");
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "sweep_bench: %s\n", error.what());
  return 1;
}
