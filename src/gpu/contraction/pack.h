// Packs a factor as panels, each of which is the very image that one step of the Hopper kernel wants in shared memory.
#pragma once

#include "../common/evaluate_tree.h"
#include "../common/ptx_sm90.h"
#include "config.h"
#include "mainloop_params.h"
#include "split_float.h"
#include "split_halves.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

enum class PackMode : std::uint8_t {
  Copy,
  Split,    ///< floats become a panel of high parts and one of low parts
  Measure,  ///< only finds the largest value of each row
  Halves,   ///< a row of floats becomes its 32 high halves, and then its 32 low ones
};

/// Where a factor's panels go.
struct PackTarget {
  void listAddresses(AddressList& list) { list.add(packed, depths, verdict, ranges); }
  EIGEN_DEVICE_FUNC bool isLastResort() const { return verdict != nullptr && mode <= PackMode::Split; }

  bool isLhs;
  int rows;  ///< 0 if only the depths are wanted
  unsigned panels;
  Index packed;
  Index* depths = nullptr;  ///< if not null, takes the offsets along K of the left factor, and then of the right
  PackMode mode = PackMode::Copy;
  HalvesVerdict* verdict = nullptr;  ///< if not null, Copy and Split are skipped where it allows halves
  RowRange* ranges = nullptr;
};

class PackableExpression : public FactorExpression {
 public:
  virtual void pack(Gpu& gpu, const ContractionProblem& problem, const ContractionTiles& tiles,
                    const PackTarget& target) const = 0;

  /// Whether it only casts its one leaf to a wider type. It can then try to multiply that leaf as it is.
  virtual bool widens() const { return false; }
  virtual bool tryContractNarrow(Gpu&, const ContractionProblem&) const { return false; }

 protected:
  ~PackableExpression() = default;
};

/// Where the wgmma kernel finds its factors.
struct WgmmaFactors {
  void listAddresses(AddressList& list) { list.add(packedLhs, packedRhs, depths, verdict, lhsRanges, rhsRanges); }

  Index packedLhs;      ///< 0 if it is gathered
  Index packedRhs;      ///< likewise, and then the left one is too
  const Index* depths;  ///< the offsets along K of the left factor, and then of the right
  int vectorBytes;      ///< of the gather
  int stages;
  const HalvesVerdict* verdict;  ///< null unless floats may have been packed as halves
  const RowRange* lhsRanges;
  const RowRange* rhsRanges;
};

namespace {

/// A panel has a row of 128 bytes along K for each row or column of a tile. Its 16-byte chunks are swizzled.
struct Panel {
  static constexpr int kRowBytes = KernelShape::kPanelRowBytes;
  EIGEN_DEVICE_FUNC static constexpr int offsetOf(int row, int byte) {
    return row * kRowBytes + (byte ^ (row % 8 * 16));
  }
};

/// Slot 0 of the tree has no operand, and only marks the edges.
template <class Tree>
struct PackParams {
  static constexpr int kWidth = Tree::kOperands;

  PackParams(const Tree& given, const ContractionProblem& problem, const ContractionTiles& tiles,
             const PackTarget& givenTarget, int first)
      : tree(given),
        target(givenTarget),
        runsAlongK(target.isLhs ? tiles.lhsRunsAlongK : tiles.rhsRunsAlongK),
        subtileBits(target.isLhs ? tiles.subtileBits : 0),
        strips(workCount(target.isLhs ? tiles.m.tiles() << subtileBits : tiles.columnTiles())),
        origins(Span(problem.addresses).subspan(first)),
        free(target.isLhs ? tiles.m : Tiling{tiles.n, tiles.m.second}, first),
        k(tiles.k, first),
        bothK(tiles.k, problem.lhs),
        batch(problem.batch, first) {}

  __device__ WEFT_INLINE Addresses<kWidth> rowAt(unsigned strip, int row) const {
    const unsigned batchIndex = strips.divide(strip);
    const unsigned tile = strip - batchIndex * strips.value();
    Addresses<kWidth> base = batch.offset(origins, batchIndex);
    if (target.isLhs)
      return free.locate(base, tile >> subtileBits,
                         free.entryBySecond((tile & ((1 << subtileBits) - 1)) * target.rows + row));
    const Index column = Index{tile} * target.rows + row;
    if (column >= free.first.size()) base.at[0] = base.at[kWidth - 1] = kBeyondEdge;
    return free.first.offset(base, column);
  }

  void listAddresses(AddressList& list) { list.add(target, origins); }

