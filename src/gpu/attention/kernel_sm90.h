// Attention on sm_90a. One thread has tiles of queries, keys and values copied into shared memory. Two warp groups take
// 64 rows each, and take turns at the tensor cores, so that one's softmax runs beside the other's products.
#pragma once

#include "../common/ptx_wgmma.h"
#include "softmax.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

inline constexpr int kGroupThreads = 4 * kWarpSize;
inline constexpr int kAttentionThreads = 3 * kGroupThreads;

template <class Params, int Features>
struct AttentionShape {
  using F = typename Params::Factor;
  using Element = std::conditional_t<std::is_same_v<F, float>, bfloat16, F>;
  static constexpr int kPlanes = AttentionTile::planesOf(sizeof(F));
  static constexpr int kKeys = AttentionTile{kPlanes, Features}.keys();
  static constexpr int kStages = AttentionTile{kPlanes, Features}.stages();
  static constexpr int kQueryBytes = AttentionTile{kPlanes, Features}.queryBytes();
  static constexpr int kKeyBytes = AttentionTile{kPlanes, Features}.keyBytes();
  static constexpr int kPieces = Features / AttentionTile::kPieceFeatures;

  __device__ static AttentionBarriers& barriers() {
    return *sharedMemory<AttentionBarriers>(kQueryBytes + 2 * kStages * kKeyBytes);
  }
  /// Side 0 is the keys, and side 1 the values.
  __device__ static int offsetOf(int side, int stage) { return kQueryBytes + (2 * stage + side) * kKeyBytes; }
};

template <class Params, int Features>
__device__ WEFT_INLINE void loadForAttention(const Params& params) {
  using Shape = AttentionShape<Params, Features>;
  AttentionBarriers& barriers = Shape::barriers();
  ptx::Ring rings[2];
  unsigned queryParity = 1;
  params.template forEachJob<Shape::kKeys>([&](const AttentionJob& job) {
    const Addresses<3> offsets = params.factorBatch.offset({}, job.batch);
    const auto copy = [&](ptx::Barrier& loaded, int to, int factor, int firstLine, int lines) {
      if (!ptx::isElected()) return;
      loaded.arriveExpecting(Shape::kPlanes * Shape::kPieces * lines * int{kLineBytes});
      WEFT_UNROLL
      for (int i = 0; i < Shape::kPlanes * Shape::kPieces; ++i) {
        loaded.copyBox(sharedMemory(to + i * lines * int{kLineBytes}), &params.maps[factor],
                       {i % Shape::kPieces * int{kLineBytes}, firstLine, 0,
                        static_cast<int>(offsets.at[factor] >> 4) + i / Shape::kPieces * params.planeOffsets[factor]});
      }
    };
    WEFT_NO_UNROLL
    for (int step = job.firstStep; step < job.lastStep; ++step) {
      WEFT_UNROLL
      for (int side = 0; side < 2; ++side) {
        ptx::Ring& ring = rings[side];
        barriers.consumed[side][ring.stage].wait(ring.parity ^ 1);
        copy(barriers.loaded[side][ring.stage], Shape::offsetOf(side, ring.stage), 1 + side, step * Shape::kKeys,
             Shape::kKeys);
        ring.advance(Shape::kStages);
        if (side != 0 || step != job.firstStep) continue;
        barriers.queryConsumed.wait(queryParity);
        queryParity ^= 1;
        copy(barriers.queryLoaded, 0, 0, job.firstRow, AttentionTile::kRows);
      }
    }
  });
}

/// What a warp group keeps from job to job.
struct AttentionProgress {
  ptx::Ring rings[2];
  unsigned queryParity = 0;
};

/// One warp group's part of one job.
template <class Params, int Features>
class AttentionRows {
  using Shape = AttentionShape<Params, Features>;
  using F = typename Params::Factor;
  using Element = typename Shape::Element;
  static constexpr int kKeys = Shape::kKeys;
  static constexpr int kPlanes = Shape::kPlanes;
  static constexpr int kGroupRows = 64;
  static constexpr int kTerms = 16;  // of one instruction
  static constexpr int kValueParts = Features > 128 ? 2 : 1;
  static constexpr bool kIsScaled = std::is_same_v<typename Params::Tree, ScaledScores>;
  /// The pairs of planes that matter, smallest first, while truncation costs them nothing.
  static constexpr int kProducts = kPlanes > 1 ? 6 : 1;
  __device__ static constexpr int leftPlane(int product) { return kPlanes > 1 ? 0x001012 >> 4 * product & 3 : 0; }
  __device__ static constexpr int rightPlane(int product) { return kPlanes > 1 ? 0x010210 >> 4 * product & 3 : 0; }
  using Values = float[kValueParts][Features / 2 / kValueParts];

