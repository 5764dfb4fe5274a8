// The one view of a tensor whose rank is chosen at run time. Such a tensor is a column-major vector with a list of
// extents, so the view leads from rank 1 to rank 1. It leaves that axis with a mode for each true axis, and the kernels
// see the loops that they would see for a fixed rank.
#pragma once

#include "../core/support/small_vector.h"
#include "../expr/views/slice.h"
#include "lists.h"

namespace weft::detail {

struct AxisMap {
  /// An input's axis moves with an output's, or stays at `start`. An output's axis that moves none repeats the input.
  struct Source {
    static constexpr Index kFixed = -1;
    Index axis;
    Index start = 0;
    Index step = 1;
  };

  static AxisMap shuffle(IndexSpan in, IndexSpan order) {
    AxisMap map{{in.begin(), in.end()}, picked(in, order), std::vector<Source>(in.size(), {0})};
    for (Index axis = 0; axis < std::ssize(order); ++axis) map.sources[order[axis]].axis = axis;
    return map;
  }

  /// `along(axis)` gives the elements of each axis that are taken.
  template <std::invocable<Index> Along>
  static AxisMap ranges(IndexSpan in, const Along& along) {
    AxisMap map{{in.begin(), in.end()}, {}, {}};
    for (Index axis = 0; axis < std::ssize(in); ++axis) {
      const AxisRange range = along(axis);
      map.out.push_back(range.count);
      map.sources.push_back({axis, range.start, range.step});
    }
    return map;
  }

  static AxisMap slice(IndexSpan in, const RuntimeIndices& givenOffsets, const RuntimeIndices& givenExtents) {
    const IndexSpan offsets = givenOffsets.forAxesOf("slice", in);
    const IndexSpan sizes = givenExtents.forAxesOf("slice", in);
    return ranges(in, [&](Index axis) {
      if (offsets[axis] < 0 || sizes[axis] < 0 || offsets[axis] > in[axis] - sizes[axis])
        fail("slice: offsets ", offsets, " and extents ", sizes, " do not fit axis ", axis, " of ", in);
      return AxisRange{offsets[axis], sizes[axis], 1};
    });
  }

  static AxisMap stride(IndexSpan in, const RuntimeIndices& given) {
    const IndexSpan steps = given.forAxesOf("stride", in);
    return ranges(in, [&](Index axis) { return StrideRanges<1>{{steps[axis]}}.along(0, {in[axis]}); });
  }

  static AxisMap stridedSlice(IndexSpan in, const RuntimeIndices& starts, const RuntimeIndices& stops,
                              const RuntimeIndices& steps) {
    for (const RuntimeIndices* list : {&starts, &stops, &steps}) list->forAxesOf("stridedSlice", in);
    return ranges(in, [&](Index axis) {
      return StridedSliceRanges<1>{{starts.values[axis]}, {stops.values[axis]}, {steps.values[axis]}}.along(0,
                                                                                                            {in[axis]});
    });
  }

  static AxisMap reverse(IndexSpan in, const RuntimeIndices& given) {
    const IndexSpan flags = given.forAxesOf("reverse", in);
    return ranges(in, [&](Index axis) { return ReverseRanges<1>{{flags[axis]}}.along(0, {in[axis]}); });
  }

  static AxisMap chip(IndexSpan in, Index offset, Index givenAxis) {
    const Index axis = checkedAxis("chip", givenAxis, in);
    if (offset < 0 || offset >= in[axis]) fail("chip: offset ", offset, " is out of range for axis ", axis, " of ", in);
    AxisMap map = shuffle(in, IndexSpan(axesFirst({axis}, std::ssize(in))).subspan(1));
    map.sources[axis] = {Source::kFixed, offset};
    return map;
  }

  /// The diagonal replaces the two axes, as the last one.
  static AxisMap diagonal(IndexSpan in, Index rowAxis, Index columnAxis) {
    const IndexVector axes = RuntimeAxes{rowAxis, columnAxis}.among("diagonal", in);
    AxisMap map = shuffle(in, IndexSpan(axesFirst(axes, std::ssize(in))).subspan(2));
    for (const Index axis : axes) map.sources[axis].axis = std::ssize(map.out);
    map.out.push_back(std::min(in[axes[0]], in[axes[1]]));
    return map;
  }

