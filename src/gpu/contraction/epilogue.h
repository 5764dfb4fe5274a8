// A contraction's store. Sums pass through shared memory, so that they leave in the output's order, and through the
// element-wise work that follows the product.
#pragma once

#include "../common/evaluate_tree.h"
#include "mainloop_params.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// The sums, as T, are operand `Slot` of the tree.
template <class T, class TreeType, int Slot>
struct EpilogueParams {
  using Factor = T;
  using Tree = TreeType;
  static constexpr int kSlot = Slot;
  static constexpr int kWidth = Tree::kOperands;

  static constexpr int kLanes =
      !Number<T> ? 1 : ContractionTiles::storedLanes(std::max<Index>(Tree::kWidestLoad, sizeof(typename Tree::Scalar)));

  EpilogueParams(const Tree& given, const ContractionProblem& problem, const ContractionTiles& tiles,
                 Index givenSplitStride)
      : tree(given),
        splitStride(givenSplitStride),
        isPacked(splitStride % kPackedBytes == 0 && tiles.storesVectors(problem, kLanes)),
        lineBits(tiles.storedLineBits(problem.operands[0].type->size, isPacked ? kLanes : 1)),
        strides({tiles.outFastest().strides(0), std::size_t{kWidth}}),
        origins(problem.addresses),
        m(tiles.m, 0),
        n(tiles.n),
        batch(problem.batch) {}

  void listAddresses(AddressList& list) { list.add(origins); }

  Tree tree;
  Index splitStride;  ///< if not 0, the sums are partial ones, stored as they are and this far from the next split's
  bool isPacked;      ///< a thread takes kLanes neighbours
  int lineBits;       ///< a warp had best store 2^lineBits lines at once
  Steps<kWidth> strides;
  Addresses<kWidth> origins;
  TilingParams<kWidth> m;
  LoopParams<kWidth, kMaxGroupLoops> n;
  LoopParams<kWidth> batch;
};

template <class Epilogue>
struct ContractionParams {
  void listAddresses(AddressList& list) { list.add(mainloop, epilogue); }

  MainloopParams mainloop;
  Epilogue epilogue;
};

/// A tile's sums, as lines along the output's faster index. Padding and a skew spread them over the banks.
template <class W, int Rows, int Columns>
struct SumsTile {
  struct Row {
    __device__ W& operator[](int column) const { return first[column * step]; }
    W* first;
    int step;
  };

  /// A tile of several parts has one of these for each, side by side.
  __device__ WEFT_INLINE Row rowOf(const MainloopParams& mainloop, int row) {
    const auto entry = static_cast<unsigned>(mainloop.m.entryBySecond(row));
    return this[entry / Rows].entryOf(mainloop, entry % Rows);
  }
  __device__ WEFT_INLINE Row entryOf(const MainloopParams& mainloop, int entry) {
    return mainloop.outRunsAlongM ? Row{sums + entry + entry / kWarpSize * 4, kColumnPitch}
                                  : Row{sums + entry * kRowPitch, 1};
  }

  static constexpr int kColumnPitch = Rows + 12;
  static constexpr int kRowPitch = Columns + 4;
  alignas(32) W sums[std::max(Rows * kRowPitch, Columns* kColumnPitch)];
};

/// Threads lie along the output's faster index, and step along the other, whose offsets are in a table.
template <class Epilogue, int Rows, int Columns, int Threads>
class TileEpilogue {
  using T = typename Epilogue::Factor;
  using W = AccumulatorOf<T>;
  using Tree = typename Epilogue::Tree;
  static constexpr int kWidth = Epilogue::kWidth;
  static constexpr int kLaneBits = floorLog2(Epilogue::kLanes);
  static constexpr int kThreadBits = floorLog2(Threads);
  static constexpr int kRowBits = floorLog2(Rows);
  static constexpr int kColumnBits = ceilLog2(Columns);
  static constexpr int kEvenColumnBits = floorLog2(Columns & -Columns);

 public:
  using Tile = SumsTile<W, Rows, Columns>;
  struct Table {
    __device__ Index* of(int slot) { return offsets[slot > Epilogue::kSlot ? slot - 1 : slot]; }
    Index offsets[kWidth - 1][std::max(Rows, Columns)];
  };

