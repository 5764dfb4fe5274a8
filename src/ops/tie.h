// `tie(x, y).device(d) = tuple(e1, e2)` stores several expressions of one shape with one kernel.
#pragma once

#include "operands.h"

namespace weft {
namespace detail {

template <Node... Sources>
struct Tuple {
  Pack<Sources...> nodes;
};

template <Node... Destinations, Node... Sources, std::size_t... I>
EIGEN_DEVICE_FUNC auto packedFor(const TieNode<Destinations...>& tie, const Tuple<Sources...>& tuple,
                                 std::index_sequence<I...>) {
  (checkSameShape(item<I>(tie.children).shape().extents, item<I>(tuple.nodes).shape().extents), ...);
  return MapNode(MakePack{}, storableNode<typename Destinations::Scalar, Destinations::kRank>(item<I>(tuple.nodes))...);
}

template <class Device, Node... Destinations, Node... Sources>
EIGEN_DEVICE_FUNC WEFT_INLINE void assignTuple(const Device& device, const TieNode<Destinations...>& tie,
                                               const Tuple<Sources...>& tuple) {
  static_assert(sizeof...(Destinations) == sizeof...(Sources), "weft: the tie and the tuple differ in length");
  if constexpr (sizeof...(Destinations) == sizeof...(Sources))
    assign(device, tie, packedFor(tie, tuple, std::index_sequence_for<Sources...>{}));
}

template <Node N, class Device>
struct TieOnDevice {
  template <Node... Sources>
  EIGEN_DEVICE_FUNC WEFT_INLINE void operator=(const Tuple<Sources...>& tuple) const {
    assignTuple(device, node, tuple);
  }
  N node;
  Device device;
};

template <Node N>
class Tie {
 public:
  EIGEN_DEVICE_FUNC explicit Tie(N node) : node_(std::move(node)) {}

  /// Runs on the device of the leftmost GpuTensor in the tie, or else on the calling thread. Nothing is resized.
  template <Node... Sources>
  EIGEN_DEVICE_FUNC WEFT_INLINE void operator=(const Tuple<Sources...>& tuple) const {
    assignTuple(homeDevice(node_), node_, tuple);
  }

  template <class Device>
  EIGEN_DEVICE_FUNC TieOnDevice<N, const Device&> device(const Device& device) const {
    return {node_, device};
  }
  template <class Device, class Done>
  TieOnDevice<N, Asynchronous<Device, Done>> device(const Device& device, Done done) const {
    return {node_, {device, std::move(done)}};
  }

 private:
  friend NodeAccess;
  N node_;
};

}  // namespace detail

template <TensorLike... Destinations>
  requires(sizeof...(Destinations) > 0)
EIGEN_DEVICE_FUNC auto tie(Destinations&&... destinations) {
  return detail::Tie(detail::TieNode<detail::NodeOf<Destinations>...>(WEFT_NODE(destinations)...));
}

template <TensorLike... Sources>
  requires(sizeof...(Sources) > 0)
EIGEN_DEVICE_FUNC auto tuple(Sources&&... sources) {
  return detail::Tuple<detail::NodeOf<Sources>...>{{{WEFT_NODE(sources)}...}};
}

inline namespace WEFT_PUBLIC_ABI {

template <class Device, detail::Node N, detail::Node... Sources>
Plan explain(const Device& device, const detail::Tie<N>& tie, const detail::Tuple<Sources...>& tuple) {
  const N to = detail::NodeAccess::of(tie);
  return detail::explainAssignment(device, to, detail::packedFor(to, tuple, std::index_sequence_for<Sources...>{}));
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
