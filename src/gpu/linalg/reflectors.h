// Householder's QR decomposition of many small matrices, with a thread for each column. cuBLAS's batched routine lets
// squares underflow, which spoils Q for matrices of low rank, and it has none that forms Q.
#pragma once

#include "../../core/matrices.h"
#include "../../functor/complex_math.h"

namespace weft::detail::gpu {

/// As in LAPACK, reflector j is 1 - factor * v * v^H. Element j of v is 1, and the later ones lie below the diagonal.
template <class T>
struct Reflectors {
  EIGEN_DEVICE_FUNC T& factor(Index j, Index matrix) const { return factors[j + matrix * packed.diagonalSize()]; }

  EIGEN_DEVICE_FUNC void apply(Index j, Index matrix, const T& weight, T* __restrict__ x) const {
    const T* __restrict__ v = &packed(0, j, matrix);
    T overlap = x[j];
    for (Index i = j + 1; i < packed.rows; ++i) overlap = math::multiplyAdd(conjugateOf(v[i]), x[i], overlap);
    overlap = math::multiply(overlap, weight);
    x[j] = math::subtract(x[j], overlap);
    for (Index i = j + 1; i < packed.rows; ++i) x[i] = math::subtract(x[i], math::multiply(v[i], overlap));
  }

  void listAddresses(AddressList& list) { list.add(packed, factors); }

  Matrices<T> packed;
  T* factors;
};

/// Finds the reflector that clears column `step` below the diagonal.
template <class T>
struct FindReflector : Reflectors<T> {
  using R = RealOf<T>;

  EIGEN_DEVICE_FUNC void operator()(Index, Index, Index matrix) const {
    constexpr Index kParts = sizeof(T) / sizeof(R);
    T* x = &this->packed(step, step, matrix);
    const Index length = this->packed.rows - step;
    R* parts = reinterpret_cast<R*>(x);
    R largest = 0;
    for (Index i = 0; i < kParts * length; ++i) largest = numext::maxi(largest, std::abs(parts[i]));
    this->factor(step, matrix) = zero<T>();
    if (largest == 0) return;
    R squares = 0;
    for (Index i = 0; i < kParts * length; ++i) {
      parts[i] /= largest;
      squares += parts[i] * parts[i];
    }
    const R diagonal = -std::copysign(std::sqrt(squares), parts[0]);
    const T gap = math::subtract(x[0], convert<T>(diagonal));
    const T scale = math::divide(convert<T>(1), gap);
    for (Index i = 1; i < length; ++i) x[i] = math::multiply(x[i], scale);
    x[0] = convert<T>(diagonal * largest);
    this->factor(step, matrix) = math::divide(gap, convert<T>(-diagonal));
  }

  Index step;
};

template <class T>
struct ReflectLaterColumn : Reflectors<T> {
  EIGEN_DEVICE_FUNC void operator()(Index, Index later, Index matrix) const {
    this->apply(step, matrix, conjugateOf(this->factor(step, matrix)), &this->packed(0, step + 1 + later, matrix));
  }
  Index step;
};

template <class T>
struct FormBasisColumn : Reflectors<T> {
  EIGEN_DEVICE_FUNC void operator()(Index, Index column, Index matrix) const {
    T* x = &q(0, column, matrix);
    for (Index i = 0; i < q.rows; ++i) x[i] = convert<T>(i == column ? 1 : 0);
    for (Index j = column; j >= 0; --j) this->apply(j, matrix, this->factor(j, matrix), x);
  }
  Matrices<T> q;
};

/// Calls `forEach(grid, body)` for each kernel in turn.
template <class T, class ForEach>
void reflectToUpper(const Reflectors<T>& reflectors, const Matrices<T>& q, const ForEach& forEach) {
  for (Index step = 0; step < q.columns; ++step) {
    forEach(Grid{1, 1, q.count}, FindReflector<T>{reflectors, step});
    forEach(Grid{1, reflectors.packed.columns - step - 1, q.count}, ReflectLaterColumn<T>{reflectors, step});
  }
  forEach(Grid{1, q.columns, q.count}, FormBasisColumn<T>{reflectors, q});
}

}  // namespace weft::detail::gpu
