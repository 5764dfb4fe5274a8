// A run of statements that is planned once and repeated cheaply.
#pragma once

#include <functional>

#include "evaluate.h"

namespace weft {

/// What `record` returns. Its copies share one recording.
class Recording {
 public:
  explicit Recording(std::function<void()> replay) : replay_(std::move(replay)) {}

  /// Does the statements. On a GPU it does not wait for them, as they would not.
  void run() const { replay_(); }

 private:
  std::function<void()> replay_;
};

#if WEFT_HAS_CUDA
namespace detail {

class GpuRecording {
 public:
  GpuRecording(const GpuDevice& device, FunctionRef<> statements) : recorder_(device) {
    const cudaStream_t stream = device.stream();
    if (stream == nullptr || stream == cudaStreamLegacy)
      fail<DeviceError>("record: CUDA cannot capture the default stream; use a GpuDevice with a stream of its own");
    if (GpuRecorder::current != nullptr || isCapturing(stream))
      fail<DeviceError>("record: a recording is being made already, and cannot hold another");
    const GpuScope scope(device.ordinal());
    checkCuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "record");
    GpuRecorder::current = &recorder_;
    const std::exception_ptr error = caught(statements);
    GpuRecorder::current = nullptr;
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(graph, &cudaGraphDestroy);
    if (error) {
      cudaGetLastError();
      std::rethrow_exception(error);
    }
    checkCuda(status, "record");
    if (recorder_.replacesAnInput()) {
      fail<Error>(
          "record: a tensor that the statements read is left with other memory, by a swap, a move or a resize, which a "
          "replay cannot repeat; assign to it instead");
    }
    inputs_ = recorder_.rangesUsed(false);
    outputs_ = recorder_.rangesUsed(true);
    checkCuda(cudaGraphInstantiate(&graph_, graph), "record");
  }
  GpuRecording(const GpuRecording&) = delete;
  ~GpuRecording() { warnCuda(cudaGraphExecDestroy(graph_), "cudaGraphExecDestroy"); }

  /// Like one assignment that reads and writes all that the statements do.
  void run() const {
    const GpuStream& stream = GpuAccess::streamOf(recorder_.device);
    if (isCapturing(stream.handle())) fail<DeviceError>("Recording::run: a recording cannot run inside another");
    const GpuScope scope(stream.ordinal());
    Dependencies dependencies(stream);
    for (const GpuDevice& owner : recorder_.otherOwners) dependencies.addOwner(GpuAccess::streamOf(owner), {});
    dependencies.addSteps(recorder_.suspicion);
    dependencies.addSteps(stream.faults().suspicionOfAll(inputs_));
    for (const AddressRange& range : outputs_) dependencies.addOutput(range, false);
    dependencies.begin();
    const std::lock_guard lock(mutex_);
    checkCuda(cudaGraphLaunch(graph_, stream.handle()), "Recording::run");
  }

 private:
  GpuRecorder recorder_;
  std::vector<AddressRange> inputs_;
  std::vector<AddressRange> outputs_;
  cudaGraphExec_t graph_ = nullptr;
  mutable std::mutex mutex_;
};

}  // namespace detail
#endif

inline namespace WEFT_PUBLIC_ABI {

/// Records statements without doing them. A GPU calls `statements` now, and captures what they put on its stream. Any
/// other device calls them at each run.
template <AnyDevice Device, std::invocable Statements>
Recording record([[maybe_unused]] const Device& device, Statements statements) {
#if WEFT_HAS_CUDA
  if constexpr (std::derived_from<Device, GpuDevice>) {
    const auto graph = std::make_shared<const detail::GpuRecording>(device, [&] { statements(); });
    return Recording([graph] { graph->run(); });
  } else
#endif
  {
    return Recording([held = std::make_shared<Statements>(std::move(statements))] { (*held)(); });
  }
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
