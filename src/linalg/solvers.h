// Linear systems, inverses and determinants of the matrices in the last two axes. They run at once.
#pragma once

#include "factorisations.h"

namespace weft {
namespace linalg {

struct TriangularOptions {
  bool lower = false;
  bool unitDiagonal = false;  ///< the diagonal is not read, and counts as ones
};

struct RankOptions {
  /// Singular values up to this share of the largest count as zero. By default, epsilon times the longer side.
  std::optional<double> tolerance = std::nullopt;
};

template <class X, class Residuals, class Rank, class S>
struct LeastSquares {
  X x;
  Residuals residuals;  ///< the squared norm of each column of b - a x
  Rank rank;
  S s;
};

template <class Sign, class Logarithm>
struct SignedLogarithm {
  Sign sign;
  Logarithm logAbsDet;
};

}  // namespace linalg

namespace detail {

template <TensorLike A, TensorLike B>
using SystemScalar = CommonScalarOf<NodeOf<const A&>, NodeOf<const B&>>;

inline namespace WEFT_ABI {

/// A pseudo-inverse as the product of two stacks.
template <AnyDevice Device, class T>
struct PseudoInverse {
  using Call = LinalgCall<Device, T>;
  using R = RealOf<T>;

  static PseudoInverse of(const Call& call, typename Call::Stack a, linalg::RankOptions options) {
    const auto longerSide = static_cast<double>(std::max(a.dimension(0), a.dimension(1)));
    const double given = options.tolerance.value_or(longerSide * std::numeric_limits<R>::epsilon());
    if (!(given >= 0)) fail<Error>(call.name(), ": the tolerance ", given, " is not a number from 0 up");
    auto svd = Factorisations(call).svd(std::move(a));
    const DivideBySingularValue<T> body{matricesIn(svd.vh), svd.s.data(), static_cast<R>(given)};
    call.run([&](auto& context) { context.forEach("invert", body.a.grid(), body); }, svd.vh, svd.s);
    return {std::move(svd.vh), call.adjoint(svd.u), std::move(svd.s), body.tolerance};
  }

  typename Call::Stack left;
  typename Call::Stack right;
  TensorOn<Device, R, 2> singularValues;
  R tolerance;
};

/// Determinants, or their signs if there is room for logarithms.
template <AnyDevice Device, class T, class... Logarithms>
TensorOn<Device, T, 1> multiplyPivots(const LinalgCall<Device, T>& call, TensorOn<Device, T, 3> a,
                                      Logarithms&... logarithms) {
  auto swaps = Factorisations(call).lu(a);
  auto values = call.make();
  MultiplyPivots<T> body{matricesIn(a), swaps.data(), values.data(), nullptr};
  ((body.logarithms = logarithms.data()), ...);
  call.run([&](auto& context) { context.forEach("multiply pivots", flatGrid(call.count()), body); }, a, swaps, values,
           logarithms...);
  return values;
}

}  // namespace WEFT_ABI
}  // namespace detail

namespace linalg {
inline namespace WEFT_PUBLIC_ABI {

/// The x of a x = b. `b` has a matrix for each of `a`, or a vector if its rank is one less.
template <AnyDevice Device, TensorLike A, TensorLike B>
auto solve(const Device& device, const A& a, const B& b) {
  const detail::CallOn<Device, A, detail::SystemScalar<A, B>> call(device, "solve", a);
  auto matrices = call.squareMatrices(a);
  auto x = call.sides(b);
  detail::Factorisations(call).solve(std::move(matrices), x);
  return call.template resultFor<B>(x);
}

template <TensorLike A, TensorLike B>
auto solve(const A& a, const B& b) {
  return linalg::solve(detail::homeOf(a), a, b);
}

/// The same from one triangle of `a`, by default the upper.
template <AnyDevice Device, TensorLike A, TensorLike B>
auto solveTriangular(const Device& device, const A& a, const B& b, TriangularOptions options = {}) {
  using Part = detail::MatrixPart;
  const detail::CallOn<Device, A, detail::SystemScalar<A, B>> call(device, "solveTriangular", a);
  auto matrices = call.squareMatrices(a, {options.lower ? Part::Side::Lower : Part::Side::Upper,
                                          options.unitDiagonal ? Part::Diagonal::Unit : Part::Diagonal::Given});
  auto x = call.sides(b);
  detail::Factorisations(call).solveTriangular(std::move(matrices), options.lower, x);
  return call.template resultFor<B>(x);
}

template <TensorLike A, TensorLike B>
auto solveTriangular(const A& a, const B& b, TriangularOptions options = {}) {
  return linalg::solveTriangular(detail::homeOf(a), a, b, options);
}

/// The shortest x among those that bring a x closest to b.
template <AnyDevice Device, TensorLike A, TensorLike B>
auto lstsq(const Device& device, const A& a, const B& b, RankOptions options = {}) {
  using T = detail::SystemScalar<A, B>;
  const detail::CallOn<Device, A, T> call(device, "lstsq", a);
  const auto matrices = call.matrices(a);
  const auto sides = call.sides(b);
  auto inverse = detail::PseudoInverse<Device, T>::of(call, call.evaluate(matrices), options);
  const auto x = call.product(inverse.left, call.product(inverse.right, sides));
  const auto squares = call.evaluate((sides - call.product(matrices, x)).abs().square());
  const auto residuals = call.evaluate(squares.sum({0}));
  auto rank = call.template make<Index>();
  const detail::CountSingularValues<detail::RealOf<T>> body{detail::matricesIn(inverse.singularValues),
                                                            inverse.tolerance};
  call.run([&](auto& context) { context.generate("rank", rank.data(), detail::flatGrid(call.count()), body); },
           inverse.singularValues, rank);
  return LeastSquares<decltype(call.template resultFor<B>(x)), decltype(call.template resultFor<B>(residuals)),
                      decltype(call.result(rank)), decltype(call.result(inverse.singularValues))>{
      call.template resultFor<B>(x), call.template resultFor<B>(residuals), call.result(rank),
      call.result(inverse.singularValues)};
}

template <TensorLike A, TensorLike B>
auto lstsq(const A& a, const B& b, RankOptions options = {}) {
  return linalg::lstsq(detail::homeOf(a), a, b, options);
}

template <AnyDevice Device, TensorLike A>
auto inv(const Device& device, const A& a) {
  const detail::CallOn call(device, "inv", a);
  auto matrices = call.squareMatrices(a);
  auto inverse = call.identity(call.rows());
  detail::Factorisations(call).solve(std::move(matrices), inverse);
  return call.result(inverse);
}

template <TensorLike A>
auto inv(const A& a) {
  return linalg::inv(detail::homeOf(a), a);
}

/// The Moore-Penrose pseudo-inverse.
template <AnyDevice Device, TensorLike A>
auto pinv(const Device& device, const A& a, RankOptions options = {}) {
  const detail::CallOn call(device, "pinv", a);
  const auto inverse = detail::PseudoInverse<Device, ScalarOf<A>>::of(call, call.matrices(a), options);
  return call.result(call.product(inverse.left, inverse.right));
}

template <TensorLike A>
auto pinv(const A& a, RankOptions options = {}) {
  return linalg::pinv(detail::homeOf(a), a, options);
}

template <AnyDevice Device, TensorLike A>
auto det(const Device& device, const A& a) {
  const detail::CallOn call(device, "det", a);
  return call.result(detail::multiplyPivots(call, call.squareMatrices(a)));
}

template <TensorLike A>
auto det(const A& a) {
  return linalg::det(detail::homeOf(a), a);
}

/// The determinant's sign or phase, and the logarithm of its magnitude. A determinant of zero has 0 and -infinity.
template <AnyDevice Device, TensorLike A>
auto slogdet(const Device& device, const A& a) {
  const detail::CallOn call(device, "slogdet", a);
  auto logarithms = call.template make<detail::RealOf<ScalarOf<A>>>();
  const auto signs = detail::multiplyPivots(call, call.squareMatrices(a), logarithms);
  return SignedLogarithm<decltype(call.result(signs)), decltype(call.result(logarithms))>{call.result(signs),
                                                                                          call.result(logarithms)};
}

template <TensorLike A>
auto slogdet(const A& a) {
  return linalg::slogdet(detail::homeOf(a), a);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace linalg
}  // namespace weft
