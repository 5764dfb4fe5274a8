#include <weft/Tensor>

#include "cases.h"

namespace tx = weft;
#include "cases.inc"

bench::Cases bench::weftCases(const Buffers& buffers, cudaStream_t stream) {
  static const cudaStream_t handle = stream;
  static const tx::GpuStreamDevice streamDevice(&handle);
  static const tx::GpuDevice gpu(&streamDevice);
  return makeCases(buffers, gpu);
}
