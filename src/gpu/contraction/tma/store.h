// The TMA kernel's store. Its threads walk a tile's sums in the output's order, and apply the epilogue to them.
#pragma once

#include "ring.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// The threads form a box, which four nested loops move over the tile. All blocks of a cluster share one such box.
template <class Params>
class TmaStore {
  using T = typename Params::Sum;
  using Tree = typename Params::Tree;
  using Axis = typename Params::Axis;
  static constexpr int kWidth = Params::kWidth;

 public:
  /// The blocks take turns by warps, so that all have work in a small tile.
  __device__ WEFT_INLINE TmaStore(const Params& params, int thread) : params_(params) {
    const TmaMainloop& mainloop = params.mainloop;
    const unsigned blocks = mainloop.isCluster ? mainloop.splits.value() : 1;
    const unsigned block = mainloop.isCluster ? mainloop.jobAt(blockIdx.x).split : 0;
    const unsigned rank = (thread / kWarpSize * blocks + block) * kWarpSize + thread % kWarpSize;
    WEFT_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Axis& axis = params.axes[i];
      const unsigned place = axis.threadsBefore.divide(rank);
      first_[i] = static_cast<int>(place - axis.threads.divide(place) * axis.threads.value()) * axis.lanes;
    }
    if (rank >= params.storingThreads) first_[3] = TmaSide::kLongestBox;
  }

  /// Where a tile starts, or this thread's part of it, and how far it reaches from there.
  struct Walk {
    Addresses<kWidth> addresses;
    int sums;
    int left[4];
  };

  __device__ WEFT_INLINE Walk walkOf(const TmaJob& job) const {
    const typename Params::Place place = params_.placeOf(job.tile);
    Walk walk{};
    WEFT_UNROLL
    for (int slot = 0; slot < kWidth; ++slot) walk.addresses.at[slot] = place.at[slot];
    walk.addresses.at[0] += job.split * params_.splitStride;
    WEFT_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Axis& axis = params_.axes[i];
      int start = 0;
      WEFT_UNROLL
      for (int coordinate = 0; coordinate < 4; ++coordinate)
        start += static_cast<int>(place.at[kWidth + TmaGrid::kFirstCoordinate + coordinate]) *
                 (axis.coordinate == coordinate);
      walk.left[i] = min(axis.box, axis.extent - start);
    }
    if (params_.mainloop.isPaired && params_.mainloop.rasterised(job.tile).isRepeat) walk.left[3] = 0;
    return walk;
  }

  /// One lane of the warp has the tile's `walkOf`.
  __device__ WEFT_INLINE Walk share(const Walk& held, int lane, int buffer) const {
    Walk walk{{}, buffer, {}};
    WEFT_UNROLL
    for (int slot = 0; slot < kWidth; ++slot) walk.addresses.at[slot] = __shfl_sync(~0U, held.addresses.at[slot], lane);
    WEFT_UNROLL
    for (int i = 0; i < 4; ++i) {
      walk.left[i] = __shfl_sync(~0U, held.left[i], lane) - first_[i];
      walk.addresses = moved(walk.addresses, params_.axes[i].strides, first_[i]);
      walk.sums += first_[i] * params_.axes[i].sumStride;
    }
    return walk;
  }

  __device__ WEFT_INLINE void run(const Walk& walk) const {
    const auto& [inner, second, third, fourth] = params_.axes;
    WEFT_NO_UNROLL
    for (int l = 0; l < walk.left[3]; l += fourth.step) {
      WEFT_NO_UNROLL
      for (int k = 0; k < walk.left[2]; k += third.step) {
        auto addresses = moved(moved(walk.addresses, fourth.strides, l), third.strides, k);
        int sums = walk.sums + l * fourth.sumStride + k * third.sumStride;
        WEFT_NO_UNROLL
        for (int j = 0; j < walk.left[1]; j += second.step) {
          if (Params::kLanes == 1 || params_.isPacked) {
            runLine<Params::kLanes>(addresses, sums, walk.left[0]);
          } else if constexpr (Params::kLanes > 1) {
            runLine<1>(addresses, sums, walk.left[0]);
          }
          addresses = moved(addresses, second.strides, second.step);
          sums += second.step * second.sumStride;
        }
      }
    }
  }

 private:
  template <int Lanes>
  __device__ WEFT_INLINE void runLine(const Addresses<kWidth>& origins, int sums, int count) const {
    constexpr int kBatch = Tree::kOperations == 0 ? 4 : Tree::kOperations <= 4 && Tree::kLoads <= 2 ? 2 : 1;
    const Axis& axis = params_.axes[0];
    WEFT_NO_UNROLL
    for (int first = 0; first < count; first += kBatch * axis.step) {
      // Beyond the edge it fetches the first again, as a branch would keep the loads apart.
      int places[kBatch];
      Fetched<Tree, Lanes> fetched[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) places[i] = first + i * axis.step < count ? first + i * axis.step : first;
      fetchSums(fetched, sums, places);
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const Addresses<kWidth> addresses = moved(origins, axis.strides, places[i]);
        forEachLeaf(fetched[i], [&]<class Leaf>(Fetched<Leaf, Lanes>& leaf) {
          if constexpr (Leaf::kSlot != Params::kSlot)
            LaneFetcher<(Lanes > 1), kWidth>{addresses, params_.laneStrides, Lanes - 1}(leaf);
        });
      }
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        Vec<typename Tree::Scalar, Lanes> values;
        WEFT_UNROLL
        for (int lane = 0; lane < Lanes; ++lane) values.lane[lane] = valueAt(params_.tree, fetched[i], lane);
        if (i == 0 || places[i] != first)
          storeLanes(origins.at[0] + Index{places[i]} * axis.strides.at[0], sizeof(values.lane[0]), Lanes > 1, Lanes,
                     values);
      }
    }
  }

  template <int Lanes, int Batch>
  __device__ WEFT_INLINE void fetchSums(Fetched<Tree, Lanes> (&fetched)[Batch], int sums,
                                        const int (&places)[Batch]) const {
    using W = AccumulatorOf<T>;
    const auto fetchAs = [&]<class U, bool AreNeighbours>() {
      WEFT_UNROLL
      for (int i = 0; i < Batch; ++i) {
        const Vec<U, Lanes> values = read<U, Lanes, AreNeighbours>(sums + places[i] * params_.axes[0].sumStride);
        forEachLeaf(fetched[i], [&]<class Leaf>(Fetched<Leaf, Lanes>& leaf) {
          if constexpr (Leaf::kSlot == Params::kSlot) {
            WEFT_UNROLL
            for (int lane = 0; lane < Lanes; ++lane) leaf.lane[lane] = convert<T>(values.lane[lane]);
          }
        });
      }
    };
    if (!std::is_same_v<T, W> && params_.mainloop.isCluster) {
      fetchAs.template operator()<W, false>();
    } else if (Lanes == 1 || params_.laneSumStride == sizeof(T)) {
      fetchAs.template operator()<T, true>();
    } else {
      fetchAs.template operator()<T, false>();
    }
  }

  template <class U, int Lanes, bool AreNeighbours>
  __device__ WEFT_INLINE Vec<U, Lanes> read(int first) const {
    constexpr int kBytes = AreNeighbours ? std::min<int>(sizeof(U) * Lanes, +kPackedBytes) : sizeof(U);
    Word<kBytes> words[sizeof(U) * Lanes / kBytes];
    WEFT_UNROLL
    for (int i = 0; i < int{sizeof(words)} / kBytes; ++i)
      words[i] = *sharedMemory<Word<kBytes>>(first + i * (AreNeighbours ? kBytes : params_.laneSumStride));
    Vec<U, Lanes> values;
    memcpy(static_cast<void*>(&values), words, sizeof(values));
    return values;
  }

  const Params& params_;
  int first_[4];  ///< along each axis
};