  /// Fills the table. The threads must meet before they run.
  __device__ WEFT_INLINE TileEpilogue(const ContractionParams<Epilogue>& params, const ContractionJob& job, int part,
                                      Tile& tile, Table& table, int thread)
      : params_(params), tile_(tile), table_(table) {
    const Epilogue& store = params.epilogue;
    const bool alongM = params.mainloop.outRunsAlongM;
    const Index firstColumn = Index{job.columnTile} * params.mainloop.columns;
    const auto columns = static_cast<int>(min(store.n.size() - firstColumn, Index{params.mainloop.columns}));
    const Addresses<kWidth> base = store.batch.offset(store.origins, job.batch);
    const int lanes = store.isPacked ? Epilogue::kLanes : 1;
    const int acrossBits = (alongM ? kRowBits : kColumnBits) - (store.isPacked ? kLaneBits : 0);
    const int stepBits = kThreadBits - acrossBits;
    // Where the tile's runs are short, a warp goes on to the next lines, which may continue them in memory.
    const int lowBits = alongM && store.m.secondBits > 0
                            ? std::clamp(store.m.firstBits - (kRowBits - acrossBits), 0, acrossBits)
                            : acrossBits;
    const int across = ((thread & ((1 << lowBits) - 1)) | (thread >> (lowBits + stepBits) << lowBits)) * lanes;
    const int row = alongM ? across : thread % Rows;
    const int column = alongM ? thread : across;
    Addresses<kWidth> ofRow = store.m.locate(base, job.rowTile, part * Rows + row);
    Addresses<kWidth> ofColumn = store.n.offset({}, firstColumn + column);
    ofRow.at[0] += job.split * store.splitStride;
    if (column >= columns) ofColumn.at[0] = kBeyondEdge;
    WEFT_UNROLL
    for (int slot = 0; slot < kWidth; ++slot) {
      own_.at[slot] = alongM ? ofRow.at[slot] : ofColumn.at[slot];
      if (slot != Epilogue::kSlot && thread < (alongM ? Columns : Rows))
        table.of(slot)[thread] = alongM ? ofColumn.at[slot] : ofRow.at[slot];
    }
    // Passes add to the lines that a warp has already, for as long as whole batches of steps divide the tile.
    const int batchBits = Epilogue::kLanes > 1 && store.isPacked ? 2 : 3;
    passBits_ = max(0, min(store.lineBits - max(0, min(stepBits, kWarpBits - lowBits)),
                           (alongM ? kEvenColumnBits : kRowBits) - batchBits - stepBits));
    step_ = 1 << (stepBits + passBits_);
    first_ = (thread >> lowBits & ((1 << stepBits) - 1)) << passBits_;
    across_ = across;
    lines_ = alongM ? columns : Rows;
  }

  /// All threads call it. With several passes, a warp's lanes share out the lines of a few of them in each.
  __device__ WEFT_INLINE void run() const {
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    const int width = kWarpSize >> passBits_;
    WEFT_NO_UNROLL
    for (int owner = lane & (width - 1); owner < kWarpSize; owner += width) {
      Walk walk{own_, {}, first_};
      int across = across_;
      if (passBits_ > 0) {
        WEFT_UNROLL
        for (int slot = 0; slot < kWidth; ++slot) {
          if (slot != Epilogue::kSlot) walk.own.at[slot] = __shfl_sync(~0U, own_.at[slot], owner);
        }
        across = __shfl_sync(~0U, across_, owner);
        walk.first = __shfl_sync(~0U, first_, owner) + (lane << passBits_ >> kWarpBits);
      }
      walk.sums = params_.mainloop.outRunsAlongM ? tile_.entryOf(params_.mainloop, across)
                                                 : Line{tile_.sums + across, Tile::kRowPitch};
      if (walk.own.at[0] > kBeyondEdge / 2) runPass(walk);
    }
  }

 private:
  using Line = typename SumsTile<W, Rows, Columns>::Row;

