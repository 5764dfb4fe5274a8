// Vectors in their own scalar type, for values that a double does not hold exactly.
#pragma once

#include "devices.h"

namespace test {

template <class Device>
class ValueTest : public DeviceTest<Device> {
 public:
  template <class T>
  static weft::TensorOn<Device, T, 1> vector(const std::vector<T>& values) {
    weft::Tensor<T, 1> host(std::ssize(values));
    std::copy(values.begin(), values.end(), host.data());
    return weft::toDevice(deviceOf<Device>(), host);
  }
  template <class T>
  static auto repeated(Index count, double value) {
    return vector(std::vector<T>(count, fromValue<T>(value)));
  }

  /// Stored by plain assignment in a tensor of T, by default the expression's own type.
  template <class T = void, class Expression>
  static auto values(const Expression& expression) {
    using Stored = std::conditional_t<std::is_void_v<T>, typename Expression::CoeffReturnType, T>;
    auto out = weft::detail::tensorOn<Stored, weft::ColMajor>(
        deviceOf<Device>(), arrayOf<Expression::NumDimensions>(extentsOf(expression)));
    out.device(deviceOf<Device>()) = expression;
    const auto host = weft::toHost(deviceOf<Device>(), out);
    return std::vector<Stored>(host.data(), host.data() + host.size());
  }
  template <class T = void, class Expression>
  static auto value(const Expression& expression) {
    const auto all = values<T>(expression);
    return typename decltype(all)::value_type(all.at(0));
  }
};

/// Within a relative tolerance, however small or large the values are.
inline testing::AssertionResult isNear(Value actual, Value expected, double tolerance = 2e-6) {
  if (actual == expected || std::abs(actual - expected) <= tolerance * std::abs(expected))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << " is not near " << expected;
}

}  // namespace test

#define WEFT_VALUE_SUITE(Name)                    \
  template <class Device>                         \
  class Name : public test::ValueTest<Device> {}; \
  TYPED_TEST_SUITE(Name, test::Devices, )
