// Finds how much of a computed node the views above it show, so that only that part is computed.
#pragma once

#include "../layout/slices.h"

namespace weft::detail {

/// The views between a node and its kernel, innermost first.
struct ViewChain {
  FunctionRef<StrideEditor&> apply;
  const ViewChain* outer;
};

/// Tries the views on a leaf whose address is its coordinates, each in a field of bits. A view that must copy the leaf
/// reads all that the leaf is by then.
class CoordinateProbe : Program {
 public:
  WEFT_HOST_LIBRARY explicit CoordinateProbe(IndexSpan extents) : Program(Purpose::Run), extents_(extents) {}

  /// False if the coordinates do not fit an address.
  WEFT_HOST_LIBRARY bool findShown(const ViewChain& views, StridedSlice& shown) {
    static constexpr ElementType kCoordinates{
        0, [](Program& probe, const Access&, const Access& from) { static_cast<CoordinateProbe&>(probe).note(from); },
        nullptr, &kUnreadType};
    Access leaf;
    leaf.type = &kCoordinates;
    int shift = 0;
    for (int axis = 0; axis < std::ssize(extents_); shift += bitsOf(axis++)) {
      if (shift + bitsOf(axis) > kMostBits) return false;
      leaf.add(axis, extents_[axis], Index{1} << shift);
    }
    shown_ = &shown;
    StrideEditor strides({&leaf, 1}, *this);
    for (const ViewChain* view = &views; view != nullptr && shown_ != nullptr; view = view->outer) view->apply(strides);
    note(leaf);
    return true;
  }

 private:
  static constexpr int kMostBits = 60;

  /// Room for a sign, and a gap that keeps modes from running on into the next axis.
  int bitsOf(int axis) const { return ceilLog2(extents_[axis]) + 2; }

  WEFT_HOST_LIBRARY void note(const Access& leaf) {
    StridedSlice* shown = std::exchange(shown_, nullptr);
    if (shown == nullptr) return;
    const auto forEachField = [&](Index fields, const auto& visit) {
      for (int axis = 0; axis < std::ssize(extents_); ++axis) {
        const Index half = Index{1} << (bitsOf(axis) - 1);
        const Index field = ((fields + half) & (2 * half - 1)) - half;
        visit(axis, field);
        fields = (fields - field) / (2 * half);
      }
    };
    forEachField(leaf.address, [&](int axis, Index coordinate) {
      shown->starts[axis] = coordinate;
      shown->counts[axis] = 1;
    });
    for (const Mode& mode : leaf.modes) {
      forEachField(mode.stride, [&](int axis, Index step) {
        shown->starts[axis] += std::min<Index>(step, 0) * (mode.extent - 1);
        shown->counts[axis] += std::abs(step) * (mode.extent - 1);
      });
    }
  }

  IndexSpan extents_;
  StridedSlice* shown_ = nullptr;
};

/// Makes `shown`, which is all of a node, the least box that the views read. False unless that is a small part.
WEFT_LIBRARY bool tryCrop(const ViewChain& views, StridedSlice& shown, bool isRepeated) {
  // A node that is used several times is cropped only where all its uses together are likely to cost less.
  const Index share = isRepeated ? 16 : 2;
  const PerSlot extents = shown.counts;
  return CoordinateProbe(extents).findShown(views, shown) && product(shown.counts) <= product(extents) / share;
}

/// Gives the dense values of a box the extents and the coordinates of the whole.
WEFT_LIBRARY Access asWhole(const Access& part, const StridedSlice& shown, IndexSpan extents, int layout) {
  Access whole;
  whole.type = part.type;
  whole.address = part.address;
  Index stride = part.type->size;
  for (const int axis : axesInLayout(allAxes(shown.rank()), layout)) {
    whole.add(axis, extents[axis], stride);
    whole.address -= shown.starts[axis] * stride;
    stride *= shown.counts[axis];
  }
  return whole;
}

}  // namespace weft::detail
