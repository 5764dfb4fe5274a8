// Appends the steps of Hopper's attention: any copies of its factors, the kernel, and the merging of its splits.
#pragma once

#include "../elementwise/steps.h"
#include "../indexing/grid.h"
#include "kernel_sm90.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// One of three bfloat16 numbers whose sum is a float. Inf and NaN lie in the last, which meets only the first of the
/// other factor, so that no product of Inf and 0 arises that the floats would not have.
struct PlaneOfFloat {
  static constexpr bool kIsPure = true;

  __device__ __host__ bfloat16 operator()(float value) const {
    if (!isFinite(value)) return convert<bfloat16>(plane == 2 ? value : plane == 1 ? 0 : std::copysign(1.F, value));
    constexpr float kLargest = 0x1.FEp127F;
    bfloat16 part = convert<bfloat16>(std::fmin(std::fmax(value, -kLargest), kLargest));
    for (int i = 0; i < plane; ++i) part = convert<bfloat16>(value -= convert<float>(part));
    return part;
  }

  int plane;
};

template <class F>
struct MergeSplits {
  __device__ void operator()(Index value, Index row, Index batch) const {
    const Index first = (batch * rows + row) * splits;
    float largest = -INFINITY;
    for (int split = 0; split < splits; ++split) largest = fmaxf(largest, summaries[first + split].largest);
    float total = 0;
    float sum = 0;
    for (int split = 0; split < splits; ++split) {
      const RowSummary own = summaries[first + split];
      const float weight = own.largest == -INFINITY ? 0 : exp2f((own.largest - largest) * exponentScale);
      total += weight * own.total;
      sum += weight * values[(first + split) * pitch + value];
    }
    *pointerAt<F>(batches.offset(out, batch).at[0] + row * rowStride + value * valueStride) =
        convert<F>(total == 0 ? ofMaskedRow : sum / total);
  }
  void listAddresses(AddressList& list) { list.add(values, summaries, out); }

  const float* values;
  const RowSummary* summaries;
  Addresses<1> out;
  Index rowStride;
  Index valueStride;
  int rows;
  int splits;
  int pitch;
  float exponentScale;
  float ofMaskedRow;
  LoopParams<1> batches;
};

/// Puts a factor where a tensor map can read it, and returns the bytes from one plane to the next.
template <class F>
Index placeLines(Gpu& gpu, Access& factor, int lineAxis) {
  Index planeBytes = 0;
  if constexpr (std::is_same_v<F, float>) {
    static constexpr ElementType kPlaneType{sizeof(bfloat16)};
    std::array operands{declareLines(gpu.temporaries(), factor, lineAxis, &kPlaneType, 3, planeBytes), factor};
    factor = operands[0];
    for (int plane = 0; plane < 3; ++plane, operands[0].address += planeBytes)
      elementwise<true>(gpu, applyTree(PlaneOfFloat{plane}, Load<float, 1>{}), operands);
  } else if (!suitsTensorMap(factor, lineAxis)) {
    const Access given =
        std::exchange(factor, declareLines(gpu.temporaries(), factor, lineAxis, factor.type, 1, planeBytes));
    gpu.copy(factor, given);
  }
  return planeBytes;
}

inline TensorMapLayout attentionMap(const Access& factor, int lineAxis, int positionAxis, int lines,
                                    Index planesBytes) {
  TensorMapLayout layout(factor.address);
  layout.extents[0] = 2 * factor.extent(lineAxis);
  layout.extents[1] = factor.extent(positionAxis);
  if (layout.extents[1] > 1) layout.strides[0] = factor.offsetAt(positionAxis, 1);
  Index span = planesBytes;
  for (const Mode& mode : factor.modes)
    span += contains(AttentionProblem::kBatch, mode.axis) ? (mode.extent - 1) * mode.stride : 0;
  layout.extents[3] = span / kPackedBytes + 1;
  layout.box = {kLineBytes, static_cast<std::uint32_t>(lines), 1, 1};
  return layout;
}

/// Whether the kernel's 32-bit arithmetic reaches everything, and copies of the factors would be worth their cost.
inline bool suitsAttentionKernel(const AttentionProblem& problem, int planes, int mostBatchLoops) {
  constexpr Index kMostPositions = INT32_MAX / 4;
  constexpr Index kMostCopiedElements = Index{1} << 31;
  constexpr Index kRowsWorthPlanes = 32;
  const auto isFar = [](const Access& operand) {
    return std::abs(operand.offsetAt(AttentionProblem::kKey, 1)) > INT32_MAX;
  };
  return std::max(problem.features(), problem.values()) <= AttentionTile::mostFeatures(planes) &&
         std::max({problem.rows() * problem.batches(), problem.keys()}) <= kMostPositions &&
         std::max({problem.query().distinct(), problem.key().distinct(), problem.value().distinct()}) <=
             kMostCopiedElements &&
         std::popcount(problem.out().axes() & AttentionProblem::kBatch) <= mostBatchLoops &&
         std::ranges::none_of(problem.scoring(), isFar) && (planes == 1 || problem.rows() >= kRowsWorthPlanes) &&
         (problem.rows() == 1 || contains(problem.query().axes(), AttentionProblem::kRow));
}

