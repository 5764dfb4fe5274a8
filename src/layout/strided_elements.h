// Strided memory for a kernel that picks single elements of it.
#pragma once

#include <optional>

#include "../core/support/divisor.h"
#include "nest.h"

namespace weft::detail {

/// Finding an element by its strides takes as long as copying a few, so it pays where few of them are wanted.
inline bool areFew(Index wanted, Index all) { return all > 0 && wanted <= all / 4; }

/// The elements of an access, by their flat index in a layout.
template <class T>
class StridedElements {
 public:
  /// None if the access, which is not empty, is dense in that layout or has very many loops.
  static std::optional<StridedElements> of(const Access& access, int layout) {
    Loops loops = loopsOver({&access, 1}, ~AxisSet{0}, layout);
    loops.merge();
    if (loops.count() > kMostLoops || (loops.count() == 1 && loops.stride(0, 0) == sizeof(T))) return std::nullopt;
    return StridedElements(access.address, loops);
  }

  EIGEN_DEVICE_FUNC T& operator[](Index index) const {
    Index address = address_;
    for (int loop = 0; loop + 1 < count_; ++loop) address += extents_[loop].takeDigit(index) * strides_[loop];
    return *pointerAt<T>(address + index * strides_[count_ - 1]);
  }

  /// A function of i that gives element `first + i`, in a row of `count` whose first is a multiple of that.
  EIGEN_DEVICE_FUNC auto row(Index first, Index count) const {
    const bool isStraight = count_ == 1 || innermost_ % count == 0;
    return [this, first, isStraight, start = addressOf(&(*this)[first])](Index i) -> T& {
      return isStraight ? *pointerAt<T>(start + i * strides_[0]) : (*this)[first + i];
    };
  }

  void listAddresses(AddressList& list) { list.add(address_); }

 private:
  static constexpr int kMostLoops = 8;

  StridedElements(Index address, const Loops& loops)
      : address_(address), innermost_(loops.extent(0)), count_(loops.count()) {
    for (int loop = 0; loop < count_; ++loop) {
      extents_[loop] = {loops.extent(loop), loops.size()};
      strides_[loop] = loops.stride(loop, 0);
    }
  }

  Index address_;
  Index innermost_;
  int count_;
  IndexDivisor extents_[kMostLoops]{};
  Index strides_[kMostLoops]{};
};

/// The same row of dense elements.
template <class T>
EIGEN_DEVICE_FUNC auto rowIn(T* elements, Index first, Index /*count*/) {
  return [start = elements + first](Index i) -> T& { return start[i]; };
}
template <class T>
EIGEN_DEVICE_FUNC auto rowIn(const StridedElements<T>& elements, Index first, Index count) {
  return elements.row(first, count);
}

}  // namespace weft::detail
