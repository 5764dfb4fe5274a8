// The SVD of one large square matrix. cuSOLVER's polar method is the fastest and the most accurate, but it perturbs a
// matrix that is nearly singular. Such a one starts again: in double if it was in float, and else by Jacobi's method.
#pragma once

#include <vector>

#include "cusolver.h"

#if WEFT_HAS_CUDA && defined(WEFT_USE_CUSOLVER)
namespace weft::detail::gpu {
namespace {

/// Whether this runs is known only once the program does, so it is not one of its steps.
template <class From, class To>
__global__ void convertKernel(const From* from, To* to, Index count) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) to[i] = convert<To>(from[i]);
}

template <class T>
struct SquareSvd {
  T* a;  ///< is lost
  T* u;
  RealOf<T>* values;
  T* v;
  int* status;
};

template <Decomposable T>
class PolarSvd {
  using Wide = std::conditional_t<Complex<T>, std::complex<double>, double>;
  static constexpr bool kIsWide = std::is_same_v<T, Wide>;
  static constexpr cusolverEigMode_t kVectors = CUSOLVER_EIG_MODE_VECTOR;

 public:
  PolarSvd(SolverHandles& handles, Index n) : n_(n) {
    callPolar(cusolverDnXgesvdp_bufferSize, handles, {}, &polarBytes_, &hostBytes_);
    std::size_t retryBytes = 0;
    if constexpr (kIsWide) {
      const SquareSvd<T> none{};
      callRoutine(routineFor<T>(0, cusolverDnDgesvdj_bufferSize, 0, cusolverDnZgesvdj_bufferSize), handles.solver(),
                  kVectors, 1, n, n, none.a, n, none.values, none.u, n, none.v, n, &jacobiSize_,
                  handles.jacobiSettings());
      retryBytes = jacobiSize_ * sizeof(T);
    } else {
      retryBytes = 3 * bytesOf<Wide>(n * n) + bytesOf<double>(n) + PolarSvd<Wide>(handles, n).workBytes();
    }
    workBytes_ = bytesOf<T>(n * n) + std::max(polarBytes_, retryBytes);
  }

  std::size_t workBytes() const { return workBytes_; }

  void run(SolverHandles& handles, cudaStream_t stream, SquareSvd<T> svd, std::byte* work) const {
    const Index area = n_ * n_;
    T* copy = take<T>(work, area);
    checkCuda(cudaMemcpyAsync(copy, svd.a, area * sizeof(T), cudaMemcpyDeviceToDevice, stream), "memcpy");
    std::vector<char> hostWork(hostBytes_);
    double perturbation = 0;
    callPolar(cusolverDnXgesvdp, handles, svd, work, polarBytes_, hostWork.data(), hostBytes_, svd.status,
              &perturbation);
    if (perturbation == 0) return;
    if constexpr (kIsWide) {
      callRoutine(routineFor<T>(0, cusolverDnDgesvdj, 0, cusolverDnZgesvdj), handles.solver(), kVectors, 1, n_, n_,
                  copy, n_, svd.values, svd.u, n_, svd.v, n_, take<T>(work, jacobiSize_), jacobiSize_, svd.status,
                  handles.jacobiSettings());
    } else {
      const SquareSvd<Wide> wide{take<Wide>(work, area), take<Wide>(work, area), take<double>(work, n_),
                                 take<Wide>(work, area), svd.status};
      convertAll(stream, copy, wide.a, area);
      PolarSvd<Wide>(handles, n_).run(handles, stream, wide, work);
      convertAll(stream, wide.u, svd.u, area);
      convertAll(stream, wide.values, svd.values, n_);
      convertAll(stream, wide.v, svd.v, area);
    }
  }

 private:
  template <class Element>
  static std::size_t bytesOf(Index count) {
    constexpr Index kAlignment = 256;  // As cudaMalloc's, which cuSOLVER expects.
    return ceilDiv(count * Index{sizeof(Element)}, kAlignment) * kAlignment;
  }

  template <class Element>
  static Element* take(std::byte*& work, Index count) {
    return reinterpret_cast<Element*>(std::exchange(work, work + bytesOf<Element>(count)));
  }

  template <class From, class To>
  static void convertAll(cudaStream_t stream, const From* from, To* to, Index count) {
    constexpr int kThreads = 256;
    convertKernel<<<ceilDiv(count, kThreads), kThreads, 0, stream>>>(from, to, count);
    checkCuda(cudaGetLastError(), "svd");
  }

  template <class Routine, class... Others>
  void callPolar(Routine routine, SolverHandles& handles, SquareSvd<T> svd, Others... others) const {
    const cudaDataType type = routineFor<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);
    const cudaDataType realType = kIsWide ? CUDA_R_64F : CUDA_R_32F;
    callRoutine(routine, handles.solver(), handles.parameters(), kVectors, 1, n_, n_, type, svd.a, n_, realType,
                svd.values, type, svd.u, n_, type, svd.v, n_, type, others...);
  }

  Index n_;
  std::size_t polarBytes_ = 0;
  std::size_t hostBytes_ = 0;
  std::size_t workBytes_ = 0;
  int jacobiSize_ = 0;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
