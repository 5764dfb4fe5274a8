// The kernel of a product with a vector, whose store does the element-wise work around it.
#pragma once

#include "../common/evaluate_tree.h"
#include "../common/ptx.h"
#include "vector_plan.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// Its operands are the epilogue's, and then the matrix and the vector.
template <class Tree>
struct VectorProductParams {
  static constexpr int kMatrix = Tree::kOperands;
  static constexpr int kVector = kMatrix + 1;
  static constexpr int kWidth = kVector + 1;

  void listAddresses(AddressList& list) { list.add(origins); }

  Tree epilogue;
  Addresses<kWidth> origins;
  Addresses<kWidth> toNextRow;  ///< within an item
  Index matrixStep;             ///< from chunk to chunk
  Index vectorStep;
  int chunks;
  int teamBits;
  int itemBits;
  bool chunksLieAlongSum;
  LoopParams<kWidth, kSmallLoops> items;
};

/// Fetches an epilogue's operands for one result.
template <class T, int SumSlot, int Width>
struct ResultFetcher {
  template <class Leaf>
  __device__ WEFT_INLINE void operator()(Fetched<Leaf, 1>& leaf) const {
    if constexpr (Leaf::kSlot == SumSlot) {
      leaf.lane[0] = sum;
    } else {
      LaneFetcher<false, Width>{addresses, Steps<Width>{}, 0}(leaf);
    }
  }

  const Addresses<Width>& addresses;
  T sum;
};

/// The matrix has elements of type M.
template <class T, int Slot, class M, class Tree>
__global__ void __launch_bounds__(kMaxBlock)
    vectorProductKernel(const __grid_constant__ VectorProductParams<Tree> params) {
  using Params = VectorProductParams<Tree>;
  using W = AccumulatorOf<T>;
  constexpr int kLanes = kPackedBytes / sizeof(M);
  constexpr int kInFlight = 4;
  const bool isAlong = params.chunksLieAlongSum;
  const int team = 1 << params.teamBits;
  const int width = 1 << params.itemBits;
  // Neighbouring threads read neighbouring chunks.
  const int place = isAlong ? threadIdx.x & (team - 1) : threadIdx.x >> params.itemBits;
  const int own = isAlong ? threadIdx.x >> params.teamBits : threadIdx.x & (width - 1);
  const Index firstItem = Index{blockIdx.x} * width;
  const auto start = params.items.offset(params.origins, min(firstItem + own, params.items.size() - 1));
  const auto chunkAt = [&](int chunk) {
    return start.at[Params::kMatrix] + min(chunk, params.chunks - 1) * params.matrixStep;
  };

  // The matrix is seldom what the kernel before this one writes, and asking the cache for it is safe if it is.
  WEFT_UNROLL
  for (int n = 0; n < kInFlight; ++n) ptx::prefetch(chunkAt(place + n * team));
  ptx::awaitEarlierKernels();

  W sums[kLanes] = {};
  WEFT_NO_UNROLL
  for (int first = place; first < params.chunks; first += kInFlight * team) {
    Bundle<M, kLanes> matrix[kInFlight];
    Bundle<T, kLanes> vector[kInFlight];
    const auto loadVector = [&](int n) {
      const Index term = start.at[Params::kVector] + min(first + n * team, params.chunks - 1) * params.vectorStep;
      if (isAlong) {
        uint4 terms[sizeof(T) / sizeof(M)];
        WEFT_UNROLL
        for (int i = 0; i < int{sizeof(T) / sizeof(M)}; ++i) terms[i] = pointerAt<const uint4>(term)[i];
        memcpy(static_cast<void*>(&vector[n]), terms, sizeof(terms));
      } else {
        const T value = *pointerAt<const T>(term);
        WEFT_UNROLL
        for (T& lane : vector[n].lane) lane = value;
      }
    };
    WEFT_UNROLL
    for (int n = 0; n < kInFlight; ++n) {
      const uint4 word = *pointerAt<const uint4>(chunkAt(first + n * team));
      memcpy(static_cast<void*>(&matrix[n]), &word, sizeof(word));
      if constexpr (sizeof(M) == sizeof(T)) loadVector(n);
    }
    WEFT_UNROLL
    for (int n = 0; n < kInFlight; ++n) {
      if (first + n * team >= params.chunks) break;
      // There are too few registers for a wider vector's chunks to wait.
      if constexpr (sizeof(M) != sizeof(T)) loadVector(n);
      WEFT_UNROLL
      for (int i = 0; i < kLanes; ++i) sums[i] += convert<W>(matrix[n].lane[i]) * convert<W>(vector[n].lane[i]);
    }
  }

  // Each warp adds what it has of an item, and then a thread for each result adds the warps' sums.
  const int rows = isAlong ? 1 : kLanes;
  const int firstBit = isAlong ? 1 : width;
  const int lastBit = isAlong ? min(team, kWarpSize) : kWarpSize;
  if (isAlong) {
    WEFT_UNROLL
    for (int i = 1; i < kLanes; ++i) sums[0] += sums[i];
  }
  W* const shares = sharedMemory<W>();
  const int results = width * rows;
  const int together = lastBit / firstBit;
  WEFT_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    if (i >= rows) break;
    for (int bit = firstBit; bit < lastBit; bit *= 2) sums[i] += __shfl_xor_sync(~0U, sums[i], bit);
    if ((place & (together - 1)) == 0) shares[place / together * results + own * rows + i] = sums[i];
  }
  __syncthreads();
  WEFT_NO_UNROLL
  for (int result = threadIdx.x; result < results; result += blockDim.x) {
    const Index item = firstItem + (isAlong ? result : result / kLanes);
    if (item >= params.items.size()) break;
    W sum = 0;
    for (int share = 0; share < team / together; ++share) sum += shares[share * results + result];
    const auto addresses =
        moved(params.items.offset(params.origins, item), params.toNextRow, isAlong ? 0 : result % kLanes);
    Fetched<Tree, 1> fetched;
    forEachLeaf(fetched, ResultFetcher<T, Slot, Params::kWidth>{addresses, convert<T>(sum)});
    *pointerAt<typename Tree::Scalar>(addresses.at[0]) = valueAt(params.epilogue, fetched, 0);
  }
}

