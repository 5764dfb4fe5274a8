#if defined(WEFT_BENCH_BLAS)
#include <cblas.h>
#endif

#include "../support/measure.h"
#include "eigen_peer.h"
#include "run.h"

namespace bench {
namespace {

#if defined(WEFT_BENCH_BLAS)
constexpr const char* kGemm = "OpenBLAS";

template <class T>
void multiply(T* out, const T* lhs, const T* rhs, int m, int n, int k) {
  std::get<sizeof(T) / 8>(std::pair(&cblas_sgemm, &cblas_dgemm))(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1,
                                                                 lhs, m, rhs, k, 0, out, m);
}
#else
constexpr const char* kGemm = "Eigen GEMM";

template <class T>
void multiply(T* out, T* lhs, T* rhs, int m, int n, int k) {
  using Matrix = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>>;
  Matrix(out, m, n).noalias() = Matrix(lhs, m, k) * Matrix(rhs, k, n);
}
#endif

template <class T>
std::vector<Timing> run(const Problem& problem, int threads) {
  weft::Tensor<T, 1> lhs(problem.sizeOf(problem.lhs));
  weft::Tensor<T, 1> rhs(problem.sizeOf(problem.rhs));
  weft::Tensor<T, 1> out(problem.sizeOf(problem.out));
  lhs = lhs.nullaryExpr(Input<T>(kLhsSeed));
  rhs = rhs.nullaryExpr(Input<T>(kRhsSeed));
  const auto time = [&](const char* name, const Problem& solved, const std::function<void()>& work) {
    out.setConstant(std::numeric_limits<T>::quiet_NaN());
    const double seconds = measureOnHost(work);
    return Timing{name, seconds, errorOf<T>(solved, [&](Index i) { return out(i); })};
  };

  const Problem gemm = matrixProductOf(problem);
  const auto multiplyAll = [&, m = gemm.sizeOf("m"), n = gemm.sizeOf("n"), k = gemm.sizeOf("k")] {
    for (Index b = 0, batches = out.size() / (m * n); b < batches; ++b)
      multiply(out.data() + b * m * n, lhs.data() + b * m * k, rhs.data() + b * k * n, m, n, k);
  };
#if defined(WEFT_BENCH_BLAS)
  openblas_set_num_threads(threads);
#endif

  const weft::DefaultDevice alone;
  const auto onOneThread = weftContraction(alone, problem, out.data(), lhs.data(), rhs.data());
  if (threads > 1) {
    static weft::ThreadPool pool(threads);
    const weft::ThreadPoolDevice device(&pool, threads);
    // This order keeps one library's idle threads, which spin for a while, away from the other's.
    const Timing single = time("one thread", problem, onOneThread);
    const Timing all = time("weft", problem, weftContraction(device, problem, out.data(), lhs.data(), rhs.data()));
#if defined(WEFT_BENCH_BLAS)
    return {all, single, time(kGemm, gemm, multiplyAll)};
#else
    return {all, single};
#endif
  }

  std::vector timings{time("weft", problem, onOneThread), time(kGemm, gemm, multiplyAll)};
  for (const EigenPeer<T> peer : eigenPeers<false, T>()) {
    if (const auto work = peer(nullptr, problem, out.data(), lhs.data(), rhs.data()))
      timings.push_back(time("Eigen", problem, work));
  }
  return timings;
}

}  // namespace

std::vector<Timing> runOnCpu(const Problem& problem, Type type, int threads) {
  if (type > Type::Double) throw std::invalid_argument("types other than float and double need a GPU");
  return type == Type::Double ? run<double>(problem, threads) : run<float>(problem, threads);
}

}  // namespace bench
