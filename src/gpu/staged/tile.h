// A block's tile in shared memory. Copies need no registers and no alignment, which keeps memory busy at any element
// size.
#pragma once

#include "../common/evaluate_tree.h"
#include "../common/ptx.h"
#include "exchange.h"
#include "params.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <int Width>
class TileRow;

template <int Width>
class StagedTile : public TileView<Width> {
 public:
  using TileView<Width>::TileView;

  /// Copies the inputs of a tree to shared memory. All threads call it.
  template <class Tree>
  __device__ WEFT_INLINE void load() const {
    ptx::awaitEarlierKernels();
    __syncthreads();
    const auto base = static_cast<int>(ptx::sharedAddress(sharedMemory()));
    WEFT_NO_UNROLL
    for (int input = 0; input < this->space().inputCount; ++input) {
      const Staging& staging = this->space().inputs[input];
      const Index corner = this->template cornerOf<Tree::kLoadedSlots>(staging.slot);
      // A chunk may start before the tensor, but not before its allocation, which is aligned.
      const auto copy = [](int to, Index from, int, int) { ptx::copyChunk(to, from); };
      const auto copyToEnd = [&](int to, Index from, int, int) { ptx::copyChunk(to, from, staging.end); };
      corner + staging.reach <= staging.end
          ? staging.forEachChunk(corner, this->parts(), threadIdx.x, copy, base)
          : staging.forEachChunk<1>(corner, this->parts(), threadIdx.x, copyToEnd, base);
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
    for (int first = 0; first < this->rows(); first += this->space().sharing.rowsAtOnce()) {
      visit(TileRow<Width>(*this, share, threads, first + threads.row));
    }
  }

  /// The same for a tile that has no more rows than the threads take at once.
  template <class Visit>
  __device__ WEFT_INLINE void withRow(const Visit& visit) const {
    const RowThreads threads(this->space().sharing);
    const TileShare<Width> share(*this, threads.place);
    visit(TileRow<Width>(*this, share, threads, threads.row));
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

  const StagedTile<Width>& tile;
  const Steps<Width>& addresses;
};

/// A thread's share of one row of a tile. The row may lie beyond the tile's edge, and then has no elements.
template <int Width>
class TileRow {
 public:
  __device__ WEFT_INLINE TileRow(const StagedTile<Width>& tile, const TileShare<Width>& share,
                                 const RowThreads& givenThreads, int row)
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
    if constexpr (requires { typename Reducer::Better; }) {
      if (!exists) return;
      share_.forEachLine(start, [&](const Steps<Width>& first, int count) {
        const int step = bestStep(reducer, tree, first, count);
        reducer.add(total, valueAt(tree, fetch<Tree>(moved(first, share_.space().step, step)), 0));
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

  /// The first step along a line that has its best value. Only the batch that won is searched for a position.
  template <class Reducer, class Tree>
  __device__ WEFT_INLINE int bestStep(const Reducer& reducer, const Tree& tree, const Steps<Width>& first,
                                      int count) const {
    constexpr int kBatch = 4;
    using Value = AccumulatorOf<decltype(Tree::Scalar::second)>;
    const auto valueOf = [&](int step) {
      return convert<Value>(valueAt(tree, fetch<Tree>(moved(first, share_.space().step, step)), 0).second);
    };
    Value best = valueOf(0);
    int winner = 0;
    const auto offer = [&](const Value& value, int step) {
      winner = reducer.replaces(value, best) ? step : winner;
      best = typename Reducer::Better{}(best, value);
    };
    int step = 0;
    WEFT_NO_UNROLL
    for (; step <= count - kBatch; step += kBatch) {
      Value value = valueOf(step);
      WEFT_UNROLL
      for (int i = 1; i < kBatch; ++i) value = typename Reducer::Better{}(value, valueOf(step + i));
      offer(value, step);
    }
    WEFT_NO_UNROLL
    for (; step < count; ++step) offer(valueOf(step), step);
    WEFT_NO_UNROLL
    while (winner + 1 < count && reducer.replaces(best, valueOf(winner))) ++winner;
    return winner;
  }

  template <class Tree, class Visit>
  __device__ WEFT_INLINE void walk(const Tree& tree, Steps<Width> next, int count, const Visit& visit) const {
    // As many elements at a time as the registers allow.
    constexpr int kBatch = Tree::kLoads > 2 || Tree::kOperations > 16       ? 1
                           : Tree::kWidestLoad > 4 && Tree::kOperations > 2 ? 2
                                                                            : 4;
    const Steps<Width>& step = share_.space().step;
    WEFT_NO_UNROLL
    for (; kBatch > 1 && count >= kBatch; count -= kBatch) {
      Fetched<Tree, 1> fetched[kBatch];
      int outputs[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i, next = moved(next, step, 1)) {
        fetched[i] = fetch<Tree>(next);
        outputs[i] = next.at[0];
      }
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) visit(valueAt(tree, fetched[i], 0), outputs[i]);
    }
    WEFT_NO_UNROLL
    for (; count > 0; --count, next = moved(next, step, 1)) visit(valueAt(tree, fetch<Tree>(next), 0), next.at[0]);
  }

  const StagedTile<Width>& tile_;
  const TileShare<Width>& share_;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
