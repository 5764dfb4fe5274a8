// One step of the Hopper kernel for one warp, which owns 16 rows of the tile. In each block of 8 columns, thread t
// holds rows t / 4 and t / 4 + 8 of columns 2 (t % 4) and 2 (t % 4) + 1.
#pragma once

#include "../common/ptx_wgmma.h"
#include "pack.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

inline constexpr int kWgmmaRows = 128;

/// A step of the left factor in shared memory: a Panel, or else lines along its rows, one for each depth.
template <class T>
struct LhsStage {
  static constexpr int kDepth = Panel::kRowBytes / sizeof(T);
  static constexpr int kPitch = kWgmmaRows * sizeof(T) + (sizeof(T) == 4 ? 32 : 16);
  static constexpr int kBytes = roundUp(kDepth * kPitch, 1024);

  __device__ const T& operator()(int row, int k) const {
    return reinterpret_cast<const T&>(
        data[isPanel ? Panel::offsetOf(row, k * sizeof(T)) : k * kPitch + row * int{sizeof(T)}]);
  }

  /// The registers of four products, each over 32 bytes of K.
  __device__ WEFT_INLINE void loadFragments(int firstRow, int lane, unsigned (&words)[4][4]) const {
    if (isPanel) {
      WEFT_UNROLL
      for (int part = 0; part < 4; ++part)
        ptx::loadBlocks(data + Panel::offsetOf(firstRow + lane % 16, 32 * part + lane / 16 * 16), words[part]);
    } else if constexpr (sizeof(T) == 2) {
      const char* first = data + (lane % 8 + lane / 16 * 8) * kPitch + (firstRow + lane / 8 % 2 * 8) * 2;
      WEFT_UNROLL
      for (int part = 0; part < 4; ++part) ptx::loadTransposedBlocks(first + 16 * part * kPitch, words[part]);
    } else {
      const char* first = data + lane % 4 * kPitch + (firstRow + lane / 4) * 4;
      WEFT_UNROLL
      for (int i = 0; i < 16; ++i)
        words[i / 4][i % 4] = reinterpret_cast<const unsigned&>(first[i / 2 * 4 * kPitch + i % 2 * 32]);
    }
  }

  const char* data;
  bool isPanel;
};

template <class T, int Columns>
class WgmmaSums {
 public:
  __device__ WEFT_INLINE WgmmaSums(int firstRow, int lane) : firstRow_(firstRow), lane_(lane) {}

  __device__ WEFT_INLINE void add(LhsStage<T> lhs, const char* rhs, const MainloopParams& mainloop) {
    if constexpr (std::is_same_v<T, double>) {
      constexpr int kFewer = Columns - KernelShape::kColumnStep;
      if constexpr (kFewer > 0) {
        if (mainloop.columns <= kFewer) return addDoubles<kFewer>(lhs, rhs);
      }
      addDoubles<Columns>(lhs, rhs);
    } else if constexpr (std::is_same_v<T, float>) {
      addFloats(lhs, rhs, mainloop);
    } else {
      unsigned words[4][4];
      lhs.loadFragments(firstRow_, lane_, words);
      ptx::pin(sums_);
      ptx::beginProducts();
      WEFT_UNROLL
      for (int part = 0; part < 4; ++part)
        ptx::multiplyGroup<T>(sums_, words[part], ptx::MatrixDescriptor(rhs) + 32 * part, true);
      ptx::finishProducts();
      ptx::pin(sums_);
    }
  }

  /// Both panels hold the high halves of 32 terms, and then their low halves.
  __device__ WEFT_INLINE void addHalves(LhsStage<T> lhs, const char* rhs) {
    unsigned words[4][4];
    lhs.loadFragments(firstRow_, lane_, words);
    const ptx::MatrixDescriptor right(rhs);
    float terms[kCount];
    ptx::beginProducts();
    WEFT_UNROLL
    for (int part = 0; part < 4; ++part)
      ptx::multiplyGroup<half>(terms, words[part], right + 32 * (part ^ 2), part > 0);
    WEFT_UNROLL
    for (int part = 0; part < 2; ++part) ptx::multiplyGroup<half>(terms, words[part], right + 32 * part, true);
    ptx::finishProducts();
    ptx::pin(terms);
    WEFT_UNROLL
    for (int i = 0; i < kCount; ++i) sums_[i] += terms[i];
  }

  /// Undoes the scales of halves.
  __device__ WEFT_INLINE void unscale(const RowRange* rows, const RowRange* columns, int columnCount) {
    const int ofRows[2] = {rows[rowOf(0)].exponent(), rows[rowOf(2)].exponent()};
    WEFT_UNROLL
    for (int i = 0; i < kCount; ++i) {
      // Two factors, as one may be beyond float's range.
      const int exponent = max(ofRows[i / 2 % 2] + columns[min(columnOf(i), columnCount - 1)].exponent(), -252);
      sums_[i] =
          sums_[i] * __int_as_float((127 + exponent / 2) << 23) * __int_as_float((127 + exponent - exponent / 2) << 23);
    }
  }

