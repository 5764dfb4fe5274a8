#include "test/support/values.h"

namespace test {
namespace {

WEFT_VALUE_SUITE(Record);

TYPED_TEST(Record, StatementsRunOnlyWhenTheRecordingDoes) {
  auto x = this->template vector<float>({1, 2, 3});
  const weft::Recording step = weft::record(this->device(), [&] {
    const auto twice = weft::evaluate(this->device(), x + x);
    x.device(this->device()) = twice + x.reverse({true});
  });
  EXPECT_EQ(this->values(x), (std::vector<float>{1, 2, 3}));
  step.run();
  step.run();
  EXPECT_EQ(this->values(x), (std::vector<float>{17, 18, 19}));
}

TYPED_TEST(Record, EachRunDrawsFreshNumbers) {
  auto x = this->template repeated<float>(8, 0);
  const auto draw = weft::record(this->device(), [&] { x.device(this->device()) = x.random(); });
  draw.run();
  const auto first = this->values(x);
  draw.run();
  EXPECT_NE(this->values(x), first);
}

TYPED_TEST(Record, APositionInATensorAdvancesUntilItIsABadIndex) {
  const auto& device = this->device();
  auto cache = this->template repeated<float>(3, 0);
  auto position = this->template vector<int>({0});
  const auto step = weft::record(device, [&] {
    cache.device(device) = weft::scatter(cache, position, position.template cast<float>() + 10);
    position.device(device) += 1;
  });
  for (int i = 0; i < 3; ++i) step.run();
  EXPECT_EQ(this->values(cache), (std::vector<float>{10, 11, 12}));
  for (int i = 0; i < 2; ++i) {
    position.device(device) = position.constant(3 + i);
    EXPECT_TRUE(fails<weft::IndexError>("index " + std::to_string(3 + i), [&] { step.run(), this->values(cache); }));
  }
}

#if defined(__CUDACC__)
TYPED_TEST(Record, ItKeepsTheTensorsThatItUses) {
  constexpr Index kSize = 1 << 20;
  auto total = this->template repeated<float>(kSize, 0);
  std::optional<weft::Recording> step;
  {
    const weft::GpuDevice other;
    const weft::GpuTensor<float, 1> near = this->template repeated<float>(kSize, 2);
    const weft::GpuTensor<float, 1> far(other, near);
    step = weft::record(this->device(), [&] { total += near + far; });
  }
  this->device().synchronize();
  std::vector<weft::GpuTensor<float, 1>> newer;
  for (int i = 0; i < 4; ++i) newer.push_back(this->template repeated<float>(kSize, 100));
  step->run();
  step.reset();
  EXPECT_EQ(this->value(total.maximum()), 4);
}

TYPED_TEST(Record, AnInputMustEndWithItsOwnMemory) {
  auto x = this->template vector<float>({1, 2});
  auto next = x;
  const auto steps = [&](int count) {
    return weft::record(this->device(), [&] {
      for (int i = 0; i < count; ++i) next = x + 1, swap(x, next);
    });
  };
  const auto twice = steps(2);
  twice.run();
  twice.run();
  EXPECT_EQ(this->values(x), (std::vector<float>{5, 6}));
  EXPECT_TRUE(fails<weft::Error>("left with other memory", [&] { steps(1); }));
  const auto grow = [&] { x = x.concatenate(x, 0); };
  EXPECT_TRUE(fails<weft::Error>("left with other memory", [&] { weft::record(this->device(), grow); }));
}

TYPED_TEST(Record, TemporariesShareMemoryAndNoNodeAllocates) {
  auto x = this->template repeated<float>(1 << 22, 1);
  const auto freeBytes = [] {
    std::size_t free = 0;
    std::size_t all = 0;
    EXPECT_EQ(cudaMemGetInfo(&free, &all), cudaSuccess);
    return static_cast<double>(free);
  };
  const double before = freeBytes();
  const auto step = weft::record(this->device(), [&] {
    for (int i = 0; i < 1000; ++i) x = x.reverse({true});
    cudaStreamCaptureStatus status{};
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamGetCaptureInfo(this->device().stream(), &status, nullptr, &graph), cudaSuccess);
    std::size_t nodes = 0;
    ASSERT_EQ(cudaGraphGetNodes(graph, nullptr, &nodes), cudaSuccess);
    EXPECT_EQ(nodes, 2000U);  // into the temporary, and back
  });
  step.run();
  EXPECT_EQ(this->value(x.sum()), 1 << 22);
  EXPECT_LT(before - freeBytes(), 8e9);  // Other tests may run beside this one, but 1000 temporaries would be 17 GB.
}

TYPED_TEST(Record, WhatCannotBeRecordedThrowsAndLeavesTheDeviceUsable) {
  const auto& gpu = this->device();
  auto x = this->template vector<float>({1, 2});
  const auto nothing = weft::record(gpu, [] {});
  EXPECT_TRUE(fails<weft::DeviceError>("cannot wait", [&] { weft::record(gpu, [&] { x += 1, x.toHost(); }); }));
  EXPECT_TRUE(
      fails<weft::DeviceError>("cannot hold another", [&] { weft::record(gpu, [&] { weft::record(gpu, [] {}); }); }));
  EXPECT_TRUE(fails<weft::DeviceError>("inside another", [&] { weft::record(gpu, [&] { nothing.run(); }); }));
  EXPECT_TRUE(
      fails<weft::DeviceError>("default stream", [&] { weft::record(weft::GpuDevice(cudaStream_t{}), [] {}); }));
  nothing.run();
  EXPECT_EQ(this->values(x), (std::vector<float>{1, 2}));
}
#endif

}  // namespace
}  // namespace test
