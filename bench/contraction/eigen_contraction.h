// Eigen's contraction is slow to compile, so the build makes one file for each set of ranks. On a GPU it runs in float
// only: in double it needs more static shared memory than most targets allow, and many of its results are wrong.
#pragma once

#if defined(__CUDACC__)
#define EIGEN_USE_GPU
#endif
#include <unsupported/Eigen/CXX11/Tensor>

#include "eigen_peer.h"

namespace bench {
namespace {  // Both compilers build this file.

#if defined(__CUDACC__)
constexpr bool kOnGpu = true;
#else
constexpr bool kOnGpu = false;
#endif

template <int Rank, class T>
Eigen::TensorMap<Eigen::Tensor<T, Rank>> eigenMapOf(T* data, const Problem& problem, const std::string& letters) {
  Eigen::DSizes<Eigen::Index, Rank> extents;
  for (int axis = 0; axis < Rank; ++axis) extents[axis] = problem.extents.at(letters[axis]);
  return {data, extents};
}

template <class T, int LhsRank, int RhsRank, int Count>
std::function<void()> eigenContraction(void* stream, const Problem& problem, T* out, T* lhs, T* rhs) {
  constexpr int kRank = LhsRank + RhsRank - 2 * Count;
  const std::string contracted = problem.contracted();
  if (problem.lhs.size() != LhsRank || problem.rhs.size() != RhsRank || contracted.size() != Count ||
      !problem.batched().empty())
    return {};
  // Eigen's kernel has a block for each 64 columns, along an axis of the grid that CUDA limits.
  if (kOnGpu && problem.sizeOf(problem.rhsFree()) > std::ptrdiff_t{64} * 65535) return {};
  Eigen::array<Eigen::IndexPair<int>, Count> pairs;
  for (int i = 0; i < Count; ++i)
    pairs[i] = Eigen::IndexPair<int>(problem.lhs.find(contracted[i]), problem.rhs.find(contracted[i]));
  const std::string natural = problem.lhsFree() + problem.rhsFree();
  Eigen::array<int, kRank> order;
  for (int axis = 0; axis < kRank; ++axis) order[axis] = natural.find(problem.out[axis]);
  return [a = eigenMapOf<LhsRank>(lhs, problem, problem.lhs), b = eigenMapOf<RhsRank>(rhs, problem, problem.rhs),
          c = eigenMapOf<kRank>(out, problem, problem.out), pairs, order, isInOrder = natural == problem.out,
          stream]() mutable {
#if defined(__CUDACC__)
    const auto handle = static_cast<cudaStream_t>(stream);
    const Eigen::GpuStreamDevice streamDevice(&handle);
    const Eigen::GpuDevice device(&streamDevice);
#else
    const Eigen::DefaultDevice device;
#endif
    if (isInOrder) {
      c.device(device) = a.contract(b, pairs);
    } else {
      c.device(device) = a.contract(b, pairs).shuffle(order);
    }
  };
}

template <int LhsRank, int RhsRank, int Count>
bool addEigenPeers() {
  eigenPeers<kOnGpu, float>().push_back(&eigenContraction<float, LhsRank, RhsRank, Count>);
  if constexpr (!kOnGpu) eigenPeers<kOnGpu, double>().push_back(&eigenContraction<double, LhsRank, RhsRank, Count>);
  return true;
}

}  // namespace
}  // namespace bench
