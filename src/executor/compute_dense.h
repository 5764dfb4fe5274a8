// The computed nodes that work on dense memory: eval, transforms, and users' kernels and operations.
#pragma once

#include "../expr/nodes/custom.h"
#include "../expr/nodes/fft.h"
#include "../expr/nodes/named.h"
#include "../layout/transforms.h"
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

template <class Device, TransformKind Kind, Node Child, int Count>
void compute(Evaluator<Device>& evaluator, const Access& target, const FftNode<Kind, Child, Count>& node) {
  using R = RealOf<typename Child::Scalar>;
  using Z = std::complex<R>;
  const auto signal = node.signalExtents();
  TransformProblem problem{
      Kind, signal, axisSetOf(node.axes), -1, Child::kLayout, nullptr, evaluator.template elementType<Z>()};
  if constexpr (isReal(Kind)) {
    problem.halvedAxis = static_cast<int>(node.axes.back());
    problem.realType = evaluator.template elementType<R>();
  }
  const auto plan = [&](const Access* memory, FunctionRef<const Access&> storeInput) {
    planTransform(evaluator.program(), problem, Evaluator<Device>::Backend::kTransformLimits, target, memory,
                  storeInput, [&](const Transform& job) { evaluator.backend().template fft<R>(job); });
  };
  if constexpr (isInverse(Kind)) {
    // Nodes are compared with those stored before them, so this one must last.
    using Scaled = decltype(mapWith<Multiply>(node.first(), R{}));
    const Scaled& input =
        evaluator.program().arena().template make<Scaled>(mapWith<Multiply>(node.first(), node.inverseScale()));
    plan(nullptr, [&](const Access& dense) { evaluator.template store<true>(dense, input); });
  } else if constexpr (kIsViewOfMemory<Child>) {
    std::array<Access, 2> operands{target, evaluator.strided(node.first())};
    plan(&operands[1], [&](const Access& dense) {
      operands[0] = dense;
      evaluator.template storeTree<true>(Load<typename Child::Scalar, 1>{}, operands);
    });
  } else {
    plan(nullptr, [&](const Access& dense) { evaluator.template store<true>(dense, node.first()); });
  }
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
