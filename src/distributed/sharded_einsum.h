#pragma once

#include "../ops/einsum.h"
#include "einsum_split.h"
#include "sharded.h"

namespace weft {
namespace detail {
inline namespace WEFT_ABI {

/// An operand of an einsum, and the part of it that this rank has at hand.
template <class S>
class ShardedFactor {
 public:
  using T = typename S::Scalar;
  static constexpr const char* kName = "einsum";

  ShardedFactor(std::shared_ptr<S> given, const SplitOperand& operand, IndexSpan joint, const Split& lead)
      : shards_(std::move(given)), operand_(operand), joint_(joint) {
    const std::optional<Split> resting = EinsumSplit::restingSplit(operand, joint, lead);
    if (!resting) {
      Index largest = 0;
      for (int rank = 0; rank < group().size(); ++rank) {
        if (rank != group().rank()) largest = std::max(largest, halvesOf(rank)[0].size());
      }
      guest_.emplace(allocateTogether<T>(group(), kName, largest));
    } else if (*resting != operand.split) {
      shards_ = resharded(kName, shards_, *resting);
    }
    atHand_ = shards_->piece();
  }

  /// Calls `work` with each part that this rank must see, and the indices that it covers among those of `open`.
  template <int Indices, class Work>
  void forEachSubnest(const Region<Indices>& open, const Work& work) {
    if (!guest_) return work(open);
    for (int root = 0; root < group().size(); ++root) {
      for (const Region<S::kRank>& half : halvesOf(root)) {
        if (half.size() == 0) continue;
        atHand_ = {root == group().rank() ? shards_->piece().view(half).data() : guest_->data(), half};
        transportOf(group()).broadcast(atHand_.data, half.size() * Index{sizeof(T)}, root);
        work(covered(open));
      }
    }
  }

  template <int Indices>
  auto view(const Region<Indices>& open) const {
    Region<S::kRank> wanted{{}, shards_->shape.extents};
    for (int axis = 0; axis < S::kRank; ++axis) {
      const int index = operand_.indices[axis];
      if (!operand_.runsAlong(axis, index, joint_)) continue;
      wanted.origin[axis] = open.origin[index];
      wanted.extents[axis] = open.extents[index];
    }
    return atHand_.view(wanted);
  }

 private:
  const auto& group() const { return shards_->group; }

  /// Parts travel in halves, so that not even one of two ranks holds the whole.
  auto halvesOf(int rank) const { return shards_->split.regionOf(rank, shards_->shape.extents).halves(S::kLayout); }

  template <int Indices>
  Region<Indices> covered(Region<Indices> open) const {
    for (int axis = 0; axis < S::kRank; ++axis) {
      const int index = operand_.indices[axis];
      if (!operand_.runsAlong(axis, index, joint_)) continue;
      Region<Indices> held = open;
      held.origin[index] = atHand_.held.origin[axis];
      held.extents[index] = atHand_.held.extents[axis];
      open = open & held;
    }
    return open;
  }

  std::shared_ptr<S> shards_;
  SplitOperand operand_;
  IndexSpan joint_;
  std::optional<TensorOn<typename S::Device, T, 1>> guest_;
  Piece<T, S::kRank, S::kLayout> atHand_{};
};

template <std::size_t I = 0, class Factors, int Indices, class Work>
void forEachMeeting(Factors& factors, const Region<Indices>& open, const Work& work) {
  if constexpr (I == std::tuple_size_v<Factors>) {
    work(open);
  } else {
    std::get<I>(factors).forEachSubnest(
        open, [&](const Region<Indices>& part) { forEachMeeting<I + 1>(factors, part, work); });
  }
}

template <int Rank, int Indices>
Region<Rank> resultRegion(const Region<Indices>& open) {
  Region<Rank> region;
  std::copy_n(open.origin.begin(), Rank, region.origin.begin());
  std::copy_n(open.extents.begin(), Rank, region.extents.begin());
  return region;
}

/// `multiply` makes the plain einsum of its arguments.
template <class Device, class Multiply, class... S>
auto multiplyShards(const Communicator<Device>& group, const Multiply& multiply, const std::shared_ptr<S>&... given) {
  constexpr const char* kName = "einsum";
  using N = decltype(nodeOf(multiply(outlineOf(given)...)));
  using Wide = AccumulatorOf<typename N::Scalar>;
  using Totals = Shards<Wide, N::kRank, N::kLayout, Device>;
  using Open = Region<N::Indices::kCount>;

  std::optional<N> whole;
  Extents<N::Indices::kCount> joint{};
  std::vector<SplitOperand> operands;
  std::optional<EinsumSplit> plan;
  std::shared_ptr<Totals> totals;
  agree(group, kName, [&](Statement& statement) {
    joint = whole.emplace(nodeOf(multiply(outlineOf(given)...))).jointExtents();
    for (const int index : whole->indices.ofAxes()) statement.add(" ", index);
    (given->describeTo(statement, transportOf(group)), ...);
    const std::uint8_t* indices = whole->indices.ofAxes().data();
    (operands.push_back({given->shape.extents, std::exchange(indices, indices + S::kRank), given->split}), ...);
    totals = Totals::make(group, whole->shape(), plan.emplace(operands, joint, N::kRank, group.size()).result);
  });
  const auto makeFactors = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::tuple<ShardedFactor<S>...>{ShardedFactor<S>(given, operands[I], joint, plan->lead)...};
  };
  auto factors = makeFactors(std::index_sequence_for<S...>{});

  DeferredFailure failure;
  const auto sumInto = [&](const Piece<Wide, N::kRank, N::kLayout>& sums, const Open& open) {
    group.device().memset(sums.data, 0, sums.held.size() * sizeof(Wide));
    forEachMeeting(factors, open, [&](const Open& part) {
      if (std::find(part.extents.begin(), part.extents.end(), 0) != part.extents.end()) return;
      failure.attempt([&] {
        const auto product = std::apply([&](const auto&... factor) { return multiply(factor.view(part)...); }, factors);
        sums.view(resultRegion<N::kRank>(part)).device(group.device()) += product.template cast<Wide>();
      });
    });
  };
  const Open own = plan->lead.regionOf(group.rank(), joint);
  if (plan->sumsLead && N::kRank > 0) {
    const auto halvesOf = [&](int rank) {
      return plan->result.regionOf(rank, totals->shape.extents).halves(N::kLayout);
    };
    Index largest = 0;
    for (int rank = 0; rank < group.size(); ++rank) largest = std::max(largest, halvesOf(rank)[0].size());
    auto spare = allocateTogether<Wide>(group, kName, largest);
    for (int root = 0; root < group.size(); ++root) {
      for (const Region<N::kRank>& half : halvesOf(root)) {
        Open open = own;
        std::copy(half.origin.begin(), half.origin.end(), open.origin.begin());
        std::copy(half.extents.begin(), half.extents.end(), open.extents.begin());
        Wide* sums = root == group.rank() ? totals->piece().view(half).data() : spare.data();
        sumInto({sums, half}, open);
        reduceInPlace(group, kName, sums, half.size(), Reduction::Sum, root);
      }
    }
  } else {
    sumInto(totals->piece(), own);
    if (plan->sumsLead) reduceInPlace(group, kName, totals->local.data(), 1, Reduction::Sum, kEveryRank);
  }
  agree(group, kName, [&](Statement&) { failure.raise(); });

  if constexpr (std::is_same_v<Wide, typename N::Scalar>) {
    return ShardedAccess::adopt(std::move(totals));
  } else {
    return Sharded(ShardedAccess::adopt(std::move(totals)).template cast<typename N::Scalar>());
  }
}

template <class First, class... Others>
auto firstGroup(const First& first, const Others&... others) {
  if constexpr (ShardedLike<First>) {
    return groupOf(ShardedAccess::operandOf(first));
  } else {
    return firstGroup(others...);
  }
}

template <class Device, class X>
auto factorShards(const Communicator<Device>& group, const X& x) {
  if constexpr (ShardedLike<X>) {
    return shardsOf(ShardedAccess::operandOf(x));
  } else {
    return ShardedAccess::operandOf(weft::shard(group, x, replicated));
  }
}

template <class Multiply, class... Operands>
auto shardedEinsum(const Multiply& multiply, const Operands&... operands) {
  const auto group = firstGroup(operands...);
  // Braces, so that all ranks take the operands in one order.
  const std::tuple shards{factorShards(group, operands)...};
  return std::apply([&](const auto&... given) { return multiplyShards(group, multiply, given...); }, shards);
}

}  // namespace WEFT_ABI

template <class... Operands>
concept ShardedFactors = (ShardedLike<Operands> || ...) && ((ShardedLike<Operands> || TensorLike<Operands>) && ...);

}  // namespace detail

inline namespace WEFT_PUBLIC_ABI {

/// Computes now, and returns a Sharded. A plain operand is the same on all ranks.
template <detail::FixedText Text, class... Operands>
  requires detail::ShardedFactors<Operands...>
auto einsum(const Operands&... operands) {
  return detail::shardedEinsum([](const auto&... parts) { return weft::einsum<Text>(parts...); }, operands...);
}

template <int Rank, class... Operands>
  requires detail::ShardedFactors<Operands...>
auto einsum(std::string_view text, const Operands&... operands) {
  return detail::shardedEinsum([text](const auto&... parts) { return weft::einsum<Rank>(text, parts...); },
                               operands...);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
