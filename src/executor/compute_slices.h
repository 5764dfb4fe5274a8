// The computed nodes that are written slice by slice: padding, inflation, concatenation and rolling.
#pragma once

#include "../expr/nodes/concatenate.h"
#include "../expr/nodes/embed.h"
#include "../expr/nodes/join.h"
#include "../expr/nodes/roll.h"
#include "../gpu/elementwise/many_copies.h"
#include "../layout/slices.h"
#include "compute_contractions.h"
#include "direct/lower.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// Plans `steps` on the target, or on a temporary if an early step could overwrite what a later one reads.
template <class Device, Node N>
void planInSteps(Evaluator<Device>& evaluator, const Access& target, const N& node, FunctionRef<const Access&> steps) {
  bool readsTarget = N::kHidesMemory;
  forEachMemory(node, [&]<class Memory>(const Memory& memory) {
    if (product(memory.shape().extents) == 0) return;
    Access input;
    setMemoryAccess(input, memory, evaluator.template elementType<typename Memory::Scalar>());
    readsTarget = readsTarget || mayOverlap(target, input);
  });
  if (!readsTarget) return steps(target);
  const Access temporary = evaluator.temporaryFor(node);
  steps(temporary);
  evaluator.program().copy(target, temporary);
}

template <class Device, Node N>
void storeInSlice(Evaluator<Device>& evaluator, const Access& whole, const StridedSlice& slice, const N& node) {
  if (slice.isEmpty()) return;
  writeThroughView(evaluator.program(), whole, slice, [&](const Access& part) { evaluator.store(part, node); });
}

WEFT_HOST_LIBRARY Access sliceOf(Program& program, Access whole, const StridedSlice& slice) {
  StrideEditor strides({&whole, 1}, program);
  slice(strides);
  return whole;
}

template <class Device, class Placement, Node Child>
void compute(Evaluator<Device>& evaluator, const Access& target, const EmbedNode<Placement, Child>& node) {
  const auto in = node.first().shape().extents;
  StridedSlice inner(in);
  for (int axis = 0; axis < Child::kRank; ++axis) {
    const AxisPlacement place = node.placement.along(axis, in);
    inner.starts[axis] = place.before;
    inner.steps[axis] = place.step;
  }
  planInSteps(evaluator, target, node, [&](const Access& whole) {
    forEachBorder(node.shape().extents, inner, [&](const StridedSlice& border) {
      writeThroughView(evaluator.program(), whole, border,
                       [&](const Access& part) { fill(evaluator.backend(), part, node.filler); });
    });
    storeInSlice(evaluator, whole, inner, node.first());
  });
}

/// Calls `visit(slice, operand)` for both operands.
template <Node Lhs, Node Rhs, class Visit>
void forEachSide(const ConcatenateNode<Lhs, Rhs>& node, const Visit& visit) {
  visit(StridedSlice(node.first().shape().extents), node.first());
  StridedSlice second(node.second().shape().extents);
  second.starts[node.axis] = node.seam();
  visit(second, node.second());
}

template <class Device, Node Lhs, Node Rhs>
void compute(Evaluator<Device>& evaluator, const Access& target, const ConcatenateNode<Lhs, Rhs>& node) {
  planInSteps(evaluator, target, node, [&](const Access& whole) {
    forEachSide(node,
                [&](const StridedSlice& slice, const auto& side) { storeInSlice(evaluator, whole, slice, side); });
  });
}

/// Whether no two tensors share memory.
template <Node Memory>
bool areApart(const std::vector<Memory>& tensors) {
  std::vector<AddressRange> ranges;
  for (const Memory& tensor : tensors) {
    if (product(tensor.shape().extents) != 0) ranges.push_back(tensor.range());
  }
  std::sort(ranges.begin(), ranges.end(),
            [](const AddressRange& a, const AddressRange& b) { return a.begin < b.begin; });
  const auto meet = [](const AddressRange& a, const AddressRange& b) { return a.end > b.begin; };
  return std::adjacent_find(ranges.begin(), ranges.end(), meet) == ranges.end();
}

