// A warp's share of a contraction tile, and the ways to add eight more terms to it. All use the tensor cores' layout:
// in each block of 16 x 8 sums, thread t holds rows t / 4 and t / 4 + 8 of columns 2 (t % 4) and 2 (t % 4) + 1.
#pragma once

#include "../../device/launch.h"
#include "../../functor/complex_math.h"
#include "../common/ptx.h"
#include "split_float.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

inline constexpr int kMathDepth = 8;

/// An operand's tile in shared memory. Rows are padded, and skewed in eights, against bank conflicts.
template <class T, int Depth>
struct OperandTile {
  EIGEN_DEVICE_FUNC static constexpr int offsetOf(int row) { return row * (Depth + 4) + row / 8 * 4; }

  /// `rows` is a multiple of 8.
  __device__ OperandTile from(int rows, int k) const { return {data + offsetOf(rows) + k}; }
  __device__ T& operator()(int row, int k) const { return data[offsetOf(row) + k]; }

  T* data;
};

template <class W, int RowBlocks, int ColumnBlocks>
struct WarpSums {
  static constexpr int kRowBlocks = RowBlocks;
  static constexpr int kColumnBlocks = ColumnBlocks;

  __device__ static int quad() { return static_cast<int>(threadIdx.x % kWarpSize / 4); }
  __device__ static int inQuad() { return static_cast<int>(threadIdx.x % 4); }

  /// Calls `visit(sum, row, column)`.
  template <class Visit>
  __device__ WEFT_INLINE void forEach(const Visit& visit) {
    WEFT_UNROLL
    for (int j = 0; j < ColumnBlocks * 2; ++j) {
      WEFT_UNROLL
      for (int i = 0; i < RowBlocks * 2; ++i)
        visit(blocks[i / 2][j / 2][i % 2 * 2 + j % 2], 8 * i + quad(), j / 2 * 8 + 2 * inQuad() + j % 2);
    }
  }

  W blocks[RowBlocks][ColumnBlocks][4];
};

/// Any scalar type.
struct PlainMath {
  template <class W, int RowBlocks, int ColumnBlocks, class Tile>
  __device__ WEFT_INLINE void add(WarpSums<W, RowBlocks, ColumnBlocks>& sums, Tile lhs, Tile rhs) {
    WEFT_NO_UNROLL
    for (int k = 0; k < kMathDepth; ++k) {
      sums.forEach([&](W& sum, int row, int column) {
        sum = math::multiplyAdd(convert<W>(lhs(row, k)), convert<W>(rhs(column, k)), sum);
      });
    }
  }
};

struct DoubleTensorMath {
  template <class Sums, class Tile>
  __device__ WEFT_INLINE void add(Sums& sums, Tile lhs, Tile rhs) {
    const int row = Sums::quad();
    const int k = Sums::inQuad();
    WEFT_UNROLL
    for (int i = 0; i < Sums::kRowBlocks; ++i) {
      const Tile upper = lhs.from(16 * i, 0);
      const Tile lower = lhs.from(16 * i + 8, 0);
      const double left[4] = {upper(row, k), lower(row, k), upper(row, k + 4), lower(row, k + 4)};
      WEFT_UNROLL
      for (int j = 0; j < Sums::kColumnBlocks; ++j) {
        ptx::multiplyDouble(sums.blocks[i][j], left, rhs.from(8 * j, 0)(row, k), rhs.from(8 * j, 0)(row, k + 4));
      }
    }
  }
};

struct HalfTensorMath {
  template <class Sums, class T, int Depth>
  __device__ WEFT_INLINE void add(Sums& sums, OperandTile<T, Depth> lhs, OperandTile<T, Depth> rhs) {
    const auto pairOf = [](OperandTile<T, Depth> tile, int row) {
      return reinterpret_cast<const unsigned&>(tile.from(row, 0)(Sums::quad(), 2 * Sums::inQuad()));
    };
    WEFT_UNROLL
    for (int i = 0; i < Sums::kRowBlocks; ++i) {
      WEFT_UNROLL
      for (int j = 0; j < Sums::kColumnBlocks; ++j)
        ptx::multiplyHalf<T>(sums.blocks[i][j], pairOf(lhs, 16 * i), pairOf(lhs, 16 * i + 8), pairOf(rhs, 8 * j));
    }
  }
};

class SplitFloatMath {
 public:
  template <class Sums, class Tile>
  __device__ WEFT_INLINE void add(Sums& sums, Tile lhs, Tile rhs) {
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    SplitFloats right[Sums::kColumnBlocks / 2];
    WEFT_UNROLL
    for (int j = 0; j < Sums::kColumnBlocks / 2; ++j)
      right[j] = split(&rhs.from(16 * j, 0)(lane % 8 + lane / 16 * 8, lane / 8 % 2 * 4));
    WEFT_UNROLL
    for (int i = 0; i < Sums::kRowBlocks; ++i) {
      const SplitFloats left = split(&lhs.from(16 * i, 0)(lane % 16, lane / 16 * 4));
      WEFT_UNROLL
      for (int j = 0; j < Sums::kColumnBlocks; ++j) {
        const unsigned* high = right[j / 2].high + j % 2 * 2;
        const unsigned* low = right[j / 2].low + j % 2 * 2;
        float terms[4] = {};
        if (addsLowParts) {
          ptx::multiplyTf32(terms, left.low, high[0], high[1]);
          ptx::multiplyTf32(terms, left.high, low[0], low[1]);
        }
        ptx::multiplyTf32(terms, left.high, high[0], high[1]);
        WEFT_UNROLL
        for (int c = 0; c < 4; ++c)
          sums.blocks[i][j][c] = __fmaf_rn(terms[c], SplitFloats::kUnscale, sums.blocks[i][j][c]);
      }
    }
  }

  /// Whether the split met Inf or NaN. Plain arithmetic must then redo the tile.
  template <class Sums>
  __device__ WEFT_INLINE static bool hasFailed(Sums& sums) {
    FiniteCheck check;
    sums.forEach([&](float sum, int, int) { check.add(sum); });
    return check.hasFailed();
  }

  bool addsLowParts = true;

 private:
  __device__ WEFT_INLINE static SplitFloats split(const float* row) {
    unsigned words[4];
    ptx::loadBlocks(row, words);
    return SplitFloats(words);
  }
};

template <class T>
inline constexpr bool kHasTensorCores = std::is_same_v<T, float> || std::is_same_v<T, double> || HalfFloat<T>;

template <class T>
using FastMath =
    std::conditional_t <
    ptx::kArchitecture<800 || !kHasTensorCores<T>, PlainMath,
                       std::conditional_t<HalfFloat<T>, HalfTensorMath,
                                          std::conditional_t<sizeof(T) == 4, SplitFloatMath, DoubleTensorMath>>>;

}  // namespace
}  // namespace weft::detail::gpu
#endif
