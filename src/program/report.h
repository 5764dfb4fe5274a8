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
  };

  std::vector<Kernel> kernels;
  int temporaries = 0;
  Index temporaryBytes = 0;
  Index bytes = 0;
  Index flops = 0;
};

namespace detail {

inline std::string titleOf(const Plan::Kernel& kernel) {
  std::string title = kernel.name;
  for (const std::vector<Index>& group : kernel.extents) title += join({" ", Span(group)});
  return title;
}

inline std::string lineOf(const Plan::Kernel& kernel) {
  return titleOf(kernel) + join({": ", kernel.bytes, " bytes, ", kernel.flops, " flops"});
}

}  // namespace detail

inline std::ostream& operator<<(std::ostream& out, const Plan& plan) {
  for (const Plan::Kernel& kernel : plan.kernels) out << detail::lineOf(kernel) << '\n';
  return out << "temporaries: " << plan.temporaries << " (" << plan.temporaryBytes << " bytes)\n";
}

}  // namespace weft
