// Appends the steps of a contraction, as the planner configures them.
#pragma once

#include "../staged/reduce.h"
#include "cublaslt.h"
#include "launch.h"
#include "planner.h"
#include "vector_product.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class T>
void addSplits(Gpu& gpu, const ContractionConfig& config) {
  std::array<Access, 2> operands{config.splitK->total, config.problem().operands[ContractionProblem::kOut]};
  const int splitAxis = std::countr_one(operands[1].axes());
  operands[1].add(splitAxis, config.splitK->count, config.splitK->stride);
  Nest nest(operands, axisBit(splitAxis), ColMajor);
  nest.optimiseForReading(false);
  forEachSubnest(nest, [&](Nest& part) {
    reduceSubnest(gpu, SumOfTerms<T>{}, Load<AccumulatorOf<T>, 1>{}, part, config.splitK->count);
  });
}

/// False if the epilogue must run apart. The sums are its operand `Slot`.
template <class T, int Slot, class Tree>
bool tryContract(Gpu& gpu, const Tree& epilogue, const ContractionProblem& problem) {
  if (tryVectorProduct<T, Slot>(gpu, epilogue, problem)) return true;
  const TiledKernels<EpilogueParams<T, Tree, Slot>> kernels(gpu);
  const ContractionConfig config = configureContraction(problem, {kernels.shapes(), nullptr, true}, gpu.temporaries());
  if (config.method == ContractionMethod::Tiles) kernels.append(config, epilogue);
  return config.method == ContractionMethod::Tiles;
}

}  // namespace

inline namespace WEFT_ENTRY_ABI {

/// A contraction with no epilogue. False if it is complex, and must run in its real form.
template <class T>
bool contract(Gpu& gpu, const ContractionProblem& problem) {
  if (tryVectorProduct<T, 1>(gpu, Load<T, 1>{}, problem)) return true;
  using Real = std::conditional_t<Complex<T>, RealOf<T>, T>;
  const TiledKernels<EpilogueParams<Real, Load<Real, 1>, 1>> kernels(gpu);
  const ContractionTarget target{kernels.shapes(), productLibraryFor(gpu)};
  const ContractionConfig config = configureContraction(problem, target, gpu.temporaries());
  if (config.method == ContractionMethod::RealForm) return false;

  for (const auto& [from, to] : config.copies) from.storeInto(gpu, to);
  if (config.method == ContractionMethod::Reduction) {
    sumTerms<T>(gpu, config.problem().termOperands());
  } else if (config.method == ContractionMethod::Library) {
    config.problem().describe(gpu, "cuBLASLt contraction");
    target.library->append(*config.product);
  } else if constexpr (!Complex<T>) {
    kernels.append(config, {});
    if (config.splitK) addSplits<T>(gpu, config);
  }
  if (config.staged) gpu.copy(problem.operands[ContractionProblem::kOut], *config.staged);
  return true;
}

}  // namespace WEFT_ENTRY_ABI
}  // namespace weft::detail::gpu
#endif
