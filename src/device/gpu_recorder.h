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

  /// A GpuTensor's memory lasts as long as the graph, whatever becomes of the tensor.
  void keep(const GpuDevice& owner, const void* block) {
    if (block != nullptr && kept_.insert(block).second)
      GraphResources::keep(device.stream(), GpuAccess::streamOf(owner).share(block));
  }

  /// So does that of another library's tensor that weft owns.
  void keep(std::shared_ptr<void> foreign) { foreign_.insert(std::move(foreign)); }

  /// Replays are ordered with the streams of the tensors that they use.
  void addOwner(const GpuDevice& owner) {
    const auto isSame = [&](const GpuDevice& other) { return other.stream() == owner.stream(); };
    if (!isSame(device) && std::none_of(otherOwners.begin(), otherOwners.end(), isSame)) otherOwners.push_back(owner);
  }

  /// Notes that memory has gone from one tensor to another. Null stands for the pool.
  static void noteMove(const void* block, const void* from, const void* to) {
    if (current != nullptr && block != nullptr)
      current->holders_.try_emplace(block, Holders{from, to}).first->second.last = to;
  }

  /// Whether the statements read a tensor that they leave with other memory. A replay would read its old values again.
  bool replacesAnInput() const {
    return std::any_of(holders_.begin(), holders_.end(), [&](const auto& entry) {
      const auto& [first, last] = entry.second;
      const auto address = reinterpret_cast<Index>(entry.first);
      const auto isRead = [&](const Use& use) { return !use.isOutput && use.range.begin == address; };
      return first != nullptr && first != last && std::any_of(uses.begin(), uses.end(), isRead);
    });
  }

  /// The bytes that are read, or else written, as ranges that are sorted and apart.
  std::vector<AddressRange> rangesUsed(bool asOutput) const {
    std::vector<AddressRange> ranges;
    for (const Use& use : uses) {
      if (use.isOutput != asOutput) continue;
      if (ranges.empty() || use.range.begin > ranges.back().end) ranges.push_back(use.range);
      ranges.back().end = std::max(ranges.back().end, use.range.end);
    }
    return ranges;
  }

  static inline thread_local GpuRecorder* current = nullptr;

  const GpuDevice device;
  std::vector<GpuDevice> otherOwners;
  std::set<Use> uses;
  Suspicion suspicion;  ///< of its own steps

 private:
  struct Holders {
    const void* first;
    const void* last;
  };

  std::map<const void*, Holders> holders_;
  std::multimap<std::size_t, void*> spare_;
  std::map<void*, std::size_t> sizes_;
  std::set<const void*> kept_;
  std::set<std::shared_ptr<void>> foreign_;
};

}  // namespace weft::detail
#endif
