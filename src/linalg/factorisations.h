// The decompositions of a stack, with their signs fixed. They depend on no expression, rank or layout.
#pragma once

#include "call.h"

namespace weft::linalg {

template <class Q, class R>
struct Qr {
  Q q;
  R r;
};

template <class U, class S, class Vh>
struct Svd {
  U u;
  S s;  ///< falling
  Vh vh;
};

template <class Values, class Vectors>
struct Eigh {
  Values values;    ///< rising
  Vectors vectors;  ///< as columns
};

}  // namespace weft::linalg

namespace weft::detail {
inline namespace WEFT_ABI {

template <AnyDevice Device, class T>
class Factorisations {
  using Call = LinalgCall<Device, T>;
  using Context = typename Call::Context;
  using Stack = typename Call::Stack;
  using R = RealOf<T>;
  template <class Element, int Rank>
  using Array = TensorOn<Device, Element, Rank>;

 public:
  explicit Factorisations(const Call& call) : call_(call) {}

  void cholesky(Stack& a) const {
    if (a.size() == 0) return;
    auto status = call_.template make<int>();
    call_.run(
        [&](Context& context) {
          call_.solvers(context).cholesky(matricesIn(a), status.data());
          call_.report(context, status, Fault::Kind::Indefinite);
        },
        a, status);
  }

  /// Leaves both factors in `a`, and returns the swaps.
  Array<int, 2> lu(Stack& a) const {
    auto exponents = equilibrate(a);
    auto swaps = eliminate(a);
    if (exponents) call_.scale(a, *exponents, Lines::ColumnsOfUpper, 1);
    return swaps;
  }

  /// Leaves the solution in `b`.
  void solve(Stack a, Stack& b, bool mayBeSingular = true) const {
    auto exponents = equilibrate(a);
    auto swaps = eliminate(a);
    call_.run(
        [&](Context& context) {
          if (mayBeSingular) checkPivots(context, a, true);
          if (b.size() != 0) call_.solvers(context).solveLu(matricesIn(a), swaps.data(), matricesIn(b));
        },
        a, swaps, b);
    if (exponents) call_.scale(b, *exponents, Lines::Rows, -1);
  }

  /// The other triangle is zero.
  void solveTriangular(Stack a, bool isLower, Stack& b) const {
    auto exponents = equilibrate(a);
    call_.run(
        [&](Context& context) {
          checkPivots(context, a, false);
          if (b.size() != 0) call_.solvers(context).solveTriangular(matricesIn(a), isLower, matricesIn(b));
        },
        a, b);
    if (exponents) call_.scale(b, *exponents, Lines::Rows, -1);
  }

  linalg::Qr<Stack, Stack> qr(Stack a) const {
    if (a.size() == 0) return qrOfNormalised(std::move(a));
    auto exponents = call_.normalise(a);
    auto result = qrOfNormalised(std::move(a));
    call_.scale(result.r, exponents);
    return result;
  }

  linalg::Eigh<Array<R, 2>, Stack> eigh(Stack a) const {
    auto values = call_.template make<R>(a.dimension(0));
    if (a.size() != 0) {
      auto exponents = call_.normalise(a);
      auto status = call_.template make<int>();
      call_.run(
          [&](Context& context) {
            call_.solvers(context).eigh(matricesIn(a), values.data(), status.data());
            call_.report(context, status, Fault::Kind::NotConverged);
          },
          a, values, status);
      call_.scale(values, exponents);
      fixPhases(a);
    }
    return {std::move(values), std::move(a)};
  }

  /// The last factor is V, and not its adjoint.
  linalg::Svd<Stack, Array<R, 2>, Stack> svd(Stack a) const {
    const Matrices<T> given = matricesIn(a);
    const Index size = given.diagonalSize();
    auto values = call_.template make<R>(size);
    if (a.size() == 0) return {call_.make(given.rows, size), std::move(values), call_.make(given.columns, size)};
    auto exponents = call_.normalise(a);
    const bool isWide = given.columns > size;
    if (isWide) a = call_.adjoint(a);
    std::optional<Stack> basis;
    if (given.rows != given.columns) {
      auto [q, r] = qrOfNormalised(std::move(a));
      basis = std::move(q);
      a = std::move(r);
    }
    Stack u = call_.make(size, size);
    Stack v = call_.make(size, size);
    auto status = call_.template make<int>();
    call_.run(
        [&](Context& context) {
          call_.solvers(context).svd(matricesIn(a), matricesIn(u), values.data(), matricesIn(v), status.data());
          call_.report(context, status, Fault::Kind::NotConverged);
        },
        a, u, values, v, status);
    call_.scale(values, exponents);
    if (basis) u = call_.product(*basis, u);
    if (isWide) u.swap(v);
    fixPhases(u, v);
    return {std::move(u), std::move(values), std::move(v)};
  }

 private:
  linalg::Qr<Stack, Stack> qrOfNormalised(Stack a) const {
    const Matrices<T> packed = matricesIn(a);
    linalg::Qr<Stack, Stack> result{call_.make(packed.rows, packed.diagonalSize()),
                                    call_.make(packed.diagonalSize(), packed.columns)};
    if (a.size() == 0) return result;
    const Matrices<T> q = matricesIn(result.q);
    call_.run(
        [&](Context& context) {
          call_.solvers(context).qr(packed, q);
          context.forEach("fix phases", q.grid(), TurnBasis<T>{q, packed});
          context.generate("upper factor", result.r.data(), matricesIn(result.r).grid(), UpperFactor<T>{packed});
        },
        a, result.q, result.r);
    return result;
  }

  /// The libraries square complex numbers to compare and to divide them, so each column is scaled to about 1 first.
  std::optional<Array<int, 2>> equilibrate([[maybe_unused]] Stack& a) const {
    if constexpr (Complex<T>) {
      if (a.size() == 0) return std::nullopt;
      auto exponents = call_.evaluate(wrap(MapNode(ExponentAbove<R>{}, nodeOf(call_.evaluate(a.abs().maximum({0}))))));
      call_.scale(a, exponents, Lines::Columns, -1);
      return exponents;
    } else {
      return std::nullopt;
    }
  }

  Array<int, 2> eliminate(Stack& a) const {
    auto swaps = call_.template make<int>(matricesIn(a).diagonalSize());
    if (a.size() != 0)
      call_.run([&](Context& context) { call_.solvers(context).lu(matricesIn(a), swaps.data()); }, a, swaps);
    return swaps;
  }

  void checkPivots(Context& context, Stack& factors, bool isEliminated) const {
    const Matrices<T> a = matricesIn(factors);
    context.forEach("check pivots", {1, a.rows, a.count}, ReportLostPivot<T>{a, isEliminated, call_.reporter(context)});
  }

  /// Makes a column's first large element real and positive. The largest one would not do, as symmetries make ties.
  template <std::same_as<Stack>... Others>
  void fixPhases(Stack& vectors, Others&... turnedAlike) const {
    constexpr R kLargeShare = R(0.7);
    auto magnitudes = call_.evaluate(vectors.abs());
    const auto largest = call_.evaluate(magnitudes.maximum({0}, keepDims));
    magnitudes.device(call_.device()) = magnitudes.cwiseMin((largest * kLargeShare).broadcastTo(vectors.dimensions()));
    auto rows = call_.evaluate(magnitudes.argmax(0));
    call_.run(
        [&](Context& context) {
          const Matrices<T> a = matricesIn(vectors);
          T* phases = context.template allocate<T>(rows.size());
          context.generate("find phases", phases, {1, a.columns, a.count}, PhaseOfColumn<T>{a, rows.data()});
          for (const Matrices<T>& turned : {a, matricesIn(turnedAlike)...})
            context.forEach("fix phases", turned.grid(), TurnColumn<T>{turned, phases});
        },
        rows, vectors, turnedAlike...);
  }

  const Call& call_;
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
