// The sums of a warp, for float, double and their complex forms. In each block of 16 x 8 sums, thread t holds rows
// t / 4 and t / 4 + 8 of columns 2 (t % 4) and 2 (t % 4) + 1.
//
// All sizes are powers of two, so an element's swizzled place in a stage is the exclusive or of its row's place and its
// term's. Any order of terms will do; the one here has no bank conflicts, whichever way a factor's lines lie.
#pragma once

#include "../split_float.h"
#include "ring.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// The warps take turns at the tile's blocks, so that all have work in a tile that is not full.
template <class T, int RowBlocks, int ColumnBlocks>
class WarpSumsOfStages {
  using Real = RealOf<T>;
  static constexpr int kParts = Complex<T> ? 2 : 1;
  /// A step has one or two units, and a thread takes this many terms of each.
  static constexpr int kTerms = sizeof(T) == 4 ? 4 : 2;
  static constexpr int kSecondUnitTerm = sizeof(T) == 4 ? 16 : sizeof(T) == 8 ? 4 : 8;

 public:
  __device__ WEFT_INLINE WarpSumsOfStages(const TmaMainloop& mainloop, int warp)
      : mainloop_(mainloop),
        rowStep_(16 * TmaMath::kMultiplyingWarps >> mainloop.warpsAlongColumns / 2),
        firstRow_(16 * warp & (rowStep_ - 1)),
        firstColumn_(warp >> (3 - mainloop.warpsAlongColumns / 2) << 3) {}

  __device__ WEFT_INLINE void multiply(const TmaJob& job, ptx::Ring& ring) {
    TmaBarriers& barriers = TmaBarriers::of(mainloop_);
    const auto& [rows, columns] = mainloop_.sides;
    constexpr int kOddTerm = sizeof(T) == 16 ? 2 : 3;
    constexpr int kUpperTerm = sizeof(T) == 4 ? 6 : sizeof(T) == 8 ? 12 : 4;
    const int term = (lane() % 2 * kOddTerm) ^ (lane() / 2 % 2 * kUpperTerm);
    const Places<2 * RowBlocks> leftPlaces(rows, firstRow_, term, [&](int i) { return i / 2 * rowStep_ + i % 2 * 8; });
    const Places<ColumnBlocks> rightPlaces(columns, firstColumn_, term,
                                           [&](int j) { return j * 8 * mainloop_.warpsAlongColumns; });
    const bool hasWork = firstRow_ < rows.size && firstColumn_ < columns.size;
    forEachStep(mainloop_, job, [&](int bytes) {
      const char* stage = sharedMemory(ring.stage * mainloop_.stageBytes);
      barriers.loaded[ring.stage].wait(ring.parity);
      if constexpr (std::is_same_v<T, double>) {
        // Unrolled, a whole step's second loads run beside its first products.
        if (hasWork && bytes == kLineBytes) {
          WEFT_UNROLL
          for (int first = 0; first <= kSecondUnitTerm; first += kSecondUnitTerm)
            addInDouble({stage, rows, first}, leftPlaces, {stage + columns.stageOffset, columns, first}, rightPlaces);
          bytes = 0;
        }
      }
      WEFT_NO_UNROLL
      for (int first = 0; hasWork && first <= (sizeof(T) == 16 ? 0 : kSecondUnitTerm) && first * int{sizeof(T)} < bytes;
           first += kSecondUnitTerm) {
        const Unit left{stage, rows, first};
        const Unit right{stage + columns.stageOffset, columns, first};
        if constexpr (std::is_same_v<Real, float>) {
          if (tryAddSplit(left, leftPlaces, right, rightPlaces)) continue;
        }
        addInDouble(left, leftPlaces, right, rightPlaces);
      }
      arriveAsWarp(barriers.consumed[ring.stage]);
      ring.advance(mainloop_.stages);
    });
  }

