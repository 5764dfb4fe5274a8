// Scans along any axis in one pass. A tile is loaded in memory order, scanned in shared memory, and stored likewise.
#pragma once

#include "../plan/scan_tiles.h"
#include "scan_carry.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

template <class Reducer, class Tree>
struct ScanParams {
  static constexpr int kWidth = Tree::kOperands;

  __device__ WEFT_INLINE Fetched<Tree, 1> fetch(Addresses<kWidth> addresses, Index row) const {
    WEFT_UNROLL
    for (int slot = 0; slot < kWidth; ++slot) addresses.at[slot] += row * along.at[slot];
    Fetched<Tree, 1> fetched;
    forEachLeaf(fetched, LaneFetcher<false, kWidth>{addresses, along, 1});
    return fetched;
  }

  __device__ WEFT_INLINE void store(Index column, Index row, const typename Reducer::Accumulator& total) const {
    *globalAt<typename Reducer::Output>(column + row * along.at[0]) = reducer.finish(total, isExclusive ? row : row + 1);
  }

  Reducer reducer;
  Tree tree;
  bool isExclusive;
  Index length;
  Addresses<kWidth> origins;
  Addresses<kWidth> along;
  Space<kWidth> columns;
};

/// For a reducer that cannot merge: a thread for each column.
template <class Reducer, class Tree>
__global__ void __launch_bounds__(kMaxBlock) serialScanKernel(const __grid_constant__ ScanParams<Reducer, Tree> scan) {
  const Index step = Index{gridDim.x} * blockDim.x;
  for (Index column = Index{blockIdx.x} * blockDim.x + threadIdx.x; column < scan.columns.size(); column += step) {
    const auto addresses = scan.columns.offset(scan.origins, column);
    auto total = scan.reducer.start();
    for (Index row = 0; row < scan.length; ++row) {
      const typename Reducer::Input value = valueAt(scan.tree, scan.fetch(addresses, row), 0);
      requireDeviceCode(scan.reducer, value);
      if (!scan.isExclusive) scan.reducer.add(total, value);
      scan.store(addresses.at[0], row, total);
      if (scan.isExclusive) scan.reducer.add(total, value);
    }
  }
}

template <class Reducer, class Tree>
struct TiledScanParams {
  using Total = typename Reducer::Accumulator;
  static constexpr int kItems = std::clamp<int>(64 / sizeof(Total), 2, 16);

  // Shared memory holds the tile's number, each operand's address in every column, a scratch total for each thread and
  // the tile, column by column.
  EIGEN_DEVICE_FUNC static int padded(int row) { return row + row / kWarpSize; }
  EIGEN_DEVICE_FUNC int pitch() const { return padded(tiles.rows) | 1; }
  EIGEN_DEVICE_FUNC int scratchAt() const { return roundUp(16 + 8 * Tree::kOperands * tiles.columns, 16); }

  ScanTiles tiles;
  Divisor width;
  Divisor rows;
  Divisor columnTiles;
  Index treeNodes;
  unsigned long long* nextTile;  ///< hands tiles out in order, so that a tile only waits for ones that have started
  Mailbox<Total>* nodes;
  ScanParams<Reducer, Tree> scan;
};

template <class Reducer, class Tree>
class ScanTile {
  using Params = TiledScanParams<Reducer, Tree>;
  using Total = typename Params::Total;
  static constexpr int kItems = Params::kItems;
  static constexpr int kWidth = Tree::kOperands;

 public:
  __device__ WEFT_INLINE ScanTile(const Params& params, Index tile) : params_(params), scan_(params.scan), reducer_(scan_.reducer) {
    const ScanTiles& tiles = params.tiles;
    rowTile_ = tiles.rowTiles == 1 ? 0 : params.columnTiles.divide(static_cast<std::uint32_t>(tile));
    columnTile_ = tile - rowTile_ * tiles.columnTiles;
    rows_ = static_cast<int>(min(scan_.length - firstRow(), Index{tiles.rows}));
    columns_ = static_cast<int>(min(scan_.columns.size() - columnTile_ * tiles.columns, Index{tiles.columns}));
    for (int column = threadIdx.x; column < columns_; column += blockDim.x) {
      const auto addresses = scan_.columns.offset(scan_.origins, columnTile_ * tiles.columns + column);
      WEFT_UNROLL
      for (int slot = 0; slot < kWidth; ++slot) address(slot, column) = addresses.at[slot];
    }
  }

