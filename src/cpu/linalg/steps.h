// The CPU's steps for batches of matrices. Threads share the batch, and one matrix has one thread.
#pragma once

#include "../common/host.h"
#include "eigen_solvers.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <Decomposable T>
class Solvers {
  using R = RealOf<T>;
  using Part = EigenSolvers<T>;

 public:
  Solvers(Host& host, const char* /*operation*/) : host_(host) {}

  void cholesky(const Matrices<T>& a, int* status) const { append("cholesky", &Part::cholesky, a, status); }
  void lu(const Matrices<T>& a, int* swaps) const { append("lu", &Part::lu, a, swaps); }
  void solveLu(const Matrices<T>& factors, const int* swaps, const Matrices<T>& b) const {
    append("solve", &Part::solveLu, factors, swaps, b);
  }
  void solveTriangular(const Matrices<T>& a, bool isLower, const Matrices<T>& b) const {
    append("triangular solve", &Part::solveTriangular, a, isLower, b);
  }
  void qr(const Matrices<T>& a, const Matrices<T>& q) const { append("qr", &Part::qr, a, q); }
  void eigh(const Matrices<T>& a, R* values, int* status) const { append("eigh", &Part::eigh, a, values, status); }
  void svd(const Matrices<T>& a, const Matrices<T>& u, R* values, const Matrices<T>& v, int* status) const {
    append("svd", &Part::svd, a, u, values, v, status);
  }

 private:
  /// The arguments lie in tensors, and not among the program's temporaries.
  template <class Member, class... Others>
  void append(const char* name, Member member, const Matrices<T>& a, const Others&... others) const {
    describe(host_, name, a.grid());
    appendCall(host_, [=](const Host& host) {
      const double cycles = static_cast<double>(a.rows * a.columns) * static_cast<double>(a.diagonalSize() + 16);
      host.parallelFor(a.count, cycles, [&](Index first, Index last) { (Part{first, last}.*member)(a, others...); });
    });
  }

  Host& host_;
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
