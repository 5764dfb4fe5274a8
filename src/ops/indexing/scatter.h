// Writing by index.
#pragma once

#include "../arrays/joining.h"
#include "atomic_sums.h"
#include "gather.h"

namespace weft {

enum class ScatterMode { Assign, Add, Min, Max };

struct ScatterOptions {
  ScatterMode mode = ScatterMode::Assign;  ///< of updates with one index, Assign keeps the last
  bool atomics = false;                    ///< lets a GPU add floats in any order, which is faster but not repeatable
};

namespace detail {

/// `Out` is a pointer, or `StridedElements`.
template <class T, class Out>
struct AssignLastOfRun {
  EIGEN_DEVICE_FUNC auto operator()(Index j, Index k) const {
    const Index key = runs.keys[j];
    const bool wins = key < targets && (j + 1 == grid.length || runs.keys[j + 1] != key);
    return [wins, from = in + grid.at(0, runs.order[j], k),
            to = rowIn(out, grid.withLength(targets).at(0, wins ? key : 0, k), grid.inner)](Index i) {
      if (wins) to(i) = from[i];
    };
  }
  void listAddresses(AddressList& list) { list.add(in, runs, out); }
  const T* in;
  Grid grid;
  Runs runs;
  Out out;
  Index targets;
};

/// The same for so few indices that each can look at all the later ones.
template <class T, class Out>
struct AssignLastOfFew {
  static constexpr Index kMostIndices = 16;

  EIGEN_DEVICE_FUNC auto operator()(Index j, Index k) const {
    const Index index = indices[j];
    bool wins = index != CheckedIndices::kSkipped;
    for (Index later = j + 1; later < indices.count; ++later) wins = wins && indices[later] != index;
    return [wins, from = in + grid.at(0, j, k),
            to = rowIn(out, grid.withLength(indices.limit).at(0, wins ? index : 0, k), grid.inner)](Index i) {
      if (wins) to(i) = from[i];
    };
  }
  void listAddresses(AddressList& list) { list.add(in, indices, out); }
  const T* in;
  Grid grid;
  CheckedIndices indices;
  Out out;
};

template <class Device, class T, class Out>
void assignRows(OperationContext<Device>& context, const Out& out, const Grid& grid, const CheckedIndices& indices,
                const T* in) {
  if (indices.count <= AssignLastOfFew<T, Out>::kMostIndices)
    return context.forEach("scatter", grid, AssignLastOfFew<T, Out>{in, grid, indices, out});
  context.forEach("scatter", grid, AssignLastOfRun<T, Out>{in, grid, sortedRuns(context, indices), out, indices.limit});
}

/// Gives each update the first place of its run among the sorted ones.
struct NumberRuns {
  EIGEN_DEVICE_FUNC void operator()(Index, Index j, Index) const {
    const Index key = runs.keys[j];
    const Index first = partitionPoint(j, [&](Index earlier) { return runs.keys[earlier] < key; });
    places[runs.order[j]] = key < targets ? first : CheckedIndices::kSkipped;
  }
  void listAddresses(AddressList& list) { list.add(runs, places); }
  Runs runs;
  Index targets;
  Index* places;
};

/// Moves the rows that runs name between strided memory and the first places of those runs in a dense grid.
template <class T>
struct MoveRunRows {
  EIGEN_DEVICE_FUNC auto operator()(Index j, Index k) const {
    const Index key = runs.keys[j];
    const bool leads = key < targets && (j == 0 || runs.keys[j - 1] != key);
    return [this, leads, copy = dense + grid.at(0, j, k),
            own = strided.row(grid.withLength(targets).at(0, leads ? key : 0, k), grid.inner)](Index i) {
      if (leads) isBack ? own(i) = copy[i] : copy[i] = own(i);
    };
  }
  void listAddresses(AddressList& list) { list.add(strided, dense, runs); }
  StridedElements<T> strided;
  T* dense;
  Grid grid;
  Runs runs;
  Index targets;
  bool isBack;
};

template <class Device, class T>
void updateRows(OperationContext<Device>& context, T* out, const Grid& target, const CheckedIndices& indices,
                const T* in, ScatterOptions options) {
  const Grid grid = target.withLength(indices.count);
  if (grid.size() == 0) return;
  if (options.mode == ScatterMode::Assign) return assignRows(context, out, grid, indices, in);
  if constexpr (Number<T>) {
    const Combine how = options.mode == ScatterMode::Add   ? Combine::Add
                        : options.mode == ScatterMode::Min ? Combine::Min
                                                           : Combine::Max;
    if (usesAtomics<T>(context, how, options.atomics)) return addAtomically(context, out, in, grid, indices);
    foldGroups(context, out, in, grid, groupsOf(context, indices), how, FoldOutcome<T>{true, {}});
  }
}

/// A few rows of a view that is updated in place are written where they are, or taken out, combined and put back.
template <class Device, class T, Node X, Node Updates>
void scatterRows(OperationContext<Device>& context, Result<Device, T>& result, const X& x, const Grid& target,
                 const CheckedIndices& indices, const Updates& updates, ScatterOptions options) {
  const T* in = context.read(updates, X::kLayout);
  if constexpr (kMayBeStrided<X>) {
    const Grid grid = target.withLength(indices.count);
    const auto strided = areFew(indices.count, target.length) ? result.tryOpenInPlace(X::kLayout, x) : std::nullopt;
    if (strided) {
      if (grid.size() == 0) return;
      if (options.mode == ScatterMode::Assign) return assignRows(context, *strided, grid, indices, in);
      MoveRunRows<T> move{*strided,      context.template allocate<T>(grid.size()),
                          grid,          sortedRuns(context, indices),
                          target.length, false};
      auto* places = context.template allocate<Index>(indices.count);
      context.forEach("number runs", flatGrid(indices.count), NumberRuns{move.runs, target.length, places});
      context.forEach("gather", grid, move);
      updateRows(context, move.dense, grid,
                 {places, indices.count, indices.count, NegativeIndex::IsSkipped, indices.reporter}, in, options);
      move.isBack = true;
      return context.forEach("scatter", grid, move);
    }
  }
  updateRows(context, result.open(X::kLayout, x), target, indices, in, options);
}

template <std::size_t Rank, std::size_t GivenRank>
void checkUpdates(const char* name, const std::array<Index, Rank>& needed, const std::array<Index, GivenRank>& given) {
  static_assert(Rank == GivenRank, "weft: the updates must have the rank of what the indices would gather");
  if (!equal(needed, given)) fail(name, ": the updates are ", given, ", but the indices pick ", needed);
}

struct Scatter {
  static constexpr const char* kName = "scatter";

