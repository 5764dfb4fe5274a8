// The steps around a GPU contraction's kernel: rearranging operands that suit it badly, and summing split products.
#pragma once

#include "../gpu/contraction.h"
#include "../gpu/cublas.h"
#include "../gpu/reduce.h"

#if WEFT_HAS_CUDA
namespace weft::detail {
inline namespace WEFT_ABI {

class GpuProducts : public Gpu {
 public:
  using Gpu::Gpu;

  /// A product that reuses little, or that would leave most of a tile empty, is a reduction.
  static bool suitsTiles(const ContractionPlan& plan) {
    constexpr Index kTiny = 16;
    constexpr Index kNarrow = 9;
    constexpr Index kFewResults = 512;
    constexpr Index kManyRows = 1 << 16;
    constexpr Index kFewNumbers = 48;
    const Index shorter = std::min(plan.m.size(), plan.n.size());
    const Index longer = std::max(plan.m.size(), plan.n.size());
    if (shorter <= 1 || longer <= kTiny) return false;
    if (shorter > kNarrow) return longer < kManyRows || shorter * plan.k.size() > kTiny;
    if (shorter * longer <= kFewResults || (longer >= kManyRows && shorter * plan.k.size() <= kFewNumbers))
      return false;
    return shorter > 3 || streamsInVectors(plan);
  }

  /// Before such a reduction. Long factors that are each read several times had better agree on their order.
  void prepareToReduce(const ContractionPlan& plan, std::array<Factor, 2>& factors) {
    constexpr Index kResultsWorthACopy = 4;
    if (!plan.hasTwoOrdersOfLongK() || plan.m.size() * plan.n.size() < kResultsWorthACopy ||
        plan.interleavesBatches(plan.lhs) || plan.interleavesBatches(plan.rhs))
      return;
    for (Factor& factor : factors) factor.store(*this);
    tryOneOrderOfK(plan, factors);
  }

  template <class Tree>
  using Packable = gpu::PackableTree<Tree>;

  /// False if the product takes more than one kernel and its packing, and so cannot go through the tree.
  template <class T, int Slot, class Tree>
  bool tryContract(const Tree& tree, const ContractionPlan& plan) {
    if (plan.interleavesBatches(ContractionPlan::kOut) || plan.interleavesBatches(plan.lhs) ||
        plan.interleavesBatches(plan.rhs))
      return false;
    gpu::Contraction<gpu::ProductStore<T, Tree, Slot>> contraction(*this, plan);
    contraction.planner().search();
    return contraction.splits() == 1 && contraction.tryRun(tree);
  }

  template <class T>
  void contract(const ContractionPlan& plan, std::array<Factor, 2>& factors) {
    // A tile holds one product of a batch, so operands that interleave their products go through copies that do not.
    const AxisSet batchAxes = plan.operands[0].axes() & plan.operands[plan.lhs].axes() & plan.operands[plan.rhs].axes();
    for (int i = 0; i < 2; ++i) {
      if (!plan.interleavesBatches(plan.lhs + i)) continue;
      const Access& memory = factors[i].store(*this);
      if (const auto separate = tryTemporary(memory, memory.type, batchAxes))
        copy(*separate, std::exchange(factors[i].leaves[0], *separate));
    }
    const Access& target = plan.operands[0];
    const auto separate =
        plan.interleavesBatches(ContractionPlan::kOut) ? tryTemporary(target, target.type, batchAxes) : std::nullopt;
    plan.batch.size() == 1 ? contractBatches<T>(plan, factors)
                           : contractBatches<T>({storingSums(separate.value_or(target)), factors, *this}, factors);
    if (separate) copy(target, *separate);
  }

 private:
  /// Whether tiles would read the larger factor at the speed of memory.
  static bool streamsInVectors(const ContractionPlan& plan) {
    constexpr Index kLongSum = 128;
    constexpr Index kLongRun = 16;
    const bool isLhs = plan.m.size() >= plan.n.size();
    const int operand = isLhs ? plan.lhs : plan.rhs;
    const Loops& free = isLhs ? plan.m : plan.n;
    const Loops& along = ContractionPlan::runsAlong(free, plan.k, operand) ? free : plan.k;
    const Index run = along.extent(along.fastest(operand));
    return plan.k.size() >= kLongSum && run >= kLongRun && run % 2 == 0 && !plan.interleavesBatches(operand);
  }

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
      if (!contains(dense.axes(), mode.axis))
        dense.add(mode.axis, like.extent(mode.axis), dense.distinct() * type->size);
    }
    dense.address = tryAllocateBytes(bytesFor(dense.distinct() * copies, type->size));
    return dense.address != 0 ? std::optional(dense) : std::nullopt;
  }

  /// Copies the smaller factor into the other's order of K. False if memory is short.
  WEFT_OUTLINE bool tryOneOrderOfK(const ContractionPlan& plan, std::array<Factor, 2>& factors) {
    const int smaller = plan.m.size() < plan.n.size() ? 0 : 1;
    Access& factor = factors[smaller].leaves[0];
    const Access& other = factors[1 - smaller].leaves[0];
    Access like = factor;
    for (Mode& mode : like.modes)
      mode.stride = contains(other.axes(), mode.axis) ? other.offsetAt(mode.axis, 1) : mode.stride;
    const auto ordered = tryTemporary(like, factor.type, plan.operands[0].axes());
    if (ordered) copy(*ordered, std::exchange(factor, *ordered));
    return ordered.has_value();
  }

  template <class T>
  void contractBatches(const ContractionPlan& plan, std::array<Factor, 2>& factors) {
    using Contraction = gpu::Contraction<gpu::ProductStore<T, Load<T, 1>, 1>>;
    if (gpu::tryCublas<T>(*this, plan)) return;
    Contraction whole(*this, plan);
    if (whole.planner().wantsOneOrderOfK() && tryOneOrderOfK(plan, factors)) {
      const ContractionPlan simpler(storingSums(plan.operands[0]), factors, *this);
      Contraction ordered(*this, simpler);
      return multiplyTiles<T>(simpler, ordered, factors);
    }
    multiplyTiles<T>(plan, whole, factors);
  }

  template <class T, class Contraction>
  void multiplyTiles(const ContractionPlan& plan, Contraction& whole, std::array<Factor, 2>& factors) {
    using W = AccumulatorOf<T>;
    static constexpr ElementType kPartialType{sizeof(W), nullptr, nullptr};
    const Access& target = plan.operands[0];
    whole.planner().search();
    if (whole.packs() || !plan.hasExpression()) {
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
        return gpu::forEachPart(nest,
                                [&](Nest& part) { gpu::reduce(*this, SumOfTerms<T>{}, Load<W, 1>{}, part, splits); });
      }
    }
    for (Factor& factor : factors) factor.store(*this);
    contractBatches<T>({storingSums(target), factors, *this}, factors);
  }
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
#endif
