// Scans along any axis in one pass. A tile is loaded in memory order, scanned in shared memory, and stored likewise.
#pragma once

#include "../plan/scan_tiles.h"
#include "column_scan.h"
#include "scan_carry.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

/// ScanTiles as a kernel parameter. Shared memory holds the tile's number, a scratch total for each thread, and the
/// tile.
template <class Reducer, class Tree>
struct TiledScanParams {
  using Total = typename Reducer::Accumulator;
  static constexpr int kItems = std::clamp<int>(64 / sizeof(Total), 2, 16) | 1;
  static constexpr int kScratchAt = 16;

  bool isFlat;
  int rows;
  int columns;
  int segmentBits;
  int radixBits;
  int items;
  int pitch;  ///< between the columns of a tile that is not flat
  Divisor width;
  Divisor columnTiles;
  Index rowTiles;
  Index tiles;
  Index treeNodes;
  Addresses<Tree::kOperands> flatStrides;
  Steps<Tree::kOperands> itemStrides;
  unsigned long long* nextTile;  ///< hands tiles out in order, so that a tile only waits for ones that have started
  Mailbox<Total>* nodes;
  ScanProblem<Reducer, Tree> scan;
};

template <class Reducer, class Tree>
class ScanTile {
  using Params = TiledScanParams<Reducer, Tree>;
  using Total = typename Params::Total;
  static constexpr int kItems = Params::kItems;

 public:
  __device__ WEFT_INLINE ScanTile(const Params& params, Index tile)
      : params_(params), scan_(params.scan), reducer_(scan_.reducer) {
    rowTile_ = params.rowTiles == 1 ? 0 : params.columnTiles.divide(static_cast<std::uint32_t>(tile));
    columnTile_ = tile - Index{rowTile_} * params.columnTiles.value();
    const Index firstColumn = columnTile_ * params.columns;
    rows_ = static_cast<int>(min(scan_.length - firstRow(), Index{params.rows}));
    columns_ = static_cast<int>(min(scan_.columns.size() - firstColumn, Index{params.columns}));

    const int thread = static_cast<int>(threadIdx.x);
    const int line = static_cast<int>(params.width.divide(thread));
    const int column = width() > 1 ? thread - line * width() : thread >> params.segmentBits;
    const int row = width() > 1 ? line : thread & ((1 << params.segmentBits) - 1);
    if (params.isFlat) {
      share_ = {thread, static_cast<int>(blockDim.x), rows_ * columns_ - thread};
    } else {
      share_ = {column * params.pitch + row, 1 << params.segmentBits, column < columns_ ? rows_ - row : 0};
    }
    start_ =
        moved(scan_.columns.offset(scan_.origins, firstColumn + (params.isFlat ? 0 : column)), scan_.along, firstRow());
    start_ = moved(start_, params.flatStrides, params.isFlat ? thread : row);
    count_ = (share_.reach + share_.step - 1) >> (__ffs(share_.step) - 1);
  }

