// What each memory-bound case must move and give, by plain loops in double.
#pragma once

#include "../support/inputs.h"
#include "cases.h"

namespace bench {

struct Expected {
  enum class Type { Float, Half, Index };

  std::string name;
  Index outputs;
  double leastBytes;
  double tolerance;
  std::function<double(Index)> at;
  Type type = Type::Float;
};

inline const Input<float> kA(1);
inline const Input<float> kB(2);
inline const Input<float> kC(3);

inline double sumOfA(Index first, Index count, Index stride, const std::function<double(double)>& f = {}) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += f ? f(kA.at(first + i * stride)) : kA.at(first + i * stride);
  return sum;
}

/// The element of the input cube at the corner of output `i` of an m x m x n box.
inline Index cornerOf(Index i, Index m) { return i % m + kEdge * (i / m % m + kEdge * (i / m / m)); }

inline std::vector<Expected> expectedCases() {
  constexpr double kBytes = kElements * 4.0;
  constexpr Index kInner = (kEdge - 2) * (kEdge - 2) * (kEdge - 2);
  constexpr Index kPlane = kEdge * kEdge;
  const auto half = [](std::uint64_t seed, Index i) { return Input<Eigen::half>(seed).at(i); };
  return {
      {"a*b+c", kElements, 4 * kBytes, 1e-6, [](Index i) { return kA.at(i) * kB.at(i) + kC.at(i); }},
      {"a*b+c, half", kElements, 2 * kBytes, 1e-3, [=](Index i) { return half(1, i) * half(2, i) + half(3, i); },
       Expected::Type::Half},
      {"tanh-GELU", kElements, 2 * kBytes, 1e-6,
       [](Index i) {
         return kA.at(i) / 2 * (1 + std::tanh(0.7978845608 * (kA.at(i) + 0.044715 * std::pow(kA.at(i), 3))));
       }},
      {"bias by broadcast", kElements, 2 * kBytes, 1e-6, [](Index i) { return kA.at(i) + kB.at(i % kRows); }},
      {"transpose", kElements, 2 * kBytes, 0, [](Index i) { return kA.at(i / kColumns + i % kColumns * kRows); }},
      {"shuffle {2,0,1,3}", kElements, 2 * kBytes, 0,
       [](Index i) { return kA.at(i / 256 % 4096 + i % 256 * 4096 + (i >> 20 << 20)); }},
      {"7-point stencil", kInner, kBytes + kInner * 4.0, 1e-5,
       [](Index i) {
         const Index centre = cornerOf(i, kEdge - 2) + 1 + kEdge + kPlane;
         return sumOfA(centre - 1, 2, 2) + sumOfA(centre - kEdge, 2, 2 * kEdge) +
                sumOfA(centre - kPlane, 2, 2 * kPlane) - 6 * kA.at(centre);
       }},
      {"sum of all", 1, kBytes, 0.1, [](Index) { return sumOfA(0, kElements, 1); }},
      {"sum, inner axis", kColumns, kBytes, 1e-3, [](Index i) { return sumOfA(i * kRows, kRows, 1); }},
      {"sum, outer axis", kRows, kBytes, 1e-3, [](Index i) { return sumOfA(i, kColumns, kRows); }},
      {"sum, middle axis", kPlane, kBytes, 1e-4,
       [](Index i) { return sumOfA(i % kEdge + i / kEdge * kPlane, kEdge, kEdge); }},
      {"sum to 8 values", 8, kBytes, 0.1, [](Index i) { return sumOfA(i, kElements / 8, 8); }},
      {"argmax", kColumns, kBytes, 0,
       [](Index i) {
         Index best = 0;
         for (Index row = 1; row < kRows; ++row) best = kA.at(i * kRows + row) > kA.at(i * kRows + best) ? row : best;
         return static_cast<double>(best);
       },
       Expected::Type::Index},
      {"softmax", kElements, 2 * kBytes, 1e-9,
       [](Index i) {
         return std::exp(kA.at(i)) / sumOfA(i - i % kRows, kRows, 1, [](double x) { return std::exp(x); });
       }},
      {"layer norm", kElements, 2 * kBytes, 1e-5,
       [](Index i) {
         const double mean = sumOfA(i - i % kRows, kRows, 1) / kRows;
         const double variance =
             sumOfA(i - i % kRows, kRows, 1, [=](double x) { return (x - mean) * (x - mean); }) / kRows;
         return (kA.at(i) - mean) / std::sqrt(variance + kEpsilon);
       }},
      {"cumsum", kElements, 2 * kBytes, 1e-3, [](Index i) { return sumOfA(i - i % kRows, i % kRows + 1, 1); }},
      {"flat cumsum of 2^24", kFlatScan, kFlatScan * 8.0, 0.5, [](Index i) { return sumOfA(0, i + 1, 1); }},
  };
}

inline std::vector<Expected> expectedConvolutions() {
  const auto convolution = [](Index corner, Index edge, Index taps) {
    double sum = 0;
    for (Index tap = 0; tap < taps; ++tap) sum += kB.at(tap) * kA.at(corner + cornerOf(tap, edge));
    return sum;
  };
  const auto named = [](const char* name, Index outputs, std::function<double(Index)> at) {
    return Expected{name, outputs, 4.0 * static_cast<double>(kElements + outputs), 1e-5, std::move(at)};
  };
  return {
      named("convolve 9", (kRows - 8) * kColumns, [=](Index i) { return convolution(i + i / (kRows - 8) * 8, 9, 9); }),
      named("convolve 5x5", (kEdge - 4) * (kEdge - 4) * kEdge,
            [=](Index i) { return convolution(cornerOf(i, kEdge - 4), 5, 25); }),
      named("convolve 3x3x3", (kEdge - 2) * (kEdge - 2) * (kEdge - 2),
            [=](Index i) { return convolution(cornerOf(i, kEdge - 2), 3, 27); }),
  };
}

}  // namespace bench
