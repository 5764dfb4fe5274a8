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
    if constexpr (!Complex<T>) {
      if (!options.sorted && how() == Combine::Min) return std::numeric_limits<T>::max();
      if (!options.sorted && how() == Combine::Max) return std::numeric_limits<T>::lowest();
    }
    return convert<T>(how() == Combine::Multiply ? 1 : 0);
  }

  template <Node X, Node Ids>
  void run(auto& kernels, auto& result, const X& x, const Ids& given) const {
    using T = typename X::Scalar;
    kernels.rename(name);
    const CheckedIndices ids = options.sorted ? kernels.lazyIndices(given, ColMajor, segments, NegativeIndex::IsRefused)
                                              : kernels.indices(given, ColMajor, segments, negative);
    const Grid grid = gridAround(x.shape().extents, X::kLayout, axis);
    const T* in = kernels.read(x, X::kLayout);
    const T empty = emptySegment<T>();
    if (grid.size() == 0) {
      result.openFilled(X::kLayout, empty);
      return;
    }
    const bool hasSingleElements = grid.size() == grid.length;
    if (usesAtomics<T>(kernels, how(), options.atomics) && (!options.sorted || hasSingleElements)) {
      T* out = result.openFilled(X::kLayout, empty);
      return options.sorted ? addSortedRuns(kernels, out, in, ids) : addAtomically(kernels, out, in, grid, ids);
    }
    const Groups groups = groupsOf(kernels, ids, options.sorted);
    T* out = groups.areTargets() ? result.open(X::kLayout) : result.openFilled(X::kLayout, empty);
    foldGroups(kernels, out, in, grid, groups, how(), FoldOutcome<T>{false, empty});
  }

  Index segments;
  Index axis;
  SegmentOptions options;
  const char* name = kName;
  NegativeIndex negative = NegativeIndex::IsSkipped;
};

}  // namespace detail

/// Reduces the slices of `x` along an axis that have the same id, from 0 up to `segments`. Unsorted ids may be
/// negative, which drops the slice.
template <detail::TensorLike X, detail::TensorLike Ids>
auto segmentReduce(X&& x, Ids&& ids, Index segments, Index axis = 0, SegmentOptions options = {}) {
  using T = detail::ScalarOf<X>;
  static_assert(detail::Number<T>, "weft: segmentReduce needs a built-in number type");
  const detail::SegmentReduce operation{segments, axis, options};
  detail::checkCombine<T>(operation.name, operation.how());
  return detail::wrap(detail::operationNode<T>(operation, WEFT_NODE(x), detail::indexNode(WEFT_NODE(ids))));
}

}  // namespace weft
