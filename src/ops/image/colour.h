#pragma once

#include "../operands.h"

namespace weft {

struct HsvAdjustment {
  double hue = 0;  ///< a rotation, in radians
  double saturation = 1;
  double value = 1;
};

namespace detail {

template <class T>
struct MixChannels {
  using Wide = AccumulatorOf<T>;

  EIGEN_DEVICE_FUNC T operator()(Index i, Index j, Index k) const {
    Wide total = 0;
    for (int from = 0; from < 3; ++from) total += weights[j][from] * convert<Wide>(in[grid.at(i, from, k)]);
    return convert<T>(total);
  }
  void listAddresses(AddressList& list) { list.add(in); }
  const T* in;
  Grid grid;
  Wide weights[3][3]{};
};

struct AdjustHsvInYiq {
  static constexpr const char* kName = "adjustHsvInYiq";

  template <std::size_t Rank>
  auto extents(const std::array<Index, Rank>& in) const {
    static_assert(Rank > 0, "weft: the last axis of an image holds its channels");
    if (in.back() != 3) fail(kName, ": the last axis of ", in, " must hold red, green and blue");
    return in;
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    // NTSC's luma and two chroma components.
    constexpr double kToYiq[3][3] = {{0.299, 0.587, 0.114}, {0.596, -0.274, -0.322}, {0.211, -0.523, 0.312}};
    const auto cofactor = [&](int r, int c) {
      return kToYiq[(r + 1) % 3][(c + 1) % 3] * kToYiq[(r + 2) % 3][(c + 2) % 3] -
             kToYiq[(r + 1) % 3][(c + 2) % 3] * kToYiq[(r + 2) % 3][(c + 1) % 3];
    };
    const double determinant =
        kToYiq[0][0] * cofactor(0, 0) + kToYiq[0][1] * cofactor(0, 1) + kToYiq[0][2] * cofactor(0, 2);
    const double cosine = by.saturation * std::cos(by.hue);
    const double sine = by.saturation * std::sin(by.hue);

    using Body = MixChannels<typename X::Scalar>;
    Body body{context.read(x, X::kLayout), gridAround(result.extents(), X::kLayout, X::kRank - 1)};
    for (int from = 0; from < 3; ++from) {
      const double i = cosine * kToYiq[1][from] - sine * kToYiq[2][from];
      const double q = sine * kToYiq[1][from] + cosine * kToYiq[2][from];
      for (int to = 0; to < 3; ++to) {
        const double sum = cofactor(0, to) * kToYiq[0][from] + cofactor(1, to) * i + cofactor(2, to) * q;
        body.weights[to][from] = static_cast<typename Body::Wide>(by.value * sum / determinant);
      }
    }
    context.generate(kName, result.open(X::kLayout), body.grid, body);
  }

  HsvAdjustment by;
};

}  // namespace detail

/// Rotates and scales the chroma of the RGB pixels along the last axis, in YIQ space, and scales all by `value`.
template <TensorLike X>
auto adjustHsvInYiq(X&& image, const HsvAdjustment& by) {
  static_assert(detail::RealFloat<ScalarOf<X>>, "weft: adjustHsvInYiq needs floating-point pixels");
  return detail::wrap(detail::operationNode<ScalarOf<X>>(detail::AdjustHsvInYiq{by}, WEFT_NODE(image)));
}

}  // namespace weft
