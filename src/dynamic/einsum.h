// An einsum of any number of dynamic tensors. It runs at once, one product after another.
#pragma once

#include "einsum_order.h"
#include "tensor.h"

namespace weft {
namespace detail {
inline namespace WEFT_ABI {

/// Partial results are held in the type W.
template <AnyDevice Device, class W>
class NetworkRun {
  using Held = DynamicTensorOn<Device, W>;
  using Shared = sealed::DynamicExpression<decltype(std::declval<const Held&>().flat())>;

 public:
  NetworkRun(const Device& device, const EinsumOrder& order)
      : device_(device), order_(order), starts_(order.slices().size()) {}

  /// Takes the next operand's diagonals, and sums the labels that it alone has.
  template <DynamicLike X>
  void add(const X& x) {
    const std::size_t number = operands_.size();
    if (x.dimensions() != order_.operandExtents()[number])
      fail("einsum: operand ", number, " is ", IndexSpan(x.dimensions()), ", but the order was found for ",
           IndexSpan(order_.operandExtents()[number]));
    const IndexVector labels = RuntimeIndices(order_.operandLabels()[number]).values;
    const IndexVector shared = RuntimeIndices(order_.sharedLabels()[number]).values;
    const auto isShared = [&](Index label) { return std::count(shared.begin(), shared.end(), label) != 0; };
    LabelExtents extents("einsum");
    extents.add(labels, x.dimensions());
    IndexVector lone;
    for (const Index label : labels) {
      if (!isShared(label) && std::count(lone.begin(), lone.end(), label) == 0) lone.push_back(label);
    }
    const Index terms = product(extents.of(lone));
    if constexpr (std::is_same_v<X, Held>) {
      if (terms == 1) return operands_.push_back({share(x), labels});
    }
    const IndexVector arranged = joined({lone, shared});
    const auto rows =
        mapped<MapKind::Repeating>(x, AxisMap::labelled(x.dimensions(), labels, arranged, extents.of(arranged)));
    Held sums = dynamicTensorOn<W>(device_, extents.of(shared));
    sums.flat().device(device_) =
        rows.flat().template cast<W>().reshape({terms, sums.size()}).sum({0}).template cast<W>();
    operands_.push_back({share(sums), shared});
  }

  Held result() {
    const IndexVector output = RuntimeIndices(order_.output()).values;
    if (order_.slices().empty() && !order_.steps().empty()) return productOfSlice(output);
    Held total = dynamicTensorOn<W>(device_, order_.resultExtents());
    if (order_.steps().empty()) {
      const auto& [only, labels] = operands_[0];
      total.device(device_) =
          mapped<MapKind::Repeating>(only, AxisMap::labelled(only.dimensions(), labels, output, total.dimensions()));
      return total;
    }
    total.device(device_) = total.constant(zero<W>());
    do {
      sliceOf(total, output).device(device_) += productOfSlice(output);
    } while (advance());
    return total;
  }

 private:
  struct Labelled {
    Shared tensor;
    IndexVector labels;
  };

  static Shared share(const Held& tensor) { return {tensor.dimensions(), tensor.flat()}; }

  template <DynamicLike X>
  auto sliceOf(X& x, const IndexVector& labels) const {
    IndexVector offsets(labels.size());
    IndexVector extents = x.dimensions();
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      for (std::size_t axis = 0; axis < labels.size(); ++axis) {
        if (labels[axis] != order_.slices()[i].label) continue;
        offsets[axis] = starts_[i];
        extents[axis] = std::min(order_.slices()[i].width, extents[axis] - starts_[i]);
      }
    }
    return x.slice(offsets, extents);
  }

  /// False after the last slice.
  bool advance() {
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      if ((starts_[i] += order_.slices()[i].width) < order_.slices()[i].extent) return true;
      starts_[i] = 0;
    }
    return false;
  }