  Tree tree;
  PackTarget target;
  bool runsAlongK;
  int subtileBits;
  Divisor strips;  ///< of panels along K, in one product of the batch
  Addresses<kWidth> origins;
  TilingParams<kWidth> free;
  TilingParams<kWidth> k;
  TilingParams<2> bothK;
  LoopParams<kWidth> batch;
};

inline constexpr int kPackThreads = 256;

template <int Width>
struct PackShared {
  static constexpr int kMostRows = 128;
  alignas(16) char image[kMostRows * Panel::kRowBytes];
  Addresses<Width> rows[kMostRows];
  Addresses<Width> depths[Panel::kRowBytes / 2];
};

template <class Tree>
__device__ WEFT_INLINE void gatherPanel(const Tree& tree, PackShared<Tree::kOperands>& shared, int rows,
                                        bool runsAlongK) {
  using T = typename Tree::Scalar;
  constexpr int kDepth = Panel::kRowBytes / sizeof(T);
  constexpr int kBatch = Tree::kOperations == 0 ? 8 : 4;
  // Along rows, a warp takes a few depths too, which spreads its writes over the banks.
  constexpr int kAcross = sizeof(T) == 2 ? 2 : 16 / sizeof(T);
  const int thread = static_cast<int>(threadIdx.x);
  const int firstRow = runsAlongK ? thread / kDepth : thread / kAcross % (kPackThreads / kDepth * 4);
  const int rowStep = kPackThreads / kDepth * (runsAlongK ? 1 : 4);
  WEFT_NO_UNROLL
  for (int pass = 0; pass < (runsAlongK ? 1 : 4); ++pass) {
    const int k =
        runsAlongK ? thread % kDepth : thread % kAcross + thread / (kAcross * rowStep) * kAcross + pass * kDepth / 4;
    const auto depth = shared.depths[k];
    WEFT_NO_UNROLL
    for (int first = firstRow; first < rows; first += kBatch * rowStep) {
      Fetched<Tree, 1> fetched[kBatch];
      bool exists[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const auto addresses = moved(shared.rows[min(first + i * rowStep, rows - 1)], depth, 1);
        // A copy needs no slot 0: an address beyond an edge is negative.
        exists[i] = Tree::kOperations == 0 ? addresses.at[1] >= 0 : addresses.at[0] > kBeyondEdge / 2;
        if (exists[i]) forEachLeaf(fetched[i], LaneFetcher<false, Tree::kOperands>{addresses, {}, 0});
      }
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (first + i * rowStep >= rows) continue;
        reinterpret_cast<T&>(shared.image[Panel::offsetOf(first + i * rowStep, k * sizeof(T))]) =
            exists[i] ? valueAt(tree, fetched[i], 0) : T{};
      }
    }
  }
}

/// A value that cannot be split stays whole in the low part. Its high part is Inf, which calls for plain arithmetic.
__device__ WEFT_INLINE void storeSplit(const uint4& chunk, uint4* high, uint4* low) {
  const unsigned bits[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
  SplitFloats parts(bits);
  WEFT_UNROLL
  for (int i = 0; i < 4; ++i) {
    if ((bits[i] << 1) < (__float_as_uint(0x1p127F / SplitFloats::kScale) << 1)) continue;
    parts.high[i] = kInfinityBits;
    parts.low[i] = bits[i];
  }
  *high = {parts.high[0], parts.high[1], parts.high[2], parts.high[3]};
  *low = {parts.low[0], parts.low[1], parts.low[2], parts.low[3]};
}

/// Two threads take each row of a panel of floats.
__device__ WEFT_INLINE void measureRows(const char* image, const PackTarget& target, RowRange* ranges) {
  const int row = static_cast<int>(threadIdx.x / 2);
  unsigned largest = 0;
  WEFT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const auto chunk = reinterpret_cast<const uint4&>(image[Panel::offsetOf(row, threadIdx.x % 2 * 64 + 16 * i)]);
    largest = max(largest, max(max(chunk.x << 1, chunk.y << 1), max(chunk.z << 1, chunk.w << 1)) >> 1);
  }
  largest = max(largest, __shfl_xor_sync(~0U, largest, 1));
  if (row >= target.rows || threadIdx.x % 2 != 0) return;
  atomicMax(&ranges[row].largest, largest);
  if (largest >= kInfinityBits) atomicMax(&target.verdict->hasNonFinite, 1);
}

