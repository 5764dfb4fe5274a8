// Products of factors that are cast to a wider type, which read the narrow memory as it is.
#pragma once

#include "steps.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class F>
concept ByteInteger = std::is_same_v<F, std::int8_t> || std::is_same_v<F, std::uint8_t>;

/// The tensor cores' products of F are exact in T.
template <class F, class T>
concept MultipliesInto = (HalfFloat<F> && std::is_same_v<T, float>) || (ByteInteger<F> && std::is_same_v<T, int>);

template <class F, class T>
class WideningTree : public PackableTree<Apply<T, Cast<T>, Load<F, 1>>> {
 public:
  using PackableTree<Apply<T, Cast<T>, Load<F, 1>>>::PackableTree;

  bool widens() const override { return true; }

  bool tryContractNarrow(Gpu& gpu, const ContractionProblem& wide) const override {
    const bool hasVector = std::min(wide.m.size(), wide.n.size()) == 1;
    std::array factors{wide.factor(0), wide.factor(1)};
    ContractionTypes types = wide.types;
    for (int side = 0; side < 2; ++side) {
      if (hasVector && factors[side].expression != this) continue;
      factors[side] = Factor(wide.leavesOf(side)[0]);
      (side == 0 ? types.lhs : types.rhs) = kScalarType<F>;
    }
    const ContractionProblem problem(types, Span(wide.operands).first(wide.epilogueOperands), factors);
    if (hasVector) return tryVectorProduct<T, 1, F>(gpu, Load<T, 1>{}, problem);
    if constexpr (MultipliesInto<F, T>) {
      if (std::is_same_v<T, float> && gpu.device().precision() == Precision::Ieee) return false;
      const ContractionTarget target = targetFor<F, TmaKernel<F, T>>(gpu, std::nullopt, false);
      const ContractionConfig config = configureContraction(problem, target, gpu.temporaries());
      if (config.method == ContractionMethod::WideFactors) return false;
      appendSteps<F, T>(gpu, problem, target, config, [] {});
    }
    return MultipliesInto<F, T>;
  }

 protected:
  ~WideningTree() = default;
};

/// The base class of a factor that is this tree.
template <class Tree>
struct FactorBase {
  using Type = PackableTree<Tree>;
};
template <class F, class T>
  requires MultipliesInto<F, T> || (ByteInteger<F> && std::is_same_v<T, float>)
struct FactorBase<Apply<T, Cast<T>, Load<F, 1>>> {
  using Type = WideningTree<F, T>;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
