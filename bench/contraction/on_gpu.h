// Times one contraction on the GPU, in weft and in its peers. No call finds its operands in the L2 cache.
#pragma once

#include "eigen_peer.h"
#include "vendor_peers.h"

namespace bench {

/// Equal sets of operands, which calls take in turn. They outgrow the cache, or else each call of a batch has its own.
template <class F, class T>
class OperandSets {
 public:
  OperandSets(const weft::GpuDevice& gpu, const Problem& problem) : gpu_(gpu), sum_(gpu) {
    constexpr Index kCallsOfBatch = 500;
    int cacheBytes = 0;
    check(cudaDeviceGetAttribute(&cacheBytes, cudaDevAttrL2CacheSize, gpu.ordinal()));
    flushed_ = gpuInput<float>(gpu, 2 * Index{cacheBytes} / Index{sizeof(float)}, 0);
    const Index bytes = (problem.sizeOf(problem.lhs) + problem.sizeOf(problem.rhs)) * sizeof(F) +
                        problem.sizeOf(problem.out) * sizeof(T);
    for (Index set = 0; set < std::min(1 + 2 * Index{cacheBytes} / bytes, kCallsOfBatch); ++set) {
      lhs.push_back(gpuInput<F>(gpu, problem.sizeOf(problem.lhs), kLhsSeed));
      rhs.push_back(gpuInput<F>(gpu, problem.sizeOf(problem.rhs), kRhsSeed));
      out.emplace_back(gpu, problem.sizeOf(problem.out));
    }
  }

  Timing time(const char* name, const Problem& solved, const std::function<void(std::size_t set)>& work) {
    poison(gpu_, out[0].data(), sizeof(T) * out[0].size());
    std::size_t calls = 0;
    const double seconds = measureOnGpu(gpu_, [&] { work(calls++ % out.size()); }, [&] { sum_ = flushed_.sum(); });
    const double error = errorOf<F>(solved, [&](Index i) { return download(gpu_, out[0].data() + i); });
    const double sum = std::abs(out[0].template cast<Exact<T>>().sum().item());
    return {name, seconds, std::isnan(sum) ? sum : error};
  }

  Timing timePeer(const char* name, const Problem& solved, const Product<F, T>& product) {
    return time(name, solved, [&](std::size_t set) { product(out[set].data(), lhs[set].data(), rhs[set].data()); });
  }

  std::vector<weft::GpuTensor<F, 1>> lhs;
  std::vector<weft::GpuTensor<F, 1>> rhs;
  std::vector<weft::GpuTensor<T, 1>> out;

 private:
  const weft::GpuDevice& gpu_;
  weft::GpuTensor<float, 1> flushed_{gpu_, 0};
  weft::GpuTensor<float, 0> sum_;
};

template <class T>
std::vector<Timing> runOnGpuAs(const weft::GpuDevice& gpu, const Problem& problem) {
  OperandSets<T, T> sets(gpu, problem);
  const Problem gemm = matrixProductOf(problem);
  std::vector<Timing> timings;
  if (problem.formula() == "ac,cb->ab") {
    // As a program writes it, since a small product's time includes the host's.
    timings.push_back(sets.time(
        "weft", problem, [&, m = gemm.sizeOf("m"), n = gemm.sizeOf("n"), k = gemm.sizeOf("k")](std::size_t set) {
          sets.out[set].reshape(std::array{m, n}) =
              sets.lhs[set].reshape(std::array{m, k}).contract(sets.rhs[set].reshape(std::array{k, n}), {{1, 0}});
        }));
  } else {
    std::vector<std::function<void()>> calls;
    for (std::size_t set = 0; set < sets.out.size(); ++set)
      calls.push_back(weftContraction(gpu, problem, sets.out[set].data(), sets.lhs[set].data(), sets.rhs[set].data()));
    timings.push_back(sets.time("weft", problem, [&](std::size_t set) { calls[set](); }));
  }
  timings.push_back(sets.timePeer("cuBLAS", gemm, cublasProduct<T>(gpu, gemm)));
#if defined(WEFT_BENCH_CUTENSOR)
  timings.push_back(sets.timePeer("cuTENSOR", problem, cutensorProduct<T>(gpu, problem)));
#endif
  for (const EigenPeer<T> peer : eigenPeers<true, T>()) {
    std::vector<std::function<void()>> calls;
    for (std::size_t set = 0; set < sets.out.size(); ++set)
      calls.push_back(peer(gpu.stream(), problem, sets.out[set].data(), sets.lhs[set].data(), sets.rhs[set].data()));
    if (calls[0]) timings.push_back(sets.time("Eigen", problem, [&](std::size_t set) { calls[set](); }));
  }
  return timings;
}

template <std::same_as<std::int8_t> F>
std::vector<Timing> runBytesOnGpu(const weft::GpuDevice& gpu, const Problem& problem) {
  if (!problem.batched().empty()) throw std::invalid_argument("--int8 takes no batches");
  Problem gemm = matrixProductOf(problem);
  gemm.lhs = "kmb";
  OperandSets<F, int> sets(gpu, gemm);
  const auto multiply = [&, m = gemm.sizeOf("m"), n = gemm.sizeOf("n"), k = gemm.sizeOf("k")](std::size_t set) {
    sets.out[set].reshape(std::array{m, n}) =
        sets.lhs[set]
            .reshape(std::array{k, m})
            .template cast<int>()
            .contract(sets.rhs[set].reshape(std::array{k, n}).template cast<int>(), {{0, 0}});
  };
  return {sets.time("weft", gemm, multiply), sets.timePeer("cuBLASLt", gemm, cublasLtProduct(gpu, gemm))};
}

}  // namespace bench
