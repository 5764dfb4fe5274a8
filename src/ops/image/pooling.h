// Reductions over windows that slide over images with the axes (batch, row, column, channel).
#pragma once

#include <vector>

#include "pixels.h"

namespace weft {

struct PoolOptions {
  std::array<Index, 2> strides{};  ///< 0 for the window's extent
  PaddingType padding = PADDING_VALID;
  std::array<Index, 4> pads{};  ///< top, bottom, left and right, with PADDING_VALID; each is less than the window
};

namespace detail {

struct PoolWindows {
  PoolWindows(const char* name, const Extents<2>& window, const PoolOptions& options)
      : placement{name, options.strides, {1, 1}, options.padding, options.pads}, taps(window) {
    for (int i = 0; i < 2; ++i) placement.strides[i] = options.strides[i] != 0 ? options.strides[i] : window[i];
  }

  std::array<SlidingAxis, 2> axes(const Extents<4>& in) const {
    const std::array sliding{placement.along(0, in, taps[0]), placement.along(1, in, taps[1])};
    for (int i = 0; i < 2; ++i) {
      const bool isEmpty = sliding[i].extent == 0 && sliding[i].positions != 0;
      if (isEmpty || std::max(placement.pads[2 * i], placement.pads[2 * i + 1]) >= taps[i])
        fail(placement.name, ": with the pads ", placement.pads, ", a window of ", taps, " may hold no pixel of ", in);
    }
    return sliding;
  }

  Extents<4> extents(const Extents<4>& in) const {
    const std::array sliding = axes(in);
    return {in[0], sliding[0].positions, sliding[1].positions, in[3]};
  }

  WindowPlacement<2> placement;
  Extents<2> taps;
};

/// Windows that all lie in the images, as (batch, row, column, row in window, column in window, channel).
struct WindowsView : ViewTraits<6> {
  static constexpr bool kIsAffine = true;
  static constexpr bool kWritable = false;

  EIGEN_DEVICE_FUNC explicit WindowsView(const std::array<Window, 2>& given) : windows(given) {}
  EIGEN_DEVICE_FUNC Extents<6> extents(const Extents<4>& in) const {
    return {in[0], windows[0].positions(in[1]), windows[1].positions(in[2]), windows[0].taps, windows[1].taps, in[3]};
  }

  EIGEN_DEVICE_FUNC Coords<4> source(const Coords<6>& at, const Extents<4>&) const {
    const auto& [rows, columns] = windows;
    return {at[0], at[1] * rows.step + at[3] * rows.dilation, at[2] * columns.step + at[4] * columns.dilation, at[5]};
  }

  void apply(auto& strides, const Extents<4>& in) const {
    strides.renumber(Extents<4>{0, 3, 4, 5});
    for (int axis = 1; const Window& window : windows) {
      strides.slide(axis + 2, 0, window.taps, window.dilation, axis, window.positions(in[axis]), window.step);
      ++axis;
    }
  }

  std::array<Window, 2> windows;
};

template <class Reducer>
struct PoolWindow {
  using T = typename Reducer::Input;

  EIGEN_DEVICE_FUNC auto operator()(Index pixel, Index image) const {
    const CoveredRange across(axes[1], columns.takeDigit(pixel));
    return [this, image, across, down = CoveredRange(axes[0], pixel)](Index channel) {
      const Reducer reducer{};
      auto total = reducer.start();
      for (Index row = down.first; row < down.last; ++row) {
        const T* line = in + grid.at(channel, row * axes[1].extent, image);
        auto part = reducer.start();
        for (Index x = across.first; x < across.last; ++x) reducer.add(part, line[x * grid.inner]);
        reducer.merge(total, part);
      }
      return reducer.finish(total, (down.last - down.first) * (across.last - across.first));
    };
  }
  void listAddresses(AddressList& list) { list.add(in); }

  const T* in;
  Grid grid;
  std::array<SlidingAxis, 2> axes;
  IndexDivisor columns;
};

/// The same for a bundle of channels, in the CPU's packets.
template <class Reducer, int Lanes>
struct PoolPackets : PoolWindow<Reducer> {
  using T = typename Reducer::Input;
  using Values = Bundle<T, Lanes>;

  auto operator()(Index pixel, Index image) const {
    Index row = pixel;
    const CoveredRange across(this->axes[1], this->columns.takeDigit(row));
    const CoveredRange down(this->axes[0], row);
    const T* corner = this->in + this->grid.at(0, down.first * this->axes[1].extent + across.first, image);
    return [=, this, rows = down.last - down.first, taps = across.last - across.first](Index bundle) {
      const Index step = this->grid.inner;
      const Index pitch = this->axes[1].extent * step;
      Values total;
      foldLine(total, corner + bundle * Lanes, taps, step);
      for (Index y = 1; y < rows; ++y) {
        Values part;
        foldLine(part, corner + y * pitch + bundle * Lanes, taps, step);
        mapPackets(total.lane, kFold, total.lane, part.lane);
      }
      if constexpr (KeepsSums<Reducer>) {
        bool overflows = false;
        const auto mean = [&]<class P>(P sum) {
          overflows |= eigen::predux_any(packets::exceeds(eigen::pabs(sum), std::numeric_limits<T>::max()));
          return eigen::pdiv(sum, eigen::pset1<P>(static_cast<T>(rows * taps)));
        };
        mapPackets(total.lane, mean, total.lane);
        if (overflows) return laneByLane(bundle, pixel, image);
      }
      return total;
    };
  }

