#pragma once

#include "dense_elements.h"

namespace weft {

template <class T, int Rank, int Layout>
struct detail::Traits<StridedMap<T, Rank, Layout>> : TraitsOf<T, Rank, Layout, Index> {
  static constexpr Holding kHolding = Holding::Handle;
};

/// Memory with any strides, counted in elements; negative and zero ones too. The layout only orders flat indices.
template <class T, int Rank, int FlatLayout>
class StridedMap : public TensorBase<StridedMap<T, Rank, FlatLayout>> {
 public:
  WEFT_TENSOR_TYPES(StridedMap);
  using Dimensions = DSizes<Index, Rank>;
  static constexpr int NumIndices = Rank;

  EIGEN_DEVICE_FUNC StridedMap(T* data, const detail::PerAxis<Rank>& extents, const detail::PerAxis<Rank>& strides)
      : data_(data), dimensions_(extents.values), strides_(strides.values) {
    detail::checkExtents("StridedMap", extents.values);
    Index room = std::numeric_limits<Index>::max() / Index{sizeof(T)};
    for (int axis = 0; axis < Rank; ++axis) {
      const Index stride = strides_[axis];
      const Index steps = dimensions_[axis] > 1 ? dimensions_[axis] - 1 : 0;
      if (stride < -room || stride > room || detail::productOverflows(steps, stride < 0 ? -stride : stride, room)) {
        detail::fail("StridedMap: strides ", strides.values, " for ", extents.values, " overflow the address space");
      }
      room -= steps * (stride < 0 ? -stride : stride);
    }
  }
  StridedMap(const StridedMap&) = default;

  // Assignment writes elements; it never rebinds.
  EIGEN_DEVICE_FUNC WEFT_INLINE StridedMap& operator=(const StridedMap& other) {
    return this->operator= <const StridedMap&>(other);
  }
  template <TensorLike Source>
  EIGEN_DEVICE_FUNC WEFT_INLINE StridedMap& operator=(Source&& source) {
    detail::assign(DefaultDevice{}, detail::nodeOf(*this), detail::nodeOf(std::forward<Source>(source)));
    return *this;
  }

  EIGEN_DEVICE_FUNC T* data() const { return data_; }
  EIGEN_DEVICE_FUNC const Dimensions& dimensions() const { return dimensions_; }
  EIGEN_DEVICE_FUNC const array<Index, Rank>& strides() const { return strides_; }

  template <class... Args>
    requires detail::ElementName<Args...>
  EIGEN_DEVICE_FUNC T& operator()(const Args&... args) const {
    const detail::Coords<Rank> coords = detail::PerAxis<Rank>(args...).values;
    detail::checkCoordsInDebug(coords, detail::toIndices(dimensions_));
    Index offset = 0;
    for (int axis = 0; axis < Rank; ++axis) offset += coords[axis] * strides_[axis];
    return data_[offset];
  }

 private:
  T* data_;
  Dimensions dimensions_;
  array<Index, Rank> strides_;
};

}  // namespace weft
