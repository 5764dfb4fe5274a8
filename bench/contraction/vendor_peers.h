// NVIDIA's libraries as peers: cuBLAS for the matrix product of a problem's sizes, and cuTENSOR for the problem itself.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>
#if defined(WEFT_BENCH_CUTENSOR)
#include <cutensor.h>
#endif

#include "../support/gpu.h"
#include "run.h"

namespace bench {

template <class F, class T>
using Product = std::function<void(T* out, const F* lhs, const F* rhs)>;

template <class T>
inline constexpr cudaDataType kDataType = std::is_same_v<T, weft::half>       ? CUDA_R_16F
                                          : std::is_same_v<T, weft::bfloat16> ? CUDA_R_16BF
                                          : std::is_same_v<T, float>          ? CUDA_R_32F
                                          : std::is_same_v<T, double>         ? CUDA_R_64F
                                          : std::is_same_v<T, std::int8_t>    ? CUDA_R_8I
                                          : std::is_same_v<T, int>            ? CUDA_R_32I
                                          : sizeof(T) == 8                    ? CUDA_C_32F
                                                                              : CUDA_C_64F;

template <class T>
inline constexpr bool kHasDoubles = std::is_same_v<typename Eigen::NumTraits<T>::Real, double>;

inline void checkCublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

inline cublasHandle_t cublasOn(cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) checkCublas(cublasCreate(&handle));
  checkCublas(cublasSetStream(handle, stream));
  return handle;
}

/// Its default mode: float on CUDA cores, as TF32 would be less accurate, and double on tensor cores.
template <class T>
Product<T, T> cublasProduct(const weft::GpuDevice& gpu, const Problem& gemm) {
  return [handle = cublasOn(gpu.stream()), m = gemm.sizeOf("m"), n = gemm.sizeOf("n"), k = gemm.sizeOf("k"),
          batches = gemm.sizeOf("b")](T* out, const T* lhs, const T* rhs) {
    constexpr cudaDataType kType = kDataType<T>;
    alignas(16) const weft::detail::AccumulatorOf<T> one = 1;
    alignas(16) const weft::detail::AccumulatorOf<T> zero = 0;
    checkCublas(cublasGemmStridedBatchedEx_64(
        handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, lhs, kType, m, m * k, rhs, kType, k, k * n, &zero, out, kType,
        m, m * n, batches, kHasDoubles<T> ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  };
}

/// One product of bytes, with K fastest in both factors, as cuBLASLt's tensor cores want them.
inline Product<std::int8_t, int> cublasLtProduct(const weft::GpuDevice& gpu, const Problem& gemm) {
  return [&gpu, handle = cublasOn(gpu.stream()), m = gemm.sizeOf("m"), n = gemm.sizeOf("n"), k = gemm.sizeOf("k"),
          workspace = std::make_shared<weft::GpuTensor<char, 1>>(gpu, 32 << 20)](int* out, const std::int8_t* lhs,
                                                                                 const std::int8_t* rhs) {
    cublasLtMatmulDescOpaque_t operation{};
    std::array<cublasLtMatrixLayoutOpaque_t, 3> layouts{};
    const cublasOperation_t transposed = CUBLAS_OP_T;
    const int one = 1;
    const int zero = 0;
    checkCublas(cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32I, CUDA_R_32I));
    checkCublas(
        cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof(transposed)));
    checkCublas(cublasLtMatrixLayoutInit(&layouts[0], CUDA_R_8I, k, m, k));
    checkCublas(cublasLtMatrixLayoutInit(&layouts[1], CUDA_R_8I, k, n, k));
    checkCublas(cublasLtMatrixLayoutInit(&layouts[2], CUDA_R_32I, m, n, m));
    checkCublas(cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(handle), &operation, &one, lhs, &layouts[0], rhs,
                               &layouts[1], &zero, out, &layouts[2], out, &layouts[2], nullptr, workspace->data(),
                               workspace->size(), gpu.stream()));
  };
}

#if defined(WEFT_BENCH_CUTENSOR)
inline void checkCutensor(cutensorStatus_t status) {
  if (status != CUTENSOR_STATUS_SUCCESS) throw std::runtime_error(cutensorGetErrorString(status));
}

/// With its default algorithm and workspace. The plan is made once, outside the timing.
template <class T>
Product<T, T> cutensorProduct(const weft::GpuDevice& gpu, const Problem& problem) {
  constexpr std::uint32_t kAlignment = 256;
  static cutensorHandle_t handle = nullptr;
  if (handle == nullptr) checkCutensor(cutensorCreate(&handle));
  const auto describe = [&](const std::string& tensor) {
    std::vector<std::int64_t> extents;
    for (const char letter : tensor) extents.push_back(problem.extents.at(letter));
    cutensorTensorDescriptor_t descriptor = nullptr;
    checkCutensor(cutensorCreateTensorDescriptor(handle, &descriptor, extents.size(), extents.data(), nullptr,
                                                 kDataType<T>, kAlignment));
    return std::shared_ptr<cutensorTensorDescriptor>(descriptor, &cutensorDestroyTensorDescriptor);
  };
  const std::array tensors{describe(problem.lhs), describe(problem.rhs), describe(problem.out)};
  const std::array labels{labelsOf(problem.lhs), labelsOf(problem.rhs), labelsOf(problem.out)};
  cutensorOperationDescriptor_t operation = nullptr;
  checkCutensor(cutensorCreateContraction(handle, &operation, tensors[0].get(), labels[0].data(), CUTENSOR_OP_IDENTITY,
                                          tensors[1].get(), labels[1].data(), CUTENSOR_OP_IDENTITY, tensors[2].get(),
                                          labels[2].data(), CUTENSOR_OP_IDENTITY, tensors[2].get(), labels[2].data(),
                                          kHasDoubles<T> ? CUTENSOR_COMPUTE_DESC_64F : CUTENSOR_COMPUTE_DESC_32F));
  cutensorPlanPreference_t preference = nullptr;
  checkCutensor(cutensorCreatePlanPreference(handle, &preference, CUTENSOR_ALGO_DEFAULT, CUTENSOR_JIT_MODE_NONE));
  std::uint64_t bytes = 0;
  checkCutensor(cutensorEstimateWorkspaceSize(handle, operation, preference, CUTENSOR_WORKSPACE_DEFAULT, &bytes));
  cutensorPlan_t plan = nullptr;
  checkCutensor(cutensorCreatePlan(handle, &plan, operation, preference, bytes));
  checkCutensor(cutensorDestroyPlanPreference(preference));
  checkCutensor(cutensorDestroyOperationDescriptor(operation));
  return [&gpu, owner = std::shared_ptr<cutensorPlan>(plan, &cutensorDestroyPlan),
          workspace = std::make_shared<weft::GpuTensor<char, 1>>(gpu, static_cast<Index>(bytes))](T* out, const T* lhs,
                                                                                                  const T* rhs) {
    alignas(16) const weft::detail::AccumulatorOf<T> one = 1;
    alignas(16) const weft::detail::AccumulatorOf<T> zero = 0;
    checkCutensor(cutensorContract(handle, owner.get(), &one, lhs, rhs, &zero, out, out, workspace->data(),
                                   workspace->size(), gpu.stream()));
  };
}
#endif

}  // namespace bench