  template <std::size_t Rank>
  auto extents(const std::array<Index, Rank>& in, const auto& indices, const auto& updates) const {
    checkAxis(kName, axis, in);
    checkUpdates(kName, spliced<1>(in, axis, indices), updates);
    return in;
  }

  template <Node X, Node Indices, Node Updates>
  void run(auto& context, auto& result, const X& x, const Indices& indices, const Updates& updates) const {
    const Grid grid = gridAround(result.extents(), X::kLayout, axis);
    scatterRows(context, result, x, grid,
                context.indices(indices, X::kLayout, grid.length, NegativeIndex::CountsFromEnd), updates, options);
  }

  Index axis;
  ScatterOptions options;
};

template <int Depth>
struct ScatterNd {
  static constexpr const char* kName = "scatterNd";

  auto extents(const auto& in, const auto& indices, const auto& updates) const {
    checkUpdates(kName, ByCoordinates<Depth>::picked(kName, in, indices), updates);
    return in;
  }

  template <Node X, Node Indices, Node Updates>
  void run(auto& context, auto& result, const X& x, const Indices& indices, const Updates& updates) const {
    scatterRows(context, result, x, gridAround(result.extents(), X::kLayout, 0, Depth),
                ByCoordinates<Depth>::flat(context, indices, result.extents(), X::kLayout), updates, options);
  }

  ScatterOptions options;
};

template <class Operation, Node X, Node Indices, Node Updates>
auto scatterNode(const Operation& operation, X x, Indices indices, Updates updates) {
  using T = typename X::Scalar;
  const ScatterMode mode = operation.options.mode;
  if (!Number<T> && mode != ScatterMode::Assign)
    fail<Error>(Operation::kName, ": elements that are not numbers can only be assigned");
  checkCombine<T>(Operation::kName, mode == ScatterMode::Min || mode == ScatterMode::Max ? Combine::Min : Combine::Add);
  return operationNode<T>(operation, std::move(x), indexNode(std::move(indices)),
                          storableNode<T, Updates::kRank>(std::move(updates)));
}

template <class T>
struct InverseOfSorted {
  EIGEN_DEVICE_FUNC T operator()(Index, Index j, Index) const {
    const Index key = runs.keys[j];
    if (j > 0 && key < indices.limit && runs.keys[j - 1] == key)
      indices.reporter.report(Fault::Kind::Repeated, runs.order[j], key);
    return static_cast<T>(runs.order[j]);
  }
  void listAddresses(AddressList& list) { list.add(runs, indices); }
  Runs runs;
  CheckedIndices indices;
};

struct InvertPermutation {
  static constexpr const char* kName = "invertPermutation";

  template <std::size_t Rank>
  auto extents(const std::array<Index, Rank>& in) const {
    static_assert(Rank == 1, "weft: a permutation has rank 1");
    return in;
  }

