// Where the elements of an operand are, as plain data.
#pragma once

#include <bit>

#include "../core/address_list.h"
#include "../core/shape.h"
#include "../core/support/inline_vector.h"

namespace weft::detail {

class Program;
struct Access;

/// How to begin and end the lives of elements that are not plain data.
struct Lifecycle {
  void (*construct)(void* elements, Index count);
  void (*destroy)(void* elements, Index count);
};

template <class T>
inline constexpr Lifecycle kLifecycle{
    [](void* elements, Index count) { std::uninitialized_default_construct_n(static_cast<T*>(elements), count); },
    [](void* elements, Index count) { std::destroy_n(static_cast<T*>(elements), count); }};

template <class T>
constexpr const Lifecycle* lifecycleOf() {
  if constexpr (std::is_trivially_copyable_v<T>) {
    return nullptr;
  } else {
    return &kLifecycle<T>;
  }
}

/// What planning needs of a scalar type, so that it can make and fill a temporary without being a template.
struct ElementType {
  Index size;  ///< in bytes; 0 for a position, whose value is its address
  void (*copy)(Program&, const Access& to, const Access& from) = nullptr;
  const Lifecycle* lifecycle = nullptr;
  const ElementType* table = nullptr;  ///< for a position: the type of a table that holds it
};

/// The type of an operand that has no memory, and that no view can ask to be copied.
inline constexpr ElementType kUnreadType{0};

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE T* pointerAt(Index address) {
  return reinterpret_cast<T*>(address);
}
EIGEN_DEVICE_FUNC WEFT_INLINE Index addressOf(const void* pointer) { return reinterpret_cast<Index>(pointer); }

/// One digit of an axis's coordinate. A tiling broadcast, or a reshape of a slice, gives an axis several.
struct Mode {
  Index extent;
  Index stride;  ///< in bytes
  int axis;
};
using Modes = SmallVector<Mode, 8>;

/// Puts the fastest first.
WEFT_LIBRARY Modes sortedByStride(const Modes& modes) {
  Modes sorted;
  for (const Mode& mode : modes) {
    Index place = sorted.size();
    while (place > 0 && std::abs(mode.stride) < std::abs(sorted[place - 1].stride)) --place;
    sorted.insert(place, mode);
  }
  return sorted;
}

/// An affine map from coordinates to addresses. The modes of an axis come fastest first; extent 1 needs none.
struct Access {
  Access() {}  // NOLINT(modernize-use-equals-default): `= default` would let `{}` zero all the modes.
  WEFT_HOST_LIBRARY Access(const Access& other)
      : address(other.address), type(other.type), isPinned(other.isPinned), modes(other.modes) {}
  WEFT_HOST_LIBRARY ~Access() {}  // NOLINT(modernize-use-equals-default): out of line
  WEFT_HOST_LIBRARY Access& operator=(const Access& other) {
    address = other.address;
    type = other.type;
    isPinned = other.isPinned;
    modes = other.modes;
    return *this;
  }

  WEFT_HOST_LIBRARY void add(int axis, Index extent, Index stride) {
    if (extent != 1) modes.push({extent, stride, axis});
  }

  WEFT_HOST_LIBRARY AxisSet axes() const {
    AxisSet used = 0;
    for (const Mode& mode : modes) used |= axisBit(mode.axis);
    return used;
  }

  WEFT_HOST_LIBRARY Index extent(int axis) const {
    Index all = 1;
    for (const Mode& mode : modes) all *= mode.axis == axis ? mode.extent : 1;
    return all;
  }

  WEFT_HOST_LIBRARY Index offsetAt(int axis, Index coordinate) const {
    Index offset = 0;
    for (const Mode& mode : modes) {
      if (mode.axis != axis || coordinate == 0) continue;
      if (coordinate < mode.extent) return offset + coordinate * mode.stride;
      offset += coordinate % mode.extent * mode.stride;
      coordinate /= mode.extent;
    }
    return offset;
  }

  /// The number of elements, not counting repeats.
  WEFT_HOST_LIBRARY Index distinct() const {
    Index count = 1;
    for (const Mode& mode : modes) count *= mode.stride != 0 ? mode.extent : 1;
    return count;
  }
  Index distinctBytes() const { return distinct() * type->size; }

  Index address = 0;
  const ElementType* type = nullptr;
  bool isPinned = false;  ///< it lies under a fused reduction, which the views above do not reach through
  Modes modes;
};

/// Makes `access` dense, and returns the number of elements.
WEFT_LIBRARY Index setDense(Access& access, IndexSpan extents, int layout) {
  const int rank = static_cast<int>(extents.size());
  const Index unit = std::max<Index>(access.type->size, 1);
  Index count = 1;
  access.modes.shrink(0);
  for (int position = 0; position < rank; ++position) {
    const int axis = axisInLayout(layout, rank, position);
    access.add(axis, extents[axis], count * unit);
    count *= extents[axis];
  }
  return count;
}

/// The axes of a set, fastest first.
WEFT_LIBRARY InlineVector<int, kMaxRank> axesInLayout(AxisSet axes, int layout) {
  InlineVector<int, kMaxRank> ordered;
  while (axes != 0) {
    const int axis = layout == ColMajor ? std::countr_zero(axes) : static_cast<int>(std::bit_width(axes)) - 1;
    ordered.push(axis);
    axes ^= axisBit(axis);
  }
  return ordered;
}

}  // namespace weft::detail
