// Decides whether an expression's reductions can run inside the kernel that uses their results.
#pragma once

#include "element_type.h"
#include "lower.h"
#include "same_value.h"

namespace weft::detail {

/// A numbering that a view would have to copy cannot restore rows. The copy is left out; its address spoils the match.
inline constexpr ElementType kNumberingType{0, [](Program&, const Access&, const Access&) {}, nullptr, &kUnreadType};

/// A lowering context that leaves everything to the evaluator.
template <class Evaluator>
class ForwardingContext {
 public:
  explicit ForwardingContext(Evaluator& evaluator) : evaluator_(evaluator) {}

  Program& program() { return evaluator_.program(); }
  template <class T>
  const ElementType* elementType() const {
    return evaluator_.template elementType<T>();
  }
  const ElementType* positionType() const { return evaluator_.positionType(); }
  template <Node N>
  Access stored(const N& node) {
    return evaluator_.stored(node);
  }
  template <Node N>
  Access cropped(const N& node, const ViewChain& views) {
    return evaluator_.cropped(node, views);
  }

 protected:
  bool mayFuse(const KnownNode& node) const { return evaluator_.mayFuse(node); }

 private:
  Evaluator& evaluator_;
};

/// The reductions that are left in a tree. Each gets a leaf that numbers its results; the views above it show, through
/// that leaf's strides, whether every element ends up with the result of its own row.
class FusedReductions {
 public:
  WEFT_HOST_LIBRARY FusedReductions() {}   // NOLINT(modernize-use-equals-default): out of line
  WEFT_HOST_LIBRARY ~FusedReductions() {}  // NOLINT(modernize-use-equals-default): out of line

  WEFT_HOST_LIBRARY void add(Program& program, const KnownNode& reduction, IndexSpan extents, IndexSpan keptAxes,
                             Access& numbering) {
    setPositionAccess(numbering, &kNumberingType, extents, ColMajor, -1);
    Access expected = numbering;
    StrideEditor({&expected, 1}, program).renumber(keptAxes);
    const auto isSame = [&](const Fused& earlier) { return earlier.node.matches(reduction); };
    const auto original = std::find_if(fused_.begin(), fused_.end(), isSame);
    fused_.push({reduction, &numbering, original == fused_.end() ? &numbering : original->numbering, expected});
  }

  WEFT_HOST_LIBRARY bool restoresRows() const {
    return std::all_of(fused_.begin(), fused_.end(),
                       [](const Fused& fused) { return isSameMapping(*fused.numbering, fused.expected); });
  }

  /// For each reduction's slot, the slot of the first reduction that has the same value.
  WEFT_HOST_LIBRARY SmallVector<int, kMostStagedOperands> originals(Span<const Access> operands) const {
    SmallVector<int, kMostStagedOperands> slots(std::ssize(operands), 0);
    for (const Fused& fused : fused_)
      slots[fused.numbering - operands.data()] = static_cast<int>(fused.original - operands.data());
    return slots;
  }

 private:
  struct Fused {
    KnownNode node;
    const Access* numbering;
    const Access* original;
    Access expected;
  };

  SmallVector<Fused, 4> fused_;
};

/// A lowering context that leaves reductions in the tree.
template <class Evaluator>
class RowFusion : public ForwardingContext<Evaluator> {
 public:
  RowFusion(Evaluator& evaluator, IndexSpan extents) : ForwardingContext<Evaluator>(evaluator), extents_(extents) {}

  template <Node N>
  void fuse(const N& reduction, Access& numbering) {
    reductions.add(this->program(), KnownNode(reduction), reduction.shape().extents, reduction.keptAxes(), numbering);
  }

  /// Whether all reductions fold the same axes of inputs that have the result's extents.
  template <int Rank, Node N>
  bool foldsRows(const N& node) {
    bool fits = true;
    if constexpr (isRowReduction<N, Rank>()) {
      const auto in = node.first().shape().extents;
      AxisSet folded = 0;
      for (const Index axis : node.axes) folded |= in[axis] != 1 ? axisBit(axis) : 0;
      fits = std::equal(in.begin(), in.end(), extents_.begin()) && folded != 0 && (axes_ == 0 || axes_ == folded) &&
             this->mayFuse(KnownNode(node));
      axes_ = folded;
    }
    if constexpr (hasRowReduction<N, Rank>()) {
      if constexpr (kIsEval<N>) fits = this->mayFuse(KnownNode(node));
      forEachChild(node, [&](const auto& child) { fits = fits && this->template foldsRows<Rank>(child); });
    }
    return fits;
  }

  AxisSet axes() const { return axes_; }

  FusedReductions reductions;

 private:
  IndexSpan extents_;
  AxisSet axes_ = 0;
};

}  // namespace weft::detail
