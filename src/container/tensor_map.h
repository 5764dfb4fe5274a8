#pragma once

#include "dense_elements.h"

namespace weft {

template <class Plain, int Options>
struct detail::Traits<TensorMap<Plain, Options>> : Traits<std::remove_const_t<Plain>> {
  static constexpr bool kWritable = !std::is_const_v<Plain> && Traits<std::remove_const_t<Plain>>::kWritable;
  static constexpr Holding kHolding = Holding::Handle;
};

/// Dense memory that belongs to someone else, on the host or on a GPU. Kernels find its alignment for themselves.
template <class Plain, int MapOptions>
class TensorMap
    : public detail::sealed::DenseElements<TensorMap<Plain, MapOptions>, TensorBase<TensorMap<Plain, MapOptions>>> {
  template <class>
  struct DimensionsOf
      : std::type_identity<
            DSizes<typename detail::Traits<TensorMap>::Index, detail::Traits<TensorMap>::NumDimensions>> {};
  template <class T, class Fixed, int Options, class IndexType>
  struct DimensionsOf<TensorFixedSize<T, Fixed, Options, IndexType>> : std::type_identity<Fixed> {};

 public:
  WEFT_TENSOR_TYPES(TensorMap);
  using Self = TensorMap;
  using Dimensions = typename DimensionsOf<std::remove_const_t<Plain>>::type;
  using PointerType = std::conditional_t<detail::Traits<TensorMap>::kWritable, Scalar, const Scalar>*;
  using StoragePointerType = PointerType;
  static constexpr int Options = MapOptions;

  EIGEN_DEVICE_FUNC TensorMap(PointerType data, const detail::PerAxis<NumDimensions>& extents)
      : data_(data), dimensions_(checked(extents.values)) {}

  template <detail::IndexLike... I>
    requires(sizeof...(I) > 0)
  EIGEN_DEVICE_FUNC TensorMap(PointerType data, I... extents)
      : TensorMap(data, detail::PerAxis<NumDimensions>(extents...)) {}

  EIGEN_DEVICE_FUNC TensorMap(PointerType data) : TensorMap(data, Dimensions{}) {
    static_assert(NumDimensions == 0 || std::is_empty_v<Dimensions>, "weft: this map needs one extent for each axis");
  }

  EIGEN_DEVICE_FUNC TensorMap(Plain& tensor) : TensorMap(tensor.data(), tensor.dimensions()) {}
  TensorMap(const TensorMap&) = default;

  // Assignment writes elements; it never rebinds.
  EIGEN_DEVICE_FUNC WEFT_INLINE TensorMap& operator=(const TensorMap& other) {
    return this->operator= <const TensorMap&>(other);
  }
  template <TensorLike Source>
  EIGEN_DEVICE_FUNC WEFT_INLINE TensorMap& operator=(Source&& source) {
    detail::assign(DefaultDevice{}, detail::nodeOf(*this), detail::nodeOf(std::forward<Source>(source)));
    return *this;
  }

  EIGEN_DEVICE_FUNC PointerType data() const { return data_; }
  EIGEN_DEVICE_FUNC const Dimensions& dimensions() const { return dimensions_; }

 private:
  EIGEN_DEVICE_FUNC static const detail::Extents<NumDimensions>& checked(
      const detail::Extents<NumDimensions>& extents) {
    detail::checkExtents<Index>("TensorMap", extents);
    return extents;
  }

  PointerType data_;
  Dimensions dimensions_;
};

}  // namespace weft
