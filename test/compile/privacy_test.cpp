// Nothing private competes with a user's names, and users can constrain their own functions.
#include <gtest/gtest.h>

#include <weft/Tensor>

namespace weft::detail {
void foundByItsArgument(const auto&);
}  // namespace weft::detail

namespace privacy {

template <class X>
concept ReachesDetail = requires(const X& x) { foundByItsArgument(x); };

using Matrix = weft::Tensor<float, 2>;
template <class... X>
constexpr bool noneReachesDetail(const X&...) {
  return (!ReachesDetail<X> && ...);
}

TEST(Privacy, LookupByArgumentDoesNotReachTheHelpers) {
  static_assert(ReachesDetail<weft::detail::Access>);
  static_assert(!ReachesDetail<weft::ThreadPoolDevice> && !ReachesDetail<weft::StridedMap<float, 2>>);
  Matrix x(2, 2);
  EXPECT_TRUE(
      noneReachesDetail(x, x + x, x.chip(0, 0), x.contract(x, {{1, 0}}).sum(), weft::softmax(x), x.dimensions()));
  EXPECT_TRUE(noneReachesDetail(weft::TensorMap<Matrix>(x), weft::TensorRef<Matrix>(x),
                                weft::TensorFixedSize<int, weft::Sizes<2>>()));
  const weft::DynamicTensor<float> any({2, 2});
  EXPECT_TRUE(noneReachesDetail(any, any + any, any.chip(0, 0)));
  EXPECT_TRUE(noneReachesDetail(weft::DefaultDevice(), weft::Sizes<2>(), weft::IndexList<weft::type2index<1>>(),
                                weft::keepDims, weft::internal::SumReducer<float>(),
                                weft::internal::UniformRandomGenerator<float>(), weft::SortOptions()));
}

template <class X>
auto isNan(const X& x) {
  return x != x;
}
template <class X>
auto phase(const X& x) {
  return x.arg();
}

TEST(Privacy, AUsersFunctionsKeepTheirNames) {
  weft::Tensor<float, 1> x(2);
  x.setValues({NAN, 1});
  EXPECT_EQ(isNan(x).sum().item(), 1);
  EXPECT_EQ(isNan(x * 0.F).sum().item(), 1);
  weft::Tensor<std::complex<double>, 0> z;
  z() = {0, 2};
  EXPECT_DOUBLE_EQ(phase(z).item(), std::acos(0.0));
}

void addOne(const weft::AnyDevice auto& device, weft::WritableTensor auto&& out, const weft::TensorOf<float> auto& in) {
  out.device(device) = in + weft::ScalarOf<decltype(in)>{1};
}

TEST(Privacy, TheConceptsArePublic) {
  Matrix x(2, 2);
  x.setZero();
  addOne(weft::DefaultDevice(), x.chip(1, 0), x.sum({0}));
  EXPECT_EQ(x(1, 1), 1);
  static_assert(weft::TensorLike<const Matrix&> && weft::TensorLike<decltype(x + x)> && !weft::TensorLike<float>);
  static_assert(weft::TensorOf<Matrix&, float, 2> && !weft::TensorOf<Matrix, float, 1> && !weft::TensorOf<Matrix, int>);
  static_assert(!weft::WritableTensor<const Matrix&> && !weft::WritableTensor<decltype(x + x)> &&
                !weft::WritableTensor<int>);
  static_assert(!weft::AnyDevice<Matrix>);
}

}  // namespace privacy
