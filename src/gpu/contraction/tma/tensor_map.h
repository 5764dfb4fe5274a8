// Has the driver encode a tensor map. The runtime finds the function, so that no program need link the driver.
#pragma once

#include "../../common/gpu.h"
#include "grid.h"

#if WEFT_HAS_CUDA
#include <cudaTypedefs.h>

namespace weft::detail {

WEFT_LIBRARY void encodeTensorMap(CUtensorMap& map, const TensorMapLayout& layout) {
  static const auto encode = [] {
    void* function = nullptr;
#if CUDART_VERSION >= 12050
    constexpr unsigned kFirstVersion = 12000;
    checkCuda(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, kFirstVersion, cudaEnableDefault),
              "cudaGetDriverEntryPointByVersion");
#else
    checkCuda(cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &function, cudaEnableDefault),
              "cudaGetDriverEntryPoint");
#endif
    if (function == nullptr) fail<DeviceError>("contract: the driver has no cuTensorMapEncodeTiled");
    return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
  }();
  constexpr std::array<std::uint32_t, 4> kEveryElement{1, 1, 1, 1};
  const auto swizzle = layout.box[0] == kLineBytes     ? CU_TENSOR_MAP_SWIZZLE_128B
                       : layout.box[0] == kSectorBytes ? CU_TENSOR_MAP_SWIZZLE_32B
                                                       : CU_TENSOR_MAP_SWIZZLE_64B;
  const CUresult status =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 4, pointerAt<void>(layout.address), layout.extents.data(),
             layout.strides.data(), layout.box.data(), kEveryElement.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) fail<DeviceError>("contract: cuTensorMapEncodeTiled failed with ", Index{status});
}

}  // namespace weft::detail
#endif
