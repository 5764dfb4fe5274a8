// The computed nodes that can run directly.
#pragma once

#include "../../cpu/direct/folds.h"
#include "../../cpu/direct/nested_fold.h"
#include "../../cpu/direct/products.h"
#include "../../cpu/fft/steps.h"
#include "../../expr/nodes/contraction.h"
#include "../../expr/nodes/convolve.h"
#include "../../expr/nodes/fft.h"
#include "../../expr/nodes/named.h"
#include "../../expr/nodes/scan.h"
#include "lower.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace direct {

template <Node N>
WEFT_HOT Strided<N::kRank> denseOf(const typename N::Scalar* out, const Extents<N::kRank>& extents) {
  return denseAt<N::kLayout>(addressOf(out), extents, sizeof(*out));
}

template <Node Child>
struct Computing<EvalNode<Child, false>> {
  template <class Context>
  static void store(Context& direct, typename Child::Scalar* out, const EvalNode<Child, false>& node) {
    const auto extents = node.shape().extents;
    direct::store<Child::kLayout>(direct, denseOf<Child>(out, extents), extents, node.first());
  }
};

template <Node N>
struct Computing<SharedNode<N>> {
  template <class Context>
  static void store(Context& direct, typename N::Scalar* out, const SharedNode<N>& node) {
    const auto extents = node.shape().extents;
    direct::store<N::kLayout>(direct, denseOf<N>(out, extents), extents, *node.shared);
  }
};

template <class Context, Node N>
WEFT_HOT cpu::Lines linesOf(Context& direct, Lowered<N>&& lowered, AxisSet folded) {
  return cpu::linesOf<N::kLayout, N::kRank>(direct, cpu::ErasedTree(lowered.tree), lowered.extents, lowered.operands,
                                            folded);
}

template <class Reducer, Node Child, int Count, bool KeepsDims>
struct Computing<ReduceNode<Reducer, Child, Count, KeepsDims>> {
  template <class Context>
  static void store(Context& direct, typename Reducer::Output* out,
                    const ReduceNode<Reducer, Child, Count, KeepsDims>& node) {
    Lowered<Child> input(direct, node.first());
    const AxisSet folded = axisSetOf(node.axes);
    if constexpr (Child::kRank > 0 && !cpu::kCostsAPacket<TreeOf<Child>>) {
      if (product(input.extents) <= cpu::kMostNestedValues) {
        return cpu::foldNested<Child::kLayout, Count>(direct, node.reducer, input.tree, out, input.extents,
                                                      input.operands, folded);
      }
    }
    cpu::reduceDirectly(direct, node.reducer, linesOf(direct, std::move(input), folded), out);
  }
};

/// The positions that go with the values are their places along the folded axes.
template <class IndexType, Number T, bool IsMax, Node Child, int Count, bool KeepsDims>
struct Computing<ReduceNode<BestIndex<IndexType, T, IsMax>, Child, Count, KeepsDims>> {
  template <class Context, Node N>
  static void store(Context& direct, IndexType* out, const N& node) {
    cpu::findBestDirectly(
        direct, node.reducer,
        linesOf(direct, Lowered<ChildOf<Child, 1>>(direct, node.first().second()), axisSetOf(node.axes)), out);
  }
};

template <class Reducer, Node Child>
struct Computing<ScanNode<Reducer, Child>> {
  template <class Context>
  static void store(Context& direct, typename Reducer::Output* out, const ScanNode<Reducer, Child>& node) {
    cpu::scanDirectly(direct, node.reducer, linesOf(direct, Lowered<Child>(direct, node.first()), axisBit(node.axis)),
                      out, node.isExclusive);
  }
};

template <class Placement, Node Child>
struct Computing<EmbedNode<Placement, Child>> {
  static constexpr bool kCrops = true;

