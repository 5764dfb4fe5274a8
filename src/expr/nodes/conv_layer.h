// The convolution of a network's layer. Images have the axes (batch, pixel..., channel), and a filter has the axes
// (tap..., input channel within a group, output channel).
#pragma once

#include "embed.h"

namespace weft::detail {

/// A window that slides along one axis of an image, which has zeros around it.
struct SlidingAxis {
  /// The coordinate under a tap. It may lie outside the image.
  EIGEN_DEVICE_FUNC Index source(Index position, Index tap) const {
    return position * window.step + tap * window.dilation - before;
  }
  /// The zeros that the last window needs. Like `before`, it is negative where some of the image is not used.
  Index after() const { return source(positions - 1, window.taps - 1) + 1 - extent; }

  Window window;
  Index extent = 1;
  Index positions = 1;
  Index before = 0;
};

/// Where windows lie in images with `Count` axes of pixels.
template <int Count>
struct WindowPlacement {
  /// Axis i of the pixels, after checking the arguments.
  EIGEN_DEVICE_FUNC SlidingAxis along(int i, const Extents<Count + 2>& images, Index taps) const {
    const Window window{taps, strides[i], dilations[i]};
    const Index extent = images[1 + i];
    window.check(name, 1 + i, images);
    AxisPlacement zeros{pads[2 * i], pads[2 * i + 1]};
    if (padding != PADDING_VALID) {
      if (padding != PADDING_SAME) fail(name, ": padding type ", int{padding}, " is neither PADDING_VALID nor _SAME");
      if (zeros.before != 0 || zeros.after != 0) fail(name, ": the pads ", pads, " cannot be added to PADDING_SAME");
      zeros = window.samePadding(extent);
    }
    constexpr Index kMostZeros = std::numeric_limits<Index>::max() / 4;
    if (std::min(zeros.before, zeros.after) < 0 || std::max(zeros.before, zeros.after) > kMostZeros)
      fail(name, ": padding (", zeros.before, ", ", zeros.after, ") for axis ", 1 + i, " of ", images,
           " is negative or overflows the index");
    const Index padded = zeros.before + extent + zeros.after;
    if (window.span() > padded + 1)
      fail(name, ": a window that spans ", window.span(), " does not fit axis ", 1 + i, " of ", images,
           ", with its padding");
    return {window, extent, window.positions(padded), zeros.before};
  }

  const char* name;
  Extents<Count> strides;
  Extents<Count> dilations;
  PaddingType padding;
  Extents<2 * Count> pads;
};

template <int Count>
struct ConvLayer {
  /// Those of the result, after checking the arguments.
  EIGEN_DEVICE_FUNC Extents<Count + 2> extents(const Extents<Count + 2>& images,
                                               const Extents<Count + 2>& filter) const {
    if (groups < 1 || filter[Count + 1] % groups != 0)
      fail(windows.name, ": the ", filter[Count + 1], " output channels of the filter ", filter, " do not make ",
           groups, " groups");
    if (productOverflows(filter[Count], groups) || images[Count + 1] != filter[Count] * groups) {
      fail(windows.name, ": the images ", images, " have ", images[Count + 1], " channels, but the filter ", filter,
           " takes ", filter[Count], " in each of ", groups, groups == 1 ? " group" : " groups");
    }
    Extents<Count + 2> out = images;
    for (int i = 0; i < Count; ++i) out[1 + i] = windows.along(i, images, filter[i]).positions;
    out[Count + 1] = filter[Count + 1];
    checkExtents(windows.name, out);
    return out;
  }

  WindowPlacement<Count> windows;
  Index groups;
};

/// Both children have one type.
template <Node Images, Node Filter>
struct ConvLayerNode : Branch<NodeKind::Computed, typename Images::Scalar, Images::kRank, Images, Filter> {
  using Scalar = typename Images::Scalar;
  static constexpr int kRank = Images::kRank;
  static constexpr int kCount = kRank - 2;
  static constexpr bool kIsContraction = true;
  static constexpr bool kIsTotal = true;

  EIGEN_DEVICE_FUNC ConvLayerNode(const ConvLayer<kCount>& given, Images images, Filter filter)
      : ConvLayerNode::Branch(std::move(images), std::move(filter)), layer(given) {}

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const {
    return {layer.extents(this->first().shape().extents, this->second().shape().extents)};
  }

  EIGEN_DEVICE_FUNC Scalar at(const Coords<kRank>& coords) const {
    using Wide = AccumulatorOf<Scalar>;
    const Extents<kRank> images = this->first().shape().extents;
    const Extents<kRank> filter = this->second().shape().extents;
    const Index firstChannel = coords[kRank - 1] / (filter[kRank - 1] / layer.groups) * filter[kCount];
    Coords<kRank> tap{};
    tap[kRank - 1] = coords[kRank - 1];
    Wide total = zero<Wide>();
    for (bool more = product(filter) != 0; more; more = advance<RowMajor>(tap, filter, allAxes(kRank - 1))) {
      Coords<kRank> from{coords[0]};
      from[kRank - 1] = firstChannel + tap[kCount];
      bool isInside = true;
      for (int i = 0; i < kCount; ++i) {
        from[1 + i] = layer.windows.along(i, images, filter[i]).source(coords[1 + i], tap[i]);
        isInside = isInside && from[1 + i] >= 0 && from[1 + i] < images[1 + i];
      }
      if (isInside)
        total = math::multiplyAdd(convert<Wide>(this->first().at(from)), convert<Wide>(this->second().at(tap)), total);
    }
    return convert<Scalar>(total);
  }

  template <Node A, Node B>
  EIGEN_DEVICE_FUNC auto with(A images, B filter) const {
    return ConvLayerNode<A, B>(layer, std::move(images), std::move(filter));
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    return with(convertNode<W>(this->first()), convertNode<W>(this->second()));
  }

  ConvLayer<kCount> layer;
};

}  // namespace weft::detail
