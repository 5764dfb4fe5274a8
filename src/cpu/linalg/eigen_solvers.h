// Eigen's decompositions, over some matrices of a batch. With EIGEN_USE_LAPACKE, Eigen has LAPACK do them.
#pragma once

#include <vector>

#include "../../core/eigen_adapter.h"
#include "../../core/matrices.h"

// The functions are slow to compile, so a file that can take them from weft::linalg only declares them. A CUDA file
// always can, as its own would not be vectorised.
#if defined(WEFT_COMPILED_LINALG) && (WEFT_HAS_LIBRARY || WEFT_HAS_CUDA) && !defined(EIGEN_USE_LAPACKE)
#define WEFT_DEFINES_SOLVERS 0
#else
#define WEFT_DEFINES_SOLVERS 1
#endif
#if defined(WEFT_COMPILING_SOLVERS) || !WEFT_DEFINES_SOLVERS
#define WEFT_SOLVERS_ABI abi_library
#else
#define WEFT_SOLVERS_ABI WEFT_ABI
#endif

#if WEFT_DEFINES_SOLVERS
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>

#include "bidiagonal_svd.h"
#endif

namespace weft::detail {
inline namespace WEFT_SOLVERS_ABI {

/// `linalg/call.h` says what each one does.
template <Decomposable T>
struct EigenSolvers {
  using R = RealOf<T>;

  void cholesky(const Matrices<T>& a, int* status) const;
  void lu(const Matrices<T>& a, int* swaps) const;
  void solveLu(const Matrices<T>& factors, const int* swaps, const Matrices<T>& b) const;
  void solveTriangular(const Matrices<T>& a, bool isLower, const Matrices<T>& b) const;
  void qr(const Matrices<T>& a, const Matrices<T>& q) const;
  void eigh(const Matrices<T>& a, R* values, int* status) const;
  void svd(const Matrices<T>& a, const Matrices<T>& u, R* values, const Matrices<T>& v, int* status) const;

  Index first;
  Index last;
};

#if WEFT_DEFINES_SOLVERS
template <class T>
using DenseMatrix = Eigen::Matrix<T, Dynamic, Dynamic>;

/// One type for every matrix, so that Eigen's kernels are compiled once.
template <class T>
Eigen::Ref<DenseMatrix<T>> matrixAt(const Matrices<T>& a, Index matrix) {
  return Eigen::Map<DenseMatrix<T>>(a.at(matrix), a.rows, a.columns);
}

template <class T>
void swapRows(Eigen::Ref<DenseMatrix<T>> b, const int* swaps) {
  for (Index column = 0; column < b.cols(); ++column) {
    for (Index row = 0; row < b.rows(); ++row) std::swap(b(row, column), b(swaps[row] - 1, column));
  }
}

template <Decomposable T>
void EigenSolvers<T>::cholesky(const Matrices<T>& a, int* status) const {
  for (Index k = first; k < last; ++k) {
    auto matrix = matrixAt(a, k);
    // Eigen 3.4 divides complex numbers by way of products that leave the range, unless they are about 1.
    const R largest = Complex<T> ? matrix.diagonal().real().maxCoeff() : 1;
    const R root = std::ldexp(R(1), std::isnormal(largest) ? std::ilogb(largest) / 2 : 0);
    const auto scaleBy = [&](R factor) {
      for (T* element = a.at(k); root != 1 && element != a.at(k + 1); ++element) *element *= factor;
    };
    scaleBy(1 / root / root);
    status[k] = Eigen::LLT<decltype(matrix)>(matrix).info() == Eigen::Success ? 0 : 1;
    scaleBy(root);
  }
}

/// Eigen's class is for square matrices. The routine below it takes tall ones too.
template <Decomposable T>
void EigenSolvers<T>::lu(const Matrices<T>& a, int* swaps) const {
  const Index size = a.diagonalSize();
  std::vector<int> found(a.rows);  // Eigen's call of LAPACK writes one for each row.
  for (Index k = first; k < last; ++k) {
    int* own = swaps + k * size;
    int swapCount = 0;
    eigen::partial_lu_impl<T, ColMajor, int>::blocked_lu(a.rows, size, a.at(k), a.rows, found.data(), swapCount);
    for (Index i = 0; i < size; ++i) own[i] = found[i] + 1;
    if (a.columns == size) continue;
    auto rest = matrixAt<T>({&a(0, size, k), size, a.columns - size, 1}, 0);
    swapRows(rest, own);
    matrixAt<T>({a.at(k), size, size, 1}, 0).template triangularView<Eigen::UnitLower>().solveInPlace(rest);
  }
}

template <Decomposable T>
void EigenSolvers<T>::solveLu(const Matrices<T>& factors, const int* swaps, const Matrices<T>& b) const {
  for (Index k = first; k < last; ++k) {
    auto x = matrixAt(b, k);
    swapRows(x, swaps + k * b.rows);
    matrixAt(factors, k).template triangularView<Eigen::UnitLower>().solveInPlace(x);
    matrixAt(factors, k).template triangularView<Eigen::Upper>().solveInPlace(x);
  }
}

template <Decomposable T>
void EigenSolvers<T>::solveTriangular(const Matrices<T>& a, bool isLower, const Matrices<T>& b) const {
  for (Index k = first; k < last; ++k) {
    auto x = matrixAt(b, k);
    isLower ? matrixAt(a, k).template triangularView<Eigen::Lower>().solveInPlace(x)
            : matrixAt(a, k).template triangularView<Eigen::Upper>().solveInPlace(x);
  }
}

/// Multiplies by the reflectors that lie below a diagonal, which is `shift` below the main one.
template <class T>
void reflect(const DenseMatrix<T>& reflectors, const Eigen::Matrix<T, Dynamic, 1>& factors, Index shift,
             DenseMatrix<T>& vectors) {
  Eigen::householderSequence(reflectors, factors).setLength(factors.size()).setShift(shift).applyThisOnTheLeft(vectors);
}

template <Decomposable T>
void EigenSolvers<T>::qr(const Matrices<T>& a, const Matrices<T>& q) const {
  Eigen::HouseholderQR<DenseMatrix<T>> solver;
  DenseMatrix<T> basis;
  for (Index k = first; k < last; ++k) {
    matrixAt(a, k) = solver.compute(matrixAt(a, k)).matrixQR();
    basis.setIdentity(q.rows, q.columns);
    reflect<T>(solver.matrixQR(), solver.hCoeffs().conjugate(), 0, basis);
    matrixAt(q, k) = basis;
  }
}

template <Decomposable T>
void EigenSolvers<T>::eigh(const Matrices<T>& a, R* values, int* status) const {
  Eigen::SelfAdjointEigenSolver<DenseMatrix<T>> solver;
  DenseMatrix<T> matrix;
  for (Index k = first; k < last; ++k) {
    matrix = matrixAt(a, k);
    status[k] = solver.compute(matrix).info() == Eigen::Success ? 0 : 1;
    if (status[k] != 0) continue;
    matrixAt(a, k) = solver.eigenvectors();
    std::copy_n(solver.eigenvalues().data(), a.rows, values + k * a.rows);
  }
}

template <Decomposable T>
void EigenSolvers<T>::svd(const Matrices<T>& a, const Matrices<T>& u, R* values, const Matrices<T>& v,
                          int* status) const {
  const Index size = a.rows;
  DenseMatrix<T> matrix;
#if defined(EIGEN_USE_LAPACKE)
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  Eigen::BDCSVD<DenseMatrix<T>, int{Eigen::ComputeFullU} | int{Eigen::ComputeFullV}> solver;
#else
  Eigen::JacobiSVD<DenseMatrix<T>> solver(size, size, Eigen::ComputeFullU | Eigen::ComputeFullV);
#endif
  for (Index k = first; k < last; ++k) {
    matrix = matrixAt(a, k);
    status[k] = solver.compute(matrix).info() == Eigen::Success ? 0 : 1;
    matrixAt(u, k) = solver.matrixU();
    matrixAt(v, k) = solver.matrixV();
    std::copy_n(solver.singularValues().data(), size, values + k * size);
  }
#else
  cpu::BidiagonalSvd<R> solver;
  for (Index k = first; k < last; ++k) {
    matrix = matrixAt(a, k);
    const eigen::UpperBidiagonalization<DenseMatrix<T>> reduction(matrix);
    auto band = reduction.bidiagonal();
    status[k] = solver.compute(band.diagonal(), band.template diagonal<1>()) ? 0 : 1;
    if (status[k] != 0) continue;
    const DenseMatrix<T>& reflectors = reduction.householder();
    matrix = solver.u.template cast<T>();
    reflect<T>(reflectors, reflectors.diagonal().conjugate(), 0, matrix);
    matrixAt(u, k) = matrix;
    matrix = solver.v.template cast<T>();
    reflect<T>(reflectors.adjoint(), reflectors.diagonal(1), 1, matrix);
    matrixAt(v, k) = matrix;
    std::copy_n(solver.values.data(), size, values + k * size);
  }
#endif
}
#endif

}  // namespace WEFT_SOLVERS_ABI
}  // namespace weft::detail

#undef WEFT_DEFINES_SOLVERS
#undef WEFT_SOLVERS_ABI
