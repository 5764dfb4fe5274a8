#pragma once

#include "../nodes/view.h"

namespace weft::detail {

struct AxisPlacement {
  Index before = 0;
  Index after = 0;
  Index step = 1;

  /// The length from the child's first element to its last.
  EIGEN_DEVICE_FUNC Index span(Index extent) const { return extent == 0 ? 0 : (extent - 1) * step + 1; }
};

/// How a window slides along one axis.
struct Window {
  Index taps = 1;
  Index step = 1;
  Index dilation = 1;

  EIGEN_DEVICE_FUNC Index span() const { return (taps - 1) * dilation + 1; }
  EIGEN_DEVICE_FUNC Index positions(Index extent) const { return ceilDiv(extent - span() + 1, step); }

  /// The padding that gives a position for every step along the axis.
  EIGEN_DEVICE_FUNC AxisPlacement samePadding(Index extent) const {
    const Index reach = (ceilDiv(extent, step) - 1) * step + span();
    const Index total = extent == 0 ? span() - 1 : std::max(reach - extent, Index{0});
    return {total / 2, total - total / 2, 1};
  }

  template <std::size_t Rank>
  EIGEN_DEVICE_FUNC void check(const char* operation, int axis, const std::array<Index, Rank>& in) const {
    if (taps < 1 || step < 1 || dilation < 1 || productOverflows(taps, dilation)) {
      fail(operation, ": patch extent ", taps, ", stride ", step, " and dilation ", dilation, " for axis ", axis,
           " of ", in, " must be positive and fit the index");
    }
  }
};

/// Slides windows over Count neighbouring axes, which become the patch's own axes. One more axis, the next slower in
/// memory, counts the patches. The `Skipped` fastest axes (an image's channels) are left as they are.
template <int InRank, int Layout, int Skipped, int Count>
struct Patches : ViewTraits<InRank + 1> {
  static_assert(Skipped + Count <= InRank, "weft: this tensor has too few axes for such patches");
  static constexpr int kRank = InRank + 1;
  static constexpr bool kWritable = false;

  /// `isCentred`: elements that no window reaches are split between both ends of an axis.
  EIGEN_DEVICE_FUNC Patches(const char* givenName, const std::array<Window, Count>& given, bool centred = false)
      : name(givenName), windows(given), isCentred(centred) {}

  EIGEN_DEVICE_FUNC Extents<kRank> extents(const Extents<InRank>& in) const {
    Extents<kRank> out{};
    for (int axis = 0; axis < InRank; ++axis) out[outAxis(axis)] = in[axis];
    Extents<Count> positions{};
    for (int i = 0; i < Count; ++i) {
      const int axis = windowAxis(i);
      windows[i].check(name, axis, in);
      if (windows[i].span() > in[axis] + 1) {
        fail(name, ": a patch that spans ", windows[i].span(), " does not fit axis ", axis, " of ", in);
      }
      out[outAxis(axis)] = windows[i].taps;
      positions[i] = windows[i].positions(in[axis]);
    }
    out[kPatchAxis] = product(positions);
    checkExtents(name, out);
    return out;
  }

  EIGEN_DEVICE_FUNC Coords<InRank> source(const Coords<kRank>& coords, const Extents<InRank>& in) const {
    Coords<InRank> from{};
    for (int axis = 0; axis < InRank; ++axis) from[axis] = coords[outAxis(axis)];
    Index patch = coords[kPatchAxis];
    for (int i = 0; i < Count; ++i) {
      const int axis = windowAxis(i);
      const Index positions = windows[i].positions(in[axis]);
      from[axis] = margin(i, in) + from[axis] * windows[i].dilation + patch % positions * windows[i].step;
      patch /= positions;
    }
    return from;
  }

  void apply(auto& strides, const Extents<InRank>& in) const {
    Extents<InRank> renumbered{};
    for (int axis = 0; axis < InRank; ++axis) renumbered[axis] = outAxis(axis);
    strides.renumber(renumbered);
    for (int i = 0; i < Count; ++i) {
      const int axis = windowAxis(i);
      const Window& window = windows[i];
      strides.slide(outAxis(axis), margin(i, in), window.taps, window.dilation, kPatchAxis, window.positions(in[axis]),
                    window.step);
    }
  }

  Strided<kRank> strided(const Strided<InRank>& child, const Extents<InRank>& in) const {
    Strided<kRank> out{child.at(source({}, in)), {}};
    for (int axis = 0; axis < InRank; ++axis) out.strides[outAxis(axis)] = child.strides[axis];
    for (int i = 0; i < Count; ++i) {
      const Window& window = windows[i];
      if (i == 0) out.strides[kPatchAxis] = std::min(window.step, in[windowAxis(0)]) * child.strides[windowAxis(0)];
      out.strides[outAxis(windowAxis(i))] *= window.taps > 1 ? window.dilation : 0;
    }
    return out;
  }
  Index runAt(int axis, Index coordinate, const Extents<InRank>& in) const {
    if constexpr (Count > 0) {
      if (axis == kPatchAxis) {
        const Index positions = windows[0].positions(in[windowAxis(0)]);
        return positions - coordinate % positions;
      }
    }
    return std::numeric_limits<Index>::max();
  }

  const char* name;
  std::array<Window, Count> windows;  ///< fastest axis first
  bool isCentred;

 private:
  static constexpr int kPatchAxis = axisInLayout(Layout, kRank, Skipped + Count);

  EIGEN_DEVICE_FUNC static int windowAxis(int i) { return axisInLayout(Layout, InRank, Skipped + i); }
  EIGEN_DEVICE_FUNC static int outAxis(int axis) { return axis < kPatchAxis ? axis : axis + 1; }

  EIGEN_DEVICE_FUNC Index margin(int i, const Extents<InRank>& in) const {
    return isCentred ? (in[windowAxis(i)] - windows[i].span()) % windows[i].step / 2 : 0;
  }
};

}  // namespace weft::detail
