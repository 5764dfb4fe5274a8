// A tree in device code. All of a thread's loads are fetched before any is used, so that they are in flight together.
#pragma once

#include "../../lower/tree.h"
#include "gpu.h"
#include "loop_params.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class T, int Count>
struct Vec {
  T lane[Count];
};

template <Index Bytes>
using Word = std::conditional_t<
    Bytes == 16, uint4,
    std::conditional_t<
        Bytes == 8, uint2,
        std::conditional_t<Bytes == 4, unsigned, std::conditional_t<Bytes == 2, unsigned short, unsigned char>>>>;

template <class T>
inline constexpr bool kIsPackable =
    std::has_single_bit(sizeof(T)) && sizeof(T) <= kPackedBytes && std::is_trivially_copyable_v<T>;

template <class T, int Count>
__device__ WEFT_INLINE void storeLanes(Index address, int stride, bool isPacked, int count,
                                       const Vec<T, Count>& values) {
  if constexpr (kIsPackable<T>) {
    if (isPacked && count == Count) {
      using W = Word<std::min<Index>(sizeof(values), +kPackedBytes)>;
      Vec<W, sizeof(values) / sizeof(W)> words;
      memcpy(&words, &values, sizeof(values));
      WEFT_UNROLL
      for (int i = 0; i < int{sizeof(values) / sizeof(W)}; ++i) pointerAt<W>(address)[i] = words.lane[i];
      return;
    }
  }
  WEFT_UNROLL
  for (int i = 0; i < Count; ++i) {
    if (i < count) *pointerAt<T>(address + Index{i} * stride) = values.lane[i];
  }
}

/// What a tree's leaves hold for Count lanes.
template <class Tree, int Count>
struct Fetched {};
template <class T, int Slot, int Count>
struct Fetched<Load<T, Slot>, Count> : Vec<T, Count> {};
template <int Slot, bool MayBeTable, int Count>
struct Fetched<Position<Slot, MayBeTable>, Count> {
  Index first;
  int step;
  int lastLane;
};
template <class T, class F, class... Args, int Count>
struct Fetched<Apply<T, F, Args...>, Count> {
  Pack<Fetched<Args, Count>...> args;
};

/// Visits what is fetched for each leaf that has a slot.
template <class Tree, int Count, class Visit>
__device__ WEFT_INLINE void forEachLeaf(Fetched<Tree, Count>& fetched, const Visit& visit);

template <class Args, class Visit, std::size_t... I>
__device__ WEFT_INLINE void forEachLeafOfArgs(Args& args, const Visit& visit, std::index_sequence<I...>) {
  (forEachLeaf(item<I>(args), visit), ...);
}

template <class Tree, int Count, class Visit>
__device__ WEFT_INLINE void forEachLeaf(Fetched<Tree, Count>& fetched, const Visit& visit) {
  if constexpr (Tree::kTreeKind == TreeKind::Apply) {
    forEachLeafOfArgs(fetched.args, visit, typename Tree::Indices{});
  } else if constexpr (Tree::kTreeKind == TreeKind::Load || Tree::kTreeKind == TreeKind::Position) {
    visit(fetched);
  }
}

/// Lanes beyond the last repeat it. That needs no branches, and shows a functor only values that exist.
template <bool IsPacked, int Width>
struct LaneFetcher {
  template <class T, int Slot, int Count>
  __device__ WEFT_INLINE void operator()(Fetched<Load<T, Slot>, Count>& values) const {
    if constexpr (IsPacked && kIsPackable<T>) {
      if (strides.at[Slot] != 0) {
        using W = Word<std::min<Index>(sizeof(values), +kPackedBytes)>;
        const auto words = *pointerAt<const Vec<W, sizeof(values) / sizeof(W)>>(addresses.at[Slot]);
        memcpy(static_cast<void*>(values.lane), &words, sizeof(words));
      } else {
        const T value = *pointerAt<const T>(addresses.at[Slot]);
        WEFT_UNROLL
        for (T& lane : values.lane) lane = value;
      }
    } else {
      WEFT_UNROLL
      for (int i = 0; i < Count; ++i) {
        values.lane[i] =
            *pointerAt<const T>(addresses.at[Slot] + Index{i == 0 ? 0 : min(i, lastLane)} * strides.at[Slot]);
      }
    }
  }

  template <int Slot, bool MayBeTable, int Count>
  __device__ WEFT_INLINE void operator()(Fetched<Position<Slot, MayBeTable>, Count>& position) const {
    position = {addresses.at[Slot], strides.at[Slot], lastLane};
  }

  const Addresses<Width>& addresses;
  const Steps<Width>& strides;
  int lastLane;
};

/// nvcc compiles a call from shared code to a host function without an error; one from device code it refuses.
template <class F, class... Args>
__device__ WEFT_INLINE void requireDeviceCode(const F& functor, const Args&... args) {
  if constexpr (requires(F copy) { copy.requireDeviceCode(args...); }) {
    if (false) F(functor).requireDeviceCode(args...);  // NOLINT(readability-simplify-boolean-expr)
  }
}

template <class Tree, int Count>
__device__ WEFT_INLINE typename Tree::Scalar valueAt(const Tree& tree, const Fetched<Tree, Count>& fetched, int lane);

template <class Tree, int Count, std::size_t... I>
__device__ WEFT_INLINE typename Tree::Scalar applyAt(const Tree& tree, const Fetched<Tree, Count>& fetched, int lane,
                                                     std::index_sequence<I...>) {
  using F = typename Tree::Functor;
  static_assert(!std::is_pointer_v<F>,
                "weft: a GPU cannot call a host function pointer; wrap the function in a functor");
  if constexpr (kIsSelect<F>) {
    return isTrue(valueAt(item<0>(tree.args), item<0>(fetched.args), lane))
               ? valueAt(item<1>(tree.args), item<1>(fetched.args), lane)
               : valueAt(item<2>(tree.args), item<2>(fetched.args), lane);
  } else {
    requireDeviceCode(tree.functor, (static_cast<void>(I), Index{0})...);
    return tree.functor(valueAt(item<I>(tree.args), item<I>(fetched.args), lane)...);
  }
}

template <class Tree, int Count>
__device__ WEFT_INLINE typename Tree::Scalar valueAt(const Tree& tree, const Fetched<Tree, Count>& fetched, int lane) {
  if constexpr (Tree::kTreeKind == TreeKind::Load) {
    return fetched.lane[lane];
  } else if constexpr (Tree::kTreeKind == TreeKind::Position) {
    return Tree::valueAt(fetched.first + Index{lane == 0 ? 0 : min(lane, fetched.lastLane)} * fetched.step);
  } else if constexpr (Tree::kTreeKind == TreeKind::Constant) {
    return tree.value;
  } else if constexpr (Tree::kTreeKind == TreeKind::RowReduce || Tree::kTreeKind == TreeKind::RowValue) {
    return tree.result;
  } else {
    return applyAt(tree, fetched, lane, typename Tree::Indices{});
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
