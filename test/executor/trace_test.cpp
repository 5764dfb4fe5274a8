#include "test/support/devices.h"

namespace {
using namespace test;

WEFT_DEVICE_SUITE(Trace);

std::string logOf(const std::function<void()>& work) {
  const weft::detail::Listeners before = weft::detail::listeners;
  weft::detail::listeners.areThere = weft::detail::listeners.wantLog = true;
  testing::internal::CaptureStderr();
  work();
  weft::detail::listeners = before;
  return testing::internal::GetCapturedStderr();
}

TYPED_TEST(Trace, TheLogHasTheKernelsThatExplainGives) {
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

}  // namespace
