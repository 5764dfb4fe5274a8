// The contraction kernel for sm_90a. A block stays for many tiles, and its four warp groups have roles. One loads steps
// of K into a ring of stages, each factor as packed panels or straight from its strides. Two multiply. One stores the
// previous tile meanwhile.
#pragma once

#include "epilogue.h"
#include "wgmma_math.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class T, bool IsWide>
struct WgmmaShape {
  static constexpr int kGroup = 4 * kWarpSize;
  static constexpr int kThreads = 4 * kGroup;
  static constexpr int kRows = kWgmmaRows;
  static constexpr int kColumns = !IsWide ? 32 : sizeof(T) == 8 ? 96 : 128;
  static constexpr int kDepth = LhsStage<T>::kDepth;
  static constexpr int kResidentBlocks = IsWide ? 1 : 2;
  static constexpr int kMultiplierRegisters = !IsWide ? 80 : sizeof(T) == 2 ? 152 : 192;
  static constexpr int kOtherRegisters = (IsWide ? 256 : 128) - kMultiplierRegisters;
  static constexpr int kRhsParts = std::is_same_v<T, float> ? 2 : 1;
  static constexpr int kRhsBytes = kRhsParts * kColumns * Panel::kRowBytes;
  static constexpr int kStageBytes = LhsStage<T>::kBytes + kRhsBytes;
  static constexpr bool kMayDouble = !IsWide && sizeof(T) < 8;
  static constexpr bool kMayTakeHalves = IsWide && std::is_same_v<T, float>;
  static constexpr bool kMayGatherRhs = IsWide && sizeof(T) != 4;
  /// With 32 columns it has too few registers to keep enough 16-bit loads in flight.
  static constexpr int kLeastVectorBytes = IsWide ? 2 : 4;
  static constexpr int kMostStages = 6;
};

template <class Epilogue>
struct WgmmaParams : ContractionParams<Epilogue> {
  void listAddresses(AddressList& list) { list.add(this->mainloop, this->epilogue, factors); }

  WgmmaFactors factors;
};

template <class Shape, class Epilogue>
class WgmmaBlock {
  using T = typename Epilogue::Factor;
  using Storer = TileEpilogue<Epilogue, Shape::kRows, Shape::kColumns, Shape::kGroup>;
  static constexpr bool kGathersShorts = sizeof(T) == 2 && Shape::kLeastVectorBytes == 2;

 public:
  /// Follows the stages.
  struct Shared {
    typename Storer::Table table;
    ptx::Barrier loaded[Shape::kMostStages];
    ptx::Barrier consumed[Shape::kMostStages];
    ptx::Barrier summed;
    ptx::Barrier stored;
    typename Storer::Tile sums[1];  ///< and more, for a tile of several parts
  };
  static constexpr Index sharedBytes(Index stages, int subtileBits) {
    return stages * Shape::kStageBytes + Index{sizeof(Shared)} +
           ((1 << subtileBits) - 1) * Index{sizeof(typename Storer::Tile)};
  }

  __device__ WEFT_INLINE explicit WgmmaBlock(const WgmmaParams<Epilogue>& params)
      : params_(params),
        mainloop_(params.mainloop),
        factors_(params.factors),
        stages_(sharedMemory()),
        shared_(*reinterpret_cast<Shared*>(stages_ + factors_.stages * Shape::kStageBytes)) {
    if (threadIdx.x == 0) {
      for (int stage = 0; stage < Shape::kMostStages; ++stage) {
        shared_.loaded[stage].initialise(factors_.packedLhs != 0 ? 1 : 1 + Shape::kGroup);
        shared_.consumed[stage].initialise(2 * Shape::kGroup);
      }
      shared_.summed.initialise(2 * Shape::kGroup);
      shared_.stored.initialise(Shape::kGroup);
      ptx::fenceProxyAsync();
    }
    __syncthreads();
  }