  /// `IsLinear`: each thread stays in one column, which spares the divisions.
  template <bool IsLinear>
  __device__ WEFT_INLINE void load() const {
    constexpr int kBatch = std::clamp(kItems / (Tree::kLoads <= 1 ? 1 : 4), 1, IsLinear ? 16 : 8);
    WEFT_NO_UNROLL
    for (int first = 0; first < kItems; first += kBatch) {
      Fetched<Tree, 1> fetched[kBatch]{};
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const Place place = placeOf<IsLinear>(first + i);
        if (!place.exists) continue;
        Addresses<kWidth> addresses;
        WEFT_UNROLL
        for (int slot = 0; slot < kWidth; ++slot) addresses.at[slot] = address(slot, place.column);
        fetched[i] = scan_.fetch(addresses, firstRow() + place.row);
      }
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const Place place = placeOf<IsLinear>(first + i);
        if (!place.exists) continue;
        const typename Reducer::Input value = valueAt(scan_.tree, fetched[i], 0);
        requireDeviceCode(reducer_, value);
        Total total = reducer_.start();
        reducer_.add(total, value);
        cell(place.column, place.row) = total;
      }
    }
  }

  __device__ WEFT_INLINE void scan() const {
    const ScanTiles& tiles = params_.tiles;
    if (tiles.segmentBits == 0) {
      for (int column = threadIdx.x; column < columns_; column += blockDim.x) scanSegment(column, 0, rows_, reducer_.start());
      return;
    }
    const int column = threadIdx.x >> tiles.segmentBits;
    const unsigned segment = threadIdx.x & ((1U << tiles.segmentBits) - 1);
    const int length = ((tiles.rows - 1) >> tiles.segmentBits) + 1;
    const int first = static_cast<int>(segment) * length;
    const int count = column < columns_ ? min(length, rows_ - first) : 0;
    Total total = reducer_.start();
    WEFT_UNROLL
    for (int i = 0; i < kItems; ++i) {
      if (i < count) reducer_.merge(total, cell(column, first + i));
    }
    Total before = reducer_.start();
    for (unsigned bit = 1; bit < 1U << tiles.segmentBits; bit *= 2) {
      const Total other = exchange(total, bit, scratch());
      if ((segment & bit) != 0) reducer_.merge(before, other);
      reducer_.merge(total, other);
    }
    if (tiles.rowTiles > 1) reducer_.merge(before, carry(column, segment, total));
    scanSegment(column, first, count, before);
  }

  template <bool IsLinear>
  __device__ WEFT_INLINE void store() const {
    WEFT_UNROLL
    for (int i = 0; i < kItems; ++i) {
      const Place place = placeOf<IsLinear>(i);
      if (place.exists) scan_.store(address(0, place.column), firstRow() + place.row, cell(place.column, place.row));
    }
  }

 private:
  struct Place {
    int column;
    int row;
    bool exists;
  };

  template <bool IsLinear>
  __device__ WEFT_INLINE Place placeOf(int item) const {
    const unsigned index = IsLinear ? threadIdx.x : threadIdx.x + item * blockDim.x;
    const unsigned line = params_.width.divide(index);
    const unsigned slab = IsLinear ? 0 : params_.rows.divide(line);
    const int column = static_cast<int>(index + (slab - line) * params_.width.value());
    const int row = static_cast<int>(IsLinear ? line + item * params_.width.divide(blockDim.x) : line - slab * params_.rows.value());
    return {column, row, column < columns_ && row < rows_};
  }

  __device__ Index firstRow() const { return rowTile_ * params_.tiles.rows; }
  __device__ Index& address(int slot, int column) const { return sharedMemory<Index>(16)[slot * params_.tiles.columns + column]; }
  __device__ Total* scratch() const { return sharedMemory<Total>(params_.scratchAt()); }
  __device__ Total& cell(int column, int row) const { return scratch()[blockDim.x + column * params_.pitch() + Params::padded(row)]; }

  __device__ WEFT_INLINE void scanSegment(int column, int first, int count, const Total& before) const {
    // The segment is summed apart from what came before, which may be far larger.
    Total own = reducer_.start();
    WEFT_UNROLL
    for (int i = 0; i < kItems; ++i) {
      if (i >= count) continue;
      Total& place = cell(column, first + i);
      const Total earlier = own;
      reducer_.merge(own, place);
      Total all = before;
      reducer_.merge(all, scan_.isExclusive ? earlier : own);
      place = all;
    }
  }

  /// The total of the column's earlier tiles. The column's first warp finds it.
  __device__ WEFT_INLINE Total carry(int column, unsigned segment, const Total& own) const {
    const ScanTiles& tiles = params_.tiles;
    Total earlier = reducer_.start();
    if (segment < kWarpSize) {
      Mailbox<Total>* nodes = params_.nodes + columnTile_ * params_.treeNodes * tiles.columns + column;
      earlier = carryInto(reducer_, column < columns_ ? nodes : nullptr, tiles.columns, rowTile_, tiles.rowTiles, tiles.radixBits(), own);
    }
    if (tiles.segmentBits == tiles.radixBits()) return earlier;
    __syncthreads();
    if (segment == 0) scratch()[column] = earlier;
    __syncthreads();
    return scratch()[column];
  }

  const Params& params_;
  const ScanParams<Reducer, Tree>& scan_;
  const Reducer& reducer_;
  Index rowTile_;
  Index columnTile_;
  int rows_;
  int columns_;
};