  template <Node N>
  void run(auto& context, auto& result, const N& permutation) const {
    const CheckedIndices indices =
        context.lazyIndices(permutation, ColMajor, result.extents()[0], NegativeIndex::IsRefused);
    const InverseOfSorted<typename N::Scalar> body{sortedRuns(context, indices), indices};
    auto* inverse = context.template allocate<typename N::Scalar>(indices.count);
    context.generate("invert", inverse, flatGrid(indices.count), body);
    result.open(ColMajor, denseNode<ColMajor>(inverse, Extents<1>{indices.count}));
  }
};

}  // namespace detail

/// `x` with the slices that `gather(x, indices, axis)` reads updated. Assigned to `x` itself, it touches only those.
template <TensorLike X, TensorLike Indices, TensorLike Updates>
auto scatter(X&& x, Indices&& indices, Updates&& updates, Index axis = 0, ScatterOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  return detail::wrap(
      detail::scatterNode(detail::Scatter{axis, options}, WEFT_NODE(x), WEFT_NODE(indices), WEFT_NODE(updates)));
}

/// The same for the slices that `gatherNd` reads. The ranks tell how many coordinates an index has.
template <TensorLike X, TensorLike Indices, TensorLike Updates>
auto scatterNd(X&& x, Indices&& indices, Updates&& updates, ScatterOptions options = {}) {
  constexpr int kDepth = detail::NodeOf<X>::kRank + detail::NodeOf<Indices>::kRank - 1 - detail::NodeOf<Updates>::kRank;
  return detail::wrap(
      detail::scatterNode(detail::ScatterNd<kDepth>{options}, WEFT_NODE(x), WEFT_NODE(indices), WEFT_NODE(updates)));
}

/// The position of each of 0 to n - 1 in a permutation of them.
template <TensorLike Permutation>
auto invertPermutation(Permutation&& permutation) {
  auto indices = detail::indexNode(WEFT_NODE(permutation));
  using T = typename decltype(indices)::Scalar;
  return detail::wrap(detail::operationNode<T>(detail::InvertPermutation{}, std::move(indices)))
      .template cast<ScalarOf<Permutation>>();
}

inline namespace WEFT_PUBLIC_ABI {

/// Puts slice j of `parts[p]` at `indices[p](j)` along an axis. The last of equal indices wins, and gaps are zero.
template <AnyDevice Device, detail::TensorList IndexList, detail::TensorList PartList>
auto dynamicStitch(const Device& device, const IndexList& indices, const PartList& parts, Index axis = 0) {
  constexpr const char* kName = "dynamicStitch";
  const auto allIndices =
      detail::joinNode(kName, indices, 0, [](auto node) { return detail::indexNode(std::move(node)); });
  const auto allParts = detail::joinNode(kName, parts, axis);
  axis = allParts.axis;
  using N = decltype(allParts);
  using T = typename N::Scalar;
  static_assert(decltype(allIndices)::kRank == 1, "weft: dynamicStitch needs indices of rank 1");
  if (allIndices.parts->size() != allParts.parts->size()) {
    detail::fail(kName, ": there are ", allIndices.parts->size(), " index tensors for ", allParts.parts->size(),
                 " parts");
  }
  for (std::size_t p = 0; const auto& part : *allParts.parts)
    detail::checkAlong(kName, "indices", (*allIndices.parts)[p++].shape().extents, axis, part.shape().extents);

  const auto joined = weft::evaluate(device, detail::wrap(allIndices));
  const auto largest = static_cast<Index>(weft::evaluate(device, joined.maximum()).item());
  const Index length = std::clamp<Index>(largest, -1, std::numeric_limits<Index>::max() - 1) + 1;
  const auto extents =
      detail::withExtent(allParts.shape().extents, axis, joined.size() == 0 ? 0 : std::max<Index>(length, 1));
  auto stitched = detail::tensorOn<T, N::kLayout>(device, extents);
  if (stitched.size() == 0) return stitched;
  const auto given = detail::nodeOf(joined);
  detail::EagerContext<Device> context(device, kName, allParts);
  const detail::Access target = context.accessTo(stitched);
  detail::Result<Device, T> result(context, target, extents);
  detail::scatterRows(context, result, detail::ConstantNode(detail::nodeOf(stitched), detail::zero<T>()),
                      detail::gridAround(extents, N::kLayout, axis),
                      context.indices(given, ColMajor, extents[axis], detail::NegativeIndex::IsRefused), allParts, {});
  context.finish();
  return stitched;
}

template <detail::TensorList IndexList, detail::TensorList PartList>
auto dynamicStitch(const IndexList& indices, const PartList& parts, Index axis = 0) {
  const auto device = detail::homeOf(detail::wrap(detail::joinNode("dynamicStitch", parts, axis)));
  return weft::dynamicStitch(device, indices, parts, axis);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