  __device__ WEFT_INLINE void load(int thread) const {
    if (factors_.packedLhs != 0) {
      if (thread == 0) loadPanels();
    } else if (gathersRhs()) {
      loadGathering<16, Shape::kMayGatherRhs>(thread);
    } else if (factors_.vectorBytes == 16) {
      loadGathering<16>(thread);
    } else if (sizeof(T) == 8 || factors_.vectorBytes == 8) {
      loadGathering<8>(thread);
    } else if (!kGathersShorts || factors_.vectorBytes == 4) {
      if constexpr (sizeof(T) < 8) loadGathering<4>(thread);
    } else if constexpr (kGathersShorts) {
      loadGathering<2>(thread);
    }
  }

  __device__ WEFT_INLINE void multiply(int thread) const {
    if constexpr (Shape::kMayTakeHalves) {
      if (takesHalves()) return multiplyHalves(thread);
    }
    Ring ring;
    unsigned parity = 0;
    const bool isPanel = factors_.packedLhs != 0 || mainloop_.lhsRunsAlongK;
    forEachSubtile([&](const ContractionJob& job, int part) {
      WgmmaSums<T, Shape::kColumns> sums(thread / kWarpSize * 16, thread % kWarpSize);
      WEFT_NO_UNROLL
      for (unsigned left = job.lastStep - job.firstStep; left > 0; --left, ring.advance(factors_.stages)) {
        shared_.loaded[ring.stage].wait(ring.parity);
        __syncwarp();
        if (gathersRhs()) ptx::fenceProxyAsync();
        sums.add({lhsOf(ring), isPanel}, rhsOf(ring), mainloop_);
        shared_.consumed[ring.stage].arrive();
      }
      if (part == 0) shared_.stored.wait(parity ^= 1);
      sums.put(mainloop_, part * Shape::kRows, *shared_.sums);
      if (part + 1 == parts()) shared_.summed.arrive();
    });
  }

  __device__ WEFT_INLINE void store(int thread) const {
    unsigned parity = 1;
    forEachSubtile([&](const ContractionJob& job, int part) {
      const Storer storer(params_, job, part, (+shared_.sums)[part], shared_.table, thread);
      ptx::syncWarpGroup();
      if (part == 0) shared_.summed.wait(parity ^= 1);
      storer.run();
      if (part + 1 == parts()) shared_.stored.arrive();
      ptx::syncWarpGroup();
    });
  }

 private:
  using Ring = ptx::Ring;
  static constexpr int kPanelBytes = Shape::kRows * Panel::kRowBytes;

  __device__ bool takesHalves() const {
    return Shape::kMayTakeHalves && factors_.verdict != nullptr &&
           factors_.verdict->allows(mainloop_.k.tiles.value() * Shape::kDepth);
  }
  /// A stage of halves is two plain panels, so more of them fit.
  __device__ int stagesOfHalves() const {
    return min(factors_.stages * Shape::kStageBytes / (2 * kPanelBytes), Shape::kMostStages);
  }
  __device__ char* halvesOf(const Ring& ring) const { return stages_ + ring.stage * 2 * kPanelBytes; }

  __device__ WEFT_INLINE void multiplyHalves(int thread) const {
    Ring ring;
    unsigned parity = 0;
    const int stages = stagesOfHalves();
    forEachSubtile([&](const ContractionJob& job, int) {
      WgmmaSums<T, Shape::kColumns> sums(thread / kWarpSize * 16, thread % kWarpSize);
      WEFT_NO_UNROLL
      for (unsigned left = job.lastStep - job.firstStep; left > 0; --left, ring.advance(stages)) {
        shared_.loaded[ring.stage].wait(ring.parity);
        __syncwarp();
        sums.addHalves({halvesOf(ring), true}, halvesOf(ring) + kPanelBytes);
        shared_.consumed[ring.stage].arrive();
      }
      const Index rowStrip = Index{job.batch} * mainloop_.m.tiles.value() + job.rowTile;
      const Index columnStrip = Index{job.batch} * mainloop_.columnTiles.value() + job.columnTile;
      sums.unscale(factors_.lhsRanges + rowStrip * Shape::kRows, factors_.rhsRanges + columnStrip * mainloop_.columns,
                   mainloop_.columns);
      shared_.stored.wait(parity ^= 1);
      sums.put(mainloop_, 0, *shared_.sums);
      shared_.summed.arrive();
    });
  }

