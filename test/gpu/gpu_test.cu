// What only a GPU has: its tensors, streams, graphs, plans and launch settings.
#include <future>
#include <list>

#include "test/support/graph.h"

namespace test {
namespace {

using weft::GpuDevice;
using weft::GpuTensor;
using weft::keepDims;
using weft::KernelFamily;
using Matrix = GpuTensor<float, 2>;

class Gpu : public DeviceTest<GpuDevice> {
 public:
  static Naive naiveOf(const Matrix& matrix) {
    const auto host = matrix.toHost();
    return {extentsOf(host), [&](const Indices& at) { return host(at[0], at[1]); }};
  }

  static Matrix upload(const GpuDevice& gpu, const Naive& values) {
    weft::Tensor<float, 2, weft::RowMajor> host(arrayOf<2>(values.extents));
    forEachElement(values.extents, [&](const Indices& at) { host(at[0], at[1]) = fromValue<float>(values(at)); });
    return {gpu, host};
  }

  /// One assignment for each family of kernels.
  static void runEveryFamily(const GpuDevice& gpu, const Matrix& x, std::vector<Matrix>& out) {
    out[0].device(gpu) = x + x;
    out[1].device(gpu) = x.shuffle({1, 0});
    out[2].device(gpu) = x.sum({0}, keepDims);
    out[3].device(gpu) = x.cumsum(0);
    out[4].device(gpu) = x - x.sum({1}, keepDims);
    out[5].device(gpu) = x.contract(x, {{0, 0}});
    out[6].device(gpu) = x.convolve(x.slice({0, 0}, {3, 2}), {0, 1});
  }

  void checkEveryFamily(const GpuDevice& gpu, const std::function<void(const std::function<void()>&)>& through) {
    const Naive a = random.integers({9001, 12});
    const std::vector<Naive> expected{a.zip(a, std::plus()),
                                      a.shuffle({1, 0}),
                                      a.sum({0}),
                                      a.scan(0, 0, std::plus(), false),
                                      a.zip(a.sum({1}), std::minus()),
                                      a.shuffle({1, 0}).contract(a, 1),
                                      a.convolve(a.pick({0, 0}, {3, 2}, {1, 1}), {0, 1})};
    const Matrix x = upload(gpu, a);
    std::vector<Matrix> out;
    for (const Naive& value : expected) out.emplace_back(gpu, arrayOf<2>(value.extents)).setConstant(-1);
    through([&] { runEveryFamily(gpu, x, out); });
    for (std::size_t i = 0; i < out.size(); ++i) EXPECT_TRUE(matches(naiveOf(out[i]), expected[i])) << "family " << i;
  }

  void checkEveryFamily(const GpuDevice& gpu) {
    checkEveryFamily(gpu, [](const std::function<void()>& work) { work(); });
  }
};

class ScopedVariable {
 public:
  ScopedVariable(std::string name, const char* value) : name_(std::move(name)) { setenv(name_.c_str(), value, 1); }
  ~ScopedVariable() { unsetenv(name_.c_str()); }

