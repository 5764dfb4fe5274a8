#pragma once

#include "shape.h"

namespace weft::detail {

/// Dense memory as three axes: the one that an operation works along, those that are faster, and those that are slower.
struct Grid {
  EIGEN_DEVICE_FUNC Index size() const { return inner * length * outer; }
  EIGEN_DEVICE_FUNC Index at(Index i, Index j, Index k) const { return i + inner * (j + length * k); }
  EIGEN_DEVICE_FUNC Grid withLength(Index other) const { return {inner, other, outer}; }

  Index inner = 1;
  Index length = 1;
  Index outer = 1;
};

inline Grid flatGrid(Index size) { return {1, size, 1}; }

/// `count` axes from `first` on make the length.
inline Grid gridAround(IndexSpan extents, int layout, Index first, Index count = 1) {
  const Index before = product(extents.first(first));
  const Index after = product(extents.subspan(first + count));
  const Index length = product(extents.subspan(first).first(count));
  return layout == ColMajor ? Grid{before, length, after} : Grid{after, length, before};
}

/// A body that takes only (j, k) returns a function of i. What a row shares is then computed once on the CPU, and
/// loaded ahead on a GPU.
template <class Body>
struct RowOf {
  EIGEN_DEVICE_FUNC auto operator()(Index i) const { return body(i, j, k); }
  const Body& body;
  Index j;
  Index k;
};

template <class Body>
EIGEN_DEVICE_FUNC auto rowOf(const Body& body, Index j, Index k) {
  if constexpr (std::is_invocable_v<const Body&, Index, Index>) {
    return body(j, k);
  } else {
    return RowOf<Body>{body, j, k};
  }
}

/// The widest load or store of a GPU thread.
inline constexpr Index kPackedBytes = 16;

/// Neighbouring elements that are loaded and stored as one.
template <class T, int Lanes>
struct alignas(Lanes % 2 == 0 ? std::min<std::size_t>(sizeof(T) * Lanes, kPackedBytes) : alignof(T)) Bundle {
  T lane[Lanes];
};

/// Which of 32 elements are marked, and how many earlier ones in their group are.
struct alignas(8) MarkedWord {
  static constexpr int kBits = 32;
  static constexpr int kPerGroup = 32;
  static constexpr Index kGroupElements = Index{kBits} * kPerGroup;

  std::uint32_t bits;
  std::uint32_t earlier;
};

}  // namespace weft::detail