  __device__ bool gathersRhs() const { return Shape::kMayGatherRhs && factors_.packedRhs == 0; }
  __device__ int parts() const { return Shape::kMayDouble ? 1 << mainloop_.subtileBits : 1; }

  template <class Visit>
  __device__ WEFT_INLINE void forEachSubtile(const Visit& visit) const {
    for (unsigned work = blockIdx.x; work < mainloop_.work; work += gridDim.x) {
      const ContractionJob job = mainloop_.jobAt(work);
      WEFT_NO_UNROLL
      for (int part = 0; part < parts(); ++part) visit(job, part);
    }
  }

  __device__ char* lhsOf(const Ring& ring) const { return stages_ + ring.stage * Shape::kStageBytes; }
  __device__ char* rhsOf(const Ring& ring) const { return lhsOf(ring) + LhsStage<T>::kBytes; }
  __device__ Index firstRhsPanel(const ContractionJob& job) const {
    return (Index{job.batch} * mainloop_.columnTiles.value() + job.columnTile) * mainloop_.k.tiles.value();
  }

  __device__ int rhsPanelBytes() const { return Shape::kRhsParts * mainloop_.columns * Panel::kRowBytes; }

  /// A panel may have fewer columns than the stage. What the others hold only reaches sums that are not stored.
  __device__ WEFT_INLINE void copyRhsPanel(const Ring& ring, Index panel) const {
    const int bytes = mainloop_.columns * Panel::kRowBytes;
    WEFT_UNROLL
    for (int part = 0; part < Shape::kRhsParts; ++part)
      shared_.loaded[ring.stage].copy(rhsOf(ring) + part * Shape::kColumns * Panel::kRowBytes, panel + part * bytes,
                                      bytes);
  }

  __device__ WEFT_INLINE void loadPanels() const {
    const bool halves = takesHalves();
    const int stages = halves ? stagesOfHalves() : factors_.stages;
    Ring ring;
    forEachSubtile([&](const ContractionJob& job, int part) {
      const Index lhs =
          factors_.packedLhs + ((Index{job.batch} * mainloop_.m.tiles.value() + job.rowTile) * parts() + part) *
                                   mainloop_.k.tiles.value() * kPanelBytes;
      const Index rhs = factors_.packedRhs + firstRhsPanel(job) * rhsPanelBytes();
      for (Index step = job.firstStep; step < job.lastStep; ++step, ring.advance(stages)) {
        ptx::Barrier& loaded = shared_.loaded[ring.stage];
        shared_.consumed[ring.stage].wait(ring.parity ^ 1);
        const int rhsBytes = halves ? mainloop_.columns * Panel::kRowBytes : rhsPanelBytes();
        loaded.arriveExpecting(kPanelBytes + rhsBytes);
        loaded.copy(halves ? halvesOf(ring) : lhsOf(ring), lhs + step * kPanelBytes, kPanelBytes);
        halves ? loaded.copy(halvesOf(ring) + kPanelBytes, rhs + step * rhsPanelBytes(), rhsBytes)
               : copyRhsPanel(ring, rhs + step * rhsPanelBytes());
      }
    });
  }

