// The TMA kernel's store. Its threads walk a tile's sums in the output's order, and apply the epilogue to them.
#pragma once

#include "ring.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Params>
class TmaStore {
  using T = typename Params::Sum;
  using Tree = typename Params::Tree;
  static constexpr int kWidth = Params::kWidth;
  static constexpr int kThreads = TmaMath::kStoringWarps * kWarpSize;

 public:
  __device__ WEFT_INLINE TmaStore(const Params& params, const TmaJob& job) : params_(params), split_(job.split) {
    const typename Params::Place place = params.placeOf(job.tile);
    WEFT_UNROLL
    for (int slot = 0; slot < kWidth; ++slot) origins_.at[slot] = place.at[slot];
    origins_.at[0] += job.split * params.splitStride;
    WEFT_UNROLL
    for (int axis = 0; axis < 4; ++axis) {
      left_[axis] = params.axes[axis].extent;
      WEFT_UNROLL
      for (int coordinate = 0; coordinate < 4; ++coordinate) {
        if (params.axes[axis].coordinate == coordinate)
          left_[axis] -= static_cast<int>(place.at[kWidth + TmaGrid::kFirstCoordinate + coordinate]);
      }
    }
  }

  /// The blocks of a cluster each store a share of the tile.
  __device__ WEFT_INLINE void run(const char* buffer, int thread) const {
    constexpr int kBatch = Tree::kOperations <= 4 && Tree::kLoads <= 2 ? 2 : 1;
    if (Params::kLanes == 1 || params_.isPacked) return walk<Params::kLanes, kBatch>(buffer, thread);
    if constexpr (Params::kLanes > 1) walk<1, kBatch>(buffer, thread);
  }

 private:
  template <int Lanes, int Batch>
  __device__ WEFT_INLINE void walk(const char* buffer, int thread) const {
    const bool isCluster = params_.mainloop.isCluster;
    const int blocks = isCluster ? static_cast<int>(params_.mainloop.splits.value()) : 1;
    const int step = blocks * kThreads;
    // The blocks take turns by warps, so that all have work in a small tile.
    const int warp = thread / kWarpSize * blocks + (isCluster ? static_cast<int>(split_) : 0);
    WEFT_NO_UNROLL
    for (int first = warp * kWarpSize + thread % kWarpSize; first < params_.vectors; first += Batch * step) {
      Fetched<Tree, Lanes> fetched[Batch];
      Index out[Batch];
      bool exists[Batch];
      WEFT_UNROLL
      for (int i = 0; i < Batch; ++i) {
        Addresses<kWidth> addresses = origins_;
        const char* sums = buffer;
        exists[i] = first + i * step < params_.vectors;
        auto rest = static_cast<unsigned>(first + i * step);
        WEFT_UNROLL
        for (int axis = 0; axis < 4; ++axis) {
          const typename Params::Axis& own = params_.axes[axis];
          const unsigned outer = axis < 3 ? own.count.divide(rest) : 0;
          const int index = static_cast<int>(rest - outer * own.count.value()) * (axis == 0 ? Lanes : 1);
          exists[i] = exists[i] && index < left_[axis];
          addresses = moved(addresses, own.strides, index);
          sums += index * own.sumStride;
          rest = outer;
        }
        out[i] = addresses.at[0];
        if (exists[i]) forEachLeaf(fetched[i], [&](auto& leaf) { this->fetch(leaf, addresses, sums); });
      }
      WEFT_UNROLL
      for (int i = 0; i < Batch; ++i) {
        if (!exists[i]) continue;
        Vec<typename Tree::Scalar, Lanes> values;
        WEFT_UNROLL
        for (int lane = 0; lane < Lanes; ++lane) values.lane[lane] = valueAt(params_.tree, fetched[i], lane);
        storeLanes(out[i], sizeof(values.lane[0]), params_.isPacked || Lanes > 1, Lanes, values);
      }
    }
  }

  template <class Leaf, int Lanes>
  __device__ WEFT_INLINE void fetch(Fetched<Leaf, Lanes>& leaf, const Addresses<kWidth>& addresses,
                                    const char* sums) const {
    if constexpr (Leaf::kSlot != Params::kSlot) {
      LaneFetcher<(Lanes > 1), kWidth>{addresses, params_.axes[0].strides, Lanes - 1}(leaf);
    } else if (!params_.mainloop.isCluster) {
      static_cast<Vec<T, Lanes>&>(leaf) = read<T, Lanes>(sums);
    } else {
      using W = AccumulatorOf<T>;
      auto total = read<W, Lanes>(ptx::inClusterBlock(sums, 0));
      for (unsigned block = 1; block < params_.mainloop.splits.value(); ++block) {
        const auto next = read<W, Lanes>(ptx::inClusterBlock(sums, block));
        WEFT_UNROLL
        for (int lane = 0; lane < Lanes; ++lane) total.lane[lane] = Add<W>{}(total.lane[lane], next.lane[lane]);
      }
      WEFT_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) leaf.lane[lane] = convert<T>(total.lane[lane]);
    }
  }

  template <class U, int Lanes>
  __device__ WEFT_INLINE Vec<U, Lanes> read(const char* first) const {
    Vec<U, Lanes> values;
    const int stride = params_.axes[0].sumStride;
    const auto copy = [&]<Index Bytes>(int step) {
      Word<Bytes> words[sizeof(values) / Bytes];
      WEFT_UNROLL
      for (int i = 0; i < int{sizeof(values) / Bytes}; ++i)
        words[i] = reinterpret_cast<const Word<Bytes>&>(first[i * step]);
      memcpy(static_cast<void*>(&values), words, sizeof(values));
    };
    constexpr Index kWholeBytes = std::min<Index>(sizeof(values), +kPackedBytes);
    if (Lanes == 1 || stride == sizeof(U)) {
      copy.template operator()<kWholeBytes>(kWholeBytes);
    } else {
      copy.template operator()<sizeof(U)>(stride);
    }
    return values;
  }

  const Params& params_;
  unsigned split_;
  Addresses<kWidth> origins_;
  int left_[4];  ///< along each axis, before the output's edge
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
