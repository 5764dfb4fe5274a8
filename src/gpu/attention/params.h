// The attention kernel's parameter, and the jobs that it describes.
#pragma once

#include <numbers>

#include "../common/evaluate_tree.h"
#include "../common/ptx_sm90.h"
#include "../contraction/tma/tensor_map.h"
#include "plan.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// What one split of a row's keys has found, beside its weighted values.
struct alignas(8) RowSummary {
  float largest;
  float total;
};

/// A tile of rows, and the steps of keys that a block takes for it.
struct AttentionJob {
  unsigned batch;
  unsigned split;
  int firstRow;
  int firstStep;
  int lastStep;
};

/// The scores that `attention` has without a mask. The kernel merges their scale with the exponent's.
using ScaledScores = Apply<float, Multiply<float>, Load<float, 1>, Constant<float>>;

/// Factors of type F give sums of type `SumType`, which are operand `Slot` of the tree of the scores.
template <class F, class SumType, int Slot, class TreeType>
struct AttentionParams {
  using Factor = F;
  using Sum = SumType;
  using Tree = TreeType;
  static constexpr int kSlot = Slot;
  static constexpr int kWidth = Tree::kOperands;
  static constexpr int kMostBatchLoops = 6;

  explicit AttentionParams(const Tree& given) : tree(given) {}

  /// Calls `visit(job)` for each of this block's.
  template <int Keys, class Visit>
  __device__ WEFT_INLINE void forEachJob(const Visit& visit) const {
    WEFT_NO_UNROLL
    for (unsigned index = blockIdx.x; index < jobs; index += gridDim.x) {
      const unsigned whole = splits.divide(index);
      const unsigned split = index - whole * splits.value();
      const unsigned batch = jobsOfBatch.divide(whole);
      const int early = static_cast<int>(whole - batch * jobsOfBatch.value());
      WEFT_NO_UNROLL
      for (int tile = rowTiles - 1 - early;; tile = early) {
        const int firstRow = tile * AttentionTile::kRows;
        const int seen = max(min(min(firstRow + AttentionTile::kRows, rows) + causalShift, keys), 0);
        const unsigned steps = (seen + Keys - 1) / Keys;
        const unsigned share = splits.divide(steps + splits.value() - 1);
        visit(AttentionJob{batch, split, firstRow, static_cast<int>(split * share),
                           static_cast<int>(min((split + 1) * share, steps))});
        if (!pairsTiles || tile == early) break;
      }
    }
  }

  void listAddresses(AddressList& list) { list.add(origins, factors, partialValues, summaries); }

  CUtensorMap maps[3];  ///< of the query, the key and the value, which a step before the launch fills in
  Index factors[3];     ///< only listed, so that copies live until the kernel
  int planeOffsets[3];  ///< in units of 16 bytes
  Tree tree;
  float exponentScale;  ///< a weight is 2 to the power of its score times this
  float ofMaskedRow;
  int rows;
  int keys;
  int values;
  int causalShift;  ///< the number of keys if all are seen
  int slotOfKeys;   ///< from `slotOfKeys`
  int rowTiles;
  bool pairsTiles;
  bool storesPairs;  ///< two neighbouring results are aligned
  unsigned jobs;
  Divisor splits;
  Divisor jobsOfBatch;
  float* partialValues = nullptr;  ///< with several splits: (value, split, row, batch)
  RowSummary* summaries = nullptr;
  Index valueStride;
  Addresses<kWidth> origins;
  Addresses<kWidth> rowStrides;
  Steps<kWidth> keyStrides;
  LoopParams<kWidth, kMostBatchLoops> batch;
  LoopParams<3, kMostBatchLoops> factorBatch;
};

struct AttentionBarriers {
  /// Of the keys, and of the values.
  ptx::Barrier loaded[2][AttentionTile::kMostStages];
  ptx::Barrier consumed[2][AttentionTile::kMostStages];
  ptx::Barrier queryLoaded;
  ptx::Barrier queryConsumed;
};
static_assert(sizeof(AttentionBarriers) <= AttentionTile::kBarrierBytes);

}  // namespace
}  // namespace weft::detail::gpu
#endif
