#pragma once

#include "sharded_base.h"

namespace weft {

struct ShardOptions {
  std::vector<Index> counts;  ///< of slices for each rank; if empty, the first ranks take what does not divide
};

namespace detail {
inline namespace WEFT_ABI {

template <class S, std::size_t Rank>
std::shared_ptr<S> makeAndDescribe(const Communicator<typename S::Device>& group, const char* operation,
                                   Statement& statement, const std::array<Index, Rank>& extents, Index axis,
                                   const ShardOptions& options) {
  checkExtents(operation, extents);
  auto shards = S::make(group, {extents}, Split::of(operation, extents, axis, group.size(), options.counts));
  shards->describeTo(statement, transportOf(group));
  return shards;
}

}  // namespace WEFT_ABI
}  // namespace detail

/// A tensor that is split along one axis among the ranks of a group. All ranks make the same calls on it.
template <class T, int Rank, int Layout, class Device>
class Sharded : public detail::sealed::ShardedBase<Sharded<T, Rank, Layout, Device>, T, Rank> {
  using Shards = detail::Shards<T, Rank, Layout, Device>;

 public:
  /// The elements are uninitialised.
  WEFT_INLINE Sharded(const Communicator<Device>& group, const detail::PerAxis<Rank>& extents, Index axis,
                      const ShardOptions& options = {}) {
    detail::agree(group, "Sharded", [&](detail::Statement& statement) {
      shards_ = detail::makeAndDescribe<Shards>(group, "Sharded", statement, extents.values, axis, options);
    });
  }

  WEFT_INLINE Sharded(const Sharded& other) { *this = other; }
  Sharded(Sharded&&) noexcept = default;
  template <detail::ShardedLike Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, Sharded>)
  WEFT_INLINE Sharded(Source&& source) {
    *this = source;
  }

  /// Assignment takes the source's extents and split.
  WEFT_INLINE Sharded& operator=(const Sharded& other) { return this->operator= <Sharded>(other); }
  template <detail::ShardedLike Source>
  WEFT_INLINE Sharded& operator=(const Source& source) {
    return take(detail::storeShards(detail::ShardedAccess::operandOf(source), shards_));
  }
  Sharded& operator=(Sharded&& other) noexcept { return other.shards_ ? take(std::move(other.shards_)) : *this; }

#define WEFT_SHARDED_ASSIGNMENT(assignment, op)              \
  template <detail::ShardedOperand Other>                    \
  WEFT_INLINE Sharded& operator assignment(Other && other) { \
    return *this = *this op std::forward<Other>(other);      \
  }
  WEFT_SHARDED_ASSIGNMENT(+=, +)
  WEFT_SHARDED_ASSIGNMENT(-=, -)
  WEFT_SHARDED_ASSIGNMENT(*=, *)
  WEFT_SHARDED_ASSIGNMENT(/=, /)
#undef WEFT_SHARDED_ASSIGNMENT

  const Communicator<Device>& communicator() const { return node()->group; }
  /// The axis that is split, or `replicated`.
  Index axis() const { return node()->split.axis; }
  /// Where this rank's part begins in the whole.
  array<Index, Rank> origin() const { return node()->region().origin; }

  /// This rank's part, which must keep its extents.
  TensorOn<Device, T, Rank, Layout>& local() { return node()->local; }
  const TensorOn<Device, T, Rank, Layout>& local() const { return node()->local; }

 private:
  friend detail::ShardedAccess;
  explicit Sharded(std::shared_ptr<Shards> shards) : shards_(std::move(shards)) {}

  const std::shared_ptr<Shards>& node() const {
    if (!shards_) detail::fail<Error>("Sharded: this tensor has been moved from");
    return shards_;
  }

  /// Expressions that were built on this tensor see its new elements.
  Sharded& take(std::shared_ptr<Shards> shards) {
    if (!shards_) {
      shards_ = std::move(shards);
    } else if (shards != shards_) {
      std::swap(*shards_, *shards);
    }
    return *this;
  }

  std::shared_ptr<Shards> shards_;
};

template <class HiddenNode, class X = typename HiddenNode::type>
Sharded(detail::sealed::ShardedExpression<HiddenNode>)
    -> Sharded<typename detail::OutlineOf<X>::Scalar, detail::OutlineOf<X>::kRank, detail::OutlineOf<X>::kLayout,
               detail::DeviceOf<X>>;

inline namespace WEFT_PUBLIC_ABI {

/// Each rank computes its own part of an expression that is the same on all.
template <class Device, TensorLike X>
auto shard(const Communicator<Device>& group, const X& whole, Index axis, const ShardOptions& options = {}) {
  using Shards = detail::Shards<ScalarOf<X>, X::NumDimensions, X::Layout, Device>;
  std::shared_ptr<Shards> shards;
  detail::agree(group, "shard", [&](detail::Statement& statement) {
    const auto extents = detail::nodeOf(whole).shape().extents;
    shards = detail::makeAndDescribe<Shards>(group, "shard", statement, extents, axis, options);
    shards->local.device(group.device()) = whole.slice(shards->region().origin, shards->region().extents);
  });
  return detail::ShardedAccess::adopt(std::move(shards));
}

/// The tensor whose parts along an axis are the ranks' own.
template <class Device, TensorLike X>
auto fromShards(const Communicator<Device>& group, const X& part, Index axis) {
  using Shards = detail::Shards<ScalarOf<X>, X::NumDimensions, X::Layout, Device>;
  detail::Shape<X::NumDimensions> shape;
  detail::Split split;
  auto own = detail::joinParts(group, "fromShards", part, axis, shape.extents, split);
  return detail::ShardedAccess::adopt(std::make_shared<Shards>(Shards{group, shape, split, std::move(own)}));
}

/// The same elements, split in another way. With `replicated`, every rank's `local()` is the whole.
template <detail::ShardedLike X>
auto reshard(const X& x, Index axis, const ShardOptions& options = {}) {
  const auto given = detail::shardsOf(detail::ShardedAccess::operandOf(x));
  detail::Split split;
  detail::agree(given->group, "reshard", [&](detail::Statement& statement) {
    given->describeTo(statement, detail::transportOf(given->group));
    split = detail::Split::of("reshard", given->shape.extents, axis, given->group.size(), options.counts);
    statement.add(" to axis ", axis, " at ", detail::IndexSpan(split.bounds));
  });
  auto result = detail::resharded("reshard", given, split);
  result->shape.stretchy = 0;
  return detail::ShardedAccess::adopt(std::move(result));
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
