// The matrix exponential: a Pade approximant of degree 13, with scaling and squaring.
#pragma once

#include "factorisations.h"

namespace weft {
namespace detail {

/// How often to square, for a matrix that was divided by 2 to the power of `exponent`. The norms of its powers decide,
/// as its own would scale a matrix that is far from normal too much.
template <class R>
struct SquaringsFor {
  EIGEN_DEVICE_FUNC int operator()(int exponent, R fourthNorm, R sixthNorm) const {
    constexpr double kReach = 4.25;  // of the approximant, at the accuracy of a double
    constexpr double kEpsilon = std::numeric_limits<R>::epsilon();
    // A smaller norm may have lost to underflow what scaling back would need.
    constexpr double kLeastNorm = std::numeric_limits<R>::min() / (kEpsilon * kEpsilon);
    const double growth =
        numext::maxi(std::log2(double{fourthNorm} + kLeastNorm) / 4, std::log2(double{sixthNorm} + kLeastNorm) / 6);
    return convert<int>(numext::maxi(std::ceil(exponent + growth - std::log2(kReach)), 0.0));
  }
};

inline constexpr auto kPadeCoefficients = [] {
  constexpr int kDegree = 13;
  std::array<double, kDegree + 1> coefficients{1};
  for (int j = 0; j < kDegree; ++j)
    coefficients[j + 1] = coefficients[j] * (kDegree - j) / ((2 * kDegree - j) * (j + 1));
  return coefficients;
}();

inline namespace WEFT_ABI {

template <AnyDevice Device, class T>
TensorOn<Device, T, 3> exponential(const LinalgCall<Device, T>& call, TensorOn<Device, T, 3> a) {
  using R = RealOf<T>;
  using Stack = TensorOn<Device, T, 3>;
  if (a.size() == 0) return a;
  // The larger the powers, the less of them underflows.
  auto exponents = call.normalise(a, (std::numeric_limits<R>::max_exponent - 8) / 6 - ceilLog2(a.dimension(0)));
  Stack second = call.product(a, a);
  Stack fourth = call.product(second, second);
  Stack sixth = call.product(fourth, second);
  const auto normOf = [&](const Stack& power) {
    return nodeOf(call.evaluate(call.evaluate(call.evaluate(power.abs()).sum({0})).maximum({0})));
  };
  const auto squarings =
      call.evaluate(wrap(MapNode(SquaringsFor<R>{}, nodeOf(exponents), normOf(fourth), normOf(sixth))));
  exponents.device(call.device()) -= squarings;
  for (const auto& [power, degree] : {std::pair(&a, 1), {&second, 2}, {&fourth, 4}, {&sixth, 6}})
    call.scale(*power, exponents, Lines::All, degree);

  const Stack identity = call.identity(a.dimension(0));
  // The terms of degree `first`, and every second one after it, over the power `first`.
  const auto alternateTerms = [&](int first) {
    const auto c = [first](int degree) { return static_cast<R>(kPadeCoefficients[first + degree]); };
    const auto plusPowers = [&](const Stack& start, R weight, int degree) {
      return call.evaluate(start * weight + second * c(degree + 2) + fourth * c(degree + 4) + sixth * c(degree + 6));
    };
    return call.evaluate(plusPowers(identity, c(0), 0) + call.product(sixth, plusPowers(identity, 0, 6)));
  };
  const Stack even = alternateTerms(0);
  const Stack odd = call.product(a, alternateTerms(1));
  Stack result = call.evaluate(even + odd);
  Factorisations(call).solve(call.evaluate(even - odd), result, false);

  const int most = weft::toHost(call.device(), squarings.maximum())();
  for (int done = 0; done < most; ++done)
    result.device(call.device()) =
        (squarings.broadcastTo(result.dimensions()) > done).select(call.product(result, result), result);
  return result;
}

}  // namespace WEFT_ABI
}  // namespace detail

namespace linalg {
inline namespace WEFT_PUBLIC_ABI {

/// Waits for a GPU, as the number of products depends on the norms.
template <AnyDevice Device, TensorLike A>
auto expm(const Device& device, const A& a) {
  const detail::CallOn call(device, "expm", a);
  return call.result(detail::exponential(call, call.squareMatrices(a)));
}

template <TensorLike A>
auto expm(const A& a) {
  return linalg::expm(detail::homeOf(a), a);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace linalg
}  // namespace weft
