// Users' own functors and kernels.
#include "test/support/values.h"

namespace test {
namespace {

using UserCode = ValueTest<weft::GpuDevice>;

struct UsesStdComplex {
  template <class R>
  EIGEN_DEVICE_FUNC std::complex<R> operator()(const std::complex<R>& z) const {
    std::complex<R> result = z * z + std::abs(z) - std::exp(z) / std::conj(z);
    result *= R(2);
    result += std::sqrt(z) * std::norm(z);
    return result;
  }
};

TEST_F(UserCode, StdComplexWorksInAFunctor) {
  const Value z(3, 4);
  EXPECT_TRUE(isNear(value(vector(std::vector{z}).unaryExpr(UsesStdComplex{})), UsesStdComplex{}(z), 1e-13));
  EXPECT_TRUE(
      isNear(value(vector(std::vector{std::complex<float>(z)}).unaryExpr(UsesStdComplex{})), UsesStdComplex{}(z)));
}

__global__ void reverseInPlace(float* data, Index count) {
  weft::TensorMap<weft::Tensor<float, 1>> own(data, count);
  own = own.reverse({true});
}

TEST_F(UserCode, AnAssignmentInAKernelMayReadWhatItWrites) {
  for (const Index count : {4, 1000}) {
    auto x = weft::evaluate(device(), weft::arange<float>(count));
    reverseInPlace<<<1, 1, 0, device().stream()>>>(x.data(), count);
    EXPECT_EQ(values(x), values(weft::arange<float>(count - 1, -1, -1)));
  }
}

TEST_F(UserCode, HostOnlyExpressionsStillCompile) {
  const weft::Tensor<float, 1> x = weft::arange(2.F);
  const weft::TensorRef<const weft::Tensor<float, 1>> erased = x + 1;
  weft::Tensor<float, 1> out(2);
  out.device(weft::DefaultDevice()) = erased + weft::Tensor<float, 1>(x) + weft::softmax(x.cumsum(0) * 0);
  out.device(weft::DefaultDevice()) += erased * weft::Tensor<float, 1>(x);
  EXPECT_EQ(out(1), 5.5);
}

template <class Expression>
__global__ void storeInOneThread(weft::TensorMap<weft::Tensor<float, 1>> out, Expression expression) {
  out = expression;
}

TEST_F(UserCode, AnExpressionCanBeAKernelsArgument) {
  const auto x = tensor<float, 1>(Naive({3}, {1, 2, 4}));
  const auto out = filled<float, 1>({3}, 0);
  const auto expression = weft::softmax(x) * (x + x).cumsum(0);
  storeInOneThread<<<1, 1, 0, device().stream()>>>(out, expression);
  EXPECT_TRUE(matches(valueOf(out), valueOf(expression), 1e-6));
}

TEST_F(UserCode, ArraysOfBoolStillCompile) {
  const bool isFirst = hasDevice();
  const std::array<bool, 3> flags{isFirst, !isFirst, false};
  EXPECT_EQ(values(weft::arange(2).reshape({2, 1, 1}).reverse(flags)), (std::vector{1, 0}));
}

}  // namespace
}  // namespace test
