// Nodes that make values from positions.
#pragma once

#include "../functor/random.h"
#include "nodes/opaque.h"

namespace weft::detail {

/// Calls a user's generator with what it asks for: nothing, the flat index, or the coordinates as an array.
template <class Generator, class T, class IndexType, bool TakesCoords>
struct Generate {
  static constexpr bool kIsPure = isPure<Generator>();
  static constexpr unsigned kNeeds = needsOf<Generator>();

  template <class Qualified, std::size_t Positions>
  static constexpr bool isCallable() {
    if constexpr (TakesCoords) {
      return std::is_invocable_v<Qualified&, std::array<IndexType, Positions - 1>>;
    } else {
      return std::is_invocable_v<Qualified&, IndexType> || std::is_invocable_v<Qualified&>;
    }
  }

  void bind(const KernelContext& context) { generator.bind(context); }

  template <class... I>
  EIGEN_DEVICE_FUNC T operator()(I... index) {
    return call(generator, index...);
  }
  template <class... I>
    requires(isCallable<const Generator, sizeof...(I)>())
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

/// `IsRandom`: the generator is known to be meant to give other values as it goes on.
template <bool IsRandom = false, Node N, class Generator>
EIGEN_DEVICE_FUNC auto nullaryNode(N like, Generator generator) {
  Generate<Generator, typename N::Scalar, typename N::IndexType, false> functor{std::move(generator)};
  PositionNode<N> positions(std::move(like));
  if constexpr (std::is_base_of_v<sealed::CounterBased, Generator> && isPure<Generator>()) {
    return MapNode(std::move(functor), std::move(positions));
  } else if constexpr (IsRandom || !isPure<Generator>() || !std::is_invocable_v<Generator&, typename N::IndexType>) {
    return statefulNode(std::move(functor), std::move(positions));
  } else {
    return usersNode(std::move(functor), std::move(positions));
  }
}

template <Node N, class Generator, std::size_t... Axis>
EIGEN_DEVICE_FUNC auto generateNode(const N& like, Generator generator, std::index_sequence<Axis...>) {
  return usersNode(Generate<Generator, typename N::Scalar, typename N::IndexType, true>{std::move(generator)},
                   PositionNode<N>(like), PositionNode<N>(like, Axis)...);
}

}  // namespace weft::detail
