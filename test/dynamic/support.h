#pragma once

#include "../ops/support.h"

namespace test {

template <class Device>
class DynamicTest : public DeviceTest<Device> {
 public:
  template <class T = float>
  static weft::DynamicTensorOn<Device, T> dynamic(const Naive& values) {
    weft::DynamicTensor<T> host(values.extents);
    std::transform(values.values.begin(), values.values.end(), host.data(), fromValue<T>);
    return weft::toDevice(deviceOf<Device>(), host);
  }

  template <weft::DynamicLike X>
  static Naive valuesIn(const X& x) {
    const auto host = weft::toHost(deviceOf<Device>(), x);
    Naive values;
    values.extents = host.dimensions();
    std::transform(host.data(), host.data() + host.size(), std::back_inserter(values.values),
                   toValue<typename X::Scalar>);
    return values;
  }
};

}  // namespace test

#define WEFT_DYNAMIC_SUITE(Name)                    \
  template <class Device>                           \
  class Name : public test::DynamicTest<Device> {}; \
  TYPED_TEST_SUITE(Name, test::Devices, )
