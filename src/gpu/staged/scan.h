// Scans along any axis in one pass over memory.
#pragma once

#include "planner.h"
#include "serial_scan.h"
#include "tile.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// How the tiles of a long row pass totals on. Each publishes its own, and the last child of a node in a tree publishes
/// the node's. A tile then sums the earlier siblings of its ancestors: few steps, in an order that timing cannot
/// change.
template <class Total>
struct CarryTree {
  CarryTree(Gpu& gpu, const StagedPlan& plan)
      : leaves(plan.groups[1].tiles()),
        rows(static_cast<int>(plan.groups[0].size())),
        radixBits(std::clamp(floorLog2(plan.sharing.places()) + 1, 3, 6)) {
    if (leaves == 1) return;
    for (Index level = leaves; level > 0; level >>= radixBits) nodes += level;
    mailboxes = emptyMailboxes<kWordsIn<Total>>(gpu, 1 + nodes * plan.groups[0].tiles() * rows);
  }

  /// A tile may only wait for ones that have started. Blocks start in order, but those that take several tiles must ask
  /// for the next. All threads call it.
  __device__ WEFT_INLINE unsigned takeTile() const {
    ptx::awaitEarlierKernels();
    if (threadIdx.x == 0) *sharedMemory<unsigned>() = atomicAdd(reinterpret_cast<unsigned*>(mailboxes), 1);
    __syncthreads();
    return *sharedMemory<unsigned>();
  }

  /// The total of a row's tiles before `leaf`. All threads call it.
  template <class Reducer>
  __device__ __noinline__ Total carryInto(Reducer reducer, const ThreadMap& sharing, int row, Index rowTile,
                                          unsigned leaf, Total own) const {
    const RowThreads threads(sharing);
    const int lastDigit = (1 << radixBits) - 1;
    auto* level = mailboxes + 1 + rowTile * nodes * rows + row;
    Total carry = reducer.start();
    bool completesNode = true;
    WEFT_NO_UNROLL
    for (Index width = leaves;; level += width * rows, width >>= radixBits, leaf >>= radixBits) {
      if (completesNode && row >= 0 && threads.place == 0) level[Index{leaf} * rows].publish(own);
      if (leaf == 0) break;
      const int digit = static_cast<int>(leaf) & lastDigit;
      Total siblings = reducer.start();
      level->template gather<2>(level + Index{leaf - digit} * rows, rows, row >= 0 ? digit : 0, threads, reducer,
                                siblings);
      reducer.merge(carry, siblings);
      completesNode = completesNode && digit == lastDigit;
      if (!completesNode) continue;
      threads.merge(reducer, siblings);
      reducer.merge(own, siblings);
    }
    threads.merge(reducer, carry);
    return carry;
  }

  void listAddresses(AddressList& list) { list.add(mailboxes); }

  Index leaves;
  int rows;
  int radixBits;
  Index nodes = 0;
  Mailbox<kWordsIn<Total>>* mailboxes = nullptr;  ///< the first counts the tiles that have been taken
};

template <class Reducer, class Tree>
struct ScanParams {
  void listAddresses(AddressList& list) { list.add(carries, space); }

  Reducer reducer;
  Tree tree;
  bool isExclusive;
  unsigned tiles;
  Divisor rowTiles;
  CarryTree<typename Reducer::Accumulator> carries;
  StagedParams<Tree::kOperands> space;
};

template <class Reducer, class Tree>
__global__ void __launch_bounds__(kMaxBlock) scanKernel(const __grid_constant__ ScanParams<Reducer, Tree> params) {
  using Output = typename Reducer::Output;
  const Reducer& reducer = params.reducer;
  const bool hasCarries = params.carries.leaves > 1;
  for (unsigned turn = blockIdx.x; turn < params.tiles; turn += gridDim.x) {
    const unsigned work = hasCarries && gridDim.x < params.tiles ? params.carries.takeTile() : turn;
    const unsigned leaf = params.rowTiles.divide(work);
    const unsigned rowTile = work - leaf * params.rowTiles.value();
    const StagedTile<Tree::kOperands> tile(params.space, rowTile, leaf);
    tile.template load<Tree>();
    tile.forEachRow([&](const TileRow<Tree::kOperands>& row) {
      auto before = reducer.start();
      if (hasCarries || row.threads.count() > 1) {
        auto total = reducer.start();
        row.addTo(total, reducer, params.tree);
        before = row.threads.scan(reducer, total);
        if (hasCarries)
          reducer.merge(before, params.carries.carryInto(reducer, params.space.sharing, row.exists ? row.index : -1,
                                                         rowTile, leaf, total));
      }
      // A segment is summed apart from what came before, which may be far larger.
      auto recent = reducer.start();
      Index count = tile.start(1) + row.threads.place * params.space.sharing.segment + (params.isExclusive ? 0 : 1);
      row.forEach(params.tree, [&](const typename Reducer::Input& value, int output) {
        auto all = recent;
        reducer.add(recent, value);
        if (!params.isExclusive) all = recent;
        reducer.merge(all, before);
        *sharedMemory<Output>(output) = reducer.finish(all, count++);
      });
    });
    tile.template store<Output>();
  }
}

template <class Reducer, class Tree>
void scanSubnest(Gpu& gpu, const Reducer& reducer, const Tree& tree, const Nest& nest, bool isExclusive) {
  const LaunchSettings settings = gpu.settings(KernelFamily::Scan);
  describe(gpu, "scan", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations + 1);
  if constexpr (Reducer::kMergeable) {
    using Total = typename Reducer::Accumulator;
    const StagedPlan plan = planFolding(nest, settings, {.takesSegments = true, .scratchBytes = sizeof(Total)});
    const ScanParams<Reducer, Tree> params{
        reducer,     tree,        isExclusive, workCount(plan.tiles()), Divisor(workCount(plan.groups[0].tiles())),
        {gpu, plan}, {nest, plan}};
    gpu.launch(&scanKernel<Reducer, Tree>, params, settings, params.tiles, plan.threads, plan.sharedBytes,
               LaunchOrder::Dependent);
  } else {
    scanSerially(gpu, reducer, tree, nest, isExclusive);
  }
}

}  // namespace

inline namespace WEFT_ENTRY_ABI {

/// The folded group is a single loop.
template <class Reducer, class Tree>
void scan(Gpu& gpu, const Reducer& reducer, const Tree& tree, Nest& nest, bool isExclusive) {
  nest.optimiseForReading(true);
  forEachSubnest(nest, [&](Nest& part) { scanSubnest(gpu, reducer, tree, part, isExclusive); });
}

}  // namespace WEFT_ENTRY_ABI
}  // namespace weft::detail::gpu
#endif
