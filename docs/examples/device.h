// The one place where the examples differ between compilers: nvcc builds them for the GPU, and others for all cores.
#pragma once

#include <iostream>
#include <thread>
#include <weft/Tensor>

#if defined(__CUDACC__)
using Device = weft::GpuDevice;
#else
using Device = weft::ThreadPoolDevice;
#endif

/// Runs an example that returns whether its answer is right. The result is an exit status, and 77 means "skipped".
inline int runOnDevice(const std::function<bool(const Device&)>& example) try {
#if defined(__CUDACC__)
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::cerr << "there is no GPU\n";
    return 77;
  }
  return example(Device()) ? 0 : 1;
#else
  weft::ThreadPool pool(static_cast<int>(std::max(1U, std::thread::hardware_concurrency())));
  return example(Device(&pool, pool.NumThreads())) ? 0 : 1;
#endif
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

/// The program's argument, if it has one.
inline weft::Index sizeArgument(int count, char** arguments, weft::Index otherwise, weft::Index least) {
  char* end = nullptr;
  const weft::Index size = count == 2 ? std::strtol(arguments[1], &end, 10) : otherwise;
  if (count > 2 || (end != nullptr && *end != '\0') || size < least)
    throw std::invalid_argument("the one argument is a size of at least " + std::to_string(least));
  return size;
}
