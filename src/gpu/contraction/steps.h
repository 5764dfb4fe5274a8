// Appends the steps of a contraction, as the planner configures them.
#pragma once

#include "../staged/reduce.h"
#include "cublaslt.h"
#include "launch.h"
#include "planner.h"
#include "tma/launch.h"
#include "vector_product.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class T>
void addSplits(Gpu& gpu, const Access& partials, const ContractionConfig::SplitK& splits) {
  std::array<Access, 2> operands{splits.total, partials};
  const int splitAxis = std::countr_one(operands[1].axes());
  operands[1].add(splitAxis, splits.count, splits.stride);
  Nest nest(operands, axisBit(splitAxis), ColMajor);
  nest.optimiseForReading(false);
  forEachSubnest(
      nest, [&](Nest& part) { reduceSubnest(gpu, SumOfTerms<T>{}, Load<AccumulatorOf<T>, 1>{}, part, splits.count); });
}

/// What a GPU offers for factors of type F, beside the kernels that gather or pack them.
template <class F, class Tma>
ContractionTarget targetFor(Gpu& gpu, const std::optional<KernelShapes>& kernels, bool hasEpilogue) {
  ContractionTarget target{kernels, productLibraryFor<F>(gpu), hasEpilogue, std::nullopt, Tma::targetOn(gpu)};
  target.prefersLibrary = !target.tma && gpu.settings(KernelFamily::Contraction).areDefaults();
  return target;
}

/// Appends the steps for factors of type F and plain sums of type T. `multiply` appends any other method's product.
template <class F, class T, class Multiply>
void appendSteps(Gpu& gpu, const ContractionProblem& problem, const ContractionTarget& target,
                 const ContractionConfig& config, const Multiply& multiply) {
  for (const auto& [from, to] : config.copies) from.storeInto(gpu, to);
  if (config.method == ContractionMethod::Tma) {
    config.splitK ? TmaKernel<F, AccumulatorOf<T>>::append(gpu, config, {}) : TmaKernel<F, T>::append(gpu, config, {});
  } else if (config.method == ContractionMethod::Library) {
    config.problem().describe(gpu, "cuBLASLt contraction");
    target.library->append(*config.product);
  } else {
    multiply();
  }
  if constexpr (Number<T>) {
    if (config.splitK) addSplits<T>(gpu, config.problem().operands[ContractionProblem::kOut], *config.splitK);
  }
  if (config.staged) gpu.copy(problem.operands[ContractionProblem::kOut], *config.staged);
}

/// The expression that can multiply narrow memory, if both factors widen one type, or if the matrix beside a vector
/// does.
inline const PackableExpression* narrowFactorOf(const ContractionProblem& problem) {
  const auto widening = [&](int side) {
    const auto* expression = static_cast<const PackableExpression*>(problem.sides[side].expression);
    return expression != nullptr && expression->widens() ? expression : nullptr;
  };
  if (std::min(problem.m.size(), problem.n.size()) == 1) return widening(problem.n.size() == 1 ? 0 : 1);
  return widening(1) != nullptr && problem.operands[problem.lhs].type == problem.operands[problem.rhs].type
             ? widening(0)
             : nullptr;
}

/// False if the epilogue must run apart. The sums are its operand `Slot`.
template <class T, int Slot, class Tree>
bool tryContract(Gpu& gpu, const Tree& epilogue, const ContractionProblem& problem) {
  if (narrowFactorOf(problem) != nullptr) return false;
  if (tryVectorProduct<T, Slot>(gpu, epilogue, problem)) return true;
  using Tma = TmaKernel<T, T, Tree, Slot>;
  using Tiled = TiledKernels<EpilogueParams<T, Tree, Slot>>;
  std::optional<KernelShapes> shapes;
  if constexpr (!Complex<T>) shapes = Tiled(gpu).shapes();
  const ContractionConfig config =
      configureContraction(problem, targetFor<T, Tma>(gpu, shapes, true), gpu.temporaries());
  if (config.method == ContractionMethod::SeparateEpilogue) return false;
  for (const auto& [from, to] : config.copies) from.storeInto(gpu, to);
  if (config.method == ContractionMethod::Tma) {
    Tma::append(gpu, config, epilogue);
  } else if constexpr (!Complex<T>) {
    Tiled(gpu).append(config, epilogue);
  }
  return true;
}

}  // namespace

inline namespace WEFT_ENTRY_ABI {

/// A contraction with no epilogue. False if it is complex, and must run in its real form.
template <class T>
bool contract(Gpu& gpu, const ContractionProblem& problem) {
  if (const auto* narrow = narrowFactorOf(problem); narrow != nullptr && narrow->tryContractNarrow(gpu, problem))
    return true;
  if (tryVectorProduct<T, 1>(gpu, Load<T, 1>{}, problem)) return true;
  using Real = std::conditional_t<Complex<T>, RealOf<T>, T>;
  const TiledKernels<EpilogueParams<Real, Load<Real, 1>, 1>> kernels(gpu);
  const ContractionTarget target = targetFor<T, TmaKernel<T, T>>(gpu, kernels.shapes(), false);
  const ContractionConfig config = configureContraction(problem, target, gpu.temporaries());
  if (config.method == ContractionMethod::RealForm) return false;
  appendSteps<T, T>(gpu, problem, target, config, [&] {
    if (config.method == ContractionMethod::Reduction) {
      sumTerms<T>(gpu, config.problem().termOperands());
    } else if constexpr (!Complex<T>) {
      kernels.append(config, {});
    }
  });
  return true;
}

}  // namespace WEFT_ENTRY_ABI
}  // namespace weft::detail::gpu
#endif
