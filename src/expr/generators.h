// Nodes that make values from positions.
#pragma once

#include "eval_node.h"
#include "map_node.h"

namespace weft::detail {

/// Calls a user's generator with what it asks for: nothing, the flat index, or the coordinates as an array.
template <class Generator, class T, class IndexType, bool TakesCoords>
struct Generate {
  template <class... I>
  EIGEN_DEVICE_FUNC T operator()(I... index) {
    return call(generator, index...);
  }
  template <class... I>
    requires(std::is_invocable_v<const Generator&, IndexType> || std::is_invocable_v<const Generator&> ||
             std::is_invocable_v<const Generator&, std::array<IndexType, sizeof...(I) - 1>>)
  EIGEN_DEVICE_FUNC T operator()(I... index) const {
    return call(generator, index...);
  }

  template <class Qualified, class... I>
  EIGEN_DEVICE_FUNC static T call(Qualified& generator, I... index) {
    if constexpr (TakesCoords) {
      return convert<T>(generator(coordsOf(index...)));
    } else if constexpr (std::is_invocable_v<Generator&, IndexType>) {
      return convert<T>(generator(static_cast<IndexType>(index)...));
    } else {
      return convert<T>(generator());
    }
  }

#if WEFT_HAS_CUDA
  template <class... I>
  __device__ void requireDeviceCode(I... index) {
    if constexpr (TakesCoords) {
      generator(coordsOf(index...));
    } else if constexpr (std::is_invocable_v<Generator&, IndexType>) {
      generator(static_cast<IndexType>(index)...);
    } else {
      generator();
    }
  }
#endif

  /// The flat index comes first, and is dropped.
  template <class... I>
  EIGEN_DEVICE_FUNC static std::array<IndexType, sizeof...(I)> coordsOf(Index, I... coords) {
    return {static_cast<IndexType>(coords)...};
  }

  Generator generator;
};

template <Node N, class Generator>
EIGEN_DEVICE_FUNC auto nullaryNode(N like, Generator generator) {
  using IndexType = typename N::IndexType;
  MapNode values(Generate<Generator, typename N::Scalar, IndexType, false>{std::move(generator)},
                 PositionNode<N>(std::move(like)));
  if constexpr (std::is_invocable_v<Generator&, IndexType>) {
    return values;
  } else {
    // Without an index, its values can only come from its own state: it must be called once for each element, in order.
    return EvalNode<decltype(values), true>(std::move(values));
  }
}

template <Node N, class Generator, std::size_t... Axis>
EIGEN_DEVICE_FUNC auto generateNode(const N& like, Generator generator, std::index_sequence<Axis...>) {
  return MapNode(Generate<Generator, typename N::Scalar, typename N::IndexType, true>{std::move(generator)},
                 PositionNode<N>(like), PositionNode<N>(like, Axis)...);
}

}  // namespace weft::detail
