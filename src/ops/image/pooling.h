// Reductions over windows that slide over images with the axes (batch, row, column, channel).
#pragma once

#include "../arrays/rearranging.h"

namespace weft {

struct PoolOptions {
  std::array<Index, 2> strides{};  ///< 0 for the window's extent
  PaddingType padding = PADDING_VALID;
};

namespace detail {

/// The windows, and the padding under them.
struct ImageWindows {
  EIGEN_DEVICE_FUNC AxisPlacement along(int axis, const Extents<4>& in) const {
    if (axis == 0 || axis == 3) return {};
    const AxisPlacement given{pads[2 * axis - 2], pads[2 * axis - 1]};
    if (padding == PADDING_VALID) return given;
    if (padding != PADDING_SAME) fail(name, ": padding type ", int{padding}, " is neither PADDING_VALID nor _SAME");
    if (given.before != 0 || given.after != 0) fail(name, ": the pads ", pads, " cannot be added to PADDING_SAME");
    windows[axis - 1].check(name, axis, in);
    return windows[axis - 1].samePadding(in[axis]);
  }

  /// (batch, row, column, row in window, column in window, channel).
  EIGEN_DEVICE_FUNC Extents<6> extents(const Extents<4>& padded) const {
    Extents<6> out{padded[0], 0, 0, windows[0].taps, windows[1].taps, padded[3]};
    for (int axis = 1; axis <= 2; ++axis) {
      const Window& window = windows[axis - 1];
      window.check(name, axis, padded);
      if (window.span() > padded[axis] + 1)
        fail(name, ": a window that spans ", window.span(), " does not fit axis ", axis, " of ", padded);
      out[axis] = window.positions(padded[axis]);
    }
    checkExtents(name, out);
    return out;
  }

  const char* name;
  std::array<Window, 2> windows;
  PaddingType padding;
  Extents<4> pads{};
};

struct WindowsView : ViewTraits<6> {
  static constexpr bool kIsAffine = true;
  static constexpr bool kWritable = false;

  EIGEN_DEVICE_FUNC explicit WindowsView(const ImageWindows& given) : sliding(given) {}
  EIGEN_DEVICE_FUNC Extents<6> extents(const Extents<4>& in) const { return sliding.extents(in); }

  EIGEN_DEVICE_FUNC Coords<4> source(const Coords<6>& at, const Extents<4>&) const {
    const auto& [rows, columns] = sliding.windows;
    return {at[0], at[1] * rows.step + at[3] * rows.dilation, at[2] * columns.step + at[4] * columns.dilation, at[5]};
  }

  void apply(auto& strides, const Extents<4>& in) const {
    strides.renumber(Extents<4>{0, 3, 4, 5});
    for (int axis = 1; const Window& window : sliding.windows) {
      strides.slide(axis + 2, 0, window.taps, window.dilation, axis, window.positions(in[axis]), window.step);
      ++axis;
    }
  }

  ImageWindows sliding;
};

template <class Reducer>
struct PoolWindow {
  using T = typename Reducer::Input;

  EIGEN_DEVICE_FUNC auto operator()(Index pixel, Index image) const {
    const Index column = columns.takeDigit(pixel);
    const Coords<2> corner{pixel * windows[0].step - before[0], column * windows[1].step - before[1]};
    return [this, image, corner](Index channel) {
      Coords<2> first{};
      Coords<2> last{};
      for (int i = 0; i < 2; ++i) {
        first[i] = std::max<Index>(corner[i], 0);
        last[i] = std::min(corner[i] + windows[i].taps, extents[i + 1]);
      }
      const Reducer reducer{};
      auto total = reducer.start();
      for (Index row = first[0]; row < last[0]; ++row) {
        const T* line = in + (image * extents[1] + row) * extents[2] * extents[3] + channel;
        auto part = reducer.start();
        for (Index x = first[1]; x < last[1]; ++x) reducer.add(part, line[x * extents[3]]);
        reducer.merge(total, part);
      }
      return reducer.finish(total, (last[0] - first[0]) * (last[1] - first[1]));
    };
  }

  void listAddresses(AddressList& list) { list.add(in); }

  const T* in;
  Extents<4> extents;
  std::array<Window, 2> windows;
  Extents<2> before;
  IndexDivisor columns;
};

template <class Reducer>
struct Pool {
  static constexpr const char* kName = "pool";

  Extents<4> extents(const Extents<4>& in) const {
    const auto all = sliding.extents(
        EmbedNode(sliding.name, sliding, shapeNode<bool, RowMajor>(sliding.name, in), false).shape().extents);
    return {all[0], all[1], all[2], all[5]};
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    const IndexSpan out = result.extents();
    const auto in = x.shape().extents;
    const Extents<2> before{sliding.along(1, in).before, sliding.along(2, in).before};
    const auto* images = context.read(x, RowMajor);
    auto* pooled = result.open(RowMajor);
    const Index area = sliding.windows[0].taps * sliding.windows[1].taps;
    if (area >= kLargeWindow) {
      const std::array runs{runsAlong(0, before[0], in[1], out[1]), runsAlong(1, before[1], in[2], out[2])};
      if (std::ssize(runs[0]) * std::ssize(runs[1]) * kLargeWindow <= area) {
        return reduceWindows(context, denseNode<RowMajor>(pooled, Extents<4>{out[0], out[1], out[2], out[3]}),
                             denseNode<RowMajor>(images, in), runs);
      }
    }
    const PoolWindow<Reducer> body{images, in, sliding.windows, before, {out[2], out[1] * out[2]}};
    context.generate(sliding.name, pooled, gridAround(out, RowMajor, 1, 2), body);
  }

  ImageWindows sliding;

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

  std::vector<Run> runsAlong(int i, Index before, Index extent, Index positions) const {
    const Window& window = sliding.windows[i];
    std::vector<Run> runs;
    for (Index position = 0; position < positions; ++position) {
      const Index corner = position * window.step - before;
      const Index start = std::max<Index>(corner, 0);
      const Index taps = std::min(corner + window.taps, extent) - start;
      const bool continues = !runs.empty() && taps == window.taps && runs.back().taps == taps;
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
        const ImageWindows whole{sliding.name,
                                 {{{rows.taps, sliding.windows[0].step}, {columns.taps, sliding.windows[1].step}}},
                                 PADDING_VALID};
        const Extents<4> spanned{in[0], (rows.count - 1) * whole.windows[0].step + rows.taps,
                                 (columns.count - 1) * whole.windows[1].step + columns.taps, in[3]};
        const ViewNode windows(WindowsView(whole), sliceNode(images, {{0, rows.start, columns.start, 0}, spanned}));
        context.assign(sliceNode(out, {{0, rows.first, columns.first, 0}, {in[0], rows.count, columns.count, in[3]}}),
                       reduceNode<false>(Reducer{}, windows, Extents<2>{3, 4}));
      }
    }
  }
};

template <class Reducer, Node N>
auto poolOf(const char* name, N images, const Extents<2>& window, const PoolOptions& options) {
  ImageWindows sliding{name, {}, options.padding};
  for (int i = 0; i < 2; ++i)
    sliding.windows[i] = {window[i], options.strides[i] != 0 ? options.strides[i] : window[i]};
  return wrap(operationNode<typename Reducer::Output>(
      Pool<Reducer>{sliding}, convertNode<typename Reducer::Input>(imageNode(std::move(images)))));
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
