// What the CPU and the GPU share: the weft expression of a problem, and the check of its result.
#pragma once

#include <future>

#include "../support/inputs.h"
#include "problem.h"

namespace bench {

inline constexpr std::uint64_t kLhsSeed = 1;
inline constexpr std::uint64_t kRhsSeed = 2;

inline std::vector<int> labelsOf(const std::string& tensor) { return {tensor.begin(), tensor.end()}; }

template <class T>
auto mapOf(T* data, const Problem& problem, const std::string& tensor) {
  std::vector<Index> extents(tensor.size());
  std::transform(tensor.begin(), tensor.end(), extents.begin(),
                 [&](char letter) { return problem.extents.at(letter); });
  return weft::asDynamic(weft::TensorMap<weft::Tensor<T, 1>>(data, problem.sizeOf(tensor))).reshape(extents);
}

template <class Device, class T>
std::function<void()> weftContraction(const Device& device, const Problem& problem, T* out, const T* lhs,
                                      const T* rhs) {
  const auto product = weft::einsum(mapOf(lhs, problem, problem.lhs), labelsOf(problem.lhs),
                                    mapOf(rhs, problem, problem.rhs), labelsOf(problem.rhs), labelsOf(problem.out));
  return [&device, product, result = mapOf(out, problem, problem.out)]() mutable { result.device(device) = product; };
}

/// The matrix product of a problem's M, N, K and batch, on the same memory.
inline Problem matrixProductOf(const Problem& problem) {
  return {"mnb",
          "mkb",
          "knb",
          {{'m', problem.sizeOf(problem.lhsFree())},
           {'n', problem.sizeOf(problem.rhsFree())},
           {'k', problem.sizeOf(problem.contracted())},
           {'b', problem.sizeOf(problem.batched())}}};
}

/// The offsets in both factors of each term of a sum.
inline std::vector<std::pair<Index, Index>> termsOf(const Problem& problem) {
  std::vector<std::pair<Index, Index>> terms(problem.sizeOf(problem.contracted()));
  Index known = 1;
  for (const char letter : problem.contracted()) {
    const Index lhsStride = problem.strideOf(problem.lhs, letter);
    const Index rhsStride = problem.strideOf(problem.rhs, letter);
    const Index end = known * problem.extents.at(letter);
    for (Index k = known; k < end; ++k)
      terms[k] = {terms[k - known].first + lhsStride, terms[k - known].second + rhsStride};
    known = end;
  }
  return terms;
}

/// The sum of the products at these offsets from two starts, in long double, and how far a value is from it.
template <class T>
std::array<double, 2> compareWithSum(const std::vector<std::pair<Index, Index>>& terms, Index lhsStart, Index rhsStart,
                                     Exact<T> value) {
  const Input<T> lhs(kLhsSeed);
  const Input<T> rhs(kRhsSeed);
  using Long = std::conditional_t<Eigen::NumTraits<T>::IsComplex, std::complex<long double>, long double>;
  Long sum = 0;
  for (const auto& [i, j] : terms) sum += Long(lhs.at(lhsStart + i)) * Long(rhs.at(rhsStart + j));
  return {static_cast<double>(std::abs(sum)), static_cast<double>(std::abs(sum - Long(value)))};
}

/// Compares sampled outputs with plain loops.
template <class T>
double errorOf(const Problem& problem, const std::function<Exact<T>(Index)>& output) {
  const auto offsetIn = [&](const std::string& tensor, const std::string& letters, Index flat) {
    Index offset = 0;
    for (const char letter : letters) {
      offset += flat % problem.extents.at(letter) * problem.strideOf(tensor, letter);
      flat /= problem.extents.at(letter);
    }
    return offset;
  };
  const std::vector<std::pair<Index, Index>> terms = termsOf(problem);

  const auto compareAt = [&](Index place, Exact<T> value) {
    return compareWithSum<T>(terms, offsetIn(problem.lhs, problem.out, place),
                             offsetIn(problem.rhs, problem.out, place), value);
  };
  // Long sums would otherwise take most of the benchmark's time.
  constexpr Index kTermsWorthAThread = 1 << 12;
  const std::launch policy = std::ssize(terms) < kTermsWorthAThread ? std::launch::deferred : std::launch::async;
  std::vector<std::future<std::array<double, 2>>> comparisons;
  for (const Index place : samplesOf(problem.sizeOf(problem.out), 64))
    comparisons.push_back(std::async(policy, compareAt, place, output(place)));

  double largest = 0;
  double error = 0;
  for (auto& comparison : comparisons) {
    const auto [sum, difference] = comparison.get();
    if (std::isnan(difference)) return difference;
    error = std::max(error, difference);
    largest = std::max(largest, sum);
  }
  return error / largest;
}

}  // namespace bench
