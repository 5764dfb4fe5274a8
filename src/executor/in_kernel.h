// Assignment by one thread of a user's kernel, which goes through the elements by their definition.
// nvcc also compiles it for expressions that only the host runs, so nothing here is for the device alone.
#pragma once

#include "../lower/lower.h"

#if defined(__CUDA_ARCH__)
namespace weft::detail {
inline namespace WEFT_ABI {

/// Whether any memory that a node reads passes a test, which is also told whether only element-wise work lies above.
template <bool IsDirect = true, std::size_t I = 0, Node N, class Test>
EIGEN_DEVICE_FUNC bool anyMemory(const N& node, const Test& test) {
  if constexpr (N::kKind == NodeKind::Memory) {
    return test(node, IsDirect);
  } else if constexpr (I == N::kChildren || N::kKind == NodeKind::Position || N::kKind == NodeKind::Constant) {
    return false;
  } else {
    constexpr bool kStaysDirect = IsDirect && N::kKind == NodeKind::Map && ChildOf<N, I>::kRank == N::kRank;
    return anyMemory<kStaysDirect>(item<I>(node.children), test) || anyMemory<IsDirect, I + 1>(node, test);
  }
}

/// Whether a source may read an element of the destination after it has been written.
template <Node Destination, Node Source>
EIGEN_DEVICE_FUNC bool mayReadOverwritten(const Destination& destination, const Source& source) {
  return anyMemory(destination, [&]<class To>(const To& to, bool isWhole) {
    return anyMemory(source, [&]<class From>(const From& from, bool isDirect) {
      constexpr bool kAreAlike = To::kIsDense && From::kIsDense && (To::kLayout == From::kLayout || To::kRank <= 1) &&
                                 sizeof(typename To::Scalar) == sizeof(typename From::Scalar);
      const bool isInPlace = kAreAlike && isWhole && isDirect && addressOf(to.data()) == addressOf(from.data());
      return !isInPlace && to.range().overlaps(from.range());
    });
  });
}

/// Computes every element before it writes any: on the stack if they are few, or else on the GPU's heap.
template <Node Destination, Node Source>
EIGEN_DEVICE_FUNC __noinline__ void storeThroughCopy(const Destination& destination, const Source& source) {
  using T = typename Source::Scalar;
  constexpr std::size_t kMostOnStack = 256;
  alignas(T) unsigned char stack[kMostOnStack];
  const auto extents = destination.shape().extents;
  const Index count = product(extents);
  const bool fits = count * sizeof(T) <= kMostOnStack;
  T* values = static_cast<T*>(fits ? stack : malloc(count * sizeof(T)));
  if (values == nullptr) {
    fail<DeviceError>(
        "assign: the expression may read what it overwrites, and the GPU's heap has no room for a copy of ", extents,
        "; raise cudaLimitMallocHeapSize, or write to another tensor");
  }
  Memo<Source> memo;
  Coords<Destination::kRank> coords{};
  for (Index i = 0; i < count; ++i, advance<Destination::kLayout>(coords, extents))
    new (values + i) T(memo.at(source, coords));
  coords = {};
  for (Index i = 0; i < count; ++i, advance<Destination::kLayout>(coords, extents)) destination.ref(coords) = values[i];
  if (!fits) free(values);
}

template <Node Destination, Node Source>
EIGEN_DEVICE_FUNC WEFT_INLINE void storeInKernel(const Destination& destination, const Source& source) {
  if (mayReadOverwritten(destination, source)) {
    // Passing copies lets the originals stay in registers.
    if constexpr (std::is_trivially_copyable_v<Destination> && std::is_trivially_copyable_v<Source>) {
      return storeThroughCopy(Destination(destination), Source(source));
    } else {
      return storeThroughCopy(destination, source);
    }
  }
  const auto extents = destination.shape().extents;
  Memo<Source> memo;
  Coords<Destination::kRank> coords{};
  for (bool more = product(extents) != 0; more; more = advance<Destination::kLayout>(coords, extents))
    destination.ref(coords) = memo.at(source, coords);
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
#endif
