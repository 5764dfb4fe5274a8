// Transforms of contiguous rows by cuFFT.
#pragma once

#include <complex>
#include <list>

#include "common/gpu.h"

#if WEFT_HAS_CUDA && defined(WEFT_USE_CUFFT)
#include <cufft.h>

namespace weft::detail {

inline void checkCufft(cufftResult status, const char* operation) {
  if (status != CUFFT_SUCCESS) fail<DeviceError>("fft: ", operation, " failed with cuFFT status ", int{status});
}

/// It owns no work area.
struct FftPlan {
  FftPlan(int gpu, cufftType givenType, long long givenLength, long long givenRows)
      : ordinal(gpu), type(givenType), length(givenLength), rows(givenRows) {
    checkCufft(cufftCreate(&handle), "cufftCreate");
  }
  FftPlan(const FftPlan&) = delete;
  ~FftPlan() {
    const GpuScope scope(ordinal, std::nothrow);
    cufftDestroy(handle);
  }

  int ordinal;
  cufftType type;
  long long length;
  long long rows;
  cufftHandle handle = 0;
  std::size_t workBytes = 0;
};

/// The plans that one stream has used most recently. A graph keeps those that it refers to.
class FftPlans {
 public:
  FftPlans() = default;
  FftPlans(const FftPlans&) = delete;
  ~FftPlans() {
    if (lastUse_ == nullptr) return;
    warnCuda(cudaEventSynchronize(lastUse_), "cudaEventSynchronize");
    warnCuda(cudaEventDestroy(lastUse_), "cudaEventDestroy");
  }

  /// Calls `transform` with a plan.
  template <class Transform>
  void run(const GpuStream& stream, cufftType type, long long length, long long rows, const Transform& transform) {
    const auto found = std::find_if(plans_.begin(), plans_.end(), [&](const auto& plan) {
      return plan->type == type && plan->length == length && plan->rows == rows;
    });
    found != plans_.end() ? plans_.splice(plans_.begin(), plans_, found) : add(stream, type, length, rows);
    transform(*plans_.front());
    if (isCapturing(stream.handle())) return GraphResources::keep(stream.handle(), plans_.front());
    checkCuda(cudaEventRecord(lastUse_, stream.handle()), "cudaEventRecord");
  }

 private:
  static constexpr std::size_t kMostPlans = 16;

  void add(const GpuStream& stream, cufftType type, long long length, long long rows) {
    if (isCapturing(stream.handle())) {
      fail<DeviceError>("fft: run a transform of length ", length,
                        " once before it is captured in a graph; a device keeps ", "the plans of its last ", kMostPlans,
                        " shapes");
    }
    if (lastUse_ == nullptr) checkCuda(cudaEventCreateWithFlags(&lastUse_, cudaEventDisableTiming), "cudaEventCreate");
    if (plans_.size() == kMostPlans) {
      checkCuda(cudaEventSynchronize(lastUse_), "cudaEventSynchronize");
      plans_.pop_back();
    }
    const auto plan = std::make_shared<FftPlan>(stream.ordinal(), type, length, rows);
    checkCufft(cufftSetAutoAllocation(plan->handle, 0), "cufftSetAutoAllocation");
    checkCufft(cufftMakePlanMany64(plan->handle, 1, &length, nullptr, 1, length, nullptr, 1, length, type, rows,
                                   &plan->workBytes),
               "planning");
    checkCufft(cufftSetStream(plan->handle, stream.handle()), "cufftSetStream");
    plans_.push_front(plan);
  }

  std::list<std::shared_ptr<const FftPlan>> plans_;
  cudaEvent_t lastUse_ = nullptr;
};

namespace gpu {
namespace {

/// Only cuFFT's plan knows the size of the work area, and making that plan allocates. So the step takes both itself.
template <class R>
void runFft(const Gpu& gpu, std::complex<R>* data, Index length, Index rows, bool isInverse) {
  constexpr bool kIsFloat = std::is_same_v<R, float>;
  const int direction = isInverse ? CUFFT_INVERSE : CUFFT_FORWARD;
  const auto transform = [&](const FftPlan& plan) {
    const auto release = [&gpu](void* block) { gpu.stream().free(block); };
    const std::unique_ptr<void, decltype(release)> work(
        plan.workBytes != 0 ? gpu.stream().allocate(plan.workBytes) : nullptr, release);
    checkCufft(cufftSetWorkArea(plan.handle, work.get()), "cufftSetWorkArea");
    if constexpr (kIsFloat) {
      auto* values = reinterpret_cast<cufftComplex*>(data);
      checkCufft(cufftExecC2C(plan.handle, values, values, direction), "the transform");
    } else {
      auto* values = reinterpret_cast<cufftDoubleComplex*>(data);
      checkCufft(cufftExecZ2Z(plan.handle, values, values, direction), "the transform");
    }
  };
  gpu.stream().withAttachment<FftPlans>(
      [&](FftPlans& plans) { plans.run(gpu.stream(), kIsFloat ? CUFFT_C2C : CUFFT_Z2Z, length, rows, transform); });
}

template <class R>
void fft(Gpu& gpu, std::complex<R>* data, Index length, Index rows, bool isInverse) {
  appendCall(
      gpu, [=](const Gpu& owner, std::complex<R>* values) { runFft(owner, values, length, rows, isInverse); }, data);
}

}  // namespace
}  // namespace gpu
}  // namespace weft::detail
#elif WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class R>
void fft(Gpu&, std::complex<R>*, Index, Index, bool) {
  static_assert(sizeof(R) == 0,
                "weft: fft on a GPU needs cuFFT; link the weft::cufft target, which defines WEFT_USE_CUFFT");
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
