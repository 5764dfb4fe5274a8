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

#define WEFT_FREE_FUNCTION(name, Functor)                                                                           \
  template <TensorLike X>                                                                                           \
  EIGEN_DEVICE_FUNC auto name(X&& x) {                                                                              \
    static_assert(!std::is_integral_v<ScalarOf<X>>, "weft: " #name " needs floating-point numbers; use cast<T>()"); \
    return detail::wrap(detail::mapNode<detail::Functor>(detail::nodeOf(std::forward<X>(x))));                      \
  }
WEFT_FREE_FUNCTION(sin, Sin)
WEFT_FREE_FUNCTION(cos, Cos)
WEFT_FREE_FUNCTION(tan, Tan)
#undef WEFT_FREE_FUNCTION

/// The regularised incomplete beta function.
template <TensorLike A, TensorLike B, TensorLike X>
EIGEN_DEVICE_FUNC auto betainc(A&& a, B&& b, X&& x) {
  using T = detail::CommonScalar<detail::CommonScalar<ScalarOf<A>, ScalarOf<B>>, ScalarOf<X>>;
  return detail::wrap(detail::MapNode(detail::Betainc<T>{}, detail::castNode<T>(detail::nodeOf(std::forward<A>(a))),
                                      detail::castNode<T>(detail::nodeOf(std::forward<B>(b))),
                                      detail::castNode<T>(detail::nodeOf(std::forward<X>(x)))));
}

}  // namespace weft
