// Sorting along an axis, and what follows from it. The axis is by default the last.
#pragma once

#include "../operands.h"

namespace weft {

struct SortOptions {
  bool descending = false;
};

struct TopKOptions {
  bool largest = true;
};

/// For a percentile that lies between two elements.
enum class Interpolation { Linear, Lower, Higher, Nearest, Midpoint };

struct PercentileOptions {
  Interpolation method = Interpolation::Linear;
};

template <class Values, class Indices>
struct TopK {
  Values values;
  Indices indices;
};

namespace detail {

/// A job without outputs yet. Its rows are the lines along `axis`, in the layout of the other axes.
template <class Device, Node X>
RowSort<typename X::Scalar> rowsToSort(OperationContext<Device>& context, const X& x, Index axis, bool isDescending) {
  const auto in = x.shape().extents;
  return {
      context.read(x, {X::kLayout, axis}), in[axis], product(in) / in[axis], in[axis], isDescending, nullptr, nullptr};
}

template <bool GivesOrder>
struct Sort {
  static constexpr const char* kName = GivesOrder ? "argsort" : "sort";

  auto extents(const auto& in) const {
    checkAxis(kName, axis, in);
    return in;
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    auto job = rowsToSort(context, x, axis, options.descending);
    if constexpr (GivesOrder) {
      job.order = result.open({X::kLayout, axis});
    } else {
      job.values = result.open({X::kLayout, axis});
    }
    context.sortRows(job);
  }

  Index axis;
  SortOptions options;
};

template <class T>
struct RankedElement {
  EIGEN_DEVICE_FUNC T operator()(Index, Index row, Index) const { return rows.of(row)[rows.place]; }
  void listAddresses(AddressList& list) { list.add(rows); }
  RankedRows<T> rows;
};

struct NthElement {
  static constexpr const char* kName = "nthElement";

  auto extents(const auto& in) const {
    checkAxis(kName, axis, in);
    if (n < 0 || n >= in[axis]) fail(kName, ": element ", n, " is out of range for axis ", axis, " of ", in);
    return spliced<1>(in, axis, Extents<0>{});
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    using T = typename X::Scalar;
    auto job = rowsToSort(context, x, axis, options.descending);
    // Counting from the nearer end keeps fewer elements.
    job.isDescending = job.isDescending != (n > job.length / 2);
    const auto rows = context.findRank(job, n > job.length / 2 ? job.length - 1 - n : n, false);
    context.generate("pick", result.open(X::kLayout), flatGrid(job.rows), RankedElement<T>{rows});
  }

  Index n;
  Index axis;
  SortOptions options;
};

template <class T>
struct BetweenElements {
  EIGEN_DEVICE_FUNC FractionalOf<T> operator()(Index, Index row, Index) const {
    const T* sorted = rows.of(row);
    if (isNan(sorted[rows.length - 1])) return convert<FractionalOf<T>>(sorted[rows.length - 1]);
    const auto low = convert<double>(sorted[rows.place]);
    const auto high = convert<double>(sorted[rows.place + (share > 0 ? 1 : 0)]);
    if (low == high) return convert<FractionalOf<T>>(low);
    const double gap = high - low;
    return convert<FractionalOf<T>>(std::isfinite(gap) ? low + gap * share : low * (1 - share) + high * share);
  }
  void listAddresses(AddressList& list) { list.add(rows); }
  RankedRows<T> rows;
  double share;  ///< of the next element
};

struct Percentile {
  static constexpr const char* kName = "percentile";

  auto extents(const auto& in) const {
    checkAxis(kName, axis, in);
    if (!(percent >= 0 && percent <= 100)) fail<Error>(kName, ": ", percent, " is not from 0 to 100");
    const auto out = spliced<1>(in, axis, Extents<0>{});
    if (in[axis] == 0 && product(out) != 0)
      fail(kName, ": axis ", axis, " of ", in, " holds no elements, so there is no result");
    return out;
  }