 private:
  static constexpr auto kFold = [](auto total, auto values) {
    if constexpr (KeepsSums<Reducer>) {
      return eigen::padd(total, values);
    } else {
      return typename Reducer::Operation{}.packetOp(total, values);
    }
  };

  WEFT_HOT static void foldLine(Values& total, const T* first, Index taps, Index step) {
    mapPackets(total.lane, [](auto values) { return values; }, bundlesAt<Lanes>(first)->lane);
    for (Index x = 1; x < taps; ++x)
      mapPackets(total.lane, kFold, total.lane, bundlesAt<Lanes>(first + x * step)->lane);
  }

  WEFT_COLD Values laneByLane(Index bundle, Index pixel, Index image) const {
    const auto ofChannel = PoolWindow<Reducer>::operator()(pixel, image);
    Values values;
    for (int i = 0; i < Lanes; ++i) values.lane[i] = ofChannel(bundle * Lanes + i);
    return values;
  }
};

template <class Reducer>
struct Pool {
  static constexpr const char* kName = "pool";

  Extents<4> extents(const Extents<4>& in) const { return pool.extents(in); }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    const IndexSpan out = result.extents();
    const auto in = x.shape().extents;
    const std::array axes = pool.axes(in);
    const auto* images = context.read(x, RowMajor);
    auto* pooled = result.open(RowMajor);
    const Index area = product(pool.taps);
    if (area >= kLargeWindow) {
      const std::array runs{runsAlong(axes[0]), runsAlong(axes[1])};
      if (std::ssize(runs[0]) * std::ssize(runs[1]) * kLargeWindow <= area) {
        return reduceWindows(context, denseNode<RowMajor>(pooled, Extents<4>{out[0], out[1], out[2], out[3]}),
                             denseNode<RowMajor>(images, in), runs);
      }
    }
    const PoolWindow<Reducer> body{images, pixelGrid(in), axes, {out[2], out[1] * out[2]}};
    using T = typename Reducer::Input;
    // Under fast maths, a packet's maximum could lose a NaN.
    if constexpr (FillsPackets<T, 4> && !WEFT_FINITE_MATH) {
      withChannelBundles<T>(pixelGrid(out), {images, pooled}, [&](auto lanes, const Grid& grid) {
        if constexpr (constexpr int kLanes = decltype(lanes)::value; kLanes == 1) {
          context.generate(pool.placement.name, pooled, grid, body);
        } else {
          context.generate(pool.placement.name, bundlesAt<kLanes>(pooled), grid, PoolPackets<Reducer, kLanes>{body});
        }
      });
    } else {
      context.generate(pool.placement.name, pooled, pixelGrid(out), body);
    }
  }

  PoolWindows pool;

 private:
  /// One thread takes as long over a window of this area as a reduction takes to start.
  static constexpr Index kLargeWindow = 256;

  /// Neighbouring windows that the padding cuts alike.
  struct Run {
    Index first;
    Index count;
    Index start;  ///< of the first, in the image
    Index taps;
  };

  static std::vector<Run> runsAlong(const SlidingAxis& axis) {
    std::vector<Run> runs;
    for (Index position = 0; position < axis.positions; ++position) {
      const auto [start, end] = CoveredRange(axis, position);
      const Index taps = end - start;
      const bool continues = !runs.empty() && taps == axis.window.taps && runs.back().taps == taps;
      continues ? void(++runs.back().count) : runs.push_back({position, 1, start, taps});
    }
    return runs;
  }

  template <Node Out, Node Images>
  void reduceWindows(auto& context, const Out& out, const Images& images,
                     const std::array<std::vector<Run>, 2>& runs) const {
    const auto in = images.shape().extents;
    for (const Run& rows : runs[0]) {
      for (const Run& columns : runs[1]) {
        const WindowsView whole({{{rows.taps, pool.placement.strides[0]}, {columns.taps, pool.placement.strides[1]}}});
        const Extents<4> spanned{in[0], (rows.count - 1) * whole.windows[0].step + rows.taps,
                                 (columns.count - 1) * whole.windows[1].step + columns.taps, in[3]};
        const ViewNode windows(whole, sliceNode(images, {{0, rows.start, columns.start, 0}, spanned}));
        context.assign(sliceNode(out, {{0, rows.first, columns.first, 0}, {in[0], rows.count, columns.count, in[3]}}),
                       reduceNode<false>(Reducer{}, windows, Extents<2>{3, 4}));
      }
    }
  }
};

template <class Reducer, Node N>
auto poolOf(const char* name, N images, const Extents<2>& window, const PoolOptions& options) {
  return wrap(operationNode<typename Reducer::Output>(
      Pool<Reducer>{{name, window, options}}, convertNode<typename Reducer::Input>(imageNode(std::move(images)))));
}

}  // namespace detail

/// NaN propagates, and padding takes no part.
template <TensorLike X>
auto maxPool(X&& images, const detail::PerAxis<2>& window, const PoolOptions& options = {}) {
  return detail::poolOf<detail::Extreme<ScalarOf<X>, true, PropagateNaN>>("maxPool", WEFT_NODE(images), window.values,
                                                                          options);
}

/// Padding is not counted.
template <TensorLike X>
auto avgPool(X&& images, const detail::PerAxis<2>& window, const PoolOptions& options = {}) {
  return detail::poolOf<detail::MeanOf<ScalarOf<X>>>("avgPool", WEFT_NODE(images), window.values, options);
}

}  // namespace weft
