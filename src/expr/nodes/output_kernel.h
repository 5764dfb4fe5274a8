#pragma once

#include "../node.h"

namespace weft {

/// What an output kernel is told about its block. With `swapped_arguments`, as for row-major operands, the block's rows
/// run over the right operand's free axes.
struct TensorContractionParams {
  bool swapped_arguments = false;
};

struct NoOpOutputKernel {
  template <class Mapper, class IndexType>
  EIGEN_DEVICE_FUNC void operator()(const Mapper&, const TensorContractionParams&, IndexType, IndexType, IndexType,
                                    IndexType) const {}
};

namespace detail {

/// A contraction whose result, seen as a column-major matrix, is then edited in blocks by a user's kernel.
template <class Kernel, Node Product>
struct OutputKernelNode : Branch<NodeKind::Computed, typename Product::Scalar, Product::kRank, Product> {
  static constexpr bool kHasAt = false;

  EIGEN_DEVICE_FUNC OutputKernelNode(Kernel given, Product product)
      : OutputKernelNode::Branch(std::move(product)), kernel(std::move(given)) {}
  EIGEN_DEVICE_FUNC Shape<Product::kRank> shape() const { return this->first().shape(); }

  template <Node Other>
  auto with(Other other) const {
    return OutputKernelNode<Kernel, Other>(kernel, std::move(other));
  }

  Kernel kernel;
};

template <class Kernel, Node Product>
EIGEN_DEVICE_FUNC auto withOutputKernel(Kernel kernel, Product product) {
  if constexpr (std::is_same_v<Kernel, NoOpOutputKernel>) {
    return product;
  } else {
    return OutputKernelNode(std::move(kernel), std::move(product));
  }
}

}  // namespace detail
}  // namespace weft
