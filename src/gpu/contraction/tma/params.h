// The TMA kernel's parameter: its tensor maps, its grid of tiles, and the walk of its store.
#pragma once

#include "../../common/evaluate_tree.h"
#include "tensor_map.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// The steps of K that a block adds for one tile.
struct TmaJob {
  unsigned tile;
  unsigned split;
  unsigned firstStep;
  unsigned lastStep;
};

/// All that does not depend on the epilogue.
struct TmaMainloop {
  struct Side {
    int size;
    int lineBytes;
    int pieces;  ///< boxes of one line each, side by side
    int pieceBytes;
    int sumStride;
    int stageOffset;
    bool runsAlongK;
  };

  /// Where a side is the windows of a convolution; see WindowsLayout.
  struct Windows {
    /// Sets all coordinates but the channel to those of a pixel's window.
    __device__ WEFT_INLINE void locate(unsigned pixel, int (&coordinates)[5]) const {
      WEFT_UNROLL
      for (int i = 0; i < 3; ++i) {
        const unsigned rest = positions[i].divide(pixel);
        coordinates[1 + i] = static_cast<int>(pixel - rest * positions[i].value()) * steps[i] + lower[i];
        pixel = rest;
      }
      coordinates[4] = static_cast<int>(pixel);
    }

    int side = -1;
    unsigned lastTap;
    int firstBox;
    int tapStep;  ///< along the box's second loop, if that is over taps
    Divisor positions[3];
    int steps[3];
    int lower[3];
  };

  WEFT_OUTLINE TmaMainloop(const ContractionProblem& problem, const TmaTile& tile, const TmaLayout& layout,
                           const TmaGrid& grid)
      : shape(tile.shape),
        warpsAlongColumns(tile.warpsAlongColumns),
        depthBytes(tile.depthBytes),
        lastDepthBytes(
            static_cast<int>((problem.k.extent(tile.depthLoop) * problem.elementSize() - 1) % depthBytes + 1)),
        stages(tile.stages),
        stageBytes(layout.stageBytes),
        buffers(tile.buffers),
        bufferBytes(layout.bufferBytes),
        sumsOffset(layout.sumsOffset(tile)),
        barriersOffset(layout.barriersOffset(tile)),
        isCluster(tile.isCluster),
        isPaired(tile.isPaired),
        jobs(workCount(tile.jobs())),
        steps(workCount(tile.steps)),
        stepsOfSplit(workCount(ceilDiv<Index>(tile.steps, tile.splits))),
        splits(tile.splits),
        stepsOfRun(workCount(tile.steps / grid.outerDepth.size())),
        rowTiles(workCount(roundUp<Index>(grid.tiles[0], tile.isPaired ? 2 : 1))),
        storedRowTiles(workCount(grid.tiles[0])),
        columnTiles(workCount(grid.tiles[1])),
        outerDepth(grid.outerDepth) {
    for (int side = 0; side < 2; ++side) {
      const TmaSide& box = tile.sides[side];
      const int pieces = box.runsAlongK ? 1 : box.firstBox * static_cast<int>(problem.elementSize()) / box.lineBytes;
      sides[side] = {box.size(),
                     box.lineBytes,
                     pieces,
                     box.size() * depthBytes / pieces,
                     layout.sumStrides[side],
                     side * layout.rowBytes,
                     box.runsAlongK};
      factors[side] = problem.addresses[tile.sideOf(problem, side).operand];
    }
  }

  __device__ WEFT_INLINE TmaJob jobAt(unsigned index) const {
    const unsigned tile = splits.divide(index);
    const unsigned split = index - tile * splits.value();
    return {tile, split, split * stepsOfSplit, min((split + 1) * stepsOfSplit, steps)};
  }

  struct GridPlace {
    unsigned index;
    bool isRepeat;  ///< of the other tile of its pair
  };

  /// Blocks that run together cover a band of rows, which keeps their factors in cache.
  __device__ WEFT_INLINE GridPlace rasterised(unsigned tile) const {
    constexpr unsigned kBand = 16;
    const unsigned batch = rowTiles.divide(columnTiles.divide(tile));
    const unsigned inBatch = tile - batch * rowTiles.value() * columnTiles.value();
    const unsigned bandStart = columnTiles.divide(inBatch / kBand) * kBand;
    const unsigned bandRows = min(kBand, rowTiles.value() - bandStart);
    const unsigned inBand = inBatch - bandStart * columnTiles.value();
    const unsigned column = bandRows == kBand ? inBand / kBand : inBand / bandRows;
    const unsigned row = bandStart + inBand - column * bandRows;
    return {(batch * columnTiles.value() + column) * storedRowTiles + min(row, storedRowTiles - 1),
            row >= storedRowTiles};
  }

