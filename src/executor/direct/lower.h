// Lowering for direct work. The types give the ranks, so each leaf is an address and an array of strides. A computed
// node, or a view that has no strides, is stored in a temporary at once, and only as far as it is shown.
#pragma once

#include <optional>

#include "../../cpu/direct/direct.h"
#include "../../expr/nodes/concatenate.h"
#include "../../expr/nodes/embed.h"
#include "../../expr/nodes/roll.h"
#include "../../lower/lower.h"
#include "../../lower/same_value.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace direct {

using cpu::Direct;

/// For an expression that may use a computed node twice.
class SharingDirect : public Direct {
 public:
  using Direct::Direct;

  /// The address of an equal node's values, or 0.
  WEFT_HOST_LIBRARY Index find(const KnownNode& node) const {
    for (int i = 0; i < count_; ++i) {
      if (stored_.at[i].node.matches(node)) return stored_.at[i].address;
    }
    return 0;
  }

  template <class Work>
  void forgetting(const Work& work) {
    const int before = count_;
    Direct::forgetting(work);
    count_ = before;
  }

  void add(const KnownNode& node, Index address) {
    count_ == kMostStored ? decline() : void(new (&stored_.at[count_++]) Stored{node, address});
  }

 private:
  static constexpr int kMostStored = 32;

  struct Stored {
    KnownNode node;
    Index address;
  };

  cpu::Lanes<Stored, kMostStored> stored_;
  int count_ = 0;
};

/// In the place of a `Box`: all of a node is shown.
struct Whole {};

template <class Shown, std::size_t Rank>
WEFT_HOT Box<Rank> boxOf(const Shown& shown, const std::array<Index, Rank>& extents) {
  if constexpr (std::is_same_v<Shown, Whole>) {
    return {{}, extents};
  } else {
    return shown;
  }
}

/// How a kind of computed node runs directly. A specialisation has `store(direct, out, node)`, where `out` is dense in
/// the node's layout. If it `kCrops`, that takes a box of the node as a further argument.
template <class N>
struct Computing;

/// The node that a named one is the expansion of.
template <Node N>
struct Plain : std::type_identity<N> {};
template <Node N>
  requires ExpandsFormula<N>
struct Plain<N> : Plain<typename N::Expanded> {};

template <Node N>
using ComputingOf = Computing<typename Plain<N>::type>;

template <class View>
concept InPieces = requires { &View::runAt; };

template <class View>
concept HasStrides = View::kIsAffine || View::kKeepsOrder || InPieces<View>;

/// Whether a node is only maps and views with strides. If they must be affine, it never needs a temporary.
template <Node N, bool AreAffine>
constexpr bool hasOnlyViews() {
  if constexpr (N::kKind == NodeKind::View) {
    return (AreAffine ? N::View::kIsAffine : HasStrides<typename N::View>) && hasOnlyViews<ChildOf<N>, AreAffine>();
  } else if constexpr (N::kKind == NodeKind::Map) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (hasOnlyViews<ChildOf<N, I>, AreAffine>() && ...);
    }(ChildIndices<N>{});
  } else {
    return N::kKind != NodeKind::Computed;
  }
}

/// Whether showing less of a node saves work.
template <Node N>
constexpr bool gainsByCropping() {
  if constexpr (N::kKind == NodeKind::Computed) {
    return requires { requires ComputingOf<N>::kCrops; };
  } else if constexpr (N::kKind == NodeKind::View) {
    return InPieces<typename N::View> || (!N::View::kKeepsOrder && gainsByCropping<ChildOf<N>>());
  } else if constexpr (N::kKind == NodeKind::Map) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (gainsByCropping<ChildOf<N, I>>() || ...);
    }(ChildIndices<N>{});
  } else {
    return false;
  }
}

inline constexpr int kMostPieces = 64;

