// An assignment fits a small thread's stack. This file is optimised, as users' programs are.
#include <gtest/gtest.h>
#include <pthread.h>

#include <weft/Tensor>

namespace {

/// The most bytes of a thread's stack that some work has touched.
std::ptrdiff_t stackOf(std::function<void()> work) {
  constexpr std::size_t kBytes = 1 << 20;
  constexpr char kUntouched = 0x5A;
  std::vector<char> stack(kBytes, kUntouched);
  pthread_attr_t attributes;
  pthread_t thread{};
  const auto run = [](void* given) -> void* { return (*static_cast<std::function<void()>*>(given))(), nullptr; };
  EXPECT_EQ(pthread_attr_init(&attributes), 0);
  EXPECT_EQ(pthread_attr_setstack(&attributes, stack.data(), kBytes), 0);
  EXPECT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
  EXPECT_EQ(pthread_join(thread, nullptr), 0);
  pthread_attr_destroy(&attributes);
  return stack.end() - std::find_if(stack.begin(), stack.end(), [](char byte) { return byte != kUntouched; });
}

TEST(Stack, AnAssignmentTakesUnder64Kilobytes) {
  for (const int edge : {20, 300}) {
    weft::Tensor<float, 2> x(edge, edge);
    weft::Tensor<float, 2> y;
    weft::Tensor<float, 1> v;
    x.setRandom();
    EXPECT_LT(stackOf([&] { y = weft::softmax(weft::layerNorm(x.shuffle({1, 0}))); }), 64000);
    EXPECT_LT(stackOf([&] { v = (x.shuffle({1, 0}) + x).contract(x.chip(0, 0), {{0, 0}}); }), 64000);
    EXPECT_GT(stackOf([&] { y = x.contract(x, {{0, 0}}); }), 8000);
  }
}

}  // namespace
