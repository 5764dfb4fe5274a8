// Convolutions of images with the axes (batch, row, column, channel), and of volumes with a depth before the row.
#pragma once

#include "../../expr/nodes/conv_layer.h"
#include "../operands.h"

namespace weft {

/// Each array has an entry for each axis of pixels, in their order.
template <int Count>
struct ConvOptions {
  std::array<Index, Count> strides = detail::filled<Count>(1);
  std::array<Index, Count> dilations = detail::filled<Count>(1);
  PaddingType padding = PADDING_VALID;
  std::array<Index, 2 * std::size_t{Count}> pads{};  ///< before and after each axis, with PADDING_VALID
  Index groups = 1;  ///< each has its share of the input channels and of the output channels
};
using Conv2dOptions = ConvOptions<2>;
using Conv3dOptions = ConvOptions<3>;

namespace detail {

template <int Count>
ConvLayer<Count> convLayer(const char* name, const ConvOptions<Count>& options) {
  return {{name, options.strides, options.dilations, options.padding, options.pads}, options.groups};
}

template <int Count, Node Images, Node Filter>
auto convLayerOf(const char* name, Images images, Filter filter, const ConvOptions<Count>& options) {
  static_assert(Images::kRank == Count + 2,
                "weft: images have the axes (batch, row, column, channel), and volumes a depth before the row");
  static_assert(Filter::kRank == Count + 2,
                "weft: a filter has an axis for each of the pixels', and then (input channel, output channel)");
  using T = CommonScalarOf<Images, Filter>;
  auto wide = castNode<T>(std::move(images));
  auto weights = castNode<T>(std::move(filter));
  ConvLayerNode<decltype(wide), decltype(weights)> node(convLayer(name, options), std::move(wide), std::move(weights));
  node.shape();
  return wrap(std::move(node));
}

}  // namespace detail

/// The filter has the axes (row, column, input channel, output channel), and is not mirrored.
template <TensorLike X, TensorLike Filter>
auto conv2d(X&& images, Filter&& filter, const Conv2dOptions& options = {}) {
  return detail::convLayerOf("conv2d", WEFT_NODE(images), WEFT_NODE(filter), options);
}

/// The same with a depth before the row, in both operands.
template <TensorLike X, TensorLike Filter>
auto conv3d(X&& volumes, Filter&& filter, const Conv3dOptions& options = {}) {
  return detail::convLayerOf("conv3d", WEFT_NODE(volumes), WEFT_NODE(filter), options);
}

}  // namespace weft