  template <class Tile>
  __device__ WEFT_INLINE void put(const MainloopParams& mainloop, int partRow, Tile& tile) const {
    const typename Tile::Row rows[2] = {tile.rowOf(mainloop, partRow + rowOf(0)),
                                        tile.rowOf(mainloop, partRow + rowOf(2))};
    WEFT_UNROLL
    for (int i = 0; i < kCount; ++i) rows[i / 2 % 2][columnOf(i)] = sums_[i];
  }

 private:
  static constexpr int kCount = Columns / 2;

  __device__ int rowOf(int i) const { return firstRow_ + lane_ / 4 + i / 2 % 2 * 8; }
  __device__ int columnOf(int i) const { return i / 4 * 8 + lane_ % 4 * 2 + i % 2; }

  /// Any order of K will do, so a thread takes four neighbours.
  template <int UsedColumns>
  __device__ WEFT_INLINE void addDoubles(LhsStage<T> lhs, const char* rhs) {
    WEFT_UNROLL
    for (int part = 0; part < 2; ++part) {
      const int k = lane_ % 4 * 4 + 2 * part;
      const double left[4] = {lhs(rowOf(0), k), lhs(rowOf(2), k), lhs(rowOf(0), k + 1), lhs(rowOf(2), k + 1)};
      const char* first = rhs + Panel::offsetOf(lane_ / 4, 8 * k);
      WEFT_UNROLL
      for (int block = 0; block < UsedColumns / 8; ++block) {
        const auto right = reinterpret_cast<const double2&>(first[8 * block * Panel::kRowBytes]);
        ptx::multiplyDouble(reinterpret_cast<double(&)[4]>(sums_[4 * block]), left, right.x, right.y);
      }
    }
  }

  __device__ WEFT_INLINE void addFloats(LhsStage<T> lhs, const char* rhs, const MainloopParams& mainloop) {
    unsigned words[4][4];
    lhs.loadFragments(firstRow_, lane_, words);
    SplitFloats left[4];
    WEFT_UNROLL
    for (int part = 0; part < 4; ++part) {
      left[part] = SplitFloats(words[part]);
      ptx::pin(left[part].high);
      ptx::pin(left[part].low);
    }
    const ptx::MatrixDescriptor high(rhs);
    const ptx::MatrixDescriptor low = high + Columns * Panel::kRowBytes;
    float terms[kCount];
    // The small terms come first, while truncation costs them nothing.
    if (mainloop.precision == Precision::Full) {
      ptx::beginProducts();
      WEFT_UNROLL
      for (int part = 0; part < 4; ++part) {
        ptx::multiplyGroup<T>(terms, left[part].low, high + 32 * part, part > 0);
        ptx::multiplyGroup<T>(terms, left[part].high, low + 32 * part, true);
      }
      WEFT_UNROLL
      for (int part = 0; part < 4; ++part) ptx::multiplyGroup<T>(terms, left[part].high, high + 32 * part, true);
      ptx::finishProducts();
    } else {
      ptx::beginProducts();
      WEFT_UNROLL
      for (int part = 0; part < 4; ++part) ptx::multiplyGroup<T>(terms, left[part].high, high + 32 * part, part > 0);
      ptx::finishProducts();
    }
    ptx::pin(terms);
    // The stage's unused columns may hold anything.
    FiniteCheck checks[2];
    WEFT_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (i / 4 * 8 < mainloop.columns) checks[i % 2].add(terms[i]);
    }
    if (__all_sync(~0U, !checks[0].hasFailed() && !checks[1].hasFailed())) {
      WEFT_UNROLL
      for (int i = 0; i < kCount; ++i) sums_[i] = __fmaf_rn(terms[i], SplitFloats::kUnscale, sums_[i]);
    } else {
      addPlainly(lhs, rhs);
    }
  }

  __device__ WEFT_INLINE void addPlainly(LhsStage<T> lhs, const char* rhs) {
    float terms[kCount] = {};
    WEFT_NO_UNROLL
    for (int k = 0; k < LhsStage<T>::kDepth; ++k) {
      const float left[2] = {lhs(rowOf(0), k), lhs(rowOf(2), k)};
      const char* first[2] = {rhs + Panel::offsetOf(columnOf(0), 4 * k), rhs + Panel::offsetOf(columnOf(1), 4 * k)};
      WEFT_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const auto* high = reinterpret_cast<const float*>(first[i % 2] + i / 4 * 8 * Panel::kRowBytes);
        const float low = high[Columns * Panel::kRowBytes / 4];
        const float right = __float_as_uint(*high) == kInfinityBits ? low : (*high + low) * (1 / SplitFloats::kScale);
        terms[i] = fmaf(left[i / 2 % 2], right, terms[i]);
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < kCount; ++i) sums_[i] += terms[i];
  }

  int firstRow_;
  int lane_;
  AccumulatorOf<T> sums_[kCount] = {};
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
