// Plain or batched matrix products in half, bfloat16 and double, through cuBLASLt.
#pragma once

#include "../../contraction/problem.h"
#include "../../core/scalar.h"
#include "../common/gpu.h"
#include "cublaslt_rules.h"

#if WEFT_HAS_CUDA && defined(WEFT_USE_CUBLAS)
#include <cublasLt.h>

namespace weft::detail {

inline void checkCublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail<DeviceError>("contract: cuBLASLt failed: ", cublasLtGetStatusString(status));
}

struct CublasHandle {
  CublasHandle() { checkCublas(cublasLtCreate(&handle)); }
  CublasHandle(const CublasHandle&) = delete;
  ~CublasHandle() { cublasLtDestroy(handle); }
  cublasLtHandle_t handle = nullptr;
};

namespace gpu {
namespace {

/// An operand as a column-major matrix, or the transpose of one.
struct CublasMatrix {
  CublasMatrix(const ContractionProblem& problem, int operand, const Loops& rows, const Loops& columns)
      : isTransposed(rows.stride(0, operand) != problem.elementSize) {
    const Loops& inner = isTransposed ? columns : rows;
    const Loops& outer = isTransposed ? rows : columns;
    innerSize = inner.size();
    outerSize = outer.size();
    pitch = outer.stride(0, operand) / problem.elementSize;
    batchStride = problem.batch.stride(0, operand) / problem.elementSize;
    batches = static_cast<std::int32_t>(problem.batch.size());
    const Index offsets =
        problem.addresses[operand] | outer.stride(0, operand) | problem.batch.stride(0, operand) | kPackedBytes;
    alignment = static_cast<std::uint32_t>(offsets & -offsets);
    isUsable = inner.stride(0, operand) == problem.elementSize && pitch >= innerSize && batchStride >= 0;
  }

  cublasLtMatrixLayoutOpaque_t layoutOf(cudaDataType type) const {
    cublasLtMatrixLayoutOpaque_t layout{};
    checkCublas(cublasLtMatrixLayoutInit(&layout, type, innerSize, outerSize, pitch));
    checkCublas(
        cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches, sizeof(batches)));
    checkCublas(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &batchStride,
                                                 sizeof(batchStride)));
    return layout;
  }

  bool isTransposed;
  bool isUsable;
  std::uint32_t alignment;  ///< in bytes, up to 16
  std::int32_t batches;
  Index innerSize;
  Index outerSize;
  Index pitch;
  std::int64_t batchStride;
};

template <class T>
bool tryCublas(Gpu& gpu, ContractionProblem problem) {
  constexpr Index kWorkBytes = 32 << 20;  // with less, long sums are not split
  constexpr cudaDataType kType = std::is_same_v<T, half>       ? CUDA_R_16F
                                 : std::is_same_v<T, bfloat16> ? CUDA_R_16BF
                                                               : CUDA_R_64F;
  const auto isPlain = [](const Loops& group, Index least) {
    return group.count() == 1 && group.size() >= least && group.size() <= std::numeric_limits<int>::max();
  };
  if (!(HalfFloat<T> || std::is_same_v<T, double>) || problem.hasExpression() || !isPlain(problem.batch, 1))
    return false;
  if (!isPlain(problem.m, 2) || !isPlain(problem.n, 2) || !isPlain(problem.k, 2)) return false;
  if (problem.m.stride(0, ContractionProblem::kOut) != problem.elementSize) problem.swapFactors();
  const CublasMatrix lhs(problem, problem.lhs, problem.m, problem.k);
  const CublasMatrix rhs(problem, problem.rhs, problem.k, problem.n);
  const CublasMatrix out(problem, ContractionProblem::kOut, problem.m, problem.n);
  if (!lhs.isUsable || !rhs.isUsable || !out.isUsable || out.isTransposed) return false;
  const PlainProduct sizes{problem.elementSize, problem.batch.size(), problem.m.size(), problem.n.size(),
                           problem.k.size(),    lhs.alignment,        rhs.alignment,    out.alignment};
  if (!sizes.suitsCublas()) return false;

  cublasLtMatrixLayoutOpaque_t lhsLayout = lhs.layoutOf(kType);
  cublasLtMatrixLayoutOpaque_t rhsLayout = rhs.layoutOf(kType);
  cublasLtMatrixLayoutOpaque_t outLayout = out.layoutOf(kType);
  cublasLtMatmulDescOpaque_t product{};
  checkCublas(cublasLtMatmulDescInit(&product, HalfFloat<T> ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F,
                                     HalfFloat<T> ? CUDA_R_32F : CUDA_R_64F));
  for (const auto& [name, matrix] :
       {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, &lhs), std::pair(CUBLASLT_MATMUL_DESC_TRANSB, &rhs)}) {
    const cublasOperation_t operation = matrix->isTransposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    checkCublas(cublasLtMatmulDescSetAttribute(&product, name, &operation, sizeof(operation)));
  }
  cublasLtMatmulPreferenceOpaque_t wishes{};
  const auto wish = [&wishes](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    checkCublas(cublasLtMatmulPreferenceSetAttribute(&wishes, name, &value, sizeof(value)));
  };
  checkCublas(cublasLtMatmulPreferenceInit(&wishes));
  wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
       static_cast<std::uint64_t>(std::min(kWorkBytes, problem.factorBytes())));
  // Partial sums stay wide, and are added in a fixed order.
  wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
       std::uint32_t{HalfFloat<T> ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_MASK});
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, lhs.alignment);
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, rhs.alignment);
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, out.alignment);
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, out.alignment);

  const RelaxedCaptureScope relaxed;
  const cublasLtHandle_t handle =
      gpu.stream().withAttachment<CublasHandle>([](const CublasHandle& owner) { return owner.handle; });
  cublasLtMatmulHeuristicResult_t choice{};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(handle, &product, &lhsLayout, &rhsLayout, &outLayout,
                                                               &outLayout, &wishes, 1, &choice, &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) checkCublas(status);
  if (found == 0) return false;
  const Index work = choice.workspaceSize != 0 ? gpu.tryAllocateBytes(choice.workspaceSize) : 0;
  if (choice.workspaceSize != 0 && work == 0) return false;
  if (problem.report(gpu, "cuBLASLt contraction")) return true;
  const std::conditional_t<HalfFloat<T>, float, double> scales[] = {1, 0};
  void* result = pointerAt<void>(problem.addresses[ContractionProblem::kOut]);
  checkCublas(cublasLtMatmul(handle, &product, &scales[0], pointerAt<void>(problem.addresses[problem.lhs]), &lhsLayout,
                             pointerAt<void>(problem.addresses[problem.rhs]), &rhsLayout, &scales[1], result,
                             &outLayout, result, &outLayout, &choice.algo, pointerAt<void>(work), choice.workspaceSize,
                             gpu.stream().handle()));
  return true;
}

}  // namespace
}  // namespace gpu
}  // namespace weft::detail
#elif WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class T>
bool tryCublas(Gpu&, const ContractionProblem&) {
  return false;
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
