#pragma once

#include "../../core/kernel_context.h"
#include "../operand.h"

namespace weft::detail {

/// A node as a user's code should see it: the container itself, or else an expression.
template <Node N>
decltype(auto) userValue(const N& node) {
  if constexpr (N::kKind == NodeKind::Memory) {
    return std::as_const(*node.holder);
  } else {
    return wrap(node);
  }
}

template <class Operation, class... Children>
using CustomDimensions = std::remove_cvref_t<decltype(std::declval<const Operation&>().dimensions(
    userValue(std::declval<const Children&>())...))>;

/// A user's operation, with members `dimensions(inputs...)` and `eval(inputs..., output, device)`.
template <class Operation, Node... Children>
struct CustomNode : Branch<NodeKind::Computed, typename LeftmostTensor<Children...>::Scalar,
                           requiredLength<CustomDimensions<Operation, Children...>>(), Children...> {
  using CustomNode::Branch::kRank;
  static constexpr bool kHasAt = false;
  static constexpr unsigned kNeeds = CustomNode::Branch::kNeeds | kNeedsDeviceType;

  EIGEN_DEVICE_FUNC CustomNode(Operation given, Children... inputs)
      : CustomNode::Branch(std::move(inputs)...), operation(std::move(given)) {}

  template <class F>
  auto withInputs(F f) const {
    if constexpr (sizeof...(Children) == 1) {
      return f(userValue(this->first()));
    } else {
      return f(userValue(this->first()), userValue(this->second()));
    }
  }

  Shape<kRank> shape() const {
    forEachChild(*this, [](const auto& child) { child.shape(); });
    const auto extents =
        withInputs([this](const auto&... inputs) { return toIndices(operation.dimensions(inputs...)); });
    checkExtents("customOp", extents);
    return {extents};
  }

  template <Node... Others>
  auto with(Others... others) const {
    return CustomNode<Operation, Others...>(operation, std::move(others)...);
  }

  Operation operation;
};

}  // namespace weft::detail
