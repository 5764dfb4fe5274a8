#define EIGEN_USE_GPU
#include <unsupported/Eigen/CXX11/Tensor>

#include "cases.h"

namespace tx = Eigen;
#include "cases.inc"

bench::Cases bench::eigenCases(const Buffers& buffers, cudaStream_t stream) {
  static const cudaStream_t handle = stream;
  static const tx::GpuStreamDevice streamDevice(&handle);
  static const tx::GpuDevice gpu(&streamDevice);
  return makeCases(buffers, gpu);
}
