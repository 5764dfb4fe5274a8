#include <future>

#include "test/support/devices.h"

namespace test {
namespace {

using Vector = weft::Tensor<float, 1>;

class ThreadPool : public testing::Test {
 public:
  ThreadPool() { zeros.setZero(); }

  weft::ThreadPool pool{2};
  weft::ThreadPoolDevice device{&pool, 2};
  Vector zeros{1 << 20};
};

struct Throws {
  float operator()(Index i) const { return i == 900000 ? throw std::domain_error("element 900000") : 0; }
};

TEST_F(ThreadPool, ItsOwnTasksMayEvaluate) {
  std::array<Vector, 2> tensors{zeros, zeros};
  weft::Barrier started(2);
  weft::Barrier finished(2);
  for (Vector& a : tensors) {
    device.enqueue_with_barrier(&finished, [&] {
      started.Notify();
      a.device(device) = a.exp();
    });
  }
  started.Wait();
  finished.Wait();
  for (const Vector& a : tensors) EXPECT_EQ(a.sum().item(), 1 << 20);
}

TEST_F(ThreadPool, AFunctorMayEvaluate) {
  const auto nested = [&](Index i) { return i % 200000 == 0 ? weft::evaluate(device, (zeros + 1).sum())() : 0; };
  EXPECT_EQ(weft::evaluate(device, zeros.nullaryExpr(nested).sum())(), 6 << 20);
}

TEST_F(ThreadPool, AFunctorsExceptionReachesTheCaller) {
  EXPECT_TRUE(fails<std::domain_error>("element 900000", [&] { zeros.device(device) = zeros.nullaryExpr(Throws()); }));
  EXPECT_TRUE(
      fails<std::domain_error>("element 900000", [&] { weft::evaluate(device, zeros.nullaryExpr(Throws()).sum()); }));
  EXPECT_EQ(weft::evaluate(device, (zeros + 1).sum())(), 1 << 20);
}

TEST_F(ThreadPool, AsynchronousAssignmentCallsDone) {
  Vector out(zeros.size());
  weft::Barrier done(1);
  out.device(device, [&done, moveOnly = std::make_unique<int>()] { done.Notify(); }) = Vector(zeros + 1).cumsum(0);
  done.Wait();
  EXPECT_EQ(out(out.size() - 1), 1 << 20);

  std::promise<bool> hasFailed;
  out.device(device, [&](const std::exception_ptr& error) { hasFailed.set_value(error != nullptr); }) =
      out.nullaryExpr(Throws());
  EXPECT_TRUE(hasFailed.get_future().get());
  EXPECT_TRUE(fails("the destination is", [&] { out.device(device, [] {}) = zeros.slice({0}, {1}); }));
}

TEST_F(ThreadPool, ThreadsMayShareADevice) {
  const auto square = zeros.slice({0}, {200 * 200}).reshape({200, 200}) + 1;
  const auto work = [&] { return weft::evaluate(device, square.contract(square, {{1, 0}}).sum())(); };
  auto other = std::async(std::launch::async, work);
  EXPECT_EQ(work(), 8e6);
  EXPECT_EQ(other.get(), 8e6);
}

TEST_F(ThreadPool, ParallelForCoversEachIndexOnce) {
  std::vector<int> visits(1001);
  const weft::TensorOpCost cost(4, 4, 1e6 * weft::TensorOpCost::AddCost<float>(), true, 4);
  EXPECT_EQ((cost + 2 * weft::TensorOpCost(1, 2, 3)).bytes_stored(), 8);
  device.parallelFor(
      1001, cost, [](Index size) { return (size + 7) / 8 * 8; },
      [&](Index first, Index last) {
        EXPECT_EQ(first % 8, 0);
        EXPECT_LT(last - first, 1001);
        for (Index i = first; i < last; ++i) ++visits[i];
      });
  device.parallelFor(1001, weft::TensorOpCost(0, 0, 1), [&](Index first, Index last) {
    EXPECT_EQ(device.currentThreadId(), -1) << "cheap work stays on the calling thread";
    for (Index i = first; i < last; ++i) ++visits[i];
  });
  EXPECT_EQ(visits, std::vector(1001, 2));
}

TEST_F(ThreadPool, TemporariesComeFromItsAllocator) {
  struct Counting : weft::Allocator {
    void* allocate(std::size_t bytes) const override { return ++allocated, std::malloc(bytes); }
    void deallocate(void* block) const override { ++freed, std::free(block); }
    mutable int allocated = 0;
    mutable int freed = 0;
  } allocator;
  zeros.device(weft::ThreadPoolDevice(&pool, 2, &allocator)) = zeros.reverse({true});
  EXPECT_EQ(allocator.allocated, 1);
  EXPECT_EQ(allocator.freed, 1);
  EXPECT_TRUE(fails<weft::DeviceError>("threads, 0, is not positive", [&] { weft::ThreadPoolDevice(&pool, 0); }));
}

}  // namespace
}  // namespace test
