#pragma once

#include <memory>

#include "../core/index_fault.h"
#include "cuda.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

/// A fault record on the current GPU.
class GpuFaults {
 public:
  /// A stream of its own keeps the clearing out of any graph that is being captured.
  GpuFaults() {
    const RelaxedCaptureScope relaxed;
    IndexFaultRecord* record = nullptr;
    checkCuda(cudaMalloc(&record, sizeof(*record)), "cudaMalloc");
    record_.reset(record);
    cudaStream_t stream = nullptr;
    checkCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
    const std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> owner(stream, &cudaStreamDestroy);
    clear(stream);
  }

  IndexFaultRecord* record() const { return record_.get(); }

  /// Throws the fault that the stream's work so far has recorded, if any, and forgets it.
  void raise(cudaStream_t stream) const {
    IndexFaultRecord copy{};
    checkCuda(cudaMemcpyAsync(&copy, record(), sizeof(copy), cudaMemcpyDeviceToHost, stream), "synchronize");
    checkCuda(cudaStreamSynchronize(stream), "synchronize");
    // Another stream may be in the middle of writing it.
    if (copy.priority == 0 || copy.isLocked != 0 || copy.fault.operation == nullptr) return;
    clear(stream);
    copy.fault.raise();
  }

 private:
  struct Free {
    void operator()(IndexFaultRecord* record) const { warnCuda(cudaFree(record), "cudaFree"); }
  };

  void clear(cudaStream_t stream) const {
    checkCuda(cudaMemsetAsync(record(), 0, sizeof(IndexFaultRecord), stream), "memset");
    checkCuda(cudaStreamSynchronize(stream), "synchronize");
  }

  std::unique_ptr<IndexFaultRecord, Free> record_;
};

}  // namespace weft::detail
#endif
