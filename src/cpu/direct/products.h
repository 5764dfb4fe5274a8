// Direct contractions, of factors that have one stride for each index.
#pragma once

#include "../../contraction/order.h"
#include "../contraction/unpacked.h"
#include "direct.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// One index of a product, and how many elements it moves each factor.
struct ProductLoop {
  Index extent;
  Index strides[2];
};

/// The indices of a result, fastest first, or those of a sum.
class ProductLoops {
 public:
  ProductLoops() {}  // NOLINT(modernize-use-equals-default): `= default` would let `{}` zero all the loops.

  WEFT_HOT void add(Index extent, Index lhs, Index rhs) {
    size *= extent;
    if (extent == 1) return;
    ProductLoop& last = of[std::max(count - 1, 0)];
    if (count > 0 && lhs == last.strides[0] * last.extent && rhs == last.strides[1] * last.extent) {
      last.extent *= extent;
    } else {
      of[count++] = {extent, {lhs, rhs}};
    }
  }

  int count = 0;
  Index size = 1;
  ProductLoop of[kMaxRank + 1];
};

/// Copies elements so that they are dense in the order of the loops, the last of which is the slowest.
template <class W>
WEFT_OUTLINE W* packInOrder(W* to, const W* from, const ProductLoop* const* loops, int count, int side) {
  constexpr Index kSize = sizeof(W);
  const ProductLoop one{1, {0, 0}};
  const ProductLoop& last = count > 1 ? *loops[count - 1] : one;
  if (count > 2) {
    for (Index i = 0; i < last.extent; ++i) to = packInOrder(to, from + i * last.strides[side], loops, count - 1, side);
    return to;
  }
  const ProductLoop& first = count > 0 ? *loops[0] : one;
  copyPlane<kSize>({addressOf(to), kSize, first.extent * kSize},
                   {addressOf(from), first.strides[side] * kSize, last.strides[side] * kSize}, first.extent,
                   last.extent);
  return to + first.extent * last.extent;
}

/// A product as a matrix product for each combination of its other indices.
template <class W>
class DirectProduct {
 public:
  DirectProduct(Direct& direct, const W* lhs, const W* rhs, ProductLoops& kept, ProductLoops& summed)
      : direct_(direct), factors_{lhs, rhs}, kept_(kept), summed_(summed) {
    if (summed.count == 0) summed.of[summed.count++] = {1, {1, 1}};
    // The rows are the result's fastest index, unless both factors have that one.
    if (kept.count == 0 || (kept.of[0].strides[0] != 0 && kept.of[0].strides[1] != 0)) {
      std::copy_backward(kept.of, kept.of + kept.count, kept.of + kept.count + 1);
      kept.of[0] = {1, {1, 0}};
      ++kept.count;
    }
    tall_ = kept.of[0].strides[1] == 0 ? 0 : 1;
    for (int loop = kept.count - 1; loop > 0; --loop)
      columnLoop_ = kept.of[loop].strides[tall_] == 0 ? loop : columnLoop_;
  }

  WEFT_HOT void store(W* out) {
    const int wide = 1 - tall_;
    const bool hasVector = columnLoop_ == 0;
    const ProductLoop& rows = kept_.of[0];
    const Index columns = hasVector ? 1 : kept_.of[columnLoop_].extent;
    const bool fits = kept_.size > 0 && summed_.size > 0 &&
                      summed_.size <= (hasVector ? kMostVectorTerms : kMostTerms) &&
                      kept_.size <= mostDirectElements * kTermsPerElement &&
                      kept_.size * summed_.size <= mostDirectElements * kTermsPerElement &&
                      kept_.size <= kMostProducts * rows.extent * columns;
    if (!fits) return direct_.decline();
    const bool isOneSum = summed_.count == 1;
    const bool packsTall = !isOneSum || (rows.strides[tall_] != 1 && !(hasVector && summed_.of[0].strides[tall_] == 1));
    const bool packsWide = !isOneSum || (hasVector && summed_.of[0].strides[wide] != 1);
    if (packsTall) pack(tall_);
    if (packsWide) pack(wide);
    if (!direct_.runs(true, kept_.size, sizeof(W), 2 * summed_.size)) return;

    shape_ = {rows.extent,
              columns,
              summed_.size,
              rows.extent,
              summed_.of[0].strides[tall_],
              summed_.of[0].strides[wide],
              kept_.of[columnLoop_].strides[wide]};
    for (int loop = 1; loop < columnLoop_; ++loop) shape_.outPitch *= kept_.of[loop].extent;
    kept_.count <= (hasVector ? 1 : 2) ? storeOne(out, factors_[tall_], factors_[wide])
                                       : storeEach(out, factors_[tall_], factors_[wide], kept_.count - 1, kept_.size);
  }

