// The windows of a convolution as a factor of the TMA kernel. A tensor map in im2col mode reads them from the images,
// and gives zeros beyond their edges.
#pragma once

#include "../../../contraction/convolution.h"
#include "tile.h"

namespace weft::detail {

/// Images with their channels fastest, as such a map sees them. Arrays run from the fastest axis of pixels.
struct WindowsLayout {
  /// The planner sees windows with made-up strides, which are these. Those of the taps add up to their offsets in the
  /// window, in fields of kTapBits.
  static constexpr Index kPixelStride = kLineBytes;
  static constexpr int kFirstTapBit = 19;
  static constexpr int kTapBits = 5;

  static constexpr std::array<std::uint16_t, 3> tapOf(unsigned fields) {
    constexpr unsigned kMask = (1 << kTapBits) - 1;
    return {static_cast<std::uint16_t>(fields & kMask), static_cast<std::uint16_t>(fields >> kTapBits & kMask),
            static_cast<std::uint16_t>(fields >> 2 * kTapBits & kMask)};
  }

  /// Whether the fields of a tensor map, and those above, hold the problem. Few channels would waste most of a step.
  WEFT_HOST_LIBRARY static bool suits(const ConvolutionProblem& problem) {
    constexpr Index kLongestStep = 8;
    constexpr Index kFarthestCorner = 15;
    const Index bytes = problem.inChannels() * problem.images.type->size;
    const auto fits = [](const SlidingAxis& axis) {
      return axis.window.step <= kLongestStep && axis.window.span() < 1 << kTapBits && axis.extent <= INT32_MAX / 2 &&
             std::max(std::abs(axis.before), std::abs(upperCorner(axis))) <= kFarthestCorner;
    };
    return problem.groups() == 1 && (problem.taps() > 1 || problem.pads()) && bytes % kPackedBytes == 0 &&
           bytes >= kSectorBytes && bytes < Index{1} << kFirstTapBit && problem.pixels() > 1 &&
           problem.pixels() < Index{1} << 26 && std::ranges::all_of(problem.axes, fits);
  }

  /// Whether a map can read the images where they lie.
  WEFT_HOST_LIBRARY static bool reads(const Access& images) {
    const auto fits = [&](const Mode& mode) {
      constexpr Index kLongestStride = Index{1} << 39;
      return mode.axis == ConvolutionProblem::kInChannel
                 ? mode.stride == images.type->size
                 : mode.stride > 0 && mode.stride < kLongestStride && mode.stride % kPackedBytes == 0;
    };
    return !splitsAnAxis(images) && images.address % kPackedBytes == 0 &&
           std::all_of(images.modes.begin(), images.modes.end(), fits);
  }

  WEFT_HOST_LIBRARY static Access madeUpWindows(const ConvolutionProblem& problem) {
    Access windows;
    windows.type = problem.images.type;
    Index stride = kPixelStride;
    for (int i = 2; i >= 0; stride *= problem.axes[i--].positions) {
      const Window& window = problem.axes[i].window;
      windows.add(ConvolutionProblem::kPixel + i, problem.axes[i].positions, stride);
      windows.add(ConvolutionProblem::kTap + i, window.taps, window.dilation << (kFirstTapBit + (2 - i) * kTapBits));
    }
    windows.add(ConvolutionProblem::kImage, problem.images.extent(ConvolutionProblem::kImage), stride);
    windows.add(ConvolutionProblem::kInChannel, problem.inChannels(), windows.type->size);
    return windows;
  }

  /// A map cannot read a filter backwards, but the windows' taps can be taken so. Returns the offsets of the last tap
  /// if it has turned the filter round, and otherwise 0.
  WEFT_HOST_LIBRARY static unsigned straightenFilter(ConvolutionProblem& problem) {
    const auto isTap = [](const Mode& mode) {
      return mode.axis >= ConvolutionProblem::kTap && mode.axis < ConvolutionProblem::kInChannel;
    };
    if (std::any_of(problem.filter.modes.begin(), problem.filter.modes.end(),
                    [&](const Mode& mode) { return isTap(mode) && mode.stride > 0; }))
      return 0;
    for (Mode& mode : problem.filter.modes) {
      if (!isTap(mode)) continue;
      problem.filter.address += (mode.extent - 1) * mode.stride;
      mode.stride = -mode.stride;
    }
    Index fields = 0;
    for (const SlidingAxis& axis : problem.axes) fields = fields << kTapBits | (axis.window.span() - 1);
    return static_cast<unsigned>(fields);
  }

  /// Whether a box over the loops of the pixels holds neighbours in the order that a map reads them in.
  WEFT_HOST_LIBRARY static bool holdsNeighbours(const ContractionProblem& problem, const TmaSide& box) {
    const Loops& pixels = problem.m;
    return pixels.stride(box.first, problem.lhs) == kPixelStride &&
           (box.second == TmaSide::kNoLoop || (box.firstBox == pixels.extent(box.first) &&
                                               pixels.stride(box.second, problem.lhs) == box.firstBox * kPixelStride));
  }

  WEFT_HOST_LIBRARY WindowsLayout(const ConvolutionProblem& problem, const TmaTile& tile, bool toTf32, unsigned last)
      : address(problem.images.address), roundsToTf32(toTf32), lastTap(last) {
    const Access& images = problem.images;
    const TmaSide& box = tile.leftSide();
    pixels = static_cast<std::uint32_t>(box.runsAlongK ? box.size() : tile.depthBytes / images.type->size);
    const Index unit = roundsToTf32 ? sizeof(float) : 1;
    channels = static_cast<std::uint32_t>(box.lineBytes / unit);
    extents[0] = problem.inChannels() * images.type->size / unit;
    for (int i = 0; i < 4; ++i) {
      const int axis = ConvolutionProblem::kPixel + 2 - i;
      extents[1 + i] = images.extent(axis);
      strides[i] = images.extent(axis) > 1 ? images.offsetAt(axis, 1) : kPackedBytes;
      if (axis == ConvolutionProblem::kImage) break;
      const SlidingAxis& sliding = problem.axes[2 - i];
      positions[i] = static_cast<int>(sliding.positions);
      steps[1 + i] = static_cast<std::uint32_t>(sliding.window.step);
      lower[i] = static_cast<int>(-sliding.before);
      upper[i] = static_cast<int>(upperCorner(sliding));
    }
  }

  void listAddresses(AddressList& list) { list.add(address); }

  Index address;
  bool roundsToTf32;  ///< its elements are floats, and otherwise bytes
  unsigned lastTap;   ///< from `straightenFilter`
  std::uint32_t pixels;
  std::uint32_t channels;
  std::array<std::uint64_t, 5> extents{};
  std::array<std::uint64_t, 4> strides{};
  std::array<std::uint32_t, 5> steps{1, 1, 1, 1, 1};
  std::array<int, 3> positions{};
  std::array<int, 3> lower{};  ///< where the first window starts, from the image's first pixel
  std::array<int, 3> upper{};  ///< where the last one starts, from its last

 private:
  static Index upperCorner(const SlidingAxis& axis) { return axis.source(axis.positions - 1, 0) - (axis.extent - 1); }
};

}  // namespace weft::detail
