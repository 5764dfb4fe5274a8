// The backward step of segmentReduce.
#pragma once

#include "segments.h"

namespace weft {
namespace detail {

/// The gradient of one element of a slice, from that of its segment.
template <class T>
struct ShareOfSegment {
  using W = AccumulatorOf<T>;

  EIGEN_DEVICE_FUNC auto operator()(Index j, Index k) const {
    return [this, j, k, id = ids[j]](Index i) {
      if (id == CheckedIndices::kSkipped) return zero<T>();
      const Index segment = grid.withLength(ids.limit).at(i, id, k);
      return convert<T>(convert<W>(gradient[segment]) * share(grid.at(i, j, k), segment, id));
    };
  }

  EIGEN_DEVICE_FUNC W share(Index element, Index segment, Index id) const {
    using enum SegmentReduction;
    if (reduction == Sum) return 1;
    if (reduction == Mean || reduction == SqrtN) return 1 / (reduction == Mean ? counts[id] : std::sqrt(counts[id]));
    const W value = convert<W>(x[element]);
    if (reduction != Product) return value == totals[segment] ? 1 / counts[segment] : 0;
    return value == 0             ? (counts[segment] == 1 ? totals[segment] : 0)
           : counts[segment] == 0 ? totals[segment] / value
                                  : 0;
  }
  void listAddresses(AddressList& list) { list.add(gradient, x, totals, counts, ids); }

  const T* gradient;
  CheckedIndices ids;
  Grid grid;
  SegmentReduction reduction;
  const T* x = nullptr;
  const W* totals = nullptr;  ///< a product leaves out the zeros
  const W* counts = nullptr;  ///< of a segment's slices, of its zeros, or of the elements that equal its extreme
};

/// Whether an element counts for its segment: as a zero of a product, or as equal to an extreme.
template <class T>
struct CountsInSegment : ShareOfSegment<T> {
  using W = AccumulatorOf<T>;
  EIGEN_DEVICE_FUNC W operator()(Index i, Index j, Index k) const {
    const Index id = this->ids[j];
    if (id == CheckedIndices::kSkipped) return 0;
    const W wanted = this->reduction == SegmentReduction::Product
                         ? 0
                         : this->totals[this->grid.withLength(this->ids.limit).at(i, id, k)];
    return convert<W>(this->x[this->grid.at(i, j, k)]) == wanted ? 1 : 0;
  }
};

template <class T>
struct TermOfSegment {
  EIGEN_DEVICE_FUNC AccumulatorOf<T> operator()(Index, Index j, Index) const {
    const auto value = x == nullptr ? 1 : convert<AccumulatorOf<T>>(x[j]);
    return skipsZeros && value == 0 ? 1 : value;
  }
  void listAddresses(AddressList& list) { list.add(x); }

  const T* x;  ///< null for ones
  bool skipsZeros;
};

struct SegmentGradient {
  static constexpr const char* kName = "segmentReduceGradient";

  template <std::size_t Rank>
  auto extents(const std::array<Index, Rank>& in, const Extents<1>& ids,
               const std::array<Index, Rank>& gradient) const {
    checkAlong(kName, "ids", ids, axis, in);
    if (!equal(gradient, withExtent(in, axis, gradient[axis])))
      fail(kName, ": the gradient ", gradient, " and the tensor ", in, " may differ only along axis ", axis);
    return in;
  }

  template <Node X, Node Ids, Node Gradient>
  void run(auto& context, auto& result, const X& x, const Ids& given, const Gradient& gradient) const {
    using T = typename X::Scalar;
    using W = AccumulatorOf<T>;
    using enum SegmentReduction;
    const Index segments = gradient.shape().extents[axis];
    const Grid grid = gridAround(result.extents(), X::kLayout, axis);
    ShareOfSegment<T> body{context.read(gradient, X::kLayout),
                           context.indices(given, ColMajor, segments,
                                           options.sorted ? NegativeIndex::IsRefused : NegativeIndex::IsSkipped),
                           grid, options.reduction};
    if (options.reduction != Sum && segments != 0) {
      const Groups groups = groupsOf(context, body.ids, options.sorted);
      const auto fold = [&](const Grid& terms, const Grid& walk, const auto& term, Combine how) {
        W* values = context.template allocate<W>(terms.size());
        W* totals = context.template allocate<W>(terms.withLength(segments).size());
        context.generate("segment terms", values, walk, term);
        foldGroups(context, totals, static_cast<const W*>(values), terms, groups, how, FoldOutcome<W>{false, 0});
        return totals;
      };
      if (options.reduction == Mean || options.reduction == SqrtN) {
        body.counts =
            fold(flatGrid(grid.length), flatGrid(grid.length), TermOfSegment<T>{nullptr, false}, Combine::Add);
      } else {
        body.x = context.read(x, X::kLayout);
        body.totals = fold(grid, flatGrid(grid.size()), TermOfSegment<T>{body.x, options.reduction == Product},
                           SegmentReduce<T>{segments, axis, options}.how());
        body.counts = fold(grid, grid, CountsInSegment<T>{body}, Combine::Add);
      }
    }
    context.generate(kName, result.open(X::kLayout), grid, body);
  }

  Index axis;
  SegmentOptions options;
};

}  // namespace detail

/// The gradient of `x`, from that of its `segmentReduce`. Elements that tie for an extreme share equally.
template <TensorLike X, TensorLike Ids, TensorLike Gradient>
auto segmentReduceGradient(X&& x, Ids&& ids, Gradient&& gradient, Index axis = 0, SegmentOptions options = {}) {
  using T = detail::CommonScalarOf<detail::NodeOf<X>, detail::NodeOf<Gradient>>;
  static_assert(detail::RealFloat<T>, "weft: a gradient needs real floating-point numbers");
  return detail::wrap(detail::operationNode<T>(detail::SegmentGradient{detail::axisIn<X>(axis), options},
                                               detail::convertNode<T>(WEFT_NODE(x)), detail::indexNode(WEFT_NODE(ids)),
                                               detail::convertNode<T>(WEFT_NODE(gradient))));
}

}  // namespace weft