  template <class Context>
  static void store(Context& direct, typename Child::Scalar* out, const EmbedNode<Placement, Child>& node,
                    const Box<Child::kRank>& box) {
    const Index count = product(box.extents);
    const auto inside = node.inside(box);
    const Index covered = product(inside.ofChild.extents);
    auto target = denseOf<Child>(out, box.extents);
    target.address = target.at(inside.offset);
    for (int axis = 0; axis < Child::kRank; ++axis) target.strides[axis] *= inside.steps[axis];
    if (direct.runs(Direct::isSmall(count), count, sizeof(*out), 0)) {
      const bool isOneRun = covered != 0 && isDense<Child::kLayout>(target, inside.ofChild.extents, sizeof(*out));
      const Index before = isOneRun ? pointerAt<typename Child::Scalar>(target.address) - out : count;
      cpu::fillDense(out, before, node.filler);
      if (isOneRun) cpu::fillDense(out + before + covered, count - before - covered, node.filler);
    }
    if (covered == 0) return;
    Lowered<Child>(direct, node.first(), inside.ofChild).template store<Child::kLayout>(direct, target, inside.ofChild);
  }
};

template <Node Lhs, Node Rhs>
struct Computing<ConcatenateNode<Lhs, Rhs>> {
  static constexpr bool kCrops = true;

  template <class Context>
  static void store(Context& direct, typename Lhs::Scalar* out, const ConcatenateNode<Lhs, Rhs>& node,
                    const Box<Lhs::kRank>& box) {
    if (!Direct::isSmall(product(box.extents))) return direct.decline();
    auto target = denseOf<Lhs>(out, box.extents);
    const auto first = node.inLhs(box);
    const auto second = node.inRhs(box);
    if (first.extents[node.axis] != 0)
      Lowered<Lhs>(direct, node.first(), first).template store<Lhs::kLayout>(direct, target, first);
    target.address += first.extents[node.axis] * target.strides[node.axis];
    if (second.extents[node.axis] != 0)
      Lowered<Rhs>(direct, node.second(), second).template store<Lhs::kLayout>(direct, target, second);
  }
};

/// Any number of parts may run directly, if each is small.
template <Node Part>
struct Computing<JoinNode<Part>> {
  static constexpr bool kCrops = true;

  template <class Context>
  static void store(Context& direct, typename Part::Scalar* out, const JoinNode<Part>& node,
                    const Box<Part::kRank>& box) {
    auto target = denseOf<Part>(out, box.extents);
    for (Index start = 0; const Part& part : *node.parts) {
      const Index length = part.shape().extents[node.axis];
      const auto own = box.within(node.axis, std::exchange(start, start + length), length);
      if (own.extents[node.axis] == 0 || direct.hasDeclined()) continue;
      const auto storePart = [&] {
        Lowered<Part>(direct, part, own).template store<Part::kLayout>(direct, target, own);
      };
      // What the parts share, the first one computes.
      target.address == addressOf(out) ? storePart() : direct.forgetting(storePart);
      target.address += own.extents[node.axis] * target.strides[node.axis];
    }
  }
};

template <Node Child, class Shifts>
struct Computing<RollNode<Child, Shifts>> {
  static constexpr bool kCrops = true;

  template <class Context>
  static void store(Context& direct, typename Child::Scalar* out, const RollNode<Child, Shifts>& node,
                    const Box<Child::kRank>& box) {
    if (!Direct::isSmall(product(box.extents))) return direct.decline();
    const auto target = denseOf<Child>(out, box.extents);
    const Lowered<Child> child(direct, node.first());
    forEachPiece(direct, node, box, child.extents, [&](const Box<Child::kRank>& piece) {
      child.template store<Child::kLayout>(direct, {target.at(box.offsetOf(piece.start)), target.strides},
                                           {node.source(piece.start, child.extents), piece.extents});
    });
  }
};

template <TransformKind Kind, Node Child, int Count>
  requires(!isReal(Kind))
struct Computing<FftNode<Kind, Child, Count>> {
  template <class Context>
  static void store(Context& direct, typename Child::Scalar* out, const FftNode<Kind, Child, Count>& node) {
    const auto extents = node.shape().extents;
    Lowered<Child>(direct, node.first())
        .template store<Child::kLayout>(direct, denseOf<Child>(out, extents), {{}, extents});
    const Index size = product(extents);
    if (!direct.runs(Direct::isSmall(size), Count * size, 2 * sizeof(*out), 1)) return;
    if constexpr (isInverse(Kind)) {
      const auto scale = node.inverseScale();
      for (Index i = 0; i < size; ++i) out[i] *= scale;
    }
    for (const Index axis : node.axes) {
      const Grid grid = gridAround(extents, Child::kLayout, axis);
      const Transform job{Kind, grid.inner, 1, {grid.length, 1, 1}, grid.outer, addressOf(out), addressOf(out)};
      cpu::transformLines<RealOf<typename Child::Scalar>>(job, nullptr);
    }
  }
};

