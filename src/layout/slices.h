// Padding and rolling as a few slices, each of which is an ordinary strided store.
#pragma once

#include "stride_editor.h"

namespace weft::detail {

/// Evenly spaced elements along each axis.
struct StridedSlice {
  WEFT_HOST_LIBRARY explicit StridedSlice(IndexSpan extents)
      : starts(std::ssize(extents), 0), counts(extents), steps(std::ssize(extents), 1) {}
  StridedSlice(const StridedSlice&) = delete;
  WEFT_HOST_LIBRARY ~StridedSlice() {}  // NOLINT(modernize-use-equals-default): out of line

  int rank() const { return static_cast<int>(starts.size()); }
  WEFT_HOST_LIBRARY bool isEmpty() const { return product(counts) == 0; }

  WEFT_HOST_LIBRARY void operator()(StrideEditor& strides) const {
    for (int axis = 0; axis < rank(); ++axis) strides.slice(axis, starts[axis], counts[axis], steps[axis]);
  }

  PerSlot starts;
  PerSlot counts;
  PerSlot steps;
};

/// Visits slices that cover all of `extents` that is not in `inner`. They may cover `inner` too.
WEFT_LIBRARY void forEachBorder(IndexSpan extents, const StridedSlice& inner, FunctionRef<const StridedSlice&> visit) {
  StridedSlice rest(extents);
  if (inner.isEmpty() || !std::equal(inner.steps.begin(), inner.steps.end(), rest.steps.begin())) return visit(rest);
  for (int axis = rest.rank() - 1; axis >= 0; --axis) {
    rest.counts[axis] = inner.starts[axis];
    if (!rest.isEmpty()) visit(rest);
    rest.starts[axis] = inner.starts[axis] + inner.counts[axis];
    rest.counts[axis] = extents[axis] - rest.starts[axis];
    if (!rest.isEmpty()) visit(rest);
    rest.starts[axis] = inner.starts[axis];
    rest.counts[axis] = inner.counts[axis];
  }
}

/// Visits each slice of a rolled tensor with the slice that it comes from. `first` is the source of element 0.
WEFT_LIBRARY void forEachRolledSlice(IndexSpan extents, IndexSpan first,
                                     FunctionRef<const StridedSlice&, const StridedSlice&> visit) {
  AxisSet rolled = 0;
  for (int axis = 0; const Index shift : first) rolled |= AxisSet{shift != 0} << axis++;
  for (AxisSet wrapped = rolled;; wrapped = (wrapped - 1) & rolled) {
    StridedSlice to(extents);
    StridedSlice from(extents);
    for (int axis = 0; axis < to.rank(); ++axis) {
      const bool wraps = contains(wrapped, axis);
      to.counts[axis] = from.counts[axis] = wraps ? first[axis] : extents[axis] - first[axis];
      to.starts[axis] = wraps ? extents[axis] - first[axis] : 0;
      from.starts[axis] = wraps ? 0 : first[axis];
    }
    visit(to, from);
    if (wrapped == 0) return;
  }
}

}  // namespace weft::detail
