#include "test/support/devices.h"

namespace {
using namespace test;

WEFT_DEVICE_SUITE(Explain);

std::string logOf(const std::function<void()>& work) {
  const weft::detail::Listeners before = weft::detail::listeners;
  weft::detail::listeners.areThere = weft::detail::listeners.wantLog = true;
  testing::internal::CaptureStderr();
  work();
  weft::detail::listeners = before;
  return testing::internal::GetCapturedStderr();
}

TYPED_TEST(Explain, TheLogHasTheKernelsThatExplainGives) {
  const test::AsIfLarge planned;
  const auto x = this->template filled<float, 2>({30, 20}, 1);
  auto y = this->template filled<float, 1>({20}, 0);
  std::ostringstream plan;
  plan << weft::explain(this->device(), y, x.sum({0}));
  EXPECT_EQ(logOf([&] { y.device(this->device()) = x.sum({0}); }),
            "weft: " + plan.str().substr(0, plan.str().find("temporaries")));
  EXPECT_TRUE(logOf([&] { y.device(this->device()) = y + y; }).starts_with("weft: elementwise [20]: "));
  EXPECT_NE(logOf([&] { y.device(this->device()) = y.reverse({true}); }).find("temporary: 80 bytes"),
            std::string::npos);
  EXPECT_TRUE(matches(this->valueOf(y), Naive({20}, [](const Indices&) { return 60; })));
}

template <class Device, class Destination, class Source>
std::string expectLogAsExplained(const Device& device, Destination&& destination, const Source& source) {
  std::ostringstream plan;
  plan << weft::explain(device, destination, source);
  std::istringstream log(logOf([&] { destination.device(device) = source; }));
  std::string kernels;
  for (std::string line; std::getline(log, line);) {
    if (!line.starts_with("weft: temporary")) kernels += line.substr(std::strlen("weft: ")) + '\n';
  }
  EXPECT_EQ(kernels, plan.str().substr(0, plan.str().find("temporaries")));
  return kernels;
}

TYPED_TEST(Explain, GivesTheDirectPathsToo) {
  const auto& device = this->device();
  auto x = this->template filled<float, 2>({6, 6}, 1);
  auto total = this->template filled<float, 0>({}, 0);
  const std::string all = expectLogAsExplained(device, x, x + x) + expectLogAsExplained(device, total, x.sum()) +
                          expectLogAsExplained(device, x, x.contract(x, {{1, 0}}));
  if (std::is_same_v<TypeParam, weft::DefaultDevice>) {
    EXPECT_EQ(all, "elementwise [36]: direct\nreduce [36]: direct\nsmall [36]: direct\n");
  }
  const weft::TensorMap<weft::Tensor<float, 1>> head(x.data(), 35);
  weft::TensorMap<weft::Tensor<float, 1>> tail(x.data() + 1, 35);
  EXPECT_NE(expectLogAsExplained(device, tail, head + head).find("copy"), std::string::npos);
  EXPECT_EQ(weft::explain(device, tail, head + head).temporaryBytes, 140);
}

TYPED_TEST(Explain, TemporariesThatDoNotLiveTogetherShareMemory) {
  constexpr Index kBytes = 4096 * sizeof(float);
  auto x = this->template filled<float, 1>({4096}, 1);
  const auto once = [](const auto& values) { return (values + values).eval(); };
  const auto chain = once(once(once(once(x)))) + x;
  const weft::Plan plan = weft::explain(this->device(), x, chain);
  EXPECT_EQ(std::tuple(plan.temporaries, plan.temporaryBytes, plan.workspaceBytes),
            std::tuple(4, 4 * kBytes, 2 * kBytes));
  expectLogAsExplained(this->device(), x, chain);
  EXPECT_TRUE(matches(this->valueOf(x), Naive({4096}, [](const Indices&) { return 17; })));
}

}  // namespace
