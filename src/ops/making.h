// Tensors made from positions. They are element-wise expressions, and take no memory.
#pragma once

#include <tuple>

#include "operands.h"

namespace weft {

struct LinspaceOptions {
  bool endpoint = true;
};

template <class T>
struct OneHotOptions {
  T on = detail::convert<T>(1);
  T off = detail::convert<T>(0);
};

enum class GridIndexing {
  Cartesian,  ///< NumPy's "xy": the first two vectors run along axes 1 and 0
  Matrix,     ///< "ij": vector i runs along axis i
};

namespace detail {

/// Point i of `steps` equal steps.
struct Spacing {
  Spacing(double from, double to, Index count)
      : first(from), last(to), step(count > 0 ? (to - from) / static_cast<double>(count) : 0), steps(count) {}
  Spacing(double from, double by) : first(from), last(from), step(by), steps(-1) {}

  /// A fused multiply-add would make devices disagree.
  EIGEN_DEVICE_FUNC double operator()(Index i) const {
#if defined(__CUDA_ARCH__)
    const double distance = __dmul_rn(static_cast<double>(i), step);
#else
    const volatile double distance = static_cast<double>(i) * step;
#endif
    return i == steps && i > 0 ? last : first + distance;
  }

  double first;
  double last;
  double step;
  Index steps;
};

template <class T>
struct SpacedValue {
  EIGEN_DEVICE_FUNC T operator()(Index i) const {
    return convert<T>(std::is_integral_v<T> ? std::floor(spacing(i)) : spacing(i));
  }
  Spacing spacing;
};

template <std::integral T>
struct SteppedInteger {
  EIGEN_DEVICE_FUNC T operator()(Index i) const { return static_cast<T>(first + static_cast<std::uint64_t>(i) * step); }
  std::uint64_t first;
  std::uint64_t step;
};

template <int Layout = ColMajor>
auto countingNode(const char* operation, Index count) {
  return PositionNode(shapeNode<Index, Layout>(operation, Extents<1>{count}));
}

template <class T>
struct OnDiagonal {
  EIGEN_DEVICE_FUNC T operator()(Index row, Index column) const { return convert<T>(column - row == offset ? 1 : 0); }
  Index offset;
};

template <class T>
struct OneHot {
  static constexpr const char* kName = "oneHot";
  template <class I>
  EIGEN_DEVICE_FUNC T operator()(I index, Index position) const {
    return static_cast<Index>(index) == position ? values.on : values.off;
  }
  OneHotOptions<T> values;
};

struct IsWithinLength {
  template <class I>
  EIGEN_DEVICE_FUNC bool operator()(I length, Index position) const {
    return length > 0 && static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(length);
  }
};

/// `functor(element, position along a new axis)`.
template <class F, Node N>
auto mapAlongNewAxis(const char* name, const F& functor, N node, Index axis, Index extent) {
  return MapNode(functor, StretchyNode(NewAxis<N::kRank>(name, axis), std::move(node)),
                 stretchedAlong<N::kRank + 1>(name, countingNode(name, extent), axis));
}

template <std::size_t I>
struct PickArgument {
  template <class... Ts>
  EIGEN_DEVICE_FUNC auto operator()(const Ts&... values) const {
    return item<I>(Pack<Ts...>{{values}...});
  }
};

template <bool IsRead, Node N>
auto valuesOrShape(const N& node) {
  if constexpr (IsRead) {
    return node;
  } else {
    return ConstantNode(node, zero<typename N::Scalar>());
  }
}

/// Coordinate I of a grid. The other vectors give only their extents.
template <std::size_t I, std::size_t... J, Node... Vectors>
auto gridCoordinate(GridIndexing indexing, std::index_sequence<J...>, const Vectors&... vectors) {
  constexpr int kRank = sizeof...(Vectors);
  const auto axisOf = [=](Index j) { return indexing == GridIndexing::Cartesian && kRank > 1 && j < 2 ? 1 - j : j; };
  return wrap(
      MapNode(PickArgument<I>{}, valuesOrShape < I == J > (stretchedAlong<kRank>("meshgrid", vectors, axisOf(J)))...));
}

template <std::size_t... I, Node... Vectors>
auto gridOf(GridIndexing indexing, std::index_sequence<I...> all, const Vectors&... vectors) {
  return std::make_tuple(gridCoordinate<I>(indexing, all, vectors...)...);
}

}  // namespace detail

/// From `start` in steps up to, but without, `stop`. T is by default the arguments' common type.
template <class T = void, detail::Ordered Start, detail::Ordered Stop, detail::Ordered Step = int>
auto arange(Start start, Stop stop, Step step = 1) {
  using Common = detail::CommonScalar<detail::CommonScalar<Start, Stop>, Step>;
  using Out = std::conditional_t<std::is_void_v<T>, Common, T>;
  constexpr auto kMost = static_cast<long double>(std::numeric_limits<Index>::max()) / 2;
  const auto by = static_cast<double>(step);
  long double count = std::ceil((static_cast<double>(stop) - static_cast<double>(start)) / by);
  if constexpr (std::is_integral_v<Common>) {
    // Exact for all 64-bit bounds, signed or not.
    __extension__ using Wide = __int128;
    const Wide direction = by > 0 ? 1 : -1;
    const Wide stride = Wide{step} * direction;
    const Wide steps = stride == 0 ? 0 : ((Wide{stop} - Wide{start}) * direction + stride - 1) / stride;
    count = static_cast<long double>(steps);
  }
  if (by == 0 || !(count <= kMost)) {
    detail::fail("arange: steps of ", by, " from ", static_cast<double>(start), " to ", static_cast<double>(stop),
                 " cannot be counted");
  }
  const auto size = static_cast<Index>(std::max(count, 0.0L));
  auto positions = detail::countingNode("arange", size);
  if constexpr (std::is_integral_v<Out>) {
    static_assert(std::is_integral_v<Common>, "weft: a range of integers needs integer bounds and steps");
    const detail::SteppedInteger<Out> values{static_cast<std::uint64_t>(start), static_cast<std::uint64_t>(step)};
    if (size > 0) {
      using Last = std::conditional_t<std::is_signed_v<Out>, std::int64_t, std::uint64_t>;
      detail::scalarAs<Out>("arange", start);
      detail::scalarAs<Out>("arange", detail::SteppedInteger<Last>{values.first, values.step}(size - 1));
    }
    return detail::wrap(detail::MapNode(values, std::move(positions)));
  } else {
    return detail::wrap(
        detail::MapNode(detail::SpacedValue<Out>{{static_cast<double>(start), by}}, std::move(positions)));
  }
}

template <class T = void, detail::Ordered Stop>
auto arange(Stop stop) {
  return weft::arange<std::conditional_t<std::is_void_v<T>, Stop, T>>(Stop(0), stop);
}

/// `count` evenly spaced values. T is by default the bounds' common type, or double for integers.
template <class T = void, detail::Ordered Start, detail::Ordered Stop>
auto linspace(Start start, Stop stop, Index count, LinspaceOptions options = {}) {
  using Out = std::conditional_t<std::is_void_v<T>, detail::FractionalOf<detail::CommonScalar<Start, Stop>>, T>;
  auto positions = detail::countingNode("linspace", count);
  const detail::Spacing spacing(static_cast<double>(start), static_cast<double>(stop),
                                options.endpoint ? count - 1 : count);
  return detail::wrap(detail::MapNode(detail::SpacedValue<Out>{spacing}, std::move(positions)));
}

/// Ones on the diagonal that lies `offset` columns to the right of the main one.
template <class T = float, int Layout = ColMajor>
auto eye(Index rows, Index columns, Index offset = 0) {
  const auto shape = detail::shapeNode<T, Layout>("eye", detail::Extents<2>{rows, columns});
  return detail::wrap(
      detail::MapNode(detail::OnDiagonal<T>{offset}, detail::PositionNode(shape, 0), detail::PositionNode(shape, 1)));
}

template <class T = float, int Layout = ColMajor>
auto eye(Index size) {
  return weft::eye<T, Layout>(size, size);
}

/// A std::tuple with each vector repeated along the others' axes.
template <GridIndexing Indexing = GridIndexing::Cartesian, detail::TensorLike... Vectors>
  requires(sizeof...(Vectors) > 0)
auto meshgrid(Vectors&&... vectors) {
  return detail::gridOf(Indexing, std::index_sequence_for<Vectors...>{}, WEFT_NODE(vectors)...);
}

/// Adds an axis of extent `depth`, by default the last, with one `on` in each line. An index outside it gives none.
template <class T = float, detail::TensorLike Indices>
auto oneHot(Indices&& indices, Index depth, Index axis = detail::NodeOf<Indices>::kRank,
            OneHotOptions<T> options = {}) {
  return detail::wrap(detail::mapAlongNewAxis("oneHot", detail::OneHot<T>{options},
                                              detail::indexNode(WEFT_NODE(indices)), axis, depth));
}

/// Adds a last axis of extent `longest`, along which the first `lengths` elements are true.
template <detail::TensorLike Lengths>
auto sequenceMask(Lengths&& lengths, Index longest) {
  return detail::wrap(detail::mapAlongNewAxis("sequenceMask", detail::IsWithinLength{},
                                              detail::indexNode(WEFT_NODE(lengths)), detail::NodeOf<Lengths>::kRank,
                                              longest));
}

}  // namespace weft