/// A factor as strided memory of the type that its products are summed in, with strides in elements.
template <class Context, Node N>
WEFT_HOT Strided<N::kRank> wideFactor(Context& direct, const N& node, Extents<N::kRank>& extents) {
  using T = typename N::Scalar;
  using W = AccumulatorOf<T>;
  Strided<N::kRank> factor = strided(direct, node, extents);
  if constexpr (!std::is_same_v<T, W>) {
    const auto wide = denseAt<N::kLayout>(direct.take(product(extents), sizeof(W)), extents, sizeof(W));
    const auto cast = applyTree(Cast<W>{}, Load<T, 1>{});
    direct.template store<N::kLayout, N::kRank>(cpu::ErasedTree(cast), extents, {wide, factor});
    factor = wide;
  }
  for (int axis = 0; axis < N::kRank; ++axis)
    factor.strides[axis] = extents[axis] == 1 ? 0 : factor.strides[axis] / Index{sizeof(W)};
  return factor;
}

/// Calls `sum` with room for sums, and rounds those if they are wider than the result.
template <class T, class Sum>
WEFT_HOT void storeSums(Direct& direct, T* out, Index count, const Sum& sum) {
  using W = AccumulatorOf<T>;
  if constexpr (std::is_same_v<T, W>) {
    sum(out);
  } else {
    W* sums = direct.take<W>(count);
    sum(sums);
    const auto cast = applyTree(Cast<T>{}, Load<W, 1>{});
    direct.store<ColMajor, 1>(cpu::ErasedTree(cast), {count},
                              {{addressOf(out), {sizeof(T)}}, {addressOf(sums), {sizeof(W)}}});
  }
}

template <class Indices, Node... Factors>
  requires(sizeof...(Factors) > 1 && (Number<typename Factors::Scalar> && ...) && Indices::kCount <= kMaxRank)
struct Computing<ContractionNode<Indices, Factors...>> {
  using N = ContractionNode<Indices, Factors...>;
  using W = AccumulatorOf<typename N::Scalar>;
  static constexpr int kFactors = sizeof...(Factors);

  template <class Context>
  static void store(Context& direct, typename N::Scalar* out, const N& node) {
    Operands all;
    all.template add<0>(direct, node, node.indices.ofAxes().data());
    if (direct.hasDeclined()) return;
    storeSums(direct, out, product(IndexSpan(all.extents).first(N::kRank)),
              [&](W* sums) { all.multiply(direct, sums); });
  }

 private:
  struct Operands {
    template <std::size_t I, class Context, class Label>
    WEFT_HOT void add(Context& direct, const N& node, const Label* indices) {
      constexpr int kRank = ChildOf<N, I>::kRank;
      Extents<kRank> own{};
      const Strided<kRank> factor = wideFactor(direct, item<I>(node.children), own);
      factors[I] = pointerAt<const W>(factor.address);
      for (int axis = 0; axis < kRank; ++axis) {
        if (own[axis] == 1) continue;
        extents[indices[axis]] = own[axis];
        strides[I * Indices::kCount + indices[axis]] += factor.strides[axis];
        axes[I] |= axisBit(indices[axis]);
        if (!Direct::isSmall(own[axis])) direct.decline();
      }
      if constexpr (I + 1 < kFactors) add<I + 1>(direct, node, indices + kRank);
    }

    WEFT_HOT void multiply(Direct& direct, W* sums) {
      if constexpr (kFactors == 2) {
        if (tryNested(direct, sums)) return;
        cpu::ProductLoops kept;
        cpu::ProductLoops summed;
        for (int position = 0; position < Indices::kCount; ++position) {
          const int index = position < N::kRank ? axisInLayout(N::kLayout, N::kRank, position) : position;
          if (position >= N::kRank && summed.size > cpu::kMostVectorTerms) return direct.decline();
          (position < N::kRank ? kept : summed).add(extents[index], strides[index], strides[Indices::kCount + index]);
        }
        cpu::multiplyDirectly(direct, sums, factors[0], factors[1], kept, summed);
      } else {
        cpu::DirectNetwork<W>{factors, strides.data(), axes, extents}.store(direct, sums, N::kRank, N::kLayout);
      }
    }

