// The public types for extents and axes.
#pragma once

#include <ostream>

#include "arguments.h"

namespace weft {

template <class T, std::size_t N>
using array = std::array<T, N>;

template <class T>
struct IndexPair {
  constexpr IndexPair() = default;
  EIGEN_DEVICE_FUNC constexpr IndexPair(T f, T s) : first(f), second(s) {}
  EIGEN_DEVICE_FUNC constexpr void set(IndexPair other) { *this = other; }

  T first{};
  T second{};
};

template <class U, class V>
struct Pair {
  using first_type = U;
  using second_type = V;

  constexpr Pair() = default;
  EIGEN_DEVICE_FUNC constexpr Pair(const U& f, const V& s) : first(f), second(s) {}
  friend bool operator==(const Pair&, const Pair&) = default;

  U first{};
  V second{};
};

/// Extents known at run time.
template <class IndexType, int Rank>
struct DSizes : array<IndexType, Rank> {
  using Base = array<IndexType, Rank>;
  using Index = IndexType;
  static constexpr int count = Rank;

  EIGEN_DEVICE_FUNC constexpr DSizes() : Base{} {}

  template <detail::IndexLike... I>
    requires(sizeof...(I) > 0)
  EIGEN_DEVICE_FUNC constexpr explicit(Rank == 1) DSizes(I... extents)
      : DSizes(detail::PerAxis<Rank>(extents...).values) {}

  template <std::size_t N>
    requires(N > 1)
  EIGEN_DEVICE_FUNC constexpr DSizes(const detail::BracedIndex (&extents)[N]) : DSizes(detail::toIndices(extents)) {}

  template <detail::IndexArray A>
  EIGEN_DEVICE_FUNC constexpr DSizes(const A& extents) : Base{} {
    const auto wide = detail::toIndices<Rank>(extents);
    for (int axis = 0; axis < Rank; ++axis) {
      (*this)[axis] = static_cast<IndexType>(wide[axis]);
      if (static_cast<Eigen::Index>((*this)[axis]) != wide[axis]) {
        detail::fail("DSizes: extent ", wide[axis], " of ", wide, " does not fit the index type");
      }
    }
  }

  EIGEN_DEVICE_FUNC constexpr Eigen::Index rank() const { return Rank; }
  EIGEN_DEVICE_FUNC constexpr IndexType TotalSize() const { return static_cast<IndexType>(detail::product(wide())); }
  EIGEN_DEVICE_FUNC constexpr IndexType IndexOfColMajor(const Base& coords) const {
    return static_cast<IndexType>(detail::flatten<ColMajor>(detail::toIndices(coords), wide()));
  }
  EIGEN_DEVICE_FUNC constexpr IndexType IndexOfRowMajor(const Base& coords) const {
    return static_cast<IndexType>(detail::flatten<RowMajor>(detail::toIndices(coords), wide()));
  }

 private:
  EIGEN_DEVICE_FUNC constexpr detail::Extents<Rank> wide() const { return detail::toIndices<Rank>(*this); }
};

/// Extents known at compile time.
template <std::ptrdiff_t... Extent>
struct Sizes {
  static_assert(((Extent >= 0) && ...), "weft: an extent cannot be negative");
  static constexpr std::ptrdiff_t total_size = (std::ptrdiff_t{1} * ... * Extent);
  static constexpr std::ptrdiff_t count = sizeof...(Extent);

  constexpr Sizes() = default;

  template <detail::IndexLike... I>
    requires(sizeof...(I) > 0)
  EIGEN_DEVICE_FUNC constexpr explicit(count == 1) Sizes(I... extents)
      : Sizes(detail::PerAxis<count>(extents...).values) {}

  template <detail::IndexArray A>
  EIGEN_DEVICE_FUNC constexpr explicit Sizes(const A& extents) {
    const auto given = detail::toIndices<count>(extents);
    if (!detail::equal(given, values())) detail::fail("Sizes: ", given, " differs from the fixed extents ", values());
  }

  EIGEN_DEVICE_FUNC static constexpr std::ptrdiff_t rank() { return count; }
  EIGEN_DEVICE_FUNC static constexpr std::ptrdiff_t TotalSize() { return total_size; }
  EIGEN_DEVICE_FUNC constexpr std::ptrdiff_t operator[](std::size_t axis) const { return values()[axis]; }

  template <detail::IndexArray A>
  EIGEN_DEVICE_FUNC constexpr std::ptrdiff_t IndexOfColMajor(const A& coords) const {
    return detail::flatten<ColMajor>(detail::toIndices<count>(coords), values());
  }
  template <detail::IndexArray A>
  EIGEN_DEVICE_FUNC constexpr std::ptrdiff_t IndexOfRowMajor(const A& coords) const {
    return detail::flatten<RowMajor>(detail::toIndices<count>(coords), values());
  }

 private:
  EIGEN_DEVICE_FUNC static constexpr detail::Extents<count> values() { return {Extent...}; }
};

/// The list 0, 1, ..., Rank - 1.
template <class IndexType, std::size_t Rank>
struct DimensionList {
  static constexpr int count = Rank;
  EIGEN_DEVICE_FUNC constexpr IndexType operator[](IndexType i) const { return i; }
};

template <detail::IndexArray A, detail::IndexArray B>
EIGEN_DEVICE_FUNC constexpr bool dimensions_match(const A& a, const B& b) {
  if constexpr (detail::requiredLength<A>() != detail::requiredLength<B>()) {
    return false;
  } else {
    return detail::equal(detail::toIndices(a), detail::toIndices(b));
  }
}

template <class IndexType, int Rank>
std::ostream& operator<<(std::ostream& out, const DSizes<IndexType, Rank>& extents) {
  return out << detail::join({detail::toIndices(extents)});
}

template <std::ptrdiff_t... Extent>
std::ostream& operator<<(std::ostream& out, const Sizes<Extent...>& extents) {
  return out << detail::join({detail::toIndices(extents)});
}

/// Asks a reduction to keep its axes, with extent 1, and let them stretch to fit another operand.
struct KeepDims {};
inline constexpr KeepDims keepDims{};

}  // namespace weft
