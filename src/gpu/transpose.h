// Element-wise work whose inputs disagree with the destination on the fastest axis. Such inputs are read along their
// own fastest axis into a tile of shared memory. Rows run along the destination, and columns along those inputs.
#pragma once

#include "../plan/tiling.h"
#include "evaluate_tree.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

template <class Tree>
struct TransposeParams {
  static constexpr int kWidth = Tree::kOperands;
  static constexpr int kItems = std::clamp<int>(64 / std::max(Tree::kWidestLoad, 1), 4, 16);
  static constexpr int kDirect = -1;

  /// Elements between a tile's columns, so that both phases avoid bank conflicts.
  EIGEN_DEVICE_FUNC static int pitchOf(int rowBits, Index size) {
    return (1 << rowBits) + (size < 4 ? 4 / static_cast<int>(size) : 1);
  }

  Tree tree;
  int rowBits;
  int columnBits;
  Divisor rowTiles;
  unsigned tiles;
  int stagedAt[kWidth];  ///< each operand's tile in shared memory, or kDirect
  Addresses<kWidth> origins;
  Space<kWidth> rows;
  Space<kWidth> columns;
};

/// One tile. Shared memory starts with each operand's address in every row and offset in every column.
template <class Tree>
class TransposeTile {
  using Params = TransposeParams<Tree>;
  static constexpr int kWidth = Params::kWidth;

 public:
  __device__ TransposeTile(const Params& params, unsigned tile)
      : params_(params), entries_((1 << params.rowBits) + (1 << params.columnBits)) {
    const unsigned columnTile = params.rowTiles.divide(tile);
    const Index firstRow = Index{tile - columnTile * params.rowTiles.value()} << params.rowBits;
    const Index firstColumn = Index{columnTile} << params.columnBits;
    rows_ = static_cast<int>(min(params.rows.size() - firstRow, Index{1} << params.rowBits));
    columns_ = static_cast<int>(min(params.columns.size() - firstColumn, Index{1} << params.columnBits));
    for (int entry = threadIdx.x; entry < entries_; entry += blockDim.x) {
      const int column = entry - (1 << params.rowBits);
      const Addresses<kWidth> addresses = column < 0 ? params.rows.offset(params.origins, firstRow + entry)
                                                     : params.columns.offset({}, firstColumn + column);
      WEFT_UNROLL
      for (int slot = 0; slot < kWidth; ++slot) sharedMemory<Index>()[slot * entries_ + entry] = addresses.at[slot];
    }
  }

  __device__ WEFT_INLINE void stage() const {
    Fetched<Tree, 1> leaves;
    forEachLeaf(leaves, [this](auto& leaf) { this->stageLeaf(leaf); });
  }

