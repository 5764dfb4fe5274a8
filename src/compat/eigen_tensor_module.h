// The helpers of Eigen's Tensor module that programs use beside its tensors, and a namespace of all its names.
#pragma once

#include "../container/tensor_fixed_size.h"
#include "../container/tensor_map.h"
#include "../container/tensor_ref.h"
#include "../interop/printing.h"
#include "../ops/evaluate.h"
#include "eigen_names.h"

namespace weft {

template <bool Holds>
struct Cond {};

/// One of two values, whose types may differ.
template <bool Holds, class First, class Second>
EIGEN_DEVICE_FUNC constexpr const auto& choose(Cond<Holds>, const First& first, const Second& second) {
  if constexpr (Holds) {
    return first;
  } else {
    return second;
  }
}

/// A quotient of positive integers, rounded up.
template <class Result = void, std::integral A, std::integral B>
EIGEN_DEVICE_FUNC constexpr auto divup(A dividend, B divisor) {
  using T = std::conditional_t<std::is_void_v<Result>, std::common_type_t<A, B>, Result>;
  return static_cast<T>(dividend / divisor + (dividend % divisor != 0 ? 1 : 0));
}

/// An expression's extents, and the address of its elements if they are contiguous. It evaluates nothing.
template <TensorLike Expression, class Device>
class TensorEvaluator {
  using Node = detail::NodeOf<Expression&>;

 public:
  using Scalar = typename Node::Scalar;
  using CoeffReturnType = Scalar;
  using Index = typename Node::IndexType;
  using Dimensions = DSizes<Index, Node::kRank>;
  static constexpr int Layout = Node::kLayout;

  WEFT_INLINE TensorEvaluator(const Expression& expression, const Device&)
      : dimensions_(detail::nodeOf(expression).shape().extents),
        data_(const_cast<Scalar*>(detail::contiguousData<Layout>(detail::nodeOf(expression)))) {}

  const Dimensions& dimensions() const { return dimensions_; }
  Scalar* data() const { return data_; }

 private:
  Dimensions dimensions_;
  Scalar* data_;
};

/// Beside `using namespace Eigen`, `using namespace weft::tensor_module` gives a program the names that it had. It
/// holds none that Eigen Core has too.
namespace tensor_module {

using weft::Allocator, weft::DefaultDevice, weft::ThreadPoolDevice, weft::TensorOpCost;
using weft::BothParts, weft::FFT_FORWARD, weft::FFT_REVERSE, weft::FFTDirection, weft::FFTResultType, weft::ImagPart,
    weft::RealPart;
using weft::choose, weft::Cond, weft::divup, weft::TensorEvaluator;
using weft::DimensionList, weft::dimensions_match, weft::DSizes, weft::IndexPair, weft::Pair, weft::Sizes;
using weft::IndexList, weft::IndexPairList, weft::make_index_list, weft::type2index, weft::type2indexpair;
using weft::NoOpOutputKernel, weft::TensorContractionParams;
using weft::PADDING_SAME, weft::PADDING_VALID, weft::PaddingType;
using weft::Tensor, weft::TensorBase, weft::TensorFixedSize, weft::TensorIOFormat, weft::TensorMap, weft::TensorRef;
#if WEFT_HAS_CUDA
using weft::CudaStreamDevice, weft::GpuDevice, weft::GpuStreamDevice;
#endif

}  // namespace tensor_module
}  // namespace weft
