// Expressions that reduce rows and stretch the results back over them, such as softmax. The rows stay in shared memory
// for one pass for each distinct reduction, and one for the result. Long rows are shared by a team of blocks.
#pragma once

#include "../plan/tile_shapes.h"
#include "tile.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

/// Visits the reductions of a tree, each after those inside it.
template <class Tree, class Visit>
EIGEN_DEVICE_FUNC WEFT_INLINE void forEachRowReduce(Tree& tree, const Visit& visit);

template <class Args, class Visit, std::size_t... I>
EIGEN_DEVICE_FUNC WEFT_INLINE void forEachRowReduceOfArgs(Args& args, const Visit& visit, std::index_sequence<I...>) {
  (forEachRowReduce(item<I>(args), visit), ...);
}

template <class Tree, class Visit>
EIGEN_DEVICE_FUNC WEFT_INLINE void forEachRowReduce(Tree& tree, const Visit& visit) {
  if constexpr (Tree::kTreeKind == TreeKind::Apply) {
    forEachRowReduceOfArgs(tree.args, visit, typename Tree::Indices{});
  } else if constexpr (Tree::kTreeKind == TreeKind::RowReduce) {
    forEachRowReduce(tree.input, visit);
    visit(tree);
  }
}

template <class Tree>
struct RowsParams {
  static constexpr int kWords = (Tree::kWidestTotal + 3) / 4;

  RowsParams(const Tree& givenTree, const Nest& nest, const TilePlan& plan)
      : tree(givenTree),
        tiles(workCount(plan.tiles())),
        members(workCount(plan.groups[1].tiles())),
        tileRows(static_cast<int>(plan.groups[0].size())),
        length(nest.folded.size()),
        space(nest, plan) {}

  /// Gives each thread of a row the total over its team. All threads call it.
  template <class Reducer, class Total>
  __device__ WEFT_INLINE void mergeOverTeam(const Reducer& reducer, Total& total, const TileRow<Tree::kOperands>& row,
                                            int pass, unsigned team, unsigned member) const {
    auto* first = mailboxes + (Index{pass} * tiles + team * members.value()) * tileRows + row.index;
    if (row.exists && row.threads.place == 0) first[member * tileRows].publish(total);
    total = reducer.start();
    WEFT_NO_UNROLL
    for (unsigned i = row.threads.place; row.exists && i < members.value(); i += row.threads.count())
      first[i * tileRows].mergeInto(reducer, total);
    row.threads.merge(reducer, total);
  }

  Tree tree;
  unsigned tiles;
  Divisor members;
  int tileRows;
  Index length;
  Mailbox<std::max(kWords, 1)>* mailboxes = nullptr;
  int originals[Tree::kOperands]{};  ///< for a reduction's slot, the slot of the first one with the same value
  TileSpace<Tree::kOperands> space;
};

template <class Tree>
__global__ void __launch_bounds__(kMaxBlock) rowsKernel(const __grid_constant__ RowsParams<Tree> params) {
  using T = typename Tree::Scalar;
  for (unsigned work = blockIdx.x; work < params.tiles; work += gridDim.x) {
    const unsigned team = params.members.divide(work);
    const unsigned member = work - team * params.members.value();
    const Tile<Tree::kOperands> tile(params.space, team, member);
    tile.load();
    tile.forEachRow([&](const TileRow<Tree::kOperands>& row) {
      std::conditional_t<Tree::kWidestTotal != 0, Tree, const Tree&> tree = params.tree;
      int pass = 0;
      forEachRowReduce(tree, [&]<class Reduction>(Reduction& reduction) {
        const int original = params.originals[Reduction::kSlot];
        if (original == Reduction::kSlot) {
          auto total = reduction.reducer.start();
          row.addTo(total, reduction.reducer, reduction.input);
          row.threads.merge(reduction.reducer, total);
          if (params.mailboxes != nullptr) params.mergeOverTeam(reduction.reducer, total, row, pass++, team, member);
          reduction.result = reduction.reducer.finish(total, params.length);
        }
        forEachRowReduce(tree, [&]<class Other>(const Other& other) {
          if constexpr (Other::kSlot < Reduction::kSlot &&
                        std::is_same_v<typename Other::Reducer, typename Reduction::Reducer>) {
            if (original == Other::kSlot) reduction.result = other.result;
          }
        });
      });
      row.forEach(tree, [](const T& value, int output) { stagedAt<T>(output) = value; });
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
void rows(Gpu& gpu, const Tree& tree, const Nest& nest, const TilePlan& plan, std::span<const int> originals) {
  RowsParams<Tree> params(tree, nest, plan);
  std::copy(originals.begin(), originals.end(), params.originals);
  const int members = static_cast<int>(params.members.value());
  if (members > 1) {
    Index passes = 0;
    forEachRowReduce(tree, [&]<class Reduction>(const Reduction&) {
      passes += originals[Reduction::kSlot] == Reduction::kSlot ? 1 : 0;
    });
    params.mailboxes = emptyMailboxes<RowsParams<Tree>::kWords>(gpu, passes * params.tiles * params.tileRows);
  }
  if (reportKernel(gpu, "rows", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations)) return;
  gpu.launch(&rowsKernel<Tree>, params, gpu.settings(KernelFamily::Rows), params.tiles, plan.threads, plan.sharedBytes,
             members);
}

}  // namespace weft::detail::gpu
#endif
