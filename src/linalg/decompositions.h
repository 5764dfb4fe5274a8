// Decompositions of the matrices in the last two axes. They run at once, and return new tensors.
#pragma once

#include "factorisations.h"

namespace weft::linalg {

/// Row i of the matrix is row `p(i)` of `l` times `u`.
template <class P, class Factor>
struct Lu {
  P p;
  Factor l;
  Factor u;
};

inline namespace WEFT_PUBLIC_ABI {

/// The diagonal of `r` is real and not negative.
template <AnyDevice Device, TensorLike A>
auto qr(const Device& device, const A& a) {
  const detail::CallOn call(device, "qr", a);
  const auto [q, r] = detail::Factorisations(call).qr(call.matrices(a));
  return Qr<decltype(call.result(q)), decltype(call.result(r))>{call.result(q), call.result(r)};
}

template <TensorLike A>
auto qr(const A& a) {
  return linalg::qr(detail::homeOf(a), a);
}

/// In each column of `u`, the first element with 0.7 of the largest magnitude or more is real and positive.
template <AnyDevice Device, TensorLike A>
auto svd(const Device& device, const A& a) {
  const detail::CallOn call(device, "svd", a);
  const auto [u, s, v] = detail::Factorisations(call).svd(call.matrices(a));
  using Factor = decltype(call.result(u));
  return Svd<Factor, decltype(call.result(s)), Factor>{call.result(u), call.result(s),
                                                       call.result(v.shuffle({1, 0, 2}).conjugate())};
}

template <TensorLike A>
auto svd(const A& a) {
  return linalg::svd(detail::homeOf(a), a);
}

/// Of Hermitian matrices, whose lower triangle alone is read. The vectors have the phases that `svd` gives `u`.
template <AnyDevice Device, TensorLike A>
auto eigh(const Device& device, const A& a) {
  const detail::CallOn call(device, "eigh", a);
  const auto [values, vectors] = detail::Factorisations(call).eigh(call.squareMatrices(a, detail::kHermitian));
  return Eigh<decltype(call.result(values)), decltype(call.result(vectors))>{call.result(values), call.result(vectors)};
}

template <TensorLike A>
auto eigh(const A& a) {
  return linalg::eigh(detail::homeOf(a), a);
}

/// The lower factor of positive definite matrices, whose lower triangle alone is read.
template <AnyDevice Device, TensorLike A>
auto cholesky(const Device& device, const A& a) {
  const detail::CallOn call(device, "cholesky", a);
  auto factor = call.squareMatrices(a, detail::kHermitian);
  detail::Factorisations(call).cholesky(factor);
  return call.result(detail::triangleOf(factor, true));
}

template <TensorLike A>
auto cholesky(const A& a) {
  return linalg::cholesky(detail::homeOf(a), a);
}

/// With partial pivoting. A singular matrix has such a decomposition too.
template <AnyDevice Device, TensorLike A>
auto lu(const Device& device, const A& a) {
  const detail::CallOn call(device, "lu", a);
  auto factors = call.matrices(a);
  auto swaps = detail::Factorisations(call).lu(factors);
  const Index size = swaps.dimension(0);
  auto rows = call.template make<Index>(call.rows());
  call.run(
      [&](auto& context) {
        context.generate("permute", rows.data(), detail::matricesIn(rows).grid(),
                         detail::SwappedRow{swaps.data(), size});
      },
      swaps, rows);
  auto l = call.result(detail::triangleOf(factors.slice({0, 0, 0}, {call.rows(), size, call.count()}), true, true));
  auto u = call.result(detail::triangleOf(factors.slice({0, 0, 0}, {size, call.columns(), call.count()}), false));
  return Lu<decltype(call.result(rows)), decltype(l)>{call.result(rows), std::move(l), std::move(u)};
}

template <TensorLike A>
auto lu(const A& a) {
  return linalg::lu(detail::homeOf(a), a);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft::linalg
