// Small reductions, and small expressions that reduce their rows. A later pass over a row finds it in the cache.
#pragma once

#include "../common/ptx.h"
#include "../staged/exchange.h"
#include "../staged/row_results.h"
#include "plan.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <int Width>
struct TeamSpace {
  TeamSpace(const Nest& nest, const TeamPlan& plan)
      : origins(nest.addresses),
        step({nest.folded.strides(0), std::size_t{Width}}),
        length(static_cast<int>(nest.folded.size())),
        teamBits(plan.teamBits),
        rows(nest.kept) {}

  void listAddresses(AddressList& list) { list.add(origins); }

  Addresses<Width> origins;
  Steps<Width> step;
  int length;
  int teamBits;
  LoopParams<Width, kSmallLoops> rows;
};

/// A thread's part in its row. The whole block calls each member.
template <int Width>
class TeamRow {
 public:
  __device__ WEFT_INLINE explicit TeamRow(const TeamSpace<Width>& space)
      : space_(space), place_(threadIdx.x & ((1 << space.teamBits) - 1)) {
    const Index row = (Index{blockIdx.x} * blockDim.x + threadIdx.x) >> space.teamBits;
    length_ = row < space.rows.size() ? space.length : 0;
    start_ = space.rows.offset(space.origins, length_ != 0 ? row : 0);
    ptx::awaitEarlierKernels();
  }

  __device__ bool exists() const { return length_ != 0; }
  __device__ bool leads() const { return exists() && place_ == 0; }
  __device__ Index output() const { return start_.at[0]; }

  /// Calls `visit(value, address of its output)` for the thread's elements.
  template <class Tree, class Visit>
  __device__ WEFT_INLINE void forEach(const Tree& tree, const Visit& visit) const {
    const int team = 1 << space_.teamBits;
    const Steps<Width> apart = moved(Steps<Width>{}, space_.step, team);
    WEFT_NO_UNROLL
    for (int first = place_; first < length_; first += kSmallLanes * team) {
      const int lastLane = min((length_ - 1 - first) >> space_.teamBits, kSmallLanes - 1);
      const Addresses<Width> addresses = moved(start_, space_.step, first);
      Fetched<Tree, kSmallLanes> fetched;
      forEachLeaf(fetched, LaneFetcher<false, Width>{addresses, apart, lastLane});
      WEFT_UNROLL
      for (int lane = 0; lane < kSmallLanes; ++lane) {
        if (lane <= lastLane) visit(valueAt(tree, fetched, lane), addresses.at[0] + Index{lane} * apart.at[0]);
      }
    }
  }

  /// Gives each thread the total of its row. Shared memory has room for a total of each warp.
  template <class Reducer, class Tree>
  __device__ WEFT_INLINE auto totalOf(const Reducer& reducer, const Tree& tree) const {
    using Total = typename Reducer::Accumulator;
    Total total = reducer.start();
    forEach(tree, [&](const typename Tree::Scalar& value, Index) { reducer.add(total, value); });
    WEFT_NO_UNROLL
    for (int bits = space_.teamBits;; bits -= kWarpBits) {
      WEFT_NO_UNROLL
      for (int bit = 0; bit < min(bits, kWarpBits); ++bit) reducer.merge(total, exchange(total, 1U << bit));
      if (bits <= kWarpBits) return total;
      const unsigned warp = threadIdx.x / kWarpSize;
      const unsigned others = (1U << (bits - kWarpBits)) - 1;
      __syncthreads();
      if (threadIdx.x % kWarpSize == 0) new (sharedMemory<Total>() + warp) Total(total);
      __syncthreads();
      total = sharedMemory<Total>()[(warp & ~others) | (threadIdx.x & others)];
    }
  }

 private:
  const TeamSpace<Width>& space_;
  int place_;
  int length_;
  Addresses<Width> start_;
};

template <class Reducer, class Tree>
struct SmallReduceParams {
  void listAddresses(AddressList& list) { list.add(space); }

  Reducer reducer;
  Tree tree;
  TeamSpace<Tree::kOperands> space;
};

template <class Reducer, class Tree>
__global__ void __launch_bounds__(kMaxBlock)
    smallReduceKernel(const __grid_constant__ SmallReduceParams<Reducer, Tree> params) {
  const TeamRow<Tree::kOperands> row(params.space);
  const auto total = row.totalOf(params.reducer, params.tree);
  if (row.leads())
    *pointerAt<typename Reducer::Output>(row.output()) = params.reducer.finish(total, params.space.length);
}

template <class Tree>
struct SmallRowsParams {
  void listAddresses(AddressList& list) { list.add(space); }

  Tree tree;
  TeamSpace<Tree::kOperands> space;
  int originals[Tree::kOperands]{};  ///< for a reduction's slot, the slot of the first one with the same value
};

template <class Tree>
__global__ void __launch_bounds__(kMaxBlock) smallRowsKernel(const __grid_constant__ SmallRowsParams<Tree> params) {
  using T = typename Tree::Scalar;
  const TeamRow<Tree::kOperands> row(params.space);
  Tree tree = params.tree;
  computeRowResults(tree, params.originals, row.exists(), [&](const auto& reduction) {
    return reduction.reducer.finish(row.totalOf(reduction.reducer, reduction.input), params.space.length);
  });
  row.forEach(tree, [](const T& value, Index output) { *pointerAt<T>(output) = value; });
}

inline constexpr Index kWidestSmallTotal = 64;

/// False unless the work is small. The nest is ordered for reading.
template <class Reducer, class Tree>
bool trySmallReduce(Gpu& gpu, const Reducer& reducer, const Tree& tree, const Nest& nest) {
  constexpr Index kTotalBytes = sizeof(typename Reducer::Accumulator);
  if constexpr (Reducer::kMergeable && kTotalBytes <= kWidestSmallTotal) {
    const LaunchSettings settings = gpu.settings(KernelFamily::Reduce);
    const std::optional<TeamPlan> plan = planTeams(nest, settings);
    if (!plan) return false;
    describe(gpu, "reduce", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations + 1);
    gpu.launch(&smallReduceKernel<Reducer, Tree>, {reducer, tree, {nest, *plan}}, settings, plan->blocks, plan->threads,
               kWarpSize * kTotalBytes, LaunchOrder::Dependent);
    return true;
  } else {
    return false;
  }
}

template <class Tree>
bool trySmallRows(Gpu& gpu, const Tree& tree, const Nest& nest, Span<const int> originals) {
  const LaunchSettings settings = gpu.settings(KernelFamily::Rows);
  const std::optional<TeamPlan> plan = planTeams(nest, settings);
  if (!plan || Tree::kWidestTotal > kWidestSmallTotal) return false;
  describe(gpu, "rows", nest.operands, {&nest.kept, &nest.folded}, Tree::kOperations);
  SmallRowsParams<Tree> params{tree, {nest, *plan}};
  std::copy(originals.begin(), originals.end(), params.originals);
  gpu.launch(&smallRowsKernel<Tree>, params, settings, plan->blocks, plan->threads, kWarpSize * Tree::kWidestTotal,
             LaunchOrder::Dependent);
  return true;
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
