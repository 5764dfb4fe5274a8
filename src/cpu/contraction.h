// A blocked matrix product that packs straight from strided operands, through tables of offsets.
#pragma once

#include "../functor/arithmetic.h"
#include "../plan/contraction.h"
#include "evaluate_tree.h"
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

/// One operand's offsets over a range of an index group.
inline void fillOffsets(const Loops& loops, int operand, Index first, std::span<Index> offsets) {
  for (Index i = 0; i < std::ssize(offsets);) {
    const Index start = loops.offsetAt(first + i, operand);
    const Index run = std::min(std::ssize(offsets) - i, loops.extent(0) - (first + i) % loops.extent(0));
    for (Index j = 0; j < run; ++j) offsets[i++] = start + j * loops.stride(0, operand);
  }
}

class PackableExpression : public FactorExpression {
 public:
  virtual Source source() const = 0;
};

template <class Tree>
class PackableTree : public PackableExpression {
 public:
  explicit PackableTree(const Tree& tree) : tree_(tree) {}
  Source source() const override { return Source(tree_); }
  const Tree& tree() const { return tree_; }

 private:
  Tree tree_;
};

/// A range of an index group, and its stride in a buffer.
struct BlockEdge {
  const Loops& loops;
  Index first;
  Index last;
  Index stride;

  Index runFrom(Index index) const { return std::min(last - index, loops.extent(0) - index % loops.extent(0)); }
};

/// Runs a tree over a block, as rectangles that each lie within two innermost loops. The tree's operands are the plan's
/// from `first` on, but for `slot`, which is a buffer.
class BlockWalker {
 public:
  WEFT_OUTLINE void run(const Source& source, std::span<const Access> operands, const std::vector<Index>& origins,
                        int first, int slot, Index buffer, Index size, const BlockEdge& inner, const BlockEdge& outer) {
    inner_.assign(inner.loops.strides(0) + first, inner.loops.strides(0) + first + operands.size());
    outer_.assign(outer.loops.strides(0) + first, outer.loops.strides(0) + first + operands.size());
    inner_[slot] = inner.stride;
    outer_[slot] = outer.stride;
    const bool isDense = inner.stride == size && isDenseAlong(operands, inner_.data(), slot == 0 ? 1 : 0);
    for (Index j = outer.first; j < outer.last; j += outer.runFrom(j)) {
      for (Index i = inner.first; i < inner.last; i += inner.runFrom(i)) {
        addresses_ = origins;
        inner.loops.addOffsets(i, addresses_.data());
        outer.loops.addOffsets(j, addresses_.data());
        addresses_[first + slot] = buffer + (j - outer.first) * outer.stride + (i - inner.first) * inner.stride;
        source.store(
            {addresses_.data() + first, inner_.data(), outer_.data(), inner.runFrom(i), outer.runFrom(j), isDense});
      }
    }
  }

 private:
  std::vector<Index> addresses_;
  std::vector<Index> inner_;
  std::vector<Index> outer_;
};

/// The element-wise work that a tile of sums is stored through. They are its operand `slot`.
struct ProductStore {
  Source source;
  int slot;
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

 public:
  TileMultiplier(const ContractionPlan& plan, const ProductStore& store, Index tileRows, Index tileColumns)
      : plan_(plan),
        store_(store),
        tileDepth_(std::min<Index>(plan.k.size(), 256)),
        offsets_(std::max(tileRows, tileColumns) + tileDepth_),
        lhs_(tileRows * tileDepth_),
        rhs_(tileColumns * tileDepth_),
        sums_(tileRows * tileColumns),
        values_(std::max(std::is_same_v<T, W> ? 0 : tileRows * tileColumns,
                         plan.hasExpression() ? std::max(tileRows, tileColumns) * tileDepth_ : 0)) {}

