// The tensors that the cases read, in the library that WITH_WEFT or WITH_EIGEN names.
#pragma once

#include <memory>
#include <utility>

#include "cases.h"

#if defined(WITH_EIGEN)
#include <unsupported/Eigen/CXX11/Tensor>
namespace tx = Eigen;
#else
#include <weft/Tensor>
namespace tx = weft;
#endif

namespace bench::everyday {
namespace {

using tx::half;
using tx::Index;
using Complex = std::complex<float>;
using DoubleComplex = std::complex<double>;

template <class... I>
tx::array<Index, sizeof...(I)> dims(I... values) {
  return {Index{values}...};
}

inline tx::array<tx::IndexPair<int>, 1> over(int lhs, int rhs) { return {tx::IndexPair<int>(lhs, rhs)}; }

inline tx::array<std::pair<int, int>, 2> margins(int rows, int columns) { return {{{rows, rows}, {columns, columns}}}; }

/// Floating values lie from 0.5 to 1.5, and integers from 1 to 100.
template <class T>
T valueAt(Index position, unsigned seed) {
  const auto mixed = static_cast<unsigned>(position + 1) * 2654435761U * (2 * seed + 1) >> 12;
  const float real = 0.5F + static_cast<float>(mixed % 1021) / 1021;
  if constexpr (std::is_same_v<T, bool>) {
    return mixed % 3 != 0;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(1 + mixed % 100);
  } else if constexpr (requires(T z) { z.imag(); }) {
    return T(real, 0.5F + static_cast<float>(mixed % 509) / 509);
  } else {
    return static_cast<T>(real);
  }
}

template <class T, class... I>
tx::Tensor<T, sizeof...(I)> filled(unsigned seed, I... extents) {
  tx::Tensor<T, sizeof...(I)> tensor(Index{extents}...);
  for (Index i = 0; i < tensor.size(); ++i) tensor.data()[i] = valueAt<T>(i, seed);
  return tensor;
}

template <class T>
struct Operands {
  explicit Operands(Index edge) : m(edge), n(edge + 1) {}

  Index m;
  Index n;
  tx::Tensor<T, 2> a = filled<T>(1, m, n);
  tx::Tensor<T, 2> b = filled<T>(2, m, n);
  tx::Tensor<T, 2> tall = filled<T>(3, n, m);
  tx::Tensor<T, 1> column = filled<T>(4, m);
  tx::Tensor<T, 1> row = filled<T>(5, n);
  tx::Tensor<T, 3> cube = filled<T>(6, m / 2, 3, n / 2 + 1);
  tx::Tensor<T, 3> image = filled<T>(7, 3, m, n / 3 + 2);
  tx::Tensor<T, 1> taps = filled<T>(8, 3);
  tx::Tensor<T, 2> window = filled<T>(9, 3, 3);
  tx::Tensor<bool, 2> mask = filled<bool>(10, m, n);
};

template <class T>
std::complex<double> widened(const T& value) {
  if constexpr (requires { value.imag(); }) {
    return value;
  } else {
    return static_cast<double>(value);
  }
}

template <class T>
inline constexpr const char* kTypeName = std::is_same_v<T, float>     ? "float"
                                         : std::is_same_v<T, double>  ? "double"
                                         : std::is_same_v<T, half>    ? "half"
                                         : std::is_same_v<T, int>     ? "int"
                                         : std::is_same_v<T, bool>    ? "bool"
                                         : std::is_same_v<T, Complex> ? "complex"
                                                                      : "double complex";

inline constexpr Index kAnyEdge = Index{1} << 20;

template <class T, class Result, class Statement>
void addCase(const std::string& name, Index longestEdge, Statement statement) {
  const auto prepare = [statement](Index edge) {
    const auto x = std::make_shared<Operands<T>>(edge);
    const auto out = std::make_shared<Result>();
    if constexpr (Result::NumDimensions == 2) *out = filled<typename Result::Scalar>(11, x->m, x->n);
    const auto run = [x, out, statement](int times) {
      for (int i = 0; i < times; ++i) {
        statement(*x, *out);
        asm volatile("" ::: "memory");
      }
    };
    const auto sample = [out] {
      std::vector<std::complex<double>> values{static_cast<double>(out->size())};
      for (Index i = 0; i < out->size(); i += out->size() / 4099 + 1) values.push_back(widened(out->data()[i]));
      return values;
    };
    return Prepared{run, sample};
  };
#if defined(WITH_EIGEN)
  Cases& cases = eigenCases();
#else
  Cases& cases = weftCases();
#endif
  // Eigen's long sums and scans in float are no closer than this.
  cases.push_back({name + ", " + kTypeName<T>, std::is_same_v<T, half> ? 1e-2 : 1e-3, longestEdge, prepare});
}

}  // namespace
}  // namespace bench::everyday

/// A statement that reads the operands `x` of type T, and writes `out`.
#define STATEMENT(name, Scalar, rank, longestEdge, ...) \
  addCase<T, tx::Tensor<Scalar, rank>>(                 \
      name, longestEdge, []([[maybe_unused]] Operands<T>& x, tx::Tensor<Scalar, rank>& out) { __VA_ARGS__; })
#define CASE(name, Scalar, rank, ...) STATEMENT(name, Scalar, rank, kAnyEdge, out = __VA_ARGS__)
#define SLOW_CASE(name, Scalar, rank, ...) STATEMENT(name, Scalar, rank, 256, out = __VA_ARGS__)
