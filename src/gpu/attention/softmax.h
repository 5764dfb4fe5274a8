// The online softmax of a thread's two rows. Of each 8 keys it has two neighbours: score 4 j + 2 r + c is that of its
// row r and of key 8 j + c after its first.
#pragma once

#include "params.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// Turns a thread's sums into scores, by the tree. Beyond an edge it reads the last row or key again.
template <class Params, int Keys>
class Scorer {
  using Tree = typename Params::Tree;
  static constexpr int kWidth = Params::kWidth;
  static constexpr int kBatch = 8;
  static constexpr int kMostSpecialisedOperands = 6;
  using Leaves = Fetched<Tree, 1>;

 public:
  __device__ WEFT_INLINE Scorer(const Params& params, const Addresses<kWidth>& origins, int row) : params_(params) {
    WEFT_UNROLL
    for (int r = 0; r < 2; ++r) {
      rows_[r] = moved(origins, params.rowStrides, min(row + 8 * r, params.rows - 1));
      forEachLeaf(ofRows_[r], [&]<class Leaf>(Fetched<Leaf, 1>& leaf) {
        if constexpr (Leaf::kSlot != Params::kSlot) read(leaf, rows_[r].at[Leaf::kSlot]);
      });
    }
  }

  /// Asks for the operands of a step while its product runs.
  __device__ WEFT_INLINE void prefetch(int firstKey) const {
    const int key = min(firstKey + static_cast<int>(threadIdx.x % 4) * (Keys / 4), params_.keys - 1);
    WEFT_UNROLL
    for (int slot = 1; slot < kWidth; ++slot) {
      if (slot == Params::kSlot || (Tree::kLoadedSlots >> slot & 1) == 0 || params_.keyStrides.at[slot] == 0) continue;
      for (const auto& row : rows_) ptx::prefetchNear(row.at[slot] + Index{key} * params_.keyStrides.at[slot]);
    }
  }

  __device__ WEFT_INLINE void apply(float (&scores)[Keys / 2], int firstKey) const {
    const bool isInside = firstKey + Keys <= params_.keys;
    const int ownKey = firstKey + static_cast<int>(threadIdx.x % 4) * 2;
    if (isInside && tryWithOneOperandOfKeys<1>(scores, ownKey)) return;
    WEFT_UNROLL
    for (int first = 0; first < Keys / 2; first += kBatch) {
      Leaves fetched[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) fetched[i] = ofRows_[i / 2 % 2];
      forEachLeaf(fetched[0], [&]<class Leaf>(Fetched<Leaf, 1>&) {
        if constexpr (Leaf::kSlot == Params::kSlot) {
          forEachOf<Leaf>(fetched,
                          [&](auto& leaf, int i) { leaf.lane[0] = convert<typename Params::Sum>(scores[first + i]); });
        } else if (params_.keyStrides.at[Leaf::kSlot] != 0) {
          fetchAlongKeys<Leaf>(fetched, ownKey, 2 * first, isInside);
        }
      });
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) scores[first + i] = convert<float>(valueAt(params_.tree, fetched[i], 0));
    }
  }

 private:
  /// Most masks and biases have one operand that follows the keys, and it is the same for all rows. With its slot known
  /// there is no branch, and the compiler shares all work that depends only on the row, or only on the key.
  template <int Slot>
  __device__ WEFT_INLINE bool tryWithOneOperandOfKeys(float (&scores)[Keys / 2], int ownKey) const {
    if constexpr (Slot >= kWidth || kWidth > kMostSpecialisedOperands) {
      return false;
    } else {
      if constexpr (Slot != Params::kSlot) {
        if (params_.slotOfKeys == Slot) {
          const Index first = rows_[0].at[Slot] + Index{ownKey} * params_.keyStrides.at[Slot];
          WEFT_UNROLL
          for (int i = 0; i < Keys / 2; ++i) {
            Leaves fetched = ofRows_[i / 2 % 2];
            forEachLeaf(fetched, [&]<class Leaf>(Fetched<Leaf, 1>& leaf) {
              if constexpr (Leaf::kSlot == Params::kSlot) leaf.lane[0] = convert<typename Params::Sum>(scores[i]);
              const Index stride = Leaf::kTreeKind == TreeKind::Load ? Leaf::kWidestLoad : params_.keyStrides.at[Slot];
              if (Leaf::kSlot == Slot) read(leaf, first + (i / 4 * 8 + i % 2) * stride);
            });
            scores[i] = convert<float>(valueAt(params_.tree, fetched, 0));
          }
          return true;
        }
      }
      return tryWithOneOperandOfKeys<Slot + 1>(scores, ownKey);
    }
  }

  template <class Leaf>
  __device__ WEFT_INLINE static void read(Fetched<Leaf, 1>& leaf, Index address) {
    if constexpr (Leaf::kTreeKind == TreeKind::Position) {
      leaf = {address, 0, 0};
    } else {
      leaf.lane[0] = *pointerAt<const typename Leaf::Scalar>(address);
    }
  }

  template <class Leaf, class Visit>
  __device__ WEFT_INLINE static void forEachOf(Leaves (&fetched)[kBatch], const Visit& visit) {
    WEFT_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      forEachLeaf(fetched[i], [&]<class Other>(Fetched<Other, 1>& leaf) {
        if constexpr (std::is_same_v<Other, Leaf>) visit(leaf, i);
      });
    }
  }

  template <class Leaf>
  __device__ WEFT_INLINE void fetchAlongKeys(Leaves (&fetched)[kBatch], int ownKey, int offset, bool isInside) const {
    constexpr int kSlot = Leaf::kSlot;
    constexpr int kSize = Leaf::kTreeKind == TreeKind::Load ? Leaf::kWidestLoad : 1;
    const int stride = params_.keyStrides.at[kSlot];
    const auto keyOf = [offset](int i) { return offset + i / 4 * 8 + i % 2; };
    const auto dense = [&](int row, int i) { return rows_[row].at[kSlot] + Index{ownKey} * kSize + keyOf(i) * kSize; };
    if (!isInside || stride != kSize) {
      forEachOf<Leaf>(fetched, [&](auto& leaf, int i) {
        read(leaf, rows_[i / 2 % 2].at[kSlot] + Index{min(ownKey + keyOf(i), params_.keys - 1)} * stride);
      });
    } else if (params_.rowStrides.at[kSlot] == 0) {
      forEachOf<Leaf>(fetched, [&](auto& leaf, int i) { read(leaf, dense(0, i)); });
    } else {
      forEachOf<Leaf>(fetched, [&](auto& leaf, int i) { read(leaf, dense(i / 2 % 2, i)); });
    }
  }

  const Params& params_;
  Addresses<kWidth> rows_[2];
  Leaves ofRows_[2] = {};  ///< at key 0, which is all there is of an operand that repeats along the keys
};

