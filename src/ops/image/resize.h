// Resizing images, and its adjoint. Both are weighted sums, whose weights along each axis are put in a table first.
#pragma once

#include "pixels.h"

namespace weft {

enum class ResizeMethod { Bilinear, Nearest, Bicubic, Area };

struct ResizeOptions {
  ResizeMethod method = ResizeMethod::Bilinear;
  bool alignCorners = false;  ///< the centres of the corner pixels stay in place, and not their outer corners
};

namespace detail {

/// How much each pixel of an axis gives to each of the resized one.
struct ResizedAxis {
  ResizedAxis(Index from, Index to, const ResizeOptions& options) : in(from), out(to), method(options.method) {
    const bool aligns = options.alignCorners;
    numerator = aligns ? (to > 1 ? 2 * (from - 1) : 0) : 2 * from;
    denominator = aligns ? std::max<Index>(2 * (to - 1), 2) : 2 * to;
    offset = aligns ? 0 : from - to;
  }

  /// Where a result's centre lies among the pixels. Up to the last division it is exact, so that ties are.
  EIGEN_DEVICE_FUNC double centre(Index result) const {
    return static_cast<double>(result * numerator + offset) / static_cast<double>(denominator);
  }
  EIGEN_DEVICE_FUNC double scale() const { return static_cast<double>(numerator) / static_cast<double>(denominator); }
  /// No pixel that is farther from a centre counts.
  EIGEN_DEVICE_FUNC double radius() const {
    return method == ResizeMethod::Area ? (scale() + 1) / 2 : method == ResizeMethod::Bicubic ? 2 : 1;
  }
  EIGEN_DEVICE_FUNC Index clamped(Index pixel) const { return std::min(std::max<Index>(pixel, 0), in - 1); }
  EIGEN_DEVICE_FUNC Index nearest(Index result) const {
    return clamped((result * numerator + offset + denominator / 2) / denominator);
  }

  EIGEN_DEVICE_FUNC double weight(Index result, Index pixel) const {
    if (method == ResizeMethod::Nearest) return nearest(result) == pixel ? 1 : 0;
    if (method == ResizeMethod::Area) {
      const Index overlap = std::min((result + 1) * in, (pixel + 1) * out) - std::max(result * in, pixel * out);
      return static_cast<double>(std::max<Index>(overlap, 0)) / static_cast<double>(in);
    }
    const double place = centre(result);
    double sum = 0;
    for (Index tap = static_cast<Index>(std::floor(place)) - 1, end = tap + 4; tap < end; ++tap)
      sum += clamped(tap) == pixel ? kernel(std::abs(place - static_cast<double>(tap))) : 0;
    return sum;
  }

  /// The cubic is Keys's, with the slope of -3/4 that PyTorch and OpenCV give it.
  EIGEN_DEVICE_FUNC double kernel(double distance) const {
    if (method == ResizeMethod::Bilinear) return distance < 1 ? 1 - distance : 0;
    return distance < 1 ? (1.25 * distance - 2.25) * distance * distance + 1
                        : -0.75 * (distance - 1) * (distance - 2) * (distance - 2);
  }

  Index in;
  Index out;
  ResizeMethod method;
  Index numerator;
  Index denominator;
  Index offset;
};

/// The terms of one sum are neighbours, and none at either end has weight 0.
struct alignas(8) Taps {
  int first;
  int count;
};

/// The sums along one axis: for each result over pixels, or in the adjoint for each pixel over results.
template <class W>
struct TapTable {
  TapTable(const ResizedAxis& given, bool adjoint)
      : axis(given), isAdjoint(adjoint), sums(adjoint ? axis.in : axis.out) {
    const double reach = !adjoint ? 2 * axis.radius() : axis.numerator == 0 ? 0 : 2 * axis.radius() / axis.scale();
    width = axis.numerator == 0 && adjoint ? axis.out : std::min(static_cast<Index>(reach) + 3, terms());
  }

  EIGEN_DEVICE_FUNC Index terms() const { return isAdjoint ? axis.out : axis.in; }

  EIGEN_DEVICE_FUNC void fill(Index sum) const {
    double lowest = axis.centre(sum) - axis.radius();
    if (isAdjoint)
      lowest = axis.numerator == 0 ? 0 : (static_cast<double>(sum) - axis.radius() - axis.centre(0)) / axis.scale();
    const Index first = std::min(std::max<Index>(static_cast<Index>(std::floor(lowest)), 0), terms() - width);
    Taps own{0, 0};
    for (Index term = first, written = 0; term < first + width; ++term) {
      const double weight = isAdjoint ? axis.weight(term, sum) : axis.weight(sum, term);
      if (weight == 0 && written == 0) continue;
      if (written == 0) own.first = static_cast<int>(term);
      weights[sum * width + written++] = static_cast<W>(weight);
      if (weight != 0) own.count = static_cast<int>(written);
    }
    taps[sum] = own;
  }
  void listAddresses(AddressList& list) { list.add(taps, weights); }

  ResizedAxis axis;
  bool isAdjoint;
  Index sums;
  Index width;
  Taps* taps = nullptr;
  W* weights = nullptr;
};

template <class W>
struct FillTapTables {
  EIGEN_DEVICE_FUNC void operator()(Index, Index j, Index) const {
    j < rows.sums ? rows.fill(j) : columns.fill(j - rows.sums);
  }
  void listAddresses(AddressList& list) { list.add(rows, columns); }

