#pragma once

#include "dense_elements.h"

namespace weft {

template <class T, class Dimensions, int Options, class IndexType>
struct detail::Traits<TensorFixedSize<T, Dimensions, Options, IndexType>>
    : TraitsOf<T, Dimensions::count, Options, IndexType> {
  static constexpr Holding kHolding = Holding::Inline;
};

/// Holds its elements inside itself. `FixedDimensions` is a `Sizes<...>`.
template <class T, class FixedDimensions, int StorageOptions, class IndexType>
class TensorFixedSize : public detail::sealed::DenseElements<
                            TensorFixedSize<T, FixedDimensions, StorageOptions, IndexType>,
                            detail::sealed::OwnerBase<TensorFixedSize<T, FixedDimensions, StorageOptions, IndexType>>> {
 public:
  WEFT_TENSOR_TYPES(TensorFixedSize);
  using Self = TensorFixedSize;
  using Dimensions = FixedDimensions;
  static constexpr int Options = StorageOptions;

  TensorFixedSize() = default;

  template <TensorLike Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, TensorFixedSize>)
  EIGEN_DEVICE_FUNC WEFT_INLINE TensorFixedSize(Source&& source) {
    *this = std::forward<Source>(source);
  }

  template <TensorLike Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, TensorFixedSize>)
  EIGEN_DEVICE_FUNC WEFT_INLINE TensorFixedSize& operator=(Source&& source) {
    return this->store(detail::nodeOf(std::forward<Source>(source)));
  }

  EIGEN_DEVICE_FUNC T* data() { return elements_; }
  EIGEN_DEVICE_FUNC const T* data() const { return elements_; }
  EIGEN_DEVICE_FUNC constexpr Dimensions dimensions() const { return {}; }

 private:
  static constexpr std::size_t kCount = Dimensions::total_size > 0 ? Dimensions::total_size : 1;
  static constexpr std::size_t kBytes = kCount * sizeof(T);

  // As aligned as it can be without padding, whatever the compiler's flags.
  alignas(std::min(kBytes & -kBytes, detail::kHostAlignment)) T elements_[kCount];
};

}  // namespace weft
