// A block's tile in shared memory. Copies need no registers and no alignment, which keeps memory busy at any element
// size.
#pragma once

#include "evaluate_tree.h"
#include "exchange.h"
#include "ptx.h"
#include "tile_space.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

template <int Width>
class TileRow;

template <int Width>
class Tile : public TileView<Width> {
 public:
  using TileView<Width>::TileView;

  /// All threads call it.
  __device__ WEFT_INLINE void load() const {
    ptx::awaitEarlierKernels();
    __syncthreads();
    WEFT_NO_UNROLL
    for (int input = 0; input < this->space().inputCount; ++input) {
      const Staging& staging = this->space().inputs[input];
      // A chunk may start before the tensor, but not before its allocation, which is aligned.
      staging.forEachChunk(this->cornerOf(staging.slot), this->parts(), threadIdx.x,
                           [end = staging.end](int shared, Index global, int, int) {
                             ptx::copyChunk(sharedMemory(shared), global, end);
                           });
    }
    ptx::awaitCopies();
    __syncthreads();
  }

  /// Calls `visit(row)` for the thread's rows. All threads do so equally often, some with rows that do not exist.
  template <class Visit>
  __device__ WEFT_INLINE void forEachRow(const Visit& visit) const {
    const RowThreads threads(this->space().sharing);
    const TileShare<Width> share(*this, threads.place);
    WEFT_NO_UNROLL
    for (int first = 0; first < this->rows(); first += 1 << this->space().sharing.rowBits) {
      visit(TileRow<Width>(*this, share, threads, first + threads.row));
    }
  }

  /// Copies the output's tile to memory. All threads call it.
  template <class T>
  __device__ WEFT_INLINE void store() const {
    using Unit = Word<std::min<Index>(alignof(T), +kPackedBytes)>;
    __syncthreads();
    const Staging& output = this->space().output;
    const auto owns = this->ownsChunk();
    output.forEachEdge(this->cornerOf(0), this->parts(), threadIdx.x, blockDim.x,
                       [&](int shared, Index global, int first, int last) {
                         if (!owns(global, first)) return;
                         WEFT_UNROLL
                         for (int at = 0; at < kPackedBytes; at += sizeof(Unit)) {
                           if (at >= first && at < last)
                             ptx::storeGlobal(global + at, *sharedMemory<Unit>(shared + at));
                         }
                       });
    output.forEachChunk(this->cornerOf(0), this->parts(), threadIdx.x,
                        [&](int shared, Index global, int first, int last) {
                          if (first <= 0 && last >= kPackedBytes && owns(global, first))
                            ptx::storeGlobal(global, *sharedMemory<uint4>(shared));
                        });
  }
};

template <int Width>
struct TileFetcher {
  template <class T, int Slot>
  __device__ WEFT_INLINE void operator()(Fetched<Load<T, Slot>, 1>& value) const {
    value.lane[0] = *sharedMemory<const T>(addresses.at[Slot]);
  }
  template <int Slot, bool MayBeTable>
  __device__ WEFT_INLINE void operator()(Fetched<Position<Slot, MayBeTable>, 1>& position) const {
    position = {tile.cornerOf(Slot) + addresses.at[Slot], 0, 0};
  }

  const Tile<Width>& tile;
  const Steps<Width>& addresses;
};

/// A thread's share of one row of a tile. The row may lie beyond the tile's edge, and then has no elements.
template <int Width>
class TileRow {
 public:
  __device__ WEFT_INLINE TileRow(const Tile<Width>& tile, const TileShare<Width>& share, const RowThreads& givenThreads,
                                 int row)
      : threads(givenThreads),
        index(row),
        exists(row < tile.rows()),
        start(share.rowAt(row)),
        tile_(tile),
        share_(share) {}

  /// Calls `visit(value, output)` for each element, with the address of its result in shared memory.
  template <class Tree, class Visit>
  __device__ WEFT_INLINE void forEach(const Tree& tree, const Visit& visit) const {
    if (exists)
      share_.forEachLine(start, [&](const Steps<Width>& first, int count) { walk(tree, first, count, visit); });
  }

  template <class Reducer, class Tree>
  __device__ WEFT_INLINE void addTo(typename Reducer::Accumulator& total, const Reducer& reducer,
                                    const Tree& tree) const {
    using Input = typename Reducer::Input;
    if constexpr (requires(Input value) { reducer.replaces(value, value); }) {
      if (!exists) return;
      share_.forEachLine(start, [&](const Steps<Width>& first, int count) {
        Input best = valueAt(tree, fetch<Tree>(first), 0);
        int bestStep = 0;
        int step = 0;
        walk(tree, first, count, [&](const Input& value, int) {
          const bool isBetter = reducer.replaces(value, best);
          best.second = isBetter ? value.second : best.second;
          bestStep = isBetter ? step : bestStep;
          ++step;
        });
        // Finding its position once is cheaper than carrying it along.
        best.first = valueAt(tree, fetch<Tree>(moved(first, share_.space().step, bestStep)), 0).first;
        reducer.add(total, best);
      });
    } else {
      forEach(tree, [&](const Input& value, int) {
        requireDeviceCode(reducer, value);
        reducer.add(total, value);
      });
    }
  }

  const RowThreads& threads;
  const int index;
  const bool exists;
  const Steps<Width> start;

 private:
  template <class Tree>
  __device__ WEFT_INLINE Fetched<Tree, 1> fetch(const Steps<Width>& addresses) const {
    Fetched<Tree, 1> fetched;
    forEachLeaf(fetched, TileFetcher<Width>{tile_, addresses});
    return fetched;
  }

  template <class Tree, class Visit>
  __device__ WEFT_INLINE void walk(const Tree& tree, Steps<Width> next, int count, const Visit& visit) const {
    constexpr int kBatch = Tree::kLoads <= 2 && Tree::kOperations <= 16 ? 4 : 1;
    const Steps<Width>& step = share_.space().step;
    WEFT_NO_UNROLL
    for (; kBatch > 1 && count >= kBatch; count -= kBatch, next = moved(next, step, kBatch)) {
      Fetched<Tree, 1> fetched[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) fetched[i] = fetch<Tree>(moved(next, step, i));
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) visit(valueAt(tree, fetched[i], 0), next.at[0] + i * step.at[0]);
    }
    WEFT_NO_UNROLL
    for (; count > 0; --count, next = moved(next, step, 1)) visit(valueAt(tree, fetch<Tree>(next), 0), next.at[0]);
  }

  const Tile<Width>& tile_;
  const TileShare<Width>& share_;
};

}  // namespace weft::detail::gpu
#endif
