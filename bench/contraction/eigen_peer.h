#pragma once

#include <cuda_runtime.h>

#include <functional>

#include "problem.h"

namespace bench {

/// The contraction by Eigen's Tensor module. Empty unless its ranks occur in the table, as each set is compiled.
template <class T>
std::function<void()> eigenContraction(cudaStream_t stream, const Problem& problem, T* out, T* lhs, T* rhs);

}  // namespace bench
