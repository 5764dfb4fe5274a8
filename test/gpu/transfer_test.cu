#include "test/support/devices.h"

namespace {
using namespace test;

using Transfer = DeviceTest<weft::GpuDevice>;

/// Keeps a stream from going on until it is opened, or for five seconds.
class Gate {
 public:
  explicit Gate(const weft::GpuDevice& gpu) : gpu_(gpu) {
    const auto wait = [](void* self) {
      for (int i = 0; i < 5000 && !static_cast<Gate*>(self)->isOpen_; ++i) usleep(1000);
    };
    EXPECT_EQ(cudaLaunchHostFunc(gpu.stream(), wait, this), cudaSuccess);
  }
  ~Gate() {
    isOpen_ = true;
    gpu_.synchronize();
  }

 private:
  weft::GpuDevice gpu_;
  std::atomic<bool> isOpen_ = false;
};

TEST_F(Transfer, PinnedCopiesDoNotWaitAndKeepTheirOrder) {
  const weft::GpuDevice copier;
  weft::PinnedTensor<float, 2> in(300, 200);
  weft::PinnedTensor<float, 2> out(300, 200);
  weft::GpuTensor<float, 2> x(device(), 300, 200);
  in.setConstant(3);
  out.setZero();
  x = x + x;  // Loading a kernel may wait for the GPU.
  {
    const Gate gate(copier);
    weft::copyAsync(copier, x, in);
    x = x + x;
    weft::copyAsync(copier, out, x);
    EXPECT_EQ(out(299, 199), 0);
  }
  EXPECT_EQ(out(299, 199), 6);
  EXPECT_EQ((weft::PinnedTensor<float, 2>(out)(0, 0)), 6);
  EXPECT_TRUE(fails("is [2, 3] but the source is [300, 200]",
                    [&] { weft::copyAsync(copier, weft::PinnedTensor<float, 2>(2, 3), x); }));
}

TEST_F(Transfer, AGpuTensorIsSaved) {
  const std::string path = testing::TempDir() + "weft-gpu-" + std::to_string(::getpid()) + ".npy";
  weft::GpuTensor<float, 2> x(device(), 3, 2);
  weft::saveNpy(path, x.setConstant(2) + x);
  EXPECT_EQ((weft::loadNpy<float, 2>(path)(2, 1)), 4);
  std::remove(path.c_str());
}

}  // namespace
