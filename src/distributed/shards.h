// What a Sharded holds, and how element-wise work reads it.
#pragma once

#include <map>
#include <tuple>

#include "collectives.h"

namespace weft::detail {

template <class T, int Rank, int Layout, class DeviceType>
struct Shards {
  using Scalar = T;
  using Device = DeviceType;
  static constexpr int kRank = Rank;
  static constexpr int kLayout = Layout;

  /// Local: the callers have the ranks agree.
  static std::shared_ptr<Shards> make(const Communicator<Device>& group, const Shape<Rank>& shape, const Split& split) {
    auto own = tensorOn<T, Layout>(group.device(), split.regionOf(group.rank(), shape.extents).extents);
    return std::make_shared<Shards>(Shards{group, shape, split, std::move(own)});
  }

  Region<Rank> region() const { return split.regionOf(group.rank(), shape.extents); }
  Piece<T, Rank, Layout> piece() const { return {const_cast<T*>(local.data()), region()}; }

  void describeTo(Statement& statement, const Transport& transport) const {
    if (&transportOf(group) != &transport) fail("Sharded: the operands belong to different communicators");
    const auto given = toIndices(local.dimensions());
    if (!equal(given, region().extents))
      fail("Sharded: the local tensor was resized to ", given, ", but this rank's part is ", region().extents);
    describe<T, Layout>(statement, shape.extents, split);
  }

  Communicator<Device> group;
  Shape<Rank> shape;
  Split split;
  TensorOn<Device, T, Rank, Layout> local;
};

template <class X>
inline constexpr bool kAreShards = false;
template <class T, int Rank, int Layout, class Device>
inline constexpr bool kAreShards<std::shared_ptr<Shards<T, Rank, Layout, Device>>> = true;

/// A functor on expressions, and its operands: shards, further such nodes, plain expressions and scalars.
template <class F, class... Operands>
struct ShardedMap {
  F function;
  std::tuple<Operands...> operands;
};

template <class X>
concept ShardedNode = kAreShards<X> || requires(const X& node) { node.operands; };

/// Visits the pointers to Shards below a node, from the left.
template <class X, class Visit>
void forEachShards(const X& node, const Visit& visit) {
  if constexpr (kAreShards<X>) {
    visit(node);
  } else if constexpr (ShardedNode<X>) {
    std::apply([&](const auto&... operands) { (forEachShards(operands, visit), ...); }, node.operands);
  }
}

template <ShardedNode X, std::size_t I = 0>
const auto& groupOf(const X& node) {
  if constexpr (kAreShards<X>) {
    return node->group;
  } else if constexpr (ShardedNode<std::tuple_element_t<I, decltype(node.operands)>>) {
    return groupOf(std::get<I>(node.operands));
  } else {
    return groupOf<X, I + 1>(node);
  }
}

/// A plain expression in which `leaf(operand)` stands for each tensor of a node.
template <class X, class Leaf>
auto substitute(const X& node, const Leaf& leaf) {
  if constexpr (kAreShards<X> || TensorLike<X>) {
    return leaf(node);
  } else if constexpr (ShardedNode<X>) {
    return std::apply([&](const auto&... operands) { return node.function(substitute(operands, leaf)...); },
                      node.operands);
  } else {
    return node;
  }
}

/// A whole sharded tensor without its elements, so that the plain operations check shapes.
template <class T, int Rank, int Layout>
struct OutlineNode : Leaf<NodeKind::Constant, T, Rank, Layout, Index> {
  static constexpr bool kMayStretch = true;
  EIGEN_DEVICE_FUNC Shape<Rank> shape() const { return whole; }
  Shape<Rank> whole;
};

template <ShardedNode X>
auto outlineOf(const X& node) {
  return substitute(node, []<class Operand>(const Operand& operand) {
    if constexpr (kAreShards<Operand>) {
      using S = typename Operand::element_type;
      return wrap(OutlineNode<typename S::Scalar, S::kRank, S::kLayout>{{}, operand->shape});
    } else {
      return operand;
    }
  });
}

template <ShardedNode X>
using OutlineOf = decltype(nodeOf(outlineOf(std::declval<X>())));

template <ShardedNode X>
using DeviceOf = std::remove_cvref_t<decltype(groupOf(std::declval<X>()).device())>;

template <ShardedNode X, class T = typename OutlineOf<X>::Scalar, int Rank = OutlineOf<X>::kRank>
using ShardsFor = Shards<T, Rank, OutlineOf<X>::kLayout, DeviceOf<X>>;

inline namespace WEFT_ABI {

template <class S>
std::shared_ptr<S> resharded(const char* operation, const std::shared_ptr<S>& given, const Split& split) {
  std::shared_ptr<S> result;
  agree(given->group, operation, [&](Statement&) { result = S::make(given->group, given->shape, split); });
  redistribute<S::kLayout>(given->group, operation, given->shape.extents, result->local.data(), split,
                           given->local.data(), given->split);
  return result;
}

/// This rank's part of an element-wise expression, which is split like its leftmost operand that is split at all.
template <ShardedNode X>
class LocalPart {
 public:
  static constexpr int kRank = OutlineOf<X>::kRank;

  explicit LocalPart(const X& node) : node_(node) {}

  /// Local, and first.
  void describeTo(Statement& statement) {
    shape = nodeOf(outlineOf(node_)).shape();
    forEachShards(node_, [&](const auto& operand) {
      operand->describeTo(statement, transportOf(groupOf(node_)));
      if (split.isReplicated()) split = operand->split;
    });
    statement.add(" giving ", shape.extents);
  }

  Region<kRank> region() const { return split.regionOf(groupOf(node_).rank(), shape.extents); }

  /// Collective, as it reshards the operands that are split otherwise. They live as long as this does.
  void align(const char* operation) {
    forEachShards(node_, [&](const auto& operand) {
      if (operand->split.isReplicated() || operand->split == split || aligned_.contains(operand.get())) return;
      const bool stretches = contains(operand->shape.stretchy, split.axis);
      aligned_[operand.get()] = resharded(operation, operand, stretches ? Split{} : split);
    });
  }

  /// Local, and last.
  auto expression() const {
    return substitute(node_, [this](const auto& operand) { return this->partOf(operand); });
  }

  Shape<kRank> shape;
  Split split;

 private:
  template <TensorLike Plain>
  auto partOf(const Plain& operand) const {
    if constexpr (Plain::NumDimensions == 0) {
      return operand;
    } else {
      return operand.broadcastTo(shape.extents).slice(region().origin, region().extents);
    }
  }

  template <class S>
  auto partOf(const std::shared_ptr<S>& operand) const {
    const auto moved = aligned_.find(operand.get());
    const auto piece = (moved == aligned_.end() ? *operand : *static_cast<const S*>(moved->second.get())).piece();
    if constexpr (S::kRank == 0) {
      return piece.view({});
    } else {
      Region<kRank> wanted = region();
      auto strides = denseStrides<S::kLayout>(piece.held.extents);
      for (int axis = 0; axis < kRank; ++axis) {
        if (contains(operand->shape.stretchy, axis)) wanted.origin[axis] = strides[axis] = 0;
      }
      return decltype(piece.view(wanted))(piece.view(wanted).data(), wanted.extents, strides);
    }
  }

  const X& node_;
  std::map<const void*, std::shared_ptr<const void>> aligned_;
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
