// The backward steps of a layer's convolution.
#pragma once

#include "../image/pixels.h"
#include "convolution.h"

namespace weft {
namespace detail {

template <class T, Backend B>
void storeFilterGradient(B& backend, ConvolutionProblem& problem, const Access& gradient) {
  if constexpr (B::kIsGpu) {
    if (backend.template tryFilterGradient<T>(problem, gradient)) return;
  }
  if (problem.pads()) padImages<T>(backend, problem);
  std::array factors{Factor(problem.windows(backend, problem.wholeRuns())), Factor(gradient)};
  multiply<T>(backend, problem.filter, factors);
}

/// With the gradient of the result in place of one operand, it gives the gradient of that operand, which has `wanted`
/// for its extents. Its children are the other operand and the gradient.
template <int Count, bool IsOfFilter>
struct ConvGradient {
  static constexpr const char* kName = IsOfFilter ? "convFilterGradient" : "convInputGradient";
  static constexpr bool kTakesStrides = true;

  Extents<Count + 2> extents(const Extents<Count + 2>& other, const Extents<Count + 2>& gradient) const {
    checkExtents(layer.windows.name, wanted);
    checkGradient(layer.windows.name, gradient,
                  IsOfFilter ? layer.extents(other, wanted) : layer.extents(wanted, other));
    return wanted;
  }

  template <class Device, Node Other, Node Gradient>
  void store(Evaluator<Device>& evaluator, const Access& target, const Other& other, const Gradient& gradient) const {
    using T = typename Gradient::Scalar;
    using P = ConvolutionProblem;
    const auto given = other.shape().extents;
    if (product(gradient.shape().extents) == 0) return fill(evaluator.backend(), target, zero<T>());
    Program& program = evaluator.program();
    const Access operand = evaluator.strided(other);
    Access result = evaluator.strided(gradient);
    const bool isDirect = !splitsAnAxis(target) && !mayOverlap(target, operand) && !mayOverlap(target, result);
    const Access out = isDirect ? target : program.temporaries().like(target, RowMajor);
    P problem{IsOfFilter ? operand : out, IsOfFilter ? out : operand,
              IsOfFilter ? slidingAxes(layer, given, wanted) : slidingAxes(layer, wanted, given)};
    P::numberImages(program, {&problem.images, 1}, Count, layer.groups, P::kInChannel);
    P::numberFilter(program, problem.filter, Count, layer.groups);
    P::numberImages(program, {&result, 1}, Count, layer.groups, P::kOutChannel);
    if constexpr (IsOfFilter) {
      if (product(given) == 0) return fill(evaluator.backend(), target, zero<T>());
      storeFilterGradient<T>(evaluator.backend(), problem, result);
    } else {
      forEachTransposedPhase(program, problem, result, [&](const Access& phase, const P* transposed) {
        std::array operands = storingSums(phase);
        transposed == nullptr ? fill(evaluator.backend(), phase, zero<T>())
                              : convolveInto<T, T, 1, false>(evaluator, Load<T, 1>{}, operands, *transposed);
      });
    }
    if (!isDirect) program.copy(target, out);
  }

  ConvLayer<Count> layer;
  Extents<Count + 2> wanted;
};

template <bool IsOfFilter, int Count, Node Other, Node Gradient>
auto convGradientOf(const char* name, const Extents<Count + 2>& wanted, Other other, Gradient gradient,
                    const ConvOptions<Count>& options) {
  static_assert(Other::kRank == Count + 2 && Gradient::kRank == Count + 2,
                "weft: the operands of a convolution's gradient have the rank of its images");
  using T = CommonScalarOf<Other, Gradient>;
  return wrap(operationNode<T>(ConvGradient<Count, IsOfFilter>{convLayer(name, options), wanted},
                               castNode<T>(std::move(other)), castNode<T>(std::move(gradient))));
}

}  // namespace detail

// In each, an operand of the convolution is replaced by its extents, and the gradient of the result follows.
#define WEFT_CONV_GRADIENTS(name, Count)                                                                     \
  template <TensorLike Filter, TensorLike Gradient>                                                          \
  auto name##InputGradient(const detail::PerAxis<Count + 2>& extents, Filter&& filter, Gradient&& gradient,  \
                           const ConvOptions<Count>& options = {}) {                                         \
    return detail::convGradientOf<false>(#name "InputGradient", extents.values, WEFT_NODE(filter),           \
                                         WEFT_NODE(gradient), options);                                      \
  }                                                                                                          \
  template <TensorLike Images, TensorLike Gradient>                                                          \
  auto name##FilterGradient(Images&& images, const detail::PerAxis<Count + 2>& extents, Gradient&& gradient, \
                            const ConvOptions<Count>& options = {}) {                                        \
    return detail::convGradientOf<true>(#name "FilterGradient", extents.values, WEFT_NODE(images),           \
                                        WEFT_NODE(gradient), options);                                       \
  }
WEFT_CONV_GRADIENTS(conv2d, 2)
WEFT_CONV_GRADIENTS(conv3d, 3)
#undef WEFT_CONV_GRADIENTS

}  // namespace weft
