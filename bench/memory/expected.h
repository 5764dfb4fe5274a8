// What each memory-bound case must move and give, by plain loops in double.
#pragma once

#include "../support/inputs.h"
#include "cases.h"

namespace bench {

struct Expected {
  enum class Type { Float, Half, Index };

  /// Fewer where each takes a long sum.
  int samples() const { return tolerance >= 0.1 ? 4 : 64; }

  /// Output `i`, through a function of its address.
  template <class Fetch>
  double read(const void* out, Index i, const Fetch& fetch) const {
    if (type == Type::Float) return fetch(static_cast<const float*>(out) + i);
    return type == Type::Half ? fetch(static_cast<const Eigen::half*>(out) + i)
                              : fetch(static_cast<const Index*>(out) + i);
  }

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
inline Index cornerOf(const Shapes& s, Index i, Index m) { return i % m + s.edge * (i / m % m + s.edge * (i / m / m)); }

inline std::vector<Expected> expectedCases(const Shapes& s) {
  const double bytes = static_cast<double>(s.elements) * 4;
  const Index inner = (s.edge - 2) * (s.edge - 2) * (s.edge - 2);
  const Index plane = s.edge * s.edge;
  const Index face = s.shuffled[0] * s.shuffled[1];
  const Index slab = face * s.shuffled[2];
  const auto half = [](std::uint64_t seed, Index i) { return Input<Eigen::half>(seed).at(i); };
  return {
      {"a*b+c", s.elements, 4 * bytes, 1e-6, [=](Index i) { return kA.at(i) * kB.at(i) + kC.at(i); }},
      {"a*b+c, half", s.elements, 2 * bytes, 1e-3, [=](Index i) { return half(1, i) * half(2, i) + half(3, i); },
       Expected::Type::Half},
      {"tanh-GELU", s.elements, 2 * bytes, 1e-6,
       [=](Index i) {
         return kA.at(i) / 2 * (1 + std::tanh(0.7978845608 * (kA.at(i) + 0.044715 * std::pow(kA.at(i), 3))));
       }},
      {"bias by broadcast", s.elements, 2 * bytes, 1e-6, [=](Index i) { return kA.at(i) + kB.at(i % s.rows); }},
      {"transpose", s.elements, 2 * bytes, 0, [=](Index i) { return kA.at(i / s.columns + i % s.columns * s.rows); }},
      {"shuffle {2,0,1,3}", slab * s.shuffled[3], 2 * bytes, 0,
       [=](Index i) { return kA.at(i % slab / s.shuffled[2] + i % s.shuffled[2] * face + i / slab * slab); }},
      {"7-point stencil", inner, bytes + inner * 4.0, 1e-5,
       [=](Index i) {
         const Index centre = cornerOf(s, i, s.edge - 2) + 1 + s.edge + plane;
         return sumOfA(centre - 1, 2, 2) + sumOfA(centre - s.edge, 2, 2 * s.edge) +
                sumOfA(centre - plane, 2, 2 * plane) - 6 * kA.at(centre);
       }},
      {"sum of all", 1, bytes, 0.1, [=](Index) { return sumOfA(0, s.elements, 1); }},
      {"sum, inner axis", s.columns, bytes, 1e-3, [=](Index i) { return sumOfA(i * s.rows, s.rows, 1); }},
      {"sum, outer axis", s.rows, bytes, 1e-3, [=](Index i) { return sumOfA(i, s.columns, s.rows); }},
      {"sum, middle axis", plane, bytes, 1e-4,
       [=](Index i) { return sumOfA(i % s.edge + i / s.edge * plane, s.edge, s.edge); }},
      {"sum to 8 values", 8, bytes, 0.1, [=](Index i) { return sumOfA(i, s.elements / 8, 8); }},
      {"argmax", s.columns, bytes, 0,
       [=](Index i) {
         Index best = 0;
         for (Index row = 1; row < s.rows; ++row)
           best = kA.at(i * s.rows + row) > kA.at(i * s.rows + best) ? row : best;
         return static_cast<double>(best);
       },
       Expected::Type::Index},
      {"softmax", s.elements, 2 * bytes, 4e-6 / static_cast<double>(s.rows),
       [=](Index i) {
         return std::exp(kA.at(i)) / sumOfA(i - i % s.rows, s.rows, 1, [](double x) { return std::exp(x); });
       }},
      {"layer norm", s.elements, 2 * bytes, 1e-5,
       [=](Index i) {
         const double mean = sumOfA(i - i % s.rows, s.rows, 1) / s.rows;
         const double variance =
             sumOfA(i - i % s.rows, s.rows, 1, [=](double x) { return (x - mean) * (x - mean); }) / s.rows;
         return (kA.at(i) - mean) / std::sqrt(variance + kEpsilon);
       }},
      {"cumsum", s.elements, 2 * bytes, 1e-3, [=](Index i) { return sumOfA(i - i % s.rows, i % s.rows + 1, 1); }},
      {"flat cumsum", s.flatScan, s.flatScan * 8.0, 0.5, [=](Index i) { return sumOfA(0, i + 1, 1); }},
  };
}

inline std::vector<Expected> expectedConvolutions(const Shapes& s) {
  const auto convolution = [=](Index corner, Index edge, Index taps) {
    double sum = 0;
    for (Index tap = 0; tap < taps; ++tap) sum += kB.at(tap) * kA.at(corner + cornerOf(s, tap, edge));
    return sum;
  };
  const auto named = [=](const char* name, Index outputs, std::function<double(Index)> at) {
    return Expected{name, outputs, 4.0 * static_cast<double>(s.elements + outputs), 1e-5, std::move(at)};
  };
  return {
      named("convolve 9", (s.rows - 8) * s.columns,
            [=](Index i) { return convolution(i + i / (s.rows - 8) * 8, 9, 9); }),
      named("convolve 5x5", (s.edge - 4) * (s.edge - 4) * s.edge,
            [=](Index i) { return convolution(cornerOf(s, i, s.edge - 4), 5, 25); }),
      named("convolve 3x3x3", (s.edge - 2) * (s.edge - 2) * (s.edge - 2),
            [=](Index i) { return convolution(cornerOf(s, i, s.edge - 2), 3, 27); }),
  };
}

inline std::vector<Expected> expectedSmallCases() {
  const auto product = [](Index rows, Index terms) {
    return [=](Index i) {
      double sum = 0;
      for (Index k = 0; k < terms; ++k) sum += kA.at(i % rows + k * rows) * kB.at(k + i / rows * terms);
      return sum;
    };
  };
  std::vector<Expected> cases;
  for (const std::string kind : {"", ", fixed"}) {
    cases.push_back({"4x4x4 a+b" + kind, 64, 0, 1e-6, [](Index i) { return kA.at(i) + kB.at(i); }});
    cases.push_back({"ijkl,kl" + kind, 9, 0, 1e-6, product(9, 9)});
    cases.push_back({"ijkl,lm" + kind, 81, 0, 1e-6, product(27, 3)});
  }
  return cases;
}

}  // namespace bench
