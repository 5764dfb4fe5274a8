// Operations on the neighbours of a pixel, or of a channel, that are no products.
#pragma once

#include "../network/convolution.h"
#include "pixels.h"

namespace weft {

struct ResponseNormOptions {
  Index radius = 5;  ///< in channels, on each side
  double bias = 1;
  double alpha = 1;
  double beta = 0.5;
};

namespace detail {

template <class T>
struct NormaliseResponse {
  using W = AccumulatorOf<T>;

  EIGEN_DEVICE_FUNC T operator()(Index i, Index j, Index k) const {
    const Index first = std::max<Index>(j - radius, 0);
    const Index last = std::min(j + radius, grid.length - 1);
    const auto at = [&](Index channel) { return convert<W>(in[grid.at(i, channel, k)]); };
    W squares = 0;
    for (Index other = first; other <= last; ++other) squares += Square<W>{}(at(other));
    const W base = bias + alpha * squares;
    const bool isInRange = isFinite(base) && base >= GuardedSquares<W>::kTiny;
    if (isInRange || isNan(squares) || bias < 0 || alpha < 0) return convert<T>(at(j) * std::pow(base, -beta));

    // The root of the base is in range where the squares are not. With this unit, so is that of many huge terms.
    const W unit = isFinite(base) ? 1 : W(0x1p32);
    W root = std::sqrt(bias) / unit;
    for (Index other = first; other <= last; ++other) root = std::hypot(root, std::sqrt(alpha) * (at(other) / unit));
    const W factor = std::pow(root, -beta) * std::pow(unit, -beta);
    return convert<T>(at(j) * factor * factor);
  }
  void listAddresses(AddressList& list) { list.add(in); }

  const T* in;
  Grid grid;
  Index radius;
  W bias;
  W alpha;
  W beta;
};

struct LocalResponseNorm {
  static constexpr const char* kName = "localResponseNorm";

  auto extents(const auto& in) const {
    checkAxis(kName, axis, in);
    if (options.radius < 0) fail(kName, ": the radius ", options.radius, " is negative");
    return in;
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    using W = AccumulatorOf<typename X::Scalar>;
    const Grid grid = gridAround(result.extents(), X::kLayout, axis);
    const NormaliseResponse<typename X::Scalar> body{
        context.read(x, X::kLayout),           grid,
        std::min(options.radius, grid.length), static_cast<W>(options.bias),
        static_cast<W>(options.alpha),         static_cast<W>(options.beta)};
    context.generate(kName, result.open(X::kLayout), grid, body);
  }

  Index axis;
  ResponseNormOptions options;
};

template <class T>
struct DilatePixel {
  using W = AccumulatorOf<T>;

  EIGEN_DEVICE_FUNC T operator()(Index channel, Index row, Index image) const {
    const Index column = columns.takeDigit(row);
    W best = worstValue<W, true>();
    for (Index y = 0; y < axes[0].window.taps; ++y) {
      for (Index x = 0; x < axes[1].window.taps; ++x) {
        const Index down = axes[0].source(row, y);
        const Index across = axes[1].source(column, x);
        if (down < 0 || down >= axes[0].extent || across < 0 || across >= axes[1].extent) continue;
        const W value = math::add(convert<W>(images[grid.at(channel, down * axes[1].extent + across, image)]),
                                  convert<W>(filter[grid.at(channel, y * axes[1].window.taps + x, 0)]));
        best = Extremum<W, true, PropagateNaN>{}(best, value);
      }
    }
    return convert<T>(best);
  }
  void listAddresses(AddressList& list) { list.add(images, filter); }

  const T* images;
  const T* filter;
  Grid grid;
  std::array<SlidingAxis, 2> axes;
  IndexDivisor columns;
};

struct Dilation {
  static constexpr const char* kName = "dilation2d";

  Extents<4> extents(const Extents<4>& images, const Extents<3>& filter) const {
    if (images[3] != filter[2])
      fail(kName, ": the images ", images, " and the filter ", filter, " differ in their channels");
    return {images[0], windows.along(0, images, filter[0]).positions, windows.along(1, images, filter[1]).positions,
            images[3]};
  }

  template <Node X, Node Filter>
  void run(auto& context, auto& result, const X& x, const Filter& filter) const {
    const auto in = x.shape().extents;
    const auto taps = filter.shape().extents;
    const Grid grid = pixelGrid(result.extents());
    const DilatePixel<typename X::Scalar> body{context.read(x, RowMajor),
                                               context.read(filter, RowMajor),
                                               pixelGrid(in),
                                               {windows.along(0, in, taps[0]), windows.along(1, in, taps[1])},
                                               {result.extents()[2], grid.length}};
    context.generate(kName, result.open(RowMajor), grid, body);
  }

  WindowPlacement<2> windows;
};

}  // namespace detail

/// x / (bias + alpha * the sum of the squares nearby along an axis)^beta.
template <TensorLike X>
auto localResponseNorm(X&& x, Index axis = -1, const ResponseNormOptions& options = {}) {
  static_assert(detail::RealFloat<ScalarOf<X>>, "weft: this layer needs floating-point numbers");
  return detail::wrap(
      detail::operationNode<ScalarOf<X>>(detail::LocalResponseNorm{detail::axisIn<X>(axis), options}, WEFT_NODE(x)));
}

/// Morphological dilation: the maximum of image plus filter in each window. The filter has the axes (row, column,
/// channel), and padding takes no part.
template <TensorLike Images, TensorLike Filter>
auto dilation2d(Images&& images, Filter&& filter, const Conv2dOptions& options = {}) {
  using T = detail::CommonScalarOf<detail::NodeOf<Images>, detail::NodeOf<Filter>>;
  static_assert(detail::NodeOf<Filter>::kRank == 3, "weft: a dilation's filter has the axes (row, column, channel)");
  if (options.groups != 1)
    detail::fail<Error>("dilation2d: each channel has its own filter, so there are no groups to choose");
  return detail::wrap(detail::operationNode<T>(detail::Dilation{detail::convLayer("dilation2d", options).windows},
                                               detail::convertNode<T>(detail::imageNode(WEFT_NODE(images))),
                                               detail::convertNode<T>(WEFT_NODE(filter))));
}

}  // namespace weft
