// What operations on images share. They work on dense memory with the channels fastest, several channels at a time.
#pragma once

#include "../../expr/nodes/conv_layer.h"
#include "../../functor/bundle_sums.h"
#include "../operands.h"

namespace weft::detail {

template <Node N>
N imageNode(N node) {
  static_assert(N::kRank == 4, "weft: images have the axes (batch, row, column, channel)");
  return node;
}

/// The grid of an operation's result: channels, pixels and images.
inline Grid pixelGrid(IndexSpan extents) { return gridAround(extents, RowMajor, 1, std::ssize(extents) - 2); }

/// Checks that the gradient of a result has that result's extents.
template <std::size_t Rank>
void checkGradient(const char* name, const std::array<Index, Rank>& gradient, const std::array<Index, Rank>& result) {
  if (!equal(gradient, result))
    fail(name, ": the gradient has the extents ", gradient, ", but the result that it belongs to has ", result);
}

/// The part of a window that lies in the image. The window has no dilation.
struct CoveredRange {
  EIGEN_DEVICE_FUNC CoveredRange(const SlidingAxis& axis, Index position)
      : first(std::max<Index>(axis.source(position, 0), 0)),
        last(std::min(axis.source(position, axis.window.taps), axis.extent)) {}

  Index first;
  Index last;
};

/// Finds the windows that reach a coordinate.
class CoveringWindows {
 public:
  CoveringWindows() = default;
  explicit CoveringWindows(const SlidingAxis& given)
      : axis(given), step_(given.window.step, given.extent + std::abs(given.before) + given.window.step) {}

  EIGEN_DEVICE_FUNC Index first(Index coordinate) const {
    Index reach = std::max<Index>(coordinate + axis.before - axis.window.span() + axis.window.step, 0);
    step_.takeDigit(reach);
    return reach;
  }
  /// One past the last.
  EIGEN_DEVICE_FUNC Index last(Index coordinate) const {
    Index reach = coordinate + axis.before;
    if (reach < 0) return 0;
    step_.takeDigit(reach);
    return std::min(reach + 1, axis.positions);
  }

  SlidingAxis axis;

 private:
  IndexDivisor step_;
};

}  // namespace weft::detail
