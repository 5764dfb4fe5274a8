// The operations of a Sharded, and of the lazy element-wise expressions over one.
#pragma once

#include "compute_shards.h"

namespace weft {

template <class T, int Rank, int Layout = ColMajor, class Device = DefaultDevice>
class Sharded;

namespace detail {

namespace sealed {

struct ShardedTag {};

/// The second argument lets lookup find the operators, which are in its namespace.
template <class HiddenNode, class InWeft = DefaultDevice>
class ShardedExpression;

}  // namespace sealed

template <class X>
concept ShardedLike = std::derived_from<std::remove_cvref_t<X>, sealed::ShardedTag>;

template <ShardedNode X>
using ShardedExpr = sealed::ShardedExpression<typename sealed::Hidden<X>::Tag>;

struct ShardedAccess {
  /// What a node holds for an operand.
  template <class X>
  static auto operandOf(X&& x) {
    if constexpr (ShardedLike<X>) {
      return x.node();
    } else if constexpr (TensorLike<X>) {
      return wrap(nodeOf(std::forward<X>(x)));
    } else {
      return std::forward<X>(x);
    }
  }

  template <class T, int Rank, int Layout, class Device>
  static Sharded<T, Rank, Layout, Device> adopt(std::shared_ptr<Shards<T, Rank, Layout, Device>> shards) {
    return Sharded<T, Rank, Layout, Device>(std::move(shards));
  }
};

template <class F, class... Operands>
auto mapSharded(F function, Operands&&... operands) {
  using Map = ShardedMap<F, decltype(ShardedAccess::operandOf(std::forward<Operands>(operands)))...>;
  return ShardedExpr<Map>(Map{std::move(function), {ShardedAccess::operandOf(std::forward<Operands>(operands))...}});
}

/// An element-wise member that passes its arguments on to the plain one.
#define WEFT_SHARDED_MEMBER(name)                                                                   \
  template <class... Others>                                                                        \
  auto name(Others&&... others) const {                                                             \
    return mapSharded([](const auto& x, const auto&... rest) { return (x.name)(rest...); }, self(), \
                      std::forward<Others>(others)...);                                             \
  }

#define WEFT_SHARDED_REDUCTION(name, ...)                                                         \
  template <std::same_as<KeepDims>... Keep>                                                       \
  WEFT_INLINE auto name(Keep... keep) const {                                                     \
    return name(iota<Rank>(), keep...);                                                           \
  }                                                                                               \
  template <std::size_t N, std::same_as<KeepDims>... Keep>                                        \
  WEFT_INLINE auto name(const BracedIndex(&axes)[N], Keep... keep) const {                        \
    return name(toIndices(axes), keep...);                                                        \
  }                                                                                               \
  template <AxisList Axes, std::same_as<KeepDims>... Keep>                                        \
  WEFT_INLINE auto name(const Axes& axes, Keep...) const {                                        \
    constexpr bool kKeeps = sizeof...(Keep) != 0;                                                 \
    return ShardedAccess::adopt(                                                                  \
        reduceShards<__VA_ARGS__, kKeeps>(ShardedAccess::operandOf(self()), toAxes<Rank>(axes))); \
  }

namespace sealed {

template <class Derived, class T, int Rank>
class ShardedBase : public ShardedTag {
 public:
  using Scalar = T;
  static constexpr int NumDimensions = Rank;

  /// Those of the whole tensor.
  DSizes<Index, Rank> dimensions() const { return outline().dimensions(); }
  Index dimension(Index axis) const { return outline().dimension(axis); }
  Index size() const { return outline().size(); }

#define WEFT_UNARY(name, Functor)                                                               \
  auto name() const {                                                                           \
    return mapSharded([](const auto& x) { return wrap(mapNode<Functor>(nodeOf(x))); }, self()); \
  }
#define WEFT_BINARY(name, Functor) WEFT_SHARDED_MEMBER(name)
#include "../expr/functions.inc"
#undef WEFT_UNARY
#undef WEFT_BINARY

  WEFT_SHARDED_MEMBER(cwiseMax)
  WEFT_SHARDED_MEMBER(cwiseMin)
  WEFT_SHARDED_MEMBER(clip)
  WEFT_SHARDED_MEMBER(pow)
  WEFT_SHARDED_MEMBER(select)
  WEFT_SHARDED_MEMBER(constant)
  WEFT_SHARDED_MEMBER(unaryExpr)
  WEFT_SHARDED_MEMBER(binaryExpr)

  template <class To>
  auto cast() const {
    return mapSharded([](const auto& x) { return x.template cast<To>(); }, self());
  }

  WEFT_SHARDED_REDUCTION(sum, SumOf<T>)
  WEFT_SHARDED_REDUCTION(mean, MeanOf<T>)
  WEFT_SHARDED_REDUCTION(prod, ProductOf<T>)
  WEFT_SHARDED_REDUCTION(maximum, Extreme<T, true, PropagateFast>)
  WEFT_SHARDED_REDUCTION(minimum, Extreme<T, false, PropagateFast>)

  WEFT_INLINE T item() const { return shardsOf(ShardedAccess::operandOf(self()))->local.item(); }

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }
  auto outline() const { return outlineOf(ShardedAccess::operandOf(self())); }
};

}  // namespace sealed

#undef WEFT_SHARDED_MEMBER
#undef WEFT_SHARDED_REDUCTION

namespace sealed {

/// Programs name it with `auto`. It keeps its sharded operands alive.
template <class HiddenNode, class InWeft>
class ShardedExpression
    : public ShardedBase<ShardedExpression<HiddenNode>, typename OutlineOf<typename HiddenNode::type>::Scalar,
                         OutlineOf<typename HiddenNode::type>::kRank> {
  using X = typename HiddenNode::type;

 public:
  explicit ShardedExpression(X given) : node_(std::move(given)) {}
  ShardedExpression(const ShardedExpression&) = default;
  ShardedExpression& operator=(const ShardedExpression&) = delete;

 private:
  friend ShardedAccess;
  const X& node() const { return node_; }
  X node_;
};

}  // namespace sealed

template <class X>
concept ShardedOperand = ShardedLike<X> || TensorLike<X> || Number<std::remove_cvref_t<X>>;

}  // namespace detail

#define WEFT_OPERATOR(op, Functor)                                                                     \
  template <detail::ShardedOperand A, detail::ShardedOperand B>                                        \
    requires(detail::ShardedLike<A> || detail::ShardedLike<B>)                                         \
  auto operator op(A&& a, B&& b) {                                                                     \
    return detail::mapSharded([](const auto& x, const auto& y) { return x op y; }, std::forward<A>(a), \
                              std::forward<B>(b));                                                     \
  }
#include "../expr/operators.inc"
#undef WEFT_OPERATOR

}  // namespace weft
