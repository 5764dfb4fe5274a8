// The product of two dynamic tensors, as that of two stacks of matrices.
#pragma once

#include <map>

#include "../ops/einsum.h"
#include "expression.h"

namespace weft {
namespace detail {

/// The extent of each label, after checking that its axes agree.
class LabelExtents {
 public:
  explicit LabelExtents(const char* operation) : operation_(operation) {}

  void add(IndexSpan labels, IndexSpan extents) {
    if (labels.size() != extents.size()) fail(operation_, ": the labels ", labels, " do not fit the rank of ", extents);
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const Index known = extents_.try_emplace(labels[axis], extents[axis]).first->second;
      if (known != extents[axis])
        fail(operation_, ": label ", labels[axis], " has extent ", known, ", but ", extents[axis], " in ", extents);
    }
  }

  IndexVector of(IndexSpan labels) const {
    IndexVector extents;
    for (const Index label : labels) extents.push_back(extents_.at(label));
    return extents;
  }

  /// The same, checked.
  IndexVector ofResult(IndexSpan labels) const {
    for (const Index label : labels) {
      if (!extents_.contains(label)) fail(operation_, ": the result's label ", label, " is in no operand");
      if (std::count(labels.begin(), labels.end(), label) > 1)
        fail(operation_, ": the result has label ", label, " twice");
    }
    checkedSize(operation_, of(labels));
    return of(labels);
  }

 private:
  const char* operation_;
  std::map<Index, Index> extents_;
};

template <DynamicLike A, DynamicLike B>
auto labelledProduct(const char* operation, const A& a, IndexSpan aLabels, const B& b, IndexSpan bLabels,
                     IndexSpan output) {
  LabelExtents extents(operation);
  extents.add(aLabels, a.dimensions());
  extents.add(bLabels, b.dimensions());
  IndexVector resultExtents = extents.ofResult(output);

  const auto has = [](IndexSpan labels, Index label) { return std::count(labels.begin(), labels.end(), label) != 0; };
  IndexVector rows, columns, batch, summed;
  for (const Index label : output)
    (!has(bLabels, label) ? rows : !has(aLabels, label) ? columns : batch).push_back(label);
  for (const Index label : joined({aLabels, bLabels})) {
    if (!has(output, label) && !has(summed, label) && extents.of({&label, 1})[0] != 1) summed.push_back(label);
  }
  const auto stackOf = [&](const auto& x, IndexSpan own, IndexSpan first, IndexSpan second) {
    const IndexVector labels = joined({first, second, batch});
    checkedSize(operation, extents.of(labels));
    return mapped<MapKind::Repeating>(x, AxisMap::labelled(x.dimensions(), own, labels, extents.of(labels)))
        .flat()
        .reshape({product(extents.of(first)), product(extents.of(second)), product(extents.of(batch))});
  };
  const auto stack =
      weft::einsum<"mkb,knb->mnb">(stackOf(a, aLabels, rows, summed), stackOf(b, bLabels, summed, columns));
  const IndexVector labels = joined({rows, columns, batch});
  const auto natural = dynamicOf(extents.of(labels), stack.reshape({product(resultExtents)}));
  return mapped<MapKind::Permutation>(natural, AxisMap::labelled(natural.dimensions(), labels, output, resultExtents));
}

}  // namespace detail

/// A lazy sum of products of two tensors whose axes have integer labels. The result has the labels `output`.
template <DynamicLike A, DynamicLike B>
auto einsum(const A& a, const detail::RuntimeIndices& aLabels, const B& b, const detail::RuntimeIndices& bLabels,
            const detail::RuntimeIndices& output) {
  return detail::labelledProduct("einsum", a, aLabels.values, b, bLabels.values, output.values);
}

}  // namespace weft
