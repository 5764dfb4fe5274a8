// A tree in which only some operations have packets goes block by block. It falls into regions: each is one loop over
// the block, by packets or by lanes, and leaves its values in a buffer for the next. A loop by lanes has a fixed length
// and no aliases, so the compiler vectorises masks, casts and users' functors.
#pragma once

#include "../../functor/maths.h"
#include "evaluate_tree.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class Tree>
inline constexpr std::size_t kNarrowest = sizeof(typename Tree::Scalar);
template <class T, class F, class... Args>
inline constexpr std::size_t kNarrowest<Apply<T, F, Args...>> = std::min({sizeof(T), kNarrowest<Args>...});

template <class Tree>
inline constexpr std::size_t kWidest = sizeof(typename Tree::Scalar);
template <class T, class F, class... Args>
inline constexpr std::size_t kWidest<Apply<T, F, Args...>> = std::max({sizeof(T), kWidest<Args>...});

/// Enough for each of a tree's packets.
template <class Tree>
inline constexpr int kShortBlock = std::max(kPacketSize<typename Tree::Scalar>, 16);
template <class T, class F, class... Args>
inline constexpr int kShortBlock<Apply<T, F, Args...>> = std::max({int{kPacketSize<T>}, kShortBlock<Args>...});

/// Enough for a vector register of a tree's narrowest type.
template <class Tree>
inline constexpr int kBlockLanes = std::max<int>(sizeof(Packet<float>) / kNarrowest<Tree>, kShortBlock<Tree>);

/// A buffer that nothing initialises, not even for complex numbers.
template <class T, Index Count>
union Lanes {
  Lanes() {}  // NOLINT(modernize-use-equals-default): that would be deleted
  T at[Count];
};

/// GCC vectorises a mask only if it is loaded as a number.
template <class T>
WEFT_HOT T laneAt(const T* place) {
  if constexpr (std::is_same_v<T, bool>) {
    return *reinterpret_cast<const unsigned char*>(place) != 0;
  } else {
    return *place;
  }
}

/// A copy in registers as wide as those that wrote the bytes. A load that spans two recent stores would stall.
template <Index Bytes, Index Widest = Bytes>
WEFT_HOT void moveByPackets(void* to, const void* from) {
  constexpr Index kChunk = std::min<Index>(sizeof(Packet<float>), Widest);
  using Chunk = std::conditional_t<kChunk == sizeof(Packet<float>), Packet<float>, std::array<char, kChunk>>;
  WEFT_UNROLL_HOST
  for (Index done = 0; done < Bytes; done += kChunk) {
    Chunk chunk;
    std::memcpy(&chunk, static_cast<const char*>(from) + done, kChunk);
    std::memcpy(static_cast<char*>(to) + done, &chunk, kChunk);
  }
}

template <class Tree>
inline constexpr bool kHasBlocks = Number<typename Tree::Scalar> && kPacketSize<float> > 1;
template <class T, class F, class... Args>
inline constexpr bool kHasBlocks<Apply<T, F, Args...>> = Number<T> && (kHasBlocks<Args> && ...);

/// Whether a tree is cheap, and can be computed where its value is not wanted.
template <class Tree>
inline constexpr bool kIsHarmless = true;
template <int Slot>
inline constexpr bool kIsHarmless<Position<Slot, true>> = false;  // It may read a table.
template <class T, class F, class... Args>
inline constexpr bool kIsHarmless<Apply<T, F, Args...>> =
    (kIsHarmless<Args> && ...) && needsOf<F>() == 0 &&
    (kTakesPackets<Apply<T, F, Args...>> || kIsCast<F> || kIsSelect<F> || Comparison<F> ||
     kIsOneOf<F, Add, Subtract, Multiply, Negate, LogicalAnd, LogicalOr, LogicalNot, BitAnd, BitOr, BitXor, IsNan,
              IsInf, IsFinite>);

/// An operation whose arguments are all computed first.
template <class Tree>
inline constexpr bool kIsEager = Tree::kTreeKind == TreeKind::Apply;
template <class T, class Condition, class Then, class Otherwise>
inline constexpr bool kIsEager<Apply<T, Select<T>, Condition, Then, Otherwise>> =
    kIsHarmless<Then> && kIsHarmless<Otherwise>;

/// Plain arithmetic stays in the loop of its neighbours. A product and a sum then fuse as they do in a row's tail.
template <class Tree>
inline constexpr bool kJoinsLanes = false;
template <class T, class F, class... Args>
inline constexpr bool kJoinsLanes<Apply<T, F, Args...>> =
    std::is_arithmetic_v<T> && kIsOneOf<F, Add, Subtract, Multiply, Negate, Square, BitAnd, BitOr, BitXor>;

template <class Tree>
inline constexpr bool kRunsByPackets = kHasPackets<Tree> || (kTakesPackets<Tree> && !kJoinsLanes<Tree>);

/// How a region's loop gets the values of a tree.
enum class Reach { Whole, ByArguments, FromBuffer };

template <bool ByPackets, class Tree>
constexpr Reach reachOf() {
  if (ByPackets ? kHasPackets<Tree> : !kIsEager<Tree>) return Reach::Whole;
  return ByPackets == kRunsByPackets<Tree> || (!ByPackets && kJoinsLanes<Tree>) ? Reach::ByArguments
                                                                                : Reach::FromBuffer;
}

