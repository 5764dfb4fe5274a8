#include <weft/Tensor>

weft::Tensor<float, 2> doubled(const weft::Tensor<float, 2>& x) {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) return x * 2;
  const weft::GpuDevice gpu;
  return weft::toHost(gpu, weft::toDevice(gpu, x) * 2);
}
