// The order of an einsum of any number of dynamic tensors, as programs see it.
#pragma once

#include "../contraction/order_search.h"
#include "product.h"

namespace weft {

/// A label for each axis. Any integers will do.
using EinsumLabels = std::vector<int>;

struct EinsumOptions {
  /// In bytes, for the partial results that exist at one time. An order that needs more is run in slices.
  std::optional<std::size_t> memoryLimit = std::nullopt;
  std::uint64_t seed = 0;
  /// Of the random search. By default there are 64 to 384, the more the longer the einsum would take.
  std::optional<int> trials = std::nullopt;
};

class EinsumOrder;

/// Finds an order for tensors like these. Up to 12 it tries every one, and beyond that it is a seeded random search.
template <DynamicLike X>
EinsumOrder einsumOrder(const std::vector<X>& operands, std::vector<EinsumLabels> labels, EinsumLabels output,
                        const EinsumOptions& options = {});

/// How to run an einsum of tensors with certain labels and extents. `einsumOrder` makes one.
class EinsumOrder {
 public:
  /// Multiplies two places in the list of operands. The product takes the first, and has these labels.
  struct Step {
    int first;
    int second;
    EinsumLabels labels;
  };

  /// The whole einsum runs once for each piece of this width along the label.
  struct Slice {
    int label;
    Index width;
    Index extent;
  };

  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Slice>& slices() const { return slices_; }
  /// Two for each term of each product, in all slices.
  double flops() const { return flops_; }
  double peakBytes() const { return peakBytes_; }

  const std::vector<std::vector<Index>>& operandExtents() const { return extents_; }
  const std::vector<EinsumLabels>& operandLabels() const { return labels_; }
  /// What is left of an operand's labels once its diagonals are taken, and those that it alone has are summed.
  const std::vector<EinsumLabels>& sharedLabels() const { return shared_; }
  const EinsumLabels& output() const { return output_; }
  const std::vector<Index>& resultExtents() const { return resultExtents_; }

 private:
  template <DynamicLike X>
  friend EinsumOrder einsumOrder(const std::vector<X>&, std::vector<EinsumLabels>, EinsumLabels, const EinsumOptions&);

  template <DynamicLike X>
  EinsumOrder(const std::vector<X>& operands, std::vector<EinsumLabels> labels, EinsumLabels output,
              const EinsumOptions& options)
      : labels_(std::move(labels)), output_(std::move(output)) {
    constexpr std::size_t kElementSize = sizeof(detail::AccumulatorOf<typename X::Scalar>);
    for (const X& operand : operands) extents_.push_back(operand.dimensions());
    if (extents_.empty()) detail::fail("einsum: there are no operands");
    if (extents_.size() != labels_.size())
      detail::fail("einsum: there are ", extents_.size(), " operands, but ", labels_.size(), " lists of labels");
    if (options.trials.value_or(1) < 1)
      detail::fail<Error>("einsum: the search needs a trial, and has ", *options.trials);
    detail::LabelExtents known("einsum");
    for (std::size_t i = 0; i < labels_.size(); ++i) known.add(detail::RuntimeIndices(labels_[i]).values, extents_[i]);
    resultExtents_ = known.ofResult(detail::RuntimeIndices(output_).values);

    EinsumLabels names;
    auto network = networkOf(known, names);
    const auto steps = detail::searchOrder(network, options.seed, options.trials);
    if (options.memoryLimit) {
      const auto widths = detail::sliceToFit(
          network, steps, static_cast<double>(*options.memoryLimit) / static_cast<double>(kElementSize));
      if (!widths) detail::fail<Error>("einsum: no slices of it fit in ", *options.memoryLimit, " bytes");
      for (std::size_t label = 0; label < names.size(); ++label) {
        if ((*widths)[label] != network.extents[label])
          slices_.push_back({names[label], (*widths)[label], network.extents[label]});
      }
      network.extents = *widths;
    }
    const detail::OrderCost cost = detail::costOf(network, steps, slices_.empty());
    peakBytes_ = cost.peak * static_cast<double>(kElementSize);
    flops_ = 2 * cost.terms;
    for (const Slice& slice : slices_) flops_ *= static_cast<double>(detail::ceilDiv(slice.extent, slice.width));

    const auto named = [&names](EinsumLabels numbers) {
      for (int& label : numbers) label = names[label];
      return numbers;
    };
    for (const EinsumLabels& numbers : network.tensors) shared_.push_back(named(numbers));
    detail::Contracting state(network);
    for (const detail::NetworkStep& step : steps) {
      state.take(step);
      steps_.push_back({step.first, step.second, named(state.labelsOf(step.first))});
    }
  }

  /// Leaves out the labels of extent 1. `names` gets the label of each number.
  template <std::integral Label>
  detail::Network<Label> networkOf(const detail::LabelExtents& known, std::vector<Label>& names) const {
    std::map<Label, std::vector<int>> holders;
    for (int tensor = 0; tensor < std::ssize(labels_); ++tensor) {
      for (const int label : labels_[tensor]) {
        if (holders[label].empty() || holders[label].back() != tensor) holders[label].push_back(tensor);
      }
    }
    detail::Network<Label> network{std::vector<EinsumLabels>(labels_.size()), {}, {}};
    for (const auto& [label, tensors] : holders) {
      const Index extent = known.of(std::array{Index{label}})[0];
      const bool isOutput = std::count(output_.begin(), output_.end(), label) != 0;
      if (extent == 1 || (tensors.size() == 1 && !isOutput)) continue;
      const int number = static_cast<int>(names.size());
      names.push_back(label);
      network.extents.push_back(extent);
      if (isOutput) network.output.push_back(number);
      for (const int tensor : tensors) network.tensors[tensor].push_back(number);
    }
    return network;
  }

  std::vector<std::vector<Index>> extents_;
  std::vector<EinsumLabels> labels_;
  EinsumLabels output_;
  std::vector<Index> resultExtents_;
  std::vector<EinsumLabels> shared_;
  std::vector<Step> steps_;
  std::vector<Slice> slices_;
  double flops_ = 0;
  double peakBytes_ = 0;
};

template <DynamicLike X>
EinsumOrder einsumOrder(const std::vector<X>& operands, std::vector<EinsumLabels> labels, EinsumLabels output,
                        const EinsumOptions& options) {
  return {operands, std::move(labels), std::move(output), options};
}

}  // namespace weft