/// Visits the parts of a box in each of which a view has strides. Declines if they are many.
template <class View, int Rank, class In, class Visit>
WEFT_HOT void forEachPiece(Direct& direct, const View& view, const Box<Rank>& box, const In& in, const Visit& visit) {
  Box<Rank> piece = box;
  for (int count = 0; count < kMostPieces; ++count) {
    for (int axis = 0; axis < Rank; ++axis) {
      piece.extents[axis] =
          std::min(view.runAt(axis, piece.start[axis], in), box.start[axis] + box.extents[axis] - piece.start[axis]);
    }
    visit(piece);
    int axis = 0;
    for (; axis < Rank && (piece.start[axis] += piece.extents[axis]) == box.start[axis] + box.extents[axis]; ++axis)
      piece.start[axis] = box.start[axis];
    if (axis == Rank) return;
  }
  direct.decline();
}

/// The least box of a view's child that holds what a box of the view shows.
template <class View, int Rank, std::size_t InRank>
Box<InRank> reachOf(Direct& direct, const View& view, const Box<Rank>& box, const std::array<Index, InRank>& in) {
  Coords<InRank> lowest = in;
  Coords<InRank> highest{};
  const auto include = [&](const Box<Rank>& piece) {
    const Coords<InRank> first = view.source(piece.start, in);
    const Coords<InRank> last = view.source(piece.last(), in);
    for (int axis = 0; axis < int{InRank}; ++axis) {
      lowest[axis] = std::min({lowest[axis], first[axis], last[axis]});
      highest[axis] = std::max({highest[axis], first[axis], last[axis]});
    }
  };
  if constexpr (InPieces<View>) {
    forEachPiece(direct, view, box, in, include);
  } else {
    include(box);
  }
  for (int axis = 0; axis < int{InRank}; ++axis) highest[axis] += 1 - lowest[axis];
  return {lowest, highest};
}

/// Dense values of a box, addressed by the coordinates of the whole.
template <int Layout, int Rank>
WEFT_HOT Strided<Rank> denseBox(Index address, const Box<Rank>& box, Index elementSize) {
  Strided<Rank> leaf = denseAt<Layout>(address, box.extents, elementSize);
  leaf.address -= leaf.at(box.start) - address;
  return leaf;
}

template <class View, int InRank>
WEFT_HOT Strided<View::kRank> throughView(const View& view, const Strided<InRank>& leaf, const Extents<InRank>& in) {
  if constexpr (requires { view.strided(leaf, in); }) {
    return view.strided(leaf, in);
  } else {
    Strided<View::kRank> out{leaf.at(view.source({}, in)), {}};
    for (int axis = 0; axis < View::kRank; ++axis) {
      Coords<View::kRank> step{};
      step[axis] = 1;
      out.strides[axis] = leaf.at(view.source(step, in)) - out.address;
    }
    return out;
  }
}

/// Copies the pieces of a box side by side.
template <int Layout, class View, int InRank>
WEFT_OUTLINE Strided<View::kRank> joinPieces(Direct& direct, const View& view, const Strided<InRank>& leaf,
                                             const Extents<InRank>& in, const Box<View::kRank>& box,
                                             const cpu::SlotUse& use) {
  constexpr int kRank = View::kRank;
  const auto joined = denseBox<Layout>(direct.take(product(box.extents), use.size), box, use.size);
  const auto strides = view.strided(leaf, in).strides;
  forEachPiece(direct, view, box, in, [&](const Box<kRank>& piece) {
    direct.copy<Layout, kRank>(use, piece.extents, {joined.at(piece.start), joined.strides},
                               {leaf.at(view.source(piece.start, in)), strides});
  });
  return joined;
}

template <int Layout, int Rank>
WEFT_OUTLINE Index denseCopy(Direct& direct, const Strided<Rank>& leaf, const Extents<Rank>& extents,
                             const cpu::SlotUse& use) {
  const auto copy = denseAt<Layout>(direct.take(product(extents), use.size), extents, use.size);
  direct.copy<Layout, Rank>(use, extents, copy, leaf);
  return copy.address;
}

