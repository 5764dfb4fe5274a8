#pragma once

#include "atomic_sums.h"

namespace weft {

enum class SegmentReduction { Sum, Product, Min, Max, Mean, SqrtN };

struct SegmentOptions {
  SegmentReduction reduction = SegmentReduction::Sum;
  bool sorted = false;   ///< the ids never fall, which is checked and saves a sort
  bool atomics = false;  ///< lets a GPU sum unsorted floats in any order, which is faster but not repeatable
};

namespace detail {

template <class From>
struct SegmentReduce {
  static constexpr const char* kName = "segmentReduce";

  template <std::size_t Rank, std::size_t IdRank>
  auto extents(const std::array<Index, Rank>& in, const std::array<Index, IdRank>& ids) const {
    static_assert(IdRank == 1, "weft: segment ids have rank 1");
    checkAlong(name, "ids", ids, axis, in);
    return withExtent(in, axis, segments);
  }

  Combine how() const {
    using enum SegmentReduction;
    const SegmentReduction reduction = options.reduction;
    if (reduction == Min || reduction == Max) return reduction == Min ? Combine::Min : Combine::Max;
    if (reduction == Mean || reduction == SqrtN) return reduction == Mean ? Combine::Mean : Combine::SqrtN;
    return reduction == Product ? Combine::Multiply : Combine::Add;
  }

  template <class T>
  T emptySegment() const {
    if constexpr (!Complex<From>) {
      if (!options.sorted && how() == Combine::Min) return convert<T>(std::numeric_limits<From>::max());
      if (!options.sorted && how() == Combine::Max) return convert<T>(std::numeric_limits<From>::lowest());
    }
    return convert<T>(how() == Combine::Multiply ? 1 : 0);
  }

  template <Node X, Node Ids>
  void run(auto& context, auto& result, const X& x, const Ids& given) const {
    using T = typename X::Scalar;
    context.rename(name);
    const CheckedIndices ids = options.sorted ? context.lazyIndices(given, ColMajor, segments, NegativeIndex::IsRefused)
                                              : context.indices(given, ColMajor, segments, negative);
    const Grid grid = gridAround(x.shape().extents, X::kLayout, axis);
    const T* in = context.read(x, X::kLayout);
    const T empty = emptySegment<T>();
    if (grid.size() == 0) {
      result.openFilled(X::kLayout, empty);
      return;
    }
    const bool hasSingleElements = grid.size() == grid.length;
    if (usesAtomics<T>(context, how(), options.atomics) && (!options.sorted || hasSingleElements)) {
      T* out = result.openFilled(X::kLayout, empty);
      return options.sorted ? addSortedRuns(context, out, in, ids) : addAtomically(context, out, in, grid, ids);
    }
    const Groups groups = groupsOf(context, ids, options.sorted);
    T* out = groups.areTargets() ? result.open(X::kLayout) : result.openFilled(X::kLayout, empty);
    foldGroups(context, out, in, grid, groups, how(), FoldOutcome<T>{false, empty});
  }

  Index segments;
  Index axis;
  SegmentOptions options;
  const char* name = kName;
  NegativeIndex negative = NegativeIndex::IsSkipped;
};

/// `From` is the type of the slices as they were given.
template <class From, Node X, Node Ids>
struct SegmentNode : OperationNode<typename X::Scalar, X::kRank, SegmentReduce<From>, X, Ids> {
  using SegmentNode::OperationNode::OperationNode;
  using Operand = From;
  static constexpr bool kIsTotal = true;

  template <Node Other, Node OtherIds>
  auto with(Other x, OtherIds ids) const {
    return SegmentNode<From, Other, OtherIds>(this->operation, std::move(x), std::move(ids));
  }
  template <class W>
  auto widened() const {
    return with(convertNode<W>(this->first()), this->second());
  }
};

template <class T, Node X, Node Ids>
auto segmentNode(const SegmentReduce<T>& operation, X x, Ids ids) {
  auto slices = convertNode<TotalOf<T>>(std::move(x));
  return SegmentNode<T, decltype(slices), Ids>(operation, std::move(slices), std::move(ids));
}

}  // namespace detail

/// Reduces the slices of `x` along an axis that have the same id, from 0 up to `segments`. Unsorted ids may be
/// negative, which drops the slice.
template <TensorLike X, TensorLike Ids>
auto segmentReduce(X&& x, Ids&& ids, Index segments, Index axis = 0, SegmentOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  using T = ScalarOf<X>;
  static_assert(detail::Number<T>, "weft: segmentReduce needs a built-in number type");
  const detail::SegmentReduce<T> operation{segments, axis, options};
  detail::checkCombine<T>(operation.name, operation.how());
  return detail::wrap(detail::segmentNode(operation, WEFT_NODE(x), detail::indexNode(WEFT_NODE(ids))));
}

}  // namespace weft