  /// A thread's place along the output's faster index, and its lines along the other.
  struct Walk {
    Addresses<kWidth> own;
    Line sums;
    int first;
  };

  __device__ Index addressOf(const Walk& walk, int slot, int line) const {
    return walk.own.at[slot] + table_.of(slot)[line];
  }

  __device__ WEFT_INLINE void runPass(const Walk& walk) const {
    if (!std::is_same_v<T, W> && params_.epilogue.splitStride != 0) {
      for (int line = walk.first; line < lines_; line += step_) {
        const Index address = addressOf(walk, 0, line);
        for (int lane = 0; address >= 0 && lane < (params_.epilogue.isPacked ? Epilogue::kLanes : 1); ++lane)
          pointerAt<W>(address)[lane] = (&walk.sums[line])[lane];
      }
    } else if (Epilogue::kLanes > 1 && params_.epilogue.isPacked) {
      constexpr int kMostBatch = std::min(Rows * Columns / Threads / Epilogue::kLanes, 4);
      runLines<Epilogue::kLanes, Tree::kOperations <= 4 && Tree::kLoads <= 2 ? kMostBatch : 1>(walk);
    } else {
      runLines<1, Tree::kLoads == 1 && Tree::kOperations <= 2 ? 8 : 4>(walk);
    }
  }

  /// Batches divide the tile, so they may pass its edge but not its end.
  template <int Lanes, int Batch>
  __device__ WEFT_INLINE void runLines(const Walk& walk) const {
    WEFT_NO_UNROLL
    for (int first = walk.first; first < lines_; first += Batch * step_) {
      Fetched<Tree, Lanes> fetched[Batch];
      Index out[Batch];
      WEFT_UNROLL
      for (int i = 0; i < Batch; ++i) {
        out[i] = addressOf(walk, 0, first + i * step_);
        forEachLeaf(fetched[i], [&](auto& leaf) { this->fetch(walk, leaf, first + i * step_, out[i] >= 0); });
      }
      WEFT_UNROLL
      for (int i = 0; i < Batch; ++i) {
        if (out[i] < 0) continue;
        Vec<typename Tree::Scalar, Lanes> values;
        WEFT_UNROLL
        for (int lane = 0; lane < Lanes; ++lane) values.lane[lane] = valueAt(params_.epilogue.tree, fetched[i], lane);
        storeLanes(out[i], sizeof(values.lane[0]), Lanes > 1, Lanes, values);
      }
    }
  }

  template <class U, int Slot, int Lanes>
  __device__ WEFT_INLINE void fetch(const Walk& walk, Fetched<Load<U, Slot>, Lanes>& leaf, int line,
                                    bool exists) const {
    if constexpr (Slot == Epilogue::kSlot) {
      struct alignas(Lanes == 1 ? alignof(W) : std::min<std::size_t>(std::bit_floor(sizeof(W)) * Lanes, 16)) Neighbours
          : Vec<W, Lanes> {};
      const auto sums = reinterpret_cast<const Neighbours&>(walk.sums[line]);
      WEFT_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) leaf.lane[lane] = convert<T>(sums.lane[lane]);
    } else if (exists) {
      fetchFromMemory<Slot, Lanes>(walk, leaf, line);
    }
  }
  template <int Slot, bool MayBeTable, int Lanes>
  __device__ WEFT_INLINE void fetch(const Walk& walk, Fetched<Position<Slot, MayBeTable>, Lanes>& leaf, int line,
                                    bool) const {
    fetchFromMemory<Slot, Lanes>(walk, leaf, line);
  }

  template <int Slot, int Lanes, class Leaf>
  __device__ WEFT_INLINE void fetchFromMemory(const Walk& walk, Leaf& leaf, int line) const {
    Addresses<kWidth> addresses;
    addresses.at[Slot] = addressOf(walk, Slot, line);
    LaneFetcher<(Lanes > 1), kWidth>{addresses, params_.epilogue.strides, Lanes - 1}(leaf);
  }

  const ContractionParams<Epilogue>& params_;
  Tile& tile_;
  Table& table_;
  Addresses<kWidth> own_;
  int across_;
  int first_;
  int step_;
  int passBits_;
  int lines_;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