template <Node N>
using TreeOf = decltype(treeOf(std::declval<const N&>()));

template <Node N>
inline constexpr int kLeaves = leafCount<N, kNoRows>();

/// Fills in the leaves of a node whose shape has been checked, as far as it is shown. Returns its extents if it is
/// shown whole.
template <class Context, Node N, class Shown = Whole>
WEFT_HOT Extents<N::kRank> lower(Context& direct, const N& node, Strided<N::kRank>* leaves, const Shown& shown = {});

template <std::size_t I, class Context, Node N, class Shown>
WEFT_HOT void lowerArguments(Context& direct, const N& node, Strided<N::kRank>* leaves, const Shown& shown,
                             Extents<N::kRank>& extents) {
  using Child = ChildOf<N, I>;
  const Child& child = item<I>(node.children);
  Strided<N::kRank>* own = leaves + kLeavesBefore<N, kNoRows, I>;
  if constexpr (Child::kRank == N::kRank) {
    Extents<N::kRank> given{};
    if constexpr (Child::kMayStretch || !gainsByCropping<Child>()) {
      given = lower(direct, child, own);
    } else {
      given = lower(direct, child, own, shown);
    }
    for (int axis = 0; axis < N::kRank; ++axis) {
      if (given[axis] != 1) extents[axis] = given[axis];
      for (int i = 0; Child::kMayStretch && i < kLeaves<Child>; ++i)
        own[i].strides[axis] = given[axis] == 1 ? 0 : own[i].strides[axis];
    }
  } else if constexpr (kLeaves<Child> > 0) {
    Strided<0> single[kLeaves<Child>];
    lower(direct, child, single);
    for (int i = 0; i < kLeaves<Child>; ++i) own[i] = {single[i].address, {}};
  }
  if constexpr (I + 1 < N::kChildren) lowerArguments<I + 1>(direct, node, leaves, shown, extents);
}

template <class Context, Node N, class Shown>
WEFT_HOT Extents<N::kRank> lowerView(Context& direct, const N& node, Strided<N::kRank>* leaves, const Shown& shown) {
  using Child = ChildOf<N>;
  using View = typename N::View;
  constexpr int kLayout = N::kLayout;
  constexpr bool kIsPart = View::kCrops || !std::is_same_v<Shown, Whole>;
  Strided<Child::kRank> below[kLeaves<N>];
  Extents<Child::kRank> in{};
  if constexpr (kIsPart && !View::kKeepsOrder && gainsByCropping<Child>()) {
    in = node.childExtents();
    const auto box = boxOf(shown, node.view.extents(in));
    if (product(box.extents) == 0) return direct.decline(), node.view.extents(in);
    lower(direct, node.first(), below, reachOf(direct, node.view, box, in));
  } else {
    in = lower(direct, node.first(), below);
  }
  const Extents<N::kRank> extents = node.view.extents(in);
  if constexpr (InPieces<View> || View::kKeepsOrder) {
    if (product(extents) == 0 || direct.hasDeclined()) return direct.decline(), extents;
  }
  const cpu::SlotUse* uses = cpu::kSlotUses<TreeOf<Child>>.of + 1;
  for (int i = 0; i < kLeaves<N>; ++i) {
    if constexpr (View::kKeepsOrder) {
      const Index size = uses[i].isPosition ? 1 : uses[i].size;
      const bool isReady =
          (Child::kKind == NodeKind::Memory && !Child::kMayTranspose) || isDense<kLayout>(below[i], in, size);
      const Index address =
          isReady ? below[i].address : denseCopy<kLayout, Child::kRank>(direct, below[i], in, uses[i]);
      leaves[i] = denseAt<kLayout>(address, extents, size);
    } else if constexpr (InPieces<View>) {
      const auto box = boxOf(shown, extents);
      bool isOnePiece = true;
      for (int axis = 0; axis < N::kRank; ++axis)
        isOnePiece = isOnePiece && node.view.runAt(axis, box.start[axis], in) >= box.extents[axis];
      if (isOnePiece) {
        leaves[i] = node.view.strided(below[i], in);
        if constexpr (!std::is_same_v<Shown, Whole>)
          leaves[i].address += below[i].at(node.view.source(box.start, in)) - leaves[i].at(box.start);
      } else {
        leaves[i] = joinPieces<kLayout, View, Child::kRank>(direct, node.view, below[i], in, box, uses[i]);
      }
    } else {
      leaves[i] = throughView<View, Child::kRank>(node.view, below[i], in);
    }
  }
  return extents;
}

