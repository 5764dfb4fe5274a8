#pragma once

#include <functional>
#include <vector>

#include "problem.h"

namespace bench {

/// Gives a contraction by Eigen's Tensor module, or nothing if the problem's ranks are not the ones it was compiled
/// for. On the CPU it runs on the calling thread, and takes no stream.
template <class T>
using EigenPeer = std::function<void()> (*)(void* stream, const Problem& problem, T* out, T* lhs, T* rhs);

template <bool OnGpu, class T>
std::vector<EigenPeer<T>>& eigenPeers() {
  static std::vector<EigenPeer<T>> peers;
  return peers;
}

}  // namespace bench
