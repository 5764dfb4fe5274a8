// What the CPU and the GPU share: the weft expression of a problem, and the check of its result.
#pragma once

#include "../support/inputs.h"
#include "problem.h"

namespace bench {

inline constexpr std::uint64_t kLhsSeed = 1;
inline constexpr std::uint64_t kRhsSeed = 2;

/// A tensor with two groups of its letters as axes. Axes of extent 1 fill the groups, so that one rank serves all.
template <class T>
auto mapOf(T* data, const Problem& problem, const std::string& tensor, const std::string& first,
           const std::string& second) {
  constexpr int kRank = 2 * Problem::kMostInGroup;
  weft::array<Index, kRank> extents{};
  weft::array<Index, kRank> strides{};
  extents.fill(1);
  for (const char letter : tensor) {
    const std::size_t axis =
        std::min(first.find(letter), std::min<std::size_t>(second.find(letter), kRank) + Problem::kMostInGroup);
    extents[axis] = problem.extents.at(letter);
    strides[axis] = problem.strideOf(tensor, letter);
  }
  return weft::StridedMap<T, kRank>(data, extents, strides);
}

template <class Device, class T>
std::function<void()> weftContraction(const Device& device, const Problem& problem, T* out, const T* lhs,
                                      const T* rhs) {
  weft::array<weft::IndexPair<int>, Problem::kMostInGroup> pairs;
  for (int i = 0; i < Problem::kMostInGroup; ++i) pairs[i] = {Problem::kMostInGroup + i, i};
  const auto product = mapOf(lhs, problem, problem.lhs, problem.lhsFree(), problem.contracted())
                           .contract(mapOf(rhs, problem, problem.rhs, problem.contracted(), problem.rhsFree()), pairs);
  return [&device, product, result = mapOf(out, problem, problem.out, problem.lhsFree(), problem.rhsFree())]() mutable {
    result.device(device) = product;
  };
}

/// The matrix product of a problem's M, N and K, on the same memory.
inline Problem matrixProductOf(const Problem& problem) {
  return {"mn",
          "mk",
          "kn",
          {{'m', problem.sizeOf(problem.lhsFree())},
           {'n', problem.sizeOf(problem.rhsFree())},
           {'k', problem.sizeOf(problem.contracted())}}};
}

/// Compares sampled outputs with plain loops in long double.
template <class T>
double errorOf(const Problem& problem, const std::function<double(Index)>& output) {
  const auto offsetIn = [&](const std::string& tensor, const std::string& letters, Index flat) {
    Index offset = 0;
    for (const char letter : letters) {
      offset += flat % problem.extents.at(letter) * problem.strideOf(tensor, letter);
      flat /= problem.extents.at(letter);
    }
    return offset;
  };
  const std::string contracted = problem.contracted();
  std::vector<std::pair<Index, Index>> terms(problem.sizeOf(contracted));
  for (Index k = 0; k < std::ssize(terms); ++k)
    terms[k] = {offsetIn(problem.lhs, contracted, k), offsetIn(problem.rhs, contracted, k)};

  const Input<T> lhs(kLhsSeed);
  const Input<T> rhs(kRhsSeed);
  double largest = 0;
  double error = 0;
  for (const Index place : samplesOf(problem.sizeOf(problem.out), 64)) {
    const Index lhsStart = offsetIn(problem.lhs, problem.out, place);
    const Index rhsStart = offsetIn(problem.rhs, problem.out, place);
    long double sum = 0;
    for (const auto& [i, j] : terms) sum += static_cast<long double>(lhs.at(lhsStart + i)) * rhs.at(rhsStart + j);
    const auto difference = static_cast<double>(std::abs(sum - output(place)));
    if (std::isnan(difference)) return difference;
    error = std::max(error, difference);
    largest = std::max(largest, static_cast<double>(std::abs(sum)));
  }
  return error / largest;
}

}  // namespace bench
