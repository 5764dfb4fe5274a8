#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "../core/error.h"

namespace weft {

/// What an assignment runs, as `explain` reports it.
struct Plan {
  struct Kernel {
    std::string name;
    std::vector<std::vector<Index>> extents;  ///< the merged loops of each index group, fastest first
    Index bytes = 0;                          ///< every distinct operand, moved once
    Index flops = 0;                          ///< functor calls; two for each term of a contraction
    Index clearedBytes = 0;                   ///< of counters that are set to zero first
    bool isDirect = false;                    ///< the work is so small or so plain that it runs without being planned
  };

  std::vector<Kernel> kernels;
  int temporaries = 0;
  Index temporaryBytes = 0;
  Index bytes = 0;
  Index flops = 0;
  Index workspaceBytes = 0;  ///< that are allocated: temporaries that do not live at the same time share them
};

namespace detail {

WEFT_LIBRARY_COLD void addKernel(Plan& plan, const Plan::Kernel& kernel) {
  plan.kernels.push_back(kernel);
  plan.bytes += kernel.bytes;
  plan.flops += kernel.flops;
}

WEFT_LIBRARY_COLD std::string titleOf(const Plan::Kernel& kernel) {
  std::string title = kernel.name;
  for (const std::vector<Index>& group : kernel.extents) title += join({" ", Span(group)});
  return title;
}

WEFT_LIBRARY_COLD std::string lineOf(const Plan::Kernel& kernel) {
  if (kernel.isDirect) return titleOf(kernel) + ": direct";
  return titleOf(kernel) + join({": ", kernel.bytes, " bytes, ", kernel.flops, " flops"}) +
         (kernel.clearedBytes != 0 ? join({", after clearing ", kernel.clearedBytes, " bytes"}) : "");
}

}  // namespace detail

WEFT_LIBRARY_COLD std::ostream& operator<<(std::ostream& out, const Plan& plan) {
  for (const Plan::Kernel& kernel : plan.kernels) out << detail::lineOf(kernel) << '\n';
  return out << "temporaries: " << plan.temporaries << " (" << plan.temporaryBytes << " bytes, in a workspace of "
             << plan.workspaceBytes << ")\n";
}

}  // namespace weft
