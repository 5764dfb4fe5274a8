// The computed nodes that are written box by box: padding, inflation, concatenation and rolling.
#pragma once

#include "../expr/nodes/concatenate.h"
#include "../expr/nodes/embed.h"
#include "../expr/nodes/join.h"
#include "../expr/nodes/roll.h"
#include "../layout/slices.h"
#include "compute_contractions.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// Runs `steps` on the target, or on a temporary if an early step could overwrite what a later one reads.
template <class Device, Node N>
void runInSteps(Evaluator<Device>& evaluator, const Access& target, const N& node, FunctionRef<const Access&> steps) {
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
  evaluator.workspace().copy(target, temporary);
}

template <class Device, Node N>
void storeInBox(Evaluator<Device>& evaluator, const Access& whole, const Box& box, const N& node) {
  if (box.isEmpty()) return;
  writeThroughView(evaluator.workspace(), whole, box, [&](const Access& part) { evaluator.store(part, node); });
}

inline Access boxOf(Workspace& workspace, Access whole, const Box& box) {
  Strides strides({&whole, 1}, workspace);
  box(strides);
  return whole;
}

template <class Device, class Placement, Node Child>
void compute(Evaluator<Device>& evaluator, const Access& target, const EmbedNode<Placement, Child>& node) {
  const auto in = node.first().shape().extents;
  Box inner(in);
  for (int axis = 0; axis < Child::kRank; ++axis) {
    const AxisPlacement place = node.placement.along(axis, in);
    inner.starts[axis] = place.before;
    inner.steps[axis] = place.step;
  }
  runInSteps(evaluator, target, node, [&](const Access& whole) {
    forEachBorder(node.shape().extents, inner, [&](const Box& border) {
      writeThroughView(evaluator.workspace(), whole, border,
                       [&](const Access& part) { fill(evaluator, part, node.filler); });
    });
    storeInBox(evaluator, whole, inner, node.first());
  });
}

/// Calls `visit(box, operand)` for both operands.
template <Node Lhs, Node Rhs, class Visit>
void forEachSide(const ConcatenateNode<Lhs, Rhs>& node, const Visit& visit) {
  visit(Box(node.first().shape().extents), node.first());
  Box second(node.second().shape().extents);
  second.starts[node.axis] = node.seam();
  visit(second, node.second());
}

template <class Device, Node Lhs, Node Rhs>
void compute(Evaluator<Device>& evaluator, const Access& target, const ConcatenateNode<Lhs, Rhs>& node) {
  runInSteps(evaluator, target, node, [&](const Access& whole) {
    forEachSide(node, [&](const Box& box, const auto& side) { storeInBox(evaluator, whole, box, side); });
  });
}

template <class Device, Node Part>
void compute(Evaluator<Device>& evaluator, const Access& target, const JoinNode<Part>& node) {
  runInSteps(evaluator, target, node, [&](const Access& whole) {
    for (Index start = 0; const Part& part : *node.parts) {
      Box box(part.shape().extents);
      box.starts[node.axis] = std::exchange(start, start + box.counts[node.axis]);
      storeInBox(evaluator, whole, box, part);
    }
  });
}

template <class Device, Node Child>
void compute(Evaluator<Device>& evaluator, const Access& target, const RollNode<Child>& node) {
  runInSteps(evaluator, target, node, [&](const Access& whole) {
    const Lowered<Child> lowered(whole, node.first(), evaluator);
    forEachRolledBox(node.shape().extents, node.source({}), [&](const Box& to, const Box& from) {
      writeThroughView(evaluator.workspace(), whole, to, [&](const Access& part) {
        auto operands = lowered.operands;
        for (Access& operand : operands)
          operand = &operand == operands.data() ? part : boxOf(evaluator.workspace(), operand, from);
        evaluator.template storeTree<Child::kMayTranspose>(lowered.tree, operands);
      });
    });
  });
}

// As destinations, these nodes are written whole, and then distributed to their operands.

template <class Device, Node Lhs, Node Rhs>
void distribute(Evaluator<Device>& evaluator, const ConcatenateNode<Lhs, Rhs>& node, const Access& whole) {
  Workspace& workspace = evaluator.workspace();
  forEachSide(node, [&](const Box& box, const auto& side) {
    if (box.isEmpty()) return;
    evaluator.withTarget(side, [&](const Access& target) { workspace.copy(target, boxOf(workspace, whole, box)); });
  });
}

template <class Device, Node Child>
void distribute(Evaluator<Device>& evaluator, const RollNode<Child>& node, const Access& whole) {
  Workspace& workspace = evaluator.workspace();
  evaluator.withTarget(node.first(), [&](const Access& target) {
    forEachRolledBox(node.shape().extents, node.source({}), [&](const Box& rolled, const Box& original) {
      writeThroughView(workspace, target, original,
                       [&](const Access& part) { workspace.copy(part, boxOf(workspace, whole, rolled)); });
    });
  });
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
