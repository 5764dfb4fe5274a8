// The algebra that views are written in: each operation edits the strides of every leaf below the view.
#pragma once

#include "../core/support/function_ref.h"
#include "../program/program.h"

namespace weft::detail {

/// The layout that an access is closer to.
WEFT_LIBRARY int layoutOf(const Access& access) {
  const Mode* fastest = nullptr;
  for (const Mode& mode : access.modes) {
    if (mode.stride != 0 && (fastest == nullptr || std::abs(mode.stride) < std::abs(fastest->stride))) fastest = &mode;
  }
  return fastest == nullptr || fastest->axis == std::countr_zero(access.axes()) ? ColMajor : RowMajor;
}

/// A destination that stands in for memory that has no strides, and is copied there after the assignment.
struct WriteBack {
  Access to;
  Access from;
};

using WriteBacks = SmallVector<WriteBack, 1>;

class StrideEditor {
 public:
  /// `writeBacks` is given if the leaves are destinations.
  StrideEditor(Span<Access> leaves, Program& program, WriteBacks* writeBacks = nullptr)
      : leaves_(leaves), program_(program), writeBacks_(writeBacks) {}

  /// Axis i becomes axis `newAxis[i]`.
  WEFT_HOST_LIBRARY void renumber(IndexSpan newAxis) {
    forEachLeaf([&](Access& leaf) {
      for (Mode& mode : leaf.modes) mode.axis = static_cast<int>(newAxis[mode.axis]);
    });
  }

  WEFT_HOST_LIBRARY void repeat(int axis, Index times) {
    forEachLeaf([&](Access& leaf) { leaf.add(axis, times, 0); });
  }

  /// Repeats along each of these axes, up to its extent.
  WEFT_HOST_LIBRARY void stretch(AxisSet axes, IndexSpan extents) {
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
      if (contains(axes, axis)) repeat(axis, extents[axis]);
    }
  }

  WEFT_HOST_LIBRARY void reshape(IndexSpan extents, int layout) {
    forEachLeaf([&](Access& leaf) {
      while (!tryReshape(leaf, extents, layout)) flatten(leaf, layout, ~AxisSet{0});
    });
  }

  WEFT_HOST_LIBRARY void slice(int axis, Index start, Index count, Index step) {
    forEachLeaf([&](Access& leaf) {
      Index first = start;
      if (trySlice(leaf, axis, first, count, step)) return;
      cropSlowestMode(leaf, axis, first, (count - 1) * step);
      flatten(leaf);
      trySlice(leaf, axis, first, count, step);
    });
  }

  /// The diagonal of two axes, in place of the first.
  WEFT_HOST_LIBRARY void diagonal(int axis, int other) {
    forEachLeaf([&](Access& leaf) {
      const Mode first = takeOnlyMode(leaf, axis);
      leaf.add(axis, first.extent, first.stride);
      const Index stride = takeOnlyMode(leaf, other).stride;
      leaf.add(axis, first.extent, stride + takeOnlyMode(leaf, axis).stride);
    });
  }

  /// Transposes `axis` into the taps of a window, and adds the window's positions to `patchAxis` as its slowest digit.
  WEFT_HOST_LIBRARY void slide(int axis, Index margin, Index taps, Index dilation, int patchAxis, Index positions,
                               Index step) {
    forEachLeaf([&](Access& leaf) {
      const Index stride = takeOnlyMode(leaf, axis).stride;
      leaf.address += margin * stride;
      if (taps > 1) leaf.add(axis, taps, dilation * stride);
      if (positions > 1) leaf.add(patchAxis, positions, step * stride);
    });
  }

  /// Gives every axis of a leaf one mode, by copying it.
  WEFT_HOST_LIBRARY void flatten(Access& leaf) {
    AxisSet varying = 0;
    for (const Mode& mode : leaf.modes) varying |= mode.stride != 0 ? axisBit(mode.axis) : 0;
    flatten(leaf, layoutOf(leaf), varying);
  }

  /// Leaves `axis` with at most one mode in every leaf.
  WEFT_HOST_LIBRARY void straighten(int axis) {
    forEachLeaf([&](Access& leaf) {
      const Mode mode = takeOnlyMode(leaf, axis);
      leaf.add(axis, mode.extent, mode.stride);
    });
  }

