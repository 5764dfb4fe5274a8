// Several destinations as one, whose elements are packs.
#pragma once

#include "map.h"

namespace weft::detail {

struct MakePack {
  static constexpr const char* kName = "tuple";
  template <class... Ts>
  EIGEN_DEVICE_FUNC Pack<Ts...> operator()(const Ts&... values) const {
    return {{values}...};
  }
};

template <Node First, Node... Others>
struct TieNode : Branch<NodeKind::Computed, Pack<typename First::Scalar, typename Others::Scalar...>, First::kRank,
                        First, Others...> {
  static_assert(((Others::kRank == First::kRank) && ...), "weft: the tensors in a tie must have the same rank");
  using TieNode::Branch::Branch;
  using Scalar = typename TieNode::Branch::Scalar;
  static constexpr bool kIsTie = true;
  static constexpr bool kWritable = (First::kWritable && ... && Others::kWritable);

  EIGEN_DEVICE_FUNC Shape<First::kRank> shape() const {
    const auto extents = this->first().shape().extents;
    checkFrom<1>(extents);
    return {extents};
  }

  struct Element {
    template <std::size_t I = 0>
    EIGEN_DEVICE_FUNC void operator=(const Scalar& values) const {
      item<I>(tie.children).ref(coords) = item<I>(values);
      if constexpr (I < sizeof...(Others)) operator= <I + 1>(values);
    }
    const TieNode& tie;
    const Coords<First::kRank>& coords;
  };
  EIGEN_DEVICE_FUNC Element ref(const Coords<First::kRank>& coords) const { return {*this, coords}; }

 private:
  template <std::size_t I>
  EIGEN_DEVICE_FUNC void checkFrom(const Extents<First::kRank>& extents) const {
    if constexpr (I <= sizeof...(Others)) {
      const auto own = item<I>(this->children).shape().extents;
      if (!equal(own, extents)) fail("tie: destination ", I, " is ", own, ", but the first is ", extents);
      checkFrom<I + 1>(extents);
    }
  }
};

}  // namespace weft::detail