  CUtensorMap maps[2];  ///< which a step before the launch fills in
  Index factors[2];     ///< only listed, so that copies live until the kernel
  Side sides[2];
  Windows windows;
  int shape;
  int warpsAlongColumns;
  int depthBytes;
  int lastDepthBytes;  ///< of the last step in a run along the depth's loop
  int stages;
  int stageBytes;
  int buffers;
  int bufferBytes;
  int sumsOffset;
  int barriersOffset;
  bool isCluster;
  bool isPaired;
  unsigned jobs;
  unsigned steps;
  unsigned stepsOfSplit;
  Divisor splits;
  Divisor stepsOfRun;
  Divisor rowTiles;  ///< in whole pairs, if blocks are paired
  unsigned storedRowTiles;
  Divisor columnTiles;
  LoopParams<2, TmaTile::kMostOuterDepthLoops> outerDepth;
};

/// Factors of type F give sums of type T, which are operand `Slot` of the tree.
template <class F, class T, class TreeType, int Slot>
struct TmaParams {
  using Factor = F;
  using Sum = T;
  using Tree = TreeType;
  static constexpr int kSlot = Slot;
  static constexpr int kWidth = Tree::kOperands;
  static constexpr int kLanes =
      lanesFor(std::max<Index>({Tree::kWidestLoad, sizeof(typename Tree::Scalar), sizeof(T)}));
  using Place = Addresses<kWidth + TmaGrid::kExtraColumns>;

  /// One loop of the tile, as the store walks it.
  struct Axis {
    Divisor threads;        ///< side by side along it
    Divisor threadsBefore;  ///< along the axes that are faster in the output
    int lanes;
    int step;
    int box;
    int extent;  ///< of the whole loop
    int coordinate;
    int sumStride;
    Steps<kWidth> strides;
  };

  TmaParams(const Tree& given, const ContractionProblem& problem, const TmaTile& tile, const TmaLayout& layout,
            const TmaGrid& grid, Index givenSplitStride)
      : mainloop(problem, tile, layout, grid),
        tree(given),
        splitStride(givenSplitStride),
        isPacked(splitStride % kPackedBytes == 0 && grid.storesVectors(problem, kLanes)),
        origins(Span(problem.addresses).first(kWidth)),
        tiles(grid.loops) {
    const TmaWalk walk(grid, tile, isPacked ? kLanes : 1);
    for (int i = 0; i < 4; ++i) {
      const int place = walk.order[i];
      const TmaGrid::Axis& axis = grid.axes[place];
      const int lanes = place == 0 && isPacked ? kLanes : 1;
      axes[i] = {Divisor(walk.threads[place]),
                 Divisor(walk.threadsBefore(place)),
                 lanes,
                 lanes * walk.threads[place],
                 axis.box,
                 axis.extent,
                 axis.coordinate,
                 axis.boxStride * layout.sumStrides[axis.coordinate / 2],
                 Steps<kWidth>(IndexSpan(axis.strides, axis.strides != nullptr ? kWidth : 0))};
      if (place == 0) std::tie(laneStrides, laneSumStride) = std::pair(axes[i].strides, axes[i].sumStride);
    }
    storingThreads = walk.threadsBefore(4);
  }

  /// The epilogue's addresses, and then the other columns of the grid.
  __device__ WEFT_INLINE Place placeOf(unsigned tile) const {
    return tiles.offset(origins, mainloop.rasterised(tile).index);
  }

  void listAddresses(AddressList& list) {
    list.addPlaces(origins.at, kWidth);
    list.addPlaces(mainloop.factors, 2);
  }

  TmaMainloop mainloop;
  Tree tree;
  Index splitStride;  ///< between the partial sums of two splits
  bool isPacked;      ///< a thread stores kLanes neighbours
  Steps<kWidth> laneStrides;
  int laneSumStride;
  unsigned storingThreads;
  Axis axes[4];  ///< innermost first
  Place origins;
  LoopParams<kWidth + TmaGrid::kExtraColumns, TmaTile::kMostGridLoops> tiles;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
