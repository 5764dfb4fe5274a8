// The barriers by which the TMA kernel's warps pass stages of K, and buffers of sums, to each other.
#pragma once

#include "../../common/ptx_sm90.h"
#include "params.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

struct TmaBarriers {
  __device__ static TmaBarriers& of(const TmaMainloop& mainloop) {
    return *sharedMemory<TmaBarriers>(mainloop.barriersOffset);
  }

  ptx::Barrier loaded[TmaTile::kMostStages];
  ptx::Barrier consumed[TmaTile::kMostStages];
  ptx::Barrier summed[2];
  ptx::Barrier stored[2];
};
static_assert(sizeof(TmaBarriers) <= TmaLayout::kBarrierBytes);

/// Calls `visit(bytes)` with the depth of each of a job's steps.
template <class Visit>
__device__ WEFT_INLINE void forEachStep(const TmaMainloop& mainloop, const TmaJob& job, const Visit& visit) {
  const unsigned run = mainloop.stepsOfRun.value();
  unsigned leftInRun = (mainloop.stepsOfRun.divide(job.firstStep) + 1) * run - job.firstStep;
  WEFT_NO_UNROLL
  for (unsigned left = job.lastStep - job.firstStep; left > 0; --left) {
    visit(leftInRun == 1 ? mainloop.lastDepthBytes : mainloop.depthBytes);
    leftInRun = leftInRun == 1 ? run : leftInRun - 1;
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
