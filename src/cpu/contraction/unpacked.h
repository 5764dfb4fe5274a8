// Products that read their factors where they lie: with a vector, with a short filter, and of small matrices. Each
// takes the widest packets that its rows fill, and its last packet overlaps the one before it. No output overlaps a
// factor.
#pragma once

#include "packet_sum.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Where the lines of a matrix start.
struct EvenOffsets {
  Index operator[](Index line) const { return line * pitch; }
  Index pitch;
};

/// out[i] = (or +=) the sum over k of lines[offsets[k] + i] * weights[k].
template <class W, class Offsets, class P = Widest<W>>
WEFT_OUTLINE void sumLines(W* out, Index count, const W* lines, Offsets offsets, const W* weights, Index terms,
                           bool adds) {
  using Sum = PacketSum<P, W>;
  constexpr Index kLanes = Sum::kLanes;
  constexpr int kAtOnce = 4;
  if constexpr (kLanes > 1) {
    if (count < kLanes) return sumLines<W, Offsets, Narrower<P, W>>(out, count, lines, offsets, weights, terms, adds);
  }
  const auto sumAt = [&]<class... I>(I... given) WEFT_ATTRIBUTE(always_inline) {
    constexpr int kCount = sizeof...(I);
    const Index places[] = {given...};
    Sum sums[kCount];
    for (Index k = 0; k < terms; keepScalar(++k)) {
      const W* line = lines + offsets[k];
      WEFT_UNROLL_HOST
      for (int j = 0; j < kCount; ++j) sums[j].add(Sum::load(line + places[j]), weights[k]);
    }
    if (adds) {
      WEFT_UNROLL_HOST
      for (int j = 0; j < kCount; ++j) sums[j].addMemory(out + places[j]);
    }
    WEFT_UNROLL_HOST
    for (int j = 0; j < kCount; ++j) sums[j].store(out + places[j]);
  };
  if (count <= 2 * kLanes) return count == kLanes ? sumAt(Index{0}) : sumAt(Index{0}, count - kLanes);
  for (; count >= (kAtOnce + 1) * kLanes; count -= kAtOnce * kLanes, out += kAtOnce * kLanes, lines += kAtOnce * kLanes)
    sumAt(Index{0}, kLanes, 2 * kLanes, 3 * kLanes);
  // Packets that overlap go together, so that they add to the same values.
  for (Index taken = 0; count > 0; count -= taken, out += taken, lines += taken) {
    taken = count > kAtOnce * kLanes ? (kAtOnce - 1) * kLanes : count;
    const Index last = taken - kLanes;
    sumAt(Index{0}, std::min(kLanes, last), std::min(2 * kLanes, last), last);
  }
}

/// out[i] = (or +=) the sum over k of lines[i * pitch + k] * weights[k].
template <class W, int AtOnce = 4, class P = Widest<W>>
WEFT_OUTLINE void sumAlongLines(W* out, Index count, const W* lines, Index pitch, const W* weights, Index terms,
                                bool adds) {
  using Sum = PacketSum<P, W>;
  constexpr Index kLanes = Sum::kLanes;
  if constexpr (kLanes > 1) {
    if (terms < kLanes) return sumAlongLines<W, AtOnce, Narrower<P, W>>(out, count, lines, pitch, weights, terms, adds);
  }
  for (; count >= AtOnce; count -= AtOnce, out += AtOnce, lines += AtOnce * pitch) {
    Sum sums[AtOnce];
    Index k = 0;
    for (; k + kLanes <= terms; keepScalar(k += kLanes)) {
      WEFT_UNROLL_HOST
      for (int j = 0; j < AtOnce; ++j) sums[j].addEach(Sum::load(lines + j * pitch + k), Sum::load(weights + k));
    }
    if constexpr (kLanes > 1) {
      if (k < terms) {
        const P isNew = lastLanes<P>(terms - k);
        const P factors = eigen::pand(Sum::load(weights + terms - kLanes), isNew);
        WEFT_UNROLL_HOST
        for (int j = 0; j < AtOnce; ++j)
          sums[j].addEach(eigen::pand(Sum::load(lines + j * pitch + terms - kLanes), isNew), factors);
      }
    }
    WEFT_UNROLL_HOST
    for (int j = 0; j < AtOnce; ++j) out[j] = adds ? math::add(out[j], sums[j].total()) : sums[j].total();
  }
  if constexpr (AtOnce > 1) {
    if (count > 0) sumAlongLines<W, 1, P>(out, count, lines, pitch, weights, terms, adds);
  }
}

