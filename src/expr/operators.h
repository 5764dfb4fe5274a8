// Operators and element-wise free functions. Either operand of an operator may be a scalar.
#pragma once

#include "tensor_base.h"

namespace weft {

#define WEFT_OPERATOR(op, Functor)                                                                     \
  template <class A, class B>                                                                          \
    requires detail::Operands<A, B>                                                                    \
  EIGEN_DEVICE_FUNC auto operator op(A&& a, B&& b) {                                                   \
    return detail::wrap(detail::mapOperands<detail::Functor>(std::forward<A>(a), std::forward<B>(b))); \
  }

#include "operators.inc"
#undef WEFT_OPERATOR

#define WEFT_AS_FREE_FUNCTIONS
#define WEFT_UNARY(name, Functor)                                                              \
  template <TensorLike X>                                                                      \
  EIGEN_DEVICE_FUNC auto name(X&& x) {                                                         \
    return detail::wrap(detail::mapNode<detail::Functor>(detail::nodeOf(std::forward<X>(x)))); \
  }
#define WEFT_BINARY(name, Functor)                                                                     \
  template <class A, class B>                                                                          \
    requires detail::Operands<A, B>                                                                    \
  EIGEN_DEVICE_FUNC auto name(A&& a, B&& b) {                                                          \
    return detail::wrap(detail::mapOperands<detail::Functor>(std::forward<A>(a), std::forward<B>(b))); \
  }
#include "functions.inc"
#undef WEFT_BINARY
#undef WEFT_UNARY
#undef WEFT_AS_FREE_FUNCTIONS

template <class Base, class Exponent>
  requires detail::Operands<Base, Exponent>
EIGEN_DEVICE_FUNC auto pow(Base&& base, Exponent&& exponent) {
  if constexpr (TensorLike<Base>) {
    return std::forward<Base>(base).pow(std::forward<Exponent>(exponent));
  } else {
    return detail::wrap(detail::mapOperands<detail::Power>(base, std::forward<Exponent>(exponent)));
  }
}

template <int NanMode = PropagateFast, class A, class B>
  requires detail::Operands<A, B>
EIGEN_DEVICE_FUNC auto cwiseMax(A&& a, B&& b) {
  return detail::wrap(
      detail::mapOperands<detail::ExtremumOf<true, NanMode>::template Functor>(std::forward<A>(a), std::forward<B>(b)));
}

template <int NanMode = PropagateFast, class A, class B>
  requires detail::Operands<A, B>
EIGEN_DEVICE_FUNC auto cwiseMin(A&& a, B&& b) {
  return detail::wrap(detail::mapOperands<detail::ExtremumOf<false, NanMode>::template Functor>(std::forward<A>(a),
                                                                                                std::forward<B>(b)));
}

template <TensorLike X, detail::OperandFor<ScalarOf<X>> Low, detail::OperandFor<ScalarOf<X>> High>
EIGEN_DEVICE_FUNC auto clip(X&& x, Low&& low, High&& high) {
  return std::forward<X>(x).clip(std::forward<Low>(low), std::forward<High>(high));
}

/// `condition.select(then, otherwise)`.
template <TensorLike Condition, class Then, class Otherwise>
EIGEN_DEVICE_FUNC auto where(Condition&& condition, Then&& then, Otherwise&& otherwise) {
  return std::forward<Condition>(condition).select(std::forward<Then>(then), std::forward<Otherwise>(otherwise));
}

/// The regularised incomplete beta function.
template <TensorLike A, TensorLike B, TensorLike X>
EIGEN_DEVICE_FUNC auto betainc(A&& a, B&& b, X&& x) {
  using T = detail::CommonScalar<detail::CommonScalar<ScalarOf<A>, ScalarOf<B>>, ScalarOf<X>>;
  return detail::wrap(detail::MapNode(detail::Betainc<T>{}, detail::castNode<T>(detail::nodeOf(std::forward<A>(a))),
                                      detail::castNode<T>(detail::nodeOf(std::forward<B>(b))),
                                      detail::castNode<T>(detail::nodeOf(std::forward<X>(x)))));
}

}  // namespace weft
