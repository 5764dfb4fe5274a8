// What ties an assignment to other work on the GPU: the streams that own its operands, and the errors in their data.
#pragma once

#include "../../core/support/small_vector.h"
#include "../../device/gpu_recorder.h"
#include "../../device/shared_work.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

class Dependencies {
 public:
  explicit Dependencies(const GpuStream& stream) : stream_(stream), recorder_(GpuRecorder::on(stream)) {}
  Dependencies(const Dependencies&) = delete;

  /// If anything has run, its outputs carry its errors, and later work on the operands' streams waits for it.
  WEFT_HOST_LIBRARY ~Dependencies() {
    if (!hasBegun_) return;
    if (recorder_ != nullptr) recorder_->suspicion |= suspicion_;
    for (const auto& [range, isWhole] : outputs_) stream_.faults().mark(range, suspicion_, isWhole);
    stream_.suspect(suspicion_);
    for (const GpuStream* owner : otherStreams_) {
      owner->suspect(suspicion_);
      if (caught([&] { owner->waitFor(stream_); })) warnCuda(stream_.finish(), "assign");
    }
  }

  /// Checks that this GPU can reach a GpuTensor.
  WEFT_HOST_LIBRARY void addOwner(const GpuStream& owner, IndexSpan extents) {
    if (owner.ordinal() != stream_.ordinal()) {
      fail<DeviceError>("assign: GPU ", stream_.ordinal(), " cannot reach the GpuTensor ", extents, " on GPU ",
                        owner.ordinal());
    }
    if (owner.handle() != stream_.handle() && std::count(otherStreams_.begin(), otherStreams_.end(), &owner) == 0)
      otherStreams_.push(&owner);
  }

  /// The same for the memory of a map.
  WEFT_HOST_LIBRARY void checkPointer(const void* pointer, IndexSpan extents) const {
    cudaPointerAttributes attributes{};
    checkCuda(cudaPointerGetAttributes(&attributes, pointer), "cudaPointerGetAttributes");
    // Some GPUs can read any host memory, but nothing would keep that alive until they have.
    if (attributes.devicePointer == pointer && attributes.type != cudaMemoryTypeUnregistered) return;
    fail<DeviceError>("assign: GPU ", stream_.ordinal(), " cannot reach the tensor ", extents, ", which is in ",
                      attributes.type == cudaMemoryTypeDevice ? "another GPU's" : "host",
                      " memory; copy it into a GpuTensor");
  }

  WEFT_HOST_LIBRARY void addInput(AddressRange range) {
    suspicion_ |= stream_.faults().suspicionOf(range);
    if (recorder_ != nullptr) recorder_->uses.insert({range, false});
  }
  WEFT_HOST_LIBRARY void addOutput(AddressRange range, bool isWhole) {
    outputs_.push({range, isWhole});
    if (recorder_ != nullptr) recorder_->uses.insert({range, true});
  }
  /// For a replay, whose steps got their tickets when they were recorded.
  void addSteps(const Suspicion& steps) { suspicion_ |= steps; }

  /// Null unless the work is being recorded.
  GpuRecorder* recorder() const { return recorder_; }

  /// Lets steps report errors, to the stream's record.
  WEFT_HOST_LIBRARY void claimRecord(FaultLedger::Drain drain) { record_ = stream_.faultRecord(drain); }

  /// Where one step reports the errors in its data. Without a record, it leads nowhere.
  WEFT_HOST_LIBRARY FaultSink faultSink() {
    if (record_ < 0) return {};
    const FaultSink sink{stream_.faults().recordAt(record_), FaultSink::nextTicket()};
    suspicion_ |= {sink.ticket, sink.ticket, std::uint64_t{1} << record_};
    return sink;
  }

  /// Call it before steps run.
  WEFT_HOST_LIBRARY void begin() {
    hasBegun_ = true;
    for (; awaited_ < otherStreams_.size(); ++awaited_) stream_.waitFor(*otherStreams_[awaited_]);
  }

  /// Call it before the host waits for the steps so far, so that it gets their errors.
  void suspect() const { stream_.suspect(suspicion_); }

 private:
  struct Output {
    AddressRange range;
    bool isWhole;
  };

  const GpuStream& stream_;
  GpuRecorder* recorder_;
  SmallVector<const GpuStream*, 2> otherStreams_;
  Index awaited_ = 0;
  SmallVector<Output, 2> outputs_;
  Suspicion suspicion_;
  int record_ = -1;
  bool hasBegun_ = false;
};

}  // namespace weft::detail
#endif