 private:
  static constexpr Index kMostTerms = 256;
  static constexpr Index kMostProducts = 256;
  static constexpr Index kTermsPerElement = 64;  ///< that take as long as an element of other direct work

  /// Puts a factor's rows first, if it has them, and then its terms.
  WEFT_OUTLINE void pack(int side) {
    ProductLoop* order[2 * kMaxRank + 1];
    int count = 0;
    if (side == tall_) order[count++] = kept_.of;
    for (int loop = 0; loop < summed_.count; ++loop) order[count++] = summed_.of + loop;
    for (int loop = 1; loop < kept_.count; ++loop) {
      if (kept_.of[loop].strides[side] != 0) order[count++] = kept_.of + loop;
    }
    Index size = 1;
    for (int i = 0; i < count; ++i) size *= order[i]->extent;
    W* packed = direct_.take<W>(size);
    if (direct_.runs(true, size, 2 * sizeof(W), 0)) packInOrder(packed, factors_[side], order, count, side);
    factors_[side] = packed;
    size = 1;
    for (int i = 0; i < count; size *= order[i++]->extent) order[i]->strides[side] = size;
  }

  void storeOne(W* out, const W* tall, const W* wide) const {
    if (columnLoop_ != 0) return multiplyMatrices(out, tall, wide, shape_);
    multiplyByVector(out, tall, kept_.of[0].strides[tall_], shape_.lhsPitch, wide, shape_.rows, shape_.terms, false);
  }

  /// `size` is the number of results in this loop and those inside it.
  WEFT_OUTLINE void storeEach(W* out, const W* tall, const W* wide, int loop, Index size) const {
    if (loop == 0) return storeOne(out, tall, wide);
    const ProductLoop& own = kept_.of[loop];
    size /= own.extent;
    for (Index i = 0; i < (loop == columnLoop_ ? 1 : own.extent); ++i)
      storeEach(out + i * size, tall + i * own.strides[tall_], wide + i * own.strides[1 - tall_], loop - 1, size);
  }

  Direct& direct_;
  const W* factors_[2];
  ProductLoops& kept_;
  ProductLoops& summed_;
  int tall_;  ///< the factor that has the rows
  int columnLoop_ = 0;
  MatrixProduct shape_;
};

template <class W>
WEFT_OUTLINE void multiplyDirectly(Direct& direct, W* out, const W* lhs, const W* rhs, ProductLoops& kept,
                                   ProductLoops& summed) {
  DirectProduct<W>(direct, lhs, rhs, kept, summed).store(out);
}

/// The factors of an einsum. Each has a stride, in elements, for every index.
template <class W>
struct DirectNetwork {
  /// Multiplies them in the cheapest order. The result has the first `rank` indices.
  WEFT_OUTLINE void store(Direct& direct, W* out, int rank, int layout) const {
    const auto steps = contractionOrder(axes, allAxes(rank), extents);
    for (const PairwiseStep& step : steps) {
      Index* left = strides + step.first * extents.size();
      const Index* right = strides + step.second * extents.size();
      const bool isLast = &step == &steps.back();
      ProductLoops kept;
      ProductLoops summed;
      for (AxisSet rest = (axes[step.first] | axes[step.second]) & ~step.kept; rest != 0; rest &= rest - 1) {
        const int index = std::countr_zero(rest);
        summed.add(extents[index], left[index], right[index]);
        if (summed.size > kMostVectorTerms) return direct.decline();
      }
      for (AxisSet rest = step.kept; rest != 0;) {
        const int index =
            isLast && layout == RowMajor ? static_cast<int>(std::bit_width(rest)) - 1 : std::countr_zero(rest);
        rest ^= axisBit(index);
        const Index stride = kept.size;
        kept.add(extents[index], std::exchange(left[index], stride), right[index]);
        if (kept.size > mostDirectElements) return direct.decline();
      }
      W* result = isLast ? out : direct.take<W>(kept.size);
      multiplyDirectly(direct, result, factors[step.first], factors[step.second], kept, summed);
      factors[step.first] = result;
      axes[step.first] = step.kept;
    }
  }

  const W** factors;
  Index* strides;
  Span<AxisSet> axes;  ///< the indices of each factor that are longer than 1
  IndexSpan extents;
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
