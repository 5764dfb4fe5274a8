#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace bench {

/// A contraction in letters. Tensors are column-major: the first letter has stride 1.
struct Problem {
  /// Throws std::invalid_argument, naming the cause, if the text is malformed.
  static Problem parse(const std::string& formula, const std::string& extents);

  std::string formula() const { return lhs + "," + rhs + "->" + out; }
  std::ptrdiff_t sizeOf(const std::string& letters) const;
  std::ptrdiff_t strideOf(const std::string& tensor, char letter) const;
  std::string lhsFree() const;
  std::string rhsFree() const;
  std::string contracted() const;
  std::string batched() const;
  double flops() const;

  /// The same shape, shrunk evenly to fit the limits.
  Problem shrunk(double mostFlops, std::ptrdiff_t mostElements) const;

  std::string out;
  std::string lhs;
  std::string rhs;
  std::map<char, std::ptrdiff_t> extents;
};

std::vector<Problem> readProblems(const std::string& path);

/// The time of one implementation, and its largest error relative to the largest sampled output.
struct Timing {
  std::string name;
  double seconds;
  double error;
};

enum class Type { Float, Double, Half, Bfloat16, ComplexFloat, ComplexDouble, Int8 };

// weft comes first, then its peers. The first peer is a plain matrix product of the same M, N and K, or on
// several threads weft on one.
std::vector<Timing> runOnCpu(const Problem& problem, Type type, int threads);
std::vector<Timing> runOnGpu(const Problem& problem, Type type);

/// Bytes a second, read and written, of a large copy within the GPU.
double gpuCopyBandwidth();

/// Empty if there is no GPU.
std::string findGpu();

}  // namespace bench
