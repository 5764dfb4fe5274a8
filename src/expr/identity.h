#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>

#include "../core/config.h"

namespace weft::detail {

/// Padding may make equal states differ, which only costs a second evaluation.
template <class State>
bool isSameState(const State& a, const State& b) {
  if constexpr (std::is_empty_v<State>) {
    return true;
  } else if constexpr (std::is_trivially_copyable_v<State>) {
    return std::memcmp(&a, &b, sizeof(State)) == 0;  // NOLINT(bugprone-suspicious-memory-comparison)
  } else {
    return false;
  }
}

/// Tells the copies of one node from all other nodes, whatever state they hold.
class Identity {
 public:
  /// For a node that can be compared by its members. Small work would feel even a counter.
  struct None {};
  EIGEN_DEVICE_FUNC explicit Identity(None) {}

  EIGEN_DEVICE_FUNC Identity() {
#if !defined(__CUDA_ARCH__)
    static constinit thread_local std::uint64_t next = 0;
    if (next % kBlock == 0) next = freshBlock() + 1;
    number_ = next++;
#endif
  }

  std::uint64_t number() const { return number_; }
  bool operator==(const Identity& other) const { return number_ != 0 && number_ == other.number_; }
  bool operator<(const Identity& other) const { return number_ < other.number_; }

 private:
  static constexpr std::uint64_t kBlock = 4096;

  /// A shared library may have a counter of its own, so each starts from a place that its address gives.
  WEFT_COLD static std::uint64_t freshBlock() {
    static std::atomic<std::uint64_t> blocks = reinterpret_cast<std::uintptr_t>(&blocks) * 0x9E3779B97F4A7C15ULL >> 12;
    return blocks.fetch_add(1, std::memory_order_relaxed) * kBlock;
  }

  std::uint64_t number_ = 0;
};

}  // namespace weft::detail