    WEFT_HOT bool tryNested([[maybe_unused]] Direct& direct, [[maybe_unused]] W* sums) const {
      constexpr int kCount = Indices::kCount;
      constexpr int kMostLoops = 3;  // More would seldom be so short.
      // A single complex product costs as much as a packet of them.
      if constexpr (kCount > 0 && kCount <= kMostLoops && !Complex<W>) {
        if (product(extents) > cpu::kMostNestedValues) return false;
        Strided<kCount> operands[3]{};
        for (int side = 0; side < 2; ++side) {
          operands[1 + side].address = addressOf(factors[side]);
          for (int i = 0; i < kCount; ++i)
            operands[1 + side].strides[i] = strides[side * kCount + i] * Index{sizeof(W)};
        }
        const auto terms = applyTree(Multiply<W>{}, Load<W, 1>{}, Load<W, 2>{});
        cpu::foldNested<N::kLayout, kCount - N::kRank>(direct, Sum<W>{}, terms, sums, extents, operands,
                                                       allAxes(kCount) & ~allAxes(N::kRank));
        return true;
      } else {
        return false;
      }
    }

    const W* factors[kFactors];
    Extents<Indices::kCount> extents = filled<Indices::kCount>(1);
    std::array<Index, kFactors * Indices::kCount> strides{};
    std::array<AxisSet, kFactors> axes{};
  };
};

template <Node Input, Node Kernel>
  requires(Number<typename Input::Scalar> && Input::kRank > 0)
struct Computing<ConvolveNode<Input, Kernel>> {
  using W = AccumulatorOf<typename Input::Scalar>;
  static constexpr int kRank = Input::kRank;
  static constexpr int kFastest = axisInLayout(Input::kLayout, kRank, 0);

  template <class Context>
  static void store(Context& direct, typename Input::Scalar* out, const ConvolveNode<Input, Kernel>& node) {
    constexpr Index kTapsPerElement = 32;  // that take as long as an element of other direct work
    Extents<kRank> extents{};
    Extents<Kernel::kRank> taps{};
    const auto in = wideFactor(direct, node.first(), extents);
    const auto filter = wideFactor(direct, node.second(), taps);
    for (int i = 0; i < Kernel::kRank; ++i) extents[node.axes[i]] -= taps[i] - 1;
    const Index count = product(extents);
    const Index terms = product(taps);
    auto* offsets = direct.template take<Index>(terms);
    W* weights = direct.template take<W>(terms);
    storeSums(direct, out, count, [&](W* sums) {
      const bool fits = !direct.hasDeclined() && Direct::isSmall(count) &&
                        Direct::isSmall(ceilDiv(count * terms, kTapsPerElement)) &&
                        (extents[kFastest] == 1 || in.strides[kFastest] == 1);
      if (!direct.runs(fits, count, 2 * sizeof(W), 2 * terms)) return;
      Coords<Kernel::kRank> tap{};
      for (Index k = 0; k < terms; ++k, advance<Kernel::kLayout>(tap, taps)) {
        offsets[k] = 0;
        for (int i = 0; i < Kernel::kRank; ++i) offsets[k] += tap[i] * in.strides[node.axes[i]];
        weights[k] = pointerAt<const W>(filter.address)[filter.at(tap) - filter.address];
      }
      // A line runs on through the axes that the filter leaves whole.
      Index length = 1;
      AxisSet others = allAxes(kRank);
      for (int position = 0; position < kRank; ++position) {
        const int axis = axisInLayout(Input::kLayout, kRank, position);
        if (extents[axis] != 1 && in.strides[axis] != length) break;
        length *= extents[axis];
        others ^= axisBit(axis);
      }
      Coords<kRank> line{};
      do {
        const W* values = pointerAt<const W>(in.address) + (in.at(line) - in.address);
        cpu::convolveLine(std::exchange(sums, sums + length), length, values, offsets, weights, terms);
      } while (advance<Input::kLayout>(line, extents, others));
    });
  }
};

}  // namespace direct
}  // namespace WEFT_ABI
}  // namespace weft::detail
