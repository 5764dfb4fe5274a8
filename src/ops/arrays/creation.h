// Tensors made from positions. They are element-wise expressions, and take no memory.
#pragma once

#include <tuple>

#include "../operands.h"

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
  static constexpr bool kIsPure = true;
  EIGEN_DEVICE_FUNC double wide(Index i) const {
    return std::is_integral_v<T> ? std::floor(spacing(i) * unit) : spacing(i) * unit;
  }
  EIGEN_DEVICE_FUNC T operator()(Index i) const { return convert<T>(wide(i)); }
  bool fits(Index i) const { return holdsExactly<T>(wide(i)); }
  Spacing spacing;
  double unit = 1;  ///< 2 where the distance between the bounds would overflow
};

/// The same between integers, exactly.
template <std::integral T>
struct SpacedInteger {
  static constexpr bool kIsPure = true;
  EIGEN_DEVICE_FUNC Int128 wide(Index i) const { return first + i * whole + i * rest / steps; }
  EIGEN_DEVICE_FUNC T operator()(Index i) const { return static_cast<T>(wide(i)); }
  bool fits(Index i) const { return (*this)(i) == wide(i); }
  Int128 first;
  Int128 whole;  ///< the distance is whole * steps + rest, with no negative rest
  Int128 rest;
  Int128 steps;
};

template <class T, class Start, class Stop>
auto spacedValues(Start start, Stop stop, Index steps) {
  if constexpr (std::is_integral_v<T> && std::is_integral_v<Start> && std::is_integral_v<Stop>) {
    const Int128 parts = std::max<Index>(steps, 1);
    const Int128 distance = Int128{stop} - Int128{start};
    const Int128 rest = (distance % parts + parts) % parts;
    return SpacedInteger<T>{start, (distance - rest) / parts, rest, parts};
  } else {
    const double unit = isFinite(static_cast<double>(stop) - static_cast<double>(start)) ? 1 : 2;
    return SpacedValue<T>{Spacing(static_cast<double>(start) / unit, static_cast<double>(stop) / unit, steps), unit};
  }
}

/// How far an argument may lie from the decimal that it was written as. Whole numbers and short binary fractions are
/// exact.
template <class T>
double roundingOf(T given) {
  const auto value = static_cast<double>(given);
  const bool isExact = std::is_integral_v<T> || std::trunc(value * 1024) == value * 1024;
  return isExact ? 0 : std::abs(value) * static_cast<double>(std::numeric_limits<T>::epsilon()) / 2;
}

template <class T>
struct SteppedInteger {
  static constexpr bool kIsPure = true;
  EIGEN_DEVICE_FUNC T operator()(Index i) const {
    return static_cast<T>(static_cast<std::int64_t>(first + static_cast<std::uint64_t>(i) * step));
  }
  std::uint64_t first;
  std::uint64_t step;
};

/// Bounds are values that the user wrote, so integers of mixed signs take the type that C++ gives them.
template <class A, class B>
using BoundOf =
    typename std::conditional_t<MixedSigns<A, B>, std::common_type<A, B>, std::type_identity<CommonScalar<A, B>>>::type;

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
  axis = axisFromEnd(axis, N::kRank + 1);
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
  using Common = detail::BoundOf<detail::BoundOf<Start, Stop>, Step>;
  using Out = std::conditional_t<std::is_void_v<T>, Common, T>;
  constexpr auto kMost = static_cast<long double>(std::numeric_limits<Index>::max()) / 2;
  const auto by = static_cast<double>(step);
  long double count = std::ceil((static_cast<double>(stop) - static_cast<double>(start)) / by);
  if constexpr (std::is_integral_v<Common>) {
    // Exact for all 64-bit bounds, signed or not.
    using Wide = detail::Int128;
    const Wide direction = by > 0 ? 1 : -1;
    const Wide stride = Wide{step} * direction;
    const Wide steps = stride == 0 ? 0 : ((Wide{stop} - Wide{start}) * direction + stride - 1) / stride;
    count = static_cast<long double>(steps);
  } else {
    // A last value that falls short of `stop` only by the rounding of the arguments is `stop`, and is left out.
    const long double slack =
        detail::roundingOf(start) + detail::roundingOf(stop) + (count - 1) * detail::roundingOf(step);
    const long double last = static_cast<double>(start) + (count - 1) * by;
    if (count > 1 && std::abs(static_cast<double>(stop) - last) <= std::min<long double>(slack, std::abs(by) / 4))
      --count;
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
  } else if constexpr (std::floating_point<Out> && std::signed_integral<Common>) {
    // Whole numbers need no arithmetic in double, which is slow on a GPU.
    const detail::SteppedInteger<Out> values{static_cast<std::uint64_t>(start), static_cast<std::uint64_t>(step)};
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
  using Out = std::conditional_t<std::is_void_v<T>, detail::FractionalOf<detail::BoundOf<Start, Stop>>, T>;
  auto positions = detail::countingNode("linspace", count);
  const auto values = detail::spacedValues<Out>(start, stop, options.endpoint ? count - 1 : count);
  if constexpr (std::is_integral_v<Out>) {
    for (const Index i : {Index{0}, count - 1}) {
      if (count > 0 && !values.fits(i)) {
        detail::fail<Error>("linspace: the result's integer type cannot hold ", static_cast<double>(values.wide(i)));
      }
    }
  }
  return detail::wrap(detail::MapNode(values, std::move(positions)));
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
template <GridIndexing Indexing = GridIndexing::Cartesian, TensorLike... Vectors>
  requires(sizeof...(Vectors) > 0)
auto meshgrid(Vectors&&... vectors) {
  return detail::gridOf(Indexing, std::index_sequence_for<Vectors...>{}, WEFT_NODE(vectors)...);
}

/// Adds an axis of extent `depth`, by default the last, with one `on` in each line. An index outside it gives none.
template <class T = float, TensorLike Indices>
auto oneHot(Indices&& indices, Index depth, Index axis = -1, OneHotOptions<T> options = {}) {
  return detail::wrap(detail::mapAlongNewAxis("oneHot", detail::OneHot<T>{options},
                                              detail::indexNode(WEFT_NODE(indices)), axis, depth));
}

/// Adds a last axis of extent `longest`, along which the first `lengths` elements are true.
template <TensorLike Lengths>
auto sequenceMask(Lengths&& lengths, Index longest) {
  return detail::wrap(detail::mapAlongNewAxis("sequenceMask", detail::IsWithinLength{},
                                              detail::indexNode(WEFT_NODE(lengths)), detail::NodeOf<Lengths>::kRank,
                                              longest));
}

}  // namespace weft
