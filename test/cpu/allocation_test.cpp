// Small expressions stay off the heap. The linker sends this program's calls of malloc and new through the counters.
#include <gtest/gtest.h>

#include <weft/Tensor>

namespace {
thread_local int allocations = 0;
}  // namespace

extern "C" {
void* __real_malloc(std::size_t bytes);
void* __real__Znwm(std::size_t bytes);

void* __wrap_malloc(std::size_t bytes) {
  ++allocations;
  return __real_malloc(bytes);
}
void* __wrap__Znwm(std::size_t bytes) {
  ++allocations;
  return __real__Znwm(bytes);
}
}

namespace {

template <class Work>
int allocationsOf(const Work& work) {
  const int before = allocations;
  work();
  return allocations - before;
}

TEST(Allocation, IsCounted) {
  EXPECT_EQ(allocationsOf([] { weft::Tensor<float, 1>(5).setZero(); }), 1);
  EXPECT_EQ(allocationsOf([] { EXPECT_EQ(std::vector<int>(5).size(), 5U); }), 1);
}

TEST(Allocation, SmallTensorsNeedNone) {
  weft::ThreadPool pool(2);
  const weft::ThreadPoolDevice device(&pool, 2);
  weft::Tensor<float, 2> a(6, 6);
  weft::Tensor<float, 2> b(6, 6);
  weft::Tensor<float, 1> v(6);
  a.setRandom();
  EXPECT_EQ(allocationsOf([&] { b = a + a; }), 0);
  EXPECT_EQ(allocationsOf([&] { b = b.shuffle({1, 0}); }), 0);
  EXPECT_EQ(allocationsOf([&] { v.device(device) = a.sum({1}); }), 0);
  EXPECT_EQ(allocationsOf([&] { b = a.cumsum(0); }), 0);
  EXPECT_EQ(allocationsOf([&] { b = a / a.sum({0}, weft::keepDims); }), 0);
  EXPECT_EQ(allocationsOf([&] { b = a.slice({1, 1}, {4, 4}).pad({{1, 1}, {1, 1}}); }), 0);
  EXPECT_EQ(allocationsOf([&] { b = a.contract(a, {{1, 0}}); }), 0);
  const auto chain = [&] { b += weft::einsum<"ij,jk,kl->il">(a, a, a); };
  EXPECT_GT(allocationsOf(chain), 0);  // Its order is remembered.
  EXPECT_EQ(allocationsOf(chain), 0);
}

TEST(Allocation, FixedTensorsGoByTheirDefinition) {
  weft::TensorFixedSize<int, weft::Sizes<2, 2>> a;
  weft::TensorFixedSize<int, weft::Sizes<2>> v;
  a.setValues({{1, 2}, {3, 4}});
  EXPECT_EQ(allocationsOf([&] { a = a.shuffle({1, 0}) * 10 + a; }), 0);
  EXPECT_EQ(allocationsOf([&] { v = a.sum({1}); }), 0);
  EXPECT_EQ(v(0), 11 + 32);
  EXPECT_EQ(v(1), 23 + 44);
  EXPECT_THROW(v = a.chip(2, 0), weft::ShapeError);
}

}  // namespace