  /// A warp gathers 32 rows, with its lanes along the factor's faster index. Each lane holds its own offset along that
  /// index, and one along the other, which the warp passes around.
  template <int Bytes, bool GathersRhs = false>
  __device__ WEFT_INLINE void loadGathering(int thread) const {
    constexpr int kInVector = Bytes / sizeof(T);
    constexpr int kDepth = Shape::kDepth;
    const bool alongK = mainloop_.lhsRunsAlongK;
    const bool hasLaterDepth = kDepth > kWarpSize && (!alongK || kInVector == 1);
    const int lane = thread % kWarpSize;
    const int firstRow = thread - lane;
    const Index* depths = factors_.depths + lane * (alongK ? kInVector : 1) % kDepth;
    Ring ring;
    forEachSubtile([&](const ContractionJob& job, int part) {
      if (job.firstStep == job.lastStep) return;
      const Index* next = depths + Index{job.firstStep} * kDepth;
      Index nextDepth = __ldca(next);
      Index nextLaterDepth = hasLaterDepth ? __ldca(next + kWarpSize) : 0;
      const Index rows = mainloop_.rowAddress(
          job.batch, job.rowTile, part * Shape::kRows + (alongK ? thread : firstRow + lane * kInVector % kWarpSize));
      Index rhs = GathersRhs ? mainloop_.columnAddress(job.batch, job.columnTile, thread)
                             : factors_.packedRhs + (firstRhsPanel(job) + job.firstStep) * rhsPanelBytes();
      const Index toRhsDepths = Index{mainloop_.k.tiles.value()} * kDepth + lane * (16 / int{sizeof(T)}) % kDepth -
                                (depths - factors_.depths);
      WEFT_NO_UNROLL
      for (unsigned left = job.lastStep - job.firstStep; left > 0;
           --left, rhs += GathersRhs ? 0 : rhsPanelBytes(), ring.advance(factors_.stages)) {
        const Index rhsDepth = GathersRhs ? __ldca(next + toRhsDepths) : 0;
        next += left > 1 ? kDepth : 0;
        const Index depth = std::exchange(nextDepth, __ldca(next));
        const Index laterDepth = std::exchange(nextLaterDepth, hasLaterDepth ? __ldca(next + kWarpSize) : 0);
        shared_.consumed[ring.stage].wait(ring.parity ^ 1);
        __syncwarp();
        char* stage = lhsOf(ring);
        if constexpr (Bytes == 2) {
          gatherShorts(stage, thread, rows, {depth, laterDepth}, {nextDepth, nextLaterDepth});
        } else if (alongK) {
          constexpr int kAcross = kDepth / kInVector;
          char* first = stage + firstRow * Panel::kRowBytes;
          gather<Bytes, kAcross, kWarpSize>(
              depth, rows, lane, [&](int row) { return first + Panel::offsetOf(row, lane % kAcross * Bytes); });
        } else {
          constexpr int kAcross = kWarpSize / kInVector;
          char* first = stage + firstRow * int{sizeof(T)} + lane % kAcross * Bytes;
          gather<Bytes, kAcross, std::min(kDepth, kWarpSize)>(rows, depth, lane,
                                                              [&](int k) { return first + k * LhsStage<T>::kPitch; });
          if constexpr (kDepth > kWarpSize)
            gather<Bytes, kAcross, kWarpSize>(rows, laterDepth, lane,
                                              [&](int k) { return first + (kWarpSize + k) * LhsStage<T>::kPitch; });
        }
        if (GathersRhs && firstRow < mainloop_.columns) {
          gather<16, 8, kWarpSize>(rhsDepth, rhs, lane, [&](int column) {
            return rhsOf(ring) + Panel::offsetOf(firstRow + column, lane % 8 * 16);
          });
        }
        ptx::Barrier& loaded = shared_.loaded[ring.stage];
        Bytes < 4 ? loaded.arrive() : loaded.arriveAfterCopies();
        if (thread == 0) {
          loaded.arriveExpecting(GathersRhs ? 0 : rhsPanelBytes());
          if (!GathersRhs) copyRhsPanel(ring, rhs);
        }
        __syncwarp();
      }
    });
    ptx::awaitCopies();
  }

