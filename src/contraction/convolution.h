// A layer's convolution as a contraction of sliding windows with a filter. Axes that it lacks have extent 1.
#pragma once

#include <numeric>
#include <vector>

#include "../expr/nodes/conv_layer.h"
#include "../layout/block_grid.h"
#include "factor.h"

namespace weft::detail {

struct ConvolutionProblem {
  /// The axes. There are three of pixels and three of taps, and channels are counted within a group.
  static constexpr int kImage = 0;
  static constexpr int kPixel = 1;
  static constexpr int kGroup = 4;
  static constexpr int kOutChannel = 5;
  static constexpr int kTap = 6;
  static constexpr int kInChannel = 9;

  /// Some positions along one axis, with the taps that lie in the image for all of them.
  struct Run {
    Index first;
    Index count;
    Index firstTap;
    Index taps;
  };

  /// Gives accesses to images with `count` axes of pixels the axes above, with their channels along `channelAxis`.
  WEFT_HOST_LIBRARY static void numberImages(Program& program, Span<Access> accesses, int count, Index groups,
                                             int channelAxis) {
    Extents<5> numbers{kImage};
    for (int i = 0; i < count; ++i) numbers[1 + i] = kPixel + 3 - count + i;
    numbers[1 + count] = channelAxis;
    StrideEditor(accesses, program).renumber(numbers);
    splitGroups(program, accesses, groups, channelAxis);
  }

  WEFT_HOST_LIBRARY static void numberFilter(Program& program, Access& filter, int count, Index groups) {
    Extents<5> numbers{};
    for (int i = 0; i < count; ++i) numbers[i] = kTap + 3 - count + i;
    numbers[count] = kInChannel;
    numbers[count + 1] = kOutChannel;
    StrideEditor({&filter, 1}, program).renumber(numbers);
    splitGroups(program, {&filter, 1}, groups, kOutChannel);
  }

  Index groups() const { return filter.extent(kGroup); }
  Index inChannels() const { return filter.extent(kInChannel); }
  Index taps() const { return axes[0].window.taps * axes[1].window.taps * axes[2].window.taps; }
  Index pixels() const { return images.extent(kImage) * axes[0].positions * axes[1].positions * axes[2].positions; }
  bool pads() const {
    return std::ranges::any_of(axes, [](const SlidingAxis& axis) { return axis.before > 0 || axis.after() > 0; });
  }

  WEFT_HOST_LIBRARY std::vector<Run> runsAlong(int i) const {
    const SlidingAxis& axis = axes[i];
    const auto tapsBefore = [&](Index position, Index coordinate) {
      return std::min(ceilDiv(std::max<Index>(coordinate - axis.source(position, 0), 0), axis.window.dilation),
                      axis.window.taps);
    };
    std::vector<Run> runs;
    for (Index position = 0; position < axis.positions; ++position) {
      const Index first = tapsBefore(position, 0);
      const Index taps = tapsBefore(position, axis.extent) - first;
      const bool continues = !runs.empty() && runs.back().taps == taps && (taps == 0 || runs.back().firstTap == first);
      continues ? void(++runs.back().count) : runs.push_back({position, 1, first, taps});
    }
    return runs;
  }

  std::array<Run, 3> wholeRuns() const {
    std::array<Run, 3> runs{};
    for (int i = 0; i < 3; ++i) runs[i] = {0, axes[i].positions, 0, axes[i].window.taps};
    return runs;
  }

  /// The windows of a box of positions, which all lie in the images.
  WEFT_HOST_LIBRARY Access windows(Program& program, const std::array<Run, 3>& runs) const {
    Access slid = images;
    StrideEditor strides({&slid, 1}, program);
    strides.renumber(Extents<10>{kImage, kTap, kTap + 1, kTap + 2, kGroup, 0, 0, 0, 0, kInChannel});
    for (int i = 0; const Run& run : runs) {
      const Window& window = axes[i].window;
      strides.slide(kTap + i, axes[i].source(run.first, run.firstTap), run.taps, window.dilation, kPixel + i, run.count,
                    window.step);
      ++i;
    }
    return slid;
  }

  /// Room for the images with their channels fastest, and with these zeros around them.
  WEFT_HOST_LIBRARY Access paddedLayout(bool hasZeros) const {
    Access padded;
    padded.type = images.type;
    for (const int axis : {kInChannel, kGroup, kPixel + 2, kPixel + 1, kPixel, kImage}) {
      Index extent = images.extent(axis);
      if (hasZeros && axis >= kPixel && axis < kGroup)
        extent += std::max<Index>(axes[axis - kPixel].before, 0) + std::max<Index>(axes[axis - kPixel].after(), 0);
      if (productOverflows(padded.distinctBytes(), extent)) fail("convolution: the padded images overflow the index");
      padded.add(axis, extent, padded.distinctBytes());
    }
    return padded;
  }

  Access images;
  Access filter;
  std::array<SlidingAxis, 3> axes;

 private:
  WEFT_HOST_LIBRARY static void splitGroups(Program& program, Span<Access> accesses, Index groups, int axis) {
    if (groups == 1) return;
    StrideEditor(accesses, program).straighten(axis);
    for (Access& access : accesses) {
      const Index each = access.extent(axis) / groups;
      access.add(kGroup, groups, each * access.offsetAt(axis, 1));
      crop(access, axis, 0, each);
    }
  }
};

/// The adjoint of a convolution by its images. The pixels with one remainder of the stride take only some taps, and
/// are a convolution of the gradient with stride 1. `visit` is given those pixels, and null if no tap reaches them.
WEFT_LIBRARY void forEachTransposedPhase(Program& program, const ConvolutionProblem& forward, const Access& gradient,
                                         FunctionRef<const Access&, const ConvolutionProblem*> visit) {
  using P = ConvolutionProblem;
  std::array<Access, 3> whole{forward.images, gradient, forward.filter};
  StrideEditor(whole, program).renumber(Extents<10>{0, 1, 2, 3, 4, P::kInChannel, 6, 7, 8, P::kOutChannel});
  Extents<3> phases{};
  for (int i = 0; i < 3; ++i) phases[i] = std::min(forward.axes[i].window.step, forward.axes[i].extent);
  Coords<3> phase{};
  do {
    Access pixels = whole[0];
    P transposed{whole[1], whole[2], {}};
    bool isReached = true;
    for (int i = 0; i < 3; ++i) {
      const SlidingAxis& axis = forward.axes[i];
      const auto [taps, step, dilation] = axis.window;
      const Index count = ceilDiv(axis.extent - phase[i], step);
      StrideEditor({&pixels, 1}, program).slice(P::kPixel + i, phase[i], count, step);
      const auto reach = [&, dilation = dilation](Index tap) { return phase[i] + axis.before - tap * dilation; };
      Index last = taps - 1;
      while (last >= 0 && reach(last) % step != 0) --last;
      if (!(isReached = isReached && last >= 0)) continue;
      const Index tapStep = step / std::gcd(step, dilation);
      StrideEditor({&transposed.filter, 1}, program).slice(P::kTap + i, last, last / tapStep + 1, -tapStep);
      transposed.axes[i] = {
          {last / tapStep + 1, 1, tapStep * dilation / step}, axis.positions, count, -reach(last) / step};
    }
    visit(pixels, isReached ? &transposed : nullptr);
  } while (advance<RowMajor>(phase, phases));
}

}  // namespace weft::detail