  template <class>
  __device__ WEFT_INLINE void put(char* buffer) const {
    const auto& [rows, columns] = mainloop_.sides;
    WEFT_UNROLL
    for (int i = 0; i < RowBlocks; ++i) {
      WEFT_UNROLL
      for (int j = 0; j < ColumnBlocks; ++j) {
        if (rowOf(i) >= rows.size || columnOf(j) >= columns.size) continue;
        char* first =
            buffer + (rowOf(i) + lane() / 4) * rows.sumStride + (columnOf(j) + lane() % 4 * 2) * columns.sumStride;
        WEFT_UNROLL
        for (int n = 0; n < 4; ++n) {
          Parts sum;
          WEFT_UNROLL
          for (int part = 0; part < kParts; ++part) sum.at[part] = sums_[part][i][j][n];
          reinterpret_cast<Parts&>(first[n / 2 * 8 * rows.sumStride + n % 2 * columns.sumStride]) = sum;
        }
      }
    }
  }

 private:
  struct alignas(sizeof(T)) Parts {
    Real at[kParts];
  };

  /// Where a thread's first term lies in each of a factor's blocks of eight rows.
  template <int Blocks>
  struct Places {
    template <class Distance>
    __device__ WEFT_INLINE Places(const TmaMainloop::Side& side, int firstRow, int term, const Distance& distanceOf) {
      const int row = firstRow + lane() / 4;
      WEFT_UNROLL
      for (int i = 0; i < Blocks; ++i) {
        if constexpr (std::is_same_v<Real, float>) {
          // Rows beyond the box repeat its last, as what lies there could fail the check of the split.
          own[i] = placeOfRow(side, min(row + distanceOf(i), side.size - 1)) ^ placeOfTerm(side, term);
        } else {
          own[i] = placeOfRow(side, row) ^ placeOfTerm(side, term);
          common[i] = placeOfRow(side, distanceOf(i));
        }
      }
    }

    int own[Blocks];
    int common[Blocks] = {};  ///< to all threads, so that it takes none of the registers that the sums need
  };

  /// Some terms of one factor in a stage.
  struct Unit {
    template <int Blocks>
    __device__ WEFT_INLINE Parts at(const Places<Blocks>& places, int block, int term) const {
      const int place = places.own[block] ^ placeOfTerm(side, first ^ (term % 2) ^ (term / 2 * 8));
      return reinterpret_cast<const Parts&>(stage[place ^ places.common[block]]);
    }

    const char* stage;
    const TmaMainloop::Side& side;
    int first;
  };

