// Everyday statements, written once for both libraries.
#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace bench::everyday {

/// A statement with its tensors.
struct Prepared {
  std::function<void(int times)> run;
  /// Evenly spaced elements of the result, after its size.
  std::function<std::vector<std::complex<double>>()> sample;
};

struct Case {
  std::string name;
  double tolerance;            ///< as a share of the largest element
  std::ptrdiff_t longestEdge;  ///< for work that grows faster than its operands, or is slow for each element
  std::function<Prepared(std::ptrdiff_t edge)> prepare;
};

using Cases = std::vector<Case>;

/// Each file of cases adds to one of these before `main` begins.
Cases& weftCases();
Cases& eigenCases();

}  // namespace bench::everyday