template <class Reducer, class Tree>
__global__ void __launch_bounds__(kMaxBlock) scanKernel(const __grid_constant__ TiledScanParams<Reducer, Tree> params) {
  const ScanTiles& tiles = params.tiles;
  const bool isLinear = tiles.width == tiles.columns && (tiles.width & (tiles.width - 1)) == 0 && tiles.width <= static_cast<int>(blockDim.x);
  for (Index turn = blockIdx.x; turn < tiles.rowTiles * tiles.columnTiles; turn += gridDim.x) {
    if (tiles.rowTiles > 1 && threadIdx.x == 0) *sharedMemory<Index>() = static_cast<Index>(atomicAdd(params.nextTile, 1));
    __syncthreads();
    const ScanTile<Reducer, Tree> tile(params, tiles.rowTiles > 1 ? *sharedMemory<Index>() : turn);
    __syncthreads();
    isLinear ? tile.template load<true>() : tile.template load<false>();
    __syncthreads();
    tile.scan();
    __syncthreads();
    isLinear ? tile.template store<true>() : tile.template store<false>();
  }
}

/// The folded group is a single loop.
template <class Reducer, class Tree>
void scan(Gpu& gpu, const Reducer& reducer, const Tree& tree, const Nest& nest, bool isExclusive) {
  constexpr int kWidth = Tree::kOperands;
  const LaunchSettings settings = gpu.settings(KernelFamily::Scan);
  const int threads = settings.threads();
  const ScanParams<Reducer, Tree> scan{reducer, tree, isExclusive, nest.folded.size(), Addresses<kWidth>(nest.addresses),
                                       Addresses<kWidth>({nest.folded.strides(0), std::size_t{kWidth}}), Space<kWidth>(nest.kept)};
  const bool isReported = reportKernel(gpu, "scan", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations + 1);
  if constexpr (Reducer::kMergeable) {
    using Params = TiledScanParams<Reducer, Tree>;
    using Total = typename Params::Total;
    const int items = settings.itemsPerThread != LaunchSettings::kUnset ? settings.itemsPerThread : Params::kItems;
    const ScanTiles tiles(nest, threads, std::min(items, Params::kItems));
    const Divisor columnTiles(tiles.rowTiles > 1 ? static_cast<std::uint32_t>(tiles.columnTiles) : 1);
    Params params{tiles, Divisor(tiles.width), Divisor(tiles.rows), columnTiles, tiles.treeNodes(), nullptr, nullptr, scan};
    if (tiles.rowTiles > 1) {
      const Index mailboxes = 1 + params.treeNodes * tiles.columnTiles * tiles.columns;
      const Index address = gpu.allocateElements<Mailbox<Total>>(mailboxes);
      params.nextTile = pointerAt<unsigned long long>(address);
      params.nodes = pointerAt<Mailbox<Total>>(address) + 1;
      if (!isReported) gpu.device().memset(params.nextTile, 0, mailboxes * sizeof(Mailbox<Total>));
    }
    const Index shared = params.scratchAt() + Index{sizeof(Total)} * (threads + tiles.columns * params.pitch());
    if (!isReported) gpu.launch(&scanKernel<Reducer, Tree>, params, settings, tiles.rowTiles * tiles.columnTiles, threads, shared);
  } else if (!isReported) {
    gpu.launch(&serialScanKernel<Reducer, Tree>, scan, settings, ceilDiv(nest.kept.size(), threads), threads);
  }
}

}  // namespace weft::detail::gpu
#endif
