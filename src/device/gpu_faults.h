#pragma once

#include <memory>

#include "../core/fault.h"
#include "cuda.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

/// A fault record on the current GPU, and an alarm on the host that spares a copy while there is no fault.
class GpuFaults {
 public:
  /// A stream of its own keeps the clearing out of any graph that is being captured.
  GpuFaults() {
    const RelaxedCaptureScope relaxed;
    FaultRecord* record = nullptr;
    checkCuda(cudaMalloc(&record, sizeof(*record)), "cudaMalloc");
    record_.reset(record);
    int* alarm = nullptr;
    checkCuda(cudaHostAlloc(&alarm, sizeof(*alarm), cudaHostAllocMapped | cudaHostAllocPortable), "cudaHostAlloc");
    alarm_.reset(alarm);
    cudaStream_t stream = nullptr;
    checkCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
    const std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> owner(stream, &cudaStreamDestroy);
    clear(stream);
  }

  FaultRecord* record() const { return record_.get(); }

  /// Throws the fault that finished work has recorded, if any, and forgets it.
  void raise(cudaStream_t stream) const {
    if (alarm().load() == 0) return;
    FaultRecord copy{};
    checkCuda(cudaMemcpyAsync(&copy, record(), sizeof(copy), cudaMemcpyDeviceToHost, stream), "synchronize");
    checkCuda(cudaStreamSynchronize(stream), "synchronize");
    // Another stream may be in the middle of writing it.
    if (copy.priority == 0 || copy.isLocked != 0 || copy.fault.operation == nullptr) return;
    clear(stream);
    copy.fault.raise();
  }

 private:
  struct Free {
    void operator()(FaultRecord* record) const { warnCuda(cudaFree(record), "cudaFree"); }
    void operator()(int* alarm) const { warnCuda(cudaFreeHost(alarm), "cudaFreeHost"); }
  };

  std::atomic_ref<int> alarm() const { return std::atomic_ref<int>(*alarm_); }

  void clear(cudaStream_t stream) const {
    alarm().store(0);
    const FaultRecord clean{alarm_.get(), 0, 0, {}};
    checkCuda(cudaMemcpyAsync(record(), &clean, sizeof(clean), cudaMemcpyHostToDevice, stream), "memcpy");
    checkCuda(cudaStreamSynchronize(stream), "synchronize");
  }

  std::unique_ptr<FaultRecord, Free> record_;
  std::unique_ptr<int, Free> alarm_;
};

}  // namespace weft::detail
#endif
