// A thread's passes over the folded loops, as plan/sweep.h lays them out.
#pragma once

#include "../plan/sweep.h"
#include "evaluate_tree.h"
#include "exchange.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

/// The last two of the Width addresses count the loops of the lanes and of the batch.
template <int Width>
struct Sweep {
  /// `count` is the number of elements that go into a result.
  Sweep(const Nest& nest, const SweepPlan& plan, Index givenCount)
      : origins(nest.addresses),
        lanes(plan.lanes),
        batch(plan.batch),
        lanesAreFolded(plan.lanesAreFolded),
        lowBits(plan.lowBits),
        keptBits(plan.keptBits),
        count(givenCount),
        tiles(plan.tiles(nest)),
        kept(nest.kept),
        folded(nest.folded) {}

  Addresses<Width> origins;
  Lanes<Width> lanes;
  Lanes<Width> batch;
  bool lanesAreFolded;
  int lowBits;
  int keptBits;
  Index count;
  Index tiles;
  Space<Width> kept;
  Space<Width> folded;
};

template <class Reducer>
inline constexpr bool kIgnoresRepeats = requires { Reducer::kIgnoresRepeats; };

template <int Lanes, int Width>
class SweepThread {
 public:
  /// Covers folded indices [first, last) of a tile.
  __device__ WEFT_INLINE SweepThread(const Sweep<Width>& sweep, Index tile, Index first, Index last) : sweep_(sweep) {
    const Index kept = (tile << sweep.keptBits) + ((threadIdx.x >> sweep.lowBits) & ((1 << sweep.keptBits) - 1));
    const unsigned low = threadIdx.x & ((1 << sweep.lowBits) - 1);
    hasResult_ = kept < sweep.kept.size();
    base_ = sweep.kept.offset(sweep.origins, kept);
    first_ = first + (low | (threadIdx.x >> (sweep.lowBits + sweep.keptBits) << sweep.lowBits));
    last_ = hasResult_ ? last : 0;
  }

  __device__ const Addresses<Width>& base() const { return base_; }

  /// The number of results that this thread is to store.
  __device__ int resultCount() const {
    if (!hasResult_ || (threadIdx.x & foldedBits()) != 0) return 0;
    return sweep_.lanesAreFolded ? 1 : sweep_.lanes.countAt(base_.at[Width - 2]);
  }

  template <class Tree, class Use>
  __device__ WEFT_INLINE void forEachChunk(const Use& use) const {
    // Enough loads to cover memory's latency, and few enough to stay in registers.
    constexpr int kValuesInFlight = 16;
    constexpr int kAtOnce =
        Lanes == 1 ? 1 : 1 << floorLog2(kValuesInFlight / (std::max(Lanes, 4) * std::max(Tree::kLoads, 1)));
    WEFT_NO_UNROLL
    for (Index index = first_; index < last_; index += blockDim.x >> sweep_.keptBits) {
      const Addresses<Width> start = sweep_.folded.offset(base_, index);
      const int members = sweep_.batch.countAt(start.at[Width - 1]);
      int first = 0;
      WEFT_NO_UNROLL
      do {
        Chunk<Tree, Lanes, Width> chunks[kAtOnce];
        WEFT_UNROLL
        for (int i = 0; i < kAtOnce; ++i) {
          chunks[i].exists = i == 0 || first + i < members;
          chunks[i].addresses = moved(start, sweep_.batch.strides, i == 0 ? first : min(first + i, members - 1));
          chunks[i].count = sweep_.lanes.countAt(chunks[i].addresses.at[Width - 2]);
        }
        useChunks(chunks, sweep_.lanes, use);
        first += kAtOnce;
      } while (kAtOnce < kSweepBatch && first < members);
    }
  }

  /// Each lane's total over the block's threads, or the first lane's if the lanes are folded. All threads call it.
  template <class Reducer, class Tree>
  __device__ WEFT_INLINE auto reduce(const Reducer& reducer, const Tree& tree) const {
    using Total = typename Reducer::Accumulator;
    Vec<Total, Lanes> totals = starts(reducer, std::make_index_sequence<Lanes>{});
    forEachChunk<Tree>([&](const auto& chunk) {
      WEFT_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) {
        const typename Reducer::Input value = valueAt(tree, chunk.fetched, lane);
        requireDeviceCode(reducer, value);
        if (kIgnoresRepeats<Reducer> || lane < chunk.usedLanes()) reducer.add(totals.lane[lane], value);
      }
    });
    if constexpr (Reducer::kMergeable) {
      if (Lanes == 1 || sweep_.lanesAreFolded) {
        WEFT_UNROLL
        for (int lane = 1; lane < Lanes; ++lane) reducer.merge(totals.lane[0], totals.lane[lane]);
        mergeAcross(reducer, totals.lane[0], foldedBits(), sharedMemory<Total>());
      } else {
        WEFT_NO_UNROLL
        for (unsigned bits = foldedBits(); bits != 0; bits &= bits - 1) {
          const auto others = exchange(totals, bits & -bits, sharedMemory<Vec<Total, Lanes>>());
          WEFT_UNROLL
          for (int lane = 0; lane < Lanes; ++lane) reducer.merge(totals.lane[lane], others.lane[lane]);
        }
      }
    }
    return totals;
  }

 private:
  __device__ unsigned foldedBits() const {
    return (blockDim.x - 1) & ~(((1U << sweep_.keptBits) - 1) << sweep_.lowBits);
  }

  template <class Reducer, std::size_t... I>
  __device__ static Vec<typename Reducer::Accumulator, Lanes> starts(const Reducer& reducer,
                                                                     std::index_sequence<I...>) {
    return {{(static_cast<void>(I), reducer.start())...}};
  }

  const Sweep<Width>& sweep_;
  Addresses<Width> base_;
  Index first_;
  Index last_;
  bool hasResult_;
};

}  // namespace weft::detail::gpu
#endif