/// Turns a panel of floats into one of halves, in place, and adds to the counts.
__device__ WEFT_INLINE void halveRows(char* image, const PackTarget& target, RowRange* ranges) {
  const int row = static_cast<int>(threadIdx.x / 2);
  const int first = static_cast<int>(threadIdx.x % 2) * 64;
  const RowRange range{{}, row < target.rows ? ranges[row].largest : 0};
  float4 chunks[4];
  WEFT_UNROLL
  for (int i = 0; i < 4; ++i) chunks[i] = reinterpret_cast<const float4&>(image[Panel::offsetOf(row, first + 16 * i)]);
  __syncwarp();
  unsigned long long counts = 0;  // both in one word, for one atomic sum
  WEFT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const SplitHalves parts(chunks[i], range.scale());
    memcpy(__builtin_assume_aligned(image + Panel::offsetOf(row, first / 2 + 8 * i), 8), parts.high, 8);
    memcpy(__builtin_assume_aligned(image + Panel::offsetOf(row, 64 + first / 2 + 8 * i), 8), parts.low, 8);
    counts += parts.counts.inexact | static_cast<unsigned long long>(parts.counts.notLarge) << 32;
  }
  counts += __shfl_xor_sync(~0U, counts, 1);
  // A row of zeros has no error.
  const bool adds = first == 0 && range.largest != 0 && counts != 0;
  counts = adds ? counts + atomicAdd(reinterpret_cast<unsigned long long*>(&ranges[row].counts), counts) : 0;
  ValueCounts& most = target.verdict->most[target.isLhs ? 0 : 1];
  const ValueCounts own{ptx::largestInWarp(static_cast<unsigned>(counts)),
                        ptx::largestInWarp(static_cast<unsigned>(counts >> 32))};
  if (threadIdx.x % kWarpSize != 0) return;
  if (own.inexact > __ldcg(&most.inexact)) atomicMax(&most.inexact, own.inexact);
  if (own.notLarge > __ldcg(&most.notLarge)) atomicMax(&most.notLarge, own.notLarge);
}

template <class Tree>
__global__ void __launch_bounds__(kPackThreads) packKernel(const __grid_constant__ PackParams<Tree> params) {
  if constexpr (ptx::kIsHopper) {
    constexpr int kDepth = Panel::kRowBytes / sizeof(typename Tree::Scalar);
    const PackTarget& target = params.target;
    auto& shared = *sharedMemory<PackShared<Tree::kOperands>>();
    const int thread = static_cast<int>(threadIdx.x);
    const int chunks = target.rows * Panel::kRowBytes / 16;
    constexpr bool kIsFloat = sizeof(typename Tree::Scalar) == 4;
    ptx::awaitEarlierKernels();
    if (kIsFloat && target.isLastResort() && target.verdict->allows(params.k.tiles.value() * kDepth)) return;
    for (unsigned panel = blockIdx.x; panel < target.panels; panel += gridDim.x) {
      const unsigned strip = params.k.tiles.divide(panel);
      if (thread < target.rows) {
        shared.rows[thread] = params.rowAt(strip, thread);
      } else if (const int k = kPackThreads - 1 - thread; k < kDepth) {
        shared.depths[k] = params.k.locate({}, panel - strip * params.k.tiles.value(), k);
        if (strip == 0 && target.depths != nullptr) {
          const Addresses<2> depth = params.bothK.locate({}, panel, k);
          target.depths[Index{panel} * kDepth + k] = depth.at[0];
          target.depths[(Index{params.k.tiles.value()} + panel) * kDepth + k] = depth.at[1];
        }
      }
      __syncthreads();
      gatherPanel(params.tree, shared, target.rows, params.runsAlongK);
      __syncthreads();
      if (kIsFloat && target.mode == PackMode::Measure) {
        measureRows(shared.image, target, target.ranges + Index{strip} * target.rows);
        continue;
      }
      if (kIsFloat && target.mode == PackMode::Halves) {
        halveRows(shared.image, target, target.ranges + Index{strip} * target.rows);
        __syncthreads();
      }
      const auto* image = reinterpret_cast<const uint4*>(shared.image);
      uint4* out = pointerAt<uint4>(target.packed) + Index{panel} * chunks * (kIsFloat && !target.isLhs ? 2 : 1);
      for (int i = thread; i < chunks; i += kPackThreads) {
        if (kIsFloat && target.mode == PackMode::Split) {
          storeSplit(image[i], out + i, out + chunks + i);
        } else {
          out[i] = image[i];
        }
      }
    }
  }
}

