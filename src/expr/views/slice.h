// The views that pick evenly spaced elements along each axis.
#pragma once

#include <algorithm>

#include "../nodes/view.h"

namespace weft::detail {

struct AxisRange {
  Index start;
  Index count;
  Index step;
};

/// `Ranges::along(axis, in)` checks its arguments and says which elements of that axis are taken.
template <int Rank, class Ranges>
struct RangeView : ViewTraits<Rank> {
  static constexpr bool kCrops = true;
  static constexpr bool kIsAffine = true;
  static constexpr bool kShowsABox = requires(Ranges slice) { slice.sizes; };

  EIGEN_DEVICE_FUNC explicit RangeView(const Ranges& given) : ranges(given) {}

  EIGEN_DEVICE_FUNC Extents<Rank> extents(const Extents<Rank>& in) const {
    Extents<Rank> out{};
    for (int axis = 0; axis < Rank; ++axis) out[axis] = ranges.along(axis, in).count;
    return out;
  }

  EIGEN_DEVICE_FUNC Coords<Rank> source(Coords<Rank> coords, const Extents<Rank>& in) const {
    for (int axis = 0; axis < Rank; ++axis) {
      const AxisRange range = ranges.along(axis, in);
      coords[axis] = range.start + coords[axis] * range.step;
    }
    return coords;
  }

  void apply(auto& strides, const Extents<Rank>& in) const {
    for (int axis = 0; axis < Rank; ++axis) {
      const AxisRange range = ranges.along(axis, in);
      strides.slice(axis, range.start, range.count, range.step);
    }
  }

  WEFT_HOT Strided<Rank> strided(Strided<Rank> child, const Extents<Rank>& in) const {
    for (int axis = 0; axis < Rank; ++axis) {
      const AxisRange range = ranges.along(axis, in);
      child.address += range.start * child.strides[axis];
      child.strides[axis] *= range.count > 1 ? range.step : 0;
    }
    return child;
  }

  Ranges ranges;
};

template <int Rank>
struct SliceRanges {
  EIGEN_DEVICE_FUNC AxisRange along(int axis, const Extents<Rank>& in) const {
    if (offsets[axis] < 0 || sizes[axis] < 0 || offsets[axis] > in[axis] - sizes[axis]) {
      fail("slice: offsets ", offsets, " and extents ", sizes, " do not fit axis ", axis, " of ", in);
    }
    return {offsets[axis], sizes[axis], 1};
  }
  Extents<Rank> offsets;
  Extents<Rank> sizes;
};

template <int Rank>
struct StrideRanges {
  EIGEN_DEVICE_FUNC AxisRange along(int axis, const Extents<Rank>& in) const {
    if (steps[axis] < 1) fail("stride: step ", steps[axis], " of ", steps, " for ", in, " is not positive");
    return {0, ceilDiv(in[axis], steps[axis]), steps[axis]};
  }
  Extents<Rank> steps;
};

/// Bounds outside the axis are clamped to it, and negative ones do not count from the end.
template <int Rank>
struct StridedSliceRanges {
  EIGEN_DEVICE_FUNC AxisRange along(int axis, const Extents<Rank>& in) const {
    const Index step = steps[axis];
    if (step == 0) fail("stridedSlice: step 0 in ", steps, " for ", in);
    const Index lowest = step > 0 ? 0 : -1;
    const Index start = std::min(std::max(starts[axis], lowest), in[axis] + lowest);
    const Index distance = std::min(std::max(stops[axis], lowest), in[axis] + lowest) - start;
    if (distance == 0 || (distance > 0) != (step > 0)) return {0, 0, 1};
    return {start, (distance - (step > 0 ? 1 : -1)) / step + 1, step};
  }
  Extents<Rank> starts;
  Extents<Rank> stops;
  Extents<Rank> steps;
};

template <int Rank>
struct ReverseRanges {
  EIGEN_DEVICE_FUNC AxisRange along(int axis, const Extents<Rank>& in) const {
    return flags[axis] != 0 ? AxisRange{in[axis] - 1, in[axis], -1} : AxisRange{0, in[axis], 1};
  }
  Extents<Rank> flags;
};

template <int Rank>
struct Reverse : RangeView<Rank, ReverseRanges<Rank>> {
  static constexpr bool kIsInvertible = true;
  static constexpr bool kCrops = false;
  EIGEN_DEVICE_FUNC explicit Reverse(const Extents<Rank>& flags) : Reverse::RangeView({flags}) {}
  void invert(auto& strides, const Extents<Rank>& in) const { this->apply(strides, in); }
};

template <Node N>
auto sliceNode(N node, const Box<N::kRank>& box) {
  return ViewNode(RangeView<N::kRank, SliceRanges<N::kRank>>({box.start, box.extents}), std::move(node));
}

template <template <int> class Ranges, int Rank, class... Arguments>
EIGEN_DEVICE_FUNC auto rangeView(const PerAxis<Rank>& first, const Arguments&... others) {
  return RangeView<Rank, Ranges<Rank>>({first.values, others.values...});
}

}  // namespace weft::detail
