#pragma once

#include "../../functor/maths.h"
#include "map.h"

namespace weft {

enum FFTResultType { RealPart = 0, ImagPart = 1, BothParts = 2 };
enum FFTDirection { FFT_FORWARD = 0, FFT_REVERSE = 1 };

namespace detail {

/// The transform of a complex child. The inverse divides by the number of points.
template <Node Child, int Count>
struct FftNode : Branch<NodeKind::Computed, typename Child::Scalar, Child::kRank, Child> {
  static_assert(Count <= Child::kRank, "weft: more axes are given than the tensor has");
  static constexpr bool kHasAt = false;

  EIGEN_DEVICE_FUNC FftNode(Child child, const Extents<Count>& given, bool inverse)
      : FftNode::Branch(std::move(child)), axes(given), isInverse(inverse) {}

  EIGEN_DEVICE_FUNC Shape<Child::kRank> shape() const {
    const auto in = this->first().shape().extents;
    checkAxes("fft", axes, in);
    return {in};
  }

  template <Node Other>
  auto with(Other other) const {
    return FftNode<Other, Count>(std::move(other), axes, isInverse);
  }

  Extents<Count> axes;
  bool isInverse;
};

template <int ResultType, int Direction, Node N, std::size_t Count>
EIGEN_DEVICE_FUNC auto fftNode(N node, const std::array<Index, Count>& axes) {
  using R = RealOf<typename N::Scalar>;
  static_assert(std::is_floating_point_v<R>, "weft: fft needs float or double elements, real or complex");
  static_assert(
      ResultType >= RealPart && ResultType <= BothParts && (Direction == FFT_FORWARD || Direction == FFT_REVERSE),
      "weft: fft takes an FFTResultType and an FFTDirection");
  auto input = castNode<std::complex<R>>(std::move(node));
  FftNode<decltype(input), Count> transform(std::move(input), axes, Direction == FFT_REVERSE);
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
