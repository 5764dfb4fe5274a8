// A product with a vector in one kernel, which reads the matrix in 16-byte chunks and keeps each sum within a block.
#pragma once

#include <optional>

#include "../../contraction/problem.h"
#include "../small/plan.h"

namespace weft::detail {

/// An item is a row whose chunks lie along its sum, or else the neighbouring rows that share a chunk of each term. A
/// block has some items, and a team of threads for each.
struct VectorPlan {
  Loops items;   ///< with the problem's operands
  Index chunks;  ///< of an item
  int matrix;    ///< the operand
  int vector;
  bool chunksLieAlongSum;
  int teamBits;
  int itemBits;
  Index blocks;
  PerSlot toNextRow;  ///< within an item
};

/// None if the factors are not aligned memory, or the sums are so long and so few that blocks had better share them.
WEFT_LIBRARY std::optional<VectorPlan> planVectorProduct(const ContractionProblem& problem, const GpuLimits& limits) {
  constexpr Index kChunksInFlight = 4;
  constexpr Index kLongestChain = 256;
  constexpr Index kMostBytesOfIdleGpu = 256 * 1024;  // for one block, while other multiprocessors have none
  constexpr int kUsualBits = floorLog2(kDefaultBlock);
  constexpr int kMostBits = floorLog2(kMaxBlock);
  if (std::min(problem.m.size(), problem.n.size()) > 1 || problem.hasExpression() || problem.k.count() > 1) return {};
  const bool isLeft = problem.n.size() == 1;
  VectorPlan plan{isLeft ? problem.m : problem.n,
                  problem.k.size(),
                  isLeft ? problem.lhs : problem.rhs,
                  isLeft ? problem.rhs : problem.lhs,
                  false,
                  0,
                  0,
                  0,
                  {}};
  const Index size = (isLeft ? problem.types.lhs : problem.types.rhs).size;
  const Index vectorSize = (isLeft ? problem.types.rhs : problem.types.lhs).size;
  const Index lanes = kPackedBytes / size;
  Loops& items = plan.items;
  items.optimiseFor(plan.matrix);
  plan.chunksLieAlongSum = problem.k.stride(0, plan.matrix) == size && problem.k.size() > 1;
  if (plan.chunksLieAlongSum) {
    if (problem.k.stride(0, plan.vector) != vectorSize || plan.chunks % lanes != 0) return {};
    plan.chunks /= lanes;
  } else {
    if (items.stride(0, plan.matrix) != size || items.extent(0) % lanes != 0) return {};
    plan.toNextRow = PerSlot(IndexSpan(items.strides(0), items.operands()));
    items.coarsen(0, lanes);
  }
  for (Loops batch = problem.batch; batch.count() > 0;) items.take(batch, 0);
  items.merge();
  Index bits = problem.addresses[plan.matrix] |
               (plan.chunksLieAlongSum ? problem.addresses[plan.vector] : problem.k.stride(0, plan.matrix));
  for (int loop = 0; loop < items.count(); ++loop) {
    if (items.extent(loop) > 1)
      bits |= items.stride(loop, plan.matrix) | (plan.chunksLieAlongSum ? items.stride(loop, plan.vector) : 0);
  }
  if (bits % kPackedBytes != 0 || items.count() > kSmallLoops) return {};

  const int wantedBits = ceilLog2(ceilDiv(plan.chunks, kChunksInFlight));
  const auto blocksFor = [&](int itemBits) { return ceilDiv(items.size(), Index{1} << itemBits); };
  if (plan.chunksLieAlongSum) {
    // A team reads at least a whole cache line at a time, and a warp is enough while the GPU is busy.
    const bool isBusy = items.size() * kWarpSize >= limits.residentThreads() / 2;
    plan.teamBits = std::clamp(wantedBits, std::min(ceilLog2(plan.chunks), 3), isBusy ? kWarpBits : kMostBits);
    plan.itemBits = std::max(kUsualBits - 1 - plan.teamBits, 0);
  } else {
    // Blocks get narrower, down to one sector, until there is one for each multiprocessor.
    for (plan.itemBits = kWarpBits; plan.itemBits > 1 && blocksFor(plan.itemBits) < limits.multiprocessors;)
      --plan.itemBits;
    const bool isBusy = blocksFor(plan.itemBits) >= 4 * Index{limits.multiprocessors};
    plan.teamBits =
        std::clamp(wantedBits, kWarpBits - plan.itemBits, (isBusy ? kUsualBits : kMostBits) - plan.itemBits);
  }
  plan.blocks = blocksFor(plan.itemBits);
  const bool leavesGpuIdle =
      plan.blocks < limits.multiprocessors && (plan.chunks * kPackedBytes << plan.itemBits) > kMostBytesOfIdleGpu;
  if (leavesGpuIdle || plan.chunks >> plan.teamBits > kLongestChain || plan.blocks > limits.residentThreads())
    return {};
  return plan;
}

}  // namespace weft::detail
