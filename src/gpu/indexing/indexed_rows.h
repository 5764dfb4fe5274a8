// Moving elements between a dense grid and the rows that indices name. A thread takes several, so that their two
// dependent loads overlap, and steps from one to the next without dividing.
#pragma once

#include "../../core/checked_indices.h"
#include "grid.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class Element>
inline constexpr int kMovedItems = std::clamp<int>(64 / sizeof(Element), 1, 8);

/// Element (i, j, k) of the grid is paired with (i, indices[j], k) of a tensor whose length is the indices' limit.
/// A 32-bit `Offset`, where both fit, halves the instructions.
template <int Items, std::unsigned_integral Offset>
class IndexedRows {
 public:
  static constexpr Offset kNone = ~Offset{0};
  static constexpr Offset kTile = Offset{Items} * kDefaultBlock;

  IndexedRows(const Grid& grid, const CheckedIndices& indices)
      : size_(grid.size()),
        inner_(grid.inner),
        length_(grid.length),
        slab_(grid.inner * indices.limit),
        byInner_(grid.inner, size_ + kTile),
        byLength_(grid.length, size_ + kTile),
        step_(placeOf(kDefaultBlock)),
        wrap_(indices.negative == NegativeIndex::CountsFromEnd ? indices.limit : 0),
        indices_(indices) {}

  /// A thread's items are a block apart, from `first` on.
  __device__ WEFT_INLINE bool has(Offset first, int item) const { return first + item * kDefaultBlock < size_; }

  /// The offsets of their partners, or kNone.
  __device__ WEFT_INLINE void locate(Offset first, Offset (&offsets)[Items]) const {
    Offset rows[Items];
    Place at = placeOf(first);
    WEFT_UNROLL
    for (int n = 0; n < Items; ++n, at = after(at)) {
      rows[n] = at.j;
      offsets[n] = at.i + at.slab;
    }
    Index given[Items];
    indices_.values.withLoader([&](const auto& load) {
      WEFT_UNROLL
      for (int n = 0; n < Items; ++n) given[n] = load(rows[n]);
    });
    bool areInRange = true;
    WEFT_UNROLL
    for (int n = 0; n < Items; ++n) {
      const auto index = static_cast<std::size_t>(given[n] + (given[n] < 0 ? wrap_ : 0));
      const bool isInRange = index < static_cast<std::size_t>(indices_.limit);
      offsets[n] = isInRange && has(first, n) ? offsets[n] + static_cast<Offset>(index) * inner_ : kNone;
      areInRange &= isInRange;
    }
    if (!areInRange) reportFaults(first);
  }

  void listAddresses(AddressList& list) { list.add(indices_); }

 private:
  struct Place {
    Offset i;
    Offset j;
    Offset slab;  ///< the partner's offset along k
  };

  EIGEN_DEVICE_FUNC WEFT_INLINE Place placeOf(Index flat) const {
    const auto i = static_cast<Offset>(byInner_.takeDigit(flat));
    const auto j = static_cast<Offset>(byLength_.takeDigit(flat));
    return Place{i, j, static_cast<Offset>(flat) * slab_};
  }

  __device__ WEFT_INLINE Place after(Place at) const {
    at.i += step_.i;
    at.j += step_.j;
    at.slab += step_.slab;
    if (at.i >= inner_) {
      at.i -= inner_;
      ++at.j;
    }
    if (at.j >= length_) {
      at.j -= length_;
      at.slab += slab_;
    }
    return at;
  }

  __device__ __noinline__ void reportFaults(Offset first) const {
    WEFT_NO_UNROLL
    for (int n = 0; n < Items; ++n) indices_[placeOf(first + n * kDefaultBlock).j];
  }

  Offset size_;
  Offset inner_;
  Offset length_;
  Offset slab_;
  IndexDivisor byInner_;
  IndexDivisor byLength_;
  Place step_;
  Index wrap_;
  CheckedIndices indices_;
};

template <class Move, class Offset>
struct IndexedRowsParams {
  using Rows = IndexedRows<Move::kItems, Offset>;
  void listAddresses(AddressList& list) { list.add(rows, move); }
  Rows rows;
  Move move;
};

template <class Move, class Offset>
__global__ void __launch_bounds__(kDefaultBlock, 4)
    indexedRowsKernel(const __grid_constant__ IndexedRowsParams<Move, Offset> params) {
  constexpr Offset kTile = IndexedRowsParams<Move, Offset>::Rows::kTile;
  WEFT_NO_UNROLL
  for (Offset first = blockIdx.x * kTile + threadIdx.x; params.rows.has(first, 0); first += gridDim.x * kTile)
    params.move(params.rows, first);
}

/// Calls `move(rows, first)` for each thread's items.
template <class Move>
void moveRows(Gpu& gpu, const char* name, const Grid& grid, const CheckedIndices& indices, const Move& move) {
  if (grid.size() == 0) return;
  describe(gpu, name, grid);
  const auto launch = [&]<class Offset>(Offset) {
    using Params = IndexedRowsParams<Move, Offset>;
    const Params params{typename Params::Rows(grid, indices), move};
    gpu.launch(&indexedRowsKernel<Move, Offset>, params, gridSettings(gpu), ceilDiv(grid.size(), Params::Rows::kTile),
               kDefaultBlock);
  };
  constexpr Index kMostNarrow = INT32_MAX - Move::kItems * kDefaultBlock;
  const bool isNarrow = std::max(grid.size(), grid.withLength(indices.limit).size()) <= kMostNarrow;
  isNarrow ? launch(std::uint32_t{}) : launch(std::uint64_t{});
}

template <class Element>
struct GatherItems {
  static constexpr int kItems = kMovedItems<Element>;

  template <class Offset>
  __device__ WEFT_INLINE void operator()(const IndexedRows<kItems, Offset>& rows, Offset first) const {
    Offset offsets[kItems];
    rows.locate(first, offsets);
    Element values[kItems];
    WEFT_UNROLL
    for (int n = 0; n < kItems; ++n) values[n] = offsets[n] == rows.kNone ? Element{} : in[offsets[n]];
    WEFT_UNROLL
    for (int n = 0; n < kItems; ++n) {
      if (rows.has(first, n)) (out + first)[n * kDefaultBlock] = values[n];
    }
  }
  void listAddresses(AddressList& list) { list.add(out, in); }
  Element* out;
  const Element* in;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
