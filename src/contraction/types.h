// The scalar types of a contraction, as values, so that its planners are not templates.
#pragma once

#include "../core/scalar.h"

namespace weft::detail {

enum class ScalarKind : std::uint8_t { Integer, Half, Bfloat16, Tf32, Float, Double, LongDouble, Complex, Custom };

struct ScalarType {
  constexpr bool is16BitFloat() const { return kind == ScalarKind::Half || kind == ScalarKind::Bfloat16; }
  bool suitsTensorCores() const { return is16BitFloat() || kind == ScalarKind::Float || kind == ScalarKind::Double; }

  ScalarKind kind;
  Index size;
};

template <class T>
inline constexpr ScalarType kScalarType{!Number<T>                    ? ScalarKind::Custom
                                        : Complex<T>                  ? ScalarKind::Complex
                                        : std::is_integral_v<T>       ? ScalarKind::Integer
                                        : std::is_same_v<T, half>     ? ScalarKind::Half
                                        : std::is_same_v<T, bfloat16> ? ScalarKind::Bfloat16
                                        : std::is_same_v<T, float>    ? ScalarKind::Float
                                        : std::is_same_v<T, double>   ? ScalarKind::Double
                                                                      : ScalarKind::LongDouble,
                                        sizeof(T)};

/// A float of which the tensor cores read only 11 significant bits.
struct Tf32 {
  float value;
};
template <>
inline constexpr ScalarType kScalarType<Tf32>{ScalarKind::Tf32, sizeof(float)};

struct ContractionTypes {
  /// A user's type may multiply differently from each side, and its sums are not split.
  bool areNumbers() const { return lhs.kind != ScalarKind::Custom && rhs.kind != ScalarKind::Custom; }
  /// Whether the factors are narrower than the sums that are stored. It is not asked of a product with an epilogue.
  bool widenFactors() const { return lhs.size < result.size; }

  ScalarType lhs;
  ScalarType rhs;
  ScalarType accumulator;
  ScalarType result;  ///< after the epilogue
};

/// For factors of type T.
template <class T, class Result = T>
inline constexpr ContractionTypes kContractionTypes{kScalarType<T>, kScalarType<T>, kScalarType<AccumulatorOf<T>>,
                                                    kScalarType<Result>};

}  // namespace weft::detail
