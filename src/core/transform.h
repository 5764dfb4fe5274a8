#pragma once

#include "address_list.h"
#include "shape.h"

namespace weft::detail {

/// A real signal's spectrum is stored up to its middle, as the rest is the conjugate of that half.
enum class TransformKind { Forward, Inverse, FromReal, ToReal };

constexpr bool isInverse(TransformKind kind) { return kind == TransformKind::Inverse || kind == TransformKind::ToReal; }
constexpr bool isReal(TransformKind kind) { return kind == TransformKind::FromReal || kind == TransformKind::ToReal; }
EIGEN_DEVICE_FUNC constexpr Index halfSpectrum(Index length) { return length / 2 + 1; }

/// Unscaled Fourier transforms along neighbouring axes of dense memory. A complex one may run in place, and one to
/// real numbers may overwrite its input.
struct Transform {
  static constexpr int kMostAxes = 3;

  Index spectrumLength() const { return isReal(kind) ? halfSpectrum(lengths[0]) : lengths[0]; }
  void listAddresses(AddressList& list) { list.add(in, out); }

  TransformKind kind;
  Index inner;  ///< the elements of the faster axes
  int axes;
  Extents<kMostAxes> lengths;  ///< of the signal, fastest first, and then ones. The first is the one that is halved
  Index outer;
  Index in;
  Index out;
};

/// What a back end's transforms can do.
struct TransformLimits {
  int mostAxes;
  bool takesAnyStrides;  ///< or else the axes are the fastest, or the slowest of a complex transform
};

}  // namespace weft::detail
