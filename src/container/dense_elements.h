// Element access, shared by the containers whose elements are dense and within the caller's reach.
#pragma once

#include "../executor/assign.h"
#include "../expr/tensor_base.h"

namespace weft::detail {

template <std::size_t Rank>
EIGEN_DEVICE_FUNC WEFT_INLINE void checkCoordsInDebug([[maybe_unused]] const std::array<Index, Rank>& coords,
                                                      [[maybe_unused]] const std::array<Index, Rank>& extents) {
#if !defined(NDEBUG)
  for (int axis = 0; axis < int{Rank}; ++axis) {
    if (coords[axis] < 0 || coords[axis] >= extents[axis]) fail("element ", coords, " is out of range for ", extents);
  }
#endif
}

/// The place in memory of the element named by a flat index, by its coordinates, or by an array of them.
template <int Layout, std::size_t Rank, class... Args>
EIGEN_DEVICE_FUNC WEFT_INLINE Index flatIndexOf(const std::array<Index, Rank>& extents, const Args&... args) {
  if constexpr (sizeof...(Args) == 1 && (IndexLike<Args> && ...)) {
    checkCoordsInDebug(Coords<1>{static_cast<Index>(args)...}, Extents<1>{product(extents)});
    return (static_cast<Index>(args), ...);
  } else {
    const Coords<Rank> coords = PerAxis<Rank>(args...).values;
    checkCoordsInDebug(coords, extents);
    return flatten<Layout>(coords, extents);
  }
}

template <class... Args>
concept ElementName = (IndexLike<Args> && ...) || (sizeof...(Args) == 1 && (IndexArray<Args> && ...));

namespace sealed {

/// `Derived` has `data()` and `dimensions()`.
template <class Derived, class Base>
class DenseElements : public Base {
 public:
  WEFT_TENSOR_TYPES(Derived);
  using RealScalar = RealOf<CoeffReturnType>;
  static constexpr int NumIndices = NumDimensions;

  EIGEN_DEVICE_FUNC constexpr Index rank() const { return NumDimensions; }

#define WEFT_ELEMENT(name, qualifier)                                                 \
  template <class... Args>                                                            \
    requires ElementName<Args...>                                                     \
  EIGEN_DEVICE_FUNC WEFT_INLINE auto& name(const Args&... args) qualifier {           \
    return this->derived().data()[placeOf(args...)];                                  \
  }                                                                                   \
  template <std::size_t N>                                                            \
  EIGEN_DEVICE_FUNC WEFT_INLINE auto& name(const BracedIndex(&coords)[N]) qualifier { \
    return this->derived().data()[placeOf(toIndices(coords))];                        \
  }
  WEFT_ELEMENT(operator(), )
  WEFT_ELEMENT(operator(), const)
  WEFT_ELEMENT(coeffRef, )
  WEFT_ELEMENT(coeff, const)
#undef WEFT_ELEMENT

  EIGEN_DEVICE_FUNC WEFT_INLINE auto& operator[](Eigen::Index i) { return (*this)(i); }
  EIGEN_DEVICE_FUNC WEFT_INLINE auto& operator[](Eigen::Index i) const { return (*this)(i); }

 private:
  template <class... Args>
  EIGEN_DEVICE_FUNC WEFT_INLINE Eigen::Index placeOf(const Args&... args) const {
    return flatIndexOf<Layout>(toIndices<NumDimensions>(this->derived().dimensions()), args...);
  }
};

}  // namespace sealed

}  // namespace weft::detail