  TapTable<W> rows;
  TapTable<W> columns;
};

template <class From, class T, int Lanes>
struct WeighPixels {
  using W = AccumulatorOf<T>;

  EIGEN_DEVICE_FUNC auto operator()(Index row, Index image) const {
    const Index column = divisor.takeDigit(row);
    const Taps down = tables.rows.taps[row];
    const Taps across = tables.columns.taps[column];
    const Index pitch = tables.columns.terms() * channels;
    const Bundle<From, Lanes>* corner =
        in + (image * tables.rows.terms() + down.first) * pitch + across.first * channels;
    return [=, channels = channels, ofRows = tables.rows.weights + row * tables.rows.width,
            ofColumns = tables.columns.weights + column * tables.columns.width](Index channel) {
      BundleSums<T, Lanes> sums;
      WEFT_NO_UNROLL
      for (int y = 0; y < down.count; ++y) {
        BundleSums<T, Lanes> line;
        const Bundle<From, Lanes>* pixel = corner + y * pitch + channel;
        for (int x = 0; x < across.count; ++x, pixel += channels) line.add(*pixel, ofColumns[x]);
        sums.add(line, ofRows[y]);
      }
      return sums.rounded();
    };
  }
  void listAddresses(AddressList& list) { list.add(in, tables); }

  const Bundle<From, Lanes>* in;
  FillTapTables<W> tables;
  Index channels;
  IndexDivisor divisor;
};

/// The adjoint takes the resized images, and gives those of `size`.
template <class T>
struct Resize {
  static constexpr const char* kName = "resize";
  const char* name() const { return isAdjoint ? "resizeGradient" : kName; }

  Extents<4> extents(const Extents<4>& in) const {
    const Extents<4> out{in[0], size[0], size[1], in[3]};
    checkExtents(name(), out);
    const Extents<4>& source = isAdjoint ? out : in;
    if (source[1] * source[2] == 0 && product(isAdjoint ? in : out) != 0)
      fail(name(), ": the images ", source, " have no pixels to resize");
    if (std::max({in[1], in[2], out[1], out[2]}) > kLongestSide)
      fail(name(), ": a side of ", in, " or of ", out, " is over 2^30 pixels long");
    if (options.alignCorners && options.method == ResizeMethod::Area)
      fail<Error>(name(), ": areas have no corners to align");
    return out;
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    using W = AccumulatorOf<T>;
    using From = typename X::Scalar;
    const auto in = x.shape().extents;
    if (product(in) == 0) return void(result.openFilled(RowMajor, zero<T>()));
    const auto tableAlong = [&](int i) {
      TapTable<W> table(isAdjoint ? ResizedAxis(size[i], in[1 + i], options) : ResizedAxis(in[1 + i], size[i], options),
                        isAdjoint);
      table.taps = context.template allocate<Taps>(table.sums);
      table.weights = context.template allocate<W>(table.sums * table.width);
      return table;
    };
    const FillTapTables<W> tables{tableAlong(0), tableAlong(1)};
    context.forEach("resize weights", flatGrid(size[0] + size[1]), tables, 100);
    const From* from = context.read(x, RowMajor);
    T* out = result.open(RowMajor);
    const auto weigh = [&](auto lanes, const Grid& grid) {
      constexpr int kLanes = decltype(lanes)::value;
      context.generate(
          name(), bundlesAt<kLanes>(out), grid,
          WeighPixels<From, T, kLanes>{bundlesAt<kLanes>(from), tables, grid.inner, {size[1], grid.length}});
    };
    Grid grid = pixelGrid(result.extents());
    // A colour pixel is no vector, but its channels can still share the search for their taps.
    constexpr int kColours = 3;
    if (grid.inner != kColours) return withChannelBundles<T>(grid, {from, out}, weigh);
    grid.inner = 1;
    weigh(std::integral_constant<int, kColours>{}, grid);
  }

  static constexpr Index kLongestSide = Index{1} << 30;
  Extents<2> size;
  ResizeOptions options;
  bool isAdjoint;
};

/// Pixels that are narrow integers become floats, and other integers doubles.
template <class T>
using ResizedScalar = std::conditional_t<NarrowInteger<T>, float, FractionalOf<T>>;

}  // namespace detail

/// Gives images so many rows and columns. Integers become floating-point numbers.
template <TensorLike Images>
auto resize(Images&& images, const detail::PerAxis<2>& size, const ResizeOptions& options = {}) {
  using T = detail::ResizedScalar<ScalarOf<Images>>;
  static_assert(detail::RealFloat<T>, "weft: resize needs real numbers");
  return detail::wrap(
      detail::operationNode<T>(detail::Resize<T>{size.values, options, false}, detail::imageNode(WEFT_NODE(images))));
}

/// The gradient of images with these extents, from that of their `resize`.
template <TensorLike Gradient>
auto resizeGradient(const detail::PerAxis<4>& extents, Gradient&& gradient, const ResizeOptions& options = {}) {
  using T = ScalarOf<Gradient>;
  static_assert(detail::RealFloat<T>, "weft: a gradient needs real floating-point numbers");
  auto node = detail::imageNode(WEFT_NODE(gradient));
  const auto [batch, rows, columns, channels] = extents.values;
  const auto resized = node.shape().extents;
  detail::checkGradient("resizeGradient", resized, {batch, resized[1], resized[2], channels});
  return detail::wrap(detail::operationNode<T>(detail::Resize<T>{{rows, columns}, options, true}, std::move(node)));
}

}  // namespace weft