/// False unless the product has a vector, and suits this kernel. The sums are the epilogue's operand `Slot`.
template <class T, int Slot, class M = T, class Tree>
bool tryVectorProduct([[maybe_unused]] Gpu& gpu, [[maybe_unused]] const Tree& epilogue,
                      [[maybe_unused]] const ContractionProblem& problem) {
  if constexpr ((RealFloat<T> && sizeof(T) <= sizeof(double)) || !std::is_same_v<M, T>) {
    using Params = VectorProductParams<Tree>;
    constexpr Index kLanes = kPackedBytes / sizeof(M);
    const LaunchSettings settings = gpu.settings(KernelFamily::Reduce);
    const std::optional<VectorPlan> plan =
        settings.areDefaults() ? planVectorProduct(problem, gpu.limits()) : std::nullopt;
    if (!plan) return false;
    // The factors' leaves follow the epilogue's operands, with the left one first.
    const bool isLeft = plan->matrix == problem.lhs;
    Loops items = plan->items;
    Addresses<Params::kWidth> origins(problem.addresses);
    if (!isLeft) std::swap(origins.at[Params::kMatrix], origins.at[Params::kVector]);
    for (int loop = 0; !isLeft && loop < items.count(); ++loop)
      std::swap(items.stride(loop, Params::kMatrix), items.stride(loop, Params::kVector));
    const Index termsOfChunk = plan->chunksLieAlongSum ? kLanes : 1;
    const Params params{epilogue,
                        origins,
                        Addresses<Params::kWidth>(plan->toNextRow),
                        problem.k.stride(0, plan->matrix) * termsOfChunk,
                        problem.k.stride(0, plan->vector) * termsOfChunk,
                        static_cast<int>(plan->chunks),
                        plan->teamBits,
                        plan->itemBits,
                        plan->chunksLieAlongSum,
                        LoopParams<Params::kWidth, kSmallLoops>(items)};
    const int threads = 1 << (plan->teamBits + plan->itemBits);
    const Index shares = plan->chunksLieAlongSum ? threads : (threads / kWarpSize * kLanes) << plan->itemBits;
    problem.describe(gpu, "vector product");
    gpu.launch(&vectorProductKernel<T, Slot, M, Tree>, params, settings, plan->blocks, threads,
               shares * Index{sizeof(AccumulatorOf<T>)}, LaunchOrder::Dependent);
    return true;
  } else {
    return false;
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
