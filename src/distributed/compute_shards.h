// Element-wise work and reductions on shards.
#pragma once

#include "divided_reducers.h"
#include "shards.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// Writes into `reused` if that is split as the result is, or else into new shards.
template <class S, ShardedNode X>
std::shared_ptr<S> storeShards(const X& node, std::shared_ptr<S> reused = nullptr) {
  constexpr const char* kName = "assign";
  const auto& group = groupOf(node);
  LocalPart part(node);
  agree(group, kName, [&](Statement& statement) { part.describeTo(statement); });
  part.align(kName);
  agree(group, kName, [&](Statement&) {
    const bool fits = reused && &transportOf(reused->group) == &transportOf(group) && reused->split == part.split &&
                      equal(reused->shape.extents, part.shape.extents) &&
                      equal(toIndices(reused->local.dimensions()), part.region().extents);
    if (!fits) reused = S::make(group, part.shape, part.split);
    reused->local.device(group.device()) = part.expression();
    reused->shape = part.shape;
  });
  return reused;
}

template <ShardedNode X>
auto shardsOf(const X& node) {
  if constexpr (kAreShards<X>) {
    return node;
  } else {
    return storeShards<ShardsFor<X>>(node);
  }
}

/// Folding the split axis gives a replicated result, which is no larger than any part that is not empty.
template <class Reducer, bool KeepsDims, ShardedNode X, std::size_t Count>
auto reduceShards(const X& node, const std::array<Index, Count>& axes) {
  using Partial = typename Divided<Reducer>::Partial;
  using Total = typename Partial::Output;
  using Whole = decltype(reduceNode<KeepsDims>(Reducer{}, nodeOf(outlineOf(node)), axes));
  using Totals = ShardsFor<X, Total, Whole::kRank>;
  using Result = ShardsFor<X, typename Whole::Scalar, Whole::kRank>;
  constexpr const char* kName = Reducer::kName;
  constexpr Reduction kHow = Divided<Reducer>::kHow;

  const auto& group = groupOf(node);
  LocalPart part(node);
  std::shared_ptr<Totals> totals;
  agree(group, kName, [&](Statement& statement) {
    part.describeTo(statement);
    statement.add(KeepsDims ? " keeping axes " : " over axes ", axes);
    const Whole whole = reduceNode<KeepsDims>(Reducer{}, nodeOf(outlineOf(node)), axes);
    const auto shape = whole.shape();
    Split split;
    for (int axis = 0; const Index kept : whole.keptAxes()) {
      if (kept == part.split.axis && !contains(axisSetOf(axes), kept)) split = {axis, part.split.bounds};
      ++axis;
    }
    totals = Totals::make(group, shape, split);
  });
  part.align(kName);
  Index count = 1;
  for (const Index axis : axes) count *= part.shape.extents[axis];
  Partial partial{};
  if constexpr (KeepsSums<Partial>) partial.scale = 1 / static_cast<Total>(std::bit_ceil<std::size_t>(count));

  std::shared_ptr<Result> result;
  agree(group, kName, [&](Statement&) {
    auto& own = totals->local;
    if (part.region().size() == 0) {
      group.device().fill(own.data(), own.data() + own.size(), Combiner<Total>{combineOf(kHow)}.start());
    } else {
      own.device(group.device()) = wrap(reduceNode<KeepsDims>(partial, nodeOf(part.expression()), axes));
    }
    if constexpr (!std::is_same_v<Reducer, Partial>) result = Result::make(group, totals->shape, totals->split);
  });
  if (totals->split.isReplicated() && !part.split.isReplicated())
    reduceInPlace(group, kName, totals->local.data(), totals->local.size(), kHow, kEveryRank);

  if constexpr (std::is_same_v<Reducer, Partial>) {
    return totals;
  } else {
    result->local.device(group.device()) = totals->local.unaryExpr(FinishTotal<Reducer, Total>{count, partial});
    return result;
  }
}

/// No transport has 128-bit integers, so the upper and lower halves of 64-bit ones are summed apart.
template <class Reducer, bool KeepsDims, ShardedNode X, std::size_t Count>
  requires std::is_same_v<typename Reducer::Accumulator, Int128>
auto reduceShards(const X& node, const std::array<Index, Count>& axes) {
  using T = typename Reducer::Output;
  const auto sumOf = [&](auto half) {
    return reduceShards<Sum<T>, KeepsDims>(ShardedMap<decltype(half), X>{half, {node}}, axes);
  };
  auto high = sumOf([](const auto& x) { return x >> 32; });
  const auto low = sumOf([](const auto& x) { return x & 0xFFFFFFFF; });
  const auto whole = reduceNode<KeepsDims>(Reducer{}, nodeOf(outlineOf(node)), axes);
  whole.shape();
  Index count = 1;
  for (const Index axis : axes) count *= whole.first().shape().extents[axis];
  high->local.device(high->group.device()) = high->local.binaryExpr(low->local, MeanOfHalves<T>{count});
  return high;
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
