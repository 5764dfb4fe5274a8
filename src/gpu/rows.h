// Expressions that reduce rows and stretch the results back over them, such as softmax. The rows stay in shared memory
// for one pass for each distinct reduction, and one for the result. Long rows are shared by a team of blocks.
#pragma once

#include "../plan/tile_shapes.h"
#include "tile.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

/// Visits the parts of a tree that have one result for a row, each after those inside it.
template <class Tree, class Visit>
__device__ WEFT_INLINE void forEachRowResult(Tree& tree, const Visit& visit);

template <class Args, class Visit, std::size_t... I>
__device__ WEFT_INLINE void forEachRowResultOfArgs(Args& args, const Visit& visit, std::index_sequence<I...>) {
  (forEachRowResult(item<I>(args), visit), ...);
}

template <class Tree, class Visit>
__device__ WEFT_INLINE void forEachRowResult(Tree& tree, const Visit& visit) {
  if constexpr (Tree::kTreeKind == TreeKind::Apply) {
    forEachRowResultOfArgs(tree.args, visit, typename Tree::Indices{});
  } else if constexpr (Tree::kTreeKind == TreeKind::RowReduce || Tree::kTreeKind == TreeKind::RowValue) {
    forEachRowResult(tree.input, visit);
    visit(tree);
  }
}

template <class Tree, class Reduction>
__device__ WEFT_INLINE void copyResult(const Tree& tree, int slot, Reduction& to) {
  forEachRowResult(tree, [&]<class Other>(const Other& other) {
    if constexpr (Other::kTreeKind == TreeKind::RowReduce) {
      if constexpr (Other::kSlot < Reduction::kSlot &&
                    std::is_same_v<typename Other::Reducer, typename Reduction::Reducer>) {
        if (slot == Other::kSlot) to.result = other.result;
      }
    }
  });
}

/// The blocks that share rows.
template <int Words>
struct Teams {
  static constexpr int kSquad = 16;

  /// Gives each thread of a row the total over its team. All threads call it. Out of line, so that it takes no
  /// registers from rows that need no team.
  template <class Reducer, class Total>
  __device__ __noinline__ Total merge(Reducer reducer, Total total, const TileThreads& sharing, int row, int pass,
                                      unsigned work) const {
    const RowThreads threads(sharing);
    const unsigned team = members.divide(work);
    Mailbox<Words>* first = mailboxes + (Index{pass} * count + team) * mailboxesPerRow * rows + row;
    // A large team merges in squads, whose first members then stand for them.
    bool speaks = row >= 0 && threads.place == 0;
    WEFT_NO_UNROLL
    for (int size = members.value(), rank = work - team * size;;
         first += size * rows, rank /= kSquad, size = ceilDiv(size, kSquad)) {
      if (speaks) first[rank * rows].publish(total);
      const int start = rank - rank % kSquad;
      total = reducer.start();
      first->gather(first + start * rows, rows, row >= 0 ? min(kSquad, size - start) : 0, threads, reducer, total);
      threads.merge(reducer, total);
      if (size <= kSquad) return total;
      speaks = speaks && rank == start;
    }
  }

  Divisor members;
  unsigned count;
  int rows;
  int mailboxesPerRow = 0;
  Mailbox<Words>* mailboxes = nullptr;
};

template <class Tree>
struct RowsParams {
  static constexpr int kWords = std::max((Tree::kWidestTotal + 3) / 4, 1);

  RowsParams(const Tree& givenTree, const Nest& nest, const TilePlan& plan)
      : tree(givenTree),
        tiles(workCount(plan.tiles())),
        teams{Divisor(workCount(plan.groups[1].tiles())), workCount(plan.groups[0].tiles()),
              static_cast<int>(plan.groups[0].size())},
        length(nest.folded.size()),
        space(nest, plan) {}

  Tree tree;
  unsigned tiles;
  Teams<kWords> teams;
  Index length;
  int originals[Tree::kOperands]{};  ///< for a reduction's slot, the slot of the first one with the same value
  TileSpace<Tree::kOperands> space;
};

template <class Tree>
__global__ void __launch_bounds__(kMaxBlock) rowsKernel(const __grid_constant__ RowsParams<Tree> params) {
  using T = typename Tree::Scalar;
  for (unsigned work = blockIdx.x; work < params.tiles; work += gridDim.x) {
    const unsigned team = params.teams.members.divide(work);
    const Tile<Tree::kOperands> tile(params.space, team, work - team * params.teams.members.value());
    tile.load();
    tile.forEachRow([&](const TileRow<Tree::kOperands>& row) {
      std::conditional_t<Tree::kWidestTotal != 0, Tree, const Tree&> tree = params.tree;
      int pass = 0;
      forEachRowResult(tree, [&]<class Part>(Part& part) {
        if constexpr (Part::kTreeKind == TreeKind::RowValue) {
          if (row.exists) part.result = valueAt(part.input, Fetched<decltype(part.input), 1>{}, 0);
        } else if (const int original = params.originals[Part::kSlot]; original != Part::kSlot) {
          copyResult(tree, original, part);
        } else {
          auto total = part.reducer.start();
          row.addTo(total, part.reducer, part.input);
          row.threads.merge(part.reducer, total);
          if (params.teams.mailboxes != nullptr) {
            total = params.teams.merge(part.reducer, total, params.space.sharing, row.exists ? row.index : -1, pass++,
                                       work);
          }
          part.result = part.reducer.finish(total, params.length);
        }
      });
      row.forEach(tree, [](const T& value, int output) { *sharedMemory<T>(output) = value; });
    });
    tile.template store<T>();
  }
}

/// None if the rows do not fit on chip.
template <class Tree>
std::optional<TilePlan> planRows(const Gpu& gpu, Nest& nest) {
  nest.optimiseForReading(false);
  if (std::max(nest.kept.count(), nest.folded.count()) > kMaxLoops) return std::nullopt;
  return TileShaper(nest, gpu.settings(KernelFamily::Rows), {.scratchBytes = Tree::kWidestTotal}).forRows();
}

template <class Tree>
void rows(Gpu& gpu, const Tree& tree, const Nest& nest, const TilePlan& plan, Span<const int> originals) {
  RowsParams<Tree> params(tree, nest, plan);
  std::copy(originals.begin(), originals.end(), params.originals);
  auto& teams = params.teams;
  const int members = static_cast<int>(teams.members.value());
  if (members > 1) {
    for (int size = members; size > 1; size = ceilDiv(size, teams.kSquad)) teams.mailboxesPerRow += size;
    Index passes = 0;
    for (int slot = 1; slot < Tree::kOperands; ++slot) passes += originals[slot] == slot ? 1 : 0;
    teams.mailboxes =
        emptyMailboxes<RowsParams<Tree>::kWords>(gpu, passes * teams.count * teams.mailboxesPerRow * teams.rows);
  }
  if (reportKernel(gpu, "rows", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations)) return;
  gpu.launch(&rowsKernel<Tree>, params, gpu.settings(KernelFamily::Rows), params.tiles, plan.threads, plan.sharedBytes,
             {true, members});
}

}  // namespace weft::detail::gpu
#endif
