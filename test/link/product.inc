// Built for two architectures with the same types, so that the linker could mix up their kernels.
#include "probe.h"

using namespace weft;

namespace {
__global__ void setOne(float* element) { *element = 1; }
}  // namespace

float PRODUCT() {
  const GpuDevice gpu;
  GpuTensor<float, 2> a(gpu, 1024, 1024);
  a.setConstant(2);
  setOne<<<1, 1, 0, gpu.stream()>>>(a.data());
  a = (a + 1).contract(a, {{1, 0}}) * 2;
  return a.maximum().item();
}