/// A weight is 2^((score - base) * scale - offset). The largest score so far is in the base, which is exact. With
/// `FusesOffset` it is in the offset while that rounds harmlessly, which saves an instruction for each score.
template <int Count, bool FusesOffset>
class OnlineSoftmax {
 public:
  /// Turns scores into weights. All earlier weights must then be multiplied by their row's `correction`.
  __device__ WEFT_INLINE void add(float (&scores)[Count], float scale) {
    constexpr float kLargestOffset = 1024;
    WEFT_UNROLL
    for (int r = 0; r < 2; ++r) {
      float halves[2] = {largest[r], scores[2 * r]};
      WEFT_UNROLL
      for (int i = 1; i < Count / 2; ++i) halves[i % 2] = fmaxf(halves[i % 2], scores[i / 2 * 4 + 2 * r + i % 2]);
      float now = fmaxf(halves[0], halves[1]);
      now = fmaxf(now, __shfl_xor_sync(~0U, now, 1));
      now = fmaxf(now, __shfl_xor_sync(~0U, now, 2));
      const float reference = now == -INFINITY ? 0 : now;
      const bool isFused = FusesOffset && fabsf(reference * scale) < kLargestOffset;
      const float base = isFused ? 0 : reference;
      const float offset = isFused ? __fmul_rn(reference, scale) : 0;
      correction[r] = largest[r] == -INFINITY ? 0 : ptx::powerOfTwo((base_[r] - base) * scale + (offset_[r] - offset));
      largest[r] = now;
      base_[r] = base;
      offset_[r] = offset;
    }
    if (!FusesOffset || __any_sync(~0U, base_[0] != 0 || base_[1] != 0)) {
      WEFT_UNROLL
      for (int i = 0; i < Count; ++i) scores[i] -= base_[i / 2 % 2];
    }
    float sums[4] = {};
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      scores[i] = ptx::powerOfTwo(FusesOffset ? __fmaf_rn(scores[i], scale, -offset_[i / 2 % 2]) : scores[i] * scale);
      sums[i % 4] = i < 4 ? scores[i] : sums[i % 4] + scores[i];
    }
    WEFT_UNROLL
    for (int r = 0; r < 2; ++r) totals_[r] = __fmaf_rn(totals_[r], correction[r], sums[2 * r] + sums[2 * r + 1]);
  }

  /// All lanes call it.
  __device__ WEFT_INLINE float totalOf(int row) const {
    const float pair = totals_[row] + __shfl_xor_sync(~0U, totals_[row], 1);
    return pair + __shfl_xor_sync(~0U, pair, 2);
  }

  float largest[2] = {-INFINITY, -INFINITY};
  float correction[2] = {};

 private:
  float base_[2] = {};
  float offset_[2] = {};
  float totals_[2] = {};
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