/// Writes a computed node's dense values.
template <class Context, Node N, class Shown>
WEFT_HOT void compute(Context& direct, typename N::Scalar* out, const N& node, const Shown& shown,
                      const Extents<N::kRank>& extents) {
  if (product(extents) == 0 || direct.hasDeclined()) return direct.decline();
  if constexpr (gainsByCropping<N>()) {
    ComputingOf<N>::store(direct, out, node, boxOf(shown, extents));
  } else {
    ComputingOf<N>::store(direct, out, node);
  }
}

template <class Context, Node N, class Shown>
WEFT_OUTLINE Extents<N::kRank> lowerComputed(Context& direct, const N& node, Strided<N::kRank>& leaf,
                                             const Shown& shown) {
  using T = typename N::Scalar;
  constexpr bool kShares = std::is_same_v<Context, SharingDirect> && std::is_same_v<Shown, Whole>;
  Box<N::kRank> box{};
  if constexpr (std::is_same_v<Shown, Whole>) {
    box.extents = node.shape().extents;
  } else {
    box = shown;
  }
  const auto& extents = box.extents;
  Index address = 0;
  if constexpr (kShares) address = direct.find(KnownNode(node));
  if (address == 0) {
    address = direct.take(product(box.extents), sizeof(T));
    compute(direct, pointerAt<T>(address), node, shown, extents);
    if constexpr (kShares) direct.add(KnownNode(node), address);
  }
  leaf = denseBox<N::kLayout>(address, box, sizeof(T));
  return extents;
}

template <class Context, Node N, class Shown>
WEFT_HOT Extents<N::kRank> lower([[maybe_unused]] Context& direct, const N& node,
                                 [[maybe_unused]] Strided<N::kRank>* leaves, [[maybe_unused]] const Shown& shown) {
  constexpr Index kSize = sizeof(typename N::Scalar);
  if constexpr (!std::is_same_v<Shown, Whole> && !gainsByCropping<N>()) {
    return lower(direct, node, leaves);
  } else if constexpr (kLeaves<N> == 0) {
    return node.shape().extents;
  } else if constexpr (N::kKind == NodeKind::Memory) {
    const auto extents = node.shape().extents;
    *leaves = denseAt<N::kLayout>(addressOf(node.data()), extents, kSize);
    if constexpr (!N::kIsDense) {
      for (int axis = 0; axis < N::kRank; ++axis) leaves->strides[axis] = node.strides()[axis] * kSize;
    }
    return extents;
  } else if constexpr (N::kKind == NodeKind::Position) {
    const auto extents = node.shape().extents;
    *leaves = denseAt<N::kLayout>(0, extents, 1);
    for (int axis = 0; node.axis != N::kFlat && axis < N::kRank; ++axis)
      leaves->strides[axis] = Index{axis == node.axis};
    return extents;
  } else if constexpr (N::kKind == NodeKind::Map) {
    auto extents = filled<N::kRank>(1);
    lowerArguments<0>(direct, node, leaves, shown, extents);
    return extents;
  } else if constexpr (N::kKind == NodeKind::View) {
    return lowerView(direct, node, leaves, shown);
  } else {
    return lowerComputed(direct, node, *leaves, shown);
  }
}

