// The product of two packed blocks, in register-sized pieces.
#pragma once

#include "packet_sum.h"
#include "prefetcher.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Lines of elements, `pitch` apart.
template <class W>
struct Matrix {
  W* data;
  Index pitch;
};

template <class W>
class MicroKernel {
  static constexpr bool kUsesPackets = kMultipliesPackets<W>;
  using Sum = PacketSum<Widest<W>, W>;
  static constexpr bool kHasManyRegisters = kVectorRegisters >= 32;
  static constexpr int kPackets = kHasManyRegisters ? 3 : 2;

 public:
  // Matrices are padded to multiples of kLanes rows and kColumns columns.
  static constexpr Index kLanes = kUsesPackets ? kPacketSize<W> : 1;
  static constexpr Index kRows = kPackets * kLanes;
  static constexpr Index kColumns = !kUsesPackets ? 1 : (kHasManyRegisters ? 8 : 6) / Sum::kRegisters;

  /// sums[column][row] = (or +=) the sum over k of lhs[k][row] * rhs[k][column].
  static void multiply(Matrix<W> sums, Matrix<const W> lhs, Matrix<const W> rhs, Index rows, Index columns, Index depth,
                       bool adds, Prefetcher& ahead) {
    if constexpr (kUsesPackets) {
      ahead.spreadOver(ceilDiv(rows, kRows) * ceilDiv(columns, kColumns));
      for (Index i = 0; i < rows; i += kRows) {
        const auto kernel = rows - i > kRows - kLanes ? &multiplyPanel<kPackets>
                            : rows - i > kLanes       ? &multiplyPanel<2>
                                                      : &multiplyPanel<1>;
        kernel({sums.data + i, sums.pitch}, {lhs.data + i, lhs.pitch}, rhs, columns, depth, adds, ahead);
      }
    } else {
      for (Index j = 0; j < columns; ++j) {
        for (Index i = 0; i < rows; i += kScalarRows)
          multiplyScalars(sums.data + j * sums.pitch + i, {lhs.data + i, lhs.pitch}, {rhs.data + j, rhs.pitch},
                          std::min(kScalarRows, rows - i), depth, adds);
      }
    }
  }

 private:
  static constexpr Index kScalarRows = 64;

  /// The panel of lhs stays in the first-level cache while rhs goes by.
  template <int Packets>
  WEFT_OUTLINE static void multiplyPanel(Matrix<W> sums, Matrix<const W> lhs, Matrix<const W> rhs, Index columns,
                                         Index depth, bool adds, Prefetcher& ahead) {
    for (Index column = 0; column < columns; column += kColumns) {
      ahead.takeTurn();
      W* out = sums.data + column * sums.pitch;
      Sum totals[kColumns][Packets];
      WEFT_UNROLL_HOST
      for (int j = 0; j < kColumns; ++j) eigen::prefetch(out + j * sums.pitch);
      const W* left = lhs.data;
      const W* right = rhs.data + column;
      for (Index k = depth; k > 0; --k, left += lhs.pitch, right += rhs.pitch) {
        Packet<W> lefts[Packets];
        WEFT_UNROLL_HOST
        for (int i = 0; i < Packets; ++i) lefts[i] = eigen::ploadu<Packet<W>>(left + i * kLanes);
        WEFT_UNROLL_HOST
        for (int j = 0; j < kColumns; ++j) {
          WEFT_UNROLL_HOST
          for (int i = 0; i < Packets; ++i) totals[j][i].add(lefts[i], right[j]);
        }
      }
      WEFT_UNROLL_HOST
      for (int j = 0; j < kColumns; ++j, out += sums.pitch) {
        WEFT_UNROLL_HOST
        for (int i = 0; i < Packets; ++i) {
          if (adds) totals[j][i].addMemory(out + i * kLanes);
          totals[j][i].store(out + i * kLanes);
        }
      }
    }
  }

  /// Plain loops, which the compiler may vectorise.
  static void multiplyScalars(W* out, Matrix<const W> lhs, Matrix<const W> rhs, Index rows, Index depth, bool adds) {
    W totals[kScalarRows];
    std::fill_n(totals, rows, zero<W>());
    for (Index k = 0; k < depth; ++k, lhs.data += lhs.pitch, rhs.data += rhs.pitch) {
      for (Index i = 0; i < rows; ++i) totals[i] = math::multiplyAdd(lhs.data[i], *rhs.data, totals[i]);
    }
    for (Index i = 0; i < rows; ++i) out[i] = adds ? math::add(out[i], totals[i]) : totals[i];
  }
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