/// Adds the tiles of a cluster's blocks in their order, and gives each block the totals. `Threads` of each block call
/// it.
template <class Real, int Threads>
__device__ WEFT_INLINE void addClusterSums(const TmaMainloop& mainloop) {
  constexpr int kLanes = kPackedBytes / sizeof(Real);
  using Chunk = Bundle<Real, kLanes>;
  const auto blocks = static_cast<int>(mainloop.splits.value());
  const auto first = static_cast<int>(
      (threadIdx.x / kWarpSize * blocks + mainloop.jobAt(blockIdx.x).split) * kWarpSize + threadIdx.x % kWarpSize);
  WEFT_NO_UNROLL
  for (int byte = first * int{sizeof(Chunk)}; byte < mainloop.bufferBytes;
       byte += blocks * Threads * int{sizeof(Chunk)}) {
    Chunk parts[TmaTile::kMostClusterBlocks] = {};
    WEFT_UNROLL
    for (int block = 0; block < TmaTile::kMostClusterBlocks; ++block) {
      if (block < blocks) parts[block] = *ptx::inClusterBlock(sharedMemory<Chunk>(byte), block);
    }
    WEFT_UNROLL
    for (int i = kLanes; i < TmaTile::kMostClusterBlocks * kLanes; ++i)
      parts[0].lane[i % kLanes] = Add<Real>{}(parts[0].lane[i % kLanes], parts[i / kLanes].lane[i % kLanes]);
    WEFT_UNROLL
    for (int block = 0; block < TmaTile::kMostClusterBlocks; ++block) {
      if (block < blocks) *ptx::inClusterBlock(sharedMemory<Chunk>(byte), block) = parts[0];
    }
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