  static AxisMap broadcastTo(IndexSpan in, const RuntimeIndices& target) {
    AxisMap map{{in.begin(), in.end()}, target.values, {}};
    const Index added = std::ssize(map.out) - std::ssize(in);
    for (Index axis = 0; axis < std::ssize(in); ++axis) {
      if (added < 0 || (in[axis] != 1 && in[axis] != map.out[added + axis]))
        fail("broadcastTo: axis ", axis, " of ", in, " cannot stretch to fit ", IndexSpan(map.out));
      map.sources.push_back({in[axis] == 1 ? Source::kFixed : added + axis});
    }
    checkedSize("broadcastTo", map.out);
    return map;
  }

  /// The copies along an axis are a further axis after it. Axes of extent 1 are left out.
  static AxisMap tile(IndexSpan in, IndexSpan copies) {
    AxisMap map{{in.begin(), in.end()}, {}, {}};
    for (std::size_t axis = 0; axis < in.size(); ++axis) {
      map.sources.push_back({in[axis] == 1 ? Source::kFixed : std::ssize(map.out)});
      for (const Index extent : {in[axis], copies[axis]}) {
        if (extent != 1) map.out.push_back(extent);
      }
    }
    checkedSize("broadcast", map.out);
    return map;
  }

  /// Gives each axis the place of its label among `wanted`. Equal labels take a diagonal.
  static AxisMap labelled(IndexSpan in, IndexSpan labels, IndexSpan wanted, IndexSpan wantedExtents) {
    AxisMap map{{in.begin(), in.end()}, {wantedExtents.begin(), wantedExtents.end()}, {}};
    for (const Index label : labels) {
      const Index* place = std::find(wanted.begin(), wanted.end(), label);
      map.sources.push_back({place == wanted.end() ? Source::kFixed : place - wanted.begin()});
    }
    return map;
  }

  void apply(auto& strides) const {
    strides.reshape(in, ColMajor);
    PerSlot newAxes(std::ssize(in), 0);
    PerSlot movers(std::ssize(out), Source::kFixed);
    for (int axis = 0; axis < std::ssize(in); ++axis) {
      const Source& source = sources[axis];
      const Index count = source.axis == Source::kFixed ? 1 : out[source.axis];
      if (count != in[axis] || source.step != 1) strides.slice(axis, source.start, count, source.step);
      if (count == 1) continue;
      newAxes[axis] = source.axis;
      Index& mover = movers[source.axis];
      mover == Source::kFixed ? void(mover = axis) : strides.diagonal(static_cast<int>(mover), axis);
    }
    strides.renumber(newAxes);
    for (int axis = 0; axis < std::ssize(out); ++axis) {
      if (movers[axis] == Source::kFixed) strides.repeat(axis, out[axis]);
    }
    strides.reshape(Extents<1>{product(out)}, ColMajor);
  }

  IndexVector in;
  IndexVector out;
  std::vector<Source> sources;
};

enum class MapKind { Permutation, Part, Repeating };

template <MapKind Kind>
struct MappedAxes : ViewTraits<1> {
  static constexpr bool kWritable = Kind != MapKind::Repeating;
  static constexpr bool kHasSource = false;
  static constexpr bool kIsInvertible = Kind == MapKind::Permutation;
  static constexpr bool kMayTranspose = true;

  explicit MappedAxes(AxisMap given)
      : inSize(product(given.in)),
        outSize(product(given.out)),
        map(std::make_shared<const AxisMap>(std::move(given))) {}

  EIGEN_DEVICE_FUNC Extents<1> extents(const Extents<1>& in) const {
    if (in[0] != inSize)
      fail("view: a tensor of ", inSize, " elements has been resized to ", in[0], " since it was viewed");
    return {outSize};
  }

  void apply(auto& strides, const Extents<1>&) const { map->apply(strides); }
  void invert(auto& strides, const Extents<1>&) const {
    IndexVector order;
    for (const AxisMap::Source& source : map->sources) order.push_back(source.axis);
    AxisMap::shuffle(map->out, order).apply(strides);
  }

  Index inSize;
  Index outSize;
  std::shared_ptr<const AxisMap> map;
};

}  // namespace weft::detail