  __device__ WEFT_INLINE void load() const {
    constexpr int kBatch = Tree::kLoads <= 1 ? kItems : (kItems + 3) / 4;
    WEFT_NO_UNROLL
    for (int first = 0; first < min(count_, +kItems); first += kBatch) {
      Fetched<Tree, 1> fetched[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i)
        fetched[i] = scan_.fetch(moved(start_, params_.itemStrides, min(first + i, count_ - 1)));
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        Total total = reducer_.start();
        reducer_.add(total, scan_.inputOf(fetched[i]));
        cells()[share_.first + min(first + i, count_ - 1) * share_.step] = total;
      }
    }
  }

  __device__ WEFT_INLINE void scan() const {
    const unsigned segment = threadIdx.x & ((1U << params_.segmentBits) - 1);
    const int first = static_cast<int>(segment) * params_.items;
    const int stride = params_.isFlat ? width() : 1;
    int column = static_cast<int>(threadIdx.x >> params_.segmentBits);
    WEFT_NO_UNROLL
    do {
      Total* own = cells() + cellOf(column) + first * stride;
      const int count = column < columns_ ? min(params_.items, rows_ - first) : 0;
      // The segment is summed apart from what came before, which may be far larger.
      Total running[kItems];
      Total total = reducer_.start();
      WEFT_UNROLL
      for (int i = 0; i < kItems; ++i) {
        if (i < count) reducer_.merge(total, own[i * stride]);
        running[i] = total;
      }
      const Total before = totalBefore(column, segment, total);
      if (scan_.isExclusive && count > 0) *own = before;
      const int shift = scan_.isExclusive ? 1 : 0;
      WEFT_UNROLL
      for (int i = 0; i < kItems; ++i) {
        reducer_.merge(running[i], before);
        if (i < count - shift) own[(i + shift) * stride] = running[i];
      }
      column += static_cast<int>(blockDim.x);
    } while (params_.segmentBits == 0 && column < columns_);
  }

  __device__ WEFT_INLINE void store() const {
    if (count_ <= 0) return;
    WEFT_UNROLL
    for (int i = 0; i < kItems; ++i) {
      // A repeated last element is stored again, which is cheaper than a branch.
      const int item = min(i, count_ - 1);
      const int cell = share_.first + item * share_.step;
      *pointerAt<typename Reducer::Output>(start_.at[0] + Index{item} * params_.itemStrides.at[0]) =
          scan_.resultOf(cells()[cell], firstRow() + rowOf(cell));
    }
  }

 private:
  /// The cells that a thread loads and stores: from `first` by `step`, for less than `reach`.
  struct Share {
    int first;
    int step;
    int reach;
  };

  __device__ int width() const { return static_cast<int>(params_.width.value()); }
  __device__ Index firstRow() const { return Index{rowTile_} * params_.rows; }
  __device__ static Total* scratch() { return sharedMemory<Total>(Params::kScratchAt); }
  __device__ static Total* cells() { return scratch() + blockDim.x; }

  __device__ int cellOf(int column) const {
    if (!params_.isFlat) return column * params_.pitch;
    return column + static_cast<int>(params_.width.divide(column)) * width() * (params_.rows - 1);
  }

  /// Only a reducer that counts, such as the mean, makes use of this.
  __device__ int rowOf(int cell) const { return params_.isFlat ? cell / width() % params_.rows : cell % params_.pitch; }

  /// The total of the column's earlier segments and earlier tiles.
  __device__ WEFT_INLINE Total totalBefore(int column, unsigned segment, Total total) const {
    Total before = reducer_.start();
    const auto step = [&](unsigned bit) {
      const Total other = exchange(total, bit, scratch());
      if ((segment & bit) != 0) reducer_.merge(before, other);
      reducer_.merge(total, other);
    };
    WEFT_UNROLL
    for (int bit = 0; (1 << bit) < kWarpSize; ++bit) {
      if (bit < params_.segmentBits) step(1U << bit);
    }
    WEFT_NO_UNROLL
    for (unsigned bit = kWarpSize; bit < 1U << params_.segmentBits; bit *= 2) step(bit);
    if (params_.rowTiles > 1) reducer_.merge(before, carry(column, segment, total));
    return before;
  }

  /// The total of the column's earlier tiles. The column's first warp finds it.
  __device__ WEFT_INLINE Total carry(int column, unsigned segment, const Total& own) const {
    Total earlier = reducer_.start();
    if (segment < kWarpSize) {
      Mailbox<Total>* nodes = params_.nodes + columnTile_ * params_.treeNodes * params_.columns + column;
      earlier = carryInto(reducer_, column < columns_ ? nodes : nullptr, params_.columns, rowTile_, params_.rowTiles,
                          params_.radixBits, own);
    }
    if (params_.segmentBits == params_.radixBits) return earlier;
    __syncthreads();
    if (segment == 0) scratch()[column] = earlier;
    __syncthreads();
    return scratch()[column];
  }

  const Params& params_;
  const ScanProblem<Reducer, Tree>& scan_;
  const Reducer& reducer_;
  unsigned rowTile_;
  Index columnTile_;
  int rows_;
  int columns_;
  Share share_;
  int count_;
  Addresses<Tree::kOperands> start_;
};

