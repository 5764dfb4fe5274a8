// The parts of a tree that have one result for a whole row.
#pragma once

#include "../common/evaluate_tree.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// Visits each such part after those inside it.
template <class Tree, class Visit>
__device__ WEFT_INLINE void forEachRowResult(Tree& tree, const Visit& visit);

template <class Args, class Visit, std::size_t... I>
__device__ WEFT_INLINE void forEachRowResultOfArgs(Args& args, const Visit& visit, std::index_sequence<I...>) {
  (forEachRowResult(item<I>(args), visit), ...);
}

template <class Tree, class Visit>
__device__ WEFT_INLINE void forEachRowResult(Tree& tree, const Visit& visit) {
  if constexpr (Tree::kTreeKind == TreeKind::Apply) {
    forEachRowResultOfArgs(tree.args, visit, typename Tree::Indices{});
  } else if constexpr (Tree::kTreeKind == TreeKind::RowReduce || Tree::kTreeKind == TreeKind::RowValue) {
    forEachRowResult(tree.input, visit);
    visit(tree);
  }
}

/// Gives a reduction the result of the earlier one in `slot`.
template <class Tree, class Reduction>
__device__ WEFT_INLINE void copyResult(const Tree& tree, int slot, Reduction& to) {
  forEachRowResult(tree, [&]<class Other>(const Other& other) {
    if constexpr (Other::kTreeKind == TreeKind::RowReduce) {
      if constexpr (Other::kSlot < Reduction::kSlot &&
                    std::is_same_v<typename Other::Reducer, typename Reduction::Reducer>) {
        if (slot == Other::kSlot) to.result = other.result;
      }
    }
  });
}

template <class Input>
__device__ WEFT_INLINE void computeResult(RowValue<Input>& part) {
  part.result = valueAt(part.input, Fetched<Input, 1>{}, 0);
}

/// Fills in all of a row's results. `resultOf(reduction)` is asked once for each distinct reduction.
template <class Tree, class ResultOf>
__device__ WEFT_INLINE void computeRowResults(Tree& tree, const int* originals, bool rowExists,
                                              const ResultOf& resultOf) {
  forEachRowResult(tree, [&]<class Part>(Part& part) {
    if constexpr (Part::kTreeKind == TreeKind::RowValue) {
      if (rowExists) computeResult(part);
    } else if (const int original = originals[Part::kSlot]; original != Part::kSlot) {
      copyResult(tree, original, part);
    } else {
      part.result = resultOf(part);
    }
  });
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