template <class Tree>
void pack(Gpu& gpu, const Tree& tree, const ContractionProblem& problem, const ContractionTiles& tiles,
          const PackTarget& target) {
  const int side = target.isLhs ? 0 : 1;
  target.rows == 0 ? describe(gpu, "offsets", {}, {&problem.k}, 0)
                   : describe(gpu,
                              target.mode == PackMode::Measure  ? "row ranges"
                              : target.mode == PackMode::Halves ? "pack as halves"
                              : target.isLastResort()           ? "pack if halves do not do"
                                                                : "pack",
                              problem.leavesOf(side),
                              {&problem.batch, target.isLhs ? &problem.m : &problem.n, &problem.k}, Tree::kOperations);
  // A kernel that seldom has work should end at once.
  const Index mostBlocks = target.isLastResort() ? gpu.limits().residentThreads() / kPackThreads : target.panels;
  gpu.launch(&packKernel<Tree>, {tree, problem, tiles, target, problem.sides[side].firstLeaf - 1},
             gpu.settings(KernelFamily::Contraction), std::min<Index>(target.panels, mostBlocks), kPackThreads,
             sizeof(PackShared<Tree::kOperands>), LaunchOrder::Dependent);
}

template <class Tree>
class PackableTree : public PackableExpression {
 public:
  explicit PackableTree(const Tree& tree) : tree_(tree) {}
  const Tree& tree() const { return tree_; }

  void pack(Gpu& gpu, const ContractionProblem& problem, const ContractionTiles& tiles,
            const PackTarget& target) const override {
    if constexpr (RealFloat<typename Tree::Scalar>) detail::gpu::pack(gpu, tree_, problem, tiles, target);
  }

 protected:
  ~PackableTree() = default;

 private:
  Tree tree_;
};

}  // namespace

inline namespace WEFT_ENTRY_ABI {

/// Appends the packing that a configuration asks for, of factors whose elements have this size.
template <int Size>
WgmmaFactors packFactors(Gpu& gpu, const ContractionConfig& config) {
  const ContractionProblem& problem = config.problem();
  const ContractionSchedule& schedule = config.tiled->schedule();
  const Packing packing = config.tiled->packing();
  const Index panels = config.panels;
  const ContractionTiles& tiles = schedule.tiles;
  const auto packSide = [&](const PackTarget& target) {
    const auto* expression = static_cast<const PackableExpression*>(problem.sides[target.isLhs ? 0 : 1].expression);
    expression != nullptr ? expression->pack(gpu, problem, tiles, target)
                          : pack(gpu, Load<Word<Size>, 1>{}, problem, tiles, target);
  };
  const Index rest = panels + packing.rhsBytes + packing.rangeBytes;
  const Index packedLhs = packing.lhsPanels != 0 ? rest : 0;
  const bool packsRhs = packing.rhsPanels != 0;
  PackTarget rhs{false, packsRhs ? tiles.columns : 0, workCount(packsRhs ? packing.rhsPanels : tiles.k.tiles()), panels,
                 packedLhs != 0 ? nullptr : pointerAt<Index>(rest)};
  PackTarget lhs{true, schedule.shape.rows, workCount(packing.lhsPanels), packedLhs};
  if (packing.rangeBytes != 0) {
    static_assert(sizeof(RowRange) == Packing::kRowRangeBytes && sizeof(HalvesVerdict) <= Packing::kVerdictBytes);
    lhs.verdict = rhs.verdict = pointerAt<HalvesVerdict>(panels + packing.rhsBytes);
    rhs.ranges = pointerAt<RowRange>(panels + packing.rhsBytes + Packing::kVerdictBytes);
    lhs.ranges = rhs.ranges + packing.rhsPanels / tiles.k.tiles() * tiles.columns;
    gpu.clear(lhs.verdict, packing.rangeBytes);
    // Each factor is read again while the cache may still hold it.
    for (PackTarget target : {rhs, lhs}) {
      for (const PackMode mode : {PackMode::Measure, PackMode::Halves}) {
        target.mode = mode;
        packSide(target);
      }
    }
  }
  if (problem.types.lhs.kind == ScalarKind::Float) rhs.mode = PackMode::Split;
  packSide(rhs);
  if (packedLhs != 0) packSide(lhs);
  return {packedLhs,         packsRhs ? panels : 0, rhs.depths, static_cast<int>(schedule.vectorBytes),
          schedule.stages(), lhs.verdict,           lhs.ranges, rhs.ranges};
}

}  // namespace WEFT_ENTRY_ABI
}  // namespace weft::detail::gpu
#endif
