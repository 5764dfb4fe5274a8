// A blocked matrix product. Packing a factor and storing the sums are both element-wise work over a block, so they take
// any strides and any expression.
#pragma once

#include <atomic>

#include "../common/host.h"
#include "../elementwise/rectangles.h"
#include "blocking.h"
#include "micro_kernel.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

class PackableExpression : public FactorExpression {
 public:
  virtual ErasedTree source() const = 0;

 protected:
  ~PackableExpression() = default;
};

template <class Tree>
class PackableTree : public PackableExpression {
 public:
  explicit PackableTree(const Tree& tree) : tree_(tree) {}
  ErasedTree source() const override { return ErasedTree(tree_); }
  const Tree& tree() const { return tree_; }

 protected:
  ~PackableTree() = default;

 private:
  Tree tree_;
};

template <class T>
ErasedTree sourceOf(const ContractionLoops::Side& factor) {
  static constexpr Load<T, 1> kCopy;
  return factor.expression != nullptr ? static_cast<const PackableExpression*>(factor.expression)->source()
                                      : ErasedTree(kCopy);
}

template <class To, class From>
void convertLines(To* to, const From* from, Index pitch, Index count, Index lines) {
  const auto cast = applyTree(Cast<To>{}, Load<From, 1>{});
  for (Index line = 0; line < lines; ++line, to += pitch, from += pitch)
    storeDense(cast, {{addressOf(to), addressOf(from)}, {sizeof(To), sizeof(From)}}, count);
}

/// A tree whose operands are the plan's from `first` on, but for `bufferSlot`, which is a matrix in a buffer.
struct BlockWork {
  WEFT_HOST_LIBRARY void run(const PerSlot& origins, const Loops& rows, const Loops& lines, const Plane& buffer) const {
    Loops loops(source.slots());
    for (const Loops* block : {&rows, &lines}) {
      Index stride = block == &rows ? buffer.inner : buffer.outer;
      for (int loop = 0; loop < block->count(); stride *= block->extent(loop++)) {
        if (block->extent(loop) == 1) continue;
        const int added = loops.push(block->extent(loop));
        std::copy_n(block->strides(loop) + first, source.slots(), &loops.stride(added, 0));
        loops.stride(added, bufferSlot) = stride;
      }
    }
    loops.optimiseFor(bufferSlot == 0 ? source.slots() - 1 : 0);
    PerSlot addresses(IndexSpan(origins).subspan(first, source.slots()));
    addresses[bufferSlot] = buffer.address;
    storeLoops(source, loops, addresses);
  }

  ErasedTree source;
  int first;
  int bufferSlot;
};

/// Lists what large operands will need next: a block of K, or after the last (-1) the tile's output and the next tile.
WEFT_HOST_LIBRARY void listNextLines(const Blocking& blocking, const ResultTile& tile, Index depth, Prefetcher& ahead) {
  constexpr Index kLargeBytes = Index{1} << 20;
  constexpr int kOut = ContractionLoops::kOut;
  const ContractionLoops& problem = blocking.problem;
  const auto isLarge = [&](int slot) { return problem.bytesOf(slot) > kLargeBytes; };
  ahead.clear();
  if (depth < 0 && isLarge(kOut)) ahead.add(tile.blocks[0], tile.blocks[1], kOut, tile.origins[kOut]);
  if (!(isLarge(problem.lhs) || isLarge(problem.rhs)) || (depth < 0 && tile.index + 1 == blocking.tiles())) return;
  ResultTile next = depth < 0 ? blocking.tileAt(tile.index + 1) : tile;
  const Loops depths = blocking.k.at(std::max<Index>(depth, 0), next.origins);
  for (int side = 0; side < 2; ++side) {
    if (isLarge(problem.lhs + side) && (blocking.k.count() > 1 || next.names[side] != tile.names[side]))
      ahead.add(next.blocks[side], depths, problem.lhs + side, next.origins[problem.lhs + side]);
  }
}

/// One thread's buffers, and the work on one tile at a time.
template <class T>
class TileMultiplier {
  using W = AccumulatorOf<T>;
  using Micro = MicroKernel<W>;
  static constexpr bool kWidens = !std::is_same_v<T, W>;