  __device__ WEFT_INLINE void store() const {
    constexpr int kBatch = Tree::kLoads <= 2 ? 4 : 2;
    const int row = threadIdx.x & ((1 << params_.rowBits) - 1);
    const int step = blockDim.x >> params_.rowBits;
    if (row >= rows_) return;
    Addresses<kWidth> starts;
    WEFT_UNROLL
    for (int slot = 0; slot < kWidth; ++slot) starts.at[slot] = rowAddress(slot, row);
    WEFT_NO_UNROLL
    for (int first = threadIdx.x >> params_.rowBits; first < columns_; first += kBatch * step) {
      Fetched<Tree, 1> fetched[kBatch]{};
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const int column = first + i * step;
        if (column < columns_) forEachLeaf(fetched[i], [&](auto& leaf) { this->fetch(leaf, starts, row, column); });
      }
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const int column = first + i * step;
        if (column < columns_) {
          *pointerAt<typename Tree::Scalar>(starts.at[0] + columnOffset(0, column)) =
              valueAt(params_.tree, fetched[i], 0);
        }
      }
    }
  }

 private:
  __device__ Index rowAddress(int slot, int row) const { return sharedMemory<Index>()[slot * entries_ + row]; }
  __device__ Index columnOffset(int slot, int column) const {
    return rowAddress(slot, (1 << params_.rowBits) + column);
  }
  __device__ bool isStaged(int slot) const { return Tree::kLoads == 1 || params_.stagedAt[slot] != Params::kDirect; }

  template <class T>
  __device__ T& staged(int slot, int row, int column) const {
    return sharedMemory<T>(params_.stagedAt[slot])[column * Params::pitchOf(params_.rowBits, sizeof(T)) + row];
  }

  template <class T, int Slot>
  __device__ WEFT_INLINE void stageLeaf(const Fetched<Load<T, Slot>, 1>&) const {
    const int column = threadIdx.x & ((1 << params_.columnBits) - 1);
    const int first = threadIdx.x >> params_.columnBits;
    const int step = blockDim.x >> params_.columnBits;
    if (!isStaged(Slot) || column >= columns_) return;
    const Index offset = columnOffset(Slot, column);
    Vec<T, Params::kItems> values{};
    WEFT_UNROLL
    for (int i = 0; i < Params::kItems; ++i) {
      if (first + i * step < rows_) values.lane[i] = *pointerAt<const T>(rowAddress(Slot, first + i * step) + offset);
    }
    WEFT_UNROLL
    for (int i = 0; i < Params::kItems; ++i) {
      if (first + i * step < rows_) staged<T>(Slot, first + i * step, column) = values.lane[i];
    }
  }
  template <int Slot, bool MayBeTable>
  __device__ void stageLeaf(const Fetched<Position<Slot, MayBeTable>, 1>&) const {}

  template <class T, int Slot>
  __device__ WEFT_INLINE void fetch(Fetched<Load<T, Slot>, 1>& leaf, const Addresses<kWidth>& starts, int row,
                                    int column) const {
    if (isStaged(Slot)) {
      leaf.lane[0] = staged<T>(Slot, row, column);
    } else {
      leaf.lane[0] = *pointerAt<const T>(starts.at[Slot] + columnOffset(Slot, column));
    }
  }
  template <int Slot, bool MayBeTable>
  __device__ void fetch(Fetched<Position<Slot, MayBeTable>, 1>& leaf, const Addresses<kWidth>& starts, int,
                        int column) const {
    leaf = {starts.at[Slot] + columnOffset(Slot, column), 0, 0};
  }

  const Params& params_;
  int entries_;
  int rows_;
  int columns_;
};

template <class Tree>
__global__ void __launch_bounds__(kMaxBlock) transposeKernel(const __grid_constant__ TransposeParams<Tree> params) {
  for (unsigned index = blockIdx.x; index < params.tiles; index += gridDim.x) {
    const TransposeTile<Tree> tile(params, index);
    __syncthreads();
    tile.stage();
    __syncthreads();
    tile.store();
    if (index + gridDim.x < params.tiles) __syncthreads();
  }
}

/// False if no input is transposed, or if the generic kernel does as well.
template <class Tree>
bool tryTranspose(const Gpu& gpu, const Tree& tree, const Nest& nest) {
  using Params = TransposeParams<Tree>;
  constexpr int kWidth = Params::kWidth;
  const auto isStaged = [&](int slot) { return isTransposed(nest.kept, slot, nest.elementSize(slot)); };
  int lead = 1;
  while (lead < nest.count() && !isStaged(lead)) ++lead;
  if (lead == nest.count()) return false;

  Tiling tiling = tilingBetween(nest.kept, 0, lead);
  const LaunchSettings settings = gpu.settings(KernelFamily::Transpose);
  const int threads = settings.threads();
  shapeTile(tiling, floorLog2(threads * Params::kItems), floorLog2(threads));
  if (tiling.tiles() > std::numeric_limits<int>::max()) return false;

  Params params{tree,
                tiling.firstBits,
                tiling.secondBits,
                Divisor(static_cast<std::uint32_t>(tiling.firstTiles())),
                static_cast<unsigned>(tiling.tiles()),
                {},
                Addresses<kWidth>(nest.addresses),
                Space<kWidth>(tiling.first),
                Space<kWidth>(tiling.second)};
  Index shared = Index{sizeof(Index)} * kWidth * ((1 << params.rowBits) + (1 << params.columnBits));
  for (int slot = 1; slot < kWidth; ++slot) {
    const Index size = nest.elementSize(slot);
    shared = roundUp(shared, kPackedBytes);
    params.stagedAt[slot] = isStaged(slot) ? static_cast<int>(shared) : Params::kDirect;
    if (isStaged(slot)) shared += size * Params::pitchOf(params.rowBits, size) << params.columnBits;
  }
  if (shared > gpu.limits().sharedMemoryPerBlock) return false;
  if (!reportKernel(gpu, "transpose", nest.operands, {&tiling.first, &tiling.second}, Tree::kOperations)) {
    gpu.launch(&transposeKernel<Tree>, params, settings, params.tiles, threads, shared);
  }
  return true;
}

}  // namespace weft::detail::gpu
#endif
