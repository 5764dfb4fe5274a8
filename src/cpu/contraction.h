// A blocked matrix product that packs straight from strided operands, through tables of offsets.
#pragma once

#include "../functor/arithmetic.h"
#include "../plan/contraction.h"
#include "host.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// The register block: kRows x kColumns sums of products of W.
template <class W>
struct MicroKernel {
  static constexpr bool kUsesPackets = kPacketSize<W> > 1 && Multiply<W>::kHasPacketOp;
  static constexpr int kLanes = kUsesPackets ? kPacketSize<W> : 1;
  static constexpr int kPackets = 2;
  static constexpr Index kRows = Index{kPackets} * kLanes;
  static constexpr Index kColumns = kUsesPackets && !Complex<W> ? 6 : 4;

  /// Adds the product of two packed panels to a column-major block.
  static void run(const W* lhs, const W* rhs, Index depth, W* out, Index pitch) {
    if constexpr (kUsesPackets) {
      Packet<W> sums[kColumns][kPackets];
      WEFT_UNROLL_HOST
      for (auto& column : sums) column[0] = column[1] = eigen::pset1<Packet<W>>(W(0));
      for (Index k = 0; k < depth; ++k, lhs += kRows, rhs += kColumns) {
        const Packet<W> upper = eigen::pload<Packet<W>>(lhs);
        const Packet<W> lower = eigen::pload<Packet<W>>(lhs + kLanes);
        WEFT_UNROLL_HOST
        for (int j = 0; j < kColumns; ++j) {
          const Packet<W> factor = eigen::pset1<Packet<W>>(rhs[j]);
          sums[j][0] = eigen::pmadd(upper, factor, sums[j][0]);
          sums[j][1] = eigen::pmadd(lower, factor, sums[j][1]);
        }
      }
      WEFT_UNROLL_HOST
      for (int j = 0; j < kColumns; ++j, out += pitch) {
        eigen::pstore(out, eigen::padd(eigen::pload<Packet<W>>(out), sums[j][0]));
        eigen::pstore(out + kLanes, eigen::padd(eigen::pload<Packet<W>>(out + kLanes), sums[j][1]));
      }
    } else {
      for (int j = 0; j < kColumns; ++j, out += pitch) {
        for (int i = 0; i < kRows; ++i) {
          W sum = zero<W>();
          for (Index k = 0; k < depth; ++k) sum = math::multiplyAdd(lhs[k * kRows + i], rhs[k * kColumns + j], sum);
          out[i] = math::add(out[i], sum);
        }
      }
    }
  }
};

/// Each operand's offsets over a range of one index group.
class OffsetTable {
 public:
  explicit OffsetTable(Index capacity) : capacity_(capacity), offsets_(3 * capacity) {}

  void fill(const Loops& loops, Index first, Index last) {
    size_ = last - first;
    for (Index i = 0; i < size_;) {
      std::array<Index, 3> start{};
      loops.addOffsets(first + i, start.data());
      const Index run = std::min(size_ - i, loops.extent(0) - (first + i) % loops.extent(0));
      for (int operand = 0; operand < 3; ++operand) {
        for (Index j = 0; j < run; ++j)
          offsets_[operand * capacity_ + i + j] = start[operand] + j * loops.stride(0, operand);
      }
      i += run;
    }
  }

  IndexSpan of(int operand) const { return {offsets_.data() + operand * capacity_, static_cast<std::size_t>(size_)}; }

 private:
  Index capacity_;
  Index size_ = 0;
  HostArray<Index> offsets_;
};

inline bool isContiguous(IndexSpan offsets, Index elementSize) {
  const auto jumps = [elementSize](Index a, Index b) { return b - a != elementSize; };
  return std::adjacent_find(offsets.begin(), offsets.end(), jumps) == offsets.end();
}

/// Copies an operand's block into panels of Width rows, each stored depth by depth and padded with zeros.
template <class T, Index Width, class W>
void packPanels(Index address, IndexSpan rows, IndexSpan depths, W* packed) {
  for (std::size_t first = 0; first < rows.size(); first += Width) {
    const IndexSpan panel = rows.subspan(first, std::min<std::size_t>(Width, rows.size() - first));
    const auto count = static_cast<Index>(panel.size());
    const bool isRun = count == Width && isContiguous(panel, sizeof(T));
    for (const Index depth : depths) {
      if (isRun) {
        const T* __restrict run = pointerAt<const T>(address + depth + panel[0]);
        W* __restrict to = packed;
        for (Index i = 0; i < Width; ++i) to[i] = convert<W>(run[i]);
      } else {
        for (Index i = 0; i < count; ++i) packed[i] = convert<W>(*pointerAt<const T>(address + depth + panel[i]));
        for (Index i = count; i < Width; ++i) packed[i] = zero<W>();
      }
      packed += Width;
    }
  }
}

