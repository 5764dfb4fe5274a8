// The standard library's containers and views as tensors. Nothing is copied.
#pragma once

#include <span>

#include "eigen_matrices.h"

namespace weft {
namespace detail {

template <class R>
concept ContiguousRange =
    !TensorLike<R> && !EigenDense<std::remove_cvref_t<R>> && requires(R& range) { std::span(range); };

template <class M>
concept MdspanLike = requires(const M& span) {
  std::integral_constant<std::size_t, M::rank()>{};
  requires std::is_pointer_v<std::remove_cvref_t<decltype(span.data_handle())>>;
  span.extent(0);
  span.stride(0);
};

}  // namespace detail

/// A std::vector, std::array or std::span as a TensorMap with these extents, which must account for every element.
template <int Layout = ColMajor, detail::ContiguousRange Range, detail::IndexLike... I>
  requires(sizeof...(I) > 0)
auto asTensor(Range&& range, I... extents) {
  static_assert(std::ranges::borrowed_range<Range>,
                "weft: this container is a temporary, and would be gone before its tensor");
  const std::span elements(range);
  const detail::Extents<sizeof...(I)> shape{static_cast<Index>(extents)...};
  detail::checkExtents("asTensor", shape);
  if (detail::product(shape) != static_cast<Index>(elements.size()))
    detail::fail("asTensor: ", shape, " has ", detail::product(shape), " elements, but the range has ",
                 elements.size());
  return TensorMap<Tensor<typename decltype(elements)::element_type, sizeof...(I), Layout>>(elements.data(), shape);
}

/// The same with rank 1.
template <detail::ContiguousRange Range>
auto asTensor(Range&& range) {
  const std::size_t size = std::span(range).size();
  return weft::asTensor(std::forward<Range>(range), size);
}

/// Anything like a std::mdspan as a StridedMap. The layout only orders flat indices, such as those of `reshape`.
template <int Layout = ColMajor, detail::MdspanLike Mdspan>
auto asTensor(const Mdspan& span) {
  using T = std::remove_pointer_t<std::remove_cvref_t<decltype(span.data_handle())>>;
  if constexpr (requires { typename Mdspan::reference; }) {
    static_assert(std::is_same_v<typename Mdspan::reference, T&>,
                  "weft: this mdspan's accessor computes its elements, so they cannot be mapped");
  }
  if constexpr (requires { span.is_strided(); }) {
    if (!span.is_strided()) detail::fail("asTensor: the mdspan's layout has no strides");
  }
  constexpr int kRank = static_cast<int>(Mdspan::rank());
  detail::Extents<kRank> extents{};
  detail::Extents<kRank> strides{};
  if constexpr (kRank > 0) {
    for (int axis = 0; axis < kRank; ++axis) {
      extents[axis] = static_cast<Index>(span.extent(axis));
      strides[axis] = static_cast<Index>(span.stride(axis));
    }
  }
  return StridedMap<T, kRank, Layout>(span.data_handle(), extents, strides);
}

}  // namespace weft