 public:
  __device__ WEFT_INLINE AttentionRows(const Params& params, const AttentionJob& job, int group,
                                       AttentionProgress& progress)
      : params_(params),
        job_(job),
        progress_(progress),
        group_(group),
        row_(job.firstRow + group * kGroupRows +
             static_cast<int>(threadIdx.x % kGroupThreads / kWarpSize * 16 + threadIdx.x % kWarpSize / 4)),
        takesTurns_(job.firstRow + kGroupRows < params.rows),
        scorer_(params, params.batch.offset(params.origins, job.batch), row_) {}

  __device__ WEFT_INLINE void run() {
    if (job_.firstStep < job_.lastStep) {
      Shape::barriers().queryLoaded.wait(progress_.queryParity);
      progress_.queryParity ^= 1;
      if (group_ == 1 && !takesTurns_) return standBy();
      if constexpr (kPlanes > 1) {
        runInTurn();
      } else {
        runOverlapped();
      }
    }
    store();
  }

 private:
  /// The weights of one step meet their values while the next step's are found.
  __device__ WEFT_INLINE void runOverlapped() {
    await(0);
    startScores(job_.firstStep);
    ptx::awaitProducts();
    weigh(job_.firstStep);
    roundWeights();
    WEFT_NO_UNROLL
    for (int step = job_.firstStep + 1; step < job_.lastStep; ++step) {
      await(0);
      if (takesTurns_) ptx::awaitTurn(group_);
      startScores(step);
      await(1);
      startValues(values_, true);
      if (takesTurns_) ptx::giveTurn(1 - group_);
      ptx::awaitProducts<1>();
      weigh(step);
      finishValues(values_);
      roundWeights();
      if (__any_sync(~0U, softmax_.correction[0] != 1 || softmax_.correction[1] != 1))
        forEachValue([&](float& value, int, int, int row) { value *= softmax_.correction[row]; });
    }
    await(1);
    startValues(values_, true);
    finishValues(values_);
  }

  /// The tensor cores truncate their sums, so each step's are added to the others here.
  __device__ WEFT_INLINE void runInTurn() {
    WEFT_NO_UNROLL
    for (int step = job_.firstStep; step < job_.lastStep; ++step) {
      await(0);
      startScores(step);
      ptx::awaitProducts();
      weigh(step);
      roundWeights();
      Values added;
      await(1);
      startValues(added, false);
      finishValues(added);
      forEachValue([&](float& value, int part, int i, int row) {
        value = __fmaf_rn(value, softmax_.correction[row], added[part][i]);
      });
    }
  }

  /// For a group that has no rows.
  __device__ WEFT_INLINE void standBy() {
    arriveAsWarp(Shape::barriers().queryConsumed);
    WEFT_NO_UNROLL
    for (int step = job_.firstStep; step < job_.lastStep; ++step) {
      await(0);
      release(0);
      await(1);
      release(1);
    }
  }

  __device__ WEFT_INLINE void await(int side) const {
    Shape::barriers().loaded[side][progress_.rings[side].stage].wait(progress_.rings[side].parity);
  }
  __device__ WEFT_INLINE void release(int side) {
    arriveAsWarp(Shape::barriers().consumed[side][progress_.rings[side].stage]);
    progress_.rings[side].advance(Shape::kStages);
  }

