// A contraction's tiles as a kernel parameter.
#pragma once

#include "../common/gpu.h"
#include "../common/loop_params.h"
#include "tiles.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// Marks an offset beyond an edge: any address that includes it is negative.
inline constexpr Index kBeyondEdge = -(Index{1} << 61);
inline constexpr int kMaxGroupLoops = 24;

/// A Tiling, for Width operands from `firstOperand` on.
template <int Width>
struct TilingParams {
  TilingParams(const Tiling& tiling, int firstOperand)
      : firstBits(tiling.firstBits),
        secondBits(tiling.secondBits),
        firstTiles(workCount(tiling.firstTiles())),
        tiles(workCount(tiling.tiles())),
        first(tiling.first, firstOperand),
        second(tiling.second, firstOperand) {}

  /// Each operand's address at one entry of a tile.
  __device__ WEFT_INLINE Addresses<Width> locate(const Addresses<Width>& base, unsigned tile, int entry) const {
    const unsigned secondTile = firstTiles.divide(tile);
    const Index i = (Index{tile - secondTile * firstTiles.value()} << firstBits) + (entry & ((1 << firstBits) - 1));
    const Index j = (Index{secondTile} << secondBits) + (entry >> firstBits);
    Addresses<Width> addresses = second.offset(first.offset(base, i), j);
    if (i >= first.size() || j >= second.size()) addresses.at[0] = addresses.at[Width - 1] = kBeyondEdge;
    return addresses;
  }

  /// The tile at a place in an order that first steps 2^bandBits times along the second index.
  __device__ WEFT_INLINE unsigned rasterisedTile(unsigned place, int bandBits) const {
    if (bandBits == 0) return place;
    const unsigned start = firstTiles.divide(place >> bandBits) << bandBits;
    const unsigned width = min(1U << bandBits, firstTiles.divide(tiles.value()) - start);
    const unsigned inBand = place - start * firstTiles.value();
    return (start + inBand % width) * firstTiles.value() + inBand / width;
  }

  /// The entries in an order that follows the second index.
  __device__ int entryBySecond(int place) const {
    return ((place & ((1 << secondBits) - 1)) << firstBits) | (place >> secondBits);
  }

  int firstBits;
  int secondBits;
  Divisor firstTiles;
  Divisor tiles;
  LoopParams<Width, kMaxGroupLoops> first;
  LoopParams<Width, kMaxGroupLoops> second;
};

/// A block's piece of work: some steps of K for one tile of the result.
struct ContractionJob {
  unsigned batch;
  unsigned rowTile;
  unsigned columnTile;
  unsigned split;
  unsigned firstStep;
  unsigned lastStep;
};

/// The jobs, and the way to the two factors. A tile's rows are in the order that suits the left one.
struct MainloopParams {
  WEFT_OUTLINE MainloopParams(const ContractionProblem& problem, const ContractionTiles& tiles, Index splitCount,
                              Precision given)
      : origins(Span(problem.addresses).subspan(problem.lhs)),
        precision(given),
        lhsRunsAlongK(tiles.lhsRunsAlongK),
        rhsRunsAlongK(tiles.rhsRunsAlongK),
        outRunsAlongM(tiles.outRunsAlongM),
        hasChunks(problem.elementSize() == 2 && tiles.comesInChunks(problem)),
        columns(tiles.columns),
        subtileBits(tiles.subtileBits),
        rasterBits(tiles.rasterBits),
        work(workCount(tiles.tiles() * splitCount)),
        stepsPerSplit(workCount(ceilDiv(tiles.k.tiles(), splitCount))),
        splits(workCount(splitCount)),
        columnTiles(workCount(tiles.columnTiles())),
        m(tiles.m, problem.lhs),
        n(tiles.n, problem.rhs),
        k(tiles.k, problem.lhs),
        batch(problem.batch, problem.lhs) {}

  __device__ WEFT_INLINE ContractionJob jobAt(unsigned index) const {
    // Blocks that run together cover a few row tiles by many column tiles, which keeps their factors in cache.
    constexpr unsigned kBand = 8;
    const unsigned slice = m.tiles.divide(columnTiles.divide(index));
    const unsigned tile = index - slice * m.tiles.value() * columnTiles.value();
    const unsigned bandStart = columnTiles.divide(tile / kBand) * kBand;
    const unsigned bandRows = min(kBand, m.tiles.value() - bandStart);
    const unsigned inBand = tile - bandStart * columnTiles.value();
    const unsigned columnTile = bandRows == kBand ? inBand / kBand : inBand / bandRows;
    const unsigned batchIndex = splits.divide(slice);
    const unsigned split = slice - batchIndex * splits.value();
    const unsigned rowTile = m.rasterisedTile(bandStart + inBand - columnTile * bandRows, rasterBits);
    return {batchIndex,
            rowTile,
            columnTile,
            split,
            min(split * stepsPerSplit, k.tiles.value()),
            min((split + 1) * stepsPerSplit, k.tiles.value())};
  }

  __device__ WEFT_INLINE Index rowAddress(unsigned batchIndex, unsigned tile, int row) const {
    Addresses<1> base;
    base.at[0] = batch.offset(origins, batchIndex).at[0];
    return m.locate(base, tile, m.entryBySecond(row)).at[0];
  }

  __device__ WEFT_INLINE Index columnAddress(unsigned batchIndex, unsigned tile, int column) const {
    const Index index = Index{tile} * columns + column;
    return index < n.size() ? batch.offset(origins, batchIndex).at[1] + n.offset({}, index).at[0] : kBeyondEdge;
  }

  void listAddresses(AddressList& list) { list.add(origins); }

  Addresses<2> origins;
  Precision precision;
  bool lhsRunsAlongK;
  bool rhsRunsAlongK;
  bool outRunsAlongM;
  bool hasChunks;  ///< both factors are 16-bit, and come in aligned 16-byte chunks
  int columns;
  int subtileBits;
  int rasterBits;
  unsigned work;
  unsigned stepsPerSplit;
  Divisor splits;
  Divisor columnTiles;
  TilingParams<1> m;
  LoopParams<1, kMaxGroupLoops> n;
  TilingParams<2> k;
  LoopParams<2> batch;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
