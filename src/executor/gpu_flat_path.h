// Element-wise work on dense tensors of one layout on a GPU: one launch, with no loops to plan.
#pragma once

#include "dense_path.h"
#include "gpu_backend.h"

namespace weft::detail {
inline namespace WEFT_ABI {

template <class Device>
class FlatPlanner;

#if WEFT_HAS_CUDA
template <class Device>
class FlatPlanner {
 public:
  template <Node Source>
  static constexpr bool kMayDecline = gpu::kMayRealign<decltype(treeOf(std::declval<const Source&>()))>;

  /// False for work that does better with a plan.
  template <Node Destination, Node Source>
  static bool takes(const Destination& destination, const Source& source) {
    return !kMayDecline<Source> || gpu::areAligned(FlatOperands(destination, source).row.addresses);
  }

  FlatPlanner(const Device& device, Purpose purpose) : backend_(device, purpose) {}

  GpuBackend& backend() { return backend_; }

  template <Node Source>
  void admit(const Source& source) {
    backend_.admit(source);
  }

  template <Node Destination, Node Source>
  void plan(const Destination& destination, const Source& source) {
    using T = typename Destination::Scalar;
    FlatOperands operands(destination, source);
    const bool hasHazard = operands.hasHazard();
    auto& [count, row] = operands;
    if (count == 0) return;
    const auto tree = treeOf(source);
    if (hasHazard) row.addresses[0] = addressOf(backend_.template temporaryArray<T>(count));
    describeDense(backend_, "elementwise", count, row.addresses, row.strides, decltype(tree)::kOperations);
    gpu::storeDense(backend_, gpu::sharingCopies(tree), row.addresses, row.strides, count);
    if (hasHazard) backend_.copyBytes(destination.data(), pointerAt<T>(row.addresses[0]), count * Index{sizeof(T)});
  }

  bool tryRun() { return backend_.tryRun(); }

 private:
  GpuBackend backend_;
};
#endif

}  // namespace WEFT_ABI
}  // namespace weft::detail
