#pragma once

#include <cstring>
#include <vector>

#include "../expr/node.h"

namespace weft::detail {

/// A copy of the extents and elements that a node reads, which shows whether any has changed since.
class Snapshot {
 public:
  template <Node N>
  void take(const N& node) {
    bytes_.clear();
    isWhole_ = forEachRun(node, [this](const char* run, std::size_t size) {
      bytes_.insert(bytes_.end(), run, run + size);
      return true;
    });
  }

  template <Node N>
  bool matches(const N& node) const {
    std::size_t next = 0;
    return isWhole_ && forEachRun(node, [&](const char* run, std::size_t size) {
             next += size;
             return next <= bytes_.size() && (size == 0 || std::memcmp(&bytes_[next - size], run, size) == 0);
           });
  }

 private:
  /// False if `visit` says so, or if some of the memory cannot be seen as bytes.
  template <Node N, class Visit>
  static bool forEachRun(const N& node, const Visit& visit) {
    bool goesOn = !N::kHidesMemory;
    const auto run = [&](const auto* first, Index count) {
      goesOn = goesOn && visit(reinterpret_cast<const char*>(first), count * sizeof(*first));
    };
    forEachMemory(node, [&]<class Memory>(const Memory& memory) {
      const auto extents = memory.shape().extents;
      goesOn = goesOn && std::is_trivially_copyable_v<typename Memory::Scalar>;
      run(extents.data(), Memory::kRank);
      if constexpr (Memory::kIsDense) {
        run(memory.data(), product(extents));
      } else {
        Coords<Memory::kRank> coords{};
        for (bool more = product(extents) != 0; more && goesOn; more = advance<Memory::kLayout>(coords, extents))
          run(&memory.ref(coords), 1);
      }
    });
    return goesOn;
  }

  std::vector<char> bytes_;
  bool isWhole_ = false;
};

}  // namespace weft::detail
