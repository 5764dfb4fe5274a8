#define EIGEN_USE_GPU
#include "eigen_peer.h"

#include <unsupported/Eigen/CXX11/Tensor>

namespace bench {
namespace {

template <int Rank, class T>
Eigen::TensorMap<Eigen::Tensor<T, Rank>> mapOf(T* data, const Problem& problem, const std::string& letters) {
  Eigen::DSizes<Eigen::Index, Rank> extents;
  for (int axis = 0; axis < Rank; ++axis) extents[axis] = problem.extents.at(letters[axis]);
  return {data, extents};
}

template <class T>
struct Call {
  template <int LhsRank, int RhsRank, int Count>
  void offer() {
    constexpr int kRank = LhsRank + RhsRank - 2 * Count;
    const std::string contracted = problem.contracted();
    if (problem.lhs.size() != LhsRank || problem.rhs.size() != RhsRank || contracted.size() != Count) return;
    Eigen::array<Eigen::IndexPair<int>, Count> pairs;
    for (int i = 0; i < Count; ++i) pairs[i] = Eigen::IndexPair<int>(problem.lhs.find(contracted[i]), problem.rhs.find(contracted[i]));
    const std::string natural = problem.lhsFree() + problem.rhsFree();
    Eigen::array<int, kRank> order;
    for (int axis = 0; axis < kRank; ++axis) order[axis] = natural.find(problem.out[axis]);
    work = [a = mapOf<LhsRank>(lhs, problem, problem.lhs), b = mapOf<RhsRank>(rhs, problem, problem.rhs),
            c = mapOf<kRank>(out, problem, problem.out), pairs, order, isInOrder = natural == problem.out, stream = stream]() mutable {
      const Eigen::GpuStreamDevice streamDevice(&stream);
      const Eigen::GpuDevice device(&streamDevice);
      if (isInOrder) {
        c.device(device) = a.contract(b, pairs);
      } else {
        c.device(device) = a.contract(b, pairs).shuffle(order);
      }
    };
  }

  cudaStream_t stream;
  const Problem& problem;
  T* out;
  T* lhs;
  T* rhs;
  std::function<void()> work;
};

}  // namespace

template <class T>
std::function<void()> eigenContraction(cudaStream_t stream, const Problem& problem, T* out, T* lhs, T* rhs) {
  Call<T> call{stream, problem, out, lhs, rhs, {}};
  call.template offer<2, 2, 1>();
  call.template offer<3, 2, 1>();
  call.template offer<4, 2, 1>();
  call.template offer<5, 2, 1>();
  call.template offer<2, 4, 1>();
  call.template offer<4, 4, 1>();
  call.template offer<3, 3, 2>();
  call.template offer<4, 3, 2>();
  call.template offer<4, 4, 2>();
  return call.work;
}

template std::function<void()> eigenContraction(cudaStream_t, const Problem&, float*, float*, float*);
template std::function<void()> eigenContraction(cudaStream_t, const Problem&, double*, double*, double*);

}  // namespace bench