template <int Count, class Tree, int Operands>
WEFT_HOT void storeBlock(Tree& tree, const Row<Operands>& row, Index first, typename Tree::Scalar* out);

/// The part of a region that lies at and under a tree.
template <int Count, bool ByPackets, class Tree, Reach How = reachOf<ByPackets, Tree>()>
struct Region {
  template <class Held, int Operands>
  WEFT_HOT void prepare(Held&, const Row<Operands>&, Index) {}

  template <class Held, int Operands>
  WEFT_HOT auto at(Held& tree, const Row<Operands>& row, Index first, int lane) const {
    if constexpr (ByPackets) {
      return packetAt(tree, row, first + lane);
    } else {
      return scalarAt<true>(tree, row, first + lane);
    }
  }
};

/// A loop by lanes reads a copy. GCC cannot tell that the operand lies apart from the loop's own buffer, so it would
/// test that in each block at -O3, and not vectorise at -O2.
template <int Count, class Tree>
  requires kIsRead<Tree>
struct Region<Count, false, Tree, Reach::Whole> {
  using T = typename Tree::Scalar;

  template <class Held, int Operands>
  WEFT_HOT void prepare(Held&, const Row<Operands>& row, Index first) {
    moveByPackets<sizeof(values)>(values.at, elementAt<true, const T, slotOf<Tree>()>(row, first));
  }

  template <class Held, int Operands>
  WEFT_HOT T at(Held&, const Row<Operands>&, Index, int lane) const {
    return laneAt(values.at + lane);
  }

  Lanes<T, Count> values;
};

template <int Count, bool ByPackets, class Tree>
struct Region<Count, ByPackets, Tree, Reach::FromBuffer> {
  template <class Held, int Operands>
  WEFT_HOT void prepare(Held& tree, const Row<Operands>& row, Index first) {
    storeBlock<Count>(tree, row, first, values.at);
  }

  template <class Held, int Operands>
  WEFT_HOT auto at(Held&, const Row<Operands>&, Index, int lane) const {
    if constexpr (ByPackets) {
      return eigen::ploadu<Packet<typename Tree::Scalar>>(values.at + lane);
    } else {
      return laneAt(values.at + lane);
    }
  }

  Lanes<typename Tree::Scalar, Count> values;
};

template <int Count, bool ByPackets, class T, class F, class... Args>
struct Region<Count, ByPackets, Apply<T, F, Args...>, Reach::ByArguments> {
  template <std::size_t I = 0, class Held, int Operands>
  WEFT_HOT void prepare(Held& tree, const Row<Operands>& row, Index first) {
    item<I>(args).prepare(item<I>(tree.args), row, first);
    if constexpr (I + 1 < sizeof...(Args)) prepare<I + 1>(tree, row, first);
  }

  template <class Held, int Operands>
  WEFT_HOT auto at(Held& tree, const Row<Operands>& row, Index first, int lane) const {
    return apply(tree, row, first, lane, std::index_sequence_for<Args...>{});
  }

  template <class Held, int Operands, std::size_t... I>
  WEFT_HOT auto apply(Held& tree, const Row<Operands>& row, Index first, int lane, std::index_sequence<I...>) const {
    if constexpr (ByPackets) {
      return callOnPackets(tree, item<I>(args).at(item<I>(tree.args), row, first, lane)...);
    } else {
      return callOnElement(tree.functor, item<I>(args).at(item<I>(tree.args), row, first, lane)...);
    }
  }

  Pack<Region<Count, ByPackets, Args>...> args;
};

/// GCC does not vectorise loads that skip every second number, but it does those of whole words that are then halved.
template <int Count, class F, int Slot>
  requires(kIsOneOf<F, Real, Imag> && std::endian::native == std::endian::little)
struct Region<Count, false, Apply<float, F, Load<std::complex<float>, Slot>>, Reach::ByArguments> {
  template <class Held, int Operands>
  WEFT_HOT void prepare(Held&, const Row<Operands>& row, Index first) {
    moveByPackets<sizeof(words)>(words.at, elementAt<true, const std::complex<float>, Slot>(row, first));
  }

  template <class Held, int Operands>
  WEFT_HOT float at(Held&, const Row<Operands>&, Index, int lane) const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(words.at[lane] >> (kIsOneOf<F, Real> ? 0 : 32)));
  }

  Lanes<std::uint64_t, Count> words;
};

template <int Count, class Tree, int Operands>
WEFT_HOT void storeBlock(Tree& tree, const Row<Operands>& row, Index first, typename Tree::Scalar* out) {
  using T = typename Tree::Scalar;
  constexpr bool kByPackets = kRunsByPackets<std::remove_const_t<Tree>>;
  Region<Count, kByPackets, std::remove_const_t<Tree>> region;
  region.prepare(tree, row, first);
  if constexpr (kByPackets) {
    for (int lane = 0; lane < Count; lane += kPacketSize<T>)
      eigen::pstoreu(out + lane, region.at(tree, row, first, lane));
  } else {
    Lanes<T, Count> values;
    WEFT_VECTORISE_HOST
    for (int lane = 0; lane < Count; ++lane) values.at[lane] = region.at(tree, row, first, lane);
    moveByPackets<sizeof(values), Count * kNarrowest<std::remove_const_t<Tree>>>(out, values.at);
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
