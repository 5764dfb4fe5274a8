// The memory-bound cases, by name, for each library.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <string>

namespace bench {

using Eigen::Index;

/// The shapes that hold about so many elements. For 2^27: 4096 x 32768, 512^3 and 64 x 64 x 256 x 128.
struct Shapes {
  explicit Shapes(Index most)
      : rows(root(most / 8, 2)),
        columns(most / rows),
        elements(rows * columns),
        edge(root(elements, 3)),
        flatScan(elements / 8) {
    shuffled[0] = shuffled[1] = std::max<Index>(root(elements / 8, 4), 2);
    shuffled[2] = 4 * shuffled[0];
    shuffled[3] = elements / (shuffled[0] * shuffled[1] * shuffled[2]);
  }

  static Index root(Index value, int degree) { return static_cast<Index>(std::pow(value, 1.0 / degree) + 1e-6); }

  Index rows;
  Index columns;
  Index elements;
  Index edge;
  Index flatScan;
  std::array<Index, 4> shuffled{};
};

inline constexpr Index kTiny = 1024;
inline constexpr float kEpsilon = 1e-5F;

/// Each holds the shapes' elements.
struct Buffers {
  Shapes shapes;
  float* a;
  float* b;
  float* c;
  Eigen::half* halfA;
  Eigen::half* halfB;
  Eigen::half* halfC;
  void* out;
};

using Cases = std::map<std::string, std::function<void()>>;

#if defined(__CUDACC__)
Cases weftCases(const Buffers& buffers, cudaStream_t stream);
Cases eigenCases(const Buffers& buffers, cudaStream_t stream);
Cases cubCases(const Buffers& buffers, cudaStream_t stream);
#else
Cases weftCpuCases(const Buffers& buffers, int threads);
Cases eigenCpuCases(const Buffers& buffers, int threads);

/// Each small case runs this often, and leaves its last result in `out`.
inline constexpr int kSmallRepeats = 1000;
Cases weftSmallCases(const Buffers& buffers);
Cases eigenSmallCases(const Buffers& buffers);
#endif

}  // namespace bench