  Held productOfSlice(const IndexVector& output) const {
    struct Factor {
      decltype(std::declval<const Shared&>().slice({}, {})) tensor;
      IndexVector labels;
    };
    std::vector<std::optional<Factor>> factors;
    for (const auto& [tensor, labels] : operands_) factors.emplace_back(Factor{sliceOf(tensor, labels), labels});
    for (const EinsumOrder::Step* step = order_.steps().data();; ++step) {
      const bool isLast = step == &order_.steps().back();
      const Factor a = *std::move(factors[step->first]);
      const Factor b = *std::move(factors[step->second]);
      factors[step->first].reset();
      factors[step->second].reset();
      IndexVector labels = isLast ? output : inOrderOfFactors(step->labels, joined({a.labels, b.labels}));
      // The result's labels of extent 1 take no part in the order.
      IndexVector present = labels;
      std::erase_if(present, [&](Index label) {
        return std::count(a.labels.begin(), a.labels.end(), label) +
                   std::count(b.labels.begin(), b.labels.end(), label) ==
               0;
      });
      const auto lazy = labelledProduct("einsum", a.tensor, a.labels, b.tensor, b.labels, present);
      IndexVector extents(labels.size(), 1);
      for (std::size_t axis = 0, next = 0; next < present.size(); ++axis) {
        if (labels[axis] == present[next]) extents[axis] = lazy.dimensions()[next++];
      }
      Held product = dynamicTensorOn<W>(device_, extents);
      product.flat().device(device_) = lazy.flat();
      if (isLast) return product;
      factors[step->first].emplace(
          Factor{share(product).slice(IndexVector(extents.size()), extents), std::move(labels)});
    }
  }

  /// A product that keeps the order of its factors' axes is written in long runs.
  static IndexVector inOrderOfFactors(EinsumLabels wanted, const IndexVector& given) {
    IndexVector labels;
    for (const Index label : given) {
      if (std::erase(wanted, label) != 0) labels.push_back(label);
    }
    return labels;
  }

  const Device& device_;
  const EinsumOrder& order_;
  std::vector<Labelled> operands_;
  IndexVector starts_;  ///< of the current slice
};

}  // namespace WEFT_ABI

template <DynamicLike X>
auto homeOf(const std::vector<X>& operands) {
  if (operands.empty()) fail("einsum: there are no operands");
  return homeOf(operands.front().flat());
}

}  // namespace detail

inline namespace WEFT_PUBLIC_ABI {

/// In an order that was found for tensors of these extents.
template <AnyDevice Device, DynamicLike X>
auto einsum(const Device& device, const std::vector<X>& operands, const EinsumOrder& order) {
  using T = typename X::Scalar;
  if (operands.size() != order.operandExtents().size())
    detail::fail("einsum: there are ", operands.size(), " operands, but the order was found for ",
                 order.operandExtents().size());
  detail::NetworkRun<Device, detail::AccumulatorOf<T>> run(device, order);
  for (const X& operand : operands) run.add(operand);
  if constexpr (detail::HalfFloat<T>) {
    return weft::evaluate(device, run.result().template cast<T>());
  } else {
    return run.result();
  }
}

template <DynamicLike X>
auto einsum(const std::vector<X>& operands, const EinsumOrder& order) {
  return weft::einsum(detail::homeOf(operands), operands, order);
}

/// Sums the product of the operands over the labels that `output` lacks.
template <AnyDevice Device, DynamicLike X>
auto einsum(const Device& device, const std::vector<X>& operands, std::vector<EinsumLabels> labels, EinsumLabels output,
            const EinsumOptions& options = {}) {
  return weft::einsum(device, operands, weft::einsumOrder(operands, std::move(labels), std::move(output), options));
}

template <DynamicLike X>
auto einsum(const std::vector<X>& operands, std::vector<EinsumLabels> labels, EinsumLabels output,
            const EinsumOptions& options = {}) {
  return weft::einsum(detail::homeOf(operands), operands, std::move(labels), std::move(output), options);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
