// The computed nodes that work on dense memory: eval, transforms, and users' kernels and operations.
#pragma once

#include "../expr/nodes/custom.h"
#include "../expr/nodes/fft.h"
#include "../expr/nodes/named.h"
#include "compute_slices.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// Plans `write` on dense memory in the node's layout: the target's own if it is such.
template <class Device, Node N>
void writeDensely(Evaluator<Device>& evaluator, const Access& target, const N& node, FunctionRef<const Access&> write) {
  Access dense = target;
  setDense(dense, node.shape().extents, N::kLayout);
  if (isSameMapping(dense, target)) return planInSteps(evaluator, target, node, write);
  dense = evaluator.temporaryFor(node);
  write(dense);
  evaluator.program().copy(target, dense);
}

template <class Device, Node Child>
void compute(Evaluator<Device>& evaluator, const Access& target, const EvalNode<Child, false>& node) {
  evaluator.store(target, node.first());
}

template <class Device, Node Child>
void compute(Evaluator<Device>& evaluator, const Access& target, const EvalNode<Child, true>& node) {
  if constexpr (Evaluator<Device>::Backend::kIsGpu) {
    evaluator.store(target, node.first());
  } else {
    writeDensely(evaluator, target, node, [&](const Access& dense) {
      Lowered<Child> lowered(dense, node.first(), evaluator);
      reconcile(lowered.operands, evaluator.program());
      evaluator.backend().template elementwise<true>(lowered.tree, lowered.operands, true);
    });
  }
}

template <class Device, Node N>
void compute(Evaluator<Device>& evaluator, const Access& target, const SharedNode<N>& node) {
  evaluator.store(target, *node.shared);
}

template <class Device, class Kernel, Node Product>
void compute(Evaluator<Device>& evaluator, const Access& target, const OutputKernelNode<Kernel, Product>& node) {
  constexpr bool kIsSwapped = Product::kLayout == RowMajor;
  const auto extents = node.shape().extents;
  const Index lhsSize = product(IndexSpan(extents).first(Product::Indices::kLhsFree));
  const Index rows = kIsSwapped ? product(extents) / lhsSize : lhsSize;
  writeDensely(evaluator, target, node, [&](const Access& dense) {
    evaluator.store(dense, node.first());
    describe(evaluator.program(), "output kernel", dense);
    evaluator.backend().template outputKernel<typename Product::IndexType>(
        node.kernel, {kIsSwapped}, pointerAt<typename Product::Scalar>(dense.address), rows, product(extents) / rows);
  });
}

template <class Device, class Operation, Node... Children>
void compute(Evaluator<Device>& evaluator, const Access& target, const CustomNode<Operation, Children...>& node) {
  using N = CustomNode<Operation, Children...>;
  writeDensely(evaluator, target, node, [&](const Access& dense) {
    const auto call = [&node, &device = evaluator.device()](const Program&, typename N::Scalar* data) {
      TensorMap<Tensor<typename N::Scalar, N::kRank, N::kLayout, typename N::IndexType>> output(data,
                                                                                                node.shape().extents);
      node.withInputs([&](const auto&... inputs) { node.operation.eval(inputs..., output, device); });
    };
    describe(evaluator.program(), "customOp", dense);
    appendCall(evaluator.program(), call, pointerAt<typename N::Scalar>(dense.address));
  });
}

/// Each axis in turn is made the fastest one and transformed as contiguous rows.
template <class Device, Node Child, int Count>
void compute(Evaluator<Device>& evaluator, const Access& target, const FftNode<Child, Count>& node) {
  using Z = typename Child::Scalar;
  const auto extents = node.shape().extents;
  const Index size = product(extents);
  Program& program = evaluator.program();
  std::array<Index, 2> buffers{};
  Access rows;
  Index points = 1;
  for (int turn = 0; const Index axis : node.axes) {
    if (extents[axis] == 1) continue;
    Access turned;
    turned.type = evaluator.template elementType<Z>();
    if (turn < 2) buffers[turn] = program.temporaries().declare(turned.type, size);
    turned.address = buffers[turn % 2];
    turned.add(static_cast<int>(axis), extents[axis], sizeof(Z));
    for (const int other : axesInLayout(allAxes(Child::kRank) & ~axisBit(axis), Child::kLayout)) {
      turned.add(other, extents[other], turned.distinct() * Index{sizeof(Z)});
    }
    turn++ == 0 ? evaluator.store(turned, node.first()) : program.copy(turned, rows);
    rows = turned;
    points *= extents[axis];
    describe(program, "fft", rows);
    evaluator.backend().fft(pointerAt<Z>(rows.address), extents[axis], size / extents[axis], node.isInverse);
  }
  if (points == 1) return evaluator.store(target, node.first());
  if (!node.isInverse) return program.copy(target, rows);
  std::array<Access, 2> operands{target, rows};
  evaluator.template storeTree<true>(applyTree(Divide<Z>{}, Load<Z, 1>{}, Constant<Z>{{}, convert<Z>(points)}),
                                     operands);
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