  /// Copies `Lines` lines of `Across` vectors.
  template <int Bytes, int Across, int Lines, class Place>
  __device__ WEFT_INLINE static void gather(Index own, Index passed, int lane, const Place& placeOf) {
    constexpr int kAtOnce = kWarpSize / Across;
    constexpr int kBatch = std::min(Lines / kAtOnce, 8);
    WEFT_NO_UNROLL
    for (int first = 0; first < Lines; first += kBatch * kAtOnce) {
      Index addresses[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i)
        addresses[i] = __shfl_sync(~0U, passed, first + i * kAtOnce + lane / Across) + own;
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i)
        ptx::copyAsync<Bytes>(placeOf(first + i * kAtOnce + lane / Across), addresses[i], addresses[i] >= 0);
    }
  }

  /// No asynchronous copy is as short as one 16-bit element, so these pass through registers, a whole step at once.
  /// Meanwhile the next step comes into the cache.
  __device__ WEFT_INLINE void gatherShorts(char* stage, int thread, Index rows, const Index (&depths)[2],
                                           const Index (&nextDepths)[2]) const {
    const int lane = thread % kWarpSize;
    std::uint16_t elements[2 * kWarpSize];
    const auto putAll = [&](const auto& offsetOf) {
      WEFT_UNROLL
      for (int i = 0; i < 2 * kWarpSize; ++i)
        *reinterpret_cast<std::uint16_t*>(stage + offsetOf(i / 2, i % 2 * kWarpSize)) = elements[i];
    };
    if (mainloop_.lhsRunsAlongK) {
      WEFT_UNROLL
      for (int line = 0; line < kWarpSize; ++line) {
        const Index row = __shfl_sync(~0U, rows, line);
        elements[2 * line] = ptx::loadShortOrZero(row + depths[0]);
        elements[2 * line + 1] = ptx::loadShortOrZero(row + depths[1]);
      }
      for (const Index depth : nextDepths) ptx::prefetch(rows + __shfl_sync(~0U, depth, kWarpSize - 1));
      putAll([&](int row, int k) { return (thread - lane) * Panel::kRowBytes + Panel::offsetOf(row, 2 * (k + lane)); });
    } else {
      WEFT_UNROLL
      for (int i = 0; i < 2 * kWarpSize; ++i)
        elements[i] = ptx::loadShortOrZero(rows + __shfl_sync(~0U, depths[i % 2], i / 2));
      for (const int end : {0, kWarpSize - 1}) {
        const Index row = __shfl_sync(~0U, rows, end);
        for (const Index depth : nextDepths) ptx::prefetch(row + depth);
      }
      putAll([&](int line, int k) { return 2 * thread + (k + line) * LhsStage<T>::kPitch; });
    }
  }

  const WgmmaParams<Epilogue>& params_;
  const MainloopParams& mainloop_;
  const WgmmaFactors& factors_;
  char* stages_;
  Shared& shared_;
};

/// Code for other targets is empty, and tells the host so by its limit on threads.
template <class Shape, class Epilogue>
__global__ void __launch_bounds__(ptx::kIsHopper ? Shape::kThreads : kWarpSize, Shape::kResidentBlocks)
    wgmmaKernel(const __grid_constant__ WgmmaParams<Epilogue> params) {
  if constexpr (ptx::kIsHopper) {
    const WgmmaBlock<Shape, Epilogue> block(params);
    ptx::awaitEarlierKernels();
    const int group = __shfl_sync(~0U, static_cast<int>(threadIdx.x) / Shape::kGroup, 0);
    if (group < 2) {
      ptx::growRegisters<Shape::kMultiplierRegisters>();
      block.multiply(static_cast<int>(threadIdx.x));
    } else {
      ptx::shrinkRegisters<Shape::kOtherRegisters>();
      const auto thread = static_cast<int>(threadIdx.x % Shape::kGroup);
      group == 2 ? block.load(thread) : block.store(thread);
    }
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