  __device__ WEFT_INLINE void startScores(int step) {
    const ptx::MatrixDescriptor queries(sharedMemory(group_ * kGroupRows * int{kLineBytes}));
    const ptx::MatrixDescriptor keys(sharedMemory(Shape::offsetOf(0, progress_.rings[0].stage)));
    const auto place = [](int plane, int feature, int lines) {
      constexpr int kPiece = AttentionTile::kPieceFeatures;
      return (plane * Shape::kPieces + feature / kPiece) * lines * int{kLineBytes} + feature % kPiece * 2;
    };
    ptx::pin(scores_);
    ptx::beginProducts();
    WEFT_UNROLL
    for (int i = 0; i < kProducts * Features; i += kTerms) {
      ptx::multiplyShared<Element, false, false>(
          scores_, queries + place(leftPlane(i / Features), i % Features, AttentionTile::kRows),
          keys + place(rightPlane(i / Features), i % Features, kKeys), i != 0);
    }
    ptx::commitProducts();
    scorer_.prefetch(step * kKeys);
  }

  __device__ WEFT_INLINE void weigh(int step) {
    ptx::pin(scores_);
    release(0);
    if (step + 1 == job_.lastStep) arriveAsWarp(Shape::barriers().queryConsumed);
    const int firstKey = step * kKeys;
    if (!kIsScaled || params_.exponentScale == std::numbers::log2e_v<float>) scorer_.apply(scores_, firstKey);
    if (firstKey + kKeys > min(job_.firstRow + group_ * kGroupRows + 1 + params_.causalShift, params_.keys)) {
      const int ownKey = firstKey + static_cast<int>(threadIdx.x % 4) * 2;
      const int seen[2] = {min(row_ + 1 + params_.causalShift, params_.keys) - ownKey,
                           min(row_ + 9 + params_.causalShift, params_.keys) - ownKey};
      WEFT_UNROLL
      for (int i = 0; i < kKeys / 2; ++i) scores_[i] = i / 4 * 8 + i % 2 < seen[i / 2 % 2] ? scores_[i] : -INFINITY;
    }
    softmax_.add(scores_, params_.exponentScale);
  }

  __device__ WEFT_INLINE void roundWeights() {
    WEFT_UNROLL
    for (int i = 0; i < kKeys / 4; ++i) {
      float pair[2] = {scores_[2 * i], scores_[2 * i + 1]};
      WEFT_UNROLL
      for (int plane = 0; plane < kPlanes; ++plane) {
        const unsigned word = weights_[plane][i / 4][i % 4] = ptx::roundPair<Element>(pair[0], pair[1]);
        pair[0] -= __uint_as_float(word << 16);
        pair[1] -= __uint_as_float(word & 0xFFFF0000);
      }
    }
  }

  __device__ WEFT_INLINE void startValues(Values& sums, bool adds) {
    constexpr int kPieceBytes = kKeys * kLineBytes;
    const ptx::MatrixDescriptor values(sharedMemory(Shape::offsetOf(1, progress_.rings[1].stage)), kLineBytes,
                                       kPieceBytes);
    pinValues(sums);
    ptx::beginProducts();
    WEFT_UNROLL
    for (int i = 0; i < kProducts * kKeys; i += kTerms) {
      WEFT_UNROLL
      for (int part = 0; part < kValueParts; ++part) {
        ptx::multiplyGroup<Element, true>(
            sums[part], weights_[leftPlane(i / kKeys)][i % kKeys / kTerms],
            values + ((rightPlane(i / kKeys) * Shape::kPieces + 2 * part) * kPieceBytes + i % kKeys * int{kLineBytes}),
            adds || i != 0);
      }
    }
    ptx::commitProducts();
  }

  __device__ WEFT_INLINE void finishValues(Values& sums) {
    ptx::awaitProducts();
    pinValues(sums);
    release(1);
  }

  __device__ WEFT_INLINE void pinValues(Values& sums) {
    WEFT_UNROLL
    for (auto& part : sums) ptx::pin(part);
    WEFT_UNROLL
    for (int i = 0; i < kPlanes * kKeys / kTerms; ++i) ptx::pin(weights_[i % kPlanes][i / kPlanes]);
  }

  template <class Visit>
  __device__ WEFT_INLINE void forEachValue(const Visit& visit) {
    constexpr int kCount = Features / 2 / kValueParts;
    WEFT_UNROLL
    for (int i = 0; i < Features / 2; ++i) visit(values_[i / kCount][i % kCount], i / kCount, i % kCount, i / 2 % 2);
  }

