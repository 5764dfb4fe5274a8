// What a recording learns while its statements are captured, and keeps for its replays.
#pragma once

#include <map>
#include <set>

#include "gpu_device.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

class GpuRecorder {
 public:
  /// An operand's bytes.
  struct Use {
    bool operator<(const Use& other) const {
      return std::tie(range.begin, range.end, isOutput) < std::tie(other.range.begin, other.range.end, other.isOutput);
    }

    AddressRange range;
    bool isOutput;
  };

  explicit GpuRecorder(const GpuDevice& device) : device(device) {}

  /// The one that this thread is recording with on a stream, or null.
  static GpuRecorder* on(const GpuStream& stream) {
    return current != nullptr && current->device.stream() == stream.handle() ? current : nullptr;
  }

  /// Statements run one after another, so those that have ended leave their workspaces to the next.
  void* tryTakeWorkspace(std::size_t bytes) {
    constexpr std::size_t kMostRounded = std::size_t{64} << 20;
    if (const auto spare = spare_.lower_bound(bytes); spare != spare_.end()) return spare_.extract(spare).mapped();
    if (bytes < kMostRounded) bytes = std::bit_ceil(bytes);
    void* block = GpuAccess::streamOf(device).tryAllocateForGraph(bytes);
    if (block != nullptr) sizes_[block] = bytes;
    return block;
  }
  void releaseWorkspace(void* block) { spare_.emplace(sizes_.at(block), block); }

  /// A tensor's memory lasts as long as the graph, whatever becomes of the tensor.
  void keep(const GpuDevice& owner, const void* block) {
    if (!kept_.insert(block).second) return;
    GraphResources::keep(device.stream(), GpuAccess::streamOf(owner).share(block));
    const auto isSame = [&](const GpuDevice& other) { return other.stream() == owner.stream(); };
    if (!isSame(device) && std::none_of(otherOwners.begin(), otherOwners.end(), isSame)) otherOwners.push_back(owner);
  }

  static inline thread_local GpuRecorder* current = nullptr;

  const GpuDevice device;
  std::vector<GpuDevice> otherOwners;
  std::set<Use> uses;
  Suspicion suspicion;  ///< of its own steps

 private:
  std::multimap<std::size_t, void*> spare_;
  std::map<void*, std::size_t> sizes_;
  std::set<const void*> kept_;
};

}  // namespace weft::detail
#endif