/// A node's tree, and the operands of a loop that stores it.
template <Node N>
struct Lowered {
  template <class Context, class Shown = Whole>
  WEFT_HOT Lowered(Context& direct, const N& node, const Shown& shown = {})
      : tree(treeOf(node)), operands{}, extents(lower(direct, node, operands + 1, shown)) {}

  /// Stores the box that starts at these coordinates.
  template <int Layout>
  WEFT_HOT void store(Direct& direct, const Strided<N::kRank>& target, const Box<N::kRank>& box) const {
    Strided<N::kRank> moved[1 + kLeaves<N>]{target};
    for (int i = 1; i <= kLeaves<N>; ++i) moved[i] = {operands[i].at(box.start), operands[i].strides};
    direct.store<Layout, N::kRank>(cpu::ErasedTree(tree), box.extents, moved);
  }

  TreeOf<N> tree;
  Strided<N::kRank> operands[1 + kLeaves<N>];
  Extents<N::kRank> extents;
};

/// A chip or a slice of a computed node, which can compute just that.
template <class N>
concept BoxOfComputed = N::kKind == NodeKind::View && N::View::kShowsABox && ChildOf<N>::kKind == NodeKind::Computed &&
                        gainsByCropping<ChildOf<N>>();

/// Stores all of a node. `mayAlias`: it may read the target.
template <int Layout, class Context, Node N>
WEFT_HOT void store(Context& direct, const Strided<N::kRank>& target, const Extents<N::kRank>& extents, const N& node,
                    bool mayAlias = false) {
  using T = typename N::Scalar;
  if constexpr (N::kKind == NodeKind::Computed || BoxOfComputed<N>) {
    const bool isInPlace = !mayAlias && isDense<N::kLayout>(target, extents, sizeof(T));
    T* out = isInPlace ? pointerAt<T>(target.address) : direct.template take<T>(product(extents));
    if constexpr (BoxOfComputed<N>) {
      const auto box = reachOf(direct, node.view, Box<N::kRank>{{}, extents}, node.childExtents());
      compute(direct, out, node.first(), box, box.extents);
    } else {
      compute(direct, out, node, Whole{}, extents);
    }
    if (!isInPlace) {
      direct.template copy<Layout, N::kRank>(cpu::kSlotUses<Load<T, 1>>.of[0], extents, target,
                                             denseAt<N::kLayout>(addressOf(out), extents, sizeof(T)));
    }
  } else {
    Lowered<N> lowered(direct, node);
    lowered.operands[0] = target;
    const cpu::ErasedTree tree(lowered.tree);
    mayAlias ? cpu::storeGuarded<Layout, N::kRank>(direct, tree, extents, lowered.operands)
             : direct.template store<Layout, N::kRank>(tree, extents, lowered.operands);
  }
}

/// Where the elements of views of memory are. None if they are empty, or have no strides.
template <Node N>
std::optional<Strided<N::kRank>> stridesOf(const N& node) {
  cpu::DirectCost cost;
  Direct direct(&cost);
  Strided<N::kRank> leaf{};
  if (product(lower(direct, node, &leaf)) == 0 || direct.hasTemporaries() || direct.hasDeclined()) return std::nullopt;
  return leaf;
}

/// A node as strided memory: its own if it is only views, or else a temporary.
template <class Context, Node N>
WEFT_HOT Strided<N::kRank> strided(Context& direct, const N& node, Extents<N::kRank>& extents) {
  constexpr Index kSize = sizeof(typename N::Scalar);
  Lowered<N> lowered(direct, node);
  extents = lowered.extents;
  if constexpr (TreeOf<N>::kTreeKind == TreeKind::Load) {
    return lowered.operands[1];
  } else {
    lowered.operands[0] = denseAt<N::kLayout>(direct.take(product(extents), kSize), extents, kSize);
    direct.template store<N::kLayout, N::kRank>(cpu::ErasedTree(lowered.tree), extents, lowered.operands);
    return lowered.operands[0];
  }
}

}  // namespace direct
}  // namespace WEFT_ABI
}  // namespace weft::detail
