// Operators and free functions on two or three operands. Either operand of an operator may be a scalar.
#pragma once

#include "tensor_base.h"

namespace weft {

#define WEFT_OPERATOR(op, Functor)                                                                     \
  template <class A, class B>                                                                          \
    requires detail::Operands<A, B>                                                                    \
  EIGEN_DEVICE_FUNC auto operator op(A&& a, B&& b) {                                                   \
    return detail::wrap(detail::mapOperands<detail::Functor>(std::forward<A>(a), std::forward<B>(b))); \
  }

WEFT_OPERATOR(+, Add)
WEFT_OPERATOR(-, Subtract)
WEFT_OPERATOR(*, Multiply)
WEFT_OPERATOR(/, Divide)
WEFT_OPERATOR(%, Remainder)
WEFT_OPERATOR(&, BitAnd)
WEFT_OPERATOR(|, BitOr)
WEFT_OPERATOR(^, BitXor)
WEFT_OPERATOR(<<, ShiftLeft)
WEFT_OPERATOR(>>, ShiftRight)
WEFT_OPERATOR(&&, LogicalAnd)
WEFT_OPERATOR(||, LogicalOr)
WEFT_OPERATOR(<, Less)
WEFT_OPERATOR(<=, LessEqual)
WEFT_OPERATOR(>, Greater)
WEFT_OPERATOR(>=, GreaterEqual)
WEFT_OPERATOR(==, Equal)
WEFT_OPERATOR(!=, NotEqual)
#undef WEFT_OPERATOR

/// The regularised incomplete beta function.
template <detail::TensorLike A, detail::TensorLike B, detail::TensorLike X>
EIGEN_DEVICE_FUNC auto betainc(A&& a, B&& b, X&& x) {
  using T = detail::CommonScalar<detail::CommonScalar<detail::ScalarOf<A>, detail::ScalarOf<B>>, detail::ScalarOf<X>>;
  return detail::wrap(detail::MapNode(detail::Betainc<T>{}, detail::castNode<T>(detail::nodeOf(std::forward<A>(a))),
                                      detail::castNode<T>(detail::nodeOf(std::forward<B>(b))),
                                      detail::castNode<T>(detail::nodeOf(std::forward<X>(x)))));
}

}  // namespace weft
