#pragma once

#include "inputs.h"
#include "measure.h"

namespace bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline std::string gpuName() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  return properties.name;
}

/// Times work on the device's stream with events. `prepare` runs before each batch of calls.
inline double measureOnGpu(
    const weft::GpuDevice& gpu, const std::function<void()>& work, const std::function<void()>& prepare = [] {}) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  const double seconds = measure([&](int times) {
    prepare();
    check(cudaEventRecord(start, gpu.stream()));
    for (int i = 0; i < times; ++i) work();
    check(cudaEventRecord(stop, gpu.stream()));
    check(cudaEventSynchronize(stop));
    check(cudaGetLastError());
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    return milliseconds / 1e3;
  });
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  return seconds;
}

/// Bytes a second, read and written, of a large device-to-device cudaMemcpy.
inline double copyBandwidth(const weft::GpuDevice& gpu, void* to, const void* from, std::size_t bytes) {
  return 2.0 * static_cast<double>(bytes) / measureOnGpu(gpu, [&] { gpu.memcpy(to, from, bytes); });
}

template <class T>
weft::GpuTensor<T, 1> gpuInput(const weft::GpuDevice& gpu, Index size, std::uint64_t seed) {
  weft::GpuTensor<T, 1> values(gpu, size);
  values = values.nullaryExpr(Input<T>(seed));
  return values;
}

template <class T>
Exact<T> download(const weft::GpuDevice& gpu, const T* element) {
  T value{};
  gpu.memcpyDeviceToHost(&value, element, sizeof(T));
  gpu.synchronize();
  return static_cast<Exact<T>>(value);
}

/// Fills memory with NaN, so that an element that is never written fails its check.
inline void poison(const weft::GpuDevice& gpu, void* data, std::size_t bytes) { gpu.memset(data, 0xFF, bytes); }

}  // namespace bench
