// State and lifetimes that only the CPU has.
#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "test/support/devices.h"

namespace test {
namespace {

TEST(HostIdentity, NoiseUnderSoftmaxIsDrawnOnce) {
  weft::Tensor<float, 1> x(8);
  int calls = 0;
  const weft::Tensor<float, 1> shares = weft::softmax(x.setZero() + x.nullaryExpr([&] { return ++calls % 5; }));
  EXPECT_EQ(calls, 8);
  EXPECT_NEAR(shares.sum().item(), 1, 1e-6);
}

TEST(HostIdentity, AMutableFunctorMeetsTheElementsInOrder) {
  weft::Tensor<int, 1> x(100000);
  x.device(deviceOf<weft::ThreadPoolDevice>()) =
      x.setConstant(2).unaryExpr([sum = 0](int v) mutable { return sum += v; });
  EXPECT_TRUE((x == weft::arange(1, 100001) * 2).all().item());
}

TEST(HostIdentity, ATensorRefFollowsItsInputs) {
  weft::Tensor<float, 1> v(3);
  v.setValues({3, 1, 2});
  const weft::TensorRef<const weft::Tensor<float, 1>> sorted = weft::sort(v);
  EXPECT_EQ(sorted(0), 1);
  v(0) = -5;
  EXPECT_EQ(sorted(0), -5);
  v = weft::arange(5.F);
  EXPECT_EQ(sorted(4), 4);
  EXPECT_EQ(sorted.sum().item(), 10);
}

TEST(HostIdentity, TensorsMayMoveDuringAnAsynchronousAssignment) {
  weft::ThreadPool pool(1);
  weft::Notification hasMoved;
  weft::Notification isDone;
  pool.Schedule([&] { hasMoved.Wait(); });
  weft::Tensor<float, 1> v = weft::arange(4.F);
  weft::Tensor<float, 1> out(4);
  const weft::TensorRef<const weft::Tensor<float, 1>> doubled = v * 2;
  out.device(weft::ThreadPoolDevice(&pool, 1), [&] { isDone.Notify(); }) = v + doubled + weft::softmax(v.cumsum(0) * 0);
  const weft::Tensor<float, 1> input = std::move(v);
  const weft::Tensor<float, 1> result = std::move(out);
  hasMoved.Notify();
  isDone.Wait();
  EXPECT_EQ(result(3), 9.25);
}

#if !defined(_WIN32)
TEST(HostIdentity, ForkedWorkersDrawOtherNumbers) {
  const auto draw = [] { return weft::Tensor<std::uint64_t, 0>().setRandom()(); };
  draw();
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  std::array<std::uint64_t, 2> drawn{};
  for (std::uint64_t& number : drawn) {
    const pid_t worker = fork();
    if (worker == 0) {
      number = draw();
      _exit(write(ends[1], &number, sizeof(number)) > 0 ? 0 : 1);
    }
    ASSERT_GT(read(ends[0], &number, sizeof(number)), 0);
    waitpid(worker, nullptr, 0);
  }
  for (const int end : ends) close(end);
  EXPECT_NE(drawn[0], drawn[1]);
}
#endif

}  // namespace
}  // namespace test