  void run(Index batch, Index firstRow, Index lastRow, Index firstColumn, Index lastColumn) {
    origins_ = plan_.addresses;
    plan_.batch.addOffsets(batch, origins_.data());
    const Index pitch = roundUp(lastRow - firstRow, Micro::kRows);
    const Index width = roundUp(lastColumn - firstColumn, Micro::kColumns);
    const BlockEdge rows{plan_.m, firstRow, lastRow, kSize};
    const BlockEdge columns{plan_.n, firstColumn, lastColumn, pitch * kSize};
    std::fill_n(sums_.data(), pitch * width, zero<W>());

    for (Index k = 0, end = plan_.k.size(); k < end; k += tileDepth_) {
      const Index depth = std::min(tileDepth_, end - k);
      pack<Micro::kRows>(0, rows, {plan_.k, k, k + depth, 0}, lhs_.data());
      pack<Micro::kColumns>(1, columns, {plan_.k, k, k + depth, 0}, rhs_.data());
      for (Index j = 0; j < width; j += Micro::kColumns) {
        for (Index i = 0; i < pitch; i += Micro::kRows)
          Micro::run(&lhs_[i * depth], &rhs_[j * depth], depth, &sums_[j * pitch + i], pitch);
      }
    }
    if constexpr (!std::is_same_v<T, W>)
      std::transform(sums_.data(), sums_.data() + pitch * width, values_.data(), convert<T, W>);
    const Index sums = std::is_same_v<T, W> ? addressOf(sums_.data()) : addressOf(values_.data());
    walker_.run(store_.source, std::span(plan_.operands).first(plan_.storeOperands), origins_, 0, store_.slot, sums,
                kSize, rows, columns);
  }

 private:
  static constexpr Index kSize = sizeof(T);

  /// An expression is evaluated into a buffer in cache, and packed from there.
  template <Index Width>
  void pack(int which, BlockEdge free, BlockEdge summed, W* packed) {
    const ContractionPlan::Side& side = plan_.sides[which];
    const int operand = plan_.lhs + which;
    const std::span<Index> rows(offsets_.data(), free.last - free.first);
    const std::span<Index> depths(rows.end(), summed.last - summed.first);
    if (side.expression == nullptr) {
      fillOffsets(free.loops, operand, free.first, rows);
      fillOffsets(summed.loops, operand, summed.first, depths);
    } else {
      const bool alongFree = free.loops.reach(0, operand) <= summed.loops.reach(0, operand);
      free.stride = kSize * (alongFree ? 1 : std::ssize(depths));
      summed.stride = kSize * (alongFree ? std::ssize(rows) : 1);
      walker_.run(static_cast<const PackableExpression*>(side.expression)->source(),
                  std::span(plan_.operands).subspan(side.firstLeaf - 1, side.leaves + 1), origins_, side.firstLeaf - 1,
                  0, addressOf(values_.data()), kSize, alongFree ? free : summed, alongFree ? summed : free);
      for (Index i = 0; Index & offset : rows) offset = i++ * free.stride;
      for (Index i = 0; Index & offset : depths) offset = i++ * summed.stride;
    }
    packPanels<T, Width>(side.expression == nullptr ? origins_[operand] : addressOf(values_.data()), rows, depths,
                         packed);
  }

  const ContractionPlan& plan_;
  const ProductStore& store_;
  Index tileDepth_;
  HostArray<Index> offsets_;
  HostArray<W> lhs_;
  HostArray<W> rhs_;
  HostArray<W> sums_;
  HostArray<T> values_;
  std::vector<Index> origins_;
  BlockWalker walker_;
};

template <class T>
void contract(const Host& host, ContractionPlan plan, const ProductStore& store) {
  using Micro = MicroKernel<AccumulatorOf<T>>;
  if (plan.report(host, "contraction")) return;
  // Exchanging the operands assumes that the product commutes.
  if (Number<T> && !ContractionPlan::runsAlong(plan.m, plan.n, ContractionPlan::kOut)) plan.swapFactors();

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
    TileMultiplier<T> multiplier(plan, store, tileRows, tileColumns);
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
