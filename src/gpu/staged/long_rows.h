// Fused rows that span several tiles. The blocks of a team run together, and merge their totals after each pass. A
// block goes back and forth through its tiles, so a pass starts with the tile that it holds and those that are still in
// cache.
#pragma once

#include "row_teams.h"
#include "rows.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Tree>
struct LongRowsParams : RowsParams<Tree> {
  static constexpr int kWords = std::max((Tree::kWidestTotal + 3) / 4, 1);

  /// Gives each thread of a row the total over its team. All threads call it.
  template <class Reducer, class Total>
  __device__ WEFT_INLINE void mergeTeam(const Reducer& reducer, Total& total, const TileRow<Tree::kOperands>& row,
                                        int pass, unsigned work) const {
    constexpr int kSquad = RowTeam::kSquad;
    const unsigned team = this->members.divide(work);
    Mailbox<kWords>* first = mailboxes + (Index{team} * reductions + pass) * messages * rows + row.index;
    bool speaks = row.exists && row.threads.place == 0;
    WEFT_NO_UNROLL
    for (int size = this->members.value(), rank = work - team * size; size > 1;
         first += size * rows, rank /= kSquad, size = ceilDiv(size, kSquad)) {
      if (speaks) first[rank * rows].publish(total);
      const int start = rank & -kSquad;
      total = reducer.start();
      Mailbox<kWords>::template gather<(Tree::kWidestLoad > 4 ? 8 : 4)>(
          first + start * rows, rows, row.exists ? min(kSquad, size - start) : 0, row.threads, reducer, total);
      row.threads.merge(reducer, total);
      speaks = speaks && rank == start;
    }
  }

  void listAddresses(AddressList& list) { list.add(this->space, mailboxes); }

  int tiles;  ///< along a row
  int steps;
  int reductions;
  int rows;      ///< of a tile
  int messages;  ///< for one row in one merge
  unsigned stagger;
  Mailbox<kWords>* mailboxes;
};

/// Wide elements need more registers than a thread of the largest block has.
template <class Tree>
inline constexpr int kMostLongRowThreads = Tree::kWidestLoad > 4 ? kMaxBlock * 3 / 4 : kMaxBlock;

template <class Tree>
__global__ void __launch_bounds__(kMostLongRowThreads<Tree>)
    longRowsKernel(const __grid_constant__ LongRowsParams<Tree> params) {
  using T = typename Tree::Scalar;
  ptx::pause(blockIdx.x * params.stagger);
  Tree tree = params.tree;
  unsigned carried[LongRowsParams<Tree>::kWords] = {};
  int pass = 0;
  int taken = 0;
  // Nested loops would have the compiler keep a tile's addresses in registers, for which there is no room.
  WEFT_NO_UNROLL
  for (unsigned work = blockIdx.x; work < params.work;) {
    const unsigned team = params.members.divide(work);
    const int first = static_cast<int>(work - team * params.members.value()) * params.steps;
    const int last = min(params.steps, params.tiles - first) - 1;
    const StagedTile<Tree::kOperands> tile(params.space, team, first + (pass % 2 == 0 ? taken : last - taken));
    tile.template load<Tree>();
    tile.withRow([&](const TileRow<Tree::kOperands>& row) {
      int earlier = 0;
      forEachRowResult(tree, [&]<class Part>(Part& part) {
        const bool isDue = earlier == pass && taken == 0;
        if constexpr (Part::kTreeKind == TreeKind::RowValue) {
          if (isDue && row.exists) computeResult(part);
        } else if (const int original = params.originals[Part::kSlot]; original != Part::kSlot) {
          if (isDue) copyResult(tree, original, part);
        } else if (earlier++ == pass) {
          auto total = part.reducer.start();
          auto before = total;
          row.addTo(total, part.reducer, part.input);
          memcpy(static_cast<void*>(&before), carried, sizeof(before));
          if (taken != 0) part.reducer.merge(total, before);
          memcpy(carried, &total, sizeof(total));
          if (taken != last) return;
          row.threads.merge(part.reducer, total);
          params.mergeTeam(part.reducer, total, row, pass++, work);
          part.result = part.reducer.finish(total, params.length);
          taken = 0;
        }
      });
      if (pass == params.reductions)
        row.forEach(tree, [](const T& value, int output) { *sharedMemory<T>(output) = value; });
    });
    if (pass == params.reductions) tile.template store<T>();
    if (++taken > last) {
      work += gridDim.x;
      pass = taken = 0;
    }
  }
}

/// False if the kernel cannot have the plan's threads.
template <class Tree>
bool tryLongRows(Gpu& gpu, const Tree& tree, const Nest& nest, const StagedPlan& plan, Span<const int> originals) {
  if (plan.threads > kMostLongRowThreads<Tree>) return false;
  const LaunchSettings settings = gpu.settings(KernelFamily::Rows);
  int reductions = 0;
  for (int slot = 1; slot < Tree::kOperands; ++slot) reductions += originals[slot] == slot ? 1 : 0;
  const Index resident = gpu.residentBlocks(&longRowsKernel<Tree>, settings, plan.threads, plan.sharedBytes);
  const RowTeam team = rowTeamFor(plan, reductions, resident);
  const Index rowTiles = plan.groups[0].tiles();
  const Index messages = rowTiles * reductions * team.messages() * plan.groups[0].size();
  describe(gpu, "rows", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations);
  auto* mailboxes = messages == 0 ? nullptr : emptyMailboxes<LongRowsParams<Tree>::kWords>(gpu, messages);

  const Index blocks = team.members > 1 ? std::min(rowTiles, resident / team.members) * team.members : rowTiles;
  const LongRowsParams<Tree> params{RowsParams<Tree>(tree, nest, plan, team.members, originals),
                                    static_cast<int>(workCount(plan.groups[1].tiles())),
                                    static_cast<int>(team.steps),
                                    reductions,
                                    static_cast<int>(plan.groups[0].size()),
                                    static_cast<int>(team.messages()),
                                    staggerFor(team, rowTiles, blocks),
                                    mailboxes};
  gpu.launch(&longRowsKernel<Tree>, params, settings, blocks, plan.threads, plan.sharedBytes,
             team.members > 1 ? LaunchOrder::Cooperative : LaunchOrder::Dependent);
  return true;
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
