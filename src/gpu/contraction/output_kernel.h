#pragma once

#include "../../core/eigen_adapter.h"
#include "../common/gpu.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// Calls a user's output kernel on blocks of one element.
template <class Kernel, class Settings, class T, class IndexType>
struct OutputKernelParams {
  void listAddresses(AddressList& list) { list.add(data); }

  Kernel kernel;
  Settings params;
  T* data;
  Index rows;
  Index size;
};

template <class Kernel, class Settings, class T, class IndexType>
__global__ void outputKernelKernel(const __grid_constant__ OutputKernelParams<Kernel, Settings, T, IndexType> all) {
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < all.size; i += Index{gridDim.x} * blockDim.x) {
    const eigen::blas_data_mapper<T, IndexType, ColMajor> block(all.data + i, static_cast<IndexType>(all.rows));
    all.kernel(block, all.params, static_cast<IndexType>(i % all.rows), static_cast<IndexType>(i / all.rows),
               IndexType{1}, IndexType{1});
  }
}

template <class IndexType, class Kernel, class Settings, class T>
void outputKernel(Gpu& gpu, const Kernel& kernel, Settings params, T* data, Index rows, Index columns) {
  gpu.launch(&outputKernelKernel<Kernel, Settings, T, IndexType>, {kernel, params, data, rows, rows * columns},
             gpu.settings(KernelFamily::Elementwise), ceilDiv(rows * columns, kDefaultBlock), kDefaultBlock);
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