  __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }
  __device__ int rowOf(int block) const { return firstRow_ + block * rowStep_; }
  __device__ int columnOf(int block) const { return firstColumn_ + block * 8 * mainloop_.warpsAlongColumns; }

  __device__ WEFT_INLINE static int swizzled(const TmaMainloop::Side& side, int byte) {
    return byte ^ (byte >> 3 & (side.lineBytes - 16));
  }
  __device__ WEFT_INLINE static int placeOfTerm(const TmaMainloop::Side& side, int term) {
    return swizzled(side, term * (side.runsAlongK ? int{sizeof(T)} : side.lineBytes));
  }
  __device__ WEFT_INLINE static int placeOfRow(const TmaMainloop::Side& side, int row) {
    constexpr int kDepth = kLineBytes / sizeof(T);
    const int byte = row * int{sizeof(T)};
    const int inLine = side.runsAlongK ? 0 : byte & (side.lineBytes - 1);
    return swizzled(side, (byte - inLine) * kDepth + inLine);
  }

  /// Floats come here if their split overflows, or if one is Inf or NaN.
  __device__ WEFT_INLINE void addInDouble(const Unit& left, const Places<2 * RowBlocks>& leftPlaces, const Unit& right,
                                          const Places<ColumnBlocks>& rightPlaces) {
    WEFT_NO_UNROLL
    for (int term = 0; term < kTerms; term += 2) {
      double a[kParts][RowBlocks][4];
      WEFT_UNROLL
      for (int n = 0; n < 4 * RowBlocks; ++n) {
        const Parts value = left.at(leftPlaces, n / 4 * 2 + n % 2, term + n / 2 % 2);
        WEFT_UNROLL
        for (int part = 0; part < kParts; ++part) a[part][n / 4][n % 4] = value.at[part];
      }
      WEFT_UNROLL
      for (int j = 0; j < ColumnBlocks; ++j) {
        const Parts b[2] = {right.at(rightPlaces, j, term), right.at(rightPlaces, j, term + 1)};
        WEFT_UNROLL
        for (int n = 0; n < kParts * kParts * RowBlocks; ++n) {
          const int i = n % RowBlocks;
          const int to = n / RowBlocks % kParts;
          const int from = n / RowBlocks / kParts;
          const auto factor = [&](const Parts& value) {
            return from > to ? -value.at[to ^ from] : value.at[to ^ from];
          };
          Real(&sums)[4] = sums_[to][i][j];
          double wide[4] = {sums[0], sums[1], sums[2], sums[3]};
          ptx::multiplyDouble(wide, a[from][i], factor(b[0]), factor(b[1]));
          WEFT_UNROLL
          for (int c = 0; c < 4; ++c) sums[c] = static_cast<Real>(wide[c]);
        }
      }
    }
  }

  /// Each block is two products of eight terms: of both halves of the unit, or of both parts of complex numbers.
  __device__ WEFT_INLINE bool tryAddSplit(const Unit& left, const Places<2 * RowBlocks>& leftPlaces, const Unit& right,
                                          const Places<ColumnBlocks>& rightPlaces) {
    const auto valueAt = [](const Unit& unit, const auto& places, int block, int product, int term) {
      return Complex<T> ? unit.at(places, block, term).at[product % kParts]
                        : unit.at(places, block, 2 * product + term).at[0];
    };
    SplitFloats a[RowBlocks][2];
    WEFT_UNROLL
    for (int n = 0; n < 8 * RowBlocks; ++n)
      a[n / 8][n / 4 % 2].set(n % 4, valueAt(left, leftPlaces, n / 8 * 2 + n % 2, n / 4 % 2, n / 2 % 2));
    float terms[kParts][RowBlocks][ColumnBlocks][4] = {};
    FiniteCheck check;
    WEFT_UNROLL
    for (int j = 0; j < ColumnBlocks; ++j) {
      SplitFloats b;
      WEFT_UNROLL
      for (int n = 0; n < 4; ++n) b.set(n, valueAt(right, rightPlaces, j, n / 2, n % 2));
      WEFT_UNROLL
      for (int n = 0; n < kParts * RowBlocks; ++n) {
        const int to = n / RowBlocks;
        float(&own)[4] = terms[to][n % RowBlocks][j];
        const auto add = [&](int product, const unsigned(&lhs)[4], const unsigned(&rhs)[4]) {
          const unsigned sign = Complex<T> && product > to ? 1U << 31 : 0;
          const unsigned* pair = rhs + 2 * (product ^ to);
          ptx::multiplyTf32(own, lhs, pair[0] ^ sign, pair[1] ^ sign);
        };
        // The small terms come first, while truncation costs them nothing. Sums here are often so short that even
        // low * low would show.
        WEFT_UNROLL
        for (int product = 0; product < 2; ++product) {
          add(product, a[n % RowBlocks][product].low, b.low);
          add(product, a[n % RowBlocks][product].low, b.high);
          add(product, a[n % RowBlocks][product].high, b.low);
        }
        WEFT_UNROLL
        for (int product = 0; product < 2; ++product) add(product, a[n % RowBlocks][product].high, b.high);
        WEFT_UNROLL
        for (const float term : own) check.add(term);
      }
    }
    if (__any_sync(~0U, check.hasFailed())) return false;
    WEFT_UNROLL
    for (int n = 0; n < kParts * RowBlocks * ColumnBlocks * 4; ++n) {
      const int block = n / 4;
      const int part = block / (RowBlocks * ColumnBlocks);
      float& sum = sums_[part][block / ColumnBlocks % RowBlocks][block % ColumnBlocks][n % 4];
      sum = __fmaf_rn(terms[part][block / ColumnBlocks % RowBlocks][block % ColumnBlocks][n % 4], SplitFloats::kUnscale,
                      sum);
    }
    return true;
  }

  const TmaMainloop& mainloop_;
  int rowStep_;
  int firstRow_;
  int firstColumn_;
  Real sums_[kParts][RowBlocks][ColumnBlocks][4] = {};
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
