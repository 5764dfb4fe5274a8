// Loops as a kernel parameter.
#pragma once

#include "../core/divisor.h"
#include "../plan/lanes.h"

namespace weft::detail::gpu {

template <int Width>
struct Addresses {
  Addresses() = default;
  explicit Addresses(IndexSpan given) : at{} { std::copy_n(given.begin(), std::min<std::size_t>(given.size(), Width), at); }

  Index at[Width];
};

inline constexpr int kMaxLoops = 16;

/// Turns a flat index into an offset for each of Width operands. Indices are 32-bit where the space is small enough.
template <int Width, int MaxLoops = kMaxLoops>
class Space {
 public:
  Space() = default;
  WEFT_OUTLINE explicit Space(const Loops& loops) : size_(loops.size()), innerCount_(loops.count() - 1) {
    if (loops.count() > MaxLoops) {
      fail("assign: a GPU kernel folds at most ", MaxLoops, " axes that are not neighbours in memory, not ", loops.count());
    }
    const int columns = std::min(Width, loops.operands() + Loops::kSpareColumns);
    outermost_ = Addresses<Width>({loops.strides(innerCount_), static_cast<std::size_t>(columns)});
    for (int loop = 0; loop < innerCount_; ++loop) {
      inner_[loop].extent = loops.extent(loop);
      inner_[loop].reciprocal = 1 / static_cast<double>(loops.extent(loop));
      if (size_ <= kNarrowLimit) inner_[loop].divisor = Divisor(static_cast<std::uint32_t>(loops.extent(loop)));
      inner_[loop].strides = Addresses<Width>({loops.strides(loop), static_cast<std::size_t>(columns)});
    }
  }

  EIGEN_DEVICE_FUNC Index size() const { return size_; }

  EIGEN_DEVICE_FUNC WEFT_INLINE Addresses<Width> offset(Addresses<Width> addresses, Index index) const {
    if (innerCount_ != 0 && size_ <= kNarrowLimit) {
      auto rest = static_cast<std::uint32_t>(index);
      WEFT_NO_UNROLL
      for (int loop = 0; loop < innerCount_; ++loop) {
        const std::uint32_t outer = inner_[loop].divisor.divide(rest);
        add(addresses, inner_[loop].strides, rest - outer * inner_[loop].divisor.value());
        rest = outer;
      }
      index = rest;
    } else if (innerCount_ != 0) {
      WEFT_NO_UNROLL
      for (int loop = 0; loop < innerCount_; ++loop) {
        const Index outer = wideQuotient(index, inner_[loop].extent, inner_[loop].reciprocal);
        add(addresses, inner_[loop].strides, index - outer * inner_[loop].extent);
        index = outer;
      }
    }
    add(addresses, outermost_, index);
    return addresses;
  }

 private:
  static constexpr Index kNarrowLimit = std::numeric_limits<std::int32_t>::max();

  template <class Coordinate>
  EIGEN_DEVICE_FUNC WEFT_INLINE static void add(Addresses<Width>& addresses, const Addresses<Width>& strides, Coordinate coordinate) {
    WEFT_UNROLL
    for (int i = 0; i < Width; ++i) addresses.at[i] += coordinate * strides.at[i];
  }

  /// Exact below 2^51. An integer division would be a call, which costs every kernel registers.
  EIGEN_DEVICE_FUNC WEFT_INLINE static Index wideQuotient(Index index, Index extent, double reciprocal) {
    const auto guess = static_cast<Index>(static_cast<double>(index) * reciprocal);
    const Index rest = index - guess * extent;
    return guess + (rest >= extent ? 1 : 0) - (rest < 0 ? 1 : 0);
  }

  struct Loop {
    Divisor divisor;
    Index extent;
    double reciprocal;
    Addresses<Width> strides;
  };

  Index size_;
  int innerCount_;
  Addresses<Width> outermost_;
  Loop inner_[MaxLoops - 1];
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
        loadsArePacked(plan.loadsArePacked),
        storeIsPacked(plan.storeIsPacked) {}

  EIGEN_DEVICE_FUNC int countAt(Index counter) const { return counter < threshold ? fullCount : lastCount; }

  Addresses<Width> strides;
  Index threshold;
  int fullCount;
  int lastCount;
  bool loadsArePacked;
  bool storeIsPacked;
};

/// Calls `launch` on parts of a nest that each have few enough kept loops for a Space.
WEFT_OUTLINE inline void forEachPart(Nest& nest, FunctionRef<Nest&> launch) {
  if (nest.kept.count() <= kMaxLoops) return launch(nest);
  Loops outer(nest.count());
  while (nest.kept.count() > kMaxLoops) outer.take(nest.kept, kMaxLoops);
  for (Index index = 0; index < outer.size(); ++index) {
    Nest part = nest;
    outer.addOffsets(index, part.addresses.data());
    launch(part);
  }
}

}  // namespace weft::detail::gpu