  /// False, with no change, if the leaf has no strides in that shape.
  static bool tryReshape(Access& leaf, IndexSpan extents, int layout) {
    Modes run;
    for (const int axis : axesInLayout(leaf.axes(), layout)) gather(leaf, axis, run);
    Modes reshaped;
    Mode* next = run.begin();
    for (const int axis : axesInLayout(allAxes(static_cast<int>(extents.size())), layout)) {
      for (Index missing = extents[axis]; missing > 1;) {
        const Index taken = std::min(missing, next->extent);
        if (std::max(missing, next->extent) % taken != 0) return false;
        reshaped.push({taken, next->stride, axis});
        missing /= taken;
        next->stride *= taken;
        next->extent /= taken;
        if (next->extent == 1) ++next;
      }
    }
    leaf.modes = reshaped;
    return true;
  }

 private:
  template <class Edit>
  void forEachLeaf(const Edit& edit) {
    for (Access& leaf : leaves_) {
      if (!leaf.isPinned) edit(leaf);
    }
  }

  /// Appends the modes of an axis to `run`, joining those that continue each other.
  WEFT_HOST_LIBRARY static void gather(const Access& leaf, int axis, Modes& run) {
    for (const Mode& mode : leaf.modes) {
      if (mode.axis != axis) continue;
      if (!run.empty() && run.end()[-1].extent * run.end()[-1].stride == mode.stride) {
        run.end()[-1].extent *= mode.extent;
      } else {
        run.push(mode);
      }
    }
  }

  WEFT_HOST_LIBRARY static void remove(Access& leaf, AxisSet axes) {
    for (Index i = leaf.modes.size() - 1; i >= 0; --i) {
      if (contains(axes, leaf.modes[i].axis)) leaf.modes.erase(i);
    }
  }

  WEFT_HOST_LIBRARY Mode takeOnlyMode(Access& leaf, int axis) {
    for (;; flatten(leaf)) {
      Modes run;
      gather(leaf, axis, run);
      if (run.size() > 1) continue;
      remove(leaf, axisBit(axis));
      return run.empty() ? Mode{1, 0, axis} : run[0];
    }
  }

  WEFT_HOST_LIBRARY void flatten(Access& leaf, int layout, AxisSet stored) {
    const Access flat = program_.temporaries().like(leaf, layout, stored);
    Access to = flat;
    Access from = leaf;
    remove(to, ~stored);
    remove(from, ~stored);
    program_.copy(to, from);
    if (writeBacks_ != nullptr) writeBacks_->push({from, to});
    leaf.address = leaf.type->table != nullptr ? tablePlaceholder(flat.address) : flat.address;
    leaf.modes = flat.modes;
  }

  static bool trySlice(Access& leaf, int axis, Index start, Index count, Index step) {
    Modes run;
    gather(leaf, axis, run);
    Modes sliced;
    Index first = start;
    for (const Mode& mode : run) {
      if (count == 1) break;
      const Index digit = first % mode.extent;
      const Index lastDigit = digit + (count - 1) * step;
      if (lastDigit >= 0 && lastDigit < mode.extent) {
        sliced.push({count, mode.stride * step, axis});
        break;
      }
      const bool coversMode =
          std::abs(step) == 1 && count % mode.extent == 0 && digit == (step > 0 ? 0 : mode.extent - 1);
      if (!coversMode) return false;
      sliced.push({mode.extent, mode.stride * step, axis});
      first /= mode.extent;
      count /= mode.extent;
    }
    leaf.address += leaf.offsetAt(axis, start);
    remove(leaf, axisBit(axis));
    for (const Mode& mode : sliced) leaf.modes.push(mode);
    return true;
  }

  /// Drops the whole tiles that a slice does not touch, so that a short slice of a long broadcast copies little.
  static void cropSlowestMode(Access& leaf, int axis, Index& start, Index reach) {
    Index slowest = leaf.modes.size() - 1;
    while (leaf.modes[slowest].axis != axis) --slowest;
    Mode& mode = leaf.modes[slowest];
    const Index tile = leaf.extent(axis) / mode.extent;
    const Index firstTile = std::min(start, start + reach) / tile;
    mode.extent = std::max(start, start + reach) / tile - firstTile + 1;
    leaf.address += firstTile * mode.stride;
    start -= firstTile * tile;
    if (mode.extent == 1) leaf.modes.erase(slowest);
  }

  Span<Access> leaves_;
  Program& program_;
  WriteBacks* writeBacks_;
};

/// Calls `write` with a view of a destination. If the view has no strides, it writes a copy that is then put back.
WEFT_LIBRARY void writeThroughView(Program& program, Access target, FunctionRef<StrideEditor&> view,
                                   FunctionRef<const Access&> write) {
  WriteBacks writeBacks;
  StrideEditor strides({&target, 1}, program, &writeBacks);
  view(strides);
  write(target);
  for (Index i = writeBacks.size() - 1; i >= 0; --i) program.copy(writeBacks[i].to, writeBacks[i].from);
}

}  // namespace weft::detail
