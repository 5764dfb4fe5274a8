// What kernels evaluate: functors over numbered operands. Views, ranks and layouts are gone from these types.
#pragma once

#include <algorithm>

#include "../core/support/pack.h"
#include "../functor/arithmetic.h"
#include "../functor/stateful.h"
#include "../layout/access.h"

namespace weft::detail {

/// More would not fit in the parameters of a GPU kernel that stages tiles.
inline constexpr int kMostStagedOperands = 36;

enum class TreeKind { Load, Position, Constant, Apply, RowReduce, RowValue };

template <TreeKind Kind, class T, int Operands = 1, int Bytes = 0>
struct TreeTraits {
  using Scalar = T;
  static constexpr TreeKind kTreeKind = Kind;
  static constexpr int kOperands = Operands;  ///< one more than the highest slot; slot 0 is the destination
  static constexpr int kWidestLoad = Bytes;
  static constexpr int kLoads = Bytes != 0 ? 1 : 0;
  static constexpr std::uint64_t kLoadedSlots = 0;  ///< a bit for each of the first 64
  static constexpr int kOperations = 0;
  static constexpr int kWidestTotal = 0;  ///< of the fused reductions, in bytes
  static constexpr bool kVaries = Kind == TreeKind::Load || Kind == TreeKind::Position;  ///< within a row
  static constexpr bool kMayHaveState = false;
};

template <class T, int Slot>
struct Load : TreeTraits<TreeKind::Load, T, Slot + 1, sizeof(T)> {
  static constexpr int kSlot = Slot;
  static constexpr std::uint64_t kLoadedSlots = std::uint64_t{Slot < 64} << Slot % 64;
};

/// An operand whose value is its address. Under a view that has no strides it is read from a table instead.
template <int Slot, bool MayBeTable>
struct Position : TreeTraits<TreeKind::Position, Index, Slot + 1> {
  static constexpr int kSlot = Slot;
  EIGEN_DEVICE_FUNC static Index valueAt(Index address) {
    return MayBeTable && address < 0 ? *pointerAt<const Index>(address & ~kTableTag) : address;
  }
};

template <class T>
struct Constant : TreeTraits<TreeKind::Constant, T> {
  alignas(kMemberAlignment<T>) T value;
};

template <class F, class... Args>
using AppliedScalar =
    std::remove_cvref_t<decltype(std::declval<F&>()(std::declval<const typename Args::Scalar&>()...))>;

template <class T, class F, class... Args>
struct Apply : TreeTraits<TreeKind::Apply, T, std::max({Args::kOperands...}), std::max({Args::kWidestLoad...})> {
  using Functor = F;
  using Indices = std::index_sequence_for<Args...>;
  static constexpr int kLoads = (Args::kLoads + ...);
  static constexpr std::uint64_t kLoadedSlots = (Args::kLoadedSlots | ...);
  static constexpr int kOperations = (1 + ... + Args::kOperations);
  static constexpr int kWidestTotal = std::max({Args::kWidestTotal...});
  static constexpr bool kVaries = (Args::kVaries || ...);
  static constexpr bool kMayHaveState = (!isPure<F>() || ... || Args::kMayHaveState);

  F functor;
  Pack<Args...> args;
};

template <class Tree, std::size_t I>
using ArgumentOf = std::remove_cvref_t<decltype(item<I>(std::declval<Tree>().args))>;

/// Work on the results of a row's reductions alone, which is done once for the row.
template <class Input>
struct RowValue : TreeTraits<TreeKind::RowValue, typename Input::Scalar, Input::kOperands, Input::kWidestLoad> {
  static constexpr int kLoads = 0;
  static constexpr std::uint64_t kLoadedSlots = Input::kLoadedSlots;
  static constexpr int kOperations = Input::kOperations;
  static constexpr int kWidestTotal = Input::kWidestTotal;

  Input input;
  typename Input::Scalar result;
};

template <class F, class... Args>
auto applyTree(const F& functor, const Args&... args) {
  return Apply<AppliedScalar<F, Args...>, F, Args...>{{}, functor, {{args}...}};
}

/// Marks the largest parts of a tree that are the same for a whole row. The branches of a select stay lazy.
template <class Tree>
auto hoisted(const Tree& tree) {
  if constexpr (Tree::kTreeKind == TreeKind::RowReduce) {
    return tree.withInput(hoisted(tree.input));
  } else if constexpr (Tree::kTreeKind != TreeKind::Apply || Tree::kWidestTotal == 0) {
    return tree;
  } else if constexpr (!Tree::kVaries && std::is_trivially_copyable_v<typename Tree::Scalar>) {
    return RowValue<Tree>{{}, tree, {}};
  } else if constexpr (kIsSelect<typename Tree::Functor>) {
    return tree;
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return applyTree(tree.functor, hoisted(item<I>(tree.args))...);
    }(typename Tree::Indices{});
  }
}

/// A reduction over the row that the element being computed belongs to.
template <class ReducerType, class Input, int Slot>
struct RowReduce : TreeTraits<TreeKind::RowReduce, typename ReducerType::Output, std::max(Slot + 1, Input::kOperands),
                              Input::kWidestLoad> {
  using Reducer = ReducerType;
  static constexpr int kSlot = Slot;
  static constexpr int kLoads = 0;  // Its input is loaded in a pass of its own.
  static constexpr std::uint64_t kLoadedSlots = Input::kLoadedSlots;
  static constexpr int kOperations = 1 + Input::kOperations;
  static constexpr int kWidestTotal = std::max<int>(sizeof(typename Reducer::Accumulator), Input::kWidestTotal);

  template <class Other>
  RowReduce<Reducer, Other, Slot> withInput(const Other& other) const {
    return {{}, reducer, other, {}};
  }

  Reducer reducer;
  Input input;
  typename Reducer::Output result;  ///< filled in a thread's own copy of the tree
};

/// The terms of a contraction or a convolution of operands 1 and 2.
template <class T>
auto productTree() {
  using Wide = AccumulatorOf<T>;
  return applyTree(Multiply<Wide>{}, applyTree(Cast<Wide>{}, Load<T, 1>{}), applyTree(Cast<Wide>{}, Load<T, 2>{}));
}

}  // namespace weft::detail
