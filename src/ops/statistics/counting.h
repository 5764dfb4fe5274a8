// Histograms. Counts have the type Index.
#pragma once

#include "../arrays/creation.h"
#include "../indexing/segments.h"

namespace weft {
namespace detail {

template <class T>
struct EvenBins {
  /// Edges are rounded to the type of floating-point data, as NumPy's are.
  using Edge = FractionalOf<AccumulatorOf<T>>;

  EIGEN_DEVICE_FUNC T load(Index position) const { return in[position]; }
  EIGEN_DEVICE_FUNC Index binOf(T element, Index) const {
    const auto value = convert<Edge>(element);
    if (!(value >= static_cast<Edge>(edges.first) && value <= static_cast<Edge>(edges.last))) return -1;
    Index bin = std::clamp<Index>(static_cast<Index>((value - edges.first) * binsPerUnit), 0, edges.steps - 1);
    while (bin > 0 && value < static_cast<Edge>(edges(bin))) --bin;
    while (bin + 1 < edges.steps && value >= static_cast<Edge>(edges(bin + 1))) ++bin;
    return bin;
  }

  void listAddresses(AddressList& list) { list.add(in); }

  const T* in;
  Spacing edges;
  double binsPerUnit;
};

struct Histogram {
  static constexpr const char* kName = "histogram";

  Extents<1> extents(const auto&) const {
    if (bins < 1) fail(kName, ": the number of bins, ", bins, ", is not positive");
    if (!(low < high) || !std::isfinite(high - low) || !std::isfinite(static_cast<double>(bins) / (high - low))) {
      fail<Error>(kName, ": the range from ", low, " to ", high, " is empty or not finite");
    }
    return Extents<1>{bins};
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    const EvenBins<typename X::Scalar> binner{context.read(x, X::kLayout), Spacing(low, high, bins),
                                              static_cast<double>(bins) / (high - low)};
    context.countInto(result.open(ColMajor), bins, product(x.shape().extents), binner);
  }

  Index bins;
  double low;
  double high;
};

struct IndexBins {
  EIGEN_DEVICE_FUNC Index load(Index position) const { return indices.values[position]; }
  EIGEN_DEVICE_FUNC Index binOf(Index value, Index position) const { return indices.resolve(value, position); }
  void listAddresses(AddressList& list) { list.add(indices); }
  CheckedIndices indices;
};

struct Bincount {
  static constexpr const char* kName = "bincount";

  Extents<1> extents(const auto&) const { return Extents<1>{bins}; }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    const CheckedIndices indices = context.indices(x, X::kLayout, bins, NegativeIndex::IsRefused);
    context.countInto(result.open(ColMajor), bins, indices.count, IndexBins{indices});
  }

  Index bins;
};

struct PairBins {
  EIGEN_DEVICE_FUNC Coords<2> load(Index position) const { return {rows.values[position], columns.values[position]}; }
  EIGEN_DEVICE_FUNC Index binOf(const Coords<2>& values, Index position) const {
    const Index row = rows.resolve(values[0], position);
    const Index column = columns.resolve(values[1], position);
    if (row == CheckedIndices::kSkipped || column == CheckedIndices::kSkipped) return -1;
    return layout == ColMajor ? row + rows.limit * column : row * rows.limit + column;
  }
  void listAddresses(AddressList& list) { list.add(rows, columns); }
  CheckedIndices rows;
  CheckedIndices columns;
  int layout;
};

struct ConfusionMatrix {
  static constexpr const char* kName = "confusionMatrix";

  template <std::size_t Rank, std::size_t OtherRank>
  Extents<2> extents(const std::array<Index, Rank>& labels, const std::array<Index, OtherRank>& predictions) const {
    static_assert(Rank == OtherRank, "weft: labels and predictions must have the same rank");
    if (!equal(labels, predictions))
      fail(kName, ": the labels are ", labels, ", but the predictions are ", predictions);
    return {classes, classes};
  }

  template <Node Labels, Node Predictions>
  void run(auto& context, auto& result, const Labels& labels, const Predictions& predictions) const {
    constexpr int kLayout = Labels::kLayout;
    const PairBins binner{context.indices(labels, kLayout, classes, NegativeIndex::IsRefused, "label"),
                          context.indices(predictions, kLayout, classes, NegativeIndex::IsRefused, "prediction"),
                          kLayout};
    context.countInto(result.open(kLayout), classes * classes, binner.rows.count, binner);
  }

  Index classes;
};

}  // namespace detail

/// Counts the elements in equal bins from `low` to `high`. Only the last bin holds its upper edge.
template <TensorLike X>
auto histogram(X&& x, Index bins, double low, double high) {
  detail::requireOrdered<detail::NodeOf<X>>();
  return detail::wrap(detail::operationNode<Index>(detail::Histogram{bins, low, high}, WEFT_NODE(x)));
}

/// How often each of 0 to `bins - 1` occurs.
template <TensorLike X>
auto bincount(X&& x, Index bins) {
  return detail::wrap(detail::operationNode<Index>(detail::Bincount{bins}, detail::indexNode(WEFT_NODE(x))));
}

/// The sum of the weights of each, for vectors.
template <TensorLike X, TensorLike Weights>
auto bincount(X&& x, Weights&& weights, Index bins) {
  static_assert(detail::NodeOf<Weights>::kRank == 1, "weft: weights have rank 1");
  const detail::SegmentReduce<ScalarOf<Weights>> sums{bins, 0, {}, "bincount", detail::NegativeIndex::IsRefused};
  return detail::wrap(detail::segmentNode(sums, WEFT_NODE(weights), detail::indexNode(WEFT_NODE(x))));
}

/// Element (i, j) counts the places with label i and prediction j.
template <TensorLike Labels, TensorLike Predictions>
auto confusionMatrix(Labels&& labels, Predictions&& predictions, Index classes) {
  return detail::wrap(detail::operationNode<Index>(detail::ConfusionMatrix{classes},
                                                   detail::indexNode(WEFT_NODE(labels)),
                                                   detail::indexNode(WEFT_NODE(predictions))));
}

}  // namespace weft
