#pragma once

#include "map.h"

namespace weft::detail {

/// The sum of products of a kernel, not mirrored, with each place where it fits inside the input.
template <Node Input, Node Kernel>
struct ConvolveNode : Branch<NodeKind::Computed, typename Input::Scalar, Input::kRank, Input, Kernel> {
  using Scalar = typename Input::Scalar;
  static constexpr int kRank = Input::kRank;
  static constexpr bool kIsTotal = true;

  EIGEN_DEVICE_FUNC ConvolveNode(Input input, Kernel kernel, const Extents<Kernel::kRank>& given)
      : ConvolveNode::Branch(std::move(input), std::move(kernel)), axes(given) {}

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const {
    const Extents<kRank> in = this->first().shape().extents;
    const Extents<Kernel::kRank> taps = this->second().shape().extents;
    checkAxes("convolve", axes, in);
    Extents<kRank> out = in;
    for (int i = 0; i < Kernel::kRank; ++i) {
      if (taps[i] < 1 || taps[i] > in[axes[i]]) {
        fail("convolve: axis ", i, " of kernel ", taps, " is empty or longer than axis ", axes[i], " of ", in);
      }
      out[axes[i]] -= taps[i] - 1;
    }
    return {out};
  }

  EIGEN_DEVICE_FUNC Scalar at(const Coords<kRank>& coords) const {
    using Wide = AccumulatorOf<Scalar>;
    const Extents<Kernel::kRank> taps = this->second().shape().extents;
    Coords<Kernel::kRank> tap{};
    Wide total = zero<Wide>();
    do {
      Coords<kRank> from = coords;
      for (int i = 0; i < Kernel::kRank; ++i) from[axes[i]] += tap[i];
      total = math::multiplyAdd(convert<Wide>(this->first().at(from)), convert<Wide>(this->second().at(tap)), total);
    } while (advance<Kernel::kLayout>(tap, taps));
    return convert<Scalar>(total);
  }

  template <Node A, Node B>
  EIGEN_DEVICE_FUNC auto with(A a, B b) const {
    return ConvolveNode<A, B>(std::move(a), std::move(b), axes);
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    return with(convertNode<W>(this->first()), convertNode<W>(this->second()));
  }

  Extents<Kernel::kRank> axes;
};

template <Node Input, Node Kernel, std::size_t Count>
EIGEN_DEVICE_FUNC auto convolveNode(Input input, Kernel kernel, const std::array<Index, Count>& axes) {
  static_assert(Count == Kernel::kRank, "weft: convolve needs one axis for each axis of the kernel");
  using T = CommonScalarOf<Input, Kernel>;
  return ConvolveNode(castNode<T>(std::move(input)), castNode<T>(std::move(kernel)), axes);
}

}  // namespace weft::detail