  double placeAmong(Index length) const {
    // A place that is whole, or a half, but for the rounding of `percent` is taken as such.
    const double given = percent * static_cast<double>(length - 1) / 100;
    const double nearest = std::nearbyint(2 * given) / 2;
    const double exact =
        std::abs(given - nearest) <= 2 * std::numeric_limits<double>::epsilon() * given ? nearest : given;
    if (options.method == Interpolation::Lower) return std::floor(exact);
    if (options.method == Interpolation::Higher) return std::ceil(exact);
    if (options.method == Interpolation::Nearest) return std::nearbyint(exact);
    return options.method == Interpolation::Midpoint ? (std::floor(exact) + std::ceil(exact)) / 2 : exact;
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    using T = typename X::Scalar;
    const auto job = rowsToSort(context, x, axis, false);
    const double place = placeAmong(job.length);
    const BetweenElements<T> body{context.findRank(job, static_cast<Index>(place), true), place - std::floor(place)};
    context.generate("pick", result.open(X::kLayout), flatGrid(job.rows), body);
  }

  double percent;
  Index axis;
  PercentileOptions options;
};

template <class T, class Operation, Node X>
auto orderedExpression(const Operation& operation, X x) {
  requireOrdered<X>();
  static_assert(X::kRank > 0, "weft: a tensor of rank 0 has no axis to order");
  return wrap(operationNode<T>(operation, std::move(x)));
}

}  // namespace detail

template <TensorLike X>
auto sort(X&& x, Index axis = -1, SortOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  return detail::orderedExpression<ScalarOf<X>>(detail::Sort<false>{axis, options}, WEFT_NODE(x));
}

/// The coordinates along the axis in sorted order. Those of equal elements rise, in either direction.
template <TensorLike X>
auto argsort(X&& x, Index axis = -1, SortOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  return detail::orderedExpression<Index>(detail::Sort<true>{axis, options}, WEFT_NODE(x));
}

/// `sort(x, axis, options).chip(n, axis)`, with less work.
template <TensorLike X>
auto nthElement(X&& x, Index n, Index axis = -1, SortOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  return detail::orderedExpression<ScalarOf<X>>(detail::NthElement{n, axis, options}, WEFT_NODE(x));
}

/// For `percent` from 0 to 100. It is NaN if any element is, and a double for integers.
template <TensorLike X>
auto percentile(X&& x, double percent, Index axis = -1, PercentileOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  return detail::orderedExpression<detail::FractionalOf<ScalarOf<X>>>(detail::Percentile{percent, axis, options},
                                                                      WEFT_NODE(x));
}

inline namespace WEFT_PUBLIC_ABI {

/// The first k of `sort` and `argsort`, by default descending.
template <AnyDevice Device, TensorLike X>
auto topK(const Device& device, const X& x, Index k, Index axis = -1, TopKOptions options = {}) {
  axis = detail::axisIn<X>(axis);
  const auto node = detail::calledOnce(detail::nodeOf(x));
  using N = decltype(node);
  using T = typename N::Scalar;
  detail::requireOrdered<N>();
  const auto in = node.shape().extents;
  detail::checkAxis("topK", axis, in);
  if (k < 0 || k > in[axis]) detail::fail("topK: axis ", axis, " of ", in, " does not have ", k, " elements");
  const auto out = detail::withExtent(in, axis, k);
  TopK<decltype(detail::tensorOn<T, N::kLayout>(device, out)),
       decltype(detail::tensorOn<Index, N::kLayout>(device, out))>
      top{detail::tensorOn<T, N::kLayout>(device, out), detail::tensorOn<Index, N::kLayout>(device, out)};
  detail::EagerContext<Device> context(device, "topK", node);
  if (detail::product(out) == 0) return top;
  const std::array targets{context.accessTo(top.values), context.accessTo(top.indices)};
  detail::Result<Device, T> values(context, targets[0], out);
  detail::Result<Device, Index> indices(context, targets[1], out);
  auto job = detail::rowsToSort(context, node, axis, options.largest);
  job.keep = k;
  job.values = values.open({N::kLayout, axis});
  job.order = indices.open({N::kLayout, axis});
  context.sortRows(job);
  values.close();
  indices.close();
  context.finish();
  return top;
}

template <TensorLike X>
auto topK(const X& x, Index k, Index axis = -1, TopKOptions options = {}) {
  return weft::topK(detail::homeOf(x), x, k, axis, options);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
