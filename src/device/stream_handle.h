#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "cuda.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

/// A stream that is made here, adopted, or named by the address where it will be by the time it is first used.
class StreamHandle {
 public:
  struct Source {
    std::optional<cudaStream_t> adopted = std::nullopt;
    const cudaStream_t* later = nullptr;
  };

  /// A stream that is made here is ordered with the default stream, as plain cudaMemcpy calls expect.
  void open(const Source& source) {
    isOwner_ = !source.adopted && source.later == nullptr;
    if (isOwner_) checkCuda(cudaStreamCreate(&handle_), "cudaStreamCreate");
    if (source.adopted) handle_ = *source.adopted;
    later_ = source.later;
    thread_ = std::this_thread::get_id();
  }

  StreamHandle() = default;
  StreamHandle(const StreamHandle&) = delete;
  ~StreamHandle() {
    if (isOwner_) warnCuda(cudaStreamDestroy(handle_), "cudaStreamDestroy");
  }

  bool isOwner() const { return isOwner_; }

  /// Whether the handle stands for another stream on this thread than on the one that adopted it.
  bool isForeign() const {
    if (later_ != nullptr) std::call_once(isRead_, [this] { handle_ = *later_; });
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
    if (handle_ == nullptr) return thread_ != std::this_thread::get_id();
#endif
    return handle_ == cudaStreamPerThread && thread_ != std::this_thread::get_id();
  }

  const cudaStream_t& get() const {
    if (isForeign()) {
      fail<DeviceError>(
          "GpuDevice: cudaStreamPerThread is another stream on each thread, so only the thread that made "
          "the device can use it or its tensors");
    }
    return handle_;
  }

 private:
  mutable cudaStream_t handle_ = nullptr;
  const cudaStream_t* later_ = nullptr;
  mutable std::once_flag isRead_;
  std::thread::id thread_;
  bool isOwner_ = false;
};

}  // namespace weft::detail
#endif
