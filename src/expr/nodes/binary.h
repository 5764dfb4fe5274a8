// Element-wise work on two operands: the type that it is done in, and the functor that does it.
#pragma once

#include "map.h"

namespace weft::detail {

template <Node Part, Node Whole>
constexpr bool holdsType() {
  if constexpr (std::is_same_v<Part, Whole>) {
    return true;
  } else if constexpr (Whole::kChildren == 0 || requires { &Whole::operands; }) {
    return false;
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (holdsType<Part, ChildOf<Whole, I>>() || ...);
    }(std::make_index_sequence<Whole::kChildren>{});
  }
}

/// Whether a node's last step may be a product, which compilers fuse with a sum that follows it.
template <Node N>
constexpr bool mayEndInProduct() {
  if constexpr (N::kKind == NodeKind::View) {
    return mayEndInProduct<ChildOf<N>>();
  } else if constexpr (N::kKind == NodeKind::Map) {
    return std::is_floating_point_v<RealOf<typename N::Scalar>> && !kIsCast<typename N::Functor> &&
           !kIsOneOf<typename N::Functor, Add, Subtract>;
  } else {
    return false;
  }
}

/// In `p - p.maximum()` or `p - p`, a fused multiply-subtract would see an unrounded p on one side only. Adding zero
/// rounds it first.
template <Node Other, Node N>
EIGEN_DEVICE_FUNC auto roundedIfAlsoIn(N node) {
  using T = typename N::Scalar;
  if constexpr (mayEndInProduct<N>() && (Other::kHasComputed || std::is_same_v<N, Other>) && holdsType<N, Other>()) {
    return MapNode(Add<T>{}, std::move(node), ScalarNode(zero<T>()));
  } else {
    return node;
  }
}

template <class Z, Node N>
EIGEN_DEVICE_FUNC auto inBothParts(N node) {
  auto real = castNode<RealOf<Z>>(std::move(node));
  if constexpr (decltype(real)::kIsBareScalar) {
    return ScalarNode(InBothParts<Z>{}(real.value));
  } else {
    return MapNode(InBothParts<Z>{}, std::move(real));
  }
}

/// A number that the user wrote is converted once, and stays a scalar.
template <class T, Node N>
EIGEN_DEVICE_FUNC auto operandAs(N node) {
  if constexpr (N::kIsBareScalar) {
    return ScalarNode<T>(convert<T>(node.value));
  } else {
    return castNode<T>(std::move(node));
  }
}

/// F over two nodes, both converted to their common type.
template <template <class> class F, Node A, Node B>
EIGEN_DEVICE_FUNC auto mapNode(A a, B b) {
  using L = typename A::Scalar;
  using R = typename B::Scalar;
  if constexpr (Comparison<F<int>> && MixedSigns<L, R> && std::is_void_v<CommonScalar<L, R>>) {
    return MapNode(CompareByValue<F>{}, std::move(a), std::move(b));
  } else if constexpr (kIsOneOf<F<int>, ShiftLeft, ShiftRight> && MixedSigns<L, R> && sizeof(R) <= sizeof(L)) {
    return MapNode(F<L>{}, std::move(a), operandAs<L>(std::move(b)));  // A count's sign says nothing of the result's.
  } else {
    using T = CommonScalarOf<A, B>;
    if constexpr (Complex<L> && !Complex<R> && kIsOneOf<F<int>, Multiply, Divide>) {
      return MapNode(OnParts<F, T>{}, operandAs<T>(std::move(a)), inBothParts<T>(std::move(b)));
    } else if constexpr (Complex<R> && !Complex<L> && kIsOneOf<F<int>, Multiply>) {
      return MapNode(OnParts<F, T>{}, inBothParts<T>(std::move(a)), operandAs<T>(std::move(b)));
    } else if constexpr (B::kIsBareScalar && requires { typename F<T>::ByNonZero; }) {
      if (b.value == 0) fail<Error>(F<T>::kName, ": an integer is divided by zero");
      return MapNode(typename F<T>::ByNonZero{}, operandAs<T>(std::move(a)), operandAs<T>(std::move(b)));
    } else if constexpr (B::kIsBareScalar && requires { requires std::is_class_v<typename F<T>::ByScalar>; }) {
      return MapNode(typename F<T>::ByScalar{convert<T>(b.value)}, operandAs<T>(std::move(a)));
    } else if constexpr (kIsOneOf<F<int>, Subtract>) {
      return MapNode(F<T>{}, operandAs<T>(roundedIfAlsoIn<B>(std::move(a))),
                     operandAs<T>(roundedIfAlsoIn<A>(std::move(b))));
    } else {
      return MapNode(F<T>{}, operandAs<T>(std::move(a)), operandAs<T>(std::move(b)));
    }
  }
}

}  // namespace weft::detail
