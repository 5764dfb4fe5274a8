// Checked calls into the CUDA runtime.
#pragma once

#include "../core/error.h"

#if WEFT_HAS_CUDA
#include <cuda_runtime.h>

#include <atomic>

namespace weft::detail {

WEFT_LIBRARY void checkCuda(cudaError_t status, const char* operation) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // The exception reports it, so it must not surface again in the user's next check.
  fail<DeviceError>(operation, ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status), ")");
}

/// For destructors, which cannot throw. At exit the runtime may be gone before them, which loses nothing.
WEFT_LIBRARY void warnCuda(cudaError_t status, const char* operation) {
  if (status == cudaSuccess || status == cudaErrorCudartUnloading) return;
  cudaGetLastError();
  std::fprintf(stderr, "weft: %s: %s\n", operation, cudaGetErrorString(status));
}

inline int currentGpu() {
  int ordinal = 0;
  checkCuda(cudaGetDevice(&ordinal), "GpuDevice: no GPU is usable");
  return ordinal;
}

/// Makes a GPU the thread's current one for a scope.
class GpuScope {
 public:
  explicit GpuScope(int ordinal) : previous_(currentGpu()), hasSwitched_(ordinal != previous_) {
    if (hasSwitched_) checkCuda(cudaSetDevice(ordinal), "cudaSetDevice");
  }
  /// For destructors.
  GpuScope(int ordinal, std::nothrow_t) {
    hasSwitched_ = cudaGetDevice(&previous_) == cudaSuccess && ordinal != previous_;
    if (hasSwitched_) warnCuda(cudaSetDevice(ordinal), "cudaSetDevice");
  }
  GpuScope(const GpuScope&) = delete;
  ~GpuScope() {
    if (hasSwitched_) warnCuda(cudaSetDevice(previous_), "cudaSetDevice");
  }

 private:
  int previous_ = 0;
  bool hasSwitched_;
};

/// Allows set-up calls that put no work on a stream while a graph is being captured.
class RelaxedCaptureScope {
 public:
  RelaxedCaptureScope() { warnCuda(cudaThreadExchangeStreamCaptureMode(&mode_), "capture mode"); }
  RelaxedCaptureScope(const RelaxedCaptureScope&) = delete;
  ~RelaxedCaptureScope() { warnCuda(cudaThreadExchangeStreamCaptureMode(&mode_), "capture mode"); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

inline bool isCapturing(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy) return false;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  warnCuda(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

/// Until then, no pointer is asked about, as the question would start CUDA.
inline std::atomic<bool> hasGpuDevice = false;

}  // namespace weft::detail
#endif
