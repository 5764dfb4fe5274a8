// What kernels do around a decomposition, on any device. Each body takes a row, a column and a matrix.
#pragma once

#include "../core/fault.h"
#include "../core/matrices.h"
#include "../functor/maths.h"

namespace weft::detail {

template <class T>
EIGEN_DEVICE_FUNC RealOf<T> magnitudeOf(const T& value) {
  return Abs<T>{}(value);
}

/// The number of magnitude 1 in the direction of a value, or 1 for zero.
template <class T>
EIGEN_DEVICE_FUNC T unitOf(const T& value) {
  const RealOf<T> magnitude = magnitudeOf(value);
  return magnitude == 0 ? convert<T>(1) : math::divide(value, convert<T>(magnitude));
}

template <class T>
EIGEN_DEVICE_FUNC T timesPowerOfTwo(const T& value, int exponent) {
  if constexpr (Complex<T>) {
    return T(std::ldexp(value.real(), exponent), std::ldexp(value.imag(), exponent));
  } else {
    return std::ldexp(value, exponent);
  }
}

/// Clears what does not count, and reports what is not finite. That is cleared too, as a GPU goes on after an error.
template <class T>
struct CleanMatrix {
  static constexpr int kColumns = 4;  ///< whose loads are in flight together

  Grid grid() const { return {a.rows, ceilDiv(a.columns, kColumns), a.count}; }

  EIGEN_DEVICE_FUNC void operator()(Index i, Index group, Index k) const {
    T given[kColumns];
    for (int n = 0; n < kColumns; ++n) given[n] = a(i, numext::mini(group * kColumns + n, a.columns - 1), k);
    bool areFinite = true;
    for (int n = 0; n < kColumns; ++n) {
      const Index j = group * kColumns + n;
      if (j >= a.columns) break;
      const T value = counted(given[n], i, j);
      areFinite &= isFinite(value);
      if (!isFinite(given[n]) || !math::equal(value, given[n])) a(i, j, k) = isFinite(value) ? value : zero<T>();
    }
    if (!areFinite) reporter.report(Fault::Kind::NotFinite, k);
  }

  EIGEN_DEVICE_FUNC T counted(const T& value, Index i, Index j) const {
    if (i != j) return part.side == (i < j ? MatrixPart::Side::Lower : MatrixPart::Side::Upper) ? zero<T>() : value;
    if (part.diagonal == MatrixPart::Diagonal::Given) return value;
    return convert<T>(part.diagonal == MatrixPart::Diagonal::Unit ? 1 : realPart(value));
  }

  void listAddresses(AddressList& list) { list.add(a); }
  Matrices<T> a;
  MatrixPart part;
  FaultReporter reporter;
};

template <class T>
struct KeepTriangle {
  EIGEN_DEVICE_FUNC T operator()(const T& value, Index row, Index column) const {
    if (row == column) return hasUnitDiagonal ? convert<T>(1) : value;
    return (row > column) == isLower ? value : zero<T>();
  }
  bool isLower;
  bool hasUnitDiagonal;
};

struct ReportStatus {
  EIGEN_DEVICE_FUNC void operator()(Index, Index k, Index) const {
    if (status[k] != 0) reporter.report(kind, k);
  }
  void listAddresses(AddressList& list) { list.add(status); }
  const int* status;
  Fault::Kind kind;
  FaultReporter reporter;
};

/// Reports a pivot that is no more than the rounding of the terms that elimination took from it, or is subnormal.
/// Substitution multiplies by its reciprocal, which would then overflow.
template <class T>
struct ReportLostPivot {
  EIGEN_DEVICE_FUNC void operator()(Index, Index j, Index k) const {
    RealOf<T> taken = 0;
    for (Index i = 0; isEliminated && i < j; ++i)
      taken += magnitudeOf(math::multiply(factors(j, i, k), factors(i, j, k)));
    using Limits = std::numeric_limits<RealOf<T>>;
    const RealOf<T> pivot = magnitudeOf(factors(j, j, k));
    if (pivot <= Limits::epsilon() * taken || pivot < Limits::min()) reporter.report(Fault::Kind::Singular, k);
  }
  void listAddresses(AddressList& list) { list.add(factors); }
  Matrices<T> factors;
  bool isEliminated;
  FaultReporter reporter;
};

/// The least power of two above a magnitude, which may itself have overflowed.
template <class R>
struct ExponentAbove {
  EIGEN_DEVICE_FUNC int operator()(R magnitude) const {
    int exponent = std::numeric_limits<R>::max_exponent + 1;
    if (isFinite(magnitude)) std::frexp(magnitude, &exponent);
    return exponent - less;
  }
  int less = 0;
};

enum class Lines { All, Rows, Columns, ColumnsOfUpper };

/// Multiplies each matrix, row or column by 2 to the power of `times` its exponent, which rounds nothing.
template <class T>
struct ScaleLines {
  EIGEN_DEVICE_FUNC void operator()(Index i, Index j, Index k) const {
    if (lines == Lines::ColumnsOfUpper && i > j) return;
    const Index line = lines == Lines::All ? 0 : lines == Lines::Rows ? i : j;
    a(i, j, k) = timesPowerOfTwo(a(i, j, k), times * exponents(line, 0, k));
  }
  void listAddresses(AddressList& list) { list.add(a, exponents); }
  Matrices<T> a;
  Matrices<int> exponents;
  Lines lines;
  int times;
};

/// The phase that makes one element of each column real and positive.
template <class T>
struct PhaseOfColumn {
  EIGEN_DEVICE_FUNC T operator()(Index, Index j, Index k) const {
    return conjugateOf(unitOf(a(rows[j + a.columns * k], j, k)));
  }
  void listAddresses(AddressList& list) { list.add(a, rows); }
  Matrices<T> a;
  const Index* rows;
};

template <class T>
struct TurnColumn {
  EIGEN_DEVICE_FUNC void operator()(Index i, Index j, Index k) const {
    a(i, j, k) = math::multiply(a(i, j, k), phases[j + a.columns * k]);
  }
  void listAddresses(AddressList& list) { list.add(a, phases); }
  Matrices<T> a;
  const T* phases;
};

/// R with a diagonal that is real and not negative, from the upper triangle that a QR decomposition leaves.
template <class T>
struct UpperFactor {
  EIGEN_DEVICE_FUNC T operator()(Index i, Index j, Index k) const {
    if (i >= j) return convert<T>(i == j ? magnitudeOf(packed(i, i, k)) : 0);
    return math::multiply(packed(i, j, k), conjugateOf(unitOf(packed(i, i, k))));
  }
  void listAddresses(AddressList& list) { list.add(packed); }
  Matrices<T> packed;
};

/// Gives Q the phases that `UpperFactor` takes from R.
template <class T>
struct TurnBasis {
  EIGEN_DEVICE_FUNC void operator()(Index i, Index j, Index k) const {
    q(i, j, k) = math::multiply(q(i, j, k), unitOf(packed(j, j, k)));
  }
  void listAddresses(AddressList& list) { list.add(q, packed); }
  Matrices<T> q;
  Matrices<T> packed;
};

/// Where the swaps of an LU decomposition take a row.
struct SwappedRow {
  EIGEN_DEVICE_FUNC Index operator()(Index row, Index, Index k) const {
    for (Index step = 0; step < steps; ++step) {
      const Index other = swaps[step + steps * k] - 1;
      row = row == step ? other : row == other ? step : row;
    }
    return row;
  }
  void listAddresses(AddressList& list) { list.add(swaps); }
  const int* swaps;
  Index steps;
};

/// The product of the pivots, with its exponent apart so that it neither overflows nor underflows on the way.
template <class T>
struct MultiplyPivots {
  using Wide = std::conditional_t<Complex<T>, std::complex<double>, double>;

