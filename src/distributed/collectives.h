// Every rank calls these with a tensor or an expression of its own, and gets a new tensor on the group's device.
#pragma once

#include "exchange.h"

namespace weft {

struct CollectiveOptions {
  Reduction reduction = Reduction::Sum;
};

namespace detail {

template <class Device, TensorLike X>
using ResultOn = TensorOn<Device, ScalarOf<X>, NodeOf<const X&>::kRank, NodeOf<const X&>::kLayout>;

template <class T>
void describe(Statement& statement, const char* operation, Reduction how) {
  checkCombine<T>(operation, combineOf(how));
  statement.add(std::array{" sum", " product", " minimum", " maximum"}[static_cast<int>(how)], " of");
}

inline void describeRoot(Statement& statement, const char* operation, int root, int ranks) {
  if (root < 0 || root >= ranks) fail(operation, ": the root, ", root, ", is not one of the ", ranks, " ranks");
  statement.add(" with root ", root);
}

inline namespace WEFT_ABI {

/// Room for an expression, which joins the statement.
template <class Device, TensorLike X>
ResultOn<Device, X> roomFor(const Communicator<Device>& group, Statement& statement, const X& x) {
  const auto extents = nodeOf(x).shape().extents;
  describe<ScalarOf<X>, X::Layout>(statement, extents);
  return tensorOn<ScalarOf<X>, X::Layout>(group.device(), extents);
}

template <class Device, TensorLike X>
ResultOn<Device, X> reduceTo(const Communicator<Device>& group, const char* operation, const X& x, Reduction how,
                             std::optional<int> root) {
  std::optional<ResultOn<Device, X>> result;
  agree(group, operation, [&](Statement& statement) {
    describe<ScalarOf<X>>(statement, operation, how);
    result.emplace(roomFor(group, statement, x)).device(group.device()) = x;
    if (root) describeRoot(statement, operation, *root, group.size());
  });
  reduceInPlace(group, operation, result->data(), result->size(), how, root.value_or(kEveryRank));
  return *std::move(result);
}

/// Evaluates the ranks' parts of a tensor, and learns its extents and split from them.
template <class Device, TensorLike X, int Rank = X::NumDimensions>
ResultOn<Device, X> joinParts(const Communicator<Device>& group, const char* operation, const X& part, Index axis,
                              std::type_identity_t<Extents<Rank>>& extents, Split& split) {
  std::optional<ResultOn<Device, X>> own;
  const std::vector<Index> counts = vote(transportOf(group), operation, [&](Statement& statement) {
    extents = nodeOf(part).shape().extents;
    checkAxis(operation, axis, extents);
    own.emplace(tensorOn<ScalarOf<X>, X::Layout>(group.device(), extents)).device(group.device()) = part;
    statement.number = std::exchange(extents[axis], 1);
    statement.add(" along axis ", axis, " of slices");
    describe<ScalarOf<X>, X::Layout>(statement, extents);
  });
  extents[axis] = std::accumulate(counts.begin(), counts.end(), Index{0});
  checkExtents(operation, extents);
  split = Split::of(operation, extents, axis, group.size(), counts);
  return *std::move(own);
}

}  // namespace WEFT_ABI
}  // namespace detail

inline namespace WEFT_PUBLIC_ABI {

/// Combines the ranks' elements at each position.
template <class Device, TensorLike X>
auto allReduce(const Communicator<Device>& group, const X& x, CollectiveOptions options = {}) {
  return detail::reduceTo(group, "allReduce", x, options.reduction, std::nullopt);
}

/// The same, but only the root's optional has a value.
template <class Device, TensorLike X>
auto reduce(const Communicator<Device>& group, const X& x, int root, CollectiveOptions options = {}) {
  std::optional result(detail::reduceTo(group, "reduce", x, options.reduction, root));
  if (group.rank() != root) result.reset();
  return result;
}

/// The root's elements. The others' have the same extents, and are not read.
template <class Device, TensorLike X>
auto broadcast(const Communicator<Device>& group, const X& x, int root) {
  std::optional<detail::ResultOn<Device, X>> result;
  detail::agree(group, "broadcast", [&](detail::Statement& statement) {
    result.emplace(detail::roomFor(group, statement, x));
    detail::describeRoot(statement, "broadcast", root, group.size());
    if (group.rank() == root) result->device(group.device()) = x;
  });
  detail::transportOf(group).broadcast(result->data(), result->size() * Index{sizeof(*result->data())}, root);
  return *std::move(result);
}

/// The ranks' tensors joined along an axis, on which their extents may differ.
template <class Device, TensorLike X>
auto allGather(const Communicator<Device>& group, const X& x, Index axis) {
  detail::Extents<X::NumDimensions> extents{};
  detail::Split split;
  const auto own = detail::joinParts(group, "allGather", x, axis, extents, split);
  std::optional<detail::ResultOn<Device, X>> result;
  detail::agree(group, "allGather", [&](detail::Statement&) {
    result.emplace(detail::tensorOn<ScalarOf<X>, X::Layout>(group.device(), extents));
  });
  detail::redistribute<X::Layout>(group, "allGather", extents, result->data(), {}, own.data(), split);
  return *std::move(result);
}

/// This rank's part of what allReduce would give, cut along an axis. The first ranks take what does not divide.
template <class Device, TensorLike X>
auto reduceScatter(const Communicator<Device>& group, const X& x, Index axis, CollectiveOptions options = {}) {
  constexpr const char* kName = "reduceScatter";
  using T = ScalarOf<X>;
  using Part = detail::Piece<T, X::NumDimensions, X::Layout>;
  std::optional<detail::ResultOn<Device, X>> packed;
  std::optional<detail::ResultOn<Device, X>> result;
  detail::Split runs{0, {0}};
  detail::agree(group, kName, [&](detail::Statement& statement) {
    detail::describe<T>(statement, kName, options.reduction);
    packed.emplace(detail::roomFor(group, statement, x)).device(group.device()) = x;
    const auto extents = detail::toIndices(packed->dimensions());
    detail::checkAxis(kName, axis, extents);
    statement.add(" along axis ", axis);
    const detail::Split split = detail::Split::of(kName, extents, axis, group.size());
    result.emplace(detail::tensorOn<T, X::Layout>(group.device(), split.regionOf(group.rank(), extents).extents));

    const Part whole{packed->data(), {{}, extents}};
    bool isInOrder = true;
    for (int rank = 0; rank < group.size(); ++rank) {
      runs.bounds.push_back(runs.bounds.back() + split.regionOf(rank, extents).size());
      isInOrder = isInOrder && whole.isContiguous(split.regionOf(rank, extents));
    }
    if (isInOrder) return;
    auto inOrder = detail::tensorOn<T, X::Layout>(group.device(), extents);
    for (int rank = 0; rank < group.size(); ++rank) {
      const Part run{inOrder.data() + runs.bounds[rank], split.regionOf(rank, extents)};
      detail::copyRegion(group.device(), run, whole, run.held);
    }
    packed->swap(inOrder);
  });
  detail::reduceRuns(group, kName, result->data(), packed->data(), runs, options.reduction);
  return *std::move(result);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
