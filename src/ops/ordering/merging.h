// Work on tensors that are already in ascending order.
#pragma once

#include "../operands.h"

namespace weft {

struct SearchOptions {
  bool right = false;  ///< gives the place after equal elements, not before them
};

template <class Keys, class Values>
struct MergedByKey {
  Keys keys;
  Values values;
};

namespace detail {

template <class Sorted, class T>
struct InsertionPoint {
  template <class Element>
  EIGEN_DEVICE_FUNC static auto keyOf(Element element) {
    if constexpr (MixedSigns<Sorted, T>) {
      return Int128{element};
    } else {
      return orderKey(element);
    }
  }

  EIGEN_DEVICE_FUNC Index operator()(Index i, Index j, Index k) const {
    const auto key = keyOf(values[out.at(i, j, k)]);
    return partitionPoint(in.length, [&](Index tried) {
      const auto other = keyOf(sorted[in.at(i, tried, k)]);
      return isRight ? other <= key : other < key;
    });
  }
  void listAddresses(AddressList& list) { list.add(sorted, values); }
  const Sorted* sorted;
  Grid in;
  const T* values;
  Grid out;
  bool isRight;
};

struct SearchSorted {
  static constexpr const char* kName = "searchSorted";

  template <std::size_t Rank, std::size_t ValueRank>
  auto extents(const std::array<Index, ValueRank>& values, const std::array<Index, Rank>& sorted) const {
    static_assert(Rank == 1 || (Rank > 1 && Rank == ValueRank),
                  "weft: searchSorted needs one sorted vector, or one for each line of values");
    if constexpr (Rank > 1) {
      if (!equal(withExtent(sorted, Rank - 1, values.back()), values)) {
        fail(kName, ": the sorted tensor ", sorted, " and the values ", values, " may differ only along the last axis");
      }
    }
    return values;
  }

  template <Node Values, Node Sorted>
  void run(auto& context, auto& result, const Values& values, const Sorted& sorted) const {
    constexpr int kLayout = Values::kLayout;
    const Grid in = gridAround(sorted.shape().extents, kLayout, Sorted::kRank - 1);
    const Grid out = in.withLength(product(result.extents()) / (in.inner * in.outer));
    const InsertionPoint<typename Sorted::Scalar, typename Values::Scalar> body{
        context.read(sorted, kLayout), in, context.read(values, kLayout), out, options.right};
    context.generate(kName, result.open(kLayout), out, body);
  }

  SearchOptions options;
};

template <class T>
struct CheckAscending {
  EIGEN_DEVICE_FUNC void operator()(Index, Index j, Index) const {
    if (j > 0 && orderKey(keys[j]) < orderKey(keys[j - 1])) reporter.report(Fault::Kind::OutOfOrder, j);
  }
  void listAddresses(AddressList& list) { list.add(keys); }
  const T* keys;
  FaultReporter reporter;
};

/// One piece of the result: a search finds where it starts in both inputs.
template <class T, class Value>
struct MergePiece {
  EIGEN_DEVICE_FUNC void operator()(Index, Index piece, Index) const {
    const Index first = piece * length;
    const Index fewest = std::max<Index>(first - sizes[1], 0);
    Coords<2> next{fewest + partitionPoint(std::min(first, sizes[0]) - fewest,
                                           [&](Index more) {
                                             return orderKey(keys[0][fewest + more]) <=
                                                    orderKey(keys[1][first - fewest - more - 1]);
                                           }),
                   0};
    next[1] = first - next[0];
    for (Index to = first; to < std::min(first + length, sizes[0] + sizes[1]); ++to) {
      const bool takesSecond =
          next[0] == sizes[0] || (next[1] < sizes[1] && orderKey(keys[1][next[1]]) < orderKey(keys[0][next[0]]));
      const Index from = takesSecond ? next[1]++ : next[0]++;
      mergedKeys[to] = keys[takesSecond][from];
      if (mergedValues != nullptr) mergedValues[to] = values[takesSecond][from];
    }
  }

  void listAddresses(AddressList& list) { list.add(keys, values, mergedKeys, mergedValues); }

  const T* keys[2];
  Extents<2> sizes;
  const Value* values[2]{};
  Index length = 0;
  T* mergedKeys = nullptr;
  Value* mergedValues = nullptr;
};

template <class Value, class Device, Node A, Node B>
MergePiece<typename A::Scalar, Value> keysToMerge(OperationContext<Device>& context, const A& a, const B& b) {
  static_assert(A::kRank == 1 && B::kRank == 1, "weft: only tensors of rank 1 can be merged");
  requireOrdered<A>();
  const MergePiece<typename A::Scalar, Value> job{{context.read(a, ColMajor), context.read(b, ColMajor)},
                                                  {a.shape().extents[0], b.shape().extents[0]}};
  for (int side = 0; side < 2; ++side) {
    const FaultReporter reporter = context.reporter(side == 0 ? "first tensor's element" : "second tensor's element",
                                                    {&job.sizes[side], 1}, ColMajor);
    context.forEach("check order", flatGrid(job.sizes[side]),
                    CheckAscending<typename A::Scalar>{job.keys[side], reporter});
  }
  return job;
}

template <class Device, class T, class Value>
void mergePieces(const OperationContext<Device>& context, MergePiece<T, Value> job) {
  job.length = context.kIsGpu ? 8 : 4096;
  context.forEach("merge", flatGrid(ceilDiv(job.sizes[0] + job.sizes[1], job.length)), job,
                  8 * static_cast<double>(job.length));
}

struct Merge {
  static constexpr const char* kName = "merge";

