// Values as the manual writes them: on one line, to three digits.
#pragma once

#include <gtest/gtest.h>

#include <iostream>
#include <sstream>
#include <weft/Linalg>

// No example uses all that its page sets up.
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#if defined(__CUDACC__)
#pragma nv_diag_suppress declared_but_not_referenced, set_but_not_used
#endif

namespace test {

/// Holds what goes to `std::cout` while it lives.
class Printed {
 public:
  Printed() : previous_(std::cout.rdbuf(&text_)) {}
  Printed(const Printed&) = delete;
  Printed& operator=(const Printed&) = delete;
  ~Printed() { std::cout.rdbuf(previous_); }

  std::string take() { return std::exchange(text_, {}).str(); }

 private:
  std::stringbuf text_;
  std::streambuf* previous_;
};

#if defined(__CUDACC__)
inline bool findsGpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}
#endif

template <class Value>
std::string textOf(const Value& value) {
  std::ostringstream out;
  out.precision(3);
  if constexpr (weft::TensorLike<Value>) {
    out << value.format(weft::TensorIOFormat::Numpy());
  } else if constexpr (weft::DynamicLike<Value>) {
    return value.rank() == 1 ? textOf(value.template as<1>()) : textOf(value.template as<2>());
  } else {
    out << value;
  }
  std::string text;
  std::istringstream words(out.str());
  for (std::string word; words >> word;)
    text.append(text.empty() || text.back() == '[' || text.back() == '{' ? "" : " ").append(word);
  return text;
}

}  // namespace test
