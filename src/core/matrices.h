#pragma once

#include "address_list.h"
#include "grid.h"
#include "scalar.h"

namespace weft::detail {

/// The types that LAPACK has.
template <class T>
concept Decomposable = std::is_same_v<RealOf<T>, float> || std::is_same_v<RealOf<T>, double>;

/// Dense column-major matrices, one after another.
template <class T>
struct Matrices {
  EIGEN_DEVICE_FUNC T* at(Index matrix) const { return data + matrix * rows * columns; }
  EIGEN_DEVICE_FUNC T& operator()(Index row, Index column, Index matrix) const {
    return at(matrix)[row + rows * column];
  }
  EIGEN_DEVICE_FUNC Index diagonalSize() const { return rows < columns ? rows : columns; }
  Grid grid() const { return {rows, columns, count}; }
  void listAddresses(AddressList& list) { list.add(data); }

  T* data;
  Index rows;
  Index columns;
  Index count;
};

/// The elements of a matrix that count.
struct MatrixPart {
  enum class Side { Both, Lower, Upper };
  enum class Diagonal { Given, Real, Unit };

  Side side = Side::Both;
  Diagonal diagonal = Diagonal::Given;
};

inline constexpr MatrixPart kHermitian{MatrixPart::Side::Lower, MatrixPart::Diagonal::Real};

template <class T>
EIGEN_DEVICE_FUNC T conjugateOf(const T& value) {
  if constexpr (Complex<T>) {
    return T(value.real(), -value.imag());
  } else {
    return value;
  }
}

}  // namespace weft::detail
