// Loops as a kernel parameter.
#pragma once

#include "../../core/support/divisor.h"
#include "lanes.h"

namespace weft::detail::gpu {
namespace {

template <class T, int Width>
struct PerOperand {
  PerOperand() = default;
  explicit PerOperand(IndexSpan given) : at{} {
    for (std::size_t i = 0; i < given.size() && i < Width; ++i) at[i] = static_cast<T>(given[i]);
  }

  void listAddresses(AddressList& list)
    requires std::is_same_v<T, Index>
  {
    list.addPlaces(at, Width);
  }

  T at[Width];
};

template <int Width>
using Addresses = PerOperand<Index, Width>;
/// Moving by a 32-bit step is one instruction.
template <int Width>
using Steps = PerOperand<int, Width>;

template <class T, int Width, class Stride, class Count>
EIGEN_DEVICE_FUNC WEFT_INLINE PerOperand<T, Width> moved(PerOperand<T, Width> addresses,
                                                         const PerOperand<Stride, Width>& strides, Count count) {
  WEFT_UNROLL
  for (int i = 0; i < Width; ++i) addresses.at[i] += static_cast<T>(count) * strides.at[i];
  return addresses;
}

/// Kernels count their pieces of work in 31 bits.
inline unsigned workCount(Index pieces) {
  if (pieces > std::numeric_limits<int>::max()) fail("assign: ", pieces, " tiles are too many for one GPU kernel");
  return static_cast<unsigned>(pieces);
}

inline constexpr int kMaxLoops = 16;

/// Transposes a flat index into an offset for each of Width operands, in 32-bit arithmetic if its size and strides fit.
template <int Width, int MaxLoops = kMaxLoops>
class LoopParams {
 public:
  LoopParams() = default;
  /// One loop, whose extent fits 31 bits.
  LoopParams(Index extent, const Steps<Width>& strides)
      : size_(extent), innerCount_(0), is32Bit_(true), outermost_(strides) {}
  WEFT_OUTLINE explicit LoopParams(const Loops& loops, int firstOperand = 0)
      : size_(loops.size()), innerCount_(loops.count() - 1), is32Bit_(size_ <= std::numeric_limits<int>::max()) {
    if (loops.count() > MaxLoops) {
      fail("assign: a GPU kernel folds at most ", MaxLoops, " axes that are not neighbours in memory, not ",
           loops.count());
    }
    const auto stridesOf = [&](int loop) {
      return IndexSpan(loops.strides(loop) + firstOperand, loops.operands() + Loops::kSpareColumns - firstOperand);
    };
    for (int loop = 0; loop <= innerCount_; ++loop) is32Bit_ = is32Bit_ && isNear(loops, loop);
    outermost_ = Steps<Width>(stridesOf(innerCount_));
    for (int loop = 0; loop <= innerCount_; ++loop) {
      const Index extent = std::max<Index>(loops.extent(loop), 1);
      if (is32Bit_) {
        narrow_[loop] = {Divisor(static_cast<std::uint32_t>(extent)), Steps<Width>(stridesOf(loop))};
      } else {
        wide_[loop] = {extent, loop == innerCount_ ? 0 : 1 / static_cast<double>(extent),
                       Addresses<Width>(stridesOf(loop))};
      }
    }
  }

  EIGEN_DEVICE_FUNC Index size() const { return size_; }

  EIGEN_DEVICE_FUNC WEFT_INLINE Addresses<Width> offset(Addresses<Width> addresses, Index index) const {
    if (is32Bit_) {
      auto rest = static_cast<std::uint32_t>(index);
      WEFT_NO_UNROLL
      for (int loop = 0; loop < innerCount_; ++loop) {
        const std::uint32_t outer = narrow_[loop].extent.divide(rest);
        addresses =
            moved(addresses, narrow_[loop].strides, static_cast<int>(rest - outer * narrow_[loop].extent.value()));
        rest = outer;
      }
      return moved(addresses, outermost_, static_cast<int>(rest));
    }
    WEFT_NO_UNROLL
    for (int loop = 0; loop <= innerCount_; ++loop) {
      const Index outer = wide_[loop].divide(index);
      addresses = moved(addresses, wide_[loop].strides, index - outer * wide_[loop].extent);
      index = outer;
    }
    return addresses;
  }

 private:
  struct Loop32 {
    Divisor extent;
    Steps<Width> strides;
  };

  struct Loop64 {
    /// Exact below 2^51. An integer division would be a call, which costs every kernel registers.
    EIGEN_DEVICE_FUNC WEFT_INLINE Index divide(Index index) const {
      const auto guess = static_cast<Index>(static_cast<double>(index) * reciprocal);
      const Index rest = index - guess * extent;
      return guess + (rest >= extent ? 1 : 0) - (rest < 0 ? 1 : 0);
    }

    Index extent;
    double reciprocal;
    Addresses<Width> strides;
  };

  Index size_;
  int innerCount_;
  bool is32Bit_;
  Steps<Width> outermost_;
  union {
    Loop32 narrow_[MaxLoops];
    Loop64 wide_[MaxLoops];
  };
};

/// A LanePlan as a kernel parameter.
template <int Width>
struct Lanes {
  Lanes() = default;
  explicit Lanes(const LanePlan& plan)
      : strides(plan.strides),
        threshold(plan.threshold),
        fullCount(plan.fullCount),
        lastCount(plan.lastCount),
        isPacked(plan.isPacked) {}

  /// Of dense operands: aligned vectors, or else lanes that are as far apart as there are threads.
  Lanes(const Steps<Width>& sizes, Index elements, int lanes, bool packed)
      : strides(sizes),
        threshold(elements / lanes),
        fullCount(lanes),
        lastCount(static_cast<int>(elements % lanes)),
        isPacked(packed) {
    if (packed) return;
    const Index threads = ceilDiv(elements, lanes);
    for (int& stride : strides.at) stride *= static_cast<int>(threads);
    fullCount = static_cast<int>(ceilDiv(elements, threads));
    lastCount = fullCount - 1;
    threshold = elements - lastCount * threads;
  }

  EIGEN_DEVICE_FUNC int countAt(Index counter) const { return counter < threshold ? fullCount : lastCount; }

  Steps<Width> strides;
  Index threshold;
  int fullCount;
  int lastCount;
  bool isPacked;
};

/// Calls `launch` on parts of a nest that each have few enough kept loops for a LoopParams.
WEFT_OUTLINE inline void forEachSubnest(Nest& nest, FunctionRef<Nest&> launch) {
  if (nest.kept.count() <= kMaxLoops) return launch(nest);
  Loops outer(nest.count());
  while (nest.kept.count() > kMaxLoops) outer.take(nest.kept, kMaxLoops);
  for (Index index = 0; index < outer.size(); ++index) {
    Nest part = nest;
    outer.addOffsets(index, part.addresses.data());
    launch(part);
  }
}

}  // namespace
}  // namespace weft::detail::gpu
