#include "on_gpu.h"

namespace bench {
namespace {

const weft::GpuDevice& theGpu() {
  static const weft::GpuDevice gpu;
  return gpu;
}

}  // namespace

std::vector<Timing> runOnGpu(const Problem& problem, Type type) {
  constexpr std::array kByType{&runOnGpuAs<float>,
                               &runOnGpuAs<double>,
                               &runOnGpuAs<weft::half>,
                               &runOnGpuAs<weft::bfloat16>,
                               &runOnGpuAs<std::complex<float>>,
                               &runOnGpuAs<std::complex<double>>,
                               &runBytesOnGpu<std::int8_t>};
  return kByType.at(static_cast<std::size_t>(type))(theGpu(), problem);
}

double gpuCopyBandwidth() {
  constexpr Index kBytes = 1 << 29;
  weft::GpuTensor<char, 1> memory(theGpu(), 2 * kBytes);
  return copyBandwidth(theGpu(), memory.data(), memory.data() + kBytes, kBytes);
}

std::string findGpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0 ? gpuName() : "";
}

}  // namespace bench
