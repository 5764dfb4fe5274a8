#pragma once

#include "../../core/transform.h"
#include "../../functor/maths.h"
#include "map.h"

namespace weft {

enum FFTResultType { RealPart = 0, ImagPart = 1, BothParts = 2 };
enum FFTDirection { FFT_FORWARD = 0, FFT_REVERSE = 1 };

namespace detail {

template <TransformKind Kind, class T>
using TransformedScalar = std::conditional_t<Kind == TransformKind::ToReal, RealOf<T>, std::complex<RealOf<T>>>;

/// An inverse divides by the number of points. A real signal's spectrum is halved along the last of the axes.
template <TransformKind Kind, Node Child, int Count>
struct FftNode : Branch<NodeKind::Computed, TransformedScalar<Kind, typename Child::Scalar>, Child::kRank, Child> {
  static_assert(std::is_floating_point_v<RealOf<typename Child::Scalar>>,
                "weft: fft needs float or double elements, real or complex");
  static_assert(Count <= Child::kRank, "weft: more axes are given than the tensor has");
  static_assert(Count > 0 || !isReal(Kind), "weft: a real transform needs an axis");
  static constexpr bool kHasAt = false;
  static constexpr Index kEvenLength = -1;
  static constexpr const char* kName = Kind == TransformKind::FromReal ? "rfft"
                                       : Kind == TransformKind::ToReal ? "irfft"
                                                                       : "fft";

  EIGEN_DEVICE_FUNC FftNode(Child child, const Extents<Count>& given, Index length = kEvenLength)
      : FftNode::Branch(std::move(child)), axes(given), realLength(length) {}

  EIGEN_DEVICE_FUNC Shape<Child::kRank> shape() const {
    const auto in = this->first().shape().extents;
    checkAxes(kName, axes, in);
    auto out = in;
    if constexpr (isReal(Kind)) {
      const Index axis = axes[Count - 1];
      out[axis] = Kind == TransformKind::FromReal ? halfSpectrum(in[axis])
                  : realLength == kEvenLength     ? 2 * (in[axis] - 1)
                                                  : realLength;
      if (in[axis] == 0 || out[axis] == 0) fail(kName, ": axis ", axis, " of ", in, " gives a signal of no points");
      if (Kind == TransformKind::ToReal && halfSpectrum(out[axis]) != in[axis]) {
        fail(kName, ": a signal of length ", out[axis], " has ", halfSpectrum(out[axis]), " frequencies, but axis ",
             axis, " of ", in, " has ", in[axis], "; slice or pad it first");
      }
      checkExtents(kName, out);
    }
    return {out};
  }

  Extents<Child::kRank> signalExtents() const {
    return Kind == TransformKind::FromReal ? this->first().shape().extents : shape().extents;
  }

  /// What an inverse multiplies its input by. Scaling the result could overflow, and would need a pass of its own.
  auto inverseScale() const {
    const auto signal = signalExtents();
    Index points = 1;
    for (const Index axis : axes) points *= signal[axis];
    return 1 / static_cast<RealOf<typename Child::Scalar>>(points);
  }

  template <Node Other>
  auto with(Other other) const {
    return FftNode<Kind, Other, Count>(std::move(other), axes, realLength);
  }

  Extents<Count> axes;
  Index realLength;
};

template <int ResultType, int Direction, Node N, std::size_t Count>
EIGEN_DEVICE_FUNC auto fftNode(N node, const std::array<Index, Count>& axes) {
  static_assert(
      ResultType >= RealPart && ResultType <= BothParts && (Direction == FFT_FORWARD || Direction == FFT_REVERSE),
      "weft: fft takes an FFTResultType and an FFTDirection");
  auto input = castNode<std::complex<RealOf<typename N::Scalar>>>(std::move(node));
  constexpr TransformKind kKind = Direction == FFT_REVERSE ? TransformKind::Inverse : TransformKind::Forward;
  FftNode<kKind, decltype(input), Count> transform(std::move(input), axes);
  if constexpr (ResultType == RealPart) {
    return mapNode<Real>(std::move(transform));
  } else if constexpr (ResultType == ImagPart) {
    return mapNode<Imag>(std::move(transform));
  } else {
    return transform;
  }
}

}  // namespace detail
}  // namespace weft
