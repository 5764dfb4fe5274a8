#pragma once

#include "../../expr/nodes/attention.h"
#include "../operands.h"

namespace weft {

struct AttentionOptions {
  bool causal = false;  ///< each query sees no later key, and the last query is as late as the last key
  std::optional<double> scale =
      std::nullopt;  ///< of the scores; by default, one over the root of the number of features
};

namespace detail {

template <Node Query, Node Key, Node Value, Node... Mask>
auto attentionOf(const AttentionOptions& options, Query query, Key key, Value value, Mask... mask) {
  using T = CommonScalar<CommonScalarOf<Query, Key>, typename Value::Scalar>;
  static_assert(RealFloat<T>, "weft: attention needs floating-point numbers");
  static_assert(Query::kRank >= 2 && Query::kRank == Key::kRank && Query::kRank == Value::kRank,
                "weft: queries, keys and values have one rank, and end with the axes (position, feature)");
  static_assert(((std::is_same_v<typename Mask::Scalar, bool> || RealFloat<typename Mask::Scalar>) && ...),
                "weft: a mask holds bools, and a bias floating-point numbers");
  AttentionNode node(options.causal, options.scale, convertNode<T>(std::move(query)), convertNode<T>(std::move(key)),
                     convertNode<T>(std::move(value)), std::move(mask)...);
  node.shape();
  return wrap(std::move(node));
}

}  // namespace detail

/// softmax(query key^T scale) value, over the last two axes. Neighbouring heads of the queries may share one of the
/// keys.
template <TensorLike Query, TensorLike Key, TensorLike Value>
auto attention(Query&& query, Key&& key, Value&& value, const AttentionOptions& options = {}) {
  return detail::attentionOf(options, WEFT_NODE(query), WEFT_NODE(key), WEFT_NODE(value));
}

/// A mask is true where a query sees a key, and a bias is added to the scores. A query that sees none gives zeros.
template <TensorLike Query, TensorLike Key, TensorLike Value, TensorLike Mask>
auto attention(Query&& query, Key&& key, Value&& value, Mask&& mask, const AttentionOptions& options = {}) {
  return detail::attentionOf(options, WEFT_NODE(query), WEFT_NODE(key), WEFT_NODE(value), WEFT_NODE(mask));
}

}  // namespace weft
