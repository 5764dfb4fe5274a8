#include <dlpack/dlpack.h>

#include "test/support/devices.h"

namespace {
using namespace test;

using GpuDLPack = DeviceTest<weft::GpuDevice>;

TEST_F(GpuDLPack, KeepsTheGpuAndTheElements) {
  weft::GpuTensor<float, 2> x(device(), 3, 2);
  x.setConstant(2);
  const float* elements = x.data();
  DLManagedTensor* managed = weft::toDLPack(std::move(x));
  EXPECT_EQ(managed->dl_tensor.device.device_type, kDLCUDA);
  EXPECT_TRUE(fails<weft::DeviceError>("is on GPU 0", [&] { weft::fromDLPack<float, 2>(managed); }));
  auto back = weft::fromDLPack<float, 2>(device(), managed);
  back = back + back;
  EXPECT_EQ(back.data(), elements);
  EXPECT_EQ(weft::toHost(device(), back)(2, 1), 4);
  EXPECT_TRUE(fails<weft::DeviceError>("CPU cannot reach", [&] { weft::Tensor<float, 2> host = back; }));

  DLManagedTensor* lent = weft::toDLPack(filled<float, 1>({4}, 1));
  EXPECT_EQ(lent->dl_tensor.device.device_type, kDLCUDA);
  lent->deleter(lent);
}

TEST_F(GpuDLPack, ARecordingKeepsATensorThatItReads) {
  static bool isDeleted = false;
  DLManagedTensor* lent = weft::toDLPack(filled<float, 1>({4}, 3));
  DLManagedTensor watched = *lent;
  watched.deleter = [](DLManagedTensor*) { isDeleted = true; };
  auto total = filled<float, 0>({}, 0);
  {
    const weft::Recording step =
        weft::record(device(), [&] { total.device(device()) = weft::fromDLPack<float, 1>(device(), &watched).sum(); });
    step.run();
    EXPECT_FALSE(isDeleted);
  }
  EXPECT_TRUE(isDeleted);
  EXPECT_TRUE(matches(valueOf(total), Naive({}, {12})));
  lent->deleter(lent);
}

}  // namespace
