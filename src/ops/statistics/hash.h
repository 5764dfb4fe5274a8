#pragma once

#include "../operands.h"

namespace weft {
namespace detail {

/// An element's share of a hash. Shares are added, so their order does not matter.
template <class T, int Rank, int Layout>
struct HashedElement {
  static constexpr bool kIsPure = true;

  EIGEN_DEVICE_FUNC std::uint64_t operator()(const T& value, Index position) const {
    if constexpr (Layout == ColMajor && Rank > 1)
      position = flatten<RowMajor>(unflatten<ColMajor>(position, extents), extents);
    std::uint64_t words[ceilDiv<int>(sizeof(T), 8)] = {};
    memcpy(words, &value, sizeof(T));
    std::uint64_t mixed = RandomStream(key).bits(position);
    for (const std::uint64_t word : words) mixed = scramble(mixed ^ word);
    return mixed;
  }

  Extents<Rank> extents;
  std::uint64_t key;
};

}  // namespace detail

/// 64 bits of rank 0 that depend on the extents and on each element's bits and place, but not on the layout or the
/// device. It is no cryptographic hash.
template <TensorLike X>
auto tensorHash(X&& x) {
  using N = detail::NodeOf<X>;
  using T = ScalarOf<X>;
  static_assert(detail::Number<T> && sizeof(detail::RealOf<T>) <= 8,
                "weft: tensorHash needs numbers of at most 64 bits");
  N node = WEFT_NODE(x);
  detail::HashedElement<T, N::kRank, N::kLayout> share{node.shape().extents, sizeof(T)};
  for (const Index extent : share.extents) share.key = detail::RandomStream(share.key).bits(extent);
  detail::PositionNode<N> positions(node);
  return detail::wrap(detail::MapNode(share, std::move(node), std::move(positions))).sum() + share.key;
}

}  // namespace weft