  Extents<1> extents(const auto& a, const auto& b) const { return Extents<1>{product(a) + product(b)}; }

  template <Node A, Node B>
  void run(auto& context, auto& result, const A& a, const B& b) const {
    auto job = keysToMerge<typename A::Scalar>(context, a, b);
    job.mergedKeys = result.open(ColMajor);
    mergePieces(context, job);
  }
};

template <TensorLike A, TensorLike B>
using CommonScalarIn = CommonScalarOf<NodeOf<A>, NodeOf<B>>;

}  // namespace detail

/// Where each value would be inserted to keep the order, which is not checked. `sorted` is one vector, or has one along
/// its last axis for each such line of `values`.
template <TensorLike Sorted, TensorLike Values>
auto searchSorted(Sorted&& sorted, Values&& values, SearchOptions options = {}) {
  const auto search = [&](auto sought, auto among) {
    detail::requireOrdered<decltype(sought)>();
    return detail::wrap(
        detail::operationNode<Index>(detail::SearchSorted{options}, std::move(sought), std::move(among)));
  };
  if constexpr (detail::MixedSigns<ScalarOf<Sorted>, ScalarOf<Values>>) {
    return search(WEFT_NODE(values), WEFT_NODE(sorted));
  } else {
    using T = detail::CommonScalarIn<Sorted, Values>;
    return search(detail::castNode<T>(WEFT_NODE(values)), detail::castNode<T>(WEFT_NODE(sorted)));
  }
}

/// Two sorted vectors as one. Of equal elements, those of `a` come first.
template <TensorLike A, TensorLike B>
auto merge(A&& a, B&& b) {
  using T = detail::CommonScalarIn<A, B>;
  return detail::wrap(
      detail::operationNode<T>(detail::Merge{}, detail::castNode<T>(WEFT_NODE(a)), detail::castNode<T>(WEFT_NODE(b))));
}

inline namespace WEFT_PUBLIC_ABI {

/// The same, with a value that follows each key.
template <AnyDevice Device, TensorLike A, TensorLike AValues, TensorLike B, TensorLike BValues>
auto mergeByKey(const Device& device, const A& aKeys, const AValues& aValues, const B& bKeys, const BValues& bValues) {
  constexpr const char* kName = "mergeByKey";
  using T = detail::CommonScalarIn<const A&, const B&>;
  using Value = detail::CommonScalarIn<const AValues&, const BValues&>;
  const auto a = detail::castNode<T>(detail::nodeOf(aKeys));
  const auto b = detail::castNode<T>(detail::nodeOf(bKeys));
  const auto first = detail::castNode<Value>(detail::nodeOf(aValues));
  const auto second = detail::castNode<Value>(detail::nodeOf(bValues));
  detail::checkAlong(kName, "values", first.shape().extents, 0, a.shape().extents);
  detail::checkAlong(kName, "values", second.shape().extents, 0, b.shape().extents);
  constexpr int kLayout = decltype(a)::kLayout;
  const auto out = detail::Merge{}.extents(a.shape().extents, b.shape().extents);
  MergedByKey<decltype(detail::tensorOn<T, kLayout>(device, out)),
              decltype(detail::tensorOn<Value, kLayout>(device, out))>
      merged{detail::tensorOn<T, kLayout>(device, out), detail::tensorOn<Value, kLayout>(device, out)};
  detail::EagerContext<Device> context(device, kName, a, b, first, second);
  auto job = detail::keysToMerge<Value>(context, a, b);
  job.values[0] = context.read(first, ColMajor);
  job.values[1] = context.read(second, ColMajor);
  context.writes(merged.keys);
  context.writes(merged.values);
  job.mergedKeys = merged.keys.data();
  job.mergedValues = merged.values.data();
  detail::mergePieces(context, job);
  context.finish();
  return merged;
}

template <TensorLike A, TensorLike AValues, TensorLike B, TensorLike BValues>
auto mergeByKey(const A& aKeys, const AValues& aValues, const B& bKeys, const BValues& bValues) {
  return weft::mergeByKey(detail::homeOf(aKeys), aKeys, aValues, bKeys, bValues);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
