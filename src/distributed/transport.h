// What the collectives need of MPI or NCCL. Every rank makes the same calls in the same order.
#pragma once

#include "../core/number_format.h"

namespace weft {

enum class Reduction { Sum, Product, Min, Max };

namespace detail {

inline constexpr int kEveryRank = -1;

/// A reduction that both libraries do as weft would.
struct NativeReduction {
  /// Their minimum and maximum may drop a NaN, and they would add 16-bit floats without a wider sum.
  bool exists() const {
    using Kind = NumberFormat::Kind;
    // MPICH 4.0 compares unsigned integers as signed ones.
    if (format.kind == Kind::Unsigned && (how == Reduction::Min || how == Reduction::Max)) return false;
    if (format.kind == Kind::Signed || format.kind == Kind::Unsigned) return format.bytes == 4 || format.bytes == 8;
    if (format.partBytes() != 4 && format.partBytes() != 8) return false;
    return how == Reduction::Sum || (how == Reduction::Product && format.kind == Kind::Float);
  }

  /// A complex number is summed as two real ones.
  Index parts(Index count) const { return count * (format.bytes / format.partBytes()); }

  /// One of a library's names for int32, int64, uint32, uint64, float32 and float64.
  template <class Type>
  Type typeAmong(const std::array<Type, 6>& types) const {
    const int kind = format.kind == NumberFormat::Kind::Signed     ? 0
                     : format.kind == NumberFormat::Kind::Unsigned ? 1
                                                                   : 2;
    return types[2 * kind + (format.partBytes() == 8 ? 1 : 0)];
  }

  NumberFormat format;
  Reduction how;
};

struct Message {
  void* data;
  Index bytes;
  int peer;
};

/// Pointers are to the device's memory, unless a member says otherwise.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  virtual ~Transport() = default;

  /// Collects a few bytes of host memory from each rank, and waits for them.
  virtual void allGatherOnHost(const void* own, void* all, int bytesEach) const = 0;

  virtual void sendAndReceive(const Message& out, const Message& in) const = 0;
  virtual void broadcast(void* data, Index bytes, int root) const = 0;
  /// In place. The root may be kEveryRank.
  virtual void reduce(void* data, Index count, NativeReduction reduction, int root) const = 0;

  /// These take equal parts in the order of the ranks, and are false if the library cannot count so far.
  virtual bool tryAllGather(const void* own, void* all, Index bytesEach) const = 0;
  virtual bool tryReduceScatter(const void* all, void* own, Index countEach, NativeReduction reduction) const = 0;

  int rank = 0;
  int size = 1;
};

}  // namespace detail
}  // namespace weft
