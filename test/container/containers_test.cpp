#include "test/support/devices.h"

namespace test {
namespace {

using weft::Tensor;

template <class Expression>
auto listOf(const Expression& expression) {
  const auto values = weft::evaluate(expression);
  return std::vector(values.data(), values.data() + values.size());
}

Tensor<int, 1> countTo(int last) {
  Tensor<int, 1> values(last);
  std::iota(values.data(), values.data() + last, 1);
  return values;
}

TEST(Tensor, IsResizedOnlyAfterItHasBeenRead) {
  Tensor<int, 1> a = countTo(8);
  a = a.slice({0}, {4});
  EXPECT_EQ(listOf(a), (std::vector{1, 2, 3, 4}));
  a = a.slice({1}, {2}).eval();
  EXPECT_EQ(listOf(a), (std::vector{2, 3}));

  Tensor<int, 2> m = countTo(6).reshape({2, 3});
  const int* memory = m.data();
  m = m.shuffle({1, 0});
  EXPECT_EQ(extentsOf(m), (Indices{3, 2}));
  EXPECT_EQ(listOf(m), (std::vector{1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(m.data(), memory);
  EXPECT_TRUE(fails("reshape", [&] { m = m.reshape({4, 4}); }));
  EXPECT_EQ(extentsOf(m), (Indices{3, 2}));
}

TEST(Tensor, EqualSizesAreNotTakenForEqualShapes) {
  const Tensor<int, 2> wide = countTo(6).reshape({2, 3});
  const Tensor<int, 2> tall = countTo(6).reshape({3, 2});
  Tensor<int, 2> result = wide;
  EXPECT_THROW(result = wide + tall, weft::ShapeError);
  EXPECT_THROW(result = tall + wide, weft::ShapeError);
  EXPECT_EQ(listOf(result), listOf(wide));
  result = result + wide * 2;
  EXPECT_EQ(listOf(result), (std::vector{3, 6, 9, 12, 15, 18}));
  result = tall + 1;
  EXPECT_EQ(extentsOf(result), (Indices{3, 2}));
  result = wide.constant(7);
  EXPECT_EQ(extentsOf(result), (Indices{2, 3}));
  EXPECT_EQ(listOf(result), std::vector(6, 7));
}

TEST(Tensor, ExpressionsKeepTemporariesAlive) {
  const auto sum = countTo(4) + countTo(4);
  const auto view = countTo(4).reverse({true}).square();
  const auto fixed = weft::TensorFixedSize<int, weft::Sizes<4>>(countTo(4)).cumsum(0);
  Tensor<int, 1> other(4);
  other.setConstant(-1);
  EXPECT_EQ(listOf(sum), (std::vector{2, 4, 6, 8}));
  EXPECT_EQ(listOf(view), (std::vector{16, 9, 4, 1}));
  EXPECT_EQ(listOf(fixed), (std::vector{1, 3, 6, 10}));
}

TEST(Tensor, EvaluateIsEagerAndEvalIsLazy) {
  Tensor<int, 1> a = countTo(3);
  const auto now = weft::evaluate(a * 2);
  const auto later = (a * 2).eval();
  a.setZero();
  EXPECT_EQ(listOf(now), (std::vector{2, 4, 6}));
  EXPECT_EQ(listOf(later), (std::vector{0, 0, 0}));
  a = countTo(2);
  EXPECT_EQ(later.sum().item(), 6);
}

TEST(Tensor, RefusesExtentsThatItCannotCount) {
  using Small = Tensor<char, 2, weft::ColMajor, int>;
  EXPECT_TRUE(fails("[65536, 65537] has more elements than the index type can count", [] { Small(65536, 65537); }));
  EXPECT_TRUE(fails("extent -1 of [2, -1] is negative", [] { Tensor<float, 2>(2, -1); }));
  EXPECT_TRUE(fails("more elements", [] { weft::TensorMap<Small>(nullptr, 65536, 65537); }));
  EXPECT_TRUE(fails<weft::DeviceError>("overflow the address space", [] { Tensor<double, 1>(Index{1} << 62); }));
}

TEST(Tensor, CopiesMovesAndSwaps) {
  Tensor<int, 1> a = countTo(3);
  Tensor<int, 1> copy = a;
  copy(0) = 9;
  const int* memory = a.data();
  Tensor<int, 1> moved = std::move(a);
  EXPECT_EQ(moved.data(), memory);
  swap(moved, copy);
  EXPECT_EQ(listOf(moved), (std::vector{9, 2, 3}));
  EXPECT_EQ(listOf(copy), (std::vector{1, 2, 3}));
}

TEST(Tensor, NamesElementsInEveryWay) {
  Tensor<int, 2, weft::RowMajor> m(weft::DSizes<int, 2>(2, 3));
  m.setConstant(9).setValues({{1, 2}, {4, 5, 6}});
  EXPECT_EQ(listOf(m), (std::vector{1, 2, 9, 4, 5, 6}));
  EXPECT_EQ(m(1, 0), 4);
  EXPECT_EQ(m(4), 5);
  EXPECT_EQ(m(weft::array<Index, 2>{1, 2}), 6);
  EXPECT_EQ(m.coeff({0, 1}), 2);
  EXPECT_TRUE(fails("a list of 4 values does not fit axis 1 of [2, 3]", [&] { m.setValues({{0}, {0, 0, 0, 0}}); }));
  EXPECT_EQ(m(0, 0), 1);
#if !defined(NDEBUG)
  EXPECT_TRUE(fails("element [2, 0] is out of range for [2, 3]", [&] { m(2, 0); }));
#endif

  Tensor<int, 0> total = m.sum();
  total += 1;
  EXPECT_EQ(total(), 28);
  EXPECT_EQ(total.size(), 1);
}

TEST(Tensor, CompoundAssignmentWorksOnViewsAndMaps) {
  Tensor<int, 2> m = countTo(6).reshape({2, 3});
  m.chip<0>(1) *= m.chip<0>(0);
  m.chip(0, 1).setZero();
  weft::TensorMap<Tensor<int, 1>>(m.data(), 3) -= countTo(3);
  m /= 2;
  EXPECT_EQ(listOf(m), (std::vector{0, -1, 0, 6, 2, 15}));
  EXPECT_EQ(listOf((countTo(3) << 2) >> countTo(3).constant(1)), (std::vector{2, 4, 6}));
  EXPECT_EQ(listOf(7 % countTo(3)), (std::vector{0, 1, 1}));
}

TEST(Tensor, HoldsStrings) {
  Tensor<std::string, 2> words(2, 2);
  words.setValues({{"a", "a word too long to be stored inline"}, {"c", "d"}});
  words = words.shuffle({1, 0}) + "!";
  EXPECT_EQ(words(1, 0), "a word too long to be stored inline!");
  EXPECT_EQ(listOf(words.chip(1, 1).pad({{1, 0}})), (std::vector<std::string>{"", "c!", "d!"}));
  EXPECT_EQ(words.chip(1, 1).sum().item(), "c!d!");
}

/// A value and its derivative.
struct Dual {
  Dual(int constant = 0, int slope = 0) : value(constant), derivative(slope) {}
  friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.derivative + b.derivative}; }
  friend Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.value * b.derivative + a.derivative * b.value}; }
  int value;
  int derivative;
};

TEST(Tensor, HoldsUsersNumbers) {
  Tensor<Dual, 2> m(2, 2);
  m.setConstant(Dual(3, 1));
  const Dual total = (m.contract(m, {{1, 0}}) * 2 + m).sum().item();
  EXPECT_EQ(total.value, 4 * (4 * 9 + 3));
  EXPECT_EQ(total.derivative, 4 * (8 * 3 + 1));
}

TEST(TensorFixedSize, KeepsItsExtents) {
  weft::TensorFixedSize<int, weft::Sizes<2, 2>> m;
  static_assert(sizeof(m) == 4 * sizeof(int));
  m.setValues({{1, 2}, {3, 4}});
  m = m.contract(m, {{1, 0}});
  EXPECT_EQ(listOf(m), (std::vector{7, 15, 10, 22}));
  EXPECT_TRUE(fails("the destination is [2, 2] but the expression is [2, 4]", [&] { m = m.broadcast({1, 2}); }));
}

TEST(StridedMap, TakesNegativeAndZeroStrides) {
  const Tensor<int, 1> values = countTo(5);
  const weft::StridedMap<const int, 2> map(values.data() + 4, {3, 2}, {-2, 0});
  EXPECT_EQ(listOf(map), (std::vector{5, 3, 1, 5, 3, 1}));
  EXPECT_EQ(map(1, 1), 3);
  EXPECT_TRUE(fails("overflow the address space",
                    [&] { weft::StridedMap<const int, 1>(values.data(), {9}, {Index{1} << 60}); }));
}

TEST(TensorRef, ComputesOnlyWhatIsAskedFor) {
  Tensor<int, 2> m = countTo(6).reshape({2, 3});
  int calls = 0;
  weft::TensorRef<const Tensor<int, 2>> counted = m.unaryExpr([&calls](int x) { return ++calls, 10 * x; });
  EXPECT_EQ(counted(1, 2), 60);
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(counted.data(), nullptr);
  counted = m;
  EXPECT_EQ(counted.data(), m.data());

  weft::TensorRef<Tensor<int, 1>> row = m.chip<0>(1);
  row.coeffRef(2) = -6;
  row += 1;
  EXPECT_EQ(listOf(m), (std::vector{1, 3, 3, 5, 5, -5}));
  m.chip<0>(1) = row.slice({2}, {1}).concatenate(row.slice({0}, {2}), 0);
  EXPECT_EQ(listOf(row), (std::vector{-5, 3, 5}));
  row = m.sum({0});
  EXPECT_TRUE(fails<weft::Error>("read-only", [&] { row.coeffRef(0) = 1; }));
}

TEST(TensorRef, ElementsAgreeWithKernels) {
  Tensor<double, 3> x(4, 5, 3);
  x = x.random(weft::internal::UniformRandomGenerator<double>(1));
  const auto w = x.chip(0, 2).slice({0, 0}, {2, 3});
  const auto all = (x - x.maximum({1}, weft::keepDims))
                       .roll({1, -2, 0})
                       .pad({{1, 0}, {0, 2}, {0, 0}})
                       .cumsum(1, true)
                       .convolve(w, {0, 1})
                       .contract(w, {{2, 1}})
                       .extract_image_patches(2, 2)
                       .inflate({1, 2, 1, 1})
                       .sum({3});
  const Tensor<double, 3> stored = all;
  const weft::TensorRef<const Tensor<double, 3>> lazy = all;
  ASSERT_EQ(lazy.size(), stored.size());
  for (Index i = 0; i < stored.size(); ++i) ASSERT_NEAR(lazy.coeff(i), stored(i), 1e-10);
}

}  // namespace
}  // namespace test
