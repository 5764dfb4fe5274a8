// Between what users hold (containers and expressions, all derived from TensorBase) and nodes.
#pragma once

#include <memory>

#include "../core/sealed.h"
#include "../functor/real_functions.h"
#include "nodes/binary.h"

namespace weft {
namespace detail {

namespace sealed {
template <class HiddenNode>
class Expression;
}  // namespace sealed

template <Node N>
using Expr = sealed::Expression<typename sealed::Hidden<N>::Tag>;

/// Scalar, Index, NumDimensions, Layout and kWritable of a class derived from TensorBase, while it is incomplete.
template <class Derived>
struct Traits;

template <class T, int Rank, int Options, class IndexType, bool Writable = !std::is_const_v<T>>
struct TraitsOf {
  using Scalar = T;
  using Index = IndexType;
  static constexpr int NumDimensions = Rank;
  static constexpr int Layout = (Options & RowMajor) != 0 ? RowMajor : ColMajor;
  static constexpr bool kWritable = Writable;
};

template <class HiddenNode>
struct Traits<sealed::Expression<HiddenNode>>
    : TraitsOf<typename HiddenNode::type::Scalar, HiddenNode::type::kRank, HiddenNode::type::kLayout,
               typename HiddenNode::type::IndexType, HiddenNode::type::kWritable> {};

}  // namespace detail

template <class Derived, int AccessLevel = detail::Traits<Derived>::kWritable ? WriteAccessors : ReadOnlyAccessors>
class TensorBase;

namespace detail {

template <class Derived>
Derived* derivedFrom(const TensorBase<Derived, ReadOnlyAccessors>*);

}  // namespace detail

/// A tensor, a map or an expression, with any qualifiers.
template <class X>
concept TensorLike = requires(std::remove_cvref_t<X>* pointer) { detail::derivedFrom(pointer); };

namespace detail {

template <TensorLike X>
using DerivedOf = std::remove_pointer_t<decltype(detail::derivedFrom(std::declval<std::remove_cvref_t<X>*>()))>;

}  // namespace detail

template <TensorLike X>
using ScalarOf = std::remove_const_t<typename detail::Traits<detail::DerivedOf<X>>::Scalar>;

/// One with this scalar type, and with this rank if one is given.
template <class X, class Scalar, int Rank = Dynamic>
concept TensorOf = TensorLike<X> && std::is_same_v<ScalarOf<X>, Scalar> &&
                   (Rank == Dynamic || detail::Traits<detail::DerivedOf<X>>::NumDimensions == Rank);

namespace detail {

/// How a node keeps a container alive.
enum class Holding {
  Handle,  ///< the container only points at its elements: always copy it
  Inline,  ///< its elements are inside it: refer to an lvalue, copy an rvalue
  Heap,    ///< it owns them: refer to an lvalue, share an rvalue
};

/// Reaches the private node of an expression or a TensorRef, and the elements of a tensor.
struct NodeAccess {
  template <class X>
  EIGEN_DEVICE_FUNC static auto of(X&& x) {
    return std::forward<X>(x).node_;
  }
  template <class Owner>
  static auto borrow(const Owner& owner) -> decltype(owner.borrowed()) {
    return owner.borrowed();
  }
};

WEFT_MAY_CALL_HOST
template <TensorLike X>
EIGEN_DEVICE_FUNC auto nodeOf(X&& x) {
  using Derived = DerivedOf<X>;
  using Qualified = std::conditional_t<std::is_const_v<std::remove_reference_t<X>>, const Derived, Derived>;
  auto& derived = static_cast<Qualified&>(x);
  using Forwarded = std::conditional_t<std::is_lvalue_reference_v<X>, Qualified&, Qualified&&>;
  if constexpr (!requires { Traits<Derived>::kHolding; }) {
    return NodeAccess::of(static_cast<Forwarded>(derived));
  } else if constexpr (Traits<Derived>::kHolding != Holding::Handle && std::is_lvalue_reference_v<X>) {
    return MemoryNode<Derived, Qualified*>(&derived);
  } else if constexpr (Traits<Derived>::kHolding == Holding::Heap) {
    return MemoryNode<Derived, std::shared_ptr<const Derived>>(std::make_shared<Derived>(std::move(derived)));
  } else {
    return MemoryNode<Derived, ByValue<Derived>>(ByValue<Derived>{derived});
  }
}

template <TensorLike X>
using NodeOf = decltype(nodeOf(std::declval<X>()));

}  // namespace detail

/// One that may stand on the left of an assignment.
template <class X>
concept WritableTensor = TensorLike<X> && detail::NodeOf<X&>::kWritable;

namespace detail {

template <Node N>
EIGEN_DEVICE_FUNC Expr<N> wrap(N node) {
  return Expr<N>(std::move(node));
}

/// Something that can stand beside a tensor of T, for one value in every element.
template <class S, class T>
concept ScalarFor =
    !TensorLike<S> &&
    (Number<std::remove_cvref_t<S>> ? std::is_constructible_v<T, int> || Number<T> : std::is_convertible_v<S, T>);

template <class X, class T>
concept OperandFor = TensorLike<X> || ScalarFor<X, T>;

template <class A, class B>
concept Operands = (TensorLike<A> && OperandFor<B, ScalarOf<A>>) || (TensorLike<B> && ScalarFor<A, ScalarOf<B>>);

/// The node for an operand that stands beside a tensor of T. A scalar is held in the type that promotion.h gives it.
template <class T, OperandFor<T> X>
EIGEN_DEVICE_FUNC auto operandNode(const char* operation, X&& x) {
  if constexpr (TensorLike<X>) {
    return nodeOf(std::forward<X>(x));
  } else {
    using Held = HeldScalar<std::remove_cvref_t<X>, T>;
    return ScalarNode<Held>(scalarAs<Held, std::decay_t<const std::remove_cvref_t<X>>>(operation, x));
  }
}

/// The same for an operation that only picks one of its operands, so that a 16-bit float may be rounded beforehand.
template <class T, OperandFor<T> X>
EIGEN_DEVICE_FUNC auto choiceNode(const char* operation, X&& x) {
  auto node = operandNode<T>(operation, std::forward<X>(x));
  if constexpr (HalfFloat<T> && !TensorLike<X> && !Complex<std::remove_cvref_t<X>>) {
    return operandAs<T>(node);
  } else {
    return node;
  }
}

/// F over a tensor and a scalar, in the order that `IsScalarFirst` gives.
template <template <class> class F, bool IsScalarFirst, Node N, class Given>
EIGEN_DEVICE_FUNC auto mapWithScalar(N node, const Given& given) {
  using T = typename N::Scalar;
  using S = std::decay_t<const Given>;
  const auto inOrder = [](auto tensor, auto scalar) {
    if constexpr (IsScalarFirst) {
      return mapNode<F>(std::move(scalar), std::move(tensor));
    } else {
      return mapNode<F>(std::move(tensor), std::move(scalar));
    }
  };
  if constexpr (kIsOneOf<F<int>, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight, Remainder>) {
    return inOrder(std::move(node), ScalarNode<T>(scalarAs<T, S>(nameOf<F<T>>(), given)));
  } else if constexpr (Comparison<F<int>> && std::is_integral_v<T> && std::is_integral_v<S>) {
    return inOrder(std::move(node), ScalarNode<S>(given));
  } else if constexpr (HalfFloat<T> && kIsOneOf<F<int>, NextAfter>) {
    // A step in float would be lost in the rounding.
    return inOrder(std::move(node), choiceNode<T>(nameOf<F<T>>(), given));
  } else if constexpr (HalfFloat<T> && Number<S> && !Complex<S> && !std::is_same_v<S, T>) {
    auto wide = inOrder(convertNode<float>(std::move(node)), operandNode<T>(nameOf<F<T>>(), given));
    return convertNode<std::conditional_t<Comparison<F<int>>, bool, T>>(std::move(wide));
  } else {
    return inOrder(std::move(node), operandNode<T>(nameOf<F<T>>(), given));
  }
}

template <template <class> class F, Node N, class X>
EIGEN_DEVICE_FUNC auto mapWith(N node, X&& other) {
  if constexpr (TensorLike<X>) {
    return mapNode<F>(std::move(node), nodeOf(std::forward<X>(other)));
  } else {
    return mapWithScalar<F, false>(std::move(node), other);
  }
}

template <template <class> class F, class A, class B>
EIGEN_DEVICE_FUNC auto mapOperands(A&& a, B&& b) {
  if constexpr (TensorLike<A>) {
    return mapWith<F>(nodeOf(std::forward<A>(a)), std::forward<B>(b));
  } else {
    return mapWithScalar<F, true>(nodeOf(std::forward<B>(b)), a);
  }
}

}  // namespace detail
}  // namespace weft