  __device__ WEFT_INLINE void store() const {
    constexpr int kCount = Features / 2 / kValueParts;
    const int ownValue = static_cast<int>(threadIdx.x % 4) * 2;
    const int count = params_.values - ownValue;
    const Index origin = params_.batch.offset(params_.origins, job_.batch).at[0];
    WEFT_UNROLL
    for (int r = 0; r < 2; ++r) {
      const float total = softmax_.totalOf(r);
      const int row = row_ + 8 * r;
      if (row >= params_.rows) continue;
      const auto forEachPair = [&](const auto& visit) {
        WEFT_UNROLL
        for (int i = 2 * r; i < Features / 2; i += 4) {
          if (i / 4 * 8 < count) visit(i / 4 * 8, values_[i / kCount][i % kCount], values_[i / kCount][i % kCount + 1]);
        }
      };
      if (params_.summaries != nullptr) {
        const Index line = (Index{job_.batch} * params_.rows + row) * params_.splits.value() + job_.split;
        if (ownValue == 0) params_.summaries[line] = {softmax_.largest[r], total};
        float* to = params_.partialValues + line * Features + ownValue;
        forEachPair(
            [&](int value, float first, float second) { reinterpret_cast<float2&>(to[value]) = {first, second}; });
        continue;
      }
      const float inverse = 1 / total;
      const auto finished = [&](float value) { return total == 0 ? params_.ofMaskedRow : value * inverse; };
      const Index to = origin + row * params_.rowStrides.at[0] + ownValue * params_.valueStride;
      if (params_.storesPairs) {
        forEachPair([&](int value, float first, float second) {
          if constexpr (kPlanes > 1) {
            ptx::storeGlobal(to + 4 * value, float2{finished(first), finished(second)});
          } else {
            ptx::storeGlobal(to + 2 * value, ptx::roundPair<F>(finished(first), finished(second)));
          }
        });
      } else {
        forEachPair([&](int value, float first, float second) {
          *pointerAt<F>(to + value * params_.valueStride) = convert<F>(finished(first));
          if (value + 1 < count) *pointerAt<F>(to + (value + 1) * params_.valueStride) = convert<F>(finished(second));
        });
      }
    }
  }

  const Params& params_;
  const AttentionJob& job_;
  AttentionProgress& progress_;
  int group_;
  int row_;  ///< the first of this thread's two
  bool takesTurns_;
  Scorer<Params, kKeys> scorer_;
  OnlineSoftmax<kKeys / 2, kIsScaled && kPlanes == 1> softmax_;
  float scores_[kKeys / 2];
  unsigned weights_[kPlanes][kKeys / kTerms][4];
  Values values_ = {};
};

/// Code for other targets is empty, and tells the host so by its limit on threads.
template <class Params, int Features>
__global__ void __launch_bounds__(ptx::kIsHopper ? kAttentionThreads : kWarpSize, 1)
    attentionKernel(const __grid_constant__ Params params) {
  if constexpr (ptx::kIsHopper) {
    using Shape = AttentionShape<Params, Features>;
    constexpr int kConsumingWarps = 2 * kGroupThreads / kWarpSize;
    const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / kWarpSize), 0);
    if (ptx::isElected()) {
      AttentionBarriers& barriers = Shape::barriers();
      if (warp <= 2 * Shape::kStages) {
        const bool isQuery = warp == 2 * Shape::kStages;
        (isQuery ? barriers.queryLoaded : barriers.loaded[warp % 2][warp / 2]).initialise(1);
        (isQuery ? barriers.queryConsumed : barriers.consumed[warp % 2][warp / 2]).initialise(kConsumingWarps);
        ptx::fenceProxyAsync();
      }
      if (warp > kConsumingWarps) ptx::prefetchTensorMap(&params.maps[warp % 3]);
    }
    __syncthreads();
    ptx::awaitEarlierKernels();

    if (warp >= kConsumingWarps) {
      ptx::shrinkRegisters<40>();
      if (warp == kConsumingWarps) loadForAttention<Params, Features>(params);
    } else {
      ptx::growRegisters<232>();
      const int group = warp / 4;
      if (group == 1) ptx::giveTurn(0);
      AttentionProgress progress;
      params.template forEachJob<Shape::kKeys>(
          [&](const AttentionJob& job) { AttentionRows<Params, Features>(params, job, group, progress).run(); });
      if (group == 0) ptx::awaitTurn(0);
    }
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
