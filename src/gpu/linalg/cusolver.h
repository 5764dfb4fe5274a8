// cuSOLVER and cuBLAS in C++ types: their handles, their statuses, and the routine for a scalar type.
#pragma once

#include <tuple>

#include "../../core/matrices.h"
#include "../common/gpu.h"

#if WEFT_HAS_CUDA && defined(WEFT_USE_CUSOLVER)
#include <cublas_v2.h>
#include <cusolverDn.h>

namespace weft::detail {

inline void checkSolver(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS) fail<DeviceError>("linalg: cuSOLVER failed with status ", int{status});
}
inline void checkSolver(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) fail<DeviceError>("linalg: cuBLAS failed: ", cublasGetStatusString(status));
}

/// What one stream keeps. Each part is made when it is first used, as that takes milliseconds.
class SolverHandles {
 public:
  /// Calls `use` with them, while no other thread does.
  template <class Use>
  static auto with(const Gpu& gpu, const Use& use) {
    return gpu.stream().withAttachment<SolverHandles>([&](SolverHandles& handles) {
      const RelaxedCaptureScope relaxed;
      handles.stream_ = gpu.stream().handle();
      return use(handles);
    });
  }

  cusolverDnHandle_t solver() {
    return made(solver_, cusolverDnCreate,
                [this](cusolverDnHandle_t fresh) { return cusolverDnSetStream(fresh, stream_); });
  }
  cublasHandle_t blas() {
    return made(blas_, cublasCreate, [this](cublasHandle_t fresh) { return cublasSetStream(fresh, stream_); });
  }
  cusolverDnParams_t parameters() {
    return made(parameters_, cusolverDnCreateParams, [](cusolverDnParams_t) { return CUSOLVER_STATUS_SUCCESS; });
  }
  gesvdjInfo_t jacobiSettings() {
    return made(jacobiSettings_, cusolverDnCreateGesvdjInfo,
                [](gesvdjInfo_t fresh) { return cusolverDnXgesvdjSetSortEig(fresh, 1); });
  }
  syevjInfo_t hermitianJacobiSettings() {
    return made(hermitianJacobiSettings_, cusolverDnCreateSyevjInfo,
                [](syevjInfo_t fresh) { return cusolverDnXsyevjSetSortEig(fresh, 1); });
  }

 private:
  template <class Handle, auto Destroy>
  using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::integral_constant<decltype(Destroy), Destroy>>;

  template <class Owner, class Create, class SetUp>
  static typename Owner::pointer made(Owner& owner, Create create, const SetUp& setUp) {
    if (!owner) {
      typename Owner::pointer handle = nullptr;
      checkSolver(create(&handle));
      Owner fresh(handle);
      checkSolver(setUp(handle));
      owner = std::move(fresh);
    }
    return owner.get();
  }

  cudaStream_t stream_ = nullptr;
  Owned<cusolverDnHandle_t, &cusolverDnDestroy> solver_;
  Owned<cublasHandle_t, &cublasDestroy> blas_;
  Owned<cusolverDnParams_t, &cusolverDnDestroyParams> parameters_;
  Owned<gesvdjInfo_t, &cusolverDnDestroyGesvdjInfo> jacobiSettings_;
  Owned<syevjInfo_t, &cusolverDnDestroySyevjInfo> hermitianJacobiSettings_;
};

/// An argument in the type that a routine declares for it: a size as an int, and std::complex as CUDA's.
template <class Parameter, class Argument>
Parameter asParameter(Argument argument) {
  if constexpr (std::is_pointer_v<Argument> && !std::is_convertible_v<Argument, Parameter>) {
    static_assert(sizeof(*argument) == sizeof(std::remove_pointer_t<Parameter>));
    return reinterpret_cast<Parameter>(argument);
  } else {
    return static_cast<Parameter>(argument);
  }
}

template <class Status, class... Parameters, class... Arguments>
void callRoutine(Status (*routine)(Parameters...), Arguments... arguments) {
  checkSolver(routine(asParameter<Parameters>(arguments)...));
}

/// One of the routines or codes for float, double and their complex types, which come in that order.
template <Decomposable T, class... Routines>
auto routineFor(Routines... routines) {
  return std::get<(Complex<T> ? 2 : 0) + (std::is_same_v<RealOf<T>, double> ? 1 : 0)>(std::tuple(routines...));
}

}  // namespace weft::detail
#endif
