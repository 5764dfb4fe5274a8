// Transforms of real signals, and what goes with spectra. An axis may be negative.
#pragma once

#include <optional>

#include "arrays/creation.h"

namespace weft {

struct IrfftOptions {
  /// Of the signal along the last of the axes. Half a spectrum does not show whether it is odd; by default it is even.
  std::optional<Index> length = std::nullopt;
};

namespace detail {

/// Half of each of some axes, whatever its extent is by the time that it is read.
template <int Count>
struct HalfShifts {
  EIGEN_DEVICE_FUNC Index along(int axis, Index extent) const {
    return contains(axisSetOf(axes), axis) ? direction * (extent / 2) : 0;
  }
  template <std::size_t Rank>
  EIGEN_DEVICE_FUNC void check(const std::array<Index, Rank>& in) const {
    checkAxes(direction < 0 ? "fftShift" : "ifftShift", axes, in);
  }
  Extents<Count> axes;
  Index direction;
};

template <Node N, AxisList Axes>
auto shiftedByHalf(N node, const Axes& given, Index direction) {
  const auto axes = toAxes<N::kRank>(given);
  return wrap(RollNode(std::move(node), HalfShifts<std::tuple_size_v<decltype(axes)>>{axes, direction}));
}

template <class T>
struct Frequency {
  static constexpr bool kIsPure = true;
  EIGEN_DEVICE_FUNC T operator()(Index i) const {
    return convert<T>(static_cast<double>(i < firstNegative ? i : i - length) / period);
  }
  Index length;
  Index firstNegative;
  double period;
};

template <class T>
auto frequencies(const char* name, Index length, double spacing, bool areHalved) {
  static_assert(RealFloat<T>, "weft: frequencies are floating-point numbers");
  if (length < 1) fail(name, ": a signal of ", length, " points has no frequencies");
  if (spacing == 0 || !isFinite(spacing)) fail<Error>(name, ": the points cannot be ", spacing, " apart");
  const Index count = areHalved ? halfSpectrum(length) : length;
  const Frequency<T> frequency{length, areHalved ? count : ceilDiv(length, 2), static_cast<double>(length) * spacing};
  return wrap(MapNode(frequency, countingNode(name, count)));
}

template <class R>
struct FromParts {
  static constexpr const char* kName = "makeComplex";
  static_assert(std::is_floating_point_v<R>, "weft: the parts of a complex number are float or double; use cast<T>()");
  EIGEN_DEVICE_FUNC std::complex<R> operator()(R real, R imaginary) const { return {real, imaginary}; }
};

template <class R>
struct FromPolar {
  static constexpr const char* kName = "polar";
  static_assert(std::is_floating_point_v<R>, "weft: a magnitude and an angle are float or double; use cast<T>()");
  EIGEN_DEVICE_FUNC std::complex<R> operator()(R magnitude, R angle) const {
    return {magnitude * std::cos(angle), magnitude * std::sin(angle)};
  }
};

}  // namespace detail

/// The transform of a real signal. Along the last of the axes, only the n / 2 + 1 frequencies from 0 up are kept.
template <TensorLike X, detail::AxisList Axes>
auto rfft(X&& x, const Axes& axes) {
  using N = detail::NodeOf<X>;
  static_assert(!detail::Complex<typename N::Scalar>, "weft: rfft needs real numbers; use fft");
  const auto own = detail::toAxes<N::kRank>(axes);
  return detail::wrap(
      detail::FftNode<detail::TransformKind::FromReal, N, std::tuple_size_v<decltype(own)>>(WEFT_NODE(x), own));
}
template <TensorLike X, std::size_t Count>
auto rfft(X&& x, const detail::BracedIndex (&axes)[Count]) {
  return weft::rfft(std::forward<X>(x), detail::toIndices(axes));
}

/// The inverse of `rfft`.
template <TensorLike X, detail::AxisList Axes>
auto irfft(X&& x, const Axes& axes, IrfftOptions options = {}) {
  auto input = detail::castNode<std::complex<detail::RealOf<ScalarOf<X>>>>(WEFT_NODE(x));
  const auto own = detail::toAxes<decltype(input)::kRank>(axes);
  using Transform = detail::FftNode<detail::TransformKind::ToReal, decltype(input), std::tuple_size_v<decltype(own)>>;
  if (options.length.value_or(1) < 1) detail::fail("irfft: the length ", *options.length, " is not positive");
  return detail::wrap(Transform(std::move(input), own, options.length.value_or(Transform::kEvenLength)));
}
template <TensorLike X, std::size_t Count>
auto irfft(X&& x, const detail::BracedIndex (&axes)[Count], IrfftOptions options = {}) {
  return weft::irfft(std::forward<X>(x), detail::toIndices(axes), options);
}

/// Moves frequency 0 to the middle of some axes, by default all.
template <TensorLike X, detail::AxisList Axes>
auto fftShift(X&& x, const Axes& axes) {
  return detail::shiftedByHalf(WEFT_NODE(x), axes, -1);
}
template <TensorLike X, std::size_t Count>
auto fftShift(X&& x, const detail::BracedIndex (&axes)[Count]) {
  return weft::fftShift(std::forward<X>(x), detail::toIndices(axes));
}
template <TensorLike X>
auto fftShift(X&& x) {
  return weft::fftShift(std::forward<X>(x), detail::iota<detail::NodeOf<X>::kRank>());
}

/// Undoes `fftShift`.
template <TensorLike X, detail::AxisList Axes>
auto ifftShift(X&& x, const Axes& axes) {
  return detail::shiftedByHalf(WEFT_NODE(x), axes, 1);
}
template <TensorLike X, std::size_t Count>
auto ifftShift(X&& x, const detail::BracedIndex (&axes)[Count]) {
  return weft::ifftShift(std::forward<X>(x), detail::toIndices(axes));
}
template <TensorLike X>
auto ifftShift(X&& x) {
  return weft::ifftShift(std::forward<X>(x), detail::iota<detail::NodeOf<X>::kRank>());
}

/// The frequency of each element of a transform of so many points, in cycles for a unit of the spacing.
template <class T = double>
auto fftFreq(Index length, double spacing = 1) {
  return detail::frequencies<T>("fftFreq", length, spacing, false);
}

/// The same along the axis that `rfft` halves.
template <class T = double>
auto rfftFreq(Index length, double spacing = 1) {
  return detail::frequencies<T>("rfftFreq", length, spacing, true);
}

/// Either part may be a scalar. Named `complex`, it would clash with the class after `using namespace std`.
template <class Real, class Imaginary>
  requires detail::Operands<Real, Imaginary>
auto makeComplex(Real&& real, Imaginary&& imaginary) {
  return detail::wrap(
      detail::mapOperands<detail::FromParts>(std::forward<Real>(real), std::forward<Imaginary>(imaginary)));
}

/// magnitude * exp(i * angle). Either may be a scalar.
template <class Magnitude, class Angle>
  requires detail::Operands<Magnitude, Angle>
auto polar(Magnitude&& magnitude, Angle&& angle) {
  return detail::wrap(
      detail::mapOperands<detail::FromPolar>(std::forward<Magnitude>(magnitude), std::forward<Angle>(angle)));
}

}  // namespace weft
