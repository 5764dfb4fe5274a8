// The singular values of a real upper bidiagonal matrix, by Golub and Kahan's QR iteration. Eigen's divide and conquer
// returns vectors that are far from orthogonal for many matrices of low rank, and its Jacobi method is slow.
#pragma once

#include <Eigen/Jacobi>
#include <utility>
#include <vector>

#include "../../core/config.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// The matrix is u * values * v^T. Its elements are of the order of 1 or less.
template <std::floating_point R>
class BidiagonalSvd {
 public:
  using Matrix = Eigen::Matrix<R, Dynamic, Dynamic>;
  using Vector = Eigen::Matrix<R, Dynamic, 1>;

  /// False if it does not converge.
  bool compute(const Vector& diagonal, const Vector& above) {
    const Index size = diagonal.size();
    d_.assign(diagonal.data(), diagonal.data() + size);
    e_.assign(above.data(), above.data() + size - 1);
    u.setIdentity(size, size);
    v.setIdentity(size, size);
    double negligible = 0;
    for (Index i = 0; i < size; ++i)
      negligible = std::max(negligible, std::abs(d_[i]) + (i > 0 ? std::abs(e_[i - 1]) : 0));
    negligible *= std::numeric_limits<R>::epsilon() / 2;

    constexpr Index kMostStepsForAValue = 30;
    for (Index last = size - 1, steps = 0; last > 0;) {
      Index first = last;
      while (first > 0 && std::abs(e_[first - 1]) > negligible) --first;
      if (first == last) {
        --last;
        continue;
      }
      if (++steps > kMostStepsForAValue * size) return false;
      if (first > 0) e_[first - 1] = 0;
      Index vanished = last - 1;
      while (vanished >= first && std::abs(d_[vanished]) > negligible) --vanished;
      vanished >= first ? clearRow(vanished, last) : step(first, last);
    }
    sort();
    return true;
  }

  std::vector<R> values;
  Matrix u;
  Matrix v;

 private:
  /// Turns (x, y) into (length, 0), and two columns with it.
  struct Rotation {
    Rotation(double x, double y, Matrix& vectors, Index p, Index q)
        : length(std::hypot(x, y)), c(length == 0 ? 1 : x / length), s(length == 0 ? 0 : y / length) {
      vectors.applyOnTheRight(p, q, Eigen::JacobiRotation<R>(static_cast<R>(c), static_cast<R>(-s)));
    }
    double length;
    double c;
    double s;
  };

  /// A row with zero on the diagonal can lose its other element too, which splits the matrix.
  void clearRow(Index row, Index last) {
    d_[row] = 0;
    double stray = std::exchange(e_[row], 0);
    for (Index j = row + 1; j <= last; ++j) {
      const Rotation turn(d_[j], stray, u, j, row);
      d_[j] = turn.length;
      if (j == last) break;
      stray = -turn.s * e_[j];
      e_[j] *= turn.c;
    }
  }

  /// The eigenvalue of the last two rows and columns of B^T B that is nearer to the last element.
  double wilkinsonShift(Index first, Index last) const {
    const double corner = d_[last] * d_[last] + e_[last - 1] * e_[last - 1];
    const double half =
        (d_[last - 1] * d_[last - 1] + (last - 1 > first ? e_[last - 2] * e_[last - 2] : 0) - corner) / 2;
    const double coupling = d_[last - 1] * e_[last - 1];
    return corner - coupling * coupling / (half + std::copysign(std::hypot(half, coupling), half));
  }

  /// Makes a bulge at the top, and chases it down the diagonal.
  void step(Index first, Index last) {
    double y = d_[first] * d_[first] - wilkinsonShift(first, last);
    double z = d_[first] * e_[first];
    for (Index k = first; k < last; ++k) {
      const Rotation right(y, z, v, k, k + 1);
      if (k > first) e_[k - 1] = right.length;
      const Rotation left(right.c * d_[k] + right.s * e_[k], right.s * d_[k + 1], u, k, k + 1);
      const double above = right.c * e_[k] - right.s * d_[k];
      const double next = right.c * d_[k + 1];
      d_[k] = left.length;
      d_[k + 1] = left.c * next - left.s * above;
      y = left.c * above + left.s * next;
      if (k + 1 == last) break;
      z = left.s * e_[k + 1];
      e_[k + 1] *= left.c;
    }
    e_[last - 1] = y;
  }

  void sort() {
    const Index size = std::ssize(d_);
    values.resize(size);
    for (Index i = 0; i < size; ++i) {
      const auto largest =
          std::max_element(d_.begin() + i, d_.end(), [](double a, double b) { return std::abs(a) < std::abs(b); });
      const Index j = largest - d_.begin();
      std::swap(d_[i], d_[j]);
      values[i] = static_cast<R>(std::abs(d_[i]));
      for (Index row = 0; row < size; ++row) {
        std::swap(u(row, i), u(row, j));
        std::swap(v(row, i), v(row, j));
        if (d_[i] < 0) v(row, i) = -v(row, i);
      }
    }
  }

  std::vector<double> d_;
  std::vector<double> e_;
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
