#pragma once

#include <optional>

#include "map.h"

namespace weft::detail {

/// softmax(query * key * scale, masked) * value. The three have one type and one rank, and there is at most one mask.
template <Node Query, Node Key, Node Value, Node... Mask>
struct AttentionNode : Branch<NodeKind::Computed, typename Query::Scalar, Query::kRank, Query, Key, Value, Mask...> {
  static constexpr int kRank = Query::kRank;
  static constexpr int kPosition = kRank - 2;
  static constexpr int kFeature = kRank - 1;
  static constexpr bool kHasAt = false;

  AttentionNode(bool causal, std::optional<double> givenScale, Query query, Key key, Value value, Mask... mask)
      : AttentionNode::Branch(std::move(query), std::move(key), std::move(value), std::move(mask)...),
        isCausal(causal),
        scale(givenScale) {}

  Shape<kRank> shape() const {
    Extents<kRank> out = this->first().shape().extents;
    const Extents<kRank> keys = this->second().shape().extents;
    const Extents<kRank> values = item<2>(this->children).shape().extents;
    if (keys[kFeature] != out[kFeature] || out[kFeature] == 0)
      fail("attention: the queries ", out, " and the keys ", keys,
           " need the same number of features, and at least one");
    if (keys[kPosition] != values[kPosition])
      fail("attention: the keys ", keys, " and the values ", values, " differ in their number of positions");
    checkShared("keys", keys, out);
    checkShared("values", values, out);
    if constexpr (sizeof...(Mask) > 0) checkMask(item<3>(this->children).shape().extents, out, keys[kPosition]);
    out[kFeature] = values[kFeature];
    checkExtents("attention", out);
    return {out};
  }

  template <Node... Others>
  auto with(Others... others) const {
    return AttentionNode<Others...>(isCausal, scale, std::move(others)...);
  }
  bool hasSameParameters(const AttentionNode& other) const {
    return isCausal == other.isCausal && scale == other.scale;
  }

  bool isCausal;
  std::optional<double> scale;

 private:
  static void checkShared(const char* role, const Extents<kRank>& own, const Extents<kRank>& queries) {
    for (int axis = 0; axis < kPosition; ++axis) {
      const bool areSharedHeads = axis == kPosition - 1 && own[axis] != 0 && queries[axis] % own[axis] == 0;
      if (own[axis] != queries[axis] && own[axis] != 1 && !areSharedHeads)
        fail("attention: the ", role, " ", own, " do not fit the queries ", queries, " along axis ", axis);
    }
  }

  template <std::size_t Rank>
  static void checkMask(const std::array<Index, Rank>& mask, Extents<kRank> scores, Index keys) {
    static_assert(Rank <= kRank, "weft: a mask has no more axes than the queries have");
    scores[kFeature] = keys;
    for (int axis = kRank - int{Rank}; const Index extent : mask) {
      if (extent != 1 && extent != scores[axis])
        fail("attention: the mask ", mask, " does not fit the scores ", scores);
      ++axis;
    }
  }
};

}  // namespace weft::detail