/// Computes tiles of the result. Each is summed over all of K in a buffer and stored once.
template <class T>
class TileMultiplier {
  using W = AccumulatorOf<T>;
  using Micro = MicroKernel<W>;
  using enum ContractionPlan::Operand;

 public:
  TileMultiplier(const ContractionPlan& plan, Index tileRows, Index tileColumns)
      : plan_(plan),
        tileDepth_(std::min<Index>(plan.k.size(), 256)),
        rows_(tileRows),
        columns_(tileColumns),
        depths_(tileDepth_),
        lhs_(tileRows * tileDepth_),
        rhs_(tileColumns * tileDepth_),
        sums_(tileRows * tileColumns) {}

  void run(Index batch, Index firstRow, Index lastRow, Index firstColumn, Index lastColumn) {
    std::array<Index, 3> addresses = plan_.addresses;
    plan_.batch.addOffsets(batch, addresses.data());
    rows_.fill(plan_.m, firstRow, lastRow);
    columns_.fill(plan_.n, firstColumn, lastColumn);
    const Index pitch = roundUp(lastRow - firstRow, Micro::kRows);
    const Index columns = roundUp(lastColumn - firstColumn, Micro::kColumns);
    std::fill_n(sums_.data(), pitch * columns, zero<W>());

    for (Index k = 0, end = plan_.k.size(); k < end; k += tileDepth_) {
      const Index depth = std::min(tileDepth_, end - k);
      depths_.fill(plan_.k, k, k + depth);
      packPanels<T, Micro::kRows>(addresses[kLhs], rows_.of(kLhs), depths_.of(kLhs), lhs_.data());
      packPanels<T, Micro::kColumns>(addresses[kRhs], columns_.of(kRhs), depths_.of(kRhs), rhs_.data());
      for (Index j = 0; j < columns; j += Micro::kColumns) {
        for (Index i = 0; i < pitch; i += Micro::kRows) {
          Micro::run(&lhs_[i * depth], &rhs_[j * depth], depth, &sums_[j * pitch + i], pitch);
        }
      }
    }

    const W* sums = sums_.data();
    for (const Index column : columns_.of(kOut)) {
      for (Index i = 0; const Index row : rows_.of(kOut))
        *pointerAt<T>(addresses[kOut] + column + row) = convert<T>(sums[i++]);
      sums += pitch;
    }
  }

 private:
  const ContractionPlan& plan_;
  Index tileDepth_;
  OffsetTable rows_;
  OffsetTable columns_;
  OffsetTable depths_;
  HostArray<W> lhs_;
  HostArray<W> rhs_;
  HostArray<W> sums_;
};

template <class T>
void contract(const Host& host, ContractionPlan& plan, std::span<const Access> operands) {
  using Micro = MicroKernel<AccumulatorOf<T>>;
  if (reportKernel(host, "contraction", operands, {&plan.batch, &plan.m, &plan.n, &plan.k}, 2)) return;
  // Exchanging the operands assumes that the product commutes.
  if (Number<T> && !ContractionPlan::runsAlong(plan.m, plan.n, ContractionPlan::kOut)) plan.swapOperands();

  // The packed lhs stays in the second-level cache. Tiles shrink until each thread has a few.
  const Index m = plan.m.size();
  const Index n = plan.n.size();
  Index rowTiles = ceilDiv(m, std::max<Index>(1024 / sizeof(AccumulatorOf<T>), Micro::kRows));
  Index columnTiles = ceilDiv<Index>(n, 480);
  while (host.threads() > 1 && plan.batch.size() * rowTiles * columnTiles < Index{2} * host.threads() &&
         std::max(m / rowTiles, n / columnTiles) > 64) {
    ++(m / rowTiles > n / columnTiles ? rowTiles : columnTiles);
  }
  const Index tileRows = roundUp(ceilDiv(m, rowTiles), Micro::kRows);
  const Index tileColumns = roundUp(ceilDiv(n, columnTiles), Micro::kColumns);
  rowTiles = ceilDiv(m, tileRows);
  columnTiles = ceilDiv(n, tileColumns);

  const double cycles =
      static_cast<double>(tileRows * tileColumns) * static_cast<double>(plan.k.size()) / Micro::kLanes;
  host.parallelFor(plan.batch.size() * rowTiles * columnTiles, cycles, [&](Index first, Index last) {
    TileMultiplier<T> multiplier(plan, tileRows, tileColumns);
    for (Index tile = first; tile < last; ++tile) {
      const Index row = tile % rowTiles * tileRows;
      const Index column = tile / rowTiles % columnTiles * tileColumns;
      multiplier.run(tile / rowTiles / columnTiles, row, std::min(m, row + tileRows), column,
                     std::min(n, column + tileColumns));
    }
  });
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
