// The steps around a GPU contraction's kernel: rearranging operands that suit it badly, and summing split products.
#pragma once

#include "../staged/reduce.h"
#include "cublaslt.h"
#include "launch.h"
#include "route.h"

#if WEFT_HAS_CUDA
namespace weft::detail {
inline namespace WEFT_ABI {

class GpuProducts : public Gpu {
 public:
  using Gpu::Gpu;

  static bool suitsTiles(const ContractionProblem& problem) { return ContractionRoute(problem).suitsTiles(); }

  /// Only a store that does no other work has these.
  template <class T>
  static bool suitsSmallTiles(const ContractionProblem& problem) {
    return gpu::kHasTensorCores<T> && ContractionRoute(problem).suitsSmallTiles();
  }

  /// The tiles of a wide element type are more than some GPUs' shared memory holds.
  template <class T, class Tree = Load<T, 1>, int Slot = 1>
  bool holdsTiles() const {
    return gpu::kMmaSharedBytes<gpu::Mma128Shape<T>, gpu::EpilogueParams<T, Tree, Slot>> <=
           limits().sharedMemoryPerBlock;
  }

  /// Before a product runs as a reduction. Long factors that are each read several times had better agree on their
  /// order.
  void prepareToReduce(const ContractionProblem& problem, std::array<Factor, 2>& factors) {
    constexpr Index kResultsWorthACopy = 4;
    const Access& target = problem.operands[0];
    for (int i = 0; i < 2; ++i) {
      if (ContractionRoute(problem).reordersForReduction(problem.lhs + i))
        tryReorder(factors[i], target, ~target.axes());
    }
    if (!problem.hasTwoOrdersOfLongK() || problem.m.size() * problem.n.size() < kResultsWorthACopy ||
        problem.interleavesBatches(problem.lhs) || problem.interleavesBatches(problem.rhs))
      return;
    for (Factor& factor : factors) factor.store(*this);
    tryOneOrderOfK(problem, factors);
  }

  template <class Tree>
  using Packable = gpu::PackableTree<Tree>;

  /// False if the product takes more than one kernel and its packing, and so cannot go through the tree.
  template <class T, int Slot, class Tree>
  bool tryContract(const Tree& tree, const ContractionProblem& problem) {
    const ContractionRoute route(problem);
    if (!holdsTiles<T, Tree, Slot>() || route.separatesBatches(ContractionProblem::kOut) ||
        route.separatesBatches(problem.lhs) || route.separatesBatches(problem.rhs))
      return false;
    gpu::Contraction<gpu::EpilogueParams<T, Tree, Slot>> contraction(*this, problem);
    contraction.planner().search();
    return contraction.splits() == 1 && contraction.tryRun(tree);
  }

  template <class T>
  void contract(const ContractionProblem& problem, std::array<Factor, 2>& factors) {
    const ContractionRoute route(problem);
    const Access& target = problem.operands[0];
    const AxisSet batchAxes =
        target.axes() & problem.operands[problem.lhs].axes() & problem.operands[problem.rhs].axes();
    bool hasChanged = false;
    for (int i = 0; i < 2; ++i) {
      if (route.reordersForTiles(problem.lhs + i)) {
        tryReorder(factors[i], target, batchAxes | ~target.axes());
      } else if (route.separatesBatches(problem.lhs + i)) {
        tryReorder(factors[i], factors[i].store(*this), batchAxes);
      } else {
        continue;
      }
      hasChanged = true;
    }
    const auto separate =
        route.separatesBatches(ContractionProblem::kOut) ? tryTemporary(target, target.type, batchAxes) : std::nullopt;
    hasChanged || separate ? contractBatches<T>({storingSums(separate.value_or(target)), factors, *this}, factors)
                           : contractBatches<T>(problem, factors);
    if (separate) copy(target, *separate);
  }

 private:
  /// Dense memory with the axes of `like` in their order there, but for `slowest`. None if memory is short.
  WEFT_OUTLINE std::optional<Access> tryTemporary(const Access& like, const ElementType* type, AxisSet slowest,
                                                  Index copies = 1) {
    Modes modes = like.modes;
    std::sort(modes.begin(), modes.end(), [&](const Mode& a, const Mode& b) {
      return std::pair(contains(slowest, a.axis), std::abs(a.stride)) <
             std::pair(contains(slowest, b.axis), std::abs(b.stride));
    });
    Access dense;
    dense.type = type;
    for (const Mode& mode : modes) {
      if (!contains(dense.axes(), mode.axis)) dense.add(mode.axis, like.extent(mode.axis), dense.distinctBytes());
    }
    dense.address = tryAllocateBytes(bytesFor(dense.distinct() * copies, type->size));
    return dense.address != 0 ? std::optional(dense) : std::nullopt;
  }

  /// Copies a factor so that the axes it shares with `model` are in their order there. False if memory is short.
  WEFT_OUTLINE bool tryReorder(Factor& factor, const Access& model, AxisSet slowest) {
    Access like = factor.store(*this);
    for (Mode& mode : like.modes) {
      if (contains(model.axes(), mode.axis)) mode.stride = model.offsetAt(mode.axis, 1);
    }
    const auto ordered = tryTemporary(like, factor.type, slowest);
    if (!ordered) return false;
    copy(*ordered, std::exchange(factor.leaves[0], *ordered));
    factor.copiedBytes += ordered->distinctBytes();
    return true;
  }

  /// Copies the smaller factor into the other's order of K.
  bool tryOneOrderOfK(const ContractionProblem& problem, std::array<Factor, 2>& factors) {
    const int smaller = problem.m.size() < problem.n.size() ? 0 : 1;
    return tryReorder(factors[smaller], factors[1 - smaller].leaves[0], problem.operands[0].axes());
  }

  template <class T>
  void contractBatches(const ContractionProblem& problem, std::array<Factor, 2>& factors) {
    using Contraction = gpu::Contraction<gpu::EpilogueParams<T, Load<T, 1>, 1>>;
    if (gpu::tryCublas<T>(*this, problem)) return;
    Contraction whole(*this, problem);
    if (whole.planner().wantsOneOrderOfK() && tryOneOrderOfK(problem, factors)) {
      const ContractionProblem simpler(storingSums(problem.operands[0]), factors, *this);
      Contraction ordered(*this, simpler);
      return multiplyTiles<T>(simpler, ordered, factors);
    }
    multiplyTiles<T>(problem, whole, factors);
  }

  template <class T, class Contraction>
  void multiplyTiles(const ContractionProblem& problem, Contraction& whole, std::array<Factor, 2>& factors) {
    using W = AccumulatorOf<T>;
    static constexpr ElementType kPartialType{sizeof(W), nullptr, nullptr};
    const Access& target = problem.operands[0];
    whole.planner().search();
    if (whole.packs() || !problem.hasExpression()) {
      const Index splits = whole.splits();
      auto partials = splits > 1 ? tryTemporary(target, &kPartialType, 0, splits) : std::nullopt;
      if (!partials && whole.tryRun({})) return;
      const Index splitStride = partials ? partials->distinct() * Index{sizeof(W)} : 0;
      if (partials && Contraction(*this, {storingSums(*partials), factors, *this}, whole.planner().choice())
                          .tryRun({}, splits, splitStride)) {
        const int splitAxis = std::countr_one(partials->axes());
        partials->add(splitAxis, splits, splitStride);
        const std::array<Access, 2> sum{target, *partials};
        Nest nest(sum, axisBit(splitAxis), ColMajor);
        nest.optimiseForReading(false);
        return gpu::forEachSubnest(
            nest, [&](Nest& part) { gpu::reduce(*this, SumOfTerms<T>{}, Load<W, 1>{}, part, splits); });
      }
    }
    for (Factor& factor : factors) factor.store(*this);
    contractBatches<T>({storingSums(target), factors, *this}, factors);
  }
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
#endif
