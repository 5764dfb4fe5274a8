// Forms of a tree that have more packets. Work on 16-bit floats is done on floats, a saturating cast is a clamp and a
// plain conversion, and an integer division is a check and a plain division.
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
inline constexpr bool kClampsFirst = false;
template <Integer T, class F, class Arg>
  requires(kIsCast<F> && std::is_floating_point_v<typename Arg::Scalar> && !WEFT_FINITE_MATH)
inline constexpr bool kClampsFirst<Apply<T, F, Arg>> =
    std::numeric_limits<typename Arg::Scalar>::digits >= std::numeric_limits<T>::digits;

template <Integer T>
struct Truncate {
  template <std::floating_point R>
  T operator()(R value) const {
    return static_cast<T>(value);
  }
};

template <class Tree>
inline constexpr bool kChecksFirst = false;
template <class F, class A, class B>
  requires(requires { typename F::ByNonZero; } && needsOf<F>() != 0 && kPacketSize<std::int32_t> > 1)
inline constexpr bool kChecksFirst<Apply<std::int32_t, F, A, B>> = true;

/// The divisor of a division F, which must not be zero.
template <class F>
struct NonZero {
  static constexpr bool kHasPacketOp = true;
  static constexpr bool kIsExact = true;
  static constexpr unsigned kNeeds = kNeedsFaultSink;

  std::int32_t operator()(std::int32_t value) const {
    if (value == 0) reportDivisionByZero({}, F::kName);
    return value;
  }
  template <class P>
  WEFT_HOT P packetOp(const P& values) const {
    if (eigen::predux_any(eigen::pcmp_eq(values, eigen::pzero(values)))) reportDivisionByZero({}, F::kName);
    return values;
  }
};

template <class Tree>
inline constexpr bool kGainsByRewriting = false;
template <class T, class F, class... Args>
inline constexpr bool kGainsByRewriting<Apply<T, F, Args...>> =
    !std::is_void_v<typename ForFloats<F>::type> || kCastsThroughFloat<Apply<T, F, Args...>> ||
    kClampsFirst<Apply<T, F, Args...>> || kChecksFirst<Apply<T, F, Args...>> || (kGainsByRewriting<Args> || ...);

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
WEFT_HOT auto rewritten(const Tree& tree) {
  using T = typename Tree::Scalar;
  if constexpr (!kGainsByRewriting<Tree>) {
    return tree;
  } else if constexpr (kCastsThroughFloat<Tree>) {
    return castTree<T>(castTree<float>(rewritten(item<0>(tree.args))));
  } else if constexpr (kClampsFirst<Tree>) {
    const auto values = rewritten(item<0>(tree.args));
    return applyTree(Truncate<T>{}, applyTree(ClampTo<T, typename decltype(values)::Scalar>{}, values));
  } else if constexpr (kChecksFirst<Tree>) {
    using F = typename Tree::Functor;
    return applyTree(typename F::ByNonZero{}, rewritten(item<0>(tree.args)),
                     applyTree(NonZero<F>{}, rewritten(item<1>(tree.args))));
  } else {
    return unpack(tree.args, [&]<class... Args>(const Args&... args) {
      using Wide = typename ForFloats<typename Tree::Functor>::type;
      if constexpr (std::is_void_v<Wide>) {
        return applyTree(tree.functor, rewritten(args)...);
      } else {
        return castTree<T>(applyTree(Wide{}, castTree<Widened<Args>>(rewritten(args))...));
      }
    });
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