 private:
  std::string name_;
};

// First, so that a run of the whole file also captures every kernel on its first use.
TEST_F(Gpu, AssignmentsReplayFromAGraph) {
  const GpuDevice gpu;
  checkEveryFamily(gpu, [&](const std::function<void()>& work) { replayTwice(gpu, work); });
  const Naive a = random.integers({300, 300});
  const Matrix x = upload(gpu, a);
  Matrix square(gpu, 300, 300);
  replayTwice(gpu, [&] { square = x.contract(x, {{1, 0}}); });
  EXPECT_TRUE(matches(naiveOf(square), a.contract(a, 1)));
}

TEST_F(Gpu, TensorsCopyDeeplyResizeAndOutliveTheirHandle) {
  const Naive a = random.integers({3, 5});
  Matrix x = upload(GpuDevice::onGpu(0), a);
  const Matrix copy = x;
  x = x.shuffle({1, 0});
  x += x;
  EXPECT_TRUE(matches(naiveOf(copy), a));
  EXPECT_TRUE(matches(naiveOf(x), a.zip(a, std::plus()).shuffle({1, 0})));
  const auto lazy = Matrix(copy) + copy;
  EXPECT_EQ(weft::evaluate(lazy).sum().item(), 2 * a.sum({0, 1}).values[0].real());
}

TEST_F(Gpu, UnreachableMemoryIsAnErrorThatLeavesTheDeviceUsable) {
  Matrix x = upload(device(), Naive({1, 2}, {1, 2}));
  weft::Tensor<float, 2> host(1, 2);
  EXPECT_TRUE(fails<weft::DeviceError>("cannot reach the tensor [1, 2], which is in host memory", [&] { x = host; }));
  EXPECT_TRUE(fails<weft::DeviceError>("host memory", [&] { host.device(device()) = x; }));
  EXPECT_TRUE(fails<weft::DeviceError>("the CPU cannot reach the GpuTensor [1, 2]", [&] { host = x; }));
  EXPECT_TRUE(fails<weft::DeviceError>("there is no GPU 99", [] { GpuDevice::onGpu(99); }));
  EXPECT_EQ(x.sum().item(), 3);
}

TEST_F(Gpu, RunningOutOfMemoryLeavesTheDeviceUsable) {
  Matrix x = upload(device(), Naive({1, 2}, {1, 2}));
  EXPECT_TRUE(fails<weft::DeviceError>("out of memory", [&] { x = x.broadcast({1 << 20, 1 << 20}); }));
  EXPECT_TRUE(fails<weft::DeviceError>("out of memory", [&] { x.broadcast({1 << 20, 1 << 20}).eval().sum().item(); }));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(x.sum().item(), 3);
}

TEST_F(Gpu, PrecisionIsASettingOfTheDevice) {
  for (const Index side : {40, 300}) {
    // Every sum is one term with 24 significant bits.
    const Matrix a = upload(device(), Naive({side, side}, [](const Indices&) { return 1 + 0x1p-12 + 0x1p-20; }));
    const Matrix identity =
        upload(device(), Naive({side, side}, [](const Indices& at) { return at[0] == at[1] ? 1.0 : 0.0; }));
    const auto valueWith = [&](weft::Precision precision) {
      return weft::evaluate(device().with(precision), a.contract(identity, {{1, 0}})).toHost()(3, 5);
    };
    EXPECT_EQ(valueWith(weft::Precision::Full), 1 + 0x1p-12 + 0x1p-20);
    EXPECT_EQ(valueWith(weft::Precision::Ieee), 1 + 0x1p-12 + 0x1p-20);
    const float rough = valueWith(weft::Precision::Tf32);
    EXPECT_TRUE(rough == 1 || rough == 1 + 0x1p-12 + 0x1p-20) << rough;
  }
  // Rounding pays where arithmetic is the bound.
  const auto a = filled<float, 2>({2048, 2048}, 1 + 0x1p-12);
  const Matrix squared = weft::evaluate(device().with(weft::Precision::Tf32), a.contract(a, {{1, 0}}));
  const bool hasTf32 = device().majorDeviceVersion() >= 8 && std::max({__CUDA_ARCH_LIST__}) >= 800;
  EXPECT_EQ(squared.toHost()(3, 5) == 2048, hasTf32);
}

struct SlowlyAddOne {
  __device__ float operator()(float x) const {
    for (int i = 0; i < 20; ++i) __nanosleep(1'000'000);
    return x + *one;
  }
  const float* const one;
};

TEST_F(Gpu, UseOnAnotherStreamIsOrdered) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  {
    const weft::CudaStreamDevice adopted(&stream);
    const GpuDevice other(&adopted);
    const auto one = filled<float, 1>({1}, 1);
    Matrix x = upload(device(), Naive({1, 1}, {1}));
    for (int round = 0; round < 2; ++round) {
      x = x.unaryExpr(SlowlyAddOne{one.data()});
      x.device(other) = x + x;
      x.device(other) = x.unaryExpr(SlowlyAddOne{one.data()});
      x = x + x;
    }
    EXPECT_EQ(x.toHost()(0, 0), 46);
  }
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

TEST_F(Gpu, ThreadsMayShareADevice) {
  const auto work = [] {
    Matrix x(device(), 50000, 3);
    x.setConstant(1);
    float total = 0;
    for (int i = 0; i < 20; ++i) total += x.sum().item();
    return total;
  };
  auto other = std::async(std::launch::async, work);
  EXPECT_EQ(work(), 3e6);
  EXPECT_EQ(other.get(), 3e6);
}

__global__ void multiplyEach(float* data) {
  weft::TensorMap<weft::Tensor<float, 2>> own(data + 4 * threadIdx.x, 2, 2);
  const weft::TensorFixedSize<float, weft::Sizes<2, 2>> copy = own;
  own = copy.contract(copy.shuffle({1, 0}), {{1, 0}}) - copy.sum({0}, weft::KeepDims{});
  own.chip<0>(1) += copy.maximum().item();
}

TEST_F(Gpu, ExpressionsWorkInsideAUsersKernel) {
  Matrix x = upload(device(), Naive({4, 2}, {1, 1, 3, 0, 2, 0, 4, 1}));
  multiplyEach<<<1, 2, 0, device().stream()>>>(x.data());
  EXPECT_TRUE(matches(naiveOf(x), Naive({4, 2}, {1, 0, 11, 0, 5, -1, 23, 1})));
}

TEST_F(Gpu, RowWorkIsOneKernelWithNoTemporary) {
  Matrix x(device(), 4096, 512);
  const Matrix gain(device(), 4096, 1);
  const auto isOneKernel = [&](const char* name, const auto& expression) {
    const weft::Plan plan = weft::explain(device(), x, expression);
    EXPECT_TRUE(plan.kernels.size() == 1 && plan.kernels[0].name == name && plan.temporaries == 0) << plan;
  };
  const auto shifted = x - x.maximum({0}, keepDims);
  isOneKernel("rows", shifted - shifted.exp().sum({0}, keepDims).log());
  isOneKernel("rows", x * (x.square().mean({1}, keepDims) + 1e-5F).rsqrt() * gain.broadcast({1, 512}));
  const auto stretched = [](const auto& reduced) { return reduced.eval().reshape({1, 512}).broadcast({4096, 1}); };
  const auto powers = (x - stretched(x.maximum({0}))).exp();
  isOneKernel("rows", powers * stretched(powers.sum({0}).inverse()));
  const auto groups = x.reshape({64, 64, 512});
  isOneKernel("rows", (groups - groups.sum({0}, keepDims)).reshape({4096, 512}));
  isOneKernel("scan", x.cumsum(0));
  const Matrix turned(device(), 512, 4096);
  isOneKernel("transpose", x + turned.shuffle({1, 0}));
  const Matrix larger(device(), 4098, 514);
  isOneKernel("convolution", larger.convolve(gain.slice({0, 0}, {9, 1}).reshape({3, 3}), {0, 1}));
}

TEST_F(Gpu, RowsThatNeedATeamOfBlocksReplayFromAGraph) {
  const Naive a = random.integers({100001, 3});
  Matrix x = upload(device(), a);
  const auto centred = x - x.sum({0}, keepDims);
  const weft::Plan plan = weft::explain(device(), x, centred);
  EXPECT_TRUE(plan.kernels.size() == 1 && plan.temporaryBytes < 1000) << plan;
  Matrix out(device(), 100001, 3);
  replayTwice(device(), [&] { out = centred; });
  EXPECT_TRUE(matches(naiveOf(out), a.zip(a.sum({0}), std::minus())));
}

TEST_F(Gpu, RowsOfManyTilesAgreeWithAnyNumberOfBlocks) {
  const ScopedVariable shared("WEFT_SHARED_MEM_SIZE_ROWS", "6000");
  const ScopedVariable block("WEFT_BLOCK_SIZE_ROWS", "64");
  for (int trial = 0; trial < 40; ++trial) {
    const ScopedVariable grid("WEFT_GRID_SIZE_ROWS", std::array{"1", "3", "40", "1000"}[trial % 4]);
    const GpuDevice gpu;
    const Index rows = random.between(1, trial % 5 == 0 ? 150 : 9);
    const Index length = random.between(1500, 1500 + 100000 / rows);
    const Index axis = random.between(0, 1);
    const Naive a = random.integers(axis == 0 ? Indices{length, rows} : Indices{rows, length}, -40, 40);
    Matrix x = upload(gpu, a);
    const auto shifted = x - x.sum({axis}, keepDims);
    const auto lifted = shifted - shifted.minimum({axis}, keepDims);
    const auto all = lifted + lifted.sum({axis}, keepDims);
    EXPECT_EQ(weft::explain(gpu, x, all).kernels.size(), 1U);
    x = all;
    const auto least = [](const Row& row) {
      return *std::min_element(row.begin(), row.end(), [](Value v, Value w) { return v.real() < w.real(); });
    };
    const Naive above = a.zip(a.reduce({axis}, least), std::minus());
    ASSERT_TRUE(matches(naiveOf(x), above.zip(above.sum({axis}), std::plus()))) << "trial " << trial;
  }
}

TEST_F(Gpu, LongRowsTakeFewPassesAndLittleScratch) {
  Matrix x(device(), 4'000'000, 3);
  const auto centred = x - x.sum({0}, keepDims);
  const weft::Plan plan = weft::explain(device(), x, centred + centred);
  EXPECT_LT(plan.bytes, 3.01 * 4 * static_cast<double>(x.size())) << plan;
  EXPECT_LT(plan.temporaryBytes, x.size() / 100) << plan;
}

TEST_F(Gpu, PoliciesChangeTheLaunchButNotTheResult) {
  using Policy = weft::ExecutionPolicy<128, 7>;
  static_assert(Policy::nt == 128 && Policy::vt == 7 && Policy::nv == 896 && Policy::numBlocks(897) == 2);
  EXPECT_EQ(device().with(Policy()).launchDims(KernelFamily::Reduce).block, 128);
  checkEveryFamily(device().with(Policy()));
  checkEveryFamily(device().with(weft::ExecutionPolicy<32, 1>()));
  checkEveryFamily(device().with(weft::ExecutionPolicy<1024, 32>()));
}

struct LaunchShape {
  __device__ float operator()(float) const { return static_cast<float>(gridDim.x * 10000 + blockDim.x); }
};

TEST_F(Gpu, WorksWithTheSharedMemoryOfATuringGpu) {
  std::list<ScopedVariable> variables;
  for (const char* family : weft::detail::kFamilyNames)
    variables.emplace_back(std::string("WEFT_SHARED_MEM_SIZE_") + family, "65536");
  const GpuDevice gpu;
  const Naive a = random.integers({150, 150}, -3, 3, true);
  auto z = tensor<std::complex<double>, 2>(a);
  z.device(gpu) = z.contract(z, {{1, 0}}).shuffle({1, 0}).cumsum(0) + z.shuffle({1, 0}) - z.sum({0}, keepDims);
  gpu.synchronize();
  const Naive sums = a.contract(a, 1).shuffle({1, 0}).scan(0, 0, std::plus(), false);
  EXPECT_TRUE(matches(valueOf(z), sums.zip(a.shuffle({1, 0}), std::plus()).zip(a.sum({0}), std::minus())));
}

TEST_F(Gpu, TheEnvironmentOverridesEachFamily) {
  const auto launchOn = [](const GpuDevice& gpu) {
    return Matrix(Matrix(gpu, 8960, 1).unaryExpr(LaunchShape())).toHost()(0, 0);
  };
  EXPECT_EQ(launchOn(device().with(weft::ExecutionPolicy<128, 7>())), 100128);

  std::list<ScopedVariable> variables;
  for (const std::string family :
       {"ELEMENTWISE", "TRANSPOSE", "REDUCE", "SCAN", "ROWS", "CONVOLUTION", "CONTRACTION"}) {
    variables.emplace_back("WEFT_GRID_SIZE_" + family, "3");
    variables.emplace_back("WEFT_BLOCK_SIZE_" + family, family == "CONTRACTION" ? "256" : "64");
    variables.emplace_back("WEFT_SHARED_MEM_SIZE_" + family, "60000");
  }
  const weft::LaunchDims dims = weft::launchDims(KernelFamily::Scan);
  EXPECT_EQ((std::array{dims.grid, dims.block, dims.sharedMemory}), (std::array{3, 64, 60000}));
  EXPECT_EQ(launchOn(GpuDevice()), 30064);
  checkEveryFamily(GpuDevice());
}

TEST_F(Gpu, UnusableOverridesNameTheVariableAndTheRange) {
  const auto refuses = [this](const char* name, const char* value, const char* message) {
    const ScopedVariable variable(name, value);
    EXPECT_TRUE(fails<weft::DeviceError>(name + std::string(message), [this] { checkEveryFamily(GpuDevice()); }));
  };
  refuses("WEFT_BLOCK_SIZE_REDUCE", "100", " is '100', but must be a power of two from 32 to 1024");
  refuses("WEFT_GRID_SIZE_SCAN", "many", " is 'many', but must be an integer from 1 to 2147483647");
  refuses("WEFT_SHARED_MEM_SIZE_TRANSPOSE", "16", " is 16, but this kernel needs from ");
}

}  // namespace
}  // namespace test
