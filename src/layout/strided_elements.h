// Strided memory for a kernel that picks single elements of it.
#pragma once

#include "../core/support/divisor.h"
#include "nest.h"

namespace weft::detail {

/// Finding an element by its strides takes as long as copying a few, so it pays where few of them are wanted.
inline bool areFew(Index wanted, Index all) { return wanted <= all / 4; }

/// The elements of an access, by their flat index in a layout.
template <class T>
class StridedElements {
 public:
  static constexpr int kMostLoops = 8;

  /// None of the loops is empty.
  StridedElements(Index address, const Loops& loops) : address_(address), count_(loops.count()) {
    for (int loop = 0; loop < count_; ++loop) {
      extents_[loop] = {loops.extent(loop), loops.size()};
      strides_[loop] = loops.stride(loop, 0);
    }
  }

  EIGEN_DEVICE_FUNC T& operator[](Index index) const {
    Index address = address_;
    for (int loop = 0; loop + 1 < count_; ++loop) address += extents_[loop].takeDigit(index) * strides_[loop];
    return *pointerAt<T>(address + index * strides_[count_ - 1]);
  }

  void listAddresses(AddressList& list) { list.add(address_); }

 private:
  Index address_;
  int count_;
  IndexDivisor extents_[kMostLoops]{};
  Index strides_[kMostLoops]{};
};

/// An access's own loops, in the order of a layout.
WEFT_LIBRARY Loops loopsInLayout(const Access& access, int layout) {
  Loops loops = loopsOver({&access, 1}, ~AxisSet{0}, layout);
  loops.merge();
  return loops;
}

}  // namespace weft::detail
