// Chooses between the element-wise kernel and the staged one.
#pragma once

#include "../small/plan.h"
#include "../staged/transpose.h"
#include "kernel.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
inline namespace WEFT_ENTRY_ABI {

/// `MayTranspose`: an input may have another fastest axis than the destination.
template <bool MayTranspose, class Tree>
void elementwise(Gpu& gpu, const Tree& tree, Span<const Access> operands) {
  Nest nest(operands, 0, ColMajor);
  nest.kept.optimiseFor(0);
  forEachSubnest(nest, [&](Nest& part) {
    if constexpr (MayTranspose && Tree::kLoads > 0 && Tree::kOperands <= kMostStagedOperands) {
      if (!isSmallOnGpu(part.kept.size(), false, gpu.settings(KernelFamily::Transpose)) &&
          tryTranspose(gpu, tree, part))
        return;
    }
    if constexpr (kMayRealign<Tree>) {
      if (tryRealign(gpu, tree, part, ElementwiseParams<Tree>::kLanes)) return;
    }
    storeStrided(gpu, tree, part);
  });
}

}  // namespace WEFT_ENTRY_ABI
}  // namespace weft::detail::gpu
#endif
