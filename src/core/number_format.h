// A scalar type as a value, for files, foreign tensors and messages between processes.
#pragma once

#include "scalar.h"

namespace weft::detail {

struct NumberFormat {
  enum class Kind { Bool, Signed, Unsigned, Float, BFloat, Complex };

  template <Number T>
  static constexpr NumberFormat of() {
    if (std::is_same_v<T, bool>) return {Kind::Bool, sizeof(T)};
    if (std::is_same_v<T, bfloat16>) return {Kind::BFloat, sizeof(T)};
    if (std::is_integral_v<T>) return {std::is_signed_v<T> ? Kind::Signed : Kind::Unsigned, sizeof(T)};
    return {kIsComplex<T> ? Kind::Complex : Kind::Float, sizeof(T)};
  }

  /// NumPy's name, such as "float32".
  std::string name() const {
    constexpr const char* kNames[] = {"bool", "int", "uint", "float", "bfloat", "complex"};
    return kind == Kind::Bool && bytes == 1 ? "bool" : join({kNames[static_cast<int>(kind)], 8 * bytes});
  }

  /// The size of the number, or of each part of a complex one.
  constexpr int partBytes() const { return kind == Kind::Complex ? bytes / 2 : bytes; }

  friend bool operator==(const NumberFormat&, const NumberFormat&) = default;

  Kind kind;
  int bytes;
};

}  // namespace weft::detail