template <class Params>
void appendAttention(Gpu& gpu, void (*kernel)(Params), const AttentionTile& tile, const typename Params::Tree& tree,
                     AttentionProblem problem) {
  using F = typename Params::Factor;
  using Problem = AttentionProblem;
  auto& params = *new (gpu.roomFor<Params>()) Params(tree);
  std::array<TensorMapLayout, 3> maps{TensorMapLayout(0), TensorMapLayout(0), TensorMapLayout(0)};
  const Problem given = problem;
  for (int which = 0; which < 3; ++which) {
    const int lineAxis = which == 2 ? Problem::kValue : Problem::kFeature;
    Access& factor = problem.factor(which);
    const Index planeBytes = placeLines<F>(gpu, factor, lineAxis);
    maps[which] = attentionMap(factor, lineAxis, which == 0 ? Problem::kRow : Problem::kKey,
                               which == 0 ? AttentionTile::kRows : tile.keys(), (tile.planes - 1) * planeBytes);
    params.factors[which] = factor.address;
    params.planeOffsets[which] = static_cast<int>(planeBytes / kPackedBytes);
  }

  const AttentionSchedule schedule(problem, tile, gpu.limits().multiprocessors);
  Loops batch = loopsOver(problem.all, Problem::kBatch, ColMajor);
  batch.optimiseFor(0);
  params.exponentScale = std::numbers::log2e_v<float>;
  if constexpr (std::is_same_v<typename Params::Tree, ScaledScores>) {
    const float merged = item<1>(tree.args).value * params.exponentScale;
    if (std::isnormal(merged) && merged > 0) params.exponentScale = merged;
  }
  params.ofMaskedRow = problem.zeroesMaskedRows ? 0 : std::numeric_limits<float>::quiet_NaN();
  params.rows = static_cast<int>(problem.rows());
  params.keys = static_cast<int>(problem.keys());
  params.values = static_cast<int>(problem.values());
  params.causalShift = static_cast<int>(problem.causalShift.value_or(problem.keys()));
  params.rowTiles = static_cast<int>(schedule.rowTiles);
  params.pairsTiles = schedule.pairsTiles;
  params.jobs = workCount(schedule.jobs);
  params.splits = Divisor(workCount(schedule.splits));
  params.jobsOfBatch = Divisor(workCount(schedule.jobsOfBatch()));
  params.valueStride = problem.out().offsetAt(Problem::kValue, 1);
  Index offsets = problem.out().address;
  for (const Mode& mode : problem.out().modes)
    offsets |= mode.axis == Problem::kValue ? mode.extent * mode.stride : mode.stride;
  params.storesPairs = params.valueStride == sizeof(F) && offsets % Index{2 * sizeof(F)} == 0;
  for (int slot = 0; const Access& operand : problem.scoring()) {
    params.origins.at[slot] = operand.address;
    params.rowStrides.at[slot] = operand.offsetAt(Problem::kRow, 1);
    params.keyStrides.at[slot++] = static_cast<int>(operand.offsetAt(Problem::kKey, 1));
  }
  params.slotOfKeys = slotOfKeys(problem, Params::kSlot);
  params.batch = decltype(params.batch)(batch);
  params.factorBatch = decltype(params.factorBatch)(batch, Params::kWidth);
  if (schedule.splits > 1) {
    const Index lines = problem.batches() * problem.rows() * schedule.splits;
    params.partialValues = gpu.temporaryArray<float>(lines * tile.features);
    params.summaries = gpu.temporaryArray<RowSummary>(lines);
  }

  given.describe(gpu, "attention");
  for (int which = 0; which < 3; ++which) appendEncoding(gpu, params.maps[which], maps[which]);
  gpu.launch(kernel, params, gpu.settings(KernelFamily::Contraction),
             std::min<Index>(schedule.jobs, gpu.limits().multiprocessors), kAttentionThreads,
             tile.barriersOffset() + AttentionTile::kBarrierBytes, LaunchOrder::Dependent);
  if (schedule.splits == 1) return;
  forEach(gpu, "merge attention", {problem.values(), problem.rows(), problem.batches()},
          MergeSplits<F>{params.partialValues, params.summaries, Addresses<1>({params.origins.at, 1}),
                         params.rowStrides.at[0], params.valueStride, params.rows, static_cast<int>(schedule.splits),
                         tile.features, params.exponentScale, params.ofMaskedRow, LoopParams<1>(batch)});
}

/// False if the GPU, the build, the type or the problem rules the kernel out.
template <class F, class Sum, int Slot, int Features = AttentionTile::kPieceFeatures, class Tree>
bool tryAttend([[maybe_unused]] Gpu& gpu, [[maybe_unused]] const Tree& tree,
               [[maybe_unused]] const AttentionProblem& problem) {
  constexpr int kPlanes = AttentionTile::planesOf(sizeof(F));
  if constexpr (sizeof(F) > sizeof(float) || Features > AttentionTile::mostFeatures(kPlanes)) {
    return false;
  } else {
    using Params = AttentionParams<F, Sum, Slot, Tree>;
    if (std::max(problem.features(), problem.values()) > Features)
      return tryAttend<F, Sum, Slot, 2 * Features>(gpu, tree, problem);
    const auto kernel = &attentionKernel<Params, Features>;
    if (gpu.limits().major != 9 || !gpu.settings(KernelFamily::Contraction).areDefaults() ||
        (kPlanes > 1 && gpu.device().precision() == Precision::Ieee) ||
        !suitsAttentionKernel(problem, kPlanes, Params::kMostBatchLoops) ||
        gpu.attributesOf(reinterpret_cast<const void*>(kernel)).maxThreadsPerBlock <= kWarpSize)
      return false;
    appendAttention(gpu, kernel, {kPlanes, Features}, tree, problem);
    return true;
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