template <class Reducer, class Tree>
__global__ void __launch_bounds__(kMaxBlock) scanKernel(const __grid_constant__ TiledScanParams<Reducer, Tree> params) {
  for (Index turn = blockIdx.x; turn < params.tiles; turn += gridDim.x) {
    if (params.rowTiles > 1) {
      if (threadIdx.x == 0) *sharedMemory<Index>() = static_cast<Index>(atomicAdd(params.nextTile, 1));
      __syncthreads();
    }
    const ScanTile<Reducer, Tree> tile(params, params.rowTiles > 1 ? *sharedMemory<Index>() : turn);
    tile.load();
    __syncthreads();
    tile.scan();
    __syncthreads();
    tile.store();
  }
}

template <class Reducer, class Tree>
void scanByTiles(Gpu& gpu, const ScanProblem<Reducer, Tree>& scan, const ScanTiles& tiles,
                 const LaunchSettings& settings) {
  using Params = TiledScanParams<Reducer, Tree>;
  using Total = typename Params::Total;
  const int segments = 1 << tiles.segmentBits;
  // A pitch of `segments` modulo 32 spreads the scan over all banks; an odd one does so for loads across columns.
  const int pitch = tiles.width > 1 ? tiles.rows | 1 : tiles.items * segments;
  Params params{tiles.isFlat,
                tiles.rows,
                tiles.columns,
                tiles.segmentBits,
                tiles.radixBits(),
                tiles.items,
                pitch,
                Divisor(tiles.width),
                Divisor(tiles.rowTiles > 1 ? static_cast<std::uint32_t>(tiles.columnTiles) : 1),
                tiles.rowTiles,
                tiles.rowTiles * tiles.columnTiles,
                tiles.treeNodes(),
                Addresses<Tree::kOperands>(tiles.flatStrides),
                Steps<Tree::kOperands>(tiles.itemStrides),
                nullptr,
                nullptr,
                scan};
  const Index mailboxes = 1 + params.treeNodes * tiles.columnTiles * tiles.columns;
  if (tiles.rowTiles > 1) {
    const Index address = gpu.allocateElements<Mailbox<Total>>(mailboxes);
    params.nextTile = pointerAt<unsigned long long>(address);
    params.nodes = pointerAt<Mailbox<Total>>(address) + 1;
  }
  if (gpu.report() != nullptr) return;
  if (tiles.rowTiles > 1) gpu.device().memset(params.nextTile, 0, mailboxes * sizeof(Mailbox<Total>));
  const Index cells = settings.threads() + tiles.columns * (tiles.isFlat ? tiles.rows : pitch);
  gpu.launch(&scanKernel<Reducer, Tree>, params, settings, params.tiles, settings.threads(),
             Params::kScratchAt + cells * Index{sizeof(Total)});
}

/// The folded group is a single loop.
template <class Reducer, class Tree>
void scan(Gpu& gpu, const Reducer& reducer, const Tree& tree, const Nest& nest, bool isExclusive) {
  const LaunchSettings settings = gpu.settings(KernelFamily::Scan);
  const ScanProblem<Reducer, Tree> problem(reducer, tree, nest, isExclusive);
  const bool isReported = reportKernel(gpu, "scan", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations + 1);
  if constexpr (Reducer::kMergeable) {
    constexpr int kItems = TiledScanParams<Reducer, Tree>::kItems;
    const int items =
        settings.itemsPerThread != LaunchSettings::kUnset ? std::min(settings.itemsPerThread | 1, kItems) : kItems;
    if (const auto tiles = ScanTiles::plan(nest, settings.threads(), items, gpu.limits()))
      return scanByTiles(gpu, problem, *tiles, settings);
  }
  if (isReported) return;
  gpu.launch(&columnScanKernel<Reducer, Tree>, problem, settings, ceilDiv(nest.kept.size(), settings.threads()),
             settings.threads());
}

}  // namespace weft::detail::gpu
#endif
