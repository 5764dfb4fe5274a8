// Fourier transforms by cuFFT.
#pragma once

#include <complex>
#include <list>

#include "../core/transform.h"
#include "../functor/complex_math.h"
#include "indexing/grid.h"

#if WEFT_HAS_CUDA && defined(WEFT_USE_CUFFT)
#include <cufftXt.h>

namespace weft::detail {

inline void checkCufft(cufftResult status, const char* operation) {
  if (status != CUFFT_SUCCESS) fail<DeviceError>("fft: ", operation, " failed with cuFFT status ", int{status});
}

/// What a plan depends on.
struct FftShape {
  bool operator==(const FftShape&) const = default;

  cufftType type;
  Index inner;
  int axes;
  Extents<Transform::kMostAxes> lengths;
  Index outer;
};

/// It owns no work area.
struct FftPlan {
  FftPlan(int gpu, const FftShape& given) : ordinal(gpu), shape(given) {
    checkCufft(cufftCreate(&handle), "cufftCreate");
  }
  FftPlan(const FftPlan&) = delete;
  ~FftPlan() {
    const GpuScope scope(ordinal, std::nothrow);
    cufftDestroy(handle);
  }

  int ordinal;
  FftShape shape;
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

  void run(const GpuStream& stream, const FftShape& shape, FunctionRef<const FftPlan&> transform) {
    const auto found =
        std::find_if(plans_.begin(), plans_.end(), [&](const auto& plan) { return plan->shape == shape; });
    found != plans_.end() ? plans_.splice(plans_.begin(), plans_, found) : add(stream, shape);
    transform(*plans_.front());
    if (isCapturing(stream.handle())) return GraphResources::keep(stream.handle(), plans_.front());
    checkCuda(cudaEventRecord(lastUse_, stream.handle()), "cudaEventRecord");
  }

 private:
  static constexpr std::size_t kMostPlans = 16;

  void add(const GpuStream& stream, const FftShape& shape) {
    if (isCapturing(stream.handle())) {
      fail<DeviceError>("fft: run a transform of lengths ", IndexSpan(shape.lengths).first(shape.axes),
                        " once before it is captured in a graph; a device keeps ", "the plans of its last ", kMostPlans,
                        " shapes");
    }
    if (lastUse_ == nullptr) checkCuda(cudaEventCreateWithFlags(&lastUse_, cudaEventDisableTiming), "cudaEventCreate");
    if (plans_.size() == kMostPlans) {
      checkCuda(cudaEventSynchronize(lastUse_), "cudaEventSynchronize");
      plans_.pop_back();
    }
    const auto plan = std::make_shared<FftPlan>(stream.ordinal(), shape);
    checkCufft(cufftSetAutoAllocation(plan->handle, 0), "cufftSetAutoAllocation");
    std::array<long long, Transform::kMostAxes> slowestFirst{};
    std::reverse_copy(shape.lengths.begin(), shape.lengths.begin() + shape.axes, slowestFirst.begin());
    // The batch is the faster axes if there are any. Or else it is the slower, and cuFFT ignores the strides.
    long long* embedding = shape.inner > 1 ? slowestFirst.data() : nullptr;
    checkCufft(cufftMakePlanMany64(plan->handle, shape.axes, slowestFirst.data(), embedding, shape.inner, 1, embedding,
                                   shape.inner, 1, shape.type, shape.inner * shape.outer, &plan->workBytes),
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
void runFft(const Gpu& gpu, const Transform& job) {
  constexpr cufftType kTypes[2][4] = {{CUFFT_C2C, CUFFT_C2C, CUFFT_R2C, CUFFT_C2R},
                                      {CUFFT_Z2Z, CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D}};
  const FftShape shape{kTypes[std::is_same_v<R, float> ? 0 : 1][static_cast<int>(job.kind)], job.inner, job.axes,
                       job.lengths, job.outer};
  const auto transform = [&](const FftPlan& plan) {
    const auto release = [&gpu](void* block) { gpu.stream().free(block); };
    const std::unique_ptr<void, decltype(release)> work(
        plan.workBytes != 0 ? gpu.stream().allocate(plan.workBytes) : nullptr, release);
    checkCufft(cufftSetWorkArea(plan.handle, work.get()), "cufftSetWorkArea");
    checkCufft(cufftXtExec(plan.handle, pointerAt<void>(job.in), pointerAt<void>(job.out),
                           isInverse(job.kind) ? CUFFT_INVERSE : CUFFT_FORWARD),
               "the transform");
  };
  gpu.stream().withAttachment<FftPlans>([&](FftPlans& plans) { plans.run(gpu.stream(), shape, transform); });
}

/// Half a spectrum has both of each pair of opposite frequencies in its first plane, and in the last of an even length.
/// cuFFT's result is undefined unless they are conjugates, so this leaves of them what NumPy would use.
template <class R>
struct MakeConjugates {
  __device__ void operator()(Index plane, Index place, Index batch) const {
    const Index j = place % lengths[1];
    const Index k = place / lengths[1];
    const Index opposite = (j == 0 ? 0 : lengths[1] - j) + lengths[1] * (k == 0 ? 0 : lengths[2] - k);
    if (opposite < place) return;
    const Index pitch = halfSpectrum(lengths[0]);
    std::complex<R>* first = spectrum + plane * (pitch - 1) + batch * pitch * lengths[1] * lengths[2];
    const auto mean = math::add(math::scaled(first[place * pitch], R(0.5)),
                                math::scaled(math::conjugate(first[opposite * pitch]), R(0.5)));
    first[opposite * pitch] = math::conjugate(mean);
    first[place * pitch] = opposite == place ? std::complex<R>(mean.real()) : mean;
  }
  void listAddresses(AddressList& list) { list.add(spectrum); }
  std::complex<R>* spectrum;
  Extents<Transform::kMostAxes> lengths;
};

template <class R>
void fft(Gpu& gpu, const Transform& job) {
  if (job.kind == TransformKind::ToReal) {
    const Grid planes{job.lengths[0] % 2 == 0 ? 2 : 1, job.lengths[1] * job.lengths[2], job.outer};
    forEach(gpu, "symmetrise", planes, MakeConjugates<R>{pointerAt<std::complex<R>>(job.in), job.lengths});
  }
  describe(gpu, job, sizeof(R));
  appendCall(gpu, &runFft<R>, job);
}

}  // namespace
}  // namespace gpu
}  // namespace weft::detail
#elif WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class R>
void fft(Gpu&, const Transform&) {
  static_assert(sizeof(R) == 0,
                "weft: fft on a GPU needs cuFFT; link the weft::cufft target, which defines WEFT_USE_CUFFT");
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
