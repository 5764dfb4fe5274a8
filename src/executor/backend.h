// What the evaluator asks of a device. A back end is a program with a way to append each family of kernels.
#pragma once

#include "../contraction/problem.h"
#include "../core/transform.h"
#include "../expr/nodes/contraction.h"
#include "../expr/nodes/output_kernel.h"
#include "../functor/reducers.h"
#include "../lower/tree.h"

namespace weft::detail {

/// The members are templates, shown here for floats. Operand 0 is the destination, and a tree numbers the others.
template <class B>
concept Backend =
    std::derived_from<B, Program> &&
    requires(B backend, const Load<float, 1> tree, const Sum<float> reducer, const ScalarNode<float> node,
             const Access target, Span<const Access> operands, Nest nest, FactorPair factors, AxisSet axes,
             Span<const int> originals, float* data, const Transform transform, Index count, bool flag) {
      { B::kIsGpu } -> std::convertible_to<bool>;
      { B::kBlockBytes } -> std::convertible_to<Index>;  // of a large result that is made and used in blocks
      { B::kTransformLimits } -> std::convertible_to<TransformLimits>;
      // The base of a factor's expression, which packing can evaluate.
      typename B::template Packable<Load<float, 1>>;

      // Before planning: check that the device can reach what is read and what is written.
      backend.admit(node);
      backend.admitOutput(node);
      // Before planning a program that will run: set up what a node's `kNeeds` names.
      backend.template provide<0>();

      // Planning. These append steps, and those named try append none if they return false.
      { backend.template temporaryArray<float>(count) } -> std::same_as<float*>;
      { backend.faultSink() } -> std::same_as<FaultSink>;
      backend.template elementwise<true>(tree, operands);
      backend.multiOutput(tree, operands);
      backend.reduce(reducer, tree, nest);
      backend.scan(reducer, tree, nest, flag);
      { backend.tryRows(tree, operands, axes, originals) } -> std::same_as<bool>;
      { backend.template tryContract<float>(target, factors) } -> std::same_as<bool>;  // false asks for the real form
      { backend.template tryContract<float, 1>(tree, operands, factors) } -> std::same_as<bool>;  // with an epilogue
      backend.template convolve<float>(operands);
      backend.template fft<float>(transform);
      backend.template outputKernel<Index>(NoOpOutputKernel{}, TensorContractionParams{}, data, count, count);
      backend.download("", data, data, count);

      // After planning: one or the other.
      { backend.report() } -> std::same_as<Plan>;
      { backend.tryRun(Sequel::None) } -> std::same_as<bool>;
    };

inline namespace WEFT_ABI {

template <class Device>
struct BackendOf;

}  // namespace WEFT_ABI
}  // namespace weft::detail
