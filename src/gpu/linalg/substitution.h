// Solves many small systems from their LU factors, with a lane of a warp for each row. cuBLAS's batched routine passes
// over the right-hand sides three times, and takes as long as the elimination.
#pragma once

#include "../../core/matrices.h"
#include "../../functor/complex_math.h"
#include "../indexing/grid.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class T>
struct SubstituteInWarp {
  static constexpr int kColumns = 4;  ///< that share their loads of the factors

  static bool suits(const Matrices<T>& factors) { return factors.rows <= kWarpSize; }

  /// It is whole warps, as all lanes take part in each shuffle.
  Grid grid() const { return {lanes, ceilDiv(b.columns, kColumns), roundUp<Index>(b.count, kWarpSize / lanes)}; }

  __device__ void operator()(Index lane, Index group, Index givenMatrix) const {
    const auto n = static_cast<int>(b.rows);
    const auto i = static_cast<int>(lane);
    const Index matrix = min(givenMatrix, b.count - 1);
    const auto columns = i < n && givenMatrix < b.count ? static_cast<int>(b.columns - group * kColumns) : 0;
    const T* row = &factors(min(i, n - 1), 0, matrix);
    T* sides = &b(0, group * kColumns, matrix);

    int source = i;
    for (int j = n - 1; j >= 0; --j) {
      const int other = swaps[matrix * n + j] - 1;
      source = source == j ? other : source == other ? j : source;
    }
    T x[kColumns];
    WEFT_UNROLL
    for (int c = 0; c < kColumns; ++c) x[c] = c < columns ? sides[c * n + source] : zero<T>();

    for (int j = 0; j < n - 1; ++j) eliminate(x, j, row[j * n], i > j);
    const T reciprocal = math::divide(convert<T>(1), row[min(i, n - 1) * n]);
    for (int j = n - 1; j >= 0; --j) {
      WEFT_UNROLL
      for (T& value : x) value = i == j ? math::multiply(value, reciprocal) : value;
      eliminate(x, j, row[j * n], i < j);
    }
    __syncwarp();
    WEFT_UNROLL
    for (int c = 0; c < kColumns; ++c) {
      if (c < columns) sides[c * n + i] = x[c];
    }
  }

  /// Takes a multiple of row `j` from this lane's, if that `changes`.
  __device__ WEFT_INLINE void eliminate(T (&x)[kColumns], int j, const T& factor, bool changes) const {
    const auto ofRow = [&](RealOf<T> own) { return __shfl_sync(kWholeWarp, own, j, lanes); };
    WEFT_UNROLL
    for (T& value : x) {
      T known;
      if constexpr (Complex<T>) {
        known = T(ofRow(value.real()), ofRow(value.imag()));
      } else {
        known = ofRow(value);
      }
      if (changes) value = math::subtract(value, math::multiply(factor, known));
    }
  }

  void listAddresses(AddressList& list) { list.add(factors, swaps, b); }

  Matrices<T> factors;
  const int* swaps;
  Matrices<T> b;
  int lanes = static_cast<int>(std::bit_ceil(static_cast<unsigned>(factors.rows)));  ///< for one system
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
