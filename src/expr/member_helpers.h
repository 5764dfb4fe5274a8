// The members of TensorBase that take more than a line.
#pragma once

#include "../functor/maths.h"
#include "operand.h"

namespace weft::detail {

template <Node Condition, class Then, class Otherwise>
EIGEN_DEVICE_FUNC auto selectNode(Condition condition, Then&& then, Otherwise&& otherwise) {
  if constexpr (!TensorLike<Then> && !TensorLike<Otherwise>) {
    using T = CommonScalar<std::remove_cvref_t<Then>, std::remove_cvref_t<Otherwise>>;
    return MapNode(Select<T>{}, std::move(condition), ScalarNode(convert<T>(then)), ScalarNode(convert<T>(otherwise)));
  } else {
    using Given = ScalarOf<std::conditional_t<TensorLike<Then>, Then, Otherwise>>;
    auto a = choiceNode<Given>("select", std::forward<Then>(then));
    auto b = choiceNode<Given>("select", std::forward<Otherwise>(otherwise));
    using T = CommonScalarOf<decltype(a), decltype(b)>;
    return MapNode(Select<T>{}, std::move(condition), operandAs<T>(std::move(a)), operandAs<T>(std::move(b)));
  }
}

template <Node N, class Exponent>
EIGEN_DEVICE_FUNC auto powerNode(N node, Exponent&& exponent) {
  using T = typename N::Scalar;
  if constexpr (HalfFloat<T> && Number<std::remove_cvref_t<Exponent>> && !Complex<std::remove_cvref_t<Exponent>>) {
    return convertNode<T>(powerNode(convertNode<float>(std::move(node)), exponent));
  } else if constexpr (std::is_integral_v<std::remove_cvref_t<Exponent>> && !std::is_integral_v<T>) {
    return MapNode(IntegerPower<T>{static_cast<std::int64_t>(exponent)}, std::move(node));
  } else {
    return mapWith<Power>(std::move(node), std::forward<Exponent>(exponent));
  }
}

template <Node N, class Low, class High>
EIGEN_DEVICE_FUNC auto clipNode(N node, Low&& low, High&& high) {
  using T = typename N::Scalar;
  auto raised =
      mapNode<ExtremumOf<true, PropagateNaN>::Functor>(std::move(node), choiceNode<T>("clip", std::forward<Low>(low)));
  return mapNode<ExtremumOf<false, PropagateNaN>::Functor>(std::move(raised),
                                                           choiceNode<T>("clip", std::forward<High>(high)));
}

/// Holds a plain function by pointer, and any other functor by value.
template <class F>
EIGEN_DEVICE_FUNC std::decay_t<const F&> storable(const F& functor) {
  return functor;
}

}  // namespace weft::detail
