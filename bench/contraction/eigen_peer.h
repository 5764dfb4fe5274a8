#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <vector>

#include "problem.h"

namespace bench {

/// Gives a contraction by Eigen's Tensor module, or nothing if the problem's ranks are not the ones it was compiled
/// for.
template <class T>
using EigenPeer = std::function<void()> (*)(cudaStream_t stream, const Problem& problem, T* out, T* lhs, T* rhs);

template <class T>
std::vector<EigenPeer<T>>& eigenPeers() {
  static std::vector<EigenPeer<T>> peers;
  return peers;
}

}  // namespace bench
