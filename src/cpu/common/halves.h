// CPUs have no arithmetic on 16-bit floats. Work on them that has no packets of its own is done on packets of floats.
#pragma once

#include "../../functor/maths.h"
#include "evaluate_tree.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// The functor that does the same to floats, or void.
template <class F>
struct ForFloats : std::type_identity<void> {};
template <template <class> class F, HalfFloat T>
  requires(Comparison<F<T>> || kIsOneOf<F<T>, Select, Power, IsNan, IsInf, IsFinite>)
struct ForFloats<F<T>> : std::type_identity<F<float>> {};
template <HalfFloat T, bool IsMax, int NanMode>
struct ForFloats<Extremum<T, IsMax, NanMode>> : std::type_identity<Extremum<float, IsMax, NanMode>> {};

template <class Tree>
inline constexpr bool kCastsThroughFloat = false;
template <class T, class F, class Arg>
inline constexpr bool kCastsThroughFloat<Apply<T, F, Arg>> =
    kIsCast<F> && Number<T> && Number<typename Arg::Scalar> &&
    ((HalfFloat<T> && !std::is_same_v<typename Arg::Scalar, float>) ||
     (HalfFloat<typename Arg::Scalar> && !std::is_same_v<T, float>));

template <class Tree>
inline constexpr bool kGainsByFloats = false;
template <class T, class F, class... Args>
inline constexpr bool kGainsByFloats<Apply<T, F, Args...>> =
    !std::is_void_v<typename ForFloats<F>::type> || kCastsThroughFloat<Apply<T, F, Args...>> ||
    (kGainsByFloats<Args> || ...);

template <class To, class Tree>
WEFT_HOT auto castTree(const Tree& tree) {
  if constexpr (std::is_same_v<To, typename Tree::Scalar>) {
    return tree;
  } else {
    return applyTree(Cast<To>{}, tree);
  }
}

template <class Tree>
using Widened = AccumulatorOf<typename Tree::Scalar>;

/// A tree with the same values.
template <class Tree>
WEFT_HOT auto inFloats(const Tree& tree) {
  using T = typename Tree::Scalar;
  if constexpr (!kGainsByFloats<Tree>) {
    return tree;
  } else if constexpr (kCastsThroughFloat<Tree>) {
    return castTree<T>(castTree<float>(inFloats(item<0>(tree.args))));
  } else {
    return unpack(tree.args, [&]<class... Args>(const Args&... args) {
      using Wide = typename ForFloats<typename Tree::Functor>::type;
      if constexpr (std::is_void_v<Wide>) {
        return applyTree(tree.functor, inFloats(args)...);
      } else {
        return castTree<T>(applyTree(Wide{}, castTree<Widened<Args>>(inFloats(args))...));
      }
    });
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
