#pragma once

#include <string>

#include "test/support/naive.h"

namespace test {

struct Result {
  std::string expression;
  std::string type;  ///< scalar type and layout
  Naive value;
};
using Results = std::vector<Result>;

/// What both libraries' runners share.
struct RunnerBase {
  explicit RunnerBase(std::uint64_t seed) : random(seed) {}

  template <class T>
  Naive draw(const Indices& extents, double low, double high) {
    return random.integers(extents, 0, 1 << 20, std::is_same_v<T, Value>).map([=](Value v) {
      return v * ((high - low) / (1 << 20)) + Value(low, std::is_same_v<T, Value> ? low : 0);
    });
  }

  template <class T>
  void add(const char* expression, int layout, Naive value) {
    results.push_back({expression, typeid(T).name() + std::to_string(layout), std::move(value)});
  }

  Random random;
  Results results;
};

Results eigenResults(std::uint64_t seed);

/// The same tensors printed in each format.
std::vector<std::string> eigenPrintouts();

}  // namespace test
