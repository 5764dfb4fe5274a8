// The memory-bound cases, by name, for each library.
#pragma once

#include <cuda_runtime.h>

#include <Eigen/Core>
#include <functional>
#include <map>
#include <string>

namespace bench {

inline constexpr Eigen::Index kRows = 4096;
inline constexpr Eigen::Index kColumns = 32768;
inline constexpr Eigen::Index kElements = kRows * kColumns;
inline constexpr Eigen::Index kFlatScan = 1 << 24;
inline constexpr Eigen::Index kEdge = 512;
inline constexpr Eigen::Index kTiny = 1024;
inline constexpr float kEpsilon = 1e-5F;

/// Each holds kElements.
struct Buffers {
  cudaStream_t stream;
  float* a;
  float* b;
  float* c;
  Eigen::half* halfA;
  Eigen::half* halfB;
  Eigen::half* halfC;
  void* out;
};

using Cases = std::map<std::string, std::function<void()>>;

Cases weftCases(const Buffers& buffers);
Cases eigenCases(const Buffers& buffers);
Cases cubCases(const Buffers& buffers);

}  // namespace bench
