// Who owns a pending error, a plan, a pool and what a graph refers to.
#include <future>

#include "test/support/graph.h"
#include "test/support/values.h"

namespace test {
namespace {

class Lifetimes : public ValueTest<weft::GpuDevice> {
 public:
  using Vector = weft::GpuTensor<float, 1>;

  static auto badGather(const Vector& x) { return weft::gather(x, weft::arange(3) * 5); }

  static double megabytesInUse() {
    std::size_t free = 0;
    std::size_t total = 0;
    EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
    return static_cast<double>(total - free) / 1e6;
  }
};

TEST_F(Lifetimes, ABadIndexReachesAReaderOnAnotherDeviceAfterItsOwnIsGone) {
  const Vector x = repeated<float>(3, 1);
  const auto memory = filled<float, 1>({3}, 0);
  {
    const weft::GpuDevice writer;
    weft::TensorMap(memory).device(writer) = badGather(x);
    ASSERT_EQ(cudaStreamSynchronize(writer.stream()), cudaSuccess);
  }
  const weft::GpuDevice reader;
  EXPECT_NO_THROW(Vector(reader, weft::arange(3.F)).toHost());
  const Vector derived = weft::evaluate(reader, memory + 1);
  EXPECT_TRUE(fails<weft::IndexError>("index 5", [&] { derived.toHost(); }));
  EXPECT_NO_THROW(device().synchronize());
}

TEST_F(Lifetimes, EveryThreadThatReadsABadResultHearsOfIt) {
  const weft::GpuDevice gpu;
  Vector out(gpu, 3);
  out = badGather(repeated<float>(3, 1));
  EXPECT_THROW(std::async(std::launch::async, [&] { gpu.synchronize(); }).get(), weft::IndexError);
  EXPECT_THROW(out.toHost(), weft::IndexError);
  EXPECT_THROW(std::async(std::launch::async, [&] { out.sum().item(); }).get(), weft::IndexError);
  out.setZero();
  EXPECT_NO_THROW(std::async(std::launch::async, [&] { out.toHost(); }).get());
}

TEST_F(Lifetimes, ShortLivedDevicesLeaveNothingBehind) {
  Vector x = repeated<float>(3, 1);
  const auto work = [&] { x.device(weft::GpuDevice()) = weft::gather(x, weft::arange(3)); };
  work();
  const double before = megabytesInUse();
  for (int i = 0; i < 5000; ++i) work();
  EXPECT_EQ(values(x), std::vector<float>(3, 1));
  EXPECT_LT(megabytesInUse(), before + 8);
}

TEST_F(Lifetimes, PlansAreBoundedAndPoolsGiveBack) {
  std::optional<weft::GpuDevice> gpu(std::in_place);
  const auto transform = [&](Index length) {
    weft::GpuTensor<std::complex<float>, 1> z(*gpu, length);
    z = z.constant(1).fft<weft::BothParts, weft::FFT_FORWARD>({0});
    ASSERT_TRUE(isNear(z.chip(0, 0).item(), static_cast<double>(length), 1e-4));
  };
  for (Index length = 200001; length < 200041; length += 2) transform(length);
  const double before = megabytesInUse();
  for (Index length = 200041; length < 200161; length += 2) transform(length);
  EXPECT_LT(megabytesInUse(), before + 100);
  Vector(*gpu, Index{1} << 28).setZero();
  gpu.reset();
  EXPECT_LT(megabytesInUse(), before + 100);
}

TEST_F(Lifetimes, EachReplayDrawsAFreshMask) {
  const Vector x = repeated<float>(4000, 1);
  Vector sums = repeated<float>(4000, 0);
  Vector seeded = sums;
  replayTwice(device(), [&] {
    sums += weft::dropout(x, 0.5);
    seeded += weft::dropout(x, 0.5, {.seed = 1});
  });
  EXPECT_NEAR(value((sums == 2).mean()), 0.5, 0.05);
  EXPECT_EQ(value((seeded == 2).sum()), 0);
}

TEST_F(Lifetimes, AGraphKeepsWhatItReads) {
  Vector grown = repeated<float>(2, 1);
  Vector uploaded(device());
  Vector picked = repeated<float>(2, 0);
  replayTwice(device(), [&] {
    grown = grown.pad({{1, 0}}, 7);
    uploaded.fromHost(weft::arange(3.F) + 1);
    picked.device(weft::GpuDevice(device().stream())) += weft::gather(Vector(grown * 2), weft::arange(2));
    EXPECT_TRUE(fails<weft::DeviceError>("while a graph is captured", [&] { grown.toHost(); }));
  });
  EXPECT_EQ(values(grown), (std::vector<float>{7, 1, 1}));
  EXPECT_EQ(values(uploaded), (std::vector<float>{1, 2, 3}));
  EXPECT_EQ(values(picked), (std::vector<float>{28, 4}));
}

TEST_F(Lifetimes, APerThreadStreamStaysWithItsThread) {
  Vector x(weft::GpuDevice(cudaStreamPerThread), 3);
  x.setZero();
  EXPECT_TRUE(
      fails<weft::DeviceError>("cudaStreamPerThread", [&] { std::async(std::launch::async, [&] { x += 1; }).get(); }));
}

TEST_F(Lifetimes, AStreamMayBeCreatedAfterItsDevice) {
  cudaStream_t stream = nullptr;
  const weft::GpuStreamDevice named(&stream);
  const weft::GpuDevice gpu(&named);
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  EXPECT_EQ(gpu.stream(), stream);
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

TEST_F(Lifetimes, TheCpuRefusesAMapOfGpuMemory) {
  auto map = filled<float, 1>({3}, 0);
  weft::Tensor<float, 1> host(3);
  EXPECT_TRUE(fails<weft::DeviceError>("is in GPU memory", [&] { map = host.setZero(); }));
  EXPECT_TRUE(fails<weft::DeviceError>("is in GPU memory", [&] { host = map + 1; }));
}

}  // namespace
}  // namespace test
