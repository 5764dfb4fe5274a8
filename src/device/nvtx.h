// Sends the names of kernels to Nsight and other NVTX tools.
#pragma once

#include "../core/trace.h"

#if WEFT_HAS_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace weft::detail {

// Tools attach to NVTX through this variable. Without one, no name is ever formatted.
inline const bool hasLookedForProfiler = [] {
  if (std::getenv("NVTX_INJECTION64_PATH") == nullptr) return true;
  listeners.areThere = true;
  listeners.beginRange = [](const char* name) { nvtxRangePushA(name); };
  listeners.endRange = [] { nvtxRangePop(); };
  return true;
}();

}  // namespace weft::detail
#endif