  EIGEN_DEVICE_FUNC void operator()(Index, Index k, Index) const {
    constexpr double kLogOfTwo = 0.6931471805599453;
    constexpr Index kBeyondAnyRange = 1 << 20;
    Wide fraction = convert<Wide>(1);
    Index exponent = 0;
    const auto normalised = [&exponent](const Wide& value) {
      const int own = ExponentAbove<double>{}(numext::maxi(std::abs(realPart(value)), std::abs(imagPart(value))));
      exponent += own;
      return timesPowerOfTwo(value, -own);
    };
    for (Index j = 0; j < factors.rows; ++j) {
      const Wide pivot =
          math::multiply(convert<Wide>(factors(j, j, k)), convert<Wide>(swaps[j + factors.rows * k] == j + 1 ? 1 : -1));
      fraction = normalised(math::multiply(fraction, normalised(pivot)));
    }
    const double magnitude = magnitudeOf(fraction);
    if (logarithms != nullptr)
      logarithms[k] = convert<RealOf<T>>(std::log(magnitude) + kLogOfTwo * static_cast<double>(exponent));
    const auto bounded = static_cast<int>(numext::maxi(numext::mini(exponent, kBeyondAnyRange), -kBeyondAnyRange));
    values[k] = magnitude == 0
                    ? zero<T>()
                    : convert<T>(logarithms != nullptr ? unitOf(fraction) : timesPowerOfTwo(fraction, bounded));
  }
  void listAddresses(AddressList& list) { list.add(factors, swaps, values, logarithms); }

  Matrices<T> factors;
  const int* swaps;
  T* values;              ///< determinants, or only their signs
  RealOf<T>* logarithms;  ///< null for whole determinants
};

/// Divides each column by its singular value, or clears it if that is too small beside the largest.
template <class T>
struct DivideBySingularValue {
  EIGEN_DEVICE_FUNC void operator()(Index i, Index j, Index k) const {
    const RealOf<T>* own = values + a.columns * k;
    a(i, j, k) = own[j] > tolerance * own[0] ? math::divide(a(i, j, k), convert<T>(own[j])) : zero<T>();
  }
  void listAddresses(AddressList& list) { list.add(a, values); }
  Matrices<T> a;
  const RealOf<T>* values;
  RealOf<T> tolerance;
};

template <class R>
struct CountSingularValues {
  EIGEN_DEVICE_FUNC Index operator()(Index, Index k, Index) const {
    Index rank = 0;
    while (rank < values.rows && values(rank, 0, k) > tolerance * values(0, 0, k)) ++rank;
    return rank;
  }
  void listAddresses(AddressList& list) { list.add(values); }
  Matrices<R> values;
  R tolerance;
};

/// Finds how many singular values to keep, and the share of their squares that is cut.
template <class R>
struct CutSingularValues {
  EIGEN_DEVICE_FUNC double weightAt(Index i) const {
    return values[0] == 0 ? 0 : numext::abs2(double{values[i]} / double{values[0]});
  }

  EIGEN_DEVICE_FUNC void operator()(Index, Index, Index) const {
    double total = 0;
    for (Index i = count - 1; i >= 0; --i) total += weightAt(i);
    double cut = 0;
    Index rank = count;
    while (rank > mostKept || (rank > 1 && cutoff > 0 && cut + weightAt(rank - 1) <= cutoff * total))
      cut += weightAt(--rank);
    *kept = rank;
    *discarded = static_cast<R>(total == 0 ? 0 : cut / total);
  }
  void listAddresses(AddressList& list) { list.add(values, kept, discarded); }

  const R* values;
  Index count;
  Index mostKept;
  double cutoff;
  Index* kept;
  R* discarded;
};

}  // namespace weft::detail
