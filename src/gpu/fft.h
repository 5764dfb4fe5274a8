// Transforms of contiguous rows by cuFFT.
#pragma once

#include <complex>
#include <list>

#include "gpu.h"

#if WEFT_HAS_CUDA && defined(WEFT_USE_CUFFT)
#include <cufft.h>

namespace weft::detail {
inline namespace WEFT_ABI {
namespace gpu {

inline void checkCufft(cufftResult status, const char* operation) {
  if (status != CUFFT_SUCCESS) fail<DeviceError>("fft: ", operation, " failed with cuFFT status ", int{status});
}

/// The plans of one stream. They are kept, as a captured graph may refer to any of them, but own no work area.
class FftPlans {
 public:
  struct Plan {
    cufftType type;
    long long length;
    long long rows;
    cufftHandle handle;
    std::size_t workBytes;
  };

  FftPlans() = default;
  FftPlans(const FftPlans&) = delete;
  ~FftPlans() {
    if (!plans_.empty()) warnCuda(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
    for (const Plan& plan : plans_) cufftDestroy(plan.handle);
  }

  const Plan& find(cufftType type, long long length, long long rows, cudaStream_t stream) {
    for (const Plan& plan : plans_) {
      if (plan.type == type && plan.length == length && plan.rows == rows) return plan;
    }
    if (isCapturing(stream))
      fail<DeviceError>("fft: run a transform of length ", length, " once before it is captured in a graph");
    stream_ = stream;
    Plan& plan = plans_.emplace_back(Plan{type, 0, rows, 0, 0});
    checkCufft(cufftCreate(&plan.handle), "cufftCreate");
    checkCufft(cufftSetAutoAllocation(plan.handle, 0), "cufftSetAutoAllocation");
    checkCufft(cufftMakePlanMany64(plan.handle, 1, &length, nullptr, 1, length, nullptr, 1, length, type, rows,
                                   &plan.workBytes),
               "planning");
    checkCufft(cufftSetStream(plan.handle, stream), "cufftSetStream");
    plan.length = length;  // Only now can it be found.
    return plan;
  }

 private:
  std::list<Plan> plans_;
  cudaStream_t stream_ = nullptr;
};

template <class R>
void fft(Gpu& gpu, std::complex<R>* data, Index length, Index rows, bool isInverse) {
  constexpr bool kIsFloat = std::is_same_v<R, float>;
  const int direction = isInverse ? CUFFT_INVERSE : CUFFT_FORWARD;
  gpu.stream().withAttachment<FftPlans>([&](FftPlans& plans) {
    const FftPlans::Plan& plan = plans.find(kIsFloat ? CUFFT_C2C : CUFFT_Z2Z, length, rows, gpu.stream().handle());
    const Index work = gpu.allocateElements<char>(static_cast<Index>(plan.workBytes));
    checkCufft(cufftSetWorkArea(plan.handle, pointerAt<void>(work)), "cufftSetWorkArea");
    if constexpr (kIsFloat) {
      auto* values = reinterpret_cast<cufftComplex*>(data);
      checkCufft(cufftExecC2C(plan.handle, values, values, direction), "the transform");
    } else {
      auto* values = reinterpret_cast<cufftDoubleComplex*>(data);
      checkCufft(cufftExecZ2Z(plan.handle, values, values, direction), "the transform");
    }
  });
}

}  // namespace gpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
#elif WEFT_HAS_CUDA
namespace weft::detail {
inline namespace WEFT_ABI {
namespace gpu {

template <class R>
void fft(Gpu&, std::complex<R>*, Index, Index, bool) {
  static_assert(sizeof(R) == 0,
                "weft: fft on a GPU needs cuFFT; link the weft::cufft target, which defines WEFT_USE_CUFFT");
}

}  // namespace gpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
#endif
