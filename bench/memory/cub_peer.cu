#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "cases.h"

namespace bench {
namespace {

struct ColumnStart {
  __host__ __device__ int operator()(int column) const { return column * rows; }
  int rows;
};

/// CUB's work area comes from a buffer that these cases do not read.
template <class Algorithm>
std::function<void()> withWorkArea(const Buffers& all, Algorithm algorithm) {
  return [=] {
    std::size_t bytes = all.shapes.elements * sizeof(float) / 2;
    const cudaError_t status = algorithm(static_cast<float*>(all.out) + all.shapes.elements / 2, bytes);
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
  };
}

}  // namespace

Cases cubCases(const Buffers& all, cudaStream_t stream) {
  const Shapes s = all.shapes;
  auto* out = static_cast<float*>(all.out);
  const auto starts =
      thrust::make_transform_iterator(thrust::counting_iterator<int>(0), ColumnStart{static_cast<int>(s.rows)});
  Cases cases;
  cases["sum of all"] = withWorkArea(all, [=](void* work, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(work, bytes, all.a, out, static_cast<int>(s.elements), stream);
  });
  cases["sum, inner axis"] = withWorkArea(all, [=](void* work, std::size_t& bytes) {
    return cub::DeviceSegmentedReduce::Sum(work, bytes, all.a, out, static_cast<int>(s.columns), starts, starts + 1,
                                           stream);
  });
  cases["flat cumsum"] = withWorkArea(all, [=](void* work, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(work, bytes, all.a, out, static_cast<int>(s.flatScan), stream);
  });
  return cases;
}

}  // namespace bench
