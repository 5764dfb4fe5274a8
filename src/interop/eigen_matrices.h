// Eigen's matrices and arrays as tensors, and tensors as matrices. Nothing is copied.
#pragma once

#include "../container/strided_map.h"
#include "../container/tensor.h"
#include "../container/tensor_map.h"

namespace weft {
namespace detail {

template <class M>
concept EigenDense = requires { M::IsVectorAtCompileTime; };

template <class M>
inline constexpr bool kHasNoGaps = std::is_base_of_v<Eigen::PlainObjectBase<M>, M>;
template <class Plain, int Options>
inline constexpr bool kHasNoGaps<Eigen::Map<Plain, Options>> = true;

template <class X>
concept Container = TensorLike<X> && requires(X& tensor) { tensor.data(); };

/// The matrix whose elements can be mapped where those of X lie.
template <Container X, int Columns>
struct MatrixFor {
  using N = NodeOf<X&>;
  static_assert(!N::kOnGpu, "weft: Eigen's matrices are in host memory; download the tensor with toHost()");
  static_assert(std::is_lvalue_reference_v<X> || Traits<DerivedOf<X>>::kHolding == Holding::Handle,
                "weft: this tensor is a temporary, and would be gone before its matrix");
  using Plain = Eigen::Matrix<typename N::Scalar, Dynamic, Columns, Columns == 1 ? ColMajor : N::kLayout>;
  using type = std::conditional_t<N::kWritable, Plain, const Plain>;
};

}  // namespace detail

/// A vector gives rank 1, and anything else rank 2. The result is a TensorMap if the type rules out gaps, or else a
/// StridedMap.
template <class Matrix, detail::EigenDense M = std::remove_cvref_t<Matrix>>
auto asTensor(Matrix&& matrix) {
  static_assert((M::Flags & Eigen::DirectAccessBit) != 0,
                "weft: this matrix expression has no memory; store it in a matrix first");
  static_assert(std::is_lvalue_reference_v<Matrix> || !std::is_base_of_v<Eigen::PlainObjectBase<M>, M>,
                "weft: this matrix is a temporary, and would be gone before its tensor");
  using T = std::remove_pointer_t<decltype(matrix.data())>;
  constexpr int kLayout = M::IsRowMajor ? RowMajor : ColMajor;
  if constexpr (M::IsVectorAtCompileTime && M::InnerStrideAtCompileTime == 1) {
    return TensorMap<Tensor<T, 1>>(matrix.data(), matrix.size());
  } else if constexpr (M::IsVectorAtCompileTime) {
    return StridedMap<T, 1>(matrix.data(), matrix.size(), matrix.innerStride());
  } else if constexpr (detail::kHasNoGaps<M>) {
    return TensorMap<Tensor<T, 2, kLayout>>(matrix.data(), matrix.rows(), matrix.cols());
  } else {
    return StridedMap<T, 2, kLayout>(matrix.data(), {matrix.rows(), matrix.cols()},
                                     {matrix.rowStride(), matrix.colStride()});
  }
}

/// All elements of a dense tensor, in the order of its layout, as an Eigen::Map of this shape.
template <detail::Container X>
auto asMatrix(X&& tensor, Index rows, Index columns) {
  static_assert(detail::NodeOf<X&>::kIsDense, "weft: a strided tensor cannot be given another shape without a copy");
  const detail::Extents<2> extents{rows, columns};
  detail::checkExtents("asMatrix", extents);
  if (rows * columns != tensor.size())
    detail::fail("asMatrix: ", extents, " does not hold the elements of ", detail::nodeOf(tensor).shape().extents);
  return Eigen::Map<typename detail::MatrixFor<X, Dynamic>::type>(tensor.data(), rows, columns);
}

/// An Eigen::Map of a column vector for rank 1, and of a matrix for rank 2.
template <detail::Container X>
auto asMatrix(X&& tensor) {
  using N = detail::NodeOf<X&>;
  static_assert(N::kRank == 1 || N::kRank == 2, "weft: asMatrix needs rank 1 or 2, or the rows and columns");
  using Matrix = typename detail::MatrixFor<X, N::kRank == 1 ? 1 : Dynamic>::type;
  const Index rows = tensor.dimension(0);
  const Index columns = N::kRank == 1 ? 1 : tensor.dimension(1);
  if constexpr (N::kIsDense) {
    return Eigen::Map<Matrix>(tensor.data(), rows, columns);
  } else {
    const auto strideAt = [&](int place) {
      return tensor.strides()[detail::axisInLayout(N::kLayout, N::kRank, place)];
    };
    const Eigen::Stride<Dynamic, Dynamic> strides(strideAt(N::kRank - 1), strideAt(0));
    return Eigen::Map<Matrix, Unaligned, Eigen::Stride<Dynamic, Dynamic>>(tensor.data(), rows, columns, strides);
  }
}

}  // namespace weft
