// Joining many tensors, given one by one or in a container. Each is written straight into its place.
#pragma once

#include <functional>
#include <tuple>

#include "../operands.h"

namespace weft {
namespace detail {

template <class List>
concept TensorList = !TensorLike<List> && requires(List& list) {
  { *std::begin(list) } -> TensorLike;
};

/// The tensors of a temporary container are moved into the node.
template <TensorList List, class Edit = std::identity>
auto joinNode(const char* name, List&& list, Index axis, const Edit& edit = {}) {
  const auto partOf = [&edit](auto& tensor) {
    constexpr bool kOwns = !std::is_lvalue_reference_v<List> && requires { list.swap(list); };
    if constexpr (kOwns) {
      return edit(nodeOf(std::move(tensor)));
    } else {
      return edit(nodeOf(tensor));
    }
  };
  using Part = decltype(partOf(*std::begin(list)));
  std::vector<Part> parts;
  if constexpr (requires { std::size(list); }) parts.reserve(std::size(list));
  for (auto& tensor : list) parts.push_back(partOf(tensor));
  return JoinNode<Part>(name, std::move(parts), axis);
}

template <class... Arguments>
concept TensorsThenAxis = sizeof...(Arguments) >= 2 && (0 + ... + TensorLike<Arguments>) == sizeof...(Arguments) - 1 &&
                          IndexLike<std::tuple_element_t<sizeof...(Arguments) - 1, std::tuple<Arguments...>>>;

template <class... Arguments>
Index lastAsAxis(const Arguments&... arguments) {
  return static_cast<Index>(std::get<sizeof...(Arguments) - 1>(std::tie(arguments...)));
}

template <class Edit, Node N, class Next, class... Others>
auto joinFrom(const Edit& edit, Index axis, N joined, Next&& next, Others&&... others) {
  if constexpr (sizeof...(Others) == 0) {
    return wrap(std::move(joined));
  } else {
    return joinFrom(edit, axis, concatenateNode(std::move(joined), edit(WEFT_NODE(next)), axis),
                    std::forward<Others>(others)...);
  }
}

inline auto addingAxis(Index axis) {
  return [axis]<Node N>(N node) { return ViewNode(NewAxis<N::kRank>("stack", axis), std::move(node)); };
}

}  // namespace detail

/// `concatenate(a, b, c, axis)`.
template <class First, class... Others>
  requires detail::TensorsThenAxis<First, Others...>
auto concatenate(First&& first, Others&&... others) {
  const Index axis = detail::lastAsAxis(others...);
  if constexpr (sizeof...(Others) == 1)
    detail::checkAxis("concatenate", detail::axisIn<First>(axis), detail::nodeOf(first).shape().extents);
  return detail::joinFrom(std::identity{}, axis, WEFT_NODE(first), std::forward<Others>(others)...);
}

template <detail::TensorList List>
auto concatenate(List&& tensors, Index axis = 0) {
  return detail::wrap(detail::joinNode("concatenate", std::forward<List>(tensors), axis));
}

/// `stack(a, b, c, axis)` joins along a new axis.
template <class First, class... Others>
  requires detail::TensorsThenAxis<First, Others...>
auto stack(First&& first, Others&&... others) {
  const Index axis = detail::lastAsAxis(others...);
  const auto edit = detail::addingAxis(axis);
  return detail::joinFrom(edit, axis, edit(WEFT_NODE(first)), std::forward<Others>(others)...);
}

template <detail::TensorList List>
auto stack(List&& tensors, Index axis = 0) {
  return detail::wrap(detail::joinNode("stack", std::forward<List>(tensors), axis, detail::addingAxis(axis)));
}

}  // namespace weft
