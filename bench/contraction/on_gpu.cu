#include <cublas_v2.h>

#include "../support/gpu.h"
#include "eigen_peer.h"
#include "run.h"

namespace bench {
namespace {

void checkCublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

/// Its default mode: float on CUDA cores, as TF32 would be less accurate, and double on tensor cores.
cublasHandle_t cublasOn(cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) checkCublas(cublasCreate(&handle));
  checkCublas(cublasSetStream(handle, stream));
  return handle;
}

template <class T>
std::vector<Timing> run(const Problem& problem) {
  static const weft::GpuDevice gpu;
  auto lhs = gpuInput<T>(gpu, problem.sizeOf(problem.lhs), kLhsSeed);
  auto rhs = gpuInput<T>(gpu, problem.sizeOf(problem.rhs), kRhsSeed);
  weft::GpuTensor<T, 1> out(gpu, problem.sizeOf(problem.out));
  std::vector<Timing> timings;
  const auto time = [&](const char* name, const Problem& solved, const std::function<void()>& work) {
    poison(gpu, out.data(), sizeof(T) * out.size());
    const double seconds = measureOnGpu(gpu, work);
    const double error = errorOf<T>(solved, [&](Index i) { return download(gpu, out.data() + i); });
    const double sum = out.template cast<double>().sum().item();
    timings.push_back({name, seconds, std::isnan(sum) ? sum : error});
  };

  time("weft", problem, weftContraction(gpu, problem, out.data(), lhs.data(), rhs.data()));

  const Problem gemm = matrixProductOf(problem);
  const Index m = gemm.sizeOf("m");
  const Index n = gemm.sizeOf("n");
  const Index k = gemm.sizeOf("k");
  time("cuBLAS", gemm, [&, handle = cublasOn(gpu.stream())] {
    constexpr cudaDataType kType = sizeof(T) == 2 ? CUDA_R_16F : sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F;
    const weft::detail::AccumulatorOf<T> one = 1;
    const weft::detail::AccumulatorOf<T> zero = 0;
    checkCublas(
        cublasGemmStridedBatchedEx_64(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, lhs.data(), kType, m, m * k,
                                      rhs.data(), kType, k, k * n, &zero, out.data(), kType, m, m * n, gemm.sizeOf("b"),
                                      sizeof(T) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  });

  for (const EigenPeer<T> peer : eigenPeers<true, T>()) {
    if (const auto work = peer(gpu.stream(), problem, out.data(), lhs.data(), rhs.data())) time("Eigen", problem, work);
  }
  return timings;
}

}  // namespace

std::vector<Timing> runOnGpu(const Problem& problem, Type type) {
  return type == Type::Float    ? run<float>(problem)
         : type == Type::Double ? run<double>(problem)
                                : run<weft::half>(problem);
}

std::string findGpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0 ? gpuName() : "";
}

}  // namespace bench
