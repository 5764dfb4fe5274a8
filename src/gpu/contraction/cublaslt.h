// Plain or batched matrix products through cuBLASLt.
#pragma once

#include "../common/gpu.h"
#include "config.h"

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

/// A product in cuBLASLt's terms.
struct CublasProduct {
  CublasProduct(const PlainProduct& product, Precision precision)
      : sumType(dataTypeOf(product.types.accumulator)),
        lhs(layoutOf(product.lhs, product.types.lhs)),
        rhs(layoutOf(product.rhs, product.types.rhs)),
        out(layoutOf(product.out, product.types.result)) {
    const bool mayRound = precision == Precision::Tf32 && !product.types.lhs.is16BitFloat();
    const cublasComputeType_t arithmetic = sumType == CUDA_R_32I ? CUBLAS_COMPUTE_32I
                                           : isDouble()          ? CUBLAS_COMPUTE_64F
                                           : mayRound            ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                 : CUBLAS_COMPUTE_32F;
    checkCublas(cublasLtMatmulDescInit(&operation, arithmetic, sumType));
    for (const auto& [name, matrix] :
         {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, &product.lhs), std::pair(CUBLASLT_MATMUL_DESC_TRANSB, &product.rhs)}) {
      const cublasOperation_t transposition = matrix->isTransposed ? CUBLAS_OP_T : CUBLAS_OP_N;
      checkCublas(cublasLtMatmulDescSetAttribute(&operation, name, &transposition, sizeof(transposition)));
    }
  }

  bool isDouble() const { return sumType == CUDA_R_64F || sumType == CUDA_C_64F; }

  static cudaDataType dataTypeOf(ScalarType scalar) {
    if (scalar.is16BitFloat()) return scalar.kind == ScalarKind::Half ? CUDA_R_16F : CUDA_R_16BF;
    if (scalar.kind == ScalarKind::Integer) return scalar.size == 1 ? CUDA_R_8I : CUDA_R_32I;
    if (scalar.kind == ScalarKind::Complex) return scalar.size == 8 ? CUDA_C_32F : CUDA_C_64F;
    return scalar.size == 4 ? CUDA_R_32F : CUDA_R_64F;
  }

  static cublasLtMatrixLayoutOpaque_t layoutOf(const PlainMatrix& matrix, ScalarType scalar) {
    cublasLtMatrixLayoutOpaque_t layout{};
    checkCublas(
        cublasLtMatrixLayoutInit(&layout, dataTypeOf(scalar), matrix.innerSize, matrix.outerSize, matrix.pitch));
    checkCublas(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &matrix.batches,
                                                 sizeof(matrix.batches)));
    checkCublas(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                 &matrix.batchStride, sizeof(matrix.batchStride)));
    return layout;
  }

  cudaDataType sumType;
  cublasLtMatrixLayoutOpaque_t lhs;
  cublasLtMatrixLayoutOpaque_t rhs;
  cublasLtMatrixLayoutOpaque_t out;
  cublasLtMatmulDescOpaque_t operation{};
};

class CublasLt final : public ProductLibrary {
  static_assert(sizeof(PlainProduct::algorithm) == sizeof(cublasLtMatmulAlgo_t));

 public:
  explicit CublasLt(Gpu& gpu) : gpu_(gpu) {}

  bool chooseAlgorithm(PlainProduct& product) const override {
    constexpr Index kWorkBytes = 32 << 20;  // with less, long sums are not split
    CublasProduct own(product, gpu_.device().precision());
    cublasLtMatmulPreferenceOpaque_t wishes{};
    const auto wish = [&wishes](cublasLtMatmulPreferenceAttributes_t name, auto value) {
      checkCublas(cublasLtMatmulPreferenceSetAttribute(&wishes, name, &value, sizeof(value)));
    };
    checkCublas(cublasLtMatmulPreferenceInit(&wishes));
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
         static_cast<std::uint64_t>(std::min(kWorkBytes, product.factorBytes)));
    // Partial sums stay wide, and are added in a fixed order.
    wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         static_cast<std::uint32_t>(product.types.result.size == product.types.accumulator.size
                                        ? CUBLASLT_REDUCTION_SCHEME_MASK
                                        : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, product.lhs.alignment);
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, product.rhs.alignment);
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, product.out.alignment);
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, product.out.alignment);

    const RelaxedCaptureScope relaxed;
    cublasLtMatmulHeuristicResult_t choice{};
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(handleOf(gpu_), &own.operation, &own.lhs, &own.rhs,
                                                                 &own.out, &own.out, &wishes, 1, &choice, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) checkCublas(status);
    std::memcpy(product.algorithm.data(), &choice.algo, sizeof(choice.algo));
    product.workspaceBytes = static_cast<Index>(choice.workspaceSize);
    return found != 0;
  }

  void append(const PlainProduct& product) const override { appendCall(gpu_, &run, product); }

 private:
  static cublasLtHandle_t handleOf(const Gpu& gpu) {
    return gpu.stream().withAttachment<CublasHandle>([](const CublasHandle& owner) { return owner.handle; });
  }

  static void run(const Gpu& gpu, const PlainProduct& product) {
    // One, and then zero. The zeros are imaginary parts too.
    alignas(16) static constexpr int kInts[2][2] = {{1}};
    alignas(16) static constexpr float kFloats[2][2] = {{1}};
    alignas(16) static constexpr double kDoubles[2][2] = {{1}};
    CublasProduct own(product, gpu.device().precision());
    const auto scale = [&](int which) -> const void* {
      if (own.sumType == CUDA_R_32I) return kInts[which];
      return own.isDouble() ? static_cast<const void*>(kDoubles[which]) : kFloats[which];
    };
    const auto algorithm = std::bit_cast<cublasLtMatmulAlgo_t>(product.algorithm);
    void* result = pointerAt<void>(product.out.address);
    const RelaxedCaptureScope relaxed;
    checkCublas(cublasLtMatmul(handleOf(gpu), &own.operation, scale(0), pointerAt<void>(product.lhs.address), &own.lhs,
                               pointerAt<void>(product.rhs.address), &own.rhs, scale(1), result, &own.out, result,
                               &own.out, &algorithm, pointerAt<void>(product.workspace), product.workspaceBytes,
                               gpu.stream().handle()));
  }

  Gpu& gpu_;
};

/// Null unless it multiplies factors of type F.
template <class F>
const ProductLibrary* productLibraryFor(Gpu& gpu) {
  constexpr bool kHasType =
      std::is_same_v<F, std::int8_t> ||
      (RealFloat<RealOf<F>> && sizeof(RealOf<F>) <= sizeof(double) && (RealFloat<F> || sizeof(F) >= 8));
  // It has no bfloat16 before Ampere.
  return kHasType && (!std::is_same_v<F, bfloat16> || gpu.limits().major >= 8) ? &gpu.arena().make<CublasLt>(gpu)
                                                                               : nullptr;
}

}  // namespace
}  // namespace gpu
}  // namespace weft::detail
#elif WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class F>
const ProductLibrary* productLibraryFor(Gpu&) {
  return nullptr;
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
