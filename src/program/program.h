#pragma once

#include "../core/support/small_vector.h"
#include "../core/trace.h"
#include "../layout/access.h"
#include "report.h"

namespace weft::detail {

/// What one assignment's planning shares with the back end that runs it, which derives from this class.
class Program {
 public:
  /// With a report, kernels and temporaries are written into it and nothing runs.
  explicit Program(Plan* report) : report_(report) {}
  Program(const Program&) = delete;

  Plan* report() const { return report_; }

  /// Whether anyone wants to know the kernels.
  bool isWatched() const { return report_ != nullptr || listeners.areThere; }

  /// Tells them of one. True if it must not run.
  WEFT_COLD bool announce(Plan::Kernel kernel) const {
    if (report_ == nullptr) {
      logStep(lineOf(kernel));
      range_.begin(titleOf(kernel));
      return false;
    }
    report_->bytes += kernel.bytes;
    report_->flops += kernel.flops;
    report_->kernels.push_back(std::move(kernel));
    return true;
  }

  WEFT_OUTLINE Access temporary(const ElementType* type, IndexSpan extents, int layout) {
    Access access;
    access.type = type;
    access.address = allocate(type, setDense(access, extents, layout));
    return access;
  }

  WEFT_OUTLINE Index allocate(const ElementType* type, Index count) {
    if (type->size == 0) return 0;
    return report_ != nullptr ? pretendToAllocate(bytesFor(count, type->size)) : type->allocate(*this, count);
  }

  /// A temporary with the extents of `like` and one mode for each of `axes`. It repeats along the other axes. Room for
  /// further copies follows it.
  WEFT_OUTLINE Access temporaryLike(const Access& like, int layout, AxisSet axes = ~AxisSet{0}, Index copies = 1) {
    Access access;
    access.type = like.type->table != nullptr ? like.type->table : like.type;
    Index count = 1;
    for (const int axis : axesInLayout(like.axes(), layout)) {
      access.add(axis, like.extent(axis), contains(axes, axis) ? count * std::max<Index>(access.type->size, 1) : 0);
      count *= contains(axes, axis) ? like.extent(axis) : 1;
    }
    access.address = allocate(access.type, count * copies);
    return access;
  }

  void copy(const Access& to, const Access& from) { from.type->copy(*this, to, from); }

 protected:
  static void logTemporary(std::size_t bytes) {
    if (listeners.wantLog) logStep(join({"temporary: ", bytes, " bytes"}));
  }

  /// An aligned address above any real one, so that a reported plan is the one that would run.
  Index pretendToAllocate(std::size_t bytes) {
    constexpr Index kAlignment = 256;
    ++report_->temporaries;
    report_->temporaryBytes += static_cast<Index>(bytes);
    return std::exchange(nextPretended_, nextPretended_ + roundUp(static_cast<Index>(bytes), kAlignment));
  }

 private:
  Plan* report_;
  mutable TraceRange range_;
  Index nextPretended_ = Index{1} << 60;
};

}  // namespace weft::detail
