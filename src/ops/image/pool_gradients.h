// The backward steps of pooling. Each pixel collects from the windows over it, so that sums have a fixed order.
#pragma once

#include "pooling.h"

namespace weft {
namespace detail {

/// A GPU copies a bundle, to load it with one instruction. The CPU's are too wide for that.
template <class T, int Lanes>
using Loaded = std::conditional_t<(sizeof(T) * Lanes > 2 * kPackedBytes), const Bundle<T, Lanes>&, Bundle<T, Lanes>>;

/// The pixel of each window's first maximum, or of its first NaN, within its image.
template <class T, int Lanes>
struct PixelOfMaximum {
  EIGEN_DEVICE_FUNC Bundle<int, Lanes> operator()(Index channel, Index position, Index image) const {
    const CoveredRange across(axes[1], columns.takeDigit(position));
    const CoveredRange down(axes[0], position);
    AccumulatorOf<T> best[Lanes];
    Bundle<int, Lanes> places;
    WEFT_VECTORISE_HOST
    for (int lane = 0; lane < Lanes; ++lane) {
      best[lane] = worstValue<AccumulatorOf<T>, true>();
      places.lane[lane] = static_cast<int>(down.first * axes[1].extent + across.first);
    }
    for (Index y = down.first; y < down.last; ++y) {
      for (Index pixel = y * axes[1].extent + across.first; pixel < y * axes[1].extent + across.last; ++pixel) {
        const Loaded<T, Lanes> values = images[grid.at(channel, pixel, image)];
        WEFT_VECTORISE_HOST
        for (int lane = 0; lane < Lanes; ++lane) {
          const auto value = convert<AccumulatorOf<T>>(values.lane[lane]);
          const bool wins = (int{value <= best[lane]} | int{isNan(best[lane])}) == 0;
          best[lane] = wins ? value : best[lane];
          places.lane[lane] = wins ? static_cast<int>(pixel) : places.lane[lane];
        }
      }
    }
    return places;
  }
  void listAddresses(AddressList& list) { list.add(images); }

  const Bundle<T, Lanes>* images;
  Grid grid;
  std::array<SlidingAxis, 2> axes;
  IndexDivisor columns;
};

/// With `IsMaximum`, a window gives all to the pixel that `places` names, and otherwise an equal share to each.
template <class T, int Lanes, bool IsMaximum>
struct CollectFromWindows {
  using W = AccumulatorOf<T>;

  EIGEN_DEVICE_FUNC Bundle<T, Lanes> operator()(Index channel, Index pixel, Index image) const {
    Index row = pixel;
    const Index column = columns.takeDigit(row);
    const Index firstX = windows[1].first(column);
    const Index lastX = windows[1].last(column);
    BundleSums<T, Lanes> sums;
    for (Index y = windows[0].first(row), lastY = windows[0].last(row); y < lastY; ++y) {
      for (Index x = firstX; x < lastX; ++x) {
        const Index window = grid.at(channel, y * windows[1].axis.positions + x, image);
        const Loaded<T, Lanes> values = gradient[window];
        if constexpr (IsMaximum) {
          const Loaded<int, Lanes> chosen = places[window];
          WEFT_VECTORISE_HOST
          for (int i = 0; i < Lanes; ++i) {
            const W value = convert<W>(values.lane[i]);
            sums.lane[i] += chosen.lane[i] == static_cast<int>(pixel) ? value : 0;
          }
        } else {
          const CoveredRange down(windows[0].axis, y);
          const CoveredRange across(windows[1].axis, x);
          sums.add(values, 1 / static_cast<W>((down.last - down.first) * (across.last - across.first)));
        }
      }
    }
    return sums.rounded();
  }
  void listAddresses(AddressList& list) { list.add(gradient, places); }

  const Bundle<T, Lanes>* gradient;
  const Bundle<int, Lanes>* places;
  Grid grid;  ///< of the windows
  std::array<CoveringWindows, 2> windows;
  IndexDivisor columns;
};

/// Its children are the gradient and, for a maximum, the images.
struct PoolGradient {
  static constexpr const char* kName = "poolGradient";

  Extents<4> extents(const Extents<4>& gradient, const std::same_as<Extents<4>> auto&... images) const {
    Extents<4> in = given;
    ((in = images), ...);
    checkExtents(pool.placement.name, in);
    checkGradient(pool.placement.name, gradient, pool.extents(in));
    if (sizeof...(images) != 0 && in[1] * in[2] > INT32_MAX)
      fail(pool.placement.name, ": an image of ", in, " has more than 2^31 - 1 pixels");
    return in;
  }

  template <Node Gradient, Node... Images>
  void run(auto& context, auto& result, const Gradient& gradient, const Images&... images) const {
    using T = typename Gradient::Scalar;
    const Extents<4> in = toIndices<4>(result.extents());
    const std::array axes = pool.axes(in);
    const T* from = context.read(gradient, RowMajor);
    const T* values = nullptr;
    ((values = context.read(images, RowMajor)), ...);
    T* out = result.open(RowMajor);
    withChannelBundles<T>(pixelGrid(in), {from, values, out}, [&](auto lanes, const Grid& grid) {
      constexpr int kLanes = decltype(lanes)::value;
      const Grid windows = grid.withLength(axes[0].positions * axes[1].positions);
      Bundle<int, kLanes>* places = nullptr;
      if constexpr (sizeof...(Images) != 0) {
        places = context.template allocate<Bundle<int, kLanes>>(windows.size());
        context.generate(
            "find maxima", places, windows,
            PixelOfMaximum<T, kLanes>{bundlesAt<kLanes>(values), grid, axes, {axes[1].positions, windows.length}});
      }
      const CollectFromWindows<T, kLanes, sizeof...(Images) != 0> body{
          bundlesAt<kLanes>(from),
          places,
          windows,
          {CoveringWindows(axes[0]), CoveringWindows(axes[1])},
          {in[2], grid.length}};
      context.generate(pool.placement.name, bundlesAt<kLanes>(out), grid, body);
    });
  }

  PoolWindows pool;
  Extents<4> given{};
};

}  // namespace detail

/// The gradient of the images, from that of `maxPool(images, window, options)`. The first of equal maxima takes all.
template <TensorLike Images, TensorLike Gradient>
auto maxPoolGradient(Images&& images, Gradient&& gradient, const detail::PerAxis<2>& window,
                     const PoolOptions& options = {}) {
  using T = detail::CommonScalarOf<detail::NodeOf<Images>, detail::NodeOf<Gradient>>;
  static_assert(detail::RealFloat<T>, "weft: a gradient needs real floating-point numbers");
  return detail::wrap(detail::operationNode<T>(detail::PoolGradient{{"maxPoolGradient", window.values, options}},
                                               detail::convertNode<T>(detail::imageNode(WEFT_NODE(gradient))),
                                               detail::convertNode<T>(detail::imageNode(WEFT_NODE(images)))));
}

/// The gradient of images with these extents, from that of their `avgPool`.
template <TensorLike Gradient>
auto avgPoolGradient(const detail::PerAxis<4>& extents, Gradient&& gradient, const detail::PerAxis<2>& window,
                     const PoolOptions& options = {}) {
  static_assert(detail::RealFloat<ScalarOf<Gradient>>, "weft: a gradient needs real floating-point numbers");
  return detail::wrap(detail::operationNode<ScalarOf<Gradient>>(
      detail::PoolGradient{{"avgPoolGradient", window.values, options}, extents.values},
      detail::imageNode(WEFT_NODE(gradient))));
}

}  // namespace weft