/// Calls `plan(slice, part)` for each part of a join, between which and `whole` elements are copied. On a GPU, small
/// parts that are memory go together instead.
template <bool WritesParts, class Device, Node Part, class Plan>
void forEachPart([[maybe_unused]] Evaluator<Device>& evaluator, [[maybe_unused]] const Access& whole,
                 const JoinNode<Part>& node, const Plan& plan) {
  const auto planPart = [&](Index start, const Part& part) {
    StridedSlice slice(part.shape().extents);
    slice.starts[node.axis] = start;
    if (!slice.isEmpty()) plan(slice, part);
  };
#if WEFT_HAS_CUDA
  if constexpr (Evaluator<Device>::Backend::kIsGpu && kIsViewOfMemory<Part> && direct::hasOnlyViews<Part, false>() &&
                (!WritesParts || Part::kKind == NodeKind::Memory)) {
    bool goTogether = !splitsAnAxis(whole);
    if constexpr (WritesParts) goTogether = goTogether && areApart(*node.parts);
    if (goTogether) {
      Strided<Part::kRank> joined{whole.address, {}};
      for (const Mode& mode : whole.modes) joined.strides[mode.axis] = mode.stride;
      gpu::ManyCopies copies(evaluator.backend());
      for (Index start = 0; const Part& part : *node.parts) {
        const auto extents = part.shape().extents;
        const Strided<Part::kRank> place{joined.address + start * joined.strides[node.axis], joined.strides};
        const auto own = direct::stridesOf(part);
        const bool isAdded = own && (!WritesParts || !Part::kMayTranspose) &&
                             copies.template tryAdd<Part::kLayout, Part::kRank>(
                                 WritesParts ? *own : place, WritesParts ? place : *own, extents, whole.type->size);
        if (!isAdded) planPart(start, part);
        start += extents[node.axis];
      }
      return copies.append();
    }
  }
#endif
  for (Index start = 0; const Part& part : *node.parts)
    planPart(std::exchange(start, start + part.shape().extents[node.axis]), part);
}

template <class Device, Node Part>
void compute(Evaluator<Device>& evaluator, const Access& target, const JoinNode<Part>& node) {
  planInSteps(evaluator, target, node, [&](const Access& whole) {
    forEachPart<false>(evaluator, whole, node, [&](const StridedSlice& slice, const Part& part) {
      storeInSlice(evaluator, whole, slice, part);
    });
  });
}

template <class Device, Node Child, class Shifts>
void compute(Evaluator<Device>& evaluator, const Access& target, const RollNode<Child, Shifts>& node) {
  planInSteps(evaluator, target, node, [&](const Access& whole) {
    const Lowered<Child> lowered(whole, node.first(), evaluator);
    const auto& tree = evaluator.program().hold(lowered.tree);  // so that the slices share a functor's state
    forEachRolledSlice(node.shape().extents, node.source({}), [&](const StridedSlice& to, const StridedSlice& from) {
      writeThroughView(evaluator.program(), whole, to, [&](const Access& part) {
        auto operands = lowered.operands;
        for (Access& operand : operands)
          operand = &operand == operands.data() ? part : sliceOf(evaluator.program(), operand, from);
        evaluator.template storeTree<Child::kMayTranspose>(tree, operands);
      });
    });
  });
}

// As destinations, these nodes are written whole, and then distributed to their operands.

template <class Device, Node Lhs, Node Rhs>
void distribute(Evaluator<Device>& evaluator, const ConcatenateNode<Lhs, Rhs>& node, const Access& whole) {
  Program& program = evaluator.program();
  forEachSide(node, [&](const StridedSlice& slice, const auto& side) {
    if (slice.isEmpty()) return;
    evaluator.withTarget(side, [&](const Access& target) { program.copy(target, sliceOf(program, whole, slice)); });
  });
}

template <class Device, Node Part>
void distribute(Evaluator<Device>& evaluator, const JoinNode<Part>& node, const Access& whole) {
  Program& program = evaluator.program();
  forEachPart<true>(evaluator, whole, node, [&](const StridedSlice& slice, const Part& part) {
    evaluator.withTarget(part, [&](const Access& target) { program.copy(target, sliceOf(program, whole, slice)); });
  });
}

template <class Device, Node Child, class Shifts>
void distribute(Evaluator<Device>& evaluator, const RollNode<Child, Shifts>& node, const Access& whole) {
  Program& program = evaluator.program();
  evaluator.withTarget(node.first(), [&](const Access& target) {
    forEachRolledSlice(
        node.shape().extents, node.source({}), [&](const StridedSlice& rolled, const StridedSlice& original) {
          writeThroughView(program, target, original,
                           [&](const Access& part) { program.copy(part, sliceOf(program, whole, rolled)); });
        });
  });
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