/// One call takes this many terms of a product with a vector, which keeps its rounding errors small.
inline constexpr Index kMostVectorTerms = 2048;

/// out[i] = (or +=) the sum over k of matrix[i * rowStride + k * termStride] * vector[k]. One of the strides is 1.
template <class W>
void multiplyByVector(W* out, const W* matrix, Index rowStride, Index termStride, const W* vector, Index rows,
                      Index terms, bool adds) {
  if (termStride == 1 && (rowStride != 1 || rows < terms))
    return sumAlongLines(out, rows, matrix, rowStride, vector, terms, adds);
  // Long lines are streams of their own, and the prefetcher follows only a few.
  const Index together = rows * Index{sizeof(W)} > 8 * kCacheLine ? 16 : 128;
  for (Index k = 0; k < terms; k += together) {
    sumLines(out, rows, matrix + k * termStride, EvenOffsets{termStride}, vector + k, std::min(together, terms - k),
             adds || k > 0);
  }
}

/// out[i] = the sum over k of in[offsets[k] + i] * weights[k].
template <class W>
WEFT_OUTLINE void convolveLine(W* out, Index count, const W* in, const Index* offsets, const W* weights, Index taps) {
  constexpr Index kTogether = 128;
  for (Index k = 0; k < taps; k += kTogether)
    sumLines(out, count, in, offsets + k, weights + k, std::min(kTogether, taps - k), k > 0);
}

/// out[i + j * outPitch] = the sum over k of lhs[i + k * lhsPitch] * rhs[k * termStride + j * columnStride].
struct MatrixProduct {
  Index rows;
  Index columns;
  Index terms;
  Index outPitch;
  Index lhsPitch;
  Index termStride;
  Index columnStride;
};

template <class W, class P = Widest<W>>
WEFT_OUTLINE void multiplyMatrices(W* out, const W* lhs, const W* rhs, const MatrixProduct& given) {
  using Sum = PacketSum<P, W>;
  constexpr Index kLanes = Sum::kLanes;
  constexpr int kColumns = (!std::is_same_v<P, Packet<W>> ? 4 : kVectorRegisters >= 32 ? 8 : 6) / Sum::kRegisters;
  if constexpr (kLanes > 1) {
    if (given.rows < kLanes) return multiplyMatrices<W, Narrower<P, W>>(out, lhs, rhs, given);
  }
  const MatrixProduct shape = given;
  for (Index row = 0; row < shape.rows; row += 2 * kLanes) {
    const Index upper = std::min(row, shape.rows - kLanes);
    const Index lower = std::min(row + kLanes, shape.rows - kLanes);
    for (Index column = 0; column < shape.columns; column += kColumns) {
      const W* factors[kColumns];
      WEFT_UNROLL_HOST
      for (int j = 0; j < kColumns; ++j)
        factors[j] = rhs + std::min(column + j, shape.columns - 1) * shape.columnStride;
      Sum sums[kColumns][2];
      const W* left = lhs;
      for (Index k = shape.terms, at = 0; k > 0; keepScalar(--k), left += shape.lhsPitch, at += shape.termStride) {
        const auto first = Sum::load(left + upper);
        const auto second = Sum::load(left + lower);
        WEFT_UNROLL_HOST
        for (int j = 0; j < kColumns; ++j) {
          sums[j][0].add(first, factors[j][at]);
          sums[j][1].add(second, factors[j][at]);
        }
      }
      WEFT_UNROLL_HOST
      for (int j = 0; j < kColumns; ++j) {
        if (column + j >= shape.columns) break;
        sums[j][0].store(out + (column + j) * shape.outPitch + upper);
        sums[j][1].store(out + (column + j) * shape.outPitch + lower);
      }
    }
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
