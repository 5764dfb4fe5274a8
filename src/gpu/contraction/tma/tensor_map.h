// Has the driver encode a tensor map. The runtime finds the function, so that no program need link the driver.
#pragma once

#include "../../common/gpu.h"
#include "grid.h"
#include "windows.h"

#if WEFT_HAS_CUDA
#include <cudaTypedefs.h>

namespace weft::detail {

WEFT_LIBRARY void* driverFunction(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  constexpr unsigned kFirstVersion = 12000;
  checkCuda(cudaGetDriverEntryPointByVersion(name, &function, kFirstVersion, cudaEnableDefault),
            "cudaGetDriverEntryPointByVersion");
#else
  checkCuda(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault), "cudaGetDriverEntryPoint");
#endif
  if (function == nullptr) fail<DeviceError>("contract: the driver has no ", name);
  return function;
}

inline CUtensorMapSwizzle swizzleFor(Index lineBytes) {
  return lineBytes == kLineBytes     ? CU_TENSOR_MAP_SWIZZLE_128B
         : lineBytes == kSectorBytes ? CU_TENSOR_MAP_SWIZZLE_32B
                                     : CU_TENSOR_MAP_SWIZZLE_64B;
}

WEFT_LIBRARY void encodeTensorMap(CUtensorMap& map, const TensorMapLayout& layout) {
  static const auto encode =
      reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(driverFunction("cuTensorMapEncodeTiled"));
  constexpr std::array<std::uint32_t, 4> kEveryElement{1, 1, 1, 1};
  const CUresult status =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 4, pointerAt<void>(layout.address), layout.extents.data(),
             layout.strides.data(), layout.box.data(), kEveryElement.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             swizzleFor(layout.box[0]), CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) fail<DeviceError>("contract: cuTensorMapEncodeTiled failed with ", Index{status});
}

WEFT_LIBRARY void encodeTensorMap(CUtensorMap& map, const WindowsLayout& layout) {
  static const auto encode =
      reinterpret_cast<PFN_cuTensorMapEncodeIm2col_v12000>(driverFunction("cuTensorMapEncodeIm2col"));
  const CUresult status =
      encode(&map, layout.roundsToTf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : CU_TENSOR_MAP_DATA_TYPE_UINT8, 5,
             pointerAt<void>(layout.address), layout.extents.data(), layout.strides.data(), layout.lower.data(),
             layout.upper.data(), layout.channels, layout.pixels, layout.steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             swizzleFor(Index{layout.channels} * (layout.roundsToTf32 ? 4 : 1)), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) fail<DeviceError>("convolution: cuTensorMapEncodeIm2col failed with ", Index{status});
}

/// A copy has no address until the program is linked, so a step encodes the map. The program holds that.
template <class Layout>
void appendEncoding(Gpu& gpu, CUtensorMap& map, const Layout& layout) {
  appendCall(gpu, [to = &map](const Gpu&, const Layout& linked) { encodeTensorMap(*to, linked); }, layout);
}

}  // namespace weft::detail
#endif