 public:
  TileMultiplier(const Blocking& blocking, const BlockWork& store)
      : blocking_(blocking),
        store_(store),
        pitches_{pitchFor(blocking.m.largest(), Micro::kLanes), pitchFor(blocking.n.largest(), Micro::kColumns)},
        packed_{Buffer(pitches_[0] * blocking.k.largest()), Buffer(pitches_[1] * blocking.k.largest())},
        sums_(sumsFor(blocking)),
        narrow_(kWidens ? std::max({sums_.size(), packed_[0].size(), packed_[1].size()}) : 0) {}

  static Index sumsFor(const Blocking& blocking) {
    return pitchFor(blocking.m.largest(), Micro::kLanes) * roundUp(blocking.n.largest(), Micro::kColumns);
  }

  W* sums() { return sums_.data(); }

  void moveTo(Index tile) { tile_ = blocking_.tileAt(tile); }

  /// Sums over some blocks of K.
  void multiply(Index first, Index last, W* sums) {
    for (Index index = first; index < last; ++index) {
      PerSlot addresses = tile_.origins;
      const Loops depths = blocking_.k.at(index, addresses);
      for (int side = 0; side < 2; ++side) {
        const std::array name{tile_.names[side], index};
        if (std::exchange(held_[side], name) != name) pack(side, addresses, depths);
      }
      listNextLines(blocking_, tile_, index + 1 < last ? index + 1 : -1, ahead_);
      Micro::multiply({sums, pitches_[0]}, {packed_[0].data(), pitches_[0]}, {packed_[1].data(), pitches_[1]},
                      tile_.blocks[0].size(), tile_.blocks[1].size(), depths.size(), index != first, ahead_);
    }
  }

  /// Adds the sums of another part of K.
  void add(W* sums, const W* others) const {
    for (Index j = 0, rows = tile_.blocks[0].size(); j < tile_.blocks[1].size();
         ++j, sums += pitches_[0], others += pitches_[0]) {
      for (Index i = 0; i < rows; ++i) sums[i] = math::add(sums[i], others[i]);
    }
  }

  void store(const W* sums) {
    if constexpr (kWidens)
      convertLines(narrow_.data(), sums, pitches_[0], tile_.blocks[0].size(), tile_.blocks[1].size());
    store_.run(tile_.origins, tile_.blocks[0], tile_.blocks[1],
               planeOf(kWidens ? addressOf(narrow_.data()) : addressOf(sums), pitches_[0]));
  }

 private:
  using Buffer = Scratch<W>;

  /// An odd number of cache lines, so that the lines of a panel fall into different sets.
  static Index pitchFor(Index count, Index multiple) {
    constexpr Index kLine = std::max<Index>(kCacheLine / sizeof(W), 1);
    const Index padded = roundUp(count, multiple);
    return padded <= 2 * kLine ? padded : (ceilDiv(padded, kLine) | 1) * kLine;
  }

  static Plane planeOf(Index address, Index pitch) { return {address, sizeof(T), pitch * Index{sizeof(T)}}; }

  void pack(int side, const PerSlot& addresses, const Loops& depths) {
    const ContractionLoops::Side& factor = blocking_.problem.sides[side];
    const ErasedTree source = sourceOf<T>(factor);
    W* packed = packed_[side].data();
    const Index count = tile_.blocks[side].size();
    const Index padded = roundUp(count, side == 0 ? Micro::kLanes : Micro::kColumns);
    BlockWork{source, factor.firstLeaf - 1, 0}.run(
        addresses, tile_.blocks[side], depths,
        planeOf(kWidens ? addressOf(narrow_.data()) : addressOf(packed), pitches_[side]));
    if constexpr (kWidens) convertLines(packed, narrow_.data(), pitches_[side], count, depths.size());
    // Stray subnormals in the padding would slow the arithmetic down.
    for (Index i = count; i < padded; ++i) {
      for (Index k = 0, depth = depths.size(); k < depth; ++k) packed[k * pitches_[side] + i] = zero<W>();
    }
  }

  const Blocking& blocking_;
  const BlockWork& store_;
  std::array<Index, 2> pitches_;
  std::array<Buffer, 2> packed_;
  Buffer sums_;
  Scratch<T> narrow_;
  ResultTile tile_;
  Prefetcher ahead_;
  std::array<std::array<Index, 2>, 2> held_{{{-1, -1}, {-1, -1}}};  ///< the blocks that are packed
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
