#pragma once

#include "resize.h"

namespace weft {

struct CropOptions {
  ResizeMethod method = ResizeMethod::Bilinear;  ///< or Nearest
  double outside = 0;                            ///< the value of samples that lie beyond the image
};

namespace detail {

template <class From, class T, int Lanes>
struct SampleBox {
  using W = AccumulatorOf<T>;

  /// A place between two pixels.
  struct Sample {
    Index first;
    W share;  ///< of the second
    bool isInside;
  };

  EIGEN_DEVICE_FUNC Sample along(int i, Index box, Index position) const {
    const double low = boxes[4 * box + i];
    const double high = boxes[4 * box + 2 + i];
    const double share = size[i] > 1 ? static_cast<double>(position) / static_cast<double>(size[i] - 1) : 0.5;
    const auto last = static_cast<double>(extents[1 + i] - 1);
    const double exact = (share == 1 ? high : low + (high - low) * share) * last;
    if (!(exact >= 0 && exact <= last)) return {0, 0, false};
    const double whole = std::floor(isNearest ? exact + 0.5 : exact);
    return {static_cast<Index>(whole), isNearest ? 0 : static_cast<W>(exact - whole), true};
  }

  EIGEN_DEVICE_FUNC auto operator()(Index row, Index box) const {
    const Sample x = along(1, box, columns.takeDigit(row));
    const Sample y = along(0, box, row);
    return [this, x, y, image = indices[box]](Index channel) {
      BundleSums<T, Lanes> sums;
      const bool isInside = x.isInside && y.isInside && image != CheckedIndices::kSkipped;
      for (int corner = 0; isInside && corner < 4; ++corner) {
        const W weight = (corner / 2 == 0 ? 1 - y.share : y.share) * (corner % 2 == 0 ? 1 - x.share : x.share);
        if (weight != 0)
          sums.add(in[((image * extents[1] + y.first + corner / 2) * extents[2] + x.first + corner % 2) * extents[3] +
                      channel],
                   weight);
      }
      for (int lane = 0; !isInside && lane < Lanes; ++lane) sums.lane[lane] = outside;
      return sums.rounded();
    };
  }
  void listAddresses(AddressList& list) { list.add(in, boxes, indices); }

  const Bundle<From, Lanes>* in;
  const double* boxes;
  CheckedIndices indices;
  Extents<4> extents;  ///< with the channels in bundles
  Extents<2> size;
  IndexDivisor columns;
  bool isNearest;
  W outside;
};

template <class T>
struct CropAndResize {
  static constexpr const char* kName = "cropAndResize";

  Extents<4> extents(const Extents<4>& images, const Extents<2>& boxes, const Extents<1>& indices) const {
    if (boxes[1] != 4) fail(kName, ": the boxes ", boxes, " need four coordinates each");
    checkAlong(kName, "indices of images", indices, 0, boxes);
    if (images[1] * images[2] == 0) fail(kName, ": the images ", images, " have no pixels to resize");
    if (options.method != ResizeMethod::Bilinear && options.method != ResizeMethod::Nearest)
      fail<Error>(kName, ": the method must be Bilinear or Nearest");
    return {boxes[0], size[0], size[1], images[3]};
  }

  template <Node X, Node Boxes, Node Indices>
  void run(auto& context, auto& result, const X& x, const Boxes& boxes, const Indices& given) const {
    const auto in = x.shape().extents;
    const CheckedIndices indices = context.indices(given, RowMajor, in[0], NegativeIndex::IsRefused);
    const double* corners = context.read(boxes, RowMajor);
    const auto* from = context.read(x, RowMajor);
    T* out = result.open(RowMajor);
    withChannelBundles<T>(pixelGrid(result.extents()), {from, out}, [&](auto lanes, const Grid& grid) {
      constexpr int kLanes = decltype(lanes)::value;
      const SampleBox<typename X::Scalar, T, kLanes> body{bundlesAt<kLanes>(from),
                                                          corners,
                                                          indices,
                                                          withExtent(in, 3, grid.inner),
                                                          size,
                                                          {size[1], grid.length},
                                                          options.method == ResizeMethod::Nearest,
                                                          static_cast<AccumulatorOf<T>>(options.outside)};
      context.generate(kName, bundlesAt<kLanes>(out), grid, body);
    });
  }

  Extents<2> size;
  CropOptions options;
};

}  // namespace detail

/// Samples a box of an image for each row of `boxes`: (top, left, bottom, right), from 0 at the centre of the first
/// pixel to 1 at that of the last. `indices` say which image.
template <TensorLike Images, TensorLike Boxes, TensorLike Indices>
auto cropAndResize(Images&& images, Boxes&& boxes, Indices&& indices, const detail::PerAxis<2>& size,
                   const CropOptions& options = {}) {
  using T = detail::ResizedScalar<ScalarOf<Images>>;
  static_assert(detail::RealFloat<T>, "weft: cropAndResize needs real numbers");
  static_assert(detail::NodeOf<Boxes>::kRank == 2 && detail::NodeOf<Indices>::kRank == 1,
                "weft: boxes are a matrix, and their images' indices a vector");
  return detail::wrap(
      detail::operationNode<T>(detail::CropAndResize<T>{size.values, options}, detail::imageNode(WEFT_NODE(images)),
                               detail::convertNode<double>(WEFT_NODE(boxes)), detail::indexNode(WEFT_NODE(indices))));
}

}  // namespace weft
